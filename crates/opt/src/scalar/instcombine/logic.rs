//! Booleans: selects, `&&` and `||`, and the conditions of terminators.

use tinsmith_ir::BinaryOp::{Add, And, Or, Sub};
use tinsmith_ir::CastOp::{SExt, ZExt};
use tinsmith_ir::IntPredicate::{Eq, Ne, Ugt, Ult};
use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::model::Policies;
use tinsmith_ir::rules::{self, Graph, Shape};
use tinsmith_ir::{Flags, IntPredicate, Intrinsic, Op, Type, Value, View, sign_extend};

use super::Combiner;
use crate::analysis::bits::width;
use crate::analysis::condition::{Logic, negated, range_test};
use crate::analysis::range::Range;
use crate::edit::Values;
use crate::scalar::lower_expect::set_weights;

impl Combiner<'_> {
    pub(super) fn visit_select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
        let ty = self.ty();
        let may_vanish = |this: &Self, arm, other| {
            matches!(this.body.op(arm), Op::Poison)
                || matches!(this.body.op(arm), Op::Undef) && this.is_well_defined(other)
        };
        if if_true == if_false || may_vanish(self, if_false, if_true) {
            return Some(if_true);
        }
        if may_vanish(self, if_true, if_false) {
            return Some(if_false);
        }
        if self.body.ty(condition) != Type::I1 {
            return None;
        }
        if let Some(chosen) = self.body.as_int(condition) {
            return Some(if chosen != 0 { if_true } else { if_false });
        }
        if let Some(inner) = negated(self.body, condition) {
            return Some(self.select(inner, if_false, if_true));
        }
        for (index, arm, truth) in [(1, if_true, true), (2, if_false, false)] {
            if let Some(simpler) = self.given(condition, truth, arm) {
                return self.set_operand(index, simpler);
            }
        }
        if !self.is_narrow(if_true) {
            return None;
        }
        if let Some(simpler) = rules::select(self, condition, if_true, if_false).or_else(|| self.clamp()) {
            return Some(simpler);
        }
        if let Some((op, words)) = self.extended_words(&[if_true, if_false]) {
            let word = self.select(condition, words[0], words[1]);
            return Some(self.cast(op, word, ty));
        }
        let ones = low_bits(self.known_bits(if_true).width());
        let extended = |this: &mut Self, op, inverts: bool| {
            let bit = if inverts { this.inverted(condition) } else { condition };
            Some(this.cast(op, bit, ty))
        };
        let is_invertible = self.has_one_use(condition) && matches!(self.body.op(condition), Op::ICmp(_));
        match (self.as_constant(if_true), self.as_constant(if_false)) {
            _ if ty == Type::I1 => self.boolean_select(condition, if_true, if_false, is_invertible),
            (Some(1), Some(0)) => extended(self, ZExt, false),
            (Some(0), Some(1)) if is_invertible => extended(self, ZExt, true),
            (Some(all), Some(0)) if all == ones => extended(self, SExt, false),
            _ => None,
        }
    }

    /// What `value` is where `condition` has this `truth`, if it extends or selects by that condition or its opposite.
    fn given(&mut self, condition: Value, truth: bool, value: Value) -> Option<Value> {
        let (Op::Select | Op::Cast(ZExt | SExt), &[test, ..]) = (self.body.op(value), self.body.operands(value)) else {
            return None;
        };
        let holds = match (self.body.view(test), self.body.view(condition)) {
            _ if test == condition => truth,
            (View::ICmp { predicate, lhs, rhs }, View::ICmp { predicate: known, lhs: a, rhs: b })
                if (predicate.inverse(), lhs, rhs) == (known, a, b) =>
            {
                !truth
            }
            _ => return None,
        };
        Some(match self.body.view(value) {
            View::Select { if_true, if_false, .. } => [if_false, if_true][usize::from(holds)],
            View::Cast { op, .. } if self.is_narrow(value) => {
                let ones = if op == SExt { low_bits(self.known_bits(value).width()) } else { 1 };
                self.body.int(self.ty(), if holds { ones } else { 0 })
            }
            _ => return None,
        })
    }

    /// `x > high ? high : x < low ? low : x`, or its mirror image, as a minimum and a maximum.
    fn clamp(&mut self) -> Option<Value> {
        let (body, ty) = (&*self.body, self.ty());
        // The value that is tested, the predicate by which it gives way to the bound, the bound, and the other arm.
        let limit = |select| {
            let View::Select { condition, if_true, if_false } = body.view(select) else { return None };
            let View::ICmp { predicate, lhs, rhs } = body.view(condition) else { return None };
            let is_limit = matches!(predicate, IntPredicate::Slt | IntPredicate::Sgt)
                && rhs == if_true
                && body.has_one_use(condition);
            is_limit.then_some((lhs, predicate == IntPredicate::Sgt, rhs, if_false))
        };
        let (value, is_upper, outer, rest) = limit(self.current)?;
        let (_, _, inner, _) =
            limit(rest).filter(|it| (it.0, it.1, it.3) == (value, !is_upper, value) && body.has_one_use(rest))?;
        let [low, high] = if is_upper { [inner, outer] } else { [outer, inner] };
        (body.as_signed(low)? <= body.as_signed(high)? && !self.capabilities.requires(Policies::TEST_USED_VALUES)).then(
            || {
                let raised = self.build(|builder| builder.intrinsic(Intrinsic::Smax, ty, &[value, low]));
                self.build(|builder| builder.intrinsic(Intrinsic::Smin, ty, &[raised, high]))
            },
        )
    }

    /// The opposite of the comparison `condition`.
    fn inverted(&mut self, condition: Value) -> Value {
        let View::ICmp { predicate, lhs, rhs } = self.body.view(condition) else { unreachable!("a comparison") };
        self.compare(predicate.inverse(), lhs, rhs)
    }

    fn boolean_select(
        &mut self,
        condition: Value,
        if_true: Value,
        if_false: Value,
        is_invertible: bool,
    ) -> Option<Value> {
        if let Some(Logic { is_and, first, second }) = Logic::of(self.body, self.current) {
            let op = if is_and { And } else { Or };
            return self
                .merge_conditions(is_and, first, second, true)
                .or_else(|| self.is_well_defined(second).then(|| self.binary(op, first, second)));
        }
        (is_invertible && (self.as_constant(if_true) == Some(0) || self.as_constant(if_false) == Some(1))).then(|| {
            let inverse = self.inverted(condition);
            self.select(inverse, if_false, if_true)
        })
    }

    /// One comparison that does the work of `first && second` or `first || second`. If `is_lazy`, the second may be
    /// poison when the first decides.
    pub(super) fn merge_conditions(
        &mut self,
        is_and: bool,
        first: Value,
        second: Value,
        is_lazy: bool,
    ) -> Option<Value> {
        if first == second {
            return Some(first);
        }
        if let Some(((value, a), (other, b))) = range_test(self.body, first).zip(range_test(self.body, second))
            && value == other
        {
            // `a || b` is `!(!a && !b)`.
            let (a, b) = if is_and { (a, b) } else { (a.complement()?, b.complement()?) };
            // A signed bound leaves two pieces, of which the bits of the value may rule one out.
            let possible = Range::from_bits(self.known_bits(value));
            let is_split = matches!(a.intersection(b), Some((_, false))) && self.capabilities.policies.is_empty();
            let narrowed =
                |range: Range| range.intersection(possible).filter(|it| is_split && it.1).map_or(range, |it| it.0);
            let (a, b) = (narrowed(a), narrowed(b));
            match a.intersection(b) {
                None => return Some(self.body.bool(!is_and)),
                Some((both, true)) if both == a => return Some(first),
                Some((both, true))
                    if (self.has_one_use(first) || self.has_one_use(second) || both.span == 0)
                        && (!self.capabilities.requires(Policies::TEST_USED_VALUES)
                            || self.keeps_bounds(value, both, [first, second])) =>
                {
                    return Some(self.test_range(value, if is_and { both } else { both.complement()? }));
                }
                _ => {}
            }
        }
        let (Shape::Compare(p, a, b), Shape::Compare(q, c, d)) = (self.shape(first), self.shape(second)) else {
            return None;
        };
        if (a, b) == (c, d) && p == q.inverse() {
            return Some(self.body.bool(!is_and));
        }
        if p != q || p != (if is_and { Eq } else { Ne }) || !self.has_one_use(first) || !self.has_one_use(second) {
            return None;
        }
        // Tests of bits of one value become one test.
        let (expected, other_expected) = (self.as_constant(b)?, self.as_constant(d)?);
        match (self.as_binary_constant(a), self.as_binary_constant(c)) {
            (Some((And, value, mask)), Some((And, other, other_mask)))
                if value == other
                    && mask & other_mask == 0
                    && expected & !mask == 0
                    && other_expected & !other_mask == 0 =>
            {
                let masked = self.binary_constant(And, value, mask | other_mask);
                Some(self.compare_constant(p, masked, expected | other_expected))
            }
            _ if !is_lazy && b == d && expected == 0 => {
                let either = self.binary(Or, a, c);
                Some(self.compare(p, either, b))
            }
            _ => None,
        }
    }

    /// The cheapest test for `value` being in `range`, which is not full.
    fn test_range(&mut self, value: Value, range: Range) -> Value {
        use tinsmith_ir::IntPredicate::{Sgt, Slt};
        let (max, sign) = (low_bits(range.width), 1 << (range.width - 1));
        let (before, after) = (range.first.wrapping_sub(1), range.last().wrapping_add(1));
        let (predicate, value, bound) = match (range.first, range.last()) {
            _ if range.span == 0 => (Eq, value, range.first),
            _ if range.span == max - 1 => (Ne, value, after),
            (0, _) => (Ult, value, after),
            (_, last) if last == max => (Ugt, value, before),
            (first, _) if first == sign => (Slt, value, after),
            (_, last) if last == sign - 1 => (Sgt, value, before),
            _ if range.span < sign => {
                (Ult, self.binary_constant(Add, value, range.first.wrapping_neg()), range.span + 1)
            }
            _ => (Ugt, self.binary_constant(Add, value, after.wrapping_neg()), max - range.span - 1),
        };
        self.compare_constant(predicate, value, bound)
    }

    /// Whether a verifier learns as much from one test that `value` is in `range` as from `tests`. A test for two ends
    /// would be of another value, and a sum that is used elsewhere may need its own bound.
    fn keeps_bounds(&self, value: Value, range: Range, tests: [Value; 2]) -> bool {
        let tested = tests.map(|test| self.body.operands(test)[0]);
        (range.first == 0 || range.last() == low_bits(range.width))
            && tested.into_iter().all(|operand| operand == value || self.has_one_use(operand))
    }

    pub(super) fn visit_branch(&mut self, condition: Value) -> Option<Value> {
        let inner = negated(self.body, condition)?;
        if let Some(weights) = self.module.branch_weights(self.body, self.current) {
            set_weights(self.module, self.body, self.current, weights.into_iter().rev());
        }
        self.body.targets_mut(self.current).swap(0, 1);
        self.set_operand(0, inner)
    }

    /// Moves an addition of a constant, or an extension from a word, from the value into the cases.
    pub(super) fn visit_switch(&mut self, value: Value) -> Option<Value> {
        let bits = width(self.body, value)?;
        let cases: Vec<u64> =
            self.body.operands(self.current)[1..].iter().filter_map(|&case| self.body.as_int(case)).collect();
        let (source, addend) = match self.body.view(value) {
            View::Binary { op: Add, lhs, rhs } => (lhs, self.as_constant(rhs)?),
            View::Cast { op: op @ (ZExt | SExt), value: source } => {
                let narrow = width(self.body, source)?;
                let fits = |&case: &u64| {
                    if op == ZExt {
                        case <= low_bits(narrow)
                    } else {
                        sign_extend(case, narrow) == sign_extend(case, bits)
                    }
                };
                Some((source, 0)).filter(|_| cases.iter().all(fits))?
            }
            _ => return None,
        };
        let ty = self.body.ty(source);
        let cases = cases
            .into_iter()
            .map(|case| self.body.int(ty, rules::evaluate(Sub, bits, case, addend).unwrap_or_default()));
        let operands: Values = [source].into_iter().chain(cases).collect();
        self.body.set_operands(self.current, &operands);
        self.released(value);
        Some(self.with_flags(self.current, Flags::empty()))
    }
}
