//! `ipsccp` and `deadargelim`: what is known about a function when all its calls are in view.

use tinsmith_ir::{
    Attribute, AttributeSet, Body, Constant, Diagnostic, GlobalId, MemoryEffects, Module, Op, Type, Value,
};
use tinsmith_pass::ir::ModuleUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::signature::{self, returns};
use super::{References, common, edit_body, load_bodies, may_mention, value_sets};
use crate::edit::remove_if_dead;
use crate::scalar::sccp;

/// A constant travels at least one call further in each round.
const ROUND_LIMIT: usize = 3;

/// Replaces parameters that are always given one constant, and results that always are one. Then decides the tests
/// of those that are one of a few.
pub fn ipsccp(unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
    let (has_verifier, module, mut total) = (super::has_verifier(unit), &mut *unit.module, 0);
    load_bodies(module)?;
    let references = References::new(module)?;
    for _ in 0..ROUND_LIMIT {
        let before = total;
        for id in module.defined_functions().collect::<Vec<_>>() {
            if let Some(calls) = references.all_calls(module, id) {
                total += propagate_arguments(module, id, &calls)?;
            }
            if let Some(calls) = references.known_calls(module, id).filter(|calls| !calls.is_empty()) {
                total += propagate_result(module, id, &calls)?;
            }
        }
        if total == before {
            break;
        }
    }
    let decided = value_sets::decide(module, &references, has_verifier)?;
    run.count("ipsccp", "values replaced", total);
    run.count("ipsccp", "tests decided", decided);
    Ok(Preserved::NONE.if_changed(total + decided > 0))
}

fn propagate_arguments(module: &mut Module, id: GlobalId, calls: &[(GlobalId, Value)]) -> Result<usize, Diagnostic> {
    let bodies = calls.iter().map(|&(caller, _)| module.body(caller)).collect::<Result<Vec<_>, _>>()?;
    let passed = |index: usize| {
        let arguments =
            calls.iter().zip(&bodies).map(|(&(caller, call), body)| (caller, body, body.operands(call)[index + 1]));
        let is_own = |caller, body: &Body, value| caller == id && body.op(value) == Op::Argument(index as u32);
        common(
            arguments
                .filter(|&(caller, body, value)| !is_own(caller, body, value))
                .map(|(_, body, value)| body.to_constant(value)),
        )
    };
    let indices = (0..module.types.signature(module[id].value_type).params.len())
        .filter(|&index| module.function(id).param(index).byval().is_none());
    let passed = indices.filter_map(|index| Some((index, passed(index)?)));
    let constants: Vec<(usize, Constant)> = passed.filter(|(_, constant)| may_mention(module, id, constant)).collect();
    if constants.iter().any(|(_, constant)| !constant.ty.is_int() && !constant.ty.is_float()) {
        allow_other_memory(&mut module.function_mut(id).attributes);
        for &(caller, call) in calls {
            edit_body(module, caller, |_, body| {
                let site = body.op(call).call_site().expect("a call");
                allow_other_memory(&mut body.call_site_mut(site).0.attributes);
            })?;
        }
    }
    edit_body(module, id, |module, body| {
        let used: Vec<_> = constants.into_iter().filter(|&(index, _)| !body.is_unused(body.argument(index))).collect();
        for (index, constant) in &used {
            let value = body.constant(constant.clone());
            body.replace_uses(body.argument(*index), value);
        }
        if used.is_empty() { 0 } else { used.len() + sccp::propagate(module, body) }
    })
}

/// Lets a function reach by name whatever it could reach through its arguments.
fn allow_other_memory(attributes: &mut AttributeSet) {
    let mut effects = attributes.memory();
    for (argument, other) in [
        (MemoryEffects::READ_ARGUMENTS, MemoryEffects::READ_OTHER),
        (MemoryEffects::WRITE_ARGUMENTS, MemoryEffects::WRITE_OTHER),
    ] {
        if effects.contains(argument) {
            effects |= other;
        }
    }
    if effects != attributes.memory() {
        attributes.set(Attribute::Memory(effects));
    }
}

