//! The typing of constants, and the rules that constant expressions share with instructions.

use super::{Check, require};
use crate::{CastOp, Constant, ConstantExpr, ConstantKind, Module, Type, Types};

pub fn check(module: &Module, constant: &Constant) -> Check {
    let mut result = Ok(());
    constant.walk(&mut |inner| result = result.and_then(|()| check_shallow(module, inner)));
    result
}

fn check_shallow(module: &Module, constant: &Constant) -> Check {
    let (types, ty) = (&module.types, constant.ty);
    match &constant.kind {
        ConstantKind::Int(_) => {
            require(ty.int_bits().is_some_and(|bits| bits <= 64), "an integer constant needs an integer type")
        }
        ConstantKind::Global(id) => check_global_reference(module, *id, ty),
        ConstantKind::Aggregate(members) => {
            let typed = members.iter().zip(0..).all(|(member, index)| types.member(ty, index) == Some(member.ty));
            require(
                typed && members.len() as u64 == types.member_count(ty),
                "the members of a constant do not match its type",
            )
        }
        ConstantKind::Expr(expr) => match &**expr {
            ConstantExpr::Binary { lhs, rhs, .. } => require(
                lhs.ty == ty && rhs.ty == ty && types.scalar_of(ty).is_int(),
                "operands must be integers of one type",
            ),
            ConstantExpr::Cast { op, value } => check_cast(types, *op, value.ty, ty),
            ConstantExpr::Gep { source, base, indices, .. } => {
                check_gep(types, *source, base.ty, indices.iter().map(|index| (index.ty, index.as_index())), ty)
            }
        },
        _ => Ok(()),
    }
}

pub fn check_global_reference(module: &Module, id: crate::GlobalId, ty: Type) -> Check {
    require(!module.is_removed(id), "it refers to a global that was removed")?;
    require(module[id].pointer_type() == ty, "a global is used with the wrong address space")?;
    require(module[id].as_function().is_none_or(|function| function.intrinsic.is_none()), "an intrinsic has no address")
}

fn lanes(types: &Types, ty: Type) -> Option<u32> {
    types.as_vector(ty).map(|(_, len)| len)
}

pub fn check_cast(types: &Types, op: CastOp, from: Type, to: Type) -> Check {
    let (a, b) = (types.scalar_of(from), types.scalar_of(to));
    let same_shape = lanes(types, from) == lanes(types, to);
    let float_bits = |ty: Type| ty.float_kind().map(|kind| kind.bits());
    let grows = |small: Option<u32>, large: Option<u32>| small.is_some() && small < large;
    let valid = match op {
        CastOp::Bitcast if a.is_pointer() || b.is_pointer() => {
            return require(
                a == b && lanes(types, from).unwrap_or(1) == lanes(types, to).unwrap_or(1),
                "pointers cannot be bitcast to other types",
            );
        }
        CastOp::Bitcast => {
            let same_size = a.is_scalar() && b.is_scalar() && types.size_in_bits(from) == types.size_in_bits(to);
            return require(same_size, "a bitcast needs scalars or vectors of one size");
        }
        CastOp::Trunc => grows(b.int_bits(), a.int_bits()),
        CastOp::ZExt | CastOp::SExt => grows(a.int_bits(), b.int_bits()),
        CastOp::FpTrunc => grows(float_bits(b), float_bits(a)),
        CastOp::FpExt => grows(float_bits(a), float_bits(b)),
        CastOp::FpToUi | CastOp::FpToSi => a.is_float() && b.is_int(),
        CastOp::UiToFp | CastOp::SiToFp => a.is_int() && b.is_float(),
        CastOp::PtrToInt | CastOp::PtrToAddr => a.is_pointer() && b.is_int(),
        CastOp::IntToPtr => a.is_int() && b.is_pointer(),
        CastOp::AddrSpaceCast => a.is_pointer() && b.is_pointer() && a != b,
    };
    require(valid && same_shape, "this conversion does not exist between these types")
}

pub fn check_gep(
    types: &Types,
    source: Type,
    base: Type,
    indices: impl Iterator<Item = (Type, Option<i64>)>,
    result: Type,
) -> Check {
    let fits = |ty: Type| !ty.is_vector() || lanes(types, ty) == lanes(types, result);
    require(types.scalar_of(base).is_pointer(), "the base must be a pointer")?;
    require(types.scalar_of(base) == types.scalar_of(result) && fits(base), "the result does not match the base")?;
    require(types.is_sized(source), "the element type must be sized")?;
    let mut outer: Option<Type> = None;
    for (ty, known) in indices {
        require(types.scalar_of(ty).is_int() && fits(ty), "indices must be integers, or vectors of one length")?;
        outer = Some(match outer {
            None => source,
            Some(outer) if outer.is_struct() => known
                .filter(|_| types.scalar_of(ty) == Type::I32)
                .and_then(|field| types.member(outer, field as u64))
                .ok_or("a struct index must be an i32 constant that names a field")?,
            Some(outer) => types.member(outer, 0).ok_or("there are too many indices")?,
        });
    }
    Ok(())
}
