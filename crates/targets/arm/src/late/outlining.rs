//! What the outliner must know about ARM.

use tinsmith_mir::outline::Outlining;
use tinsmith_mir::{Inst, Operand, Props};

use crate::isa::{ISA, op, reg};
use crate::{Subtarget, islands};

/// The hooks for code whose branches reach as far as its calls.
pub const OUTLINING: Outlining = Outlining {
    link: reg::units(reg::LR),
    scratch: reg::units(reg::IP).union(reg::FLAGS),
    call: |callee| Inst::new(op::BL, &[Operand::Symbol(callee)]),
    ret: || Inst::new(op::RET, &[]),
    as_jump: |call| {
        (call.opcode == op::BL).then(|| Inst { opcode: op::TAIL, ..call.clone() }).or_else(|| as_indirect_jump(call))
    },
    will_fuse: |function, compare, branch| {
        Subtarget::of(function).has_instruction(op::CBZ) && islands::tests_for_zero(compare, branch)
    },
    overhead: |inst| match inst.opcode {
        // The literal, and on average its alignment.
        op::CONST | op::ADDRESS | op::CONST_S => Some(3),
        _ => (!ISA.is(inst, Props::PSEUDO)).then_some(0),
    },
};

/// The hooks for Thumb-1, where a branch reaches only 2 KiB.
pub const THUMB1_OUTLINING: Outlining = Outlining { as_jump: as_indirect_jump, ..OUTLINING };

fn as_indirect_jump(call: &Inst) -> Option<Inst> {
    let is_usable = call.opcode == op::BLX && reg::CORE_SCRATCH.contains(ISA.units(call.operands[0].reg()?));
    is_usable.then(|| Inst { opcode: op::TAIL_R, ..call.clone() })
}
