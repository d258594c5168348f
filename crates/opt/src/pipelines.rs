//! The `default<O0>` to `default<Og>` pipelines.

use tinsmith_ir::Attr;
use tinsmith_pass::ir::{BottomUp, EachFunction, FunctionLevel, ModuleLevel, ModuleUnit, OptLevel, PipelineBuilder};
use tinsmith_pass::{FnPass, Pass, Pipeline, Predicate, Preserved, Run};

use self::Step::{Passes, Peephole, ScalarOptimizerLate, Unswitch, VectorizeLoops, VectorizeSlp};
use crate::ipo::revisit::Revisit;

/// An element of a list of function passes.
#[derive(Clone, Copy)]
enum Step {
    /// These passes, as pipeline text.
    Passes(&'static str),
    /// `loop(...)` of these passes and then of unswitching, which copies loops only at `O3`.
    Unswitch { after: &'static str },
    /// `loop-vectorize`, which keeps to loops with a pragma at `O1` or if the builder says so.
    VectorizeLoops,
    /// `slp-vectorizer`, except at `O1` or if the builder says so.
    VectorizeSlp,
    /// The callbacks of [`PipelineBuilder::peephole`]. It follows each `instcombine`.
    Peephole,
    /// The callbacks of [`PipelineBuilder::scalar_optimizer_late`].
    ScalarOptimizerLate,
}

const UNOPTIMISED: &[Step] = &[Passes("always-inline"), ScalarOptimizerLate];

/// Nothing here moves a statement, drops a store to a variable, or takes a frame off the stack.
const DEBUGGABLE: &[Step] = &[
    Passes("always-inline,lower-expect,extend-lifetimes,sroa,early-cse,sccp,instcombine"),
    Peephole,
    ScalarOptimizerLate,
    Passes("lower-constant-intrinsics,simplifycfg,dce"),
];

/// What `minsize` functions repeat is sought while the copies are still as the front end wrote them.
const BEFORE_OUTLINING: &[Step] = &[Passes("lower-expect,sroa,sccp")];
/// Takes the front end's output to SSA form, which the module passes need to see anything.
const FIRST_CLEANUP: &[Step] = &[Passes("lower-expect,simplifycfg,sroa,early-cse")];
const MODULE_FACTS: &str = "run-constructors,globaldce,inferattrs,ipsccp,globalopt";

/// Folds the arguments into inlined code, and settles control flow before loops are looked at.
const INLINING: &[Step] =
    &[Passes("always-inline,inline,devirt,sroa,instcombine"), Peephole, Passes("simplifycfg,early-cse")];
const CONTROL_FLOW: &[Step] = &[
    Passes("jump-threading,correlated-propagation,instcombine"),
    Peephole,
    Passes("simplifycfg,tailcallelim,reassociate"),
];
/// Rotation makes loop bodies certain to run, which `licm` and trip counts need.
const LOOP_SHAPING: &[Step] = &[Unswitch { after: "loop-rotate,licm" }, Passes("sroa,instcombine"), Peephole];
const LOOP_REMOVAL: &[Step] = &[
    Passes("loop(loop-idiom,indvars,loop-deletion,loop-unroll-full),sccp,simplifycfg,instcombine"),
    Peephole,
    Passes("sroa"),
];
/// Forwarded loads make new constants and new redundant tests.
const REDUNDANCY: &[Step] = &[
    Passes("gvn,instcombine"),
    Peephole,
    Passes("jump-threading,correlated-propagation,constraint-elimination,memcpyopt,dse,loop(licm),sroa"),
];
const LAST_SIMPLIFICATION: &[Step] = &[
    ScalarOptimizerLate,
    Passes("adce,simplifycfg<hoist-common-insts;sink-common-insts>,instcombine"),
    Peephole,
    Passes("function-attrs"),
];

/// With calls gone and bodies final, the module says more. Functions are merged before their only callers take them in.
const WHOLE_PROGRAM: &str = "globaldce,ipsccp,deadargelim,globalopt,argpromotion,mergefunc,plan-inlining,specialize";
const AFTER_SIMPLIFICATION: &str = "globaldce,switch-to-lookup,crc-to-lookup";
/// What grows code or gives up information waits until nothing more will be inlined.
const LOWERING: &[Step] = &[
    Passes("lower-constant-intrinsics,loop(irce),simplifycfg"),
    VectorizeLoops,
    Passes("dfa-jump-threading,loop(loop-rotate,loop-deletion,loop-unroll),instcombine"),
    Peephole,
    Passes("early-cse,adce"),
];
const FINISH: &[Step] = &[
    Passes("simplifycfg<hoist-common-insts;sink-common-insts;no-keep-loops>,instcombine"),
    Peephole,
    VectorizeSlp,
    Passes("merge-tails,rebase-phis,tailcallelim"),
];

/// The standard pipeline for `level`, with the callbacks of `builder` at their points.
///
/// # Panics
/// If `builder` does not come from [`pipeline_builder`](crate::pipeline_builder).
pub fn default_pipeline(builder: &PipelineBuilder, level: OptLevel) -> Pipeline<ModuleLevel> {
    let stages = Stages { builder, level };
    let mut pipeline = Pipeline::new();
    builder.pipeline_start.apply(&mut pipeline, level);
    pipeline.extend(stages.modules("ee-instrument"));
    match level {
        OptLevel::O0 => stages.unoptimised(&mut pipeline),
        OptLevel::Og => stages.debuggable(&mut pipeline),
        _ => stages.optimised(&mut pipeline),
    }
    builder.optimizer_last.apply(&mut pipeline, level);
    if level == OptLevel::O0 {
        pipeline.ignore_optnone();
    }
    pipeline
}

/// The passes over the whole program, each time followed by the simplification of what they changed.
pub(crate) fn revisit(builder: &PipelineBuilder, level: OptLevel) -> Revisit {
    let stages = Stages { builder, level };
    Revisit { level, modules: stages.modules(WHOLE_PROGRAM), functions: stages.simplification() }
}

/// `outline-regions` with what it needs, which costs nothing in a module that has no `minsize` function.
pub(crate) fn early_outlining(builder: &PipelineBuilder) -> impl Pass<ModuleLevel> + use<> {
    let (stages, mut passes) = (Stages { builder, level: OptLevel::Oz }, Pipeline::new());
    let mut preparation = stages.functions(&[BEFORE_OUTLINING]);
    preparation.restrict(&Predicate::new("minsize", |function| function.has(Attr::MinSize)));
    passes.extend(stages.modules("globaldce")).add(EachFunction(preparation)).extend(stages.modules("outline-regions"));
    FnPass::optional("early-outlining", move |unit: &mut ModuleUnit<'_>, run: &Run| {
        let is_wanted =
            unit.module.defined_functions().any(|id| unit.module.function(id).attributes.has(Attr::MinSize));
        if is_wanted { passes.run(unit, run) } else { Ok(Preserved::ALL) }
    })
}

struct Stages<'a> {
    builder: &'a PipelineBuilder,
    level: OptLevel,
}

