//! What varies between runs of one pipeline: the gate, the observers and the threads.
//!
//! A gate may count, and a log must read in order, so a run that has either works through its functions in source
//! order on the calling thread. That is what makes pass numbers independent of the thread count, even for loop passes,
//! whose units are not known until earlier passes have run.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rayon::prelude::*;
use tinsmith_ir::{Diagnostic, GlobalId};

use crate::gate::default_gate;
use crate::{Observer, PassGate, Unit};

type WarningHandler = dyn Fn(&Diagnostic) + Send + Sync;
type ProgressHandler = dyn Fn(Progress) + Send + Sync;
type RemarkFilter = dyn Fn(Remark, &str) -> bool + Send + Sync;

/// What a pass has to say about an optimisation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remark {
    /// That it was done.
    Passed,
    /// Why it was not.
    Missed,
}

/// How far one sweep over the functions of a module has come. A run may make several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// What is being done, such as `optimising`.
    pub stage: &'static str,
    /// How many functions it has finished.
    pub done: usize,
    /// How many there are.
    pub total: usize,
}

/// The settings of one user of the toolkit. Contexts are independent of each other.
#[derive(Default)]
pub struct Context {
    gate: Option<Arc<dyn PassGate>>,
    observers: Vec<Arc<dyn Observer>>,
    on_warning: Option<Box<WarningHandler>>,
    on_progress: Option<Box<ProgressHandler>>,
    wants_remark: Option<Box<RemarkFilter>>,
    threads: usize,
    /// Started by the first run that has enough work.
    pool: OnceLock<Option<rayon::ThreadPool>>,
}

impl Context {
    /// A context that uses the default gate, no observers and every core.
    pub fn new() -> Context {
        Context::default()
    }

    /// Gives the context a gate of its own.
    pub fn set_gate(&mut self, gate: Arc<dyn PassGate>) {
        self.gate = Some(gate);
    }

    /// Adds an observer. `before` reaches observers in the order they were added, and `after` in the opposite order.
    pub fn add_observer(&mut self, observer: Arc<dyn Observer>) {
        self.observers.push(observer);
    }

    /// Says who hears of warnings. They come when a run ends, in source order, and each only once.
    pub fn on_warning(&mut self, handler: impl Fn(&Diagnostic) + Send + Sync + 'static) {
        self.on_warning = Some(Box::new(handler));
    }

    /// Says who hears as functions are finished. Any worker may call it.
    pub fn on_progress(&mut self, handler: impl Fn(Progress) + Send + Sync + 'static) {
        self.on_progress = Some(Box::new(handler));
    }

    /// Says which remarks of which passes are wanted. They go to the handler of [warnings](Self::on_warning).
    pub fn want_remarks(&mut self, filter: impl Fn(Remark, &str) -> bool + Send + Sync + 'static) {
        self.wants_remark = Some(Box::new(filter));
    }

    /// Sets how many threads work on functions; 0 means one per core. A limit on address space can make them fewer.
    pub fn set_threads(&mut self, threads: usize) {
        self.threads = threads;
        self.pool.take();
    }

    /// Starts a run, which fixes the gate until it ends.
    pub fn start(&self) -> Run<'_> {
        let gate = self.gate.as_deref().or(default_gate()).filter(|gate| gate.is_enabled());
        Run { context: self, gate, observers: &self.observers, warnings: Mutex::default() }
    }

    fn pool(&self) -> Option<&rayon::ThreadPool> {
        /// As much as a main thread has, so that nesting limits hold on every thread.
        const STACK_BYTES: usize = 8 << 20;
        /// The address space that glibc's allocator reserves for each thread, whichever heap the program uses.
        const ARENA_BYTES: usize = 64 << 20;
        let start = || {
            let threads =
                if self.threads == 0 { std::thread::available_parallelism().ok()?.get() } else { self.threads };
            // Threads that take all the address space leave none for the heap, and a failed allocation is fatal.
            let limit = (threads > 1).then(address_space_limit).flatten();
            let threads = limit.map_or(threads, |limit| threads.min(limit / 2 / (STACK_BYTES + ARENA_BYTES)));
            // A system that is short of threads or of memory for their stacks may still grant a few.
            let mut counts =
                std::iter::successors(Some(threads), |count| Some(count / 2)).take_while(|&count| count > 1);
            counts.find_map(|count| {
                rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES).build().ok()
            })
        };
        self.pool.get_or_init(start).as_ref()
    }
}

/// The bytes that `ulimit -v` allows the process, where Linux says that there is such a limit.
fn address_space_limit() -> Option<usize> {
    if !cfg!(target_os = "linux") {
        return None;
    }
    let limits = std::fs::read_to_string("/proc/self/limits").ok()?;
    limits.lines().find_map(|line| line.strip_prefix("Max address space"))?.split_whitespace().next()?.parse().ok()
}

