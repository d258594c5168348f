//! A wide sum, difference or conversion that is limited to a narrower type becomes one saturating operation, however the limits
//! are spelled.
//!
//! The numbers are cut into regions at the two limits. If within each region the expression is the limit, or the number itself
//! where that fits, it saturates.

use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::model::{Action, Operation};
use tinsmith_ir::rules::evaluate;
use tinsmith_ir::{BinaryOp, Body, CastOp, IntPredicate, Intrinsic, Op, Value, View, truncate};

use super::Combiner;
use crate::analysis::bits::width;
use crate::analysis::range::Range;

const DEPTH: u32 = 5;

/// What an expression is within one region.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Number(u64),
    /// The wide value, or its low bits.
    Same,
    /// Its bits from this one up, in the narrow type.
    Above(u32),
    /// Copies of the sign of the narrow type.
    NarrowSign,
}

struct Region<'a> {
    body: &'a Body,
    wide: Value,
    range: Range,
    narrow_bits: u32,
    /// Whether the numbers here are those that the narrow type can hold as signed ones.
    fits_signed: Option<bool>,
}

impl Combiner<'_> {
    /// The current instruction, a select or a truncation, as a saturating operation.
    pub(super) fn saturation(&mut self) -> Option<Value> {
        let (body, ty) = (&*self.body, self.ty());
        let bits = ty
            .int_bits()
            .filter(|&bits| bits == self.capabilities.word.bits() && self.capabilities.policies.is_empty())?;
        let (wide, intrinsic, operands, is_signed) = self.find_wide(self.current, bits, DEPTH)?;
        let wide_bits = width(body, wide)?;
        let (least, greatest) =
            if is_signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) };
        let end = low_bits(wide_bits - 1) as i64;
        let regions = [
            (-end - 1, least - 1, Some(least)),
            (least, least, Some(least)),
            (least + 1, greatest - 1, None),
            (greatest, greatest, Some(greatest)),
            (greatest + 1, end, Some(greatest)),
        ];
        let saturates = |(first, last, limit): (i64, i64, Option<i64>)| {
            let is_inside = least <= first && last <= greatest;
            let range = Range::new(wide_bits, first as u64, last as u64);
            let region = Region { body, wide, range, narrow_bits: bits, fits_signed: is_signed.then_some(is_inside) };
            let outcome = region.outcome(self.current, DEPTH);
            (is_inside && outcome == Some(Outcome::Same))
                || limit.is_some_and(|it| outcome == Some(Outcome::Number(truncate(it as u64, bits))))
        };
        // An unsigned sum is never below its range, nor such a difference above it.
        let possible = match intrinsic {
            Intrinsic::UaddSat => &regions[1..],
            Intrinsic::UsubSat => &regions[..4],
            _ => &regions[..],
        };
        possible
            .iter()
            .copied()
            .all(saturates)
            .then(|| self.build(|builder| builder.intrinsic(intrinsic, ty, &operands)))
    }

    /// The operation wider than `bits` that `value` is made from, with the intrinsic and the operands that would saturate it.
    fn find_wide(&self, value: Value, bits: u32, depth: u32) -> Option<(Value, Intrinsic, crate::edit::Values, bool)> {
        let body = &*self.body;
        let extended = |value| self.as_cast(value).filter(|&(_, from)| width(body, from) == Some(bits));
        let is_wide = width(body, value)? > bits + 1;
        let (intrinsic, operands, is_signed) = match body.view(value) {
            View::Binary { op: op @ (BinaryOp::Add | BinaryOp::Sub), lhs, rhs } if is_wide => {
                let ((extension, a), (other, b)) = extended(lhs).zip(extended(rhs))?;
                let is_signed = (extension == other).then_some(extension == CastOp::SExt)?;
                let choices = [[Intrinsic::UsubSat, Intrinsic::UaddSat], [Intrinsic::SsubSat, Intrinsic::SaddSat]];
                (choices[usize::from(is_signed)][usize::from(op == BinaryOp::Add)], [a, b][..].into(), is_signed)
            }
            View::Cast { op: CastOp::FpToSi, value } if is_wide => {
                let is_native = self.capabilities.action(Operation::FloatArithmetic, body.ty(value)) == Action::Native;
                (is_native.then_some(Intrinsic::FptosiSat)?, [value][..].into(), true)
            }
            View::Select { .. } | View::Cast { op: CastOp::Trunc, .. } | View::Call(_) => {
                let mut operands =
                    body.operands(value).iter().skip(usize::from(!matches!(body.op(value), Op::Cast(_))));
                return operands.find_map(|&operand| self.find_wide(operand, bits, depth.checked_sub(1)?));
            }
            _ => return None,
        };
        Some((value, intrinsic, operands, is_signed))
    }
}

