//! Constant folding: the value of an instruction whose operands are constants.
//!
//! Integers of more than 64 bits and floating-point formats other than `float` and `double` are left to the back end.

use smallvec::SmallVec;
use tinsmith_ir::{
    BinaryOp, Body, CastOp, Constant, ConstantExpr, ConstantKind, Flags, FloatOp, GepStep, GlobalId, GlobalKind,
    IntPredicate, Intrinsic, Linkage, Module, Op, Type, Types, Value, View, rules, sign_extend, truncate,
};

use super::linkage::is_interposable;

/// The longest vector or aggregate that is taken apart.
const MEMBER_LIMIT: u64 = 64;

fn poison(ty: Type) -> Constant {
    Constant { ty, kind: ConstantKind::Poison }
}

/// The value of a `float` or `double` constant.
pub fn as_double(constant: &Constant) -> Option<f64> {
    match (&constant.kind, constant.ty) {
        (&ConstantKind::Float(bits), Type::FLOAT) => Some(f32::from_bits(bits as u32).into()),
        (&ConstantKind::Float(bits), Type::DOUBLE) => Some(f64::from_bits(bits)),
        _ => None,
    }
}

/// `value` rounded to `ty`. A NaN becomes the preferred one, so that output does not depend on the host.
pub fn from_double(ty: Type, value: f64) -> Option<Constant> {
    let bits = match ty {
        Type::FLOAT if value.is_nan() => 0x7fc0_0000,
        Type::DOUBLE if value.is_nan() => 0x7ff8 << 48,
        Type::FLOAT => (value as f32).to_bits().into(),
        Type::DOUBLE => value.to_bits(),
        _ => return None,
    };
    Some(Constant { ty, kind: ConstantKind::Float(bits) })
}

/// The pointer `offset` bytes after `global`, or after null.
pub fn address(types: &Types, ty: Type, global: Option<GlobalId>, offset: i64) -> Constant {
    let bytes = Constant::int(types.int_for_pointer(ty), offset as u64);
    let base = Constant { ty, kind: global.map_or(ConstantKind::Zero, ConstantKind::Global) };
    let expr = match global {
        _ if bytes.is_zero() => return base,
        Some(_) => ConstantExpr::Gep { source: Type::I8, flags: Flags::empty(), base, indices: [bytes].into() },
        None => ConstantExpr::Cast { op: CastOp::IntToPtr, value: bytes },
    };
    Constant { ty, kind: ConstantKind::Expr(Box::new(expr)) }
}

/// The initialiser of `global`, if it can never change.
pub fn fixed_contents(module: &Module, global: GlobalId) -> Option<&Constant> {
    let variable = module[global].as_variable()?;
    variable
        .initializer
        .as_ref()
        .filter(|_| variable.constant && !variable.externally_initialized && !is_interposable(module, global))
}

/// What a load of `ty` from `offset` bytes into `contents` gives.
pub fn read(types: &Types, contents: &Constant, offset: u64, ty: Type) -> Option<Constant> {
    let size = types.store_size(ty);
    if offset.checked_add(size)? > types.alloc_size(contents.ty) {
        return None;
    }
    match &contents.kind {
        _ if offset == 0 && contents.ty == ty => return Some(contents.clone()),
        ConstantKind::Zero => return Some(Constant::zero(ty)),
        ConstantKind::Undef | ConstantKind::Poison => return Some(Constant { ty, kind: contents.kind.clone() }),
        _ => {}
    }
    if let Some(found) = member_at(types, contents, offset).and_then(|(member, inner)| read(types, member, inner, ty)) {
        return Some(found);
    }
    if !ty.is_scalar() || size > 8 || types.size_in_bits(ty) != 8 * size {
        return None;
    }
    let mut bytes: SmallVec<[u8; 8]> =
        (offset..offset + size).map(|at| byte_at(types, contents, at)).collect::<Option<_>>()?;
    if !types.data_layout().is_big_endian() {
        bytes.reverse();
    }
    let bits = bytes.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    Some(if ty.is_pointer() { address(types, ty, None, bits as i64) } else { Constant::from_words(ty, &[bits]) })
}

