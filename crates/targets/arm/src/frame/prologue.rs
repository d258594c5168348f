//! Builds the prologue and the epilogues. Once lr is saved it serves as their scratch register.

use tinsmith_mir::{Block, Inst, InstFlags, MachineFunction, Operand, Props, Units};

use super::{Layout, add_offset, addition_steps, align_down};
use crate::isa::{self, op, reg};

const LINK: Units = reg::units(reg::LR);
const ARGUMENTS: Units = Units::span(0, 4);

/// Pushes core registers.
pub fn push(set: Units) -> Inst {
    let mut inst = Inst::new(op::PUSH, &[Operand::uses(set)]);
    match reg::each(set).next() {
        Some(only) if !isa::narrow(&mut inst, false) && set.count() == 1 => {
            let sp = Operand::Tied(reg::SP.into(), 1);
            Inst::new(op::STR_PRE, &[Operand::read(only), Operand::write(reg::SP), Operand::Imm(-4), sp])
        }
        _ => inst,
    }
}

/// Pops core registers, and returns if pc is among them.
pub fn pop(set: Units) -> Inst {
    let opcode = if set.contains(reg::units(reg::PC)) { op::POP_RET } else { op::POP };
    let mut inst = Inst::new(opcode, &[Operand::defs(set)]);
    match reg::each(set).next() {
        Some(only) if !isa::narrow(&mut inst, false) && set.count() == 1 => {
            let sp = Operand::Tied(reg::SP.into(), 1);
            Inst::new(op::LDR_POST, &[Operand::write(only), Operand::write(reg::SP), Operand::Imm(4), sp])
        }
        _ => inst,
    }
}

fn adjust_sp(out: &mut Vec<Inst>, amount: i32) {
    let steps = addition_steps(amount, [op::ADD_SP, op::ADDW_SP, op::SUB_SP, op::SUBW_SP]);
    out.extend(steps.map(|(opcode, step)| Inst::new(opcode, &[step])));
}

/// The registers of `candidates` that stand for the locals in the push or pop next to them, if there are enough.
fn padding_registers(layout: &Layout, candidates: Units) -> Option<Units> {
    let count = layout.local_bytes / 4;
    let is_adjacent = !layout.pushed.is_empty() && (layout.pushed_later | layout.pushed_vfp).is_empty();
    let unused = candidates.count().checked_sub(count)?;
    (is_adjacent && !layout.pointers.is_variable && layout.local_bytes <= layout.foldable_bytes).then(|| {
        reg::each(candidates).skip(unused as usize).fold(Units::NONE, |set, register| set | reg::units(register))
    })
}

pub fn prologue(layout: &Layout) -> Vec<Inst> {
    let mut out = Vec::new();
    adjust_sp(&mut out, -(layout.argument_save_bytes as i32));
    let padding = padding_registers(layout, ARGUMENTS);
    let pushed = layout.pushed | padding.unwrap_or_default();
    if !pushed.is_empty() {
        out.push(push(pushed));
    }
    if layout.pointers.has_frame_pointer {
        add_offset(&mut out, reg::FP, reg::SP, 4 * pushed.count() as i32 - 8);
    }
    if !layout.pushed_later.is_empty() {
        out.push(push(layout.pushed_later));
    }
    if !layout.pushed_vfp.is_empty() {
        out.push(Inst::new(op::VPUSH, &[Operand::uses(layout.pushed_vfp)]));
    }
    if layout.pointers.realigns {
        add_offset(&mut out, reg::LR, reg::SP, -(layout.local_bytes as i32));
        out.push(align_down(reg::LR, layout.align));
        out.push(Inst::new(op::SET_SP, &[Operand::read(reg::LR)]));
    } else if padding.is_none() {
        adjust_sp(&mut out, -(layout.local_bytes as i32));
    }
    if layout.pointers.has_base_pointer {
        add_offset(&mut out, reg::BP, reg::SP, 0);
    }
    // Unwinding tables describe one prologue.
    out.iter_mut().for_each(|inst| inst.flags |= InstFlags::FRAME | InstFlags::UNIQUE);
    out
}

/// If `block` leaves the function, undoes the frame that it has, and makes it read what the caller relies on.
pub fn finish_return(function: &mut MachineFunction, block: Block, layout: Option<&Layout>) {
    let isa = function.isa;
    let out = &mut function[block].insts;
    let Some(mut exit) = out.pop_if(|last| isa.is(last, Props::RETURN)) else { return };
    let mut preserved = reg::CALLEE_SAVED | LINK;
    if let Some(layout) = layout {
        let first = out.len();
        let padding = padding_registers(layout, ARGUMENTS - isa.effects(&exit).0);
        if padding.is_none() {
            release_locals(out, layout);
        }
        if !layout.pushed_vfp.is_empty() {
            out.push(Inst::new(op::VPOP, &[Operand::defs(layout.pushed_vfp)]));
        }
        if !layout.pushed_later.is_empty() {
            out.push(pop(layout.pushed_later));
        }
        let popped = layout.pushed | padding.unwrap_or_default();
        if exit.opcode == op::RET && popped.contains(LINK) && layout.argument_save_bytes == 0 {
            let mut merged = pop((popped - LINK) | reg::units(reg::PC)).at(exit.origin);
            merged.operands.extend(exit.operands);
            exit = merged;
            preserved -= popped;
        } else if !popped.is_empty() {
            out.push(pop(popped));
        }
        adjust_sp(out, layout.argument_save_bytes as i32);
        out[first..].iter_mut().for_each(|inst| inst.flags |= InstFlags::FRAME);
    }
    exit.operands.push(Operand::uses(preserved));
    out.push(exit);
}

/// Moves the stack pointer up to the saved registers.
fn release_locals(out: &mut Vec<Inst>, layout: &Layout) {
    if !layout.pointers.is_variable {
        return adjust_sp(out, layout.local_bytes as i32);
    }
    // In one step, because an interrupt may overwrite whatever is below the stack pointer.
    let below_frame_pointer = layout.size() - layout.local_bytes - layout.frame_pointer_depth();
    let source = if below_frame_pointer == 0 { reg::FP } else { reg::LR };
    add_offset(out, source, reg::FP, -(below_frame_pointer as i32));
    out.push(Inst::new(op::SET_SP, &[Operand::read(source)]));
}
