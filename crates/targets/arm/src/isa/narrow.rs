//! Finds the 16-bit form of a wide instruction.

use tinsmith_mir::{CompactForm, Inst, InstFlags, Opcode, Operand, Props, Units};

use super::{FlagEffect, ISA, Kind, Row, op, reg, row};

const MOST_FORMS: usize = 3;

/// For each opcode, the rows that narrow it, in table order.
static SHORT_FORMS: [([Opcode; MOST_FORMS], u8); op::COUNT] = {
    let mut all = [([Opcode(0); MOST_FORMS], 0); op::COUNT];
    let mut short = 0;
    while short < op::COUNT {
        let mut wide = op::ROWS[short].narrows;
        while let [first, rest @ ..] = wide {
            let (forms, count) = &mut all[first.0 as usize];
            forms[*count as usize] = Opcode(short as u16);
            *count += 1;
            wide = rest;
        }
        short += 1;
    }
    all
};

#[inline]
pub(super) fn short_forms(wide: Opcode) -> &'static [Opcode] {
    let (forms, count) = &SHORT_FORMS[usize::from(wide.0)];
    &forms[..usize::from(*count)]
}

#[inline]
fn takes(row: &Row, operands: &[Operand]) -> bool {
    row.operands.iter().enumerate().all(|(index, spec)| spec.kind.operand_field(operands, index).is_some())
}

/// The 16-bit form of `inst`, and whether its inputs must be exchanged for it.
#[inline]
fn find_short_form(inst: &Inst, may_clobber_flags: bool) -> Option<(Opcode, bool)> {
    let (sets_flags, predicated) = (inst.flags.contains(InstFlags::SETS_FLAGS), inst.is_predicated());
    short_forms(inst.opcode).iter().find_map(|&opcode| {
        let short = row(opcode);
        let will_set_flags = short.flag_effect == FlagEffect::OutsideIt && !predicated;
        let flags_agree = will_set_flags == sets_flags || (will_set_flags && may_clobber_flags);
        if !flags_agree || (predicated && !short.props.contains(Props::PREDICABLE)) {
            return None;
        }
        match inst.operands[..] {
            _ if takes(short, &inst.operands) => Some((opcode, false)),
            [result, left, right, ..] if short.props.contains(Props::COMMUTATIVE) => {
                takes(short, &[result, right, left]).then_some((opcode, true))
            }
            _ => None,
        }
    })
}

/// Whether `inst` has a 16-bit form where the flags are dead.
pub fn can_narrow(inst: &Inst) -> bool {
    find_short_form(inst, true).is_some()
}

/// Turns `inst` into its 16-bit form if it has one, and says whether it did. A predicated instruction is taken to be
/// in an IT block. The distance to a block is not looked at.
pub fn narrow(inst: &mut Inst, may_clobber_flags: bool) -> bool {
    let Some((opcode, is_swapped)) = find_short_form(inst, may_clobber_flags) else { return false };
    if is_swapped {
        inst.operands.swap(1, 2);
    }
    inst.opcode = opcode;
    let sets_flags = row(opcode).flag_effect == FlagEffect::OutsideIt && !inst.is_predicated();
    inst.flags.set(InstFlags::SETS_FLAGS, sets_flags);
    true
}

/// What the registers of `inst` must be for it to narrow; `None` if they make no difference.
pub fn compact_form(inst: &Inst) -> Option<CompactForm> {
    // It becomes pairs of `ldm` and `stm`.
    if inst.opcode == op::COPY_WORDS {
        return Some(CompactForm { registers: reg::LOW, two_address: 0 });
    }
    let mut first = None;
    'forms: for &opcode in short_forms(inst.opcode) {
        let mut form = CompactForm { registers: Units::NONE, two_address: 0 };
        let stack = Kind::Core(reg::units(reg::SP));
        for (index, (spec, operand)) in row(opcode).operands.iter().zip(&inst.operands).enumerate() {
            match (spec.kind, *operand) {
                (kind, operand) if (kind == stack) != matches!(operand, Operand::Slot(_)) => continue 'forms,
                (Kind::Core(allowed), _) => form.registers |= allowed,
                (Kind::Same, _) => form.two_address = if ISA.is(inst, Props::COMMUTATIVE) { 0b110 } else { 1 << index },
                (kind, Operand::Imm(value)) if kind.field(value).is_none() => continue 'forms,
                _ => {}
            }
        }
        if form.two_address == 0 && form.registers.contains(reg::GENERAL) {
            return None;
        }
        first = first.or(Some(form));
    }
    first.filter(|form| !form.registers.is_empty())
}
