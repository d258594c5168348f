//! Thumb-1, where arithmetic always sets the flags and mostly overwrites an input.
//!
//! Such instructions take their 16-bit opcodes here, so that the allocator sees both facts. Moves, comparisons and
//! accesses keep their wide ones until narrowing. Only r0 to r7 are allocated.

use tinsmith_mir::Operand::{self, Imm, Slot, Tied, Use};
use tinsmith_mir::{Inst, InstFlags, Opcode, Props, Reg};

use super::Fitter;
use super::expand::ACCESSES;
use crate::Features;
use crate::isa::{ISA, Mode, op, reg};

/// The instructions whose result is their first input.
const TWO_ADDRESS: [[Opcode; 2]; 10] = [
    [op::AND_RR, op::AND_RR_N],
    [op::EOR_RR, op::EOR_RR_N],
    [op::ORR_RR, op::ORR_RR_N],
    [op::BIC_RR, op::BIC_RR_N],
    [op::ADC_RR, op::ADC_RR_N],
    [op::SBC_RR, op::SBC_RR_N],
    [op::LSL_RR, op::LSL_RR_N],
    [op::LSR_RR, op::LSR_RR_N],
    [op::ASR_RR, op::ASR_RR_N],
    [op::ROR_RR, op::ROR_RR_N],
];

/// The register that a table jump takes its index in, and destroys.
const TABLE_INDEX: tinsmith_mir::PhysReg = reg::r(3);

