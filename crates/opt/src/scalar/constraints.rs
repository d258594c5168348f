//! `constraint-elimination`: removes comparisons that follow from several others, such as most checks of an index.
//!
//! Beside the branches that dominate it, a block knows what holds for the counters of its loops by induction. A verifier
//! could not follow such reasoning, so code for one keeps its checks.

use tinsmith_ir::IntPredicate::{self, *};
use tinsmith_ir::graph::{Cfg, DominatorTree};
use tinsmith_ir::{BinaryOp, Block, Body, Flags, Intrinsic, Op, Value, View};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use crate::analysis::bits::width;
use crate::analysis::condition::{Logic, negated};
use crate::analysis::order::Order;
use crate::edit::Values;

/// How many levels of `&&`, `||` and `!` are taken apart.
const DEPTH_LIMIT: u32 = 3;
/// How many blocks before a back edge are searched for a test of a counter.
const LOOK_BACK: usize = 12;
const MOST_COUNTERS: usize = 8;

type Comparison = (IntPredicate, Value, Value);

struct Eliminator<'a> {
    body: &'a mut Body,
    cfg: &'a Cfg,
    dominators: &'a DominatorTree,
    order: Order,
}

pub fn run(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    if !unit.capabilities.policies.is_empty() {
        return Ok(Preserved::ALL);
    }
    let (cfg, dominators) = (unit.analyses.cfg(unit.body), unit.analyses.dominators(unit.body));
    let mut this = Eliminator { body: unit.body, cfg: &cfg, dominators: &dominators, order: Order::default() };
    // By depth in the dominator tree: where the facts of the open block start.
    let (mut marks, mut removed) = (Vec::new(), 0);
    for &block in dominators.preorder() {
        if let Some(mark) = marks.drain(dominators.depth(block) as usize..).next() {
            this.order.withdraw(mark);
        }
        marks.push(this.order.mark());
        this.enter(block);
        let mut cursor = this.body.insts(block).next();
        while let Some(inst) = cursor {
            cursor = this.body.next_inst(inst);
            if let Some(replacement) = this.simplify(inst) {
                if replacement != inst {
                    this.body.replace(inst, replacement);
                }
                removed += 1;
            }
        }
    }
    run.count("constraint-elimination", "comparisons simplified", removed);
    Ok(Preserved::CFG.if_changed(removed > 0))
}

/// Adds to `found` the comparisons of integers that hold if `condition` is `truth`.
fn implied(body: &Body, condition: Value, truth: bool, depth: u32, found: &mut Vec<Comparison>) {
    match (body.view(condition), Logic::of(body, condition), negated(body, condition)) {
        (View::ICmp { predicate, lhs, rhs }, ..) if width(body, lhs).is_some() => {
            found.push((if truth { predicate } else { predicate.inverse() }, lhs, rhs))
        }
        _ if depth == 0 => {}
        (_, Some(logic), _) if logic.is_and == truth => {
            [logic.first, logic.second].into_iter().for_each(|part| implied(body, part, truth, depth - 1, found))
        }
        (_, _, Some(inner)) => implied(body, inner, !truth, depth - 1, found),
        _ => {}
    }
}

fn on_edge(body: &Body, from: Block, to: Block, found: &mut Vec<Comparison>) {
    if let View::Branch { condition, if_true, if_false } = body.view(body.terminator(from))
        && if_true != if_false
    {
        implied(body, condition, to == if_true, DEPTH_LIMIT, found);
    }
}

/// Whether `value` is a phi plus or minus one, and that phi's next value.
fn is_step(body: &Body, value: Value) -> bool {
    matches!(body.view(value), View::Binary { op: BinaryOp::Add, lhs, rhs }
        if matches!(body.as_signed(rhs), Some(1 | -1)) && matches!(body.op(lhs), Op::Phi(_)) && body.operands(lhs).contains(&value))
}

