//! Prints a laid-out function as assembly text.

use std::fmt::{self, Write};

use cranelift_entity::EntitySet;
use tinsmith_codegen::{MachineUnit, Symbols, inline_asm};
use tinsmith_ir::{Diagnostic, Global};
use tinsmith_mc::{AsmName, Binding, Listing};
use tinsmith_mir::late::estimate_cycles;
use tinsmith_mir::{Block, Inst, JumpTable, Opcode, Operand, Props, Symbol, SymbolData, SymbolTarget};

use super::{Unwind, attributes, goto_targets, inline_table, relative_place, relocations};
use crate::isa::{self, ISA, Mode, Names, op};
use crate::{Features, Subtarget, size};

/// `gateway` is the second name of a secure entry function.
pub fn print(
    unit: &MachineUnit<'_>,
    symbols: &Symbols<'_>,
    unwind: &Unwind,
    gateway: Option<&(String, Binding)>,
) -> Result<Listing, Diagnostic> {
    let (function, subtarget) = (&unit.function, Subtarget::of(&unit.function));
    let printer = Printer { unit, symbols, mode: subtarget.mode() };
    let (mut labelled, goto_targets) = (EntitySet::new(), goto_targets(function));
    labelled.extend(function.insts().flat_map(|inst| &inst.operands).filter_map(|operand| operand.block()));
    labelled.extend(function.insts().filter_map(inline_table).flat_map(|table| function.tables[table].iter().copied()));
    let state = attributes::state_directive(subtarget);

    let mut body = String::from("\t.fnstart\n");
    let failed = |error: fmt::Error| unit.error(Inst::NO_ORIGIN, error);
    for &block in &function.layout {
        printer.labels(&mut body, block, labelled.contains(block), goto_targets.contains(block)).map_err(failed)?;
        if unit.machine.options().prints_cycles {
            body += &format!("\t@ cycles: {}\n", estimate_cycles(function, block));
        }
        for (index, inst) in function[block].insts.iter().filter(|inst| !ISA.is(inst, Props::META)).enumerate() {
            if printer.mode != Mode::A32 && size::is_literal(inst) {
                printer.block(&mut body, block).map_err(failed)?;
                body += &format!("_{}:\n", 4 * index);
            }
            match inline_asm::is_statement(inst) {
                true => body += &format!("\t{}\n\t.syntax\tunified\n{state}", inline_asm::assemble(unit, inst)?.0),
                false => printer.instruction(&mut body, block, inst).map_err(failed)?,
            }
        }
    }
    body += &format!("{unwind}\t.fnend\n");
    let mut header = attributes::architecture_directives(subtarget) + state;
    if let Some((name, binding)) = gateway.map(|(name, binding)| (AsmName(name), binding)) {
        let directive = match binding {
            Binding::Global => ".globl",
            Binding::Weak => ".weak",
            _ => ".local",
        };
        header += &format!("\t{directive}\t{name}\n\t.type\t{name},%function\n{name}:\n");
        body += &format!("\t.size\t{name}, .-{name}\n");
    }
    Ok(Listing { header: header + if printer.mode == Mode::A32 { "" } else { "\t.thumb_func\n" }, body })
}

struct Printer<'a> {
    unit: &'a MachineUnit<'a>,
    symbols: &'a Symbols<'a>,
    mode: Mode,
}

