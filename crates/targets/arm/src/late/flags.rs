//! Removes a comparison by making an earlier instruction set the flags.

use tinsmith_mir::Operand::{Def, Imm, Use};
use tinsmith_mir::{Cond, FlagsLiveness, Inst, InstFlags, MachineFunction, SizeMode};
use tinsmith_pass::Analyses;

use crate::Subtarget;
use crate::isa::{self, FlagEffect, ISA, Mode, cond, op, reg};

/// How far apart the two instructions may be.
const WINDOW: usize = 12;

/// Runs the pass, and returns how many comparisons it removed.
pub fn reuse_flags(function: &mut MachineFunction, analyses: &mut Analyses) -> usize {
    let liveness = FlagsLiveness::of(function, analyses);
    let wants_size = function.size_mode != SizeMode::Speed;
    let (mode, mut removed) = (Subtarget::of(function).mode(), 0);
    for index in 0..function.layout.len() {
        let block = function.layout[index];
        let is_live_out = liveness.live_out(function, block).intersects(reg::FLAGS);
        let insts = &mut function[block].insts;
        // `insts[..kept]` is the code so far.
        let mut kept = 0;
        for position in 0..insts.len() {
            let (before, [compare, after @ ..]) = insts.split_at_mut(position) else { break };
            let is_candidate =
                matches!(compare.opcode, op::CMP_RI | op::CMP_RR | op::CMN_RR) && !compare.is_predicated();
            if is_candidate
                && absorb(
                    &mut before[..kept],
                    compare,
                    !is_live_out && tests_only_result(after),
                    wants_size && mode == Mode::Thumb2,
                    mode,
                )
            {
                removed += 1;
            } else {
                if kept < position {
                    insts.swap(kept, position);
                }
                kept += 1;
            }
        }
        insts.truncate(kept);
    }
    removed
}

/// What `inst` tests, if it is `csel` or one of its kin.
fn selection_condition(inst: &Inst) -> Option<Cond> {
    let is_selection = (op::CSEL..=op::CSETM).contains(&inst.opcode);
    inst.operands.last().filter(|_| is_selection)?.imm().map(|number| Cond(number as u8))
}

/// Whether `following` looks at no flag but N and Z before it sets them again.
pub(super) fn tests_only_result(following: &[Inst]) -> bool {
    for inst in following {
        let selected_by = selection_condition(inst);
        let is_fine =
            [cond::EQ, cond::NE, cond::MI, cond::PL, Cond::ALWAYS].contains(&selected_by.unwrap_or(inst.cond));
        if !is_fine || (selected_by.is_none() && ISA.desc(inst).implicit_uses.intersects(reg::FLAGS)) {
            return false;
        } else if ISA.writes(inst).intersects(reg::FLAGS) && !inst.is_predicated() {
            return true;
        }
    }
    true
}

/// Makes one of the instructions `before` do the work of `compare`, and says whether it could.
fn absorb(before: &mut [Inst], compare: &Inst, only_result_matters: bool, wants_size: bool, mode: Mode) -> bool {
    let (inputs, _) = ISA.effects(compare);
    let (left, right) = (compare.operands[0], compare.operands[1]);
    for inst in before.iter_mut().rev().take(WINDOW) {
        let (reads, writes) = ISA.effects(inst);
        let has_s_bit = isa::row(inst.opcode).flag_effect == FlagEffect::Optional
            && (mode != Mode::Thumb1 || inst.opcode == op::MOV_R);
        let can_set = (has_s_bit || inst.flags.contains(InstFlags::SETS_FLAGS)) && !inst.is_predicated();
        let is_same_operation = match (compare.opcode == op::CMN_RR, inst.opcode) {
            (false, op::SUB_RI | op::SUB_RR | op::SUB_RI3_N | op::SUB_RR_N) => inst.operands[1..3] == [left, right],
            (true, op::ADD_RR | op::ADD_RR_N) => {
                [[left, right], [right, left]].iter().any(|both| inst.operands[1..3] == *both)
            }
            _ => false,
        };
        let makes_result =
            matches!((inst.operands.first(), left, right), (Some(Def(made)), Use(tested), Imm(0)) if *made == tested);
        let is_moved = inst.opcode == op::MOV_R && [inst.operands[1], right] == [left, Imm(0)];
        // As `movs`, a move of a high register would be wide.
        let stays_short = inst.opcode != op::MOV_R || mode == Mode::A32 || reg::LOW.contains(reads | writes);
        if can_set
            && stays_short
            && ((is_same_operation && !writes.intersects(inputs))
                || ((makes_result || is_moved) && only_result_matters))
        {
            inst.flags |= InstFlags::SETS_FLAGS;
            return true;
        }
        let would_widen = wants_size && isa::narrow(&mut inst.clone(), true) && !isa::narrow(&mut inst.clone(), false);
        if writes.intersects(inputs | reg::FLAGS) || reads.intersects(reg::FLAGS) || would_widen {
            return false;
        }
    }
    false
}

/// Whether the flags may be read by `following`, which is the rest of a block, or after it.
pub(super) fn are_needed(following: &[Inst], are_live_out: bool) -> bool {
    let next_user = following.iter().map(|inst| ISA.flag_effects(inst)).take(2 * WINDOW).find(|it| it.0 || it.1);
    next_user.map_or(are_live_out || following.len() > 2 * WINDOW, |(reads, _)| reads)
}
