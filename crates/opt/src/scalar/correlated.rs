//! `correlated-propagation`: simplifies with what dominating branches say, and with the ranges of integers.

use tinsmith_ir::graph::Cfg;
use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::model::Policies;
use tinsmith_ir::{
    BinaryOp, Block, Body, CastOp, Flags, IntPredicate, Intrinsic, Module, Op, Value, View, sign_extend,
};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use crate::analysis::bits::{Bits, width};
use crate::analysis::facts::Facts;
use crate::analysis::range::Range;

/// Phis with more inputs get no range.
const INPUT_LIMIT: usize = 16;

struct Propagator<'a> {
    module: &'a Module,
    body: &'a mut Body,
    cfg: &'a Cfg,
    facts: Facts,
    bits: Bits,
    /// Whether masks and remainders must stay, because they may be all that a verifier sees of a bound.
    keeps_bounds: bool,
    /// The width to which a narrower value is extended for a comparison.
    compared_bits: u32,
    changes: usize,
}

pub fn run(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    let (cfg, dominators) = (unit.analyses.cfg(unit.body), unit.analyses.dominators(unit.body));
    let bits = Bits::new(unit.body, unit.capabilities);
    let mut this = Propagator {
        module: unit.module,
        body: unit.body,
        cfg: &cfg,
        facts: Facts::default(),
        bits,
        keeps_bounds: unit.capabilities.requires(Policies::DERIVABLE_BOUNDS),
        compared_bits: unit.capabilities.narrow.bits(),
        changes: 0,
    };
    // By depth in the dominator tree: where the facts of the open block start.
    let mut marks = Vec::new();
    for &block in dominators.preorder() {
        if let Some(mark) = marks.drain(dominators.depth(block) as usize..).next() {
            this.facts.withdraw(mark);
        }
        marks.push(this.facts.mark());
        let mut entries = cfg.predecessors(block).iter().copied().filter(|&from| !dominators.dominates(block, from));
        if let Some(from) = entries.next().filter(|&first| entries.all(|other| other == first)) {
            this.facts.assume_edge(this.body, from, block);
        }
        this.visit_block(block);
    }
    run.count("correlated-propagation", "instructions simplified", this.changes);
    Ok(Preserved::CFG.if_changed(this.changes > 0))
}

