//! Passes over one function.

pub mod constant_intrinsics;
pub mod constraints;
pub mod correlated;
pub mod dce;
pub mod dse;
pub mod early_cse;
pub mod extend_lifetimes;
pub mod gvn;
pub mod instcombine;
pub mod jump_threading;
pub mod lower_expect;
pub mod memcpyopt;
pub mod merge_tails;
mod object_size;
pub mod reassociate;
pub mod rebase_phis;
pub mod reciprocals;
pub mod sccp;
pub mod simplifycfg;
pub mod sroa;
pub mod state_machines;
pub mod tail_calls;
