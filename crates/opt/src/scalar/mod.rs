//! Passes over one function.

pub mod dce;
pub mod early_cse;
pub mod instcombine;
pub mod lower_expect;
pub mod simplifycfg;
pub mod sroa;
