//! Decides which registers are saved and where each slot goes.

use std::cmp::Reverse;

use cranelift_entity::SecondaryMap;
use tinsmith_mir::{Block, Frame, MachineFunction, Operand, PhysReg, Props, SizeMode, Slot, SlotKind, Units};

use super::{Pointers, STACK_ALIGN};
use crate::isa::{op, reg};

/// The furthest that a 16-bit instruction reaches from the stack pointer.
const SHORT_REACH: u64 = 1020;
/// Offsets are signed 32-bit numbers; this leaves room for the saved registers.
const MAX_FRAME_BYTES: u64 = (1 << 31) - (1 << 16);

const LINK: Units = reg::units(reg::LR);

pub struct Layout {
    pub pointers: Pointers,
    pub argument_save_bytes: u32,
    /// The core registers of the first push.
    pub pushed: Units,
    /// The core registers of a second push, which keeps r7 and lr adjacent in the first.
    pub pushed_later: Units,
    /// A run of double registers.
    pub pushed_vfp: Units,
    /// From the stack pointer up to the saved registers, before any realignment.
    pub local_bytes: u32,
    pub outgoing_bytes: u32,
    pub align: u32,
    /// The most bytes of locals that extra registers in a push or pop may stand for.
    pub foldable_bytes: u32,
    /// From the stack pointer, for locals and spills.
    offsets: SecondaryMap<Slot, u32>,
}

impl Layout {
    pub fn plan(function: &MachineFunction, has_frame: impl Fn(Block) -> bool) -> Result<Self, String> {
        let (isa, frame) = (function.isa, &function.frame);
        let (mut written, mut calls, mut returns) = (Units::NONE, false, false);
        let mut uses = SecondaryMap::<Slot, u32>::with_capacity(frame.slots.len());
        for inst in function.layout.iter().filter(|&&block| has_frame(block)).flat_map(|&block| &function[block].insts)
        {
            written |= isa.effects(inst).1;
            calls |= isa.is(inst, Props::CALL) && !isa.is(inst, Props::RETURN);
            returns |= inst.opcode == op::RET;
            for operand in &inst.operands {
                if let Operand::Slot(slot) = *operand {
                    uses[slot] += 1;
                }
            }
        }
        let outgoing = frame.slots.values().find(|slot| slot.kind == SlotKind::Outgoing).map_or(0, |slot| slot.size);
        let outgoing_bytes = outgoing.next_multiple_of(if frame.has_dynamic_allocation { STACK_ALIGN } else { 4 });
        let (offsets, slot_bytes) = place_slots(frame, &uses, outgoing_bytes)?;

        let pointers = Pointers::of(frame);
        let foldable_bytes = if function.size_mode == SizeMode::Speed { 4 } else { 16 };
        let mut core = written & reg::CORE & (reg::CALLEE_SAVED | LINK);
        if pointers.has_frame_pointer {
            core |= reg::units(reg::FP) | LINK;
        }
        if pointers.has_base_pointer {
            core |= reg::units(reg::BP);
        }
        // With lr saved, the pop is also the return.
        let would_pop = !core.is_empty() || (1..=foldable_bytes).contains(&slot_bytes);
        if calls || frame.takes_return_address || (would_pop && returns && frame.argument_save_bytes == 0) {
            core |= LINK;
        }
        let vfp = written & reg::VFP & reg::CALLEE_SAVED;
        let pushed_vfp = match (vfp.iter().next(), vfp.iter().last()) {
            (Some(first), Some(last)) => Units::span(first as u32 & !1, (last as u32 | 1) + 1 - (first as u32 & !1)),
            _ => Units::NONE,
        };

        let argument_save_bytes = frame.argument_save_bytes.next_multiple_of(4);
        let needs_alignment = calls
            || pointers.is_variable
            || frame
                .slots
                .iter()
                .any(|(slot, data)| uses[slot] > 0 && data.align > 4 && !matches!(data.kind, SlotKind::Incoming(_)));
        let mut local_bytes = slot_bytes;
        if needs_alignment && !(argument_save_bytes + 4 * core.count() + slot_bytes).is_multiple_of(STACK_ALIGN) {
            let candidates = if (reg::LOW | LINK).contains(core) { reg::LOW } else { reg::CORE };
            let spare = (candidates & reg::CALLEE_SAVED) - core - function.target.reserved(function);
            match reg::each(spare).next().filter(|_| slot_bytes == 0) {
                Some(register) => core |= reg::units(register),
                None => local_bytes += 4,
            }
        }
        let pushed_later = if pointers.has_frame_pointer { core - reg::LOW - LINK } else { Units::NONE };
        Ok(Self {
            pointers,
            argument_save_bytes,
            pushed: core - pushed_later,
            pushed_later,
            pushed_vfp,
            local_bytes,
            outgoing_bytes,
            align: frame.max_align(),
            foldable_bytes,
            offsets,
        })
    }

