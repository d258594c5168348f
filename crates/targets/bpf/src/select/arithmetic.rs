//! Arithmetic, extension and byte swaps. Every instruction but a move overwrites its first input.

use smallvec::SmallVec;
use tinsmith_codegen::lir::{Op, Special, Ty, Unary, Value};
use tinsmith_ir::BinaryOp::{self, AShr, Add, And, LShr, Mul, Or, SDiv, SRem, Shl, Sub, UDiv, URem, Xor};
use tinsmith_ir::rules::Graph;
use tinsmith_mc::Endianness;
use tinsmith_mir::Operand::{self, Def, Imm, Tied, Use};
use tinsmith_mir::{Inst, Reg};

use super::Bpf;
use crate::isa::{self, Family, MOV};

/// How many phis and other values are looked at to prove that an upper half is zero.
const MOST_VISITED: usize = 32;

fn family_of(op: BinaryOp) -> Family {
    match op {
        Add => isa::ADD,
        Sub => isa::SUB,
        Mul => isa::MUL,
        UDiv => isa::DIV,
        SDiv => isa::SDIV,
        URem => isa::MOD,
        SRem => isa::SMOD,
        Shl => isa::LSH,
        LShr => isa::RSH,
        AShr => isa::ARSH,
        And => isa::AND,
        Or => isa::OR,
        Xor => isa::XOR,
    }
}

impl Bpf<'_, '_> {
    /// `to = input`, then `to op= last`.
    fn update(&mut self, family: Family, wide: bool, to: Reg, input: Reg, last: Operand) {
        self.emit(family.form(wide, last.reg().is_none()), &[Def(to), last, Tied(input, 0)]);
    }

    /// The register of `value`, or of what it extends if only its low half matters.
    fn low_half(&mut self, value: Value) -> Reg {
        let is_extension =
            matches!(self.lir.op(value), Op::Unary(Unary::Resize)) && self.as_relocation(value).is_none();
        self.s.reg(if is_extension { self.lir.arg(value, 0) } else { value })
    }

    /// How much it costs to overwrite `value`: nothing if this is its only use.
    fn is_expendable(&self, value: Value) -> bool {
        self.lir.op(value).is_floating() || self.s.can_cover(value) || self.as_relocation(value).is_some()
    }

    pub(super) fn binary(&mut self, to: Reg, value: Value, op: BinaryOp, lhs: Value, rhs: Value) {
        let (wide, constant) = (self.is_wide(value), self.lir.bits_of(rhs));
        let width = self.lir.ty(value).bits();
        match (op, constant, self.lir.op(lhs)) {
            (Sub, ..) if self.is_negation(lhs, rhs) => {
                let input = self.s.reg(rhs);
                return self.emit(if wide { isa::NEG_R } else { isa::NEG_W }, &[Def(to), Tied(input, 0)]);
            }
            (LShr, Some(amount), Op::Unary(Unary::ReverseBytes))
                if matches!(u64::from(width).wrapping_sub(amount), 16 | 32) =>
            {
                return self.swap_bytes(to, self.lir.arg(lhs, 0), width - amount as u32);
            }
            (And, Some(0xffff_ffff), _) if wide => {
                let input = self.low_half(lhs);
                return self.clear_upper_half(to, input);
            }
            (And, Some(mask @ 0x8000_0000..=0xffff_ffff), _) => {
                let input = self.low_half(lhs);
                return self.update(isa::AND, false, to, input, Imm(mask as i32));
            }
            // Without an immediate of 64 bits, two shifts are shorter than loading the mask.
            (And, Some(mask), _) if self.as_immediate(rhs).is_none() && mask.wrapping_add(1).is_power_of_two() => {
                let input = self.s.reg(lhs);
                return self.shift_pair(to, input, true, mask.leading_zeros(), isa::RSH);
            }
            (Add | Sub | Xor | Or, ..) if !wide => {
                let orders = [(lhs, rhs), (rhs, lhs)].into_iter().take(1 + usize::from(op.is_commutative()));
                if let Some((other, rotation)) = orders.into_iter().find_map(|(a, b)| Some((a, self.as_rotation(b)?))) {
                    return self.combine_with_rotation(to, family_of(op), other, rotation);
                }
            }
            _ => {}
        }
        let patchable = |this: &Self, value| {
            this.as_relocation(value)
                .filter(|(_, relocation)| !relocation.is_wide())
                .map(|(symbol, _)| Operand::Symbol(symbol))
        };
        let as_last = |this: &Self, value| {
            this.as_immediate(value)
                .or_else(|| patchable(this, value).filter(|_| matches!(op, Add | Sub) || op.is_shift()))
        };
        let prefers_swap = as_last(self, lhs).is_some()
            || (!self.is_expendable(lhs) && (self.is_expendable(rhs) || matches!(self.lir.op(rhs), Op::Phi)));
        let (lhs, rhs) =
            if op.is_commutative() && as_last(self, rhs).is_none() && prefers_swap { (rhs, lhs) } else { (lhs, rhs) };
        // The verifier rejects an immediate that makes the result poison, even where it is never used.
        let last = match (as_last(self, rhs), constant) {
            (Some(_), Some(amount)) if op.is_shift() => Imm((amount % u64::from(width)) as i32),
            (Some(last), _) if !(op.is_division() && constant == Some(0)) => last,
            _ => self.s.read(rhs),
        };
        let ignores_upper_half = matches!((op, constant), (Shl, Some(32..)) | (And, Some(..=0x7fff_ffff)));
        let input = if ignores_upper_half { self.low_half(lhs) } else { self.s.reg(lhs) };
        self.update(family_of(op), wide, to, input, last);
    }