/// The member of an aggregate that starts at or last before `offset`, and the offset within it.
fn member_at<'a>(types: &Types, constant: &'a Constant, offset: u64) -> Option<(&'a Constant, u64)> {
    let ConstantKind::Aggregate(members) = &constant.kind else { return None };
    let first = members.first()?.ty;
    let index = match constant.ty {
        ty if ty.is_struct() => types.field_offsets(ty).partition_point(|&start| start <= offset) as u64 - 1,
        ty if ty.is_vector() && types.size_in_bits(first) != 8 * types.alloc_size(first) => return None,
        _ => offset.checked_div(types.alloc_size(first))?,
    };
    Some((members.get(index as usize)?, offset - types.member_offset(constant.ty, index)?.0))
}

/// One byte of `constant` as it lies in memory. Padding and `undef` read as zero.
pub fn byte_at(types: &Types, constant: &Constant, offset: u64) -> Option<u8> {
    let size = types.store_size(constant.ty);
    match &constant.kind {
        _ if offset >= size => Some(0),
        ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => Some(0),
        ConstantKind::Bytes(bytes) => Some(bytes[offset as usize]),
        ConstantKind::Aggregate(_) => {
            member_at(types, constant, offset).and_then(|(member, inner)| byte_at(types, member, inner))
        }
        _ => {
            let index = if types.data_layout().is_big_endian() { size - 1 - offset } else { offset };
            Some((constant.as_words()?[index as usize / 8] >> (index % 8 * 8)) as u8)
        }
    }
}

/// Whether `constant` is a subnormal number, which a processor may be set to take for zero.
pub fn is_subnormal(constant: &Constant) -> bool {
    match (as_double(constant), constant.ty) {
        (Some(real), Type::FLOAT) => (real as f32).is_subnormal(),
        (real, _) => real.is_some_and(f64::is_subnormal),
    }
}

/// As [`instruction`], for a caller that leaves `inst` in place and so must know what it will give at run time.
///
/// Folding picks one of the values that poison, `undef` or a NaN may have. No branch can depend on that choice, except
/// through a `freeze` or the bits of the NaN. And what is a constant here may not be one when that is finally decided.
pub fn predict(
    module: &Module,
    body: &Body,
    inst: Value,
    constant: impl Fn(Value) -> Option<Constant>,
) -> Option<Constant> {
    if matches!(body.op(inst), Op::Freeze) || super::effects::intrinsic(body, inst) == Some(Intrinsic::IsConstant) {
        return None;
    }
    instruction(module, body, inst, constant).filter(|result| !as_double(result).is_some_and(f64::is_nan))
}

