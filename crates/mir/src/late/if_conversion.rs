//! Replaces branches round small blocks by predicated instructions.
//!
//! An *arm* is a block that only the branch enters. There are three shapes:
//!
//! - a diamond: two arms that go on to the same block;
//! - a triangle: an arm that goes on to the branch's other target;
//! - simple: an arm that goes elsewhere or returns, and whose terminator is predicated too.
//!
//! Whether a shape is worth it is the target's call, in [`MachineTarget::predication_pays`].
//!
//! [`MachineTarget::predication_pays`]: crate::MachineTarget::predication_pays

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use tinsmith_ir::collections::sized;
use tinsmith_pass::{Analyses, Preserved};

use super::branch_folding::simplify;
use super::flow::EdgeCounts;
use crate::{Block, Cond, FlagsLiveness, Inst, InstFlags, MachineFunction, Operand, Probability};

/// No target gains from predicating a longer arm.
const LONGEST_ARM: usize = 8;

/// One side of a branch.
#[derive(Clone, Copy)]
pub struct Arm<'a> {
    /// Its instructions, without its terminator.
    pub body: &'a [Inst],
    /// The share of runs that go this way.
    pub share: f32,
}

/// A branch that could be replaced.
#[derive(Clone, Copy)]
pub struct IfShape<'a> {
    /// The block that branches, terminators included.
    pub head: &'a [Inst],
    /// The first arm.
    pub arm: Arm<'a>,
    /// The second arm of a diamond.
    pub other: Option<Arm<'a>>,
    /// The terminator of a simple shape.
    pub exit: Option<&'a Inst>,
}

/// A successor of a branch, and the condition that leads there.
#[derive(Clone, Copy)]
struct Side {
    block: Block,
    cond: Cond,
    chance: Probability,
}

struct Converter<'a> {
    function: &'a mut MachineFunction,
    counts: EdgeCounts,
    /// Where each block is in the layout.
    positions: SecondaryMap<Block, u32>,
    /// Solved when an arm first writes the flags. Conversion never makes them live into a block.
    flags: Option<Rc<FlagsLiveness>>,
    analyses: &'a mut Analyses,
}

/// Converts the branches of `function` for which it pays.
pub fn convert_ifs(function: &mut MachineFunction, analyses: &mut Analyses) -> usize {
    if function.layout.len() < 3 {
        return 0;
    }
    let (counts, dropped) = function.drop_unreachable_blocks(analyses);
    let mut positions = sized(function.blocks.len());
    function.layout.iter().zip(0..).for_each(|(&block, position)| positions[block] = position);
    let mut converter = Converter { function, counts, positions, flags: None, analyses };
    let heads = (0..converter.function.layout.len()).rev();
    let converted = heads.filter(|&position| converter.convert(converter.function.layout[position]).is_some()).count();
    if converted > 0 {
        simplify(function);
    }
    dropped + converted
}

