//! Instruction selection for Thumb-2. It picks wide instructions; narrowing comes after allocation.
//!
//! The flags are never live from one node's instructions to another's: a comparison is made again, directly before each
//! instruction that tests it, and later passes remove the repeats.

mod carries;
mod condition;
mod csel;
mod dsp;
mod float;
mod half;
mod integer;
mod intrinsics;
mod loops;
mod memory;
mod saturation;
mod special;
mod vector_memory;
mod vectors;
mod wide;

use tinsmith_codegen::Unsupported;
use tinsmith_codegen::lir::{Function, Op, Special, Ty, Unary, Value};
use tinsmith_codegen::select::Selector;
use tinsmith_ir::BinaryOp;
use tinsmith_ir::rules::Graph;
use tinsmith_mir::Operand::{Def, Imm, Use};
use tinsmith_mir::{Inst, Opcode, Operand, Probability, Reg, SizeMode};

pub use self::integer::add_immediate;
use crate::isa::op;
use crate::{Features, Subtarget};

/// The selector for one node.
pub struct Thumb2<'s, 'a> {
    subtarget: &'s Subtarget,
    lir: &'a Function,
    s: &'s mut Selector<'a>,
}

impl<'s, 'a> Thumb2<'s, 'a> {
    pub fn new(subtarget: &'s Subtarget, selector: &'s mut Selector<'a>) -> Self {
        Self { subtarget, lir: selector.lir, s: selector }
    }

    pub fn select(&mut self, value: Value) -> Result<(), Unsupported> {
        let args = self.lir.args(value);
        match self.lir.op(value) {
            Op::Store(memory) => self.store(memory, args[0], args[1]),
            Op::AddWide | Op::SubWide => self.carry_chain(value),
            Op::MulWide { signed } => self.multiply_long(value, signed),
            Op::ShiftWide(op) => self.shift_long(value, op),
            Op::Unpair => {
                let operands = [
                    Def(self.s.result(value, 0, Ty::I32)),
                    Def(self.s.result(value, 1, Ty::I32)),
                    Use(self.vector_reg(args[0])),
                ];
                self.emit(op::VMOV_RRD, &operands);
            }
            Op::Vector(..) => return self.vector(value),
            Op::LoadVector(access) | Op::StoreVector(access) => self.vector_access(value, access),
            Op::Target(number) | Op::Special(Special::Target(number)) if crate::vector::is_instruction(number) => {
                return self.vector(value);
            }
            Op::Target(row) | Op::Special(Special::Target(row)) => self.intrinsic(value, row),
            Op::Pair | Op::Unary(Unary::Bitcast) if let Some(copy) = self.copy_halves(value) => self.s.emit(copy),
            Op::Unary(Unary::CountDown | Unary::CountLanes(_)) => self.count_down(value),
            Op::Special(special) => return self.special(value, special),
            Op::Branch { if_true, if_false, taken } => {
                let cond = self.count_and_test().unwrap_or_else(|| self.set_flags(args[0]));
                let operands = [Operand::Block(if_true), Operand::Taken(taken.unwrap_or(Probability::EVEN))];
                self.s.emit(Inst::new(op::B, &operands).when(cond));
                self.emit(op::B, &[Operand::Block(if_false)]);
            }
            Op::Table(table) | Op::Indirect(table) => {
                let operands = [self.s.read(args[0]), Operand::Table(table)];
                self.emit(if matches!(self.lir.op(value), Op::Table(_)) { op::SWITCH } else { op::JUMP_R }, &operands);
            }
            _ => {
                let to = self.s.reg(value);
                let last = self.compute(to, value)?;
                self.s.emit(last);
            }
        }
        Ok(())
    }