/// A value that `inst` may be replaced with, if `constant` knows enough of its operands.
pub fn instruction(
    module: &Module,
    body: &Body,
    inst: Value,
    constant: impl Fn(Value) -> Option<Constant>,
) -> Option<Constant> {
    let (types, op, ty) = (&module.types, body.op(inst), body.ty(inst));
    let (view, intrinsic) = (body.view(inst), super::effects::intrinsic(body, inst));
    if !super::effects::is_pure(body, inst) && !matches!(op, Op::Load(access) if access.is_plain()) {
        return None;
    }
    let inputs = &body.operands(inst)[usize::from(intrinsic.is_some())..];
    if let View::Select { condition, if_true, if_false } = view {
        return constant(if constant(condition)?.as_int()? != 0 { if_true } else { if_false });
    }
    let operands: SmallVec<[Constant; 3]> = inputs.iter().map(|&input| constant(input)).collect::<Option<_>>()?;
    let members = |whole: &Constant| {
        let count = Some(types.member_count(whole.ty)).filter(|&count| count <= MEMBER_LIMIT)?;
        (0..count).map(|index| whole.member(types, index)).collect::<Option<Vec<_>>>()
    };
    let aggregate = |members: Vec<Constant>| Constant { ty, kind: ConstantKind::Aggregate(members.into()) };
    let replaced = |index: u64| {
        let mut members = members(&operands[0])?;
        *members.get_mut(index as usize)? = operands[1].clone();
        Some(aggregate(members))
    };
    match view {
        View::Load { .. } => {
            let (global, offset) = operands[0].as_address(types)?;
            read(types, fixed_contents(module, global?)?, offset.try_into().ok()?, ty)
        }
        View::Gep { source, .. } if ty.is_pointer() => {
            let (global, start) = operands[0].as_address(types)?;
            let mut steps = types.gep_steps(source, operands[1..].iter().map(|index| ((), index.as_index())));
            let offset = steps.try_fold(start, |sum, step| {
                if let GepStep::Offset(bytes) = step { Some(sum.wrapping_add(bytes)) } else { None }
            })?;
            Some(address(types, ty, global, offset))
        }
        View::ExtractValue { path, .. } => {
            path.iter().try_fold(operands[0].clone(), |whole, &index| whole.member(types, index.into()))
        }
        View::InsertValue { path: &[index], .. } => replaced(index.into()),
        View::ExtractElement { .. } => operands[0].member(types, operands[1].as_int()?),
        View::InsertElement { .. } => replaced(operands[2].as_int()?),
        View::ShuffleVector { mask, .. } => {
            let lanes = [members(&operands[0])?, members(&operands[1])?].concat();
            Some(aggregate(
                mask.iter().map(|&lane| lanes.get(lane as usize).cloned().unwrap_or(poison(lanes[0].ty))).collect(),
            ))
        }
        View::Cast { op: CastOp::Bitcast, .. } if types.size_in_bits(ty) == 8 * types.store_size(ty) => {
            read(types, &operands[0], 0, ty)
        }
        View::Binary { .. }
        | View::FloatBinary { .. }
        | View::FNeg(_)
        | View::ICmp { .. }
        | View::FCmp { .. }
        | View::Cast { .. }
            if ty.is_vector() && !matches!(op, Op::Cast(CastOp::Bitcast)) =>
        {
            let lanes: Vec<Vec<Constant>> = operands.iter().map(members).collect::<Option<_>>()?;
            let lane = |index: usize| {
                scalar(module, op, types.scalar_of(ty), &lanes.iter().map(|all| all[index].clone()).collect::<Vec<_>>())
            };
            (0..lanes[0].len()).map(lane).collect::<Option<_>>().map(aggregate)
        }
        _ => match intrinsic {
            Some(intrinsic) => call(intrinsic, ty, &operands),
            None => scalar(module, op, ty, &operands).filter(|_| ty.is_scalar()),
        },
    }
}

fn scalar(module: &Module, op: Op, ty: Type, operands: &[Constant]) -> Option<Constant> {
    let first = operands.first()?;
    let boolean = |value: bool| Constant::int(Type::I1, value.into());
    if !matches!(op, Op::Freeze) && operands.iter().any(|operand| operand.kind == ConstantKind::Poison) {
        return Some(poison(ty));
    }
    if !matches!(op, Op::Freeze | Op::FNeg) && operands.iter().any(is_subnormal) {
        return None;
    }
    // Zero is one of the values that `undef` may take.
    let int = |constant: &Constant| if constant.kind == ConstantKind::Undef { Some(0) } else { constant.as_int() };
    let width = first.ty.int_bits().filter(|&bits| bits <= 64);
    match op {
        Op::Freeze if matches!(first.kind, ConstantKind::Undef | ConstantKind::Poison) => Some(Constant::zero(ty)),
        Op::Freeze => first.as_words().map(|_| first.clone()),
        Op::Binary(op) => match (int(first), int(&operands[1])) {
            (Some(a), Some(b)) => {
                Some(rules::evaluate(op, width?, a, b).map_or(poison(ty), |result| Constant::int(ty, result)))
            }
            _ => {
                let ((a, a_offset), (b, b_offset)) =
                    (first.as_address(&module.types)?, operands[1].as_address(&module.types)?);
                (op == BinaryOp::Sub && a == b).then(|| Constant::int(ty, a_offset.wrapping_sub(b_offset) as u64))
            }
        },
        Op::ICmp(predicate) if first.ty.is_pointer() => {
            compare_addresses(module, predicate, first, &operands[1]).map(boolean)
        }
        Op::ICmp(predicate) => Some(boolean(rules::holds(predicate, width?, int(first)?, int(&operands[1])?))),
        Op::FCmp(predicate) => {
            Some(boolean(predicate.holds_for(as_double(first)?.partial_cmp(&as_double(&operands[1])?))))
        }
        Op::FNeg => as_double(first)
            .and(Some(Constant::from_words(ty, &[first.as_words()?[0] ^ 1 << (ty.float_kind()?.bits() - 1).min(63)]))),
        Op::FloatBinary(op) => {
            let (a, b) = (as_double(first)?, as_double(&operands[1])?);
            let result = match op {
                FloatOp::Add => a + b,
                FloatOp::Sub => a - b,
                FloatOp::Mul => a * b,
                FloatOp::Div => a / b,
                FloatOp::Rem => a % b,
            };
            from_double(ty, result)
        }
        Op::Cast(op) => cast(&module.types, op, first, ty),
        _ => None,
    }
}

