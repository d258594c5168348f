//! Gives instructions their 16-bit forms, many of which set the flags. Branches and literal loads wait for final
//! layout, which knows their distances.

use tinsmith_mir::{FlagsLiveness, Inst, InstFlags, MachineFunction, Operand, SizeMode, Units};
use tinsmith_pass::Analyses;

use crate::Subtarget;
use crate::isa::{self, ISA, Mode, op, reg};

/// Narrows the instructions of `function`.
pub fn reduce_size(function: &mut MachineFunction, analyses: &mut Analyses) -> usize {
    if Subtarget::of(function).mode() == Mode::A32 {
        return 0;
    }
    let liveness = FlagsLiveness::of(function, analyses);
    let may_use_multiples = function.size_mode != SizeMode::Speed || !Subtarget::of(function).core.has_slow_multiples();
    let mut narrowed = 0;
    for index in 0..function.layout.len() {
        let block = function.layout[index];
        let mut flags_live = !liveness.live_out(function, block).is_empty();
        for inst in function[block].insts.iter_mut().rev() {
            if inst.opcode != op::B && (isa::narrow(inst, !flags_live) || (may_use_multiples && use_multiple(inst))) {
                narrowed += 1;
            }
            flags_live = ISA.needs_flags(inst, flags_live);
        }
    }
    narrowed
}

/// A word access that steps its base by 4 is a load or store multiple of one register, which has a short form. A core
/// may start such an instruction again after an interrupt, so a volatile access stays as it is.
pub(super) fn use_multiple(inst: &mut Inst) -> bool {
    let is_plain_word = inst.flags & (InstFlags::WORD_ALIGNED | InstFlags::VOLATILE) == InstFlags::WORD_ALIGNED;
    if !matches!(inst.opcode, op::LDR_POST | op::STR_POST) || !is_plain_word {
        return false;
    }
    let [value, Operand::Def(base), Operand::Imm(4), _] = inst.operands[..] else { return false };
    let set = value.reg().map_or(Units::NONE, |register| ISA.units(register));
    if !reg::LOW.contains(set | ISA.units(base)) {
        return false;
    }
    let (opcode, list) = match inst.opcode {
        op::LDR_POST => (op::LDM_WB_N, Operand::defs(set)),
        _ => (op::STM_WB_N, Operand::uses(set)),
    };
    inst.opcode = opcode;
    inst.operands = [Operand::Def(base), list, Operand::Tied(base, 0)][..].into();
    true
}
