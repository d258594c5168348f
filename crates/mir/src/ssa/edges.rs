//! Makes the one constant that an edge gives a phi ahead of the branch, so that the edge needs no block and no jump.
//!
//! The other way out of the branch pays an instruction, so this is for code that should be small.

use cranelift_entity::SecondaryMap;
use tinsmith_ir::collections::sized;

use crate::{Block, MachineFunction, Operand, Props};

/// The most inputs that a phi may have for its edges to be looked at, which keeps the pass linear.
const MOST_INPUTS: usize = 64;

/// Runs the pass.
pub fn hoist_edge_constants(function: &mut MachineFunction) -> usize {
    let mut entries = sized::<Block, u32>(function.blocks.len());
    function.layout.iter().flat_map(|&block| function.successors(block)).for_each(|block| entries[block] += 1);
    let mut changes = 0;
    for index in 0..function.layout.len() {
        let block = function.layout[index];
        if let Some((edge, join)) = find_edge(function, block, &entries) {
            let constant = std::mem::take(&mut function[edge].insts).swap_remove(0);
            let position = super::constants::before_flags(function, block);
            function[block].insts.insert(position, constant);
            function.map_successors(block, |successor| if successor == edge { join } else { successor });
            let inputs = function[join].insts[0].operands.iter_mut();
            inputs.filter(|input| **input == Operand::Block(edge)).for_each(|input| *input = Operand::Block(block));
            changes += 1;
        }
    }
    function.layout.retain(|&block| !function.blocks[block].insts.is_empty());
    changes
}

/// A successor of `block` that only makes a constant for the one phi of the block that it jumps to, and that block.
fn find_edge(function: &MachineFunction, block: Block, entries: &SecondaryMap<Block, u32>) -> Option<(Block, Block)> {
    let isa = function.isa;
    let [test, jump] = function.terminators(block) else { return None };
    if function.successors(block).count() != 2 || isa.is(test, Props::SIDE_EFFECT) || !isa.is(jump, Props::BRANCH) {
        return None;
    }
    function.successors(block).find_map(|edge| {
        let [constant, _] = function[edge].insts.as_slice() else { return None };
        let join = function.final_jump(edge)?;
        let is_edge = entries[edge] == 1 && function[edge].address_taken.is_none() && function.phi_count(join) == 1;
        let fits =
            is_edge && entries[join] as usize <= MOST_INPUTS && function.successors(block).all(|other| other != join);
        (fits && isa.is_pure(constant) && constant.uses().next().is_none()).then_some((edge, join))
    })
}
