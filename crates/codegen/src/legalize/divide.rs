//! Division and remainder: by constants through multiplication, and otherwise by instruction, library call or loop.

use tinsmith_ir::BinaryOp::{self, AShr, Add, And, LShr, Mul, Or, SDiv, SRem, Shl, Sub, UDiv, URem, Xor};
use tinsmith_ir::IntPredicate::{Ne, Slt, Uge};
use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::model::{Operation, Policies};
use tinsmith_ir::rules::{self, Graph};
use tinsmith_ir::{Type, sign_extend};

use super::values::{Parts, Scalar};
use super::{Legalizer, Result};
use crate::lir::Value;
use crate::runtime::{Form, Routine};

/// The least `shift` from `least` on, and `ceil(2^shift / divisor)`, such that multiplying by the one and shifting by the
/// other divides every number up to `max` exactly. The multiplier has at most `bits` bits.
fn find_multiplier(divisor: u64, max: u64, least: u32, bits: u32) -> Option<(u64, u32)> {
    let candidates = (least..128).map(|shift| ((1_u128 << shift).div_ceil(divisor.into()), shift));
    let is_exact = |&(multiplier, shift): &(u128, u32)| {
        (multiplier * u128::from(divisor) - (1 << shift)) * u128::from(max) < 1 << shift
    };
    let found = candidates.take_while(|(multiplier, _)| multiplier >> bits == 0).find(is_exact);
    found.map(|(multiplier, shift)| (multiplier as u64, shift))
}

/// The number whose product with the odd `value` is 1, modulo 2^64.
fn inverse(value: u64) -> u64 {
    // Each step of Newton's method doubles the number of right bits, and there are three to start with.
    (0..5).fold(value, |guess, _| guess.wrapping_mul(2_u64.wrapping_sub(value.wrapping_mul(guess))))
}

