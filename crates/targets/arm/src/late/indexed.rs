//! Merges the step of a pointer into a load or store through it, as pre- or post-indexing.

use tinsmith_mir::Operand::{Def, Imm, Tied, Use};
use tinsmith_mir::{FlagsLiveness, Inst, InstFlags, MachineFunction, Opcode, Reg};
use tinsmith_pass::Analyses;

use super::reduce_size::use_multiple;
use crate::Subtarget;
use crate::isa::{self, ISA, Mode, mve, op, reg};

/// How far apart the two instructions may be.
const WINDOW: usize = 24;

/// The pre- and the post-indexed form of an access.
fn indexed_forms(opcode: Opcode) -> Option<[Opcode; 2]> {
    Some(match opcode {
        op::LDR_RI => [op::LDR_PRE, op::LDR_POST],
        op::LDRH_RI => [op::LDRH_PRE, op::LDRH_POST],
        op::LDRB_RI => [op::LDRB_PRE, op::LDRB_POST],
        op::LDRSH_RI => [op::LDRSH_PRE, op::LDRSH_POST],
        op::LDRSB_RI => [op::LDRSB_PRE, op::LDRSB_POST],
        op::STR_RI => [op::STR_PRE, op::STR_POST],
        op::STRH_RI => [op::STRH_PRE, op::STRH_POST],
        op::STRB_RI => [op::STRB_PRE, op::STRB_POST],
        mve::VLDRB
        | mve::VLDRH
        | mve::VLDRW
        | mve::VLDRB_T
        | mve::VLDRH_T
        | mve::VSTRB
        | mve::VSTRH
        | mve::VSTRW
        | mve::VSTRB_T
        | mve::VSTRH_T => [1, 2].map(|later| Opcode(opcode.0 + later)),
        _ => return None,
    })
}

/// The register that `inst` steps in place, and by how much.
fn as_step(inst: &Inst) -> Option<(Reg, i32)> {
    match (inst.opcode, inst.operands.as_slice()) {
        (op::ADD_RI3_N, &[Def(to), Use(from), Imm(4)]) if to == from => Some((to, 4)),
        _ if inst.is_predicated() || inst.flags.contains(InstFlags::SETS_FLAGS) => None,
        (op::ADD_RI | op::SUB_RI, &[Def(to), Use(from), Imm(amount @ 1..=255)]) if to == from => {
            Some((to, if inst.opcode == op::ADD_RI { amount } else { -amount }))
        }
        _ => None,
    }
}

/// The offset of `inst`, if it is an access through `base` that involves that register in no other way.
fn offset_from(inst: &Inst, base: Reg) -> Option<i32> {
    match *inst.operands.as_slice() {
        [data, Use(own), Imm(offset), ref rest @ ..]
            if own == base
                && (rest.is_empty() || isa::row(inst.opcode).is_vector())
                && data.reg() != Some(base)
                && indexed_forms(inst.opcode).is_some() =>
        {
            Some(offset)
        }
        _ => None,
    }
}

/// Runs the pass, and returns how many steps it merged.
pub fn index_accesses(function: &mut MachineFunction, analyses: &mut Analyses) -> usize {
    let (mode, mut merged) = (Subtarget::of(function).mode(), 0);
    let flags = (mode == Mode::Thumb1).then(|| FlagsLiveness::of(function, analyses));
    for index in 0..function.layout.len() {
        let block = function.layout[index];
        let are_flags_live_out = flags.as_ref().is_some_and(|flags| !flags.live_out(function, block).is_empty());
        let insts = &mut function.blocks[block].insts;
        let mut kept = 0;
        for position in 0..insts.len() {
            let (before, [step, after @ ..]) = insts.split_at_mut(position) else { break };
            let is_merged = as_step(step).is_some_and(|(base, amount)| {
                // The only such form in Thumb-1 is a load or store multiple, and its addition sets the flags.
                if mode == Mode::Thumb1 {
                    return !super::flags::are_needed(after, are_flags_live_out)
                        && merge(mode, before[..kept].iter_mut().rev(), base, [None, Some(0)], 4, -4);
                }
                merge(mode, before[..kept].iter_mut().rev(), base, [amount, 0].map(Some), amount, -amount)
                    || merge(mode, after.iter_mut(), base, [0, -amount].map(Some), amount, amount)
            });
            if is_merged {
                merged += 1;
            } else {
                if kept < position {
                    insts.swap(kept, position);
                }
                kept += 1;
            }
        }
        insts.truncate(kept);
    }
    merged
}

/// Makes `inst` a load or store multiple that steps `base`, if it moves one float of `amount` bytes there.
fn step_float(inst: &mut Inst, base: Reg, amount: i32) -> bool {
    let opcode = match (inst.opcode, amount) {
        (op::VLDR_S, 4) | (op::VLDR_D, 8) => op::VLDM_WB,
        (op::VSTR_S, 4) | (op::VSTR_D, 8) => op::VSTM_WB,
        _ => return false,
    };
    let [data, address, Imm(0)] = inst.operands[..] else { return false };
    let first = data
        .physical()
        .filter(|_| address == Use(base) && !inst.is_predicated() && !inst.flags.contains(InstFlags::VOLATILE));
    let Some(first) = first else { return false };
    let list = tinsmith_mir::Operand::Run { first, count: 1, is_written: opcode == op::VLDM_WB };
    (inst.opcode, inst.operands) = (opcode, [Def(base), list, Tied(base, 0)].into_iter().collect());
    true
}

/// Moves a step of `base` by `amount` across `insts` into the first access whose offset is one of `offsets`, those for
/// pre- and post-indexing. The accesses that it passes get `correction` added to their offsets.
fn merge<'a>(
    mode: Mode,
    insts: impl Iterator<Item = &'a mut Inst>,
    base: Reg,
    offsets: [Option<i32>; 2],
    amount: i32,
    correction: i32,
) -> bool {
    let mut passed = Vec::new();
    for inst in insts.take(WINDOW) {
        let (reads, writes) = ISA.effects(inst);
        if ISA.is_terminator(inst) || ISA.units(base) == reg::units(reg::SP) {
            return false;
        } else if !(reads | writes).intersects(ISA.units(base)) {
            continue;
        }
        if passed.is_empty() && offsets[1] == Some(0) && step_float(inst, base, amount) {
            return true;
        }
        let Some((offset, forms)) = offset_from(inst, base).zip(indexed_forms(inst.opcode)) else { return false };
        let is_word = matches!(inst.opcode, op::LDR_RI | op::STR_RI) && inst.flags.contains(InstFlags::WORD_ALIGNED);
        let has_form =
            !inst.is_predicated() && (mode != Mode::Thumb1 || (is_word && !inst.flags.contains(InstFlags::VOLATILE)));
        if let Some(form) = offsets
            .iter()
            .position(|&wanted| wanted == Some(offset))
            .filter(|_| has_form && (!isa::row(inst.opcode).is_vector() || mode.fits(forms[0], 2, amount)))
        {
            inst.opcode = forms[form];
            inst.operands[1..3].copy_from_slice(&[Def(base), Imm(amount)]);
            inst.operands.push(Tied(base, 1));
            if mode == Mode::Thumb1 {
                use_multiple(inst);
            }
            for (other, offset) in passed {
                let other: &mut Inst = other;
                other.operands[2] = Imm(offset);
            }
            return true;
        }
        // A negative offset needs a wide encoding.
        if offset + correction < 0 && offset >= 0 && !isa::row(inst.opcode).is_vector()
            || !mode.fits(inst.opcode, 2, offset + correction)
        {
            return false;
        }
        passed.push((inst, offset + correction));
    }
    false
}
