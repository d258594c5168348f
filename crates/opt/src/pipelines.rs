//! The `default<O0>` to `default<Oz>` pipelines.

use tinsmith_pass::Pipeline;
use tinsmith_pass::ir::{EachFunction, FunctionLevel, ModuleLevel, OptLevel, PipelineBuilder};

/// The standard pipeline for `level`, with the callbacks of `builder` at their points.
///
/// # Panics
/// If `builder` does not come from [`pipeline_builder`](crate::pipeline_builder).
pub fn default_pipeline(builder: &PipelineBuilder, level: OptLevel) -> Pipeline<ModuleLevel> {
    let stages = Stages { builder, level };
    let mut pipeline = Pipeline::new();
    builder.pipeline_start.apply(&mut pipeline, level);
    if level == OptLevel::O0 {
        builder.early_simplification.apply(&mut pipeline, level);
        let mut late = Pipeline::new();
        builder.scalar_optimizer_late.apply(&mut late, level);
        if !late.is_empty() {
            pipeline.add(EachFunction(std::mem::take(late.ignore_optnone())));
        }
        builder.optimizer_last.apply(&mut pipeline, level);
        pipeline.ignore_optnone();
        return pipeline;
    }
    pipeline.add(EachFunction(stages.functions("lower-expect,simplifycfg,sroa,early-cse")));
    builder.early_simplification.apply(&mut pipeline, level);
    let mut functions = stages.functions("instcombine,simplifycfg,sroa,early-cse,instcombine");
    builder.scalar_optimizer_late.apply(&mut functions, level);
    functions.extend(stages.functions("adce,simplifycfg<hoist-common-insts;sink-common-insts>,instcombine"));
    pipeline.add(EachFunction(functions));
    builder.optimizer_last.apply(&mut pipeline, level);
    pipeline
}

struct Stages<'a> {
    builder: &'a PipelineBuilder,
    level: OptLevel,
}

impl Stages<'_> {
    /// The passes in `text`, with the peephole callbacks after each `instcombine`.
    fn functions(&self, text: &str) -> Pipeline<FunctionLevel> {
        let mut pipeline = Pipeline::new();
        for run in text.split_inclusive("instcombine") {
            pipeline.extend(self.builder.parse_function_passes(run.trim_start_matches(',')).expect("built-in passes"));
            if run.ends_with("instcombine") {
                self.builder.peephole.apply(&mut pipeline, self.level);
            }
        }
        pipeline
    }
}
