//! Empties a block that only sets a register on the way to a join, by setting it before the branch that leads there.
//!
//! Phis leave such blocks behind. The instruction then also runs on the other path, where its result must be dead, but
//! the block's jump goes away.

use std::rc::Rc;

use tinsmith_pass::Analyses;

use super::branch_folding::simplify;
use crate::{Block, Inst, MachineFunction, Operand, PhysLiveness, Props, SizeMode, Units};

/// Runs the pass.
pub fn hoist_edges(function: &mut MachineFunction, analyses: &mut Analyses) -> usize {
    if function.layout.len() < 3 {
        return 0;
    }
    let (counts, dropped) = function.drop_unreachable_blocks(analyses);
    let mut liveness = PhysLiveness::of(function, analyses);
    // Of the blocks that lead to one join, one can fall into it and has no jump to save.
    let mut has_fall_through = cranelift_entity::SecondaryMap::<Block, bool>::new();
    let is_edge = |function: &MachineFunction, block: Block| {
        counts[block] == 1 && function[block].insts.len() == 2 && is_cheap(function, &function[block].insts[0])
    };
    for &block in function.layout.iter().filter(|&&block| !is_edge(function, block)) {
        function.sole_jump(block).into_iter().for_each(|join| has_fall_through[join] = true);
    }
    let mut hoisted = 0;
    for position in 0..function.layout.len() {
        let head = function.layout[position];
        let [Some(first), Some(second)] = (match function.terminators(head) {
            [branch, jump] if function.assembly(branch).is_none() && !function.isa.is_invoke(branch) => {
                [branch, jump].map(|inst| function.branch_target(inst))
            }
            _ => continue,
        }) else {
            continue;
        };
        for (edge, other) in [(first, second), (second, first)] {
            let Some(join) =
                function.sole_jump(edge).filter(|_| is_edge(function, edge) && function[edge].address_taken.is_none())
            else {
                continue;
            };
            let pays =
                function.size_mode != SizeMode::Speed || 2.0 * function[edge].frequency >= function[head].frequency;
            let writes = function.isa.writes(&function[edge].insts[0]);
            if pays
                && !writes.intersects(liveness.live_in(other) | function.target.reserved(function))
                && let Some(place) = place_for(function, head, &function[edge].insts[0])
                && std::mem::replace(&mut has_fall_through[join], true)
            {
                let inst = function[edge].insts.remove(0);
                function[head].insts.insert(place, inst);
                let live = liveness.live_in(join);
                Rc::make_mut(&mut liveness).set_live_in(edge, live);
                hoisted += 1;
            }
        }
    }
    dropped + if hoisted > 0 { hoisted + simplify(function) } else { 0 }
}

/// Whether `inst` is a move, or makes a number. An address may need a relocation that is valid only where it is.
fn is_cheap(function: &MachineFunction, inst: &Inst) -> bool {
    let makes_number = matches!(inst.operands[..], [Operand::Def(_), Operand::Imm(_)]);
    let (reads, writes) = function.isa.effects(inst);
    function.isa.is_removable(inst)
        && (makes_number || function.isa.is(inst, Props::MOVE))
        && !(reads | writes).intersects(function.isa.flags)
}

/// Where in `head` the instruction can go: ahead of the branch, and of the comparison that feeds it.
fn place_for(function: &MachineFunction, head: Block, inst: &Inst) -> Option<usize> {
    let (isa, insts, end) = (function.isa, &function[head].insts, function.first_terminator(head));
    let compares = insts[..end].last().is_some_and(|last| isa.writes(last).intersects(isa.predicate(&insts[end])));
    let place = end - usize::from(compares);
    let (reads, writes) = isa.effects(inst);
    let passed = insts[place..]
        .iter()
        .map(|each| isa.effects(each))
        .fold((Units::NONE, Units::NONE), |all, each| (all.0 | each.0, all.1 | each.1));
    // The shortest way to make a number may set the flags.
    let needs_flags = isa.effects(&insts[place]).0.intersects(isa.flags) && !isa.is(inst, Props::MOVE);
    (!writes.intersects(passed.0 | passed.1) && !reads.intersects(passed.1) && !needs_flags).then_some(place)
}
