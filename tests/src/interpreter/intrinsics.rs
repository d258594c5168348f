//! The intrinsics that the interpreter knows.

use tinsmith_ir::{Access, BinaryOp, Body, Call, Flags, Intrinsic, MemoryEffects, Type, Value};

use super::arithmetic::{binary, from_double, mask, signed, to_double, wrapping};
use super::datum::lanewise;
use super::memory::Byte;
use super::{Datum, Interpreter, Result, Stop, undefined};

impl Interpreter<'_> {
    /// `operands` starts with the callee.
    pub(super) fn intrinsic(
        &mut self,
        body: &Body,
        inst: Value,
        intrinsic: Intrinsic,
        call: Call<'_>,
        operands: &mut [Datum],
    ) -> Result<Datum> {
        use Intrinsic::*;
        let arguments = &operands[1..];
        match intrinsic {
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => self.block_operation(intrinsic, arguments)?,
            Stacksave => return Ok(Datum::Bits(self.memory.objects.len() as u128)),
            EhTypeidFor => return Ok(Datum::Bits(super::exceptions::selector_of(arguments[0].defined()?))),
            Stackrestore => self.memory.release(arguments[0].defined()? as usize),
            LifetimeStart | LifetimeEnd => {
                if let Some(address) = arguments.last().and_then(Datum::scalar) {
                    self.memory.set_alive(address, intrinsic == LifetimeStart);
                }
            }
            Assume if arguments[0].defined()? == 0 => return Err(undefined("an assumption is false")),
            Sideeffect => {
                self.check_side_effect()?;
                self.side_effects += 1;
            }
            SdivFix | UdivFix if !arguments[1].is_well_defined() => {
                return Err(undefined("the divisor is poison or undef"));
            }
            MaskedLoad | MaskedGather | MaskedStore | MaskedScatter => return self.masked(body, inst, call, arguments),
            GetActiveLaneMask => {
                let (first, count) = (arguments[0].defined()?, arguments[1].defined()?);
                let lanes = 0..u128::from(self.module.types.member_count(body.ty(inst)));
                return Ok(Datum::Many(lanes.map(|lane| Datum::Bits((first + lane < count).into())).collect()));
            }
            _ if intrinsic.is_marker() => {}
            _ => {
                let width = call.args.first().map_or(0, |&first| self.width(body.ty(first)));
                return self.with_plain_operands(body, inst, operands, |this, operands| {
                    compute(intrinsic, &operands[1..], width, this.width(body.ty(inst)))
                });
            }
        }
        Ok(Datum::NOTHING)
    }

    /// Accesses the lanes that the mask has, in order.
    fn masked(&mut self, body: &Body, inst: Value, call: Call<'_>, arguments: &[Datum]) -> Result<Datum> {
        let (is_store, last) = (body.ty(inst).is_void(), arguments.len() - 1);
        let (pointer, mask, data) = if is_store { (1, last, 0) } else { (0, last - 1, last) };
        let (ty, align) =
            (self.module.types.scalar_of(body.ty(call.args[data])), call.arg(pointer).align().unwrap_or_default());
        let mut lanes = arguments[data].members().to_vec();
        for (index, (lane, is_on)) in lanes.iter_mut().zip(arguments[mask].members()).enumerate() {
            if is_on.defined()? == 0 {
                continue;
            }
            let offset = index as u64 * self.module.types.store_size(ty);
            let (address, access) = match &arguments[pointer] {
                Datum::Many(addresses) => (addresses[index].clone(), Access::plain(align)),
                first => (
                    Datum::Bits(super::arithmetic::mask(first.defined()? + u128::from(offset), self.width(Type::PTR))),
                    Access::plain(align.at_offset(offset)),
                ),
            };
            *lane = if is_store {
                self.store(ty, lane, &address, access)?
            } else {
                self.load(body, inst, ty, &address, access)?
            };
        }
        Ok(if is_store { Datum::NOTHING } else { Datum::Many(lanes) })
    }

    pub(super) fn block_operation(&mut self, intrinsic: Intrinsic, arguments: &[Datum]) -> Result<()> {
        let (length, is_volatile) = (arguments[2].defined()? as u64, arguments[3].defined()? != 0);
        if length == 0 {
            return Ok(());
        }
        let to = arguments[0].defined()?;
        if matches!(intrinsic, Intrinsic::Memset | Intrinsic::MemsetInline) {
            self.access(to, length, MemoryEffects::WRITE, is_volatile, Some(arguments[1].clone()))?;
            return self.memory.write(to, &vec![Byte::of(&arguments[1]); length as usize]);
        }
        let from = arguments[1].defined()?;
        if intrinsic != Intrinsic::Memmove && to != from && to.abs_diff(from) < length.into() {
            return Err(undefined("the copy overlaps"));
        }
        self.copy(to, from, length, is_volatile)
    }
}