impl Region<'_> {
    fn outcome(&self, value: Value, depth: u32) -> Option<Outcome> {
        use Outcome::*;
        let (body, bits) = (self.body, width(self.body, value)?);
        let of = |operand| self.outcome(operand, depth.checked_sub(1)?);
        let is_wide = |operand| width(body, operand) == Some(self.range.width);
        let pick = |predicate, a: Value, b: Value| of(if self.holds(predicate, a, b, depth)? { a } else { b });
        match body.view(value) {
            _ if value == self.wide => Some(Same),
            View::Int(number) => Some(Number(number)),
            View::ICmp { predicate, lhs, rhs } => self.holds(predicate, lhs, rhs, depth).map(|it| Number(it.into())),
            View::Select { condition, if_true, if_false } => match of(condition)? {
                Number(0) => of(if_false),
                Number(_) => of(if_true),
                _ => None,
            },
            View::Cast { op: CastOp::Trunc, value } if bits == self.narrow_bits => match of(value)? {
                Number(number) => Some(Number(truncate(number, bits))),
                other => Some(other),
            },
            View::Call(call) => match call.intrinsic? {
                Intrinsic::Smax => pick(IntPredicate::Sgt, call.args[0], call.args[1]),
                Intrinsic::Smin => pick(IntPredicate::Slt, call.args[0], call.args[1]),
                Intrinsic::Umin => pick(IntPredicate::Ult, call.args[0], call.args[1]),
                _ => None,
            },
            View::Binary { op, lhs, rhs } => match (op, of(lhs)?, of(rhs)?) {
                (_, Number(a), Number(b)) => evaluate(op, bits, a, b).map(Number),
                (BinaryOp::AShr, Same, Number(by)) if by == u64::from(bits - 1) && is_wide(lhs) => {
                    let is_negative = self.range.compare(IntPredicate::Slt, Range::new(bits, 0, 0))?;
                    Some(Number(if is_negative { low_bits(bits) } else { 0 }))
                }
                (BinaryOp::AShr, Same, Number(by)) if by == u64::from(bits - 1) => Some(NarrowSign),
                (BinaryOp::AShr | BinaryOp::LShr, Same, Number(by)) if is_wide(lhs) => Some(Above(by as u32)),
                _ => None,
            },
            _ => None,
        }
    }

    fn holds(&self, predicate: IntPredicate, a: Value, b: Value, depth: u32) -> Option<bool> {
        use Outcome::*;
        let (bits, depth) = (width(self.body, a)?, depth.checked_sub(1)?);
        let range = |outcome| match outcome {
            Number(number) => Some(Range::new(bits, number, number)),
            Same => (bits == self.range.width).then_some(self.range),
            _ => None,
        };
        match (self.outcome(a, depth)?, self.outcome(b, depth)?) {
            // The upper half is only the sign of the lower exactly where the number fits.
            (Above(from), NarrowSign) | (NarrowSign, Above(from)) if predicate.is_equality() => {
                let is_upper_half = from == self.narrow_bits && 2 * from == self.range.width;
                self.fits_signed.filter(|_| is_upper_half).map(|fits| fits == (predicate == IntPredicate::Eq))
            }
            (a, b) => range(a)?.compare(predicate, range(b)?),
        }
    }
}
