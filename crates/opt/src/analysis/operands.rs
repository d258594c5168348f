//! Which operands an instruction takes as well from a register as from a constant.

use tinsmith_ir::{Attr, BinaryOp, Body, Intrinsic, Op, Value, View};

/// Whether operand `index` of `inst` may become a value that is only known at run time, at little cost.
pub fn may_vary(body: &Body, inst: Value, index: usize) -> bool {
    let is_constant = body.op(body.operands(inst)[index]).is_constant();
    match body.view(inst) {
        View::Call(call) | View::Invoke { call, .. } => match call.intrinsic {
            _ if index > call.args.len() => false,
            None if index == 0 => !is_constant,
            // A constant callee that is not a function is assembly, or a service of the system.
            None => {
                (call.direct.is_some() || !body.op(call.callee).is_constant())
                    && !call.arg(index - 1).has(Attr::SwiftError)
            }
            Some(Intrinsic::Memcpy | Intrinsic::Memmove) => index == 1 || index == 2,
            Some(Intrinsic::Memset) => index == 1,
            Some(kind) => kind.is_pure() && !is_constant,
        },
        View::Binary { op, .. } => {
            !is_constant || !op.is_division() && body.ty(inst).int_bits() <= Some(32) || op == BinaryOp::Add
        }
        View::Gep { .. } | View::Switch { .. } => index == 0 || !is_constant,
        View::Alloca { .. } | View::LandingPad { .. } => false,
        _ => !is_constant || !matches!(body.op(inst), Op::ExtractElement | Op::InsertElement),
    }
}
