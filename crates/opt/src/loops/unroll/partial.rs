//! Puts several copies of a loop's body in each iteration.
//!
//! If the loop's count can be computed, only the last copy keeps the test. Otherwise all do, which still saves taken
//! branches where the processor does not predict them, and the moves that hand values to the next iteration.

use tinsmith_ir::model::{Capabilities, Operation};
use tinsmith_ir::{BinaryOp, Body, Builder, Flags, IntPredicate, Module, Op, Type, Value};
use tinsmith_pass::ir::LoopUnit;

use super::{PRAGMA_BUDGET, copy_iterations, forbid, may_grow, repeat_body, requested_count};
use crate::analysis::effects;
use crate::edit::clone::Cloner;
use crate::edit::edges::{fold_terminator, split_predecessors};
use crate::edit::{Values, erase, new_phi, remove_if_dead};
use crate::loops::Shape;
use crate::loops::evolution::{Evolution, build_address, build_sum};
use crate::loops::induction::{LatchTest, value_at};
use crate::loops::range_checks::never_returns;
use crate::vectorize;

/// What a loop may cost once it is unrolled, for each cycle of overhead that an iteration had.
const BUDGET_PER_CYCLE: u32 = 20;
const MOST_COPIES: u32 = 4;
/// A loop that a profile finds to run this often gets twice the copies.
const LONG_RUN: u64 = 64;
/// The step, the comparison and the branch.
const TEST_CYCLES: u32 = 3;

pub fn unroll(unit: &mut LoopUnit<'_>, shape: &Shape) -> Option<()> {
    let (capabilities, may_grow) = (unit.function.capabilities, may_grow(unit));
    let (module, body) = (unit.function.module, &mut *unit.function.body);
    let (cost, test) = (shape.cost(module, capabilities, body).max(1), usable_test(module, capabilities, body, shape));
    let count = match requested_count(module, body, shape) {
        Some(count) => count.min(PRAGMA_BUDGET / cost),
        None if may_grow && is_worthwhile(module, capabilities, body, shape) => {
            let overhead = u32::from(capabilities.costs.taken_branch) + if test.is_some() { TEST_CYCLES } else { 0 };
            let is_long = profiled_trips(module, body, shape) >= Some(LONG_RUN);
            1 << ((overhead * BUDGET_PER_CYCLE / cost).min(MOST_COPIES) << u32::from(is_long)).checked_ilog2()?
        }
        None => return None,
    };
    if count < 2 || !shape.is_copyable(module, body) {
        return None;
    }
    step_columns(module, body, shape);
    let can_divide = |test: &LatchTest| {
        count.is_power_of_two() && body.ty(test.tested).int_bits().is_none_or(|bits| bits > count.ilog2())
    };
    match test.filter(can_divide) {
        Some(test) => unroll_counted(module, body, shape, test, count),
        None => {
            let latches = repeat_body(module, body, shape, count);
            forbid(module, body, latches[latches.len() - 1]);
        }
    }
    unit.blocks.clear();
    Some(())
}

/// The test of the latch, if it gives a count that is right and cheap.
fn usable_test(module: &Module, capabilities: &Capabilities, body: &Body, shape: &Shape) -> Option<LatchTest> {
    // The count is only sure to be right, and not poison, if the loop does get to its test each time.
    let may_stop = |inst| body.as_call(inst).is_some() && !effects::always_continues(module, body, inst);
    let divides = capabilities.is_native(Operation::WideMultiply, capabilities.word);
    // A search may well end before it has paid for the counting.
    let runs_through = shape.exits.iter().all(|&(from, to)| from == shape.latch || never_returns(body, to));
    LatchTest::of(body, shape)
        .filter(|test| shape.exits.len() == 1 || (runs_through && test.holds_despite_other_exits()))
        .filter(|test| divides || test.induction.step.unsigned_abs().is_power_of_two())
        .filter(|_| shape.has_no_inner_cycle(body) && !shape.insts(body).any(may_stop))
}

/// Whether the loop may run long, and its overhead matters beside its work. One without variables only waits.
fn is_worthwhile(module: &Module, capabilities: &Capabilities, body: &Body, shape: &Shape) -> bool {
    let is_slow = |inst| match body.op(inst) {
        Op::Call(_) => !effects::is_computation(module, body, inst) && !effects::is_marker(body, inst),
        Op::Load(access) => !access.is_plain(),
        Op::Switch(_) | Op::Invoke(..) | Op::CallBr(..) | Op::AtomicRmw(..) | Op::CmpXchg { .. } => true,
        Op::Binary(_) | Op::FloatBinary(_) => {
            effects::cost(module, capabilities, body, inst) >= capabilities.costs.call.into()
        }
        _ => false,
    };
    // A loop of vectors does the work of several iterations already, and one over a remainder has too few.
    let trips = LatchTest::of(body, shape).map_or(u64::MAX, |test| test.likely_bound(body));
    trips.min(profiled_trips(module, body, shape).unwrap_or(u64::MAX)) >= 2 * u64::from(MOST_COPIES)
        && !shape.exits.is_empty()
        && body.phis(shape.header).next().is_some()
        && shape.has_no_inner_cycle(body)
        && shape.property(module, body, vectorize::loops::IS_VECTORIZED).is_none()
        && !shape.insts(body).any(|inst| is_slow(inst) || (capabilities.vectors.is_some() && body.ty(inst).is_vector()))
}

