//! Machine IR: one concrete instruction type for every target, and the passes that need no instruction set.
//!
//! A [`MachineFunction`] is in SSA form over virtual registers from selection until allocation, and stays editable
//! afterwards. What an opcode means is data ([`Isa`]); what cannot be data is a hook of [`MachineTarget`].

mod assembly;
mod frame;
mod function;
mod inst;
mod isa;
pub mod late;
mod liveness;
mod memory;
pub mod outline;
mod register;
pub mod ssa;
mod sub_register;
mod target;
pub mod text;
mod timing;
pub mod trail;
mod verify;

pub use assembly::{AsmArgument, InlineAsm};
pub use frame::{Frame, Slot, SlotData, SlotKind};
pub use function::{BlockData, JumpTable, MachineFunction, SizeMode, Symbol, SymbolData, SymbolTarget};
pub use inst::{Cond, Inst, InstFlags, Opcode, Operand, Probability};
pub use isa::{ClassInfo, CondInfo, InstDesc, Isa, Props, RegInfo};
pub use liveness::{FlagsLiveness, PhysLiveness};
pub use memory::{MemoryBase, MemoryRef};
pub use register::{PackedUnits, PhysReg, Reg, RegClass, Units, VReg};
pub use sub_register::{SubReg, SubRegInfo};
pub use target::{CompactForm, MachineTarget};
pub use timing::{Demand, LatencyClass, Timing};
pub use tinsmith_ir::Block;
pub use verify::{verify, verify_finished};
