//! A target together with its options.

use std::any::Any;

use tinsmith_ir::support::{Support, Topic};
use tinsmith_ir::{Diagnostic, Global, GlobalKind, Module, Type, catch_panic, hooks, runtime_names};
use tinsmith_pass::Pipeline;

use crate::subtargets::SubtargetCache;
use crate::target::CreateTarget;
use crate::{Machine, Options, RelocationModel, Target, TargetInfo, Triple};

/// Compiles modules for one triple. No module affects the next, and it can be shared between threads.
pub struct TargetMachine {
    triple: Triple,
    options: Options,
    target: Box<dyn Target>,
    create: CreateTarget,
    pub(crate) subtargets: SubtargetCache,
}

impl TargetMachine {
    /// Configures the first of `targets` that accepts `triple`.
    pub fn new(targets: &[&TargetInfo], triple: Triple, options: Options) -> Result<Self, Diagnostic> {
        let Some(info) = targets.iter().find(|info| (info.accepts)(&triple.architecture)) else {
            let known: Vec<_> = targets.iter().flat_map(|info| info.architectures).map(|&(name, _)| name).collect();
            let message = format!("no target for the triple '{triple}'; the targets are {}", known.join(", "));
            return Err(Diagnostic::new(message, None));
        };
        Self::create(info.create, triple, options)
    }

    fn create(create: CreateTarget, triple: Triple, options: Options) -> Result<Self, Diagnostic> {
        catch_panic("configuring the target", || {
            let target = create(&triple, &options).map_err(|message| Diagnostic::new(message, None))?;
            let machine = Self { triple, options, target, create, subtargets: SubtargetCache::default() };
            crate::requests::check_options(&machine)?;
            Ok(machine)
        })
    }

    /// The machine for `module`, if the options leave something to it for which this one has another answer.
    pub(crate) fn adapted_to(&self, module: &Module) -> Result<Option<Self>, Diagnostic> {
        let has_level = |key| module.int_flag(key).is_some_and(|level| level > 0);
        if self.options.relocation_model != RelocationModel::OfModule
            || !(has_level("PIC Level") || has_level("PIE Level"))
        {
            return Ok(None);
        }
        let options = Options { relocation_model: RelocationModel::Pic, ..self.options.clone() };
        Self::create(self.create, self.triple.clone(), options).map(Some)
    }

    /// What is done about the request `name`; `None` if neither the target nor the shared table knows it.
    pub fn support(&self, topic: Topic, name: &str) -> Option<Support> {
        self.target.support(topic, name).or_else(|| Some(topic.row(name)?.support))
    }

    /// Marks hot and cold functions, adds the calls of hooks that functions ask for, declares what code generation will refer
    /// to by name, and lets the target lower what it must. This is the last step that may change `module`.
    pub fn prepare(&self, module: &mut Module) -> Result<(), Diagnostic> {
        if self.options.optimizes_for_debugging {
            module.optimize_for_debugging();
        }
        if self.options.opt_level > 0 {
            module.mark_heat()?;
        }
        hooks::insert(module, hooks::Stage::BeforeInlining)?;
        hooks::insert(module, hooks::Stage::AfterInlining)?;
        for name in runtime_names::named_in(module)? {
            let is_guard = module.flag(runtime_names::GUARD_SYMBOL).and_then(|guard| guard.as_str()) == Some(&name);
            if !is_guard {
                module.declare_function(&name, module.types.function(Type::VOID, &[], false));
            } else if module.find(&name).is_none() {
                module.add_global(Global::new(name, Type::PTR, GlobalKind::Variable(Default::default())));
            }
        }
        self.target.prepare(module)
    }

    /// The triple.
    pub fn triple(&self) -> &Triple {
        &self.triple
    }

    /// The options.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The target.
    pub fn target(&self) -> &dyn Target {
        &*self.target
    }

    /// The target, if it is a `T`.
    pub fn target_as<T: Target>(&self) -> Option<&T> {
        (&*self.target as &dyn Any).downcast_ref()
    }

    /// The `target datalayout` that a module must have to be compiled.
    pub fn data_layout(&self) -> &str {
        self.target.data_layout()
    }

    /// The machine pipeline, with the points `pre-isel`, `pre-regalloc`, `post-regalloc` and `pre-emit`.
    pub fn pipeline(&self) -> Pipeline<Machine> {
        let mut pipeline = self.target.pipeline(&self.options);
        crate::points::add_missing(&mut pipeline);
        if self.options.opt_level == 0 {
            pipeline.ignore_optnone();
        }
        pipeline
    }
}
