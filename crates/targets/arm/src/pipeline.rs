//! The machine pipeline. One list serves every subtarget: a pass that suits only some has a predicate.

use tinsmith_codegen::passes::{self, fallible, optional, required};
use tinsmith_codegen::{Machine, MachineUnit, Options, atomics, inline_asm, isel};
use tinsmith_ir::Attr;
use tinsmith_mir::{FlagsLiveness, PhysLiveness, late as generic};
use tinsmith_opt::SimplifyCfg;
use tinsmith_pass::{FnPass, Pipeline, Predicate, Preserved};

use crate::isa::Mode;
use crate::{Core, Features, Subtarget, frame, islands, late, protection, templates, vector};

/// `simplifycfg`, for the blocks that atomic expansion has made. Other functions are as the optimiser left them.
fn tidy_atomics() -> FnPass<Machine> {
    FnPass::optional("simplifycfg", |unit: &mut MachineUnit<'_>, _| {
        let has_changed =
            atomics::were_rewritten(unit) && SimplifyCfg::default().run_once(unit.module, unit.body.to_mut());
        Ok(Preserved::NONE.if_changed(has_changed))
    })
}

/// The predicate called `name`, which holds where the subtarget has `features`.
fn has(name: &'static str, features: Features) -> Predicate {
    Predicate::on_subtarget(name, move |subtarget: &Subtarget| subtarget.has(features))
}

