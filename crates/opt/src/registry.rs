//! The name of every pass.

use tinsmith_ir::Body;
use tinsmith_ir::graph::{Cfg, DominatorTree, LoopForest};
use tinsmith_pass::ir::{FunctionLevel, FunctionUnit, PipelineBuilder};
use tinsmith_pass::{Analysis, FnPass, PassResult, Pipeline, PipelineError, Preserved, Run, Unit};

use crate::scalar::{dce, early_cse, instcombine, lower_expect, sroa};
use crate::{SimplifyCfg, default_pipeline};

type FunctionPass = fn(&mut FunctionUnit<'_>, &Run) -> PassResult;

const FUNCTION_PASSES: &[(&str, FunctionPass)] = &[
    ("adce", dce::adce),
    ("dce", dce::dce),
    ("early-cse", early_cse::run),
    ("instcombine", instcombine::run),
    ("lower-expect", lower_expect::run),
    ("mem2reg", sroa::mem2reg),
    ("sroa", sroa::sroa),
];

/// A builder that knows all of Tinsmith's IR passes.
pub fn pipeline_builder() -> PipelineBuilder {
    let mut builder = PipelineBuilder::new();
    builder.register_module_pass("default", |builder, parameters| {
        Ok(default_pipeline(builder, parameters.word()?.parse()?))
    });
    for &(name, run) in FUNCTION_PASSES {
        builder.register_function_pass(name, move |_, _| Ok(Pipeline::of(FnPass::optional(name, run))));
    }
    builder.register_function_pass("simplifycfg", |_, parameters| SimplifyCfg::parse(parameters).map(Pipeline::of));
    register_utilities(&mut builder);
    builder
}

/// Passes that change nothing, for testing pipelines and analyses.
fn register_utilities(builder: &mut PipelineBuilder) {
    fn require<A: Analysis<Body>>() -> FnPass<FunctionLevel> {
        FnPass::required(format!("require<{}>", A::NAME), |unit: &mut FunctionUnit<'_>, _| {
            unit.analyses.get::<A, Body>(unit.body);
            Ok(Preserved::ALL)
        })
    }
    builder.register_function_pass("require", |_, parameters| match parameters.word()? {
        "cfg" => Ok(Pipeline::of(require::<Cfg>())),
        "domtree" => Ok(Pipeline::of(require::<DominatorTree>())),
        "loops" => Ok(Pipeline::of(require::<LoopForest>())),
        name => Err(PipelineError::unknown("analysis", name, ["cfg", "domtree", "loops"])),
    });
    builder.register_function_pass("invalidate", |_, parameters| match parameters.word()? {
        "all" => Ok(Pipeline::of(FnPass::required("invalidate<all>", |_, _| Ok(Preserved::NONE)))),
        name => Err(PipelineError::unknown("set of analyses", name, ["all"])),
    });
    builder.register_function_pass("verify", |_, _| {
        Ok(Pipeline::of(FnPass::required("verify", |unit: &mut FunctionUnit<'_>, _| {
            unit.verify().map(|()| Preserved::ALL)
        })))
    });
}
