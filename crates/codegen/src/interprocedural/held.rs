//! What a module-wide pass is given of the functions that it holds.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use tinsmith_ir::graph::Cfg;
use tinsmith_ir::{Body, Diagnostic, GlobalId, Module};
use tinsmith_mir::outline::Position;
use tinsmith_mir::{Block, MachineFunction, SymbolTarget};
use tinsmith_pass::{Preserved, Subject, Unit, UnitKind};

use super::{CallGraph, FunctionAbi};
use crate::unit::{print_function, verify_code};
use crate::{MachineUnit, TargetMachine, symbol_name};

/// What is kept of a [`MachineUnit`] while it waits. It has no cached analyses, so it may go to another thread.
pub struct HeldFunction<'a> {
    /// As [`MachineUnit::id`].
    pub id: GlobalId,
    /// As [`MachineUnit::symbol`].
    pub symbol: SymbolTarget,
    /// As [`MachineUnit::abi`].
    pub abi: FunctionAbi,
    /// Its IR, unless [that was freed](super::ModulePass::without_ir) or a pass made the function.
    pub body: Option<Cow<'a, Body>>,
    /// Its machine IR, which has no blocks before selection.
    pub function: MachineFunction,
}

impl<'a> HeldFunction<'a> {
    pub(crate) fn new(unit: MachineUnit<'a>, needs_ir: bool) -> Self {
        let MachineUnit { id, symbol, abi, body, function, module, .. } = unit;
        // Debug information, labels, errors in assembly and exception tables all go back to the IR.
        let is_needed = needs_ir
            || function.layout.is_empty()
            || !module[id].attachments.is_empty()
            || !body.labels().is_empty()
            || !function.assemblies.is_empty()
            || module.function(id).personality.is_some();
        Self { id, symbol, abi, body: is_needed.then_some(body), function }
    }

    pub(crate) fn into_unit(self, machine: &'a TargetMachine, module: &'a Module) -> MachineUnit<'a> {
        let body = self.body.unwrap_or_else(|| Cow::Owned(Body::new(&[])));
        let unit = MachineUnit::from_parts(machine, module, self.id, body, self.function);
        MachineUnit { symbol: self.symbol, number: number_of(module, self.id, self.symbol), abi: self.abi, ..unit }
    }
}

/// The [`MachineUnit::number`] of the function `symbol`, which is or came from `id`.
pub(crate) fn number_of(module: &Module, id: GlobalId, symbol: SymbolTarget) -> u32 {
    match symbol {
        SymbolTarget::Outlined(number, _) => module.global_count() as u32 + number,
        _ => id.as_u32(),
    }
}

