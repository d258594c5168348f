//! Orders the blocks so that as much as possible falls through.
//!
//! Edges are taken in order of what falling through would gain, and each joins two chains of blocks if it leaves the
//! end of one and enters the start of another. A loop is thus cut at its cheapest edge, which rotates it. The chains
//! then keep the order of the source, which keeps branches short, except that cold ones go last.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};

use crate::{Block, MachineFunction, SizeMode};

/// What a taken branch costs beyond one that is not, in instructions.
const TAKEN_PENALTY: f32 = 0.5;
/// A chain that runs less often than this for each call is moved out of the way.
const COLD_FREQUENCY: f32 = 1.0 / 256.0;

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
    let mut links = SecondaryMap::<Block, Link>::with_capacity(function.blocks.len());
    for (position, &block) in function.layout.iter().enumerate() {
        (links[block].position, links[block].other_end) = (position, block.into());
        function.successors(block).for_each(|successor| links[successor].entries += 1);
    }
    let mut edges = weigh_edges(function, &links);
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
    if function.size_mode == SizeMode::Speed {
        firsts[1..].sort_by_cached_key(|&first| chain(first).all(|block| function[block].frequency < COLD_FREQUENCY));
    }
    let layout: Vec<_> = firsts.into_iter().flat_map(chain).collect();
    let moved = layout.iter().zip(&function.layout).filter(|(new, old)| new.index() != old.index()).count();
    function.layout = layout;
    moved
}

/// The edges that could fall through: those of the last two branches of each block.
fn weigh_edges(function: &MachineFunction, links: &SecondaryMap<Block, Link>) -> Vec<Edge> {
    let mut edges = Vec::with_capacity(2 * function.layout.len());
    for &from in function.layout.iter().filter(|&&block| function.final_jump(block).is_some()) {
        let last_two = function.branch_shares(from).fold([None, None], |[_, last], branch| [last, Some(branch)]);
        // Unless one of two branches falls through, the less likely way needs a jump.
        let jump_share = last_two.iter().flatten().map(|&(_, share)| share).fold(1.0, f32::min);
        for (to, share) in last_two.into_iter().flatten().filter(|&(to, _)| to != from) {
            let gain = if function.size_mode == SizeMode::Speed {
                function[from].frequency * (jump_share + share * TAKEN_PENALTY)
            } else {
                // Every fall-through saves one branch, so have as many as can be: first those that have no rival for
                // their target, then those that are their block's only chance.
                let distance = links[to].position as f32 - links[from].position as f32;
                let rank = if links[to].entries == 1 {
                    3.0
                } else if last_two[0].is_none() {
                    2.0
                } else {
                    1.0
                };
                if distance > 0.0 { rank + 0.5 / distance } else { rank / 4.0 }
            };
            edges.push(Edge { from, to, gain });
        }
    }
    edges
}
