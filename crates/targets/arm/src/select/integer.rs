//! Arithmetic, logic and shifts on words.

use tinsmith_codegen::lir::{Op, Ty, Unary, Value};
use tinsmith_ir::BinaryOp::{self, AShr, Add, And, LShr, Mul, Or, SDiv, Shl, Sub, Xor};
use tinsmith_mir::Operand::{self, Def, Imm, Tied};
use tinsmith_mir::{Inst, Opcode, Reg};

use super::Thumb2;
use crate::isa::{Mode, Shift, is_modified_immediate, op};

/// The forms of a data-processing instruction: with an immediate, a register, and a shifted register.
pub type Forms = [Opcode; 3];

pub const ADD: Forms = [op::ADD_RI, op::ADD_RR, op::ADD_RS];
pub const SUB: Forms = [op::SUB_RI, op::SUB_RR, op::SUB_RS];
pub const RSB: Forms = [op::RSB_RI, op::RSB_RR, op::RSB_RS];
const AND: Forms = [op::AND_RI, op::AND_RR, op::AND_RS];
const BIC: Forms = [op::BIC_RI, op::BIC_RR, op::BIC_RS];
const ORR: Forms = [op::ORR_RI, op::ORR_RR, op::ORR_RS];
const ORN: Forms = [op::ORN_RI, op::ORN_RR, op::ORN_RS];
const EOR: Forms = [op::EOR_RI, op::EOR_RR, op::EOR_RS];

/// The instructions that shift by an immediate and by a register.
pub fn shift_opcodes(op: BinaryOp) -> (Opcode, Opcode) {
    match op {
        Shl => (op::LSL_RI, op::LSL_RR),
        LShr => (op::LSR_RI, op::LSR_RR),
        _ => (op::ASR_RI, op::ASR_RR),
    }
}

/// The position and length of the one run of set bits in `mask`.
pub fn bit_run(mask: u32) -> Option<(i32, i32)> {
    let (first, count) = (mask.trailing_zeros(), mask.count_ones());
    (mask != 0 && mask.leading_zeros() + count + first == 32).then_some((first as i32, count as i32))
}

/// `to = base + amount`, if one instruction does that.
pub fn add_immediate(to: Reg, base: Reg, amount: i32) -> Option<Inst> {
    let (opcode, immediate) = match (amount, amount.wrapping_neg()) {
        (_, negated @ 1..=255) => (op::SUB_RI, negated),
        _ if is_modified_immediate(amount as u32) => (op::ADD_RI, amount),
        (_, negated) if is_modified_immediate(negated as u32) => (op::SUB_RI, negated),
        (0..=4095, _) => (op::ADDW, amount),
        (_, negated @ 0..=4095) => (op::SUBW, negated),
        _ => return None,
    };
    Some(Inst::new(opcode, &[Def(to), Operand::Use(base), Imm(immediate)]))
}

impl Thumb2<'_, '_> {
    /// `value` as a register and a shift, if it is better done as part of its user.
    pub(super) fn as_shifted(&self, value: Value) -> Option<(Value, i32)> {
        let shift = match self.lir.op(value) {
            _ if self.subtarget.mode() == Mode::Thumb1 => return None,
            Op::Binary(Shl) => Shift::Lsl,
            Op::Binary(LShr) => Shift::Lsr,
            Op::Binary(AShr) => Shift::Asr,
            Op::RotateRight => Shift::Ror,
            _ => return None,
        };
        let amount = self.constant_of(self.lir.arg(value, 1)).filter(|amount| (1..32).contains(amount))?;
        // A shared shift is free in time, but makes each user wide, and may keep its input alive too.
        let pays =
            self.lir.use_count(value) == 1 || (!self.wants_size() && self.lir.block_of(value) == Some(self.s.block()));
        (pays && self.bit_field(value).is_none()).then(|| (self.lir.arg(value, 0), shift.by(amount as u32)))
    }

    pub(super) fn as_immediate(&self, value: Value) -> Option<i32> {
        self.constant_of(value).filter(|&constant| is_modified_immediate(constant as u32))
    }

