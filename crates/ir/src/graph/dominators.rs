//! Dominator trees, by the semi-NCA algorithm (Georgiadis, "Linear-Time Algorithms for Dominators and Related
//! Problems"). Each block gets an interval in a preorder of the tree, so dominance is two comparisons.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;

use super::{Block, Cfg, NONE};

#[derive(Clone, Copy, Debug)]
struct TreeNode {
    parent: PackedOption<Block>,
    /// The subtree is `preorder[start..start + size]`; unreachable blocks have size 0.
    start: u32,
    size: u32,
    depth: u32,
}

/// Which blocks lie on every path from the entry to each block.
#[derive(Clone, Debug)]
pub struct DominatorTree {
    nodes: Vec<TreeNode>,
    preorder: Vec<Block>,
}

/// The working state for one block; every field is an index into the graph's depth-first preorder.
#[derive(Clone, Copy)]
struct Candidate {
    dominator: u32,
    semidominator: u32,
    ancestor: u32,
    /// The least semidominator on the path up to, but without, `ancestor`.
    least: u32,
}

/// The least semidominator among `start` and its ancestors that are numbered above `current`; compresses the path.
fn evaluate(all: &mut [Candidate], path: &mut Vec<u32>, start: u32, current: u32) -> u32 {
    let mut top = start;
    while all[top as usize].ancestor > current {
        path.push(top);
        top = all[top as usize].ancestor;
    }
    let Candidate { ancestor, mut least, .. } = all[top as usize];
    while let Some(below) = path.pop() {
        least = least.min(all[below as usize].least);
        (all[below as usize].ancestor, all[below as usize].least) = (ancestor, least);
    }
    least
}

impl DominatorTree {
    /// Computes the dominators of `cfg`.
    pub fn new(cfg: &Cfg) -> DominatorTree {
        let fresh =
            |&(_, parent): &(Block, u32)| Candidate { dominator: parent, semidominator: 0, ancestor: parent, least: 0 };
        let mut all: Vec<Candidate> = cfg.preorder.iter().map(fresh).collect();
        let mut path = Vec::new();
        for current in (1..all.len() as u32).rev() {
            let mut least = NONE;
            for &predecessor in cfg.predecessors(cfg.preorder[current as usize].0) {
                least = least.min(match cfg.preorder_index(predecessor) {
                    from if from <= current || from == NONE => from,
                    from => evaluate(&mut all, &mut path, from, current),
                });
            }
            (all[current as usize].semidominator, all[current as usize].least) = (least, least);
        }

        let mut nodes = vec![TreeNode { parent: None.into(), start: 0, size: 0, depth: 0 }; cfg.block_count()];
        for current in 1..all.len() {
            let mut dominator = all[current].dominator;
            while dominator > all[current].semidominator {
                dominator = all[dominator as usize].dominator;
            }
            all[current].dominator = dominator;
            nodes[cfg.preorder[current].0.index()].parent = cfg.preorder[dominator as usize].0.into();
        }

        // Children come after their parent in reverse postorder. Going backwards, `start` first counts the blocks
        // in later siblings' subtrees; going forwards turns that into a position.
        for block in cfg.reverse_postorder().iter().rev() {
            nodes[block.index()].size += 1;
            if let Some(parent) = nodes[block.index()].parent.expand() {
                nodes[block.index()].start = nodes[parent.index()].size;
                nodes[parent.index()].size += nodes[block.index()].size;
            }
        }
        let mut preorder = vec![cfg.entry(); all.len()];
        for &block in &cfg.reverse_postorder()[1..] {
            let parent = nodes[nodes[block.index()].parent.unwrap().index()];
            let node = &mut nodes[block.index()];
            node.start = parent.start + parent.size - node.start - node.size;
            node.depth = parent.depth + 1;
            preorder[node.start as usize] = block;
        }
        DominatorTree { nodes, preorder }
    }

    /// The closest strict dominator; `None` for the entry and for unreachable blocks.
    #[inline]
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        self.nodes[block.index()].parent.expand()
    }

    /// Whether every path to `block` passes `dominator`. A block dominates itself, and all dominate an unreachable one.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (outer, inner) = (&self.nodes[dominator.index()], &self.nodes[block.index()]);
        inner.start.wrapping_sub(outer.start) < outer.size || inner.size == 0
    }

    /// The number of strict dominators of `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block.index()].depth
    }

    /// The deepest block that dominates both of two reachable blocks.
    pub fn common_dominator(&self, mut a: Block, b: Block) -> Block {
        while !self.dominates(a, b) {
            a = self.immediate_dominator(a).expect("a reachable block");
        }
        a
    }

    /// The reachable blocks, each followed by those it dominates. Siblings are in reverse postorder.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// `block` and all the blocks that it dominates.
    pub fn subtree(&self, block: Block) -> &[Block] {
        let node = &self.nodes[block.index()];
        &self.preorder[node.start as usize..(node.start + node.size) as usize]
    }

    /// The blocks whose immediate dominator is `block`.
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> {
        let mut rest = self.subtree(block).get(1..).unwrap_or_default();
        std::iter::from_fn(move || {
            let child = *rest.first()?;
            rest = &rest[self.nodes[child.index()].size as usize..];
            Some(child)
        })
    }
}
