//! Halves the spill slots that only ever hold 32-bit values. It is for a frame that would not otherwise fit, because the
//! verifier knows less about what comes back from a narrow slot.

use cranelift_entity::{EntitySet, SecondaryMap};
use tinsmith_mir::{Block, Inst, MachineFunction, Operand, Slot, SlotKind, Units};

use crate::isa::{self, ISA};

/// Runs the pass, after allocation.
pub fn narrow_spills(function: &mut MachineFunction) {
    let spill_slot = |inst: &Inst| match inst.operands[..] {
        [_, Operand::Slot(slot), ..] => (function.frame.slots[slot].kind == SlotKind::Spill).then_some(slot),
        _ => None,
    };
    // What may have a bit in its upper half: slots, and registers on entry to each block. Both only grow.
    let (mut wide_slots, mut entering) = (EntitySet::<Slot>::new(), SecondaryMap::<Block, Units>::new());
    entering[function.entry()] = Units::ALL;
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for &block in &function.layout {
            let mut wide = entering[block];
            for inst in &function[block].insts {
                let (reads, writes) = ISA.effects(inst);
                let is_wide = match (inst.opcode, spill_slot(inst)) {
                    (isa::STXD | isa::STXW, Some(slot)) => {
                        has_grown |= reads.intersects(wide) && wide_slots.insert(slot);
                        continue;
                    }
                    (_, Some(slot)) => wide_slots.contains(slot),
                    (isa::COPY, _) => reads.intersects(wide),
                    _ => !clears_upper_half(inst),
                };
                wide = if is_wide { wide | writes } else { wide - writes };
            }
            for next in function.successors(block) {
                has_grown |= !entering[next].contains(wide);
                entering[next] |= wide;
            }
        }
    }

    for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
        if let [_, Operand::Slot(slot), ..] = inst.operands[..]
            && let data = &mut function.frame.slots[slot]
            && data.kind == SlotKind::Spill
            && matches!(inst.opcode, isa::STXD | isa::LDXD)
            && !wide_slots.contains(slot)
        {
            (data.size, data.align) = (4, 4);
            inst.opcode = if inst.opcode == isa::STXD { isa::STXW } else { isa::LDXW };
        }
    }
}

fn clears_upper_half(inst: &Inst) -> bool {
    let is_small = inst.opcode == isa::MOV.form(true, true) && inst.operands[1].imm().is_some_and(|value| value >= 0);
    is_small || isa::is_narrow(inst)
}
