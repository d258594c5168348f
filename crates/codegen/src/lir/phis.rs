//! Turns a phi of comparisons that only a branch tests into one comparison of a phi, so no truth value is ever built.

use smallvec::SmallVec;
use tinsmith_ir::Block;

use super::{Function, Op, Value};

/// Runs the pass on `function`.
pub fn compare_after_phis(function: &mut Function) {
    let mut has_changed = false;
    for index in 0..function.machine.layout.len() {
        has_changed |= rewrite(function, function.machine.layout[index]).is_some();
    }
    if has_changed {
        function.remove_dead_code();
    }
}

fn rewrite(function: &mut Function, block: Block) -> Option<()> {
    let branch =
        *function.blocks[block].insts.last().filter(|&&last| matches!(function.op(last), Op::Branch { .. }))?;
    let truth = function.arg(branch, 0);
    if !matches!(function.op(truth), Op::Phi)
        || function.block_of(truth) != Some(block)
        || function.use_count(truth) != 1
    {
        return None;
    }
    let model = *function.args(truth).first()?;
    let (test @ Op::Compare(_), &[first, bound]) = (function.op(model), function.args(model)) else { return None };
    let compared = |&input: &Value| {
        (function.op(input) == test && function.arg(input, 1) == bound).then(|| function.arg(input, 0))
    };
    let inputs: SmallVec<[Value; 4]> = function.args(truth).iter().map(compared).collect::<Option<_>>()?;
    if !function.op(bound).is_floating() {
        return None;
    }

    function.cursor.origin = function.origin(branch);
    let existing = function.phis(block).find(|&phi| function.args(phi) == inputs.as_slice());
    let merged = existing.unwrap_or_else(|| {
        let phi = function.create(Op::Phi, function.ty(first), &inputs);
        function.nodes[phi].block = block.into();
        function.blocks[block].insts.insert(0, phi);
        phi
    });
    let condition = function.create(test, function.ty(truth), &[merged, bound]);
    function.nodes[condition].block = block.into();
    let insts = &mut function.blocks[block].insts;
    insts.insert(insts.len() - 1, condition);
    function.args_mut(branch)[0] = condition;
    Some(())
}
