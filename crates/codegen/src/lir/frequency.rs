//! Guesses how likely each branch is, and from that how often each block runs.
//!
//! A branch without weights avoids blocks that lead only to a trap, a hang or a cold call, stays in its loop, heads for a
//! loop over vectors, and otherwise weighs three hints (after Ball and Larus): values are unequal and not negative, a way that
//! makes a call is the slow one, and few functions fail.

use tinsmith_ir::collections::sized;
use tinsmith_ir::graph::{Cfg, frequencies};
use tinsmith_ir::{Block, IntPredicate};
use tinsmith_mir::Probability;

use super::{Function, Op, Structure, Value};

const TO_COLD: f32 = 1.0 / 1024.0;
const LEAVES_LOOP: f32 = 1.0 / 16.0;
const AVOIDS_VECTORS: f32 = 0.25;
const UNLIKELY: f32 = 0.375;
/// The odds of a way that starts with a call, and of one that returns a negative constant.
const CALL_ODDS: f32 = 0.4;
const FAILURE_ODDS: f32 = 0.125;
const MOST_ITERATIONS: f32 = 64.0;

impl Function {
    /// Fills in every branch's probability and every block's frequency.
    pub(crate) fn estimate_frequencies(&mut self) {
        if self.machine.layout.len() == 1 {
            return;
        }
        let Structure { cfg, loops, .. } = &*self.structure();
        let order = cfg.reverse_postorder();
        let mut is_cold = sized::<Block, bool>(cfg.block_count());
        let mut leads_to_vectors = sized::<Block, bool>(if self.has_vectors() { cfg.block_count() } else { 0 });
        for &block in order.iter().rev() {
            let Some(&last) = self.blocks[block].insts.last() else { continue };
            let successors = cfg.successors(block);
            is_cold[block] = self.blocks[block].is_cold
                || matches!(self.op(last), Op::Unreachable)
                || self.hangs(block)
                || (!successors.is_empty() && successors.iter().all(|&next| is_cold[next]));
            if self.has_vectors() {
                let moves_vectors = |&value: &Value| matches!(self.op(value), Op::LoadVector(_) | Op::StoreVector(_));
                leads_to_vectors[block] = successors.iter().any(|&next| leads_to_vectors[next])
                    || (loops.innermost(block).is_some() && self.blocks[block].insts.iter().any(moves_vectors));
            }
            if let Op::Branch { if_true, if_false, taken: None } = self.op(last) {
                let leaves = |to| loops.innermost(block).is_some_and(|own| !loops.contains(own, to));
                let taken = match (is_cold[if_true], is_cold[if_false], leaves(if_true), leaves(if_false)) {
                    (true, false, ..) => TO_COLD,
                    (false, true, ..) => 1.0 - TO_COLD,
                    (.., true, false) => LEAVES_LOOP,
                    (.., false, true) => 1.0 - LEAVES_LOOP,
                    _ if leads_to_vectors[if_true] != leads_to_vectors[if_false] => {
                        if leads_to_vectors[if_true] {
                            1.0 - AVOIDS_VECTORS
                        } else {
                            AVOIDS_VECTORS
                        }
                    }
                    _ => {
                        let guess = self.guess_condition(self.arg(last, 0));
                        let [for_true, for_false] = [if_true, if_false].map(|to| self.odds_of_edge(cfg, block, to));
                        guess * for_true / (guess * for_true + (1.0 - guess) * for_false)
                    }
                };
                self.nodes[last].op = Op::Branch { if_true, if_false, taken: Some(Probability::new(taken)) };
            }
        }

        let weight = |block: Block, index: usize| match self.blocks[block].insts.last().map(|&last| self.op(last)) {
            Some(Op::Branch { taken: Some(taken), .. }) => [taken, taken.complement()][index].fraction(),
            _ if is_cold[cfg.successors(block)[index]] => TO_COLD,
            _ => 1.0,
        };
        let mass = frequencies(cfg, loops, MOST_ITERATIONS, weight);
        for &block in order {
            self.machine[block].frequency = mass[block].clamp(1e-6, 1e12);
        }
    }

    /// Moves the blocks of each loop up to its header, which keeps branches and live ranges short.
    pub(crate) fn keep_loops_together(&mut self) {
        let loops = &self.structure().loops;
        if !loops.is_empty() {
            let with_followers = |block: &'_ Block| match loops.innermost(*block) {
                None => (Some(*block), &[][..]),
                Some(own) if loops.header(own) == *block && loops.depth(own) == 1 => (None, loops.blocks(own)),
                Some(_) => (None, &[][..]),
            };
            let groups = self.machine.layout.iter().map(with_followers);
            self.machine.layout =
                groups.flat_map(|(alone, all)| alone.into_iter().chain(all.iter().copied())).collect();
        }
    }

    /// Whether `block` spins for ever without doing any work, as firmware does when an assertion fails.
    fn hangs(&self, block: Block) -> bool {
        let is_idle = |&inst: &Value| matches!(self.op(inst), Op::Assembly(_) | Op::Special(_) | Op::Target(_));
        matches!(&self.blocks[block].insts[..], [idle @ .., last] if self.op(*last) == Op::Jump(block) && idle.iter().all(is_idle))
    }

    /// What the code that follows says about the odds of going from `from` to `to`. The order of paths matters more to a verifier.
    fn odds_of_edge(&self, cfg: &Cfg, mut from: Block, mut to: Block) -> f32 {
        /// Only the start of a block is looked at, and so only what follows a branch closely.
        const NEAR: usize = 12;
        if !self.capabilities.policies.is_empty() {
            return 1.0;
        }
        let mut odds = 1.0;
        if cfg.predecessors(to).len() == 1 {
            let insts = &self.blocks[to].insts;
            let calls = insts.iter().take(NEAR).any(|&inst| matches!(self.op(inst), Op::Call(_) | Op::TailCall(_)));
            odds = if calls { CALL_ODDS } else { odds };
            if let Some(Op::Jump(next)) = insts.last().map(|&last| self.op(last)) {
                (from, to) = (to, next);
            }
        }
        let (sources, last) = (&self.blocks[to].phi_sources, self.blocks[to].insts.last());
        let result =
            last.filter(|&&it| matches!(self.op(it), Op::Return(_))).and_then(|&it| self.args(it).first().copied());
        let on_edge = |value| match self.op(value) {
            Op::Phi if self.block_of(value) == Some(to) => {
                Some(self.arg(value, sources.iter().take(NEAR).position(|&it| it == from)?))
            }
            _ => Some(value),
        };
        let fails = result.and_then(on_edge).and_then(|value| self.signed_of(value)).is_some_and(|number| number < 0);
        if fails { FAILURE_ODDS } else { odds }
    }

    fn guess_condition(&self, condition: Value) -> f32 {
        let Op::Compare(predicate) = self.op(condition) else { return 0.5 };
        match (predicate, self.signed_of(self.arg(condition, 1))) {
            (IntPredicate::Eq, _) | (IntPredicate::Slt | IntPredicate::Sle, Some(-1..=1)) => UNLIKELY,
            (IntPredicate::Ne, _) | (IntPredicate::Sgt | IntPredicate::Sge, Some(-1..=1)) => 1.0 - UNLIKELY,
            _ => 0.5,
        }
    }
}
