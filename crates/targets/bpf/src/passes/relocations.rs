//! Writes CO-RE relocations in their lowered form; `co_re.rs` describes it.

use tinsmith_ir::{
    Align, Attachment, Attr, Attribute, Body, Builder, Global, GlobalKind, MemoryEffects, MetadataId, MetadataKind,
    Module, Type, Value, Variable,
};

/// The value, of `ty`, of the relocation called `name` on the type `root`, computed before `inst`.
pub fn load(
    module: &mut Module,
    body: &mut Body,
    inst: Value,
    (name, attribute): (String, &str),
    root: MetadataId,
    ty: Type,
) -> Value {
    let global = module.find(&name).unwrap_or_else(|| {
        let mut variable = Variable::default();
        variable.attributes.set_string(attribute, "");
        let attachments = vec![Attachment { kind: MetadataKind::PRESERVE_ACCESS_INDEX, node: root }];
        module.add_global(Global { attachments, ..Global::new(name, ty, GlobalKind::Variable(variable)) })
    });
    let address = body.global(global, Type::PTR);
    Builder::before(module, body, inst).load(
        ty,
        address,
        Align::from_log2(ty.int_bits().map_or(3, |bits| bits.ilog2() - 3)),
    )
}

/// `value`, through a call before `inst` that no optimiser sees through, and with `serial` merges with no other.
pub fn pass_through(module: &mut Module, body: &mut Body, inst: Value, value: Value, serial: &mut u64) -> Value {
    let ty = body.ty(value);
    let suffix =
        ty.address_space().map_or_else(|| format!("i{}", ty.int_bits().unwrap_or(64)), |space| format!("p{space}"));
    let signature = module.types.function(ty, &[Type::I32, ty], false);
    let callee = module.declare_function(&format!("llvm.bpf.passthrough.{suffix}.{suffix}"), signature);
    let attributes = &mut module.function_mut(callee).attributes;
    [Attr::NoUnwind, Attr::WillReturn].into_iter().for_each(|attr| attributes.insert(attr));
    attributes.set(Attribute::Memory(MemoryEffects::empty()));
    *serial += 1;
    let number = body.int(Type::I32, *serial - 1);
    Builder::before(module, body, inst).call(callee, &[number, value])
}
