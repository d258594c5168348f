//! Induction variables, and how often a loop goes round.

use tinsmith_ir::IntPredicate::{self, Ne, Sge, Sgt, Sle, Slt, Ugt, Ult};
use tinsmith_ir::linear::{self, Linear};
use tinsmith_ir::{BinaryOp, Block, Body, Builder, CastOp, Flags, Module, Type, Value, View, rules, truncate};

use super::Shape;
use super::evolution::Evolution;
use crate::analysis::facts::Facts;

pub type Induction = linear::Induction<Value>;

impl Shape {
    /// The induction of `phi`, if one instruction steps it. The flags of that then say whether it may wrap.
    pub fn induction(&self, body: &Body, phi: Value) -> Option<Induction> {
        let next = body
            .incoming(phi, self.latch)
            .filter(|_| body.block_of(phi) == Some(self.header) && !body.op(phi).is_terminator())?;
        let (base, step) = match body.view(next) {
            View::Binary { op: BinaryOp::Add, lhs, rhs } => (lhs, rhs),
            View::Gep { source: Type::I8, base, indices: &[bytes] } if body.ty(phi).is_pointer() => (base, bytes),
            _ => return None,
        };
        Induction::new(phi, body.incoming(phi, self.preheader)?, next, &Linear::offset(base, body.as_signed(step)?))
    }

    /// The induction that `value` is the phi or the next value of.
    pub fn induction_behind(&self, body: &Body, value: Value) -> Option<Induction> {
        let as_next =
            || self.induction(body, *body.operands(value).first()?).filter(|induction| induction.next == value);
        self.induction(body, value).or_else(as_next)
    }
}

/// Emits the value that `value`, the phi or the next value of `induction`, has in iteration `count`.
pub fn value_at(builder: &mut Builder<'_>, induction: Induction, value: Value, count: Value) -> Value {
    let ty = builder.body.ty(induction.phi);
    let count = builder.resize(
        CastOp::ZExt,
        count,
        if ty.is_pointer() { builder.module.types.int_for_pointer(ty) } else { ty },
    );
    let distance = builder.binary_constant(BinaryOp::Mul, count, induction.step as u64);
    let current = if ty.is_pointer() {
        builder.gep(Type::I8, induction.start, &[distance], Flags::empty())
    } else {
        builder.binary(BinaryOp::Add, induction.start, distance)
    };
    match (value == induction.phi, ty.is_pointer()) {
        (true, _) => current,
        (false, true) => builder.offset(current, induction.step, Flags::empty()),
        (false, false) => builder.binary_constant(BinaryOp::Add, current, induction.step as u64),
    }
}

/// Emits `value / divisor`.
pub fn divide(builder: &mut Builder<'_>, value: Value, divisor: u64) -> Value {
    match divisor.is_power_of_two() {
        true => builder.binary_constant(BinaryOp::LShr, value, divisor.ilog2().into()),
        false => builder.binary_constant(BinaryOp::UDiv, value, divisor),
    }
}

