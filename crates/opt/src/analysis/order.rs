//! Which integers are no greater than which, as far as a stack of comparisons and their own definitions say.
//!
//! Each fact is `a <= b + k` between the numbers that two values stand for, read as signed or as unsigned. Nothing wraps in
//! that arithmetic. A question is answered by following facts upwards from its left side, within a budget.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_ir::{BinaryOp, Body, CastOp, Flags, IntPredicate, Intrinsic, Value, View};

use super::bits::width;

/// How many values one question may visit.
const BUDGET: u32 = 48;
/// How many of the latest facts about a value are tried.
const MOST_FACTS: usize = 6;

/// A value, or zero, plus a constant.
type Sum = (Option<Value>, i128);

/// A value, and whether it is read as signed.
type Key = (Value, bool);

#[derive(Default)]
pub struct Order {
    /// What each value is at most.
    above: FxHashMap<Key, SmallVec<[Sum; 2]>>,
    /// The constants that each is at least, in ascending order.
    least: FxHashMap<Key, SmallVec<[i128; 2]>>,
    /// The list that each fact went to, and whether that is in `least`.
    undo: Vec<(Key, bool)>,
}

struct Search<'a> {
    order: &'a Order,
    body: &'a Body,
    is_signed: bool,
    budget: Cell<u32>,
}

impl Order {
    /// A point that [`withdraw`](Self::withdraw) can go back to.
    pub fn mark(&self) -> usize {
        self.undo.len()
    }

    pub fn withdraw(&mut self, mark: usize) {
        for (key, is_least) in self.undo.drain(mark..) {
            match is_least {
                true => drop(self.least.get_mut(&key).and_then(SmallVec::pop)),
                false => drop(self.above.get_mut(&key).and_then(SmallVec::pop)),
            }
        }
    }

    fn search<'a>(&'a self, body: &'a Body, is_signed: bool) -> Search<'a> {
        Search { order: self, body, is_signed, budget: Cell::new(BUDGET) }
    }

    /// Whether `a predicate b` is sure to hold. Both are integers of at most 64 bits.
    pub fn proves(&self, body: &Body, predicate: IntPredicate, a: Value, b: Value) -> bool {
        use IntPredicate::*;
        match predicate {
            Eq => false,
            Ne => [Ult, Ugt, Slt, Sgt].into_iter().any(|strict| self.proves(body, strict, a, b)),
            Ugt | Uge | Sgt | Sge => self.proves(body, predicate.swapped(), b, a),
            _ => {
                let search = self.search(body, predicate.is_signed());
                search.is_at_most(plus(search.sum(a), matches!(predicate, Ult | Slt).into()), search.sum(b))
            }
        }
    }

    /// Adds that `a predicate b` holds.
    pub fn assume(&mut self, body: &Body, predicate: IntPredicate, a: Value, b: Value) {
        use IntPredicate::*;
        match predicate {
            Eq => [Ule, Uge, Sle, Sge].into_iter().for_each(|weak| self.assume(body, weak, a, b)),
            Ne => {
                for (weak, strict) in [(Ule, Ult), (Uge, Ugt), (Sle, Slt), (Sge, Sgt)] {
                    if self.proves(body, weak, a, b) {
                        self.assume(body, strict, a, b);
                    }
                }
            }
            Ugt | Uge | Sgt | Sge => self.assume(body, predicate.swapped(), b, a),
            _ => {
                // Between numbers that are not negative, the two orders agree.
                let signed = self.search(body, true);
                let in_both = signed.is_at_most((None, 0), signed.sum(if predicate.is_signed() { a } else { b }));
                for is_signed in [false, true].into_iter().filter(|&it| in_both || it == predicate.is_signed()) {
                    let search = self.search(body, is_signed);
                    let (lower, upper) = (plus(search.sum(a), matches!(predicate, Ult | Slt).into()), search.sum(b));
                    self.record(is_signed, lower, upper);
                    if in_both && is_signed && !predicate.is_signed() {
                        self.record(true, (None, 0), plus(lower, -i128::from(predicate == Ult)));
                    }
                }
            }
        }
    }

    fn record(&mut self, is_signed: bool, (lower, offset): Sum, upper: Sum) {
        match (lower, plus(upper, -offset)) {
            (Some(value), bound) => {
                self.above.entry((value, is_signed)).or_default().push(bound);
                self.undo.push(((value, is_signed), false));
            }
            (None, (Some(value), excess)) => {
                let known = self.least.entry((value, is_signed)).or_default();
                known.push(known.last().map_or(-excess, |&old| old.max(-excess)));
                self.undo.push(((value, is_signed), true));
            }
            (None, (None, _)) => {}
        }
    }
}

fn plus((value, offset): Sum, more: i128) -> Sum {
    (value, offset + more)
}

