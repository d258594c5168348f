//! Takes the functions of a module through the pipeline, in parallel, to fragments of code.
//!
//! A worker takes a few small functions through each pass together, since a pass is many times their size and would
//! otherwise be fetched anew for each. Which functions go together does not depend on the number of threads.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tinsmith_ir::{Diagnostic, GlobalId, Module};
use tinsmith_mc::asm::Definitions;
use tinsmith_mir::text::MirFile;
use tinsmith_mir::{Block, Inst, MachineTarget};
use tinsmith_pass::{Pipeline, Run, Unit};

use super::outlining::{self, Waiting};
use super::{Anchors, Symbols, symbols};
use crate::dwarf::FunctionDebug;
use crate::passes::OUTLINER;
use crate::size_report::Measured;
use crate::{EmittedFunction, Machine, MachineUnit, TargetMachine};

/// The functions that a worker takes at a time.
const TASK_FUNCTIONS: usize = 16;
/// How many IR values go through the passes together. Their data should stay in the cache too.
const BATCH_VALUES: usize = 2000;

type Job = (GlobalId, Arc<dyn MachineTarget>);

/// What all workers share.
pub(super) struct Workshop<'a> {
    pub machine: &'a TargetMachine,
    pub module: &'a Module,
    /// The functions that start from machine IR.
    pub input: &'a MirFile<'a>,
    pub definitions: Option<&'a Definitions>,
    pub anchors: &'a Anchors,
    pub run: &'a Run<'a>,
}

/// What is wanted of each function besides its bytes.
#[derive(Clone, Copy)]
pub(super) struct Output<'a> {
    pub symbols: &'a Symbols<'a>,
    pub has_listing: bool,
    pub is_measured: bool,
}

pub(super) enum Kind {
    Function(GlobalId),
    Outlined {
        number: u32,
        /// The function that it must directly follow.
        owner: Option<GlobalId>,
        /// The offset of each entry point.
        entries: Vec<u32>,
    },
}

pub(super) struct Finished {
    pub kind: Kind,
    pub emitted: EmittedFunction,
    pub debug: Option<FunctionDebug>,
    pub size: Option<Measured>,
}

impl<'a> Workshop<'a> {
    /// The machine IR of each function after `pipeline`.
    pub fn print(&self, pipeline: &Pipeline<Machine>) -> Result<Vec<String>, Diagnostic> {
        self.each_function(pipeline, |units| {
            Ok(units.iter().map(|unit| if unit.is_selected() { unit.print() } else { String::new() }).collect())
        })
    }

