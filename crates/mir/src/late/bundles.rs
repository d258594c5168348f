//! Bundles: runs of instructions that no pass may separate or reorder.

use crate::{InstFlags, MachineFunction};

/// Dissolves every bundle, once no later pass moves instructions.
pub fn unpack_bundles(function: &mut MachineFunction) -> usize {
    let mut unpacked = 0;
    for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
        unpacked += usize::from(inst.flags.contains(InstFlags::BUNDLED));
        inst.flags -= InstFlags::BUNDLED;
    }
    unpacked
}
