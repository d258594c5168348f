//! What the branches on the way to some place say about values there. Facts are added and withdrawn like a stack.

use rustc_hash::FxHashMap;
use tinsmith_ir::{BinaryOp, Block, Body, CastOp, FloatPredicate, IntPredicate, Value, View};

use super::bits::width;
use super::condition::{Logic, negated};
use super::range::Range;

/// How many levels of `&&`, `||` and `!` are taken apart.
const DEPTH_LIMIT: u32 = 4;

/// The ways two values can compare, one bit each: equal, and the four pairs of an unsigned and a signed order. Floats
/// have the bits of a [`FloatPredicate`].
type Outcomes = u8;
const ANY_OUTCOME: Outcomes = 0b11111;

fn outcomes(predicate: IntPredicate) -> Outcomes {
    use std::cmp::Ordering::*;
    let orders = [(Equal, Equal), (Less, Less), (Less, Greater), (Greater, Less), (Greater, Greater)];
    orders.iter().rev().fold(0, |set, &(unsigned, signed)| {
        set << 1 | u8::from(predicate.holds_for(if predicate.is_signed() { signed } else { unsigned }))
    })
}

fn ordered(predicate: IntPredicate, a: Value, b: Value) -> ((Value, Value), Outcomes) {
    if a <= b { ((a, b), outcomes(predicate)) } else { ((b, a), outcomes(predicate.swapped())) }
}

fn ordered_floats(predicate: FloatPredicate, a: Value, b: Value) -> ((Value, Value), Outcomes) {
    if a <= b { ((a, b), predicate as Outcomes) } else { ((b, a), predicate.swapped() as Outcomes) }
}

enum Undo {
    Range(Value, Option<Range>),
    Relation((Value, Value), Outcomes),
}

#[derive(Default)]
pub struct Facts {
    /// What holds wherever the value is defined; never withdrawn.
    defined: FxHashMap<Value, Range>,
    assumed: FxHashMap<Value, Range>,
    relations: FxHashMap<(Value, Value), Outcomes>,
    undo: Vec<Undo>,
}

impl Facts {
    /// A point that [`withdraw`](Self::withdraw) can go back to.
    pub fn mark(&self) -> usize {
        self.undo.len()
    }

    pub fn withdraw(&mut self, mark: usize) {
        for undo in self.undo.drain(mark..).rev() {
            match undo {
                Undo::Range(value, Some(old)) => {
                    self.assumed.insert(value, old);
                }
                Undo::Range(value, None) => {
                    self.assumed.remove(&value);
                }
                Undo::Relation(pair, old) => {
                    self.relations.insert(pair, old);
                }
            }
        }
    }

    /// Where `value` lies, if it is a narrow integer.
    pub fn range(&self, body: &Body, value: Value) -> Option<Range> {
        let width = width(body, value)?;
        Some(match body.as_int(value) {
            Some(constant) => Range::new(width, constant, constant),
            None => {
                self.assumed.get(&value).or_else(|| self.defined.get(&value)).copied().unwrap_or(Range::full(width))
            }
        })
    }

    /// The value of a narrow integer that can have only one.
    pub fn constant(&self, body: &Body, value: Value) -> Option<u64> {
        self.range(body, value).filter(|range| range.span == 0).map(|range| range.first)
    }

    /// Records that `value` is always in `range`.
    pub fn define(&mut self, value: Value, range: Range) {
        if !range.is_full() {
            self.defined.insert(value, range);
        }
    }

    /// The result of `a predicate b`, if it is known.
    pub fn compare(&self, body: &Body, predicate: IntPredicate, a: Value, b: Value) -> Option<bool> {
        self.accepts(ordered(predicate, a, b)).or_else(|| self.range(body, a)?.compare(predicate, self.range(body, b)?))
    }

    /// The same for floats.
    pub fn compare_floats(&self, predicate: FloatPredicate, a: Value, b: Value) -> Option<bool> {
        self.accepts(ordered_floats(predicate, a, b))
    }

