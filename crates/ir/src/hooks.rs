//! The calls that `-pg` and `-finstrument-functions` ask for on entry to a function and on exit from it.
//!
//! An attribute names the hook, and is removed once the call is there, so no function gets a call twice.

use crate::debug::Node;
use crate::{
    Attr, Body, Builder, Diagnostic, Field, GlobalId, Intrinsic, Metadata, MetadataId, MetadataNode, Module, Op,
    TailKind, Type, Value,
};

/// When the calls are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The calls are inlined with the function.
    BeforeInlining,
    /// Only functions that remain have them.
    AfterInlining,
}

/// The hooks that are passed the function and the address that it returns to.
const WITH_ADDRESSES: [&str; 2] = ["__cyg_profile_func_enter", "__cyg_profile_func_exit"];
/// The hooks that are passed nothing.
const BARE: [&str; 5] = ["mcount", "_mcount", "__mcount", "__cyg_profile_func_enter_bare", "llvm.arm.gnu.eabi.mcount"];

/// Adds the calls of this `stage` to every function that asks for them, and says whether any did.
pub fn insert(module: &mut Module, stage: Stage) -> Result<bool, Diagnostic> {
    let keys = match stage {
        Stage::BeforeInlining => ["instrument-function-entry", "instrument-function-exit"],
        Stage::AfterInlining => ["instrument-function-entry-inlined", "instrument-function-exit-inlined"],
    };
    let asks = |&id: &GlobalId| keys.iter().any(|key| module.function(id).attributes.string(key).is_some());
    let functions: Vec<GlobalId> = module.defined_functions().filter(asks).collect();
    for &id in &functions {
        let (on_entry, on_exit) = (take_hook(module, id, keys[0])?, take_hook(module, id, keys[1])?);
        if module.function(id).attributes.has(Attr::Naked) {
            continue;
        }
        let mut body = module.take_body(id)?;
        crate::verify::verify_body(module, id, &body)?;
        let start = body.insts(body.entry()).find(|&inst| !matches!(body.op(inst), Op::Alloca(..)));
        let exits: Vec<Value> = body.blocks().filter_map(|block| exit_of(&body, body.terminator(block))).collect();
        let calls = on_entry.zip(start).into_iter().chain(exits.into_iter().filter_map(|exit| Some((on_exit?, exit))));
        for (hook, place) in calls {
            call_before(module, &mut body, id, hook, place);
        }
        module.set_body(id, body);
    }
    Ok(!functions.is_empty())
}

/// Removes the attribute `key` of `function`, and declares the hook that it names.
fn take_hook(module: &mut Module, function: GlobalId, key: &str) -> Result<Option<GlobalId>, Diagnostic> {
    let attributes = &mut module.function_mut(function).attributes;
    let name = attributes.string(key).unwrap_or_default().trim_start_matches('\u{1}').to_owned();
    attributes.retain(|attribute| attribute.name() != key);
    let params: &[Type] = match &*name {
        "" => return Ok(None),
        name if WITH_ADDRESSES.contains(&name) => &[Type::PTR; 2],
        name if BARE.contains(&name) => &[],
        _ => {
            let global = &module[function];
            return Err(module.error_in(
                function,
                None,
                format!("in function '{}': unsupported instrumentation with '{name}'", global.name),
            ));
        }
    };
    Ok(Some(module.declare_function(&name, module.types.function(Type::VOID, params, false))))
}

/// Where a function starts to leave by `terminator`, if it does: nothing may follow a guaranteed tail call.
fn exit_of(body: &Body, terminator: Value) -> Option<Value> {
    let is_jump = |&inst: &Value| body.as_call(inst).is_some_and(|call| call.tail == Some(TailKind::MustTail));
    (matches!(body.op(terminator), Op::Ret))
        .then(|| body.previous_inst(terminator).filter(is_jump).unwrap_or(terminator))
}

fn call_before(module: &Module, body: &mut Body, function: GlobalId, hook: GlobalId, place: Value) {
    let location = body.debug_location(place).or_else(|| opening_line(module, function));
    let mut builder = Builder::before(module, body, place);
    let mut arguments = Vec::new();
    if WITH_ADDRESSES.contains(&&*module[hook].name) {
        let (own, depth) =
            (builder.body.global(function, module[function].pointer_type()), builder.body.int(Type::I32, 0));
        arguments.extend([own, builder.intrinsic(Intrinsic::Returnaddress, Type::PTR, &[depth])]);
    }
    // The module may have given the name another type.
    let ty = module.types.function(Type::VOID, &vec![Type::PTR; arguments.len()], false);
    let info = crate::CallInfo {
        intrinsic: module[hook].as_function().and_then(|hook| hook.intrinsic),
        ..crate::CallInfo::new(ty)
    };
    let callee = builder.body.global(hook, module[hook].pointer_type());
    let call = builder.call_indirect(info, callee, &arguments);
    body.set_debug_location(call, location);
}

/// The location of the brace that opens `function`, if it has debug information.
fn opening_line(module: &Module, function: GlobalId) -> Option<MetadataId> {
    let subprogram = Node::attached(module, function).next()?.ok()?;
    let mut location = MetadataNode { kind: "DILocation".into(), ..MetadataNode::default() };
    location.add_field(Field::Line, Metadata::number(subprogram.number(Field::ScopeLine).into(), false));
    location.add_field(Field::Scope, Metadata::Node(subprogram.id));
    Some(module.add_metadata(location))
}
