//! `irce`: makes once, before a loop, the checks of its indices against their lengths.
//!
//! If they hold for the first and the last iteration, the loop runs without them. Otherwise a copy of it runs as it was, and
//! fails in the same iteration and after the same effects as before.

use tinsmith_ir::IntPredicate::{self, Ule, Ult};
use tinsmith_ir::linear::Linear;
use tinsmith_ir::{BinaryOp, Block, Body, Builder, CastOp, Module, Op, Type, Value};
use tinsmith_pass::ir::LoopUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::evolution::{Evolution, Term, build_sum};
use super::induction::{LatchTest, divide, staying_test};
use super::{Shape, unroll, unswitch};
use crate::edit::edges::fold_terminator;
use crate::scalar::lower_expect::{LIKELY, UNLIKELY, set_weights};

/// The most that a loop may cost to be copied.
const COPY_BUDGET: u32 = 64;
/// A loop that is known to run fewer times gains too little.
const LEAST_TRIPS: u64 = 4;
/// How many jumps are followed from a failed check to the end of the program.
const FAILURE_DEPTH: usize = 3;

/// The branch of `block` stays in the loop if `first + step * iteration predicate length`.
struct Check {
    block: Block,
    first: Linear<Term>,
    step: i64,
    predicate: IntPredicate,
    length: Value,
}

pub fn run(unit: &mut LoopUnit<'_>, run: &Run) -> PassResult {
    let hoisted = hoist(unit).unwrap_or(0);
    run.count("irce", "checks hoisted", hoisted);
    Ok(Preserved::NONE.if_changed(hoisted > 0))
}

fn hoist(unit: &mut LoopUnit<'_>) -> Option<usize> {
    let (capabilities, function) = (unit.function.capabilities, unit.function.function());
    if !unit.is_innermost || unit.blocks.len() < 2 || function.optimizes_for_size() || !capabilities.policies.is_empty()
    {
        return None;
    }
    let shape = Shape::of(unit)?;
    let (module, body) = (unit.function.module, &mut *unit.function.body);
    let test = LatchTest::of(body, &shape)
        .filter(|test| test.holds_despite_other_exits() && test.likely_bound(body) >= LEAST_TRIPS)?;
    let failures = shape.exits.iter().filter(|&&(from, to)| from != shape.latch && never_returns(body, to));
    let checks: Vec<_> = failures.filter_map(|&(from, _)| Check::of(module, body, &shape, from)).collect();
    if checks.is_empty()
        || shape.cost(module, capabilities, body) > COPY_BUDGET
        || !shape.is_copyable(module, body)
        || shape.property(module, body, unroll::DISABLE).is_some()
    {
        return None;
    }

    // The loop may leave before it looks at its bound or at a length, which may therefore be poison.
    let end = body.terminator(shape.preheader);
    let mut builder = Builder::before(module, body, end);
    let repeats = test.repeats(&mut builder);
    let repeats = builder.insert(Op::Freeze, builder.body.ty(repeats), &[repeats]);
    let all_hold = checks.iter().fold(builder.body.bool(true), |all, check| {
        let holds = check.holds_throughout(&mut builder, repeats);
        let holds = builder.insert(Op::Freeze, Type::I1, &[holds]);
        builder.binary(BinaryOp::And, holds, all)
    });
    let checked = unswitch::version(module, body, &shape, all_hold);
    set_weights(module, body, body.terminator(shape.preheader), [LIKELY, UNLIKELY]);
    unroll::forbid(module, body, checked.blocks[&shape.latch]);
    for &Check { block, .. } in &checks {
        let next = body.successors(block).iter().copied().find(|&to| shape.contains(to))?;
        fold_terminator(module, body, block, next);
    }
    unit.preheader = None;
    Some(checks.len())
}

/// Whether the way on from `block` ends the program, or unwinds.
pub(super) fn never_returns(body: &Body, block: Block) -> bool {
    let path = std::iter::successors(Some(block), |&block| body.successors(block).first().copied());
    let ends = path.take(FAILURE_DEPTH + 1).map(|block| body.op(body.terminator(block)));
    ends.take_while(|end| matches!(end, Op::Jump(_) | Op::Invoke(..) | Op::Unreachable))
        .any(|end| end == Op::Unreachable)
}

impl Check {
    fn of(module: &Module, body: &Body, shape: &Shape, block: Block) -> Option<Check> {
        let (predicate, index, length) = staying_test(body, shape, block)?;
        let recurrence = body.ty(index).is_int().then(|| Evolution::of(module, body, shape, index))??;
        let (first, step) = (recurrence.start, recurrence.step.as_constant()?);
        // A counter that goes up by one is often only tested for having reached the length.
        let predicate = if (predicate, step) == (IntPredicate::Ne, 1) { Ult } else { predicate };
        matches!(predicate, Ult | Ule).then_some(Check { block, first, step, predicate, length })
    }

    /// Emits whether it holds in the first iteration and in `repeats` more.
    fn holds_throughout(&self, builder: &mut Builder<'_>, repeats: Value) -> Value {
        let ty = builder.body.ty(self.length);
        let first = build_sum(builder, &self.first, ty);
        let starts_inside = builder.icmp(self.predicate, first, self.length);
        let room = match self.step {
            0 => return starts_inside,
            ..0 => first,
            _ => {
                let distance = builder.binary(BinaryOp::Sub, self.length, first);
                builder.binary_constant(BinaryOp::Sub, distance, (self.predicate == Ult).into())
            }
        };
        let steps = divide(builder, room, self.step.unsigned_abs());
        let wider = std::cmp::max_by_key(ty, builder.body.ty(repeats), |ty| ty.int_bits());
        let [repeats, steps] = [repeats, steps].map(|count| builder.resize(CastOp::ZExt, count, wider));
        let ends_inside = builder.icmp(Ule, repeats, steps);
        builder.binary(BinaryOp::And, starts_inside, ends_inside)
    }
}
