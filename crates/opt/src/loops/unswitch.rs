//! `simple-loop-unswitch`: tests a condition that a loop does not change once, before the loop.
//!
//! A test that leaves the loop before it has done anything just moves. With `nontrivial`, any other test in a small
//! loop chooses between two copies of it. The old branch gets a constant condition, for `simplifycfg` to fold.

use tinsmith_ir::model::Capabilities;
use tinsmith_ir::{Block, Body, Builder, Module, Op, Type, Value, View};
use tinsmith_pass::ir::LoopUnit;
use tinsmith_pass::{PassResult, Preserved};

use super::Shape;
use crate::analysis::effects;
use crate::edit::Values;
use crate::edit::clone::Cloner;
use crate::edit::edges::split_predecessors;

/// The most that a loop may cost to be copied.
const COPY_BUDGET: u32 = 50;

pub fn run(unit: &mut LoopUnit<'_>, nontrivial: bool) -> PassResult {
    let Some(shape) = Shape::of(unit) else { return Ok(Preserved::ALL) };
    let (module, function, body) = (unit.function.module, unit.function.function(), &mut *unit.function.body);
    let may_copy = nontrivial && unit.is_innermost && !function.optimizes_for_size();
    let changed = hoist_exit(module, body, &shape)
        .or_else(|| may_copy.then(|| choose_between_copies(module, unit.function.capabilities, body, &shape))?)
        .is_some();
    if changed {
        // Its exits are shared now, so the loop is out of form for the passes that follow.
        unit.preheader = None;
    }
    Ok(Preserved::NONE.if_changed(changed))
}

/// The branch that ends `block` and its condition, if that is invariant.
fn invariant_branch(body: &Body, shape: &Shape, block: Block) -> Option<(Value, Value)> {
    let branch = body.terminator(block);
    let View::Branch { condition, .. } = body.view(branch) else { return None };
    (shape.is_invariant(body, condition) && !body.op(condition).is_constant()).then_some((branch, condition))
}

/// Ends the preheader with a branch on `condition`.
fn branch_before(module: &Module, body: &mut Body, shape: &Shape, condition: Value, [if_true, if_false]: [Block; 2]) {
    let jump = body.terminator(shape.preheader);
    Builder::before(module, body, jump).branch(condition, if_true, if_false);
    body.remove(jump);
}

fn hoist_exit(module: &Module, body: &mut Body, shape: &Shape) -> Option<()> {
    let certain = shape.certain_insts(module, body);
    let first = certain
        .into_iter()
        .find(|&inst| !matches!(body.op(inst), Op::Jump(_)) && !effects::is_removable(module, body, inst))?;
    let block = body.block_of(first)?;
    let (branch, condition) = invariant_branch(body, shape, block).filter(|&(branch, _)| branch == first)?;
    let leaving = body.targets(branch).iter().position(|&to| !shape.contains(to))?;
    let exit = body.targets(branch)[leaving];
    let result = |phi| body.incoming(phi, block).filter(|&value| shape.is_invariant(body, value));
    let results: Values = body.phis(exit).map(result).collect::<Option<_>>().filter(|_| shape.is_closed(body))?;

    let mut targets = [split_predecessors(module, body, shape.header, &[shape.preheader], false); 2];
    targets[leaving] = exit;
    branch_before(module, body, shape, condition, targets);
    body.phis(exit)
        .collect::<Values>()
        .into_iter()
        .zip(results)
        .for_each(|(phi, value)| body.add_incoming(phi, value, shape.preheader));
    let stays = body.bool(leaving == 1);
    body.set_operand(branch, 0, stays);
    Some(())
}

fn choose_between_copies(module: &Module, capabilities: &Capabilities, body: &mut Body, shape: &Shape) -> Option<()> {
    let (branch, condition) = shape.blocks.iter().find_map(|&block| invariant_branch(body, shape, block))?;
    if shape.cost(module, capabilities, body) > COPY_BUDGET || !shape.is_copyable(module, body) {
        return None;
    }
    // The loop might never have branched on the condition, which may therefore be poison.
    let jump = body.terminator(shape.preheader);
    let frozen = Builder::before(module, body, jump).insert(Op::Freeze, Type::I1, &[condition]);
    let cloner = version(module, body, shape, frozen);
    for (branch, truth) in [(branch, true), (cloner.values[&branch], false)] {
        let constant = body.bool(truth);
        body.set_operand(branch, 0, constant);
    }
    Some(())
}

/// Copies the loop, and runs the copy instead unless `condition` holds.
pub(super) fn version(module: &Module, body: &mut Body, shape: &Shape, condition: Value) -> Cloner<'static> {
    let entry = split_predecessors(module, body, shape.header, &[shape.preheader], false);
    let (mut cloner, blocks) = (Cloner::default(), [&[entry], &*shape.blocks].concat());
    body.confine_debug_records(&blocks);
    let other_entry = cloner.copy_blocks(body, &blocks, shape.latch)[0];
    cloner.feed_outside_phis(body, &blocks);
    branch_before(module, body, shape, condition, [entry, other_entry]);
    cloner
}
