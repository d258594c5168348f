//! Passes over machine code in SSA form. Each returns how many changes it made.

mod compares;
mod constants;

pub use compares::remove_repeated_compares;
pub use constants::share_constants;
