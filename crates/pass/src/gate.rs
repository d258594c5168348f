//! Gates: the last word on whether an optional pass runs.

use std::sync::{Arc, OnceLock};

/// Decides whether each optional pass runs. A gate is asked in one fixed order, whatever the thread count.
pub trait PassGate: Send + Sync {
    /// Whether `pass` may run on the unit described as `unit`.
    fn should_run(&self, pass: &str, unit: &str) -> bool;

    /// Whether the gate is to be asked at all. This is read once, when a run starts.
    fn is_enabled(&self) -> bool {
        true
    }
}

static DEFAULT_GATE: OnceLock<Arc<dyn PassGate>> = OnceLock::new();

/// [`set_default_gate`] was called before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the default pass gate is already set")]
pub struct DefaultGateAlreadySet;

/// Sets the gate of every context that has none of its own, for the rest of the process. Runs that have already
/// started are not affected.
pub fn set_default_gate(gate: Arc<dyn PassGate>) -> Result<(), DefaultGateAlreadySet> {
    DEFAULT_GATE.set(gate).map_err(|_| DefaultGateAlreadySet)
}

pub(crate) fn default_gate() -> Option<&'static dyn PassGate> {
    DEFAULT_GATE.get().map(|gate| &**gate)
}
