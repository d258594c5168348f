//! `extend-lifetimes`: keeps the last value of each scalar local until its scope ends, for a debugger to show.
//!
//! It goes by the slots of unoptimised code and not by debug records, since `-g` must not change the code.

use tinsmith_ir::{Builder, Intrinsic, Op, Type, Value};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use crate::edit::Values;
use crate::edit::promote::is_promotable;

/// In a function with more returns, only the locals that have lifetime markers are kept. Front ends write one.
const MOST_RETURNS: usize = 4;

pub fn run(unit: &mut FunctionUnit<'_>, _: &Run) -> PassResult {
    let body = &mut *unit.body;
    let is = |body: &tinsmith_ir::Body, inst: Value, intrinsic| {
        body.as_call(inst).is_some_and(|it| it.intrinsic == Some(intrinsic))
    };
    // Nothing may come between a guaranteed tail call and its return.
    let is_free = |&inst: &Value| {
        let before = body.previous_inst(inst).and_then(|before| body.as_call(before));
        matches!(body.op(inst), Op::Ret) && before.is_none_or(|call| call.tail != Some(tinsmith_ir::TailKind::MustTail))
    };
    let mut returns: Values = body.blocks().map(|block| body.terminator(block)).filter(is_free).collect();
    returns.truncate(if returns.len() > MOST_RETURNS { 0 } else { MOST_RETURNS });
    // A front end that has seen `-Og` has done this itself.
    if body.all_insts().any(|inst| is(body, inst, Intrinsic::FakeUse)) {
        return Ok(Preserved::ALL);
    }
    let slots: Vec<Value> = body.insts(body.entry()).filter(|&inst| is_promotable(body, inst)).collect();
    for &slot in &slots {
        let Op::Alloca(ty, align) = body.op(slot) else { continue };
        let ends: Values = body.users(slot).filter(|&user| is(body, user, Intrinsic::LifetimeEnd)).collect();
        for &end in if ends.is_empty() { &returns } else { &ends }.iter().filter(|_| ty.is_scalar()) {
            let mut builder = Builder::before(unit.module, body, end);
            let value = builder.load(ty, slot, align);
            builder.intrinsic(Intrinsic::FakeUse, Type::VOID, &[value]);
        }
    }
    Ok(Preserved::CFG.if_changed(!slots.is_empty()))
}