fn propagate_result(module: &mut Module, id: GlobalId, calls: &[(GlobalId, Value)]) -> Result<usize, Diagnostic> {
    let body = module.body(id)?;
    let Some(result) = common(returns(&body).into_iter().map(|ret| body.to_constant(*body.operands(ret).first()?)))
    else {
        return Ok(0);
    };
    let replace = |&(caller, call): &(GlobalId, Value)| {
        edit_body(module, caller, |_, body| {
            let (is_used, constant) = (!body.is_unused(call), body.constant(result.clone()));
            body.replace_uses(call, constant);
            usize::from(is_used)
        })
    };
    calls.iter().map(replace).sum()
}

/// A function's new type, the parameters that it keeps, and its calls.
struct Narrowing {
    id: GlobalId,
    ty: Type,
    live: Vec<bool>,
    calls: Vec<(GlobalId, Value)>,
}

/// Removes parameters and results that nothing uses.
pub fn deadargelim(unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
    let (module, mut narrowed) = (&mut *unit.module, 0);
    load_bodies(module)?;
    for _ in 0..ROUND_LIMIT {
        let references = References::new(module)?;
        let plans: Vec<Narrowing> =
            module.defined_functions().filter_map(|id| plan(module, id, references.all_calls(module, id)?)).collect();
        // Calls come first, since narrowing a function renumbers its values.
        for Narrowing { ty, live, calls, .. } in &plans {
            calls.iter().try_for_each(|&(caller, call)| {
                edit_body(module, caller, |module, body| narrow_call(module, body, call, *ty, live))
            })?;
        }
        for Narrowing { id, ty, live, .. } in &plans {
            edit_body(module, *id, |module, body| narrow_function(module, *id, body, *ty, live))?;
        }
        narrowed += plans.len();
        if plans.is_empty() {
            break;
        }
    }
    run.count("deadargelim", "functions narrowed", narrowed);
    Ok(Preserved::NONE.if_changed(narrowed > 0))
}

fn plan(module: &Module, id: GlobalId, calls: Vec<(GlobalId, Value)>) -> Option<Narrowing> {
    let (body, signature) = (module.body(id).ok()?, module.types.signature(module[id].value_type));
    // Passing a parameter on to the same place in a recursive call is not a use.
    let is_live = |index: usize| {
        body.uses(body.argument(index))
            .any(|site| site.index != index + 1 || body.as_call(site.user).is_none_or(|call| call.direct != Some(id)))
    };
    let live: Vec<bool> = (0..signature.params.len()).map(is_live).collect();
    // Nor is returning the result of one.
    let is_ignored = calls.iter().all(|&(caller, call)| {
        module
            .body(caller)
            .is_ok_and(|body| body.users(call).all(|user| caller == id && matches!(body.op(user), Op::Ret)))
    });
    let ty = module.types.function(
        if is_ignored { Type::VOID } else { signature.result },
        &kept(&signature.params, &live),
        false,
    );
    (ty != module[id].value_type && !body.has_musttail()).then_some(Narrowing { id, ty, live, calls })
}

fn kept<T: Clone>(items: &[T], live: &[bool]) -> Vec<T> {
    items.iter().zip(live).filter(|(_, is_live)| **is_live).map(|(item, _)| item.clone()).collect()
}

fn narrow_call(module: &Module, body: &mut Body, inst: Value, ty: Type, live: &[bool]) {
    if body.as_call(inst).is_none() {
        return;
    }
    let old = signature::arguments(body, inst);
    signature::retype_call(module, body, inst, ty, kept(&old, live));
    for (argument, _) in old {
        remove_if_dead(module, body, argument);
    }
}

fn narrow_function(module: &mut Module, id: GlobalId, body: &mut Body, ty: Type, live: &[bool]) {
    let new = module.types.signature(ty);
    let position = |index: usize| live[index].then(|| live[..index].iter().filter(|&&is_live| is_live).count());
    *body = signature::with_parameters(body, &new.params, position);
    returns(body).into_iter().filter(|_| new.result.is_void()).for_each(|ret| body.set_operands(ret, &[]));
    signature::retype_function(module, id, ty, kept(&module.function(id).param_attributes, live));
}
