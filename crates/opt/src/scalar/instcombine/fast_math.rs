//! Floating-point rules that may change a result, each as far as the fast-math flags of its instructions allow.

use tinsmith_ir::{Flags, FloatOp, Intrinsic, Op, Value, View};

use super::Combiner;
use crate::analysis::fold::from_double;

const REGROUP: Flags = Flags::REASSOC.union(Flags::NSZ);
/// A power becomes up to four products.
const GREATEST_EXPONENT: f64 = 8.0;

impl Combiner<'_> {
    fn allows(&self, flags: Flags) -> bool {
        self.flags().contains(flags)
    }

    /// `real` in the type of the current instruction, if it is an ordinary number there.
    fn normal_constant(&mut self, real: f64) -> Option<Value> {
        (1e-30..1e30).contains(&real.abs()).then_some(())?;
        Some(self.body.constant(from_double(self.ty(), real)?))
    }

    /// The operation and the operands of `value`, if it may be regrouped and serves nothing else.
    fn as_regroupable(&self, value: Value) -> Option<(FloatOp, Value, Value)> {
        let View::FloatBinary { op, lhs, rhs } = self.body.view(value) else { return None };
        (self.body.flags(value).contains(REGROUP) && self.body.has_one_use(value)).then_some((op, lhs, rhs))
    }

    pub(super) fn relax_arithmetic(&mut self, op: FloatOp, lhs: Value, rhs: Value) -> Option<Value> {
        use FloatOp::*;
        let constant = self.as_double(rhs);
        let root =
            self.body.as_call(lhs).filter(|call| call.intrinsic == Some(Intrinsic::Sqrt)).map(|call| call.args[0]);
        match op {
            Add | Sub if constant == Some(0.0) && self.allows(Flags::NSZ) => Some(lhs),
            Sub if self.as_double(lhs) == Some(0.0) && self.allows(Flags::NSZ) => {
                let ty = self.ty();
                let negated = self.builder().insert(Op::FNeg, ty, &[rhs]);
                Some(self.with_flags(negated, self.flags()))
            }
            Mul if constant == Some(0.0) && self.allows(Flags::NNAN | Flags::NSZ) => Some(rhs),
            Sub | Div if lhs == rhs && self.allows(Flags::NNAN) => {
                Some(self.body.constant(from_double(self.ty(), if op == Div { 1.0 } else { 0.0 })?))
            }
            Mul if lhs == rhs && root.is_some() && self.allows(REGROUP | Flags::NNAN) => root,
            Div if let Some(divisor) = constant
                && self.allows(Flags::ARCP) =>
            {
                let reciprocal = self.normal_constant(1.0 / divisor)?;
                Some(self.float_binary(Mul, lhs, reciprocal))
            }
            _ if self.allows(REGROUP) => self.regroup(op, lhs, rhs),
            _ => None,
        }
    }

    fn regroup(&mut self, op: FloatOp, lhs: Value, rhs: Value) -> Option<Value> {
        use FloatOp::*;
        let (inner, a, b) = self.as_regroupable(lhs)?;
        let signed = |op, real: f64| if op == Sub { -real } else { real };
        match (inner, op, self.as_double(b).zip(self.as_double(rhs))) {
            (Add | Sub, Add | Sub, Some((first, second))) => {
                let total = signed(inner, first) + signed(op, second);
                if total == 0.0 {
                    Some(a)
                } else {
                    self.normal_constant(total).map(|total| self.float_binary(Add, a, total))
                }
            }
            (Mul, Mul, Some((first, second))) => {
                self.normal_constant(first * second).map(|product| self.float_binary(Mul, a, product))
            }
            (Add, Sub, _) if a == rhs || b == rhs => Some(if b == rhs { a } else { b }),
            (Sub, Add, _) if b == rhs => Some(a),
            (Div, Div, _) if self.allows(Flags::ARCP) && self.as_double(b).is_none() => {
                let divisor = self.float_binary(Mul, b, rhs);
                Some(self.float_binary(Div, a, divisor))
            }
            // A shared factor or divisor is applied once.
            (Mul | Div, Add | Sub, _) => {
                let (_, c, d) = self.as_regroupable(rhs).filter(|other| other.0 == inner)?;
                let pairings = [(a, b, c, d), (b, a, c, d), (a, b, d, c), (b, a, d, c)];
                let (x, shared, y, _) =
                    pairings.into_iter().take(if inner == Mul { 4 } else { 1 }).find(|it| it.1 == it.3)?;
                let combined = self.float_binary(op, x, y);
                Some(self.float_binary(inner, combined, shared))
            }
            _ => None,
        }
    }

    /// `base` to the power of `exponent`, as products, a square root or a reciprocal.
    pub(super) fn relax_power(&mut self, base: Value, exponent: Value) -> Option<Value> {
        let ty = self.ty();
        let real = self.as_double(exponent).or_else(|| self.body.as_signed(exponent).map(|whole| whole as f64))?;
        let one = self.body.constant(from_double(ty, 1.0)?);
        // A square and a reciprocal are rounded once, and `powi` promises no order.
        let is_free = real == 2.0 || real.abs() == 1.0 || self.body.ty(exponent).is_int() || self.allows(Flags::AFN);
        let magnitude = if real.abs() == 0.5 && self.allows(Flags::AFN | Flags::NSZ | Flags::NINF) {
            let root = self.builder().intrinsic(Intrinsic::Sqrt, ty, &[base]);
            self.with_flags(root, self.flags())
        } else if real.fract() == 0.0 && (1.0..=GREATEST_EXPONENT).contains(&real.abs()) && is_free {
            let whole = real.abs() as u32;
            (0..whole.ilog2()).rev().fold(base, |power, bit| {
                let square = self.float_binary(FloatOp::Mul, power, power);
                if whole >> bit & 1 == 1 { self.float_binary(FloatOp::Mul, square, base) } else { square }
            })
        } else {
            return None;
        };
        Some(if real < 0.0 { self.float_binary(FloatOp::Div, one, magnitude) } else { magnitude })
    }
}
