//! `-debug-pass-manager`.

use super::{Log, unit_name};
use crate::{Observer, SkipReason, Unit};

/// Logs each pass and analysis that runs, and why the others do not.
pub struct Trace(pub Log);

impl Observer for Trace {
    fn before(&self, pass: &str, unit: &dyn Unit) {
        let size = match unit.instruction_count() {
            Some(1) => " (1 instruction)".to_owned(),
            Some(count) => format!(" ({count} instructions)"),
            None => String::new(),
        };
        self.0.line(format_args!("Running pass: {pass} on {}{size}", unit_name(unit)));
    }

    fn analysed(&self, analysis: &str, unit: &dyn Unit) {
        self.0.line(format_args!("Running analysis: {analysis} on {}", unit_name(unit)));
    }

    fn skipped(&self, pass: &str, unit: &dyn Unit, reason: SkipReason<'_>) {
        let unit = unit_name(unit);
        match reason {
            SkipReason::Predicate(name) => {
                self.0.line(format_args!("Skipping pass {pass} on {unit} due to predicate '{name}'"))
            }
            SkipReason::OptNone => self.0.line(format_args!("Skipping pass {pass} on {unit} due to optnone attribute")),
            SkipReason::Gate => {}
        }
        self.0.line(format_args!("Skipping pass: {pass} on {unit}"));
    }
}
