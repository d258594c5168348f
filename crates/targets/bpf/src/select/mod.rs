//! Instruction selection for BPF.
//!
//! Both integer types live in the one kind of register. The upper half of an `I32` is arbitrary, so truncation is free,
//! and so is zero extension wherever the value's own instruction has cleared that half.

mod arithmetic;
mod branch;
mod memory;

use tinsmith_codegen::Unsupported;
use tinsmith_codegen::lir::{Function, Op, Special, Ty, Unary, Value};
use tinsmith_codegen::select::Selector;
use tinsmith_mir::Operand::{Def, Imm};
use tinsmith_mir::{Inst, Opcode, Operand, Reg, Symbol, SymbolTarget};

use crate::Subtarget;
use crate::co_re::Relocation;
use crate::isa::{self, MOV};
use crate::lowering::own;

/// The function that the kernel rejects a program for reaching.
pub const TRAP: &str = "__bpf_trap";

/// The selector for one node.
pub struct Bpf<'s, 'a> {
    subtarget: &'s Subtarget,
    lir: &'a Function,
    s: &'s mut Selector<'a>,
}

impl<'s, 'a> Bpf<'s, 'a> {
    pub fn new(subtarget: &'s Subtarget, selector: &'s mut Selector<'a>) -> Self {
        Self { subtarget, lir: selector.lir, s: selector }
    }

    pub fn select(&mut self, value: Value) -> Result<(), Unsupported> {
        let args = self.lir.args(value);
        match self.lir.op(value) {
            Op::Store(memory) => self.store(memory, args[0], args[1]),
            Op::Branch { if_true, if_false, taken } => self.branch(args[0], if_true, if_false, taken),
            Op::Special(Special::Trap | Special::DebugTrap) => {
                let callee = Operand::Symbol(self.s.machine.intern_symbol(SymbolTarget::Runtime(TRAP), 0));
                self.emit(isa::CALL, &[callee, Operand::defs(isa::CALL_CLOBBERED)]);
            }
            Op::Special(Special::Prefetch { .. }) => {}
            Op::Special(special) => return self.special(value, special),
            op => {
                let to = self.s.reg(value);
                match (op, self.as_relocation(value)) {
                    (_, Some((symbol, relocation))) => {
                        let opcode = if relocation.is_wide() { isa::LD_IMM64 } else { MOV.form(true, true) };
                        self.emit(opcode, &[Def(to), Operand::Symbol(symbol)]);
                    }
                    (Op::Load(memory), _) => self.load(to, memory, args[0]),
                    (Op::Binary(op), _) => self.binary(to, value, op, args[0], args[1]),
                    // If nothing else has looked at the low half, the verifier knows no more of it than of the whole.
                    (Op::Unary(Unary::Widen), _) if self.is_unexamined(args[0]) => {
                        let input = self.s.reg(args[0]);
                        self.s.emit(Inst::copy(to, input));
                    }
                    (Op::Unary(Unary::Resize | Unary::Widen), _) => self.resize(to, self.lir.ty(value), args[0]),
                    (Op::Unary(Unary::SignExtend(bits)), _) => {
                        self.sign_extend(to, self.lir.ty(value), args[0], bits.into())
                    }
                    (Op::Unary(Unary::ReverseBytes), _) => self.swap_bytes(to, args[0], self.lir.ty(value).bits()),
                    (Op::Target(own::CAST), _) => {
                        let operands = [Def(to), self.s.read(args[0]), self.number(args[1])?, self.number(args[2])?];
                        self.emit(isa::CAST, &operands);
                    }
                    (Op::Target(own::PSEUDO), _) => {
                        let operands = [Def(to), self.number(args[0])?, self.number(args[1])?, Imm(0)];
                        self.emit(isa::LD_PSEUDO, &operands);
                    }
                    _ => return Unsupported::error(format!("operation {op:?}")),
                }
            }
        }
        Ok(())
    }

    /// The instruction that makes a constant or an address.
    pub fn constant(&mut self, to: Reg, value: Value) -> Inst {
        let bits = match self.lir.op(value) {
            Op::Symbol(symbol) => return Inst::new(isa::LD_IMM64, &[Def(to), Operand::Symbol(symbol)]),
            Op::Slot(slot, offset) => {
                return Inst::new(isa::FRAME_ADDRESS, &[Def(to), Operand::Slot(slot), Imm(offset)]);
            }
            _ => self.lir.bits_of(value).unwrap_or(0),
        };
        match bits as i64 {
            small if i32::try_from(small).is_ok() => Inst::new(MOV.form(true, true), &[Def(to), Imm(small as i32)]),
            _ if bits >> 32 == 0 => Inst::new(MOV.form(false, true), &[Def(to), Imm(bits as i32)]),
            _ => Inst::new(isa::LD_IMM64, &[Def(to), Imm(bits as i32), Imm((bits >> 32) as i32)]),
        }
    }

    fn emit(&mut self, opcode: Opcode, operands: &[Operand]) {
        self.s.emit(Inst::new(opcode, operands));
    }

    fn number(&self, value: Value) -> Result<Operand, Unsupported> {
        let number = self.lir.signed_of(value).and_then(|number| i32::try_from(number).ok());
        number.map_or_else(
            || Unsupported::error("intrinsic operand that is not a 32-bit constant"),
            |number| Ok(Imm(number)),
        )
    }

    /// The CO-RE relocation that `value` is the result of.
    fn as_relocation(&self, mut value: Value) -> Option<(Symbol, Relocation<'a>)> {
        if matches!(self.lir.op(value), Op::Unary(Unary::Resize)) {
            value = self.lir.arg(value, 0);
        }
        let (Op::Load(_), &[address]) = (self.lir.op(value), self.lir.args(value)) else { return None };
        let Op::Symbol(symbol) = self.lir.op(address) else { return None };
        let SymbolTarget::Global(global) = self.s.machine.symbols()[symbol].target else { return None };
        Some((symbol, Relocation::of(self.s.module, global)?))
    }

    /// `value` as the immediate of an instruction of its type.
    fn as_immediate(&self, value: Value) -> Option<Operand> {
        self.lir.signed_of(value).and_then(|number| i32::try_from(number).ok()).map(Imm)
    }

    fn is_wide(&self, value: Value) -> bool {
        self.lir.ty(value) == Ty::I64
    }
}
