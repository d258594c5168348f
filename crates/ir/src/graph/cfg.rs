//! The edges of a function in compact arrays, and a depth-first order of its blocks.

use cranelift_entity::EntityRef;

use super::{Block, NONE};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Vertex {
    first_successor: u32,
    first_predecessor: u32,
    rpo_index: u32,
    preorder_index: u32,
}

/// A snapshot of a control-flow graph. Parallel edges are kept, and so are edges from unreachable blocks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cfg {
    /// One per block, and a sentinel that ends the last block's edges.
    vertices: Vec<Vertex>,
    /// All successor lists, then all predecessor lists.
    edges: Vec<Block>,
    reverse_postorder: Vec<Block>,
    /// The reachable blocks in depth-first preorder, each with the preorder index of its parent.
    pub(super) preorder: Vec<(Block, u32)>,
}

impl Cfg {
    /// Builds the graph of blocks `0..block_count`; `successors` is called once for each.
    pub fn new<I: IntoIterator<Item = Block>>(
        block_count: usize,
        entry: Block,
        mut successors: impl FnMut(Block) -> I,
    ) -> Cfg {
        let blank = Vertex { first_successor: 0, first_predecessor: 0, rpo_index: NONE, preorder_index: NONE };
        let mut vertices = vec![blank; block_count + 1];
        let mut edges = Vec::with_capacity(4 * block_count);
        for index in 0..block_count {
            for successor in successors(Block::new(index)) {
                vertices[successor.index()].first_predecessor += 1;
                edges.push(successor);
            }
            vertices[index + 1].first_successor = edges.len() as u32;
        }

        // Turn each count into the end of its list, then fill the lists backwards.
        let mut end = edges.len() as u32;
        for vertex in &mut vertices {
            end += vertex.first_predecessor;
            vertex.first_predecessor = end;
        }
        edges.resize(end as usize, entry);
        for index in (0..block_count).rev() {
            for edge in vertices[index].first_successor..vertices[index + 1].first_successor {
                let slot = &mut vertices[edges[edge as usize].index()].first_predecessor;
                *slot -= 1;
                edges[*slot as usize] = Block::new(index);
            }
        }

        let (reverse_postorder, preorder) = (Vec::with_capacity(block_count), Vec::with_capacity(block_count));
        let mut cfg = Cfg { vertices, edges, reverse_postorder, preorder };
        cfg.search(entry);
        cfg
    }

    /// Successors are visited last to first, so that the first one comes first in reverse postorder.
    fn search(&mut self, entry: Block) {
        let mut stack = smallvec::SmallVec::<[(Block, u32); 32]>::new();
        let mut discovered = Some((entry, NONE));
        loop {
            if let Some((block, parent)) = discovered.take() {
                self.vertices[block.index()].preorder_index = self.preorder.len() as u32;
                self.preorder.push((block, parent));
                stack.push((block, self.vertices[block.index() + 1].first_successor));
            }
            let Some((block, edge)) = stack.last_mut() else { break };
            let vertex = self.vertices[block.index()];
            if *edge == vertex.first_successor {
                self.reverse_postorder.push(*block);
                stack.pop();
                continue;
            }
            *edge -= 1;
            let successor = self.edges[*edge as usize];
            if self.vertices[successor.index()].preorder_index == NONE {
                discovered = Some((successor, vertex.preorder_index));
            }
        }
        self.reverse_postorder.reverse();
        for (index, block) in self.reverse_postorder.iter().enumerate() {
            self.vertices[block.index()].rpo_index = index as u32;
        }
    }

    /// The number of blocks, reachable or not.
    pub fn block_count(&self) -> usize {
        self.vertices.len() - 1
    }

    /// The block that execution starts in.
    pub fn entry(&self) -> Block {
        self.reverse_postorder[0]
    }

    /// The successors of `block`, in the order they were given.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        let (this, next) = (&self.vertices[block.index()], &self.vertices[block.index() + 1]);
        &self.edges[this.first_successor as usize..next.first_successor as usize]
    }

    /// The predecessors of `block`, sorted by id.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        let (this, next) = (&self.vertices[block.index()], &self.vertices[block.index() + 1]);
        &self.edges[this.first_predecessor as usize..next.first_predecessor as usize]
    }

    /// The reachable blocks, each before its successors except along back edges.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// The position of `block` in reverse postorder, if it is reachable.
    #[inline]
    pub fn rpo_index(&self, block: Block) -> Option<u32> {
        Some(self.vertices[block.index()].rpo_index).filter(|&index| index != NONE)
    }

    /// Whether a path leads from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.rpo_index(block).is_some()
    }

    /// Whether each block has the same set of successors in both graphs.
    pub fn has_same_edges(&self, other: &Cfg) -> bool {
        // Predecessor lists are sorted, so they do not show the order of successors.
        self.block_count() == other.block_count()
            && (0..self.block_count())
                .map(Block::new)
                .all(|block| self.predecessors(block) == other.predecessors(block))
    }

    pub(super) fn preorder_index(&self, block: Block) -> u32 {
        self.vertices[block.index()].preorder_index
    }
}
