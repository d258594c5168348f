//! Divisions that may be done as products with a reciprocal, which several of them then share.

use tinsmith_ir::{Body, Builder, Flags, FloatOp, Module, Op, Value, View};

use crate::analysis::fold::{as_double, from_double};
use crate::edit::Values;

/// How far after a division others by the same value are looked for.
const WINDOW: usize = 128;

/// Turns `division` into a product with a reciprocal that is computed before `anchor`, and returns that.
pub fn multiply_by_reciprocal(module: &Module, body: &mut Body, division: Value, anchor: Value) -> Option<Value> {
    let (ty, divisor) = (body.ty(division), body.operands(division)[1]);
    let one = body.constant(from_double(ty, 1.0)?);
    let reciprocal = Builder::before(module, body, anchor).float_binary(FloatOp::Div, one, divisor);
    body.set_flags(reciprocal, body.flags(division) - Flags::NNAN - Flags::NINF);
    use_reciprocal(body, division, reciprocal);
    Some(reciprocal)
}

fn use_reciprocal(body: &mut Body, division: Value, reciprocal: Value) {
    body.set_op(division, Op::FloatBinary(FloatOp::Mul));
    body.set_operand(division, 1, reciprocal);
}

/// Lets the divisions of one block by one value share a reciprocal, where there are several. Returns how many changed.
pub fn share(module: &Module, body: &mut Body) -> usize {
    let divisor_of = |body: &Body, inst| match body.view(inst) {
        View::FloatBinary { op: FloatOp::Div, lhs, rhs }
            if body.flags(inst).contains(Flags::ARCP) && !body.op(rhs).is_constant() =>
        {
            (body.to_constant(lhs).and_then(|it| as_double(&it)) != Some(1.0)).then_some(rhs)
        }
        _ => None,
    };
    let mut changed = 0;
    for first in body.all_insts().filter(|&inst| divisor_of(body, inst).is_some()).collect::<Vec<_>>() {
        let Some(divisor) = divisor_of(body, first) else { continue };
        let later = std::iter::successors(body.next_inst(first), |&inst| body.next_inst(inst)).take(WINDOW);
        let others: Values = later.filter(|&inst| divisor_of(body, inst) == Some(divisor)).collect();
        if !others.is_empty()
            && let Some(reciprocal) = multiply_by_reciprocal(module, body, first, first)
        {
            others.iter().for_each(|&other| use_reciprocal(body, other, reciprocal));
            changed += 1 + others.len();
        }
    }
    changed
}
