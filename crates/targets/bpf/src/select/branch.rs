//! Conditional branches. Every relation is selected; layout finds a way for those that version 1 lacks.

use tinsmith_codegen::lir::{Op, Ty, Unary, Value};
use tinsmith_ir::{BinaryOp, Block, IntPredicate};
use tinsmith_mir::Operand::{self, Imm, Use};
use tinsmith_mir::Probability;

use super::Bpf;
use crate::isa::{self, BRANCHES};

impl Bpf<'_, '_> {
    pub(super) fn branch(&mut self, condition: Value, if_true: Block, if_false: Block, taken: Option<Probability>) {
        let (predicate, lhs, rhs) = match (self.lir.op(condition), self.lir.args(condition)) {
            (Op::Compare(predicate), &[lhs, rhs]) => (predicate, lhs, Some(rhs)),
            _ => (IntPredicate::Ne, condition, None),
        };
        let (mut family, mut targets, mut taken) =
            (BRANCHES[predicate as usize], [if_true, if_false], taken.unwrap_or(Probability::EVEN));
        let (mut lhs, mut rhs) = (lhs, rhs.filter(|&rhs| self.lir.bits_of(rhs) != Some(0)));
        let has_own_width = self.is_wide(lhs) || self.subtarget.version >= 3;
        if let (Op::Binary(BinaryOp::And), &[input, mask]) = (self.lir.op(lhs), self.lir.args(lhs))
            && predicate.is_equality()
            && rhs.is_none()
            && self.s.can_cover(lhs)
            && has_own_width
            && self.as_immediate(mask).is_some()
            && self.lir.use_count(input) > 1
        {
            (family, lhs, rhs) = (isa::JSET, input, Some(mask));
            if predicate == IntPredicate::Eq {
                (targets, taken) = ([if_false, if_true], taken.complement());
            }
        }
        let signed = predicate.is_signed();
        if let Some((low, immediate)) = self.as_narrow_test(lhs, rhs, predicate).filter(|_| family != isa::JSET) {
            let operands = [self.s.read(low), immediate, Operand::Block(if_true), Operand::Taken(taken)];
            self.emit(family.form(false, true), &operands);
            return self.emit(isa::GOTO, &[Operand::Block(if_false)]);
        }
        let immediate = rhs
            .map_or(Some(Imm(0)), |rhs| self.as_immediate(rhs))
            .filter(|&operand| has_own_width || signed || operand.imm() >= Some(0));
        let left = self.comparand(lhs, has_own_width, signed);
        let right = immediate.or_else(|| rhs.map(|rhs| self.comparand(rhs, has_own_width, signed))).unwrap_or(Imm(0));
        let opcode = family.form(self.is_wide(lhs) || !has_own_width, immediate.is_some());
        self.emit(opcode, &[left, right, Operand::Block(targets[0]), Operand::Taken(taken)]);
        self.emit(isa::GOTO, &[Operand::Block(targets[1])]);
    }

    /// The 32-bit comparison that does for one of a constant with an extension that nothing else uses.
    fn as_narrow_test(&self, lhs: Value, rhs: Option<Value>, predicate: IntPredicate) -> Option<(Value, Operand)> {
        let constant = rhs
            .map_or(Some(0), |rhs| self.lir.signed_of(rhs))
            .filter(|_| self.subtarget.version >= 3 && self.lir.use_count(lhs) == 1)?;
        let fits = match (self.lir.op(lhs), self.lir.args(lhs)) {
            (Op::Unary(Unary::SignExtend(32)), _) => i32::try_from(constant).is_ok(),
            (Op::Binary(BinaryOp::And), &[_, mask]) if self.lir.bits_of(mask) == Some(u32::MAX.into()) => {
                u32::try_from(constant).is_ok() && !predicate.is_signed()
            }
            _ => false,
        };
        fits.then(|| (self.lir.arg(lhs, 0), Imm(constant as i32)))
    }

    /// `value`, extended to 64 bits unless it can be compared at its own width.
    fn comparand(&mut self, value: Value, has_own_width: bool, signed: bool) -> Operand {
        // Testing the register that a truncation reads tells the verifier about that one too.
        let is_truncation = matches!(self.lir.op(value), Op::Unary(Unary::Resize)) && !self.is_wide(value);
        if has_own_width {
            return self.s.read(if is_truncation { self.lir.arg(value, 0) } else { value });
        }
        let extended = self.s.temporary(Ty::I64);
        if signed {
            self.sign_extend(extended, Ty::I64, value, 32);
        } else {
            self.resize(extended, Ty::I64, value);
        }
        Use(extended)
    }
}
