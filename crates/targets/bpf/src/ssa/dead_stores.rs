//! Removes stores to the stack whose bytes nothing reads before they are written again or the function ends.
//!
//! By now block copies and fills are single stores, so this finds what the optimiser cannot: the parts of a cleared
//! struct that its fields then cover. One walk goes backwards through the layout, and takes everything to be needed
//! along a back edge.

use cranelift_entity::SecondaryMap;
use tinsmith_ir::collections::sized;
use tinsmith_mir::Operand::{self, Imm};
use tinsmith_mir::{Block, Inst, InstFlags, MachineFunction, Props, Slot};

use crate::isa::{self, IMMEDIATE_STORES, ISA, LOADS, STORES};

/// How many groups of 64 bytes are followed. Stores to later slots all stay.
const WORDS: usize = 8;

/// A bit for each byte that nothing will read.
type Unread = [u64; WORDS];

/// Runs the pass.
pub fn remove_dead_stores(function: &mut MachineFunction) -> usize {
    if function.frame.slots.is_empty() {
        return 0;
    }
    let bytes = Bytes::of(function);
    let (mut entries, mut removed) = (sized::<Block, Unread>(function.blocks.len()), 0);
    for position in (0..function.layout.len()).rev() {
        let (block, mut unread) = (function.layout[position], [u64::MAX; WORDS]);
        function.successors(block).for_each(|successor| keep_only(&mut unread, &entries[successor]));
        let insts = &mut function[block].insts;
        let before = insts.len();
        insts.reverse();
        insts.retain(|inst| bytes.is_needed(inst, &mut unread));
        insts.reverse();
        removed += before - insts.len();
        entries[block] = unread;
    }
    if removed > 0 {
        super::remove_unused_numbers(function);
    }
    removed
}

fn keep_only(unread: &mut Unread, kept: &Unread) {
    unread.iter_mut().zip(kept).for_each(|(word, kept)| *word &= kept);
}

/// The numbers of the bytes of the slots.
struct Bytes {
    /// The number of the first byte of each slot that is followed, and its size.
    slots: SecondaryMap<Slot, Option<(u32, u32)>>,
    /// Those of the slots whose addresses are never taken.
    private: Unread,
}

impl Bytes {
    fn of(function: &MachineFunction) -> Self {
        let mut is_exposed = SecondaryMap::<Slot, bool>::new();
        for inst in function.insts() {
            if let (isa::FRAME_ADDRESS, &[_, Operand::Slot(slot), _]) = (inst.opcode, &inst.operands[..]) {
                is_exposed[slot] = true;
            }
        }
        let (mut bytes, mut end) = (Self { slots: SecondaryMap::new(), private: [0; WORDS] }, 0);
        for (slot, data) in function.frame.slots.iter() {
            if data.size <= 64 * WORDS as u32 - end {
                bytes.slots[slot] = Some((end, data.size));
                let private = (end..end + data.size).filter(|_| !is_exposed[slot]);
                private.for_each(|byte| bytes.private[byte as usize / 64] |= 1 << (byte % 64));
                end += data.size.next_multiple_of(8);
            }
        }
        bytes
    }

    /// The word and the bits of a plain access of `slot`, if it is aligned and inside.
    fn touched(&self, inst: &Inst, slot: Slot, offset: i32) -> Option<(usize, u64)> {
        let size_in = |opcodes: &[_; 4]| opcodes.iter().position(|&opcode| opcode == inst.opcode);
        let size = 1_u32 << [LOADS, STORES, IMMEDIATE_STORES].iter().find_map(size_in)?;
        let (start, length) = self.slots[slot]?;
        let first = start + u32::try_from(offset).ok().filter(|&it| it % size == 0 && it + size <= length)?;
        Some((first as usize / 64, ((1 << size) - 1) << (first % 64)))
    }

    /// Takes `unread` from after `inst` to before it, and says whether that must stay.
    fn is_needed(&self, inst: &Inst, unread: &mut Unread) -> bool {
        match inst.operands[..] {
            _ if inst.opcode == isa::FRAME_ADDRESS => {}
            [_, Operand::Slot(slot), Imm(offset), ..] => match self.touched(inst, slot, offset) {
                Some((word, bits)) if ISA.is(inst, Props::LOAD) => unread[word] &= !bits,
                Some((word, bits)) => {
                    let is_dead = unread[word] & bits == bits && !inst.flags.contains(InstFlags::VOLATILE);
                    unread[word] |= bits;
                    return !is_dead;
                }
                None if ISA.is(inst, Props::LOAD) => *unread = [0; WORDS],
                None => {}
            },
            // Assembly may find anything from r10.
            [Operand::Assembly(_), ..] => *unread = [0; WORDS],
            _ if ISA.is(inst, Props::LOAD | Props::CALL | Props::SIDE_EFFECT) => keep_only(unread, &self.private),
            _ => {}
        }
        true
    }
}
