//! Turns a laid-out function into bytes, the records that `.BTF.ext` needs, and on request assembly text.

use std::fmt::Write;

use cranelift_entity::SecondaryMap;
use tinsmith_codegen::{EmittedFunction, MachineUnit, Symbols, inline_asm};
use tinsmith_ir::collections::sized;
use tinsmith_ir::{Diagnostic, GlobalId, Value};
use tinsmith_mc::{AsmName, Endianness, Fragment, Label, Listing, RelocKind, SymbolRef, elf, store_int};
use tinsmith_mir::{Block, Inst, Operand, Props, Symbol, SymbolTarget};

use crate::btf::{Records, type_id_symbol};
use crate::co_re::Relocation;
use crate::isa::{self, Fields, ISA, SLOT};
use crate::{Subtarget, layout};

/// Marks a call of a function of the program, as opposed to a helper.
pub const PSEUDO_CALL: u8 = 1;

/// The distance in bytes to a place as a count of slots from the next one, in `field`.
fn store_slots(field: &mut [u8], distance: i64, endian: Endianness) -> bool {
    let count = distance / SLOT as i64 - 1;
    store_int(field, count as u64, endian);
    distance % SLOT as i64 == 0 && matches!(count >> (8 * field.len() - 1), 0 | -1)
}

pub static ABS64: RelocKind = RelocKind { locals_by_section: true, ..RelocKind::data(elf::RelocationType(2), 8) };
pub static ABS32: RelocKind = RelocKind { locals_by_section: true, ..RelocKind::data(elf::RelocationType(3), 4) };
/// Loaders know the address of a static function only by its section.
pub static ADDRESS: RelocKind = RelocKind {
    store_addend: |slots, addend, endian| {
        store_int(&mut slots[4..SLOT], addend as u64, endian);
        i32::try_from(addend).is_ok()
    },
    locals_by_section: true,
    ..RelocKind::data(elf::R_BPF_64_64, 2 * SLOT as u8)
};
/// They know a map only by its symbol.
static MAP_ADDRESS: RelocKind = RelocKind { needs_symbol: true, ..ADDRESS };
pub static CALL: RelocKind = RelocKind {
    store_addend: |slot, addend, endian| store_slots(&mut slot[4..], addend, endian),
    locals_by_section: true,
    is_local_distance: true,
    ..RelocKind::data(elf::R_BPF_64_32, SLOT as u8)
};
pub static JUMP: RelocKind = RelocKind {
    store_addend: |slot, addend, endian| store_slots(&mut slot[2..4], addend, endian),
    is_local_distance: true,
    ..RelocKind::data(elf::R_BPF_NONE, SLOT as u8)
};
pub static LONG_JUMP: RelocKind = RelocKind { elf_type: elf::R_BPF_NONE, ..CALL };

pub fn function(unit: &MachineUnit<'_>, symbols: &Symbols<'_>, listing: bool) -> Result<EmittedFunction, Diagnostic> {
    let function = &unit.function;
    if !function.is_laid_out {
        return Err(unit.error(Inst::NO_ORIGIN, "it cannot be emitted before the pass 'bpf-layout'"));
    }
    let (mut starts, mut end) = (sized::<Block, usize>(function.blocks.len()), 0);
    let mut is_labelled = SecondaryMap::<Block, bool>::new();
    for &block in &function.layout {
        starts[block] = end;
        for inst in &function[block].insts {
            end += layout::slots(function, inst);
            for target in inst
                .operands
                .iter()
                .filter_map(|operand| operand.block())
                .filter(|_| listing || inline_asm::is_statement(inst))
            {
                is_labelled[target] = true;
            }
        }
    }
    let code = Fragment::new(SLOT as u64, Vec::with_capacity(end * SLOT));
    let mut emitter = Emitter {
        unit,
        symbols,
        starts,
        code,
        offsets: Vec::with_capacity(end),
        records: Records::new(unit)?,
        text: listing.then(String::new),
    };
    for &block in &function.layout {
        if is_labelled[block] {
            let label = inline_asm::block_label(unit.id, block);
            emitter.text.iter_mut().for_each(|text| text.extend([&label, ":\n"]));
            emitter.code.push_label(Label::Symbol(SymbolRef::Named(label.into())));
        }
        function[block].insts.iter().try_for_each(|inst| emitter.instruction(inst))?;
    }
    let Emitter { mut code, offsets, records, text, .. } = emitter;
    code.listing = text.map(|body| Box::new(Listing { header: String::new(), body }));
    Ok(EmittedFunction { code, offsets, address_tag: 0, records: Box::new(records) })
}

struct Emitter<'a> {
    unit: &'a MachineUnit<'a>,
    symbols: &'a Symbols<'a>,
    /// In slots.
    starts: SecondaryMap<Block, usize>,
    code: Fragment,
    offsets: Vec<u32>,
    records: Records,
    text: Option<String>,
}

