//! The 32-bit ARM target. [`TARGET`] is its entry point, and `pipeline.rs` lists its passes.

mod abi;
mod cost;
mod emit;
mod frame;
pub mod isa;
mod islands;
mod late;
mod lowering;
mod machine_target;
mod pipeline;
mod runtime;
mod select;
mod subtarget;
mod target;

pub use subtarget::{Features, Subtarget, SubtargetError};
pub use target::TARGET;
