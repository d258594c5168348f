//! The BPF target. [`TARGET`] is its entry point, and `pipeline.rs` lists its passes.
//!
//! The kernel's verifier must be able to follow the code. `docs/bpf.md` lists the rules that this imposes, and each is
//! kept where its comment says so.

mod assembler;
mod btf;
mod co_re;
mod emit;
mod exits;
mod frame;
mod immediates;
pub mod isa;
mod layout;
mod lowering;
mod narrow_spills;
mod passes;
mod pipeline;
mod select;
mod subtarget;
mod target;

pub use subtarget::Subtarget;
pub use target::TARGET;
