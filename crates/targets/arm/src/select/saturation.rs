//! Limits a word to a range with `ssat` and `usat`.

use tinsmith_codegen::lir::{Op, Value};
use tinsmith_ir::BinaryOp::{AShr, And, Shl};
use tinsmith_ir::IntPredicate::{Sgt, Slt, Ugt, Ult};
use tinsmith_mir::Operand::{Def, Imm};
use tinsmith_mir::{Inst, Reg};

use super::Thumb2;
use super::integer::bit_run;
use crate::isa::{Shift, op};

/// A value that is kept on one side of a constant.
struct Bound {
    input: Value,
    limit: i32,
    is_upper: bool,
}

impl Thumb2<'_, '_> {
    /// `select(condition, if_true, if_false)` as the signed minimum or maximum of a value and a constant.
    fn as_bound(&self, condition: Value, if_true: Value, if_false: Value) -> Option<Bound> {
        let (Op::Compare(predicate), &[input, tested]) = (self.lir.op(condition), self.lir.args(condition)) else {
            return None;
        };
        let keeps_if_true = if_true == input;
        let limit = self
            .constant_of(if keeps_if_true { if_false } else { if_true })
            .filter(|_| keeps_if_true || if_false == input)?;
        let is_less = match predicate {
            Ult | Ugt if limit < 0 || self.as_positive_part(input).is_none() => return None,
            Slt | Ult => true,
            Sgt | Ugt => false,
            _ => return None,
        };
        // At the limit itself, either arm is right.
        let beyond = if is_less { limit.checked_add(1) } else { limit.checked_sub(1) };
        [Some(limit), beyond].contains(&Some(self.constant_of(tested)?)).then_some(Bound {
            input,
            limit,
            is_upper: is_less == keeps_if_true,
        })
    }

    /// What `value` is the maximum of with zero, as the combiner spells that: `x & !(x >> 31)`.
    fn as_positive_part(&self, value: Value) -> Option<Value> {
        let (Op::Binary(And), &[a, b]) = (self.lir.op(value), self.lir.args(value)) else { return None };
        self.masked_by_sign(a, b)
    }

    fn masked_by_sign(&self, a: Value, b: Value) -> Option<Value> {
        let is_masked = |&(input, mask): &(Value, Value)| {
            self.as_complement(mask).and_then(|sign| self.as_op_constant(sign, AShr)) == Some((input, 31))
        };
        [(a, b), (b, a)].into_iter().find(is_masked).map(|(input, _)| input)
    }

    /// The instruction for a minimum of a maximum, or the reverse.
    pub(super) fn saturate(&mut self, to: Reg, condition: Value, if_true: Value, if_false: Value) -> Option<Inst> {
        self.saturate_within(to, self.as_bound(condition, if_true, if_false)?)
    }

    /// The same for `lhs & rhs`, if that is the positive part of a minimum.
    pub(super) fn saturate_positive(&mut self, to: Reg, lhs: Value, rhs: Value) -> Option<Inst> {
        self.saturate_within(to, Bound { input: self.masked_by_sign(lhs, rhs)?, limit: 0, is_upper: false })
    }

    fn saturate_within(&mut self, to: Reg, outer: Bound) -> Option<Inst> {
        self.subtarget.has_instruction(op::SSAT).then_some(())?;
        let inner = match (self.lir.op(outer.input), self.lir.args(outer.input)) {
            (Op::Select, &[condition, if_true, if_false]) => self.as_bound(condition, if_true, if_false)?,
            _ => Bound { input: self.as_positive_part(outer.input)?, limit: 0, is_upper: false },
        };
        let (low, high) = if outer.is_upper { (inner.limit, outer.limit) } else { (outer.limit, inner.limit) };
        let (_, bits) = bit_run(high as u32)
            .filter(|&(first, count)| first == 0 && count < 32 && inner.is_upper != outer.is_upper)?;
        let (opcode, width) =
            if low == 0 { (op::USAT, bits) } else { (low == !high).then_some((op::SSAT, bits + 1))? };
        let shifted =
            |(op, shift): (_, Shift)| self.as_op_constant(inner.input, op).map(|(input, by)| (input, shift.by(by)));
        // The comparison and the choice are two uses.
        let shift = [(AShr, Shift::Asr), (Shl, Shift::Lsl)]
            .into_iter()
            .find_map(shifted)
            .filter(|_| self.lir.use_count(inner.input) <= 2);
        let (input, shift) = shift.unwrap_or((inner.input, 0));
        Some(Inst::new(opcode, &[Def(to), Imm(width), self.s.read(input), Imm(shift)]))
    }
}
