//! Makes one phi of those that always hold the same bits.
//!
//! The optimiser often carries a counter both at 32 bits and extended. Here the extension is no more than a copy.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_ir::collections::sized;
use tinsmith_mir::{Block, Inst, MachineFunction, Opcode, Reg, VReg};

/// What a register is known to equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Contents {
    Number(i64),
    Register(Reg),
}

/// Runs the pass.
pub fn merge_phis(function: &mut MachineFunction) -> usize {
    if function.layout.iter().all(|&block| function.phi_count(block) < 2) {
        return 0;
    }
    let mut known = sized::<VReg, Option<Contents>>(function.classes.len());
    let contents = |known: &SecondaryMap<VReg, _>, register: Reg| {
        register.as_virtual().and_then(|register| known[register]).unwrap_or(Contents::Register(register))
    };
    let mut merged = 0;
    for index in 0..function.layout.len() {
        let block = function.layout[index];
        let (count, insts) = (function.phi_count(block), &mut function.blocks[block].insts);
        let mut firsts = FxHashMap::<SmallVec<[(Contents, Block); 2]>, Reg>::default();
        for phi in insts[..count].iter_mut().filter(|_| count > 1) {
            let Some(result) = phi.defs().next() else { continue };
            let inputs = phi.phi_inputs().map(|(input, from)| (contents(&known, input), from)).collect();
            let first = *firsts.entry(inputs).or_insert(result);
            if first != result {
                *phi = Inst::copy(result, first).at(phi.origin);
                merged += 1;
            }
        }
        insts[..count].sort_by_key(|inst| inst.opcode != Opcode::PHI);
        for inst in insts {
            if let Some((to, number)) = super::as_number(inst) {
                known[to] = Some(Contents::Number(number));
            } else if let Some((to, from)) = inst.as_copy()
                && let Some((to, _)) = to.as_virtual().zip(from.as_virtual())
            {
                known[to] = Some(contents(&known, from));
            }
        }
    }
    merged
}
