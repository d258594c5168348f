//! Induction variables, and how often a loop goes round.

use tinsmith_ir::IntPredicate::{self, Ne, Sge, Sgt, Sle, Slt, Ugt, Ult};
use tinsmith_ir::{BinaryOp, Body, Builder, CastOp, Flags, Type, Value, View};

use super::Shape;

/// A phi of the header that changes by a constant in each iteration: an integer, or a pointer by bytes.
#[derive(Clone, Copy, Debug)]
pub struct Induction {
    pub phi: Value,
    pub start: Value,
    pub step: i64,
    /// The value for the next iteration.
    pub next: Value,
}

impl Induction {
    pub fn of(body: &Body, shape: &Shape, phi: Value) -> Option<Induction> {
        let next = body
            .incoming(phi, shape.latch)
            .filter(|_| body.block_of(phi) == Some(shape.header) && !body.op(phi).is_terminator())?;
        let step = match body.view(next) {
            View::Binary { op: BinaryOp::Add, lhs, rhs } if lhs == phi => body.as_signed(rhs)?,
            View::Gep { source: Type::I8, base, indices: &[bytes] } if base == phi && body.ty(phi).is_pointer() => {
                body.as_signed(bytes)?
            }
            _ => return None,
        };
        (step != 0).then_some(Induction { phi, start: body.incoming(phi, shape.preheader)?, step, next })
    }

    /// The induction that `value` is the phi or the next value of.
    pub fn behind(body: &Body, shape: &Shape, value: Value) -> Option<Induction> {
        let as_next =
            || Induction::of(body, shape, *body.operands(value).first()?).filter(|induction| induction.next == value);
        Induction::of(body, shape, value).or_else(as_next)
    }

    /// Emits the value of the phi after `count` iterations.
    pub fn after(self, builder: &mut Builder<'_>, count: Value) -> Value {
        let ty = builder.body.ty(self.phi);
        let count = builder.resize(
            CastOp::ZExt,
            count,
            if ty.is_pointer() { builder.module.types.int_for_pointer(ty) } else { ty },
        );
        let distance = builder.binary_constant(BinaryOp::Mul, count, self.step as u64);
        if ty.is_pointer() {
            builder.gep(Type::I8, self.start, &[distance], Flags::empty())
        } else {
            builder.binary(BinaryOp::Add, self.start, distance)
        }
    }

    /// Emits the value that `value`, the phi or the next value, has in iteration `count`.
    pub fn value_at(self, builder: &mut Builder<'_>, value: Value, count: Value) -> Value {
        let current = self.after(builder, count);
        match (value == self.phi, builder.body.ty(value).is_pointer()) {
            (true, _) => current,
            (false, true) => builder.offset(current, self.step, Flags::empty()),
            (false, false) => builder.binary_constant(BinaryOp::Add, current, self.step as u64),
        }
    }
}

/// The test of a latch that goes round while `tested predicate bound` holds, and that is sure to stop doing so.
#[derive(Clone, Copy, Debug)]
pub struct LatchTest {
    pub induction: Induction,
    pub tested: Value,
    pub predicate: IntPredicate,
    pub bound: Value,
}

impl LatchTest {
    pub fn of(body: &Body, shape: &Shape) -> Option<LatchTest> {
        let View::Branch { condition, if_true, if_false } = body.view(body.terminator(shape.latch)) else {
            return None;
        };
        let View::ICmp { predicate, lhs, rhs } = body.view(condition) else { return None };
        let predicate = if if_true == shape.header { predicate } else { predicate.inverse() };
        let (predicate, tested, bound) =
            if shape.is_invariant(body, rhs) { (predicate, lhs, rhs) } else { (predicate.swapped(), rhs, lhs) };
        let induction = Induction::behind(body, shape, tested)
            .filter(|_| shape.is_invariant(body, bound) && shape.contains(if_true) != shape.contains(if_false))?;
        let (flags, is_pointer) = (body.flags(induction.next), body.ty(tested).is_pointer());
        // A test of the old value may run before the step has wrapped, so the step's flags say nothing about it.
        let promises = |flag| tested == induction.next && flags.contains(flag);
        let is_unit = induction.step.unsigned_abs() == 1;
        let ends = match (predicate, induction.step > 0) {
            (Ne, _) => is_unit || promises(if is_pointer { Flags::INBOUNDS } else { Flags::NSW }),
            (Slt, true) | (Sgt, false) => !is_pointer && (is_unit || promises(Flags::NSW)),
            (Sle, true) | (Sge, false) => !is_pointer && promises(Flags::NSW),
            (Ult, true) => is_unit || promises(if is_pointer { Flags::INBOUNDS } else { Flags::NUW }),
            (Ugt, false) => is_unit || is_pointer && promises(Flags::INBOUNDS),
            _ => false,
        };
        (ends && induction.step.unsigned_abs().is_power_of_two() && body.ty(tested).int_bits() != Some(1))
            .then_some(LatchTest { induction, tested, predicate, bound })
    }

    /// Emits how often the back edge is taken, if the latch is the only way out.
    pub fn repeats(self, builder: &mut Builder<'_>) -> Value {
        let LatchTest { induction, tested, predicate, bound } = self;
        let pointer = builder.body.ty(tested);
        let ty = if pointer.is_pointer() { builder.module.types.int_for_pointer(pointer) } else { pointer };
        let zero = builder.body.int(ty, 0);
        let first = induction.value_at(builder, tested, zero);
        let [from, to] = (if induction.step > 0 { [first, bound] } else { [bound, first] })
            .map(|end| builder.cast(CastOp::PtrToInt, end, ty));
        let (distance, shift) = (builder.binary(BinaryOp::Sub, to, from), induction.step.trailing_zeros().into());
        if predicate == Ne {
            return builder.binary_constant(BinaryOp::LShr, distance, shift);
        }
        let inside =
            if matches!(predicate, Sle | Sge) { distance } else { builder.binary_constant(BinaryOp::Sub, distance, 1) };
        let steps = builder.binary_constant(BinaryOp::LShr, inside, shift);
        let (count, goes_round) =
            (builder.binary_constant(BinaryOp::Add, steps, 1), builder.icmp(predicate, first, bound));
        builder.select(goes_round, count, zero)
    }
}
