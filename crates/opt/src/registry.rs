//! The name of every pass.

use tinsmith_ir::graph::{Cfg, DominatorTree, LoopForest};
use tinsmith_ir::{Body, hooks};
use tinsmith_pass::ir::{FunctionLevel, FunctionUnit, LoopUnit, ModuleUnit, PipelineBuilder};
use tinsmith_pass::{Analysis, FnPass, PassResult, Pipeline, PipelineError, Preserved, Run, Unit};

use crate::analysis::settled::unless_settled;
use crate::ipo::{
    arguments, attributes, constants, constructors, crc_tables, devirtualize, globals, inline, merge, promotion,
    regions, shared_calls, shared_products, switch_tables, variables,
};
use crate::loops::{deletion, form, idiom, indvars, licm, range_checks, rotate, unroll, unswitch};
use crate::scalar::{
    constant_intrinsics, constraints, correlated, dce, dse, early_cse, extend_lifetimes, gvn, instcombine,
    jump_threading, lower_expect, memcpyopt, merge_tails, reassociate, rebase_phis, sccp, sroa, state_machines,
    tail_calls,
};
use crate::vectorize::{loops, slp};
use crate::{SimplifyCfg, default_pipeline};

type ModulePass = fn(&mut ModuleUnit<'_>, &Run) -> PassResult;
type FunctionPass = fn(&mut FunctionUnit<'_>, &Run) -> PassResult;
type LoopPass = fn(&mut LoopUnit<'_>, &Run) -> PassResult;

const MODULE_PASSES: &[(&str, ModulePass)] = &[
    ("argpromotion", promotion::run),
    ("constmerge", constants::constmerge),
    ("crc-to-lookup", crc_tables::run),
    ("deadargelim", arguments::deadargelim),
    ("globaldce", globals::globaldce),
    ("globalopt", variables::run),
    ("inferattrs", attributes::inferattrs),
    ("ipsccp", arguments::ipsccp),
    ("mergefunc", merge::run),
    ("minsize-attrs", |unit, _| attributes::size_attrs(unit, true)),
    ("optdebug-attrs", |unit, _| Ok(Preserved::CFG.if_changed(unit.module.optimize_for_debugging()))),
    ("optsize-attrs", |unit, _| attributes::size_attrs(unit, false)),
    ("outline-regions", regions::run),
    ("plan-inlining", inline::plan::run),
    ("profile-attrs", |unit, _| Ok(Preserved::CFG.if_changed(unit.module.mark_heat()?))),
    ("share-calls", shared_calls::run),
    ("share-products", shared_products::run),
    ("specialize", inline::specialize::run),
    ("run-constructors", constructors::run),
    ("switch-to-lookup", switch_tables::run),
];

const BOTTOM_UP_PASSES: &[(&str, FunctionPass)] =
    &[("devirt", devirtualize::run), ("function-attrs", attributes::function_attrs), ("inline", inline::inline)];

const FUNCTION_PASSES: &[(&str, FunctionPass)] = &[
    ("adce", dce::adce),
    ("constraint-elimination", constraints::run),
    ("correlated-propagation", correlated::run),
    ("dce", dce::dce),
    ("dfa-jump-threading", state_machines::run),
    ("dse", dse::run),
    ("early-cse", early_cse::run),
    ("extend-lifetimes", extend_lifetimes::run),
    ("gvn", gvn::run),
    (instcombine::NAME, instcombine::run),
    ("jump-threading", jump_threading::run),
    ("lcssa", |unit, _| Ok(form::close(unit))),
    ("loop-simplify", |unit, _| Ok(form::simplify(unit))),
    ("lower-constant-intrinsics", constant_intrinsics::run),
    ("lower-expect", lower_expect::run),
    ("mem2reg", sroa::mem2reg),
    ("memcpyopt", memcpyopt::run),
    ("merge-tails", merge_tails::run),
    ("reassociate", reassociate::run),
    ("rebase-phis", rebase_phis::run),
    ("sccp", sccp::run),
    (slp::NAME, slp::run),
    ("sroa", sroa::sroa),
    ("tailcallelim", tail_calls::run),
];

const LOOP_PASSES: &[(&str, LoopPass)] = &[
    ("indvars", indvars::run),
    ("irce", range_checks::run),
    ("licm", licm::run),
    ("loop-deletion", deletion::run),
    ("loop-idiom", idiom::run),
    ("loop-rotate", rotate::run),
    ("loop-unroll", unroll::partial),
    ("loop-unroll-full", unroll::full),
];

/// A builder that knows all of Tinsmith's IR passes.
pub fn pipeline_builder() -> PipelineBuilder {
    let mut builder = PipelineBuilder::new();
    builder.loop_preparation = Some(form::prepare);
    for &(name, run) in MODULE_PASSES {
        builder.register_module_pass(name, move |_, _| Ok(Pipeline::of(FnPass::optional(name, run))));
    }
    for &(name, run) in BOTTOM_UP_PASSES {
        builder.register_bottom_up_pass(name, move |_, _| Ok(Pipeline::of(FnPass::optional(name, run))));
    }
    for &(name, run) in FUNCTION_PASSES {
        let exhausted: &[_] = if name == instcombine::NAME { &[instcombine::NAME] } else { &[] };
        let unless_settled = move |unit: &mut FunctionUnit<'_>, context: &Run| {
            unless_settled(unit, Some(name), exhausted, |unit| run(unit, context))
        };
        builder.register_function_pass(name, move |_, _| Ok(Pipeline::of(FnPass::optional(name, unless_settled))));
    }
    for &(name, run) in LOOP_PASSES {
        builder.register_loop_pass(name, move |_, _| Ok(Pipeline::of(FnPass::optional(name, run))));
    }
    // Inline assembly may only be valid with the constants that inlining brings, so these two are required.
    builder.register_bottom_up_pass("always-inline", |_, _| {
        Ok(Pipeline::of(FnPass::required("always-inline", inline::always_inline)))
    });
    builder.register_module_pass("drop-inlined", |_, _| {
        Ok(Pipeline::of(FnPass::required("drop-inlined", globals::drop_inlined)))
    });
    builder.register_module_pass("ee-instrument", |_, _| {
        Ok(Pipeline::of(FnPass::required("ee-instrument", |unit: &mut ModuleUnit<'_>, _| {
            Ok(Preserved::NONE.if_changed(hooks::insert(unit.module, hooks::Stage::BeforeInlining)?))
        })))
    });
    builder.register_module_pass("strip-debug", |_, _| {
        Ok(Pipeline::of(FnPass::required("strip-debug", globals::strip_debug)))
    });
    register_passes_with_parameters(&mut builder);
    register_utilities(&mut builder);
    builder
}

fn register_passes_with_parameters(builder: &mut PipelineBuilder) {
    builder.register_module_pass("default", |builder, parameters| {
        Ok(default_pipeline(builder, parameters.word()?.parse()?))
    });
    builder.register_module_pass("early-outlining", |builder, _| {
        Ok(Pipeline::of(crate::pipelines::early_outlining(builder)))
    });
    builder.register_module_pass("revisit", |builder, parameters| {
        Ok(Pipeline::of(crate::pipelines::revisit(builder, parameters.word()?.parse()?)))
    });
    builder.register_function_pass("simplifycfg", |_, parameters| SimplifyCfg::parse(parameters).map(Pipeline::of));
    builder.register_loop_pass("simple-loop-unswitch", |_, parameters| {
        let nontrivial = parameters.flag("nontrivial") == Some(true);
        let pass =
            FnPass::optional("simple-loop-unswitch", move |unit: &mut LoopUnit<'_>, _| unswitch::run(unit, nontrivial));
        Ok(Pipeline::of(pass.with_parameters(nontrivial.then_some("nontrivial"))))
    });
    builder.register_function_pass(loops::NAME, |_, parameters| {
        let forced_only = parameters.flag("vectorize-forced-only") == Some(true);
        let pass =
            FnPass::optional(loops::NAME, move |unit: &mut FunctionUnit<'_>, run| loops::run(unit, run, forced_only));
        Ok(Pipeline::of(pass.with_parameters(forced_only.then_some("vectorize-forced-only"))))
    });
    builder.register_module_pass("internalize", |_, parameters| {
        let names = parameters.values("preserve-gv");
        let text: Vec<String> = names.iter().map(|name| format!("preserve-gv={name}")).collect();
        let pass =
            FnPass::optional("internalize", move |unit: &mut ModuleUnit<'_>, _| globals::internalize(unit, &names));
        Ok(Pipeline::of(pass.with_parameters(text)))
    });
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
