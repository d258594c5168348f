//! The call graph of the functions that go into the object, with a record of each.
//!
//! Edges are direct calls. Any other call (through a pointer, from assembly, or by way of a function outside the
//! module) can reach only a function whose address escapes. A function that has no instructions yet shows no tail calls
//! and no calls of the run-time library, whose functions therefore always escape.

use std::ops::Index;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use tinsmith_ir::collections::Grouped;
use tinsmith_ir::{Constant, ConstantKind, Diagnostic, GlobalId, Module, runtime_names};
use tinsmith_mir::SymbolTarget;

use super::FunctionAbi;
use super::summary::Summary;
use crate::{RelocationModel, TargetMachine};

/// A node of a [`CallGraph`]. They are in source order, and those that passes have added come last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "function");

/// A direct call of a function of the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// What is called.
    pub callee: FunctionId,
    /// Whether the caller's frame is gone by the time that the callee runs.
    pub is_tail: bool,
}

/// What is known of a function, at the place in the pipeline that it has reached.
#[derive(Clone, Debug)]
pub struct FunctionRecord {
    /// Its name.
    pub symbol: SymbolTarget,
    /// What it and its callers agree on.
    pub abi: FunctionAbi,
    /// Whether it may be entered other than by a [`Call`] of this graph that agrees with its declaration: it is visible
    /// outside the module or has a section of the user's, or code, data or assembly has its address.
    pub address_escapes: bool,
    /// Whether a linker or a loader may send its calls to another definition.
    pub is_replaceable: bool,
    /// One for each call of a function of the module, in order.
    pub calls: Vec<Call>,
    /// The other symbols that it calls, aliases among them.
    pub external_calls: Vec<SymbolTarget>,
    /// Whether it calls something that has no symbol: a pointer, or a helper by its number.
    pub has_indirect_calls: bool,
    /// Whether it has inline assembly, which may make calls too.
    pub has_assembly: bool,
    /// The bytes that it takes from the stack itself, if it has been emitted and that is a constant.
    pub frame_size: Option<u32>,
}

/// A strongly connected component: functions that can all reach each other by direct calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scc {
    /// Its members, in source order.
    pub functions: Vec<FunctionId>,
    /// False for a lone function that does not call itself.
    pub is_recursive: bool,
}

/// Every function that goes into the object, whether or not the pass was given it. It shows the module as it was when
/// the pass began.
pub struct CallGraph<'a> {
    module: &'a Module,
    records: PrimaryMap<FunctionId, FunctionRecord>,
    /// By [`MachineUnit::number`](crate::MachineUnit::number).
    ids: Vec<PackedOption<FunctionId>>,
    callers: Grouped<FunctionId>,
}

impl<'a> CallGraph<'a> {
    /// Builds the graph from `summaries`, among which a later one of a function outdates an earlier one.
    pub(crate) fn new(machine: &TargetMachine, module: &'a Module, summaries: &[Summary]) -> Result<Self, Diagnostic> {
        let mut latest = vec![None; summaries.iter().map(|it| it.number as usize + 1).max().unwrap_or(0)];
        summaries.iter().for_each(|summary| latest[summary.number as usize] = Some(summary));
        let is_shared = machine.options().relocation_model == RelocationModel::Pic;
        let mut records = PrimaryMap::new();
        let mut add = |summary: &Summary| {
            let global = if let SymbolTarget::Global(id) = summary.symbol { Some(&module[id]) } else { None };
            let references = summary.references.as_ref();
            records.push(FunctionRecord {
                symbol: summary.symbol,
                abi: summary.abi,
                address_escapes: references.is_none()
                    || global.is_some_and(|global| !global.linkage.is_local() || global.is_placed()),
                is_replaceable: global.is_some_and(|it| it.linkage.is_weak() || (is_shared && !it.is_dso_local())),
                calls: Vec::new(),
                external_calls: Vec::new(),
                has_indirect_calls: references.is_none_or(|references| references.has_indirect_calls),
                has_assembly: references.is_none_or(|references| references.has_assembly),
                frame_size: summary.frame_size,
            })
        };
        let ids = latest.iter().map(|summary| summary.map(&mut add).into()).collect();
        let mut graph = Self { module, records, ids, callers: Grouped::new() };
        graph.add_calls(latest.into_iter().flatten());
        if summaries.iter().any(|summary| summary.references.is_some()) {
            let in_code = summaries.iter().flat_map(|summary| &summary.references).flat_map(|it| &it.addresses);
            let elsewhere = used_outside_code(module)?.into_iter().map(SymbolTarget::Global);
            for symbol in in_code.copied().chain(elsewhere) {
                let owner =
                    if let SymbolTarget::BlockAddress(id, _) = symbol { SymbolTarget::Global(id) } else { symbol };
                if let Some(function) = graph.find(owner) {
                    graph.records[function].address_escapes = true;
                }
            }
        }
        Ok(graph)
    }

