//! `dfa-jump-threading`: where a loop switches on a state that its own cases set, each case goes straight on to the next.
//!
//! The *web* is the phis through which the state reaches the switch. A walk of the loop carries which of them is known to be
//! which constant, and each block gets a copy for each such fact with which it is reached while that still matters. In a copy,
//! a branch that the fact decides is a jump. So only the way from one case to the next is copied, once for each state.
//!
//! The result is rarely a natural loop, so this runs after the passes that need one.

use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};
use tinsmith_ir::graph::Cfg;
use tinsmith_ir::{Block, Body, Builder, Constant, Module, Op, Type, Value, View};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use crate::analysis::condition::{evaluate, taken_successor};
use crate::analysis::effects;
use crate::analysis::scopes::declared_among;
use crate::edit::carriers::Carriers;
use crate::edit::clone::Cloner;
use crate::edit::edges::{Blocks, can_retarget, fold_terminator};
use crate::edit::{Values, new_phi, scopes, set_loop_properties};

const MOST_PHIS: usize = 32;
const MOST_BLOCKS: usize = 1000;
/// What the copies may cost for each state, and in all, in the units of [`effects::cost`].
const BUDGET_PER_STATE: u32 = 16;
const BUDGET: u32 = 400;

/// A value of the web, and the constant that it is.
type Fact = Option<(Value, u64)>;

/// A block as it is reached, with the fact that holds after its phis.
type Node = (Block, Fact);

struct Machine<'a> {
    module: &'a Module,
    /// The blocks of the loop, the header first.
    blocks: &'a [Block],
    inside: FxHashSet<Block>,
    switch: Block,
    /// The phis, of which the first is switched on.
    web: Values,
}

pub fn run(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    let has_switch = unit.body.blocks().any(|block| matches!(unit.body.op(unit.body.terminator(block)), Op::Switch(_)));
    if !has_switch || unit.function().optimizes_for_size() || !unit.capabilities.policies.is_empty() {
        return Ok(Preserved::ALL);
    }
    let (forest, cfg) = (unit.analyses.loops(unit.body), unit.analyses.cfg(unit.body));
    let (mut carriers, mut is_taken, mut threaded, mut changed) = (Carriers::default(), EntitySet::new(), 0, false);
    for &switch in cfg.reverse_postorder() {
        // Loops that overlap have one outermost loop, and the first machine in that spoils the forest for others.
        let nest = std::iter::successors(forest.innermost(switch), |&inner| forest.parent(inner));
        let is_switch = matches!(unit.body.op(unit.body.terminator(switch)), Op::Switch(_));
        let Some(outermost) = is_switch.then(|| nest.last()).flatten().filter(|&it| !is_taken.contains(it)) else {
            continue;
        };
        let blocks = forest.blocks(forest.innermost(switch).unwrap_or(outermost));
        let Some(mut machine) = Machine::find(unit.module, unit.body, blocks, switch) else { continue };
        is_taken.insert(outermost);
        let unfolded = machine.unfold_selects(unit.body);
        changed |= !unfolded.is_empty();
        let blocks = [blocks, &unfolded].concat();
        machine.blocks = &blocks;
        if let Some(nodes) = machine.plan(unit) {
            machine.thread(unit.body, &nodes, &mut carriers);
            threaded += 1;
        }
    }
    if threaded > 0 {
        carriers.finish(unit);
    }
    run.count("dfa-jump-threading", "switches threaded", threaded);
    Ok(Preserved::NONE.if_changed(changed || threaded > 0))
}

