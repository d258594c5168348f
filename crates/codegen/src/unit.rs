//! What machine passes run on.

use std::any::Any;
use std::borrow::Cow;
use std::sync::Arc;

use tinsmith_ir::graph::Cfg;
use tinsmith_ir::{Attr, Body, Diagnostic, GlobalId, Module, Value};
use tinsmith_mir::{Inst, MachineFunction, MachineTarget, SizeMode, SymbolTarget};
use tinsmith_pass::{Analyses, Level, Preserved, Subject, Unit, UnitKind};

use crate::interprocedural::FunctionAbi;
use crate::module_analysis::ModuleAnalyses;
use crate::{Advice, FramePointer, ModuleAnalysis, TargetMachine, symbol_name};

/// The level of the machine pipeline.
pub struct Machine;

impl Level for Machine {
    type Unit<'a> = MachineUnit<'a>;
}

/// One function on its way from IR to machine code.
pub struct MachineUnit<'a> {
    /// The target and its options.
    pub machine: &'a TargetMachine,
    /// The module, which is frozen.
    pub module: &'a Module,
    /// The function in the module, or for outlined code one that it may have come from.
    pub id: GlobalId,
    /// What calls of it name: `id`, unless a pass has made it.
    pub symbol: SymbolTarget,
    /// What it and its callers agree on. Module-wide passes see this in the call graph.
    pub abi: FunctionAbi,
    /// A number that no other unit has, for its local labels.
    pub number: u32,
    /// Its IR, which passes before selection may edit.
    pub body: Cow<'a, Body>,
    /// Its low-level IR, between legalisation and selection.
    pub lir: Option<crate::lir::Function>,
    /// Its machine IR, which has no blocks before selection.
    pub function: MachineFunction,
    /// The macros and constants of the module's own assembly.
    pub assembly_definitions: Option<&'a tinsmith_mc::asm::Definitions>,
    /// What [`Target::check_object`](crate::Target::check_object) has made of an earlier compilation of the module.
    pub advice: Option<&'a Advice>,
    /// Cached analyses of `function`.
    pub analyses: Analyses,
    /// `None` for a unit that was made outside the driver.
    pub(crate) module_analyses: Option<&'a ModuleAnalyses>,
}

fn frame_pointer_policy(machine: &TargetMachine, module: &Module, id: GlobalId) -> FramePointer {
    let own = module.function(id).attributes.string("frame-pointer").and_then(FramePointer::from_name);
    own.unwrap_or(machine.options().frame_pointer)
}

impl<'a> MachineUnit<'a> {
    /// Reads the body of the function `id`, ready for selection.
    pub fn new(
        machine: &'a TargetMachine,
        module: &'a Module,
        id: GlobalId,
        subtarget: Arc<dyn MachineTarget>,
    ) -> Result<Self, Diagnostic> {
        let body = module.body(id)?;
        let attributes = &module.function(id).attributes;
        let size_mode = match (attributes.has(Attr::MinSize), attributes.has(Attr::OptSize)) {
            (true, _) => SizeMode::Smallest,
            (false, true) => SizeMode::Small,
            (false, false) => SizeMode::Speed,
        };
        let mut function = MachineFunction::new(subtarget, size_mode);
        let policy = frame_pointer_policy(machine, module, id);
        let makes_calls =
            || body.all_insts().filter_map(|inst| body.as_call(inst)).any(|call| call.intrinsic.is_none());
        function.frame.wants_frame_pointer = policy.is_kept(makes_calls);
        function.frame.reserves_frame_pointer = matches!(policy, FramePointer::Reserved | FramePointer::NonLeaf);
        Ok(Self::from_parts(machine, module, id, body, function))
    }

    /// When the function must keep a frame pointer.
    pub fn frame_pointer_policy(&self) -> FramePointer {
        frame_pointer_policy(self.machine, self.module, self.id)
    }

    pub(crate) fn from_parts(
        machine: &'a TargetMachine,
        module: &'a Module,
        id: GlobalId,
        body: Cow<'a, Body>,
        function: MachineFunction,
    ) -> Self {
        Self {
            machine,
            module,
            id,
            symbol: SymbolTarget::Global(id),
            abi: FunctionAbi::declared(module, id),
            number: id.as_u32(),
            body,
            lir: None,
            function,
            assembly_definitions: None,
            advice: None,
            analyses: Analyses::default(),
            module_analyses: None,
        }
    }

    /// The analysis `A` of the module, which all its functions share.
    pub fn module_analysis<A: ModuleAnalysis>(&self) -> Arc<A> {
        match self.module_analyses {
            Some(cache) => cache.get(self.machine, self.module),
            None => Arc::new(A::compute(self.machine, self.module)),
        }
    }

