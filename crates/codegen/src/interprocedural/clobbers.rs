//! Tells a call which registers its callee really writes, so that values can stay in the others.
//!
//! Only a local function is looked into, since no linker can replace it. `reg-usage-propagation` takes callees first, so one
//! has been past `reg-usage-collector` by the time that its callers are allocated, unless it is recursive or lies deep.

use tinsmith_ir::GlobalId;
use tinsmith_mir::{Inst, MachineFunction, Operand, Props, SymbolTarget, Units};
use tinsmith_pass::{FnPass, Preserved};

use super::{CallGraph, ModulePass};
use crate::{Machine, MachineUnit};

/// The name of [`propagate_clobbers`].
pub(crate) const PROPAGATION: &str = "reg-usage-propagation";

/// Records in [`FunctionAbi::written`](super::FunctionAbi::written) what a local function writes. It belongs after
/// frame lowering, and no later pass may write any other register, except those that a call destroys on its way.
pub fn collect_clobbers() -> FnPass<Machine> {
    FnPass::optional("reg-usage-collector", |unit: &mut MachineUnit<'_>, _| {
        unit.abi.written = collect(unit);
        Ok(Preserved::ALL)
    })
}

/// Lets values stay in the registers that [`collect_clobbers`] finds a callee not to write. It belongs just before
/// allocation.
pub fn propagate_clobbers() -> ModulePass {
    let pass = ModulePass::optional(PROPAGATION, calls_local_function, |unit, run| {
        let narrowed = unit.functions.iter_mut().map(|held| propagate(&mut held.function, &unit.call_graph)).sum();
        run.count(PROPAGATION, "calls narrowed", narrowed);
        Ok(Preserved::CFG.if_changed(narrowed > 0))
    });
    pass.without_calls().callees_first()
}

/// The function that `inst` calls and comes back from, if it names one.
fn callee(function: &MachineFunction, inst: &Inst) -> Option<GlobalId> {
    let is_call = function.isa.is(inst, Props::CALL) && !function.isa.is(inst, Props::RETURN | Props::PSEUDO);
    let &Operand::Symbol(symbol) = inst.operands.first().filter(|_| is_call)? else { return None };
    if let SymbolTarget::Global(id) = function.symbols()[symbol].target { Some(id) } else { None }
}

/// Whether `unit` might gain by waiting for its callees.
fn calls_local_function(unit: &MachineUnit<'_>) -> bool {
    let (module, function) = (unit.module, &unit.function);
    function.insts().filter_map(|inst| callee(function, inst)).any(|callee| module[callee].linkage.is_local())
}

/// What `unit` writes, if it is a function that is looked into.
fn collect(unit: &MachineUnit<'_>) -> Option<Units> {
    let function = &unit.function;
    let is_allocated = unit.is_selected() && function.classes.is_empty();
    let is_candidate = is_allocated && unit.module[unit.id].linkage.is_local();
    let on_the_way = function.target.call_scratch().filter(|_| is_candidate && function.assemblies.is_empty())?;
    let written = |inst: &Inst| {
        // A return may load registers too, which its effects leave out.
        let restored =
            inst.operands.iter().filter_map(|it| if let Operand::Defs(set) = it { Some(set.units()) } else { None });
        // Frame lowering may need any free register to reach a slot.
        let is_final = !inst.operands.iter().any(|operand| matches!(operand, Operand::Slot(_)));
        // A jump to another function does not say what that writes.
        (is_final && !(function.isa.is(inst, Props::CALL) && function.isa.is(inst, Props::RETURN)))
            .then(|| restored.fold(function.isa.writes(inst), |all, set| all | set))
    };
    function.insts().try_fold(on_the_way, |all, inst| Some(all | written(inst)?))
}

/// Narrows what the calls of `function` destroy, before allocation, and returns how many they are.
fn propagate(function: &mut MachineFunction, graph: &CallGraph<'_>) -> usize {
    let mut narrowed = 0;
    let written_by = |function: &MachineFunction, inst: &Inst| {
        graph[graph.find(SymbolTarget::Global(callee(function, inst)?))?].abi.written
    };
    for index in 0..function.layout.len() {
        let (block, mut read_later) = (function.layout[index], Units::NONE);
        let Some(first) = function[block].insts.iter().position(|inst| written_by(function, inst).is_some()) else {
            continue;
        };
        for position in (first..function[block].insts.len()).rev() {
            let inst = &function[block].insts[position];
            let known = written_by(function, inst);
            narrowed += usize::from(known.is_some());
            // A result counts as written even if the callee leaves its argument there.
            let written = known.map(|written| written | read_later);
            read_later = function.isa.live_before(inst, read_later);
            if let Some(written) = written {
                function[block].insts[position].retain_defs(written);
            }
        }
    }
    narrowed
}
