//! Turns a laid-out function into bytes, and on request into assembly text.

mod attributes;
mod dwarf;
mod exceptions;
mod listing;
mod lsda;
pub mod relocations;
mod unwind;

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use tinsmith_codegen::{EmittedFunction, MachineUnit, Symbols, inline_asm};
use tinsmith_ir::Diagnostic;
use tinsmith_ir::collections::sized;
use tinsmith_mc::{Binding, Declaration, Fragment, Label, Property, RelocKind, SideEffects, SymbolKind, SymbolRef};
use tinsmith_mir::text::InstText;
use tinsmith_mir::{Block, Inst, JumpTable, MachineFunction, Opcode, Operand, Props, Symbol, SymbolTarget};

pub use self::attributes::{attribute_tag, build_attributes};
pub use self::dwarf::DWARF;
pub use self::unwind::{Step, Unwind};
use crate::Subtarget;
use crate::frame::FrameRequirements;
use crate::isa::{self, Mode, op, reg};
use crate::size;

pub fn function(unit: &MachineUnit<'_>, symbols: &Symbols<'_>, listing: bool) -> Result<EmittedFunction, Diagnostic> {
    let (function, mode) = (&unit.function, Subtarget::of(&unit.function).mode());
    if !function.is_laid_out {
        return Err(unit.error(Inst::NO_ORIGIN, "it cannot be emitted before the pass 'arm-cp-islands'"));
    }
    let mut encoder = Encoder::new(function, symbols, mode);
    let (goto_targets, mut offsets) = (goto_targets(function), Vec::new());
    for &block in &function.layout {
        encoder.pad_to(block);
        if let Some(label) = function[block].address_taken {
            encoder.code.push_label(Label::Symbol(symbols.get(SymbolTarget::BlockAddress(unit.id, label))));
        }
        if goto_targets.contains(block) {
            encoder.code.push_label(Label::Symbol(SymbolRef::Named(inline_asm::block_label(unit.id, block).into())));
        }
        for inst in &function[block].insts {
            offsets.push(encoder.code.size() as u32);
            if inline_asm::is_statement(inst) {
                encoder.splice(inline_asm::assemble(unit, inst)?.1);
                continue;
            }
            encoder.instruction(inst).ok_or_else(|| {
                let text = InstText { function, module: unit.module, inst };
                unit.error(inst.origin, format_args!("'{text}' cannot be encoded")).into_internal()
            })?;
        }
    }
    let handlers = exceptions::Handlers::of(unit, symbols, &offsets, &encoder.starts, encoder.code.size() as u32);
    let (unwind, address_tag) = (Unwind::of(unit, handlers), u8::from(mode != Mode::A32));
    let mut code = encoder.code;
    let gateway = (FrameRequirements::of(unit)?.is_secure_entry && !unit.is_added())
        .then(|| (format!("__acle_se_{}", unit.module.symbol_name(unit.id)), gateway_binding(unit)));
    if listing {
        code.listing = Some(Box::new(listing::print(unit, symbols, &unwind, gateway.as_ref())?));
    }
    if let Some((name, binding)) = gateway {
        // A linker makes the secure gateway of each function that also has this name.

        let properties = [
            Property::Binding(binding),
            Property::Kind(SymbolKind::Function),
            Property::Size(code.size()),
            Property::AddressTag(address_tag),
        ];
        let declarations = properties.map(|property| Declaration { name: name.clone(), property }).into();
        code.side_effects.push(SideEffects { declarations, ..SideEffects::default() });
        code.labels.push((0, Label::Symbol(SymbolRef::Named(name.into()))));
    }
    Ok(EmittedFunction { code, offsets, address_tag, records: Box::new(unwind) })
}

/// The blocks that inline assembly may branch to.
fn goto_targets(function: &MachineFunction) -> EntitySet<Block> {
    let mut targets = EntitySet::new();
    if !function.assemblies.is_empty() {
        let branches = function.insts().filter(|inst| inst.opcode == Opcode::INLINE_ASM_BRANCH);
        targets.extend(branches.flat_map(|inst| &inst.operands).filter_map(|operand| operand.block()));
    }
    targets
}

/// The table that follows `inst` in the code.
fn inline_table(inst: &Inst) -> Option<JumpTable> {
    match (inst.opcode, inst.operands.get(1)?) {
        (op::TBB | op::TBH | op::BYTE_TABLE | op::HALF_TABLE | op::BRANCH_TABLE, &Operand::Table(table)) => Some(table),
        _ => None,
    }
}

/// The name of the place that `inst` is, if it adds pc to a `WORD_RELATIVE`.
fn relative_place(inst: &Inst) -> Option<i32> {
    matches!(inst.opcode, op::ADD_PC | op::LDR_PC).then(|| inst.operands[1].imm().filter(|&tag| tag >= 0))?
}

struct Encoder<'a> {
    function: &'a MachineFunction,
    symbols: &'a Symbols<'a>,
    mode: Mode,
    starts: SecondaryMap<Block, u32>,
    /// The offset of each [`relative_place`].
    places: FxHashMap<i32, u32>,
    code: Fragment,
    /// The mapping symbol in force.
    mapping: &'static str,
}

