//! Removes what building leaves behind: blocks that a folded branch cut off, and values that nothing uses.

use cranelift_entity::EntitySet;
use smallvec::SmallVec;
use tinsmith_ir::Block;
use tinsmith_ir::graph::Cfg;

use super::{Function, Op, Structure, Value};

impl Function {
    /// Drops unreachable blocks, and the phi inputs of edges that no longer exist. With `is_structure_wanted`,
    /// the graph that this walks is kept for [`Self::structure`].
    pub(crate) fn remove_unreachable_blocks(&mut self, is_structure_wanted: bool) {
        let cfg = self.cfg();
        let mut layout = std::mem::take(&mut self.machine.layout);
        let count = layout.len();
        layout.retain(|&block| {
            if !cfg.is_reachable(block) {
                self.blocks[block].insts.clear();
            }
            cfg.is_reachable(block)
        });
        for &block in &layout {
            // Only a branch can lose one edge and keep others.
            let is_edge = |source: &_| {
                cfg.is_reachable(*source)
                    && (cfg.successors(*source).len() > 2 || cfg.successors(*source).contains(&block))
            };
            if self.blocks[block].phi_sources.iter().all(is_edge) {
                continue;
            }
            let sources = std::mem::take(&mut self.blocks[block].phi_sources);
            for phi in self.phis(block).collect::<SmallVec<[Value; 8]>>() {
                let kept = self.args(phi).iter().zip(&sources).filter(|(_, source)| is_edge(source));
                self.set_args(phi, kept.map(|(&arg, _)| arg).collect::<Vec<_>>());
            }
            self.blocks[block].phi_sources = sources.into_iter().filter(is_edge).collect();
        }
        let is_unchanged = layout.len() == count;
        self.machine.layout = if follows_edges(&cfg, &layout) { layout } else { cfg.reverse_postorder().to_vec() };
        self.structure = (is_unchanged && is_structure_wanted).then(|| Structure::new(cfg));
    }

    /// The phis of `block`.
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> {
        self.blocks[block].insts.iter().copied().take_while(|&value| matches!(self.op(value), Op::Phi))
    }

    /// Drops the values that no effect depends on, and counts the uses of the rest.
    pub(crate) fn remove_dead_code(&mut self) {
        /// Stands for the count of a value that had no use when the walk passed it.
        const PASSED_OVER: u32 = u32::MAX;
        let mut uses = std::mem::take(&mut self.uses);
        uses.clear();
        uses.resize(self.nodes.len());
        // Backwards, a value comes after its users, unless one is a phi that a loop carries it to.
        let (mut doubtful, mut revived) = (Vec::new(), Vec::new());
        for &block in self.machine.layout.iter().rev() {
            for &value in self.blocks[block].insts.iter().rev() {
                if (uses[value] == 0) & !self.op(value).has_effect() {
                    uses[value] = PASSED_OVER;
                    doubtful.extend((doubtful.last() != Some(&block)).then_some(block));
                    continue;
                }
                let mut next = Some(value);
                while let Some(user) = next {
                    for &arg in self.args(user) {
                        if uses[arg] == PASSED_OVER {
                            uses[arg] = 0;
                            revived.push(arg);
                        }
                        uses[arg] += 1;
                    }
                    next = revived.pop();
                }
            }
        }
        for block in doubtful {
            self.blocks[block].insts.retain(|&value| {
                let is_dead = uses[value] == PASSED_OVER;
                uses[value] = if is_dead { 0 } else { uses[value] };
                !is_dead
            });
        }
        self.uses = uses;
    }
}

/// Whether each block of `layout` comes after one of its predecessors, and so after all that dominate it. That is lost
/// when a cycle loses the way in by which it was first reached.
fn follows_edges(cfg: &Cfg, layout: &[Block]) -> bool {
    let mut is_placed = EntitySet::with_capacity(cfg.block_count());
    layout.windows(2).all(|pair| {
        is_placed.insert(pair[0]);
        cfg.predecessors(pair[1]).iter().any(|&source| is_placed.contains(source))
    })
}
