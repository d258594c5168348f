//! What an instruction does besides computing its result.

use tinsmith_ir::model::{Capabilities, Operation};
use tinsmith_ir::{Align, Attr, BinaryOp, Body, Call, ConstantKind, Intrinsic, MemoryEffects, Module, Op, Value, View};

use super::address::Address;

/// A `memcpy`, `memmove` or `memset`.
#[derive(Clone, Copy, Debug)]
pub struct BulkAccess {
    pub intrinsic: Intrinsic,
    pub destination: Value,
    /// The source address, or the byte that a `memset` writes.
    pub source: Value,
    pub length: Value,
    pub destination_align: Align,
    pub source_align: Align,
}

impl BulkAccess {
    /// Decodes `inst` unless it is volatile or must be expanded inline.
    pub fn of(body: &Body, inst: Value) -> Option<BulkAccess> {
        let call = body.as_call(inst)?;
        let intrinsic =
            call.intrinsic.filter(|kind| matches!(kind, Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset))?;
        let &[destination, source, length, volatile] = call.args else { return None };
        let [destination_align, source_align] = [0, 1].map(|index| call.arg(index).align().unwrap_or_default());
        (body.as_int(volatile) == Some(0)).then_some(BulkAccess {
            intrinsic,
            destination,
            source,
            length,
            destination_align,
            source_align,
        })
    }

    pub fn is_fill(&self) -> bool {
        self.intrinsic == Intrinsic::Memset
    }
}

/// The intrinsic that `inst` calls.
pub fn intrinsic(body: &Body, inst: Value) -> Option<Intrinsic> {
    body.as_call(inst)?.intrinsic
}

/// Whether `call` is a copy or a fill that must happen exactly as written.
pub fn is_volatile_bulk(body: &Body, call: Call<'_>) -> bool {
    use Intrinsic::*;
    matches!(call.intrinsic, Some(Memcpy | MemcpyInline | Memmove | Memset | MemsetInline))
        && body.as_int(call.args[3]) != Some(0)
}

/// The object whose lifetime `inst` starts or ends.
pub fn lifetime_object(body: &Body, inst: Value) -> Option<Value> {
    let call = body.as_call(inst)?;
    call.args
        .last()
        .copied()
        .filter(|_| matches!(call.intrinsic, Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)))
}

/// Whether `inst` only informs the optimiser, and costs nothing at run time.
pub fn is_marker(body: &Body, inst: Value) -> bool {
    intrinsic(body, inst).is_some_and(Intrinsic::is_marker)
}

/// The memory that a call may touch.
pub fn call_memory(module: &Module, body: &Body, call: Call<'_>) -> MemoryEffects {
    use Intrinsic::*;
    let arguments = MemoryEffects::READ_ARGUMENTS | MemoryEffects::WRITE_ARGUMENTS;
    match (call.intrinsic, body.view(call.callee)) {
        (Some(Memcpy | Memmove | Memset), _) if body.as_int(call.args[3]) == Some(0) => arguments,
        (Some(Memcpy | Memmove | Memset | MemcpyInline | MemsetInline), _) => arguments | MemoryEffects::INACCESSIBLE,
        (Some(LifetimeStart | LifetimeEnd | MaskedStore), _) => MemoryEffects::WRITE_ARGUMENTS,
        (Some(MaskedLoad), _) => MemoryEffects::READ_ARGUMENTS,
        (Some(MaskedGather), _) => MemoryEffects::READ & !MemoryEffects::INACCESSIBLE,
        (Some(marker), _) if marker.is_marker() => MemoryEffects::INACCESSIBLE,
        (_, View::Constant(callee)) if matches!(&callee.kind, ConstantKind::InlineAsm(asm) if asm.side_effects) => {
            MemoryEffects::all()
        }
        // A bundle may stand for any effect, which the callee's own attributes know nothing of.
        _ if !call.bundles.is_empty() => call.attributes.memory() | MemoryEffects::READ,
        // Passing by value reads the argument, whatever the callee does.
        _ if call.arg_attributes.iter().any(|attributes| attributes.byval().is_some()) => {
            call.memory(module) | MemoryEffects::READ_ARGUMENTS
        }
        _ => call.memory(module),
    }
}

/// Whether `inst` may read memory.
pub fn reads(module: &Module, body: &Body, inst: Value) -> bool {
    match body.op(inst) {
        Op::Load(_) | Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::Fence(..) | Op::VaArg => true,
        Op::Store(access) => !access.is_plain(),
        _ => body.as_call(inst).is_some_and(|call| call_memory(module, body, call).reads()),
    }
}

/// Whether `inst` may write memory, or is ordered as if it did.
pub fn writes(module: &Module, body: &Body, inst: Value) -> bool {
    match body.op(inst) {
        Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::Fence(..) | Op::VaArg => true,
        Op::Load(access) => !access.is_plain(),
        _ => body.as_call(inst).is_some_and(|call| call_memory(module, body, call).writes()),
    }
}

/// Whether execution always goes on after `inst`; for a terminator, in one of its successors or in the caller.
pub fn always_continues(module: &Module, body: &Body, inst: Value) -> bool {
    use Intrinsic::*;
    match body.view(inst) {
        View::Call(call) => match call.intrinsic {
            Some(kind) if kind.is_pure() || kind.is_marker() => true,
            Some(Memcpy | Memmove | Memset | Stacksave | Stackrestore) => true,
            Some(MaskedLoad | MaskedStore | MaskedGather | MaskedScatter) => true,
            _ => call.has(module, Attr::NoUnwind) && call.has(module, Attr::WillReturn),
        },
        View::Invoke { call, .. } | View::CallBr { call, .. } => call.has(module, Attr::WillReturn),
        View::Store { access, .. } => !access.volatile,
        _ => true,
    }
}

