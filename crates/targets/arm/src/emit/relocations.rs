//! The relocations of the ARM ELF ABI that code and data use.

use tinsmith_mc::{Endianness, RelocKind, elf};
use tinsmith_mir::{Inst, Opcode, Operand};

use crate::isa::{self, op};

/// Changes nothing, but makes the linker load its symbol.
pub static NONE: RelocKind = RelocKind { store_addend: |_, _, _| true, ..RelocKind::data(elf::R_ARM_NONE, 0) };
pub static ABS8: RelocKind = RelocKind::data(elf::R_ARM_ABS8, 1);
pub static ABS16: RelocKind = RelocKind::data(elf::R_ARM_ABS16, 2);
pub static ABS32: RelocKind = RelocKind { relative: Some(&REL32), ..RelocKind::data(elf::R_ARM_ABS32, 4) };
pub static REL32: RelocKind = RelocKind::data(elf::R_ARM_REL32, 4);
pub static TARGET1: RelocKind = RelocKind { suffix: "(target1)", ..RelocKind::data(elf::R_ARM_TARGET1, 4) };
pub static TLS_LE32: RelocKind =
    RelocKind { needs_symbol: true, suffix: "(tpoff)", ..RelocKind::data(elf::R_ARM_TLS_LE32, 4) };
pub static PREL31: RelocKind = RelocKind::data(elf::R_ARM_PREL31, 4);

/// `R_ARM_THM_CALL`.
pub static CALL: RelocKind = RelocKind {
    store_addend: |field, addend, _| store_branch(op::BL, field, addend),
    needs_symbol: true,
    ..RelocKind::data(elf::R_ARM_THM_PC22, 4)
};
pub static JUMP24: RelocKind = RelocKind {
    store_addend: |field, addend, _: Endianness| store_branch(op::TAIL, field, addend),
    needs_symbol: true,
    ..RelocKind::data(elf::R_ARM_THM_JUMP24, 4)
};

/// The bytes of a 32-bit Thumb instruction.
pub fn wide_bytes(bits: u32) -> [u8; 4] {
    bits.rotate_left(16).to_le_bytes()
}

fn store_branch(opcode: Opcode, field: &mut [u8], addend: i64) -> bool {
    let branch = Inst::new(opcode, &[Operand::Imm(0)]);
    let bits = i32::try_from(addend).ok().and_then(|addend| isa::encode(&branch, addend));
    bits.map(|bits| field.copy_from_slice(&wide_bytes(bits))).is_some()
}
