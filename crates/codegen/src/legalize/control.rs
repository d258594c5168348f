//! Blocks, edges, phis and branches.
//!
//! An edge that feeds phis gets a block of its own when its source has other successors, so that the work for one edge
//! is not done on the others. The exceptions are a loop's back edge, where that would cost a jump in every iteration,
//! and the edges of an indirect branch, which cannot be split.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use tinsmith_ir::graph::Cfg;
use tinsmith_ir::known_bits::KnownBits;
use tinsmith_ir::rules::Graph;
use tinsmith_ir::{self as ir, BinaryOp, Block, Type};
use tinsmith_mir::Probability;

use super::values::Parts;
use super::{Legalizer, Result};
use crate::lir::{Op, Value};

/// How deeply a condition made of `and` and `or` is taken apart into branches.
const DEEPEST_CONDITION: u32 = 6;
/// How many links of a chain of them are taken apart first, where each truth value would take a branch to make.
const LONGEST_CHAIN: usize = 64;

#[derive(Clone, Default)]
struct BlockState {
    lowered: PackedOption<Block>,
    has_been_entered: bool,
    /// The last IR block to make an edge block on the way here, and that edge block.
    edge: Option<(Block, Block)>,
    /// Where the inputs of all its phis are for each source, in `State::inputs`.
    feeds: Vec<Range<usize>>,
}

#[derive(Default)]
pub struct State {
    blocks: SecondaryMap<Block, BlockState>,
    /// The IR block being legalised.
    current: PackedOption<Block>,
    /// Its edge blocks, each with the IR block that it leads to.
    edges: Vec<(Block, Block)>,
    inputs: Vec<Value>,
}