impl<'a> Machine<'a> {
    fn find(module: &'a Module, body: &Body, blocks: &'a [Block], switch: Block) -> Option<Self> {
        let uncast = |&value: &Value| matches!(body.op(value), Op::Cast(_)).then(|| body.operands(value)[0]);
        let state = std::iter::successors(Some(body.operands(body.terminator(switch))[0]), uncast).last()?;
        let is_state = matches!(body.op(state), Op::Phi(_)) && body.ty(state).int_bits().is_some_and(|bits| bits <= 64);
        let inside: FxHashSet<Block> =
            (is_state && blocks.len() <= MOST_BLOCKS).then(|| blocks.iter().copied().collect())?;
        let is_own = |value| body.block_of(value).is_some_and(|block| inside.contains(&block));
        let (mut web, mut pending, mut constants) = (Values::new(), vec![state], 0);
        while let Some(value) = pending.pop() {
            match body.op(value) {
                _ if body.as_int(value).is_some() => constants += 1,
                Op::Phi(_) | Op::Select if is_own(value) && !web.contains(&value) && web.len() < MOST_PHIS => {
                    web.push(value);
                    pending.extend(&body.operands(value)[usize::from(matches!(body.op(value), Op::Select))..]);
                }
                _ => {}
            }
        }
        let can_copy = |&block: &Block| {
            can_retarget(body, block)
                && !body.labels().contains(&block)
                && body.insts(block).all(|it| effects::is_duplicable(module, body, it) && body.ty(it) != Type::TOKEN)
        };
        (constants > 2 && !web.is_empty() && blocks.iter().all(can_copy)).then_some(Self {
            module,
            blocks,
            inside,
            switch,
            web,
        })
    }

    /// Turns the selects of the web into branches and phis, and returns the new blocks.
    fn unfold_selects(&mut self, body: &mut Body) -> Vec<Block> {
        let mut added = Vec::new();
        for value in &mut self.web {
            let (View::Select { condition, if_true, if_false }, Some(head)) =
                (body.view(*value), body.block_of(*value))
            else {
                continue;
            };
            let (join, side) = (body.split_block(*value), body.add_block_after(head));
            let mut builder = Builder::at_end(self.module, body, head);
            // A select may choose by poison, which a branch may not.
            let frozen = builder.insert(Op::Freeze, Type::I1, &[condition]);
            let branch = builder.branch(frozen, side, join);
            builder.move_to_end(side);
            builder.jump(join);
            body.copy_location(*value, branch);
            let phi = new_phi(body, join, body.ty(*value));
            [(if_true, side), (if_false, head)]
                .into_iter()
                .for_each(|(input, from)| body.add_incoming(phi, input, from));
            body.replace(std::mem::replace(value, phi), phi);
            self.switch = if self.switch == head { join } else { self.switch };
            added.extend([side, join]);
        }
        self.inside.extend(&added);
        added
    }

    /// For each phi of the web, the blocks in or after which something may yet be decided by it.
    fn liveness(&self, body: &Body, cfg: &Cfg) -> FxHashSet<(Value, Block)> {
        let mut pending = vec![(self.web[0], self.switch)];
        for &phi in &self.web {
            let inputs = body.operands(phi).iter().copied().zip(body.targets(phi).iter().copied());
            pending.extend(inputs.filter(|(input, _)| self.web.contains(input)));
        }
        let mut live = FxHashSet::default();
        while let Some((value, block)) = pending.pop() {
            if self.inside.contains(&block) && live.insert((value, block)) && body.block_of(value) != Some(block) {
                pending.extend(cfg.predecessors(block).iter().map(|&from| (value, from)));
            }
        }
        live
    }

    /// The only successor of `node`, if its fact decides that.
    fn decided(&self, body: &Body, (block, fact): Node) -> Option<Block> {
        let ((state, number), terminator) = (fact?, body.terminator(block));
        let known = |value| (value == state).then(|| Constant::int(body.ty(state), number));
        let outcome = evaluate(self.module, body, *body.operands(terminator).first()?, &known)?;
        Some(taken_successor(body, terminator, outcome.as_int()?))
    }

    /// The node that follows `from` along its edge to `to`.
    fn next(&self, body: &Body, live: &FxHashSet<(Value, Block)>, (from, fact): Node, to: Block) -> Node {
        let learnt = || match body.view(body.terminator(from)) {
            View::Switch { value, default, cases, targets } if value == self.web[0] && to != default => {
                let mut chosen = cases.iter().zip(targets).filter(|(_, target)| **target == to);
                Some((value, body.as_int(*chosen.next().filter(|_| chosen.next().is_none())?.0)?))
            }
            _ => None,
        };
        let fact = fact.or_else(learnt);
        let through = |phi: Value| {
            let input = body.incoming(phi, from).filter(|_| self.web.contains(&phi))?;
            Some((phi, body.as_int(input).or(fact.filter(|it| it.0 == input).map(|it| it.1))?))
        };
        let kept = fact.filter(|&(value, _)| body.block_of(value) != Some(to));
        (to, body.phis(to).filter_map(through).chain(kept).find(|&(value, _)| live.contains(&(value, to))))
    }

