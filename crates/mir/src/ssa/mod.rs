//! Passes over machine code in SSA form. Each returns how many changes it made.

mod compares;
mod constants;
mod edges;
mod two_address;

pub use compares::remove_repeated_compares;
pub use constants::share_constants;
pub use edges::hoist_edge_constants;
pub use two_address::order_two_address;
