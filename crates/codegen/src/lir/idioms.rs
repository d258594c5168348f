//! The combiner's rules for comparisons and choices that have a cheaper spelling on a machine.
//!
//! They hide bounds from a verifier, so they are not applied where there is one.

use tinsmith_ir::BinaryOp::{AShr, Add, And, Xor};
use tinsmith_ir::IntPredicate::{self, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::rules::Graph;

use super::{Function, Op, Value};

/// A check that a narrow integer is in a range, without the extension that follows its subtraction.
pub fn widen_range_check(function: &mut Function, predicate: IntPredicate, lhs: Value, rhs: Value) -> Option<Value> {
    let (And, sum, mask) = function.as_binary_constant(lhs)? else { return None };
    let (Add, input, addend) = function.as_binary_constant(sum)? else { return None };
    let is_narrow = mask.trailing_ones() == mask.count_ones() && mask < 1 << 31 && function.known(input).max() <= mask;
    let bound = function.bits_of(rhs).filter(|&bound| bound <= mask)?;
    if !is_narrow || !function.has_one_use(lhs) || !function.has_one_use(sum) || function.capabilities.is_verified {
        return None;
    }
    let (mut length, mut holds_inside) = match predicate {
        Ult | Uge => (bound, predicate == Ult),
        Ule | Ugt => (bound + 1, predicate == Ule),
        _ => return None,
    };
    let mut first = addend.wrapping_neg() & mask;
    // What a range that wraps round leaves out does not wrap.
    if first + length > mask + 1 {
        (first, length, holds_inside) = ((first + length) & mask, mask + 1 - length, !holds_inside);
    }
    let distance = function.binary_constant(Add, input, first.wrapping_neg());
    Some(function.compare_constant(if holds_inside { Ult } else { Uge }, distance, length))
}

/// A choice between zero and something else by the sign of a value, as a mask made of that sign.
pub fn choose_by_sign(function: &mut Function, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
    let (Op::Compare(predicate), &[tested, bound]) = (function.op(condition), function.args(condition)) else {
        return None;
    };
    let ty = function.ty(if_true);
    // Where the tested value is itself an arm, zero may go either way.
    let is_own_arm = tested == if_true || tested == if_false;
    let (if_negative, otherwise) = match (predicate, function.signed_of(bound)?) {
        _ if ty != function.ty(tested) || function.capabilities.is_verified => return None,
        (Slt, 0) | (Sle, -1) => (if_true, if_false),
        (Sge, 0) | (Sgt, -1) => (if_false, if_true),
        (Slt, 1) | (Sle, 0) if is_own_arm => (if_true, if_false),
        (Sge, 1) | (Sgt, 0) if is_own_arm => (if_false, if_true),
        _ => return None,
    };
    let (kept, is_inverted) = match [if_negative, otherwise].map(|arm| function.bits_of(arm) == Some(0)) {
        [false, true] => (if_negative, false),
        [true, false] => (otherwise, true),
        _ => return None,
    };
    if !function.has_one_use(condition) {
        return None;
    }
    let sign = function.binary_constant(AShr, tested, (ty.bits() - 1).into());
    let mask = if is_inverted { function.binary_constant(Xor, sign, low_bits(ty.bits())) } else { sign };
    Some(function.binary(And, kept, mask))
}