    /// Whether `pair` has one of the `accepted` outcomes, if that is known.
    fn accepts(&self, (pair, accepted): ((Value, Value), Outcomes)) -> Option<bool> {
        match self.relations.get(&pair).copied().unwrap_or(ANY_OUTCOME) {
            possible if possible & accepted == 0 => Some(false),
            possible if possible & !accepted == 0 => Some(true),
            _ => None,
        }
    }

    fn relate(&mut self, (pair, accepted): ((Value, Value), Outcomes)) {
        let possible = self.relations.entry(pair).or_insert(ANY_OUTCOME);
        self.undo.push(Undo::Relation(pair, std::mem::replace(possible, *possible & accepted)));
    }

    fn restrict(&mut self, body: &Body, value: Value, range: Range, depth: u32) {
        // A contradiction means that the place is never reached, where anything may be believed.
        let Some((range, _)) =
            self.range(body, value).filter(|_| !body.op(value).is_constant()).and_then(|old| old.intersection(range))
        else {
            return;
        };
        self.undo.push(Undo::Range(value, self.assumed.insert(value, range)));
        match body.view(value) {
            _ if depth == 0 => {}
            View::Binary { op: BinaryOp::Add, lhs, rhs } if let Some(addend) = body.as_int(rhs) => {
                self.restrict(body, lhs, range.shifted(addend.wrapping_neg()), depth - 1)
            }
            View::Cast { op: CastOp::ZExt, value: source } if let Some(bits) = width(body, source) => {
                let (least, greatest) = range.unsigned_bounds();
                let limit = tinsmith_ir::known_bits::low_bits(bits);
                self.restrict(body, source, Range::new(bits, least.min(limit), greatest.min(limit)), depth - 1);
            }
            _ => {}
        }
    }

    /// Adds that `condition` is `truth`.
    pub fn assume(&mut self, body: &Body, condition: Value, truth: bool) {
        self.assume_within(body, condition, truth, DEPTH_LIMIT);
    }

    fn assume_within(&mut self, body: &Body, condition: Value, truth: bool, depth: u32) {
        self.restrict(body, condition, Range::new(1, truth.into(), truth.into()), 0);
        match (body.view(condition), Logic::of(body, condition), negated(body, condition)) {
            (View::ICmp { predicate, lhs, rhs }, ..) => {
                let predicate = if truth { predicate } else { predicate.inverse() };
                self.relate(ordered(predicate, lhs, rhs));
                for (predicate, value, other) in [(predicate, lhs, rhs), (predicate.swapped(), rhs, lhs)] {
                    if let Some(allowed) = self.range(body, other).and_then(|other| Range::satisfying(predicate, other))
                    {
                        self.restrict(body, value, allowed, 2);
                    }
                }
            }
            (View::FCmp { predicate, lhs, rhs }, ..) => {
                self.relate(ordered_floats(if truth { predicate } else { predicate.inverse() }, lhs, rhs))
            }
            _ if depth == 0 => {}
            (_, Some(logic), _) if logic.is_and == truth => [logic.first, logic.second]
                .into_iter()
                .for_each(|part| self.assume_within(body, part, truth, depth - 1)),
            (_, _, Some(inner)) => self.assume_within(body, inner, !truth, depth - 1),
            _ => {}
        }
    }

    /// Adds what is known when control goes from `from` to `to`.
    pub fn assume_edge(&mut self, body: &Body, from: Block, to: Block) {
        /// Larger switches are not searched for each of their successors.
        const CASE_LIMIT: usize = 64;
        match body.view(body.terminator(from)) {
            View::Branch { condition, if_true, if_false } if if_true != if_false => {
                self.assume(body, condition, to == if_true)
            }
            View::Switch { value, default, cases, targets } if to != default && cases.len() <= CASE_LIMIT => {
                let taken = cases.iter().zip(targets).filter(|(_, target)| **target == to);
                if let Some(range) = taken.filter_map(|(&case, _)| self.range(body, case)).reduce(Range::union) {
                    self.restrict(body, value, range, 2);
                }
            }
            _ => {}
        }
    }
}