/// A [`Context`] in use.
pub struct Run<'a> {
    context: &'a Context,
    pub(crate) gate: Option<&'a dyn PassGate>,
    pub(crate) observers: &'a [Arc<dyn Observer>],
    /// Each with the global that it is about, by which they are put in order.
    warnings: Mutex<Vec<(Option<GlobalId>, Diagnostic)>>,
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        let warnings = self.warnings.get_mut().unwrap_or_else(PoisonError::into_inner);
        warnings.sort_by_key(|&(global, _)| global);
        if let Some(handler) = &self.context.on_warning {
            let mut given = HashSet::new();
            warnings
                .iter()
                .filter(|(_, warning)| given.insert(warning.to_string()))
                .for_each(|(_, warning)| handler(warning));
        }
    }
}

impl<'a> Run<'a> {
    /// Reports `diagnostic` as a warning about `global`, or about the module as a whole.
    #[cold]
    pub fn warn(&self, global: Option<GlobalId>, diagnostic: Diagnostic) {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).push((global, diagnostic.into_warning()));
    }

    /// Reports a remark of `pass` about `global`, if it is wanted.
    pub fn remark(&self, kind: Remark, pass: &str, global: GlobalId, make: impl FnOnce() -> Diagnostic) {
        if self.context.wants_remark.as_ref().is_some_and(|wants| wants(kind, pass)) {
            self.warnings.lock().unwrap_or_else(PoisonError::into_inner).push((Some(global), make().into_remark()));
        }
    }

    /// Starts a sweep over `total` functions. The result takes how many more are finished.
    pub fn sweep(&self, stage: &'static str, total: usize) -> impl Fn(usize) + Sync + use<'a> {
        let (handler, done) = (self.context.on_progress.as_ref(), AtomicUsize::new(0));
        move |more| {
            if let Some(handler) = handler {
                handler(Progress { stage, done: done.fetch_add(more, Ordering::Relaxed) + more, total });
            }
        }
    }

    /// Adds `amount` to the statistic `what` of `pass`.
    #[inline]
    pub fn count(&self, pass: &str, what: &'static str, amount: usize) {
        if amount > 0 {
            self.observers.iter().for_each(|observer| observer.counted(pass, what, amount as u64));
        }
    }

    /// Where `pass` reports its decisions on `unit`, a line at a time; `None` if no observer wants them.
    pub fn decisions(&self, pass: &'a str, unit: &dyn Unit) -> Option<impl Fn(std::fmt::Arguments<'_>) + use<'a>> {
        let listeners: Vec<_> = self.observers.iter().filter(|observer| observer.wants_decisions(pass, unit)).collect();
        if listeners.is_empty() {
            return None;
        }
        let name = unit.subject().name().to_owned();
        Some(move |decision: std::fmt::Arguments<'_>| {
            listeners.iter().for_each(|observer| observer.decided(pass, &name, decision));
        })
    }

    /// Whether units must be processed one at a time, in source order.
    pub fn is_ordered(&self) -> bool {
        self.gate.is_some() || self.observers.iter().any(|observer| observer.needs_order())
    }

    /// Applies `work` to each item, in parallel if that is allowed and worthwhile. `scratch` makes the state that one
    /// worker reuses between items. The results, or the first error, are those of a serial run.
    pub fn map<T: Send, S, R: Send, E: Send>(
        &self,
        items: Vec<T>,
        scratch: impl Fn() -> S + Send + Sync,
        work: impl Fn(&mut S, T) -> Result<R, E> + Send + Sync,
    ) -> Result<Vec<R>, E> {
        /// Fewer functions than this rarely repay starting threads.
        const PARALLEL_MINIMUM: usize = 8;
        self.map_from(PARALLEL_MINIMUM, items, scratch, work)
    }

    /// As [`Self::map`], for items that are each worth a thread.
    pub fn map_tasks<T: Send, R: Send, E: Send>(
        &self,
        tasks: Vec<T>,
        work: impl Fn(T) -> Result<R, E> + Send + Sync,
    ) -> Result<Vec<R>, E> {
        self.map_from(2, tasks, || (), |(), task| work(task))
    }

    fn map_from<T: Send, S, R: Send, E: Send>(
        &self,
        parallel_minimum: usize,
        items: Vec<T>,
        scratch: impl Fn() -> S + Send + Sync,
        work: impl Fn(&mut S, T) -> Result<R, E> + Send + Sync,
    ) -> Result<Vec<R>, E> {
        match (items.len() >= parallel_minimum && !self.is_ordered()).then(|| self.context.pool()).flatten() {
            Some(pool) => {
                let results: Vec<_> = pool.install(|| items.into_par_iter().map_init(scratch, work).collect());
                results.into_iter().collect()
            }
            None => {
                let mut scratch = scratch();
                items.into_iter().map(|item| work(&mut scratch, item)).collect()
            }
        }
    }
}
