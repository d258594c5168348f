//! Control-flow graphs, dominators, loops and frequencies, for any IR whose blocks are numbered by [`Block`].
//!
//! Each analysis is a snapshot, takes near-linear time and does not recurse.

mod cfg;
mod components;
mod dominators;
mod frequencies;
mod loops;
#[cfg(test)]
mod tests;

pub use cfg::Cfg;
pub use components::components;
pub use dominators::DominatorTree;
pub use frequencies::frequencies;
pub use loops::{Loop, LoopForest};

/// A basic block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
cranelift_entity::entity_impl!(Block, "bb");

const NONE: u32 = u32::MAX;
