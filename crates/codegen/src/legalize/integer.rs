//! Integers of any width: constants, resizing, addition, multiplication, logic, comparison and selection.

use tinsmith_ir::BinaryOp::{self, AShr, Add, And, LShr, Mul, Or, Shl, Sub, Xor};
use tinsmith_ir::IntPredicate::{self, Eq, Sge, Sgt, Slt, Uge, Ugt, Ult};
use tinsmith_ir::graph::{DominatorTree, LoopForest};
use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::model::{Action, Operation, Policies};
use tinsmith_ir::rules::Graph;
use tinsmith_ir::{Flags, Type};
use tinsmith_mir::SizeMode;

use super::values::{Parts, Scalar};
use super::{Legalizer, Result};
use crate::Unsupported;
use crate::lir::{Op, Ty, Value};
use crate::runtime::Routine;

/// The most long products that a `minsize` function computes itself, if the library could.
const MOST_INLINE_PRODUCTS: usize = 2;
/// The widest multiplication or division, since their code grows faster than the width.
const WIDEST_PRODUCT: u32 = 8192;

impl Legalizer<'_> {
    /// The integer whose part at each bit position is `bits_at` of that position.
    pub fn int_with(&mut self, width: u32, bits_at: impl Fn(u32) -> u64) -> Scalar {
        let (ty, count) = self.capabilities.int_parts(width);
        let part = |at: u32| self.lir.literal(ty, bits_at(at) & low_bits(width - at));
        Scalar { parts: (0..count).map(|index| index * ty.bits()).map(part).collect(), width }
    }

    /// `value`, sign-extended or truncated.
    pub fn int(&mut self, width: u32, value: i64) -> Scalar {
        self.int_with(width, |at| (value >> at.min(63)) as u64)
    }

    /// The integer with its low `count` bits set.
    pub fn ones(&mut self, width: u32, count: u32) -> Scalar {
        self.int_with(width, |at| low_bits(count.saturating_sub(at)))
    }

    /// The integer with only bit `position` set.
    pub fn bit(&mut self, width: u32, position: u32) -> Scalar {
        self.int_with(width, |at| position.checked_sub(at).and_then(|shift| 1_u64.checked_shl(shift)).unwrap_or(0))
    }

    /// The value of a constant of at most 64 bits, zero-extended.
    pub fn constant_of(&self, x: &Scalar) -> Option<u64> {
        let mut parts = x.parts.iter().rev().map(|&part| self.lir.bits_of(part));
        let bits = parts.try_fold(0_u64, |high, part| Some(high << 32 | part?))?;
        (x.width <= 64).then(|| bits & low_bits(x.width))
    }

    /// The width of each part of `x`.
    #[inline]
    pub fn part_bits(&self, x: &Scalar) -> u32 {
        self.lir.ty(x.low()).bits()
    }

    /// How many bits of the last part of `x` count.
    #[inline]
    pub fn top_bits(&self, x: &Scalar) -> u32 {
        x.width - (x.parts.len() as u32 - 1) * self.part_bits(x)
    }

    /// `x` with the spare bits of its last part made those of its sign or zero. The width stays.
    #[inline]
    pub fn extended(&mut self, x: &Scalar, signed: bool) -> Scalar {
        let top = self.extended_top(x, signed);
        x.with_top(top)
    }

    #[inline]
    pub fn extended_top(&mut self, x: &Scalar, signed: bool) -> Value {
        let bits = self.top_bits(x);
        match signed {
            false => self.lir.zero_extend(x.top(), bits),
            true if x.width == 1 => self.negate_part(x.top()),
            true => self.lir.sign_extend(x.top(), bits),
        }
    }

    fn negate_part(&mut self, part: Value) -> Value {
        let zero = self.lir.literal(self.lir.ty(part), 0);
        self.lir.binary(Sub, zero, part)
    }

    /// A word of copies of the sign of `part`.
    pub fn sign_of(&mut self, part: Value) -> Value {
        self.lir.binary_constant(AShr, part, (self.lir.ty(part).bits() - 1).into())
    }

    /// `x` truncated or extended to `width`.
    pub fn resize(&mut self, x: &Scalar, width: u32, signed: bool) -> Scalar {
        let (ty, count) = self.capabilities.int_parts(width);
        let mut parts = if width > x.width { self.extended(x, signed).parts } else { x.parts.clone() };
        let from = self.lir.ty(parts[0]);
        parts[0] = self.lir.resize(parts[0], ty);
        if signed && width > x.width && from != ty {
            parts[0] = self.lir.sign_extend(parts[0], from.bits());
        }
        if parts.len() < count as usize {
            let fill = if signed { self.sign_of(parts[parts.len() - 1]) } else { self.lir.literal(ty, 0) };
            parts.resize(count as usize, fill);
        }
        parts.truncate(count as usize);
        self.finish(Scalar { parts, width })
    }

    /// Restores the rule that an `i1` is 0 or 1.
    #[inline]
    pub fn finish(&mut self, x: Scalar) -> Scalar {
        if x.width == 1 { Scalar::truth(self.lir.zero_extend(x.low(), 1)) } else { x }
    }

    pub fn check_product_width(&self, op: BinaryOp, width: u32) -> Result<()> {
        if width > WIDEST_PRODUCT && (op == Mul || op.is_division()) {
            return Unsupported::error(format!("'{}' of more than the limit of {WIDEST_PRODUCT} bits", op.keyword()));
        }
        Ok(())
    }

    pub fn binary(&mut self, op: BinaryOp, x: &Scalar, y: &Scalar, flags: Flags) -> Result<Scalar> {
        self.check_product_width(op, x.width)?;
        let result = match op {
            // As a sum, it can be part of an address.
            Or if flags.contains(Flags::DISJOINT) && y.parts.len() == 1 && self.constant_of(y).is_some() => {
                self.arithmetic(Add, x, y)
            }
            Mul if self.is_better_multiplied_by_call(x, y) => {
                let arguments = [(Type::I64, x.clone()), (Type::I64, y.clone())];
                self.call_scalar_routine(Routine::Integer(Mul, 64), &arguments, Type::I64)?
            }
            Add | Sub | And | Or | Xor | Mul => self.arithmetic(op, x, y),
            LShr if self.capabilities.requires(Policies::DERIVABLE_BOUNDS)
                && x.parts.len() == 1
                && self.constant_of(y).is_none() =>
            {
                let x = self.extended(x, false);
                let mut result = self.shift(op, &x, y)?;
                self.show_bound(&mut result, self.lir.known(x.low()).max());
                result
            }
            Shl | LShr | AShr => self.shift(op, x, y)?,
            _ => self.divide(op, x, y, flags.contains(Flags::EXACT))?,
        };
        Ok(self.finish(result))
    }

    /// Without a long multiplication, a product of two full double words takes some twenty instructions. That is twice
    /// as fast as the library, and is worth its size only in a loop. The smallest code has room only for a few of words.
    fn is_better_multiplied_by_call(&mut self, x: &Scalar, y: &Scalar) -> bool {
        let is_folded = self.constant_of(y).is_some_and(|y| y.is_power_of_two() || self.constant_of(x).is_some());
        let has_call = self.capabilities.legality.action(Operation::Multiply, Ty::I64) == Action::Call;
        if !has_call || x.width != 64 || x.parts.len() != 2 || is_folded {
            return false;
        }
        let is_smallest = self.size_mode == SizeMode::Smallest;
        if [x, y].into_iter().all(|factor| self.is_zero(factor.top()) || self.is_signed_word(factor)) {
            let is_full = |factor: &Scalar| self.lir.known(factor.low()).sign_bits() < 16;
            return is_smallest && self.prescan.long_products > MOST_INLINE_PRODUCTS && is_full(x) && is_full(y);
        } else if is_smallest {
            return true;
        }
        let body = self.body;
        let loops = self.loops.get_or_insert_with(|| {
            let cfg = body.cfg();
            LoopForest::new(&cfg, &DominatorTree::new(&cfg))
        });
        self.current.and_then(|inst| body.block_of(inst)).is_none_or(|block| loops.innermost(block).is_none())
    }

    /// An operator whose result's low bits depend only on those of its operands.
    #[inline]
    pub fn arithmetic(&mut self, op: BinaryOp, x: &Scalar, y: &Scalar) -> Scalar {
        let parts = match op {
            Add | Sub if x.parts.len() > 1 => self.carry_chain(op, &x.parts, &y.parts),
            Mul if x.parts.len() > 1 => self.product(x, y),
            _ => x.parts.iter().zip(&y.parts).map(|(&a, &b)| self.lir.binary(op, a, b)).collect(),
        };
        Scalar { parts, width: x.width }
    }

    /// `x op constant`, for the same operators.
    pub fn arithmetic_constant(&mut self, op: BinaryOp, x: &Scalar, constant: i64) -> Scalar {
        let constant = self.int(x.width, constant);
        self.arithmetic(op, x, &constant)
    }

    pub fn negate(&mut self, x: &Scalar) -> Scalar {
        let zero = self.int(x.width, 0);
        self.arithmetic(Sub, &zero, x)
    }

    fn is_zero(&self, part: Value) -> bool {
        self.lir.bits_of(part) == Some(0)
    }

    /// The sum or difference of two lists of words.
    fn carry_chain(&mut self, op: BinaryOp, mut x: &[Value], mut y: &[Value]) -> Parts {
        let mut result = Parts::new();
        let ones = low_bits(self.capabilities.word.bits());
        // Low words that cannot carry need no chain.
        while let ([a, x_rest @ ..], [b, y_rest @ ..]) = (x, y) {
            let (left, right) = (self.lir.known(*a), self.lir.known(*b));
            let is_safe = if op == Add { left.max() <= ones - right.max() } else { left.one >= right.max() };
            if !is_safe && !x_rest.is_empty() {
                break;
            }
            result.push(self.lir.binary(op, *a, *b));
            (x, y) = (x_rest, y_rest);
        }
        let is_constant = |parts: &[Value]| parts.iter().all(|&part| self.lir.bits_of(part).is_some());
        if self.has_for_words(Operation::Carry) && !(is_constant(x) && is_constant(y)) {
            let (x, y) = if op == Add && is_constant(x) { (y, x) } else { (x, y) };
            let args: Parts = x.iter().chain(y).copied().collect();
            let whole = self.lir.pure(if op == Add { Op::AddWide } else { Op::SubWide }, Ty::None, &args);
            result.extend(
                (0..x.len() as u32).map(|index| self.lir.pure(Op::Part(index), self.capabilities.word, &[whole])),
            );
            return result;
        }
        let mut carry = self.lir.literal(self.capabilities.word, 0);
        for (&a, &b) in x.iter().zip(y) {
            let partial = self.lir.binary(op, a, b);
            let total = self.lir.binary(op, partial, carry);
            let wraps = if op == Add { [(partial, a), (total, partial)] } else { [(a, b), (partial, carry)] };
            let [first, second] = wraps.map(|(less, than)| self.lir.compare(Ult, less, than));
            let either = self.lir.binary(Or, first, second);
            carry = self.lir.resize(either, self.capabilities.word);
            result.push(total);
        }
        result
    }

    /// The low and the high word of the product of two words.
    pub fn word_product(&mut self, a: Value, b: Value, signed: bool) -> [Value; 2] {
        let ty = self.lir.ty(a);
        let largest = self.lir.known(a).max().checked_mul(self.lir.known(b).max());
        if largest.is_some_and(|largest| largest <= low_bits(ty.bits() - u32::from(signed))) {
            return [self.lir.binary(Mul, a, b), self.lir.literal(ty, 0)];
        }
        if self.capabilities.is_native(Operation::WideMultiply, ty) {
            let (a, b) = if self.lir.op(a).is_floating() { (b, a) } else { (a, b) };
            return self.lir.parts(Op::MulWide { signed }, &[a, b]);
        }
        let lir = &mut self.lir;
        if signed && lir.known(a).sign_bits() + lir.known(b).sign_bits() > ty.bits() + 1 {
            let low = lir.binary(Mul, a, b);
            return [low, lir.binary_constant(AShr, low, (ty.bits() - 1).into())];
        }
        let half = ty.bits() / 2;
        let upper = if signed { AShr } else { LShr };
        let [a_low, b_low] = [a, b].map(|word| lir.zero_extend(word, half));
        let [a_high, b_high] = [a, b].map(|word| lir.binary_constant(upper, word, half.into()));
        let [low, cross_a, cross_b, high] =
            [(a_low, b_low), (a_high, b_low), (a_low, b_high), (a_high, b_high)].map(|(a, b)| lir.binary(Mul, a, b));
        let carried = lir.binary_constant(LShr, low, half.into());
        let first = lir.binary(Add, cross_a, carried);
        let first_low = lir.zero_extend(first, half);
        let second = lir.binary(Add, cross_b, first_low);
        let high = [first, second].into_iter().fold(high, |sum, middle| {
            let carried = lir.binary_constant(upper, middle, half.into());
            lir.binary(Add, sum, carried)
        });
        [lir.binary(Mul, a, b), high]
    }

    /// Whether the two-part `x` is the sign extension of its low part.
    pub fn is_signed_word(&self, x: &Scalar) -> bool {
        let ([low, high], top) = ([x.low(), x.top()], u64::from(self.part_bits(x) - 1));
        let source = self.lir.as_binary_constant(low).filter(|&(op, ..)| op == AShr).map(|(_, source, _)| source);
        match self.lir.signed_of(high) {
            _ if x.parts.len() != 2 => false,
            Some(0) => self.lir.known(low).is_non_negative(),
            Some(-1) => self.lir.known(low).one >> top != 0,
            _ if high == low => self.lir.known(low).sign_bits() == self.part_bits(x),
            _ => self
                .lir
                .as_binary_constant(high)
                .is_some_and(|(op, of, by)| (op, by) == (AShr, top) && (of == low || Some(of) == source)),
        }
    }

    fn product(&mut self, x: &Scalar, y: &Scalar) -> Parts {
        if let Some(factor) = self.constant_of(y).filter(|factor| factor.is_power_of_two()) {
            return self.shift_by(Shl, x, factor.trailing_zeros()).parts;
        }
        if self.is_signed_word(x) && self.is_signed_word(y) && !(self.is_zero(x.top()) && self.is_zero(y.top())) {
            return Parts::from_slice(&self.word_product(x.low(), y.low(), true));
        }
        let count = x.parts.len();
        let zero = self.lir.literal(self.capabilities.word, 0);
        let mut sum = Parts::from_elem(zero, count);
        for (row, &factor) in y.parts.iter().enumerate() {
            let mut carry = zero;
            for column in row..count - 1 {
                // A product of two words leaves room to add two more.
                let mut pair = Parts::from_slice(&self.word_product(x.parts[column - row], factor, false));
                for addend in [sum[column], carry] {
                    pair = self.carry_chain(Add, &pair, &[addend, zero]);
                }
                (sum[column], carry) = (pair[0], pair[1]);
            }
            let last = self.lir.binary(Mul, x.parts[count - 1 - row], factor);
            let carried = self.lir.binary(Add, sum[count - 1], carry);
            sum[count - 1] = self.lir.binary(Add, carried, last);
        }
        sum
    }

    /// The truth of `x predicate y`.
    pub fn compare(&mut self, predicate: IntPredicate, x: &Scalar, y: &Scalar) -> Value {
        let bits = self.top_bits(x);
        let spare = self.part_bits(x) - bits;
        if let (0, &[a], &[b]) = (spare, x.parts.as_slice(), y.parts.as_slice()) {
            return self.lir.compare(predicate, a, b);
        }
        // Either extension keeps equality and unsigned order, so use the one that the operands already have.
        let has_sign = |top| self.lir.bits_of(top).is_some() || self.lir.known(top).sign_bits() > spare;
        let has_zeros = |top| self.lir.bits_of(top).is_some() || self.lir.known(top).max() <= low_bits(bits);
        let tops = [x.top(), y.top()];
        let signed = predicate.is_signed()
            || (x.width > 1 && tops.into_iter().all(has_sign) && !tops.into_iter().all(has_zeros));
        let (x, y) = (self.extended(x, signed), self.extended(y, signed));
        self.compare_parts(predicate, &x.parts, &y.parts)
    }

    /// The truth of `x predicate constant`.
    pub fn compare_constant(&mut self, predicate: IntPredicate, x: &Scalar, constant: i64) -> Value {
        let constant = self.int(x.width, constant);
        self.compare(predicate, x, &constant)
    }

    fn compare_parts(&mut self, predicate: IntPredicate, x: &[Value], y: &[Value]) -> Value {
        let last = x.len() - 1;
        if last == 0 {
            return self.lir.compare(predicate, x[0], y[0]);
        }
        let is_constant = |parts: &[Value]| parts.iter().all(|&part| self.lir.bits_of(part).is_some());
        let (x_is_constant, y_is_constant) = (is_constant(x), is_constant(y));
        if x_is_constant && !y_is_constant {
            return self.compare_parts(predicate.swapped(), y, x);
        }
        // Equal high words decide nothing, and neither do low words that are at the bound.
        let equal = x.iter().zip(y).rev().take(last).take_while(|(a, b)| a == b).count();
        let bound = if matches!(predicate, Ult | Uge | Slt | Sge) { 0 } else { -1 };
        let idle = y
            .iter()
            .take(last)
            .take_while(|&&part| !predicate.is_equality() && self.lir.signed_of(part) == Some(bound))
            .count();
        if equal > 0 {
            return self.compare_parts(predicate.unsigned(), &x[..=last - equal], &y[..=last - equal]);
        } else if idle > 0 {
            return self.compare_parts(predicate, &x[idle..], &y[idle..]);
        }
        if predicate.is_equality() {
            let all_ones = y.iter().all(|&part| self.lir.signed_of(part) == Some(-1));
            let mut folded = self.lir.literal(self.capabilities.word, if all_ones { u64::MAX } else { 0 });
            let expected = folded;
            for (&a, &b) in x.iter().zip(y) {
                let term = if all_ones { a } else { self.lir.binary(Xor, a, b) };
                folded = self.lir.binary(if all_ones { And } else { Or }, folded, term);
            }
            return self.lir.compare(predicate, folded, expected);
        }
        if self.has_for_words(Operation::Carry) && !x_is_constant {
            let args: Parts = x.iter().chain(y).copied().collect();
            return self.lir.pure(Op::CompareWide(predicate), self.capabilities.narrow, &args);
        }
        let mut answer = self.lir.compare(predicate.unsigned(), x[0], y[0]);
        for index in 1..=last {
            let is_equal = self.lir.compare(Eq, x[index], y[index]);
            let decided =
                self.lir.compare(if index == last { predicate } else { predicate.unsigned() }, x[index], y[index]);
            answer = self.lir.select(is_equal, answer, decided);
        }
        answer
    }

    pub fn select(&mut self, condition: Value, if_true: &Scalar, if_false: &Scalar) -> Scalar {
        if if_true.width == 1 {
            let (if_true, if_false) = (if_true.low(), if_false.low());
            let logic = match (self.lir.bits_of(if_true), self.lir.bits_of(if_false)) {
                (None, Some(0)) => Some((And, condition, if_true)),
                (Some(1), None) => Some((Or, condition, if_false)),
                (None, Some(1)) => Some((Or, self.not(condition), if_true)),
                (Some(0), None) => Some((And, self.not(condition), if_false)),
                _ => None,
            };
            if let Some((op, lhs, rhs)) = logic {
                return Scalar::truth(self.lir.binary(op, lhs, rhs));
            }
        }
        let parts = if_true.parts.iter().zip(&if_false.parts).map(|(&a, &b)| self.lir.select(condition, a, b));
        Scalar { parts: parts.collect(), width: if_true.width }
    }

    pub fn not(&mut self, truth: Value) -> Value {
        self.lir.binary_constant(Xor, truth, 1)
    }

    /// `x` if `x predicate y`, and otherwise `y`.
    pub fn pick(&mut self, predicate: IntPredicate, x: &Scalar, y: &Scalar) -> Scalar {
        // Choosing between the extended values lets the comparison and the result share them.
        let (x, y) = if x.width > 1 {
            (self.extended(x, predicate.is_signed()), self.extended(y, predicate.is_signed()))
        } else {
            (x.clone(), y.clone())
        };
        let condition = self.compare(predicate, &x, &y);
        self.select(condition, &x, &y)
    }

    pub fn absolute(&mut self, x: &Scalar) -> Scalar {
        let (is_negative, negated) = (self.compare_constant(Slt, x, 0), self.negate(x));
        let result = self.select(is_negative, &negated, x);
        self.finish(result)
    }

    /// -1, 0 or 1 as `x` is less than, equal to or greater than `y`.
    pub fn three_way(&mut self, signed: bool, x: &Scalar, y: &Scalar, width: u32) -> Scalar {
        let [greater, less] =
            if signed { [Sgt, Slt] } else { [Ugt, Ult] }.map(|predicate| self.compare(predicate, x, y));
        let (greater, minus_one) = (self.resize(&Scalar::truth(greater), width, false), self.int(width, -1));
        self.select(less, &minus_one, &greater)
    }
}
