//! The instruction set as data.
//!
//! Each instruction is one [`Row`] of the table in [`op`]. Only the kinds of operand have code; the encoder, the
//! printer, the machine IR descriptors, the verifier and narrowing all derive from the rows.
//!
//! Explicit operands are in assembly order and hold natural values: signed byte offsets and unencoded immediates.
//! Implicit operands trail and are ignored here. The condition and the S bit are fields of the instruction. A frame
//! address is a slot in the place of a base register, followed by any offset.

pub mod cond;
mod encode;
mod narrow;
pub mod op;
mod operand;
mod print;
pub mod reg;
mod row;

pub use encode::{check, encode};
pub use narrow::{can_narrow, compact_form, narrow};
pub use operand::{Kind, Shift, float_immediate, is_modified_immediate};
pub use print::{Names, list_text, print};
pub use row::{FlagEffect, OperandSpec, Row};

use tinsmith_mir::{InstDesc, Isa, Opcode};

/// The registers and instructions of every ARM subtarget.
pub static ISA: Isa = Isa {
    instructions: &DESCRIPTORS,
    registers: &reg::REGISTERS,
    classes: &reg::CLASSES,
    flags: reg::FLAGS,
    conditions: &cond::NAMES,
};

static DESCRIPTORS: [InstDesc; op::COUNT] = {
    let mut all = [InstDesc::GENERIC[0]; op::COUNT];
    let mut i = 0;
    while i < op::COUNT {
        all[i] = if i < InstDesc::GENERIC.len() { InstDesc::GENERIC[i] } else { op::ROWS[i].descriptor() };
        i += 1;
    }
    all
};

/// The row of `opcode`. Generic opcodes have an empty one.
#[inline]
pub fn row(opcode: Opcode) -> &'static Row {
    &op::ROWS[usize::from(opcode.0)]
}

/// Whether `value` can be the immediate operand `index` of `opcode`.
#[inline]
pub fn fits(opcode: Opcode, index: usize, value: i32) -> bool {
    row(opcode).operands[index].kind.field(value).is_some()
}
