//! Saves the registers that must be preserved, and places the slots below `rbp`. Outgoing arguments are at `rsp`.

use tinsmith::mir::{Inst, MachineFunction, Operand, PhysReg, SlotKind, Units};

use crate::isa::{self, RBP, RSP};

/// The return address and the caller's `rbp`.
const LINKAGE_BYTES: i32 = 16;
const STACK_ALIGN: u32 = 16;
const LARGEST_FRAME: u64 = 1 << 30;

pub fn lower(function: &mut MachineFunction) -> Result<(), String> {
    let (target, entry) = (function.target.clone(), function.entry());
    let written = function.insts().fold(Units::NONE, |all, inst| all | function.isa.effects(inst).1);
    let registers = (written & isa::CALLEE_SAVED).iter().map(|unit| PhysReg(unit as u8));
    let saved: Vec<_> = registers.map(|register| (register, function.frame.add(SlotKind::Spill, 8, 8))).collect();

    let (frame, mut depth, mut outgoing) = (&mut function.frame, 0_u64, 0);
    for (slot, data) in &frame.slots {
        frame.addresses[slot] = Some(match data.kind {
            SlotKind::Incoming(offset) => (RBP, LINKAGE_BYTES + offset),
            SlotKind::Outgoing => {
                outgoing = data.size.into();
                (RSP, 0)
            }
            SlotKind::Local | SlotKind::Spill | SlotKind::Guard => {
                depth = (depth + u64::from(data.size)).next_multiple_of(data.align.into());
                (RBP, (depth as i32).wrapping_neg())
            }
        });
    }
    let size = (depth + outgoing).next_multiple_of(STACK_ALIGN.into());
    if frame.max_align() > STACK_ALIGN || size > LARGEST_FRAME {
        return Err(format!("unsupported frame aligned to more than {STACK_ALIGN} bytes, or larger than 1 GiB"));
    }
    frame.size = size as u32 + LINKAGE_BYTES as u32;

    let saves = saved.iter().map(|&(register, slot)| target.spill(slot, register));
    function[entry].insts.splice(..0, [Inst::new(isa::ENTER, &[Operand::Imm(size as i32)])].into_iter().chain(saves));
    for block in function.blocks.values_mut() {
        if let Some(mut exit) = block.insts.pop_if(|last| last.opcode == isa::RETURN) {
            exit.operands.push(Operand::uses(isa::CALLEE_SAVED));
            block.insts.extend(saved.iter().map(|&(register, slot)| target.reload(register, slot)).chain([exit]));
        }
        for inst in &mut block.insts {
            if let [_, Operand::Slot(slot), Operand::Imm(extra)] = inst.operands[..]
                && let Some((base, offset)) = function.frame.addresses[slot]
            {
                (inst.operands[1], inst.operands[2]) = (Operand::read(base), Operand::Imm(offset.wrapping_add(extra)));
            }
        }
    }
    Ok(())
}
