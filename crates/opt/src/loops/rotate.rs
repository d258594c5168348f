//! `loop-rotate`: turns `while (c) body` into `if (c) do body while (c)`, which saves a jump in each iteration and
//! makes the body certain to run once the loop is entered.

use rustc_hash::FxHashMap;
use tinsmith_ir::{Attr, Block, Body, Op, Use, Value, View};
use tinsmith_pass::ir::LoopUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::Shape;
use crate::analysis::{effects, scopes};
use crate::edit::clone::Cloner;
use crate::edit::edges::{Blocks, absorb, can_retarget, drop_incoming, split_predecessors};
use crate::edit::promote::block_of_use;
use crate::edit::{Values, loop_properties, new_phi, redirect_debug_records, set_loop_properties};

/// The most that a header may cost, since it is copied.
const HEADER_BUDGET: u32 = 16;

pub fn run(unit: &mut LoopUnit<'_>, _: &Run) -> PassResult {
    Ok(Preserved::NONE.if_changed(rotate(unit).is_some()))
}

/// Whether all of `header` folds away on the way in, so that rotation adds no code.
fn has_constant_guard(body: &Body, header: Block, preheader: Block) -> bool {
    let is_known = |&operand: &Value| match body.op(operand) {
        Op::Phi(_) if body.block_of(operand) == Some(header) => {
            body.incoming(operand, preheader).is_some_and(|first| body.as_int(first).is_some())
        }
        op => op.is_constant() || body.block_of(operand) == Some(header),
    };
    body.insts(header).all(|inst| match body.op(inst) {
        Op::Phi(_) => true,
        op => (op.is_terminator() || effects::is_pure(body, inst)) && body.operands(inst).iter().all(is_known),
    })
}

fn rotate(unit: &mut LoopUnit<'_>) -> Option<()> {
    let shape = Shape::of(unit)?;
    let capabilities = unit.function.capabilities;
    let (module, function, body) = (unit.function.module, unit.function.function(), &mut *unit.function.body);
    let Shape { preheader, header, latch, .. } = shape;
    let View::Branch { if_true, if_false, .. } = body.view(body.terminator(header)) else { return None };
    let (first, exit) = if shape.contains(if_true) { (if_true, if_false) } else { (if_false, if_true) };
    let is_forced = shape.property(module, body, "llvm.loop.unroll.enable").is_some();
    let leaving: Blocks = shape.exits.iter().filter(|&&(_, to)| to == exit).map(|&(from, _)| from).collect();
    let is_cheap = body.insts(header).map(|inst| effects::cost(module, capabilities, body, inst)).sum::<u32>()
        <= HEADER_BUDGET
        && (is_forced || !function.attributes.has(Attr::MinSize) || has_constant_guard(body, header, preheader));
    let is_copyable = body.insts(header).all(|inst| {
        effects::is_duplicable(module, body, inst)
            && body.uses(inst).all(|site| shape.contains(block_of_use(body, site)))
    });
    if shape.contains(exit)
        || !matches!(body.op(body.terminator(latch)), Op::Jump(_))
        || !is_cheap
        || !is_copyable
        || !leaving.iter().all(|&from| can_retarget(body, from))
        || body.labels().contains(&header)
    {
        return None;
    }

    let has_records = body.has_debug_records();
    body.confine_debug_records(&shape.blocks);
    // The new header must have no other way in than the old one.
    let new_header = split_predecessors(module, body, first, &[header], false);
    let mut cloner = Cloner::default();
    cloner.values.extend(body.phis(header).filter_map(|phi| Some((phi, body.incoming(phi, preheader)?))));
    let guard = cloner.copy_blocks(body, &[header], preheader)[0];
    cloner.feed_outside_phis(body, &[header]);
    body.targets_mut(body.terminator(preheader))[0] = guard;
    drop_incoming(body, preheader, header);
    // The header will follow the rest of the iteration before its own.
    let repeated = scopes::declared_among(module, body, shape.insts(body));
    [guard, header].into_iter().for_each(|block| crate::edit::scopes::rename(module, body, &[block], &repeated));
    let mut carried = FxHashMap::default();
    for inst in body.insts(header).collect::<Values>() {
        let elsewhere: Vec<Use> = body.uses(inst).filter(|&site| block_of_use(body, site) != header).collect();
        if !elsewhere.is_empty() {
            let (phi, initial) = (new_phi(body, new_header, body.ty(inst)), cloner.value(body, inst));
            elsewhere.into_iter().for_each(|site| body.set_operand(site.user, site.index, phi));
            body.add_incoming(phi, initial, guard);
            body.add_incoming(phi, inst, header);
            carried.insert(inst, phi);
        }
    }
    // The header now comes last, so to the rest of the loop its values would be those of the next iteration.
    for &block in shape.blocks[1..].iter().filter(|_| has_records) {
        for inst in body.insts(block).collect::<Values>() {
            redirect_debug_records(body, inst, |home| home == header, |value| carried.get(&value).copied());
        }
    }
    set_loop_properties(body, guard, None);
    set_loop_properties(body, header, loop_properties(module, body, latch));
    split_predecessors(module, body, exit, &leaving, true);
    unit.preheader = Some(split_predecessors(module, body, new_header, &[guard], false));
    absorb(body, latch, header);
    unit.blocks = [&[new_header], &shape.blocks[1..]].concat();
    if body.labels().is_empty() && !shape.blocks[1..].iter().any(|&block| body.successors(block).contains(&first)) {
        absorb(body, new_header, first);
        unit.blocks.retain(|&block| block != first);
    }
    Some(())
}
