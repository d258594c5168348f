//! The instructions for legal operations.

use tinsmith_ir::Module;
use tinsmith_mir::{Inst, MachineFunction, MachineTarget, Operand, Reg, RegClass};

use super::Unsupported;
use crate::lir::{self, Ty, Value};
use crate::select::Selector;

/// Chooses the instructions of a subtarget for the low-level IR.
pub trait InstructionSelection: MachineTarget {
    /// The registers that hold values of `ty`.
    fn register_class(&self, ty: Ty) -> RegClass;

    /// The instruction that puts the constant or address `value` in `to`. It reads no register and leaves the flags.
    fn materialize(&self, selector: &mut Selector<'_>, to: Reg, value: Value) -> Inst;

    /// A call or tail call of a [`Operand::Symbol`] or a register; the selector appends the registers that it passes.
    /// With a `landing` it is a terminator that may go to the block for unwinding, and the selector adds the other jump.
    fn call(&self, callee: Operand, is_tail: bool, landing: Option<lir::Landing>) -> Inst;

    /// A return; the selector appends the registers that it passes.
    fn ret(&self) -> Inst;

    /// Emits the instructions for `value`. Phis, parameters, parts, calls, returns and jumps never come here.
    fn select(&self, selector: &mut Selector<'_>, value: Value) -> Result<(), Unsupported>;

    /// Revises a function that has just been selected, before anything else sees it.
    fn finish_selection(&self, _: &mut MachineFunction, _: &Module) {}
}
