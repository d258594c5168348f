//! Makes a `continue` the fall-through where the work that it skips changes no variable of the loop.
//!
//! In a loop the verifier keeps a checkpoint only every hundred steps or so. If it walks a long body first, those fall
//! where the `continue` never passes, and each one then runs on for many iterations before it is pruned. If it walks the
//! short way first, they fall where all paths meet. Work that changes a variable must still come first, since the
//! verifier knows less after it.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use tinsmith_ir::collections::sized;
use tinsmith_mir::Operand::{Imm, Use};
use tinsmith_mir::{Block, Inst, MachineFunction, PhysLiveness, Props, SlotKind, Units};
use tinsmith_pass::Analyses;

use crate::isa::{FP, Family, ISA, jump_target};

/// The fewest instructions that are worth a jump. A shorter body has a checkpoint only every few iterations anyway.
const LEAST_SKIPPED: usize = 48;

/// Where a block is, in instructions from the start of the function.
#[derive(Clone, Copy, Default)]
struct Place {
    start: usize,
    /// From here to `start`, nothing writes a spill slot or a register that the block needs.
    quiet_from: usize,
}

/// Runs the pass, after block placement. Each change costs one jump.
pub fn put_continue_first(function: &mut MachineFunction, analyses: &mut Analyses) -> usize {
    if function.layout.len() < 4 {
        return 0;
    }
    let loops = analyses.loops(function);
    if loops.is_empty() {
        return 0;
    }
    let places = places(function, analyses);
    let old = std::mem::take(&mut function.layout);
    for (position, &block) in old.iter().enumerate() {
        function.layout.push(block);
        let (Some(own), Some(&next)) = (loops.innermost(block), old.get(position + 1)) else { continue };
        let Some(latch) = taken_side(function, block, next) else { continue };
        let (header, start) = (loops.header(own), places[next].start);
        // What the header tests is carried round the loop, so the verifier would know it in every later iteration.
        if block != header
            && loops.contains(own, next)
            && places[latch].start >= start + LEAST_SKIPPED
            && places[latch].quiet_from <= start
            && function.successors(latch).any(|to| to == header)
        {
            let (relay, jump) = (function.new_block(function[block].frequency), function.target.jump(latch));
            function[relay].insts.push(jump);
            function.map_successors(block, |to| if to == latch { relay } else { to });
            function.layout.push(relay);
        }
    }
    function.layout.len() - old.len()
}

/// Where `block` branches to, if it otherwise falls into `next`.
fn taken_side(function: &MachineFunction, block: Block, next: Block) -> Option<Block> {
    let [.., test, jump] = &function[block].insts[..] else { return None };
    Family::of(test.opcode)?;
    match (test.operands.get(2)?.block()?, jump_target(jump)?) {
        (near, far) | (far, near) if near == next => Some(far),
        _ => None,
    }
}

fn places(function: &MachineFunction, analyses: &mut Analyses) -> SecondaryMap<Block, Place> {
    let (liveness, frame) = (PhysLiveness::of(function, analyses), &function.frame);
    let spills = frame.slots.iter().filter(|(_, data)| data.kind == SlotKind::Spill);
    let spills: FxHashSet<i32> = spills.filter_map(|(slot, _)| Some(frame.addresses[slot]?.1)).collect();
    let is_spill = |inst: &Inst| {
        matches!(inst.operands[..], [_, Use(base), Imm(offset), ..] if base == FP.into() && spills.contains(&offset))
            && ISA.is(inst, Props::STORE)
    };
    let mut places = sized(function.blocks.len());
    let (mut count, mut last_spill, mut last_writes) = (0, 0, [0; Units::LIMIT]);
    for &block in &function.layout {
        let needed = liveness.live_in(block).iter().map(|unit| last_writes[unit]);
        places[block] = Place { start: count, quiet_from: needed.fold(last_spill, usize::max) };
        for inst in &function[block].insts {
            count += 1;
            ISA.effects(inst).1.iter().for_each(|unit| last_writes[unit] = count);
            if is_spill(inst) {
                last_spill = count;
            }
        }
    }
    places
}
