//! Recognisers for boolean values.

use tinsmith_ir::{BinaryOp, Body, Type, Value, View};

use super::bits::width;
use super::range::Range;

/// `first && second` or `first || second`, written as a bitwise operation or as a `select`.
#[derive(Clone, Copy, Debug)]
pub struct Logic {
    pub is_and: bool,
    pub first: Value,
    pub second: Value,
}

impl Logic {
    pub fn of(body: &Body, value: Value) -> Option<Logic> {
        let (is_and, first, second) = match body.view(value) {
            _ if body.ty(value) != Type::I1 => return None,
            View::Binary { op: op @ (BinaryOp::And | BinaryOp::Or), lhs, rhs } => (op == BinaryOp::And, lhs, rhs),
            View::Select { condition, if_true, if_false } if body.as_int(if_false) == Some(0) => {
                (true, condition, if_true)
            }
            View::Select { condition, if_true, if_false } if body.as_int(if_true) == Some(1) => {
                (false, condition, if_false)
            }
            _ => return None,
        };
        Some(Logic { is_and, first, second })
    }
}

/// The boolean that `value` is the negation of.
pub fn negated(body: &Body, value: Value) -> Option<Value> {
    match body.view(value) {
        View::Binary { op: BinaryOp::Xor, lhs, rhs } if body.ty(value) == Type::I1 && body.as_int(rhs) == Some(1) => {
            Some(lhs)
        }
        _ => None,
    }
}

/// The value that `condition` tests, and exactly where it must lie for the condition to hold.
pub fn range_test(body: &Body, condition: Value) -> Option<(Value, Range)> {
    let View::ICmp { predicate, lhs, rhs } = body.view(condition) else { return None };
    let bound = body.as_int(rhs)?;
    let range = Range::satisfying(predicate, Range::new(width(body, lhs)?, bound, bound))?;
    Some(match body.view(lhs) {
        View::Binary { op: BinaryOp::Add, lhs: value, rhs: addend } if let Some(addend) = body.as_int(addend) => {
            (value, range.shifted(addend.wrapping_neg()))
        }
        _ => (lhs, range),
    })
}
