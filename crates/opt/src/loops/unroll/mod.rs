//! `loop-unroll-full` and `loop-unroll`: replace a loop with copies of its body, peel its first iteration, or put several
//! copies in each iteration. All honour `#pragma unroll`.

mod full;
mod partial;
mod peel;

use tinsmith_ir::model::Policies;
use tinsmith_ir::{Block, Body, Metadata, MetadataNode, Module};
use tinsmith_pass::ir::LoopUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::Shape;
use crate::analysis::scopes::declared_among;
use crate::edit::clone::Cloner;
use crate::edit::{Values, new_loop_properties, scopes, set_loop_properties};

/// What the copies that a pragma asks for may cost together, in the units of [`Shape::cost`].
const PRAGMA_BUDGET: u32 = 16 * 1024;
pub const DISABLE: &str = "llvm.loop.unroll.disable";

pub fn full(unit: &mut LoopUnit<'_>, run: &Run) -> PassResult {
    let Some(shape) = eligible(unit) else { return Ok(Preserved::ALL) };
    let unrolled = full::unroll(unit, &shape, true).is_some();
    let peeled = !unrolled && peel::peel(unit, &shape).is_some();
    run.count("loop-unroll-full", "loops unrolled", unrolled.into());
    run.count("loop-unroll-full", "loops peeled", peeled.into());
    Ok(Preserved::NONE.if_changed(unrolled || peeled))
}

pub fn partial(unit: &mut LoopUnit<'_>, run: &Run) -> PassResult {
    let unrolled = eligible(unit)
        .and_then(|shape| full::unroll(unit, &shape, false).or_else(|| partial::unroll(unit, &shape)))
        .is_some();
    run.count("loop-unroll", "loops unrolled", unrolled.into());
    Ok(Preserved::NONE.if_changed(unrolled))
}

fn eligible(unit: &LoopUnit<'_>) -> Option<Shape> {
    let (module, body) = (unit.function.module, &*unit.function.body);
    if !unit.is_innermost {
        return None;
    }
    Shape::of(unit).filter(|shape| shape.property(module, body, DISABLE).is_none())
}

fn requested_count(module: &Module, body: &Body, shape: &Shape) -> Option<u32> {
    shape.property(module, body, "llvm.loop.unroll.count")?.operands.get(1)?.as_int()?.try_into().ok()
}

/// Whether the loop may grow though no pragma asks for that.
fn may_grow(unit: &LoopUnit<'_>) -> bool {
    !unit.function.function().optimizes_for_size() && !unit.function.capabilities.requires(Policies::ROLLED_LOOPS)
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

/// Copies `blocks`, which include the loop's, to follow `anchor` and to run before or after the loop. Returns the first copy.
fn copy_iterations(
    module: &Module,
    body: &mut Body,
    shape: &Shape,
    cloner: &mut Cloner<'_>,
    blocks: &[Block],
    anchor: Block,
) -> Block {
    let copies = cloner.copy_blocks(body, blocks, anchor);
    scopes::rename(module, body, &copies, &declared_among(module, body, shape.insts(body)));
    cloner.feed_outside_phis(body, &shape.blocks);
    copies[0]
}

/// Keeps the loop of `latch` from being unrolled or peeled.
pub fn forbid(module: &Module, body: &mut Body, latch: Block) {
    let name = Metadata::String(DISABLE.as_bytes().into());
    let property = module.add_metadata(MetadataNode::tuple(vec![name]));
    set_loop_properties(body, latch, Some(new_loop_properties(module, vec![Metadata::Node(property)])));
}