impl Legalizer<'_> {
    pub fn create_blocks(&mut self, cfg: &Cfg) {
        self.control.blocks.resize(cfg.block_count());
        for &block in cfg.reverse_postorder() {
            let is_entry = block == cfg.entry();
            self.control.blocks[block].lowered =
                if is_entry { self.lir.current_block() } else { self.lir.new_block() }.into();
        }
        self.mark_labels(cfg);
    }

    pub fn lowered(&self, block: Block) -> Block {
        self.control.blocks[block].lowered.expect("the successors of a reachable block are reachable")
    }

    /// Whether the spare bits of `phi` hold its sign. Otherwise they are zero.
    fn is_signed_phi(&self, phi: ir::Value) -> bool {
        self.prescan.sign_votes[phi] > 0 && self.body.ty(phi) != Type::I1
    }

    pub fn enter_block(&mut self, block: Block) -> Result<()> {
        if block != self.body.entry() {
            self.lir.start_block(self.lowered(block));
        }
        self.control.current = block.into();
        self.control.blocks[block].has_been_entered = true;
        let mut packed = Vec::new();
        for phi in self.body.phis(block) {
            self.current = Some(phi);
            self.lir.set_origin(phi.as_u32());
            if let Some(registers) = self.packed_phi(phi) {
                packed.push((phi, registers));
                continue;
            }
            let mut parts = Parts::new();
            for (scalar, _) in self.scalars_of(self.body.ty(phi))? {
                let (ty, count) = self.capabilities.parts(scalar);
                parts.extend((0..count).map(|_| self.lir.append(Op::Phi, ty, &[])));
                if ty.is_float() {
                    continue;
                }
                let top = KnownBits::unknown(self.capabilities.width_of(scalar) - (count - 1) * ty.bits());
                let is_signed = self.is_signed_phi(phi) && scalar != Type::I1;
                self.lir.assume(
                    parts[parts.len() - 1],
                    if is_signed { top.sign_resized(ty.bits()) } else { top.zero_resized(ty.bits()) },
                );
            }
            self.define(phi, &parts);
        }
        self.enter_pad(block);
        packed.into_iter().for_each(|(phi, registers)| self.finish_packed_phi(phi, registers));
        Ok(())
    }

    /// Whether the current block has its terminator. A tail call ends it early, and so does a pad that needs no code.
    pub fn is_block_finished(&self) -> bool {
        self.lir.blocks[self.lir.current_block()]
            .insts
            .last()
            .is_some_and(|&last| matches!(self.lir.op(last), Op::TailCall(_) | Op::Unreachable))
    }

    pub fn leave_block(&mut self) -> Result<()> {
        for (edge, to) in std::mem::take(&mut self.control.edges) {
            self.lir.start_block(edge);
            self.jump_to(to)?;
        }
        Ok(())
    }

    /// Computes, in the current block, what the phis of `to` get from it.
    pub fn feed_phis(&mut self, to: Block) -> Result<()> {
        let from = self.control.current.expand().map_or(0, |block| block.as_u32() as usize);
        let feeds = self.prescan.feeds.range(from);
        let first = feeds.start + self.prescan.feeds[from].partition_point(|feed| feed.0 < to);
        let (start, thrown) = (self.control.inputs.len(), self.receive_exception(to));
        for index in first..feeds.end {
            let (block, phi, value) = self.prescan.feeds.items()[index];
            if block != to {
                break;
            }
            if let Some(registers) = self.packed_phi_inputs(value)? {
                self.control.inputs.extend(registers);
                continue;
            }
            let parts = self.parts_of(value)?;
            let mut parts = parts.as_slice();
            for (ty, _) in self.scalars_of(self.body.ty(phi))? {
                let scalar = self.take_scalar(ty, &mut parts);
                let extended = match self.lir.ty(scalar.low()).is_float() {
                    true => scalar,
                    false => self.extended(&scalar, self.is_signed_phi(phi) && ty != Type::I1),
                };
                self.control.inputs.extend(extended.parts);
            }
        }
        self.control.inputs.extend(thrown);
        if self.control.inputs.len() > start {
            self.control.blocks[to].feeds.push(start..self.control.inputs.len());
            let (lowered, source) = (self.lowered(to), self.lir.current_block());
            self.lir.blocks[lowered].phi_sources.push(source);
        }
        Ok(())
    }

    pub fn connect_phis(&mut self) {
        for state in self.control.blocks.values().filter(|state| !state.feeds.is_empty()) {
            let phis: Parts = state.lowered.expand().map_or_else(Parts::new, |block| self.lir.phis(block).collect());
            for (index, phi) in phis.into_iter().enumerate() {
                self.lir.set_args(phi, state.feeds.iter().map(|feed| self.control.inputs[feed.start + index]));
            }
        }
    }

    /// The block to branch to in order to reach the IR block `to`.
    pub fn edge_to(&mut self, to: Block) -> Block {
        let (Some(from), true) = (self.control.current.expand(), self.body.phis(to).next().is_some()) else {
            return self.lowered(to);
        };
        if let Some((_, edge)) = self.control.blocks[to].edge.filter(|&(source, _)| source == from) {
            return edge;
        }
        let edge = self.lir.new_block();
        self.control.blocks[to].edge = Some((from, edge));
        self.control.edges.push((edge, to));
        edge
    }

    pub fn jump_to(&mut self, to: Block) -> Result<()> {
        self.feed_phis(to)?;
        self.lir.jump(self.lowered(to));
        Ok(())
    }

    pub fn conditional_branch(
        &mut self,
        inst: ir::Value,
        condition: ir::Value,
        if_true: Block,
        if_false: Block,
    ) -> Result<()> {
        if if_true == if_false {
            return self.jump_to(if_true);
        }
        let taken = self.module.branch_weights(self.body, inst).and_then(|weights| match *weights {
            [yes, no] => Some(Probability::new((yes as f32 + 0.01) / (yes as f32 + no as f32 + 0.02))),
            _ => None,
        });
        let truth = self.single(condition)?;
        let is_back_edge = |to: Block| self.control.blocks[to].has_been_entered;
        let (targets, backward) = ([if_true, if_false], [is_back_edge(if_true), is_back_edge(if_false)]);
        if self.optimize && self.prescan.uses[condition] == 1 && self.as_logic(truth).is_some() {
            let [if_true, if_false] = targets.map(|to| self.edge_to(to));
            let depth = DEEPEST_CONDITION + if self.capabilities.has_select() { 0 } else { self.chain_length(truth) };
            self.branch_on_logic(truth, if_true, if_false, taken, depth);
            return Ok(());
        }
        let mut lowered = targets;
        for (to, is_backward) in lowered.iter_mut().zip(backward) {
            if is_backward {
                self.feed_phis(*to)?;
            }
            *to = if is_backward { self.lowered(*to) } else { self.edge_to(*to) };
        }
        self.lir.branch(truth, lowered[0], lowered[1], taken);
        Ok(())
    }

    /// `truth` as the `and` or `or` of two truth values, at least one of which would take work to put in a register.
    fn as_logic(&self, truth: Value) -> Option<(BinaryOp, Value, Value)> {
        let (Op::Binary(op @ (BinaryOp::And | BinaryOp::Or)), &[lhs, rhs]) = (self.lir.op(truth), self.lir.args(truth))
        else {
            return None;
        };
        let is_test = |value| {
            self.lir.known(value).is_boolean()
                && (self.lir.op(value).is_comparison()
                    || matches!(self.lir.op(value), Op::Binary(BinaryOp::And | BinaryOp::Or)))
        };
        let are_truths = self.lir.known(lhs).is_boolean() && self.lir.known(rhs).is_boolean();
        (are_truths && (is_test(lhs) || is_test(rhs))).then_some((op, lhs, rhs))
    }

    /// How many times in a row `truth` joins one comparison to the rest.
    fn chain_length(&self, truth: Value) -> u32 {
        let rest = |&truth: &Value| match self.as_logic(truth)? {
            (_, test, rest) | (_, rest, test) if self.lir.op(test).is_comparison() => Some(rest),
            _ => None,
        };
        std::iter::successors(Some(truth), rest).skip(1).take(LONGEST_CHAIN).count() as u32
    }

    fn branch_on_logic(
        &mut self,
        truth: Value,
        if_true: Block,
        if_false: Block,
        taken: Option<Probability>,
        depth: u32,
    ) {
        if let Some((BinaryOp::Xor, opposite, 1)) = self.lir.as_binary_constant(truth) {
            return self.branch_on_logic(opposite, if_false, if_true, taken.map(Probability::complement), depth);
        }
        let Some((op, first, second)) = self.as_logic(truth).filter(|_| depth > 0) else {
            return self.lir.branch(truth, if_true, if_false, taken);
        };
        let undecided = self.lir.new_block();
        // Each test gets an equal share of the chance that neither decides early.
        let share = |chance: Probability| Probability::new(chance.fraction().sqrt());
        let taken = if op == BinaryOp::And {
            taken.map(share)
        } else {
            taken.map(|taken| share(taken.complement()).complement())
        };
        let (first_true, first_false) = if op == BinaryOp::And { (undecided, if_false) } else { (if_true, undecided) };
        self.branch_on_logic(first, first_true, first_false, taken, depth - 1);
        self.lir.start_block(undecided);
        self.branch_on_logic(second, if_true, if_false, taken, depth - 1);
    }

    /// Runs `guarded` only if `condition` holds, and gives its result or else `otherwise`.
    pub fn build_if(
        &mut self,
        condition: Value,
        otherwise: &[Value],
        guarded: impl FnOnce(&mut Self) -> Result<Parts>,
    ) -> Result<Parts> {
        let (before, inside, after) = (self.lir.current_block(), self.lir.new_block(), self.lir.new_block());
        self.lir.branch(condition, inside, after, None);
        self.lir.start_block(inside);
        let results = guarded(self)?;
        self.lir.blocks[after].phi_sources = vec![before, self.lir.current_block()];
        self.lir.jump(after);
        self.lir.start_block(after);
        Ok(otherwise
            .iter()
            .zip(results)
            .map(|(&skipped, done)| self.lir.append(Op::Phi, self.lir.ty(done), &[skipped, done]))
            .collect())
    }

    /// Runs `step` on `start`, and again on what it returns for as long as its truth value holds.
    pub fn build_loop(&mut self, start: &[Value], step: impl FnOnce(&mut Self, &[Value]) -> (Parts, Value)) -> Parts {
        let (before, head, after) = (self.lir.current_block(), self.lir.new_block(), self.lir.new_block());
        self.lir.jump(head);
        self.lir.start_block(head);
        let phis: Parts = start.iter().map(|&value| self.lir.append(Op::Phi, self.lir.ty(value), &[])).collect();
        let (next, mut goes_on) = step(self, &phis);
        if let Some((BinaryOp::And, first, second)) = self.as_logic(goes_on) {
            let undecided = self.lir.new_block();
            self.lir.branch(first, undecided, after, None);
            self.lir.start_block(undecided);
            goes_on = second;
        }
        self.lir.blocks[head].phi_sources = vec![before, self.lir.current_block()];
        for ((&phi, &first), &later) in phis.iter().zip(start).zip(&next) {
            self.lir.set_args(phi, [first, later]);
        }
        self.lir.branch(goes_on, head, after, None);
        self.lir.start_block(after);
        next
    }
}
