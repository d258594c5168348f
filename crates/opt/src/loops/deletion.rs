//! `loop-deletion`: removes loops that have no effect and are sure to end.
//!
//! `mustprogress` promises that such a loop ends, so one that has no way out is never entered.

use tinsmith_ir::{Block, Body, Builder, IntPredicate};
use tinsmith_pass::ir::LoopUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::Shape;
use super::induction::staying_test;
use super::trips::Trips;
use crate::analysis::effects;
use crate::edit::Values;
use crate::edit::edges::{can_retarget, drop_incoming, remove_blocks};

pub fn run(unit: &mut LoopUnit<'_>, _: &Run) -> PassResult {
    Ok(Preserved::NONE.if_changed(delete(unit).is_some()))
}

/// Whether the latch waits for a counter to equal something, and an odd step takes that counter through every value.
fn meets_any_bound(body: &Body, shape: &Shape) -> bool {
    let Some((IntPredicate::Ne, tested, _)) = staying_test(body, shape, shape.latch) else { return false };
    !body.ty(tested).is_pointer() && shape.induction_behind(body, tested).is_some_and(|counter| counter.step % 2 != 0)
}

fn delete(unit: &mut LoopUnit<'_>) -> Option<()> {
    let (module, body) = (unit.function.module, &*unit.function.body);
    let is_idle = |&block: &Block| {
        can_retarget(body, block)
            && body.insts(block).all(|inst| body.op(inst).is_terminator() || effects::is_removable(module, body, inst))
    };
    if !unit.blocks.iter().all(is_idle) {
        return None;
    }
    let shape = Shape::of(unit)?;
    let (function, body) = (unit.function.function(), &mut *unit.function.body);
    let exit = match *shape.exit_blocks() {
        [] => None,
        [only] => Some(only),
        _ => return None,
    };
    let ends = shape.must_progress(module, function, body)
        || shape.has_no_inner_cycle(body)
            && (Trips::of(body, &shape, false).is_some() || meets_any_bound(body, &shape));
    if !ends || !shape.is_closed(body) {
        return None;
    }
    let Some(exit) = exit else {
        let jump = body.terminator(shape.preheader);
        Builder::before(module, body, jump).unreachable();
        body.remove(jump);
        remove_blocks(module, body, &std::mem::take(&mut unit.blocks));
        return Some(());
    };
    let result = |phi| {
        let value = body.incoming(phi, shape.exits[0].0).filter(|&value| shape.is_invariant(body, value))?;
        shape.exits.iter().all(|&(from, _)| body.incoming(phi, from) == Some(value)).then_some(value)
    };
    let results: Values = body.phis(exit).map(result).collect::<Option<_>>()?;

    body.phis(exit)
        .collect::<Values>()
        .into_iter()
        .zip(results)
        .for_each(|(phi, value)| body.add_incoming(phi, value, shape.preheader));
    body.targets_mut(body.terminator(shape.preheader))[0] = exit;
    shape.exits.iter().for_each(|&(from, to)| drop_incoming(body, from, to));
    remove_blocks(module, body, &std::mem::take(&mut unit.blocks));
    Some(())
}