/// Converts a scalar constant.
pub fn cast(types: &Types, op: CastOp, value: &Constant, ty: Type) -> Option<Constant> {
    let int = if value.kind == ConstantKind::Undef && value.ty.is_int() { Some(0) } else { value.as_int() };
    let signed = || Some(sign_extend(int?, value.ty.int_bits()?.min(64)));
    let exact = |number: i128| match ty {
        Type::FLOAT => from_double(ty, (number as f32).into()),
        _ => from_double(ty, number as f64),
    };
    match op {
        CastOp::Trunc | CastOp::ZExt => {
            Some(Constant::from_words(ty, value.as_words().or(int.as_ref().map(std::slice::from_ref))?))
        }
        CastOp::SExt => Some(Constant::from_words(ty, &[signed()? as u64, (signed()? >> 63) as u64]))
            .filter(|_| ty.int_bits() <= Some(128)),
        CastOp::FpTrunc | CastOp::FpExt => from_double(ty, as_double(value)?),
        CastOp::UiToFp => exact(int?.into()),
        CastOp::SiToFp => exact(signed()?.into()),
        CastOp::FpToUi | CastOp::FpToSi => {
            let (real, bits) = (as_double(value)?, ty.int_bits().filter(|&bits| bits <= 64)?);
            let range = if op == CastOp::FpToUi { 0..1i128 << bits } else { -1 << (bits - 1)..1 << (bits - 1) };
            // Out of range is poison, but programs that convert there expect what the processor does.
            (!real.is_nan() && range.contains(&(real as i128))).then(|| Constant::int(ty, real as i128 as u64))
        }
        CastOp::IntToPtr | CastOp::PtrToInt => match (value.as_address(types)?, types.size_in_bits(value.ty) as u32) {
            ((None, number), bits) if ty.is_int() => Some(Constant::int(ty, truncate(number as u64, bits))),
            ((None, number), bits) => Some(address(types, ty, None, truncate(number as u64, bits) as i64)),
            ((global, offset), _) if ty.is_pointer() => {
                Some(address(types, ty, global, offset)).filter(|_| ty.address_space() == Some(0))
            }
            (_, bits) => (ty == Type::int(bits)).then(|| Constant {
                ty,
                kind: ConstantKind::Expr(Box::new(ConstantExpr::Cast { op, value: value.clone() })),
            }),
        },
        _ => None,
    }
}

fn compare_addresses(module: &Module, predicate: IntPredicate, a: &Constant, b: &Constant) -> Option<bool> {
    let ((first, first_offset), (second, second_offset)) = (a.as_address(&module.types)?, b.as_address(&module.types)?);
    // Whether the address is null, or is inside an object that no other name can share.
    let is_own = |global: Option<GlobalId>, offset: i64| {
        global.map_or(offset == 0, |id| {
            let global = &module[id];
            let size = if global.value_type.is_function() { 1 } else { module.types.alloc_size(global.value_type) };
            let may_be_shared = first.and(second).is_some()
                && (is_interposable(module, id) || global.unnamed_addr == Some(tinsmith_ir::UnnamedAddr::Global));
            let is_object = matches!(global.kind, GlobalKind::Variable(_) | GlobalKind::Function(_))
                && global.linkage != Linkage::ExternWeak;
            is_object
                && !may_be_shared
                && global.address_space == 0
                && (offset == 0 && first.and(second).is_none() || (offset as u64) < size)
        })
    };
    let bits = module.types.size_in_bits(a.ty) as u32;
    match first == second {
        true if first.is_none() || predicate.is_equality() => Some(rules::holds(
            predicate,
            bits,
            truncate(first_offset as u64, bits),
            truncate(second_offset as u64, bits),
        )),
        true => (!predicate.is_signed() && is_own(first, first_offset) && is_own(second, second_offset))
            .then(|| predicate.holds_for(first_offset.cmp(&second_offset))),
        false => (predicate.is_equality() && is_own(first, first_offset) && is_own(second, second_offset))
            .then_some(predicate == IntPredicate::Ne),
    }
}

