//! The intrinsics of `<math.h>`: an instruction where there is one, and otherwise a call.

use smallvec::SmallVec;
use tinsmith_ir::BinaryOp::{And, Or};
use tinsmith_ir::FloatPredicate::{Oeq, Ogt, Olt, Uno};
use tinsmith_ir::IntPredicate::{Sgt, Slt};
use tinsmith_ir::model::Operation;
use tinsmith_ir::{Flags, FloatKind, FloatOp, Intrinsic, Type};
use tinsmith_mir::{SizeMode, SlotKind};

use super::float::arithmetic_format;
use super::values::{Parts, Scalar};
use super::{Legalizer, Result};
use crate::Unsupported;
use crate::lir::{Op, Rounding, Unary};
use crate::runtime::{Helper, by_format, math_name};

/// The library function for `intrinsic`.
fn library_name(intrinsic: Intrinsic, kind: FloatKind) -> Option<&'static str> {
    macro_rules! names {
        ($($variant:ident $name:literal)*) => {
            match intrinsic {
                $(Intrinsic::$variant => math_name!(kind, $name),)*
                Intrinsic::Powi => by_format!(kind, "__powi", "2"),
                _ => None,
            }
        };
    }
    names! {
        Sqrt "sqrt" Pow "pow" Sin "sin" Cos "cos" Tan "tan" Asin "asin" Acos "acos" Atan "atan" Atan2 "atan2"
        Sinh "sinh" Cosh "cosh" Tanh "tanh" Exp "exp" Exp2 "exp2" Exp10 "exp10" Log "log" Log2 "log2" Log10 "log10"
        Fma "fma" Minnum "fmin" Maxnum "fmax" Floor "floor" Ceil "ceil" Trunc "trunc" Rint "rint" Nearbyint "nearbyint"
        Round "round" Roundeven "roundeven" Lround "lround" Llround "llround" Lrint "lrint" Llrint "llrint"
        Ldexp "ldexp" Frexp "frexp" Modf "modf"
    }
}

