//! The floating-point instructions.

use smallvec::smallvec;
use tinsmith_codegen::Unsupported;
use tinsmith_codegen::lir::{Op, Rounding, Ty, Unary, Value};
use tinsmith_ir::{FloatOp, FloatPredicate};
use tinsmith_mir::Operand::{Def, Imm, Tied, Use};
use tinsmith_mir::{Inst, Opcode, Reg};

use super::Thumb2;
use super::condition::Test;
use crate::isa::{cond, op, reg};

/// An instruction in single and in double precision.
type Precisions = [Opcode; 2];

fn at(ty: Ty, opcodes: Precisions) -> Opcode {
    opcodes[usize::from(ty == Ty::F64)]
}

const NEGATE: Op = Op::Unary(Unary::FloatNegate);
const MULTIPLY: Op = Op::FloatBinary(FloatOp::Mul);

impl Thumb2<'_, '_> {
    pub(super) fn float(&mut self, to: Reg, value: Value) -> Result<Inst, Unsupported> {
        if let Some(inst) = self.half(to, value).or_else(|| self.fixed_point(to, value)) {
            return Ok(inst);
        }
        let (ty, args) = (self.lir.ty(value), self.lir.args(value));
        let opcodes = match self.lir.op(value) {
            Op::FloatBinary(op @ (FloatOp::Add | FloatOp::Sub)) => {
                return Ok(self.float_sum(to, ty, op, args[0], args[1]));
            }
            MULTIPLY => [op::VMUL_S, op::VMUL_D],
            Op::FloatBinary(FloatOp::Div) => [op::VDIV_S, op::VDIV_D],
            Op::FloatPick { greater: true } => [op::VMAXNM_S, op::VMAXNM_D],
            Op::FloatPick { greater: false } => [op::VMINNM_S, op::VMINNM_D],
            Op::FloatFma => {
                let opcodes = [
                    [op::VFMA_S, op::VFMA_D],
                    [op::VFNMS_S, op::VFNMS_D],
                    [op::VFMS_S, op::VFMS_D],
                    [op::VFNMA_S, op::VFNMA_D],
                ];
                return Ok(self.fused(opcodes.map(|each| at(ty, each)), NEGATE, to, args));
            }
            Op::Pair => [op::VMOV_DRR; 2],
            NEGATE => match self.covered(args[0], MULTIPLY) {
                Some(factors) => return Ok(self.inst(at(ty, [op::VNMUL_S, op::VNMUL_D]), to, factors)),
                None => [op::VNEG_S, op::VNEG_D],
            },
            Op::Unary(Unary::FloatAbs) => [op::VABS_S, op::VABS_D],
            Op::Unary(Unary::FloatSqrt) => [op::VSQRT_S, op::VSQRT_D],
            Op::Unary(Unary::FloatRound(mode)) => match mode {
                Rounding::Down => [op::VRINTM_S, op::VRINTM_D],
                Rounding::Up => [op::VRINTP_S, op::VRINTP_D],
                Rounding::TowardZero => [op::VRINTZ_S, op::VRINTZ_D],
                Rounding::TiesAway => [op::VRINTA_S, op::VRINTA_D],
                Rounding::TiesEven => [op::VRINTN_S, op::VRINTN_D],
                Rounding::Current => [op::VRINTX_S, op::VRINTX_D],
                Rounding::CurrentQuiet => [op::VRINTR_S, op::VRINTR_D],
            },
            Op::Unary(Unary::FloatResize) => [op::VCVT_F32_F64, op::VCVT_F64_F32],
            Op::Unary(Unary::FromHalf) => [op::VCVT_F32_F16; 2],
            Op::Unary(Unary::ToHalf) => [op::VCVT_F16_F32; 2],
            Op::Unary(Unary::Bitcast) => [if ty == Ty::F32 { op::VMOV_SR } else { op::VMOV_RS }; 2],
            Op::Unary(Unary::ToInt { signed }) => {
                let opcodes =
                    if signed { [op::VCVT_S32_F32, op::VCVT_S32_F64] } else { [op::VCVT_U32_F32, op::VCVT_U32_F64] };
                return Ok(self.convert_to_int(at(self.lir.ty(args[0]), opcodes), to, args[0]));
            }
            Op::Unary(Unary::FromInt { signed }) => {
                let opcodes =
                    if signed { [op::VCVT_F32_S32, op::VCVT_F64_S32] } else { [op::VCVT_F32_U32, op::VCVT_F64_U32] };
                return Ok(self.convert_from_int(at(ty, opcodes), to, args[0]));
            }
            other => return Unsupported::error(format!("operation {other:?}")),
        };
        Ok(self.inst(at(ty, opcodes), to, args))
    }

