//! Prints a laid-out function as assembly text.

use std::fmt::{self, Write};

use cranelift_entity::EntitySet;
use tinsmith_codegen::{MachineUnit, Symbols};
use tinsmith_mc::{AsmName, Listing};
use tinsmith_mir::{Block, Inst, Operand, Props, Symbol, SymbolTarget};

use super::{Unwind, attributes, literal_relocation};
use crate::isa::{self, ISA, Names, op};
use crate::{Subtarget, islands};

pub fn print(unit: &MachineUnit<'_>, symbols: &Symbols<'_>, unwind: &Unwind) -> Result<Listing, fmt::Error> {
    let function = &unit.function;
    let printer = Printer { unit, symbols };
    let mut labelled = EntitySet::new();
    labelled.extend(function.insts().flat_map(|inst| &inst.operands).filter_map(|operand| operand.block()));
    labelled.extend(function.layout.iter().flat_map(|&block| function.successors(block)));

    let mut body = String::from("\t.fnstart\n");
    for &block in &function.layout {
        if islands::is_pool(&function[block]) {
            body.push_str("\t.p2align\t2, 0\n");
        }
        if let Some(label) = function[block].address_taken {
            printer.name(&mut body, SymbolTarget::BlockAddress(unit.id, label))?;
            body.push_str(":\n");
        }
        if labelled.contains(block) {
            printer.block(&mut body, block)?;
            body.push_str(":\n");
        }
        for inst in function[block].insts.iter().filter(|inst| !ISA.is(inst, Props::META)) {
            printer.instruction(&mut body, block, inst)?;
        }
    }
    writeln!(body, "{unwind}\t.fnend")?;
    let header = attributes::architecture_directives(Subtarget::of(function)) + "\t.thumb\n\t.thumb_func\n";
    Ok(Listing { header, body })
}

struct Printer<'a> {
    unit: &'a MachineUnit<'a>,
    symbols: &'a Symbols<'a>,
}

impl Printer<'_> {
    fn instruction(&self, out: &mut String, block: Block, inst: &Inst) -> fmt::Result {
        out.push('\t');
        match (inst.opcode, inst.operands.first()) {
            (op::WORD, Some(Operand::Imm(value))) => write!(out, ".long\t{value:#x}")?,
            (op::WORD | op::WORD_TLS, Some(&Operand::Symbol(symbol))) => {
                out.push_str(".long\t");
                self.address(out, symbol, literal_relocation(inst).suffix)?;
            }
            _ => isa::print(out, inst, self)?,
        }
        out.push('\n');
        let (op::TBB | op::TBH, Some(&Operand::Table(table))) = (inst.opcode, inst.operands.get(1)) else {
            return Ok(());
        };
        let base = format!(".LJT{}_{}", self.unit.number, block.as_u32());
        writeln!(out, "{base}:")?;
        for &target in &self.unit.function.tables[table] {
            out.push_str(if inst.opcode == op::TBB { "\t.byte\t(" } else { "\t.short\t(" });
            self.block(out, target)?;
            writeln!(out, "-{base})/2")?;
        }
        out.write_str("\t.p2align\t1, 0\n")
    }

    fn name(&self, out: &mut String, target: SymbolTarget) -> fmt::Result {
        write!(out, "{}", AsmName(self.symbols.name(&self.symbols.get(target))))
    }

    fn address(&self, out: &mut String, symbol: Symbol, suffix: &str) -> fmt::Result {
        let symbol = self.unit.function.symbols()[symbol];
        self.name(out, symbol.target)?;
        out.push_str(suffix);
        if symbol.offset == 0 { Ok(()) } else { write!(out, "{:+}", symbol.offset) }
    }
}

impl Names for Printer<'_> {
    fn block(&self, out: &mut String, block: Block) -> fmt::Result {
        write!(out, ".LBB{}_{}", self.unit.number, block.as_u32())
    }

    fn symbol(&self, out: &mut String, symbol: Symbol) -> fmt::Result {
        self.address(out, symbol, "")
    }
}
