//! Passes that run a pipeline of a finer level.

use std::borrow::Cow;

use cranelift_entity::EntityRef;
use tinsmith_ir::model::Capabilities;
use tinsmith_ir::{Attr, AttributeSet, Body, Definition, Diagnostic, GlobalId, Module};

use super::call_graph::Schedule;
use super::units::{Progress, Revisions};
use super::{FunctionLevel, FunctionUnit, Inferred, LoopLevel, LoopUnit, ModuleLevel, ModuleUnit, Subtargets};
use crate::{Analyses, Pass, PassResult, Pipeline, Preserved, Run, Unit};

/// Runs a pipeline on every function, in parallel.
pub struct EachFunction(pub Pipeline<FunctionLevel>);

/// Runs a pipeline on every function after it has run on the function's callees, in parallel where that allows.
pub struct BottomUp(pub Pipeline<FunctionLevel>);

/// Runs a pipeline on every loop, inner loops first.
pub struct EachLoop(Pipeline<LoopLevel>, Option<LoopPreparation>);

/// Brings all the loops of a function into the form that loop passes expect.
pub type LoopPreparation = fn(&mut FunctionUnit<'_>) -> Preserved;

impl EachLoop {
    /// Runs `pipeline` on loops as they are.
    pub fn new(pipeline: Pipeline<LoopLevel>) -> EachLoop {
        EachLoop(pipeline, None)
    }

    /// Calls `prepare` before the first loop, and again when the passes have changed the graph.
    pub fn prepared_by(self, prepare: Option<LoopPreparation>) -> EachLoop {
        EachLoop(self.0, prepare)
    }
}

macro_rules! describe_adaptor {
    ($name:literal) => {
        fn name(&self) -> &str {
            $name
        }

        fn is_required(&self) -> bool {
            true
        }

        fn is_adaptor(&self) -> bool {
            true
        }

        fn text(&self) -> String {
            format!("{}({})", $name, self.0)
        }

        fn visit_names(&self, visit: &mut dyn FnMut(&str)) {
            self.0.passes().for_each(|(pass, _)| pass.visit_names(visit));
        }
    };
}

impl Pass<ModuleLevel> for EachFunction {
    describe_adaptor!("function");

    fn run(&self, unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
        run_waves(&self.0, Schedule::flat(unit.module), unit, run)
    }
}

impl Pass<ModuleLevel> for BottomUp {
    describe_adaptor!("cgscc");

    fn run(&self, unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
        run_waves(&self.0, Schedule::bottom_up(unit.module)?, unit, run)
    }
}

/// What running a pipeline on one function leaves.
struct Transformed {
    id: GlobalId,
    body: Body,
    /// Its own attributes and its personality routine, if a pass has replaced either.
    revised: Option<(AttributeSet, Option<tinsmith_ir::Constant>)>,
    inferred: Inferred,
    changed: bool,
}

/// The functions of one wave see none of each other's results, so they may run in any order.
fn run_waves(
    pipeline: &Pipeline<FunctionLevel>,
    schedule: Schedule,
    unit: &mut ModuleUnit<'_>,
    run: &Run,
) -> PassResult {
    let (module, target) = (&mut *unit.module, unit.target);
    let mut progress = Progress {
        finished: vec![false; module.global_count()],
        references: schedule.references,
        confined: schedule.confined,
        chain_lengths: schedule.chain_lengths,
    };
    let (mut changed, advance) = (false, run.sweep("optimising", schedule.waves.iter().map(Vec::len).sum()));
    for wave in &schedule.waves {
        let mut findings = Vec::with_capacity(wave.len());
        // An ordered run takes out one body at a time, so that observers can print the whole module.
        for batch in wave.chunks(if run.is_ordered() { 1 } else { wave.len().max(1) }) {
            let bodies =
                batch.iter().map(|&id| Ok((id, take_if_loaded(module, id)?))).collect::<Result<_, Diagnostic>>()?;
            let work = |_: &mut (), (id, body)| {
                transform(pipeline, module, target, &progress, id, body, run).inspect(|_| advance(1))
            };
            for result in run.map(bodies, || (), work)? {
                module.set_body(result.id, result.body);
                changed |= result.changed;
                findings.push((result.id, result.revised, result.inferred));
            }
        }
        for (id, revised, inferred) in findings {
            let function = module.function_mut(id);
            if let Some(revised) = revised {
                (function.attributes, function.personality) = revised;
            }
            inferred.add_to(function);
            progress.finished[id.index()] = true;
        }
    }
    Ok(Preserved::NONE.if_changed(changed))
}

/// A deferred body is left for the worker to read.
fn take_if_loaded(module: &mut Module, id: GlobalId) -> Result<Option<Body>, Diagnostic> {
    matches!(module.function(id).definition, Definition::Loaded(_)).then(|| module.take_body(id)).transpose()
}

fn transform(
    pipeline: &Pipeline<FunctionLevel>,
    module: &Module,
    target: Option<&dyn Subtargets>,
    progress: &Progress,
    id: GlobalId,
    body: Option<Body>,
    run: &Run,
) -> Result<Transformed, Diagnostic> {
    let mut body = body.map_or_else(|| module.body(id).map(Cow::into_owned), Ok)?;
    body.track_uses();
    let (subtarget, capabilities) = target.and_then(|target| target.subtarget(module, id)).unzip();
    let (mut inferred, revisions) = (Inferred::default(), Revisions::default());
    let mut unit = FunctionUnit {
        module,
        id,
        body: &mut body,
        analyses: &mut Analyses::default(),
        inferred: &mut inferred,
        capabilities: capabilities.as_ref().unwrap_or(&Capabilities::GENERIC),
        subtarget: subtarget.as_deref().map(|subtarget| subtarget as _),
        progress,
        revisions: &revisions,
    };
    let changed = !pipeline.run(&mut unit, run)?.is_all();
    let revised = revisions.latest().map(|(function, _)| (function.attributes.clone(), function.personality.clone()));
    Ok(Transformed { id, body, revised, inferred, changed })
}

impl Pass<FunctionLevel> for EachLoop {
    describe_adaptor!("loop");

    /// Loops of one depth are disjoint, so the forest is only brought up to date between depths.
    fn run(&self, unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
        let forest = unit.analyses.loops(unit.body);
        let deepest = forest.loops().map(|this| forest.depth(this)).max().unwrap_or(0);
        let (mut preserved, mut is_prepared) = (Preserved::ALL, unit.subject().has(Attr::OptNone));
        for depth in (1..=deepest).rev() {
            if let Some(prepare) = self.1.filter(|_| !std::mem::replace(&mut is_prepared, true)) {
                preserved.intersect(prepare(unit));
            }
            let (cfg, forest) = (unit.analyses.cfg(unit.body), unit.analyses.loops(unit.body));
            for this in forest.loops().rev().filter(|&this| forest.depth(this) == depth) {
                let blocks = forest.blocks(this).to_vec();
                let is_innermost = blocks.iter().all(|&block| forest.innermost(block) == Some(this));
                let mut entries =
                    cfg.predecessors(blocks[0]).iter().copied().filter(|&from| !forest.contains(this, from));
                let preheader =
                    entries.next().filter(|&from| entries.next().is_none() && cfg.successors(from).len() == 1);
                let result =
                    self.0.run(&mut LoopUnit { function: unit.reborrow(), blocks, preheader, is_innermost }, run)?;
                is_prepared &= result.keeps_cfg();
                preserved.intersect(result);
            }
        }
        Ok(preserved)
    }
}
