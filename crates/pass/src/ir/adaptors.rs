//! Passes that run a pipeline of a finer level.

use std::borrow::Cow;

use cranelift_entity::EntityRef;
use tinsmith_ir::{AttributeSet, Body, Definition, Diagnostic, GlobalId, Module};

use super::call_graph::bottom_up_waves;
use super::{FunctionLevel, FunctionUnit, LoopLevel, LoopUnit, ModuleLevel, ModuleUnit, Subtargets};
use crate::{Analyses, Pass, PassResult, Pipeline, Preserved, Run};

/// Runs a pipeline on every function, in parallel.
pub struct EachFunction(pub Pipeline<FunctionLevel>);

/// Runs a pipeline on every function after it has run on the function's callees, in parallel where that allows.
pub struct BottomUp(pub Pipeline<FunctionLevel>);

/// Runs a pipeline on every loop, inner loops first.
pub struct EachLoop(pub Pipeline<LoopLevel>);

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
        run_waves(&self.0, vec![unit.module.defined_functions().collect()], unit, run)
    }
}

impl Pass<ModuleLevel> for BottomUp {
    describe_adaptor!("cgscc");

    fn run(&self, unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
        run_waves(&self.0, bottom_up_waves(unit.module)?, unit, run)
    }
}

/// What running a pipeline on one function leaves.
struct Transformed {
    id: GlobalId,
    body: Body,
    inferred: AttributeSet,
    changed: bool,
}

/// The functions of one wave see none of each other's results, so they may run in any order.
fn run_waves(
    pipeline: &Pipeline<FunctionLevel>,
    waves: Vec<Vec<GlobalId>>,
    unit: &mut ModuleUnit<'_>,
    run: &Run,
) -> PassResult {
    let (module, target) = (&mut *unit.module, unit.target);
    let mut finished = vec![false; module.global_count()];
    let mut changed = false;
    for wave in waves {
        let mut inferred = Vec::with_capacity(wave.len());
        // An ordered run takes out one body at a time, so that observers can print the whole module.
        for batch in wave.chunks(if run.is_ordered() { 1 } else { wave.len().max(1) }) {
            let bodies =
                batch.iter().map(|&id| Ok((id, take_if_loaded(module, id)?))).collect::<Result<_, Diagnostic>>()?;
            let work = |_: &mut (), (id, body)| transform(pipeline, module, target, &finished, id, body, run);
            for result in run.map(bodies, || (), work)? {
                module.set_body(result.id, result.body);
                changed |= result.changed;
                inferred.push((result.id, result.inferred));
            }
        }
        for (id, attributes) in inferred {
            module.function_mut(id).attributes.merge(&attributes);
            finished[id.index()] = true;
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
    finished: &[bool],
    id: GlobalId,
    body: Option<Body>,
    run: &Run,
) -> Result<Transformed, Diagnostic> {
    let mut body = body.map_or_else(|| module.body(id).map(Cow::into_owned), Ok)?;
    body.track_uses();
    let subtarget = target.and_then(|target| target.subtarget(module, id));
    let mut inferred = AttributeSet::EMPTY;
    let mut unit = FunctionUnit {
        module,
        id,
        body: &mut body,
        analyses: &mut Analyses::default(),
        inferred_attributes: &mut inferred,
        subtarget: subtarget.as_deref().map(|subtarget| subtarget as _),
        finished,
    };
    let changed = !pipeline.run(&mut unit, run)?.is_all();
    Ok(Transformed { id, body, inferred, changed })
}

impl Pass<FunctionLevel> for EachLoop {
    describe_adaptor!("loop");

    /// Loops of one depth are disjoint, so the forest is only brought up to date between depths.
    fn run(&self, unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
        let mut preserved = Preserved::ALL;
        let forest = unit.analyses.loops(unit.body);
        let mut by_depth = vec![Vec::new(); forest.loops().map(|this| forest.depth(this)).max().unwrap_or(0) as usize];
        forest.loops().rev().for_each(|this| by_depth[forest.depth(this) as usize - 1].push(forest.header(this)));
        for headers in by_depth.into_iter().rev() {
            let forest = unit.analyses.loops(unit.body);
            for this in headers
                .into_iter()
                .filter(|&header| forest.is_header(header))
                .filter_map(|header| forest.innermost(header))
            {
                let blocks = forest.blocks(this).to_vec();
                let is_innermost = blocks.iter().all(|&block| forest.innermost(block) == Some(this));
                preserved
                    .intersect(self.0.run(&mut LoopUnit { function: unit.reborrow(), blocks, is_innermost }, run)?);
            }
        }
        Ok(preserved)
    }
}
