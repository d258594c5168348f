//! The 32-bit ARM target. [`TARGET`] is its entry point, and `pipeline.rs` lists its passes.

mod emit;
mod frame;
pub mod isa;
mod islands;
mod late;
mod machine_target;
mod pipeline;
mod subtarget;
mod target;

pub use subtarget::{Features, Subtarget, SubtargetError};
pub use target::TARGET;
