//! Address arithmetic on physical registers, in each instruction set.

use tinsmith_mir::Operand::{self, Imm, Tied};
use tinsmith_mir::{Inst, InstFlags, Opcode, PhysReg};

use crate::isa::{Mode, op, reg};

/// The most bytes that one Thumb-1 instruction moves the stack pointer by.
const SHORT_STEP: u32 = 508;
/// In Thumb-1, a larger change of the stack pointer goes through a register.
pub const MOST_STEPPED_BYTES: u32 = 3 * SHORT_STEP;

/// Splits an addition of `amount` into steps, each with the one of `opcodes` (`add`, `addw`, `sub`, `subw`) that
/// holds it.
fn steps(mode: Mode, amount: i32, opcodes: [Opcode; 4]) -> impl Iterator<Item = (Opcode, Operand)> {
    let (mut rest, opcodes) =
        (amount.unsigned_abs(), if amount < 0 { [opcodes[2], opcodes[3]] } else { [opcodes[0], opcodes[1]] });
    std::iter::from_fn(move || {
        let step = match (mode, rest) {
            (_, 0) => return None,
            (Mode::Thumb1, _) => rest.min(SHORT_STEP),
            (Mode::Thumb2, ..4096) => rest,
            _ => rest & 0xff00_0000 >> (rest.leading_zeros() & !1),
        };
        rest -= step;
        let needs_plain_form = mode == Mode::Thumb2 && !mode.fits(op::ADD_RI, 2, step as i32);
        Some((opcodes[usize::from(needs_plain_form)], Imm(step as i32)))
    })
}

/// Appends instructions that add `amount` to the stack pointer. They leave the flags alone.
pub fn adjust_sp(out: &mut Vec<Inst>, mode: Mode, amount: i32, scratch: PhysReg) {
    if mode == Mode::Thumb1 && amount.unsigned_abs() > MOST_STEPPED_BYTES {
        out.push(Inst::new(op::CONST, &[Operand::write(scratch), Imm(amount)]));
        return out.push(Inst::new(op::ADD_SP_R, &[Operand::read(scratch), Imm(amount)]));
    }
    let steps = steps(mode, amount, [op::ADD_SP, op::ADDW_SP, op::SUB_SP, op::SUBW_SP]);
    out.extend(steps.map(|(opcode, step)| Inst::new(opcode, &[step])));
}

/// Appends instructions that set `to` to `from + amount`. They leave the flags alone, unless in Thumb-1 the two
/// registers are the same.
pub fn add_offset(out: &mut Vec<Inst>, mode: Mode, to: PhysReg, mut from: PhysReg, amount: i32) {
    let (result, tied) = (Operand::write(to), Tied(to.into(), 0));
    match (mode, amount) {
        (_, 0) if from == to => {}
        (_, 0) if from == reg::SP => out.push(Inst::new(op::GET_SP, &[result])),
        (_, 0) => out.push(Inst::new(op::MOV_R, &[result, Operand::read(from)])),
        (Mode::Thumb1, _) if from == to => {
            let (opcode, size) = (if amount < 0 { op::SUB_RI8_N } else { op::ADD_RI8_N }, amount.unsigned_abs());
            let steps = (0..size).step_by(255).map(|done| Imm((size - done).min(255) as i32));
            out.extend(steps.map(|step| Inst::new(opcode, &[result, tied, step]).with(InstFlags::SETS_FLAGS)));
        }
        (Mode::Thumb1, _) if from == reg::SP && crate::isa::fits(op::ADD_RSP_N, 2, amount) => {
            out.push(Inst::new(op::ADD_RSP_N, &[result, Operand::read(from), Imm(amount)]));
        }
        (Mode::Thumb1, _) => {
            out.push(Inst::new(op::CONST, &[result, Imm(amount)]));
            out.push(match from {
                reg::SP => Inst::new(op::ADD_FROM_SP, &[result, tied]),
                _ => Inst::new(op::ADD_HI_N, &[result, tied, Operand::read(from)]),
            });
        }
        _ => {
            for (opcode, step) in steps(mode, amount, [op::ADD_RI, op::ADDW, op::SUB_RI, op::SUBW]) {
                out.push(Inst::new(opcode, &[result, Operand::read(std::mem::replace(&mut from, to)), step]));
            }
        }
    }
}

/// Appends instructions that round `register` down to a multiple of `align`. In Thumb-1 they set the flags.
pub fn align_down(out: &mut Vec<Inst>, mode: Mode, register: PhysReg, align: u32) {
    let (result, input, bits) = (Operand::write(register), Operand::read(register), Imm(align.ilog2() as i32));
    match mode {
        Mode::Thumb2 => out.push(Inst::new(op::BFC, &[result, Imm(0), bits, Tied(register.into(), 0)])),
        Mode::A32 if align <= 256 => out.push(Inst::new(op::BIC_RI, &[result, input, Imm(align as i32 - 1)])),
        Mode::A32 => out.extend([op::LSR_RI, op::LSL_RI].map(|shift| Inst::new(shift, &[result, input, bits]))),
        Mode::Thumb1 => {
            out.extend(
                [op::LSR_RI_N, op::LSL_RI_N]
                    .map(|shift| Inst::new(shift, &[result, input, bits]).with(InstFlags::SETS_FLAGS)),
            );
        }
    }
}
