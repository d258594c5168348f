//! `tailcallelim`: marks the calls that cannot see the caller's stack as `tail`, and turns tail recursion into a loop.

use cranelift_entity::EntitySet;
use tinsmith_ir::{Attr, Block, Body, Builder, Intrinsic, Op, TailKind, Value, View};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use crate::analysis::address::is_static_alloca;
use crate::analysis::alias::pointer_uses;
use crate::analysis::effects;
use crate::analysis::linkage::is_interposable;
use crate::edit::edges::drop_incoming;
use crate::edit::{Values, move_before, new_phi};

pub fn run(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    if unit.function().attributes.string("disable-tail-calls") == Some("true") {
        return Ok(Preserved::ALL);
    }
    let marked = mark_calls(unit).unwrap_or(0);
    let loops = loop_on_recursion(unit).unwrap_or(0);
    run.count("tailcallelim", "calls marked", marked);
    run.count("tailcallelim", "recursive calls removed", loops);
    Ok(if loops > 0 { Preserved::NONE } else { Preserved::CFG.if_changed(marked > 0) })
}

fn mark_calls(unit: &mut FunctionUnit<'_>) -> Option<usize> {
    let (module, function, body) = (unit.module, unit.function(), &mut *unit.body);
    // Both leave something behind that points into the frame.
    let starts_arguments = |inst| effects::intrinsic(body, inst) == Some(Intrinsic::VaStart);
    if effects::calls_setjmp(module, body) || body.all_insts().any(starts_arguments) {
        return None;
    }
    let by_value = body
        .arguments()
        .enumerate()
        .filter(|&(index, _)| function.param(index).byval().is_some())
        .map(|(_, argument)| argument);
    let objects: Values =
        body.all_insts().filter(|&inst| matches!(body.op(inst), Op::Alloca(..))).chain(by_value).collect();
    // The instructions that are given a stack address, and the blocks that may run after one has escaped.
    let (mut given, mut exposed) = (EntitySet::<Value>::new(), Vec::new());
    for object in objects {
        let (escapes, mut pending) = (pointer_uses(module, body, object).escapes, Values::from_slice(&[object]));
        while let Some(pointer) = pending.pop() {
            for user in body.users(pointer) {
                let is_derived = matches!(body.op(user), Op::Gep(_) | Op::Phi(_) | Op::Select);
                pending.extend((given.insert(user) && is_derived).then_some(user));
                exposed.extend(body.block_of(user).filter(|_| {
                    escapes && !matches!(body.op(user), Op::Load(_)) && !crate::analysis::effects::is_marker(body, user)
                }));
            }
        }
    }
    let mut after_escape = EntitySet::<Block>::new();
    while let Some(block) = exposed.pop() {
        exposed.extend_from_slice(if after_escape.insert(block) { body.successors(block) } else { &[] });
    }
    let is_eligible = |&inst: &Value| {
        matches!(body.view(inst), View::Call(call) if call.tail.is_none() && call.bundles.is_empty())
            && !given.contains(inst)
    };
    let calls: Values = body
        .blocks()
        .filter(|&block| !after_escape.contains(block))
        .flat_map(|block| body.insts(block))
        .filter(is_eligible)
        .collect();
    for &inst in &calls {
        body.call_site_mut(body.op(inst).call_site()?).0.tail = Some(TailKind::Tail);
    }
    Some(calls.len())
}

/// Whether the function returns the result of `call`, or nothing, straight after it.
fn is_returned(body: &Body, call: Value, block: Block) -> bool {
    let returns = |ret: Value, result: &dyn Fn(Value) -> bool| {
        matches!(body.op(ret), Op::Ret) && body.operands(ret).iter().all(|&value| result(value))
    };
    match body.view(body.terminator(block)) {
        View::Jump(next) => {
            let first = crate::edit::insertion_point(body, next);
            returns(first, &|value| {
                value == call || body.block_of(value) == Some(next) && body.incoming(value, block) == Some(call)
            }) && body.users(call).count() <= 1
        }
        _ => returns(body.terminator(block), &|value| value == call),
    }
}

fn loop_on_recursion(unit: &mut FunctionUnit<'_>) -> Option<usize> {
    let (module, function, body) = (unit.module, unit.function(), &mut *unit.body);
    let global = &module[unit.id];
    let recursion = |block| {
        let inst = body.previous_inst(body.terminator(block))?;
        let call = body.as_call(inst).filter(|call| {
            call.direct == Some(unit.id) && call.tail == Some(TailKind::Tail) && call.function_type == global.value_type
        })?;
        (call.args.len() == body.arguments().len() && call.bundles.is_empty() && is_returned(body, inst, block))
            .then_some(inst)
    };
    let calls: Values = body.blocks().filter_map(recursion).collect();
    let slots = || body.all_insts().filter(|&inst| matches!(body.op(inst), Op::Alloca(..)));
    let has_special_params = function
        .param_attributes
        .iter()
        .any(|attributes| attributes.byval().is_some() || attributes.has(Attr::NoAlias));
    let is_variadic = module.types.signature(global.value_type).variadic;
    if calls.is_empty()
        || is_interposable(module, unit.id)
        || has_special_params
        || is_variadic
        || !slots().all(|slot| is_static_alloca(body, slot))
    {
        return None;
    }

    let (slots, header) = (slots().collect::<Values>(), body.entry());
    // A scope that lasted for one call must now be declared for each iteration.
    crate::edit::scopes::rename_all(module, body, &body.blocks().collect::<Vec<_>>());
    let entry = body.add_block_before(header);
    let jump = Builder::at_end(module, body, entry).jump(header);
    slots.into_iter().for_each(|slot| move_before(body, slot, jump));
    let carry = |argument| {
        let phi = new_phi(body, header, body.ty(argument));
        body.replace_uses(argument, phi);
        body.add_incoming(phi, argument, entry);
        phi
    };
    let phis: Values =
        (0..module.types.signature(global.value_type).params.len() as u32).map(Value::from_u32).map(carry).collect();
    for &call in &calls {
        let block = body.block_of(call)?;
        phis.iter().enumerate().for_each(|(index, &phi)| body.add_incoming(phi, body.operands(call)[index + 1], block));
        body.successors(block).first().copied().into_iter().for_each(|next| drop_incoming(body, block, next));
        body.remove(body.terminator(block));
        crate::edit::erase(module, body, call);
        Builder::at_end(module, body, block).jump(header);
    }
    Some(calls.len())
}
