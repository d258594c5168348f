//! The signatures of the generic intrinsics.

use super::{Check, require};
use crate::{Body, Intrinsic, Op, Type, TypeView, Types, Value};

/// What a result or an argument must be.
#[derive(Clone, Copy)]
enum Slot {
    Void,
    Any,
    /// The type of the first argument.
    Same,
    /// An integer or a vector of them.
    Ints,
    /// A floating-point value or a vector of them.
    Floats,
    Int,
    Ptr,
    Meta,
    /// An integer constant.
    Imm,
    /// The element type of the last argument, which is a vector of integers.
    IntLane,
    /// The element type of the last argument, which is a vector of floating-point values.
    FloatLane,
    /// The type of the data: the first argument if that is a vector, or else the result.
    Vector,
    /// Its element type.
    Element,
    /// A truth value for each of its lanes.
    Mask,
    /// An integer in the shape of the first argument.
    IntsLike,
    /// `{ Same, IntsLike }`
    WithInts,
    /// `{ Same, Same }`
    Pair,
}

/// The result and then the arguments; `None` where the signature is too free to check.
fn signature(intrinsic: Intrinsic, arguments: usize) -> Option<&'static [Slot]> {
    use Intrinsic::*;
    use Slot::*;
    Some(match intrinsic {
        Bswap | Bitreverse | Ctpop => &[Same, Ints],
        Abs | Ctlz | Cttz => &[Same, Ints, Imm],
        Smax | Smin | Umax | Umin | Clmul | Expect => &[Same, Ints, Same],
        SaddSat | UaddSat | SsubSat | UsubSat | SshlSat | UshlSat => &[Same, Ints, Same],
        Scmp | Ucmp => &[IntsLike, Ints, Same],
        Fshl | Fshr => &[Same, Ints, Same, Same],
        SaddWithOverflow | UaddWithOverflow | SsubWithOverflow | UsubWithOverflow => &[WithInts, Ints, Same],
        SmulWithOverflow | UmulWithOverflow => &[WithInts, Ints, Same],
        SmulFix | UmulFix | SmulFixSat | UmulFixSat | SdivFix | UdivFix | SdivFixSat | UdivFixSat => {
            &[Same, Ints, Same, Imm]
        }
        Sqrt | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh | Exp | Exp2 | Exp10 | Log | Log2 | Log10 => {
            &[Same, Floats]
        }
        Fabs | Floor | Ceil | Trunc | Rint | Nearbyint | Round | Roundeven | Canonicalize | ArithmeticFence => {
            &[Same, Floats]
        }
        Pow | Atan2 | Copysign | Minnum | Maxnum | Minimum | Maximum | Minimumnum | Maximumnum => &[Same, Floats, Same],
        Fma | Fmuladd => &[Same, Floats, Same, Same],
        Powi => &[Same, Floats, Int],
        Ldexp => &[Same, Floats, IntsLike],
        Frexp => &[WithInts, Floats],
        Sincos | Modf => &[Pair, Floats],
        Lround | Llround | Lrint | Llrint | FptosiSat | FptouiSat | ConvertToFp16 => &[IntsLike, Floats],
        ConvertFromFp16 => &[Floats, Int],
        IsFpclass => &[IntsLike, Floats, Imm],
        VectorReduceAdd | VectorReduceMul | VectorReduceAnd | VectorReduceOr | VectorReduceXor => &[IntLane, Ints],
        VectorReduceSmax | VectorReduceSmin | VectorReduceUmax | VectorReduceUmin => &[IntLane, Ints],
        VectorReduceFmax | VectorReduceFmin | VectorReduceFmaximum | VectorReduceFminimum => &[FloatLane, Floats],
        VectorReduceFadd | VectorReduceFmul => &[FloatLane, FloatLane, Floats],
        VectorExtractLastActive => &[Element, Vector, Mask, Element],
        CttzElts => &[Int, Ints, Imm],
        // Producers before LLVM 22 pass an alignment too.
        MaskedLoad if arguments == 4 => &[Vector, Ptr, Imm, Mask, Vector],
        MaskedStore if arguments == 4 => &[Void, Vector, Ptr, Imm, Mask],
        MaskedLoad | MaskedExpandload => &[Vector, Ptr, Mask, Vector],
        MaskedStore | MaskedCompressstore => &[Void, Vector, Ptr, Mask],
        VectorReverse | SsaCopy => &[Same, Any],
        Ptrmask => &[Same, Any, IntsLike],
        ExpectWithProbability => &[Same, Ints, Same, Floats],
        IsConstant => &[Int, Any],
        Objectsize => &[Int, Ptr, Imm, Imm, Imm],
        ThreadlocalAddress | LaunderInvariantGroup | StripInvariantGroup | AdjustTrampoline => &[Same, Ptr],
        Memcpy | MemcpyInline | Memmove => &[Void, Ptr, Ptr, Int, Imm],
        Memset | MemsetInline => &[Void, Ptr, Int, Int, Imm],
        // Producers before LLVM 22 pass a size first.
        LifetimeStart | LifetimeEnd if arguments == 2 => &[Void, Imm, Ptr],
        LifetimeStart | LifetimeEnd | VaStart | VaEnd | Stackrestore => &[Void, Ptr],
        VaCopy | ClearCache | Stackprotector => &[Void, Ptr, Ptr],
        InvariantStart => &[Ptr, Imm, Ptr],
        Assume | SetRounding => &[Void, Int],
        Trap | Debugtrap | Donothing | Sideeffect | EhUnwindInit => &[Void],
        Ubsantrap => &[Void, Imm],
        Stackaddress | Stacksave | Addressofreturnaddress | Sponentry | ThreadPointer | Stackguard => &[Ptr],
        Returnaddress | Frameaddress => &[Ptr, Imm],
        GetDynamicAreaOffset | Readcyclecounter | Readsteadycounter | GetRounding => &[Int],
        ReadRegister | ReadVolatileRegister => &[Int, Meta],
        WriteRegister => &[Void, Meta, Int],
        Prefetch => &[Void, Ptr, Imm, Imm, Imm],
        LoadRelative => &[Ptr, Ptr, Int],
        EhTypeidFor | EhSjljSetjmp => &[Int, Ptr],
        EhSjljLongjmp => &[Void, Ptr],
        _ => return None,
    })
}

