//! Comparisons, and the instructions that depend on them: selections and truth values.

use smallvec::{SmallVec, smallvec};
use tinsmith_codegen::Unsupported;
use tinsmith_codegen::lir::{Op, Ty, Value};
use tinsmith_ir::BinaryOp::{self, Add, And, Or, Shl, Sub, Xor};
use tinsmith_ir::IntPredicate::{self, Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
use tinsmith_mir::Operand::{Def, Imm, Tied, Use};
use tinsmith_mir::{Cond, Inst, InstFlags, Props, Reg};

use super::integer::{Forms, SUB, bit_run};
use super::{Thumb2, csel, word_constant};
use crate::isa::{ISA, cond, is_modified_immediate, op};

const CMP: Forms = [op::CMP_RI, op::CMP_RR, op::CMP_RS];
const CMN: Forms = [op::CMN_RI, op::CMN_RR, op::CMN_RS];
const TST: Forms = [op::TST_RI, op::TST_RR, op::TST_RS];

/// Instructions that set the flags, and the condition that then says "true". Their inputs are already in registers.
pub struct Test {
    pub insts: SmallVec<[Inst; 2]>,
    pub cond: Cond,
}

impl Test {
    fn new(inst: Inst, cond: Cond) -> Self {
        Self { insts: smallvec![inst], cond }
    }
}

pub fn condition_for(predicate: IntPredicate) -> Cond {
    use cond::*;
    [EQ, NE, HI, HS, LO, LS, GT, GE, LT, LE][predicate as usize]
}

/// The same relation with the constant one further along.
fn neighbour(predicate: IntPredicate, constant: i32) -> Option<(IntPredicate, i32)> {
    Some(match predicate {
        Slt => (Sle, constant.checked_sub(1)?),
        Sge => (Sgt, constant.checked_sub(1)?),
        Sle => (Slt, constant.checked_add(1)?),
        Sgt => (Sge, constant.checked_add(1)?),
        Ult => (Ule, (constant as u32).checked_sub(1)? as i32),
        Uge => (Ugt, (constant as u32).checked_sub(1)? as i32),
        Ule => (Ult, (constant as u32).checked_add(1)? as i32),
        Ugt => (Uge, (constant as u32).checked_add(1)? as i32),
        Eq | Ne => return None,
    })
}

/// How costly it is to compare with `constant`.
fn comparison_cost(constant: i32) -> u32 {
    match constant {
        0 => 0,
        -7..=255 => 1,
        _ if is_modified_immediate(constant as u32) || is_modified_immediate(constant.wrapping_neg() as u32) => 2,
        _ => 3,
    }
}

impl Thumb2<'_, '_> {
    /// Emits what sets the flags for the truth value `condition`.
    pub(super) fn set_flags(&mut self, condition: Value) -> Cond {
        let test = self.test(condition, true);
        test.insts.into_iter().for_each(|inst| self.s.emit(inst));
        test.cond
    }

    /// With `may_write`, the test may use an instruction that also writes a register, if that is shorter.
    fn test(&mut self, condition: Value, may_write: bool) -> Test {
        let args = self.lir.args(condition);
        let is_near = self.lir.block_of(condition) == Some(self.s.block());
        let is_worth_repeating = is_near || (self.lir.use_count(condition) == 1 && self.s.is_as_cheap_here(condition));
        match self.lir.op(condition) {
            Op::Compare(predicate) => self.compare(predicate, args[0], args[1], may_write),
            Op::CompareWide(predicate) if is_worth_repeating => self.compare_wide(predicate, args),
            Op::FloatCompare(predicate) if is_worth_repeating => self.compare_floats(predicate, args[0], args[1]),
            Op::Binary(op @ (And | Or)) if self.s.can_cover(condition) && self.can_chain(args[0], args[1]) => {
                // The second comparison runs only if the first did not decide, and must mean "true" the same way.
                let (mut first, second) = (self.test(args[0], false), self.test(args[1], false));
                let undecided = if op == And { first.cond } else { cond::invert(first.cond) };
                if second.cond != first.cond {
                    return self.test_apart(op, first, second);
                }
                first.insts.extend(second.insts.into_iter().map(|inst| inst.when(undecided)));
                first
            }
            _ => self.compare_with_zero(Ne, condition, may_write),
        }
    }

    fn can_chain(&self, first: Value, second: Value) -> bool {
        !self.is_thumb1() && [first, second].into_iter().all(|each| matches!(self.lir.op(each), Op::Compare(_)))
    }

    /// Joins two tests with different conditions through a register that only the first can make decisive.
    fn test_apart(&mut self, op: BinaryOp, first: Test, second: Test) -> Test {
        let (undecided, decided) = if op == And { (1, 0) } else { (0, 1) };
        let mut answer = self.in_temporary(Ty::I32, |_, to| word_constant(to, undecided));
        for test in [first, second] {
            let decides = if op == And { cond::invert(test.cond) } else { test.cond };
            answer = self.in_temporary(Ty::I32, |this, to| {
                this.conditionally(Test { cond: decides, ..test }, word_constant(to, decided), answer)
            });
        }
        Test::new(Inst::new(op::CMP_RI, &[Use(answer), Imm(0)]), cond::NE)
    }

    fn compare(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value, may_write: bool) -> Test {
        let Some(constant) = self.constant_of(rhs) else {
            if let Some((addends, wraps)) = self.as_wrap_test(predicate, lhs, rhs) {
                let inst = self.flexible(CMN, &[], addends[0], addends[1]);
                return Test::new(inst, if wraps { cond::HS } else { cond::LO });
            }
            let negated = self
                .covered(rhs, Op::Binary(Sub))
                .filter(|args| predicate.is_equality() && self.constant_of(args[0]) == Some(0));
            return match negated {
                Some(args) => Test::new(self.flexible(CMN, &[], lhs, args[1]), condition_for(predicate)),
                None if self.is_better_swapped(lhs, rhs) => {
                    Test::new(self.flexible(CMP, &[], rhs, lhs), condition_for(predicate.swapped()))
                }
                None => Test::new(self.flexible(CMP, &[], lhs, rhs), condition_for(predicate)),
            };
        };
        let cheaper =
            neighbour(predicate, constant).filter(|&(_, other)| comparison_cost(other) < comparison_cost(constant));
        let (predicate, constant) = cheaper.unwrap_or((predicate, constant));
        if constant == 0 {
            return self.compare_with_zero(predicate, lhs, may_write);
        }
        // Whether any bit from some place up is set takes one short shift, and no constant.
        let (bound, is_below) = (constant as u32, matches!(predicate, Ult | Ule));
        let bound = if matches!(predicate, Ule | Ugt) { bound.wrapping_add(1) } else { bound };
        if may_write && matches!(predicate, Ult | Ule | Ugt | Uge) && bound.is_power_of_two() && constant as u32 > 255 {
            let scratch = self.s.temporary(Ty::I32);
            let shift = self.with_immediates(op::LSR_RI, scratch, lhs, &[bound.ilog2() as i32]);
            return Test::new(shift.with(InstFlags::SETS_FLAGS), if is_below { cond::EQ } else { cond::NE });
        }
        let input = self.s.read(lhs);
        let inst = match constant {
            // The 16-bit addition sets the same flags as the 32-bit `cmn`.
            -7..=-1 if may_write => Inst::new(op::ADD_RI, &[Def(self.s.temporary(Ty::I32)), input, Imm(-constant)])
                .with(InstFlags::SETS_FLAGS),
            _ if is_modified_immediate(constant as u32) => Inst::new(op::CMP_RI, &[input, Imm(constant)]),
            _ if is_modified_immediate(constant.wrapping_neg() as u32) => {
                Inst::new(op::CMN_RI, &[input, Imm(-constant)])
            }
            _ => Inst::new(op::CMP_RR, &[input, self.s.read(rhs)]),
        };
        Test::new(inst, condition_for(predicate))
    }

    /// The addends, if the comparison asks whether their sum wraps, and whether it is then true.
    fn as_wrap_test(&self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Option<([Value; 2], bool)> {
        let (less, greater, wraps) = match predicate {
            Ult | Uge => (lhs, rhs, predicate == Ult),
            Ugt | Ule => (rhs, lhs, predicate == Ugt),
            _ => return None,
        };
        match (self.lir.op(less), self.lir.args(less)) {
            (Op::Binary(Xor), _) if self.lir.use_count(less) == 1 => {
                Some(([self.as_complement(less)?, greater], wraps))
            }
            (Op::Binary(Add), &[a, b]) if self.lir.block_of(less) == Some(self.s.block()) => {
                ((a == greater || b == greater) && self.constant_of(b).is_none()).then_some(([a, b], wraps))
            }
            _ => None,
        }
    }

    /// Where it can, this tests only N or Z, which an earlier instruction may be made to set.
    fn compare_with_zero(&mut self, predicate: IntPredicate, value: Value, may_write: bool) -> Test {
        let cond = match predicate {
            Slt => cond::MI,
            Sge => cond::PL,
            Sgt if self.lir.known(value).is_non_negative() => cond::NE,
            Sle if self.lir.known(value).is_non_negative() => cond::EQ,
            _ => condition_for(predicate),
        };
        let is_only_tested = self.lir.use_count(value) == 1 && self.s.is_as_cheap_here(value);
        let (Op::Binary(And), true, cond::EQ | cond::NE) = (self.lir.op(value), is_only_tested, cond) else {
            return Test::new(Inst::new(op::CMP_RI, &[self.s.read(value), Imm(0)]), cond);
        };
        let (input, mask) = (self.lir.arg(value, 0), self.lir.arg(value, 1));
        let by_sign = if cond == cond::NE { cond::MI } else { cond::PL };
        // A 16-bit shift drops the bits that do not matter, or brings the one that does to the top.
        let (opcode, amount, cond) =
            match self.constant_of(mask).and_then(|mask| bit_run(mask as u32)).filter(|_| may_write) {
                Some((31, 1)) => return Test::new(Inst::new(op::CMP_RI, &[self.s.read(input), Imm(0)]), by_sign),
                Some((0, count @ ..32)) => (op::LSL_RI, 32 - count, cond),
                Some((first, 1)) => (op::LSL_RI, 31 - first, by_sign),
                Some((first @ 1.., count)) if first + count == 32 => (op::LSR_RI, first, cond),
                _ if self.is_better_swapped(input, mask) => {
                    return Test::new(self.flexible(TST, &[], mask, input), cond);
                }
                _ => return Test::new(self.flexible(TST, &[], input, mask), cond),
            };
        let scratch = self.s.temporary(Ty::I32);
        Test::new(self.with_immediates(opcode, scratch, input, &[amount]).with(InstFlags::SETS_FLAGS), cond)
    }

    /// Emits `test`, and returns `inst` made to run only if it holds, and to give `otherwise` if not.
    fn conditionally(&mut self, test: Test, mut inst: Inst, otherwise: Reg) -> Inst {
        test.insts.into_iter().for_each(|inst| self.s.emit(inst));
        if let Some(selection) = self.as_csel(test.cond, &inst, otherwise) {
            return selection;
        }
        inst.operands.push(Tied(otherwise, 0));
        inst.when(test.cond)
    }

    /// `to = condition ? if_true : if_false`, for two constants.
    fn choose_constants(&mut self, to: Reg, condition: Value, if_true: i32, if_false: i32) -> Inst {
        let test = self.test(condition, true);
        if self.has_csel()
            && let Some(selection) = self.csel_of_constants(to, test.cond, if_true, if_false)
        {
            test.insts.into_iter().for_each(|inst| self.s.emit(inst));
            return selection;
        }
        let otherwise = self.in_temporary(Ty::I32, |_, to| word_constant(to, if_false));
        self.conditionally(test, word_constant(to, if_true), otherwise)
    }

    /// The comparison `value`, as 0 or 1.
    pub(super) fn truth(&mut self, to: Reg, value: Value) -> Inst {
        let (Op::Compare(predicate), &[lhs, rhs]) = (self.lir.op(value), self.lir.args(value)) else {
            return self.choose_constants(to, value, 1, 0);
        };
        let constant = self.constant_of(rhs);
        let single_bit = self.as_op_constant(lhs, And).filter(|&(_, mask)| mask.is_power_of_two());
        match (predicate, constant, single_bit) {
            (Slt, Some(0), _) => self.with_immediates(op::LSR_RI, to, lhs, &[31]),
            (Ne, Some(0), Some((input, mask))) => {
                self.with_immediates(op::UBFX, to, input, &[mask.trailing_zeros() as i32, 1])
            }
            _ if self.is_thumb1()
                && let Some(inst) = self.without_branch(to, value, 1, 0) =>
            {
                inst
            }
            _ if self.has_csel() => self.choose_constants(to, value, 1, 0),
            // Only zero has 32 leading zeros.
            (Eq, ..) if self.subtarget.has_instruction(op::CLZ) => {
                let difference = if constant == Some(0) {
                    self.s.reg(lhs)
                } else {
                    self.in_temporary(Ty::I32, |this, to| this.flexible(SUB, &[Def(to)], lhs, rhs))
                };
                let zeros = self.in_temporary(Ty::I32, |_, to| Inst::new(op::CLZ, &[Def(to), Use(difference)]));
                Inst::new(op::LSR_RI, &[Def(to), Use(zeros), Imm(5)])
            }
            // The difference is the answer when it is zero.
            (Ne, ..) => {
                let difference = self.s.temporary(Ty::I32);
                let subtract = self.flexible(SUB, &[Def(difference)], lhs, rhs).with(InstFlags::SETS_FLAGS);
                self.conditionally(Test::new(subtract, cond::NE), word_constant(to, 1), difference)
            }
            _ => self.choose_constants(to, value, 1, 0),
        }
    }

    /// `lhs op rhs` where one is a comparison, without that ever being in a register.
    pub(super) fn with_truth(&mut self, to: Reg, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Inst> {
        let is_test = |value| {
            self.lir.op(value).is_comparison() && self.lir.use_count(value) == 1 && self.s.is_as_cheap_here(value)
        };
        let (other, condition) = match (is_test(lhs), is_test(rhs)) {
            (_, true) => (lhs, rhs),
            (true, false) if op.is_commutative() || op == Shl => (rhs, lhs),
            _ => return None,
        };
        if let Some(constant) = self.lir.bits_of(other) {
            let result = |truth| if condition == rhs { (constant, truth) } else { (truth, constant) };
            let [if_false, if_true] = [0, 1].map(result).map(|(a, b)| tinsmith_ir::rules::evaluate(op, 32, a, b));
            let (if_true, if_false) = (if_true? as i32, if_false? as i32);
            if self.is_thumb1() {
                return self.without_branch(to, condition, if_true, if_false);
            }
            return Some(self.choose_constants(to, condition, if_true, if_false));
        } else if self.is_thumb1() {
            return None;
        }
        let is_truth = self.lir.known(other).is_boolean();
        let opcode = match op {
            And | Or if is_truth => op::MOV_I,
            Add => op::ADD_RI,
            Sub => op::SUB_RI,
            Or => op::ORR_RI,
            Xor => op::EOR_RI,
            _ => return None,
        };
        let (mut test, other) = (self.test(condition, true), self.s.reg(other));
        if op == And {
            test.cond = cond::invert(test.cond);
        }
        let inst = if opcode == op::MOV_I {
            word_constant(to, (op == Or).into())
        } else {
            Inst::new(opcode, &[Def(to), Use(other), Imm(1)])
        };
        Some(self.conditionally(test, inst, other))
    }

    /// How much is gained by computing `arm` in the conditional instruction, rather than leaving it in place.
    fn gain_as_conditional(&self, arm: Value) -> u32 {
        match self.lir.op(arm) {
            Op::Const(bits) if self.has_csel() && self.lir.ty(arm) == Ty::I32 && csel::is_free(bits as i32) => 5,
            Op::Binary(op) if self.s.can_cover(arm) && !op.is_division() => 4,
            Op::Unary(_) | Op::FloatBinary(_) if self.s.can_cover(arm) => 4,
            op if op.is_floating() => 3,
            // The other arm's register is overwritten, so that should be the one that dies or goes round a loop.
            Op::Phi => 0,
            _ => self.lir.use_count(arm).min(2),
        }
    }

    pub(super) fn choose(
        &mut self,
        to: Reg,
        condition: Value,
        if_true: Value,
        if_false: Value,
    ) -> Result<Inst, Unsupported> {
        if let Some(inst) = self.saturate(to, condition, if_true, if_false) {
            return Ok(inst);
        }
        if self.has_csel()
            && self.lir.ty(if_true) == Ty::I32
            && let (Some(if_true), Some(if_false)) = (self.constant_of(if_true), self.constant_of(if_false))
        {
            return Ok(self.choose_constants(to, condition, if_true, if_false));
        }
        let inverts = self.gain_as_conditional(if_false) > self.gain_as_conditional(if_true);
        let (chosen, kept) = if inverts { (if_false, if_true) } else { (if_true, if_false) };
        let ty = self.lir.ty(chosen);
        let mov = [op::MOV_R, op::VMOV_S, op::VMOV_D][usize::from(ty.is_float()) + usize::from(ty == Ty::F64)];
        let mut inst = match self.gain_as_conditional(chosen) {
            3.. if !matches!(self.lir.op(chosen), Op::Slot(..)) => self.compute(to, chosen)?,
            _ => self.inst(mov, to, &[chosen]),
        };
        let is_plain = !inst.is_predicated()
            && ISA.is(&inst, Props::PREDICABLE)
            && !inst.operands.iter().any(|operand| matches!(operand, Tied(..)));
        if !is_plain {
            let computed = self.s.temporary(ty);
            inst.operands[0] = Def(computed);
            self.s.emit(std::mem::replace(&mut inst, Inst::new(mov, &[Def(to), Use(computed)])));
        }
        let kept = self.s.reg(kept);
        let mut test = self.test(condition, true);
        if inverts {
            test.cond = cond::invert(test.cond);
        }
        Ok(self.conditionally(test, inst, kept))
    }
}
