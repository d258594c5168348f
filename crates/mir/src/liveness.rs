//! Liveness of physical registers at block boundaries, for passes that run after allocation.
//!
//! Reserved registers are not tracked, and neither are callee-saved registers that the function never touches: a pass
//! that wants a scratch register must rule both out itself.

use cranelift_entity::SecondaryMap;
use tinsmith_ir::collections::sized;

use crate::{Block, Inst, MachineFunction, Units};

/// The physical registers that are live into each block.
#[derive(Clone, Debug)]
pub struct PhysLiveness {
    live_in: SecondaryMap<Block, Units>,
    /// What is live into some block.
    anywhere: Units,
}

impl PhysLiveness {
    /// Solves liveness for `function`.
    pub fn compute(function: &MachineFunction) -> Self {
        Self::solve(function, Units::ALL, |inst| function.isa.effects(inst))
    }

    /// Solves liveness for the flags alone, which is quicker.
    pub fn of_flags(function: &MachineFunction) -> Self {
        let (isa, only_if) = (function.isa, |is_so| if is_so { function.isa.flags } else { Units::NONE });
        Self::solve(function, isa.flags, |inst| <[bool; 2]>::from(isa.flag_effects(inst)).map(only_if).into())
    }

    fn solve(function: &MachineFunction, tracked: Units, effects: impl Fn(&Inst) -> (Units, Units)) -> Self {
        let count = function.blocks.len();
        let mut liveness = Self { live_in: sized(count), anywhere: Units::NONE };
        // What each block lets through from its successors.
        let mut transparent = sized::<Block, Units>(count);
        for &block in &function.layout {
            let (mut read, mut through) = (Units::NONE, tracked);
            for inst in &function[block].insts {
                let (reads, writes) = effects(inst);
                read |= reads & through;
                if !inst.is_predicated() {
                    through -= writes;
                }
                if through.is_empty() {
                    break;
                }
            }
            liveness.set_live_in(block, read);
            transparent[block] = through;
        }
        let mut changed = !liveness.anywhere.is_empty();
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
        self.anywhere |= units;
    }

    /// What is live into any block that `block` branches to.
    #[inline]
    pub fn live_out(&self, function: &MachineFunction, block: Block) -> Units {
        if self.anywhere.is_empty() {
            return Units::NONE;
        }
        function.successors(block).fold(Units::NONE, |live, successor| live | self.live_in[successor])
    }
}
