//! Functions that only pass their arguments on, with some constants, to another.

use tinsmith_ir::debug::Node;
use tinsmith_ir::{
    Attachment, Attribute, AttributeSet, Body, Builder, CallInfo, Constant, Field, Function, GlobalId, Metadata,
    MetadataId, MetadataKind, MetadataNode, Module, Op, TailKind, Type,
};

/// The starts of the attributes that give a function an entry or an exit of its own kind.
const SPECIAL_ENTRIES: [&str; 5] =
    ["interrupt", "cmse_nonsecure", "instrument-function", "patchable-function", "save-fp"];

/// Whether the code of `function` would do the same in a function that it calls.
pub fn is_ordinary(function: &Function) -> bool {
    let is_special = |attribute: &Attribute| matches!(attribute, Attribute::String { key, .. } if SPECIAL_ENTRIES.iter().any(|start| key.starts_with(start)));
    function.prefix.is_none()
        && function.prologue.is_none()
        && function.gc.is_none()
        && !function.attributes.valued().iter().any(is_special)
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
    let signature = module.types.signature(module[id].value_type);
    let mut body = Body::new(&signature.params);
    let (entry, mut parameters) = (body.add_block(), body.arguments());
    let mut operands = vec![body.global(call.callee, module[call.callee].pointer_type())];
    for constant in call.constants {
        operands.extend(constant.clone().map(|constant| body.constant(constant)).or_else(|| parameters.next()));
    }
    let site = body.call_site(CallInfo { tail: Some(TailKind::Tail), ..call.info }, call.attributes);
    let mut builder = Builder::at_end(module, &mut body, entry);
    subprogram.into_iter().for_each(|scope| builder.set_line(scope, 0, 0));
    let result = builder.insert(Op::Call(site), signature.result, &operands);
    builder.ret((signature.result != Type::VOID).then_some(result));
    body.track_uses();
    module.set_body(id, body);
    module.function_mut(id).personality = None;
    module[id].attachments.retain(|attachment| attachment.kind != MetadataKind::DBG);
    module[id].attachments.extend(subprogram.map(|node| Attachment { kind: MetadataKind::DBG, node }));
}