/// Whether `inst` can be deleted if nothing uses its result.
#[inline]
pub fn is_removable(module: &Module, body: &Body, inst: Value) -> bool {
    match body.op(inst) {
        Op::Call(_) if intrinsic(body, inst) == Some(Intrinsic::Stacksave) => true,
        Op::Call(_) => !writes(module, body, inst) && always_continues(module, body, inst),
        Op::LandingPad { .. } => false,
        op => op.is_instruction() && !op.is_terminator() && !writes(module, body, inst),
    }
}

/// Whether `inst` computes its result from its operands alone.
#[inline]
pub fn is_pure(body: &Body, inst: Value) -> bool {
    use Op::*;
    match body.op(inst) {
        Binary(_) | FloatBinary(_) | FNeg | ICmp(_) | FCmp(_) | Cast(_) | Select | Freeze | Gep(_) => true,
        ExtractValue(_) | InsertValue(_) | ExtractElement | InsertElement | ShuffleVector(_) => true,
        Call(_) => body
            .as_call(inst)
            .is_some_and(|call| call.intrinsic.is_some_and(Intrinsic::is_pure) && call.bundles.is_empty()),
        _ => false,
    }
}

/// Whether `inst` [is pure](is_pure), or calls an intrinsic of the target that only computes.
#[inline]
pub fn is_computation(module: &Module, body: &Body, inst: Value) -> bool {
    match body.as_call(inst) {
        Some(call) if call.intrinsic == Some(Intrinsic::Other) => {
            matches!(body.op(inst), Op::Call(_))
                && call_memory(module, body, call).is_empty()
                && always_continues(module, body, inst)
                && is_duplicable(module, body, inst)
        }
        _ => is_pure(body, inst),
    }
}

/// Whether `inst` may run where it did not before, as long as its operands are available there.
pub fn is_speculatable(module: &Module, body: &Body, inst: Value) -> bool {
    match body.view(inst) {
        View::Binary { op, rhs, .. } if op.is_division() => match body.as_signed(rhs) {
            Some(-1) => matches!(op, BinaryOp::UDiv | BinaryOp::URem),
            divisor => divisor.is_some_and(|divisor| divisor != 0),
        },
        View::Load { address, access } => {
            access.is_plain()
                && Address::of(module, body, address).is_dereferenceable(
                    module,
                    body,
                    module.types.store_size(body.ty(inst)),
                    access.align,
                )
        }
        View::Call(call) if call.intrinsic.is_some_and(Intrinsic::is_division) => false,
        View::Call(call) if call.intrinsic == Some(Intrinsic::Other) => {
            call.has(module, Attr::Speculatable) && is_computation(module, body, inst)
        }
        _ => is_pure(body, inst),
    }
}

/// Whether `inst` may be copied to another place that is reached under other conditions.
pub fn is_duplicable(module: &Module, body: &Body, inst: Value) -> bool {
    match body.view(inst) {
        View::Call(call) | View::Invoke { call, .. } => {
            ![Attr::NoDuplicate, Attr::Convergent, Attr::ReturnsTwice].into_iter().any(|attr| call.has(module, attr))
        }
        View::IndirectBr { .. } | View::CallBr { .. } => false,
        _ => true,
    }
}

/// Roughly how many machine instructions `inst` becomes.
pub fn cost(module: &Module, capabilities: &Capabilities, body: &Body, inst: Value) -> u32 {
    use tinsmith_ir::CastOp::*;
    let on = |operation, value| capabilities.cost(&module.types, operation, body.ty(value));
    match body.view(inst) {
        View::Phi { .. } | View::Jump(_) | View::Unreachable | View::Freeze(_) => 0,
        View::ExtractValue { .. } | View::InsertValue { .. } => 0,
        View::Cast { op: Trunc | PtrToInt | IntToPtr | Bitcast, .. } => 0,
        View::Cast { op: ZExt | SExt, value } => u32::from(!matches!(body.op(value), Op::Load(_))),
        View::Gep { indices, .. } => indices.iter().filter(|&&index| !body.op(index).is_constant()).count() as u32,
        View::Alloca { count, .. } => u32::from(!body.op(count).is_constant()),
        View::Binary { op, .. } => on(op.into(), inst),
        View::FloatBinary { op, .. } => on(op.into(), inst),
        View::FCmp { lhs, .. } => on(Operation::FloatArithmetic, lhs),
        View::Select { .. } if !body.ty(inst).is_aggregate() => on(Operation::Select, inst),
        View::Switch { cases, .. } => (2 * cases.len() as u32).min(4 + cases.len() as u32),
        View::Call(call) | View::Invoke { call, .. } => match call.intrinsic {
            Some(kind) if kind.is_marker() || kind == Intrinsic::Expect => 0,
            Some(kind) if kind.is_pure() && module.types.scalar_of(body.ty(inst)).is_int() => 1,
            Some(Intrinsic::Other) if is_computation(module, body, inst) => 1,
            _ => 1 + call.args.len() as u32,
        },
        _ => 1,
    }
}

/// Whether `body` has a call that may return twice, so that control can come back to it from any later call.
pub fn calls_setjmp(module: &Module, body: &Body) -> bool {
    let is_setjmp =
        |call: Call<'_>| call.has(module, Attr::ReturnsTwice) || call.intrinsic == Some(Intrinsic::EhSjljSetjmp);
    body.all_insts().filter_map(|inst| body.as_call(inst)).any(is_setjmp)
}
