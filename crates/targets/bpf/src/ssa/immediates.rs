//! Stores constants without a register, and joins those that fill neighbouring bytes of the stack.
//!
//! Every kernel has the instruction, but old verifiers refuse it on a context and forget its value on the stack. The
//! second matters only if the program loads the value again.
//!
//! Constants that are loaded again are joined too, and stored through a register. The verifier keeps one number for
//! each 8 bytes of stack, and forgets it at a second store to any of them.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use tinsmith_codegen::MachineUnit;
use tinsmith_ir::collections::sized;
use tinsmith_ir::sign_extend;
use tinsmith_mc::Endianness;
use tinsmith_mir::Operand::{self, Def, Imm, Use};
use tinsmith_mir::{Frame, Inst, InstFlags, MachineFunction, Props, Reg, Slot, VReg};

use super::pointers::{Pointers, Reach};
use crate::isa::{self, IMMEDIATE_STORES, ISA, STORES};
use crate::{Subtarget, loading};

/// How far back the store beside another is looked for.
const WINDOW: usize = 12;

/// For each slot, a bit for each 8 bytes that the program may load. The bits of a large slot are reused.
struct Loaded(SecondaryMap<Slot, u64>);

impl Loaded {
    fn of(unit: &MachineUnit<'_>) -> Self {
        let function = &unit.function;
        let (mut words, mut pointees) = (SecondaryMap::new(), SecondaryMap::<VReg, PackedOption<Slot>>::new());
        for inst in function.insts() {
            match inst.operands[..] {
                [Def(to), Operand::Slot(slot), _] if inst.opcode == isa::FRAME_ADDRESS => {
                    to.as_virtual().into_iter().for_each(|to| pointees[to] = slot.into());
                }
                [_, Operand::Slot(slot), Imm(offset), ..] if ISA.is(inst, Props::LOAD) => {
                    words[slot] |= Self::bit(offset)
                }
                _ => {}
            }
        }
        for &block in &function.layout {
            // Whether the next call runs no BPF code, which could load what its arguments point to.
            let mut is_opaque = false;
            for inst in function[block].insts.iter().rev() {
                if ISA.is(inst, Props::CALL) {
                    is_opaque = !loading::may_run_bpf(unit.module, function, inst);
                } else if is_opaque && inst.defs().any(|to| to.as_physical().is_some()) {
                    continue;
                }
                if let (isa::FRAME_ADDRESS, &[Def(to), Operand::Slot(slot), _]) = (inst.opcode, &inst.operands[..]) {
                    words[slot] |= if to.as_physical().is_some() { u64::MAX } else { 0 };
                }
                let used = inst.uses().filter_map(|register| pointees[register.as_virtual()?].expand());
                used.for_each(|slot| words[slot] = u64::MAX);
            }
        }
        Self(words)
    }

    fn bit(offset: i32) -> u64 {
        1_u64.rotate_left((offset >> 3) as u32)
    }

    fn contains(&self, slot: Slot, offset: i32) -> bool {
        self.0[slot] & Self::bit(offset) != 0
    }
}

/// Runs the pass.
pub fn store_immediates(unit: &mut MachineUnit<'_>) -> usize {
    let mut numbers = sized::<VReg, Option<i64>>(unit.function.classes.len());
    unit.function.insts().filter_map(super::as_number).for_each(|(register, number)| numbers[register] = Some(number));
    let (pointers, loaded, function) = (Pointers::of(unit), Loaded::of(unit), &mut unit.function);
    let mut changes = 0;
    for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
        if let Some(size) = STORES.iter().position(|&store| store == inst.opcode)
            && let [Use(data), base, offset, ..] = inst.operands[..]
            && let Some(number) = data.as_virtual().and_then(|data| numbers[data])
            && let Ok(number) = i32::try_from(sign_extend(number as u64, 8 << size))
            && match (base, offset) {
                (Operand::Slot(slot), Imm(offset)) => !loaded.contains(slot, offset),
                _ => base.used().is_some_and(|base| pointers.reach(base) == Reach::Ordinary),
            }
        {
            (inst.opcode, inst.operands[0]) = (IMMEDIATE_STORES[size], Imm(number));
            changes += 1;
        }
    }
    let joiner = Joiner { frame: &function.frame, loaded: &loaded, numbers, endian: Subtarget::of(function).endian };
    let joined = function.blocks.values_mut().map(|block| joiner.join_all(&mut block.insts)).sum::<usize>();
    if joined > 0 {
        finish_joined(function, &loaded);
    }
    if changes + joined > 0 {
        super::remove_unused_numbers(function);
    }
    changes + joined + split_long_constants(function, &loaded)
}

