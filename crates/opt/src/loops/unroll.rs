//! `loop-unroll-full` and `loop-unroll`: replace a loop with copies of its body, or put several copies in each
//! iteration. Both honour `#pragma unroll`.

use rustc_hash::{FxHashMap, FxHashSet};
use tinsmith_ir::model::{Capabilities, Policies};
use tinsmith_ir::{
    BinaryOp, Block, Body, Builder, Constant, IntPredicate, Metadata, MetadataNode, Module, Op, Value, View,
};
use tinsmith_pass::ir::LoopUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::Shape;
use super::induction::{LatchTest, value_at};
use crate::analysis::scopes::declared_among;
use crate::analysis::{effects, fold};
use crate::edit::clone::Cloner;
use crate::edit::edges::{drop_incoming, fold_terminator, split_predecessors};
use crate::edit::scopes;
use crate::edit::{Values, new_loop_properties, set_loop_properties};
use crate::vectorize;

/// What the copies may cost together once constants are folded, in the units of [`effects::cost`].
const FULL_BUDGET: u32 = 200;
/// The same where a verifier limits size. Programs count on LLVM's threshold to make their offsets constant.
const VERIFIED_BUDGET: u32 = 150;
/// There, as in LLVM, the step of the counter is free only in so many iterations.
const FREE_STEPS: u32 = 10;
const PRAGMA_BUDGET: u32 = 16 * 1024;
/// Instructions that fold cost nothing in the end, but they are still copied first.
const COPIES_PER_UNIT: u32 = 4;
/// A loop that costs no more than this is unrolled in part even when its count is only known at run time.
const SMALL_BODY: u32 = 12;
const PARTIAL_FACTOR: u32 = 4;

pub fn full(unit: &mut LoopUnit<'_>, run: &Run) -> PassResult {
    let unrolled = eligible(unit).and_then(|shape| unroll_fully(unit, &shape, true)).is_some();
    run.count("loop-unroll-full", "loops unrolled", unrolled.into());
    Ok(Preserved::NONE.if_changed(unrolled))
}

pub fn partial(unit: &mut LoopUnit<'_>, run: &Run) -> PassResult {
    let unrolled = eligible(unit)
        .and_then(|shape| unroll_fully(unit, &shape, false).or_else(|| unroll_partly(unit, &shape)))
        .is_some();
    run.count("loop-unroll", "loops unrolled", unrolled.into());
    Ok(Preserved::NONE.if_changed(unrolled))
}

fn eligible(unit: &LoopUnit<'_>) -> Option<Shape> {
    let (module, body) = (unit.function.module, &*unit.function.body);
    if !unit.is_innermost {
        return None;
    }
    Shape::of(unit).filter(|shape| shape.property(module, body, "llvm.loop.unroll.disable").is_none())
}

fn requested_count(module: &Module, body: &Body, shape: &Shape) -> Option<u32> {
    shape.property(module, body, "llvm.loop.unroll.count")?.operands.get(1)?.as_int()?.try_into().ok()
}

fn size(module: &Module, capabilities: &Capabilities, body: &Body, shape: &Shape) -> u32 {
    shape.insts(body).map(|inst| effects::cost(module, capabilities, body, inst)).sum()
}

/// What one run of a block involves.
#[derive(Default)]
struct Work {
    length: u32,
    /// The terminator, and the instructions that may fold in some iteration.
    varying: Vec<Value>,
    /// What the others cost.
    fixed_cost: u32,
}

fn work_of_blocks(module: &Module, capabilities: &Capabilities, body: &Body, shape: &Shape) -> Vec<Work> {
    let mut may_fold = FxHashSet::default();
    let work = |&block: &Block| {
        let mut work = Work::default();
        for inst in body.insts(block) {
            let may_be_known = |&value: &Value| body.op(value).is_constant() || may_fold.contains(&value);
            let (folds, may_be_free) = match body.view(inst) {
                View::Phi { values, .. } => (block == shape.header || values.iter().any(may_be_known), false),
                View::Select { condition, .. } => (may_be_known(&condition), false),
                View::Gep { indices, .. } => {
                    (body.operands(inst).iter().all(may_be_known), indices.iter().all(may_be_known))
                }
                _ => (body.operands(inst).iter().all(may_be_known), body.op(inst).is_terminator()),
            };
            work.length += 1;
            may_fold.extend(folds.then_some(inst));
            if folds || may_be_free {
                work.varying.push(inst);
            } else {
                work.fixed_cost += effects::cost(module, capabilities, body, inst);
            }
        }
        work
    };
    shape.blocks.iter().map(work).collect()
}

