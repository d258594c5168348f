//! Passes that look across functions.

mod accesses;
pub mod arguments;
pub mod attributes;
pub mod constants;
pub mod constructors;
pub mod crc_tables;
pub mod devirtualize;
pub mod globals;
pub mod inline;
pub mod merge;
pub mod promotion;
pub mod regions;
pub mod revisit;
mod shape;
pub mod shared_calls;
pub mod shared_products;
mod signature;
pub mod switch_tables;
mod tables;
mod thunk;
mod value_sets;
pub mod variables;

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use tinsmith_ir::{
    Attr, Body, Call, Constant, ConstantExpr, ConstantKind, Diagnostic, GlobalId, GlobalKind, Module, Op, TailKind,
    Use, Value,
};
use tinsmith_pass::ir::ModuleUnit;

use crate::analysis::linkage::is_exact;

/// Where each global is mentioned.
struct References {
    /// The function and the operand, for each mention that is a whole operand.
    operands: SecondaryMap<GlobalId, Vec<(GlobalId, Use)>>,
    /// Whether there is any mention besides calls with the function's own type.
    is_address_taken: SecondaryMap<GlobalId, bool>,
}

impl References {
    fn new(module: &Module) -> Result<References, Diagnostic> {
        let mut this = References { operands: SecondaryMap::new(), is_address_taken: SecondaryMap::new() };
        for (id, _) in module.globals() {
            module.visit_references(id, |other, site| {
                let call = site.filter(|(_, site)| site.index == 0).and_then(|(body, site)| body.as_call(site.user));
                this.is_address_taken[other] |= !call.is_some_and(|call| is_plain(module, call));
                this.operands[other].extend(site.map(|(_, site)| (id, site)));
            })?;
        }
        Ok(this)
    }

    /// The plain calls of `function` that may be changed, if the body at hand is the one that they run.
    fn known_calls(&self, module: &Module, function: GlobalId) -> Option<Vec<(GlobalId, Value)>> {
        let is_call = |&&(caller, site): &&(GlobalId, Use)| {
            site.index == 0
                && is_changeable(module, caller)
                && module
                    .body(caller)
                    .is_ok_and(|body| body.as_call(site.user).is_some_and(|call| is_plain(module, call)))
        };

        let calls = self.operands[function].iter().filter(is_call).map(|&(caller, site)| (caller, site.user));
        (is_exact(module, function) && is_changeable(module, function)).then(|| calls.collect())
    }

    /// Every call of `function` with its caller, if it is known that there are no others and all may be changed.
    fn all_calls(&self, module: &Module, function: GlobalId) -> Option<Vec<(GlobalId, Value)>> {
        let calls: Vec<_> = self.operands[function].iter().map(|&(caller, site)| (caller, site.user)).collect();
        let is_private = module[function].linkage.is_local()
            && !self.is_address_taken[function]
            && !module.types.signature(module[function].value_type).variadic;
        (is_private
            && is_changeable(module, function)
            && calls.iter().all(|&(caller, _)| is_changeable(module, caller)))
        .then_some(calls)
    }
}

fn is_changeable(module: &Module, function: GlobalId) -> bool {
    ![Attr::OptNone, Attr::Naked].into_iter().any(|attr| module.function(function).attributes.has(attr))
}

/// Whether `call` names a function of its own type, and nothing ties its operands or its result down.
fn is_plain(module: &Module, call: Call<'_>) -> bool {
    call.function(module).is_some() && call.tail != Some(TailKind::MustTail) && call.bundles.is_empty()
}

/// Edits the body of `function`, with its uses tracked.
fn edit_body<T>(
    module: &mut Module,
    function: GlobalId,
    edit: impl FnOnce(&mut Module, &mut Body) -> T,
) -> Result<T, Diagnostic> {
    let mut body = module.take_body(function)?;
    body.track_uses();
    let result = edit(module, &mut body);
    module.set_body(function, body);
    Ok(result)
}

/// Brings every body into memory, so that the values in [`References`] stay valid and cheap to look at.
fn load_bodies(module: &mut Module) -> Result<(), Diagnostic> {
    let is_ready =
        |id| matches!(&module.function(id).definition, tinsmith_ir::Definition::Loaded(body) if body.tracks_uses());
    let missing: Vec<GlobalId> = module.defined_functions().filter(|&id| !is_ready(id)).collect();
    missing.into_iter().try_for_each(|id| edit_body(module, id, |_, _| ()))
}