    /// Each node that can be reached, with the nodes that follow it within the loop, if the copies are worth their cost.
    fn plan(&self, unit: &FunctionUnit<'_>) -> Option<Vec<(Node, Vec<Node>)>> {
        let body = &*unit.body;
        let (live, mut nodes) = (self.liveness(body, &body.cfg()), Vec::new());
        let cost_of = |(block, fact): Node| -> u32 {
            let is_folded = |inst| inst == body.terminator(block) && self.decided(body, (block, fact)).is_some();
            body.insts(block)
                .filter(|&it| !is_folded(it))
                .map(|it| effects::cost(self.module, unit.capabilities, body, it))
                .sum()
        };
        let before: u32 = self.blocks.iter().map(|&block| cost_of((block, None))).sum();
        let entries = body.targets(body.phis(self.blocks[0]).next()?).iter().filter(|from| !self.inside.contains(from));
        let mut pending: Vec<(Node, Blocks)> =
            entries.map(|&from| ((from, None), Blocks::from_slice(&self.blocks[..1]))).collect();
        pending.iter().all(|&((from, _), _)| can_retarget(body, from)).then_some(())?;
        pending.dedup();
        let (mut seen, mut cost) = (FxHashSet::default(), 0);
        while let Some((node, successors)) = pending.pop() {
            let next: Vec<Node> = successors.iter().map(|&to| self.next(body, &live, node, to)).collect();
            for &new in next.iter().filter(|&&it| seen.insert(it)) {
                let mut successors = self
                    .decided(body, new)
                    .map_or_else(|| body.successors(new.0).into(), |to| Blocks::from_slice(&[to]));
                successors.retain(|to| self.inside.contains(to));
                successors.sort_unstable();
                successors.dedup();
                pending.push((new, successors));
                cost += cost_of(new);
            }
            if cost > before + BUDGET || seen.len() > 4 * MOST_BLOCKS {
                return None;
            }
            nodes.push((node, next));
        }
        let states = seen.iter().filter(|&&(block, fact)| block == self.switch && fact.is_some()).count() as u32;
        (states >= 2 && cost <= before + states * BUDGET_PER_STATE).then_some(nodes)
    }

    fn thread(&self, body: &mut Body, nodes: &[(Node, Vec<Node>)], carriers: &mut Carriers) {
        let decided: Vec<_> = nodes.iter().map(|&(node, _)| self.decided(body, node)).collect();
        // Two declarations of a scope may come to follow one another without a cycle.
        let insts: Vec<Value> = self.blocks.iter().flat_map(|&block| body.insts(block)).collect();
        if !declared_among(self.module, body, insts.iter().copied()).is_empty() {
            insts.into_iter().for_each(|inst| scopes::forget(body, inst));
        }
        // With their values in slots, blocks can be copied and joined in any way.
        body.confine_debug_records(self.blocks);
        self.blocks.iter().for_each(|&block| carriers.demote_phis(self.module, body, block));
        self.blocks.iter().for_each(|&block| carriers.export_values(self.module, body, block));
        let mut homes = FxHashMap::default();
        for &(node @ (block, _), _) in nodes.iter().filter(|(node, _)| node.1.is_some()) {
            let mut cloner = Cloner::default();
            let copy = cloner.copy_blocks(body, &[block], block)[0];
            // A block that is its own successor is sent on below, as any other is.
            let successors = Blocks::from_slice(body.successors(block));
            body.targets_mut(body.terminator(copy)).copy_from_slice(&successors);
            cloner.feed_outside_phis(body, &[block]);
            homes.insert(node, copy);
        }
        let home = |node: Node| homes.get(&node).copied().unwrap_or(node.0);
        for ((node, next), decided) in nodes.iter().zip(decided) {
            let block = home(*node);
            if let Some(to) = decided {
                fold_terminator(self.module, body, block, to);
            }
            for target in body.targets_mut(body.terminator(block)) {
                *target = next.binary_search_by_key(target, |it| it.0).map_or(*target, |index| home(next[index]));
            }
            if self.inside.contains(&node.0) {
                set_loop_properties(body, block, None);
            }
        }
    }
}
