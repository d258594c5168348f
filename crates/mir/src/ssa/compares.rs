//! Removes a comparison whose result is still in the flags; selection makes one for each instruction that tests it.
//!
//! A comparison may be several instructions. What the flags hold is known within a block and in a block with one
//! predecessor.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use tinsmith_ir::collections::sized;
use tinsmith_pass::Analyses;

use crate::{Block, Inst, MachineFunction, Operand, Reg, Units, VReg};

/// The instructions that gave the flags their value.
type Recipe<'a> = SmallVec<[&'a Inst; 2]>;

/// Runs the pass.
pub fn remove_repeated_compares(function: &mut MachineFunction, analyses: &mut Analyses) -> usize {
    let isa = function.isa;
    let is_status = |register: &&crate::RegInfo| isa.class(register.class).order.is_empty();
    let status = isa.registers.iter().filter(is_status).fold(Units::NONE, |all, register| all | register.units);
    let cfg = analyses.cfg(function);
    // Only a comparison that has a result as well asks for this.
    let used = OnceCell::new();
    let is_used = |register| {
        let find = || function.insts().flat_map(Inst::uses).filter_map(Reg::as_virtual).collect::<FxHashSet<VReg>>();
        used.get_or_init(find).contains(&register)
    };
    let repeats = |earlier: &Inst, later: &Inst| {
        let pairs = || earlier.operands.iter().zip(&later.operands).filter(|(a, b)| a != b);
        let result = |operand: &Operand| operand.defined().and_then(Reg::as_virtual);
        (earlier.opcode, earlier.cond, earlier.flags, earlier.operands.len())
            == (later.opcode, later.cond, later.flags, later.operands.len())
            && pairs().all(|(_, other)| result(other).is_some())
            && !pairs().filter_map(|(_, other)| result(other)).any(is_used)
    };

    let mut inherited = sized::<Block, Option<Recipe<'_>>>(function.blocks.len());
    let mut doomed = Vec::new();
    for &block in &function.layout {
        let mut recipe = inherited[block].take().unwrap_or_default();
        let insts = &function[block].insts;
        let mut position = 0;
        while let Some(inst) = insts.get(position) {
            position += 1;
            let (reads, writes) = isa.effects(inst);
            if !writes.intersects(status) {
                continue;
            }
            let again = insts.get(position - 1..position - 1 + recipe.len()).filter(|again| !again.is_empty());
            if again.is_some_and(|again| recipe.iter().zip(again).all(|(earlier, later)| repeats(earlier, later))) {
                doomed.extend((position - 1..position - 1 + recipe.len()).map(|position| (block, position)));
                position += recipe.len() - 1;
            } else if !isa.is_removable(inst) || !status.contains(reads) || (!reads.is_empty() && recipe.is_empty()) {
                recipe.clear();
            } else {
                recipe.truncate(if reads.is_empty() { 0 } else { usize::MAX });
                recipe.push(inst);
            }
        }
        // Keeping the flags over much code would cost the encodings that clobber them.
        for &next in
            cfg.successors(block).iter().filter(|&&next| !recipe.is_empty() && cfg.predecessors(next).len() == 1)
        {
            if function[next].insts.iter().take(2).any(|first| repeats(recipe[0], first)) {
                inherited[next] = Some(recipe.clone());
            }
        }
    }
    drop(inherited);
    for group in doomed.chunk_by(|a, b| a.0 == b.0) {
        let (mut positions, mut rest) = (0.., group.iter().map(|it| it.1).peekable());
        function[group[0].0]
            .insts
            .retain(|_| positions.next().is_some_and(|position| rest.next_if_eq(&position).is_none()));
    }
    doomed.len()
}