/// Runs the loop on what is constant, and returns the most iterations it can have, if those are no more than `most` and
/// their cost is within `budget`.
fn bounded_iterations(
    module: &Module,
    capabilities: &Capabilities,
    body: &Body,
    shape: &Shape,
    budget: u32,
    most: u32,
) -> Option<u32> {
    body.phis(shape.header)
        .find(|&phi| body.incoming(phi, shape.preheader).is_some_and(|start| body.op(start).is_constant()))?;
    // Such a cycle would be run out of order.
    if !shape.has_no_inner_cycle(body) {
        return None;
    }
    let (mut known, mut taken) =
        (FxHashMap::<Value, Constant>::default(), FxHashSet::from_iter([(shape.preheader, shape.header)]));
    let (mut cost, mut copied, mut iterations) = (0, 0, 0);
    let work = work_of_blocks(module, capabilities, body, shape);
    while !taken.is_empty() {
        if iterations == most {
            return None;
        }
        let (before, entering) = (std::mem::take(&mut known), std::mem::take(&mut taken));
        let mut reached = FxHashSet::from_iter([shape.header]);
        for (&block, work) in shape.blocks.iter().zip(&work) {
            if cost > budget {
                return None;
            }
            copied += work.length;
            if !reached.contains(&block) {
                continue;
            }
            cost += work.fixed_cost;
            for &inst in &work.varying {
                let (values, edges) = if block == shape.header { (&before, &entering) } else { (&known, &taken) };
                let constant = |value| body.to_constant(value).or_else(|| known.get(&value).cloned());
                let result = match body.view(inst) {
                    View::Phi { values: inputs, blocks } => {
                        let live = inputs.iter().zip(blocks).filter(|&(_, &from)| edges.contains(&(from, block)));
                        live.map(|(&input, _)| body.to_constant(input).or_else(|| values.get(&input).cloned()))
                            .reduce(|a, b| a.filter(|a| Some(a) == b.as_ref()))
                            .flatten()
                    }
                    View::Branch { condition, if_true, if_false }
                        if let Some(truth) = constant(condition).and_then(|condition| condition.as_int()) =>
                    {
                        let to = if truth != 0 { if_true } else { if_false };
                        reached.insert(to);
                        taken.insert((block, to));
                        continue;
                    }
                    View::Gep { indices, .. }
                        if indices.iter().all(|&index| constant(index).is_some())
                            && constant(body.operands(inst)[0]).is_none() =>
                    {
                        continue;
                    }
                    _ => fold::predict(module, body, inst, constant),
                };
                for &to in body.targets(inst).iter().filter(|_| body.op(inst).is_terminator()) {
                    reached.insert(to);
                    taken.insert((block, to));
                }
                match result {
                    Some(constant) => {
                        known.insert(inst, constant);
                    }
                    None => cost += effects::cost(module, capabilities, body, inst),
                }
            }
        }
        taken.retain(|&(_, to)| to == shape.header);
        iterations += 1;
        cost += u32::from(iterations > FREE_STEPS && capabilities.requires(Policies::ROLLED_LOOPS));
        if iterations > 1 && (cost > budget || copied > COPIES_PER_UNIT * budget.max(FULL_BUDGET) || known.is_empty()) {
            return None;
        }
    }
    Some(iterations)
}

/// `is_early` says that the loop may yet be vectorised.
fn unroll_fully(unit: &mut LoopUnit<'_>, shape: &Shape, is_early: bool) -> Option<()> {
    let capabilities = unit.function.capabilities;
    let (module, function, body) = (unit.function.module, unit.function.function(), &*unit.function.body);
    let requested = requested_count(module, body, shape);
    let is_forced = requested.is_some()
        || ["full", "enable"]
            .iter()
            .any(|name| shape.property(module, body, &format!("llvm.loop.unroll.{name}")).is_some());
    let budget = if is_forced {
        PRAGMA_BUDGET
    } else if function.optimizes_for_size() {
        size(module, capabilities, body, shape) + 1
    } else if capabilities.requires(Policies::ROLLED_LOOPS) {
        VERIFIED_BUDGET
    } else {
        FULL_BUDGET
    };
    let iterations = bounded_iterations(module, capabilities, body, shape, budget, requested.unwrap_or(u32::MAX))
        .filter(|_| shape.is_copyable(module, body))?;
    if is_early && !is_forced && vectorize::loops::is_preferred(unit, shape, iterations) {
        return None;
    }

    let body = &mut *unit.function.body;
    let last = *repeat_body(module, body, shape, iterations).last()?;
    let dead_end = body.add_block_after(last);
    Builder::at_end(module, body, dead_end).unreachable();
    body.targets_mut(body.terminator(last)).iter_mut().filter(|to| **to == shape.header).for_each(|to| *to = dead_end);
    drop_incoming(body, last, shape.header);
    unit.blocks.clear();
    Some(())
}

