//! The intrinsics that the interpreter knows.

use tinsmith_ir::{BinaryOp, Flags, Intrinsic};

use super::arithmetic::{binary, from_double, mask, signed, to_double, wrapping};
use super::memory::Memory;
use super::{Datum, Result, lanewise};

/// `width` is that of the first argument's lanes, and `result_width` that of the result's.
pub fn call(
    memory: &mut Memory<'_>,
    intrinsic: Intrinsic,
    arguments: &[Datum],
    width: u32,
    result_width: u32,
) -> Result<Datum> {
    use Intrinsic::*;
    let all: Vec<&Datum> = arguments.iter().collect();
    let with_overflow = |op, is_signed: bool| {
        let result = lanewise(&all, &|lanes| Ok(Some(wrapping(op, width, lanes[0], lanes[1]).0)))?;
        let overflow = lanewise(&all, &|lanes| {
            let (_, as_unsigned, as_signed) = wrapping(op, width, lanes[0], lanes[1]);
            Ok(Some(if is_signed { as_signed } else { as_unsigned }.into()))
        })?;
        Ok(Datum::Many(vec![result, overflow]))
    };
    let reduce = |step: &dyn Fn(&[u128]) -> Result<Option<u128>>| {
        let (first, rest) = arguments[0].members().split_first().expect("a vector has lanes");
        rest.iter().try_fold(first.clone(), |sum, lane| lanewise(&[&sum, lane], step))
    };
    let reduce_with = |op| reduce(&|lanes| binary(op, Flags::empty(), width, lanes[0], lanes[1]));
    let reduce_as = |pairwise| reduce(&|lanes| scalar(pairwise, lanes, width, width));
    let nothing = Datum::Many(Vec::new());
    match intrinsic {
        SaddWithOverflow | UaddWithOverflow => with_overflow(BinaryOp::Add, intrinsic == SaddWithOverflow),
        SsubWithOverflow | UsubWithOverflow => with_overflow(BinaryOp::Sub, intrinsic == SsubWithOverflow),
        SmulWithOverflow | UmulWithOverflow => with_overflow(BinaryOp::Mul, intrinsic == SmulWithOverflow),
        VectorReduceAdd => reduce_with(BinaryOp::Add),
        VectorReduceMul => reduce_with(BinaryOp::Mul),
        VectorReduceAnd => reduce_with(BinaryOp::And),
        VectorReduceOr => reduce_with(BinaryOp::Or),
        VectorReduceXor => reduce_with(BinaryOp::Xor),
        VectorReduceSmax => reduce_as(Smax),
        VectorReduceSmin => reduce_as(Smin),
        VectorReduceUmax => reduce_as(Umax),
        VectorReduceUmin => reduce_as(Umin),
        Memcpy | MemcpyInline | Memmove => {
            let [to, from, length] = [arguments[0].defined()?, arguments[1].defined()?, arguments[2].defined()?];
            if intrinsic != Memmove && to != from && to.abs_diff(from) < length {
                return Err("the copy overlaps".to_owned());
            }
            memory.write(to, &memory.read(from, length as u64)?).map(|()| nothing)
        }
        Memset | MemsetInline => {
            let mut bytes = memory.read(arguments[0].defined()?, arguments[2].defined()? as u64)?;
            bytes.fill(arguments[1].scalar().map(|byte| byte as u8));
            memory.write(arguments[0].defined()?, &bytes).map(|()| nothing)
        }
        Stacksave => Ok(Datum::bits(memory.mark() as u128)),
        Stackrestore => arguments[0].defined().map(|mark| memory.release(mark as usize)).map(|()| nothing),
        Assume if arguments[0].defined()? == 0 => Err("an assumption is false".to_owned()),
        _ if intrinsic.is_marker() => Ok(nothing),
        _ => lanewise(&all, &|lanes| scalar(intrinsic, lanes, width, result_width)),
    }
}

fn scalar(intrinsic: Intrinsic, arguments: &[u128], width: u32, result_width: u32) -> Result<Option<u128>> {
    use Intrinsic::*;
    let [a, b, c] = [0, 1, 2].map(|index| arguments.get(index).copied().unwrap_or_default());
    let (x, y, sign) = (signed(a, width.max(1)), signed(b, width.max(1)), 1 << width.saturating_sub(1));
    let clamp =
        |value: i128, width: u32| value.clamp(i128::MIN >> (128 - width), i128::MAX >> (128 - width)).cast_unsigned();
    let float = |function: fn(f64) -> f64| from_double(function(to_double(a, width)), width);
    let result = match intrinsic {
        Abs if b == 1 && a == sign => return Ok(None),
        Ctlz | Cttz if b == 1 && a == 0 => return Ok(None),
        Abs => x.unsigned_abs(),
        Smax => x.max(y).cast_unsigned(),
        Smin => x.min(y).cast_unsigned(),
        Umax => a.max(b),
        Umin => a.min(b),
        Scmp => (x.cmp(&y) as i128).cast_unsigned(),
        Ucmp => (a.cmp(&b) as i128).cast_unsigned(),
        Bswap => a.swap_bytes() >> (128 - width),
        Bitreverse => a.reverse_bits() >> (128 - width),
        Ctpop => a.count_ones().into(),
        Ctlz => (a.leading_zeros() - (128 - width)).into(),
        Cttz => a.trailing_zeros().min(width).into(),
        Fshl | Fshr => {
            let amount = (c % u128::from(width)) as u32;
            let left = if intrinsic == Fshl { amount } else { width - amount };
            a.unbounded_shl(left) | b.unbounded_shr(width - left)
        }
        SaddSat => clamp(x.saturating_add(y), width),
        SsubSat => clamp(x.saturating_sub(y), width),
        UaddSat => a.saturating_add(b).min(mask(u128::MAX, width)),
        UsubSat => a.saturating_sub(b),
        FptosiSat => clamp(to_double(a, width) as i128, result_width),
        FptouiSat => (to_double(a, width) as u128).min(mask(u128::MAX, result_width)),
        Fabs => a & !sign,
        Copysign => a & !sign | b & sign,
        Sqrt => float(f64::sqrt),
        Floor => float(f64::floor),
        Ceil => float(f64::ceil),
        Trunc => float(f64::trunc),
        Round => float(f64::round),
        Expect => a,
        _ => return Err(format!("the interpreter does not support llvm.{intrinsic}")),
    };
    Ok(Some(mask(result, result_width)))
}
