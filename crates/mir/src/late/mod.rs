//! Passes that run after register allocation. Each returns how many changes it made.

mod branch_folding;
mod bundles;
mod copy_propagation;
mod dead_code;
mod edge_hoisting;
mod flow;
mod if_conversion;
pub mod motion;
mod move_sinking;
mod placement;
mod scheduling;
mod shrink_wrap;
mod tail_duplication;
mod tail_merging;

pub use branch_folding::fold_branches;
pub use bundles::unpack_bundles;
pub use copy_propagation::propagate_copies;
pub use dead_code::remove_dead_code;
pub use edge_hoisting::hoist_edges;
pub use if_conversion::{Arm, IfShape, convert_ifs};
pub use move_sinking::sink_moves;
pub use placement::place_blocks;
pub use scheduling::{estimate_cycles, schedule};
pub use shrink_wrap::shrink_wrap;
pub use tail_duplication::duplicate_tails;
