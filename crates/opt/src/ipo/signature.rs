//! Changes the type of a function, and of the calls of it.

use tinsmith_ir::{Attr, Attribute, AttributeSet, Body, Builder, CallInfo, GlobalId, Module, Op, Type, Value};

use crate::edit::Values;
use crate::edit::clone::Cloner;

pub fn returns(body: &Body) -> Values {
    body.blocks().map(|block| body.terminator(block)).filter(|&inst| matches!(body.op(inst), Op::Ret)).collect()
}

/// A copy of `body` with these `params`. `bind` says which of them stands for each old one; the rest become poison.
pub fn with_parameters(body: &Body, params: &[Type], bind: impl Fn(usize) -> Option<usize>) -> Body {
    copy_into(body, Body::new(params), bind).0
}

/// As [`with_parameters`], into the empty body `new`. Also tells where each value went.
pub fn copy_into(body: &Body, mut new: Body, bind: impl Fn(usize) -> Option<usize>) -> (Body, Cloner<'_>) {
    let mut cloner = Cloner::from(body);
    cloner
        .values
        .extend(body.arguments().enumerate().filter_map(|(index, old)| Some((old, new.argument(bind(index)?)))));
    let placeholder = new.add_block();
    cloner.copy_blocks(&mut new, &body.blocks().collect::<Vec<_>>(), placeholder);
    new.remove_block(placeholder);
    for label in body.labels() {
        new.add_label(cloner.blocks[label]);
    }
    new.track_uses();
    (new, cloner)
}

/// Drops the attributes that name the result or a parameter by its position.
fn drop_positional(function: &mut AttributeSet, params: &mut [AttributeSet]) {
    function.retain(|attribute| !matches!(attribute, Attribute::Verbatim(text) if text.starts_with("alloc")));
    params.iter_mut().for_each(|set| set.remove(Attr::Returned));
}

/// Declares `id` with the type `ty` and these attributes of its parameters.
pub fn retype_function(module: &mut Module, id: GlobalId, ty: Type, params: Vec<AttributeSet>) {
    let has_same_result = module.types.signature(ty).result == module.types.signature(module[id].value_type).result;
    module[id].value_type = ty;
    let function = module.function_mut(id);
    function.param_attributes = params;
    drop_positional(&mut function.attributes, &mut function.param_attributes);
    if !has_same_result {
        function.result_attributes = AttributeSet::EMPTY;
    }
}

/// Makes the call `inst` one of type `ty` with these `arguments`. If the type of its result changes, it must be unused.
pub fn retype_call(module: &Module, body: &mut Body, inst: Value, ty: Type, arguments: Vec<(Value, AttributeSet)>) {
    let call = body.as_call(inst).expect("a call");
    let (result, (mut operands, mut attributes)): (_, (Values, Vec<_>)) =
        (module.types.signature(ty).result, arguments.into_iter().unzip());
    operands.insert(0, call.callee);
    let mut info = CallInfo { function_type: ty, ..call.info.clone() };
    drop_positional(&mut info.attributes, &mut attributes);
    if result != body.ty(inst) {
        info.result_attributes = AttributeSet::EMPTY;
        // Debug records may still describe the result.
        let poison = body.poison(body.ty(inst));
        body.replace_uses(inst, poison);
        body.retain_attachments(inst, |_| false);
    }
    let site = body.call_site(info, &attributes);
    let op = if let Op::Invoke(_, targets) = body.op(inst) { Op::Invoke(site, targets) } else { Op::Call(site) };
    body.redefine(inst, op, result, &operands);
}

/// The arguments of the call `inst`, each with its attributes.
pub fn arguments(body: &Body, inst: Value) -> Vec<(Value, AttributeSet)> {
    let call = body.as_call(inst).expect("a call");
    call.args.iter().enumerate().map(|(index, &argument)| (argument, call.arg(index).clone())).collect()
}

/// The type in which a function returns values of these `types`.
pub fn result_type(module: &Module, types: &[Type]) -> Type {
    match *types {
        [] => Type::VOID,
        [only] => only,
        _ => module.types.structure(types, false),
    }
}

/// `members` as one value of their [`result_type`], which is `ty`.
pub fn pack(builder: &mut Builder<'_>, ty: Type, members: &[Value]) -> Option<Value> {
    if members.len() < 2 {
        return members.first().copied();
    }
    let empty = builder.body.poison(ty);
    Some((0..).zip(members).fold(empty, |whole, (number, &member)| builder.insert_value(whole, member, &[number])))
}

/// The scalar with this `number` among those that are [packed](pack) in `result`.
pub fn unpack(builder: &mut Builder<'_>, result: Value, number: u32) -> Value {
    if builder.body.ty(result).is_struct() { builder.extract_value(result, &[number]) } else { result }
}