/// The one constant that all of `values` are; `None` entries stand for values that are not constants.
fn common(mut values: impl Iterator<Item = Option<Constant>>) -> Option<Constant> {
    let first = values.next()??;
    values.all(|value| value.as_ref() == Some(&first)).then_some(first)
}

/// Whether `function` may come to refer to `constant`. A section that the source names may be freed or swapped out, and
/// builds such as Linux's check that code from elsewhere does not refer to it.
fn may_mention(module: &Module, function: GlobalId, constant: &Constant) -> bool {
    let section = constant.as_address(&module.types).and_then(|(global, _)| module[global?].section.as_ref());
    section.is_none() || section == module[function].section.as_ref()
}

/// Whether the module is for a verifier, which goes by the declared types of its functions and variables.
fn has_verifier(unit: &ModuleUnit<'_>) -> bool {
    unit.module.defined_functions().next().is_some_and(|id| !unit.capabilities(id).policies.is_empty())
}

/// Takes back the promise that `inst`, if it is a call, does not touch the caller's stack.
fn drop_tail_mark(body: &mut Body, inst: Value) {
    if let Some(site) = body.op(inst).call_site() {
        body.call_site_mut(site).0.tail.take_if(|tail| *tail == TailKind::Tail);
    }
}

/// The globals that must stay as themselves, since an alias or a list such as `llvm.used` names them.
fn pinned_globals(module: &Module) -> Result<EntitySet<GlobalId>, Diagnostic> {
    let mut pinned = EntitySet::new();
    for (id, global) in module.globals() {
        if matches!(global.kind, GlobalKind::Alias(_) | GlobalKind::IFunc(_))
            || global.as_variable().is_some() && global.name.starts_with("llvm.")
        {
            module.visit_references(id, |other, _| pinned.extend([other]))?;
        }
    }
    Ok(pinned)
}

/// Puts its heir in place of each global in `constant` that has one, and returns whether there was any.
fn substitute(constant: &mut Constant, heirs: &FxHashMap<GlobalId, Constant>) -> bool {
    let all =
        |parts: &mut dyn Iterator<Item = &mut Constant>| parts.fold(false, |any, part| substitute(part, heirs) | any);
    match &mut constant.kind {
        ConstantKind::Global(id) => heirs.get(id).map(|heir| *constant = heir.clone()).is_some(),
        ConstantKind::Aggregate(members) => all(&mut members.iter_mut()),
        ConstantKind::Expr(expr) => match &mut **expr {
            ConstantExpr::Binary { lhs, rhs, .. } => all(&mut [lhs, rhs].into_iter()),
            ConstantExpr::Cast { value, .. } => substitute(value, heirs),
            ConstantExpr::Gep { base, indices, .. } => all(&mut indices.iter_mut().chain([base])),
        },
        _ => false,
    }
}

/// Removes each global that has an heir, which takes its place everywhere. None is [pinned](pinned_globals).
fn replace_globals(module: &mut Module, heirs: &FxHashMap<GlobalId, Constant>) -> Result<(), Diagnostic> {
    heirs.keys().for_each(|&id| module.remove_global(id));
    for id in module.globals().map(|(id, _)| id).filter(|_| !heirs.is_empty()).collect::<Vec<_>>() {
        let constants = match &mut module[id].kind {
            GlobalKind::Variable(variable) => vec![&mut variable.initializer],
            GlobalKind::Function(function) => {
                vec![&mut function.personality, &mut function.prefix, &mut function.prologue]
            }
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => continue,
        };
        for constant in constants.into_iter().flatten() {
            substitute(constant, heirs);
        }
        if module[id].as_function().is_some() && !module[id].is_declaration() {
            edit_body(module, id, |_, body| {
                for old in (0..body.value_count() as u32).map(Value::from_u32) {
                    if matches!(body.op(old), Op::Global(_) | Op::Constant(_))
                        && let Some(mut constant) = body.to_constant(old)
                        && substitute(&mut constant, heirs)
                    {
                        let new = body.constant(constant);
                        body.replace_uses(old, new);
                    }
                }
            })?;
        }
    }
    Ok(())
}
