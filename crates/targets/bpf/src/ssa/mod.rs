//! Passes before allocation. Each returns how many changes it made.

mod dead_stores;
mod immediates;
mod order;
mod phis;
mod pointers;

pub use dead_stores::remove_dead_stores;
pub use immediates::store_immediates;
pub use order::put_work_first;
pub use phis::merge_phis;
pub use pointers::{classify_accesses, name_provenances};
use tinsmith_ir::collections::sized;
use tinsmith_mir::Operand::{Def, Imm};
use tinsmith_mir::{Inst, MachineFunction, Reg, VReg};

use crate::isa::MOV;

/// The register that `inst` gives a number, and all 64 bits of that.
fn as_number(inst: &Inst) -> Option<(VReg, i64)> {
    let [Def(to), Imm(value)] = inst.operands[..] else { return None };
    let value = match inst.opcode {
        opcode if opcode == MOV.form(true, true) => value.into(),
        opcode if opcode == MOV.form(false, true) => (value as u32).into(),
        _ => return None,
    };
    Some((to.as_virtual()?, value))
}

fn remove_unused_numbers(function: &mut MachineFunction) {
    let mut is_used = sized::<VReg, bool>(function.classes.len());
    function.insts().flat_map(Inst::uses).filter_map(Reg::as_virtual).for_each(|register| is_used[register] = true);
    let is_needed = |inst: &Inst| as_number(inst).is_none_or(|(register, _)| is_used[register]);
    function.blocks.values_mut().for_each(|block| block.insts.retain(is_needed));
}
