//! What older producers wrote differently, in text or in bitcode. Typed pointers need no more than being read as `ptr`.

use tinsmith_ir::{
    Attribute, AttributeSet, BinaryOp, CastOp, Constant, ConstantExpr, ConstantKind, DebugKind, Flags, IntPredicate,
    Intrinsic, MemoryEffects, Type, Types,
};

/// Applies one of the function attributes that came before `memory(...)`, or returns false if `word` is not one.
pub fn memory_attribute(set: &mut AttributeSet, word: &str) -> bool {
    let arguments = MemoryEffects::READ_ARGUMENTS | MemoryEffects::WRITE_ARGUMENTS;
    let allowed = match word {
        "readnone" => MemoryEffects::empty(),
        "readonly" => MemoryEffects::READ,
        "writeonly" => MemoryEffects::WRITE,
        "argmemonly" => arguments,
        "inaccessiblememonly" => MemoryEffects::INACCESSIBLE,
        "inaccessiblemem_or_argmemonly" => MemoryEffects::INACCESSIBLE | arguments,
        _ => return false,
    };
    set.set(Attribute::Memory(set.memory() & allowed));
    true
}

/// The kind of debug record that a call of `intrinsic` becomes.
pub fn debug_kind(intrinsic: Intrinsic) -> Option<DebugKind> {
    match intrinsic {
        Intrinsic::DbgValue => Some(DebugKind::Value),
        Intrinsic::DbgDeclare => Some(DebugKind::Declare),
        Intrinsic::DbgAssign => Some(DebugKind::Assign),
        Intrinsic::DbgLabel => Some(DebugKind::Label),
        _ => None,
    }
}

/// A constant conversion. One between typed pointers is no conversion any more.
pub fn cast(op: CastOp, value: Constant, ty: Type) -> Constant {
    if op == CastOp::Bitcast && ty == value.ty {
        value
    } else {
        Constant { ty, kind: ConstantKind::Expr(Box::new(ConstantExpr::Cast { op, value })) }
    }
}

fn binary(op: BinaryOp, lhs: Constant, rhs: Constant) -> Constant {
    Constant {
        ty: lhs.ty,
        kind: ConstantKind::Expr(Box::new(ConstantExpr::Binary { op, flags: Flags::empty(), lhs, rhs })),
    }
}

/// The bits of `value` as an integer, and how many there are, if it is a scalar of no great width.
fn as_integer(types: &Types, value: Constant) -> Option<(Constant, u32)> {
    let bits = Some(value.ty)
        .filter(|ty| ty.is_scalar())
        .map(|ty| types.size_in_bits(ty) as u32)
        .filter(|&bits| bits <= 128)?;
    Some((cast(if value.ty.is_pointer() { CastOp::PtrToInt } else { CastOp::Bitcast }, value, Type::int(bits)), bits))
}

/// A constant `icmp`, which LLVM 18 was the last to have, as the borrow of a subtraction. As in [`select`], each operand
/// appears once, so that nesting cannot multiply the size.
pub fn compare(types: &Types, predicate: IntPredicate, lhs: Constant, rhs: Constant) -> Option<Constant> {
    let is_typed = lhs.ty == rhs.ty && !lhs.ty.is_float();
    let ((lhs, bits), (rhs, _)) = as_integer(types, lhs).zip(as_integer(types, rhs)).filter(|_| is_typed)?;
    let wide = Type::int(2 * bits);
    let extend = |value| cast(if predicate.is_signed() { CastOp::SExt } else { CastOp::ZExt }, value, wide);
    let is_less = |a, b| {
        let difference = binary(BinaryOp::Sub, extend(a), extend(b));
        cast(CastOp::Trunc, binary(BinaryOp::LShr, difference, Constant::from_words(wide, &[bits.into()])), Type::I1)
    };
    let (strict, is_negated) = match predicate.unsigned() {
        IntPredicate::Eq | IntPredicate::Ne => {
            (is_less(Constant::zero(lhs.ty), binary(BinaryOp::Xor, lhs, rhs)), predicate == IntPredicate::Eq)
        }
        unsigned @ (IntPredicate::Ult | IntPredicate::Uge) => (is_less(lhs, rhs), unsigned == IntPredicate::Uge),
        unsigned => (is_less(rhs, lhs), unsigned == IntPredicate::Ule),
    };
    Some(if is_negated { binary(BinaryOp::Xor, strict, Constant::int(Type::I1, 1)) } else { strict })
}

/// A constant `select`, which LLVM 16 was the last to have, as a shift of both its values side by side.
pub fn select(types: &Types, condition: Constant, if_true: Constant, if_false: Constant) -> Option<Constant> {
    let (ty, is_typed) = (if_true.ty, condition.ty == Type::I1 && if_true.ty == if_false.ty);
    let ((high, bits), (low, _)) = as_integer(types, if_true).zip(as_integer(types, if_false)).filter(|_| is_typed)?;
    let wide = Type::int(2 * bits);
    let [high, low, condition] = [high, low, condition].map(|value| cast(CastOp::ZExt, value, wide));
    let width = || Constant::from_words(wide, &[bits.into()]);
    let both = binary(BinaryOp::Or, binary(BinaryOp::Shl, high, width()), low);
    let chosen =
        cast(CastOp::Trunc, binary(BinaryOp::LShr, both, binary(BinaryOp::Mul, condition, width())), Type::int(bits));
    Some(cast(if ty.is_pointer() { CastOp::IntToPtr } else { CastOp::Bitcast }, chosen, ty))
}
