//! The built-in [`Observer`](crate::Observer)s. They use only the public callbacks, so each is also an example.

mod checks;
mod decisions;
mod dump;
mod html;
mod reports;
mod trace;

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use checks::{CfgCheck, VerifyEach};
pub use decisions::Decisions;
pub use dump::{ChangeStyle, DumpChanges, DumpIr, DumpOnCrash, FunctionFilter, PassSelection, diff};
pub use html::HtmlDump;
pub use reports::{Statistics, Timer};
pub use trace::Trace;

/// Where gates and observers write. Clones share the destination.
#[derive(Clone)]
pub struct Log {
    destination: Arc<Mutex<dyn Write + Send>>,
    /// On a terminal: whether a status is showing.
    has_status: Option<Arc<AtomicBool>>,
}

/// Goes to the start of the line and clears it.
const ERASE_LINE: &str = "\r\x1b[K";

impl Log {
    /// A log that writes to `destination`.
    pub fn new(destination: impl Write + Send + 'static) -> Log {
        Log::shared(Arc::new(Mutex::new(destination)))
    }

    /// A log that writes to a destination which the caller also holds, such as a `Vec<u8>`.
    pub fn shared(destination: Arc<Mutex<dyn Write + Send>>) -> Log {
        Log { destination, has_status: None }
    }

    /// This log, whose destination is a terminal and so can show a [status](Self::status).
    pub fn on_terminal(self) -> Log {
        Log { has_status: Some(Arc::default()), ..self }
    }

    /// On a terminal, shows `text` until the next line or status. Empty text only takes the last one away.
    pub fn status(&self, text: &str) {
        if self.has_status.is_some() {
            self.write(text, !text.is_empty());
        }
    }

    /// Writes one line. A log that cannot be written never stops a compilation.
    pub fn line(&self, text: std::fmt::Arguments<'_>) {
        self.write(&format!("{text}\n"), false);
    }

    fn write(&self, text: &str, is_status: bool) {
        let mut destination = lock(&self.destination);
        let had_status = self.has_status.as_ref().is_some_and(|has| has.swap(is_status, Ordering::Relaxed));
        let _ = destination.write_all([if had_status { ERASE_LINE } else { "" }, text].concat().as_bytes());
    }
}

/// Observers hold no invariants that a panicking pass could break, so poisoning is ignored.
fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The unit as dumps and traces name it, which for a machine function is shorter than what a gate is told.
fn unit_name(unit: &dyn crate::Unit) -> String {
    if unit.kind() == crate::UnitKind::Machine { unit.subject().name().to_owned() } else { unit.describe() }
}