    /// The bytes from the stack pointer on entry to the one in the body, before any realignment.
    pub fn size(&self) -> u32 {
        self.argument_save_bytes + self.saved().count() * 4 + self.local_bytes
    }

    pub fn saved(&self) -> Units {
        self.pushed | self.pushed_later | self.pushed_vfp
    }

    /// The bytes from the stack pointer on entry down to the frame pointer.
    pub fn frame_pointer_depth(&self) -> u32 {
        self.argument_save_bytes + 8
    }

    /// A base register and an offset for the place `offset` bytes from the stack pointer on entry.
    pub fn entry_relative(&self, offset: i32) -> (PhysReg, i32) {
        match self.pointers.is_variable {
            true => (reg::FP, offset.wrapping_add(self.frame_pointer_depth() as i32)),
            false => (reg::SP, offset.wrapping_add(self.size() as i32)),
        }
    }

    /// A base register and an offset for `slot`.
    pub fn address(&self, frame: &Frame, slot: Slot) -> (PhysReg, i32) {
        let offset = self.offsets[slot] as i32;
        match frame.slots[slot].kind {
            SlotKind::Outgoing => (reg::SP, 0),
            SlotKind::Incoming(offset) => self.entry_relative(offset),
            _ if self.pointers.has_base_pointer => (reg::BP, offset),
            _ if frame.has_dynamic_allocation => self.entry_relative(offset - self.size() as i32),
            _ => (reg::SP, offset),
        }
    }
}

/// The offset of each used local and spill above `start`, and the end of the last as a multiple of 4.
fn place_slots(
    frame: &Frame,
    uses: &SecondaryMap<Slot, u32>,
    start: u32,
) -> Result<(SecondaryMap<Slot, u32>, u32), String> {
    let needs_space =
        |&slot: &Slot| uses[slot] > 0 && matches!(frame.slots[slot].kind, SlotKind::Local | SlotKind::Spill);
    let mut slots: Vec<_> = frame.slots.keys().filter(needs_space).collect();
    slots.sort_by_key(|&slot| Reverse((u64::from(uses[slot]) << 32) / u64::from(frame.slots[slot].size.max(1))));
    // Among the slots that are all in reach, order is free, so choose the one that wastes no space.
    let mut reach = u64::from(start);
    let near = slots.iter().take_while(|&&slot| {
        reach += u64::from(frame.slots[slot].size);
        reach <= SHORT_REACH
    });
    let near = near.count();
    slots[..near].sort_by_key(|&slot| (Reverse(frame.slots[slot].align), slot));

    let (mut offsets, mut end) = (SecondaryMap::with_capacity(frame.slots.len()), u64::from(start));
    for slot in slots {
        let offset = end.next_multiple_of(frame.slots[slot].align.into());
        offsets[slot] = offset as u32;
        end = offset + u64::from(frame.slots[slot].size.max(1));
    }
    if end > MAX_FRAME_BYTES {
        return Err(format!("the stack frame needs {end} bytes, and the limit is {MAX_FRAME_BYTES}"));
    }
    Ok((offsets, end.next_multiple_of(4) as u32))
}
