//! The instruction for each generic operation on vectors, from which the subtarget's table of legal ones derives.

use tinsmith_codegen::lir::{Function, Op, Ty, Value};
use tinsmith_ir::model::VectorOp::{self, *};
use tinsmith_ir::model::{Lane, VectorUnit};
use tinsmith_mir::Opcode;

use super::{Input, Instruction};
use crate::isa::vector::{DataType, Family};
use crate::isa::{self, cond, mve, neon};
use crate::{Features, Subtarget};

/// The rows for an operation in NEON and in MVE. The first whose data type suits the lane is used.
type Rows = (VectorOp, &'static [Opcode], &'static [Opcode]);

macro_rules! operations {
    ($($op:ident [$($neon:ident)*] [$($mve:ident)*];)*) => { [$(($op, &[$(neon::$neon),*], &[$(mve::$mve),*])),*] };
}

const OPERATIONS: &[Rows] = &operations! {
    Add                 [VADD VADD_F]   [VADD VADD_F];
    Sub                 [VSUB VSUB_F]   [VSUB VSUB_F];
    Mul                 [VMUL VMUL_F]   [VMUL VMUL_F];
    And                 [VAND]          [VAND];
    Or                  [VORR]          [VORR];
    Xor                 [VEOR]          [VEOR];
    Not                 [VMVN]          [VMVN];
    Negate              [VNEG]          [VNEG];
    Abs                 [VABS]          [VABS];
    Min                 [VMIN VMIN_F]   [VMIN];
    Max                 [VMAX VMAX_F]   [VMAX];
    MinNumber           [VMINNM]        [VMINNM];
    MaxNumber           [VMAXNM]        [VMAXNM];
    SaturatingAdd       [VQADD]         [VQADD];
    SaturatingSub       [VQSUB]         [VQSUB];
    AbsDifference       [VABD]          [VABD];
    HalvingAdd          [VHADD]         [VHADD];
    RoundingHalvingAdd  [VRHADD]        [VRHADD];
    MulHigh             []              [VMULH];
    WideningMul         [VMULL]         [VMULL_32];
    ShiftLeft           [VSHL_I]        [VSHL_I];
    ShiftRight          [VSHR]          [VSHR];
    Shift               [VSHL]          [VSHL];
    LeadingZeros        [VCLZ]          [VCLZ];
    CountOnes           [VCNT]          [];
    Fma                 [VFMA]          [VFMA];
    RoundDown           [VRINTM]        [VRINTM];
    RoundUp             [VRINTP]        [VRINTP];
    RoundTowardZero     [VRINTZ]        [VRINTZ];
    RoundTiesAway       [VRINTA]        [VRINTA];
    RoundTiesEven       [VRINTN]        [VRINTN];
    RoundCurrent        [VRINTX]        [VRINTX];
    ToInt               [VCVT_TO_INT]   [VCVT_TO_INT];
    FromInt             [VCVT_FROM_INT] [VCVT_FROM_INT];
    Equal               [VCEQ VCEQ_F]   [VCMP VCMP_F];
    Greater             [VCGT VCGT_F]   [VCMP VCMP_F];
    GreaterOrEqual      [VCGE VCGE_F]   [VCMP VCMP_F];
    Select              [VBSL]          [VPSEL];
    FirstLanes          []              [VCTP];
    MaskBits            []              [VMRS_P0];
    MaskOfBits          []              [VMSR_P0];
    Splat               [VDUP]          [VDUP];
    Widen               [VMOVL]         [];
    Narrow              [VMOVN]         [];
    ReverseBytes        [VREV64]        [VREV64];
    PairwiseAdd         [VPADD VPADD_F] [];
    PairwiseMin         [VPMIN VPMIN_F] [];
    PairwiseMax         [VPMAX VPMAX_F] [];
    PairwiseWideningAdd [VPADDL]        [];
    Sum                 []              [VADDV];
    SumOfProducts       []              [VMLADAV_8 VMLADAV];
    LongSum             []              [VADDLV];
    LongSumOfProducts   []              [VMLALDAV];
    Least               []              [VMINV];
    Greatest            []              [VMAXV];
};

const fn unit_with(features: Features) -> VectorUnit {
    let is_mve = features.contains(Features::MVE);
    let mut unit =
        if is_mve { VectorUnit::new(8, false, true, 0b10100) } else { VectorUnit::new(16, true, false, 0b11100) };
    let features =
        features.union(Features::THUMB_MODE).union(Features::THUMB2).union(Features::V8_1M).union(Features::M_PROFILE);
    let mut index = 0;
    while index < OPERATIONS.len() * Lane::ALL.len() {
        let ((op, in_neon, in_mve), lane) = (OPERATIONS[index / Lane::ALL.len()], Lane::ALL[index % Lane::ALL.len()]);
        let mut opcodes = if is_mve { in_mve } else { in_neon };
        while let [opcode, others @ ..] = opcodes {
            let row = isa::row(*opcode);
            let is_legal = match row.data_types() {
                Some(set) if let Some(data) = set.suiting(DataType::of(lane)) => {
                    features.contains(row.features_for(data))
                }
                Some(_) => matches!(op, ReverseBytes),
                None => true,
            };
            if is_legal {
                unit.allow(op, lane);
            }
            opcodes = others;
        }
        index += 1;
    }
    if features.contains(Features::NEON.union(Features::FP16)) {
        unit.allow(Widen, Lane::float(16));
        unit.allow(Narrow, Lane::float(32));
    }
    unit
}

