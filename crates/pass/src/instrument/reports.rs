//! Observers that add things up over a whole run: `-time-passes` and `-stats`. Both display as their report.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Mutex;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use rustc_hash::FxHashMap;
use tinsmith_ir::Diagnostic;

use super::lock;
use crate::{Observer, Preserved, Unit};

fn banner(f: &mut fmt::Formatter<'_>, title: &str) -> fmt::Result {
    let rule = format!("==={:-<73}===", "");
    writeln!(f, "{rule}\n{}\n{rule}", format!("{title:^79}").trim_end())
}

#[derive(Clone, Copy, Default)]
struct Times {
    processor: Duration,
    wall: Duration,
}

/// Measures the time in each pass, summed over threads.
#[derive(Default)]
pub struct Timer {
    started: Mutex<FxHashMap<ThreadId, (Duration, Instant)>>,
    totals: Mutex<BTreeMap<String, Times>>,
}

impl Observer for Timer {
    fn needs_order(&self) -> bool {
        false
    }

    fn before(&self, _: &str, _: &dyn Unit) {
        lock(&self.started).insert(thread::current().id(), (ThreadTime::now().as_duration(), Instant::now()));
    }

    fn after(&self, pass: &str, _: &dyn Unit, _: &Preserved) -> Result<(), Diagnostic> {
        let (wall_end, processor_end) = (Instant::now(), ThreadTime::now().as_duration());
        if let Some((processor, wall)) = lock(&self.started).remove(&thread::current().id()) {
            let mut totals = lock(&self.totals);
            let total = totals.entry(pass.to_owned()).or_default();
            total.processor += processor_end - processor;
            total.wall += wall_end - wall;
        }
        Ok(())
    }
}

impl fmt::Display for Timer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows: Vec<(String, Times)> = lock(&self.totals).clone().into_iter().collect();
        rows.sort_by_key(|(_, times)| std::cmp::Reverse(times.processor));
        let total = Times {
            processor: rows.iter().map(|(_, times)| times.processor).sum(),
            wall: rows.iter().map(|(_, times)| times.wall).sum(),
        };
        banner(f, "Pass execution timing report")?;
        let (processor, wall) = (total.processor.as_secs_f64(), total.wall.as_secs_f64());
        writeln!(f, "  Total Execution Time: {processor:.4} seconds ({wall:.4} wall clock)\n")?;
        writeln!(f, "   --User+System--   ---Wall Time---  --- Name ---")?;
        rows.push(("Total".to_owned(), total));
        for (name, times) in rows {
            for (part, whole) in [(times.processor.as_secs_f64(), processor), (times.wall.as_secs_f64(), wall)] {
                write!(f, "{part:9.4} ({:5.1}%)", 100.0 * part / whole.max(f64::MIN_POSITIVE))?;
            }
            writeln!(f, "  {name}")?;
        }
        Ok(())
    }
}

/// Collects what passes report through [`Run::count`](crate::Run::count), and how many units each pass changed.
#[derive(Default)]
pub struct Statistics {
    counts: Mutex<BTreeMap<(String, &'static str), u64>>,
}

impl Observer for Statistics {
    fn needs_order(&self) -> bool {
        false
    }

    fn after(&self, pass: &str, _: &dyn Unit, preserved: &Preserved) -> Result<(), Diagnostic> {
        if !preserved.is_all() {
            self.counted(pass, "runs that changed something", 1);
        }
        Ok(())
    }

    fn counted(&self, pass: &str, what: &'static str, amount: u64) {
        *lock(&self.counts).entry((pass.to_owned(), what)).or_default() += amount;
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = lock(&self.counts);
        let digits = counts.values().max().map_or(0, |largest| largest.to_string().len());
        let width = counts.keys().map(|(pass, _)| pass.len()).max().unwrap_or_default();
        banner(f, "... Statistics Collected ...")?;
        writeln!(f)?;
        counts.iter().try_for_each(|((pass, what), count)| writeln!(f, "{count:>digits$} {pass:<width$} - {what}"))
    }
}
