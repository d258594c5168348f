//! Shares and hoists the instructions that make constants and addresses; selection makes one for each use.
//!
//! This can be generous: where a shared constant costs a register that is wanted more, the allocator makes it again.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;
use tinsmith_ir::collections::sized;
use tinsmith_ir::graph::{DominatorTree, LoopForest};
use tinsmith_pass::Analyses;

use crate::{Block, Inst, MachineFunction, Opcode, Operand, Props, Reg, SizeMode, VReg};

/// How many loops a constant may be lifted out of.
const MOST_LOOPS: usize = 4;

/// For how many blocks a constant is kept, except round a loop. Long ranges cost the allocator time.
const MOST_BLOCKS: usize = 64;

/// The latest register to hold a constant.
#[derive(Clone, Copy)]
struct Holder {
    register: VReg,
    block: Block,
    /// How many calls the walk had passed when it was last used.
    calls: u32,
    /// How many blocks the walk had passed when it was made.
    born: usize,
}

/// Runs the pass.
pub fn share_constants(function: &mut MachineFunction, analyses: &mut Analyses) -> usize {
    let dominators = analyses.dominators(function);
    let may_hoist = function.size_mode < SizeMode::Smallest && function.target.may_hoist_constants();
    let loops = if may_hoist { analyses.loops(function) } else { Rc::default() };
    // Saving one more register to keep a constant across a call may take time and no bytes.
    let saves_bytes = function.size_mode != SizeMode::Speed && function.target.saves_registers_together();
    let is_overwritten = find_overwritten(function);
    let mut holders = FxHashMap::<(Opcode, u32, [Option<Operand>; 4]), Holder>::default();
    let mut replacements = sized::<VReg, PackedOption<VReg>>(function.classes.len());
    let mut hoisted: Vec<(Block, Inst)> = Vec::new();
    let target = function.target.clone();
    let keeps_addresses = saves_bytes && target.has_long_addresses();
    let is_long_address = |inst: &Inst| keeps_addresses && matches!(inst.operands.get(1), Some(Operand::Symbol(_)));
    let (isa, mut changes, mut calls) = (function.isa, 0, 0);
    for (age, &block) in dominators.preorder().iter().enumerate() {
        let home = coldest_place(function, &dominators, &loops, block);
        let wants_speed = function.size_mode == SizeMode::Speed;
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.retain_mut(|inst| {
            for register in inst.operands.iter_mut().filter_map(Operand::reg_mut) {
                *register = register
                    .as_virtual()
                    .and_then(|old| replacements[old].expand())
                    .map_or(*register, |new| register.renamed(new));
            }
            calls += u32::from(isa.is(inst, Props::CALL));
            let is_constant = inst.operands.len() <= 5
                && inst.uses().next().is_none()
                && inst.opcode != Opcode::UNDEF
                && isa.is_pure(inst);
            let Some(register) = inst
                .defs()
                .next()
                .and_then(Reg::as_virtual)
                .filter(|&register| is_constant && (!is_overwritten[register] || is_long_address(inst)))
            else {
                return true;
            };
            // One instruction may fill registers of several sizes.
            let size = isa.class(function.classes[register]).spill_size;
            let key = (inst.opcode, size, [1, 2, 3, 4].map(|index| inst.operands.get(index).copied()));
            // In small code, one short instruction is not worth a register for a whole loop.
            let is_short = || saves_bytes && target.likely_size(inst) <= 2;
            let home = if home != block && is_short() { block } else { home };
            let holder = holders.entry(key).or_insert(Holder { register, block: home, calls, born: age });
            let is_near = (holder.calls == calls
                || target.is_worth_keeping(inst)
                || saves_bytes
                || (wants_speed && home != block))
                && (age - holder.born <= MOST_BLOCKS || (home != block && home == holder.block));
            if holder.register != register && is_near && dominators.dominates(holder.block, block) {
                replacements[register] = holder.register.into();
            } else {
                *holder = Holder { register, block: home, calls, born: age };
                if home == block {
                    return true;
                }
                hoisted.push((home, inst.clone()));
            }
            changes += 1;
            false
        });
        function[block].insts = insts;
    }
    hoisted.sort_by_key(|(block, _)| *block);
    for group in hoisted.chunk_by(|a, b| a.0 == b.0) {
        let (block, position) = (group[0].0, before_flags(function, group[0].0));
        function[block].insts.splice(position..position, group.iter().map(|(_, inst)| inst.clone()));
    }
    changes
}

/// The registers that are copied, or overwritten by their user. Making those afresh costs no more than the move.
fn find_overwritten(function: &MachineFunction) -> SecondaryMap<VReg, bool> {
    let mut is_overwritten = sized(function.classes.len());
    for inst in function.layout.iter().flat_map(|&block| &function[block].insts) {
        let is_copy = matches!(inst.opcode, Opcode::PHI | Opcode::COPY);
        for operand in inst.operands.iter().filter(|operand| is_copy || matches!(operand, Operand::Tied(..))) {
            if let Some(register) = operand.used().and_then(Reg::as_virtual) {
                is_overwritten[register] = true;
            }
        }
    }
    is_overwritten
}

/// Where the constants of `block` are best made: there, or ahead of a loop around it.
fn coldest_place(function: &MachineFunction, dominators: &DominatorTree, loops: &LoopForest, block: Block) -> Block {
    let around = std::iter::successors(loops.innermost(block), |&inner| loops.parent(inner));
    let ahead = around.take(MOST_LOOPS).filter_map(|each| dominators.immediate_dominator(loops.header(each)));
    ahead.fold(
        block,
        |best, other| if 1.5 * function[other].frequency < function[best].frequency { other } else { best },
    )
}

/// The last position in `block` that is not between a comparison and the branch that tests it.
pub(super) fn before_flags(function: &MachineFunction, block: Block) -> usize {
    let (isa, insts, end) = (function.isa, &function[block].insts, function.first_terminator(block));
    let predicate = isa.predicate(&insts[end]);
    let compares = |inst: &Inst| isa.writes(inst).intersects(predicate) && !isa.is(inst, Props::CALL);
    end - usize::from(insts[..end].last().is_some_and(compares))
}
