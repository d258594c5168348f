//! `dse`: removes writes that nothing reads before the memory is written again or dies.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_ir::graph::Cfg;
use tinsmith_ir::{Attr, Body, Intrinsic, Module, Op, Value};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use crate::analysis::address::{Address, Base};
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
    let cfg = unit.analyses.cfg(unit.body);
    let mut aliases = Aliases::in_order(unit, &cfg);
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
            .is_some_and(|location| is_dead(module, body, &cfg, &mut aliases, inst, &location.scoped_as(body, inst)))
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
    // Each path comes with a mask of the bytes that it has not overwritten, and each block with those that have reached it.
    let all = bytes_of(location, location).unwrap_or(u64::MAX);
    let (mut pending, mut seen): (SmallVec<[_; 8]>, _) =
        (body.next_inst(write).map(|next| (next, all)).into_iter().collect(), FxHashMap::default());
    for _ in 0..BUDGET {
        let Some((inst, mut left)) = pending.pop() else { return true };
        if frees(module, body, inst, location) {
            continue;
        }
        let op = body.op(inst);
        if effects::reads(module, body, inst) && aliases.may_read(body, inst, location)
            || slot.is_none() && !effects::always_continues(module, body, inst)
        {
            return false;
        }
        let ends_life = slot.is_some()
            && effects::intrinsic(body, inst) == Some(Intrinsic::LifetimeEnd)
            && effects::lifetime_object(body, inst) == slot;
        if let Some(later) = written(module, body, inst) {
            left &= if later.offset_of(location).is_some() { 0 } else { !bytes_of(location, &later).unwrap_or(0) };
        }
        if ends_life || left == 0 {
            continue;
        }
        if !op.is_terminator() {
            pending.extend(body.next_inst(inst).map(|next| (next, left)));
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
        for &to in body.targets(inst) {
            let reached: &mut u64 = seen.entry(to).or_default();
            pending.extend(body.insts(to).next().filter(|_| left & !*reached != 0).map(|first| (first, left)));
            *reached |= left;
        }
    }
    false
}

/// A bit for each byte of `whole` that `part` covers, if that is known and they fit in a mask.
fn bytes_of(whole: &Location, part: &Location) -> Option<u64> {
    let (size, start) = (whole.size.filter(|&size| size <= 64)?, part.address.distance_from(&whole.address)?);
    let below = |end: i64| ((1u128 << end.clamp(0, size as i64)) - 1) as u64;
    Some(below(start.checked_add_unsigned(part.size?)?) & !below(start))
}

/// Whether `inst` is a `delete` expression's release of the object that `location` is in.
fn frees(module: &Module, body: &Body, inst: Value, location: &Location) -> bool {
    let Some(call) = body.as_call(inst).filter(|call| call.attributes.has(Attr::Builtin)) else { return false };
    let is_object = |&pointer: &Value| {
        let start = Address::of(module, body, pointer);
        matches!(start.base, Base::Value(_))
            && location.address.distance_from(&start).is_some_and(|it| it >= 0)
            && start.offset == 0
            && start.terms.is_empty()
    };
    call.direct.is_some_and(|id| ["_ZdlPv", "_ZdaPv"].iter().any(|stem| module[id].name.starts_with(stem)))
        && call.args.first().is_some_and(is_object)
}