/// Makes each iteration run the body `count` times, with all its tests. Returns the latch of each run.
fn repeat_body(module: &Module, body: &mut Body, shape: &Shape, count: u32) -> Vec<Block> {
    body.confine_debug_records(&shape.blocks);
    let phis: Values = body.phis(shape.header).collect();
    let steps: Values = phis.iter().filter_map(|&phi| body.incoming(phi, shape.latch)).collect();
    let (mut carried, mut runs, mut anchor) = (steps.clone(), vec![(shape.header, shape.latch)], shape.latch);
    let (mut cloner, repeated) = (Cloner::default(), declared_among(module, body, shape.insts(body)));
    for _ in 1..count {
        cloner.values.clear();
        cloner.blocks.clear();
        cloner.values.extend(phis.iter().copied().zip(carried));
        let copies = cloner.copy_blocks(body, &shape.blocks, anchor);
        scopes::rename(module, body, &copies, &repeated);
        anchor = copies[copies.len() - 1];
        cloner.feed_outside_phis(body, &shape.blocks);
        carried = steps.iter().map(|&step| cloner.value(body, step)).collect();
        runs.push((cloner.blocks[&shape.header], cloner.blocks[&shape.latch]));
    }
    scopes::rename(module, body, &shape.blocks, &repeated);
    for (index, &(own_header, latch)) in runs.iter().enumerate() {
        let next_header = runs[(index + 1) % runs.len()].0;
        body.targets_mut(body.terminator(latch))
            .iter_mut()
            .filter(|to| **to == own_header)
            .for_each(|to| *to = next_header);
        set_loop_properties(body, latch, None);
    }
    for (phi, value) in phis.into_iter().zip(carried) {
        let index = body.incoming_index(phi, shape.latch).expect("an edge has a value");
        body.set_operand(phi, index, value);
        body.targets_mut(phi)[index] = runs[runs.len() - 1].1;
    }
    runs.into_iter().map(|(_, latch)| latch).collect()
}

fn mark_unrolled(module: &Module, body: &mut Body, latch: Block) {
    let name = Metadata::String(b"llvm.loop.unroll.disable".as_slice().into());
    let property = module.add_metadata(MetadataNode::tuple(vec![name]));
    set_loop_properties(body, latch, Some(new_loop_properties(module, vec![Metadata::Node(property)])));
}

fn unroll_partly(unit: &mut LoopUnit<'_>, shape: &Shape) -> Option<()> {
    let capabilities = unit.function.capabilities;
    let (module, function, body) = (unit.function.module, unit.function.function(), &mut *unit.function.body);
    let wants_speed = !function.optimizes_for_size() && !capabilities.requires(Policies::ROLLED_LOOPS);
    let (size, test) =
        (size(module, capabilities, body, shape), LatchTest::of(body, shape).filter(|_| shape.exits.len() == 1));
    let is_simple = || {
        shape.blocks.len() == 1
            && shape
                .insts(body)
                .all(|inst| !matches!(body.op(inst), Op::Call(_)) || effects::is_computation(module, body, inst))
    };
    // A loop of vectors does the work of several iterations already, and one over a remainder has too few.
    let may_run_long = || {
        test.is_some_and(|test| test.likely_bound(body) >= 2 * u64::from(PARTIAL_FACTOR))
            && shape.property(module, body, vectorize::loops::IS_VECTORIZED).is_none()
            && !(capabilities.vectors.is_some() && shape.insts(body).any(|inst| body.ty(inst).is_vector()))
    };
    let count = match requested_count(module, body, shape) {
        Some(count) => count.min(PRAGMA_BUDGET / size.max(1)),
        None if size <= SMALL_BODY && wants_speed && is_simple() && may_run_long() => PARTIAL_FACTOR,
        None => return None,
    };
    if count < 2 || !shape.is_copyable(module, body) {
        return None;
    }
    // The count is only sure to be right, and not poison, if the loop does get to its test each time.
    let may_stop = |inst| body.as_call(inst).is_some() && !effects::always_continues(module, body, inst);
    let reaches_test = shape.has_no_inner_cycle(body) && !shape.insts(body).any(may_stop);
    match test.filter(|test| {
        reaches_test
            && count.is_power_of_two()
            && body.ty(test.tested).int_bits().is_none_or(|bits| bits > count.ilog2())
    }) {
        Some(test) => unroll_counted(module, body, shape, test, count),
        None => {
            let latches = repeat_body(module, body, shape, count);
            mark_unrolled(module, body, latches[latches.len() - 1]);
        }
    }
    unit.blocks.clear();
    Some(())
}