impl Eliminator<'_> {
    fn assume_all(&mut self, comparisons: Vec<Comparison>) {
        comparisons.into_iter().for_each(|(predicate, a, b)| self.order.assume(self.body, predicate, a, b));
    }

    fn enter(&mut self, block: Block) {
        let goes_back = |from| self.dominators.dominates(block, from);
        let (entry, latch) = match *self.cfg.predecessors(block) {
            [only] => (only, None),
            [a, b] if goes_back(a) != goes_back(b) => {
                if goes_back(a) {
                    (b, Some(a))
                } else {
                    (a, Some(b))
                }
            }
            _ => return,
        };
        let mut facts = Vec::new();
        on_edge(self.body, entry, block, &mut facts);
        self.assume_all(facts);
        let Some(latch) = latch.filter(|&latch| self.cfg.is_reachable(latch)) else { return };

        // What holds whenever the loop goes round again.
        let mut tests = Vec::new();
        on_edge(self.body, latch, block, &mut tests);
        let spine = std::iter::successors(Some(latch), |&later| self.dominators.immediate_dominator(later));
        for later in spine.take_while(|&later| later != block).take(LOOK_BACK) {
            if let &[from] = self.cfg.predecessors(later) {
                on_edge(self.body, from, later, &mut tests);
            }
        }
        for phi in self.body.phis(block).take(MOST_COUNTERS).collect::<Values>() {
            let facts = self.invariants(phi, block, [entry, latch], &tests).unwrap_or_default();
            self.assume_all(facts);
        }
    }

    /// What holds for `phi` of `header` in each iteration, since it holds on `entry` and the `tests` keep it so.
    fn invariants(
        &self,
        phi: Value,
        header: Block,
        [entry, latch]: [Block; 2],
        tests: &[Comparison],
    ) -> Option<Vec<Comparison>> {
        let body = &*self.body;
        let (start, next) =
            (body.incoming(phi, entry)?, body.incoming(phi, latch).filter(|_| width(body, phi).is_some())?);
        let step = match body.view(next) {
            View::Binary { op: BinaryOp::Add, lhs, rhs } if lhs == phi => body.as_signed(rhs).unwrap_or(0),
            _ => 0,
        };
        let is_invariant =
            |value| body.block_of(value).is_none_or(|home| home != header && self.dominators.dominates(home, header));
        let holds_at_start = |predicate, bound| self.order.proves(body, predicate, start, bound);
        let (flags, mut facts) = (body.flags(next), Vec::new());
        // The strict and the weak order in the direction of the step, unsigned and signed.
        let orders = if step > 0 { [(Ult, Ule), (Slt, Sle)] } else { [(Ugt, Uge), (Sgt, Sge)] };
        let promises = [step > 0 && flags.contains(Flags::NUW), step != 0 && flags.contains(Flags::NSW)];
        facts.extend(orders.iter().zip(promises).filter(|it| it.1).map(|(&(_, weak), _)| (weak, start, phi)));

        let both_ways = tests.iter().flat_map(|&(predicate, a, b)| [(predicate, a, b), (predicate.swapped(), b, a)]);
        for (predicate, tested, bound) in both_ways.filter(|it| (it.1 == phi || it.1 == next) && is_invariant(it.2)) {
            if tested == next && !predicate.is_equality() && holds_at_start(predicate, bound) {
                facts.push((predicate, phi, bound));
            }
            // A counter that takes single steps cannot pass its bound, and so cannot wrap.
            for (strict, weak) in orders.into_iter().filter(|_| step.unsigned_abs() == 1) {
                let kept = if tested == next { strict } else { weak };
                if (predicate == Ne || predicate == strict) && holds_at_start(kept, bound) {
                    facts.extend([(kept, phi, bound), (weak, start, phi)]);
                } else if predicate == strict && tested == phi {
                    facts.push((weak, start, phi));
                }
            }
        }
        // A lower bound comes first, since it lets a signed fact count as an unsigned one.
        facts.sort_by_key(|fact| fact.2 != phi);
        Some(facts)
    }

    /// The replacement for `inst`; itself if it was changed in place.
    fn simplify(&mut self, inst: Value) -> Option<Value> {
        let body = &*self.body;
        let decide = |predicate: IntPredicate, a, b| {
            let proves =
                |&answer: &bool| self.order.proves(body, if answer { predicate } else { predicate.inverse() }, a, b);
            width(body, a).and_then(|_| [true, false].into_iter().find(proves))
        };
        match body.view(inst) {
            View::ICmp { predicate, lhs, rhs } if let Some(answer) = decide(predicate, lhs, rhs) => {
                Some(self.body.bool(answer))
            }
            // A counter that cannot pass its bound only has to reach it, which makes the count of its loop a plain difference.
            View::ICmp { predicate: strict @ (Ult | Slt | Ugt | Sgt), lhs, rhs }
                if !body.op(rhs).is_constant()
                    && is_step(body, lhs)
                    && self.order.proves(body, strict.swapped().inverse(), lhs, rhs) =>
            {
                self.body.set_op(inst, Op::ICmp(Ne));
                Some(inst)
            }
            View::Call(call) if matches!(body.op(inst), Op::Call(_)) => {
                let keeps_first = match call.intrinsic? {
                    Intrinsic::Umin => Ule,
                    Intrinsic::Umax => Uge,
                    Intrinsic::Smin => Sle,
                    Intrinsic::Smax => Sge,
                    Intrinsic::Assume => {
                        let mut facts = Vec::new();
                        implied(body, call.args[0], true, DEPTH_LIMIT, &mut facts);
                        self.assume_all(facts);
                        return None;
                    }
                    _ => return None,
                };
                let [a, b] = *call.args.first_chunk().filter(|_| width(body, inst).is_some())?;
                [(a, b), (b, a)]
                    .into_iter()
                    .find(|&(kept, other)| self.order.proves(body, keeps_first, kept, other))
                    .map(|it| it.0)
            }
            _ => None,
        }
    }
}
