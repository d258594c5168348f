//! Orders the blocks for the verifier, ahead of their placement.
//!
//! The verifier takes the fall-through of a branch first, and drops a later path if an earlier one reached the same
//! place knowing less. The side of a branch that does work usually ends up knowing less than the side that skips it, so
//! it must come first. The other way round, a run of such branches is walked in every combination.

use cranelift_entity::SecondaryMap;
use tinsmith_mir::{Block, MachineFunction};

use crate::isa::jump_target;

/// Moves each block that is only an edge round some work to just before where it leads.
pub fn put_work_first(function: &mut MachineFunction) -> usize {
    if function.layout.len() < 4 {
        return 0;
    }
    let (mut entries, mut ranks) = (SecondaryMap::<Block, u32>::new(), SecondaryMap::<Block, usize>::new());
    for (position, &block) in function.layout.iter().enumerate() {
        ranks[block] = 2 * position + 1;
        function.successors(block).for_each(|successor| entries[successor] += 1);
    }
    let mut moved = 0;
    for &block in &function.layout {
        let mut successors = function.successors(block);
        let (Some(first), Some(second), None) = (successors.next(), successors.next(), successors.next()) else {
            continue;
        };
        let (skip, join, work) = match (skips_to(function, first), skips_to(function, second)) {
            (Some(join), None) => (first, join, second),
            (None, Some(join)) => (second, join, first),
            _ => continue,
        };
        if entries[skip] == 1 && entries[work] == 1 && ranks[skip] < ranks[work] {
            ranks[skip] = (ranks[join] - 1).max(ranks[work] + 1);
            moved += 1;
        }
    }
    function.layout.sort_by_key(|&block| ranks[block]);
    moved
}

/// Where `block` leads, if it does no more than give numbers to the phis there.
fn skips_to(function: &MachineFunction, block: Block) -> Option<Block> {
    let (last, rest) = function[block].insts.split_last()?;
    jump_target(last).filter(|_| rest.iter().all(|inst| super::as_number(inst).is_some()))
}
