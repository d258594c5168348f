//! Leaves SSA form by inserting copies, which is correct on any control-flow graph; coalescing removes most again.
//!
//! `x = phi(a, b)` becomes `t = a` and `t = b` at the ends of the predecessors and `x = t` in its place, with a fresh
//! `t`. `d = op tied(s)` becomes `d = s; d = op tied(d)`, and `d.lo = op tied(s)` becomes
//! `d = s; d.lo = op tied(d.lo)`.

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_ir::collections::Grouped;
use tinsmith_mir::{Inst, MachineFunction, Opcode, Operand, Reg, VReg};

/// The copy that feeds one phi along one edge.
#[derive(Clone, Copy)]
struct PhiMove {
    result: Reg,
    temporary: VReg,
    source: Reg,
}

/// Rewrites `function`, and returns the SSA value that each register holds wherever it is live into a block.
pub fn insert_copies(function: &mut MachineFunction) -> PrimaryMap<VReg, VReg> {
    let mut values: PrimaryMap<VReg, VReg> = function.classes.keys().collect();
    let mut moves = Vec::new();
    for &block in &function.layout {
        for phi in function.blocks[block].insts.iter_mut().take_while(|inst| inst.opcode == Opcode::PHI) {
            let Some(result) = phi.operands[0].reg().and_then(Reg::as_virtual) else { continue };
            let temporary = function.classes.push(function.classes[result]);
            values.push(result);
            for (source, predecessor) in phi.phi_inputs() {
                moves.push((predecessor.as_u32(), PhiMove { result: result.into(), temporary, source }));
            }
            *phi = Inst::copy(result, temporary).at(phi.origin);
        }
    }
    let moves = Grouped::from_pairs(function.blocks.len(), &moves);
    for index in 0..function.layout.len() {
        let block = function.layout[index];
        if !moves[block.index()].is_empty() {
            let end = function.first_terminator(block);
            let copies = in_safe_order(&moves[block.index()]).map(|each| Inst::copy(each.temporary, each.source));
            function[block].insts.splice(end..end, copies);
        }
        untie(&mut function[block].insts);
    }
    values
}

/// Orders the copies so that a phi's old value is read before its new one is written. Any order is correct, but only
/// this one lets the temporary share the phi's register.
fn in_safe_order(moves: &[PhiMove]) -> impl Iterator<Item = PhiMove> {
    let mut order = SmallVec::<[PhiMove; 4]>::new();
    if moves.len() <= order.inline_size()
        && moves.iter().all(|each| moves.iter().all(|other| each.source != other.result))
    {
        order.extend_from_slice(moves);
        return order.into_iter();
    }
    let feeding: FxHashMap<Reg, usize> = moves.iter().enumerate().map(|(index, each)| (each.result, index)).collect();
    let mut readers = vec![0_u32; moves.len()];
    for each in moves {
        if let Some(&index) = feeding.get(&each.source) {
            readers[index] += 1;
        }
    }
    let mut done = vec![false; moves.len()];
    for break_cycles in [false, true] {
        for start in 0..moves.len() {
            let mut next = (break_cycles || readers[start] == 0).then_some(start);
            while let Some(index) = next.filter(|&index| !done[index]) {
                done[index] = true;
                order.push(moves[index]);
                next = feeding.get(&moves[index].source).copied().filter(|&read| {
                    readers[read] -= 1;
                    readers[read] == 0
                });
            }
        }
    }
    order.into_iter()
}

fn untie(insts: &mut Vec<Inst>) {
    let is_tied = |inst: &Inst| inst.operands.iter().any(|operand| matches!(operand, Operand::Tied(..)));
    let Some(first) = insts.iter().position(is_tied) else { return };
    for mut inst in insts.split_off(first) {
        for index in 0..inst.operands.len() {
            if let Operand::Tied(source, tied_to) = inst.operands[index]
                && let Some(result) = inst.operands[usize::from(tied_to)].defined()
                && result != source
            {
                let is_copied = result.part().is_some()
                    && inst.operands[..index]
                        .iter()
                        .any(|it| matches!(it, Operand::Tied(tied, _) if tied.whole() == result.whole()));
                if !is_copied {
                    insts.push(Inst::copy(result.whole(), source).at(inst.origin));
                }
                inst.operands[index] = Operand::Tied(result, tied_to);
            }
        }
        insts.push(inst);
    }
}
