//! Estimates of size and time, for the passes after allocation.

use tinsmith_mir::late::{Arm, IfShape};
use tinsmith_mir::{Inst, Operand, Props, SizeMode};

use crate::Subtarget;
use crate::isa::{self, ISA, Mode, cond, op, reg};

/// What a wrong prediction costs, times the share of a branch's less likely runs that are predicted wrongly.
const MISPREDICTION: f32 = 2.0;
const BRANCH_BYTES: usize = 2;
const IT_BYTES: usize = 2;

/// The bytes that `inst` will probably come to. A literal counts half, because it may be shared.
pub fn likely_size(mode: Mode, inst: &Inst) -> u32 {
    if mode == Mode::A32 {
        return mode.isa().desc(inst).size.into();
    }
    let is_low = || inst.operands[0].physical().is_some_and(|register| reg::LOW.contains(reg::units(register)));
    match (inst.opcode, &inst.operands[..]) {
        (op::CONST, [_, Operand::Imm(0..256), ..])
        | (op::LDR_RI | op::STR_RI | op::ADD_RI, [_, Operand::Slot(_), ..])
            if is_low() =>
        {
            2
        }
        _ if isa::can_narrow(inst) => 2,
        _ => ISA.desc(inst).size.into(),
    }
}

/// Whether the branch that ends `block` could be a `cbz` or `cbnz`, which makes its comparison free.
fn tests_for_zero(block: &[Inst]) -> bool {
    let [.., compare, branch, _] = block else { return false };
    matches!((compare.opcode, &compare.operands[..]), (op::CMP_RI | op::CMP_RI_N, [_, Operand::Imm(0)]))
        && likely_size(Mode::Thumb2, compare) == 2
        && matches!(branch.cond, cond::EQ | cond::NE)
}

/// Compares the bytes and the cycles of `shape` with branches and with IT blocks.
pub fn predication_pays(shape: &IfShape<'_>, mode: SizeMode, subtarget: &Subtarget) -> bool {
    let IfShape { head, arm, other, exit } = *shape;
    let length = |arm: Arm<'_>| arm.body.len();
    let returns = exit.is_some_and(|exit| ISA.is(exit, Props::RETURN));
    let predicated = length(arm) + other.map_or(0, length) + usize::from(returns);
    let is_thumb = subtarget.mode() != Mode::A32;
    let it_count = usize::from(is_thumb) * predicated.div_ceil(if subtarget.restrict_it { 1 } else { 4 });
    let saved_compare = usize::from(is_thumb && tests_for_zero(head));

    // A simple shape keeps a branch as its exit, but loses the jump that ended its arm.
    let removed_branches = 1 + usize::from(other.is_some());
    let saved_bytes = (removed_branches * BRANCH_BYTES) as i32 - ((it_count + saved_compare) * IT_BYTES) as i32;

    let timing = subtarget.core.timing();
    let cycles =
        |arm: Arm<'_>| arm.body.iter().map(|inst| f32::from(timing.of(ISA.desc(inst).latency).busy)).sum::<f32>();
    let (run, taken) = (|arm: Arm<'_>| arm.share * cycles(arm), timing.taken_branch);
    let (skipped, jump) = ((1.0 - arm.share) * taken, timing.jump());
    let surprises = if timing.predicts_branches { arm.share.min(1.0 - arm.share) * MISPREDICTION } else { 0.0 };
    let branching = (1 - saved_compare) as f32
        + run(arm)
        + surprises
        + match (other, exit) {
            // The likelier arm is reached by the branch and falls into the join.
            (Some(other), _) => run(other) + arm.share.max(other.share) * taken + arm.share.min(other.share) * jump,
            (None, Some(_)) if returns => arm.share + skipped.min(arm.share * taken),
            // Placement can remove about half of such jumps.
            (None, Some(_)) => arm.share * jump / 2.0 + skipped.min(arm.share * taken),
            (None, None) => skipped,
        };
    let final_branch = if exit.is_some() && !returns { 1.0 + arm.share * taken } else { 0.0 };
    let before = head.iter().rev().find(|inst| !ISA.is_terminator(inst));
    let is_folded =
        it_count > 0 && subtarget.core.folds_it() && before.is_some_and(|it| likely_size(Mode::Thumb2, it) == 2);
    let predicating =
        (it_count - usize::from(is_folded) + usize::from(returns)) as f32 + cycles(arm) + other.map_or(0.0, cycles);
    let saved_cycles = branching - predicating - final_branch;
    match mode {
        SizeMode::Speed => saved_cycles >= 0.0,
        SizeMode::Small | SizeMode::Smallest => saved_bytes > 0 || (saved_bytes == 0 && saved_cycles >= 0.0),
    }
}
