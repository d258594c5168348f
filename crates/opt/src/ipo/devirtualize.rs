//! `devirt`: makes an indirect call direct where the table that it goes through is known, and then inlines it.
//!
//! `gvn` would find the same callees, but only when inlining is over. This pass asks it about just the loads that lead
//! to a callee: the object, the pointer to its table, and the entry.

use tinsmith_ir::{Body, Constant, GlobalId, GlobalKind, Module, Op, Type, Value, View};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::inline::inline_revealed;
use crate::analysis::fold;
use crate::edit::{Values, remove_if_dead};
use crate::scalar::gvn::forward_loads;

/// A method that is inlined may call another.
const ROUND_LIMIT: usize = 3;
/// How many loads and offsets may lead to a callee.
const CHAIN_LIMIT: usize = 8;

pub fn run(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    let mut preserved = Preserved::ALL;
    for _ in 0..ROUND_LIMIT {
        let (module, body) = (unit.module, &*unit.body);
        let is_loaded = |&inst: &Value| body.as_call(inst).is_some_and(|it| matches!(body.op(it.callee), Op::Load(_)));
        let mut calls: Vec<Value> = body.all_insts().filter(is_loaded).collect();
        if calls.is_empty() {
            break;
        }
        if body.all_insts().any(|inst| stores_code(module, body, inst)) {
            let loads = calls.iter().flat_map(|&call| chain(body, call)).collect();
            preserved.intersect(forward_loads(unit, &loads));
        }
        calls.retain(|&call| make_direct(module, unit.body, call).is_some());
        run.count("devirt", "calls made direct", calls.len());
        if calls.is_empty() {
            break;
        }
        preserved = Preserved::NONE;
        inline_revealed(unit, calls);
        unit.analyses.invalidate(&preserved);
    }
    Ok(preserved)
}

/// Whether `inst` stores the address of a function, or of a table that may hold some.
fn stores_code(module: &Module, body: &Body, inst: Value) -> bool {
    let View::Store { value, .. } = body.view(inst) else { return false };
    let global = body.to_constant(value).and_then(|constant| constant.as_address(&module.types)?.0);
    global.is_some_and(|id| match &module[id].kind {
        GlobalKind::Variable(it) => it.constant && module.types.member(module[id].value_type, 0) != Some(Type::I8),
        _ => true,
    })
}

/// The loads and offsets by which `call` finds its callee, the last first.
fn chain(body: &Body, call: Value) -> impl Iterator<Item = Value> {
    let step =
        |&inst: &Value| Some(body.operands(inst)[0]).filter(|&it| matches!(body.op(it), Op::Load(_) | Op::Gep(_)));
    std::iter::successors(step(&call), step).take(CHAIN_LIMIT)
}

fn make_direct(module: &Module, body: &mut Body, call: Value) -> Option<GlobalId> {
    let (old, steps): (_, Values) = (body.operands(call)[0], chain(body, call).collect());
    let start = body.to_constant(steps.last().map_or(old, |&first| body.operands(first)[0]))?;
    let advance = |known: Constant, &inst: &Value| {
        let operand =
            |value| if value == body.operands(inst)[0] { Some(known.clone()) } else { body.to_constant(value) };
        fold::instruction(module, body, inst, operand)
    };
    let (Some(callee), 0) = steps.iter().try_rfold(start, advance)?.as_address(&module.types)? else { return None };
    module[callee].as_function()?;
    let address = body.global(callee, body.ty(old));
    body.set_operand(call, 0, address);
    remove_if_dead(module, body, old);
    Some(callee)
}