/// `width` is that of the first argument's lanes, and `result_width` that of the result's.
fn compute(intrinsic: Intrinsic, arguments: &[Datum], width: u32, result_width: u32) -> Result<Datum> {
    use Intrinsic::*;
    let with_overflow = |op, is_signed: bool| {
        let result = lanewise(arguments, &|lanes| Ok(Some(wrapping(op, width, lanes[0], lanes[1]).0)))?;
        let overflow = lanewise(arguments, &|lanes| {
            let (_, as_unsigned, as_signed) = wrapping(op, width, lanes[0], lanes[1]);
            Ok(Some(if is_signed { as_signed } else { as_unsigned }.into()))
        })?;
        Ok(Datum::Many(vec![result, overflow]))
    };
    let reduce = |step: &dyn Fn(&[u128]) -> Result<Option<u128>>| {
        let (first, rest) = arguments[0].members().split_first().expect("a vector has lanes");
        rest.iter().try_fold(first.clone(), |sum, lane| lanewise(&[sum, lane.clone()], step))
    };
    let reduce_with = |op| reduce(&|lanes| binary(op, Flags::empty(), width, lanes[0], lanes[1]));
    let reduce_as = |pairwise| reduce(&|lanes| scalar(pairwise, lanes, width, width));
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
        VectorReduceFmax => reduce_as(Maxnum),
        VectorReduceFmin => reduce_as(Minnum),
        VectorReduceFadd | VectorReduceFmul => {
            arguments[1].members().iter().try_fold(arguments[0].clone(), |total, lane| {
                lanewise(&[total, lane.clone()], &|lanes| {
                    let [a, b] = [0, 1].map(|index| to_double(lanes[index], width));
                    Ok(Some(from_double(if intrinsic == VectorReduceFadd { a + b } else { a * b }, width)))
                })
            })
        }
        _ => lanewise(arguments, &|lanes| scalar(intrinsic, lanes, width, result_width)),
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
        Minnum => from_double(to_double(a, width).min(to_double(b, width)), width),
        Maxnum => from_double(to_double(a, width).max(to_double(b, width)), width),
        Fmuladd => {
            let product = from_double(to_double(a, width) * to_double(b, width), width);
            from_double(to_double(product, width) + to_double(c, width), width)
        }
        Powi => from_double(to_double(a, width).powi(signed(b, 32) as i32), width),
        Sqrt => float(f64::sqrt),
        Floor => float(f64::floor),
        Ceil => float(f64::ceil),
        Trunc => float(f64::trunc),
        Round => float(f64::round),
        SdivFix | UdivFix => fixed_point_quotient(intrinsic == SdivFix, width, a, b, c as u32)?,
        Expect | ThreadlocalAddress => a,
        _ => return Err(Stop::GaveUp(format!("llvm.{intrinsic}"))),
    };
    Ok(Some(mask(result, result_width)))
}

/// The reference leaves the direction of rounding open, so only an exact quotient has one right value.
fn fixed_point_quotient(is_signed: bool, width: u32, a: u128, b: u128, scale: u32) -> Result<u128> {
    let number = |bits: u128| if is_signed { signed(bits, width) } else { bits.cast_signed() };
    let quotient = (number(a) << scale).checked_div(number(b));
    match quotient.filter(|&quotient| number(mask(quotient.cast_unsigned(), width)) == quotient) {
        None => Err(undefined("the division has no result")),
        Some(quotient) if quotient * number(b) == number(a) << scale => Ok(quotient.cast_unsigned()),
        Some(_) => Err(Stop::GaveUp("a fixed-point division that rounds".to_owned())),
    }
}
