//! Finds a function's landing pads in its code, and writes the table that leads the unwinder to them.

use std::fmt;

use cranelift_entity::SecondaryMap;
use tinsmith_codegen::exceptions::{Actions, only_terminates, personality};
use tinsmith_codegen::{MachineUnit, Symbols, inline_asm};
use tinsmith_ir::Attr;
use tinsmith_mc::{AsmName, Fragment, SymbolRef};
use tinsmith_mir::{Block, Inst, Operand, Props, SymbolTarget};

use super::lsda::{self, CallSite, Outcome};
use super::relocations::TARGET2;
use crate::isa::{ISA, op};

/// A symbol with its name.
type Named = (SymbolRef, String);

/// The data for a function's personality routine.
pub struct Handlers {
    pub personality: Named,
    bytes: Vec<u8>,
    types: Vec<Option<Named>>,
}

impl Handlers {
    /// `None` if the function catches nothing. `offsets` has the start of each of its instructions, and `starts` that
    /// of each block.
    pub fn of(
        unit: &MachineUnit<'_>,
        symbols: &Symbols<'_>,
        offsets: &[u32],
        starts: &SecondaryMap<Block, u32>,
        size: u32,
    ) -> Option<Self> {
        let routine = personality(unit.module, unit.id)?;
        let (mut sites, mut call) = (Vec::<CallSite>::new(), 0..0);
        let ends = offsets.iter().skip(1).chain([&size]);
        for (inst, (&start, &end)) in unit.function.insts().zip(offsets.iter().zip(ends)) {
            if let (op::LANDING, &[Operand::Pad(pad), Operand::Block(block)]) = (inst.opcode, &inst.operands[..]) {
                let outcome = match only_terminates(unit.module, unit.id, &unit.body, pad) {
                    true => Outcome::Terminates,
                    false => Outcome::Lands { offset: starts[block], pad },
                };
                sites.pop_if(|last| last.code == call);
                sites.push(CallSite { code: call.clone(), outcome });
            } else if ISA.is(inst, Props::CALL) || inline_asm::is_statement(inst) {
                call = start..end;
                sites.extend(may_throw(unit, inst).then_some(CallSite { code: start..end, outcome: Outcome::Passes }));
            }
        }
        sites.iter().find(|site| site.outcome != Outcome::Passes)?;
        let named = |global| {
            let symbol = symbols.get(SymbolTarget::Global(global));
            let name = AsmName(symbols.name(&symbol)).to_string();
            (symbol, name)
        };
        let (bytes, types) = lsda::lay_out(&Actions::of(unit.module, &unit.body), &sites);
        Some(Self {
            personality: named(routine),
            bytes,
            types: types.into_iter().map(|info| info.map(named)).collect(),
        })
    }

    pub fn append_to(&self, table: &mut Fragment) {
        table.bytes.extend(&self.bytes);
        for info in &self.types {
            match info {
                Some((symbol, _)) => table.push_address(&TARGET2, symbol.clone(), 0),
                None => table.bytes.extend([0; 4]),
            }
        }
    }
}

/// Whether an exception may come out of `call`, and then leave the function.
///
/// The routines that resume after a clean-up do not count: the ABI goes on from the frame's first call site.
fn may_throw(unit: &MachineUnit<'_>, call: &Inst) -> bool {
    let cannot_throw = |id| unit.module[id].as_function().is_some_and(|it| it.attributes.has(Attr::NoUnwind));
    let is_harmless = match call.operands.first() {
        Some(&Operand::Symbol(callee)) => match unit.function.symbols()[callee].target {
            SymbolTarget::Global(id) => cannot_throw(id),
            target => matches!(target, SymbolTarget::Runtime(_)),
        },
        // A far branch.
        Some(Operand::Block(_)) => true,
        _ => false,
    };
    !is_harmless && !ISA.is(call, Props::RETURN) && !cannot_throw(unit.id)
}

impl fmt::Display for Handlers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\t.personality\t{}\n\t.handlerdata", self.personality.1)?;
        for word in self.bytes.chunks(4) {
            writeln!(f, "\t.byte\t{}", word.iter().map(u8::to_string).collect::<Vec<_>>().join(", "))?;
        }
        self.types.iter().try_for_each(|info| match info {
            Some((_, name)) => writeln!(f, "\t.long\t{name}{}", TARGET2.suffix),
            None => f.write_str("\t.long\t0\n"),
        })
    }
}