/// Stores a 64-bit constant as two immediates, which takes two slots instead of three, if nothing else needs it.
fn split_long_constants(function: &mut MachineFunction, loaded: &Loaded) -> usize {
    let as_long = |inst: &Inst| match inst.operands[..] {
        [Def(to), Imm(low), Imm(high)] if inst.opcode == isa::LD_IMM64 => Some((to, [low, high])),
        _ => None,
    };
    let mut longs: FxHashMap<Reg, [i32; 2]> = function.insts().filter_map(as_long).collect();
    if longs.is_empty() {
        return 0;
    }
    let mut is_used = FxHashSet::default();
    for inst in function.insts() {
        let is_splittable = inst.opcode == isa::STXD
            && !inst.flags.contains(InstFlags::VOLATILE)
            && matches!(inst.operands[..], [_, Operand::Slot(slot), Imm(offset)] if !loaded.contains(slot, offset));
        for register in inst.uses() {
            if longs.contains_key(&register) && !(is_splittable && is_used.insert(register)) {
                longs.remove(&register);
            }
        }
    }
    longs.retain(|register, _| register.as_virtual().is_some() && is_used.contains(register));
    let offsets = if Subtarget::of(function).endian == Endianness::Little { [0, 4] } else { [4, 0] };
    for block in function.blocks.values_mut().filter(|_| !longs.is_empty()) {
        for inst in std::mem::take(&mut block.insts) {
            match inst.operands[..] {
                [Def(to), ..] if longs.contains_key(&to) => {}
                [Use(data), slot, Imm(start)] if let Some(halves) = longs.get(&data) => {
                    block.insts.extend(halves.iter().zip(offsets).map(|(&half, offset)| Inst {
                        opcode: isa::STW,
                        operands: SmallVec::from_slice(&[Imm(half), slot, Imm(start.wrapping_add(offset))]),
                        ..inst.clone()
                    }));
                }
                _ => block.insts.push(inst),
            }
        }
    }
    longs.len()
}

/// Gives each joined store its final form. Until now it has had the upper half of its number as a last operand.
fn finish_joined(function: &mut MachineFunction, loaded: &Loaded) {
    let is_always_immediate = Subtarget::of(function).store_immediate;
    for index in 0..function.layout.len() {
        let block = function.layout[index];
        for mut inst in std::mem::take(&mut function[block].insts) {
            if let [Imm(low), Operand::Slot(slot), Imm(offset), Imm(high)] = inst.operands[..]
                && let Some(size) = IMMEDIATE_STORES.iter().position(|&store| store == inst.opcode)
            {
                inst.operands.pop();
                let fits = high == low >> 31;
                if !fits || (loaded.contains(slot, offset) && !is_always_immediate) {
                    let register = Reg::from(function.new_vreg(isa::GPR));
                    let set = match high {
                        _ if fits || high == 0 => Inst::new(isa::MOV.form(fits, true), &[Def(register), Imm(low)]),
                        _ => Inst::new(isa::LD_IMM64, &[Def(register), Imm(low), Imm(high)]),
                    };
                    function[block].insts.push(set.at(inst.origin));
                    (inst.opcode, inst.operands[0]) = (STORES[size], Use(register));
                }
            }
            function[block].insts.push(inst);
        }
    }
}

/// A store of a constant to the stack.
#[derive(Clone, Copy)]
struct Store {
    slot: Slot,
    offset: i32,
    bytes: u32,
    number: i64,
}

struct Joiner<'a> {
    frame: &'a Frame,
    loaded: &'a Loaded,
    numbers: SecondaryMap<VReg, Option<i64>>,
    endian: Endianness,
}