impl Converter<'_> {
    fn convert(&mut self, head: Block) -> Option<()> {
        let function = &*self.function;
        let [branch, jump] = function.terminators(head) else { return None };
        let inverse = function.target.invert(branch.cond).filter(|_| branch.is_predicated())?;
        let taken = Side { block: function.branch_target(branch)?, cond: branch.cond, chance: branch.taken() };
        let fallen = Side { block: function.branch_target(jump)?, cond: inverse, chance: branch.taken().complement() };
        let orders = [(fallen, taken), (taken, fallen)];
        orders
            .into_iter()
            .find_map(|(first, second)| self.diamond(head, first, second))
            .or_else(|| orders.into_iter().find_map(|(arm, other)| self.one_arm(head, arm, other.block)))
    }

    fn diamond(&mut self, head: Block, first: Side, second: Side) -> Option<()> {
        let join =
            self.function.sole_jump(first.block).filter(|&join| self.function.sole_jump(second.block) == Some(join))?;
        self.check_arm(first, false)?;
        self.check_arm(second, true)?;
        self.check_cost(head, first, Some(second), None)?;
        self.absorb(head, &[first, second], false, join);
        self.counts[join] -= 1;
        Some(())
    }

    fn one_arm(&mut self, head: Block, side: Side, other: Block) -> Option<()> {
        let is_triangle = self.function.sole_jump(side.block) == Some(other);
        // A jump back would stay, where the branch alone can close the loop.
        if !is_triangle && self.positions[other] <= self.positions[head] {
            return None;
        }
        self.check_arm(side, is_triangle)?;
        let exit = self.function[side.block].insts.last().filter(|_| !is_triangle);
        if exit.is_some_and(|exit| !self.function.isa.can_predicate(exit, side.cond)) {
            return None;
        }
        self.check_cost(head, side, None, exit)?;
        self.absorb(head, &[side], !is_triangle, other);
        self.counts[other] -= u32::from(is_triangle);
        Some(())
    }

    /// Whether the body of an arm can be predicated. If `is_last`, nothing after it needs the condition.
    fn check_arm(&mut self, Side { block, cond, .. }: Side, is_last: bool) -> Option<()> {
        let predicate = self.function.isa.condition(cond)?.predicate;
        let (function, isa) = (&*self.function, self.function.isa);
        let (_, body) = function[block].insts.split_last()?;
        if self.counts[block] != 1 || body.len() > LONGEST_ARM || function[block].address_taken.is_some() {
            return None;
        }
        let (mut reads_flags, mut writes_flags) = (false, false);
        for (index, inst) in body.iter().enumerate() {
            let is_prologue = inst.flags.contains(InstFlags::FRAME | InstFlags::UNIQUE);
            if inst.is_predicated() || !isa.can_predicate(inst, cond) || isa.is_terminator(inst) || is_prologue {
                return None;
            }
            let (reads, writes) = isa.effects(inst);
            reads_flags |= reads.intersects(isa.flags);
            writes_flags |= writes.intersects(isa.flags);
            let still_written = if inst.flags.contains(InstFlags::SETS_FLAGS) { writes - isa.flags } else { writes };
            if still_written.intersects(predicate) && !(is_last && index + 1 == body.len()) {
                return None;
            }
        }
        // Predicated instructions stop setting the flags, so nothing may depend on that.
        let mut flags_matter = || {
            let flags = self.flags.get_or_insert_with(|| FlagsLiveness::of(function, self.analyses));
            reads_flags || !flags.live_out(function, block).is_empty()
        };
        (!writes_flags || !flags_matter()).then_some(())
    }

    fn check_cost(&self, head: Block, first: Side, second: Option<Side>, exit: Option<&Inst>) -> Option<()> {
        let function = &*self.function;
        let arm = |side: Side| Arm {
            body: &function[side.block].insts[..function.first_terminator(side.block)],
            share: side.chance.fraction(),
        };
        let shape = IfShape { head: &function[head].insts, arm: arm(first), other: second.map(arm), exit };
        function.target.predication_pays(&shape, function.size_mode).then_some(())
    }

    /// Replaces the branches of `head` by the predicated `arms` and a jump to `next`.
    fn absorb(&mut self, head: Block, arms: &[Side], keeps_exit: bool, next: Block) {
        self.analyses.invalidate(&Preserved::NONE);
        let function = &mut *self.function;
        let body_length = function.first_terminator(head);
        function[head].insts.truncate(body_length);
        for side in arms {
            let mut insts = std::mem::take(&mut function[side.block].insts);
            match insts.last_mut().filter(|_| keeps_exit) {
                Some(exit) => exit.operands.push(Operand::Taken(side.chance)),
                None => drop(insts.pop()),
            }
            insts.iter_mut().for_each(|inst| inst.flags -= InstFlags::SETS_FLAGS);
            function[head].insts.extend(insts.into_iter().map(|inst| inst.when(side.cond)));
        }
        let jump = function.target.jump(next);
        function[head].insts.push(jump);
    }
}
