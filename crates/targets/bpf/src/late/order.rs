//! Makes the unequal side of a test in a loop the fall-through, after the blocks have been placed.
//!
//! The verifier takes the fall-through first, and drops a later path only if an earlier one got to the same place knowing
//! less. Equality tells it the most. If that side comes first, no path that it finds covers the other side, which is then
//! walked to the end of the loop from every iteration.

use tinsmith_ir::collections::sized;
use tinsmith_mir::{Block, MachineFunction, Props};
use tinsmith_pass::Analyses;

use crate::isa::{self, Family, ISA, jump_target};

/// The most blocks that are moved out of the way of one branch.
const MOST_MOVED: usize = 4;

/// Runs the pass. Each change costs at most one jump.
pub fn put_unequal_first(function: &mut MachineFunction, analyses: &mut Analyses) -> usize {
    if function.layout.len() < 4 {
        return 0;
    }
    let loops = analyses.loops(function);
    if loops.is_empty() {
        return 0;
    }
    let mut positions = sized::<Block, usize>(function.blocks.len());
    function.layout.iter().enumerate().for_each(|(position, &block)| positions[block] = position);
    let (mut layout, mut moved) = (Vec::with_capacity(function.layout.len()), Vec::new());
    let mut rest = function.layout.as_slice();
    while let [block, later @ ..] = rest {
        layout.push(*block);
        rest = later;
        let Some((own, [equal, unequal])) = loops.innermost(*block).zip(sides(function, *block)) else { continue };
        let Some(count @ 1..=MOST_MOVED) = positions[unequal].checked_sub(positions[*block] + 1) else { continue };
        // Work makes the verifier forget more than the test has told it.
        let works = |&block: &Block| function[block].insts.iter().any(|inst| ISA.is(inst, Props::CALL | Props::STORE));
        if later[0] == equal
            && loops.contains(own, equal)
            && loops.contains(own, unequal)
            && !later[..count].iter().any(works)
        {
            moved.extend_from_slice(&later[..count]);
            rest = &later[count..];
        }
    }
    let changes = moved.len();
    layout.append(&mut moved);
    function.layout = layout;
    changes
}

/// Where `block` goes if the operands of its test are equal, and if they are not.
fn sides(function: &MachineFunction, block: Block) -> Option<[Block; 2]> {
    let [.., test, jump] = &function[block].insts[..] else { return None };
    let (taken, other) = (test.operands.get(2)?.block()?, jump_target(jump)?);
    match Family::of(test.opcode)?.0 {
        // That is mostly a test of a pointer or a status, which says nothing about the numbers in the loop.
        _ if test.operands[1].imm() == Some(0) => None,
        isa::JEQ => Some([taken, other]),
        isa::JNE => Some([other, taken]),
        _ => None,
    }
}
