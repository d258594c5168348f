//! What each operation takes and gives, and which [`Capabilities`] it needs.

use smallvec::SmallVec;
use tinsmith_ir::model::{AccessKind, Operation, VectorOp};
use tinsmith_ir::{BinaryOp, FloatOp, truncate};

use super::{Check, require};
use crate::Capabilities;
use crate::lir::{AsmOperand, Assembly, Function, Memory, Op, Special, Ty, Unary, Value};

pub fn check(function: &Function, value: Value) -> Check {
    let (op, ty, capabilities) = (function.op(value), function.ty(value), &function.capabilities);
    let args: SmallVec<[Ty; 8]> = function.args(value).iter().map(|&arg| function.ty(arg)).collect();
    require(matches!(op, Op::Part(_)) || !args.contains(&Ty::None), "an argument has no value")?;
    require(is_well_typed(function, value, &args), "its types or the number of its arguments are wrong")?;
    require(is_legal(capabilities, op, ty), "the subtarget cannot do it")?;
    require(function.known(value).width() == ty.bits(), "what is known about its bits has another width")?;
    match op {
        Op::Load(memory) => check_access(capabilities, memory, ty),
        Op::Store(memory) => check_access(capabilities, memory, args[1]),
        _ if op.is_pure() => require(
            function.args(value).iter().all(|&arg| !matches!(function.op(arg), Op::Undef)),
            "it is pure but takes undef",
        ),
        _ => Ok(()),
    }
}

fn is_well_typed(function: &Function, value: Value, args: &[Ty]) -> bool {
    let (ty, &Capabilities { word, narrow, .. }) = (function.ty(value), &function.capabilities);
    let is_int = |ty| ty == word || ty == narrow;
    let are_wide_operands = !args.is_empty() && args.len().is_multiple_of(2) && args.iter().all(|&arg| arg == word);
    let gives_nothing = ty == Ty::None;
    match (function.op(value), args) {
        (Op::Const(bits), []) => !gives_nothing && bits == truncate(bits, ty.bits()),
        (Op::Undef | Op::Param(_), []) => !gives_nothing,
        (Op::VectorConst(_), []) => matches!(ty, Ty::V64 | Ty::V128),
        (Op::Vector(op, lane), _) => super::vectors::is_well_typed(function, value, op, lane, args),
        (Op::LoadVector(access) | Op::StoreVector(access), _) => {
            super::vectors::is_access_well_typed(function, value, access, args)
        }
        (Op::Symbol(_) | Op::Slot(..), []) => ty == word,
        (Op::Part(_), [Ty::None])
            if matches!(function.op(function.arg(value, 0)), Op::Target(_) | Op::Special(Special::Target(_))) =>
        {
            true
        }
        (Op::Phi, _) => !gives_nothing && args.iter().all(|&arg| arg == ty),
        (Op::Part(index), [Ty::None]) => result_type(function, function.arg(value, 0), index as usize) == Some(ty),
        (Op::Binary(_) | Op::ShiftOut(_) | Op::RotateRight, _) => is_int(ty) && args == [ty; 2],
        (Op::Compare(_), &[lhs, rhs]) => is_int(lhs) && lhs == rhs && ty == narrow,
        (Op::Select, _) => args == [narrow, ty, ty],
        (Op::Unary(op), &[from]) => converts(op, from, ty),
        (Op::MulWide { .. }, _) => gives_nothing && args == [word; 2],
        (Op::ShiftWide(op), _) => gives_nothing && args == [word; 3] && op.is_shift(),
        (Op::AddWide | Op::SubWide, _) => gives_nothing && are_wide_operands,
        (Op::CompareWide(predicate), _) => ty == narrow && are_wide_operands && !predicate.is_equality(),
        (Op::FloatBinary(_) | Op::FloatPick { .. }, _) => ty.is_float() && args == [ty; 2],
        (Op::FloatCompare(_), &[lhs, rhs]) => lhs.is_float() && lhs == rhs && ty == narrow,
        (Op::FloatFma, _) => ty.is_float() && args == [ty; 3],
        (Op::HalfFma, _) => ty == Ty::F32 && args == [ty; 3],
        (Op::Pair, [Ty::I32, Ty::I32]) => ty == Ty::F64,
        (Op::Unpair, [Ty::F64]) => gives_nothing,
        (Op::Load(_), &[address]) => address == word && !gives_nothing,
        (Op::Store(_), &[address, _]) => address == word && gives_nothing,
        (Op::Call(id) | Op::TailCall(id), [callee, inputs @ ..]) => {
            *callee == word && inputs.len() == function.call_infos[id].inputs.len() && gives_nothing
        }
        (Op::Return(id), _) => args.len() == function.call_infos[id].inputs.len() && gives_nothing,
        (Op::Special(special), _) => is_special_well_typed(special, args, ty, word),
        (Op::Assembly(id), _) => {
            gives_nothing && input_types(&function.assemblies[id], word).is_some_and(|it| it == args)
        }
        (Op::Target(_), _) => true,
        (Op::Jump(_) | Op::Unreachable, []) => gives_nothing,
        (Op::Branch { if_true, if_false, .. }, &[condition]) => {
            condition == narrow && if_true != if_false && gives_nothing
        }
        (Op::Table(_) | Op::Indirect(_), &[target]) => target == word && gives_nothing,
        _ => false,
    }
}