    /// Emits all but the last of the instructions that put `value` in `to`, and returns the last.
    fn compute(&mut self, to: Reg, value: Value) -> Result<Inst, Unsupported> {
        let args = self.lir.args(value);
        Ok(match self.lir.op(value) {
            op if op.is_floating() => self.constant(to, value),
            op if op.is_comparison() => self.truth(to, value),
            Op::Binary(op) => self.binary(to, op, args[0], args[1]),
            Op::ShiftOut(op) => self.inst(integer::shift_opcodes(op).1, to, args),
            Op::RotateRight => match self.constant_of(args[1]) {
                Some(amount) if amount & 31 == 0 => self.inst(Opcode::COPY, to, &args[..1]),
                Some(amount) => self.with_immediates(op::ROR_RI, to, args[0], &[amount & 31]),
                None => self.inst(op::ROR_RR, to, args),
            },
            Op::Select => return self.choose(to, args[0], args[1], args[2]),
            Op::Load(memory) => self.load(to, self.lir.ty(value), memory, args[0]),
            Op::Unary(Unary::SignExtend(bits)) => self.sign_extend(to, args[0], bits.into()),
            Op::Unary(Unary::CountFrom) => self.inst(op::MOV_R, to, args),
            Op::Unary(Unary::LeadingZeros) => self.inst(op::CLZ, to, args),
            Op::Unary(Unary::ReverseBits) => self.inst(op::RBIT, to, args),
            Op::Unary(Unary::ReverseBytes) => self.inst(op::REV, to, args),
            _ => return self.float(to, value),
        })
    }

    /// The instruction that makes a constant or an address.
    pub fn constant(&mut self, to: Reg, value: Value) -> Inst {
        match (self.lir.op(value), self.lir.ty(value)) {
            (Op::Symbol(symbol), _) => Inst::new(op::ADDRESS, &[Def(to), Operand::Symbol(symbol)]),
            (Op::Slot(slot, offset), _) => Inst::new(op::ADD_RI, &[Def(to), Operand::Slot(slot), Imm(offset)]),
            (_, Ty::V64 | Ty::V128) => self.vector_constant(to, value),
            (_, ty) => {
                let bits = self.lir.bits_of(value).unwrap_or(0);
                match ty {
                    Ty::F64 => Inst::new(op::CONST_D, &[Def(to), Imm(bits as i32), Imm((bits >> 32) as i32)]),
                    Ty::F32 => Inst::new(op::CONST_S, &[Def(to), Imm(bits as i32)]),
                    _ => word_constant(to, bits as i32),
                }
            }
        }
    }

    fn emit(&mut self, opcode: Opcode, operands: &[Operand]) {
        self.s.emit(Inst::new(opcode, operands));
    }

    /// `opcode to, inputs...`
    fn inst(&mut self, opcode: Opcode, to: Reg, inputs: &[Value]) -> Inst {
        let mut inst = Inst::new(opcode, &[Def(to)]);
        inst.operands.extend(inputs.iter().map(|&input| self.s.read(input)));
        inst
    }

    /// `opcode to, input, #immediates...`
    fn with_immediates(&mut self, opcode: Opcode, to: Reg, input: Value, immediates: &[i32]) -> Inst {
        let mut inst = self.inst(opcode, to, &[input]);
        inst.operands.extend(immediates.iter().map(|&immediate| Imm(immediate)));
        inst
    }

    /// Emits the instruction that `make` gives for a fresh register of `ty`, and returns that register.
    fn in_temporary(&mut self, ty: Ty, make: impl FnOnce(&mut Self, Reg) -> Inst) -> Reg {
        let temporary = self.s.temporary(ty);
        let inst = make(self, temporary);
        self.s.emit(inst);
        temporary
    }

    fn constant_of(&self, value: Value) -> Option<i32> {
        self.lir.bits_of(value).map(|bits| bits as i32)
    }

    /// `value` as `op` of something and a constant.
    fn as_op_constant(&self, value: Value, op: BinaryOp) -> Option<(Value, u32)> {
        let (found, input, constant) = self.lir.as_binary_constant(value)?;
        (found == op && (!op.is_shift() || (1..32).contains(&constant))).then_some((input, constant as u32))
    }

    /// The operands of `value`, if it is an `op` that nothing else needs.
    fn covered(&self, value: Value, op: Op) -> Option<&'a [Value]> {
        (self.lir.op(value) == op && self.s.can_cover(value)).then(|| self.lir.args(value))
    }

    fn has_dsp(&self) -> bool {
        self.subtarget.has(Features::DSP | Features::V6) && !self.is_thumb1()
    }

    fn is_thumb1(&self) -> bool {
        self.subtarget.mode() == crate::isa::Mode::Thumb1
    }

    fn wants_size(&self) -> bool {
        self.s.machine.size_mode != SizeMode::Speed
    }
}

/// The one instruction for `value` if there is an obvious one, and otherwise the pseudo.
fn word_constant(to: Reg, value: i32) -> Inst {
    let is_plain = crate::isa::is_modified_immediate(value as u32);
    Inst::new(if is_plain { op::MOV_I } else { op::CONST }, &[Def(to), Imm(value)])
}
