//! Runs the first iteration of a loop before it, where the loop tests whether it is the first.

use tinsmith_ir::{Body, Flags, IntPredicate, Op, Value, View};
use tinsmith_pass::ir::LoopUnit;

use super::{copy_iterations, may_grow};
use crate::edit::clone::Cloner;
use crate::edit::edges::split_predecessors;
use crate::edit::{Values, set_loop_properties};
use crate::loops::Shape;

/// The most that the copy may cost, in the units of [`Shape::cost`].
const BUDGET: u32 = 40;

pub fn peel(unit: &mut LoopUnit<'_>, shape: &Shape) -> Option<()> {
    let (capabilities, may_grow) = (unit.function.capabilities, may_grow(unit));
    let (module, body) = (unit.function.module, &mut *unit.function.body);
    if !may_grow || shape.cost(module, capabilities, body) > BUDGET {
        return None;
    }
    let decided: Vec<_> = shape.insts(body).filter_map(|inst| Some((inst, later_answer(body, shape, inst)?))).collect();
    let has_flag = body.phis(shape.header).any(|phi| is_first_flag(body, shape, phi));
    // An unrotated loop's first test is its header's, which rotation deals with.
    let is_rotated = shape.exits.iter().any(|&(from, _)| from == shape.latch);
    if (decided.is_empty() && !has_flag) || !is_rotated || !shape.is_copyable(module, body) {
        return None;
    }

    body.confine_debug_records(&shape.blocks);
    let (phis, mut cloner): (Values, _) = (body.phis(shape.header).collect(), Cloner::default());
    cloner.values.extend(phis.iter().filter_map(|&phi| Some((phi, body.incoming(phi, shape.preheader)?))));
    let first = copy_iterations(module, body, shape, &mut cloner, &shape.blocks, shape.preheader);
    let latch = cloner.blocks[&shape.latch];
    body.targets_mut(body.terminator(shape.preheader))[0] = first;
    body.targets_mut(body.terminator(latch)).iter_mut().filter(|to| **to == first).for_each(|to| *to = shape.header);
    set_loop_properties(body, latch, None);
    for phi in phis {
        let (index, carried) = (body.incoming_index(phi, shape.preheader)?, body.incoming(phi, shape.latch)?);
        let start = cloner.value(body, carried);
        body.set_operand(phi, index, start);
        body.targets_mut(phi)[index] = latch;
    }
    split_predecessors(module, body, shape.header, &[latch], false);
    for (test, answer) in decided {
        let answer = body.bool(answer);
        body.replace(test, answer);
    }
    // Its exits are shared now, so the loop is out of form for the passes that follow.
    unit.preheader = None;
    Some(())
}

/// Whether `phi` is one constant in the first iteration and another in the rest, and decides something.
fn is_first_flag(body: &Body, shape: &Shape, phi: Value) -> bool {
    let constant = |from| body.incoming(phi, from).and_then(|value| body.as_int(value));
    let decides = |user| matches!(body.op(user), Op::ICmp(_) | Op::Branch(_) | Op::Select);
    matches!([shape.preheader, shape.latch].map(constant), [Some(first), Some(later)] if first != later)
        && body.users(phi).any(decides)
}

/// What `test` gives after the first iteration, if it asks whether a counter is still at its start.
fn later_answer(body: &Body, shape: &Shape, test: Value) -> Option<bool> {
    let View::ICmp { predicate, lhs, rhs } = body.view(test) else { return None };
    let induction = shape.induction(body, lhs).filter(|induction| induction.start == rhs)?;
    let (flags, ascends) = (body.flags(induction.next), induction.step > 0);
    let order = if ascends { std::cmp::Ordering::Greater } else { std::cmp::Ordering::Less };
    let is_monotonic = |signed| if signed { flags.contains(Flags::NSW) } else { ascends && flags.contains(Flags::NUW) };
    let is_ordered = match predicate {
        IntPredicate::Eq | IntPredicate::Ne => is_monotonic(true) || is_monotonic(false),
        _ => is_monotonic(predicate.is_signed()),
    };
    is_ordered.then(|| predicate.holds_for(order))
}
