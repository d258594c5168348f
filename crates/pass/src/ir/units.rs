//! What module, function and loop passes are given.

use std::any::Any;
use std::cell::OnceCell;
use std::sync::Arc;

use tinsmith_ir::graph::Cfg;
use tinsmith_ir::model::{Capabilities, Effects};
use tinsmith_ir::{Attr, AttributeSet, Block, Body, Diagnostic, Function, GlobalId, Module, print, verify};

use crate::{Analyses, Level, Preserved, Subject, Unit, UnitKind};

/// Knows each function's subtarget.
pub trait Subtargets: Send + Sync {
    /// The subtarget of `function`, which predicates are shown, and its model.
    fn subtarget(&self, module: &Module, function: GlobalId) -> Option<(Arc<dyn Any + Send + Sync>, Capabilities)>;

    /// What the target's own intrinsic called `name` does, if the target says.
    fn intrinsic_effects(&self, _name: &str) -> Option<Effects> {
        None
    }

    /// Whether code generation may call a run-time library.
    fn has_runtime_library(&self) -> bool {
        true
    }
}

/// Passes that may change anything in a module.
pub enum ModuleLevel {}

/// Passes that change one function's body, and so can run in parallel.
pub enum FunctionLevel {}

/// Passes that change one loop and the blocks next to it.
pub enum LoopLevel {}

impl Level for ModuleLevel {
    type Unit<'a> = ModuleUnit<'a>;
}

impl Level for FunctionLevel {
    type Unit<'a> = FunctionUnit<'a>;
}

impl Level for LoopLevel {
    type Unit<'a> = LoopUnit<'a>;
}

/// A module being transformed.
pub struct ModuleUnit<'a> {
    /// The module.
    pub module: &'a mut Module,
    /// Where the subtarget of a function comes from, if there is a target.
    pub target: Option<&'a dyn Subtargets>,
    /// Cached analyses of the module.
    pub analyses: Analyses,
}

impl<'a> ModuleUnit<'a> {
    /// A unit with nothing cached.
    pub fn new(module: &'a mut Module, target: Option<&'a dyn Subtargets>) -> Self {
        ModuleUnit { module, target, analyses: Analyses::default() }
    }

    /// The model of the subtarget of `function`.
    pub fn capabilities(&self, function: GlobalId) -> Capabilities {
        let found = self.target.and_then(|target| target.subtarget(self.module, function));
        found.map_or(Capabilities::GENERIC, |(_, capabilities)| capabilities)
    }
}

impl Unit for ModuleUnit<'_> {
    fn kind(&self) -> UnitKind {
        UnitKind::Module
    }

    fn subject(&self) -> Subject<'_> {
        Subject { module: self.module, function: None, subtarget: None }
    }

    fn print(&self) -> String {
        self.print_module().unwrap_or_else(|error| format!("; {}\n", error.message()))
    }

    fn verify(&self) -> Result<(), Diagnostic> {
        verify::verify_module(self.module)
    }

    fn cfg(&self) -> Option<Cfg> {
        None
    }

    fn analyses(&self) -> Option<&Analyses> {
        Some(&self.analyses)
    }

    fn invalidate(&mut self, preserved: &Preserved) {
        self.analyses.invalidate(preserved);
    }
}

/// A function being transformed. Its body's uses are tracked.
pub struct FunctionUnit<'a> {
    /// Other bodies must be read through [`finished_body`](Self::finished_body), not from here.
    pub module: &'a Module,
    /// The function in the module.
    pub id: GlobalId,
    /// Its code.
    pub body: &'a mut Body,
    /// Cached analyses of `body`.
    pub analyses: &'a mut Analyses,
    /// Attributes to add to the function when the pipeline has finished with it.
    pub inferred: &'a mut Inferred,
    /// The model of its subtarget.
    pub capabilities: &'a Capabilities,
    pub(super) subtarget: Option<&'a dyn Any>,
    pub(super) progress: &'a Progress,
    pub(super) revisions: &'a Revisions,
}

/// The declarations that passes have given a function, oldest first. All are kept, since a pass may still hold one.
#[derive(Default)]
pub(super) struct Revisions(OnceCell<Box<(Function, Revisions)>>);

impl Revisions {
    pub(super) fn latest(&self) -> Option<&(Function, Revisions)> {
        std::iter::successors(self.0.get(), |revision| revision.1.0.get()).last().map(|revision| &**revision)
    }
}

/// What an adaptor knows about each global.
pub(super) struct Progress {
    pub finished: Vec<bool>,
    pub references: Vec<u32>,
    pub confined: Vec<bool>,
    pub chain_lengths: Vec<u32>,
}

/// Attributes that a function pass has found to hold.
#[derive(Clone, Debug, Default)]
pub struct Inferred {
    /// Function attributes.
    pub function: AttributeSet,
    /// Each with the index of its parameter.
    pub params: Vec<(usize, Attr)>,
}

impl Inferred {
    /// Adds the attributes to `function`.
    pub fn add_to(&self, function: &mut Function) {
        function.attributes.merge(&self.function);
        for &(index, attr) in &self.params {
            function.param_attributes.resize(function.param_attributes.len().max(index + 1), AttributeSet::EMPTY);
            function.param_attributes[index].insert(attr);
        }
    }
}

