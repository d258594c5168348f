//! Shows how far a long link has come. A quick one shows nothing, and neither does one whose log is not a terminal.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use tinsmith_pass::Progress;
use tinsmith_pass::instrument::Log;

const FIRST_SHOWN: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(100);

/// What shows in `log` the progress of a job that began at `start`.
pub fn display(log: Log, start: Instant) -> impl Fn(Progress) + Send + Sync {
    let due = Mutex::new(start + FIRST_SHOWN);
    move |Progress { stage, done, total }| {
        // A worker that finds another one here has nothing to add.
        if let (Ok(mut due), now) = (due.try_lock(), Instant::now())
            && now >= *due
        {
            *due = now + INTERVAL;
            log.status(&format!("tinsmith: {stage} function {done} of {total}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    fn shown(age: Duration, prepare: fn(Log) -> Log) -> String {
        let written = Arc::new(Mutex::new(Vec::new()));
        let log = prepare(Log::shared(written.clone()));
        display(log.clone(), Instant::now().checked_sub(age).unwrap())(Progress {
            stage: "optimising",
            done: 3,
            total: 8,
        });
        log.line(format_args!("warning"));
        log.status("");
        String::from_utf8(written.lock().unwrap().clone()).unwrap()
    }

    #[test]
    fn only_a_long_link_on_a_terminal_shows_progress_and_a_line_erases_it() {
        assert_eq!(shown(FIRST_SHOWN, Log::on_terminal), "tinsmith: optimising function 3 of 8\r\x1b[Kwarning\n");
        assert_eq!(shown(FIRST_SHOWN, |log| log), "warning\n");
    }
}