    /// For a variable that lies at a known distance after another or is such an anchor itself: the anchor, and the distance.
    pub fn anchors(&self) -> impl Fn(GlobalId) -> Option<(GlobalId, u16)> + use<> {
        let found = self.module_analysis::<crate::driver::SectionAnchors>();
        move |variable| found.anchors[variable]
    }

    /// Whether a pass has made this function, so that [`id`](Self::id) is only where it came from.
    pub fn is_added(&self) -> bool {
        self.symbol != SymbolTarget::Global(self.id)
    }

    /// Whether instructions have been selected.
    pub fn is_selected(&self) -> bool {
        !self.function.layout.is_empty()
    }

    /// An error that names the function, and points at the IR instruction `origin` or else at the function.
    #[cold]
    pub fn error(&self, origin: u32, message: impl std::fmt::Display) -> Diagnostic {
        let global = &self.module[self.id];
        let source = self.function.source_of(origin).filter(|&source| (source as usize) < self.body.value_count());
        let inst = source.map(|source| (&*self.body, Value::from_u32(source)));
        self.module.error_in(self.id, inst, format!("in function '{}': {message}", global.name))
    }

    pub(crate) fn verify_lir(&self, lir: &crate::lir::Function) -> Result<(), Diagnostic> {
        lir.verify().map_err(|fault| self.error(Inst::NO_ORIGIN, format_args!("bad low-level IR: {fault}")))
    }

    /// Verifies machine code that is about to be emitted.
    pub(crate) fn verify_finished(&self) -> Result<(), Diagnostic> {
        tinsmith_mir::verify_finished(&self.function, self.module)
            .map_err(|fault| bad_code(self.module, self.id, &fault).into_internal())
    }
}

/// The text of `function` if it has been selected, and otherwise of `body`.
pub(crate) fn print_function(
    module: &Module,
    id: GlobalId,
    symbol: SymbolTarget,
    function: &MachineFunction,
    body: Option<&Body>,
) -> String {
    let code = || tinsmith_mir::text::print(function, module, id);
    match body {
        Some(body) if function.layout.is_empty() => tinsmith_ir::print::function(module, id, body),
        _ if symbol == SymbolTarget::Global(id) => code(),
        _ => format!("; {}, which comes from\n{}", symbol_name(module, symbol), code()),
    }
}

/// Verifies `function` if it has been selected, and otherwise `body`.
pub(crate) fn verify_code(
    module: &Module,
    id: GlobalId,
    function: &MachineFunction,
    body: Option<&Body>,
) -> Result<(), Diagnostic> {
    match body {
        Some(body) if function.layout.is_empty() => tinsmith_ir::verify::verify_body(module, id, body),
        _ => tinsmith_mir::verify(function, module).map_err(|fault| bad_code(module, id, &fault)),
    }
}

fn bad_code(module: &Module, id: GlobalId, fault: &str) -> Diagnostic {
    module.error_in(id, None, format!("in function '{}': bad machine code: {fault}", module[id].name))
}

impl Unit for MachineUnit<'_> {
    fn kind(&self) -> UnitKind {
        UnitKind::Machine
    }

    fn subject(&self) -> Subject<'_> {
        Subject { module: self.module, function: Some(self.id), subtarget: Some(&*self.function.target as &dyn Any) }
    }

    fn print(&self) -> String {
        match &self.lir {
            Some(lir) => format!("function {}\n{lir}", self.module.symbol_name(self.id)),
            None => print_function(self.module, self.id, self.symbol, &self.function, Some(&self.body)),
        }
    }

    fn is_machine_code(&self) -> bool {
        self.is_selected()
    }

    fn verify(&self) -> Result<(), Diagnostic> {
        if let Some(lir) = &self.lir {
            return self.verify_lir(lir);
        }
        verify_code(self.module, self.id, &self.function, Some(&self.body))
    }

    fn find_stale_analysis(&self) -> Option<&'static str> {
        self.analyses.find_stale(&self.function)
    }

    fn cfg(&self) -> Option<Cfg> {
        self.is_selected().then(|| self.function.cfg())
    }

    fn instruction_count(&self) -> Option<usize> {
        let count = self.function.layout.iter().map(|&block| self.function[block].insts.len()).sum();
        self.is_selected().then_some(count)
    }

    fn analyses(&self) -> Option<&Analyses> {
        Some(&self.analyses)
    }

    fn invalidate(&mut self, preserved: &Preserved) {
        self.analyses.invalidate(preserved);
    }
}
