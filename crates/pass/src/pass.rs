//! Passes, and the predicates that restrict where they run.

use std::borrow::Cow;
use std::sync::Arc;

use tinsmith_ir::Diagnostic;

use crate::{Level, Preserved, Run, Subject};

/// What a pass returns: what it preserved, or why the input cannot be compiled.
pub type PassResult = Result<Preserved, Diagnostic>;

/// A transformation of the units of level `L`. It keeps no state between runs; scratch space belongs to the unit.
pub trait Pass<L: Level>: Send + Sync + 'static {
    /// The name in pipeline text, flags and logs.
    fn name(&self) -> &str;

    /// Transforms `unit`.
    fn run(&self, unit: &mut L::Unit<'_>, run: &Run) -> PassResult;

    /// Whether correct output depends on the pass, so that neither `optnone` nor a gate may skip it.
    fn is_required(&self) -> bool {
        false
    }

    /// Whether the pass only runs a nested pipeline. Adaptors are never skipped or shown to observers.
    fn is_adaptor(&self) -> bool {
        false
    }

    /// The pipeline text that builds this pass again: its name, parameters and nested passes.
    fn text(&self) -> String {
        self.name().to_owned()
    }

    /// Calls `visit` with the name of this pass, or of each pass nested in it.
    fn visit_names(&self, visit: &mut dyn FnMut(&str)) {
        visit(self.name());
    }
}

/// A pass made from a function or closure.
pub struct FnPass<L: Level> {
    name: Cow<'static, str>,
    parameters: Vec<String>,
    required: bool,
    #[expect(clippy::type_complexity, reason = "the signature of `Pass::run`")]
    run: Box<dyn Fn(&mut L::Unit<'_>, &Run) -> PassResult + Send + Sync>,
}

impl<L: Level> FnPass<L> {
    /// A pass that may be skipped.
    pub fn optional(
        name: impl Into<Cow<'static, str>>,
        run: impl Fn(&mut L::Unit<'_>, &Run) -> PassResult + Send + Sync + 'static,
    ) -> Self {
        FnPass { name: name.into(), parameters: Vec::new(), required: false, run: Box::new(run) }
    }

    /// A pass that correct output depends on.
    pub fn required(
        name: impl Into<Cow<'static, str>>,
        run: impl Fn(&mut L::Unit<'_>, &Run) -> PassResult + Send + Sync + 'static,
    ) -> Self {
        FnPass { name: name.into(), parameters: Vec::new(), required: true, run: Box::new(run) }
    }

    /// Shows `parameters` after the name in pipeline text.
    pub fn with_parameters<S: Into<String>>(self, parameters: impl IntoIterator<Item = S>) -> Self {
        FnPass { parameters: parameters.into_iter().map(S::into).collect(), ..self }
    }
}

impl<L: Level> Pass<L> for FnPass<L> {
    fn text(&self) -> String {
        if self.parameters.is_empty() {
            self.name.to_string()
        } else {
            format!("{}<{}>", self.name, self.parameters.join(";"))
        }
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn run(&self, unit: &mut L::Unit<'_>, run: &Run) -> PassResult {
        (self.run)(unit, run)
    }

    fn is_required(&self) -> bool {
        self.required
    }
}

/// A named condition on the function that a pass is about to run on.
#[derive(Clone)]
pub struct Predicate {
    name: Cow<'static, str>,
    test: Arc<dyn Fn(Subject<'_>) -> bool + Send + Sync>,
}

impl Predicate {
    /// A predicate that logs call `name`.
    pub fn new(name: impl Into<Cow<'static, str>>, test: impl Fn(Subject<'_>) -> bool + Send + Sync + 'static) -> Self {
        Predicate { name: name.into(), test: Arc::new(test) }
    }

    /// A predicate that holds when the function's subtarget is a `T` that passes `test`.
    pub fn on_subtarget<T: std::any::Any>(
        name: impl Into<Cow<'static, str>>,
        test: impl Fn(&T) -> bool + Send + Sync + 'static,
    ) -> Self {
        Predicate::new(name, move |subject| subject.subtarget().is_some_and(&test))
    }

    /// The predicate that holds where both do. Its name is theirs, joined by a semicolon.
    pub fn and(self, other: Predicate) -> Predicate {
        Predicate::new(format!("{};{}", self.name, other.name), move |subject| {
            self.holds(subject) && other.holds(subject)
        })
    }

    /// The name in logs.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the pass should run on `subject`.
    pub fn holds(&self, subject: Subject<'_>) -> bool {
        (self.test)(subject)
    }
}
