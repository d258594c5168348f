//! The private functions that passes add, above all thunks, which pass their arguments on with some constants.

use tinsmith_ir::debug::Node;
use tinsmith_ir::{
    Attachment, Attr, Attribute, AttributeSet, Body, Builder, CallInfo, Constant, Field, Function, Global, GlobalId,
    GlobalKind, Linkage, Metadata, MetadataId, MetadataKind, MetadataNode, Module, Op, TailKind, Type, TypeAttr,
    UnnamedAddr, Value,
};

use super::{is_changeable, signature};

/// The starts of the attributes that give a function an entry or an exit of its own kind.
const SPECIAL_ENTRIES: [&str; 5] =
    ["interrupt", "cmse_nonsecure", "instrument-function", "patchable-function", "save-fp"];

/// Whether the code of `function` would do the same in a function that it calls.
pub fn is_ordinary(function: &Function) -> bool {
    let is_special = |attribute: &Attribute| matches!(attribute, Attribute::String { key, .. } if SPECIAL_ENTRIES.iter().any(|start| key.starts_with(start)));
    function.prefix.is_none()
        && function.prologue.is_none()
        && function.gc.is_none()
        && !is_watched(function)
        && !function.attributes.valued().iter().any(is_special)
}

/// Whether each call of `function` that is left draws a diagnostic, so that none may be added or hidden.
pub fn is_watched(function: &Function) -> bool {
    ["dontcall-error", "dontcall-warn"].iter().any(|key| function.attributes.string(key).is_some())
}

/// Whether some of the code of `id` may move to a new function, which is in the usual section.
pub fn may_call_helpers(module: &Module, id: GlobalId) -> bool {
    let function = module.function(id);
    is_changeable(module, id)
        && is_ordinary(function)
        && module[id].is_emitted()
        && !module[id].is_placed()
        && !function.attributes.has(Attr::NoOutline)
        && function.attributes.string("nooutline").is_none()
}

/// Whether a thunk can stand for `function`.
pub fn may_forward(function: &Function) -> bool {
    let is_in_memory = |set: &AttributeSet| {
        [TypeAttr::ByVal, TypeAttr::InAlloca, TypeAttr::Preallocated]
            .into_iter()
            .any(|attr| set.type_of(attr).is_some())
    };
    ![Attr::AlwaysInline, Attr::ReturnsTwice].into_iter().any(|attr| function.attributes.has(attr))
        && !function.param_attributes.iter().any(is_in_memory)
}

/// The attributes of `caller` that say how its code is generated.
pub fn inherited(caller: &Function) -> AttributeSet {
    let mut set: AttributeSet = [Attr::UwTable, Attr::UwTableSync, Attr::StrictFp, Attr::NoImplicitFloat]
        .into_iter()
        .filter(|&attr| caller.attributes.has(attr))
        .collect();
    caller
        .attributes
        .valued()
        .iter()
        .filter(|it| matches!(it, Attribute::String { .. }))
        .for_each(|it| set.set(it.clone()));
    set
}

/// Adds a private function whose address does not matter.
pub fn add_helper(module: &mut Module, name: String, ty: Type, function: Function) -> GlobalId {
    module.add_global(Global {
        linkage: Linkage::Internal,
        unnamed_addr: Some(UnnamedAddr::Global),
        ..Global::new(name, ty, GlobalKind::Function(Box::new(function)))
    })
}

/// A subprogram in the file and at the line of that of `model`, with no variables. With a `name`, it is another function's.
pub fn subprogram_like(module: &Module, model: GlobalId, name: Option<&str>) -> Option<MetadataId> {
    let (model, mut node) = (Node::attached(module, model).next()?.ok()?.raw, MetadataNode::default());
    (node.kind, node.distinct) = (model.kind.clone(), true);
    for (&field, value) in model.names.iter().zip(&model.operands) {
        match (field, name) {
            (Field::RetainedNodes, _) | (Field::LinkageName | Field::Declaration, Some(_)) => {}
            (Field::Name, Some(name)) => node.add_field(field, Metadata::String(name.as_bytes().into())),
            _ => node.add_field(field, value.clone()),
        }
    }
    Some(module.add_metadata(node))
}

/// The call that a thunk makes.
pub struct Forwarding<'a> {
    pub callee: GlobalId,
    pub info: CallInfo,
    pub attributes: &'a [AttributeSet],
    /// For each argument: the constant, or `None` for the thunk's next parameter.
    pub constants: &'a [Option<Constant>],
}

/// Gives `id` a body that makes `call`, described by `subprogram`.
pub fn define(module: &mut Module, id: GlobalId, subprogram: Option<MetadataId>, call: Forwarding<'_>) {
    let (callee_type, result_type) =
        (module[call.callee].pointer_type(), module.types.signature(module[id].value_type).result);
    define_as(module, id, subprogram, |builder, parameters| {
        let (body, mut parameters) = (&mut *builder.body, parameters.iter().copied());
        let mut operands = vec![body.global(call.callee, callee_type)];
        for constant in call.constants {
            operands.extend(constant.clone().map(|constant| body.constant(constant)).or_else(|| parameters.next()));
        }
        let site = body.call_site(CallInfo { tail: Some(TailKind::Tail), ..call.info }, call.attributes);
        builder.insert(Op::Call(site), result_type, &operands)
    });
}

/// Gives `id` a body of one block, described by `subprogram`, that returns what `compute` makes of its parameters.
pub fn define_as(
    module: &mut Module,
    id: GlobalId,
    subprogram: Option<MetadataId>,
    compute: impl FnOnce(&mut Builder<'_>, &[Value]) -> Value,
) {
    let signature = module.types.signature(module[id].value_type);
    let mut body = Body::new(&signature.params);
    let (entry, parameters) = (body.add_block(), Vec::from_iter(body.arguments()));
    let mut builder = Builder::at_end(module, &mut body, entry);
    subprogram.into_iter().for_each(|scope| builder.set_line(scope, 0, 0));
    let result = compute(&mut builder, &parameters);
    builder.ret((signature.result != Type::VOID).then_some(result));
    body.track_uses();
    module.set_body(id, body);
    module.function_mut(id).personality = None;
    module[id].attachments.retain(|attachment| attachment.kind != MetadataKind::DBG);
    module[id].attachments.extend(subprogram.map(|node| Attachment { kind: MetadataKind::DBG, node }));
}

/// Those of `items` that a thunk with these `constants` is given.
pub fn varying<T>(items: impl IntoIterator<Item = T>, constants: &[Option<Constant>]) -> Vec<T> {
    items.into_iter().zip(constants).filter(|(_, constant)| constant.is_none()).map(|(item, _)| item).collect()
}

/// Sends the call `inst` to `thunk`, which supplies these `constants`.
pub fn divert(module: &Module, body: &mut Body, inst: Value, thunk: GlobalId, constants: &[Option<Constant>]) {
    let arguments = varying(signature::arguments(body, inst), constants);
    signature::retype_call(module, body, inst, module[thunk].value_type, arguments);
    // The thunk reaches by name what its callee reaches through an argument.
    let info = body.call_site_mut(body.op(inst).call_site().expect("a call")).0;
    info.attributes.retain(|attribute| !matches!(attribute, Attribute::Memory(_)));
    [Attr::Builtin, Attr::AlwaysInline].into_iter().for_each(|attr| info.attributes.remove(attr));
    let callee = body.global(thunk, module[thunk].pointer_type());
    body.set_operand(inst, 0, callee);
}
