//! The passes that take a function from IR to machine code that is ready for the allocator.

use tinsmith_ir::model::Policies;
use tinsmith_ir::{Attr, Diagnostic, Value};
use tinsmith_mir::{Inst, ssa};
use tinsmith_pass::{FnPass, Pipeline, Predicate, Preserved};

use crate::driver::SectionAnchors;
use crate::legalize::{legalize, unsupported};
use crate::passes::{may_mix_statements, optional};
use crate::select::select;
use crate::{Lowering, Machine, MachineUnit, Options, lir};

/// The name of the first pass of [`pipeline`].
pub(crate) const LEGALIZE: &str = "legalize";

/// The passes over the low-level IR that only some targets have a use for, each with the subtargets that do.
#[derive(Default)]
pub struct TargetPasses {
    /// `hardware-loops`, for subtargets where `Operation::CountedLoop` is native.
    pub counted_loops: Option<Predicate>,
    /// `form-long-shifts`, for subtargets where `Operation::WideShift` is native.
    pub long_shifts: Option<Predicate>,
    /// `hoist-vectors` and `place-masks`, for subtargets that have vector registers.
    pub vectors: Option<Predicate>,
    /// The target's own passes over the low-level IR, which run before those over vectors.
    pub idioms: Pipeline<Machine>,
}

/// Legalisation, the passes over the low-level IR, selection, and the passes over SSA machine code, for a target
/// whose subtargets have the type `T`. The selection pass is called `name`.
pub fn pipeline<T: Lowering>(name: &'static str, options: &Options) -> Pipeline<Machine> {
    pipeline_with::<T>(name, options, TargetPasses::default())
}

/// As [`pipeline`], with the target's `own` choice of further passes.
pub fn pipeline_with<T: Lowering>(name: &'static str, options: &Options, own: TargetPasses) -> Pipeline<Machine> {
    let optimize = options.opt_level > 0;
    let mut pipeline = Pipeline::new();
    pipeline.add(FnPass::required(LEGALIZE, |unit: &mut MachineUnit<'_>, _| {
        unit.lir = Some(lower::<T>(unit)?);
        Ok(Preserved::NONE)
    }));
    if optimize {
        pipeline.add_if(may_mix_statements(), on_lir("merge-accesses", lir::merge::merge_accesses));
        pipeline.add(on_lir_keeping(Policies::all(), "combine", lir::combine::combine));
        pipeline.add(FnPass::optional("share-anchors", |unit: &mut MachineUnit<'_>, _| {
            let anchors = unit.module_analysis::<SectionAnchors>();
            if let Some(function) = &mut unit.lir {
                lir::anchors::share_anchors(function, &anchors.anchors);
            }
            Ok(Preserved::NONE)
        }));
        pipeline.add(on_lir("form-carries", lir::carries::form_carries));
        pipeline
            .add_if(may_mix_statements(), on_lir_keeping(Policies::all(), "loop-reduce", lir::induction::reduce_loops));
        pipeline.add(on_lir("share-addresses", lir::addresses::share_addresses));
        pipeline.add(on_lir_keeping(Policies::all(), "compare-after-phis", lir::phis::compare_after_phis));
        pipeline.add_if(may_mix_statements(), on_lir_keeping(Policies::all(), "sink", lir::sink::sink));
        pipeline.add_if(may_mix_statements(), on_lir("hoist-extensions", lir::hoist::hoist_extensions));
        pipeline.add(on_lir("recompute", lir::recompute::recompute));
        if let Some(predicate) = own.long_shifts {
            pipeline.add_if(predicate, on_lir("form-long-shifts", lir::long_shifts::form_long_shifts));
        }
        pipeline.extend(own.idioms);
        if let Some(predicate) = own.vectors {
            pipeline.add_if(predicate.clone(), on_lir("address-from-steps", lir::addresses::address_from_steps));
            pipeline.add_if(predicate.clone(), on_lir("hoist-vectors", lir::hoist::hoist_vectors));
            pipeline.add_if(predicate, on_lir("place-masks", lir::masks::place_masks));
        }
        // Last, so that nothing comes between a loop's step and its branch.
        if let Some(predicate) = own.counted_loops {
            pipeline.add_if(predicate, on_lir("hardware-loops", lir::induction::count_loops));
        }
    }
    pipeline.add(FnPass::required(name, move |unit: &mut MachineUnit<'_>, run| {
        let mut function = unit.lir.take().map_or_else(|| lower::<T>(unit), Ok)?;
        crate::requests::report_forbidden_calls(unit, &function, run)?;
        if !function.capabilities.has_select() {
            lir::selects::expand_selects(&mut function);
            if optimize && function.capabilities.requires(Policies::TEST_USED_VALUES) {
                lir::tested::use_tested_values(&mut function);
            }
        }
        if unit.machine.options().verify_machine_code {
            unit.verify_lir(&function).map_err(Diagnostic::into_internal)?;
        }
        let subtarget = subtarget::<T>(unit)?;
        let mut selected = select(function, unit.module, subtarget).map_err(|(origin, construct)| {
            let inst = (origin != Inst::NO_ORIGIN).then(|| Value::from_u32(origin));
            unsupported(unit.module, unit.id, &unit.body, inst, &construct)
        })?;
        subtarget.finish_selection(&mut selected, unit.module);
        unit.function = selected;
        Ok(Preserved::NONE)
    }));
    if optimize {
        pipeline.add(optional("share-constants", Preserved::CFG, ssa::share_constants));
        pipeline.add(optional("repeated-compares", Preserved::CFG, ssa::remove_repeated_compares));
    }
    pipeline
}

/// An optional pass over the low-level IR. It leaves alone any function that a verifier will walk.
pub fn on_lir(name: &'static str, transform: fn(&mut lir::Function)) -> FnPass<Machine> {
    on_lir_keeping(Policies::empty(), name, transform)
}

/// An optional pass over the low-level IR that keeps to `policies`, and leaves alone a function that needs any other.
pub fn on_lir_keeping(policies: Policies, name: &'static str, transform: fn(&mut lir::Function)) -> FnPass<Machine> {
    FnPass::optional(name, move |unit: &mut MachineUnit<'_>, _| {
        unit.lir.as_mut().filter(|function| policies.contains(function.capabilities.policies)).map(transform);
        Ok(Preserved::NONE)
    })
}

fn subtarget<'u, T: Lowering>(unit: &'u MachineUnit<'_>) -> Result<&'u T, Diagnostic> {
    unit.function.subtarget().ok_or_else(|| unit.error(Inst::NO_ORIGIN, "the pipeline is for another target"))
}

fn lower<T: Lowering>(unit: &mut MachineUnit<'_>) -> Result<lir::Function, Diagnostic> {
    let options = unit.machine.options();
    let optimize = options.opt_level > 0 && !unit.module.function(unit.id).attributes.has(Attr::OptNone);
    let (mut function, locations) = legalize(unit, subtarget::<T>(unit)?, optimize)?;
    (unit.abi.locations, function.machine.parameters) = (Some(locations), Some(locations.arguments));
    Ok(function)
}
