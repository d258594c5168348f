//! `indvars`: merges induction variables that move together, and computes their final values after the loop when that
//! frees the loop of its last results. It widens counters to a register, and for a verifier it ends loops
//! over pointers by a counter.

use tinsmith_ir::model::Policies;
use tinsmith_ir::{BinaryOp, Builder, Flags, IntPredicate, Type};
use tinsmith_pass::ir::LoopUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::Shape;
use super::induction::{Induction, LatchTest};
use crate::edit::merge_promises;

/// Inductions are compared in pairs.
const PHI_LIMIT: usize = 32;

pub fn run(unit: &mut LoopUnit<'_>, run: &Run) -> PassResult {
    let Some(shape) = Shape::of(unit) else { return Ok(Preserved::ALL) };
    let (merged, computed) = (merge_twins(unit, &shape), super::exit_values::compute(unit, &shape).unwrap_or(0));
    let counted = usize::from(count_instead_of_pointer(unit, &shape).is_some());
    let widened = super::widen::widen_counters(unit, &shape);
    run.count("indvars", "counters widened", widened);
    run.count("indvars", "tests of pointers replaced", counted);
    run.count("indvars", "variables merged", merged);
    run.count("indvars", "final values computed", computed);
    Ok(Preserved::CFG.if_changed(merged + computed + counted + widened > 0))
}

/// Ends by a counter a loop that takes a pointer a constant distance. A verifier cannot decide a test of two pointers, and
/// would take the loop to be endless.
fn count_instead_of_pointer(unit: &mut LoopUnit<'_>, shape: &Shape) -> Option<()> {
    let is_wanted = unit.function.capabilities.requires(Policies::DERIVABLE_BOUNDS);
    let (module, body) = (unit.function.module, &mut *unit.function.body);
    let test = LatchTest::of(body, shape).filter(|test| is_wanted && body.ty(test.tested).is_pointer())?;
    let (distance, step) = (test.distance(module, body, shape)?, test.induction.step);
    let repeats = u32::try_from(distance / step).ok().filter(|_| distance % step == 0)?;
    // Only then is an order between addresses that between their offsets.
    if test.predicate != IntPredicate::Ne && !body.flags(test.induction.next).contains(Flags::INBOUNDS) {
        return None;
    }
    let branch = body.terminator(shape.latch);
    let predicate = if body.targets(branch)[0] == shape.header { IntPredicate::Ne } else { IntPredicate::Eq };
    let [zero, last] = [0, repeats].map(|number| body.int(Type::I64, number.into()));
    let counter = Builder::before(module, body, test.induction.phi).phi(Type::I64, &[(zero, shape.preheader)]);
    let mut builder = Builder::before(module, body, branch);
    let (condition, next) =
        (builder.icmp(predicate, counter, last), builder.binary_constant(BinaryOp::Add, counter, 1));
    body.add_incoming(counter, next, shape.latch);
    body.set_operand(branch, 0, condition);
    Some(())
}

fn merge_twins(unit: &mut LoopUnit<'_>, shape: &Shape) -> usize {
    let body = &mut *unit.function.body;
    let inductions: Vec<Induction> =
        body.phis(shape.header).take(PHI_LIMIT).filter_map(|phi| shape.induction(body, phi)).collect();
    let mut merged = 0;
    for (index, twin) in inductions.iter().enumerate() {
        if let Some(kept) = inductions[..index].iter().find(|kept| (kept.start, kept.step) == (twin.start, twin.step)) {
            merge_promises(body, kept.next, twin.next);
            body.replace(twin.phi, kept.phi);
            merged += 1;
        }
    }
    merged
}
