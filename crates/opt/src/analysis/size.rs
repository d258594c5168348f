//! How many bytes code comes to, for the passes that decide by size.
//!
//! The weights are a least-squares fit, rounded, of the IR of about 1,800 C functions to the Thumb code that Tinsmith
//! makes of them. Other instruction sets are larger in about the same proportions.

use rustc_hash::FxHashSet;
use tinsmith_ir::model::Capabilities;
use tinsmith_ir::{BinaryOp, Body, CastOp, Module, Op, Type, Value, View};

use super::effects;

/// A short instruction, such as a move, a load or a jump.
pub const INSTRUCTION: i32 = 2;
/// The instruction that calls.
pub const CALL: i32 = 4;
/// An address or a large number in a function's pool, beyond the instruction that loads it.
pub const LITERAL: i32 = 4;
/// A function's entry, return and padding.
pub const FRAME: i32 = 6;
/// A function's entry in the index of an unwinder.
const UNWIND_ENTRY: i32 = 8;
/// The entry that gives a call its landing pad.
const CALL_SITE_ENTRY: i32 = 4;
/// The largest number that a short instruction holds.
pub const LARGEST_IMMEDIATE: u64 = 255;

/// Whether `value` is a constant that no short instruction can make.
pub fn is_literal(body: &Body, value: Value) -> bool {
    match body.op(value) {
        Op::Global(_) | Op::Constant(_) | Op::Float(1..) => true,
        Op::Int(_) => body.as_signed(value).is_some_and(|number| number.unsigned_abs() > LARGEST_IMMEDIATE),
        _ => false,
    }
}

/// The bytes of `inst`, without the literals that it uses.
pub fn of_instruction(module: &Module, capabilities: &Capabilities, body: &Body, inst: Value) -> i32 {
    let words = |value| {
        let ty = body.ty(value);
        if ty.is_int() {
            module.types.size_in_bits(ty).div_ceil(module.types.size_in_bits(Type::PTR)) as i32
        } else {
            1
        }
    };
    let typical = || INSTRUCTION * effects::cost(module, capabilities, body, inst) as i32;
    match body.view(inst) {
        View::Ret(_) => 0,
        // These take back the cost of the instructions that vanish with them, when the bytes are merged into one access.
        View::Binary { op: BinaryOp::Shl, .. } if capabilities.unaligned_access && places_loaded_byte(body, inst) => {
            -INSTRUCTION * (1 + words(inst))
        }
        View::Store { value, .. } if capabilities.unaligned_access && is_upper_byte(body, value) => -INSTRUCTION,
        View::Jump(_) => INSTRUCTION / 2,
        View::Phi { values, .. } => INSTRUCTION * (values.len() as i32 - 1).max(0),
        View::Gep { .. } => 2 * typical(),
        View::Load { .. } => INSTRUCTION * words(inst),
        View::Store { value, .. } => INSTRUCTION * words(value) + i32::from(body.op(value).is_constant()),
        View::ICmp { lhs, .. } => INSTRUCTION * words(lhs),
        View::Select { .. } => typical() + INSTRUCTION,
        View::Switch { cases, .. } => 2 * INSTRUCTION + 5 * cases.len() as i32 / 2,
        View::Invoke { call, .. } => CALL + CALL_SITE_ENTRY + INSTRUCTION * call.args.len() as i32,
        View::Call(call) if call.intrinsic.is_none() => CALL + INSTRUCTION * call.args.len() as i32,
        _ => typical(),
    }
}

/// What `value` moves by whole bytes with `shift`.
fn moved_by_bytes(body: &Body, value: Value, shift: BinaryOp) -> Option<Value> {
    let View::Binary { op, lhs, rhs } = body.view(value) else { return None };
    (op == shift && body.as_int(rhs)?.is_multiple_of(8)).then_some(lhs)
}

/// Whether `inst` moves a byte from memory into place, as code does that reads an integer of a fixed byte order.
fn places_loaded_byte(body: &Body, inst: Value) -> bool {
    matches!(moved_by_bytes(body, inst, BinaryOp::Shl).map(|it| body.view(it)), Some(View::Cast { op: CastOp::ZExt, value })
        if body.ty(value) == Type::I8 && matches!(body.op(value), Op::Load(access) if access.is_plain()))
}

/// Whether `value` is a byte of an integer other than its lowest.
fn is_upper_byte(body: &Body, value: Value) -> bool {
    matches!(body.view(value), View::Cast { op: CastOp::Trunc, value: source }
        if body.ty(value) == Type::I8 && moved_by_bytes(body, source, BinaryOp::LShr).is_some())
}

/// The operands of `inst` that are [literals](is_literal).
pub fn literals(body: &Body, inst: Value) -> impl Iterator<Item = Value> {
    let operands = match (body.op(inst), body.operands(inst)) {
        (Op::Call(_) | Op::Invoke(..), [_callee, arguments @ ..]) => arguments,
        (Op::Gep(_) | Op::Switch(_), all) => &all[..1],
        (Op::Alloca(..) | Op::LandingPad { .. }, _) => &[],
        (_, all) => all,
    };
    operands.iter().copied().filter(|&operand| is_literal(body, operand))
}

/// The bytes that go with `function` when it is removed.
pub fn of_function(module: &Module, capabilities: &Capabilities, function: &tinsmith_ir::Function, body: &Body) -> i32 {
    let pool: FxHashSet<Value> = body.all_insts().flat_map(|inst| literals(body, inst)).collect();
    let code: i32 = body.all_insts().map(|inst| of_instruction(module, capabilities, body, inst)).sum();
    overhead(function) + code + LITERAL * pool.len() as i32
}

/// The bytes that `function` has whatever its body.
pub fn overhead(function: &tinsmith_ir::Function) -> i32 {
    FRAME + if function.attributes.has(tinsmith_ir::Attr::NoUnwind) { 0 } else { UNWIND_ENTRY }
}

/// How many registers values of these `types` take.
pub fn words(module: &Module, types: impl IntoIterator<Item = Type>) -> u64 {
    let word = module.types.store_size(Type::PTR);
    types.into_iter().filter(|ty| !ty.is_void()).map(|ty| module.types.store_size(ty).div_ceil(word)).sum()
}