/// How often the loop runs once it is entered, if its latch has weights.
fn profiled_trips(module: &Module, body: &Body, shape: &Shape) -> Option<u64> {
    let weights = module.branch_weights(body, body.terminator(shape.latch))?;
    let edges = || weights.iter().map(|&weight| u64::from(weight)).zip(body.successors(shape.latch));
    let leaving: u64 = edges().filter(|(_, to)| **to != shape.header).map(|edge| edge.0).sum();
    Some(edges().map(|edge| edge.0).sum::<u64>() / leaving.max(1))
}

/// Gives a pointer of its own to each access whose step is not a constant, as down a column of a matrix. In the copies, that
/// step could no longer be seen.
fn step_columns(module: &Module, body: &mut Body, shape: &Shape) {
    const MOST_POINTERS: usize = 2;
    let column = |inst: Value| {
        let address = *body.operands(inst).last().filter(|_| matches!(body.op(inst), Op::Load(_) | Op::Store(_)))?;
        let is_indexed = matches!(body.op(address), Op::Gep(_)) && shape.is_invariant(body, body.operands(address)[0]);
        let recurrence = is_indexed.then(|| Evolution::of(module, body, shape, address))??;
        recurrence.step.as_constant().is_none().then_some((address, recurrence))
    };
    let mut columns: Vec<_> = shape.insts(body).filter_map(column).collect();
    columns.dedup_by_key(|column| column.0);
    for (address, recurrence) in columns.into_iter().take(MOST_POINTERS) {
        if body.block_of(address).is_none() {
            continue;
        }
        let (ty, [entry, end]) = (body.ty(address), [shape.preheader, shape.latch].map(|it| body.terminator(it)));
        let mut builder = Builder::before(module, body, entry);
        let start = build_address(&mut builder, &recurrence.start);
        let step = build_sum(&mut builder, &recurrence.step, module.types.int_for_pointer(ty));
        let pointer = new_phi(body, shape.header, ty);
        let next = Builder::before(module, body, end).gep(Type::I8, pointer, &[step], Flags::empty());
        body.add_incoming(pointer, start, shape.preheader);
        body.add_incoming(pointer, next, shape.latch);
        body.replace_uses(address, pointer);
        remove_if_dead(module, body, address);
    }
}

/// Runs whole groups of `count` iterations in the unrolled loop, which needs only its last test, and the rest in a copy.
fn unroll_counted(module: &Module, body: &mut Body, shape: &Shape, test: LatchTest, count: u32) {
    body.confine_debug_records(&shape.blocks);
    let (end, induction) = (body.terminator(shape.preheader), test.induction);
    let mut builder = Builder::before(module, body, end);
    let mut repeats = test.repeats(&mut builder);
    // A loop that leaves by another way may never look at its bound, which may therefore be poison.
    if shape.exits.len() > 1 {
        repeats = builder.insert(Op::Freeze, builder.body.ty(repeats), &[repeats]);
    }
    let total = builder.binary_constant(BinaryOp::Add, repeats, 1);
    let [odd, even] =
        [u64::from(count - 1), !u64::from(count - 1)].map(|it| builder.binary_constant(BinaryOp::And, total, it));
    let [zero, few] = [0, count - 1].map(|number| builder.body.int(builder.body.ty(odd), number.into()));
    let (is_short, stop) =
        (builder.icmp(IntPredicate::Ult, repeats, few), value_at(&mut builder, induction, induction.phi, even));

    let main_entry = split_predecessors(module, body, shape.header, &[shape.preheader], false);
    let (mut cloner, blocks) = (Cloner::default(), [&[main_entry], &*shape.blocks].concat());
    let odd_entry = copy_iterations(module, body, shape, &mut cloner, &blocks, shape.latch);
    Builder::before(module, body, end).branch(is_short, odd_entry, main_entry);
    body.remove(end);

    // The last values of the unrolled loop leave it through phis, which its copies of the latch then feed.
    let exit = shape.exits.iter().find(|&&(from, _)| from == shape.latch).expect("the latch has the test").1;
    let main_done = split_predecessors(module, body, exit, &[shape.latch], true);
    let (jump, old_test) = (body.terminator(main_done), body.terminator(shape.latch));
    for phi in body.phis(shape.header).collect::<Values>() {
        let input = |body: &Body, from| body.incoming(phi, from).expect("an edge has a value");
        let [last, resumed] = [main_done, odd_entry].map(|block| new_phi(body, block, body.ty(phi)));
        body.add_incoming(last, input(body, shape.latch), shape.latch);
        body.add_incoming(resumed, input(body, main_entry), shape.preheader);
        body.add_incoming(resumed, last, main_done);
        let (copy, index) = (cloner.values[&phi], body.incoming_index(cloner.values[&phi], odd_entry));
        body.set_operand(copy, index.expect("an edge has a value"), resumed);
    }
    let mut builder = Builder::before(module, body, jump);
    let has_odd = builder.icmp(IntPredicate::Ne, odd, zero);
    builder.branch(has_odd, odd_entry, exit);
    builder.move_before(old_test);
    let again = builder.icmp(IntPredicate::Ne, induction.next, stop);
    builder.branch(again, shape.header, main_done);
    [jump, old_test].into_iter().for_each(|old| erase(module, body, old));
    // If the last step's result was not used before, it may not be assumed not to wrap.
    if test.tested != induction.next {
        body.set_flags(induction.next, Flags::empty());
    }

    let latches = repeat_body(module, body, shape, count);
    for &latch in &latches[..latches.len() - 1] {
        fold_terminator(module, body, latch, body.successors(latch)[0]);
    }
    [cloner.blocks[&shape.latch], latches[latches.len() - 1]].into_iter().for_each(|latch| forbid(module, body, latch));
}