impl Legalizer<'_> {
    pub fn divide(&mut self, op: BinaryOp, x: &Scalar, y: &Scalar, exact: bool) -> Result<Scalar> {
        let width = x.width;
        let mut signed = matches!(op, SDiv | SRem);
        let (mut x, mut y) = (self.extended(x, signed), self.extended(y, signed));
        signed &= ![&x, &y].iter().all(|each| self.lir.known(each.top()).is_non_negative());
        // Words that are zero in both take no part.
        while !signed && x.parts.len() > 1 && [&x, &y].iter().all(|each| self.lir.bits_of(each.top()) == Some(0)) {
            x.parts.pop();
            y.parts.pop();
        }
        x.width = self.part_bits(&x) * x.parts.len() as u32;
        y.width = x.width;
        let mut result = self.divide_words(&x, &y, signed, matches!(op, URem | SRem), exact)?;
        if self.capabilities.requires(Policies::DERIVABLE_BOUNDS) && !signed && result.parts.len() == 1 {
            let greatest = self
                .lir
                .known(x.low())
                .binary(if matches!(op, URem | SRem) { URem } else { UDiv }, self.lir.known(y.low()))
                .max();
            self.show_bound(&mut result, greatest);
        }
        Ok(self.resize(&result, width, false))
    }

    /// Masks a one-word `result` that is at most `greatest`, if that is small. A verifier knows nothing about a quotient
    /// or a variable shift, and an optimiser may have dropped the mask that made it an index.
    pub(super) fn show_bound(&mut self, result: &mut Scalar, greatest: u64) {
        if greatest <= 0xff {
            result.parts[0] = self.lir.zero_extend(result.low(), u64::BITS - greatest.leading_zeros());
        }
    }

    /// Divides integers that fill their parts.
    fn divide_words(&mut self, x: &Scalar, y: &Scalar, signed: bool, remainder: bool, exact: bool) -> Result<Scalar> {
        let op = [[UDiv, URem], [SDiv, SRem]][usize::from(signed)][usize::from(remainder)];
        if let (Some(a), Some(b)) = (self.constant_of(x), self.constant_of(y)) {
            return Ok(self.int(x.width, rules::evaluate(op, x.width, a, b).unwrap_or(0) as i64));
        }
        if let Some(log2) = self.power_of_two(y).filter(|_| !signed) {
            let mask = self.ones(x.width, log2);
            return Ok(if remainder { self.arithmetic(And, x, &mask) } else { self.shift_by(LShr, x, log2) });
        }
        let (capabilities, ty) = (self.capabilities, self.lir.ty(x.low()));
        let has_instruction = x.parts.len() == 1 && capabilities.is_native(Operation::UnsignedDivide, ty);
        let by_constant = self.constant_of(y).filter(|&divisor| divisor != 0);
        let quotient = match by_constant
            .and_then(|divisor| self.divide_by_constant(x, divisor, signed, exact, has_instruction))
        {
            Some(quotient) => quotient,
            None if has_instruction && signed && !capabilities.is_native(Operation::SignedDivide, ty) => {
                let (dividend, divisor) = (self.absolute(x), self.absolute(y));
                let magnitude = self.divide_words(&dividend, &divisor, false, remainder, exact)?;
                return Ok(self.with_sign_of_division(&magnitude, x, y, remainder));
            }
            None if has_instruction => {
                let is_direct = remainder && capabilities.is_native(Operation::Remainder, ty);
                let result = self.lir.binary(
                    if is_direct {
                        op
                    } else if signed {
                        SDiv
                    } else {
                        UDiv
                    },
                    x.low(),
                    y.low(),
                );
                if is_direct {
                    return Ok(Scalar::single(result, x.width));
                }
                Scalar::single(result, x.width)
            }
            None if x.width <= 64 && self.target.helper(Routine::Integer(op, x.width)).is_some() => {
                return self.divide_by_call(op, x, y);
            }
            None => {
                let [dividend, divisor] = [x, y].map(|each| if signed { self.absolute(each) } else { each.clone() });
                let both = self
                    .divide_by_digits(&dividend, &divisor)
                    .unwrap_or_else(|| self.divide_by_loop(&dividend, &divisor));
                let magnitude = both[usize::from(remainder)].clone();
                return Ok(if signed { self.with_sign_of_division(&magnitude, x, y, remainder) } else { magnitude });
            }
        };
        if !remainder {
            return Ok(quotient);
        }
        let product = self.arithmetic(Mul, &quotient, y);
        let mut rest = self.arithmetic(Sub, x, &product);
        if !signed && by_constant.is_some_and(|divisor| divisor <= low_bits(self.part_bits(x))) {
            rest = self.resize(&Scalar::single(rest.low(), self.part_bits(x)), x.width, false);
        }
        Ok(rest)
    }

    fn power_of_two(&self, x: &Scalar) -> Option<u32> {
        let mut nonzero = (0..).zip(&x.parts).filter(|&(_, &part)| self.lir.bits_of(part) != Some(0));
        let (index, &part) = nonzero.next().filter(|_| nonzero.next().is_none())?;
        Some(index * self.part_bits(x) + self.lir.bits_of(part).filter(|bits| bits.is_power_of_two())?.trailing_zeros())
    }

    fn divide_by_constant(
        &mut self,
        x: &Scalar,
        divisor: u64,
        signed: bool,
        exact: bool,
        has_instruction: bool,
    ) -> Option<Scalar> {
        let width = x.width;
        let signed_divisor = sign_extend(divisor, width);
        let magnitude = if signed { signed_divisor.unsigned_abs() } else { divisor };
        let zeros = magnitude.trailing_zeros();
        let quotient = if magnitude == 1 {
            x.clone()
        } else if exact && (magnitude.is_power_of_two() || self.wants_speed() || !has_instruction) {
            let shifted = self.shift_by(if signed { AShr } else { LShr }, x, zeros);
            self.arithmetic_constant(Mul, &shifted, inverse(magnitude >> zeros) as i64)
        } else if magnitude.is_power_of_two() && (self.wants_speed() || !has_instruction || zeros == 1) {
            // A negative number is first raised, so that the shift rounds toward zero.
            let sign = self.shift_by(AShr, x, width - 1);
            let bias = self.shift_by(LShr, &sign, width - zeros);
            let raised = self.arithmetic(Add, x, &bias);
            self.shift_by(AShr, &raised, zeros)
        } else if !self.wants_speed() || (has_instruction && !self.has_for_words(Operation::WideMultiply)) {
            return None;
        } else if signed {
            let (multiplier, shift) = find_multiplier(magnitude, 1 << (width - 1), width, width)?;
            let mut high = self.high_product(x, multiplier, true);
            if multiplier >> (width - 1) != 0 {
                high = self.arithmetic(Add, &high, x);
            }
            let floor = self.shift_by(AShr, &high, shift - width);
            let is_negative = self.shift_by(LShr, &high, width - 1);
            self.arithmetic(Add, &floor, &is_negative)
        } else {
            self.divide_unsigned(x, divisor)
        };
        Some(if signed && signed_divisor < 0 { self.negate(&quotient) } else { quotient })
    }

    fn divide_unsigned(&mut self, x: &Scalar, divisor: u64) -> Scalar {
        let width = x.width;
        let max = x.parts.iter().rev().fold(0, |high, &part| high << 32 | self.lir.known(part).max());
        if max / 2 < divisor {
            let reaches = self.compare_constant(Uge, x, divisor as i64);
            return self.resize(&Scalar::truth(reaches), width, false);
        }
        if let Some((multiplier, shift)) = find_multiplier(divisor, max, 0, width - (64 - max.leading_zeros())) {
            let product = self.arithmetic_constant(Mul, x, multiplier as i64);
            return self.shift_by(LShr, &product, shift);
        }
        for first in [0, divisor.trailing_zeros()] {
            if let Some((multiplier, shift)) = find_multiplier(divisor >> first, max >> first, width, width) {
                let reduced = self.shift_by(LShr, x, first);
                let high = self.high_product(&reduced, multiplier, false);
                return self.shift_by(LShr, &high, shift - width);
            }
        }
        // The multiplier needs one more bit, whose share is `x` itself; halving keeps the sum from overflowing.
        let log2 = divisor.ilog2();
        let multiplier = (((2_u128 << log2) - u128::from(divisor)) << width) / u128::from(divisor) + 1;
        let high = self.high_product(x, multiplier as u64, false);
        let difference = self.arithmetic(Sub, x, &high);
        let half = self.shift_by(LShr, &difference, 1);
        let sum = self.arithmetic(Add, &half, &high);
        self.shift_by(LShr, &sum, log2)
    }

    /// The upper half of the double-width product of `x` and `multiplier`.
    fn high_product(&mut self, x: &Scalar, multiplier: u64, signed: bool) -> Scalar {
        let multiplier = self.int(x.width, multiplier as i64);
        let product = self.full_product(x, &multiplier, signed);
        let high = self.shift_by(LShr, &product, x.width);
        self.resize(&high, x.width, false)
    }

    /// The product of `x` and `y` at twice their width.
    pub fn full_product(&mut self, x: &Scalar, y: &Scalar, signed: bool) -> Scalar {
        let width = x.width;
        let corrects = signed && x.parts.len() > 1;
        let [wide_x, wide_y] = [x, y].map(|each| self.resize(each, 2 * width, signed && !corrects));
        let mut product = self.arithmetic(Mul, &wide_x, &wide_y);
        // Reading a negative factor as unsigned adds the other factor to the upper half.
        for (negative, other) in [(x, &wide_y), (y, &wide_x)].into_iter().filter(|_| corrects) {
            let sign = self.shift_by(AShr, negative, width - 1);
            let mask = self.resize(&sign, 2 * width, false);
            let excess = self.arithmetic(And, other, &mask);
            let excess = self.shift_by(Shl, &excess, width);
            product = self.arithmetic(Sub, &product, &excess);
        }
        product
    }

    fn divide_by_call(&mut self, op: BinaryOp, x: &Scalar, y: &Scalar) -> Result<Scalar> {
        let (ty, routine, wanted) =
            (Type::int(x.width), Routine::Integer(op, x.width), usize::from(matches!(op, URem | SRem)));
        let key =
            (self.lir.current_block(), matches!(op, SDiv | SRem), x.parts.iter().chain(&y.parts).copied().collect());
        if let Some(both) = self.divisions.get(&key) {
            return Ok(both[wanted].clone());
        }
        let gives_both = self.target.helper(routine).is_some_and(|helper| helper.form == Form::QuotientAndRemainder);
        let result = if gives_both { self.module.types.structure(&[ty, ty], false) } else { ty };
        let (parts, _) = self.call_routine(routine, &[(ty, x.clone()), (ty, y.clone())], result)?;
        if !gives_both {
            let result = Scalar { parts, width: x.width };
            // A remainder that follows needs no second call, and otherwise this is dead code.
            if wanted == 0 && x.parts.len() == 1 {
                let product = self.arithmetic(Mul, &result, y);
                let remainder = self.arithmetic(Sub, x, &product);
                self.divisions.insert(key, [result.clone(), remainder]);
            }
            return Ok(result);
        }
        let mut parts = parts.as_slice();
        let both = [(); 2].map(|()| self.take_scalar(ty, &mut parts));
        Ok(self.divisions.entry(key).or_insert(both)[wanted].clone())
    }

    /// The quotient and the remainder by short division in half words, if the divisor fits one and words can be divided.
    fn divide_by_digits(&mut self, dividend: &Scalar, divisor: &Scalar) -> Option<[Scalar; 2]> {
        let (ty, by) = (self.lir.ty(divisor.low()), divisor.low());
        let half = ty.bits() / 2;
        let is_short = self.lir.known(by).max() <= low_bits(half)
            && divisor.parts[1..].iter().all(|&part| self.lir.bits_of(part) == Some(0));
        let has_instructions =
            [Operation::UnsignedDivide, Operation::Remainder].iter().all(|&op| self.capabilities.is_native(op, ty));
        if !is_short || !has_instructions {
            return None;
        }
        let lir = &mut self.lir;
        let (mut quotient, mut rest) = (dividend.clone(), lir.literal(ty, 0));
        for part in quotient.parts.iter_mut().rev() {
            let digits = [lir.binary_constant(LShr, *part, half.into()), lir.zero_extend(*part, half)];
            let [high, low] = digits.map(|digit| {
                let raised = lir.binary_constant(Shl, rest, half.into());
                let partial = lir.binary(Or, raised, digit);
                rest = lir.binary(URem, partial, by);
                lir.binary(UDiv, partial, by)
            });
            let raised = lir.binary_constant(Shl, high, half.into());
            *part = lir.binary(Or, raised, low);
        }
        Some([quotient, self.resize(&Scalar::single(rest, ty.bits()), dividend.width, false)])
    }

    /// One step of long division: whether `divisor` fits into `raised`, and what is then left. The top bit of `rest` is
    /// the one that `raised` has lost.
    fn subtract_if_fits(&mut self, rest: &Scalar, raised: &Scalar, divisor: &Scalar) -> (Value, Scalar) {
        let (overflowed, reaches) = (self.compare_constant(Slt, rest, 0), self.compare(Uge, raised, divisor));
        let fits = self.lir.binary(Or, overflowed, reaches);
        let reduced = self.arithmetic(Sub, raised, divisor);
        (fits, self.select(fits, &reduced, raised))
    }

    /// The same without a comparison. A verifier walks both sides of each, in every iteration.
    fn subtract_by_masks(&mut self, rest: &Scalar, raised: &Scalar, divisor: &Scalar) -> (Value, Scalar) {
        let (lir, ty) = (&mut self.lir, self.capabilities.word);
        let top = u64::from(ty.bits() - 1);
        let (mut borrow, mut changes) = (lir.literal(ty, 0), Parts::new());
        for (&a, &b) in raised.parts.iter().zip(&divisor.parts) {
            let partial = lir.binary(Sub, a, b);
            let difference = lir.binary(Sub, partial, borrow);
            // Where the top bits differ, the borrow is that of `b`; elsewhere it is that of the difference.
            let (differs, exchange) = (lir.binary(Xor, a, b), lir.binary(Xor, difference, b));
            let chosen = lir.binary(And, differs, exchange);
            let borrows = lir.binary(Xor, difference, chosen);
            borrow = lir.binary_constant(LShr, borrows, top);
            changes.push(lir.binary(Xor, a, difference));
        }
        let (overflowed, reaches) = (lir.binary_constant(LShr, rest.top(), top), lir.binary_constant(Xor, borrow, 1));
        let (fits, zero) = (lir.binary(Or, overflowed, reaches), lir.literal(ty, 0));
        let mask = lir.binary(Sub, zero, fits);
        let parts = changes.iter().map(|&change| lir.binary(And, change, mask)).collect();
        (fits, self.arithmetic(Xor, raised, &Scalar { parts, width: raised.width }))
    }

    /// The quotient and the remainder, one bit at a time.
    fn divide_by_loop(&mut self, dividend: &Scalar, divisor: &Scalar) -> [Scalar; 2] {
        let width = dividend.width;
        let (zero, count) = (self.int(width, 0), self.lir.literal(self.capabilities.narrow, width.into()));
        let start: Parts = dividend.parts.iter().chain(&zero.parts).copied().chain([count]).collect();
        let end = self.build_loop(&start, |this, state| {
            let (ty, mut state) = (Type::int(width), state);
            let [bits, rest] = [(); 2].map(|()| this.take_scalar(ty, &mut state));
            // The dividend's bits leave `bits` at the top as the quotient's enter at the bottom.
            let (next_bit, doubled) = (this.shift_by(LShr, &bits, width - 1), this.shift_by(Shl, &rest, 1));
            let raised = this.arithmetic(Or, &doubled, &next_bit);
            let (fits, rest) = if this.capabilities.requires(Policies::BRANCH_FREE_EXPANSIONS) {
                this.subtract_by_masks(&rest, &raised, divisor)
            } else {
                this.subtract_if_fits(&rest, &raised, divisor)
            };
            let (shifted, digit) = (this.shift_by(Shl, &bits, 1), this.resize(&Scalar::truth(fits), width, false));
            let left = this.lir.binary_constant(Sub, state[0], 1);
            let next = this.arithmetic(Or, &shifted, &digit).parts.into_iter().chain(rest.parts);
            (next.chain([left]).collect(), this.lir.compare_constant(Ne, left, 0))
        });
        let mut end = end.as_slice();
        [(); 2].map(|()| self.take_scalar(Type::int(width), &mut end))
    }

    /// The quotient or remainder of `x` and `y`, given that of their magnitudes.
    fn with_sign_of_division(&mut self, magnitude: &Scalar, x: &Scalar, y: &Scalar, remainder: bool) -> Scalar {
        let sign = if remainder { x.clone() } else { self.arithmetic(Xor, x, y) };
        let (is_negative, negated) = (self.compare_constant(Slt, &sign, 0), self.negate(magnitude));
        self.select(is_negative, &negated, magnitude)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn multipliers_divide_every_twelve_bit_number() {
        for divisor in 3..600 {
            let (multiplier, shift) = find_multiplier(divisor, 4095, 12, 13).expect("one more bit is always enough");
            assert!((0..4096).all(|x| (x * multiplier) >> shift == x / divisor), "{divisor}");
            assert_eq!(inverse(divisor | 1).wrapping_mul(divisor | 1), 1);
        }
    }
}
