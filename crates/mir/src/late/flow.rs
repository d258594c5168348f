//! Questions about control flow that several late passes ask.

use cranelift_entity::SecondaryMap;
use tinsmith_ir::collections::sized;
use tinsmith_ir::graph::Cfg;
use tinsmith_pass::{Analyses, Preserved};

use crate::{Block, Inst, MachineFunction, Operand, Props};

/// For each block, how many times reachable blocks name it as a successor. The entry counts its caller.
pub(super) type EdgeCounts = SecondaryMap<Block, u32>;

impl MachineFunction {
    /// The block that the branch `inst` names.
    pub(super) fn branch_target(&self, inst: &Inst) -> Option<Block> {
        self.isa.is(inst, Props::BRANCH).then(|| inst.operands.iter().find_map(|operand| operand.block()))?
    }

    /// The target of the unconditional branch that ends `block`.
    pub(crate) fn final_jump(&self, block: Block) -> Option<Block> {
        self.branch_target(self[block].insts.last()?)
    }

    /// The target of the unconditional branch that is the only terminator of `block`.
    pub(super) fn sole_jump(&self, block: Block) -> Option<Block> {
        match &self[block].insts[..] {
            [.., before, _] if self.isa.is_terminator(before) => None,
            _ => self.final_jump(block),
        }
    }

    /// The bytes that `insts` are likely to take.
    pub(super) fn likely_bytes(&self, insts: &[Inst]) -> u32 {
        insts.iter().map(|inst| self.target.likely_size(inst)).sum()
    }

    /// Each direct branch of `block` with its target and the share of the block's runs that take it. The edge of an
    /// exception is none of them: it takes no instruction, and nothing can fall through it.
    pub(super) fn branch_shares(&self, block: Block) -> impl Iterator<Item = (Block, f32)> {
        let mut left = 1.0;
        self.terminators(block).iter().filter(|inst| !self.isa.is_invoke(inst)).filter_map(move |inst| {
            let share = if self.isa.falls_through(inst) { left * inst.taken().fraction() } else { left };
            left -= share;
            Some((self.branch_target(inst)?, share))
        })
    }

    /// [`Self::remove_unreachable_blocks`], for a pass that goes on to use `analyses`. Also says how many there were.
    pub(super) fn drop_unreachable_blocks(&mut self, analyses: &mut Analyses) -> (EdgeCounts, usize) {
        let before = self.layout.len();
        if let Some(cfg) = analyses.cached::<Cfg>().filter(|cfg| cfg.reverse_postorder().len() == before) {
            let mut counts: EdgeCounts = sized(self.blocks.len());
            self.layout.iter().for_each(|&block| counts[block] = cfg.predecessors(block).len() as u32);
            counts[self.entry()] += 1;
            return (counts, 0);
        }
        let counts = self.remove_unreachable_blocks();
        analyses.invalidate(&Preserved::NONE.if_changed(self.layout.len() < before));
        (counts, before - self.layout.len())
    }

    /// Empties the blocks that cannot be reached and drops them from the layout.
    pub(super) fn remove_unreachable_blocks(&mut self) -> EdgeCounts {
        let mut counts = sized(self.blocks.len());
        let mut pending = Vec::with_capacity(self.layout.len());
        pending.push(self.entry());
        counts[self.entry()] = 1;
        while let Some(block) = pending.pop() {
            for successor in self.successors(block) {
                counts[successor] += 1;
                if counts[successor] == 1 {
                    pending.push(successor);
                }
            }
        }
        self.layout.retain(|&block| {
            if counts[block] == 0 {
                self.blocks[block].insts = Vec::new();
            }
            counts[block] > 0
        });
        counts
    }
}

/// The operands of `inst` that decide what it does.
pub(super) fn meaning(inst: &Inst) -> &[Operand] {
    match &inst.operands[..] {
        [rest @ .., Operand::Taken(_)] => rest,
        all => all,
    }
}

/// Whether either instruction could stand for the other.
pub(super) fn is_same(a: &Inst, b: &Inst) -> bool {
    (a.opcode, a.cond, a.flags) == (b.opcode, b.cond, b.flags) && meaning(a) == meaning(b)
}
