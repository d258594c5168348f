//! Casts: between integers, between float formats, and between the two.

use tinsmith_ir::BinaryOp::{Add, And, LShr, Or, Shl, Sub};
use tinsmith_ir::IntPredicate::{Ne, Sgt, Slt, Ult};
use tinsmith_ir::model::Operation;
use tinsmith_ir::{CastOp, FloatKind, FloatOp, FloatPredicate, Type};

use super::float::{arithmetic_format, exponent_bias, fraction_bits, kind_of};
use super::values::{Parts, Scalar};
use super::{Legalizer, Result};
use crate::lir::{Ty, Unary, Value};
use crate::runtime::Routine;

impl Legalizer<'_> {
    pub fn cast(&mut self, op: CastOp, from: Type, to: Type, parts: &[Value]) -> Result<Parts> {
        self.part_count(to)?;
        if op == CastOp::Bitcast && self.lane_count(from) != self.lane_count(to) {
            if let Some(recast) = self.recast_lanes(from, to, parts) {
                return Ok(recast);
            }
            let whole = self.pack(from, parts)?;
            return Ok(self.unpack(to, &whole));
        }
        let types = &self.module.types;
        let (source, target) = (types.scalar_of(from), types.scalar_of(to));
        let width = self.capabilities.width_of(target);
        let mut result = Parts::new();
        for lane in 0..self.lane_count(to) {
            let x = self.lane(from, parts, lane);
            let converted = match op {
                CastOp::FpTrunc | CastOp::FpExt => self.float_resize(kind_of(source)?, kind_of(target)?, &x)?,
                CastOp::FpToUi | CastOp::FpToSi => {
                    self.float_to_int(kind_of(source)?, &x, width, op == CastOp::FpToSi)?
                }
                CastOp::UiToFp | CastOp::SiToFp => self.int_to_float(&x, kind_of(target)?, op == CastOp::SiToFp)?,
                CastOp::Bitcast => {
                    let bits = self.float_bits(&x);
                    self.bits_as(target, bits)
                }
                CastOp::AddrSpaceCast => {
                    let [from, to] = [source, target].map(|ty| ty.address_space().unwrap_or(0));
                    Scalar::single(self.target.cast_pointer(&mut self.lir, x.low(), from, to), width)
                }
                _ if width == x.width => x,
                _ => self.resize(&x, width, op == CastOp::SExt),
            };
            result.extend(converted.parts);
        }
        Ok(result)
    }

    pub fn float_resize(&mut self, from: FloatKind, to: FloatKind, x: &Scalar) -> Result<Scalar> {
        use FloatKind::{BFloat, Double, Float, Half};
        let has_half = self.capabilities.is_native(Operation::HalfConversion, Ty::F32);
        Ok(match (from, to) {
            _ if from == to => x.clone(),
            (BFloat, Float) => {
                let bits = self.resize(x, 32, false);
                let raised = self.shift_by(Shl, &bits, 16);
                self.bits_as(Type::FLOAT, raised)
            }
            (Half, Float) if has_half => {
                let holder = self.reinterpret(x.low(), Ty::F32);
                Scalar::single(self.lir.unary(Unary::FromHalf, Ty::F32, holder), 32)
            }
            (Float, Half) if has_half => {
                let holder = self.lir.unary(Unary::ToHalf, Ty::F32, x.low());
                Scalar::single(self.reinterpret(holder, self.capabilities.parts(Type::HALF).0), 16)
            }
            (Half | BFloat, _) if to != Float => {
                let single = self.float_resize(from, Float, x)?;
                self.float_resize(Float, to, &single)?
            }
            // The libraries do not agree on a name for this. Rounding to odd first makes the second rounding the only one.
            (Double, Half) => {
                let (bits, dropped) = (self.float_bits(x), (1 << (fraction_bits(Double) - fraction_bits(Float))) - 1);
                let rest = self.arithmetic_constant(And, &bits, dropped);
                let sticky = self.arithmetic_constant(Add, &rest, dropped);
                let odd = self.arithmetic(Or, &bits, &sticky);
                let odd = self.arithmetic_constant(And, &odd, !dropped);
                let odd = self.bits_as(Type::DOUBLE, odd);
                let single = self.float_resize(Double, Float, &odd)?;
                self.float_resize(Float, to, &single)?
            }
            (Float, Double) | (Double, Float) if self.capabilities.float_ty(Double).is_some() => Scalar::single(
                self.lir.unary(Unary::FloatResize, if to == Float { Ty::F32 } else { Ty::F64 }, x.low()),
                to.bits(),
            ),
            _ => {
                let argument = if from.bits() == 16 { self.extended(x, false) } else { x.clone() };
                self.call_scalar_routine(Routine::Resize(from, to), &[(Type::float(from), argument)], Type::float(to))?
            }
        })
    }

    pub fn float_to_int(&mut self, kind: FloatKind, x: &Scalar, width: u32, signed: bool) -> Result<Scalar> {
        let from = arithmetic_format(kind);
        let x = self.float_resize(kind, from, x)?;
        let bits = if width <= 32 { 32 } else { 64 };
        let wide = if width > 64 {
            self.float_to_huge(from, &x, width)?
        } else if bits == 32 && self.capabilities.float_ty(from).is_some() {
            let converted = self.lir.unary(Unary::ToInt { signed }, Ty::I32, x.low());
            Scalar::single(self.lir.resize(converted, self.capabilities.narrow), 32)
        } else {
            self.call_scalar_routine(Routine::ToInt { from, bits, signed }, &[(Type::float(from), x)], Type::int(bits))?
        };
        Ok(self.resize(&wide, width, false))
    }

    /// Shifts the significand into place. No library that every target has converts more than 64 bits.
    fn float_to_huge(&mut self, kind: FloatKind, x: &Scalar, width: u32) -> Result<Scalar> {
        let (fraction, bits) = (fraction_bits(kind), self.float_bits(x));
        let width = width.max(kind.bits());
        let magnitude = self.float_absolute(&bits);
        let stored = self.shift_by(LShr, &magnitude, fraction);
        let stored = self.resize(&stored, width, false);
        let up = self.arithmetic_constant(Sub, &stored, (exponent_bias(kind) + fraction).into());
        let down = self.negate(&up);
        let (wide, mask, hidden) =
            (self.resize(&bits, width, false), self.ones(width, fraction), self.bit(width, fraction));
        let significand = self.arithmetic(And, &wide, &mask);
        let significand = self.arithmetic(Or, &significand, &hidden);
        let (raised, lowered) = (self.shift(Shl, &significand, &up)?, self.shift(LShr, &significand, &down)?);
        let (is_small, is_below_one) =
            (self.compare_constant(Slt, &up, 0), self.compare_constant(Ult, &stored, exponent_bias(kind).into()));
        let (placed, zero) = (self.select(is_small, &lowered, &raised), self.int(width, 0));
        let value = self.select(is_below_one, &zero, &placed);
        let (is_negative, negated) = (self.compare_constant(Slt, &bits, 0), self.negate(&value));
        Ok(self.select(is_negative, &negated, &value))
    }

    pub fn int_to_float(&mut self, x: &Scalar, kind: FloatKind, signed: bool) -> Result<Scalar> {
        // Whatever `float` rounds is infinite as a `half`; a `bfloat` would be rounded twice, so it goes by `double`.
        let to = if kind == FloatKind::BFloat && x.width > 24 { FloatKind::Double } else { arithmetic_format(kind) };
        let bits = if x.width <= 32 { 32 } else { 64 };
        let result = if x.width > 64 || (kind == FloatKind::BFloat && x.width > 53) {
            return self.huge_to_float(x, kind, signed);
        } else if let Some(ty) = self.capabilities.float_ty(to).filter(|_| bits == 32) {
            let word = self.resize(x, 32, signed).low();
            let word = self.lir.resize(word, Ty::I32);
            Scalar::single(self.lir.unary(Unary::FromInt { signed }, ty, word), to.bits())
        } else {
            let argument = (Type::int(bits), self.resize(x, bits, signed));
            self.call_scalar_routine(Routine::FromInt { to, bits, signed }, &[argument], Type::float(to))?
        };
        self.float_resize(to, kind, &result)
    }

    /// Normalises, rounds to nearest even, and assembles the bits.
    fn huge_to_float(&mut self, x: &Scalar, kind: FloatKind, signed: bool) -> Result<Scalar> {
        let (fraction, bias, size) = (fraction_bits(kind), exponent_bias(kind), kind.bits());
        let width = x.width.max(size);
        let x = self.resize(x, width, signed);
        let magnitude = if signed { self.absolute(&x) } else { x.clone() };
        let zeros = self.leading_zeros(&magnitude);
        let normal = self.shift(Shl, &magnitude, &zeros)?;
        let (kept, lost) =
            (self.shift_by(LShr, &normal, width - 1 - fraction), self.shift_by(Shl, &normal, fraction + 1));
        // With the last kept bit added to what is lost, a tie counts as more than half exactly when that bit is odd.
        let (odd, half) = (self.arithmetic_constant(And, &kept, 1), self.bit(width, width - 1));
        let lost = self.arithmetic(Or, &lost, &odd);
        let rounds_up = Scalar::truth(self.compare(Ult, &half, &lost));
        // The hidden bit adds one to the exponent, and so does a carry out of the fraction.
        let negated = self.negate(&zeros);
        let exponent = self.arithmetic_constant(Add, &negated, i64::from(width + bias) - 2);
        let is_infinite = self.compare_constant(Sgt, &exponent, i64::from(2 * bias) - 1);
        let [exponent, kept, rounds_up] = [&exponent, &kept, &rounds_up].map(|each| self.resize(each, size, false));
        let mut bits = self.shift_by(Shl, &exponent, fraction);
        for addend in [kept, rounds_up] {
            bits = self.arithmetic(Add, &bits, &addend);
        }
        let (infinity, zero, sign) =
            (self.power_of_two_bits(kind, bias + 1), self.int(size, 0), self.bit(size, size - 1));
        let (is_nonzero, bits) = (self.compare_constant(Ne, &x, 0), self.select(is_infinite, &infinity, &bits));
        let mut bits = self.select(is_nonzero, &bits, &zero);
        if signed {
            let (is_negative, negated) = (self.compare_constant(Slt, &x, 0), self.arithmetic(Or, &bits, &sign));
            bits = self.select(is_negative, &negated, &bits);
        }
        Ok(self.bits_as(Type::float(kind), bits))
    }

    /// The bits of `2^exponent`, or of infinity if that is too large.
    fn power_of_two_bits(&mut self, kind: FloatKind, exponent: u32) -> Scalar {
        let bias = exponent_bias(kind);
        let stored = self.int(kind.bits(), (bias + exponent.min(bias + 1)).into());
        self.shift_by(Shl, &stored, fraction_bits(kind))
    }

    /// `llvm.fptosi.sat` and `llvm.fptoui.sat`.
    pub fn float_to_int_saturating(&mut self, kind: FloatKind, x: &Scalar, width: u32, signed: bool) -> Result<Scalar> {
        let value_bits = width - u32::from(signed);
        if self.capabilities.saturating_conversions && self.capabilities.float_ty(kind).is_some() && width <= 32 {
            let mut word = self.float_to_int(kind, x, 32, signed)?;
            let bounds = [(if signed { Slt } else { Ult }, (1 << value_bits) - 1), (Sgt, -1 << value_bits)];
            for (predicate, bound) in bounds.into_iter().take(1 + usize::from(signed)).filter(|_| width < 32) {
                let bound = self.int(32, bound);
                word = self.pick(predicate, &word, &bound);
            }
            return Ok(self.resize(&word, width, signed));
        }
        let limit = self.power_of_two_bits(kind, value_bits);
        let limit = self.bits_as(Type::float(kind), limit);
        let (greatest, zero) = (self.ones(width, value_bits), self.int(width, 0));
        let (floor, least) = match signed {
            true => (self.float_negate(&limit), self.bit(width, width - 1)),
            false => (self.zero_float(kind), zero.clone()),
        };
        let mut result = self.float_to_int(kind, x, width, signed)?;
        let bounds = [
            (FloatPredicate::Oge, &limit, &greatest),
            (FloatPredicate::Ule, &floor, &least),
            (FloatPredicate::Uno, x, &zero),
        ];
        for (predicate, bound, value) in bounds.into_iter().take(2 + usize::from(signed)) {
            let is_beyond = self.float_compare(predicate, kind, x, bound)?;
            result = self.select(is_beyond, value, &result);
        }
        Ok(result)
    }

    pub fn zero_float(&mut self, kind: FloatKind) -> Scalar {
        let bits = self.int(kind.bits(), 0);
        self.bits_as(Type::float(kind), bits)
    }

    /// `x`, with a signalling NaN made quiet.
    pub fn canonicalize(&mut self, kind: FloatKind, x: &Scalar) -> Result<Scalar> {
        let one = self.power_of_two_bits(kind, 0);
        let one = self.bits_as(Type::float(kind), one);
        self.float_binary(FloatOp::Mul, kind, x, &one)
    }
}
