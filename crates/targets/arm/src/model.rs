//! The model of an ARM subtarget, from its mode and its features.

use tinsmith_ir::Align;
use tinsmith_ir::model::Action::{Call, Expand, Native};
use tinsmith_ir::model::Operation::*;
use tinsmith_ir::model::Ty::{self, F32, F64, I32, I64};
use tinsmith_ir::model::{Addressing, AddressingModes, Capabilities, Costs, Increments, Legality};

use crate::isa::{Mode, op};
use crate::{Features, Subtarget};

/// MVE reaches 127 elements. NEON has no offsets, but a run of its accesses steps from one to the next.
const VECTOR_ADDRESSING: Addressing =
    Addressing { increments: Increments::UpTo(127), ..Addressing::offsets(-127, 511) };

pub fn capabilities(subtarget: &Subtarget) -> Capabilities {
    let timing = subtarget.core.timing();
    Capabilities {
        legality: legality(subtarget),
        addressing: AddressingModes { vector: VECTOR_ADDRESSING, ..addressing(subtarget.mode()) },
        vectors: crate::vector::unit(subtarget),
        unaligned_access: !subtarget.has(Features::STRICT_ALIGN),
        direct_calls: !subtarget.has(Features::LONG_CALLS),
        signed_loads: true,
        prefers_fused: subtarget.has(Features::V8_1M),
        costs: Costs {
            taken_branch: if subtarget.has(Features::M_PROFILE) { timing.taken_branch as u8 } else { 0 },
            ..Costs::TYPICAL
        },
        saturating_conversions: true,
        copy_words: 16,
        pair_align: subtarget
            .has_instruction(op::LDRD)
            .then(|| Align::from_log2(2 + u32::from(subtarget.needs_aligned_pairs()))),
        jump_tables: !subtarget.has(Features::EXECUTE_ONLY),
        // Nothing relocates such code's data at load time.
        address_tables: !subtarget.is_ropi && !subtarget.is_rwpi,
        ..const { Capabilities::minimal(I32) }
    }
}

/// As much of the model as [`Capabilities::parts`] and [`Capabilities::width_of`] read. Each call needs that.
pub fn value_parts(subtarget: &Subtarget) -> &'static Capabilities {
    const fn with_floats(floats: &[Ty]) -> Capabilities {
        let legality = Legality::minimal(I32).with(Native, &[FloatArithmetic], floats);
        Capabilities { legality, ..Capabilities::minimal(I32) }
    }
    match native_floats(subtarget) {
        [] => const { &with_floats(&[]) },
        [_] => const { &with_floats(&[F32]) },
        _ => const { &with_floats(&[F32, F64]) },
    }
}

fn native_floats(subtarget: &Subtarget) -> &'static [Ty] {
    match (subtarget.has(Features::VFP2), subtarget.has(Features::FP64)) {
        (false, _) => &[],
        (true, false) => &[F32],
        (true, true) => &[F32, F64],
    }
}

fn legality(subtarget: &Subtarget) -> Legality {
    let (has, is_thumb1) = (|features| subtarget.has(features), subtarget.mode() == Mode::Thumb1);
    let floats = native_floats(subtarget);
    const { Legality::minimal(I32).with(Native, &[Carry, ShiftOut, Rotate], &[I32]) }
        .with_if(!is_thumb1, Native, &[Select], &[I32, F32, F64])
        .with_if(!is_thumb1, Native, &[WideMultiply], &[I32])
        .with_if(is_thumb1, Call, &[Multiply], &[I64])
        .with_if(has(Features::DIVIDE), Native, &[UnsignedDivide, SignedDivide], &[I32])
        .with_if(has(Features::DIVIDE), Expand, &[Remainder], &[I32])
        .with_if(subtarget.has_instruction(op::CLZ), Native, &[LeadingZeros], &[I32])
        .with_if(subtarget.has_instruction(op::RBIT), Native, &[ReverseBits], &[I32])
        .with_if(has(Features::V6), Native, &[ReverseBytes], &[I32])
        .with_if(has(Features::LOB), Native, &[CountedLoop], &[I32])
        .with_if(subtarget.has_instruction(op::LSLL_R), Native, &[WideShift], &[I32])
        .with_if(subtarget.has_instruction(op::VADD_H), Native, &[HalfArithmetic], &[F32])
        .with(Native, &[FloatArithmetic, FloatDivide], floats)
        .with_if(has(Features::VFP2 | Features::FP16), Native, &[HalfConversion], &[F32])
        .with_if(has(Features::VFP4), Native, &[FusedMultiplyAdd], floats)
        .with_if(has(Features::FPV5), Native, &[FloatRound], floats)
}

fn addressing(mode: Mode) -> AddressingModes {
    let full = Addressing { offsets: (-255, 4095), index_shift: Some(3), increments: Increments::UpTo(255) };
    // Bytes encode only 31 and halfwords 62. A larger offset in an index register is still cheaper than another base.
    let short = Addressing { index_shift: Some(0), ..Addressing::offsets(0, 127) };
    let float = Addressing::offsets(-1020, 1023);
    match mode {
        Mode::Thumb1 => AddressingModes {
            word: Addressing { increments: Increments::AfterWords, ..short },
            float,
            ..AddressingModes::uniform(short)
        },
        Mode::Thumb2 => AddressingModes { float, ..AddressingModes::uniform(full) },
        Mode::A32 => AddressingModes {
            halfword: Addressing { offsets: (-255, 255), index_shift: Some(0), ..full },
            float,
            ..AddressingModes::uniform(full)
        },
    }
}