/// `held` in groups, each after those that it calls directly, except that the last has all that is left.
pub(crate) fn in_call_order(held: Vec<HeldFunction<'_>>) -> Vec<Vec<HeldFunction<'_>>> {
    /// Each costs a call graph, and little is known of a function with this many calls beneath it.
    const MOST_GROUPS: usize = 4;
    let indices: FxHashMap<_, _> = held.iter().enumerate().map(|(index, it)| (it.symbol, index)).collect();
    let named =
        |index: usize| held[index].function.symbols().values().filter_map(|it| indices.get(&it.target).copied());
    let mut depths = vec![None; held.len()];
    for members in tinsmith_ir::graph::components(held.len(), named) {
        let below = members.iter().flat_map(|&member| named(member)).filter_map(|callee| depths[callee]).max();
        let depth = below.map_or(0, |below: usize| (below + 1).min(MOST_GROUPS - 1));
        members.iter().for_each(|&member| depths[member] = Some(depth));
    }
    let mut groups: Vec<_> = (0..MOST_GROUPS).map(|_| Vec::new()).collect();
    held.into_iter().zip(depths).for_each(|(function, depth)| groups[depth.unwrap_or(0)].push(function));
    groups
}

/// A local function that a pass makes. It goes through the passes that follow, and has debug information only if its code
/// is `borrowed`.
pub struct NewFunction {
    /// Its code, which must be as far along as that of the held functions.
    pub function: MachineFunction,
    /// A function that it came from. Errors name that, and predicates see its attributes.
    pub origin: GlobalId,
    /// Where it must lie. Only one function can lie before another.
    pub position: Position<GlobalId>,
    /// The blocks at which it may be entered, its first among them. [`SymbolTarget::Outlined`] numbers them.
    pub entries: Vec<Block>,
}

/// The functions that a pass holds, all at the pass's place in the pipeline.
pub struct MachineModule<'a> {
    /// The target and its options.
    pub machine: &'a TargetMachine,
    /// The module, which is frozen.
    pub module: &'a Module,
    /// The functions that the pass wanted, in source order.
    pub functions: Box<[HeldFunction<'a>]>,
    /// These and all the others.
    pub call_graph: CallGraph<'a>,
    pub(crate) added: Vec<NewFunction>,
    /// The number of the first of `added`; `None` if the output has no form for them.
    pub(crate) first_number: Option<u32>,
}

impl MachineModule<'_> {
    /// The number in the [`SymbolTarget::Outlined`] of the function that is added next. There is none if the output is
    /// machine IR, whose text can hold only the functions of the module.
    pub fn next_number(&self) -> Option<u32> {
        Some(self.first_number? + self.added.len() as u32)
    }

    /// Adds a function, and returns the symbol of its first entry.
    pub fn add_function(&mut self, new: NewFunction) -> Result<SymbolTarget, Diagnostic> {
        let Some(number) = self.next_number() else {
            return Err(Diagnostic::new("a function that a pass has added cannot be written as machine IR", None));
        };
        if new.entries.is_empty() || new.entries.first() != new.function.layout.first() || new.entries.len() > 256 {
            return Err(Diagnostic::internal("a new function needs 1 to 256 entries, from its first block on", None));
        }
        self.added.push(new);
        Ok(SymbolTarget::Outlined(number, 0))
    }

    /// The held functions and then the added ones.
    fn all(&self) -> impl Iterator<Item = (GlobalId, SymbolTarget, &MachineFunction, Option<&Body>)> {
        let held = self.functions.iter().map(|it| (it.id, it.symbol, &it.function, it.body.as_deref()));
        let numbered = self.added.iter().zip(self.first_number.unwrap_or(0)..);
        held.chain(numbered.map(|(it, number)| (it.origin, SymbolTarget::Outlined(number, 0), &it.function, None)))
    }
}

impl Unit for MachineModule<'_> {
    fn kind(&self) -> UnitKind {
        UnitKind::MachineModule
    }

    fn subject(&self) -> Subject<'_> {
        Subject { module: self.module, function: None, subtarget: None }
    }

    fn print(&self) -> String {
        self.print_functions().into_iter().map(|(_, text)| text).collect::<Vec<_>>().join("\n")
    }

    fn print_functions(&self) -> Vec<(String, String)> {
        let print = |(id, symbol, function, body)| {
            let name = match symbol {
                SymbolTarget::Global(id) => self.module[id].name.clone(),
                _ => symbol_name(self.module, symbol),
            };
            (name, print_function(self.module, id, symbol, function, body))
        };
        self.all().map(print).collect()
    }

    fn is_machine_code(&self) -> bool {
        self.functions.iter().all(|held| !held.function.layout.is_empty())
    }

    fn verify(&self) -> Result<(), Diagnostic> {
        self.all().try_for_each(|(id, _, function, body)| verify_code(self.module, id, function, body))
    }

    fn cfg(&self) -> Option<Cfg> {
        None
    }

    fn instruction_count(&self) -> Option<usize> {
        self.is_machine_code().then(|| self.all().map(|(_, _, function, _)| function.insts().count()).sum())
    }

    fn invalidate(&mut self, _: &Preserved) {}
}