impl<'a> Encoder<'a> {
    fn new(function: &'a MachineFunction, symbols: &'a Symbols<'a>, mode: Mode) -> Self {
        let (mut starts, mut places) = (sized(function.blocks.len()), FxHashMap::default());
        let (mut end, mut align) = (0u32, if mode == Mode::A32 { 4 } else { 2 });
        for &block in &function.layout {
            let own = size::alignment(function, block);
            (end, align) = (end.next_multiple_of(own), align.max(own));
            starts[block] = end;
            for inst in &function[block].insts {
                places.extend(relative_place(inst).map(|tag| (tag, end)));
                end += size::of(function, inst);
            }
        }
        let code = Fragment::new(align.into(), Vec::with_capacity(end as usize));
        Self { function, symbols, mode, starts, places, code, mapping: "" }
    }

    fn map_as(&mut self, mapping: &'static str) {
        if std::mem::replace(&mut self.mapping, mapping) != mapping {
            self.code.push_label(Label::Mapping(mapping));
        }
    }

    /// Fills the gap before `block` with moves that do nothing, since code may fall into aligned assembly.
    fn pad_to(&mut self, block: Block) {
        while self.code.bytes.len() < self.starts[block] as usize {
            let opcode = if self.mode == Mode::A32 { op::MOV_R } else { op::MOV_R_N };
            self.instruction(&Inst::new(opcode, &[Operand::write(reg::r(8)), Operand::read(reg::r(8))]));
        }
    }

    fn splice(&mut self, mut text: Fragment) {
        // A disassembler takes a mapping symbol that changes nothing for the end of the function.
        text.labels.retain(
            |(_, label)| !matches!(*label, Label::Mapping(it) if std::mem::replace(&mut self.mapping, it) == it),
        );
        self.code.splice(text);
        self.code.bytes.resize(self.code.bytes.len().next_multiple_of(2), 0);
    }

    fn fix_next(&mut self, kind: &'static RelocKind, symbol: Symbol, bias: i64) {
        let symbol = self.function.symbols()[symbol];
        self.code.fix_next(kind, self.symbols.get(symbol.target), symbol.offset + bias);
    }

    fn instruction(&mut self, inst: &Inst) -> Option<()> {
        let (mode, desc) = (self.mode, self.function.isa.desc(inst));
        if desc.props.intersects(Props::META | Props::PSEUDO) {
            return if desc.props.contains(Props::META) { Some(()) } else { self.literal(inst) };
        }
        self.map_as(mode.mapping_symbol());
        let pc = self.code.bytes.len() as u32 + mode.pc_ahead();
        let displacement = match inst.operands[..] {
            [Operand::Def(_), Operand::Block(pool), Operand::Imm(offset), ..] => {
                self.starts[pool].wrapping_sub(pc & !3) as i32 + offset
            }
            [Operand::Block(target), ..] | [_, Operand::Block(target), ..] | [_, _, Operand::Block(target)] => {
                self.starts[target].wrapping_sub(pc) as i32
            }
            [Operand::Symbol(callee), ..] => {
                self.fix_next(relocations::for_instruction(mode, inst)?, callee, -i64::from(mode.pc_ahead()));
                0
            }
            [_, Operand::Symbol(symbol), ..] => {
                self.fix_next(relocations::for_instruction(mode, inst)?, symbol, 0);
                0
            }
            _ => 0,
        };
        // Nothing after narrowing could repair a wide instruction that Thumb-1 does not have.
        if mode == Mode::Thumb1 && mode.row(inst.opcode).features.contains(crate::Features::THUMB2) {
            return None;
        }
        mode.write(&mut self.code.bytes, isa::encode(mode, inst, displacement)?, desc.size);
        inline_table(inst).map_or(Some(()), |table| self.table(inst.opcode, table, pc))
    }

    fn table(&mut self, opcode: Opcode, table: JumpTable, pc: u32) -> Option<()> {
        let targets = &self.function.tables[table];
        if opcode == op::BRANCH_TABLE {
            self.instruction(&Inst::new(op::UDF, &[Operand::Imm(0)]))?;
            return targets
                .iter()
                .try_for_each(|&target| self.instruction(&Inst::new(op::B, &[Operand::Block(target)])));
        }
        self.map_as("$d");
        for &target in targets {
            let entry = self.starts[target].checked_sub(pc)? / 2;
            match opcode {
                op::TBB | op::BYTE_TABLE => self.code.bytes.push(entry.try_into().ok()?),
                _ => self.code.bytes.extend(u16::try_from(entry).ok()?.to_le_bytes()),
            }
        }
        self.code.bytes.resize(self.code.bytes.len().next_multiple_of(2), 0);
        Some(())
    }

    fn literal(&mut self, inst: &Inst) -> Option<()> {
        self.map_as("$d");
        let here = self.code.bytes.len() as i64;
        match inst.operands[..] {
            _ if !size::is_literal(inst) => return None,
            [Operand::Symbol(symbol)] => self.fix_next(relocations::for_literal(inst), symbol, 0),
            [Operand::Symbol(symbol), Operand::Imm(tag)] => {
                self.fix_next(
                    relocations::for_literal(inst),
                    symbol,
                    here - i64::from(self.places.get(&tag)? + self.mode.pc_ahead()),
                );
            }
            _ => {}
        }
        self.code.bytes.extend(inst.operands.first()?.imm().unwrap_or(0).to_le_bytes());
        Some(())
    }
}

/// The two names of a secure entry must be bound alike.
fn gateway_binding(unit: &MachineUnit<'_>) -> Binding {
    match unit.module[unit.id].linkage {
        linkage if linkage.is_local() => Binding::Local,
        linkage if linkage.is_weak() => Binding::Weak,
        _ => Binding::Global,
    }
}
