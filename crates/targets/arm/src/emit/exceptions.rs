//! The code that follows a call that catches exceptions, and the table that leads the unwinder to it.

use std::fmt;

use tinsmith_codegen::exceptions::{Actions, CallSite};
use tinsmith_codegen::{MachineUnit, Symbols};
use tinsmith_ir::{Block, GlobalId, Module};
use tinsmith_mc::{AsmName, Fragment, SymbolRef};
use tinsmith_mir::Operand::{self, Imm};
use tinsmith_mir::{Inst, InstFlags, MachineFunction, Props, SymbolTarget};

use super::relocations::TARGET2;
use crate::isa::{ISA, Mode, op, reg};

/// The personality routine of `function`.
pub fn personality(module: &Module, function: GlobalId) -> Option<GlobalId> {
    module.function(function).personality.as_ref()?.as_address(&module.types)?.0
}

/// Turns each `INVOKE` into a call, the moves that only a normal return executes, and a `LANDING`.
///
/// It must follow every pass that moves or removes instructions.
pub fn expand_invokes(function: &mut MachineFunction, mode: Mode) {
    let is_invoke = |inst: &Inst| matches!(inst.opcode, op::INVOKE | op::INVOKE_R);
    let [copy, high_copy, clear] =
        if mode == Mode::A32 { [op::MOV_R, op::MOV_R, op::MOV_I] } else { [op::MOVS_N, op::MOV_R_N, op::MOV_I_N] };
    for &block in &function.layout {
        let insts = &mut function.blocks[block].insts;
        if !insts.iter().any(is_invoke) {
            continue;
        }
        for mut inst in std::mem::take(insts) {
            let (true, &[_, pad, Imm(moved_to), ..]) = (is_invoke(&inst), &inst.operands[..]) else {
                insts.push(inst);
                continue;
            };
            inst.opcode = if inst.opcode == op::INVOKE { op::BL } else { op::BLX };
            inst.operands.drain(1..3);
            let (first, origin) = (insts.len(), inst.origin);
            insts.push(inst);
            if moved_to != 0 {
                // Before Armv6, the only move between low registers sets the flags.
                let (opcode, flags) =
                    if moved_to < 8 { (copy, InstFlags::SETS_FLAGS) } else { (high_copy, InstFlags::empty()) };
                insts.push(
                    Inst::new(opcode, &[Operand::write(reg::r(moved_to as u8)), Operand::read(reg::r(0))]).with(flags),
                );
            }
            insts.push(Inst::new(clear, &[Operand::write(reg::r(0)), Imm(0)]).with(InstFlags::SETS_FLAGS));
            insts.push(Inst::new(op::LANDING, &[pad]));
            insts[first..].iter_mut().for_each(|inst| inst.origin = origin);
        }
    }
}

/// A symbol with its name.
type Named = (SymbolRef, String);

/// The data for a function's personality routine.
pub struct Handlers {
    pub personality: Named,
    bytes: Vec<u8>,
    types: Vec<Option<Named>>,
}

impl Handlers {
    /// `None` if the function catches nothing. `offsets` has the start of each of its instructions.
    pub fn of(unit: &MachineUnit<'_>, symbols: &Symbols<'_>, offsets: &[u32], size: u32) -> Option<Self> {
        let routine = personality(unit.module, unit.id)?;
        let (mut sites, mut call) = (Vec::new(), 0);
        for (inst, &offset) in unit.function.insts().zip(offsets) {
            if ISA.is(inst, Props::CALL) {
                call = offset;
            } else if let (op::LANDING, &[Imm(pad)]) = (inst.opcode, &inst.operands[..]) {
                sites.push(CallSite { code: call..offset, landing: offset, pad: Block::from_u32(pad as u32) });
            }
        }
        sites.first()?;
        let named = |global| {
            let symbol = symbols.get(SymbolTarget::Global(global));
            let name = AsmName(symbols.name(&symbol)).to_string();
            (symbol, name)
        };
        let (bytes, types) = Actions::of(unit.module, &unit.body).table(&sites, size);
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
