//! `machine-outliner`: outlines from all the functions of a module at once.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tinsmith_ir::{Attr, Body, GlobalId, Linkage, Module, Value};
use tinsmith_mir::outline::{self, Linking, Outlined};
use tinsmith_mir::trail::Borrowed;
use tinsmith_mir::{Inst, MachineFunction, SymbolTarget};
use tinsmith_pass::{PassResult, Preserved, Run};

use super::{MachineModule, ModulePass, NewFunction};
use crate::MachineUnit;

const NAME: &str = "machine-outliner";

/// Lets code that a function shares with others go into functions of its own. It belongs after frame lowering.
pub fn outliner() -> ModulePass {
    ModulePass::optional(NAME, is_candidate, outline).without_calls().without_ir()
}

fn is_candidate(unit: &MachineUnit<'_>) -> bool {
    let function = unit.module.function(unit.id);
    // Code in a section of the user's may have to run when no other can.
    let is_ordinary = !unit.module[unit.id].is_placed()
        // An outlined function has no mark at its entries, which a linker's veneer may reach indirectly.
        && !function.attributes.is_on("branch-target-enforcement")
        && !function.attributes.has(Attr::NoOutline)
        && function.attributes.string("nooutline").is_none();
    // What a pass has made may have several entries, which only its own blocks can be.
    is_ordinary && !unit.is_added() && unit.function.target.outlining().is_some()
}

fn outline(unit: &mut MachineModule<'_>, run: &Run) -> PassResult {
    let (module, Some(first_number)) = (unit.module, unit.next_number()) else { return Ok(Preserved::ALL) };
    let (mut groups, mut by_subtarget) = (Vec::<(Vec<_>, Vec<&mut MachineFunction>)>::new(), FxHashMap::default());
    for held in &mut unit.functions {
        let group = *by_subtarget.entry(Arc::as_ptr(&held.function.target).addr()).or_insert_with(|| {
            groups.push(Default::default());
            groups.len() - 1
        });
        groups[group].0.push((held.id, held.body.as_deref()));
        groups[group].1.push(&mut held.function);
    }
    let mut made = Vec::new();
    for (sources, mut functions) in groups {
        let ids: Vec<_> = sources.iter().map(|source| source.0).collect();
        let symbols = Symbols { module, ids: &ids, has_own_sections: unit.machine.options().function_sections };
        for Outlined { mut function, position, donor, entries } in
            outline::outline(&mut functions, first_number + made.len() as u32, &symbols)
        {
            borrow_locations(&mut function, sources[donor].0, sources[donor].1);
            let position = position.map(|index| sources[index].0);
            made.push(NewFunction {
                function,
                origin: position.neighbour().unwrap_or(sources[0].0),
                position,
                entries,
            });
        }
    }
    let count = made.len();
    for function in made {
        unit.add_function(function)?;
    }
    run.count(NAME, "functions made", count);
    Ok(Preserved::NONE.if_changed(count > 0))
}

struct Symbols<'a> {
    module: &'a Module,
    /// The functions that are outlined from, in ascending order.
    ids: &'a [GlobalId],
    has_own_sections: bool,
}

impl Linking for Symbols<'_> {
    /// A linker turns a branch to a missing weak function into nothing, which is right only for a call.
    fn may_jump_to(&self, callee: SymbolTarget) -> bool {
        !matches!(callee, SymbolTarget::Global(id) if self.module[id].linkage == Linkage::ExternWeak)
    }

    fn index_of(&self, symbol: SymbolTarget) -> Option<usize> {
        if let SymbolTarget::Global(id) = symbol { self.ids.binary_search(&id).ok() } else { None }
    }

    fn may_precede(&self, index: usize) -> bool {
        let (id, module) = (self.ids[index], self.module);
        let is_word_aligned = module[id].align.is_none_or(|align| align.bytes() <= 4);
        !self.is_exported(index) && module[id].comdat.is_none() && is_word_aligned && !super::has_prefix(module, id)
    }

    fn is_exported(&self, index: usize) -> bool {
        !self.module[self.ids[index]].linkage.is_local()
    }

    fn drops_functions(&self) -> bool {
        self.has_own_sections
    }

    fn is_cheap_to_keep(&self, symbol: SymbolTarget) -> bool {
        matches!(symbol, SymbolTarget::Global(id) if crate::driver::clusters::is_small_and_plain(self.module, id))
    }
}

/// Turns the origins of `function`, which are in the `body` of `donor`, into locations of its own.
fn borrow_locations(function: &mut MachineFunction, donor: GlobalId, body: Option<&Body>) {
    let mut locations = Vec::new();
    for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
        let origin = std::mem::replace(&mut inst.origin, Inst::NO_ORIGIN);
        if let Some(body) = body.filter(|body| (origin as usize) < body.value_count()) {
            inst.origin = locations.len() as u32;
            locations.push(body.debug_location(Value::from_u32(origin)));
        }
    }
    function.borrowed = body.map(|_| Box::new(Borrowed { function: donor, locations }));
}
