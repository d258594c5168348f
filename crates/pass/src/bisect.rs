//! The gates behind `-opt-bisect-limit`, `-opt-bisect` and `-opt-disable`.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::instrument::Log;
use crate::{PassGate, PipelineError};

/// Numbers each run of an optional pass from 1, and lets only chosen numbers run.
pub struct BisectGate {
    allowed: Vec<RangeInclusive<u64>>,
    count: AtomicU64,
    log: Option<Log>,
}

impl BisectGate {
    /// Runs the first `limit` passes; all of them if it is `None`.
    pub fn with_limit(limit: Option<u64>) -> BisectGate {
        BisectGate { allowed: vec![1..=limit.unwrap_or(u64::MAX)], count: AtomicU64::new(0), log: None }
    }

    /// Runs the passes in a list such as `1,3,10-20`; `-1` is all of them.
    pub fn with_intervals(list: &str) -> Result<BisectGate, PipelineError> {
        let interval = |text: &str| {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            Some(first.parse().ok()?..=last.parse().ok()?).filter(|interval| !interval.is_empty())
        };
        let mut gate = BisectGate::with_limit(None);
        if list != "-1" {
            let allowed: Option<_> = list.split(',').map(interval).collect();
            gate.allowed =
                allowed.ok_or_else(|| PipelineError::Invalid(format!("invalid list of intervals '{list}'")))?;
        }
        Ok(gate)
    }

    /// Writes each decision to `log`.
    pub fn logging_to(self, log: Log) -> BisectGate {
        BisectGate { log: Some(log), ..self }
    }

    /// How many passes have been numbered.
    pub fn count(&self) -> u64 {
        self.count.load(Ordering::Relaxed)
    }
}

impl PassGate for BisectGate {
    fn should_run(&self, pass: &str, unit: &str) -> bool {
        let number = self.count.fetch_add(1, Ordering::Relaxed) + 1;
        let runs = self.allowed.iter().any(|interval| interval.contains(&number));
        if let Some(log) = &self.log {
            log.line(format_args!(
                "BISECT: {}running pass ({number}) {pass} on {unit}",
                if runs { "" } else { "NOT " }
            ));
        }
        runs
    }
}

/// Stops passes by name, and leaves the others to another gate.
pub struct DisableGate {
    /// The passes to skip.
    pub names: Vec<String>,
    /// Where each decision is written.
    pub log: Option<Log>,
    /// Asked about the passes that are not disabled.
    pub next: Option<Arc<dyn PassGate>>,
}

impl PassGate for DisableGate {
    fn should_run(&self, pass: &str, unit: &str) -> bool {
        let runs = !self.names.iter().any(|name| name == pass);
        if let Some(log) = &self.log {
            log.line(format_args!("OptDisable: {}running pass {pass} on {unit}", if runs { "" } else { "NOT " }));
        }
        runs && self.next.as_ref().is_none_or(|next| next.should_run(pass, unit))
    }
}
