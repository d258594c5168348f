//! How often each block runs, given how likely each edge is. A loop multiplies its blocks by its expected iterations.

use cranelift_entity::SecondaryMap;

use super::{Block, Cfg, LoopForest};

/// Loops nested deeper than this are assumed to run twice, which keeps the work linear and the numbers finite.
const DEEPEST_LOOP: u32 = 8;

/// How often each block runs in one call. `weight` is that of a block's edge with some index, beside its other edges.
/// No loop is taken to run more than `most_iterations` times.
pub fn frequencies(
    cfg: &Cfg,
    loops: &LoopForest,
    most_iterations: f32,
    weight: impl Fn(Block, usize) -> f32,
) -> SecondaryMap<Block, f32> {
    let mut flow = Flow { cfg, weight, mass: SecondaryMap::new(), iterations: SecondaryMap::with_default(1.0) };
    let mut blocks = Vec::new();
    for each in loops.loops() {
        let mut returning = 0.5;
        if loops.depth(each) <= DEEPEST_LOOP {
            blocks.clear();
            blocks.extend_from_slice(loops.blocks(each));
            blocks.sort_unstable_by_key(|&block| cfg.rpo_index(block));
            returning = flow.spread(&blocks);
        }
        flow.iterations[loops.header(each)] = 1.0 / (1.0 - returning).max(1.0 / most_iterations);
    }
    flow.spread(cfg.reverse_postorder());
    flow.mass
}

struct Flow<'a, W> {
    cfg: &'a Cfg,
    weight: W,
    mass: SecondaryMap<Block, f32>,
    /// For the header of a loop that has been solved, how often it runs each time the loop is entered.
    iterations: SecondaryMap<Block, f32>,
}

impl<W: Fn(Block, usize) -> f32> Flow<'_, W> {
    /// Sends one unit forward from the first of `blocks`, and returns how much comes back to it.
    fn spread(&mut self, blocks: &[Block]) -> f32 {
        blocks.iter().for_each(|&block| self.mass[block] = 0.0);
        self.mass[blocks[0]] = 1.0;
        let mut returning = 0.0;
        for &block in blocks {
            let mass = (self.mass[block] * self.iterations[block]).min(1e12);
            self.mass[block] = mass;
            let (successors, weight) = (self.cfg.successors(block), |index| (self.weight)(block, index));
            let share = mass / (0..successors.len()).map(weight).sum::<f32>();
            for (index, &next) in successors.iter().enumerate() {
                if next == blocks[0] {
                    returning += share * weight(index);
                } else if self.cfg.rpo_index(next) > self.cfg.rpo_index(block) {
                    self.mass[next] += share * weight(index);
                }
            }
        }
        returning
    }
}