    /// The best form of `forms`, with the operands `leading`, then `lhs`, then `rhs`.
    pub(super) fn flexible(&mut self, forms: Forms, leading: &[Operand], lhs: Value, rhs: Value) -> Inst {
        let mut inst = Inst::new(forms[1], leading);
        inst.operands.push(self.s.read(lhs));
        if let Some(immediate) = self.as_immediate(rhs) {
            inst.opcode = forms[0];
            inst.operands.push(Imm(immediate));
        } else if let Some((input, shift)) = self.as_shifted(rhs) {
            inst.opcode = forms[2];
            inst.operands.extend([self.s.read(input), Imm(shift)]);
        } else {
            inst.operands.push(self.s.read(rhs));
        }
        inst
    }

    /// Whether only `lhs`, of the two, would gain from being the last operand.
    pub(super) fn is_better_swapped(&self, lhs: Value, rhs: Value) -> bool {
        let is_flexible = |value| self.as_immediate(value).is_some() || self.as_shifted(value).is_some();
        is_flexible(lhs) && !is_flexible(rhs)
    }

    fn commutative(&mut self, forms: Forms, to: Reg, lhs: Value, rhs: Value) -> Inst {
        let (lhs, rhs) = if self.is_better_swapped(lhs, rhs) { (rhs, lhs) } else { (lhs, rhs) };
        self.flexible(forms, &[Def(to)], lhs, rhs)
    }

    /// Tries `pattern` on the operands in both orders.
    fn either_way(
        &mut self,
        lhs: Value,
        rhs: Value,
        pattern: impl Fn(&mut Self, Value, Value) -> Option<Inst>,
    ) -> Option<Inst> {
        pattern(self, lhs, rhs).or_else(|| pattern(self, rhs, lhs))
    }

    pub(super) fn binary(&mut self, to: Reg, op: BinaryOp, lhs: Value, rhs: Value) -> Inst {
        if let Some(inst) = self.with_truth(to, op, lhs, rhs) {
            return inst;
        }
        match op {
            Sub if let Some(inst) = self.dsp_difference(to, lhs, rhs) => inst,
            Or | Add if let Some(inst) = self.dsp_join(to, lhs, rhs) => inst,
            And if let Some(inst) = self.saturate_positive(to, lhs, rhs) => inst,
            Add => self.add(to, lhs, rhs),
            Sub => match self.covered(rhs, Op::Binary(Mul)) {
                Some(&[a, b]) if self.shift_and_add(b).is_none() && self.constant_of(lhs).is_none() => {
                    self.inst(op::MLS, to, &[a, b, lhs])
                }
                _ if self.is_better_swapped(lhs, rhs) => self.flexible(RSB, &[Def(to)], rhs, lhs),
                _ => self.flexible(SUB, &[Def(to)], lhs, rhs),
            },
            Mul => self.multiply(to, lhs, rhs, None),
            And => self.and(to, lhs, rhs),
            Or => self.or(to, lhs, rhs),
            Xor if self.constant_of(rhs) == Some(-1) => match self.as_shifted(lhs) {
                Some((input, shift)) => self.with_immediates(op::MVN_RS, to, input, &[shift]),
                None => self.inst(op::MVN_R, to, &[lhs]),
            },
            Xor => self.commutative(EOR, to, lhs, rhs),
            Shl | LShr | AShr => self.shift(to, op, lhs, rhs),
            _ => self.inst(if op == SDiv { op::SDIV } else { op::UDIV }, to, &[lhs, rhs]),
        }
    }