    /// `value` as a single and the exponent of the power of two that multiplies it.
    fn as_power_multiple(&self, value: Value) -> Option<(Value, i32)> {
        let (MULTIPLY, Ty::F32, &[input, factor]) = (self.lir.op(value), self.lir.ty(value), self.lir.args(value))
        else {
            return None;
        };
        let bits = self.lir.bits_of(factor).filter(|bits| bits.trailing_zeros() >= 23)?;
        Some((input, (bits >> 23) as i32 - 127))
    }

    /// A conversion from or to an integer that also scales by a power of two. It works within one register.
    fn fixed_point(&mut self, to: Reg, value: Value) -> Option<Inst> {
        let has_fraction = |bits: i32| (1..=32).contains(&bits) && self.subtarget.has_instruction(op::VFIX_S32_S);
        let convert = |opcode, to, bits, from| Inst::new(opcode, &[Def(to), Imm(bits), Tied(from, 0)]);
        if let Op::Unary(Unary::ToInt { signed }) = self.lir.op(value) {
            let scaled = Some(self.lir.arg(value, 0)).filter(|&it| self.s.can_cover(it))?;
            let (input, bits) = self.as_power_multiple(scaled).filter(|it| has_fraction(it.1))?;
            let (opcode, from) = (if signed { op::VFIX_S32_S } else { op::VFIX_U32_S }, self.s.reg(input));
            let converted = self.in_temporary(Ty::F32, |_, to| convert(opcode, to, bits, from));
            return Some(Inst::new(op::VMOV_RS, &[Def(to), Use(converted)]));
        }
        let (input, exponent) =
            self.as_power_multiple(value).filter(|it| has_fraction(-it.1) && self.s.can_cover(it.0))?;
        let (Op::Unary(Unary::FromInt { signed }), word) = (self.lir.op(input), self.lir.args(input)) else {
            return None;
        };
        let moved = self.in_temporary(Ty::F32, |this, to| this.inst(op::VMOV_SR, to, word));
        Some(convert(if signed { op::VFLOAT_S32_S } else { op::VFLOAT_U32_S }, to, -exponent, moved))
    }

    /// The integer side of a conversion is in a floating-point register too.
    pub(super) fn convert_to_int(&mut self, opcode: Opcode, to: Reg, float: Value) -> Inst {
        let converted = self.in_temporary(Ty::F32, |this, to| this.inst(opcode, to, &[float]));
        Inst::new(op::VMOV_RS, &[Def(to), Use(converted)])
    }

    pub(super) fn convert_from_int(&mut self, opcode: Opcode, to: Reg, word: Value) -> Inst {
        let moved = self.in_temporary(Ty::F32, |this, to| this.inst(op::VMOV_SR, to, &[word]));
        Inst::new(opcode, &[Def(to), Use(moved)])
    }

    /// The fused sum of a product of `args`. The `opcodes` `negate` nothing, the addend, the product, and both.
    pub(super) fn fused(&mut self, opcodes: [Opcode; 4], negate: Op, to: Reg, args: &[Value]) -> Inst {
        let [(a, a_negated), (b, b_negated), (c, c_negated)] = [args[0], args[1], args[2]]
            .map(|arg| if self.lir.op(arg) == negate { (self.lir.arg(arg, 0), true) } else { (arg, false) });
        self.accumulating(opcodes[2 * usize::from(a_negated != b_negated) + usize::from(c_negated)], to, &[a, b], c)
    }

