//! Tidies the control-flow graph, and merges the tails that this exposes.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use super::tail_merging::merge_tails;
use crate::{Block, MachineFunction, Props};

/// One merge can expose the next, but later rounds find little.
const MOST_ROUNDS: usize = 4;

/// Skips empty blocks, joins straight-line ones, and shares identical tails.
pub fn fold_branches(function: &mut MachineFunction) -> usize {
    if function.layout.len() == 1 {
        return 0;
    }
    let mut changes = simplify(function);
    for _ in 0..MOST_ROUNDS {
        match merge_tails(function) {
            0 => break,
            merged => changes += merged + simplify(function),
        }
    }
    changes
}

/// Skips empty blocks, drops unreachable ones and joins straight-line ones.
pub(super) fn simplify(function: &mut MachineFunction) -> usize {
    let before = function.layout.len();
    let dropped_branches = skip_empty_blocks(function);
    let counts = function.remove_unreachable_blocks();
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        while let Some(next) = function.sole_jump(block)
            && next != block
            && counts[next] == 1
            && function[next].address_taken.is_none()
        {
            let insts = std::mem::take(&mut function[next].insts);
            function[block].insts.pop();
            function[block].insts.extend(insts);
        }
    }
    function.layout.retain(|&block| !function.blocks[block].insts.is_empty());
    before - function.layout.len() + dropped_branches
}

/// Sends every edge to where it finally leads, and drops the conditions that then decide nothing.
fn skip_empty_blocks(function: &mut MachineFunction) -> usize {
    let passes_on = |function: &MachineFunction, block: Block| {
        let is_empty = function[block].insts.len() == 1 && function[block].address_taken.is_none();
        is_empty.then(|| function.final_jump(block))?
    };
    let mut destinations = SecondaryMap::<Block, PackedOption<Block>>::new();
    let mut path = Vec::new();
    for &start in &function.layout {
        let mut end = start;
        // Marking the path as it is walked makes a cycle of empty blocks end at one of them.
        while let Some(next) = passes_on(function, end).filter(|_| destinations[end].is_none()) {
            destinations[end] = end.into();
            path.push(std::mem::replace(&mut end, next));
        }
        let end = destinations[end].expand().unwrap_or(end);
        path.drain(..).for_each(|block| destinations[block] = end.into());
    }

    let (mut dropped, is_any_empty) = (0, destinations.values().next().is_some());
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        if is_any_empty {
            function.map_successors(block, |target| destinations[target].expand().unwrap_or(target));
        }
        while let [.., conditional, last] = &function[block].insts[..]
            && !function.isa.is(conditional, Props::SIDE_EFFECT)
            && function.branch_target(conditional).is_some_and(|target| function.branch_target(last) == Some(target))
        {
            let index = function[block].insts.len() - 2;
            function[block].insts.remove(index);
            dropped += 1;
        }
    }
    dropped
}