/// The comparison with an invariant under which the branch that ends `block` stays in the loop, if it can also leave.
pub fn staying_test(body: &Body, shape: &Shape, block: Block) -> Option<(IntPredicate, Value, Value)> {
    let View::Branch { condition, if_true, if_false } = body.view(body.terminator(block)) else { return None };
    let View::ICmp { predicate, lhs, rhs } = body.view(condition) else { return None };
    let predicate = if shape.contains(if_true) { predicate } else { predicate.inverse() };
    let (predicate, tested, bound) =
        if shape.is_invariant(body, rhs) { (predicate, lhs, rhs) } else { (predicate.swapped(), rhs, lhs) };
    (shape.is_invariant(body, bound) && shape.contains(if_true) != shape.contains(if_false))
        .then_some((predicate, tested, bound))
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
        let (predicate, tested, bound) = staying_test(body, shape, shape.latch)?;
        let induction = shape.induction_behind(body, tested)?;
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
        (ends && body.ty(tested).int_bits() != Some(1)).then_some(LatchTest { induction, tested, predicate, bound })
    }

    /// Whether the count is still a bound if the loop can also leave another way. It may then step past a bound that it
    /// would only stop at.
    pub fn holds_despite_other_exits(self) -> bool {
        self.predicate != Ne || self.induction.step.unsigned_abs() == 1
    }

    /// How far the first tested value is from the bound, if that is a constant.
    pub fn distance(self, module: &Module, body: &Body, shape: &Shape) -> Option<i64> {
        let [tested, bound] = [self.tested, self.bound].map(|value| Evolution::of(module, body, shape, value));
        bound?.start.distance_from(&tested?.start, module.types.size_in_bits(body.ty(self.tested)) as u32)
    }

    /// How often the loop runs, if that is a constant and the latch is the only way out.
    pub fn constant_count(self, module: &Module, body: &Body, shape: &Shape) -> Option<u64> {
        let (width, step) = (module.types.size_in_bits(body.ty(self.tested)) as u32, self.induction.step);
        let signed = self.distance(module, body, shape)?;
        let (distance, stride) = (truncate(signed.wrapping_mul(step.signum()) as u64, width), step.unsigned_abs());
        if self.predicate == Ne {
            return (distance / stride).checked_add(1);
        }
        let bound = body.as_int(self.bound)?;
        if !rules::holds(self.predicate, width, truncate(bound.wrapping_sub(signed as u64), width), bound) {
            return Some(1);
        }
        ((distance - u64::from(self.is_strict())) / stride).checked_add(2)
    }

    /// How often the loop runs at most, to judge by: it may count up to a remainder, or down from one.
    pub fn likely_bound(self, body: &Body) -> u64 {
        let Induction { start, step, .. } = self.induction;
        let greatest = match body.view(if step > 0 { self.bound } else { start }) {
            View::Binary { op: BinaryOp::And | BinaryOp::URem | BinaryOp::SRem, rhs, .. } => body.as_int(rhs),
            _ => None,
        };
        let is_from_zero = body.as_signed(if step > 0 { start } else { self.bound }).is_some_and(|end| end >= 0);
        greatest.filter(|_| is_from_zero).map_or(u64::MAX, |greatest| greatest.div_ceil(step.unsigned_abs()))
    }

    fn is_strict(self) -> bool {
        !matches!(self.predicate, Sle | Sge)
    }

    /// Whether the loop runs fewer times than an integer of `bits` has values.
    pub fn is_short(self, body: &Body, bits: u32) -> bool {
        let promises = self.tested == self.induction.next
            && body.flags(self.tested).intersects(Flags::NSW | Flags::NUW | Flags::INBOUNDS);
        body.ty(self.tested).int_bits().is_some_and(|own| own < bits) || promises && self.is_strict()
    }

    /// Whether `facts` show that the first value of the induction passes the test, as if that came before the loop.
    pub fn is_guarded(self, body: &Body, facts: &Facts) -> bool {
        let passes = || facts.compare(body, self.predicate, self.induction.start, self.bound) == Some(true);
        self.predicate != Ne && self.tested == self.induction.next && passes()
    }

    /// Emits how often the loop runs, as a `ty`. That is simpler if it [`is_guarded`](Self::is_guarded).
    pub fn count(self, builder: &mut Builder<'_>, ty: Type, is_guarded: bool) -> Value {
        let repeats = if is_guarded { self.steps_from(builder, self.induction.start) } else { self.repeats(builder) };
        let repeats = builder.resize(CastOp::ZExt, repeats, ty);
        builder.binary_constant(BinaryOp::Add, repeats, 1)
    }

    /// Emits how many steps from `first` stay inside the bound, or for an inequality reach it.
    fn steps_from(self, builder: &mut Builder<'_>, first: Value) -> Value {
        let (own, step) = (builder.body.ty(first), self.induction.step);
        let ty = if own.is_pointer() { builder.module.types.int_for_pointer(own) } else { own };
        let ends = if step > 0 { [first, self.bound] } else { [self.bound, first] };
        let [from, to] = ends.map(|end| builder.cast(CastOp::PtrToInt, end, ty));
        let mut distance = builder.binary(BinaryOp::Sub, to, from);
        if self.is_strict() && self.predicate != Ne {
            distance = builder.binary_constant(BinaryOp::Sub, distance, 1);
        }
        divide(builder, distance, step.unsigned_abs())
    }

    /// Emits how often the back edge is taken, if the latch is the only way out.
    pub fn repeats(self, builder: &mut Builder<'_>) -> Value {
        let LatchTest { induction, tested, predicate, bound } = self;
        let pointer = builder.body.ty(tested);
        let ty = if pointer.is_pointer() { builder.module.types.int_for_pointer(pointer) } else { pointer };
        let zero = builder.body.int(ty, 0);
        let first = value_at(builder, induction, tested, zero);
        let steps = self.steps_from(builder, first);
        if predicate == Ne {
            return steps;
        }
        let (count, goes_round) =
            (builder.binary_constant(BinaryOp::Add, steps, 1), builder.icmp(predicate, first, bound));
        builder.select(goes_round, count, zero)
    }
}
