//! Replaces a jump by a copy of the small block that it goes to. It runs after placement, when it is known which jumps
//! are real.

use crate::{Block, InstFlags, MachineFunction, Operand, Props, SizeMode};
use tinsmith_ir::collections::sized;

/// When speed matters, the bytes that may be spent for each branch that a call of the function no longer runs.
const BYTES_PER_BRANCH: f32 = 8.0;
/// The most instructions to copy.
const LONGEST_TAIL: usize = 6;
/// The same for the dispatch of an interpreter, whose frequencies cannot be guessed.
const LONGEST_DISPATCH: usize = 12;
/// The most edges that copies of indirect branches may add.
const MOST_NEW_EDGES: usize = 1 << 16;

/// Duplicates the tails for which it pays.
pub fn duplicate_tails(function: &mut MachineFunction) -> usize {
    let (mut copies, mut new_edges) = (0, 0);
    let mut next_of = sized::<Block, Option<Block>>(function.blocks.len());
    function.layout.windows(2).for_each(|pair| next_of[pair[0]] = Some(pair[1]));
    for position in (0..function.layout.len()).rev() {
        let block = function.layout[position];
        let Some(tail) = function.sole_jump(block).filter(|&tail| tail != block && Some(tail) != next_of[block]) else {
            continue;
        };
        if !pays(function, block, tail, next_of[block], next_of[tail]) || new_edges > MOST_NEW_EDGES {
            continue;
        }
        let mut insts = function[tail].insts.clone();
        for operand in insts.iter_mut().flat_map(|inst| &mut inst.operands) {
            if let Operand::Table(table) = operand {
                new_edges += function.tables[*table].len();
                *table = function.tables.push(function.tables[*table].clone());
            }
        }
        function[tail].frequency = (function[tail].frequency - function[block].frequency).max(0.0);
        function[block].insts.pop();
        function[block].insts.extend(insts);
        copies += 1;
    }
    if copies > 0 {
        function.remove_unreachable_blocks();
    }
    copies
}

fn pays(
    function: &MachineFunction,
    block: Block,
    tail: Block,
    after_block: Option<Block>,
    after_tail: Option<Block>,
) -> bool {
    let (isa, insts) = (function.isa, &function[tail].insts);
    let Some(last) = insts.last().filter(|_| insts.len() <= LONGEST_DISPATCH) else { return false };
    if insts.iter().any(|inst| inst.flags.contains(InstFlags::UNIQUE)) {
        return false;
    }
    if isa.is(last, Props::BRANCH) && function.final_jump(tail).is_none() {
        return isa.is(last, Props::INDIRECT) && function.size_mode == SizeMode::Speed;
    }
    if insts.len() > LONGEST_TAIL {
        return false;
    }
    // The share of runs that need the last jump of the tail, when `next` follows it.
    let jump_share = |next: Option<Block>| match function.branch_shares(tail).any(|(target, _)| Some(target) == next) {
        true => None,
        false => function.branch_shares(tail).map(|(_, share)| share).reduce(f32::min),
    };
    let jump_bytes = function.likely_bytes(&function[block].insts[function[block].insts.len() - 1..]);
    let falls_through = function.final_jump(tail).is_some() && jump_share(after_block).is_none();
    let added = function.likely_bytes(insts) as f32 - jump_bytes as f32 * if falls_through { 2.0 } else { 1.0 };
    let avoided = 1.0 + jump_share(after_tail).unwrap_or(0.0) - jump_share(after_block).unwrap_or(0.0);
    let worth = if function.size_mode == SizeMode::Speed {
        function[block].frequency * avoided * BYTES_PER_BRANCH
    } else {
        0.0
    };
    avoided > 0.0 && added <= worth
}
