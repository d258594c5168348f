//! Liveness of physical registers at block boundaries, for passes that run after allocation.
//!
//! Reserved registers are not tracked, and neither are callee-saved registers that the function never touches: a pass
//! that wants a scratch register must rule both out itself.

use std::ops::Deref;
use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use tinsmith_ir::collections::sized;
use tinsmith_pass::{Analyses, Analysis};

use crate::{Block, Inst, MachineFunction, Units};

/// The physical registers that are live into each block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PhysLiveness {
    live_in: SecondaryMap<Block, Units>,
    /// What is live into some block.
    anywhere: Units,
}

/// The same for the flags alone, which is quicker to solve, and which more passes preserve.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FlagsLiveness(PhysLiveness);

impl Analysis<MachineFunction> for PhysLiveness {
    const NAME: &'static str = "liveness";

    fn compute(function: &MachineFunction, _: &mut Analyses) -> Self {
        Self::compute(function)
    }

    fn agrees_with(&self, fresh: &Self) -> bool {
        self == fresh
    }
}

impl Analysis<MachineFunction> for FlagsLiveness {
    const NAME: &'static str = "flags-liveness";

    fn compute(function: &MachineFunction, _: &mut Analyses) -> Self {
        Self(PhysLiveness::of_flags(function))
    }

    fn agrees_with(&self, fresh: &Self) -> bool {
        self == fresh
    }
}

impl FlagsLiveness {
    /// As [`PhysLiveness::of`].
    pub fn of(function: &MachineFunction, analyses: &mut Analyses) -> Rc<Self> {
        analyses.get_current(function)
    }
}

impl Deref for FlagsLiveness {
    type Target = PhysLiveness;

    fn deref(&self) -> &PhysLiveness {
        &self.0
    }
}

impl PhysLiveness {
    /// The liveness of `function`, from its cache. A pass that has changed the function must invalidate that first.
    pub fn of(function: &MachineFunction, analyses: &mut Analyses) -> Rc<Self> {
        analyses.get_current(function)
    }

    /// Solves liveness afresh, for code that runs outside the pipeline.
    pub fn compute(function: &MachineFunction) -> Self {
        Self::solve(function, Units::ALL, |inst| function.isa.effects(inst))
    }

    fn of_flags(function: &MachineFunction) -> Self {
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
        if liveness.anywhere.is_empty() {
            return liveness;
        }
        // Finding the edges takes longer than a sweep over them.
        let mut edges = Vec::with_capacity(2 * function.layout.len());
        for (position, &block) in function.layout.iter().enumerate().rev() {
            if transparent[block].intersects(liveness.anywhere) {
                function.successors(block).for_each(|successor| edges.push((block, successor)));
                edges.extend(
                    function
                        .layout
                        .get(position + 1)
                        .filter(|_| function.falls_through(block))
                        .map(|&next| (block, next)),
                );
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &(block, successor) in &edges {
                let passed = (liveness.live_in[successor] & transparent[block]) - liveness.live_in[block];
                if !passed.is_empty() {
                    liveness.live_in[block] |= passed;
                    changed = true;
                }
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
