//! Floating-point rules. Each is exact, given what the flags say of NaNs.

use tinsmith_ir::runtime_names::defines_float_routine;
use tinsmith_ir::{CastOp, Flags, FloatOp, FloatPredicate, Intrinsic, Op, Type, Value, View};

use super::Combiner;
use crate::analysis::fold::{as_double, from_double, is_subnormal};

impl Combiner<'_> {
    pub(super) fn as_double(&self, value: Value) -> Option<f64> {
        as_double(&self.body.to_constant(value)?)
    }

    fn as_negation(&self, value: Value) -> Option<Value> {
        if let View::FNeg(inner) = self.body.view(value) { Some(inner) } else { None }
    }

    /// Whether the processor may be set to take subnormal numbers for zero.
    fn may_flush_subnormals(&self) -> bool {
        let mut modes = ["denormal-fp-math", "denormal-fp-math-f32"]
            .into_iter()
            .filter_map(|key| self.function.attributes.string(key));
        modes.any(|mode| mode.split(',').any(|direction| direction != "ieee"))
    }

    /// The `float` that has the same value as the `double` `value`, if one is at hand.
    fn as_single(&mut self, value: Value) -> Option<Value> {
        match self.as_cast(value) {
            Some((CastOp::FpExt, source)) => Some(source).filter(|_| self.body.ty(source) == Type::FLOAT),
            _ => {
                let single =
                    from_double(Type::FLOAT, self.as_double(value).filter(|&real| f64::from(real as f32) == real)?)?;
                let is_flushed = is_subnormal(&single) && self.may_flush_subnormals();
                (!is_flushed).then(|| self.body.constant(single))
            }
        }
    }

    pub(super) fn float_binary(&mut self, op: FloatOp, lhs: Value, rhs: Value) -> Value {
        let result = self.builder().float_binary(op, lhs, rhs);
        self.with_flags(result, self.flags())
    }

    pub(super) fn visit_float(&mut self) -> Option<Value> {
        match self.body.view(self.current) {
            View::FNeg(value) => self.as_negation(value),
            View::FloatBinary { op, lhs, rhs } => {
                self.float_arithmetic(op, lhs, rhs).or_else(|| self.relax_arithmetic(op, lhs, rhs))
            }
            View::FCmp { predicate, lhs, rhs } if self.ty() == Type::I1 => self.float_compare(predicate, lhs, rhs),
            _ => None,
        }
    }

    fn float_arithmetic(&mut self, op: FloatOp, lhs: Value, rhs: Value) -> Option<Value> {
        use FloatOp::*;
        let is_exactly = |constant: Option<f64>, expected: f64| constant.map(f64::to_bits) == Some(expected.to_bits());
        let constant = self.as_double(rhs);
        Some(match (op, self.as_negation(rhs)) {
            (Add | Mul, _) if constant.is_none() && self.as_double(lhs).is_some() => self.float_binary(op, rhs, lhs),
            (Mul | Div, _) if is_exactly(constant, 1.0) => lhs,
            (Add, _) if is_exactly(constant, -0.0) => lhs,
            (Sub, _) if is_exactly(constant, 0.0) => lhs,
            (Add, Some(inner)) => self.float_binary(Sub, lhs, inner),
            (Sub, Some(inner)) => self.float_binary(Add, lhs, inner),
            (Div, _) => {
                // Only a power of two has an exact reciprocal, and these are normal in either format.
                let divisor = constant
                    .filter(|divisor| divisor.to_bits() << 12 == 0 && (1e-30..1e30).contains(&divisor.abs()))?;
                let reciprocal = self.body.constant(from_double(self.ty(), 1.0 / divisor)?);
                self.float_binary(Mul, lhs, reciprocal)
            }
            _ => return None,
        })
    }

    /// Whether `value` is never less than zero. It may be a NaN.
    fn is_never_negative(&self, value: Value, depth: u32) -> bool {
        let is_so = |operand| depth > 0 && self.is_never_negative(operand, depth - 1);
        let is_product = |a, b| a == b || (is_so(a) && is_so(b));
        match self.body.view(value) {
            View::FloatBinary { op: FloatOp::Mul, lhs, rhs } => is_product(lhs, rhs),
            View::FloatBinary { op: FloatOp::Add, lhs, rhs } => is_so(lhs) && is_so(rhs),
            View::Cast { op, .. } => op == CastOp::UiToFp,
            View::Call(call) => match (call.intrinsic, call.args) {
                (Some(Intrinsic::Fabs | Intrinsic::Sqrt), _) => true,
                (Some(Intrinsic::Fma | Intrinsic::Fmuladd), &[a, b, addend]) => is_product(a, b) && is_so(addend),
                _ => false,
            },
            _ => self.as_double(value).is_some_and(|real| real >= 0.0),
        }
    }

    fn float_compare(&mut self, predicate: FloatPredicate, lhs: Value, rhs: Value) -> Option<Value> {
        use FloatPredicate::{False, Olt, True, Uge};
        let constant = self.as_double(rhs);
        let is_magnitude = constant == Some(0.0) && self.is_never_negative(lhs, 4);
        let unordered_answer = predicate.holds_for(None);
        let can_be_greater = constant != Some(f64::INFINITY);
        let can_be_less = constant != Some(f64::NEG_INFINITY) && !is_magnitude;
        let is_fixed = match predicate {
            False | True => true,
            Olt | Uge => !can_be_less,
            FloatPredicate::Ogt | FloatPredicate::Ule => !can_be_greater,
            _ => false,
        };
        if matches!(predicate, FloatPredicate::Oge | FloatPredicate::Ult)
            && !can_be_less
            && self.flags().contains(Flags::NNAN)
        {
            return Some(self.body.bool(predicate == FloatPredicate::Oge));
        } else if is_fixed || constant.is_some_and(f64::is_nan) {
            return Some(self.body.bool(unordered_answer));
        }
        if constant.is_none() && self.as_double(lhs).is_some() {
            return Some(self.builder().fcmp(predicate.swapped(), rhs, lhs));
        }
        let (a, b) = (self.as_cast(lhs).and_then(|_| self.as_single(lhs))?, self.as_single(rhs)?);
        (!defines_float_routine(self.module)).then(|| self.builder().fcmp(predicate, a, b))
    }

    /// A `double` has over twice the digits of a `float`, so rounding twice gives what the `float` operation does.
    pub(super) fn narrow_float(&mut self, value: Value) -> Option<Value> {
        let View::FloatBinary { op, lhs, rhs } = self.body.view(value) else { return None };
        if self.ty() != Type::FLOAT || self.body.ty(value) != Type::DOUBLE || !self.body.has_one_use(value) {
            return None;
        }
        let (a, b) = (self.as_single(lhs)?, self.as_single(rhs)?);
        (!defines_float_routine(self.module)).then(|| self.builder().insert(Op::FloatBinary(op), Type::FLOAT, &[a, b]))
    }
}
