//! Builds instructions from simpler ones, in ways that hold in every instruction set.

use tinsmith_mir::Operand::{self, Imm, Slot, Tied, Use};
use tinsmith_mir::{Inst, InstFlags, Opcode};

use super::Fitter;
use crate::isa::{self, Mode, Shift, op};

/// The forms of each data-processing instruction: with an immediate, a register, and a shifted register.
const FAMILIES: [[Opcode; 3]; 14] = [
    [op::ADD_RI, op::ADD_RR, op::ADD_RS],
    [op::SUB_RI, op::SUB_RR, op::SUB_RS],
    [op::RSB_RI, op::RSB_RR, op::RSB_RS],
    [op::ADC_RI, op::ADC_RR, op::ADC_RS],
    [op::SBC_RI, op::SBC_RR, op::SBC_RS],
    [op::AND_RI, op::AND_RR, op::AND_RS],
    [op::BIC_RI, op::BIC_RR, op::BIC_RS],
    [op::ORR_RI, op::ORR_RR, op::ORR_RS],
    [op::ORN_RI, op::ORN_RR, op::ORN_RS],
    [op::EOR_RI, op::EOR_RR, op::EOR_RS],
    [op::CMP_RI, op::CMP_RR, op::CMP_RS],
    [op::CMN_RI, op::CMN_RR, op::CMN_RS],
    [op::TST_RI, op::TST_RR, op::TST_RS],
    [op::MVN_I, op::MVN_R, op::MVN_RS],
];

/// Each access with an immediate offset and with a register offset.
pub(super) const ACCESSES: [[Opcode; 2]; 8] = [
    [op::LDR_RI, op::LDR_RR],
    [op::STR_RI, op::STR_RR],
    [op::LDRH_RI, op::LDRH_RR],
    [op::STRH_RI, op::STRH_RR],
    [op::LDRB_RI, op::LDRB_RR],
    [op::STRB_RI, op::STRB_RR],
    [op::LDRSH_RI, op::LDRSH_RR],
    [op::LDRSB_RI, op::LDRSB_RR],
];