fn call(intrinsic: Intrinsic, ty: Type, operands: &[Constant]) -> Option<Constant> {
    use Intrinsic::*;
    let first = operands.first()?;
    if intrinsic == IsConstant {
        return first.as_words().map(|_| Constant::int(ty, 1));
    }
    if let Some(a) = as_double(first) {
        let sign = 1 << (first.ty.float_kind()?.bits() - 1);
        let bits = |index: usize| Some(operands.get(index)?.as_words()?[0]);
        return match intrinsic {
            Fabs => Some(Constant::from_words(ty, &[bits(0)? & !sign])),
            Copysign => Some(Constant::from_words(ty, &[bits(0)? & !sign | bits(1)? & sign])),
            _ if is_subnormal(first) => None,
            Sqrt => from_double(ty, a.sqrt()),
            Floor => from_double(ty, a.floor()),
            Ceil => from_double(ty, a.ceil()),
            Trunc => from_double(ty, a.trunc()),
            Round => from_double(ty, a.round()),
            _ => None,
        };
    }
    let (a, width) = (first.as_int()?, first.ty.int_bits()?);
    let (b, c) =
        (operands.get(1).map_or(Some(0), Constant::as_int)?, operands.get(2).map_or(Some(0), Constant::as_int)?);
    let (x, y, spare) = (sign_extend(a, width), sign_extend(b, width), 64 - width);
    let with_overflow = |exact: Option<i128>, wrapped: u64, is_signed: bool| {
        let seen = if is_signed { sign_extend(wrapped, width).into() } else { truncate(wrapped, width).into() };
        let members = [Constant::int(first.ty, wrapped), Constant::int(Type::I1, (exact != Some(seen)).into())];
        Some(Constant { ty, kind: ConstantKind::Aggregate(members.into()) })
    };
    let is_signed = matches!(intrinsic, SaddWithOverflow | SsubWithOverflow | SmulWithOverflow);
    let (wide_a, wide_b) = if is_signed { (i128::from(x), i128::from(y)) } else { (a.into(), b.into()) };
    let result = match intrinsic {
        SaddWithOverflow | UaddWithOverflow => {
            return with_overflow(Some(wide_a + wide_b), a.wrapping_add(b), is_signed);
        }
        SsubWithOverflow | UsubWithOverflow => {
            return with_overflow(Some(wide_a - wide_b), a.wrapping_sub(b), is_signed);
        }
        SmulWithOverflow | UmulWithOverflow => {
            return with_overflow(wide_a.checked_mul(wide_b), a.wrapping_mul(b), is_signed);
        }
        Expect => a,
        Abs => x.unsigned_abs(),
        Smax => x.max(y) as u64,
        Smin => x.min(y) as u64,
        Umax => a.max(b),
        Umin => a.min(b),
        UsubSat => a.saturating_sub(b),
        Bswap => a.swap_bytes() >> spare,
        Bitreverse => a.reverse_bits() >> spare,
        Ctpop => a.count_ones().into(),
        Ctlz => (a.leading_zeros() - spare).into(),
        Cttz => a.trailing_zeros().min(width).into(),
        Fshl => ((u128::from(a) << width | u128::from(b)) << (c % u64::from(width)) >> width) as u64,
        Fshr => ((u128::from(a) << width | u128::from(b)) >> (c % u64::from(width))) as u64,
        _ => return None,
    };
    Some(Constant::int(ty, result))
}
