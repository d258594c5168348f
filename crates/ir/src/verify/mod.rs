//! The verifier: the rules that passes and back ends may rely on without checking.
//!
//! It runs on every function that is compiled, so it takes near-linear time and formats nothing until it fails.

mod constants;
mod flow;
mod intrinsics;
mod typing;

use crate::{
    Body, ConstantKind, Diagnostic, Global, GlobalId, GlobalKind, Linkage, Module, Type, TypeView, Visibility,
};

/// A broken rule.
type Check = Result<(), &'static str>;

fn require(condition: bool, rule: &'static str) -> Check {
    if condition { Ok(()) } else { Err(rule) }
}

/// Verifies the globals, every body and all metadata, reading whatever is still deferred.
pub fn verify_module(module: &Module) -> Result<(), Diagnostic> {
    crate::catch_panic("verifying", || {
        verify_globals(module)?;
        module.check_metadata()?;
        module.defined_functions().try_for_each(|id| verify_body(module, id, &*module.body(id)?))
    })
}

/// Verifies everything outside function bodies.
pub fn verify_globals(module: &Module) -> Result<(), Diagnostic> {
    module.globals().try_for_each(|(_, global)| {
        check_global(module, global)
            .map_err(|rule| module.error(global.position, format!("in '@{}': {rule}", global.name)))
    })
}

/// Verifies `body` as the body of `function`.
pub fn verify_body(module: &Module, function: GlobalId, body: &Body) -> Result<(), Diagnostic> {
    verify_revised_body(module, function, module.function(function), body)
}

/// As [`verify_body`], where `declaration` is about to replace what the module has for `function`.
pub fn verify_revised_body(
    module: &Module,
    function: GlobalId,
    declaration: &crate::Function,
    body: &Body,
) -> Result<(), Diagnostic> {
    typing::check(module, function, declaration.personality.is_some(), body).and_then(|()| flow::check(body)).map_err(
        |(inst, rule)| {
            let global = &module[function];
            let position =
                inst.map(|inst| body.position(inst)).filter(|&position| position != crate::Position::UNKNOWN);
            let what = inst.map(|inst| format!("invalid '{}': ", body.op(inst).mnemonic())).unwrap_or_default();
            module.error(position.unwrap_or(global.position), format!("in function '{}': {what}{rule}", global.name))
        },
    )
}

fn check_global(module: &Module, global: &Global) -> Check {
    let types = &module.types;
    if global.is_declaration() {
        require(
            matches!(global.linkage, Linkage::External | Linkage::ExternWeak),
            "a declaration must be external or extern_weak",
        )?;
        require(global.comdat.is_none(), "a declaration cannot be in a comdat")?;
    } else {
        require(global.linkage != Linkage::ExternWeak, "a definition cannot be extern_weak")?;
    }
    require(
        !global.linkage.is_local() || global.visibility == Visibility::Default,
        "a local symbol must have default visibility",
    )?;
    let is_data_linkage = matches!(global.linkage, Linkage::Common | Linkage::Appending);
    require(!is_data_linkage || global.as_variable().is_some(), "only variables can be common or appending")?;
    match &global.kind {
        GlobalKind::Variable(variable) => {
            let Some(initializer) = &variable.initializer else { return Ok(()) };
            require(initializer.ty == global.value_type, "the initializer does not have the variable's type")?;
            require(types.is_sized(global.value_type), "a variable must have a sized type")?;
            require(global.linkage != Linkage::Appending || initializer.ty.is_array(), "only arrays can be appending")?;
            let is_plain_zero = initializer.is_zero() && !variable.constant && global.comdat.is_none();
            require(
                global.linkage != Linkage::Common || is_plain_zero,
                "a common variable must be zero, mutable and in no comdat",
            )?;
            if matches!(&*global.name, "llvm.global_ctors" | "llvm.global_dtors") {
                let entry = types
                    .member(initializer.ty, 0)
                    .filter(|_| initializer.ty.is_array())
                    .map(|entry| types.view(entry));
                let is_entry = matches!(entry, Some(TypeView::Struct { fields: [Type::I32, function, ..], .. }) if function.is_pointer());
                require(is_entry, "expected an array of { i32, ptr, ptr }")?;
            }
            constants::check(module, initializer)
        }
        GlobalKind::Function(function) => {
            require(global.value_type.is_function(), "a function must have a function type")?;
            require(function.intrinsic.is_none() || global.is_declaration(), "intrinsics cannot be defined")?;
            let signature = types.signature(global.value_type);
            for (index, &param) in signature.params.iter().enumerate() {
                require(
                    function.intrinsic.is_some() || !matches!(param, Type::METADATA | Type::TOKEN),
                    "only intrinsics take metadata or tokens",
                )?;
                typing::check_attributes(types, function.param(index), param)?;
            }
            typing::check_attributes(types, &function.result_attributes, signature.result)?;
            let data = [&function.personality, &function.prefix, &function.prologue];
            data.into_iter().flatten().try_for_each(|constant| constants::check(module, constant))
        }
        GlobalKind::Alias(target) | GlobalKind::IFunc(target) => {
            require(target.ty.is_pointer(), "an alias must point to an address")?;
            constants::check(module, target)?;
            check_alias_chain(module, target)
        }
    }
}

fn check_alias_chain<'a>(module: &'a Module, mut target: &'a crate::Constant) -> Check {
    for _ in 0..crate::MAX_NESTING {
        constants::check(module, target)?;
        let Some((Some(id), _)) = target.as_address(&module.types) else {
            return require(matches!(target.kind, ConstantKind::Expr(_)), "an alias must point to a global");
        };
        match &module[id].kind {
            GlobalKind::Alias(next) => target = next,
            _ => return require(!module[id].is_declaration(), "an alias must point to a definition"),
        }
    }
    Err("aliases form a cycle, or a chain longer than the nesting limit")
}