    fn add(&mut self, to: Reg, lhs: Value, rhs: Value) -> Inst {
        if let Some(amount) = self.constant_of(rhs).filter(|&amount| add_immediate(to, to, amount).is_some()) {
            return add_immediate(to, self.s.reg(lhs), amount).expect("the amount was just found to fit");
        }
        if let Some(inst) = self.either_way(lhs, rhs, |this, addend, other| this.dsp_sum(to, addend, other)) {
            return inst;
        }
        let fused = self.either_way(lhs, rhs, |this, addend, other| {
            if let Some(&[a, b]) =
                this.covered(other, Op::Binary(Mul)).filter(|args| this.shift_and_add(args[1]).is_none())
            {
                return Some(this.multiply(to, a, b, Some(addend)));
            }
            let (opcode, input) = match (this.lir.op(other), this.as_op_constant(other, And)) {
                _ if !this.has_dsp() || !this.s.can_cover(other) => return None,
                (Op::Unary(Unary::SignExtend(8)), _) => (op::SXTAB, this.lir.arg(other, 0)),
                (Op::Unary(Unary::SignExtend(16)), _) => (op::SXTAH, this.lir.arg(other, 0)),
                (_, Some((input, 0xff))) => (op::UXTAB, input),
                (_, Some((input, 0xffff))) => (op::UXTAH, input),
                _ => return None,
            };
            let highest = if matches!(opcode, op::SXTAB | op::UXTAB) { 24 } else { 16 };
            let rotated = this
                .as_op_constant(input, LShr)
                .filter(|&(_, by)| by % 8 == 0 && by <= highest && this.s.can_cover(input));
            let (input, rotation) = rotated.unwrap_or((input, 0));
            let mut inst = this.inst(opcode, to, &[addend, input]);
            inst.operands.push(Imm(rotation as i32));
            Some(inst)
        });
        fused.unwrap_or_else(|| self.commutative(ADD, to, lhs, rhs))
    }

    /// The instruction and shift that multiply a register by `factor` by combining it with itself.
    fn shift_and_add(&self, factor: Value) -> Option<(Opcode, i32)> {
        let factor = self.constant_of(factor).filter(|_| self.subtarget.mode() != Mode::Thumb1)? as u32;
        let candidates = [
            (op::ADD_RS, factor.wrapping_sub(1)),
            (op::RSB_RS, factor.wrapping_add(1)),
            (op::SUB_RS, 1_u32.wrapping_sub(factor)),
        ];
        let (opcode, power) = candidates.into_iter().find(|&(_, power)| power > 1 && power.is_power_of_two())?;
        Some((opcode, Shift::Lsl.by(power.trailing_zeros())))
    }

    /// `value` as the bottom (0) or top (1) signed halfword of a register, and whether that saves an instruction.
    pub(super) fn as_halfword(&self, value: Value) -> Option<(Value, usize, bool)> {
        match (self.lir.op(value), self.as_op_constant(value, AShr)) {
            (Op::Unary(Unary::SignExtend(16)), _) => Some((self.lir.arg(value, 0), 0, true)),
            (_, Some((input, 16))) => Some((input, 1, true)),
            _ => (self.lir.known(value).sign_bits() > 16).then_some((value, 0, false)),
        }
    }

    fn multiply(&mut self, to: Reg, lhs: Value, rhs: Value, addend: Option<Value>) -> Inst {
        if let Some((opcode, shift)) = self.shift_and_add(rhs).filter(|_| addend.is_none()) {
            let input = self.s.read(lhs);
            return Inst::new(opcode, &[Def(to), input, input, Imm(shift)]);
        }
        let halves = self
            .as_halfword(lhs)
            .zip(self.as_halfword(rhs))
            .filter(|(left, right)| self.has_dsp() && (left.2 || right.2));
        let (opcodes, lhs, rhs) = match halves {
            Some(((lhs, left, _), (rhs, right, _))) => {
                let table = [
                    [[op::SMULBB, op::SMLABB], [op::SMULBT, op::SMLABT]],
                    [[op::SMULTB, op::SMLATB], [op::SMULTT, op::SMLATT]],
                ];
                (table[left][right], lhs, rhs)
            }
            None => ([op::MUL, op::MLA], lhs, rhs),
        };
        match addend {
            Some(addend) => self.inst(opcodes[1], to, &[lhs, rhs, addend]),
            None => self.inst(opcodes[0], to, &[lhs, rhs]),
        }
    }

    /// What `value` is the complement of.
    pub(super) fn as_complement(&self, value: Value) -> Option<Value> {
        self.as_op_constant(value, Xor).filter(|&(_, mask)| mask == u32::MAX).map(|(input, _)| input)
    }

