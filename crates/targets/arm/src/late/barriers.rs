//! Removes a barrier that repeats the one before it with no access between them.

use tinsmith_mir::{MachineFunction, Props};

use crate::isa::{ISA, op};

/// Runs the pass.
pub fn remove_repeated_barriers(function: &mut MachineFunction) -> usize {
    let mut removed = 0;
    for block in function.blocks.values_mut().filter(|block| block.insts.iter().any(|inst| inst.opcode == op::DMB)) {
        let mut in_force = None;
        block.insts.retain(|inst| {
            if inst.opcode == op::DMB && !inst.is_predicated() {
                let is_repeat = in_force.replace(inst.operands[0]) == Some(inst.operands[0]);
                removed += usize::from(is_repeat);
                return !is_repeat;
            } else if ISA.is(inst, Props::LOAD | Props::STORE | Props::CALL | Props::SIDE_EFFECT) {
                in_force = None;
            }
            true
        });
    }
    removed
}