impl Search<'_> {
    fn number(&self, value: Value) -> Option<i128> {
        if self.is_signed {
            self.body.as_signed(value).map(i128::from)
        } else {
            self.body.as_int(value).map(i128::from)
        }
    }

    /// `value` without the constants that were added to it and the extensions that keep its number.
    fn sum(&self, mut value: Value) -> Sum {
        const MOST_STEPS: usize = 4;
        let (body, mut offset) = (self.body, 0);
        for _ in 0..MOST_STEPS {
            let flags = body.flags(value);
            let is_exact = flags.intersects(Flags::DISJOINT | if self.is_signed { Flags::NSW } else { Flags::NUW });
            value = match body.view(value) {
                View::Binary { op: BinaryOp::Add | BinaryOp::Or, lhs, rhs }
                    if is_exact && let Some(addend) = self.number(rhs) =>
                {
                    offset += addend;
                    lhs
                }
                View::Cast { op: CastOp::ZExt, value } if !self.is_signed || flags.contains(Flags::NNEG) => value,
                View::Cast { op: CastOp::SExt, value } if self.is_signed => value,
                _ => break,
            };
        }
        self.number(value).map_or((Some(value), offset), |number| (None, number + offset))
    }

    /// The least and the greatest number of the type of `value`, or of what it extends.
    fn limits(&self, value: Value) -> (i128, i128) {
        let bits = |value| width(self.body, value).unwrap_or(64);
        match self.body.view(value) {
            View::Cast { op: CastOp::ZExt, value } => (0, (1 << bits(value)) - 1),
            _ if self.is_signed => (-1 << (bits(value) - 1), (1 << (bits(value) - 1)) - 1),
            _ => (0, (1 << bits(value)) - 1),
        }
    }

    fn is_at_most(&self, lower: Sum, upper: Sum) -> bool {
        let Some(budget) = self.budget.get().checked_sub(1) else { return false };
        self.budget.set(budget);
        let (upper, key) = (plus(upper, -lower.1), |value| (value, self.is_signed));
        let reaches = |bound: Sum| self.is_at_most(bound, upper);
        if lower.0 == upper.0 {
            return upper.1 >= 0;
        }
        let least = upper.0.map_or(0, |value| {
            self.order.least.get(&key(value)).and_then(|known| known.last().copied()).unwrap_or(self.limits(value).0)
        });
        let Some(value) = lower.0 else { return least + upper.1 >= 0 };
        let facts = self.order.above.get(&key(value)).into_iter().flatten().rev().take(MOST_FACTS);
        self.limits(value).1 <= least + upper.1
            || facts.copied().any(reaches)
            || self.by_definition(value, &reaches)
            || self.is_within_both((Some(value), 0), upper)
    }

    /// Whether `upper` is the lesser of two numbers, and `lower` is at most either.
    fn is_within_both(&self, lower: Sum, upper: Sum) -> bool {
        let minimum = if self.is_signed { Intrinsic::Smin } else { Intrinsic::Umin };
        let call = upper.0.and_then(|value| self.body.as_call(value)).filter(|call| call.intrinsic == Some(minimum));
        call.is_some_and(|call| call.args.iter().all(|&side| self.is_at_most(lower, plus(self.sum(side), upper.1))))
    }

    /// Whether something that `value` cannot exceed, by the way that it is computed, `reaches` the goal.
    fn by_definition(&self, value: Value, reaches: &dyn Fn(Sum) -> bool) -> bool {
        let (body, via) = (self.body, |operand, offset| reaches(plus(self.sum(operand), offset)));
        let is_at_least = |operand, number| self.is_at_most((None, number), self.sum(operand));
        match (body.view(value), self.is_signed) {
            (View::Select { if_true, if_false, .. }, _) => via(if_true, 0) && via(if_false, 0),
            (View::Call(call), _) => match (call.intrinsic, self.is_signed) {
                (Some(Intrinsic::Umin), false) | (Some(Intrinsic::Smin), true) => {
                    call.args.iter().any(|&it| via(it, 0))
                }
                (Some(Intrinsic::Umax), false) | (Some(Intrinsic::Smax), true) => {
                    call.args.iter().all(|&it| via(it, 0))
                }
                (Some(Intrinsic::UsubSat), false) => via(call.args[0], 0),
                _ => false,
            },
            (View::Binary { op, lhs, rhs }, false) => match op {
                // A sum that wraps only gets smaller, and a difference does not wrap if there is enough to take from.
                BinaryOp::Add if let Some(addend) = body.as_signed(rhs).map(i128::from) => {
                    (addend >= 0 || is_at_least(lhs, -addend)) && via(lhs, addend)
                }
                BinaryOp::Sub => {
                    (body.flags(value).contains(Flags::NUW) || self.is_at_most(self.sum(rhs), self.sum(lhs)))
                        && (via(lhs, 0) || is_at_least(rhs, 1) && via(lhs, -1))
                }
                BinaryOp::And => via(lhs, 0) || via(rhs, 0),
                BinaryOp::URem => via(rhs, -1) || via(lhs, 0),
                BinaryOp::LShr | BinaryOp::UDiv => {
                    let shrinks = body.as_int(rhs).is_some_and(|by| by > u64::from(op == BinaryOp::UDiv));
                    via(lhs, 0) || shrinks && is_at_least(lhs, 1) && via(lhs, -1)
                }
                _ => false,
            },
            (View::Cast { op: CastOp::Trunc, value }, false) => width(body, value).is_some() && via(value, 0),
            _ => false,
        }
    }
}
