//! Integer arithmetic, beyond the shared rules.

use tinsmith_ir::BinaryOp::{self, AShr, Add, And, LShr, Mul, Or, SDiv, Shl, Sub, UDiv, URem, Xor};
use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::model::Policies;
use tinsmith_ir::rules::{self, Graph, Rotation, Shape, demanded};
use tinsmith_ir::{CastOp, Flags, Intrinsic, Op, Type, Value, View};

use super::Combiner;
use crate::analysis::address::Address;

/// How many operations a byte swap is followed through.
const PERMUTATION_DEPTH: u32 = 12;

/// For each byte of a value, lowest first: which byte of the source it is, or `None` for zero.
type ByteSources = [Option<u8>; 8];

impl Combiner<'_> {
    pub(super) fn visit_binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Value> {
        if !self.is_narrow(lhs) {
            let is_zero = self.body.to_constant(rhs)?.is_zero();
            return (is_zero && (op.is_shift() || matches!(op, Add | Sub | Or | Xor))).then_some(lhs);
        }
        for (index, operand) in [lhs, rhs].into_iter().enumerate() {
            match self.body.op(operand) {
                Op::Poison => return Some(operand),
                Op::Undef => return Some(self.body.int(self.ty(), 0)).and_then(|zero| self.set_operand(index, zero)),
                _ => {}
            }
        }
        if op.is_commutative() && self.body.as_int(lhs).is_some() {
            self.body.set_operands(self.current, &[rhs, lhs]);
            return Some(self.current);
        }
        let specific = match self.as_constant(rhs) {
            Some(constant) => self.keeping_flags(op, lhs, constant),
            None => None,
        };
        specific
            .or_else(|| rules::binary(self, op, lhs, rhs))
            .or_else(|| match self.as_constant(rhs) {
                Some(constant) => self.with_constant(op, lhs, constant),
                None => self.with_variable(op, lhs, rhs),
            })
            .or_else(|| self.infer_flags(op, lhs, rhs))
    }

    /// Rules that the shared ones also have, but which here can keep or use a flag.
    fn keeping_flags(&mut self, op: BinaryOp, lhs: Value, constant: u64) -> Option<Value> {
        let (flags, width) = (self.flags(), self.known_bits(lhs).width());
        let (sign, inner_flags) = (1 << (width - 1), self.body.flags(lhs));
        let log2 = constant.trailing_zeros().into();
        let (op, value, constant, flags) = match (op, self.as_binary_constant(lhs)) {
            _ if constant == 0 || constant == sign => return None,
            (Sub, _) => (Add, lhs, constant.wrapping_neg(), flags & Flags::NSW),
            (Mul, _) if constant.is_power_of_two() && constant > 1 => (Shl, lhs, log2, flags),
            (SDiv, _) if flags.contains(Flags::EXACT) && constant.is_power_of_two() => (AShr, lhs, log2, flags),
            (SDiv, Some((Mul, value, factor))) if factor == constant && inner_flags.contains(Flags::NSW) => {
                return Some(value);
            }
            (UDiv, Some((Mul, value, factor))) if factor == constant && inner_flags.contains(Flags::NUW) => {
                return Some(value);
            }
            (Mul, Some((SDiv | UDiv, value, divisor))) if divisor == constant && inner_flags.contains(Flags::EXACT) => {
                return Some(value);
            }
            (Shl, Some((AShr | LShr, value, amount))) if amount == constant && inner_flags.contains(Flags::EXACT) => {
                return Some(value);
            }
            (Add, Some((Add, value, addend)))
                if (addend ^ constant) & sign == 0
                    && (addend.wrapping_add(constant) ^ constant) & sign == 0
                    && self.may_reassociate(lhs) =>
            {
                (Add, value, addend.wrapping_add(constant), flags & inner_flags & Flags::NSW)
            }
            _ => return None,
        };
        let result = self.binary_constant(op, value, constant);
        Some(self.with_flags(result, flags))
    }

    fn with_constant(&mut self, op: BinaryOp, lhs: Value, constant: u64) -> Option<Value> {
        let width = self.known_bits(lhs).width();
        let used_bits = demanded::of_operand(op, width, 0, Some(constant), low_bits(width)) & low_bits(width);
        if used_bits != low_bits(width)
            && let Some(simpler) = self.only_bits(lhs, used_bits)
        {
            return Some(self.binary_constant(op, simpler, constant));
        }
        if matches!(op, UDiv | URem)
            && let View::Cast { op: CastOp::ZExt, value } = self.body.view(lhs)
            && self.body.ty(value) == Type::I32
            && let Ok(divisor) = u32::try_from(constant)
        {
            let (narrow, ty) = (self.binary_constant(op, value, divisor.into()), self.ty());
            return Some(self.build(|builder| builder.cast(CastOp::ZExt, narrow, ty)));
        }
        if let Some(folded) = self.fold_into_phi(lhs) {
            return Some(folded);
        }
        let (inner_op, value, inner) = self.as_binary_constant(lhs)?;
        let dies = self.has_one_use(lhs);
        Some(match (inner_op, op) {
            // Constants move outwards, where they meet others or become the offset of an address.
            (Add, Shl | Mul) if dies => {
                let (scaled, addend) =
                    (self.binary_constant(op, value, constant), rules::evaluate(op, width, inner, constant)?);
                self.binary_constant(Add, scaled, addend)
            }
            (Or, Add) if self.known_bits(value).max() & inner == 0 => {
                self.binary_constant(Add, value, inner.wrapping_add(constant))
            }
            (Shl, LShr) if inner < width.into() && constant < inner && self.body.flags(lhs).contains(Flags::NUW) => {
                self.binary_constant(Shl, value, inner - constant)
            }
            (Shl, LShr) if constant < width.into() && inner < constant && self.body.flags(lhs).contains(Flags::NUW) => {
                self.binary_constant(LShr, value, constant - inner)
            }
            (UDiv, UDiv) => self.binary_constant(
                UDiv,
                value,
                inner.checked_mul(constant).filter(|&product| product <= low_bits(width))?,
            ),
            _ => return None,
        })
    }

    /// An existing value that agrees with `value` in these `bits` and is simpler.
    pub(super) fn only_bits(&self, value: Value, bits: u64) -> Option<Value> {
        let Shape::Binary(op, a, b) = self.shape(value) else { return None };
        demanded::sufficient_operand(self, op, a, b, bits)
    }

    fn with_variable(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Value> {
        if self.ty() == Type::I1
            && matches!(op, And | Or)
            && let Some(merged) = self.merge_conditions(op == And, lhs, rhs, false)
        {
            return Some(merged);
        }
        if matches!(op, Or | Xor | Add)
            && let Some(idiom) =
                self.rotation(op, lhs, rhs).or_else(|| self.byte_swap()).or_else(|| self.blend(lhs, rhs))
        {
            return Some(idiom);
        }
        if op == Sub
            && let Some(distance) = self.pointer_difference(lhs, rhs)
        {
            return Some(distance);
        }
        let (left_dies, right_dies) = (self.has_one_use(lhs), self.has_one_use(rhs));
        let is_one = |this: &Self, value| this.as_constant(value) == Some(1);
        Some(match (op, self.shape(lhs), self.shape(rhs)) {
            (Add, ..) if lhs == rhs && self.ty() != Type::I1 => self.binary_constant(Shl, lhs, 1),
            (Mul, _, Shape::Binary(Shl, one, amount)) if is_one(self, one) => self.binary(Shl, lhs, amount),
            (Mul, Shape::Binary(Shl, one, amount), _) if is_one(self, one) => self.binary(Shl, rhs, amount),
            (Xor, Shape::Compare(..), Shape::Compare(..)) => return self.compare_signs(true, lhs, rhs),
            (UDiv, _, Shape::Binary(Shl, one, amount)) if is_one(self, one) => self.binary(LShr, lhs, amount),
            (URem, _, Shape::Binary(Shl, one, _)) if is_one(self, one) => {
                let mask = self.binary_constant(Add, rhs, u64::MAX);
                self.binary(And, lhs, mask)
            }
            (And, Shape::Binary(Or, a, b), _) | (Or, Shape::Binary(And, a, b), _) if rhs == a || rhs == b => rhs,
            (And, _, Shape::Binary(Or, a, b)) | (Or, _, Shape::Binary(And, a, b)) if lhs == a || lhs == b => lhs,
            (Sub, Shape::Binary(Add, a, b), Shape::Binary(Add, c, d)) if a == c => self.binary(Sub, b, d),
            (Sub, Shape::Binary(Add, a, b), Shape::Binary(Add, c, d)) if b == d => self.binary(Sub, a, c),
            (Sub, _, Shape::Binary(Add, a, b)) if a == lhs => {
                let zero = self.body.int(self.ty(), 0);
                self.binary(Sub, zero, b)
            }
            // Factor out a common operand.
            (And | Or | Xor, Shape::Binary(inner @ (And | Shl | LShr), a, b), Shape::Binary(other, c, d))
            | (Add | Sub, Shape::Binary(inner @ (Mul | Shl), a, b), Shape::Binary(other, c, d))
                if inner == other && b == d && left_dies && right_dies =>
            {
                let combined = self.binary(op, a, c);
                self.binary(inner, combined, b)
            }
            (Or | Xor, Shape::Binary(And, a, b), Shape::Binary(And, c, d)) if a == c && left_dies && right_dies => {
                let mask = self.binary(op, b, d);
                self.binary(And, a, mask)
            }
            (Add | Sub, ..) => return rules::constant_outwards(self, op, lhs, rhs),
            (And | Or | Xor, ..) if left_dies || right_dies => {
                let (View::Cast { op: cast @ CastOp::ZExt, value: a }, View::Cast { op: CastOp::ZExt, value: b }) =
                    (self.body.view(lhs), self.body.view(rhs))
                else {
                    return None;
                };
                if self.body.ty(a) != self.body.ty(b) || !matches!(self.body.ty(a), Type::I1 | Type::I32) {
                    return None;
                }
                let (narrow, ty) = (self.binary(op, a, b), self.ty());
                self.build(|builder| builder.cast(cast, narrow, ty))
            }
            _ => return None,
        })
    }

    /// Adds the flags that known bits prove, which later rules and loop passes use.
    fn infer_flags(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Value> {
        let (a, b) = (self.known_bits(lhs), self.known_bits(rhs));
        let fits = |result: Option<u64>| result.is_some_and(|result| result <= low_bits(a.width()));
        let (no_unsigned_wrap, no_signed_wrap) = match (op, b.as_constant()) {
            (Add, _) => (fits(a.max().checked_add(b.max())), a.sign_bits() > 1 && b.sign_bits() > 1),
            (Shl, Some(amount @ ..64)) => (fits(a.max().checked_mul(1 << amount)), u64::from(a.sign_bits()) > amount),
            _ => return None,
        };
        let mut flags = self.flags();
        flags.set(Flags::NUW, no_unsigned_wrap || flags.contains(Flags::NUW));
        flags.set(Flags::NSW, no_signed_wrap || flags.contains(Flags::NSW));
        (flags != self.flags()).then(|| self.with_flags(self.current, flags))
    }

    fn pointer_difference(&mut self, lhs: Value, rhs: Value) -> Option<Value> {
        let address = |value| match self.body.view(value) {
            View::Cast { op: CastOp::PtrToInt, value }
                if self.module.types.int_for_pointer(self.body.ty(value)) == self.ty() =>
            {
                Some(Address::of(self.module, self.body, value))
            }
            _ => None,
        };
        let (mut end, start) = (address(lhs)?, address(rhs)?);
        let extra = if end.terms.len() > start.terms.len() {
            Some(end.terms.remove(0))
                .filter(|term| self.body.ty(term.index) == self.ty())
                .map(|term| (term.index, term.stride))?
        } else {
            (lhs, 0)
        };
        let distance = end.distance_from(&start)?;
        let scaled = self.binary_constant(Mul, extra.0, extra.1);
        Some(self.binary_constant(Add, scaled, distance as u64))
    }

    fn rotation(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Value> {
        let Rotation { value, left, right } =
            rules::rotation(self, op, lhs, rhs).filter(|_| self.known_bits(lhs).width() >= 32)?;
        // Of two amounts that are not constants, one is computed from the other and need not be kept.
        let is_left_derived = matches!(self.shape(left), Shape::Binary(Sub, _, part) if part == right);
        let (intrinsic, amount) = if is_left_derived { (Intrinsic::Fshr, right) } else { (Intrinsic::Fshl, left) };
        let ty = self.ty();
        Some(self.builder().intrinsic(intrinsic, ty, &[value, value, amount]))
    }

    /// The union of `a & mask` and `b & ~mask` is a selection, if the mask is an extended truth value.
    fn blend(&mut self, lhs: Value, rhs: Value) -> Option<Value> {
        let (Shape::Binary(And, a, b), Shape::Binary(And, c, d)) = (self.shape(lhs), self.shape(rhs)) else {
            return None;
        };
        let [left, right] = [[(a, b), (b, a)], [(c, d), (d, c)]];
        let pairs =
            left.into_iter().flat_map(|left| right.into_iter().flat_map(move |right| [(left, right), (right, left)]));
        let (condition, if_true, if_false) = pairs.into_iter().find_map(|((mask, if_true), (inverse, if_false))| {
            let (CastOp::SExt, condition) = self.as_cast(mask)? else { return None };
            let ones = low_bits(self.known_bits(mask).width());
            (self.body.ty(condition) == Type::I1 && self.as_binary_constant(inverse) == Some((Xor, mask, ones)))
                .then_some((condition, if_true, if_false))
        })?;
        // Code that masks by hand may do so to take a constant time, which a branch would not.
        self.capabilities.has_select().then(|| self.select(condition, if_true, if_false))
    }

    fn byte_swap(&mut self) -> Option<Value> {
        let (ty, mut budget) = (self.ty(), PERMUTATION_DEPTH * 4);
        if self.known_bits(self.current).max() <= u16::MAX.into() {
            return self.swapped_halfword(self.current).map(|swapped| self.cast(CastOp::ZExt, swapped, ty));
        }
        let count = ty.int_bits().filter(|bits| matches!(bits, 32 | 64))? as usize / 8;
        let (source, bytes) = self.byte_sources(self.current, count, PERMUTATION_DEPTH, &mut budget);
        (0..count)
            .all(|index| bytes[index] == Some((count - 1 - index) as u8))
            .then(|| self.builder().intrinsic(Intrinsic::Bswap, ty, &[source]))
    }

    /// The swap of the two low bytes of some value, if the two low bytes of `value` are that.
    pub(super) fn swapped_halfword(&mut self, value: Value) -> Option<Value> {
        let count = self.body.ty(value).int_bits().filter(|bits| matches!(bits, 16 | 32))? as usize / 8;
        let (source, bytes) = self.byte_sources(value, count, PERMUTATION_DEPTH, &mut (PERMUTATION_DEPTH * 4));
        // A verifier follows a bound through shifts, but not through a swap.
        (bytes[..2] == [Some(1), Some(0)] && !self.capabilities.requires(Policies::DERIVABLE_BOUNDS)).then(|| {
            let halfword = self.cast(CastOp::Trunc, source, Type::I16);
            self.build(|builder| builder.intrinsic(Intrinsic::Bswap, Type::I16, &[halfword]))
        })
    }

    /// `value` as a rearrangement of the `count` bytes of some source, at worst itself.
    fn byte_sources(&self, value: Value, count: usize, depth: u32, budget: &mut u32) -> (Value, ByteSources) {
        let possible = self.known_bits(value).max().to_le_bytes();
        let itself = (value, std::array::from_fn(|index| (possible[index] != 0).then_some(index as u8)));
        let Shape::Binary(op @ (Or | And | Shl | LShr), lhs, rhs) = self.shape(value) else { return itself };
        if depth == 0 || *budget == 0 {
            return itself;
        }
        *budget -= 1;
        let (source, bytes) = self.byte_sources(lhs, count, depth - 1, budget);
        let moved = |by: isize| {
            std::array::from_fn(|index| *bytes.get(index.checked_add_signed(by).filter(|_| index < count)?)?)
        };
        match (op, self.as_constant(rhs)) {
            (Shl, Some(amount @ ..64)) if amount % 8 == 0 => (source, moved(-(amount as isize) / 8)),
            (LShr, Some(amount @ ..64)) if amount % 8 == 0 => (source, moved(amount as isize / 8)),
            (And, Some(mask)) if mask.to_le_bytes().iter().all(|byte| matches!(byte, 0 | 0xff)) => {
                (source, std::array::from_fn(|index| bytes[index].filter(|_| mask.to_le_bytes()[index] != 0)))
            }
            (Or, None) => match self.byte_sources(rhs, count, depth - 1, budget) {
                (same, others)
                    if same == source && (0..count).all(|index| bytes[index].and(others[index]).is_none()) =>
                {
                    (source, std::array::from_fn(|index| bytes[index].or(others[index])))
                }
                _ => itself,
            },
            _ => itself,
        }
    }
}