    /// The copy that makes a double of two floats, or a float of half a double, without going through core registers.
    pub(super) fn copy_halves(&mut self, value: Value) -> Option<Inst> {
        let (lir, args) = (self.lir, self.lir.args(value));
        let as_half = |word: Value| match lir.op(word) {
            Op::Part(index) if matches!(lir.op(lir.arg(word, 0)), Op::Unpair) => {
                Some((lir.arg(lir.arg(word, 0), 0), Some(reg::SINGLE_PARTS[index as usize])))
            }
            _ => None,
        };
        let as_float =
            |word: Value| (matches!(lir.op(word), Op::Unary(Unary::Bitcast))).then(|| (lir.arg(word, 0), None));
        if !matches!(lir.op(value), Op::Pair) {
            let (double, half) = as_half(args[0])?;
            return Some(Inst::copy(self.s.reg(value), self.s.reg(double).with_part(half)));
        }
        // One word may also be half of another double, as when a lane of a vector is replaced.
        let sources = match (as_float(args[0]), as_float(args[1])) {
            (Some(low), high) => [low, high.or_else(|| as_half(args[1]))?],
            (None, high) => [as_half(args[0])?, high?],
        };
        let double = self.s.reg(value);
        let halves = reg::SINGLE_PARTS.map(|part| double.with_part(Some(part)));
        let sources = sources.map(|(source, part)| self.s.reg(source).with_part(part));
        Some(Inst::parallel_copy(halves.into_iter().zip(sources)))
    }

    fn accumulating(&mut self, opcode: Opcode, to: Reg, factors: &[Value], addend: Value) -> Inst {
        let mut inst = self.inst(opcode, to, factors);
        inst.operands.push(Tied(self.s.reg(addend), 0));
        inst
    }

    /// The multiply-accumulate instructions round twice, so they give the same result. They are shorter, but on a
    /// microcontroller slower.
    fn float_sum(&mut self, to: Reg, ty: Ty, op: FloatOp, lhs: Value, rhs: Value) -> Inst {
        let adds = op == FloatOp::Add;
        let pays = self.wants_size() || !self.subtarget.has(crate::Features::M_PROFILE);
        let product = |value, addend| self.covered(value, MULTIPLY).filter(|_| pays && self.lir.use_count(addend) == 1);
        let (opcodes, factors, addend) = match (product(lhs, rhs), product(rhs, lhs)) {
            (_, Some(factors)) => {
                (if adds { [op::VMLA_S, op::VMLA_D] } else { [op::VMLS_S, op::VMLS_D] }, factors, lhs)
            }
            (Some(factors), _) => {
                (if adds { [op::VMLA_S, op::VMLA_D] } else { [op::VNMLS_S, op::VNMLS_D] }, factors, rhs)
            }
            _ => {
                return self.inst(
                    at(ty, if adds { [op::VADD_S, op::VADD_D] } else { [op::VSUB_S, op::VSUB_D] }),
                    to,
                    &[lhs, rhs],
                );
            }
        };
        self.accumulating(at(ty, opcodes), to, factors, addend)
    }

    pub(super) fn compare_floats(&mut self, predicate: FloatPredicate, lhs: Value, rhs: Value) -> Test {
        use FloatPredicate::*;
        let ty = self.lir.ty(lhs);
        let compare = match self.lir.bits_of(rhs).map(|bits| bits << (65 - ty.bits())) {
            _ if let Some(compare) = self.compare_halves(lhs, rhs) => compare,
            Some(0) => Inst::new(at(ty, [op::VCMPZ_S, op::VCMPZ_D]), &[self.s.read(lhs)]),
            _ => Inst::new(at(ty, [op::VCMP_S, op::VCMP_D]), &[self.s.read(lhs), self.s.read(rhs)]),
        };
        let cond = match predicate {
            Oeq => cond::EQ,
            Une => cond::NE,
            Ogt => cond::GT,
            Oge => cond::GE,
            Olt => cond::MI,
            Ole => cond::LS,
            Ugt => cond::HI,
            Uge => cond::PL,
            Ult => cond::LT,
            Ule => cond::LE,
            Ord => cond::VC,
            Uno => cond::VS,
            False | True | One | Ueq => {
                unreachable!("the legaliser expands the predicates that need no flags, or two tests")
            }
        };
        Test { insts: smallvec![compare, Inst::new(op::VMRS, &[])], cond }
    }
}
