//! The hooks through which generic machine passes ask one subtarget what its tables cannot say.

use std::any::Any;
use std::ops::Range;

use tinsmith_ir::model::Capabilities;

use crate::late::IfShape;
use crate::{Block, Cond, Inst, Isa, LatencyClass, MachineFunction, PhysReg, SizeMode, Slot, Timing, Units};

/// What the registers of an instruction must be for it to have a shorter encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CompactForm {
    /// Every register operand must be among these.
    pub registers: Units,
    /// If not zero, operand 0 must be the same register as one of the operands whose bits are set here.
    pub two_address: u8,
}

/// One subtarget, as machine passes see it.
pub trait MachineTarget: Any + Send + Sync {
    /// The instruction set.
    fn isa(&self) -> &'static Isa;

    /// The model that the optimiser, the legaliser and machine passes share.
    fn capabilities(&self) -> Capabilities;

    /// The registers that the allocator must leave alone in `function`. They count as always live.
    fn reserved(&self, function: &MachineFunction) -> Units;

    /// The registers that cost a save and a restore once `function` writes them.
    fn callee_saved(&self, function: &MachineFunction) -> Units;

    /// What a call may destroy on its way to the callee; `None` if callers must always follow the convention.
    fn call_scratch(&self) -> Option<Units> {
        None
    }

    /// A move between two registers. It leaves the flags alone.
    fn move_register(&self, to: PhysReg, from: PhysReg) -> Inst;

    /// Instructions that exchange two registers and change nothing else, the flags included. Without them, a cycle in a
    /// parallel copy goes through memory.
    fn exchange(&self, _a: PhysReg, _b: PhysReg) -> Option<Vec<Inst>> {
        None
    }

    /// A store of `from` into a spill slot. It leaves the flags alone.
    fn spill(&self, slot: Slot, from: PhysReg) -> Inst;

    /// A load of `to` from a spill slot. It leaves the flags alone.
    fn reload(&self, to: PhysReg, slot: Slot) -> Inst;

    /// An unconditional branch.
    fn jump(&self, to: Block) -> Inst;

    /// The bytes that `inst`, with physical registers, will probably come to.
    fn likely_size(&self, inst: &Inst) -> u32 {
        self.isa().desc(inst).size.into()
    }

    /// The machine model.
    fn timing(&self) -> &'static Timing {
        &Timing::SIMPLE
    }

    /// The class of `inst`, or of what it will become if it is a pseudo-instruction.
    fn latency_class(&self, inst: &Inst) -> LatencyClass {
        self.isa().desc(inst).latency
    }

    /// The register that `inst` addresses memory by and the bytes from there that it touches, if it adds only a constant.
    fn fixed_address(&self, _inst: &Inst) -> Option<(PhysReg, Range<i32>)> {
        None
    }

    /// The opposite of `cond`; `None` on a target without predication.
    fn invert(&self, _cond: Cond) -> Option<Cond> {
        None
    }

    /// Whether predicating `shape` is better than branching round it.
    fn predication_pays(&self, _shape: &IfShape<'_>, _mode: SizeMode) -> bool {
        false
    }

    /// An instruction that builds a constant which its register is known to hold when `block` branches to `to`.
    fn implied_constant(&self, _block: &[Inst], _to: Block) -> Option<Inst> {
        None
    }

    /// The successor of `block` that should come before it, because a branch back to there is cheaper than falling through.
    fn loop_start(&self, _block: &[Inst]) -> Option<Block> {
        None
    }

    /// Says what is wrong with `inst`, beyond what its descriptor can tell.
    fn check(&self, _inst: &Inst) -> Result<(), String> {
        Ok(())
    }

    /// Says why `inst` cannot be emitted, though [`Self::check`] lets it through for some required pass to mend.
    fn check_finished(&self, _inst: &Inst) -> Result<(), String> {
        Ok(())
    }

    /// Brings `function`, which was read from an older `version` of the text form, up to date. It is not yet verified.
    fn upgrade(&self, _function: &mut MachineFunction, _version: u32) {}

    /// How to outline, if that is possible.
    fn outlining(&self) -> Option<crate::outline::Outlining> {
        None
    }

    /// Whether the constant that `inst` makes is dear enough to keep in a register across calls.
    fn is_worth_keeping(&self, _inst: &Inst) -> bool {
        false
    }

    /// Whether making an address takes more bytes than a move, so that small code should keep one that it passes again.
    fn has_long_addresses(&self) -> bool {
        false
    }

    /// Whether one instruction saves any number of registers.
    fn saves_registers_together(&self) -> bool {
        false
    }

    /// Whether a constant may be made on paths that do not use it.
    fn may_hoist_constants(&self) -> bool {
        true
    }

    /// The shorter encoding that `inst` could have with the right registers. The allocator steers towards it.
    fn compact_form(&self, _inst: &Inst) -> Option<CompactForm> {
        None
    }
}
