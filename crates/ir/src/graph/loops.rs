//! Natural loops and their nesting. Cycles with more than one entry are not loops.
//!
//! Loops are found innermost first by walking back from their latches; a finished loop is skipped in one step, so
//! each edge is walked about once. The blocks of a loop, nested ones included, are one slice of a shared array.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

use super::{Block, Cfg, DominatorTree};

/// A loop of a [`LoopForest`]. A loop's id is lower than its parent's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, Copy, Debug)]
struct LoopData {
    header: Block,
    parent: PackedOption<Loop>,
    depth: u32,
    start: u32,
    size: u32,
}

/// The natural loops of a function.
#[derive(Clone, Debug, Default)]
pub struct LoopForest {
    loops: PrimaryMap<Loop, LoopData>,
    /// By block; empty when there are no loops.
    innermost: Vec<PackedOption<Loop>>,
    members: Vec<Block>,
}

impl LoopForest {
    /// Finds the loops of `cfg`.
    pub fn new(cfg: &Cfg, dominators: &DominatorTree) -> LoopForest {
        let mut forest = LoopForest::default();
        // A union-find forest whose roots are the loops that have no parent yet.
        let mut outermost = PrimaryMap::<Loop, Loop>::new();
        let mut pending = Vec::new();
        let predecessors = |block| cfg.predecessors(block).iter().copied().filter(|&from| cfg.is_reachable(from));
        for &header in cfg.reverse_postorder().iter().rev() {
            pending.extend(predecessors(header).filter(|&latch| dominators.dominates(header, latch)));
            if pending.is_empty() {
                continue;
            }
            forest.innermost.resize(cfg.block_count(), None.into());
            let this = forest.loops.push(LoopData { header, parent: None.into(), depth: 1, start: 0, size: 1 });
            outermost.push(this);
            forest.innermost[header.index()] = this.into();
            while let Some(block) = pending.pop() {
                let Some(mut inner) = forest.innermost(block) else {
                    forest.innermost[block.index()] = this.into();
                    forest.loops[this].size += 1;
                    pending.extend(predecessors(block));
                    continue;
                };
                while outermost[inner] != inner {
                    outermost[inner] = outermost[outermost[inner]];
                    inner = outermost[inner];
                }
                if inner != this {
                    outermost[inner] = this;
                    forest.loops[inner].parent = this.into();
                    forest.loops[this].size += forest.loops[inner].size;
                    pending.extend(predecessors(forest.loops[inner].header));
                }
            }
        }
        if !forest.loops.is_empty() {
            forest.arrange_members(cfg);
        }
        forest
    }

    /// Hands out slices in reverse postorder, where a header comes before the rest of its loop.
    fn arrange_members(&mut self, cfg: &Cfg) {
        let mut free = vec![0; self.loops.len()];
        for &block in cfg.reverse_postorder() {
            let Some(this) = self.innermost(block) else { continue };
            let LoopData { header, parent, size, .. } = self.loops[this];
            if block == header {
                if let Some(parent) = parent.expand() {
                    self.loops[this].start = free[parent.index()];
                    self.loops[this].depth = self.loops[parent].depth + 1;
                    free[parent.index()] += size;
                } else {
                    self.loops[this].start = self.members.len() as u32;
                    self.members.resize(self.members.len() + size as usize, block);
                }
                free[this.index()] = self.loops[this].start;
            }
            self.members[free[this.index()] as usize] = block;
            free[this.index()] += 1;
        }
    }

    /// The number of loops.
    pub fn len(&self) -> usize {
        self.loops.len()
    }

    /// Whether there are no loops.
    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    /// Every loop, each before the one that contains it.
    pub fn loops(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    /// The smallest loop that contains `block`.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost.get(block.index())?.expand()
    }

    /// The number of loops that contain `block`.
    #[inline]
    pub fn block_depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |this| self.depth(this))
    }

    /// Whether `block` is the header of a loop.
    pub fn is_header(&self, block: Block) -> bool {
        self.innermost(block).is_some_and(|this| self.header(this) == block)
    }

    /// The block through which `this` is entered.
    pub fn header(&self, this: Loop) -> Block {
        self.loops[this].header
    }

    /// The loop directly around `this`.
    pub fn parent(&self, this: Loop) -> Option<Loop> {
        self.loops[this].parent.expand()
    }

    /// 1 for an outermost loop.
    pub fn depth(&self, this: Loop) -> u32 {
        self.loops[this].depth
    }

    /// The blocks of `this` and of the loops in it. The header is first, and a block comes after its dominators.
    pub fn blocks(&self, this: Loop) -> &[Block] {
        let data = &self.loops[this];
        &self.members[data.start as usize..(data.start + data.size) as usize]
    }

    /// Whether `inner` is `outer` or is nested in it.
    #[inline]
    pub fn contains_loop(&self, outer: Loop, inner: Loop) -> bool {
        self.loops[inner].start.wrapping_sub(self.loops[outer].start) < self.loops[outer].size
    }

    /// Whether `block` is in `this` or in a loop nested in it.
    #[inline]
    pub fn contains(&self, this: Loop, block: Block) -> bool {
        self.innermost(block).is_some_and(|inner| self.contains_loop(this, inner))
    }
}