impl<'a> FunctionUnit<'a> {
    /// The function's declaration, as [`set_attributes`](Self::set_attributes) has left it.
    pub fn function(&self) -> &'a Function {
        self.revisions.latest().map_or_else(|| self.module.function(self.id), |(function, _)| function)
    }

    /// Replaces the function's own attributes. Later passes see that at once through [`function`](Self::function), and
    /// the module does when the pipeline has finished with the function. Until then other functions go by the old
    /// ones, so this must not take back what a caller relies on.
    pub fn set_attributes(&mut self, attributes: AttributeSet) {
        if attributes != self.function().attributes {
            self.revise(Function { attributes, ..self.function().clone() });
        }
    }

    /// Gives the function a personality routine, which takes effect as [`set_attributes`](Self::set_attributes) does.
    pub fn set_personality(&mut self, personality: Option<tinsmith_ir::Constant>) {
        if personality != self.function().personality {
            self.revise(Function { personality, ..self.function().clone() });
        }
    }

    fn revise(&mut self, revision: Function) {
        let end = self.revisions.latest().map_or(self.revisions, |(_, later)| later);
        end.0.get_or_init(|| Box::new((revision, Revisions::default())));
    }

    /// The body of another function that [`BottomUp`](super::BottomUp) has finished with. That covers everything
    /// that this function called at the start, except through recursion.
    pub fn finished_body(&self, function: GlobalId) -> Option<&'a Body> {
        match &self.module[function].as_function()?.definition {
            tinsmith_ir::Definition::Loaded(body) if self.progress.finished[function.as_u32() as usize] => Some(body),
            _ => None,
        }
    }

    /// How often the module referred to `function` when [`BottomUp`](super::BottomUp) started.
    pub fn reference_count(&self, function: GlobalId) -> Option<u32> {
        self.progress.references.get(function.as_u32() as usize).copied()
    }

    /// The length of the longest chain of calls that starts with `function`, counting only private functions that had
    /// one reference each when [`BottomUp`](super::BottomUp) started.
    pub fn chain_length(&self, function: GlobalId) -> u32 {
        self.progress.chain_lengths.get(function.as_u32() as usize).copied().unwrap_or(0)
    }

    /// By the index of each global, whether it is a private variable whose address is only loaded from and stored to.
    /// Empty outside [`BottomUp`](super::BottomUp).
    pub fn confined_variables(&self) -> &'a [bool] {
        &self.progress.confined
    }

    pub(super) fn reborrow(&mut self) -> FunctionUnit<'_> {
        FunctionUnit { body: self.body, analyses: self.analyses, inferred: self.inferred, ..*self }
    }
}

impl Unit for FunctionUnit<'_> {
    fn kind(&self) -> UnitKind {
        UnitKind::Function
    }

    fn subject(&self) -> Subject<'_> {
        Subject { module: self.module, function: Some(self.id), subtarget: self.subtarget }
    }

    fn print(&self) -> String {
        print::function(self.module, self.id, self.body)
    }

    fn print_module(&self) -> Result<String, Diagnostic> {
        print::module_with_body(self.module, self.id, self.body)
    }

    fn verify(&self) -> Result<(), Diagnostic> {
        verify::verify_revised_body(self.module, self.id, self.function(), self.body)
    }

    fn cfg(&self) -> Option<Cfg> {
        Some(self.body.cfg())
    }

    fn instruction_count(&self) -> Option<usize> {
        Some(self.body.all_insts().count())
    }

    fn analyses(&self) -> Option<&Analyses> {
        Some(self.analyses)
    }

    fn find_stale_analysis(&self) -> Option<&'static str> {
        self.analyses.find_stale(&*self.body)
    }

    fn invalidate(&mut self, preserved: &Preserved) {
        self.analyses.invalidate(preserved);
    }
}

/// A loop being transformed.
///
/// A pass keeps these fields true as it edits. It should not ask for the function's analyses after a change of the
/// graph: recomputing them once per loop would be quadratic.
pub struct LoopUnit<'a> {
    /// The function that the loop is in.
    pub function: FunctionUnit<'a>,
    /// The blocks, those of nested loops included. The header is first, and a block comes after its dominators.
    /// Empty once the loop no longer exists.
    pub blocks: Vec<Block>,
    /// The one block outside the loop that leads to the header, if it leads nowhere else.
    pub preheader: Option<Block>,
    /// Whether no other loop is nested in this one.
    pub is_innermost: bool,
}

impl Unit for LoopUnit<'_> {
    fn kind(&self) -> UnitKind {
        UnitKind::Loop
    }

    fn subject(&self) -> Subject<'_> {
        self.function.subject()
    }

    fn describe(&self) -> String {
        let header = self.blocks.first().map(|&header| print::block_name(self.function.body, header));
        format!("loop {} in function {}", header.as_deref().unwrap_or("<deleted>"), self.subject().name())
    }

    fn print(&self) -> String {
        self.function.print()
    }

    fn print_module(&self) -> Result<String, Diagnostic> {
        self.function.print_module()
    }

    fn verify(&self) -> Result<(), Diagnostic> {
        self.function.verify()
    }

    fn cfg(&self) -> Option<Cfg> {
        self.function.cfg()
    }

    fn exists(&self) -> bool {
        !self.blocks.is_empty()
    }

    fn analyses(&self) -> Option<&Analyses> {
        self.function.analyses()
    }

    fn invalidate(&mut self, preserved: &Preserved) {
        self.function.invalidate(preserved);
    }
}
