//! Final layout: falls through where it can, places literal pools, and picks the size of every branch.
//!
//! Sizes and distances depend on each other. The circle is broken by first making every hard limit hold even if each
//! instruction took its longest form (`branches` for tables, `pools` for literals), and only then choosing forms
//! (`relax`), which can but shorten those distances. No step undoes another, so the work is linear.

mod branches;
mod pools;
mod relax;

use tinsmith_mir::{BlockData, Inst, MachineFunction, Opcode, Operand};

use crate::isa::{ISA, op};

/// How far the program counter is ahead of the instruction that reads it.
pub const PC_AHEAD: u32 = 4;

/// Fixes the layout of `function`.
pub fn lay_out(function: &mut MachineFunction) -> Result<(), String> {
    if function.is_laid_out {
        return Ok(());
    }
    branches::bring_table_targets_in_reach(function);
    branches::fall_through(function);
    function.is_laid_out = true;
    pools::place(function);
    relax::choose_forms(function)
}

/// The number of entries in the table of `inst`.
fn table_length(function: &MachineFunction, inst: &Inst) -> u32 {
    match inst.operands[1] {
        Operand::Table(table) => function.tables[table].len() as u32,
        _ => 0,
    }
}

/// The bytes of `inst` in its present form, with any table that follows it.
#[inline]
pub fn size(function: &MachineFunction, inst: &Inst) -> u32 {
    size_as(inst.opcode, function, inst)
}

/// The bytes of `inst` if it had `opcode`.
#[inline]
fn size_as(opcode: Opcode, function: &MachineFunction, inst: &Inst) -> u32 {
    let table = match opcode {
        op::TBB => table_length(function, inst).next_multiple_of(2),
        op::TBH | op::SWITCH => table_length(function, inst) * 2,
        _ => 0,
    };
    u32::from(ISA.instructions[usize::from(opcode.0)].size) + table
}

/// The most bytes that `inst` can come to.
#[inline]
fn longest_size(function: &MachineFunction, inst: &Inst) -> u32 {
    match inst.opcode {
        op::B if inst.is_predicated() => 6,
        op::CBZ | op::CBNZ => 8,
        _ => size(function, inst),
    }
}

/// Whether `block` holds literals, and so starts at a multiple of 4.
pub fn is_pool(block: &BlockData) -> bool {
    block.insts.first().is_some_and(|first| matches!(first.opcode, op::WORD | op::WORD_TLS))
}
