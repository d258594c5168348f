//! The combiner's rules for what has a cheaper spelling on a machine.
//!
//! None is applied where there is a verifier, so none needs to ask whether it hides a bound or reshapes an access.

use tinsmith_ir::BinaryOp::{self, AShr, Add, And, Shl, Xor};
use tinsmith_ir::IntPredicate::{self, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::model::Operation;
use tinsmith_ir::rules::{self, Graph};

use super::combine::fold_offset;
use super::{Function, Memory, Op, Ty, Value};

/// A cheaper way to get the `demanded` bits of `op`.
#[inline]
pub fn idiom(function: &mut Function, op: Op, ty: Ty, args: &[Value], demanded: u64) -> Option<Value> {
    match (op, args) {
        _ if !function.capabilities.policies.is_empty() => None,
        (Op::Load(memory), &[address]) => narrow_load(function, memory, ty, address, demanded),
        (Op::Binary(op), &[lhs, rhs]) => {
            rotate(function, op, lhs, rhs).or_else(|| add_before_constant(function, op, lhs, rhs))
        }
        (Op::Compare(predicate), &[lhs, rhs]) => widen_range_check(function, predicate, lhs, rhs),
        (Op::Select, &[condition, if_true, if_false]) => choose_by_sign(function, condition, if_true, if_false),
        _ => None,
    }
}

/// Loads only the byte or halfword that is demanded, if that saves extracting it.
fn narrow_load(function: &mut Function, memory: Memory, ty: Ty, address: Value, demanded: u64) -> Option<Value> {
    let (shift, bits) = (demanded.trailing_zeros(), demanded.count_ones());
    let is_field = matches!(bits, 8 | 16) && shift % bits == 0 && demanded == low_bits(bits) << shift;
    let is_plain = !memory.volatile && !memory.invariant && !ty.is_float();
    if !is_field || !is_plain || shift + bits > memory.bits() || bits == memory.bits() {
        return None;
    }
    let skipped = if function.capabilities.big_endian { memory.bits() - shift - bits } else { shift } / 8;
    let address = function.offset(address, i64::from(skipped) + i64::from(memory.offset));
    let field =
        function.create(Op::Load(Memory::plain(bits / 8, memory.align.at_offset(skipped.into()))), ty, &[address]);
    fold_offset(function, field);
    function.place(field);
    Some(function.binary_constant(Shl, field, shift.into()))
}

fn rotate(function: &mut Function, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Value> {
    let (rotation, ty) = (rules::rotation(function, op, lhs, rhs)?, function.ty(lhs));
    let pays = function.capabilities.is_native(Operation::Rotate, ty)
        && function.has_one_use(lhs)
        && function.has_one_use(rhs);
    // A shift by the whole width gives some value here, not poison, so a variable amount would change the result.
    (pays && function.bits_of(rotation.right).is_some())
        .then(|| function.pure(Op::RotateRight, ty, &[rotation.value, rotation.right]))
}

/// The constant of a sum may become the offset of an access.
fn add_before_constant(function: &mut Function, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Value> {
    if op == Add && !function.op(rhs).is_floating() { rules::constant_outwards(function, op, lhs, rhs) } else { None }
}

/// A check that a narrow integer is in a range, without the extension that follows its subtraction.
fn widen_range_check(function: &mut Function, predicate: IntPredicate, lhs: Value, rhs: Value) -> Option<Value> {
    let (And, sum, mask) = function.as_binary_constant(lhs)? else { return None };
    let (Add, input, addend) = function.as_binary_constant(sum)? else { return None };
    let is_narrow = mask.trailing_ones() == mask.count_ones() && mask < 1 << 31 && function.known(input).max() <= mask;
    let bound = function.bits_of(rhs).filter(|&bound| bound <= mask)?;
    if !is_narrow || !function.has_one_use(lhs) || !function.has_one_use(sum) {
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
fn choose_by_sign(function: &mut Function, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
    let (Op::Compare(predicate), &[tested, bound]) = (function.op(condition), function.args(condition)) else {
        return None;
    };
    let ty = function.ty(if_true);
    // Where the tested value is itself an arm, zero may go either way.
    let is_own_arm = tested == if_true || tested == if_false;
    let (if_negative, otherwise) = match (predicate, function.signed_of(bound)?) {
        _ if ty != function.ty(tested) => return None,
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
    // With a comparison that stays, the mask must be no longer than a conditional move.
    let is_short = kept == tested || !is_inverted && function.signed_of(kept) == Some(-1);
    if !is_short && !function.has_one_use(condition) {
        return None;
    }
    let sign = function.binary_constant(AShr, tested, (ty.bits() - 1).into());
    let mask = if is_inverted { function.binary_constant(Xor, sign, low_bits(ty.bits())) } else { sign };
    Some(function.binary(And, kept, mask))
}
