//! `machine-outliner`: outlines from all the functions of a module at once.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tinsmith_ir::{Attr, Body, GlobalId, Linkage, Value};
use tinsmith_mir::outline::{self, Outlined};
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
    // A linker turns a branch to a missing weak function into nothing, which is right only for a call.
    let may_jump_to = |callee| !matches!(callee, SymbolTarget::Global(id) if module[id].linkage == Linkage::ExternWeak);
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
        for Outlined { mut function, owner, donor, entries } in
            outline::outline(&mut functions, first_number + made.len() as u32, &may_jump_to)
        {
            borrow_locations(&mut function, sources[donor].0, sources[donor].1);
            made.push(NewFunction {
                function,
                origin: sources[owner.unwrap_or(0)].0,
                follows_origin: owner.is_some(),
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