    /// What the `I32` `value` rotates left and by how much, if nothing else needs any part of that.
    fn as_rotation(&self, value: Value) -> Option<(Value, u64)> {
        let (Op::Binary(Or), &[first, second]) = (self.lir.op(value), self.lir.args(value)) else { return None };
        match (self.lir.as_binary_constant(first)?, self.lir.as_binary_constant(second)?) {
            ((Shl, input, left), (LShr, same, right)) | ((LShr, same, right), (Shl, input, left)) => {
                let is_covered = [value, first, second].into_iter().all(|part| self.s.can_cover(part));
                (input == same && (1..32).contains(&left) && left + right == 32 && is_covered).then_some((input, left))
            }
            _ => None,
        }
    }

    /// A 64-bit shift leaves the two parts of a rotation in the halves of one register. They share no bit, so they can
    /// be applied to `other` one after the other.
    fn combine_with_rotation(&mut self, to: Reg, family: Family, other: Value, (input, amount): (Value, u64)) {
        let [extended, both, high, partial] = std::array::from_fn(|_| self.s.temporary(Ty::I64));
        let other = self.s.reg(other);
        self.resize(extended, Ty::I64, input);
        self.update(isa::LSH, true, both, extended, Imm(amount as i32));
        self.update(family, false, partial, other, Use(both));
        self.update(isa::RSH, true, high, both, Imm(32));
        self.update(family, false, to, partial, Use(high));
    }

    /// Shifts left by `amount`, and back with `right`.
    fn shift_pair(&mut self, to: Reg, input: Reg, wide: bool, amount: u32, right: Family) {
        let raised = self.s.temporary(Ty::I64);
        self.update(isa::LSH, wide, raised, input, Imm(amount as i32));
        self.update(right, wide, to, raised, Imm(amount as i32));
    }

    /// Every version has the 32-bit move, and a verifier follows it at least as well as two shifts.
    fn clear_upper_half(&mut self, to: Reg, input: Reg) {
        self.emit(MOV.form(false, false), &[Def(to), Use(input)]);
    }

    pub(super) fn resize(&mut self, to: Reg, ty: Ty, value: Value) {
        let input = self.s.reg(value);
        if ty == Ty::I32 || self.has_clear_upper_half(value) {
            self.s.emit(Inst::copy(to, input));
        } else {
            self.clear_upper_half(to, input);
        }
    }

    /// Whether the verifier computes anything about `lhs op rhs`. After a byte swap, a negation, a division or a variable
    /// shift it does not even know that a 32-bit instruction has cleared the upper half.
    fn is_followed(&self, op: BinaryOp, lhs: Value, rhs: Value) -> bool {
        match op {
            Sub => !self.is_negation(lhs, rhs),
            LShr if matches!(self.lir.op(lhs), Op::Unary(Unary::ReverseBytes)) && self.lir.bits_of(rhs) == Some(16) => {
                false
            }
            _ if op.is_shift() => self.lir.bits_of(rhs).is_some() || self.as_relocation(rhs).is_some(),
            _ => !op.is_division(),
        }
    }

    /// Whether `lhs - rhs` becomes a negation. The verifier follows bounds only through a subtraction, but does not let
    /// a pointer be subtracted from a number.
    fn is_negation(&self, lhs: Value, rhs: Value) -> bool {
        self.lir.bits_of(lhs) == Some(0) && self.lir.known(rhs).max() > u16::MAX.into() && !self.is_number(rhs)
    }

    /// Whether `value` is sure to be no pointer, because it sums and merges only constants and results of other operators.
    fn is_number(&self, value: Value) -> bool {
        let (mut visited, mut next) = (SmallVec::<[Value; MOST_VISITED]>::from_slice(&[value]), 0);
        while let Some(&value) = visited.get(next) {
            next += 1;
            match self.lir.op(value) {
                Op::Phi | Op::Binary(Add | Sub) | Op::Unary(Unary::Resize | Unary::Widen) => {
                    if visited.len() + self.lir.args(value).len() > MOST_VISITED {
                        return false;
                    }
                    for &input in self.lir.args(value) {
                        visited.extend((!visited.contains(&input)).then_some(input));
                    }
                }
                Op::Const(_) | Op::Undef | Op::Binary(_) | Op::Unary(Unary::SignExtend(_)) => {}
                _ => return false,
            }
        }
        true
    }

