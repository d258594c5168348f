//! The machine pipeline.

use tinsmith_codegen::passes::{self, fallible, optional};
use tinsmith_codegen::{Machine, MachineUnit, Options, inline_asm, isel};
use tinsmith_mir::{SizeMode, late, ssa};
use tinsmith_pass::{FnPass, Pipeline, Preserved};

use crate::{Subtarget, exits, frame, immediates, layout};

pub fn build(options: &Options) -> Pipeline<Machine> {
    let optimize = options.opt_level > 0;
    let mut pipeline = Pipeline::new();
    pipeline.add_point("pre-isel");
    // The verifier counts instructions and limits their number, so size always matters.
    pipeline.add(FnPass::required("bpf-prefer-size", |unit: &mut MachineUnit<'_>, _| {
        unit.function.size_mode = unit.function.size_mode.max(SizeMode::Small);
        Ok(Preserved::CFG)
    }));
    pipeline.extend(isel::pipeline::<Subtarget>("bpf-isel", options));
    if optimize && options.target_flag("disable-storeimm").is_none() {
        pipeline.add(FnPass::optional("bpf-store-immediates", |unit: &mut MachineUnit<'_>, _| {
            Ok(Preserved::CFG.if_changed(immediates::store_immediates(unit) > 0))
        }));
    }
    if optimize {
        pipeline.add(optional("hoist-edge-constants", Preserved::NONE, ssa::hoist_edge_constants));
        pipeline.add(optional("two-address-order", Preserved::CFG, ssa::order_two_address));
    }
    pipeline.add_point("pre-regalloc");
    pipeline.add(passes::regalloc());
    pipeline.add_point("post-regalloc");
    if optimize && options.target_flag("disable-bpf-peephole").is_none() {
        pipeline.add(optional("machine-cp", Preserved::NONE, late::propagate_copies));
    }
    pipeline.add(FnPass::required("prologepilog", |unit: &mut MachineUnit<'_>, _| {
        frame::lower(unit).map(|()| Preserved::CFG)
    }));
    pipeline.add(FnPass::required("bpf-close-blocks", |unit: &mut MachineUnit<'_>, _| {
        Ok(Preserved::CFG.if_changed(exits::close_blocks(unit) > 0))
    }));
    if optimize {
        pipeline.add(optional("branch-folder", Preserved::NONE, late::fold_branches));
        pipeline.add(optional("sink-moves", Preserved::NONE, late::sink_moves));
        pipeline.add(optional("hoist-edges", Preserved::NONE, late::hoist_edges));
        pipeline.add(optional("late-machine-cp", Preserved::NONE, late::propagate_copies));
        pipeline.add(optional("block-placement", Preserved::CFG, late::place_blocks));
    }
    pipeline.add_point("pre-emit");
    pipeline.add(inline_asm::measure());
    // Last, because it fixes every distance.
    pipeline.add(fallible("bpf-layout", layout::lay_out));
    pipeline
}