impl Emitter<'_> {
    fn instruction(&mut self, inst: &Inst) -> Result<(), Diagnostic> {
        let unit = self.unit;
        self.offsets.push(self.code.bytes.len() as u32);
        if let Some(source) = unit.function.source_of(inst.origin).filter(|_| layout::slots(&unit.function, inst) > 0) {
            self.records.locate(unit, self.code.bytes.len() as u32, Value::from_u32(source))?;
        }
        if inline_asm::is_statement(inst) {
            let offset_of = |block: Block| (self.starts[block] * SLOT) as i64 - self.code.bytes.len() as i64;
            let (text, code) = inline_asm::assemble_in_place(unit, inst, offset_of)?;
            if code.bytes.len() / SLOT != layout::slots(&unit.function, inst) {
                return Err(unit.error(inst.origin, "the size of inline assembly depends on the distance to a label"));
            } else if !code.bytes.len().is_multiple_of(SLOT) || code.align > SLOT as u64 {
                return Err(
                    unit.error(inst.origin, "inline assembly must be whole instructions, aligned to no more than one")
                );
            }
            for operand in &inst.operands {
                if let &Operand::Symbol(symbol) = operand {
                    self.records.mention(unit.function.symbols()[symbol].target);
                }
            }
            self.text.iter_mut().for_each(|listing| listing.extend(["\t", &text, "\n"]));
            self.code.splice(code);
        } else if !ISA.is(inst, Props::META) {
            self.encode(inst).ok_or_else(|| {
                unit.error(inst.origin, "unsupported offset or branch: it is beyond the limit of 16 bits")
            })?;
        }
        Ok(())
    }

    fn encode(&mut self, inst: &Inst) -> Option<()> {
        let row = isa::row(inst.opcode);
        let mut fields = row.fields;
        // What to print in place of a target or an address.
        let mut name = None;
        for (index, (letter, &operand)) in row.operands.bytes().zip(&inst.operands).enumerate() {
            let value = match operand {
                Operand::Imm(low) if letter == b'l' => {
                    i64::from(inst.operands[index + 1].imm()?) << 32 | i64::from(low as u32)
                }
                Operand::Imm(value) => value.into(),
                Operand::Block(target) => {
                    name = self.text.is_some().then(|| inline_asm::block_label(self.unit.id, target));
                    self.starts[target] as i64 - (self.code.bytes.len() / SLOT) as i64 - 1
                }
                Operand::Symbol(symbol) => self.refer(symbol, letter == b'c', &mut fields, &mut name),
                _ => operand.physical()?.0.into(),
            };
            fields.set(letter, value)?;
        }
        fields.encode(Subtarget::of(&self.unit.function).endian, &mut self.code.bytes);
        if let Some(text) = &mut self.text {
            print(text, row.syntax, fields, name.as_deref()).ok()?;
        }
        Some(())
    }

    /// Asks for whatever relocation `symbol` needs in the next instruction, and returns the value that it holds.
    fn refer(&mut self, symbol: Symbol, is_call: bool, fields: &mut Fields, name: &mut Option<String>) -> i64 {
        let (module, symbol) = (self.unit.module, self.unit.function.symbols()[symbol]);
        let global: Option<GlobalId> =
            if let SymbolTarget::Global(global) = symbol.target { Some(global) } else { None };
        let mut target = self.symbols.get(symbol.target);
        if let Some((global, relocation)) = global.and_then(|global| Some((global, Relocation::of(module, global)?))) {
            self.records.relocate(self.code.bytes.len() as u32, global);
            match relocation.value {
                Some(value) => return value,
                None => target = SymbolRef::Named(type_id_symbol(global).into()),
            }
        }
        self.records.mention(symbol.target);
        *name = self.text.is_some().then(|| match symbol.offset {
            0 => AsmName(self.symbols.name(&target)).to_string(),
            offset => format!("{}{offset:+}", AsmName(self.symbols.name(&target))),
        });
        let is_map = global
            .and_then(|global| module[global].section.as_deref())
            .is_some_and(|section| matches!(section, ".maps" | "maps"));
        self.code.fix_next(
            if is_call {
                &CALL
            } else if is_map {
                &MAP_ADDRESS
            } else {
                &ADDRESS
            },
            target,
            symbol.offset,
        );
        fields.source = if is_call { PSEUDO_CALL } else { 0 };
        0
    }
}

fn print(text: &mut String, syntax: &str, fields: Fields, name: Option<&str>) -> std::fmt::Result {
    let mut pieces = syntax.split('$');
    text.push('\t');
    text.extend(pieces.next().unwrap_or_default().split('~'));
    for piece in pieces {
        match (piece.as_bytes()[0], name) {
            (b't' | b'T' | b'c' | b'l', Some(name)) => text.push_str(name),
            (b'd', _) => write!(text, "{}", fields.destination)?,
            (b's', _) => write!(text, "{}", fields.source)?,
            (b'o', _) => {
                write!(text, "{} {}", if fields.offset < 0 { '-' } else { '+' }, fields.offset.unsigned_abs())?
            }
            (b'a', _) => write!(text, "{}", fields.immediate >> 16)?,
            (b'b', _) => write!(text, "{}", fields.immediate & 0xffff)?,
            _ => write!(text, "{}", fields.immediate)?,
        }
        text.extend(piece[1..].split('~'));
    }
    writeln!(text)
}
