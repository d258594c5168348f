//! Machine passes that see many functions at once.
//!
//! A [`ModulePass`] stands in a machine pipeline like any other pass. Each function that reaches it is admitted or not,
//! by the pass's predicate, its own `optnone` and the context's gate, and the pass then says whether it wants that
//! function. So it must be right for any subset of the functions. It runs once, on all that it wanted, in source order;
//! if it wanted none, it does not run.
//!
//! | Made by | A function that it wants | It is given |
//! |---|---|---|
//! | [`ModulePass::optional`], [`ModulePass::required`] | Is held at that place in the pipeline | A [`MachineModule`] |
//! | [`ModulePass::after_emission`] | Goes on, and is emitted and freed | An [`EmittedModule`] |
//!
//! Every other function goes on as far as it can first: to a later pass that holds it, or to the end. The pass learns of
//! those through the [`CallGraph`].

mod abi;
mod call_graph;
pub(crate) mod clobbers;
mod emitted;
mod held;
pub(crate) mod merging;
pub(crate) mod outlining;
pub(crate) mod private;
pub(crate) mod summary;

use std::any::Any;
use std::borrow::Cow;

use tinsmith_ir::{Diagnostic, GlobalId, Module, try_unwind};
use tinsmith_mir::Inst;
use tinsmith_pass::{Pass, PassResult, Run};

pub use self::abi::{AbiLocations, FunctionAbi};
pub use self::call_graph::{Call, CallGraph, FunctionId, FunctionRecord, Scc};
pub use self::emitted::{EmittedCode, EmittedModule};
pub use self::held::{HeldFunction, MachineModule, NewFunction};
pub(crate) use self::held::{in_call_order, number_of};
use crate::{Machine, MachineUnit};

/// Whether data must lie directly before the function `id`.
fn has_prefix(module: &Module, id: GlobalId) -> bool {
    module.function(id).prefix.is_some() || module.attached_to_global(id, "func_sanitize").is_some()
}

type Wants = dyn Fn(&MachineUnit<'_>) -> bool + Send + Sync;
pub(crate) type OnHeld = dyn Fn(&mut MachineModule<'_>, &Run) -> PassResult + Send + Sync;
pub(crate) type OnEmitted = dyn Fn(&mut EmittedModule<'_>, &Run) -> PassResult + Send + Sync;

pub(crate) enum Work {
    Held(Box<OnHeld>),
    Emitted(Box<OnEmitted>),
}

/// A machine pass over the functions of a module. [The module's documentation](self) says when it runs.
pub struct ModulePass {
    name: Cow<'static, str>,
    is_required: bool,
    wants: Box<Wants>,
    pub(crate) work: Work,
    pub(crate) needs_calls: bool,
    pub(crate) needs_ir: bool,
    pub(crate) waits_for_callees: bool,
}

impl ModulePass {
    /// A pass that may be skipped, and that holds the functions that it `wants` until it can `run` on them all.
    ///
    /// It may stand before `legalize` or after selection, but not between the two.
    pub fn optional(
        name: impl Into<Cow<'static, str>>,
        wants: impl Fn(&MachineUnit<'_>) -> bool + Send + Sync + 'static,
        run: impl Fn(&mut MachineModule<'_>, &Run) -> PassResult + Send + Sync + 'static,
    ) -> Self {
        Self::new(name.into(), Box::new(wants), Work::Held(Box::new(run)))
    }

    /// As [`optional`](Self::optional), for a pass that correct output depends on.
    pub fn required(
        name: impl Into<Cow<'static, str>>,
        wants: impl Fn(&MachineUnit<'_>) -> bool + Send + Sync + 'static,
        run: impl Fn(&mut MachineModule<'_>, &Run) -> PassResult + Send + Sync + 'static,
    ) -> Self {
        Self::optional(name, wants, run).never_skipped()
    }

    /// A pass that may be skipped, and that holds nothing: it chooses its functions at its place in the pipeline, and
    /// runs on their bytes when the whole module has been emitted. It does not run if the output is machine IR.
    pub fn after_emission(
        name: impl Into<Cow<'static, str>>,
        wants: impl Fn(&MachineUnit<'_>) -> bool + Send + Sync + 'static,
        run: impl Fn(&mut EmittedModule<'_>, &Run) -> PassResult + Send + Sync + 'static,
    ) -> Self {
        Self::new(name.into(), Box::new(wants), Work::Emitted(Box::new(run)))
    }

    fn new(name: Cow<'static, str>, wants: Box<Wants>, work: Work) -> Self {
        Self { name, is_required: false, wants, work, needs_calls: true, needs_ir: true, waits_for_callees: false }
    }

    /// Makes the pass required, so that neither `optnone` nor a gate keeps a function from it.
    pub fn never_skipped(self) -> Self {
        Self { is_required: true, ..self }
    }

    /// Says that the pass asks the call graph only for ABIs and frames. If all passes say so, no function is searched
    /// for calls, and each record has the worst case: no known call, indirect ones, and an address that escapes.
    pub fn without_calls(self) -> Self {
        Self { needs_calls: false, ..self }
    }

    /// Says that neither this pass nor a later one reads IR, so that a held function keeps its body only if emitting
    /// it needs that.
    pub fn without_ir(self) -> Self {
        Self { needs_ir: false, ..self }
    }

    /// Makes the pass run several times: first on the functions that call none of the others, and on their callers only once
    /// those have gone as far as they can. Functions on a cycle of calls go together, and so do all that lie deep.
    pub fn callees_first(self) -> Self {
        Self { waits_for_callees: true, ..self }
    }

    pub(crate) fn wants(&self, unit: &MachineUnit<'_>) -> Result<bool, Diagnostic> {
        try_unwind(|| (self.wants)(unit)).map_err(|cause| {
            unit.error(Inst::NO_ORIGIN, format_args!("pass '{}' panicked: {cause}", self.name)).into_internal()
        })
    }

    /// `pass`, if it is one of these.
    pub fn of(pass: &dyn Pass<Machine>) -> Option<&Self> {
        (pass as &dyn Any).downcast_ref()
    }
}

impl Pass<Machine> for ModulePass {
    fn name(&self) -> &str {
        &self.name
    }

    /// The driver never calls this, since it has the other functions.
    fn run(&self, unit: &mut MachineUnit<'_>, _: &Run) -> PassResult {
        let message = format!("the pass '{}' needs a whole module, and was run on one function", self.name);
        Err(unit.error(Inst::NO_ORIGIN, message))
    }

    fn is_required(&self) -> bool {
        self.is_required
    }
}
