//! Moves the prologue past early exits that need no frame.
//!
//! The prologue goes to a block that dominates every block it reaches, and is not one of them. Each path then passes
//! it at most once, and each return either always has a frame or never has. A small return block that paths of both
//! kinds share is duplicated to make that so.

use cranelift_entity::EntitySet;
use smallvec::SmallVec;
use tinsmith_ir::graph::{Cfg, DominatorTree};
use tinsmith_pass::Analyses;

use crate::{Block, Inst, InstFlags, MachineFunction, Operand, PhysLiveness, Props, SizeMode, Units};

/// The most instructions of a return block that is duplicated.
const LONGEST_RETURN: usize = 4;
/// How many blocks are tried, going up the dominator tree.
const MOST_TRIES: usize = 4;
/// How many stores a load is carried past.
const MOST_STORES: usize = 8;
/// How many blocks down a move is carried.
const MOST_SINKING: usize = 4;

/// Chooses the block for the prologue of `function`.
pub fn shrink_wrap(function: &mut MachineFunction, analyses: &mut Analyses) -> usize {
    let frame = &function.frame;
    let is_pinned = frame.has_dynamic_allocation
        || frame.wants_frame_pointer
        || frame.takes_return_address
        || frame.saves_all_registers
        || frame.calls_returns_twice
        || frame.argument_save_bytes > 0;
    if is_pinned || function.layout.len() < 3 || function.size_mode == SizeMode::Smallest {
        return 0;
    }
    let costly = function.target.callee_saved(function) | function.target.reserved(function);
    let needs_frame = |function: &MachineFunction, block: Block| {
        function[block].insts.iter().any(|inst| uses_frame(function, inst, costly))
    };
    let is_only_moves_away = |inst: &Inst| !uses_frame(function, inst, costly) || function.isa.is_removable(inst);
    if !function[function.entry()].insts.iter().all(is_only_moves_away) {
        return 0;
    }
    let cfg = analyses.cfg(function);
    let sunk = sink_frame_uses(function, &cfg, costly, analyses);
    if needs_frame(function, function.entry()) {
        return sunk;
    }
    let dominators = analyses.dominators(function);
    let users = cfg.reverse_postorder().iter().copied().filter(|&block| needs_frame(function, block));
    let lowest = users.reduce(|a, b| dominators.common_dominator(a, b));
    let candidates = std::iter::successors(lowest, |&block| dominators.immediate_dominator(block));
    let mut candidates = candidates.take_while(|&block| block != function.entry()).take(MOST_TRIES);
    let Some((start, shared)) =
        candidates.find_map(|start| Some((start, shared_returns(function, &cfg, &dominators, start)?)))
    else {
        return sunk;
    };
    for block in shared {
        let copy = function.blocks.push(function[block].clone());
        function.layout.push(copy);
        for &from in
            cfg.predecessors(block).iter().filter(|&&from| cfg.is_reachable(from) && !dominators.dominates(start, from))
        {
            function.map_successors(from, |target| if target == block { copy } else { target });
        }
    }
    function.frame.prologue_block = Some(start);
    sunk + 1
}

fn uses_frame(function: &MachineFunction, inst: &Inst, costly: Units) -> bool {
    let (reads, writes) = function.isa.effects(inst);
    (reads | writes).intersects(costly) || inst.operands.iter().any(|operand| matches!(operand, Operand::Slot(_)))
}

/// The blocks that `start` reaches but does not dominate, if all are small returns and `start` is in no cycle.
fn shared_returns(
    function: &MachineFunction,
    cfg: &Cfg,
    dominators: &DominatorTree,
    start: Block,
) -> Option<Vec<Block>> {
    let (mut seen, mut shared) = (EntitySet::new(), Vec::new());
    for &next in dominators.subtree(start).iter().flat_map(|&block| cfg.successors(block)) {
        if next == start {
            return None;
        }
        if !dominators.dominates(start, next) && seen.insert(next) {
            let block = &function[next];
            let is_small = block.insts.len() <= LONGEST_RETURN && block.address_taken.is_none();
            if !is_small
                || !cfg.successors(next).is_empty()
                || block.insts.iter().any(|inst| inst.flags.contains(InstFlags::UNIQUE))
            {
                return None;
            }
            shared.push(next);
        }
    }
    Some(shared)
}

/// Carries simple instructions that need the frame, such as the moves that keep arguments in callee-saved registers,
/// from the entry down to the one successor that wants them.
fn sink_frame_uses(function: &mut MachineFunction, cfg: &Cfg, costly: Units, analyses: &mut Analyses) -> usize {
    let isa = function.isa;
    let mut liveness = None;
    let (mut block, mut sunk) = (function.entry(), 0);
    for _ in 0..MOST_SINKING {
        let &[a, b] = cfg.successors(block) else { break };
        let (mut later_reads, mut later_writes) = (Units::NONE, Units::NONE);
        // The stores and other effects that a load would pass, each by its distance from the end of the block.
        let mut later_effects = SmallVec::<[usize; MOST_STORES + 1]>::new();
        let mut destination = None;
        for index in (0..function[block].insts.len()).rev() {
            let inst = &function[block].insts[index];
            let (reads, writes) = isa.effects(inst);
            let insts = &function[block].insts;
            let is_behind_store = isa.is(inst, Props::LOAD)
                && (later_effects.len() > MOST_STORES
                    || later_effects.iter().any(|&back| isa.has_memory_dependence(inst, &insts[insts.len() - back])));
            let can_move = uses_frame(function, inst, costly)
                && isa.is_removable(inst)
                && !inst.is_predicated()
                && !is_behind_store
                && !writes.intersects(later_reads | later_writes | isa.flags)
                && !reads.intersects(later_writes);
            if can_move {
                let liveness = liveness.get_or_insert_with(|| PhysLiveness::of(function, analyses).as_ref().clone());
                let (wanted, other) = if liveness.live_in(a).intersects(writes) { (a, b) } else { (b, a) };
                if !liveness.live_in(other).intersects(writes) && cfg.predecessors(wanted).len() == 1 {
                    liveness.set_live_in(wanted, (liveness.live_in(wanted) - writes) | reads);
                    let inst = function[block].insts.remove(index);
                    function[wanted].insts.insert(0, inst);
                    (destination, sunk) = (Some(wanted), sunk + 1);
                    continue;
                }
            }
            (later_reads, later_writes) = (later_reads | reads, later_writes | writes);
            let only_branches = isa.is_terminator(inst) && !isa.is(inst, Props::STORE | Props::CALL);
            if !isa.is_removable(inst) && !only_branches && later_effects.len() <= MOST_STORES {
                later_effects.push(insts.len() - index);
            }
        }
        match destination {
            Some(next) if !function[block].insts.iter().any(|inst| uses_frame(function, inst, costly)) => block = next,
            _ => break,
        }
    }
    sunk
}