    /// Whether the verifier sees that the register of the `I32` `value` holds nothing else.
    fn has_clear_upper_half(&self, value: Value) -> bool {
        self.is_clear_or(value, |_| false)
    }

    /// Whether the verifier can know no more about the `I32` `value` than about the whole of its register.
    pub(super) fn is_unexamined(&self, value: Value) -> bool {
        self.lir.use_count(value) == 1 && self.is_clear_or(value, |source| self.lir.use_count(source) == 1)
    }

    /// Whether each source of `value`, through phis, either clears the upper half or is exempt, like the phis on its way.
    fn is_clear_or(&self, value: Value, is_exempt: impl Fn(Value) -> bool) -> bool {
        let mut are_phis_exempt = true;
        let mut visited = SmallVec::<[Value; MOST_VISITED]>::from_slice(&[value]);
        let mut next = 0;
        while let Some(&value) = visited.get(next) {
            next += 1;
            match self.lir.op(value) {
                Op::Phi if visited.len() + self.lir.args(value).len() <= MOST_VISITED => {
                    are_phis_exempt &= is_exempt(value);
                    for &input in self.lir.args(value) {
                        visited.extend((!visited.contains(&input)).then_some(input));
                    }
                }
                Op::Unary(Unary::Resize) if self.lir.known(self.lir.arg(value, 0)).max() <= u32::MAX.into() => {}
                Op::Load(memory) if !memory.signed => {}
                Op::Const(_) | Op::Undef | Op::Unary(Unary::SignExtend(_)) => {}
                Op::Binary(op) if self.is_followed(op, self.lir.arg(value, 0), self.lir.arg(value, 1)) => {}
                Op::Special(Special::Modify { .. } | Special::CompareSwap { .. } | Special::LoadAcquire(_)) => {}
                op if !matches!(op, Op::Phi) && are_phis_exempt && is_exempt(value) => {}
                _ => return false,
            }
        }
        true
    }

    pub(super) fn sign_extend(&mut self, to: Reg, ty: Ty, value: Value, bits: u32) {
        let is_widened = matches!(self.lir.op(value), Op::Unary(Unary::Resize | Unary::Widen)) && self.is_wide(value);
        // One extension does for two. The verifier would forget the range that the first has given.
        if is_widened {
            let narrow = self.lir.arg(value, 0);
            match self.lir.op(narrow) {
                Op::Unary(Unary::SignExtend(fewer)) if u32::from(fewer) <= bits && !self.s.is_tested(narrow) => {
                    let input = self.s.reg(self.lir.arg(narrow, 0));
                    return self.sign_extend_register(to, input, true, fewer.into());
                }
                // Such a load fills the whole register.
                Op::Load(memory) if memory.signed && memory.bits() <= bits => {
                    let input = self.s.reg(narrow);
                    return self.s.emit(Inst::copy(to, input));
                }
                _ => {}
            }
        }
        let input = if bits <= 32 { self.low_half(value) } else { self.s.reg(value) };
        self.sign_extend_register(to, input, ty == Ty::I64, bits);
    }

    pub(super) fn sign_extend_register(&mut self, to: Reg, input: Reg, wide: bool, bits: u32) {
        let opcode = match (bits, wide) {
            (8, true) => Some(isa::SEXT8_R),
            (16, true) => Some(isa::SEXT16_R),
            (32, true) => Some(isa::SEXT32_R),
            (8, false) => Some(isa::SEXT8_W),
            (16, false) => Some(isa::SEXT16_W),
            _ => None,
        };
        match opcode.filter(|_| self.subtarget.version >= 4) {
            Some(opcode) => self.emit(opcode, &[Def(to), Use(input)]),
            None => self.shift_pair(to, input, wide, if wide { 64 } else { 32 } - bits, isa::ARSH),
        }
    }

    /// Reverses the bytes of the low `bits` of `value`, and clears the rest.
    pub(super) fn swap_bytes(&mut self, to: Reg, value: Value, bits: u32) {
        let opcodes = match self.subtarget.endian {
            _ if self.subtarget.version >= 4 => [isa::BSWAP16, isa::BSWAP32, isa::BSWAP64],
            Endianness::Little => [isa::BE16, isa::BE32, isa::BE64],
            Endianness::Big => [isa::LE16, isa::LE32, isa::LE64],
        };
        let unmasked =
            self.lir.as_binary_constant(value).filter(|&(op, _, mask)| op == And && mask.trailing_ones() >= bits);
        let input = self.s.reg(unmasked.map_or(value, |(_, input, _)| input));
        self.emit(opcodes[bits.ilog2() as usize - 4], &[Def(to), Tied(input, 0)]);
    }
}