/// Whether `op` makes a `to` of a `from`.
fn converts(op: Unary, from: Ty, to: Ty) -> bool {
    let is_int = |ty| matches!(ty, Ty::I32 | Ty::I64);
    match op {
        Unary::SignExtend(bits) => is_int(to) && from == to && (1..to.bits()).contains(&bits.into()),
        Unary::Resize => is_int(from) && is_int(to) && from != to,
        Unary::Widen => (from, to) == (Ty::I32, Ty::I64),
        Unary::LeadingZeros | Unary::ReverseBits | Unary::ReverseBytes => is_int(to) && from == to,
        Unary::CountFrom | Unary::CountDown | Unary::CountLanes(_) => is_int(to) && from == to,
        Unary::Bitcast => to != Ty::None && from.bits() == to.bits() && from.is_float() != to.is_float(),
        Unary::FloatNegate | Unary::FloatAbs | Unary::FloatSqrt | Unary::FloatRound(_) => to.is_float() && from == to,
        Unary::FloatResize => from.is_float() && to.is_float() && from != to,
        Unary::FromHalf | Unary::ToHalf | Unary::HalfNegate | Unary::HalfAbs => (from, to) == (Ty::F32, Ty::F32),
        Unary::ToInt { .. } => from.is_float() && to == Ty::I32,
        Unary::FromInt { .. } => from == Ty::I32 && to.is_float(),
    }
}

fn is_special_well_typed(special: Special, args: &[Ty], ty: Ty, word: Ty) -> bool {
    use Special::*;
    let holds = |ty: Ty, bytes: u8| matches!(ty, Ty::I32 | Ty::I64) && ty.bytes() >= bytes.into();
    match special {
        Trap | DebugTrap | Fence(_) => args.is_empty() && ty == Ty::None,
        Prefetch { .. } | StackRestore | LoadPair => args == [word] && ty == Ty::None,
        StackSave | FrameAddress | ReturnAddress | ThreadOffset(_) => args.is_empty() && ty == word,
        Allocate(_) | CallerFrame | SavedReturnAddress => args == [word] && ty == word,
        Barrier => args == [ty] || (ty == Ty::None && args.len() <= 1),
        CopyWords(_) => args == [word; 2] && ty == Ty::None,
        StorePair => args == [word; 3] && ty == Ty::None,
        LoadAcquire(bytes) => args == [word] && holds(ty, bytes),
        StoreRelease(bytes) => {
            matches!(*args, [address, data] if address == word && holds(data, bytes)) && ty == Ty::None
        }
        Modify { bytes, .. } => args == [word, ty] && holds(ty, bytes),
        CompareSwap { bytes, .. } => args == [word, ty, ty] && holds(ty, bytes),
        Target(_) => true,
    }
}

/// The type of result `index` of `whole`, if it has that many.
fn result_type(function: &Function, whole: Value, index: usize) -> Option<Ty> {
    let words = match function.op(whole) {
        Op::MulWide { .. } | Op::ShiftWide(_) | Op::Unpair | Op::Special(Special::LoadPair) => 2,
        Op::Vector(VectorOp::LongSum | VectorOp::LongSumOfProducts, _) => 2,
        Op::LoadVector(access) => return (index < access.vectors()).then(|| access.ty()),
        Op::AddWide | Op::SubWide => function.args(whole).len() / 2,
        Op::Call(id) => return function.call_infos[id].outputs.get(index).map(|&(_, ty)| ty),
        Op::Assembly(id) => return function.assemblies[id].output_types().flatten().nth(index),
        _ => 0,
    };
    (index < words).then_some(function.capabilities.word)
}

