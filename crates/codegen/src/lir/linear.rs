//! Values as sums of multiples of other values, which shows what two addresses have in common.
//!
//! The arithmetic wraps at the width of a word, as the machine's does, so a sum equals its value without any condition.

use smallvec::SmallVec;
use tinsmith_ir::BinaryOp::{Add, Mul, Shl, Sub};
use tinsmith_ir::rules::Graph;
use tinsmith_ir::sign_extend;
use tinsmith_mir::SymbolTarget;

use super::{Function, Op, Value};

/// How many operations one sum takes apart, which keeps its users linear.
const MOST_OPERATIONS: usize = 8;

/// Distinct values in order, each with its factor.
pub(super) type Terms = SmallVec<[(Value, i64); 3]>;

/// The sum of some terms and a constant.
#[derive(Clone, Default)]
pub(super) struct Linear {
    pub terms: Terms,
    pub constant: i64,
}

impl Function {
    /// The word `value` as a sum. Only the operations that `may_open` accepts are taken apart.
    pub(super) fn linear(&mut self, value: Value, may_open: impl Fn(&Self, Value) -> bool) -> Linear {
        let (mut sum, word) = (Linear::default(), self.capabilities.word);
        let mut pending = SmallVec::<[(Value, i64); 4]>::from_slice(&[(value, 1)]);
        let mut budget = MOST_OPERATIONS;
        while let Some((value, factor)) = pending.pop() {
            let (term, offset) = match self.op(value) {
                Op::Const(bits) => (None, bits as i64),
                Op::Slot(slot, offset) => (Some(self.floating(Op::Slot(slot, 0), word)), offset.into()),
                Op::Symbol(symbol) => match self.machine.symbols()[symbol] {
                    tinsmith_mir::SymbolData { target: SymbolTarget::Global(global), offset }
                        if self.data_symbols.contains(&global) =>
                    {
                        (Some(self.data_symbol(global)), offset)
                    }
                    _ => (Some(value), 0),
                },
                Op::Binary(op @ (Add | Sub | Shl | Mul)) if budget > 0 && may_open(self, value) => {
                    budget -= 1;
                    let (lhs, rhs) = (self.arg(value, 0), self.arg(value, 1));
                    match (op, self.signed_of(rhs)) {
                        (Add, _) => pending.extend([(lhs, factor), (rhs, factor)]),
                        (Sub, _) => pending.extend([(lhs, factor), (rhs, factor.wrapping_neg())]),
                        (Shl, Some(amount @ 0..32)) => pending.push((lhs, factor << amount)),
                        (Mul, Some(constant)) => pending.push((lhs, factor.wrapping_mul(constant))),
                        _ => sum.add(value, factor),
                    }
                    continue;
                }
                _ => (Some(value), 0),
            };
            term.into_iter().for_each(|term| sum.add(term, factor));
            sum.constant = sum.constant.wrapping_add(offset.wrapping_mul(factor));
        }
        let wrap = |number: i64| sign_extend(number as u64, word.bits());
        sum.constant = wrap(sum.constant);
        sum.terms.retain_mut(|(_, factor)| {
            *factor = wrap(*factor);
            *factor != 0
        });
        sum.terms.sort_unstable();
        sum
    }

    /// Appends what computes `sum`.
    pub(super) fn build_linear(&mut self, sum: &Linear) -> Value {
        let mut total = self.literal(self.capabilities.word, sum.constant as u64);
        // The constant joins an address at no cost, and otherwise comes last.
        let (addresses, variables): (Terms, Terms) =
            sum.terms.iter().copied().partition(|term| self.op(term.0).is_floating());
        let mut later = self.literal(self.capabilities.word, 0);
        if addresses.is_empty() {
            std::mem::swap(&mut total, &mut later);
        }
        for (value, factor) in addresses.into_iter().chain(variables) {
            let multiple = self.binary_constant(Mul, value, factor as u64);
            total = self.binary(Add, total, multiple);
        }
        self.binary(Add, total, later)
    }
}

impl Linear {
    /// Adds `factor` times `value`.
    pub fn add(&mut self, value: Value, factor: i64) {
        match self.terms.iter_mut().find(|(known, _)| *known == value) {
            Some((_, total)) => *total = total.wrapping_add(factor),
            None => self.terms.push((value, factor)),
        }
    }
}