    /// The code of the module, in the order in which it must be placed.
    pub fn compile(&self, pipeline: &Pipeline<Machine>, output: Output<'_>) -> Result<Vec<Finished>, Diagnostic> {
        let split = pipeline.position(OUTLINER).map_or(pipeline.len(), |outliner| outliner + 1);
        let (early, late) = (pipeline.slice(..split), pipeline.slice(split..));
        let outcomes = self.each_function(&early, |mut units| {
            let waits: Vec<bool> = units.iter().map(|unit| unit.awaits_outliner).collect();
            let mut waiting = units.extract_if(.., |unit| unit.awaits_outliner).collect::<Vec<_>>().into_iter();
            late.run_together(&mut units, self.run)?;
            let mut units = units.into_iter();
            let outcome = |waits| {
                let unit = if waits { waiting.next() } else { units.next() }?;
                Some(if waits { Ok(Err(Box::new(Waiting::new(unit)))) } else { self.emit(&unit, &[], output).map(Ok) })
            };
            waits.into_iter().filter_map(outcome).collect()
        })?;
        let mut waiting = Vec::new();
        let done: Vec<_> = outcomes.into_iter().map(|outcome| outcome.map_err(|it| waiting.push(*it)).ok()).collect();

        outlining::outline(self.module, &mut waiting);
        let resume = |(): &mut (), mut waiting: Waiting<'a>| {
            let (entries, is_private) = (std::mem::take(&mut waiting.entries), waiting.is_private);
            let mut unit = waiting.resume(self.machine, self.module);
            unit.assembly_definitions = self.definitions;
            late.run(&mut unit, self.run)?;
            let mut finished = self.emit(&unit, &entries, output)?;
            if let Kind::Outlined { owner, .. } = &mut finished.kind {
                *owner = is_private.then_some(unit.id);
            }
            Ok::<_, Diagnostic>(finished)
        };
        let mut resumed = self.run.map(waiting, || (), resume)?.into_iter();
        let mut all: Vec<_> = done.into_iter().filter_map(|done| done.or_else(|| resumed.next())).collect();
        if resumed.len() > 0 {
            all.extend(resumed);
            all.sort_by_cached_key(|finished| match finished.kind {
                Kind::Function(id) | Kind::Outlined { owner: Some(id), .. } => id.as_u32(),
                Kind::Outlined { owner: None, .. } => u32::MAX,
            });
        }
        Ok(all)
    }

    /// Runs `passes` on every function, and then `finish` on each batch of them, which gives a result for each.
    fn each_function<R: Send>(
        &self,
        passes: &Pipeline<Machine>,
        finish: impl Fn(Vec<MachineUnit<'a>>) -> Result<Vec<R>, Diagnostic> + Sync,
    ) -> Result<Vec<R>, Diagnostic> {
        let jobs = self.jobs()?;
        let tasks = jobs.chunks(if self.run.is_ordered() { 1 } else { TASK_FUNCTIONS }).collect();
        let work = |mut jobs: &[Job]| {
            let mut results = Vec::with_capacity(jobs.len());
            while !jobs.is_empty() {
                let (mut units, mut values) = (Vec::with_capacity(jobs.len()), 0);
                while let Some(job) = jobs.split_off_first() {
                    units.push(self.start(job)?);
                    values += units[units.len() - 1].body.value_count();
                    if values >= BATCH_VALUES {
                        break;
                    }
                }
                units.iter_mut().try_for_each(|unit| self.check_input(unit))?;
                passes.run_together(&mut units, self.run)?;
                results.append(&mut finish(units)?);
            }
            Ok::<_, Diagnostic>(results)
        };
        Ok(self.run.map_tasks(tasks, work)?.into_iter().flatten().collect())
    }

    fn start(&self, (id, subtarget): &Job) -> Result<MachineUnit<'a>, Diagnostic> {
        let mut unit = MachineUnit::new(self.machine, self.module, *id, subtarget.clone())?;
        unit.assembly_definitions = self.definitions;
        unit.anchors = Some(self.anchors);
        Ok(unit)
    }

    /// Reads the machine IR that `unit` starts from, if there is any, and verifies that or else its body.
    fn check_input(&self, unit: &mut MachineUnit<'_>) -> Result<(), Diagnostic> {
        if self.input.read(&mut unit.function, self.module, unit.id)? {
            unit.verify()?;
        } else if self.machine.options().verify_input {
            tinsmith_ir::verify::verify_body(self.module, unit.id, &unit.body)?;
        }
        Ok(())
    }

    /// Encodes `unit`, which has `entries` if it is outlined code.
    fn emit(&self, unit: &MachineUnit<'_>, entries: &[Block], output: Output<'_>) -> Result<Finished, Diagnostic> {
        if !unit.is_selected() {
            return Err(unit.error(Inst::NO_ORIGIN, "the pipeline selected no instructions"));
        } else if self.machine.options().verify_machine_code {
            unit.verify()?;
        }
        let mut emitted = self.machine.target().emit(unit, output.symbols, output.has_listing)?;
        symbols::define_lost_labels(unit, &mut emitted.code);
        let offsets = std::mem::take(&mut emitted.offsets);
        let (kind, debug) = match unit.number.checked_sub(self.module.global_count() as u32) {
            None => (Kind::Function(unit.id), FunctionDebug::of(unit, &offsets, &mut emitted.code)?),
            Some(number) => {
                let entries = outlining::locate_entries(&unit.function, entries, &offsets);
                (Kind::Outlined { number, owner: None, entries }, None)
            }
        };
        let size = output.is_measured.then(|| Measured::new(unit, emitted.code.size()));
        Ok(Finished { kind, emitted, debug, size })
    }

    /// Each function to compile, with its subtarget. Functions with the same attributes share one.
    fn jobs(&self) -> Result<Vec<Job>, Diagnostic> {
        let (module, mut subtargets) = (self.module, FxHashMap::<_, Arc<dyn MachineTarget>>::default());
        let mut jobs = Vec::new();
        for id in module.defined_functions().filter(|&id| module[id].is_emitted()) {
            let attribute = |name| module.function(id).attributes.string(name).unwrap_or("");
            let key = (attribute("target-cpu"), attribute("target-features"), attribute("use-soft-float") == "true");
            if let Some(subtarget) = subtargets.get(&key) {
                jobs.push((id, subtarget.clone()));
                continue;
            }
            let features = [key.1, if key.2 { ",+soft-float" } else { "" }].concat();
            let subtarget = self.machine.target().subtarget(key.0, &features).map_err(|message| {
                module.error(module[id].position, format!("in function '{}': {message}", module[id].name))
            })?;
            subtargets.insert(key, subtarget.clone());
            jobs.push((id, subtarget));
        }
        Ok(jobs)
    }
}
