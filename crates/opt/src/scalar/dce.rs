//! `dce` and `adce`: dead code elimination.

use tinsmith_ir::Value;
use tinsmith_ir::collections::sized;
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use crate::analysis::effects::is_removable;
use crate::edit::remove_if_dead;
use crate::edit::scopes::idle_declarations;

/// Deletes instructions that have no users and no effect.
pub fn dce(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    let unused: Vec<Value> = unit.body.all_insts().filter(|&inst| unit.body.is_unused(inst)).collect();
    let removed = unused.into_iter().map(|inst| remove_if_dead(unit.module, unit.body, inst)).sum();
    run.count("dce", "instructions removed", removed);
    Ok(Preserved::CFG.if_changed(removed > 0))
}

/// Deletes everything that no effect depends on, which includes cycles of phis that only use each other.
pub fn adce(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    let body = &mut *unit.body;
    let idle = idle_declarations(unit.module, body);
    idle.iter().for_each(|&inst| body.remove(inst));
    let mut is_live = sized::<Value, bool>(body.value_count());
    let mut pending: Vec<Value> = body.all_insts().filter(|&inst| !is_removable(unit.module, body, inst)).collect();
    pending.iter().for_each(|&inst| is_live[inst] = true);
    while let Some(inst) = pending.pop() {
        pending.extend(body.operands(inst).iter().filter(|&&operand| !std::mem::replace(&mut is_live[operand], true)));
    }
    let dead: Vec<Value> = body.all_insts().filter(|&inst| !is_live[inst]).collect();
    dead.iter().rev().for_each(|&inst| body.salvage(unit.module, inst));
    dead.iter().for_each(|&inst| body.remove(inst));
    run.count("adce", "instructions removed", dead.len());
    Ok(Preserved::CFG.if_changed(dead.len() + idle.len() > 0))
}
