//! How much room instructions and blocks take, before and after final layout has chosen their forms.
//!
//! The frame, the late passes, layout and emission must all agree on this, so it depends on none of them.

use tinsmith_mir::{Block, Inst, MachineFunction, Opcode, Operand};

use crate::isa::{Mode, mve, op, reg};

/// The most instructions that an `it` makes conditional.
pub const MAX_IT_LENGTH: usize = 4;
/// The bytes that turn an index into the distance to its target in Thumb-1, with halfword entries.
pub const TABLE_LOOKUP_BYTES: u32 = 8;

/// Whether the Thumb-1 `function` may grow so long that a branch in it must be a `bl`, which destroys lr.
pub fn may_branch_with_link(function: &MachineFunction) -> bool {
    /// A short branch reaches 2 KiB. No instruction comes to more than 8 bytes with its literal.
    const SAFE_LENGTH: u32 = 240;
    let length = |inst: &Inst| 1 + if inst.opcode == op::SWITCH { table_length(function, inst) } else { 0 };
    function.layout.len() > 1
        && (!function.assemblies.is_empty() || function.insts().map(length).sum::<u32>() > SAFE_LENGTH)
}

/// The number of entries in the table of `inst`.
#[cold]
pub fn table_length(function: &MachineFunction, inst: &Inst) -> u32 {
    match inst.operands[1] {
        Operand::Table(table) => function.tables[table].len() as u32,
        _ => 0,
    }
}

/// The bytes of `inst` in its present form, with any table that follows it.
#[inline]
pub fn of(function: &MachineFunction, inst: &Inst) -> u32 {
    with_opcode(inst.opcode, function, inst)
}

/// The bytes that `inst`, which is no branch to a block, will probably come to.
pub fn likely(function: &MachineFunction, inst: &Inst) -> u32 {
    if wants_short_form(inst) { 2 } else { of(function, inst) }
}

/// The bytes of `inst` if it had `opcode`.
#[inline(always)]
pub fn with_opcode(opcode: Opcode, function: &MachineFunction, inst: &Inst) -> u32 {
    let extra = match opcode {
        op::TBB | op::BYTE_TABLE => table_length(function, inst).next_multiple_of(2),
        op::TBH | op::HALF_TABLE | op::SWITCH => table_length(function, inst) * 2,
        op::BRANCH_TABLE => 4 + table_length(function, inst) * 4,
        Opcode::INLINE_ASM | Opcode::INLINE_ASM_BRANCH => return of_assembly(function, inst),
        _ => 0,
    };
    u32::from(function.isa.instructions[usize::from(opcode.0)].size) + extra
}

#[cold]
fn of_assembly(function: &MachineFunction, inst: &Inst) -> u32 {
    function.assembly(inst).map_or(0, |text| text.size.next_multiple_of(2))
}

/// The most bytes that `inst` can come to.
#[inline]
pub fn longest(function: &MachineFunction, mode: Mode, inst: &Inst) -> u32 {
    match (inst.opcode, mode) {
        (op::B, Mode::Thumb1 | Mode::Thumb2) if inst.is_predicated() => 6,
        (op::CBZ | op::CBNZ, _) => 8,
        (op::LE | op::WLS, _) => 10,
        (op::SWITCH, Mode::Thumb1) => TABLE_LOOKUP_BYTES + of(function, inst),
        (Opcode::INLINE_ASM | Opcode::INLINE_ASM_BRANCH, _) => {
            of(function, inst) + function.assembly(inst).map_or(0, |text| text.align)
        }
        (_, Mode::Thumb1) if is_literal_load(inst) => 2,
        _ => of(function, inst),
    }
}

/// Whether `inst` is a literal. A block that has one has nothing else.
pub fn is_literal(inst: &Inst) -> bool {
    matches!(inst.opcode, op::WORD | op::WORD_SB | op::WORD_TLS | op::WORD_RELATIVE)
}

/// The alignment of the start of `block`.
#[inline]
pub fn alignment(function: &MachineFunction, block: Block) -> u32 {
    match function[block].insts.first() {
        Some(first) if is_literal(first) => 4,
        // The function that follows may need what the pools do.
        Some(first) if first.opcode == op::FALL && function.insts().any(is_literal) => 4,
        Some(first) => function.assembly(first).map_or(2, |text| text.align.max(2)),
        None => 2,
    }
}

/// Whether layout turns `inst` into a load from a literal pool.
pub fn is_literal_load(inst: &Inst) -> bool {
    matches!(
        inst.opcode,
        op::CONST | op::ADDRESS | op::SB_OFFSET | op::TLS_OFFSET | op::RELATIVE | op::CONST_S | op::CONST_D
    )
}

/// Whether `inst` is such a load, of a register that the 16-bit form can name.
pub fn wants_short_form(inst: &Inst) -> bool {
    is_literal_load(inst) && inst.operands[0].physical().is_some_and(|register| reg::LOW.contains(reg::units(register)))
}

/// How many of the instructions after `inst` it makes conditional.
pub fn it_block_length(inst: &Inst) -> usize {
    match (inst.opcode, inst.operands.last()) {
        (op::IT | mve::VPST | mve::VPT | mve::VPT_F | mve::VPT_R | mve::VPT_F_R, Some(Operand::Imm(mask))) => {
            MAX_IT_LENGTH - mask.trailing_zeros() as usize
        }
        _ => 0,
    }
}