impl Fitter<'_> {
    pub(super) fn expand(&mut self, inst: &Inst) -> Option<()> {
        let explicit = &inst.operands[..isa::row(inst.opcode).operands.len()];
        if let Some(&[immediate, register, _]) = FAMILIES.iter().find(|family| family.contains(&inst.opcode)) {
            return match *explicit {
                [_, Slot(_), _] => None,
                [ref rest @ .., Imm(value)] if inst.opcode == immediate => {
                    self.with_immediate(inst, register, rest, value)
                }
                [ref rest @ .., input, Imm(shift)] => {
                    let shifted = self.shifted(input, shift);
                    self.finish(inst, register, &[rest, &[shifted]].concat())
                }
                [to, kept, inverted] if register == op::ORN_RR => {
                    let inverted = self.compute(op::MVN_R, &[inverted]);
                    self.finish(inst, op::ORR_RR, &[to, kept, inverted])
                }
                _ => None,
            };
        }
        match (ACCESSES.iter().find(|access| access.contains(&inst.opcode)), explicit) {
            (Some(&[_, indexed]), &[value, Use(base), Imm(offset)]) => {
                let offset = self.constant(offset);
                self.finish(inst, indexed, &[value, Use(base), offset, Imm(0)])
            }
            (Some(_), &[value, base, index, Imm(scale @ 1..)]) => {
                let index = self.compute(op::LSL_RI, &[index, Imm(scale)]);
                self.finish(inst, inst.opcode, &[value, base, index, Imm(0)])
            }
            _ => self.expand_other(inst),
        }
    }

    fn shifted(&mut self, input: Operand, shift: i32) -> Operand {
        let (shift, amount) = Shift::unpack(shift);
        self.compute([op::LSL_RI, op::LSR_RI, op::ASR_RI, op::ROR_RI][shift as usize], &[input, Imm(amount as i32)])
    }

    fn with_immediate(&mut self, inst: &Inst, register_form: Opcode, rest: &[Operand], value: i32) -> Option<()> {
        // Negating these two would change the carry or the overflow.
        let opposite = isa::opposite(inst.opcode, value).filter(|_| value << 1 != 0);
        let is_usable = |&(opcode, value): &(Opcode, i32)| {
            self.mode == Mode::A32
                && self.subtarget.has_instruction(opcode)
                && self.mode.fits(opcode, rest.len(), value)
        };
        if let Some((opcode, value)) = opposite.filter(is_usable) {
            return self.finish(inst, opcode, &[rest, &[Imm(value)]].concat());
        }
        let low = value & 0xff << (value.trailing_zeros().min(24) & !1);
        match (inst.opcode, rest) {
            (op::ORN_RI, &[to, kept]) => self.finish(inst, op::ORR_RI, &[to, kept, Imm(!value)]),
            // Two steps need no register for the constant.
            (op::ADD_RI | op::SUB_RI, &[to, base])
                if !inst.flags.contains(InstFlags::SETS_FLAGS) && is_usable(&(inst.opcode, value - low)) =>
            {
                let partial = self.compute(inst.opcode, &[base, Imm(low)]);
                self.finish(inst, inst.opcode, &[to, partial, Imm(value - low)])
            }
            _ => {
                let value = self.constant(value);
                self.finish(inst, register_form, &[rest, &[value]].concat())
            }
        }
    }

    /// Ends `inst` by shifting `input` left and then right.
    pub(super) fn extract(
        &mut self,
        inst: &Inst,
        input: Operand,
        (lowest, width): (i32, i32),
        right: Opcode,
    ) -> Option<()> {
        let raised =
            if lowest + width == 32 { input } else { self.compute(op::LSL_RI, &[input, Imm(32 - lowest - width)]) };
        match width {
            32 => self.finish(inst, op::MOV_R, &[inst.operands[0], raised]),
            _ => self.finish(inst, right, &[inst.operands[0], raised, Imm(32 - width)]),
        }
    }

    fn expand_other(&mut self, inst: &Inst) -> Option<()> {
        let field = |lowest: i32, width: i32| ((u32::MAX >> (32 - width)) << lowest) as i32;
        match (inst.opcode, &inst.operands[..]) {
            (op::MOV_I, &[to, value, ..]) => self.finish(inst, op::CONST, &[to, value]),
            (op::ADDW, &[to, base, value, ..]) => self.finish(inst, op::ADD_RI, &[to, base, value]),
            (op::SUBW, &[to, base, value, ..]) => self.finish(inst, op::SUB_RI, &[to, base, value]),
            (op::UXTB, &[to, input, ..]) => self.finish(inst, op::AND_RI, &[to, input, Imm(0xff)]),
            (op::UXTH, &[_, input, ..]) => self.extract(inst, input, (0, 16), op::LSR_RI),
            (op::SXTB, &[_, input, ..]) => self.extract(inst, input, (0, 8), op::ASR_RI),
            (op::SXTH, &[_, input, ..]) => self.extract(inst, input, (0, 16), op::ASR_RI),
            (op::UBFX, &[_, input, Imm(lowest), Imm(width), ..]) => {
                self.extract(inst, input, (lowest, width), op::LSR_RI)
            }
            (op::SBFX, &[_, input, Imm(lowest), Imm(width), ..]) => {
                self.extract(inst, input, (lowest, width), op::ASR_RI)
            }
            (op::BFC, &[to, Imm(lowest), Imm(width), Tied(input, _)]) => {
                self.finish(inst, op::BIC_RI, &[to, Use(input), Imm(field(lowest, width))])
            }
            (op::BFI, &[to, source, Imm(lowest), Imm(width), Tied(input, _)]) => {
                let cleared = self.compute(op::BIC_RI, &[Use(input), Imm(field(lowest, width))]);
                let raised = self.compute(op::LSL_RI, &[source, Imm(32 - width)]);
                match 32 - width - lowest {
                    0 => self.finish(inst, op::ORR_RR, &[to, cleared, raised]),
                    back => self.finish(inst, op::ORR_RS, &[to, cleared, raised, Imm(Shift::Lsr.by(back as u32))]),
                }
            }
            (op::MLA | op::MLS, &[to, left, right, other, ..]) => {
                let product = self.compute(op::MUL, &[left, right]);
                self.finish(inst, if inst.opcode == op::MLA { op::ADD_RR } else { op::SUB_RR }, &[to, other, product])
            }
            (op::UXTAB | op::UXTAH | op::SXTAB | op::SXTAH, &[to, other, input, Imm(lowest), ..]) => {
                let opcode = if matches!(inst.opcode, op::UXTAB | op::UXTAH) { op::UBFX } else { op::SBFX };
                let width = if matches!(inst.opcode, op::UXTAB | op::SXTAB) { 8 } else { 16 };
                let extended = self.compute(opcode, &[input, Imm(lowest), Imm(width)]);
                self.finish(inst, op::ADD_RR, &[to, other, extended])
            }
            (op::SWITCH, &[index, table]) if self.mode == Mode::A32 => {
                self.finish(inst, op::BRANCH_TABLE, &[index, table])
            }
            (op::PLD | op::PLI, _) => Some(()),
            _ => None,
        }
    }
}
