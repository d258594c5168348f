//! `jump-threading`: where the way into a block decides the way out, that way in gets its own copy of the block.
//!
//! Values of a copied block that are used elsewhere go through stack slots, which are promoted after each round. Loop
//! headers are left alone, since threading them makes loops with several entries.

use cranelift_entity::EntitySet;
use tinsmith_ir::graph::Cfg;
use tinsmith_ir::model::Capabilities;
use tinsmith_ir::{Attr, Block, Body, Builder, CastOp, Constant, Module, Op, Type, Value, View};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use crate::analysis::condition::{predict_lazily, taken_successor};
use crate::analysis::effects;
use crate::analysis::facts::Facts;
use crate::edit::carriers::Carriers;
use crate::edit::clone::Cloner;
use crate::edit::edges::{Blocks, Edges, can_retarget};
use crate::edit::{Values, loop_properties, remove_if_dead, set_loop_properties};

const ROUND_LIMIT: usize = 2;
/// How many blocks before a predecessor are searched for branches that say something.
const LOOK_BACK: usize = 3;
const EXPRESSION_DEPTH: u32 = 4;
/// Blocks with more predecessors or instructions are not looked at.
const SIZE_LIMIT: usize = 128;

struct Threader<'a> {
    module: &'a Module,
    capabilities: &'a Capabilities,
    body: &'a mut Body,
    edges: Edges,
    facts: Facts,
    loop_headers: EntitySet<Block>,
    carriers: Carriers,
    /// The most that may be copied, in the units of [`effects::cost`].
    budget: u32,
    /// Whether a branch on a phi of constants is threaded even where that gives a loop another way in or round.
    adds_loop_edges: bool,
}

pub fn run(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    let budget = if unit.function().attributes.has(Attr::MinSize) {
        1
    } else if unit.function().optimizes_for_size() {
        3
    } else {
        6
    };
    let adds_loop_edges = unit.function().optimizes_for_size() && unit.capabilities.policies.is_empty();
    let mut total = 0;
    for _ in 0..ROUND_LIMIT {
        let cfg = unit.analyses.cfg(unit.body);
        let (edges, loop_headers) = (Edges::new(unit.body), natural_headers(unit, &cfg));
        let mut threader = Threader {
            module: unit.module,
            capabilities: unit.capabilities,
            body: unit.body,
            edges,
            facts: Facts::default(),
            loop_headers,
            carriers: Carriers::default(),
            budget,
            adds_loop_edges,
        };
        let threaded: usize = cfg.reverse_postorder().iter().filter_map(|&block| threader.visit(block)).sum();
        if threaded == 0 {
            break;
        }
        total += threaded;
        let carriers = threader.carriers;
        carriers.finish(unit);
    }
    run.count("jump-threading", "edges threaded", total);
    Ok(Preserved::NONE.if_changed(total > 0))
}

/// The headers of loops that have one entry. A cycle with several has no form to lose.
fn natural_headers(unit: &mut FunctionUnit<'_>, cfg: &Cfg) -> EntitySet<Block> {
    let mut headers = crate::edit::edges::loop_headers(cfg);
    for header in Blocks::from_iter(headers.iter()) {
        let dominators = unit.analyses.dominators(unit.body);
        if !cfg.predecessors(header).iter().any(|&from| dominators.dominates(header, from)) {
            headers.remove(header);
        }
    }
    headers
}

