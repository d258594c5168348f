//! What Tinsmith's tests share: an emulated Cortex-M, an interpreter for the IR, and random programs.

pub mod interpreter;
pub mod machine;
pub mod random;
