//! `revisit`: runs module passes, and then simplifies the functions that they changed, which may give them more to do.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use tinsmith_ir::{Attr, Diagnostic, GlobalId, Module, Op, View};
use tinsmith_pass::ir::{BottomUp, FunctionLevel, ModuleLevel, ModuleUnit, OptLevel};
use tinsmith_pass::{Pass, PassResult, Pipeline, Predicate, Preserved, Run};

/// How often that is done at most, if a function that changed is compiled for size. Otherwise it is done once.
const ROUND_LIMIT: usize = 3;

pub struct Revisit {
    pub level: OptLevel,
    pub modules: Pipeline<ModuleLevel>,
    pub functions: Pipeline<FunctionLevel>,
}

/// A hash that changes when `id` is worth another look. For size that is after any change; otherwise only when there is
/// a call to inline, or something that was in memory need not be, or turns out to be a constant.
fn fingerprint(module: &Module, id: GlobalId) -> Result<u64, Diagnostic> {
    let (body, for_size, mut hasher) =
        (module.body(id)?, module.function(id).optimizes_for_size(), FxHasher::default());
    for inst in body.all_insts() {
        let is_forced = body.as_call(inst).is_some_and(|call| call.attributes.has(Attr::AlwaysInline));
        if is_forced || matches!(body.op(inst), Op::Alloca(..) | Op::Load(_) | Op::Store(_)) {
            hasher.write_u8(1);
        }
        if let View::Load { address, .. } = body.view(inst)
            && let Some((Some(global), _)) = body.to_constant(address).and_then(|it| it.as_address(&module.types))
        {
            module[global].as_variable().is_some_and(|variable| variable.constant).hash(&mut hasher);
        }
        if for_size {
            body.operands(inst).hash(&mut hasher);
        }
    }
    Ok(hasher.finish())
}

fn fingerprints(module: &Module) -> Result<FxHashMap<GlobalId, u64>, Diagnostic> {
    module.defined_functions().map(|id| Ok((id, fingerprint(module, id)?))).collect()
}

impl Pass<ModuleLevel> for Revisit {
    fn name(&self) -> &str {
        "revisit"
    }

    fn is_required(&self) -> bool {
        true
    }

    fn is_adaptor(&self) -> bool {
        true
    }

    fn text(&self) -> String {
        format!("revisit<{}>", self.level)
    }

    fn visit_names(&self, visit: &mut dyn FnMut(&str)) {
        self.modules.passes().for_each(|(pass, _)| pass.visit_names(visit));
        self.functions.passes().for_each(|(pass, _)| pass.visit_names(visit));
    }

    fn run(&self, unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
        let mut preserved = Preserved::ALL;
        for _ in 0..ROUND_LIMIT {
            let before = fingerprints(unit.module)?;
            let result = self.modules.run(unit, run)?;
            if result.is_all() {
                break;
            }
            preserved.intersect(result);
            let after = fingerprints(unit.module)?.into_iter();
            let changed: FxHashSet<GlobalId> =
                after.filter(|(id, hash)| before.get(id) != Some(hash)).map(|(id, _)| id).collect();
            let for_size = changed.iter().any(|&id| unit.module.function(id).optimizes_for_size());
            if !changed.is_empty() {
                let mut functions = self.functions.clone();
                functions.restrict(&Predicate::new("changed", move |subject| {
                    subject.function.is_some_and(|id| changed.contains(&id))
                }));
                preserved.intersect(BottomUp(functions).run(unit, run)?);
            }
            if !for_size {
                break;
            }
        }
        Ok(preserved)
    }
}
