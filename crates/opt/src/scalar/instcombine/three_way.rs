//! Tests of what a comparison function returns, once that has been inlined.

use std::cmp::Ordering;

use tinsmith_ir::BinaryOp::Sub;
use tinsmith_ir::CastOp::{SExt, ZExt};
use tinsmith_ir::IntPredicate::{self, Eq, Ne, Sge, Sgt, Sle, Slt};
use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::rules::{self, Graph, Shape};
use tinsmith_ir::{Op, Type, Value, View};

use super::Combiner;
use crate::analysis::bits::width;

/// How many operations deep the result is followed.
const DEPTH_LIMIT: u32 = 4;

impl Combiner<'_> {
    /// A test of a `result` such as `a > b ? 1 : a < b ? -1 : 0`, as a test of `a` and `b`.
    pub(super) fn compare_three_way(&mut self, predicate: IntPredicate, result: Value, constant: u64) -> Option<Value> {
        let (Op::Select | Op::Binary(Sub), &[first, ..]) = (self.body.op(result), self.body.operands(result)) else {
            return None;
        };
        let Shape::Compare(order, a, b) = self.shape(self.as_cast(first).map_or(first, |(_, bit)| bit)) else {
            return None;
        };
        let (width, mut is_signed) =
            (self.known_bits(result).width(), (!order.is_equality()).then(|| order.is_signed()));
        let mut holds = |ordering| {
            let number = self.when_ordered(result, (a, b, ordering), &mut is_signed, DEPTH_LIMIT)?;
            Some(rules::holds(predicate, width, number, constant))
        };
        let test = match [holds(Ordering::Less)?, holds(Ordering::Equal)?, holds(Ordering::Greater)?] {
            [true, false, false] => Slt,
            [true, true, false] => Sle,
            [false, false, true] => Sgt,
            [false, true, true] => Sge,
            [false, true, false] => Eq,
            [true, false, true] => Ne,
            [always, ..] => return Some(self.body.bool(always)),
        };
        Some(self.compare(if is_signed == Some(true) { test } else { test.unsigned() }, a, b))
    }

    /// The number that `value` is if `a` and `b` have this `ordering`, if it is made of constants and comparisons of the
    /// two. Those that tell less from greater must agree with `is_signed`, which the first of them sets.
    fn when_ordered(
        &self,
        value: Value,
        given @ (a, b, ordering): (Value, Value, Ordering),
        is_signed: &mut Option<bool>,
        depth: u32,
    ) -> Option<u64> {
        let depth = depth.checked_sub(1)?;
        let width = width(self.body, value)?;
        match self.body.view(value) {
            View::Int(number) => Some(number),
            View::ICmp { predicate, lhs, rhs } if (lhs, rhs) == (a, b) || (rhs, lhs) == (a, b) => {
                let agrees =
                    predicate.is_equality() || *is_signed.get_or_insert(predicate.is_signed()) == predicate.is_signed();
                agrees.then(|| predicate.holds_for(if lhs == a { ordering } else { ordering.reverse() }).into())
            }
            View::Cast { op: op @ (ZExt | SExt), value: bit } if self.body.ty(bit) == Type::I1 => {
                let truth = self.when_ordered(bit, given, is_signed, depth)?;
                Some(if op == SExt { truth * low_bits(width) } else { truth })
            }
            View::Select { condition, if_true, if_false } => {
                let arm = if self.when_ordered(condition, given, is_signed, depth)? != 0 { if_true } else { if_false };
                self.when_ordered(arm, given, is_signed, depth)
            }
            View::Binary { op: Sub, lhs, rhs } => {
                let [lhs, rhs] = [lhs, rhs].map(|side| self.when_ordered(side, given, is_signed, depth));
                rules::evaluate(Sub, width, lhs?, rhs?)
            }
            _ => None,
        }
    }
}