impl Fitter<'_> {
    fn short(&mut self, opcode: Opcode, operands: &[Operand]) -> Option<()> {
        self.out.push(Inst::new(opcode, operands).with(InstFlags::SETS_FLAGS));
        Some(())
    }

    fn keep(&mut self, inst: &Inst) -> Option<()> {
        self.out.push(inst.clone());
        Some(())
    }

    /// The two inputs of a commutative instruction, the one that is better overwritten first.
    fn spare_first(&self, left: Operand, right: Operand) -> (Operand, Operand) {
        let was_just_read = |input: Reg| self.out.last().is_some_and(|last| last.uses().any(|used| used == input));
        let is_needed_again = |input: Operand| {
            let input = input.reg().and_then(Reg::as_virtual);
            input.is_none_or(|input| self.uses[input] > 1 && !(self.uses[input] == 2 && was_just_read(input.into())))
        };
        if is_needed_again(left) && !is_needed_again(right) { (right, left) } else { (left, right) }
    }

    /// Appends the Thumb-1 form of `inst`; `None` leaves it to the common expansions.
    pub(super) fn for_thumb1(&mut self, inst: &Inst) -> Option<()> {
        let tied = |input: Operand| input.reg().map(|input| Tied(input, 0));
        let needs_flags = inst.flags.contains(InstFlags::SETS_FLAGS);
        match (inst.opcode, &inst.operands[..]) {
            (opcode, &[to, left, right])
                if let Some(&[_, short]) = TWO_ADDRESS.iter().find(|pair| pair[0] == opcode) =>
            {
                let (left, right) =
                    if ISA.is(inst, Props::COMMUTATIVE) { self.spare_first(left, right) } else { (left, right) };
                self.short(short, &[to, tied(left)?, right])
            }
            (op::MUL, &[to, left, right]) => {
                let (spare, other) = self.spare_first(left, right);
                self.short(op::MUL_N, &[to, other, tied(spare)?])
            }
            (op::ADD_RI | op::SUB_RI, &[to, Use(base), Imm(value)]) => {
                let forms = if inst.opcode == op::ADD_RI {
                    [op::ADD_RI3_N, op::ADD_RI8_N]
                } else {
                    [op::SUB_RI3_N, op::SUB_RI8_N]
                };
                match value {
                    0..=7 => self.short(forms[0], &[to, Use(base), Imm(value)]),
                    8..=255 => self.short(forms[1], &[to, Tied(base, 0), Imm(value)]),
                    -255..0 => crate::isa::opposite(inst.opcode, value)
                        .and_then(|(opcode, value)| self.finish(inst, opcode, &[to, Use(base), Imm(value)])),
                    _ => None,
                }
            }
            (op::ADD_RR, operands) => self.short(op::ADD_RR_N, operands),
            (op::SUB_RR, operands) => self.short(op::SUB_RR_N, operands),
            (op::RSB_RR, &[to, left, right]) => self.short(op::SUB_RR_N, &[to, right, left]),
            (op::RSB_RI, operands @ [_, _, Imm(0)]) => self.short(op::NEG_N, operands),
            (op::MVN_R, operands) => self.short(op::MVN_R_N, operands),
            (op::LSL_RI, operands) => self.short(op::LSL_RI_N, operands),
            (op::LSR_RI, operands) => self.short(op::LSR_RI_N, operands),
            (op::ASR_RI, operands) => self.short(op::ASR_RI_N, operands),
            (op::ROR_RI, &[to, input, Imm(amount)]) => {
                let amount = self.constant(amount);
                self.finish(inst, op::ROR_RR, &[to, input, amount])
            }
            (op::AND_RI, &[_, input, Imm(mask @ 256..)]) if !needs_flags && mask & mask.wrapping_add(1) == 0 => {
                self.extract(inst, input, (0, mask.count_ones() as i32), op::LSR_RI)
            }
            (op::BIC_RI, &[to, input, Imm(mask @ 256..)]) if !needs_flags && mask & mask.wrapping_add(1) == 0 => {
                let count = Imm(mask.count_ones() as i32);
                let lowered = self.compute(op::LSR_RI, &[input, count]);
                self.finish(inst, op::LSL_RI, &[to, lowered, count])
            }
            (op::CMP_RI, [_, Imm(0..=255)]) => self.keep(inst),
            (op::UXTB | op::UXTH | op::SXTB | op::SXTH, _) if self.subtarget.has(Features::V6) => self.keep(inst),
            (op::ALLOCA, _) => {
                let mut inst = inst.clone();
                inst.operands.push(Operand::defs(reg::FLAGS));
                self.keep(&inst)
            }
            (op::SWITCH, &[Use(index), table]) => {
                self.out.push(Inst::copy(TABLE_INDEX, index));
                self.keep(&Inst::new(
                    op::SWITCH,
                    &[Operand::read(TABLE_INDEX), table, Operand::defs(reg::units(TABLE_INDEX) | reg::FLAGS)],
                ))
            }
            // No branch reaches far enough, and the arguments may take every low register that an epilogue leaves.
            (op::TAIL | op::TAIL_R, &[callee, ref rest @ ..]) => {
                let address = if inst.opcode == op::TAIL { self.compute(op::ADDRESS, &[callee]) } else { callee };
                self.out.push(Inst::copy(reg::IP, address.reg()?));
                self.keep(&Inst::new(op::TAIL_R, &[&[Operand::read(reg::IP)], rest].concat()).with(inst.flags))
            }
            _ => self.access(inst),
        }
    }

    fn access(&mut self, inst: &Inst) -> Option<()> {
        let &[value, base, Imm(offset)] = &inst.operands[..] else { return None };
        ACCESSES.iter().find(|access| access[0] == inst.opcode)?;
        match (inst.opcode, base) {
            (op::LDR_RI | op::STR_RI, Slot(_)) => self.keep(inst),
            // Only words can be reached from the stack pointer.
            (_, Slot(_)) => {
                let start = self.compute(op::ADD_RI, &[base, Imm(offset & !31)]);
                self.finish(inst, inst.opcode, &[value, start, Imm(offset & 31)])
            }
            (op::LDRSB_RI | op::LDRSH_RI, _) => {
                let [load, extend] =
                    if inst.opcode == op::LDRSB_RI { [op::LDRB_RI, op::SXTB] } else { [op::LDRH_RI, op::SXTH] };
                if !self.subtarget.has(Features::V6) || !Mode::Thumb1.fits(load, 2, offset) {
                    return None;
                }
                let loaded = self.temporary();
                self.keep(&Inst::new(load, &[Operand::Def(loaded), base, Imm(offset)]).with(inst.flags))?;
                self.keep(&Inst::new(extend, &[value, Use(loaded)]))
            }
            _ => Mode::Thumb1.fits(inst.opcode, 2, offset).then(|| self.keep(inst))?,
        }
    }
}