impl Stages<'_> {
    fn unoptimised(&self, pipeline: &mut Pipeline<ModuleLevel>) {
        self.builder.early_simplification.apply(pipeline, self.level);
        let mut functions = self.functions(&[UNOPTIMISED]);
        functions.ignore_optnone();
        pipeline.add(BottomUp(functions)).extend(self.modules("drop-inlined"));
    }

    fn debuggable(&self, pipeline: &mut Pipeline<ModuleLevel>) {
        pipeline.extend(self.modules("optdebug-attrs"));
        self.builder.early_simplification.apply(pipeline, self.level);
        pipeline.add(BottomUp(self.functions(&[DEBUGGABLE]))).extend(self.modules("globaldce,drop-inlined"));
    }

    fn optimised(&self, pipeline: &mut Pipeline<ModuleLevel>) {
        pipeline.extend(self.modules(match self.level {
            OptLevel::Os => "optsize-attrs",
            OptLevel::Oz => "minsize-attrs",
            _ => "profile-attrs",
        }));
        pipeline.add(early_outlining(self.builder));
        pipeline.add(EachFunction(self.functions(&[FIRST_CLEANUP])));
        self.builder.early_simplification.apply(pipeline, self.level);
        pipeline.extend(self.modules(MODULE_FACTS));

        pipeline
            .add(BottomUp(self.simplification()))
            .add(revisit(self.builder, self.level))
            .extend(self.modules(AFTER_SIMPLIFICATION));
        pipeline
            .add(EachFunction(self.functions(&[LOWERING, FINISH])))
            .extend(self.modules("globaldce,drop-inlined,constmerge,share-calls,share-products"));
    }

    fn simplification(&self) -> Pipeline<FunctionLevel> {
        let redundancy = if self.level == OptLevel::O1 { &[] } else { REDUNDANCY };
        self.functions(&[INLINING, CONTROL_FLOW, LOOP_SHAPING, LOOP_REMOVAL, redundancy, LAST_SIMPLIFICATION])
    }

    fn modules(&self, text: &str) -> Pipeline<ModuleLevel> {
        self.builder.parse(text).expect("built-in passes")
    }

    fn functions(&self, stages: &[&[Step]]) -> Pipeline<FunctionLevel> {
        let parse = |text: &str| self.builder.parse_bottom_up_passes(text).expect("built-in passes");
        let mut pipeline = Pipeline::new();
        for step in stages.concat() {
            match step {
                Passes(text) => {
                    pipeline.extend(parse(text));
                }
                Unswitch { after } => {
                    let parameters = if self.level == OptLevel::O3 { "<nontrivial>" } else { "" };
                    pipeline.extend(parse(&format!("loop({after},simple-loop-unswitch{parameters})")));
                }
                VectorizeLoops => {
                    let is_on = self.builder.vectorize_loops.unwrap_or(self.level != OptLevel::O1);
                    pipeline.extend(parse(if is_on {
                        "loop-vectorize"
                    } else {
                        "loop-vectorize<vectorize-forced-only>"
                    }));
                }
                VectorizeSlp => {
                    let is_on = self.builder.vectorize_slp.unwrap_or(self.level != OptLevel::O1);
                    pipeline.extend(parse(if is_on { "slp-vectorizer" } else { "" }));
                }
                Peephole => self.builder.peephole.apply(&mut pipeline, self.level),
                ScalarOptimizerLate => self.builder.scalar_optimizer_late.apply(&mut pipeline, self.level),
            }
        }
        pipeline
    }
}
