//! `lower-expect`: turns `llvm.expect` into branch weights.

use tinsmith_ir::{
    Attachment, Body, Constant, Intrinsic, Metadata, MetadataKind, MetadataNode, Module, Op, Type, Value, View, rules,
};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use crate::analysis::{effects, fold};
use crate::edit::Values;

pub const LIKELY: u32 = 2000;
pub const UNLIKELY: u32 = 1;

pub fn run(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    let (module, body) = (unit.module, &mut *unit.body);
    let is_expect = |&inst: &Value| {
        matches!(effects::intrinsic(body, inst), Some(Intrinsic::Expect | Intrinsic::ExpectWithProbability))
    };
    let calls: Vec<Value> = body.all_insts().filter(is_expect).collect();
    for &call in &calls {
        let operands = Values::from_slice(body.operands(call));
        let probability = operands.get(3).and_then(|&value| fold::as_double(&body.to_constant(value)?));
        let scaled = |share: f64| (share.clamp(0.0, 1.0) * f64::from(i32::MAX - 1)) as u32 + 1;
        let weights =
            probability.map_or((LIKELY, UNLIKELY), |probability| (scaled(probability), scaled(1.0 - probability)));
        if let Some(expected) = body.as_int(operands[2]) {
            weigh_users(module, body, call, expected, weights, true);
        }
        body.replace(call, operands[1]);
    }
    run.count("lower-expect", "intrinsics lowered", calls.len());
    Ok(Preserved::CFG.if_changed(!calls.is_empty()))
}

/// Weighs the choices that are made on `value`, and, if `through_comparison`, on comparisons of it.
fn weigh_users(
    module: &Module,
    body: &mut Body,
    value: Value,
    expected: u64,
    weights: (u32, u32),
    through_comparison: bool,
) {
    for user in body.users(value).collect::<Values>() {
        let (likely, count) = match body.view(user) {
            View::ICmp { predicate, lhs, rhs } if through_comparison && lhs == value => {
                if let Some((bound, width)) = body.as_int(rhs).zip(body.ty(rhs).int_bits()) {
                    weigh_users(
                        module,
                        body,
                        user,
                        rules::holds(predicate, width, expected, bound).into(),
                        weights,
                        false,
                    );
                }
                continue;
            }
            View::Switch { cases, .. } => (
                cases.iter().position(|&case| body.as_int(case) == Some(expected)).map_or(0, |case| case + 1),
                cases.len() + 1,
            ),
            _ if matches!(body.op(user), Op::Branch(_) | Op::Select) && body.operands(user)[0] == value => {
                (usize::from(expected == 0), 2)
            }
            _ => continue,
        };
        set_weights(module, body, user, (0..count).map(|index| if index == likely { weights.0 } else { weights.1 }));
    }
}

/// Attaches `!prof` branch weights to `inst`.
pub fn set_weights(module: &Module, body: &mut Body, inst: Value, weights: impl IntoIterator<Item = u32>) {
    let weights = weights.into_iter().map(|weight| Metadata::Constant(Constant::int(Type::I32, weight.into())));
    let operands = [Metadata::String(b"branch_weights".as_slice().into())].into_iter().chain(weights).collect();
    body.attach(
        inst,
        Attachment { kind: MetadataKind::PROF, node: module.add_metadata(MetadataNode::tuple(operands)) },
    );
}
