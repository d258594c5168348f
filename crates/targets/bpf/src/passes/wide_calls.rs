//! Inlines the internal functions that BPF's calling convention cannot call: it has five registers for arguments, one
//! for the result, and nothing on the stack.

use std::sync::Arc;

use tinsmith_ir::{Attr, Diagnostic, GlobalId, Module, Type, TypeView, Types};
use tinsmith_pass::ir::ModuleUnit;
use tinsmith_pass::{BisectGate, Context};

const ARGUMENT_REGISTERS: u64 = 5;

fn registers(types: &Types, ty: Type) -> u64 {
    match types.view(ty) {
        TypeView::Struct { fields, .. } => {
            fields.iter().fold(0, |sum, &field| registers(types, field).saturating_add(sum))
        }
        TypeView::Array { element, len } => registers(types, element).saturating_mul(len),
        TypeView::Vector { element, len, .. } => registers(types, element) * u64::from(len),
        _ => types.size_in_bits(ty).div_ceil(64),
    }
}

fn uncallable(module: &Module) -> Vec<GlobalId> {
    let is_wide = |id: GlobalId| {
        let (types, signature) = (&module.types, module.types.signature(module[id].value_type));
        let arguments = signature.params.iter().fold(0, |sum, &param| registers(types, param).saturating_add(sum));
        arguments > ARGUMENT_REGISTERS || registers(types, signature.result) > 1
    };
    module.defined_functions().filter(|&id| module[id].linkage.is_discardable() && is_wide(id)).collect()
}

/// Marks those functions `alwaysinline`, and their calls with them.
pub fn mark(module: &mut Module) -> Result<bool, Diagnostic> {
    let functions = uncallable(module);
    for &id in &functions {
        let attributes = &mut module.function_mut(id).attributes;
        [Attr::NoInline, Attr::OptNone].into_iter().for_each(|attr| attributes.remove(attr));
        attributes.insert(Attr::AlwaysInline);
    }
    if functions.is_empty() {
        return Ok(false);
    }
    super::each_body(module, |_, _, body| {
        let is_marked = |&inst: &_| {
            body.as_call(inst)
                .and_then(|call| call.direct)
                .is_some_and(|callee| functions.binary_search(&callee).is_ok())
        };
        let sites: Vec<_> = body.all_insts().filter(is_marked).filter_map(|inst| body.op(inst).call_site()).collect();
        sites.into_iter().for_each(|site| body.call_site_mut(site).0.attributes.remove(Attr::NoInline));
        Ok(true)
    })
}

/// Inlines and removes the marked functions that no optimiser has.
pub fn inline(module: &mut Module) -> Result<(), Diagnostic> {
    if uncallable(module).is_empty() {
        return Ok(());
    }
    let passes = tinsmith_opt::pipeline_builder().parse("cgscc(always-inline),globaldce").expect("built-in passes");
    // This is required work, which the process's default gate must not stop.
    let mut context = Context::new();
    context.set_gate(Arc::new(BisectGate::with_limit(None)));
    passes.run(&mut ModuleUnit::new(module, None), &context.start()).map(drop)
}
