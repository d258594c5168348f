//! Pass pipelines, predicates, gates and instrumentation for Tinsmith.
//!
//! One mechanism serves every [`Level`]: modules, functions, loops and machine functions. A [`Pipeline`] is immutable
//! while it runs and its passes take `&self`, so it is built once and shared between modules and threads. What varies
//! between runs, the gate, the observers and the thread count, belongs to a [`Context`].
//!
//! Before each pass the pipeline asks, in this order, the pass's [`Predicate`], the function's `optnone`, and the
//! context's [`PassGate`]. Required passes are only subject to the first.

mod analysis;
mod bisect;
mod context;
mod gate;
pub mod instrument;
pub mod ir;
mod observer;
mod pass;
mod pipeline;
mod unit;

pub use analysis::*;
pub use bisect::*;
pub use context::*;
pub use gate::*;
pub use observer::*;
pub use pass::*;
pub use pipeline::*;
pub use unit::*;
