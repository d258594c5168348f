//! Integers whose every bit is an exclusive or of input bits, and the operations that keep them so.

use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::{BinaryOp, IntPredicate, rules};

/// The inputs that a bit is the exclusive or of, one for each bit of this. The last stands for the constant 1.
pub type Sum = u128;
pub const ONE: Sum = 1 << (Sum::BITS - 1);

/// The bits of an integer, the lowest first.
#[derive(Clone, PartialEq, Eq)]
pub struct Affine(pub Vec<Sum>);

impl Affine {
    pub fn constant(width: u32, value: u64) -> Affine {
        Affine::from_fn(width, |bit| if value >> bit & 1 == 1 { ONE } else { 0 })
    }

    pub fn from_fn(width: u32, bit: impl FnMut(u32) -> Sum) -> Affine {
        Affine((0..width).map(bit).collect())
    }

    pub fn width(&self) -> u32 {
        self.0.len() as u32
    }

    /// Zero beyond either end.
    pub fn bit(&self, index: u32) -> Sum {
        self.0.get(index as usize).copied().unwrap_or(0)
    }

    /// The bits that `input` is part of.
    pub fn column(&self, input: Sum) -> u64 {
        self.0.iter().rev().fold(0, |column, &sum| column << 1 | u64::from(sum & input != 0))
    }

    pub fn as_constant(&self) -> Option<u64> {
        self.0.iter().all(|&sum| sum & !ONE == 0).then(|| self.column(ONE))
    }

    pub fn resized(&self, width: u32, is_signed: bool) -> Affine {
        Affine::from_fn(width, |bit| self.bit(if is_signed { bit.min(self.width() - 1) } else { bit }))
    }

    fn zip(&self, other: &Affine, combine: impl Fn(Sum, Sum) -> Option<Sum>) -> Option<Affine> {
        self.0.iter().zip(&other.0).map(|(&a, &b)| combine(a, b)).collect::<Option<_>>().map(Affine)
    }

    /// `if_true` or `if_false`, by `condition`.
    pub fn select(condition: Sum, if_true: &Affine, if_false: &Affine) -> Option<Affine> {
        if_true.zip(if_false, |a, b| Some(b ^ product(condition, a ^ b)?))
    }

    pub fn binary(op: BinaryOp, lhs: &Affine, rhs: &Affine) -> Option<Affine> {
        let width = lhs.width();
        let amount = || rhs.as_constant().filter(|&amount| amount < width.into()).map(|amount| amount as u32);
        let of_numbers = |a, b| rules::evaluate(op, width, a, b).map(|result| Affine::constant(width, result));
        match op {
            _ if let Some((a, b)) = lhs.as_constant().zip(rhs.as_constant()) => of_numbers(a, b),
            BinaryOp::Xor => lhs.zip(rhs, |a, b| Some(a ^ b)),
            BinaryOp::And => lhs.zip(rhs, product),
            BinaryOp::Or => lhs.zip(rhs, |a, b| Some(a ^ b ^ product(a, b)?)),
            BinaryOp::Shl => amount().map(|by| Affine::from_fn(width, |bit| lhs.bit(bit.wrapping_sub(by)))),
            BinaryOp::LShr => amount().map(|by| Affine::from_fn(width, |bit| lhs.bit(bit + by))),
            BinaryOp::AShr => amount().map(|by| Affine::from_fn(width, |bit| lhs.bit((bit + by).min(width - 1)))),
            BinaryOp::Add if let Some(sum) = lhs.zip(rhs, |a, b| (a == 0 || b == 0).then_some(a ^ b)) => Some(sum),
            _ => by_cases(lhs, rhs, of_numbers),
        }
    }

    pub fn compare(predicate: IntPredicate, lhs: &Affine, rhs: &Affine) -> Option<Affine> {
        use IntPredicate::*;
        let width = lhs.width();
        let of_numbers = |a, b| Some(Affine::constant(1, rules::holds(predicate, width, a, b).into()));
        let upper_bits = |from: u32| Affine::from_fn(width, |bit| if bit >= from { lhs.bit(bit) } else { 0 });
        // What is zero exactly when the comparison has the answer that goes with it.
        let (tested, answer) = match (predicate, rhs.as_constant()) {
            (Eq | Ne, _) => (Affine::binary(BinaryOp::Xor, lhs, rhs)?, predicate == Eq),
            (Slt | Sge, Some(0)) => (upper_bits(width - 1), predicate == Sge),
            (Sgt, Some(bound)) if bound == low_bits(width) => (upper_bits(width - 1), true),
            (Ult, Some(bound)) if bound.is_power_of_two() => (upper_bits(bound.ilog2()), true),
            (Ugt, Some(bound)) if bound.wrapping_add(1).is_power_of_two() => (upper_bits(bound.count_ones()), false),
            _ => return by_cases(lhs, rhs, of_numbers),
        };
        let is_zero = tested.0.iter().try_fold(ONE, |all, &bit| product(all, bit ^ ONE))?;
        Some(Affine(vec![if answer { is_zero } else { is_zero ^ ONE }]))
    }
}

/// `a & b`, if that is still a sum.
fn product(a: Sum, b: Sum) -> Option<Sum> {
    match (a, b) {
        (0, _) | (_, 0) => Some(0),
        (ONE, other) | (other, ONE) => Some(other),
        _ if a == b => Some(a),
        _ => (a ^ b == ONE).then_some(0),
    }
}

/// `operation` on two integers that depend on only one sum between them, such as a mask that is made of one bit.
fn by_cases(lhs: &Affine, rhs: &Affine, operation: impl Fn(u64, u64) -> Option<Affine>) -> Option<Affine> {
    let mut sums = lhs.0.iter().chain(&rhs.0).map(|&sum| sum & !ONE).filter(|&sum| sum != 0);
    let condition = sums.next().unwrap_or(0);
    sums.all(|sum| sum == condition).then_some(())?;
    let [when_set, when_clear] = [condition, 0].map(|set| [lhs, rhs].map(|side| side.column(ONE) ^ side.column(set)));
    Affine::select(condition, &operation(when_set[0], when_set[1])?, &operation(when_clear[0], when_clear[1])?)
}
