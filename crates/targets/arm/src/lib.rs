//! The 32-bit ARM target.

pub mod isa;
mod machine_target;
mod subtarget;

pub use subtarget::{Features, Subtarget, SubtargetError};