impl Threader<'_> {
    /// Threads what can be through `block`, and returns how many edges that was.
    fn visit(&mut self, block: Block) -> Option<usize> {
        let terminator = self.body.terminator(block);
        let is_candidate =
            matches!(self.body.op(terminator), Op::Branch(_) | Op::Switch(_)) && !self.loop_headers.contains(block);
        if !is_candidate || !(2..=SIZE_LIMIT).contains(&self.edges.predecessors(block).len()) {
            return None;
        }
        let cost = self.copying_cost(block).filter(|&cost| cost <= self.budget)?;
        let state = self.state(block).filter(|_| cost == 0 && self.adds_loop_edges);
        let unfolded = state.map_or(0, |state| self.unfold_choices(block, state));
        let sources = self
            .edges
            .distinct_predecessors(block)
            .into_iter()
            .filter(|&from| can_retarget(self.body, from))
            .collect::<Blocks>();
        let mut known: Vec<(Block, Block)> =
            sources.into_iter().filter_map(|from| Some((self.destination(from, block)?, from))).collect();
        // With one header among the targets, the loop metadata of the branch is that header's.
        let mut headers = self.body.targets(terminator).iter().filter(|&&to| self.loop_headers.contains(to));
        let may_enter = state.is_some() && headers.next().is_none_or(|first| headers.all(|other| other == first));
        known.retain(|&(to, _)| may_enter || !self.loop_headers.contains(to));
        known.sort_unstable();
        let groups = known.chunk_by(|a, b| a.0 == b.0).take(if cost == 0 { SIZE_LIMIT } else { 4 });
        let thread = |group: &[(Block, Block)]| {
            self.thread(block, &group.iter().map(|&(_, from)| from).collect::<Blocks>(), group[0].0)
        };
        Some(unfolded + groups.map(thread).sum::<usize>())
    }

    /// The phi of `block` that alone decides its way out, as the state that a front end keeps for clean-ups does.
    fn state(&self, block: Block) -> Option<Value> {
        let body = &*self.body;
        let condition = body.operands(body.terminator(block))[0];
        let tested = match body.view(condition) {
            View::ICmp { lhs, rhs, .. } if body.as_int(rhs).is_some() => lhs,
            _ => condition,
        };
        (matches!(body.op(tested), Op::Phi(_)) && body.block_of(tested) == Some(block)).then_some(tested)
    }

    /// Gives each input of `state` that is a choice between two constants an edge for either, and counts them.
    fn unfold_choices(&mut self, block: Block, state: Value) -> usize {
        let mut unfolded = 0;
        for from in self.edges.distinct_predecessors(block) {
            let (jump, body) = (self.body.terminator(from), &mut *self.body);
            let Some(choice) =
                body.incoming(state, from).filter(|&it| body.block_of(it).is_some() && body.has_one_use(it))
            else {
                continue;
            };
            let (condition, values) = match body.view(choice) {
                _ if !matches!(body.op(jump), Op::Jump(_)) => continue,
                View::Select { condition, if_true, if_false }
                    if [if_true, if_false].iter().all(|&it| body.as_int(it).is_some()) =>
                {
                    (condition, [if_true, if_false])
                }
                View::Cast { op: CastOp::ZExt, value } if body.ty(value) == Type::I1 => {
                    (value, [1, 0].map(|bit| body.int(body.ty(choice), bit)))
                }
                _ => continue,
            };
            self.edges.detach(body, from);
            let side = body.add_block_after(from);
            let onward = Builder::at_end(self.module, body, side).jump(block);
            body.copy_location(jump, onward);
            Builder::before(self.module, body, jump).branch(condition, side, block);
            body.remove(jump);
            body.set_operand(state, body.incoming_index(state, from).expect("an edge has a value"), values[1]);
            for phi in body.phis(block).collect::<Values>() {
                let input =
                    if phi == state { values[0] } else { body.incoming(phi, from).expect("an edge has a value") };
                body.add_incoming(phi, input, side);
            }
            [from, side].into_iter().for_each(|source| self.edges.attach(body, source));
            remove_if_dead(self.module, body, choice);
            unfolded += 1;
        }
        unfolded
    }

    fn copying_cost(&self, block: Block) -> Option<u32> {
        let (body, terminator) = (&*self.body, self.body.terminator(block));
        let mut total = 0;
        for (index, inst) in body.insts(block).enumerate().filter(|&(_, inst)| inst != terminator) {
            if index > SIZE_LIMIT
                || !effects::is_duplicable(self.module, body, inst)
                || matches!(body.op(inst), Op::LandingPad { .. })
                || body.ty(inst) == Type::TOKEN
            {
                return None;
            }
            // The condition folds in the copy, and slot accesses are gone by the end of the round.
            let is_free = body.operands(terminator)[0] == inst
                || body.operands(inst).iter().any(|&operand| self.carriers.is_slot(operand));
            total += if is_free { 0 } else { effects::cost(self.module, self.capabilities, body, inst) };
        }
        Some(total)
    }

    /// The successor that `block` goes to whenever it is entered from `from`.
    fn destination(&mut self, from: Block, block: Block) -> Option<Block> {
        let path = std::iter::successors(Some((from, block)), |&(later, _)| {
            Some((self.edges.sole_predecessor(later)?, later))
        });
        for (source, target) in path.take(LOOK_BACK + 1).collect::<smallvec::SmallVec<[_; 4]>>().into_iter().rev() {
            self.facts.assume_edge(self.body, source, target);
        }
        let terminator = self.body.terminator(block);
        let outcome = self.evaluate(from, block, self.body.operands(terminator)[0], EXPRESSION_DEPTH);
        self.facts.withdraw(0);
        Some(taken_successor(self.body, terminator, outcome?.as_int()?))
    }

    fn evaluate(&self, from: Block, block: Block, value: Value, depth: u32) -> Option<Constant> {
        let body = &*self.body;
        let is_local = |value| body.block_of(value) == Some(block);
        let entering = |value| {
            if is_local(value) {
                body.incoming(value, from).filter(|_| matches!(body.op(value), Op::Phi(_)))
            } else {
                Some(value)
            }
        };
        let compared = |value: Value, translate: &dyn Fn(Value) -> Option<Value>| match body.view(value) {
            View::ICmp { predicate, lhs, rhs } if body.ty(lhs).is_scalar() => Some(Constant::int(
                Type::I1,
                self.facts.compare(body, predicate, translate(lhs)?, translate(rhs)?)?.into(),
            )),
            _ => None,
        };
        if let Some(outside) = entering(value) {
            let known = || Some(Constant::int(body.ty(outside), self.facts.constant(body, outside)?));
            return body.to_constant(outside).or_else(known).or_else(|| compared(outside, &Some));
        }
        let operand = |operand| self.evaluate(from, block, operand, depth.checked_sub(1)?);
        predict_lazily(self.module, body, value, operand).or_else(|| compared(value, &entering))
    }

    fn thread(&mut self, block: Block, sources: &[Block], destination: Block) -> usize {
        self.carriers.export_values(self.module, self.body, block);
        let from = if let &[only] = sources { only } else { self.edges.split(self.module, self.body, block, sources) };
        let mut cloner = Cloner::default();
        cloner.values.extend(self.body.phis(block).filter_map(|phi| Some((phi, self.body.incoming(phi, from)?))));
        let terminator = self.body.terminator(block);
        cloner.values.insert(terminator, terminator);
        let copy = cloner.copy_blocks(self.body, &[block], from)[0];
        let jump = Builder::at_end(self.module, self.body, copy).jump(destination);
        self.body.copy_location(terminator, jump);
        cloner.copy_debug_records(self.body, terminator, jump);
        if self.loop_headers.contains(destination) {
            set_loop_properties(self.body, copy, loop_properties(self.module, self.body, block));
        }
        for phi in self.body.phis(destination).collect::<Values>() {
            let input = cloner.value(self.body, self.body.incoming(phi, block).expect("an edge has a value"));
            self.body.add_incoming(phi, input, copy);
        }
        self.edges.attach(self.body, copy);
        self.edges.redirect(self.body, from, block, copy, |_, _| unreachable!("the copy has no phis"));
        let condition = cloner.value(self.body, self.body.operands(terminator)[0]);
        remove_if_dead(self.module, self.body, condition);
        sources.len()
    }
}
