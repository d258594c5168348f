//! Replaces a jump by a copy of the small block that it goes to. It runs after placement, when it is known which jumps
//! are real.

use crate::{Block, InstFlags, MachineFunction, Operand, Props, SizeMode};
use tinsmith_ir::collections::sized;

/// When speed matters, the bytes that may be spent for each cycle that a call of the function no longer takes.
const BYTES_PER_CYCLE: f32 = 12.0;
/// The most instructions to copy.
const LONGEST_TAIL: usize = 9;
/// The same for the dispatch of an interpreter, whose frequencies cannot be guessed.
const LONGEST_DISPATCH: usize = 12;
/// The most edges that copies of indirect branches may add.
const MOST_NEW_EDGES: usize = 1 << 16;

/// Duplicates the tails for which it pays.
pub fn duplicate_tails(function: &mut MachineFunction) -> usize {
    let (mut copies, mut new_edges, mut added) = (0, 0, Vec::new());
    let mut next_of = sized::<Block, Option<Block>>(function.blocks.len());
    function.layout.windows(2).for_each(|pair| next_of[pair[0]] = Some(pair[1]));
    for position in (0..function.layout.len()).rev() {
        let (mut block, next) = (function.layout[position], next_of[function.layout[position]]);
        let is_real = |&tail: &Block| tail != block && function.successors(block).all(|to| Some(to) != next);
        let Some(tail) = function.final_jump(block).filter(is_real) else { continue };
        let share = function.branch_shares(block).last().map_or(1.0, |(_, share)| share);
        let runs = function[block].frequency * share;
        if new_edges > MOST_NEW_EDGES || !pays(function, block, runs, tail, next, next_of[tail]) {
            continue;
        }
        // Where neither way of a branch falls through, the copy is a block of its own, into which one then does.
        if function.sole_jump(block).is_none() {
            let (own, last) = (function.new_block(runs), function[block].insts.len() - 1);
            let jump = function.target.jump(own);
            let jump = std::mem::replace(&mut function[block].insts[last], jump);
            function[own].insts.push(jump);
            added.push((position, own));
            block = own;
        }
        let mut insts = function[tail].insts.clone();
        for operand in insts.iter_mut().flat_map(|inst| &mut inst.operands) {
            if let Operand::Table(table) = operand {
                new_edges += function.tables[*table].len();
                *table = function.tables.push(function.tables[*table].clone());
            }
        }
        function[tail].frequency = (function[tail].frequency - runs).max(0.0);
        function[block].insts.pop();
        function[block].insts.extend(insts);
        copies += 1;
    }
    if copies > 0 {
        let with_copy = |(position, block)| [Some(block), added.pop_if(|it| it.0 == position).map(|it| it.1)];
        function.layout = function.layout.iter().copied().enumerate().flat_map(with_copy).flatten().collect();
        function.remove_unreachable_blocks();
    }
    copies
}

fn pays(
    function: &MachineFunction,
    block: Block,
    runs: f32,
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
        runs * avoided * function.target.timing().jump() * BYTES_PER_CYCLE
    } else {
        0.0
    };
    avoided > 0.0 && added <= worth
}
