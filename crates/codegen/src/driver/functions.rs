//! Reads the functions of a module, and hands them to the workers in batches.
//!
//! A worker takes a few small functions through each pass together, since a pass is many times their size and would
//! otherwise be fetched anew for each. Which functions go together does not depend on the number of threads.

use std::sync::Arc;

use tinsmith_ir::{Diagnostic, GlobalId, Module};
use tinsmith_mc::asm::Definitions;
use tinsmith_mir::MachineTarget;
use tinsmith_mir::text::MirFile;
use tinsmith_pass::{Run, Unit};

use crate::interprocedural::HeldFunction;
use crate::module_analysis::ModuleAnalyses;
use crate::{Advice, MachineUnit, TargetMachine, requests};

/// The functions that a worker takes at a time.
const TASK_FUNCTIONS: usize = 16;
/// How many IR values go through the passes together. Their data should stay in the cache too.
const BATCH_VALUES: usize = 2000;

type Job = (GlobalId, Arc<dyn MachineTarget>);

/// What all workers share while they compile the functions of one module.
pub(super) struct FunctionCompiler<'a> {
    pub machine: &'a TargetMachine,
    pub module: &'a Module,
    /// The functions that start from machine IR.
    pub input: &'a MirFile<'a>,
    pub definitions: Option<&'a Definitions>,
    pub analyses: &'a ModuleAnalyses,
    pub advice: Option<&'a Advice>,
    pub run: &'a Run<'a>,
}

impl<'a> FunctionCompiler<'a> {
    /// Gives functions that were held to `process` in batches.
    pub fn resume<R: Send>(
        &self,
        held: Vec<HeldFunction<'a>>,
        process: impl Fn(Vec<MachineUnit<'a>>) -> Result<R, Diagnostic> + Sync,
    ) -> Result<Vec<R>, Diagnostic> {
        let mut rest = held.into_iter();
        let next_task = || Some(rest.by_ref().take(self.task_size()).collect::<Vec<_>>()).filter(|it| !it.is_empty());
        let tasks = std::iter::from_fn(next_task).collect();
        drop(rest);
        self.run.map_tasks(tasks, |task| {
            process(task.into_iter().map(|held| self.attach(held.into_unit(self.machine, self.module))).collect())
        })
    }

    /// A run that logs or counts its passes takes one function at a time.
    fn task_size(&self) -> usize {
        if self.run.is_ordered() { 1 } else { TASK_FUNCTIONS }
    }

    /// Reads every function, and gives them to `process` in batches.
    pub fn each_batch<R: Send>(
        &self,
        process: impl Fn(Vec<MachineUnit<'a>>) -> Result<R, Diagnostic> + Sync,
    ) -> Result<Vec<R>, Diagnostic> {
        let jobs = self.jobs()?;
        let tasks = jobs.chunks(self.task_size()).collect();
        let advance = self.run.sweep("generating code for", jobs.len());
        let work = |mut jobs: &[Job]| {
            let (mut results, count) = (Vec::new(), jobs.len());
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
                results.push(process(units)?);
            }
            advance(count);
            Ok::<_, Diagnostic>(results)
        };
        Ok(self.run.map_tasks(tasks, work)?.into_iter().flatten().collect())
    }

    fn start(&self, (id, subtarget): &Job) -> Result<MachineUnit<'a>, Diagnostic> {
        Ok(self.attach(MachineUnit::new(self.machine, self.module, *id, subtarget.clone())?))
    }

    /// Gives `unit` what all the functions share.
    fn attach(&self, unit: MachineUnit<'a>) -> MachineUnit<'a> {
        MachineUnit {
            assembly_definitions: self.definitions,
            module_analyses: Some(self.analyses),
            advice: self.advice,
            ..unit
        }
    }

    /// Reads the machine IR that `unit` starts from, if there is any, and verifies that or else its body.
    fn check_input(&self, unit: &mut MachineUnit<'_>) -> Result<(), Diagnostic> {
        if self.input.read(&mut unit.function, self.module, unit.id)? {
            unit.verify()?;
        } else if self.machine.options().verify_input {
            tinsmith_ir::verify::verify_body(self.module, unit.id, &unit.body)?;
        }
        requests::check_calls(unit, self.run)
    }

    /// Each function to compile, with its subtarget. Functions with the same attributes share one.
    fn jobs(&self) -> Result<Vec<Job>, Diagnostic> {
        let emitted = self.module.defined_functions().filter(|&id| self.module[id].is_emitted());
        emitted.map(|id| Ok((id, self.machine.subtarget(self.module, id)?))).collect()
    }
}
