//! Recognisers for boolean values, and what a branch makes of one.

use tinsmith_ir::{BinaryOp, Block, Body, Constant, Module, Op, Type, Value, View};

use super::bits::width;
use super::fold;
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

/// As [`fold::predict`], but one side of a `&&` or an `||` may be enough.
pub fn predict_lazily(
    module: &Module,
    body: &Body,
    inst: Value,
    operand: impl Fn(Value) -> Option<Constant>,
) -> Option<Constant> {
    let decides = |logic: Logic| {
        [logic.first, logic.second]
            .into_iter()
            .filter_map(&operand)
            .find(|it| it.as_int() == Some((!logic.is_and).into()))
    };
    Logic::of(body, inst).and_then(decides).or_else(|| fold::predict(module, body, inst, &operand))
}

/// What `value` is, if a few instructions compute it from constants and from what is `known`.
pub fn evaluate(
    module: &Module,
    body: &Body,
    value: Value,
    known: &dyn Fn(Value) -> Option<Constant>,
) -> Option<Constant> {
    fn within(
        module: &Module,
        body: &Body,
        value: Value,
        known: &dyn Fn(Value) -> Option<Constant>,
        depth: u32,
    ) -> Option<Constant> {
        body.to_constant(value).or_else(|| known(value)).or_else(|| {
            let is_computed = depth > 0 && body.block_of(value).is_some() && !matches!(body.op(value), Op::Phi(_));
            is_computed.then(|| predict_lazily(module, body, value, |it| within(module, body, it, known, depth - 1)))?
        })
    }
    within(module, body, value, known, 4)
}

/// Where the branch or the switch `terminator` goes when its operand is `outcome`.
pub fn taken_successor(body: &Body, terminator: Value, outcome: u64) -> Block {
    let index = match body.view(terminator) {
        View::Switch { cases, .. } => {
            cases.iter().position(|&case| body.as_int(case) == Some(outcome)).map_or(0, |case| case + 1)
        }
        _ => usize::from(outcome == 0),
    };
    body.targets(terminator)[index]
}
