//! The 32-bit ARM target. [`TARGET`] is its entry point, and `pipeline.rs` lists its passes.

mod abi;
mod assembler;
mod cost;
mod dual_multiplies;
mod emit;
mod fit;
mod frame;
mod intrinsics;
pub mod isa;
mod islands;
mod late;
mod lowering;
mod machine_target;
mod model;
mod pipeline;
mod protection;
mod runtime;
mod select;
mod size;
pub mod stack;
mod subtarget;
mod target;
mod templates;
mod timing;
mod upgrade;
mod vector;

pub use assembler::ArmDialect;
pub use subtarget::{Features, Subtarget, SubtargetError};
pub use target::TARGET;
pub use timing::Core;