pub fn build(options: &Options) -> Pipeline<Machine> {
    let optimize = options.opt_level > 0;
    let thumb = || Predicate::on_subtarget("thumb", |subtarget: &Subtarget| subtarget.mode() != Mode::A32);
    let thumb2 = || Predicate::on_subtarget("thumb2", |subtarget: &Subtarget| subtarget.mode() == Mode::Thumb2);
    let thumb1 = || Predicate::on_subtarget("thumb1", |subtarget: &Subtarget| subtarget.mode() == Mode::Thumb1);
    let not_thumb1 = || Predicate::on_subtarget("not-thumb1", |subtarget: &Subtarget| subtarget.mode() != Mode::Thumb1);
    let restricted_or_smallest = Predicate::new("restrict-it-or-minsize", |function| {
        function.has(Attr::MinSize) || function.subtarget().is_some_and(|subtarget: &Subtarget| subtarget.restrict_it)
    });
    let small = || Predicate::new("optsize", |function| function.has(Attr::OptSize) || function.has(Attr::MinSize));
    let has_fpu = has("fp-registers", Features::FP_REGS);
    // Thumb-1 sets the flags with nearly every instruction, and its cores never wait.
    let is_scheduled = Predicate::new("not-thumb1-and-not-minsize", |function| {
        !function.has(Attr::MinSize) && function.subtarget().is_some_and(|it: &Subtarget| it.mode() != Mode::Thumb1)
    });
    // A short form sets the flags only where they are dead.
    let reduce_size = || required("thumb2-reduce-size", Preserved::CFG.and::<FlagsLiveness>(), late::reduce_size);
    let same_code = || Preserved::CFG.and::<PhysLiveness>().and::<FlagsLiveness>();
    let mixes = passes::may_mix_statements;

    let mut pipeline = Pipeline::new();
    let has_exclusive =
        |unit: &MachineUnit<'_>, bytes| templates::atomics::has_exclusive(&Subtarget::of(&unit.function), bytes);
    pipeline.add(if options.is_single_threaded { atomics::lower() } else { atomics::expand(has_exclusive) });
    if optimize {
        let is_wanted =
            |subtarget: &Subtarget| subtarget.has(Features::DATA_BARRIER) && subtarget.mode() != Mode::Thumb1;
        pipeline.add_if(Predicate::on_subtarget("data-barrier-and-not-thumb1", is_wanted), tidy_atomics());
    }
    pipeline.add_point("pre-isel");
    let has_vectors =
        || Predicate::on_subtarget("neon-or-mve", |subtarget: &Subtarget| vector::unit(subtarget).is_some());
    let mut idioms = Pipeline::new();
    let has_dual = |it: &Subtarget| it.has(Features::DSP | Features::V6) && it.mode() != Mode::Thumb1;
    idioms.add_if(
        Predicate::on_subtarget("dsp-and-v6", has_dual).and(mixes()),
        isel::on_lir("arm-dual-multiplies", crate::dual_multiplies::pair_multiplies),
    );
    idioms.add_if(has_vectors(), isel::on_lir("arm-vector-idioms", vector::form_idioms));
    let own = isel::TargetPasses {
        counted_loops: Some(has("lob", Features::LOB)),
        long_shifts: Some(has("mve", Features::MVE | Features::V8_1M)),
        idioms,
        vectors: Some(has_vectors()),
    };
    pipeline.extend(isel::pipeline_with::<Subtarget>("arm-isel", options, own));
    if optimize {
        pipeline.add_if(has_vectors(), optional("arm-vector-write-back", Preserved::CFG, vector::step_in_accesses));
        pipeline
            .add_if(has("mve", Features::MVE), optional("mve-tail-masks", Preserved::CFG, vector::repeat_tail_masks));
    }
    pipeline.add(FnPass::required("arm-frame-duties", frame::prepare));
    pipeline.add_point("pre-regalloc");
    if optimize {
        pipeline.add_if(small(), passes::propagate_clobbers());
    }
    pipeline.add(passes::regalloc());
    pipeline.add_point("post-regalloc");

    if optimize {
        pipeline.add(optional("machine-cp", Preserved::NONE, generic::propagate_copies));
        pipeline.add_if(thumb1(), optional("thumb1-high-spills", Preserved::CFG, late::spill_to_high_registers));
        // Before the frame is laid out, so that a hot loop can still have more registers saved.
        pipeline.add_if(is_scheduled.and(mixes()), optional("post-RA-sched", same_code(), generic::schedule));
        let loads_slowly = |it: &Subtarget| it.has(Features::VFP2) && it.core == Core::CortexM4;
        let slow_floats = Predicate::on_subtarget("slow-float-loads", loads_slowly).and(mixes());
        pipeline.add_if(slow_floats, optional("arm-pair-float-loads", same_code(), late::pair_float_loads));
        pipeline.add_if(mixes(), optional("shrink-wrap", Preserved::NONE, generic::shrink_wrap));
    }
    pipeline.add(FnPass::required("prologepilog", frame::lower));
    if optimize {
        pipeline.add_if(has_fpu, optional("arm-pair-moves", Preserved::CFG, late::pair_moves));
        pipeline.add_if(mixes(), optional("branch-folder", Preserved::NONE, generic::fold_branches));
        pipeline.add_if(mixes(), optional("sink-moves", Preserved::NONE, generic::sink_moves));
        pipeline.add_if(not_thumb1().and(mixes()), optional("arm-ldst-opt", Preserved::CFG, late::merge_accesses));
        pipeline.add_if(thumb1().and(mixes()), optional("thumb1-ldst-opt", Preserved::CFG, late::form_multiples));
        pipeline.add_if(small().and(mixes()), optional("hoist-edges", Preserved::NONE, generic::hoist_edges));
        pipeline.add(FnPass::optional("arm-derive-constants", |unit: &mut MachineUnit<'_>, run| {
            let derived = late::derive_constants(unit);
            run.count("arm-derive-constants", "changes made", derived);
            Ok(Preserved::CFG.if_changed(derived > 0))
        }));
    }
    pipeline.add(required("arm-pseudo", Preserved::NONE, late::expand_pseudos));
    if optimize {
        pipeline.add(optional("arm-optimize-barriers", Preserved::CFG, late::remove_repeated_barriers));
        pipeline.add(optional("arm-reuse-flags", Preserved::CFG, late::reuse_flags));
        pipeline.add(optional("arm-indexed-access", Preserved::CFG, late::index_accesses));
        // If-conversion decides by size here, so it should see the real one.
        pipeline.add_if(restricted_or_smallest, reduce_size());
        pipeline.add_if(not_thumb1().and(mixes()), optional("if-converter", Preserved::NONE, generic::convert_ifs));
        pipeline.add(optional("block-placement", same_code(), generic::place_blocks));
        // After placement, which tells the jumps that are real from those that fall through.
        pipeline.add_if(mixes(), optional("tailduplication", Preserved::NONE, generic::duplicate_tails));
    }
    if optimize {
        pipeline.add_if(
            has("mve", Features::MVE),
            optional("mve-tail-predication", Preserved::NONE, late::predicate_tails),
        );
    }
    pipeline.add_if(thumb2(), required("thumb2-it", Preserved::NONE, late::form_it_blocks));
    pipeline.add_if(has("mve", Features::MVE), required("mve-vpt-blocks", Preserved::CFG, late::form_vpt_blocks));
    pipeline.add(reduce_size());
    if optimize {
        pipeline.add_if(small(), passes::collect_clobbers());
        pipeline.add_if(thumb().and(small()).and(mixes()), late::return_flags());
        pipeline.add_if(thumb1().and(small()).and(mixes()), late::share_short_copies());
    }
    if optimize && options.target_flag("enable-machine-outliner") != Some("never") {
        pipeline.add_if(small().and(mixes()), passes::outliner());
    }
    pipeline.add_point("pre-emit");
    pipeline.add_if(thumb2(), required("unpack-mi-bundles", same_code(), generic::unpack_bundles));
    let is_enforced = Predicate::new(protection::MARKS, |it| it.function().is_some_and(protection::marks_targets));
    pipeline.add_if(is_enforced, required("arm-branch-targets", Preserved::NONE, protection::mark_targets));
    pipeline.add(inline_asm::measure());
    if optimize {
        pipeline
            .add_if(has("lob", Features::LOB), optional("arm-low-overhead-loops", Preserved::NONE, late::form_loops));
        pipeline.add_if(thumb().and(small()), optional("arm-branch-hops", Preserved::NONE, late::hop_branches));
        pipeline.add_if(small(), passes::merge_functions());
    }
    // Last, because it fixes every distance.
    pipeline.add(fallible("arm-cp-islands", islands::lay_out));
    pipeline
}
