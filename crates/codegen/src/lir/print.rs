//! A text form of the low-level IR, for people. It is not read back.

use std::fmt;

use super::{Function, Op, Ty, Value};

impl Function {
    fn write_operand(&self, f: &mut fmt::Formatter<'_>, value: Value) -> fmt::Result {
        match (self.op(value), self.signed_of(value)) {
            (Op::Const(bits), _) if self.ty(value).is_float() => write!(f, "{bits:#x}"),
            (_, Some(number)) => write!(f, "{number}"),
            (Op::Slot(slot, offset), _) => write!(f, "{slot}{offset:+}"),
            (Op::Symbol(symbol), _) => {
                let symbol = self.machine.symbols()[symbol];
                write!(f, "{:?}{:+}", symbol.target, symbol.offset)
            }
            (Op::VectorConst(_), _) => write!(f, "<{:#x}>", self.vector_bits(value).unwrap_or(0)),
            (Op::Undef, _) => f.write_str("undef"),
            _ => write!(f, "{value}"),
        }
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for &block in &self.machine.layout {
            writeln!(f, "{block}: ; frequency {:.3}", self.machine[block].frequency)?;
            for &value in &self.blocks[block].insts {
                f.write_str("  ")?;
                match self.ty(value) {
                    Ty::None if self.use_count(value) == 0 => {}
                    Ty::None => write!(f, "{value} = ")?,
                    ty => write!(f, "{value}: {ty:?} = ")?,
                }
                match self.op(value) {
                    Op::Load(memory) => {
                        write!(f, "Load{}{}", if memory.signed { "Signed" } else { "" }, memory.bits())?
                    }
                    Op::Store(memory) => write!(f, "Store{}", memory.bits())?,
                    Op::Branch { if_true, if_false, .. } => write!(f, "Branch({if_true}, {if_false})")?,
                    Op::Table(table) | Op::Indirect(table) => write!(f, "Table{:?}", self.machine.tables[table])?,
                    op => write!(f, "{op:?}")?,
                }
                for (index, &arg) in self.args(value).iter().enumerate() {
                    f.write_str(if index == 0 { " " } else { ", " })?;
                    self.write_operand(f, arg)?;
                    if let (Op::Load(memory) | Op::Store(memory), 0) = (self.op(value), index) {
                        write!(f, "{:+}", memory.offset)?;
                    }
                    if matches!(self.op(value), Op::Phi) {
                        write!(f, " from {}", self.blocks[block].phi_sources[index])?;
                    }
                }
                writeln!(f)?;
            }
        }
        Ok(())
    }
}
