//! `dse`: removes writes that nothing reads before the memory is written again or dies.

use rustc_hash::FxHashSet;
use tinsmith_ir::graph::Cfg;
use tinsmith_ir::{Body, Intrinsic, Module, Op, Value};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use crate::analysis::address::Base;
use crate::analysis::alias::{Aliases, Location};
use crate::analysis::effects::{self, BulkAccess};
use crate::edit::erase;

/// How many instructions after a write are looked at.
const BUDGET: usize = 150;

/// The bytes that `inst` is sure to write, if it does nothing else that matters.
pub fn written(module: &Module, body: &Body, inst: Value) -> Option<Location> {
    match body.op(inst) {
        Op::Store(access) if access.is_plain() => Location::of(module, body, inst),
        Op::Call(_) => BulkAccess::of(body, inst)
            .map(|bulk| Location::new(module, body, bulk.destination, body.as_int(bulk.length))),
        _ => None,
    }
}

pub fn run(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    let (cfg, mut aliases) = (unit.analyses.cfg(unit.body), Aliases::new(unit));
    let (module, body) = (unit.module, &mut *unit.body);
    let writes: Vec<Value> = cfg
        .reverse_postorder()
        .iter()
        .flat_map(|&block| body.insts(block))
        .filter(|&inst| body.ty(inst).is_void())
        .collect();
    let mut removed = 0;
    for inst in writes.into_iter().rev() {
        if written(module, body, inst)
            .is_some_and(|location| is_dead(module, body, &cfg, &mut aliases, inst, &location))
        {
            erase(module, body, inst);
            removed += 1;
        }
    }
    run.count("dse", "writes removed", removed);
    Ok(Preserved::CFG.if_changed(removed > 0))
}

/// Paths are not followed round loops, so an address means the same all along them.
fn is_dead(
    module: &Module,
    body: &Body,
    cfg: &Cfg,
    aliases: &mut Aliases<'_>,
    write: Value,
    location: &Location,
) -> bool {
    let slot = match aliases.object(body, location.address.base) {
        Base::Value(value) if matches!(body.op(value), Op::Alloca(..)) => Some(value),
        _ => None,
    };
    let (mut pending, mut seen): (crate::edit::Values, _) =
        (body.next_inst(write).into_iter().collect(), FxHashSet::default());
    for _ in 0..BUDGET {
        let Some(inst) = pending.pop() else { return true };
        let op = body.op(inst);
        if effects::reads(module, body, inst) && aliases.may_read(body, inst, location)
            || slot.is_none() && !effects::always_continues(module, body, inst)
        {
            return false;
        }
        let ends_life = slot.is_some()
            && effects::intrinsic(body, inst) == Some(Intrinsic::LifetimeEnd)
            && effects::lifetime_object(body, inst) == slot;
        if ends_life || written(module, body, inst).is_some_and(|later| later.offset_of(location).is_some()) {
            continue;
        }
        if !op.is_terminator() {
            pending.extend(body.next_inst(inst));
            continue;
        }
        let block = body.block_of(inst).expect("an instruction in a block");
        let leaves = body.targets(inst).is_empty() || op.call_site().is_some();
        if leaves && slot.is_none()
            || body.targets(inst).len() > BUDGET
            || body.targets(inst).iter().any(|&to| cfg.rpo_index(to) <= cfg.rpo_index(block))
        {
            return false;
        }
        pending
            .extend(body.targets(inst).iter().filter(|&&to| seen.insert(to)).filter_map(|&to| body.insts(to).next()));
    }
    false
}