/// The type of each argument of a statement; `None` if it has a tie to something other than an earlier output.
fn input_types(assembly: &Assembly, word: Ty) -> Option<Vec<Ty>> {
    let mut types = Vec::new();
    for (index, (operand, _)) in assembly.operands.iter().enumerate() {
        match operand {
            AsmOperand::Input(registers) => types.extend(registers.iter().map(|&(_, ty)| ty)),
            &AsmOperand::Tied(output) => {
                let (AsmOperand::Output { registers, .. }, _) = assembly.operands[..index].get(output)? else {
                    return None;
                };
                types.extend(registers.iter().map(|&(_, ty)| ty));
            }
            AsmOperand::Memory(_) => types.push(word),
            _ => {}
        }
    }
    Some(types)
}

/// `Op::Select` is legal everywhere until selection starts, and so is whatever only moves a float.
fn is_legal(capabilities: &Capabilities, op: Op, ty: Ty) -> bool {
    let has = |operation| capabilities.is_native(operation, ty);
    match op {
        Op::Binary(BinaryOp::SRem) => has(Operation::Remainder) && has(Operation::SignedDivide),
        Op::Binary(op) => has(op.into()),
        Op::ShiftOut(op) => has(Operation::ShiftOut) && op.is_shift(),
        Op::ShiftWide(_) => capabilities.is_native(Operation::WideShift, capabilities.word),
        Op::RotateRight => has(Operation::Rotate),
        Op::MulWide { .. } => capabilities.is_native(Operation::WideMultiply, capabilities.word),
        Op::AddWide | Op::SubWide | Op::CompareWide(_) => capabilities.is_native(Operation::Carry, capabilities.word),
        Op::Unary(Unary::LeadingZeros) => has(Operation::LeadingZeros),
        Op::Unary(Unary::CountFrom | Unary::CountDown) => has(Operation::CountedLoop),
        Op::Unary(Unary::ReverseBits) => has(Operation::ReverseBits),
        Op::Unary(Unary::ReverseBytes) => has(Operation::ReverseBytes),
        Op::Unary(Unary::FromHalf | Unary::ToHalf) => has(Operation::HalfConversion),
        Op::Unary(Unary::HalfNegate | Unary::HalfAbs) | Op::HalfFma => has(Operation::HalfArithmetic),
        Op::Unary(Unary::FloatResize) => capabilities.is_native(Operation::FloatArithmetic, Ty::F64),
        Op::Unary(Unary::FloatRound(_)) | Op::FloatPick { .. } => has(Operation::FloatRound),
        Op::Unary(Unary::FloatSqrt) => has(Operation::FloatDivide),
        Op::Unary(Unary::FromInt { .. }) => has(Operation::FloatArithmetic),
        Op::Unary(Unary::ToInt { .. }) | Op::FloatCompare(_) => {
            capabilities.is_native(Operation::FloatArithmetic, Ty::F32)
        }
        Op::FloatBinary(op) => has(op.into()) && op != FloatOp::Rem,
        Op::FloatFma => has(Operation::FusedMultiplyAdd),
        Op::Special(Special::LoadAcquire(_) | Special::StoreRelease(_)) => capabilities.ordered_access,
        Op::Special(Special::CopyWords(words)) => words <= capabilities.copy_words,
        Op::Special(Special::LoadPair | Special::StorePair) => capabilities.pair_align.is_some(),
        Op::Vector(op, lane) => capabilities.vectors.is_some_and(|unit| unit.has(op, lane)),
        Op::LoadVector(_) | Op::StoreVector(_) | Op::VectorConst(_) => capabilities.vectors.is_some(),
        Op::Table(_) => capabilities.jump_tables,
        _ => true,
    }
}

/// Checks an access that moves a `ty`.
fn check_access(capabilities: &Capabilities, memory: Memory, ty: Ty) -> Check {
    let bytes = u32::from(memory.bytes);
    let is_narrow = bytes < ty.bytes();
    let is_half = bytes == 2 && !memory.signed && capabilities.is_native(Operation::HalfArithmetic, ty);
    let may_be_narrow = !ty.is_float() || is_half;
    require(bytes.is_power_of_two() && bytes <= ty.bytes() && (may_be_narrow || !is_narrow), "its size is wrong")?;
    require(!memory.signed || (is_narrow && capabilities.signed_loads), "it cannot extend the sign")?;
    let needed = match ty.is_float() {
        true => Ty::F32.bytes().min(bytes),
        false if capabilities.unaligned_access => 1,
        false => bytes,
    };
    require(memory.align.bytes() >= needed.into(), "it is less aligned than the subtarget allows")?;
    let addressing = capabilities.addressing.of(AccessKind::of(memory.bytes, ty.is_float()));
    require(addressing.reaches(memory.offset.into()), "its offset is out of range")?;
    require(!(memory.volatile && memory.invariant), "it is both volatile and invariant")
}
