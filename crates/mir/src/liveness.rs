//! Liveness of physical registers at block boundaries, for passes that run after allocation.
//!
//! Reserved registers are not tracked, and neither are callee-saved registers that the function never touches: a pass
//! that wants a scratch register must rule both out itself.

use cranelift_entity::SecondaryMap;

use crate::{Block, MachineFunction, Units};

/// The physical registers that are live into each block.
#[derive(Clone, Debug)]
pub struct PhysLiveness {
    live_in: SecondaryMap<Block, Units>,
}

impl PhysLiveness {
    /// Solves liveness for `function`.
    pub fn compute(function: &MachineFunction) -> Self {
        Self::of(function, Units::ALL)
    }

    /// Solves liveness for `tracked` only, which is quicker for registers that most blocks write.
    pub fn of(function: &MachineFunction, tracked: Units) -> Self {
        let isa = function.isa;
        let count = function.blocks.len();
        let mut liveness = Self { live_in: SecondaryMap::with_capacity(count) };
        // What each block lets through from its successors.
        let mut transparent = SecondaryMap::<Block, Units>::with_capacity(count);
        for &block in &function.layout {
            let (mut read, mut through) = (Units::NONE, tracked);
            for inst in &function[block].insts {
                let (reads, writes) = isa.effects(inst);
                read |= reads & through;
                if !inst.is_predicated() {
                    through -= writes;
                }
                if through.is_empty() {
                    break;
                }
            }
            liveness.live_in[block] = read;
            transparent[block] = through;
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            let mut following = Units::NONE;
            for &block in function.layout.iter().rev() {
                let fallen_into = if function.falls_through(block) { following } else { Units::NONE };
                let passed = (liveness.live_out(function, block) | fallen_into) & transparent[block];
                changed |= !liveness.live_in[block].contains(passed);
                liveness.live_in[block] |= passed;
                following = liveness.live_in[block];
            }
        }
        liveness
    }

    /// What is live on entry to `block`.
    #[inline]
    pub fn live_in(&self, block: Block) -> Units {
        self.live_in[block]
    }

    /// Records what is live on entry to a block that a pass made or changed.
    pub fn set_live_in(&mut self, block: Block, units: Units) {
        self.live_in[block] = units;
    }

    /// What is live into any block that `block` branches to.
    #[inline]
    pub fn live_out(&self, function: &MachineFunction, block: Block) -> Units {
        function.successors(block).fold(Units::NONE, |live, successor| live | self.live_in[successor])
    }
}
