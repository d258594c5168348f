//! The instructions for half precision.
//!
//! The LIR computes with a `half` by widening it and rounding the result. A `float` has more than twice its precision, so
//! that gives the same as one of these, which covers the operation and its conversions.

use smallvec::SmallVec;
use tinsmith_codegen::lir::{Op, Rounding, Unary, Value};
use tinsmith_ir::FloatOp;
use tinsmith_mir::{Inst, Opcode, Reg};

use super::Thumb2;
use crate::Features;
use crate::isa::op;

const NEGATE: Op = Op::Unary(Unary::HalfNegate);

/// The instruction that does `op` on halves.
fn narrow_form(op: Op) -> Option<Opcode> {
    Some(match op {
        Op::FloatBinary(FloatOp::Add) => op::VADD_H,
        Op::FloatBinary(FloatOp::Sub) => op::VSUB_H,
        Op::FloatBinary(FloatOp::Mul) => op::VMUL_H,
        Op::FloatBinary(FloatOp::Div) => op::VDIV_H,
        Op::FloatPick { greater: true } => op::VMAXNM_H,
        Op::FloatPick { greater: false } => op::VMINNM_H,
        Op::Unary(Unary::FloatSqrt) => op::VSQRT_H,
        Op::Unary(Unary::FloatRound(mode)) => match mode {
            Rounding::Down => op::VRINTM_H,
            Rounding::Up => op::VRINTP_H,
            Rounding::TowardZero => op::VRINTZ_H,
            Rounding::TiesAway => op::VRINTA_H,
            Rounding::TiesEven => op::VRINTN_H,
            Rounding::Current => op::VRINTX_H,
            Rounding::CurrentQuiet => op::VRINTR_H,
        },
        _ => return None,
    })
}

impl Thumb2<'_, '_> {
    /// The half that each of `floats` was widened from.
    fn halves(&self, floats: &[Value]) -> Option<SmallVec<[Value; 2]>> {
        let half =
            |&float: &Value| (matches!(self.lir.op(float), Op::Unary(Unary::FromHalf))).then(|| self.lir.arg(float, 0));
        self.subtarget.has(Features::FULL_FP16).then(|| floats.iter().map(half).collect())?
    }

    /// The last instruction for `value`, if it is an operation on halves that the subtarget has.
    pub(super) fn half(&mut self, to: Reg, value: Value) -> Option<Inst> {
        let args = self.lir.args(value);
        Some(match self.lir.op(value) {
            _ if !self.subtarget.has(Features::FULL_FP16) => return None,
            NEGATE => self.inst(op::VNEG_H, to, args),
            Op::Unary(Unary::HalfAbs) => self.inst(op::VABS_H, to, args),
            Op::HalfFma => self.fused([op::VFMA_H, op::VFNMS_H, op::VFMS_H, op::VFNMA_H], NEGATE, to, args),
            Op::Unary(Unary::ToInt { signed }) => {
                let half = self.halves(args)?[0];
                self.convert_to_int(if signed { op::VCVT_S32_F16 } else { op::VCVT_U32_F16 }, to, half)
            }
            Op::Unary(Unary::ToHalf) => match (self.lir.op(args[0]), self.lir.args(args[0])) {
                // Whatever `float` rounds is beyond the range of `half`.
                (Op::Unary(Unary::FromInt { signed }), &[word]) => {
                    self.convert_from_int(if signed { op::VCVT_F16_S32 } else { op::VCVT_F16_U32 }, to, word)
                }
                (wide, floats) => {
                    let (opcode, halves) = (narrow_form(wide)?, self.halves(floats)?);
                    self.inst(opcode, to, &halves)
                }
            },
            _ => return None,
        })
    }

    /// The comparison of `lhs` with `rhs`, if both were halves.
    pub(super) fn compare_halves(&mut self, lhs: Value, rhs: Value) -> Option<Inst> {
        let halves = self.halves(&[lhs, rhs])?;
        Some(match self.lir.bits_of(halves[1]).map(|bits| bits & 0x7fff) {
            Some(0) => Inst::new(op::VCMPZ_H, &[self.s.read(halves[0])]),
            _ => Inst::new(op::VCMP_H, &[self.s.read(halves[0]), self.s.read(halves[1])]),
        })
    }
}
