//! Truth values without a branch, for Thumb-1, which has no conditional instructions: the carry or the sign says it all.

use tinsmith_codegen::lir::{Op, Ty, Value};
use tinsmith_ir::IntPredicate::{Eq, Ne, Sge, Sgt, Slt, Uge, Ugt, Ult};
use tinsmith_mir::Operand::{Def, Imm, Use};
use tinsmith_mir::{Inst, InstFlags, Opcode, Reg};

use super::integer::SUB;
use super::{Thumb2, add_immediate};
use crate::isa::op;

impl Thumb2<'_, '_> {
    /// `to = condition ? if_true : if_false`, if those are small neighbours and the condition [needs no
    /// branch](tinsmith_codegen::lir::Function::is_carry_or_sign).
    pub(super) fn without_branch(&mut self, to: Reg, condition: Value, if_true: i32, if_false: i32) -> Option<Inst> {
        let (Op::Compare(predicate), &[lhs, rhs]) = (self.lir.op(condition), self.lir.args(condition)) else {
            return None;
        };
        let step = if_true.wrapping_sub(if_false);
        if !self.lir.is_carry_or_sign(condition) || step.unsigned_abs() != 1 || !(-7..=7).contains(&if_false) {
            return None;
        }
        // A register, and what it holds if the condition is true and if it is false.
        let (register, when_true, when_false) = match predicate {
            Eq | Ne => {
                (self.equality(lhs, rhs, (predicate == Eq) == (step > 0)), i32::from(step > 0), i32::from(step < 0))
            }
            Slt | Sgt | Sge => {
                let is_negative = predicate == Slt;
                let (opcode, sign) = if is_negative == (step > 0) { (op::LSR_RI, 1) } else { (op::ASR_RI, -1) };
                let shifted = self.in_temporary(Ty::I32, |this, to| this.with_immediates(opcode, to, lhs, &[31]));
                if is_negative { (shifted, sign, 0) } else { (shifted, 0, sign) }
            }
            _ => {
                let (less, greater) = if matches!(predicate, Ult | Uge) { (lhs, rhs) } else { (rhs, lhs) };
                let mask = self.borrow(less, greater);
                if matches!(predicate, Ult | Ugt) { (mask, -1, 0) } else { (mask, 0, -1) }
            }
        };
        Some(match (when_true - when_false == step, if_false - when_false, if_false + when_false) {
            (true, 0, _) => Inst::new(Opcode::COPY, &[Def(to), Use(register)]),
            (true, more, _) => add_immediate(to, register, more)?,
            (false, _, -1) => Inst::new(op::MVN_R, &[Def(to), Use(register)]),
            (false, _, total) => Inst::new(op::RSB_RI, &[Def(to), Use(register), Imm(total)]),
        })
    }

    /// 1 if the two are equal and 0 if not, or with `is_equal` false the reverse.
    fn equality(&mut self, lhs: Value, rhs: Value, is_equal: bool) -> Reg {
        let difference = match self.constant_of(rhs) {
            Some(0) => self.s.reg(lhs),
            _ => self.in_temporary(Ty::I32, |this, to| this.flexible(SUB, &[Def(to)], lhs, rhs)),
        };
        // Only 0 - 0 does not borrow, and only 0 - 1 does.
        let (first, operand, second) = if is_equal { (op::RSB_RI, 0, op::ADC_RR) } else { (op::SUB_RI, 1, op::SBC_RR) };
        let other = self.in_temporary(Ty::I32, |_, to| {
            Inst::new(first, &[Def(to), Use(difference), Imm(operand)]).with(InstFlags::SETS_FLAGS)
        });
        self.in_temporary(Ty::I32, |_, to| Inst::new(second, &[Def(to), Use(difference), Use(other)]))
    }

    /// All ones if `less` is below `greater`, and otherwise zero.
    fn borrow(&mut self, less: Value, greater: Value) -> Reg {
        let difference = self.in_temporary(Ty::I32, |this, to| {
            match this.constant_of(greater) {
                Some(amount @ 0..=255) => this.with_immediates(op::SUB_RI, to, less, &[amount]),
                _ => this.inst(op::SUB_RR, to, &[less, greater]),
            }
            .with(InstFlags::SETS_FLAGS)
        });
        self.in_temporary(Ty::I32, |_, to| Inst::new(op::SBC_RR, &[Def(to), Use(difference), Use(difference)]))
    }
}