impl Legalizer<'_> {
    fn math_instruction(&self, intrinsic: Intrinsic, kind: FloatKind) -> Option<Op> {
        let ty = self.capabilities.float_ty(kind)?;
        let round = |mode| Op::Unary(Unary::FloatRound(mode));
        Some(match intrinsic {
            Intrinsic::Sqrt => Op::Unary(Unary::FloatSqrt),
            Intrinsic::Fma if self.capabilities.is_native(Operation::FusedMultiplyAdd, ty) => Op::FloatFma,
            _ if !self.capabilities.is_native(Operation::FloatRound, ty) => return None,
            Intrinsic::Minnum | Intrinsic::Maxnum => Op::FloatPick { greater: intrinsic == Intrinsic::Maxnum },
            Intrinsic::Floor => round(Rounding::Down),
            Intrinsic::Ceil => round(Rounding::Up),
            Intrinsic::Trunc => round(Rounding::TowardZero),
            Intrinsic::Round => round(Rounding::TiesAway),
            Intrinsic::Roundeven => round(Rounding::TiesEven),
            Intrinsic::Rint => round(Rounding::Current),
            Intrinsic::Nearbyint => round(Rounding::CurrentQuiet),
            _ => return None,
        })
    }

    fn call_math(
        &mut self,
        intrinsic: Intrinsic,
        kind: FloatKind,
        arguments: &[(Type, Scalar)],
        result: Type,
    ) -> Result<Scalar> {
        let Some(name) = library_name(intrinsic, kind) else {
            return Unsupported::error(format!("intrinsic 'llvm.{}'", intrinsic.keyword()));
        };
        debug_assert!(tinsmith_ir::runtime_names::is_runtime_name(name), "linking would drop a definition of {name}");
        let parts = self.call_helper(Helper::c(name), arguments, result)?;
        Ok(Scalar { parts, width: self.capabilities.width_of(result) })
    }

    /// An intrinsic whose operands start with floats of `kind`, and whose result has the type `result`.
    pub fn math(&mut self, intrinsic: Intrinsic, kind: FloatKind, x: &[Scalar], result: Type) -> Result<Scalar> {
        use Intrinsic::*;
        match intrinsic {
            Fabs => Ok(self.float_absolute(&x[0])),
            Copysign => Ok(self.copy_sign(result, &x[0], &x[1])),
            Canonicalize => self.canonicalize(kind, &x[0]),
            Fmuladd => {
                let product = self.float_binary(FloatOp::Mul, kind, &x[0], &x[1])?;
                self.float_binary(FloatOp::Add, kind, &product, &x[2])
            }
            Minimum | Maximum | Minimumnum | Maximumnum => self.float_extreme(intrinsic, kind, &x[0], &x[1]),
            Lround | Llround | Lrint | Llrint => {
                let (format, width) = (arithmetic_format(kind), self.capabilities.width_of(result));
                let is_long = width <= self.capabilities.word.bits();
                let intrinsic = [[Llrint, Lrint], [Llround, Lround]]
                    [usize::from(matches!(intrinsic, Lround | Llround))][usize::from(is_long)];
                let returned = Type::int(if is_long { self.capabilities.word.bits() } else { 64 });
                let argument = (Type::float(format), self.float_resize(kind, format, &x[0])?);
                let rounded = self.call_math(intrinsic, format, &[argument], returned)?;
                Ok(self.resize(&rounded, width, true))
            }
            Powi | Ldexp => self.in_arithmetic_format(kind, &[&x[0]], |this, kind, base| {
                let arguments = [(Type::float(kind), base[0].clone()), (Type::I32, this.exponent_as_int(&x[1]))];
                this.call_math(intrinsic, kind, &arguments, Type::float(kind))
            }),
            Fma if self.capabilities.has_half_arithmetic(kind) => {
                Ok(self.float_instruction(Op::HalfFma, &[&x[0], &x[1], &x[2]]))
            }
            // In `float` the sum would be rounded twice.
            Fma if kind.bits() == 16 => {
                let wide =
                    x.iter().map(|x| self.float_resize(kind, FloatKind::Double, x)).collect::<Result<Vec<_>>>()?;
                let exact = self.math(Fmuladd, FloatKind::Double, &wide, Type::DOUBLE)?;
                self.float_resize(FloatKind::Double, kind, &exact)
            }
            _ => self.in_arithmetic_format(kind, &x.iter().collect::<SmallVec<[_; 3]>>(), |this, kind, x| {
                if let Some(op) = this.math_instruction(intrinsic, kind) {
                    return Ok(this.float_instruction(op, &x.iter().collect::<SmallVec<[_; 3]>>()));
                }
                let arguments: SmallVec<[_; 3]> = x.iter().map(|x| (Type::float(kind), x.clone())).collect();
                this.call_math(intrinsic, kind, &arguments, Type::float(kind))
            }),
        }
    }

    /// An exponent as the `int` that the library takes. One beyond that overflows or underflows just as the nearest of the
    /// same parity does.
    fn exponent_as_int(&mut self, exponent: &Scalar) -> Scalar {
        if exponent.width <= 32 {
            return self.resize(exponent, 32, true);
        }
        let [least, greatest] = [i32::MIN, i32::MAX - 1].map(|bound| self.int(exponent.width, bound.into()));
        let (even, parity) = (self.arithmetic_constant(And, exponent, !1), self.arithmetic_constant(And, exponent, 1));
        let raised = self.pick(Sgt, &even, &least);
        let clamped = self.pick(Slt, &raised, &greatest);
        let nearest = self.arithmetic(Or, &clamped, &parity);
        self.resize(&nearest, 32, true)
    }

    /// The kind of the floats of `ty`, if their `minnum` or `maxnum` with `flags` is better done by comparing than by a call.
    pub fn compares_inline(&self, ty: Type, flags: Flags) -> Option<FloatKind> {
        let kind = self.module.types.scalar_of(ty).float_kind().filter(|_| flags.contains(Flags::NSZ))?;
        let is_short = flags.contains(Flags::NNAN) || self.lir.machine.size_mode == SizeMode::Speed;
        let held = self.capabilities.float_ty(kind).filter(|_| is_short && self.capabilities.has_select())?;
        (!self.capabilities.is_native(Operation::FloatRound, held)).then_some(kind)
    }

    /// The greater or the lesser of `x` and `y`, where a NaN loses and either zero will do.
    pub fn pick_float(
        &mut self,
        greater: bool,
        may_be_nan: bool,
        kind: FloatKind,
        x: &Scalar,
        y: &Scalar,
    ) -> Result<Scalar> {
        let wins = self.float_compare(if greater { Ogt } else { Olt }, kind, y, x)?;
        let picked = self.select(wins, y, x);
        if !may_be_nan {
            return Ok(picked);
        }
        let is_nan = self.float_compare(Uno, kind, x, x)?;
        Ok(self.select(is_nan, y, &picked))
    }

    /// The minimum or maximum in which -0 is less than +0, and a NaN either always wins or always loses.
    fn float_extreme(&mut self, intrinsic: Intrinsic, kind: FloatKind, x: &Scalar, y: &Scalar) -> Result<Scalar> {
        let greater = matches!(intrinsic, Intrinsic::Maximum | Intrinsic::Maximumnum);
        let (x_bits, y_bits) = (self.float_bits(x), self.float_bits(y));
        let tie = self.arithmetic(if greater { And } else { Or }, &x_bits, &y_bits);
        let tie = self.bits_as(Type::float(kind), tie);
        let mut result = y.clone();
        let steps = match intrinsic {
            Intrinsic::Minimum | Intrinsic::Maximum => (Uno, x, x, x),
            _ => (Uno, y, y, x),
        };
        for (predicate, a, b, winner) in [(if greater { Ogt } else { Olt }, x, y, x), (Oeq, x, y, &tie), steps] {
            let wins = self.float_compare(predicate, kind, a, b)?;
            result = self.select(wins, winner, &result);
        }
        Ok(result)
    }

    /// `llvm.sincos`, `llvm.frexp` and `llvm.modf`, whose second result has the type `second`.
    pub fn math_pair(
        &mut self,
        intrinsic: Intrinsic,
        kind: FloatKind,
        x: &Scalar,
        second: Type,
    ) -> Result<[Scalar; 2]> {
        let ty = Type::float(kind);
        if intrinsic == Intrinsic::Sincos {
            let x = std::slice::from_ref(x);
            return Ok([self.math(Intrinsic::Sin, kind, x, ty)?, self.math(Intrinsic::Cos, kind, x, ty)?]);
        }
        let format = arithmetic_format(kind);
        let stored = if intrinsic == Intrinsic::Frexp { Type::I32 } else { Type::float(format) };
        let align = self.module.types.abi_align(stored);
        let slot = self.lir.machine.frame.add(
            SlotKind::Local,
            self.module.types.alloc_size(stored) as u32,
            align.bytes() as u32,
        );
        let place = self.lir.floating(Op::Slot(slot, 0), self.capabilities.word);
        let arguments =
            [(Type::float(format), self.float_resize(kind, format, x)?), (Type::PTR, self.word_scalar(place))];
        let first = self.call_math(intrinsic, format, &arguments, Type::float(format))?;
        let parts: Parts = self.load(stored, place, tinsmith_ir::Access::plain(align))?;
        let other = Scalar { parts, width: self.capabilities.width_of(stored) };
        let other = match second.int_bits() {
            Some(width) => self.resize(&other, width, true),
            None => self.float_resize(format, kind, &other)?,
        };
        Ok([self.float_resize(format, kind, &first)?, other])
    }
}
