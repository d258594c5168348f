//! Finds the functions that may have a calling convention of their own, because every call of them is in view.
//!
//! Only those that should be small and have many parameters are looked at, since any one of them means reading every body
//! an extra time. The answer depends on the module alone, so callers and callees agree whichever passes run.

use std::sync::Arc;

use cranelift_entity::EntitySet;
use tinsmith_ir::{Attr, CallingConvention, Diagnostic, GlobalId, Module, TypeAttr};
use tinsmith_mir::SymbolTarget;

use super::call_graph::used_outside_code;
use super::summary::References;
use crate::{ModuleAnalysis, Role, TargetMachine};

#[derive(Default)]
pub(crate) struct PrivateFunctions(EntitySet<GlobalId>);

impl PrivateFunctions {
    pub fn contains(&self, function: GlobalId) -> bool {
        self.0.contains(function)
    }

    fn find(machine: &TargetMachine, module: &Module) -> Result<Self, Diagnostic> {
        let mut private = EntitySet::new();
        private.extend(module.defined_functions().filter(|&id| is_candidate(machine, module, id)));
        if private.is_empty() {
            return Ok(Self::default());
        }
        let mut bound = used_outside_code(module)?;
        for caller in module.defined_functions().filter(|&id| module[id].is_emitted()) {
            let (body, own, mut references) =
                (module.body(caller)?, machine.subtarget(module, caller)?, References::default());
            references.search_ir(module, &body);
            bound.extend(references.addresses.iter().filter_map(|&symbol| global_of(symbol)));
            // Such a call needs the same convention at both ends.
            let must_jump = body.has_musttail();
            bound.extend(must_jump.then_some(caller));
            for callee in
                references.calls.iter().filter_map(|call| global_of(call.0)).filter(|&it| private.contains(it))
            {
                bound.extend((must_jump || !Arc::ptr_eq(&own, &machine.subtarget(module, callee)?)).then_some(callee));
            }
        }
        for id in bound {
            private.remove(id);
        }
        Ok(Self(private))
    }
}

impl ModuleAnalysis for PrivateFunctions {
    /// Whatever is wrong with the module is reported when it is compiled.
    fn compute(machine: &TargetMachine, module: &Module) -> Self {
        Self::find(machine, module).unwrap_or_default()
    }
}

fn global_of(symbol: SymbolTarget) -> Option<GlobalId> {
    if let SymbolTarget::Global(id) | SymbolTarget::BlockAddress(id, _) = symbol { Some(id) } else { None }
}

fn is_candidate(machine: &TargetMachine, module: &Module, id: GlobalId) -> bool {
    let (global, function, options) = (&module[id], module.function(id), machine.options());
    let has = |attr| function.attributes.has(attr);
    if !global.linkage.is_local() || !function.optimizes_for_size() || options.opt_level == 0 {
        return false;
    }
    let signature = module.types.signature(global.value_type);
    let words = signature
        .params
        .iter()
        .map(|&ty| if module.types.is_sized(ty) { module.types.alloc_size(ty).div_ceil(4) } else { 0 });
    let is_plain = |param: &tinsmith_ir::AttributeSet| {
        Role::of(|attr| param.has(attr)) == Role::Plain && param.type_of(TypeAttr::ByVal).is_none()
    };
    let is_usual = match function.convention {
        CallingConvention::FAST => !options.guarantees_tail_calls,
        other => {
            matches!(other, CallingConvention::C | CallingConvention::ARM_AAPCS | CallingConvention::ARM_AAPCS_VFP)
        }
    };
    machine.target().most_standard_argument_words().is_some_and(|most| words.sum::<u64>() > most.into())
        && is_usual
        && !signature.variadic
        && !global.is_placed()
        && function.param_attributes.iter().all(is_plain)
        && ![Attr::Naked, Attr::OptNone, Attr::OptDebug, Attr::ReturnsTwice].into_iter().any(has)
        && ["interrupt", "cmse_nonsecure_entry"].iter().all(|name| function.attributes.string(name).is_none())
}