/// Runs the odd iterations in a copy of the loop first, so that the unrolled loop needs only its last test.
fn unroll_counted(module: &Module, body: &mut Body, shape: &Shape, test: LatchTest, count: u32) {
    body.confine_debug_records(&shape.blocks);
    let end = body.terminator(shape.preheader);
    let mut builder = Builder::before(module, body, end);
    let repeats = test.repeats(&mut builder);
    let total = builder.binary_constant(BinaryOp::Add, repeats, 1);
    let odd = builder.binary_constant(BinaryOp::And, total, (count - 1).into());
    let [zero, few] = [0, count - 1].map(|number| builder.body.int(builder.body.ty(odd), number.into()));
    let (has_odd, is_short) =
        (builder.icmp(IntPredicate::Ne, odd, zero), builder.icmp(IntPredicate::Ult, repeats, few));
    let stop = value_at(&mut builder, test.induction, test.induction.phi, odd);

    let main_entry = split_predecessors(module, body, shape.header, &[shape.preheader], false);
    let (mut cloner, blocks) = (Cloner::default(), [&[main_entry], &*shape.blocks].concat());
    let odd_blocks = cloner.copy_blocks(body, &blocks, shape.preheader);
    scopes::rename(module, body, &odd_blocks, &declared_among(module, body, shape.insts(body)));
    let odd_entry = odd_blocks[0];
    let (odd_header, odd_latch, exit) = (cloner.blocks[&shape.header], cloner.blocks[&shape.latch], shape.exits[0].1);
    let odd_done = body.add_block_after(odd_latch);
    let mut builder = Builder::before(module, body, end);
    builder.branch(has_odd, odd_entry, main_entry);
    builder.move_before(builder.body.terminator(odd_latch));
    let again = builder.icmp(IntPredicate::Ne, cloner.values[&test.induction.next], stop);
    let new_test = builder.branch(again, odd_header, odd_done);
    builder.move_to_end(odd_done);
    builder.branch(is_short, exit, main_entry);
    [end, body.terminator(odd_latch)].into_iter().for_each(|old| crate::edit::erase(module, body, old));
    debug_assert_eq!(body.terminator(odd_latch), new_test);
    // The last step's result may not have been used before, so it may not be assumed not to wrap.
    body.set_flags(cloner.values[&test.induction.next], Default::default());
    for phi in body.phis(exit).collect::<Values>() {
        let result = cloner.value(body, body.incoming(phi, shape.latch).expect("an edge has a value"));
        body.add_incoming(phi, result, odd_done);
    }
    for phi in body.phis(shape.header).collect::<Values>() {
        let index = body.incoming_index(phi, main_entry).expect("an edge has a value");
        let (start, carried) = (
            body.operands(phi)[index],
            cloner.value(body, body.incoming(phi, shape.latch).expect("an edge has a value")),
        );
        let merged = crate::edit::new_phi(body, main_entry, body.ty(phi));
        body.add_incoming(merged, start, shape.preheader);
        body.add_incoming(merged, carried, odd_done);
        body.set_operand(phi, index, merged);
    }

    let latches = repeat_body(module, body, shape, count);
    for &latch in &latches[..latches.len() - 1] {
        let next = body.successors(latch).iter().copied().find(|&to| to != exit).expect("a latch goes on");
        fold_terminator(module, body, latch, next);
    }
    [odd_latch, latches[latches.len() - 1]].into_iter().for_each(|latch| mark_unrolled(module, body, latch));
}
