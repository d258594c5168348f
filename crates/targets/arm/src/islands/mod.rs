//! Final layout: falls through where it can, places literal pools, and picks the size of every branch.
//!
//! Sizes and distances depend on each other. The circle is broken by first making every hard limit hold even if each
//! instruction took its longest form (`branches` for tables, `pools` for literals), and only then choosing forms
//! (`relax`), which can but shorten those distances. No step undoes another, so the work is linear.

mod branches;
mod invokes;
mod pools;
mod relax;

use tinsmith_mir::MachineFunction;
use tinsmith_pass::{Analyses, Preserved};

pub use self::branches::{orient_branches, tests_for_zero};
use crate::Subtarget;

/// Fixes the layout of `function`.
pub fn lay_out(function: &mut MachineFunction, analyses: &mut Analyses) -> Result<(), String> {
    if function.is_laid_out {
        return Ok(());
    }
    let subtarget = Subtarget::of(function);
    let block_count = function.blocks.len();
    invokes::expand(function);
    branches::start_blocks_at_aligned_assembly(function);
    branches::bring_table_targets_in_reach(function, subtarget.mode());
    // Only new blocks matter to the liveness of the flags, which a call destroys anyway.
    analyses.invalidate(&Preserved::NONE.if_changed(function.blocks.len() > block_count));
    branches::fall_through(function, subtarget, analyses);
    function.is_laid_out = true;
    pools::place(function, subtarget.mode());
    relax::choose_forms(function, subtarget.mode())
}