impl Joiner<'_> {
    fn as_store(&self, inst: &Inst) -> Option<Store> {
        let [data, Operand::Slot(slot), Imm(offset), ..] = inst.operands[..] else { return None };
        let (opcodes, number) = match (data, &inst.operands[3..]) {
            (Imm(number), []) => (&IMMEDIATE_STORES, number.into()),
            (Imm(low), &[Imm(high)]) => (&IMMEDIATE_STORES, i64::from(high) << 32 | i64::from(low as u32)),
            (Use(register), []) => (&STORES, self.numbers[register.as_virtual()?]?),
            _ => return None,
        };
        let bytes = 1 << opcodes.iter().position(|&store| store == inst.opcode)?;
        (!inst.flags.contains(InstFlags::VOLATILE)).then_some(Store { slot, offset, bytes, number })
    }

    /// The one store that does the work of two, if they are the halves of an aligned place.
    fn join(&self, a: Store, b: Store) -> Option<Store> {
        let (first, second) = if a.offset < b.offset { (a, b) } else { (b, a) };
        let (low, high) = if self.endian == Endianness::Little { (first, second) } else { (second, first) };
        let (bytes, bits) = (2 * a.bytes, 8 * a.bytes);
        let fits = (a.slot, a.bytes) == (b.slot, b.bytes)
            && bytes <= self.frame.slots[a.slot].align.min(8)
            && first.offset % bytes as i32 == 0
            && first.offset.checked_add_unsigned(a.bytes) == Some(second.offset);
        let number = fits.then(|| (high.number as u64) << bits | tinsmith_ir::truncate(low.number as u64, bits))?;
        let number = sign_extend(number, 2 * bits);
        // A long constant takes more slots than two stores of immediates.
        let pays = i32::try_from(number).is_ok() || self.loaded.contains(first.slot, first.offset);
        pays.then_some(Store { bytes, number, ..first })
    }

    /// The earlier of two stores moves down to the later, past nothing that could touch its bytes.
    fn join_all(&self, insts: &mut Vec<Inst>) -> usize {
        let (mut kept, mut joined) = (0, 0);
        for index in 0..insts.len() {
            insts.swap(kept, index);
            while let Some(store) = self.as_store(&insts[kept])
                && let Some((earlier, both)) = self.find_partner(&insts[..kept], store)
            {
                insts[kept].memory = insts[kept].memory.union(insts[earlier].memory);
                insts[earlier..=kept].rotate_left(1);
                kept -= 1;
                insts[kept].opcode = IMMEDIATE_STORES[both.bytes.ilog2() as usize];
                let (low, high) = (Imm(both.number as i32), Imm((both.number >> 32) as i32));
                insts[kept].operands = SmallVec::from_slice(&[low, Operand::Slot(both.slot), Imm(both.offset), high]);
                joined += 1;
            }
            kept += 1;
        }
        insts.truncate(kept);
        joined
    }

    fn find_partner(&self, earlier: &[Inst], store: Store) -> Option<(usize, Store)> {
        for (index, inst) in earlier.iter().enumerate().rev().take(WINDOW) {
            if let Some(both) = self.as_store(inst).and_then(|other| self.join(other, store)) {
                return Some((index, both));
            }
            let is_in_the_way = match inst.operands[..] {
                [_, Operand::Slot(slot), Imm(offset), ..] if slot == store.slot => {
                    let bytes = self.as_store(inst).map_or(8, |other| other.bytes as i32);
                    let start = store.offset & -(2 * store.bytes as i32);
                    offset < start.saturating_add(2 * store.bytes as i32) && start < offset.saturating_add(bytes)
                }
                [_, Operand::Slot(_), ..] => ISA.is(inst, Props::SIDE_EFFECT),
                // An access through a register may be to a slot whose address is computed with.
                _ if ISA.is(inst, Props::LOAD | Props::STORE) && self.loaded.contains(store.slot, store.offset) => true,
                _ => ISA.is(inst, Props::CALL | Props::SIDE_EFFECT),
            };
            if is_in_the_way {
                break;
            }
        }
        None
    }
}