/// The vector unit of `subtarget`.
pub fn unit(subtarget: &Subtarget) -> Option<&'static VectorUnit> {
    const V7: Features = Features::NEON;
    const HALVES: Features = V7.union(Features::FP16);
    const FUSED: Features = HALVES.union(Features::VFP4);
    const V8: Features = FUSED.union(Features::V8);
    const LEVELS: [Features; 7] =
        [Features::MVE.union(Features::MVE_FP), Features::MVE, V8.union(Features::FULL_FP16), V8, FUSED, HALVES, V7];
    static UNITS: [VectorUnit; 7] = {
        let (mut units, mut index) = ([const { VectorUnit::new(0, false, false, 0) }; 7], 0);
        while index < LEVELS.len() {
            units[index] = unit_with(LEVELS[index]);
            index += 1;
        }
        units
    };
    let is_usable = subtarget.has_instruction(neon::VADD) || subtarget.has_instruction(mve::VADD);
    is_usable.then(|| LEVELS.iter().position(|&level| subtarget.has(level)))?.map(|index| &UNITS[index])
}

/// The one instruction for `op` on `args`, if there is one.
pub(super) fn instruction_for(lir: &Function, op: VectorOp, lane: Lane, args: &[Value]) -> Option<Instruction> {
    let (is_mve, data) = (lir.capabilities.vectors?.has_masks, DataType::of(lane));
    let (_, in_neon, in_mve) = OPERATIONS.iter().find(|rows| rows.0 == op)?;
    let opcodes = if is_mve { in_mve } else { in_neon };
    let first = |data, inputs: &[Input]| {
        opcodes.iter().find_map(|&opcode| Instruction::new(opcode, data, inputs.iter().copied()))
    };
    let values = |args: &[Value]| args.iter().map(|&arg| Input::Value(arg)).collect::<smallvec::SmallVec<[_; 3]>>();
    match (op, args) {
        (Not, &[mask]) if lir.ty(mask) == Ty::Mask => Instruction::new(mve::VPNOT, data, [mask]),
        (And | Or | Xor, _) if lir.ty(args[0]) == Ty::Mask => None,
        (FirstLanes, [_, _]) => None,
        (Splat, &[scalar]) if lir.ty(scalar) != Ty::I32 => None,
        (ShiftLeft | ShiftRight, &[vector, amount]) => {
            first(data, &[vector.into(), Input::Number(lir.bits_of(amount)? as i32)])
        }
        (Fma, &[lhs, rhs, addend]) => Some(first(data, &values(&[lhs, rhs]))?.tied(addend)),
        (Least | Greatest, &[start, vector]) => Some(first(data, &[vector.into()])?.tied(start)),
        (Select, &[mask, if_true, if_false]) if is_mve => first(data, &values(&[if_true, if_false, mask])),
        // Each of the three overwrites another input, which is best one that is not needed again.
        (Select, &[mask, if_true, if_false]) => {
            let is_variable = |value| {
                matches!(lir.op(value), Op::Phi)
                    || (lir.use_count(mask) > 1 && lir.use_count(value) == 1 && lir.block_of(value).is_some())
            };
            let (opcode, inputs, overwritten) = match [if_false, if_true].map(is_variable) {
                [true, _] => (neon::VBIT, [if_true, mask], if_false),
                [_, true] => (neon::VBIF, [if_false, mask], if_true),
                _ => (neon::VBSL, [if_true, if_false], mask),
            };
            Some(Instruction::new(opcode, data, inputs)?.tied(overwritten))
        }
        (Equal | Greater | GreaterOrEqual, &[lhs, rhs]) if is_mve => {
            let is_unsigned = data.family() == Family::Unsigned;
            let (relation, data) = match op {
                Equal => (cond::EQ, if lane.is_float() { data } else { DataType::new(Family::Integer, lane.bits()) }),
                Greater => (if is_unsigned { cond::HI } else { cond::GT }, data),
                _ => (if is_unsigned { cond::HS } else { cond::GE }, data),
            };
            first(data, &[Input::Number(relation.0.into()), lhs.into(), rhs.into()])
        }
        (ReverseBytes, _) => {
            let reversals = if is_mve {
                [mve::VREV16, mve::VREV32, mve::VREV64]
            } else {
                [neon::VREV16, neon::VREV32, neon::VREV64]
            };
            Instruction::new(
                reversals[data.size().checked_sub(1)? as usize],
                DataType::new(Family::Bits, 8),
                values(args),
            )
        }
        (Widen, _) if lane.is_float() => Instruction::new(neon::VCVT_F32_F16, data, values(args)),
        (Narrow, _) if lane.is_float() => Instruction::new(neon::VCVT_F16_F32, data, values(args)),
        (Sum | SumOfProducts | LongSum | LongSumOfProducts, &[ref vectors @ .., mask]) if lir.ty(mask) == Ty::Mask => {
            Some(Instruction { mask: Some(mask), ..first(data, &values(vectors))? })
        }
        _ => first(data, &values(args)),
    }
}
