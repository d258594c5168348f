//! Takes the functions of a module through a pipeline that may have module-wide passes.
//!
//! Those passes cut the pipeline into stages. A batch of functions goes from stage to stage until each is held or
//! finished. Then the first pass that holds any runs on them, and they go on in batches again; and so on. When a pass
//! runs, every function is therefore at that pass or beyond it, whatever the threads did.

use tinsmith_ir::{Diagnostic, GlobalId};
use tinsmith_mir::outline::Position;
use tinsmith_mir::{Block, Inst, SymbolTarget};
use tinsmith_pass::{Pass, Pipeline};

use super::functions::FunctionCompiler;
use crate::interprocedural::summary::Summary;
use crate::interprocedural::{
    CallGraph, FunctionAbi, HeldFunction, MachineModule, ModulePass, NewFunction, OnEmitted, OnHeld, Work,
    in_call_order, number_of,
};
use crate::{Machine, MachineUnit};

/// Passes on single functions, and the module-wide pass that follows them with its index in the whole pipeline.
struct Stage<'p> {
    passes: Pipeline<Machine>,
    barrier: Option<(usize, &'p ModulePass)>,
}

/// How a function that a pass has added goes into the object.
pub(super) struct Addition {
    pub position: Position<GlobalId>,
    pub entries: Vec<Block>,
}

/// Makes the output of a function that has been through every pass.
pub(super) type Finish<'f, R> = dyn Fn(&MachineUnit<'_>, Option<&Addition>) -> Result<R, Diagnostic> + Sync + 'f;

/// What has become of some functions.
pub(super) struct Progress<'a, R> {
    /// Each with the stage at whose end it waits.
    held: Vec<(usize, HeldFunction<'a>)>,
    /// The functions that passes want once they are emitted, each with the stage that its pass ends.
    wanted: Vec<(usize, GlobalId)>,
    pub summaries: Vec<Summary>,
    pub finished: Vec<R>,
}

impl<R> Progress<'_, R> {
    fn new() -> Self {
        Self { held: Vec::new(), wanted: Vec::new(), summaries: Vec::new(), finished: Vec::new() }
    }

    fn absorb(&mut self, others: Vec<Self>) {
        self.finished.reserve_exact(others.iter().map(|other| other.finished.len()).sum());
        self.summaries.reserve_exact(others.iter().map(|other| other.summaries.len()).sum());
        for mut other in others {
            self.held.append(&mut other.held);
            self.wanted.append(&mut other.wanted);
            self.summaries.append(&mut other.summaries);
            self.finished.append(&mut other.finished);
        }
    }
}

pub(super) struct Scheduler<'a, R> {
    compiler: &'a FunctionCompiler<'a>,
    pipeline: &'a Pipeline<Machine>,
    stages: Vec<Stage<'a>>,
    needs_calls: bool,
    finish: &'a Finish<'a, R>,
    /// False if the output is machine IR.
    emits: bool,
    /// By number.
    additions: Vec<Addition>,
}

impl<'a, R: Send> Scheduler<'a, R> {
    pub fn new(
        compiler: &'a FunctionCompiler<'a>,
        pipeline: &'a Pipeline<Machine>,
        emits: bool,
        finish: &'a Finish<'a, R>,
    ) -> Self {
        let (mut stages, mut start, mut needs_calls) = (Vec::new(), 0, false);
        for (index, (pass, _)) in pipeline.passes().enumerate() {
            if let Some(pass) = ModulePass::of(pass) {
                stages.push(Stage { passes: pipeline.slice(start..index), barrier: Some((index, pass)) });
                (start, needs_calls) = (index + 1, needs_calls || pass.needs_calls);
            }
        }
        stages.push(Stage { passes: pipeline.slice(start..), barrier: None });
        Self { compiler, pipeline, stages, needs_calls, finish, emits, additions: Vec::new() }
    }