    fn add_calls<'s>(&mut self, summaries: impl Iterator<Item = &'s Summary>) {
        let mut reversed = Vec::new();
        for (caller, summary) in self.records.keys().zip(summaries) {
            for &(symbol, is_tail) in summary.references.iter().flat_map(|references| &references.calls) {
                let Some(callee) = self.find(symbol) else {
                    self.records[caller].external_calls.push(symbol);
                    continue;
                };
                self.records[caller].calls.push(Call { callee, is_tail });
                reversed.push((callee.as_u32(), caller));
            }
        }
        self.callers = Grouped::from_pairs(self.records.len(), &reversed);
    }

    /// The function that a call of `symbol` enters, if the object defines it.
    pub fn find(&self, symbol: SymbolTarget) -> Option<FunctionId> {
        let number = match symbol {
            SymbolTarget::Global(id) => id.index(),
            SymbolTarget::Runtime(name) => self.module.find(name)?.index(),
            SymbolTarget::Outlined(number, _) => self.module.global_count() + number as usize,
            SymbolTarget::BlockAddress(..) => return None,
        };
        self.ids.get(number)?.expand()
    }

    /// Every function with its record.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = (FunctionId, &FunctionRecord)> {
        self.records.iter()
    }

    /// The caller of each direct call of `function`, in order.
    pub fn callers(&self, function: FunctionId) -> &[FunctionId] {
        &self.callers[function.index()]
    }

    /// The strongly connected components, each after all those that it calls.
    pub fn sccs(&self) -> Vec<Scc> {
        let callees = |index| self[FunctionId::new(index)].calls.iter().map(|call| call.callee.index());
        let scc = |mut members: Vec<usize>| {
            members.sort_unstable();
            let is_recursive = members.len() > 1 || callees(members[0]).any(|callee| callee == members[0]);
            Scc { is_recursive, functions: members.into_iter().map(FunctionId::new).collect() }
        };
        tinsmith_ir::graph::components(self.records.len(), callees).into_iter().map(scc).collect()
    }
}

impl Index<FunctionId> for CallGraph<'_> {
    type Output = FunctionRecord;

    fn index(&self, function: FunctionId) -> &FunctionRecord {
        &self.records[function]
    }
}

/// The globals that data, aliases, the module's assembly or code generation itself may refer to.
pub(super) fn used_outside_code(module: &Module) -> Result<Vec<GlobalId>, Diagnostic> {
    let mut used: Vec<GlobalId> = runtime_names::named_in_assembly(module).filter_map(|it| module.find(it)).collect();
    used.extend(runtime_names::named_in(module)?.iter().filter_map(|name| module.find(name)));
    for (id, global) in module.globals() {
        let Some(function) = global.as_function() else {
            module.visit_references(id, |other, _| used.push(other))?;
            continue;
        };
        used.extend(runtime_names::is_runtime_symbol(module, id).then_some(id));
        for constant in [&function.personality, &function.prefix, &function.prologue].into_iter().flatten() {
            constant.walk(&mut |inner: &Constant| {
                if let ConstantKind::Global(other) = inner.kind {
                    used.push(other);
                }
            });
        }
    }
    Ok(used)
}
