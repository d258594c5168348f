//! `reassociate`: regroups `(varying op a) op b` as `varying op (a op b)` where a loop does not change `a` and `b`, so
//! that `licm` can move their part out. Divisions by one value come to share its reciprocal, if their flags allow that.

use tinsmith_ir::{Builder, Flags, FloatOp, Op, Value};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

pub fn run(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    let forest = unit.analyses.loops(unit.body);
    let body = &mut *unit.body;
    let insts: Vec<Value> =
        body.blocks().filter(|&block| forest.innermost(block).is_some()).flat_map(|block| body.insts(block)).collect();
    let mut regrouped = 0;
    for inst in insts {
        let op = body.op(inst);
        let may_regroup = |value| match body.op(value) {
            other if other != op => false,
            Op::Binary(op) => op.is_commutative(),
            Op::FloatBinary(FloatOp::Add | FloatOp::Mul) => body.flags(value).contains(Flags::REASSOC | Flags::NSZ),
            _ => false,
        };
        let this = body.block_of(inst).filter(|_| may_regroup(inst)).and_then(|block| forest.innermost(block));
        let (Some(this), &[lhs, rhs]) = (this, body.operands(inst)) else { continue };
        let is_invariant = |value| body.block_of(value).is_none_or(|block| !forest.contains(this, block));
        // An invariant operand and the other one; constants are left where `instcombine` puts them.
        let split = |a: Value, b: Value| {
            [(a, b), (b, a)].into_iter().find(|&(fixed, varying)| {
                is_invariant(fixed) && !is_invariant(varying) && !body.op(fixed).is_constant()
            })
        };
        let Some((outer, inner)) = split(lhs, rhs).filter(|&(_, inner)| may_regroup(inner) && body.has_one_use(inner))
        else {
            continue;
        };
        let Some((fixed, varying)) = split(body.operands(inner)[0], body.operands(inner)[1]) else { continue };
        let (ty, flags) = (body.ty(inst), body.flags(inst) & body.flags(inner) & Flags::FAST);
        let mut builder = Builder::before(unit.module, body, inst);
        let invariant = builder.insert(op, ty, &[fixed, outer]);
        let result = builder.insert(op, ty, &[varying, invariant]);
        [invariant, result].into_iter().for_each(|new| body.set_flags(new, flags));
        body.replace(inst, result);
        body.remove(inner);
        regrouped += 1;
    }
    let inverted = super::reciprocals::share(unit.module, body);
    run.count("reassociate", "expressions regrouped", regrouped);
    run.count("reassociate", "divisions made products", inverted);
    Ok(Preserved::CFG.if_changed(regrouped + inverted > 0))
}
