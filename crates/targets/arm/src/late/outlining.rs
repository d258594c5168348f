//! What the outliner must know about ARM.

use smallvec::{SmallVec, smallvec};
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
    as_jump: |call| match call.opcode {
        op::BL => Some(smallvec![Inst { opcode: op::TAIL, ..call.clone() }]),
        _ => as_indirect_jump(call),
    },
    as_fall: |call| (call.opcode == op::BL).then(|| Inst { opcode: op::FALL, ..call.clone() }),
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
pub const THUMB1_OUTLINING: Outlining =
    Outlining { as_jump: |call| as_jump_by_literal(call).or_else(|| as_indirect_jump(call)), ..OUTLINING };

/// The same, for code that may not have an absolute address in a literal.
pub const THUMB1_OUTLINING_WITHOUT_LITERALS: Outlining = Outlining { as_jump: as_indirect_jump, ..OUTLINING };

/// Goes to the callee through a register that the call destroys and does not read.
fn as_jump_by_literal(call: &Inst) -> Option<SmallVec<[Inst; 2]>> {
    let (op::BL, [callee, rest @ ..]) = (call.opcode, &call.operands[..]) else { return None };
    let (reads, writes) = ISA.effects(call);
    let free = reg::each((writes & reg::CORE_SCRATCH & reg::LOW) - reads).last()?;
    let jump = Inst::new(op::TAIL_R, &[&[Operand::read(free)], rest].concat());
    Some([Inst::new(op::ADDRESS, &[Operand::write(free), *callee]), jump].map(|inst| inst.at(call.origin)).into())
}

fn as_indirect_jump(call: &Inst) -> Option<SmallVec<[Inst; 2]>> {
    let is_usable = call.opcode == op::BLX && reg::CORE_SCRATCH.contains(ISA.units(call.operands[0].reg()?));
    is_usable.then(|| smallvec![Inst { opcode: op::TAIL_R, ..call.clone() }])
}
