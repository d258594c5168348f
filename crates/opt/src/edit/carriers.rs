//! Carries values from block to block in stack slots while a pass copies and rewires those blocks, and then restores SSA form.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;
use tinsmith_ir::{Block, Body, Builder, Module, Use, Value};
use tinsmith_pass::Preserved;
use tinsmith_pass::ir::FunctionUnit;

use super::edges::{Blocks, remove_unreachable};
use super::promote::{block_of_use, demote_uses, repair};
use super::{Values, insertion_point, new_slot};

#[derive(Default)]
pub struct Carriers {
    slots: Vec<Value>,
    is_slot: EntitySet<Value>,
    /// The slot of each value that has one.
    by_value: FxHashMap<Value, Value>,
}

impl Carriers {
    pub fn is_slot(&self, value: Value) -> bool {
        self.is_slot.contains(value)
    }

    fn add(&mut self, slot: Value) {
        self.slots.push(slot);
        self.is_slot.insert(slot);
    }

    /// Makes the values of `block` that are used elsewhere reach those uses through slots.
    pub fn export_values(&mut self, module: &Module, body: &mut Body, block: Block) {
        for inst in body.insts(block).collect::<Values>() {
            let outside: Vec<Use> = body.uses(inst).filter(|&site| block_of_use(body, site) != block).collect();
            if !outside.is_empty() {
                let (slot, end) = (demote_uses(module, body, inst, &outside), body.terminator(block));
                Builder::before(module, body, end).store(inst, slot, Default::default());
                self.add(slot);
                self.by_value.insert(inst, slot);
            }
        }
    }

    /// Replaces the phis of `block` by loads of slots that its predecessors store to. None of those may end in a call.
    pub fn demote_phis(&mut self, module: &Module, body: &mut Body, block: Block) {
        let start = insertion_point(body, block);
        for phi in body.phis(block).collect::<Values>() {
            let (ty, sources) = (body.ty(phi), Blocks::from_slice(body.targets(phi)));
            let slot = new_slot(module, body, ty, Default::default());
            for (index, from) in sources.into_iter().enumerate() {
                let (input, end) = (body.operands(phi)[index], body.terminator(from));
                Builder::before(module, body, end).store(input, slot, Default::default());
            }
            let load = Builder::before(module, body, start).load(ty, slot, Default::default());
            body.replace(phi, load);
            self.add(slot);
        }
    }

    /// Removes the blocks that can no longer be reached, and promotes the slots.
    pub fn finish(mut self, unit: &mut FunctionUnit<'_>) {
        unit.analyses.invalidate(&Preserved::NONE);
        let cfg = unit.analyses.cfg(unit.body);
        unit.analyses.invalidate(&Preserved::NONE.if_changed(remove_unreachable(unit.module, unit.body, &cfg) > 0));
        let (cfg, dominators) = (unit.analyses.cfg(unit.body), unit.analyses.dominators(unit.body));
        // A slot goes with its last user, if those were all in unreachable blocks.
        self.slots.retain(|&slot| unit.body.block_of(slot).is_some());
        repair(unit.module, unit.body, &cfg, &dominators, &self.slots, Some(&self.by_value));
    }
}
