//! Lets blocks that end alike share one copy of their ending.
//!
//! The blocks are partitioned by their last instruction, each part by the instruction before, and so on, which visits
//! only instructions that match something. The parts form a tree, and are merged from its leaves up: the longest
//! common tails first, and then what is left of them.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::FxBuildHasher;

use super::flow::{is_same, meaning};
use crate::{Block, Inst, InstFlags, MachineFunction, SizeMode};

/// When speed matters, the bytes that must be saved for each extra branch that a call of the function runs.
const BYTES_PER_BRANCH: f32 = 16.0;
/// Likewise for `optsize`, which only minds the branches that a loop repeats more often than `FREE_BRANCHES`.
const BYTES_PER_REPEATED_BRANCH: f32 = 0.5;
const FREE_BRANCHES: f32 = 4.0;

/// A block that may give up its tail.
#[derive(Clone, Copy)]
struct Member {
    /// `None` once it has.
    block: Option<Block>,
    /// The hash of the instruction that was last compared.
    key: u64,
}

/// The members in `range` end in the same `length` instructions.
struct Part {
    range: Range<usize>,
    length: usize,
}

pub(super) fn merge_tails(function: &mut MachineFunction) -> usize {
    let mut members: Vec<_> = function.layout.iter().map(|&block| Member { block: Some(block), key: 0 }).collect();
    let parts = partition(function, &mut members);
    let mut tails = Vec::new();
    let merged =
        parts.iter().rev().map(|part| merge(function, &mut members[part.range.clone()], part.length, &mut tails)).sum();
    if !tails.is_empty() {
        // Each new block goes right after the one that it was cut from.
        let mut after = cranelift_entity::SecondaryMap::<Block, Option<Block>>::new();
        for (head, tail) in tails {
            after[tail] = after[head].replace(tail);
        }
        let layout =
            function.layout.iter().flat_map(|&block| std::iter::successors(Some(block), |&block| after[block]));
        function.layout = layout.collect();
    }
    merged
}

/// The parts with several members at the lengths where those members differ next, each before the parts inside it.
fn partition(function: &MachineFunction, members: &mut [Member]) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut pending = vec![Part { range: 0..members.len(), length: 0 }];
    while let Some(part) = pending.pop() {
        let next_inst = |member: &Member| {
            let inst = function[member.block?].insts.iter().rev().nth(part.length);
            inst.filter(|inst| !inst.flags.intersects(InstFlags::UNIQUE | InstFlags::BUNDLED))
        };
        let hash = |inst: &Inst| FxBuildHasher.hash_one((inst.opcode, inst.cond, meaning(inst)));
        let group = &mut members[part.range.clone()];
        group.iter_mut().for_each(|member| member.key = next_inst(member).map_or(0, hash));
        group.sort_unstable_by_key(|member| (member.key, member.block));
        let agree = |a: &Member, b: &Member| {
            a.key == b.key && next_inst(a).zip(next_inst(b)).is_some_and(|(a, b)| is_same(a, b))
        };
        let (mut start, mut is_split) = (part.range.start, false);
        for run in group.chunk_by(agree) {
            is_split |= run.len() < group.len();
            if run.len() > 1 {
                pending.push(Part { range: start..start + run.len(), length: part.length + 1 });
            }
            start += run.len();
        }
        if is_split && part.length > 0 {
            parts.push(part);
        }
    }
    parts
}

/// Makes those of `members` for which it pays branch to one copy of their last `length` instructions.
fn merge(
    function: &mut MachineFunction,
    members: &mut [Member],
    length: usize,
    tails: &mut Vec<(Block, Block)>,
) -> usize {
    let is_whole = |function: &MachineFunction, block: Block| {
        function[block].insts.len() == length && block != function.entry() && function[block].address_taken.is_none()
    };
    // The copy to keep: one that needs no cut if size matters, otherwise the one that runs most.
    let rank =
        |block: Block| (function.size_mode != SizeMode::Speed && is_whole(function, block), function[block].frequency);
    let candidates = members.iter().enumerate().filter_map(|(index, member)| Some((index, member.block?)));
    let Some((keeper, mut shared)) =
        candidates.max_by(|a, b| rank(a.1).partial_cmp(&rank(b.1)).unwrap_or(a.1.cmp(&b.1)))
    else {
        return 0;
    };

    let terminators = function.terminators(shared).len();
    if length < terminators {
        return 0;
    }
    let tail = &function[shared].insts[function[shared].insts.len() - length..];
    let jump_bytes = function.target.likely_size(&function.target.jump(shared));
    let ends_in_jump = function.sole_jump(shared).is_some();
    // Of the two branches that end a conditional block, one usually falls through.
    let bytes = function.likely_bytes(tail) - if terminators > 1 { jump_bytes } else { 0 };

    let mut merged = 0;
    for index in (0..members.len()).filter(|&index| index != keeper) {
        let Some(block) = members[index].block else { continue };
        let needs_jump = !is_whole(function, block);
        let saved = bytes.saturating_sub(if needs_jump { jump_bytes } else { 0 });
        // A block that ended in a jump runs another only if the shared tail cannot fall through.
        let extra_branches = function[block].frequency * if !needs_jump || ends_in_jump { 0.25 } else { 1.0 };
        let price = match function.size_mode {
            SizeMode::Speed => extra_branches * BYTES_PER_BRANCH,
            SizeMode::Small => (extra_branches - FREE_BRANCHES).max(0.0) * BYTES_PER_REPEATED_BRANCH,
            SizeMode::Smallest => 0.0,
        };
        if saved as f32 <= price || (needs_jump && length == terminators && length > 1) {
            continue;
        }
        if !is_whole(function, shared) {
            let tail = function.split_off(shared, function[shared].insts.len() - length);
            let jump = function.target.jump(tail);
            function[shared].insts.push(jump);
            tails.push((shared, tail));
            shared = tail;
            members[keeper].block = Some(tail);
        }
        function[shared].frequency += function[block].frequency;
        let jump = function.target.jump(shared);
        let insts = &mut function[block].insts;
        let dropped: Vec<_> = insts.splice(insts.len() - length.., [jump]).map(|inst| inst.memory).collect();
        for (kept, memory) in function[shared].insts.iter_mut().zip(dropped) {
            kept.memory = kept.memory.union(memory);
        }
        members[index].block = None;
        merged += 1;
    }
    merged
}
