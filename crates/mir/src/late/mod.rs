//! Passes that run after register allocation. Each returns how many changes it made.

mod bundles;

pub use bundles::unpack_bundles;
