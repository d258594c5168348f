//! What the outliner must know about ARM.

use tinsmith_mir::outline::Outlining;
use tinsmith_mir::{Inst, Operand, Props};

use crate::isa::{ISA, op, reg};

/// The hooks for code whose branches reach as far as its calls.
pub const OUTLINING: Outlining = Outlining {
    link: reg::units(reg::LR),
    scratch: reg::units(reg::IP).union(reg::FLAGS),
    call: |callee| Inst::new(op::BL, &[Operand::Symbol(callee)]),
    ret: || Inst::new(op::RET, &[]),
    as_jump: |call| (call.opcode == op::BL).then(|| Inst { opcode: op::TAIL, ..call.clone() }),
    overhead: |inst| match inst.opcode {
        // The literal, and on average its alignment.
        op::CONST | op::ADDRESS | op::CONST_S => Some(3),
        _ => (!ISA.is(inst, Props::PSEUDO)).then_some(0),
    },
};
