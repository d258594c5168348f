//! Replaces a loop by a copy of its body for each iteration, where constants make those cheap.

use rustc_hash::{FxHashMap, FxHashSet};
use tinsmith_ir::model::{Capabilities, Policies};
use tinsmith_ir::{Block, Body, Builder, Constant, Module, Value, View};
use tinsmith_pass::ir::LoopUnit;

use super::{PRAGMA_BUDGET, repeat_body, requested_count};
use crate::analysis::{effects, fold};
use crate::edit::edges::drop_incoming;
use crate::loops::{Shape, crc};
use crate::vectorize;

/// What the copies may cost together once constants are folded, in the units of [`effects::cost`].
const FULL_BUDGET: u32 = 200;
/// The same where a verifier limits size. Programs count on LLVM's threshold to make their offsets constant.
const VERIFIED_BUDGET: u32 = 150;
/// There, as in LLVM, the step of the counter is free only in so many iterations.
const FREE_STEPS: u32 = 10;
/// Instructions that fold cost nothing in the end, but they are still copied first.
const COPIES_PER_UNIT: u32 = 4;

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
    // What the iteration before has left. The tables take turns, and so keep their room.
    let (mut before, mut entering, mut reached) = (FxHashMap::default(), FxHashSet::default(), FxHashSet::default());
    let (mut cost, mut copied, mut iterations) = (0, 0, 0);
    let work = work_of_blocks(module, capabilities, body, shape);
    while !taken.is_empty() {
        if iterations == most {
            return None;
        }
        (before, known, entering, taken) = (known, before, taken, entering);
        known.clear();
        taken.clear();
        reached.clear();
        reached.insert(shape.header);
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

/// `is_early` says that the loop may yet be vectorised, or become a table.
pub fn unroll(unit: &mut LoopUnit<'_>, shape: &Shape, is_early: bool) -> Option<()> {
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
        shape.cost(module, capabilities, body) + 1
    } else if capabilities.requires(Policies::ROLLED_LOOPS) {
        VERIFIED_BUDGET
    } else {
        FULL_BUDGET
    };
    let iterations = bounded_iterations(module, capabilities, body, shape, budget, requested.unwrap_or(u32::MAX))
        .filter(|_| shape.is_copyable(module, body))?;
    let is_lookup = || crc::wants_tables(function, capabilities) && crc::recognise(body, &shape.blocks).is_some();
    if is_early && !is_forced && (is_lookup() || vectorize::loops::is_preferred(unit, shape, iterations)) {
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
