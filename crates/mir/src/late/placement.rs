//! Orders the blocks so that as much as possible falls through.
//!
//! Edges are taken in order of what falling through would gain, and each joins two chains of blocks if it leaves the
//! end of one and enters the start of another. A loop is thus cut at its cheapest edge, which rotates it. The chains
//! then keep the order of the source, which keeps branches short, except that cold ones go last. Where size
//! matters, only the code that handles exceptions counts as cold.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use tinsmith_ir::collections::sized;

use crate::{Block, MachineFunction, SizeMode};

/// A chain that is entered only by branches less likely than this is moved out of the way.
const COLD_SHARE: f32 = 1.0 / 256.0;

struct Edge {
    from: Block,
    to: Block,
    gain: f32,
}

#[derive(Clone, Default)]
struct Link {
    position: usize,
    entries: u32,
    next: PackedOption<Block>,
    has_previous: bool,
    /// For the first or last block of a chain, the block at its other end.
    other_end: PackedOption<Block>,
}

/// Chooses the layout of `function`.
pub fn place_blocks(function: &mut MachineFunction) -> usize {
    if function.layout.len() < 3 {
        return 0;
    }
    let mut links = sized::<Block, Link>(function.blocks.len());
    for (position, &block) in function.layout.iter().enumerate() {
        (links[block].position, links[block].other_end) = (position, block.into());
        function.successors(block).for_each(|successor| links[successor].entries += 1);
    }
    let is_warm = find_warm_blocks(function);
    let mut edges = weigh_edges(function, &links);
    if function.size_mode != SizeMode::Speed {
        // A handler must not take the place of the ordinary way into the block where they meet.
        edges
            .iter_mut()
            .filter(|edge| !is_warm.contains(edge.from) && is_warm.contains(edge.to))
            .for_each(|edge| edge.gain = -1.0);
    }
    edges.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    for Edge { from, to, .. } in edges {
        if links[from].next.is_none() && !links[to].has_previous && links[from].other_end != to.into() {
            let (first, last) = (links[from].other_end, links[to].other_end);
            (links[from].next, links[to].has_previous) = (to.into(), true);
            (links[first.unwrap()].other_end, links[last.unwrap()].other_end) = (last, first);
        }
    }

    let chain = |first: Block| std::iter::successors(Some(first), |&block| links[block].next.expand());
    let mut firsts: Vec<_> = function.layout.iter().copied().filter(|&block| !links[block].has_previous).collect();
    // A rotated loop starts with its end, and would otherwise come after the blocks that it leaves to.
    let earliest = |first| chain(first).map(|block| links[block].position).min();
    firsts[1..].sort_by_cached_key(|&first| (!chain(first).any(|block| is_warm.contains(block)), earliest(first)));
    let layout: Vec<_> = firsts.into_iter().flat_map(chain).collect();
    let moved = layout.iter().zip(&function.layout).filter(|(new, old)| new != old).count();
    function.layout = layout;
    moved
}

/// The blocks that can be reached without an exception, and without taking a very unlikely branch.
fn find_warm_blocks(function: &MachineFunction) -> EntitySet<Block> {
    let (mut is_warm, mut pending) = (EntitySet::with_capacity(function.blocks.len()), vec![function.entry()]);
    while let Some(block) = pending.pop() {
        if !is_warm.insert(block) {
            continue;
        } else if function.final_jump(block).is_some() {
            pending.extend(function.branch_shares(block).filter(|&(_, share)| share > COLD_SHARE).map(|(to, _)| to));
        } else {
            pending.extend(function.successors(block));
        }
    }
    is_warm
}

/// The edges that could fall through: those of the last two branches of each block.
fn weigh_edges(function: &MachineFunction, links: &SecondaryMap<Block, Link>) -> Vec<Edge> {
    let (mut edges, timing) = (Vec::with_capacity(2 * function.layout.len()), function.target.timing());
    for &from in function.layout.iter().filter(|&&block| function.final_jump(block).is_some()) {
        let last_two = function.branch_shares(from).fold([None, None], |[_, last], branch| [last, Some(branch)]);
        // Unless one of two branches falls through, the less likely way needs a jump.
        let jump_share = last_two.iter().flatten().map(|&(_, share)| share).fold(1.0, f32::min);
        let loop_start = function.target.loop_start(&function[from].insts);
        for (to, share) in last_two.into_iter().flatten().filter(|&(to, _)| to != from && Some(to) != loop_start) {
            let gain = if function.size_mode == SizeMode::Speed {
                function[from].frequency * (jump_share * timing.jump() + share * timing.taken_branch)
            } else if share <= COLD_SHARE {
                // It falls through only if nothing else does.
                0.5
            } else {
                let runs = function[from].frequency * share;
                rank_for_size(function.size_mode, &links[from], &links[to], last_two[0].is_none()) + runs / (1.0 + runs)
            };
            edges.push(Edge { from, to, gain });
        }
    }
    edges
}

/// Every fall-through saves one branch, so there should be as many as can be: first those that have no rival for their
/// target, then those that are their block's only chance. Short forward branches are the smallest, so near is better.
fn rank_for_size(mode: SizeMode, from: &Link, to: &Link, is_only_edge: bool) -> f32 {
    match to.position.checked_sub(from.position) {
        Some(distance) if to.entries == 1 => 3.0 + 0.5 / distance as f32,
        Some(distance) if is_only_edge => 2.0 + 0.5 / distance as f32,
        Some(distance) => 1.0 + 0.5 / distance as f32,
        // Rotating a loop moves its jump out of it, for a few bytes in the reach of its exit.
        None if is_only_edge && mode == SizeMode::Small => 3.0,
        None => 0.0,
    }
}
