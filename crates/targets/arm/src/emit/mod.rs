//! Turns a laid-out function into bytes, and on request into assembly text.

mod attributes;
mod dwarf;
mod listing;
pub mod relocations;
mod unwind;

use cranelift_entity::SecondaryMap;
use tinsmith_codegen::{EmittedFunction, MachineUnit, Symbols};
use tinsmith_ir::Diagnostic;
use tinsmith_mc::{Fragment, Label, RelocKind};
use tinsmith_mir::text::InstText;
use tinsmith_mir::{Block, Inst, MachineFunction, Operand, Props, Symbol, SymbolTarget};

pub use self::attributes::build_attributes;
pub use self::dwarf::DWARF;
pub use self::unwind::Unwind;
use crate::isa::{self, ISA, op};
use crate::islands::{self, PC_AHEAD};

/// The low bit of the address of a Thumb function.
const THUMB_BIT: u8 = 1;

pub fn function(unit: &MachineUnit<'_>, symbols: &Symbols<'_>, listing: bool) -> Result<EmittedFunction, Diagnostic> {
    let function = &unit.function;
    if !function.is_laid_out {
        return Err(unit.error(Inst::NO_ORIGIN, "it cannot be emitted before the pass 'arm-cp-islands'"));
    }
    let (mut starts, mut end, mut align) = (SecondaryMap::with_capacity(function.blocks.len()), 0u32, 2);
    for &block in &function.layout {
        if islands::is_pool(&function[block]) {
            (end, align) = (end.next_multiple_of(4), 4);
        }
        starts[block] = end;
        end += function[block].insts.iter().map(|inst| islands::size(function, inst)).sum::<u32>();
    }

    let code = Fragment::new(align, Vec::with_capacity(end as usize));
    let mut offsets = Vec::with_capacity(end as usize / 2);
    let mut encoder = Encoder { function, symbols, starts, code, mapping: "" };
    for &block in &function.layout {
        encoder.code.bytes.resize(encoder.starts[block] as usize, 0);
        if let Some(label) = function[block].address_taken {
            encoder.code.push_label(Label::Symbol(symbols.get(SymbolTarget::BlockAddress(unit.id, label))));
        }
        for inst in &function[block].insts {
            offsets.push(encoder.code.bytes.len() as u32);
            encoder.instruction(inst).ok_or_else(|| {
                let text = InstText { function, module: unit.module, inst };
                unit.error(inst.origin, format_args!("internal error: '{text}' cannot be encoded"))
            })?;
        }
    }
    let unwind = Unwind::of(unit);
    let mut code = encoder.code;
    if listing {
        let text = listing::print(unit, symbols, &unwind).map_err(|error| unit.error(Inst::NO_ORIGIN, error))?;
        code.listing = Some(Box::new(text));
    }
    Ok(EmittedFunction { code, offsets, address_tag: THUMB_BIT, records: Box::new(unwind) })
}

struct Encoder<'a> {
    function: &'a MachineFunction,
    symbols: &'a Symbols<'a>,
    starts: SecondaryMap<Block, u32>,
    code: Fragment,
    /// The mapping symbol in force.
    mapping: &'static str,
}

impl Encoder<'_> {
    fn map_as(&mut self, mapping: &'static str) {
        if std::mem::replace(&mut self.mapping, mapping) != mapping {
            self.code.push_label(Label::Mapping(mapping));
        }
    }

    fn fix_next(&mut self, kind: &'static RelocKind, symbol: Symbol, bias: i64) {
        let symbol = self.function.symbols()[symbol];
        self.code.fix_next(kind, self.symbols.get(symbol.target), symbol.offset + bias);
    }

    fn instruction(&mut self, inst: &Inst) -> Option<()> {
        if ISA.is(inst, Props::META | Props::PSEUDO) {
            return if ISA.is(inst, Props::META) { Some(()) } else { self.literal(inst) };
        }
        self.map_as("$t");
        let pc = self.code.bytes.len() as u32 + PC_AHEAD;
        let displacement = match inst.operands[..] {
            [Operand::Def(_), Operand::Block(pool), Operand::Imm(offset), ..] => {
                self.starts[pool].wrapping_sub(pc & !3) as i32 + offset
            }
            [Operand::Block(target), ..] | [_, Operand::Block(target), ..] => {
                self.starts[target].wrapping_sub(pc) as i32
            }
            [Operand::Symbol(callee), ..] => {
                let kind = if inst.opcode == op::BL { &relocations::CALL } else { &relocations::JUMP24 };
                self.fix_next(kind, callee, -i64::from(PC_AHEAD));
                0
            }
            // Addresses come from pools, so `movw` and `movt` have no relocations yet.
            [_, Operand::Symbol(_), ..] => return None,
            _ => 0,
        };
        let bits = isa::encode(inst, displacement)?;
        match ISA.desc(inst).size {
            2 => self.code.bytes.extend_from_slice(&(bits as u16).to_le_bytes()),
            _ => self.code.bytes.extend_from_slice(&relocations::wide_bytes(bits)),
        }
        if let (op::TBB | op::TBH, Some(&Operand::Table(table))) = (inst.opcode, inst.operands.get(1)) {
            self.map_as("$d");
            for &target in &self.function.tables[table] {
                let entry = self.starts[target].checked_sub(pc)? / 2;
                match inst.opcode {
                    op::TBB => self.code.bytes.push(entry.try_into().ok()?),
                    _ => self.code.bytes.extend(u16::try_from(entry).ok()?.to_le_bytes()),
                }
            }
            self.code.bytes.resize(self.code.bytes.len().next_multiple_of(2), 0);
        }
        Some(())
    }

    fn literal(&mut self, inst: &Inst) -> Option<()> {
        self.map_as("$d");
        let word = match (inst.opcode, *inst.operands.first()?) {
            (op::WORD, Operand::Imm(value)) => value,
            (op::WORD | op::WORD_TLS, Operand::Symbol(symbol)) => {
                self.fix_next(literal_relocation(inst), symbol, 0);
                0
            }
            _ => return None,
        };
        self.code.bytes.extend(word.to_le_bytes());
        Some(())
    }
}

fn literal_relocation(word: &Inst) -> &'static RelocKind {
    if word.opcode == op::WORD_TLS { &relocations::TLS_LE32 } else { &relocations::ABS32 }
}