impl Propagator<'_> {
    fn visit_block(&mut self, block: Block) {
        let mut cursor = self.body.insts(block).next();
        while let Some(inst) = cursor {
            cursor = self.body.next_inst(inst);
            if !matches!(self.body.op(inst), Op::Phi(_)) {
                (0..self.body.operands(inst).len()).for_each(|index| self.substitute(inst, index));
            }
            if let Some(range) = self.range_of(inst) {
                self.facts.define(inst, range);
            }
            if let Some(replacement) = self.simplify(inst) {
                self.changes += 1;
                if replacement != inst {
                    self.body.replace(inst, replacement);
                }
            }
        }
        // A boolean or a select that flows into a phi may be known on that edge, which lets a branch on it be threaded.
        for &to in self.cfg.successors(block).iter().take(2) {
            let may_be_known = |&phi: &Value| {
                let inputs = self.body.operands(phi);
                let is_select = |&input: &Value| matches!(self.body.op(input), Op::Select);
                width(self.body, phi) == Some(1) || inputs.len() <= INPUT_LIMIT && inputs.iter().any(is_select)
            };
            for phi in self.body.phis(to).filter(may_be_known).collect::<crate::edit::Values>() {
                let mark = self.facts.mark();
                self.facts.assume_edge(self.body, block, to);
                if let &[_] | &[_, _] = self.cfg.successors(block)
                    && self.cfg.successors(block).iter().filter(|&&other| other == to).count() == 1
                {
                    let index = self.body.incoming_index(phi, block);
                    index.into_iter().for_each(|index| self.substitute(phi, index));
                }
                self.facts.withdraw(mark);
            }
        }
    }

    fn substitute(&mut self, inst: Value, index: usize) {
        let operand = self.body.operands(inst)[index];
        if self.body.op(operand).is_constant() {
            return;
        }
        if let Some(constant) = self.facts.constant(self.body, operand) {
            let constant = self.body.int(self.body.ty(operand), constant);
            self.body.set_operand(inst, index, constant);
            self.changes += 1;
        } else if let Some(arm) = self.chosen_arm(operand) {
            self.body.set_operand(inst, index, arm);
            self.changes += 1;
        }
    }

    /// What `value` is here, if it is a select whose condition is known.
    fn chosen_arm(&self, value: Value) -> Option<Value> {
        let body = &*self.body;
        let View::Select { condition, if_true, if_false } = body.view(value) else { return None };
        let truth =
            self.facts.constant(body, condition).map(|bit| bit != 0).or_else(|| match body.view(condition) {
                View::ICmp { predicate, lhs, rhs } if !body.ty(condition).is_vector() => {
                    self.facts.compare(body, predicate, lhs, rhs)
                }
                _ => None,
            })?;
        Some(if truth { if_true } else { if_false })
    }

    fn range_of(&mut self, inst: Value) -> Option<Range> {
        let bits = width(self.body, inst)?;
        let from_bits = self.bits.update(self.module, self.body, inst).map_or(Range::full(bits), Range::from_bits);
        Some(
            self.transfer(inst, bits)
                .and_then(|range| range.intersection(from_bits))
                .map_or(from_bits, |(range, _)| range),
        )
    }

    fn transfer(&mut self, inst: Value, bits: u32) -> Option<Range> {
        let (body, facts) = (&*self.body, &mut self.facts);
        match body.view(inst) {
            View::Binary { op, lhs, rhs } => {
                let (a, b) = (facts.range(body, lhs)?, facts.range(body, rhs)?);
                let ((least, greatest), (_, most)) = (a.unsigned_bounds(), b.unsigned_bounds());
                match op {
                    _ if self.keeps_bounds && op.is_division() => None,
                    BinaryOp::Add => Some(a.sum(b)),
                    BinaryOp::Sub => Some(a.sum(Range::new(bits, b.last().wrapping_neg(), b.first.wrapping_neg()))),
                    BinaryOp::And => Some(Range::new(bits, 0, greatest.min(most))),
                    BinaryOp::URem => Some(Range::new(bits, 0, most.checked_sub(1)?)),
                    BinaryOp::UDiv if b.span == 0 => Some(Range::new(bits, least.checked_div(most)?, greatest / most)),
                    BinaryOp::LShr if b.span == 0 && most < 64 => {
                        Some(Range::new(bits, least >> most, greatest >> most))
                    }
                    _ => None,
                }
            }
            View::Cast { op: CastOp::ZExt, value } => facts
                .range(body, value)
                .map(Range::unsigned_bounds)
                .map(|(least, greatest)| Range::new(bits, least, greatest)),
            View::Cast { op: CastOp::Trunc, value } => facts
                .range(body, value)
                .filter(|range| range.span <= low_bits(bits))
                .map(|range| Range::new(bits, range.first, range.last())),
            View::Select { if_true, if_false, .. } => {
                Some(facts.range(body, if_true)?.union(facts.range(body, if_false)?))
            }
            View::Phi { values, blocks } if values.len() <= INPUT_LIMIT => {
                let block = body.block_of(inst)?;
                let on_edge = |(&value, &from): (&Value, &Block)| {
                    let mark = facts.mark();
                    facts.assume_edge(body, from, block);
                    let range = facts.range(body, value);
                    facts.withdraw(mark);
                    range
                };
                values.iter().zip(blocks).filter_map(on_edge).reduce(Range::union)
            }
            _ => None,
        }
    }

    /// The replacement for `inst`; itself if it was changed in place.
    fn simplify(&mut self, inst: Value) -> Option<Value> {
        let (body, facts) = (&*self.body, &self.facts);
        let is_non_negative = |value| facts.range(body, value).is_some_and(Range::is_non_negative);
        let unsigned = match body.view(inst) {
            View::ICmp { predicate, lhs, rhs } if body.ty(lhs).is_scalar() => {
                return facts.compare(body, predicate, lhs, rhs).map(|answer| self.body.bool(answer));
            }
            View::FCmp { predicate, lhs, rhs } if body.ty(lhs).is_scalar() => {
                return facts.compare_floats(predicate, lhs, rhs).map(|answer| self.body.bool(answer));
            }
            View::Binary { op: BinaryOp::And, lhs, rhs } if !self.keeps_bounds => {
                let mask = body.as_int(rhs).filter(|mask| mask.wrapping_add(1).is_power_of_two())?;
                return (facts.range(body, lhs)?.unsigned_bounds().1 <= mask).then_some(lhs);
            }
            View::Binary { op: BinaryOp::URem, lhs, rhs } if !self.keeps_bounds => {
                return facts.compare(body, IntPredicate::Ult, lhs, rhs)?.then_some(lhs);
            }
            View::Binary { op: BinaryOp::SDiv, lhs, rhs } if is_non_negative(lhs) && is_non_negative(rhs) => {
                Op::Binary(BinaryOp::UDiv)
            }
            View::Binary { op: BinaryOp::SRem, lhs, rhs } if is_non_negative(lhs) && is_non_negative(rhs) => {
                Op::Binary(BinaryOp::URem)
            }
            View::Binary { op: BinaryOp::AShr, lhs, .. } if is_non_negative(lhs) => Op::Binary(BinaryOp::LShr),
            // A verifier has bounded the sign extension that a signed test read, and would not link another one to it.
            View::Cast { op: CastOp::SExt, value } if self.tests_extensions(value) => return None,
            View::Cast { op: CastOp::SExt, value } if is_non_negative(value) => Op::Cast(CastOp::ZExt),
            // A narrow counter that cannot wrap can be widened.
            View::Binary { op: BinaryOp::Add, lhs, rhs }
                if !body.flags(inst).contains(Flags::NUW)
                    && !self.keeps_bounds
                    && let Some((bits @ ..32, addend)) = width(body, inst).zip(body.as_int(rhs))
                    && facts.range(body, lhs)?.unsigned_bounds().1 + addend <= low_bits(bits) =>
            {
                self.body.set_flags(inst, self.body.flags(inst) | Flags::NUW);
                return self.simplify(inst).or(Some(inst));
            }
            View::Binary { op: BinaryOp::Add, lhs, rhs } if !body.flags(inst).contains(Flags::NSW) => {
                let (range, addend) = (facts.range(body, lhs)?, body.as_signed(rhs)?);
                let [least, greatest] =
                    [range.first, range.last()].map(|bound| i128::from(sign_extend(bound, range.width)));
                let limit = 1i128 << (range.width - 1);
                if least > greatest || least + i128::from(addend) < -limit || greatest + i128::from(addend) >= limit {
                    return None;
                }
                self.body.set_flags(inst, self.body.flags(inst) | Flags::NSW);
                return Some(inst);
            }
            View::Call(call) => {
                return match call.intrinsic? {
                    Intrinsic::Abs => is_non_negative(call.args[0]).then_some(call.args[0]),
                    Intrinsic::Assume => {
                        self.facts.assume(self.body, call.args[0], true);
                        None
                    }
                    _ => None,
                };
            }
            _ => return None,
        };
        self.body.set_op(inst, unsigned);
        Some(inst)
    }

    /// Whether a verifier sees `value` compared as its sign extension, which is a register of its own.
    fn tests_extensions(&self, value: Value) -> bool {
        const MOST_USERS: usize = 16;
        let is_signed_test = |user| matches!(self.body.op(user), Op::ICmp(predicate) if predicate.is_signed());
        self.keeps_bounds
            && self.body.ty(value).int_bits().is_some_and(|bits| bits < self.compared_bits)
            && self.body.users(value).take(MOST_USERS).any(is_signed_test)
    }
}