    /// Finishes every function. The results are in no particular order.
    pub fn run(&mut self) -> Result<Progress<'a, R>, Diagnostic> {
        let mut all = Progress::new();
        all.absorb(self.compiler.each_batch(|units| self.advance(units, 0))?);
        for stage in 0..self.stages.len() {
            let Some((_, pass @ ModulePass { work: Work::Held(work), .. })) = self.stages[stage].barrier else {
                continue;
            };
            let held: Vec<_> = all.held.extract_if(.., |held| held.0 == stage).map(|(_, function)| function).collect();
            let waves = if pass.waits_for_callees { in_call_order(held) } else { vec![held] };
            for wave in waves.into_iter().filter(|wave| !wave.is_empty()) {
                let released = self.run_on_held(pass.name(), work, wave, &all.summaries)?;
                all.absorb(self.compiler.resume(released, |units| self.advance(units, stage + 1))?);
            }
        }
        Ok(all)
    }

    /// Each pass that runs after emission, with the functions that it wants in source order.
    pub fn after_emission(&self, all: &Progress<'a, R>) -> Vec<(&'a str, &'a OnEmitted, Vec<GlobalId>)> {
        let mut passes = Vec::new();
        for (index, stage) in self.stages.iter().enumerate() {
            if let Some((_, pass @ ModulePass { work: Work::Emitted(work), .. })) = stage.barrier {
                let mut wanted: Vec<_> = all.wanted.iter().filter(|it| it.0 == index).map(|it| it.1).collect();
                wanted.sort_unstable();
                passes.push((pass.name(), &**work, wanted));
            }
        }
        passes
    }

    /// Takes `units` on from the stage `first`, until each is held or finished.
    fn advance(&self, mut units: Vec<MachineUnit<'a>>, first: usize) -> Result<Progress<'a, R>, Diagnostic> {
        let (mut progress, run) = (Progress::new(), self.compiler.run);
        for (number, stage) in self.stages.iter().enumerate().skip(first) {
            stage.passes.run_together(&mut units, run)?;
            let Some((index, pass)) = stage.barrier else { break };
            let mut is_held = Vec::new();
            for unit in &units {
                let is_wanted = self.pipeline.admits(index, unit, run)? && pass.wants(unit)?;
                match pass.work {
                    Work::Held(_) if is_wanted && unit.lir.is_some() => {
                        let message = format!("the pass '{}' cannot hold the low-level IR", pass.name());
                        return Err(unit.error(Inst::NO_ORIGIN, message));
                    }
                    Work::Held(_) => is_held.push(is_wanted),
                    Work::Emitted(_) if is_wanted && !unit.is_added() => {
                        progress.wanted.push((number, unit.id));
                    }
                    Work::Emitted(_) => {}
                }
            }
            let mut is_held = is_held.into_iter();
            for unit in units.extract_if(.., |_| is_held.next() == Some(true)) {
                progress.summaries.push(Summary::of(&unit, false, self.needs_calls));
                progress.held.push((number, HeldFunction::new(unit, pass.needs_ir)));
            }
        }
        if self.stages.len() > 1 {
            progress.summaries.extend(units.iter().map(|unit| Summary::of(unit, self.emits, self.needs_calls)));
        }
        // Collecting would keep the units' far larger buffer until the merge.
        progress.finished.reserve_exact(units.len());
        for unit in units {
            let addition = match unit.symbol {
                SymbolTarget::Outlined(number, _) => self.additions.get(number as usize),
                _ => None,
            };
            progress.finished.push((self.finish)(&unit, addition)?);
        }
        Ok(progress)
    }

    /// Runs a pass, and returns the functions that it held and those that it added.
    fn run_on_held(
        &mut self,
        name: &str,
        work: &OnHeld,
        mut held: Vec<HeldFunction<'a>>,
        summaries: &[Summary],
    ) -> Result<Vec<HeldFunction<'a>>, Diagnostic> {
        let &FunctionCompiler { machine, module, run, .. } = self.compiler;
        held.sort_by_cached_key(|function| number_of(module, function.id, function.symbol));
        let mut unit = MachineModule {
            machine,
            module,
            functions: held.into(),
            call_graph: CallGraph::new(machine, module, summaries)?,
            added: Vec::new(),
            first_number: self.emits.then_some(self.additions.len() as u32),
        };
        run.observe(name, &mut unit, |unit| work(unit, run))?;
        let mut released = unit.functions.into_vec();
        for NewFunction { function, origin, position, entries } in unit.added {
            let symbol = SymbolTarget::Outlined(self.additions.len() as u32, 0);
            self.additions.push(Addition { position, entries });
            released.push(HeldFunction { id: origin, symbol, abi: FunctionAbi::default(), body: None, function });
        }
        Ok(released)
    }
}
