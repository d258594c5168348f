//! `inline` and `always-inline`. Callees are finished before their callers, so what is copied is already optimised.

mod attributes;
mod cost;
mod debug;
pub mod plan;
mod restrict;
mod sites;
pub mod specialize;
mod splice;
mod unwinding;

use rustc_hash::FxHashMap;
use tinsmith_ir::profile::Heat;
use tinsmith_ir::{Attr, Body, Call, GlobalId, Op, TailKind, Value};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use crate::analysis::linkage::is_interposable;
use cost::Allowance;
pub use cost::is_inlinable_call;
pub use debug::InlinedLocations;

/// How many times a call that inlining brought in is itself considered.
const DEPTH_LIMIT: u32 = 4;
/// Once a function has this many values, it only takes callees that have no other caller.
const CALLER_LIMIT: usize = 100_000;

/// The callee and its body, if the call could be replaced by that as far as the call itself goes.
fn candidate<'a>(unit: &FunctionUnit<'a>, call: Call<'_>) -> Option<(GlobalId, &'a Body)> {
    let (module, id) = (unit.module, call.direct?);
    let (callee, body) = (call.function(module)?, unit.finished_body(id)?);

    let is_plain_call =
        call.convention == callee.convention && call.bundles.is_empty() && call.tail != Some(TailKind::MustTail);
    (!call.has(module, Attr::NoInline) && is_plain_call && !is_interposable(module, id) && body.labels().is_empty())
        .then_some((id, body))
}

/// Readies the function's attributes and personality for the code of `callee`, or returns false if those of the two do not go together.
fn admit(unit: &mut FunctionUnit<'_>, callee: GlobalId, body: &Body, is_forced: bool) -> bool {
    let (caller, callee) = (unit.function(), unit.module.function(callee));
    let unwinds = |block| matches!(body.op(body.terminator(block)), Op::Invoke(..) | Op::Resume);
    let personality = callee.personality.as_ref().filter(|_| body.blocks().any(unwinds));
    let do_personalities_clash =
        personality.zip(caller.personality.as_ref()).is_some_and(|(theirs, ours)| theirs != ours);
    if do_personalities_clash || !attributes::are_compatible(caller, callee, is_forced) {
        return false;
    }
    if personality.is_some() {
        unit.set_personality(personality.cloned());
    }
    if let Some(merged) = attributes::merged(caller, callee) {
        unit.set_attributes(merged);
    }
    true
}

pub fn inline(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    let inlined = inline_calls(unit, false);
    run.count("inline", "calls inlined", inlined);
    Ok(Preserved::NONE.if_changed(inlined > 0))
}

pub fn always_inline(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    let inlined = inline_calls(unit, true);
    run.count("always-inline", "calls inlined", inlined);
    Ok(Preserved::NONE.if_changed(inlined > 0))
}

/// Inlines those of `calls` that are worth it. They have only just become direct, so no count of references has them.
pub fn inline_revealed(unit: &mut FunctionUnit<'_>, calls: Vec<Value>) {
    inline_from(unit, calls, 1, false);
}

fn inline_calls(unit: &mut FunctionUnit<'_>, only_forced: bool) -> usize {
    // Taken last first, so that splitting a block at a call moves few instructions.
    let pending =
        unit.body.all_insts().filter(|&inst| matches!(unit.body.op(inst), Op::Call(_) | Op::Invoke(..))).collect();
    inline_from(unit, pending, 0, only_forced)
}

/// `depth` is how many inlined calls have led to `calls`.
fn inline_from(unit: &mut FunctionUnit<'_>, mut calls: Vec<Value>, depth: u32, only_forced: bool) -> usize {
    calls.retain(|&inst| {
        unit.body.as_call(inst).is_some_and(|call| call.direct.is_none() || candidate(unit, call).is_some())
    });
    let heats = if only_forced { vec![Heat::Ordinary; calls.len()] } else { sites::heat_of(unit, &calls) };
    let mut pending: Vec<_> = calls.into_iter().zip(heats).map(|(call, heat)| (call, depth, heat)).collect();
    // Comparing attributes takes longer than turning most calls down, so it comes last, and once for each callee.
    let (mut inlined, mut admitted) = (0, FxHashMap::default());
    while let Some((inst, depth, heat)) = pending.pop() {
        let Some((call, (id, callee))) = unit.body.as_call(inst).and_then(|call| Some((call, candidate(unit, call)?)))
        else {
            continue;
        };
        let is_forced = call.has(unit.module, Attr::AlwaysInline);
        let allowance = match is_forced {
            true => Allowance::UNLIMITED,
            false if only_forced => continue,
            false => Allowance::for_call(unit, inst, heat, id, depth == 0, unit.body.value_count() > CALLER_LIMIT),
        };
        let Some(live) = cost::walk(unit.module, unit.capabilities, unit.body, call, id, callee, allowance) else {
            continue;
        };
        if !*admitted.entry((id, is_forced)).or_insert_with(|| admit(unit, id, callee, is_forced)) {
            continue;
        }
        let copied = splice::splice(unit, inst, id, callee, &live);
        // The callee has turned these down already, so only a constant that it did not have can change the answer.
        let is_promising = |&new: &Value| {
            unit.body.operands(new)[1..].iter().any(|&argument| unit.body.op(argument).is_constant())
                || !copied.were_direct.contains(&new)
        };
        // How often they run within the callee is not known.
        let heat = if heat == Heat::Cold { heat } else { Heat::Ordinary };
        pending.extend(
            copied
                .calls
                .iter()
                .filter(|new| depth < DEPTH_LIMIT && is_promising(new))
                .map(|&new| (new, depth + 1, heat)),
        );
        inlined += 1;
    }
    inlined
}