    fn and(&mut self, to: Reg, lhs: Value, rhs: Value) -> Inst {
        let Some(mask) = self.constant_of(rhs).map(|mask| mask as u32) else {
            let cleared = self.either_way(lhs, rhs, |this, kept, other| {
                Some(this.flexible(BIC, &[Def(to)], kept, this.as_complement(other)?))
            });
            return cleared.unwrap_or_else(|| self.commutative(AND, to, lhs, rhs));
        };
        // Bits that are zero anyway may be counted either way.
        let (fewest, most) = (mask & self.lir.known(lhs).max() as u32, mask | self.lir.known(lhs).zero as u32);
        let width = 32 - fewest.leading_zeros() as i32;
        let is_low_mask = most.trailing_ones() as i32 >= width && width > 0;
        let shifted = self.as_op_constant(lhs, LShr).or(self.as_op_constant(lhs, AShr));
        match shifted.filter(|&(_, by)| {
            is_low_mask && by as i32 + width <= 32 && (self.lir.use_count(lhs) == 1 || !self.wants_size())
        }) {
            Some((input, by)) => self.with_immediates(op::UBFX, to, input, &[by as i32, width]),
            None if fewest <= 0xff && most & 0xff == 0xff => self.inst(op::UXTB, to, &[lhs]),
            None if fewest <= 0xffff && most & 0xffff == 0xffff => self.inst(op::UXTH, to, &[lhs]),
            None if is_modified_immediate(fewest) => self.with_immediates(op::AND_RI, to, lhs, &[fewest as i32]),
            None if is_modified_immediate(!most) => self.with_immediates(op::BIC_RI, to, lhs, &[!most as i32]),
            None if is_modified_immediate(mask) => self.with_immediates(op::AND_RI, to, lhs, &[mask as i32]),
            None if is_low_mask => self.with_immediates(op::UBFX, to, lhs, &[0, width]),
            None => match bit_run(!mask) {
                Some((first, count)) => {
                    Inst::new(op::BFC, &[Def(to), Imm(first), Imm(count), Tied(self.s.reg(lhs), 0)])
                }
                None => self.commutative(AND, to, rhs, lhs),
            },
        }
    }

    fn or(&mut self, to: Reg, lhs: Value, rhs: Value) -> Inst {
        if let Some(inst) = self.either_way(lhs, rhs, |this, kept, field| this.insert_field(to, kept, field)) {
            return inst;
        }
        // Only the sum has 16-bit forms with an immediate, or with three registers.
        if self.lir.known(lhs).max() & self.lir.known(rhs).max() == 0
            && self.constant_of(rhs).is_none_or(|constant| (0..256).contains(&constant))
        {
            return self.add(to, lhs, rhs);
        }
        if let Some(constant) = self
            .constant_of(rhs)
            .filter(|&constant| self.as_immediate(rhs).is_none() && is_modified_immediate(!constant as u32))
        {
            return self.with_immediates(op::ORN_RI, to, lhs, &[!constant]);
        }
        let inverted = self.either_way(lhs, rhs, |this, kept, other| {
            Some(this.flexible(ORN, &[Def(to)], kept, this.as_complement(other)?))
        });
        inverted.unwrap_or_else(|| self.commutative(ORR, to, lhs, rhs))
    }

    /// `bfi`, if `kept` clears a field and `field` has bits only there.
    fn insert_field(&mut self, to: Reg, kept: Value, field: Value) -> Option<Inst> {
        let (base, mask) = self.as_op_constant(kept, And).filter(|_| self.lir.use_count(kept) == 1)?;
        let (first, count) = bit_run(!mask)
            .filter(|_| self.lir.known(field).max() as u32 & mask == 0 && self.constant_of(field).is_none())?;
        let unmasked = |value, needed: u32| {
            self.as_op_constant(value, And)
                .filter(|&(_, mask)| mask & needed == needed)
                .map_or(value, |(input, _)| input)
        };
        let mut source = unmasked(field, !mask);
        if first != 0 {
            source = self.as_op_constant(source, Shl).filter(|&(_, by)| by as i32 == first)?.0;
        }
        let mut inst = self.with_immediates(op::BFI, to, unmasked(source, !mask >> first), &[first, count]);
        inst.operands.push(Tied(self.s.reg(base), 0));
        Some(inst)
    }