impl Printer<'_> {
    fn labels(&self, out: &mut String, block: Block, is_named: bool, is_goto_target: bool) -> fmt::Result {
        let align = size::alignment(&self.unit.function, block);
        if align > 2 {
            writeln!(out, "\t.p2align\t{}", align.ilog2())?;
        }
        if let Some(label) = self.unit.function[block].address_taken {
            self.name(out, SymbolTarget::BlockAddress(self.unit.id, label))?;
            out.push_str(":\n");
        }
        if is_goto_target {
            writeln!(out, "{}:", inline_asm::block_label(self.unit.id, block))?;
        }
        if is_named {
            self.block(out, block)?;
            out.push_str(":\n");
        }
        Ok(())
    }

    /// Whether `inst` is a barrier whose `option` an assembler takes only as a number.
    fn is_unnamed_barrier(&self, inst: &Inst, option: i32) -> bool {
        const FULL_SYSTEM: i32 = 0xf;
        let has_load_barriers = || {
            let subtarget = Subtarget::of(&self.unit.function);
            subtarget.has(Features::V8) && !subtarget.has(Features::M_PROFILE)
        };
        match inst.opcode {
            op::ISB => option != FULL_SYSTEM,
            op::DMB | op::DSB => option & 3 == 1 && !has_load_barriers(),
            _ => false,
        }
    }

    /// Whether assemblers disagree on how to spell `inst`, or on the directive that allows it.
    fn has_no_common_spelling(&self, inst: &Inst) -> bool {
        let row = self.mode.row(inst.opcode);
        match (inst.opcode, row.operands.first().map(|spec| spec.kind)) {
            (op::BTI | op::PAC | op::PACBTI | op::AUT, _) => !Subtarget::of(&self.unit.function).has(Features::V8_1M),
            (_, Some(kind)) if kind.is_target() => inst.operands[0].imm().is_some(),
            _ => row.features.contains(Features::CDE),
        }
    }

    fn instruction(&self, out: &mut String, block: Block, inst: &Inst) -> fmt::Result {
        let (id, row) = (self.unit.number, self.mode.row(inst.opcode));
        if let Some(tag) = relative_place(inst) {
            writeln!(out, ".LPC{id}_{tag}:")?;
        }
        out.push('\t');
        let suffix = || relocations::for_literal(inst).suffix;
        match inst.operands[..] {
            [Operand::Imm(value)] if inst.opcode == op::WORD => write!(out, ".long\t{value:#x}")?,
            // `llvm-mc` would resolve this itself, though GNU ld may give the function the address of an A32 veneer.
            [Operand::Symbol(symbol), Operand::Imm(tag)]
                if inst.opcode == op::WORD_RELATIVE
                    && suffix().is_empty()
                    && self.thumb_function(symbol).is_some_and(|function| !function.linkage.is_local()) =>
            {
                out.push_str(".reloc\t., R_ARM_REL32, ");
                let SymbolData { target, offset } = self.unit.function.symbols()[symbol];
                self.name(out, target)?;
                write!(out, "\n\t.long\t.-(.LPC{id}_{tag}+{}){offset:+}", self.mode.pc_ahead())?;
            }
            [Operand::Symbol(symbol), ref rest @ ..] if size::is_literal(inst) => {
                let suffix = suffix();
                out.push_str(".long\t");
                self.address(out, symbol, suffix)?;
                // A relocation with a suffix is already relative to the literal.
                if let [Operand::Imm(tag)] = rest {
                    write!(
                        out,
                        "-(.LPC{id}_{tag}+{}{})",
                        self.mode.pc_ahead(),
                        if suffix.is_empty() { "" } else { "-." }
                    )?;
                }
            }
            _ if self.has_no_common_spelling(inst) => {
                let width = if self.mode == Mode::A32 {
                    ""
                } else if row.size == 2 {
                    ".n"
                } else {
                    ".w"
                };
                write!(out, ".inst{width}\t{:#x}\t@ ", isa::encode(self.mode, inst, 0).ok_or(fmt::Error)?)?;
                isa::print(out, self.mode, inst, self)?;
            }
            // `llvm-mc` would resolve this itself, though only a linker's veneer can change the instruction set.
            [Operand::Symbol(callee), ..]
                if self.mode == Mode::A32 && inst.is_predicated() && self.thumb_function(callee).is_some() =>
            {
                out.push_str(".reloc\t., R_ARM_JUMP24, ");
                self.address(out, callee, "")?;
                write!(out, "\n\t.inst\t{:#x}\t@ ", isa::encode(self.mode, inst, -8).ok_or(fmt::Error)?)?;
                isa::print(out, self.mode, inst, self)?;
            }
            // `llvm-mc` keeps the load of a literal short only for a bare label.
            [Operand::Def(_), Operand::Block(_), Operand::Imm(_), ..] if self.mode != Mode::A32 => {
                let mut text = String::new();
                isa::print(&mut text, self.mode, inst, self)?;
                out.push_str(&text.replace('+', "_"));
            }
            [Operand::Imm(option), ..] if self.is_unnamed_barrier(inst, option) => {
                write!(out, "{}{}\t#{option}", &row.syntax[..3], isa::cond::name(inst.cond))?;
            }
            _ => isa::print(out, self.mode, inst, self)?,
        }
        out.push('\n');
        inline_table(inst).map_or(Ok(()), |table| self.table(out, block, inst.opcode, table))
    }

    /// The Thumb function of this module that `symbol` is, if it is one.
    fn thumb_function(&self, symbol: Symbol) -> Option<&Global> {
        let (module, target) = (self.unit.module, self.unit.machine.target());
        let SymbolTarget::Global(id) = self.unit.function.symbols()[symbol].target else { return None };
        let function = module[id].as_function().filter(|_| module[id].is_emitted())?;
        let [cpu, features] =
            ["target-cpu", "target-features"].map(|name| function.attributes.string(name).unwrap_or(""));
        (!std::ptr::eq(target.subtarget(cpu, features).ok()?.isa(), Mode::A32.isa())).then_some(&module[id])
    }

    fn table(&self, out: &mut String, block: Block, opcode: Opcode, table: JumpTable) -> fmt::Result {
        let base = format!(".LJT{}_{}", self.unit.number, block.as_u32());
        writeln!(out, "{base}:{}", if opcode == op::BRANCH_TABLE { "\n\tudf\t#0" } else { "" })?;
        let (before, after) = match opcode {
            op::BRANCH_TABLE => ("b\t", String::new()),
            op::TBB => (".byte\t(", format!("-{base})/2")),
            op::TBH => (".short\t(", format!("-{base})/2")),
            op::BYTE_TABLE => (".byte\t(", format!("-{base}-2)/2")),
            _ => (".short\t(", format!("-{base}-2)/2")),
        };
        for &target in &self.unit.function.tables[table] {
            write!(out, "\t{before}")?;
            self.block(out, target)?;
            writeln!(out, "{after}")?;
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
