//! `reassociate`: regroups `(varying op a) op b` as `varying op (a op b)` where a loop does not change `a` and `b`, so
//! that `licm` can move their part out.

use tinsmith_ir::{Builder, Op, Value, View};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

pub fn run(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    let forest = unit.analyses.loops(unit.body);
    let body = &mut *unit.body;
    let insts: Vec<Value> =
        body.blocks().filter(|&block| forest.innermost(block).is_some()).flat_map(|block| body.insts(block)).collect();
    let mut regrouped = 0;
    for inst in insts {
        let (View::Binary { op, lhs, rhs }, Some(this)) =
            (body.view(inst), body.block_of(inst).and_then(|block| forest.innermost(block)))
        else {
            continue;
        };
        let is_invariant = |value| body.block_of(value).is_none_or(|block| !forest.contains(this, block));
        // An invariant operand and the other one; constants are left where `instcombine` puts them.
        let split = |a: Value, b: Value| {
            [(a, b), (b, a)].into_iter().find(|&(fixed, varying)| {
                is_invariant(fixed) && !is_invariant(varying) && !body.op(fixed).is_constant()
            })
        };
        let Some((outer, inner)) = split(lhs, rhs)
            .filter(|&(_, inner)| op.is_commutative() && body.op(inner) == Op::Binary(op) && body.has_one_use(inner))
        else {
            continue;
        };
        let Some((fixed, varying)) = split(body.operands(inner)[0], body.operands(inner)[1]) else { continue };
        let mut builder = Builder::before(unit.module, body, inst);
        let invariant = builder.binary(op, fixed, outer);
        let result = builder.binary(op, varying, invariant);
        body.replace(inst, result);
        body.remove(inner);
        regrouped += 1;
    }
    run.count("reassociate", "expressions regrouped", regrouped);
    Ok(Preserved::CFG.if_changed(regrouped > 0))
}