    /// A right shift that, with the operation before it, extracts a field: the input, its first bit and its width.
    fn bit_field(&self, value: Value) -> Option<(Opcode, Value, i32, i32)> {
        let Op::Binary(op @ (LShr | AShr)) = self.lir.op(value) else { return None };
        self.field_of(op, self.lir.arg(value, 0), self.constant_of(self.lir.arg(value, 1))?)
    }

    fn field_of(&self, op: BinaryOp, inner: Value, amount: i32) -> Option<(Opcode, Value, i32, i32)> {
        if self.lir.use_count(inner) != 1 || op == Shl || !(1..32).contains(&amount) {
            return None;
        }
        if let Some((input, left)) = self.as_op_constant(inner, Shl).filter(|&(_, left)| left as i32 <= amount) {
            return Some((if op == AShr { op::SBFX } else { op::UBFX }, input, amount - left as i32, 32 - amount));
        }
        if let (Op::Unary(Unary::SignExtend(bits)), AShr) = (self.lir.op(inner), op) {
            return (amount < bits.into())
                .then(|| (op::SBFX, self.lir.arg(inner, 0), amount, i32::from(bits) - amount));
        }
        let (input, mask) = self.as_op_constant(inner, And).filter(|_| op == LShr)?;
        bit_run(mask >> amount).filter(|&(first, _)| first == 0).map(|(_, count)| (op::UBFX, input, amount, count))
    }

    fn shift(&mut self, to: Reg, op: BinaryOp, lhs: Value, rhs: Value) -> Inst {
        let (by_immediate, by_register) = shift_opcodes(op);
        let Some(amount) = self.constant_of(rhs).filter(|amount| (1..32).contains(amount)) else {
            // The instruction reads only the low byte of the amount.
            let amount =
                self.as_op_constant(rhs, And).filter(|&(_, mask)| mask & 0xff == 0xff).map_or(rhs, |(input, _)| input);
            return self.inst(by_register, to, &[lhs, amount]);
        };
        // Two short shifts need no mask.
        if let Some((input, mask)) = self.as_op_constant(lhs, And).filter(|_| op == Shl && self.s.can_cover(lhs))
            && let Some((0, count)) = bit_run(mask).filter(|&(_, count)| count + amount < 32)
        {
            let raised =
                self.in_temporary(Ty::I32, |this, to| this.with_immediates(op::LSL_RI, to, input, &[32 - count]));
            return Inst::new(op::LSR_RI, &[Def(to), Operand::Use(raised), Imm(32 - count - amount)]);
        }
        if let (LShr, 16, Some(input)) = (op, amount, self.covered(lhs, Op::Unary(Unary::ReverseBytes)))
            && self.lir.known(input[0]).max() <= u16::MAX.into()
        {
            return self.inst(op::REV16, to, input);
        }
        match self.field_of(op, lhs, amount) {
            Some((opcode, input, first, count)) => self.with_immediates(opcode, to, input, &[first, count]),
            None if op == AShr => self.shift_with_sign(to, lhs, amount),
            None => self.with_immediates(by_immediate, to, lhs, &[amount]),
        }
    }

    pub(super) fn sign_extend(&mut self, to: Reg, value: Value, bits: i32) -> Inst {
        let shifted = self.as_op_constant(value, LShr).or(self.as_op_constant(value, AShr));
        match (shifted.filter(|&(_, by)| by as i32 + bits <= 32 && self.lir.use_count(value) == 1), bits) {
            (Some((input, by)), _) if by as i32 + bits == 32 => self.shift_with_sign(to, input, by as i32),
            (Some((input, by)), _) => self.with_immediates(op::SBFX, to, input, &[by as i32, bits]),
            (None, 8) => self.inst(op::SXTB, to, &[value]),
            (None, 16) => self.inst(op::SXTH, to, &[value]),
            (None, _) => self.with_immediates(op::SBFX, to, value, &[0, bits]),
        }
    }

    fn shift_with_sign(&mut self, to: Reg, input: Value, amount: i32) -> Inst {
        match self.covered(input, Op::Unary(Unary::ReverseBytes)) {
            Some(input) if amount == 16 => self.inst(op::REVSH, to, input),
            _ => self.with_immediates(op::ASR_RI, to, input, &[amount]),
        }
    }
}