pub fn check(types: &Types, body: &Body, intrinsic: Intrinsic, args: &[Value], result: Type) -> Check {
    const RULE: &str = "the intrinsic has the wrong argument or result types";
    let Some(slots) = signature(intrinsic, args.len()) else { return Ok(()) };
    require(slots.len() == args.len() + 1, RULE)?;
    let first = args.first().map_or(Type::VOID, |&first| body.ty(first));
    let lane = args.last().and_then(|&last| types.as_vector(body.ty(last))).map(|(element, _)| element);
    let data = if first.is_vector() { first } else { result };
    let ints_like = |ty: Type| types.scalar_of(ty).is_int() && types.with_scalar(first, types.scalar_of(ty)) == ty;
    let second_field = |ty: Type| match types.view(ty) {
        TypeView::Struct { fields: &[a, b], .. } if a == first => Some(b),
        _ => None,
    };
    let fits = |slot: Slot, ty: Type| match slot {
        Slot::Void => ty.is_void(),
        Slot::Any => true,
        Slot::Same => ty == first,
        Slot::Ints => types.scalar_of(ty).is_int(),
        Slot::Floats => types.scalar_of(ty).is_float(),
        Slot::Int | Slot::Imm => ty.is_int(),
        Slot::Ptr => ty.is_pointer(),
        Slot::Meta => ty == Type::METADATA,
        Slot::IntLane => lane == Some(ty) && ty.is_int(),
        Slot::FloatLane => lane == Some(ty) && ty.is_float(),
        Slot::Vector => ty == data && ty.is_vector(),
        Slot::Element => ty == types.scalar_of(data),
        Slot::Mask => ty == types.with_scalar(data, Type::I1),
        Slot::IntsLike => ints_like(ty),
        Slot::WithInts => second_field(ty).is_some_and(ints_like),
        Slot::Pair => second_field(ty) == Some(first),
    };
    require(fits(slots[0], result), RULE)?;
    for (&slot, &argument) in slots[1..].iter().zip(args) {
        require(fits(slot, body.ty(argument)), RULE)?;
        require(
            !matches!(slot, Slot::Imm) || matches!(body.op(argument), Op::Int(_)),
            "an argument of the intrinsic must be a constant",
        )?;
    }
    let scalar = types.scalar_of(first);
    match intrinsic {
        Intrinsic::Bswap => {
            require(scalar.int_bits().is_some_and(|bits| bits % 16 == 0), "bswap needs an even number of bytes")
        }
        Intrinsic::Memset | Intrinsic::MemsetInline => require(body.ty(args[1]) == Type::I8, RULE),
        Intrinsic::Scmp | Intrinsic::Ucmp => require(types.scalar_of(result) != Type::I1, RULE),
        Intrinsic::Ptrmask => require(scalar.is_pointer(), RULE),
        _ if scalar.is_int() && result.is_struct() => {
            require(second_field(result).map(|flag| types.scalar_of(flag)) == Some(Type::I1), RULE)
        }
        _ => Ok(()),
    }
}
