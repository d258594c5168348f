//! Brings a function that was read from an older version of the text form up to date.
//!
//! | Version | Changes |
//! |---|---|
//! | 2 | Statements, landing pads and provenances are operands of their own kinds, where they were immediates. Calls and statements name every register that they destroy, where they named only those that were allocated then |
//! | 3 | An invoke ends its block and has an edge to where the unwinder resumes, which was just behind it |

use crate::{MachineFunction, Opcode, Operand};

pub(super) fn upgrade(function: &mut MachineFunction, version: u32) {
    if version < 2 {
        for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
            if let (Opcode::INLINE_ASM | Opcode::INLINE_ASM_BRANCH, [first, ..]) = (inst.opcode, &mut inst.operands[..])
                && let Operand::Imm(index) = *first
            {
                *first = Operand::Assembly(index as u32);
            }
        }
    }
    function.target.clone().upgrade(function, version);
}
