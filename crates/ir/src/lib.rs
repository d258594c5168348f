//! Tinsmith's LLVM-compatible IR, with its builder, printer, verifier and graph analyses.
//!
//! A [`Module`] holds what functions share: [`Types`], [`Global`]s and metadata. Each function's [`Body`] is owned
//! separately and refers to the module only by id, so bodies are read, transformed and compiled in parallel against
//! one `&Module`.

#[macro_use]
mod keyword;

mod attribute;
mod body;
mod builder;
pub mod collections;
mod constant;
pub mod debug;
mod diagnostic;
mod field;
pub mod float;
mod global;
pub mod graph;
pub mod hooks;
mod intrinsic;
pub mod known_bits;
mod layout;
pub mod linear;
mod metadata;
pub mod model;
mod module;
mod op;
pub mod print;
pub mod profile;
mod remap;
pub mod rules;
pub mod runtime_names;
pub mod support;
mod triple;
mod types;
pub mod verify;

pub use attribute::*;
pub use body::*;
pub use builder::*;
pub use constant::*;
pub use diagnostic::*;
pub use field::Field;
pub use global::*;
pub use graph::Block;
pub use intrinsic::*;
pub use layout::*;
pub use metadata::*;
pub use module::*;
pub use op::*;
pub use remap::*;
pub use triple::Triple;
pub use types::*;
