//! Carries a counter in a whole register, so that it need not be extended in each iteration: one of 32 bits on a 64-bit
//! machine, and one of 8 or 16 on a 32-bit machine.
//!
//! Only a counter that never wraps is widened. If it goes up from a constant and never reaches its sign bit, its two
//! extensions are equal, and a verifier knows its exact value at either width.

use tinsmith_ir::BinaryOp::{Add, Or};
use tinsmith_ir::IntPredicate::{Ne, Slt, Ugt, Ult};
use tinsmith_ir::model::Ty;
use tinsmith_ir::{Body, Builder, CastOp, Flags, Module, Type, Value, View};
use tinsmith_pass::ir::LoopUnit;

use super::Shape;
use super::induction::{Induction, LatchTest};
use crate::edit::{Values, insertion_point};

/// What a counter becomes.
#[derive(Clone, Copy)]
struct Widening {
    ty: Type,
    /// Whether the wide counter, which is its extension with zeros, is also that with its sign.
    is_signed_too: bool,
    /// Whether the machine can only compare the narrow counter by extending it.
    extends_to_compare: bool,
}

impl Widening {
    /// Whether the wide counter can stand for `user` of the narrow one.
    fn replaces(self, body: &Body, user: Value) -> bool {
        body.ty(user) == self.ty
            && matches!(body.view(user), View::Cast { op, .. } if op == CastOp::ZExt || op == CastOp::SExt && self.is_signed_too)
    }
}

/// Widens the counters of a loop for which that pays, and returns how many.
pub fn widen_counters(unit: &mut LoopUnit<'_>, shape: &Shape) -> usize {
    let capabilities = unit.function.capabilities;
    let (ty, narrow, extends_to_compare) = match capabilities.word {
        Ty::I64 => (Type::I64, &[Type::I32][..], capabilities.narrow == Ty::I64),
        _ => (Type::I32, &[Type::I8, Type::I16][..], true),
    };
    let (module, body) = (unit.function.module, &mut *unit.function.body);
    let mut widened = 0;
    for phi in body.phis(shape.header).filter(|&phi| narrow.contains(&body.ty(phi))).collect::<Values>() {
        let Some(counter) = shape.induction(body, phi) else { continue };
        let widening = Widening { ty, is_signed_too: stays_small(body, shape, counter), extends_to_compare };
        let never_wraps = ty == Type::I32 && stays_unsigned(body, shape, counter);
        let gains = |user| {
            widening.replaces(body, user) || (extends_to_compare && matches!(body.view(user), View::ICmp { .. }))
        };
        if (widening.is_signed_too || never_wraps) && body.users(phi).chain(body.users(counter.next)).any(gains) {
            widen(module, body, shape, counter, widening);
            widened += 1;
        }
    }
    widened
}

/// Whether each value of `counter` is poison or lies between 0 and its sign bit.
fn stays_small(body: &Body, shape: &Shape, counter: Induction) -> bool {
    let Some(start @ 0..) = body.as_signed(counter.start) else { return false };
    let stops_in_time = |test: LatchTest| {
        (test.tested, counter.step) == (counter.next, 1)
            && matches!(test.predicate, Ne | Slt | Ult)
            && body.as_signed(test.bound).is_some_and(|bound| bound > start)
    };
    counter.step > 0
        && (body.flags(counter.next).contains(Flags::NSW) || LatchTest::of(body, shape).is_some_and(stops_in_time))
}

/// Whether `counter`, read as unsigned, is poison before it would wrap, or stops at a constant below its start.
fn stays_unsigned(body: &Body, shape: &Shape, counter: Induction) -> bool {
    let stops_in_time = |test: LatchTest| {
        (test.tested, counter.step) == (counter.next, -1)
            && matches!(test.predicate, Ne | Ugt)
            && body.as_int(test.bound).zip(body.as_int(counter.start)).is_some_and(|(bound, start)| bound < start)
    };
    counter.step > 0 && body.flags(counter.next).contains(Flags::NUW)
        || LatchTest::of(body, shape).is_some_and(stops_in_time)
}

fn widen(module: &Module, body: &mut Body, shape: &Shape, counter: Induction, widening: Widening) {
    let start = match body.as_int(counter.start) {
        Some(start) => body.int(widening.ty, start),
        None => Builder::before(module, body, body.terminator(shape.preheader)).cast(
            CastOp::ZExt,
            counter.start,
            widening.ty,
        ),
    };
    let phi = Builder::before(module, body, counter.phi).phi(widening.ty, &[(start, shape.preheader)]);
    let next = Builder::before(module, body, counter.next).binary_constant(Add, phi, counter.step as u64);
    body.set_flags(next, if counter.step > 0 { Flags::NSW | Flags::NUW } else { Flags::NSW });
    body.add_incoming(phi, next, shape.latch);
    for (narrow, wide) in [(counter.next, next), (counter.phi, phi)] {
        let mut users: Values = body.users(narrow).collect();
        users.sort_unstable();
        users.dedup();
        for user in users {
            match body.view(user) {
                _ if widening.replaces(body, user) => body.replace(user, wide),
                View::Binary { op, rhs, .. }
                    if widening.is_signed_too
                        && let Some(offset) = body.as_signed(rhs) =>
                {
                    let flags = body.flags(user);
                    if (op == Add && flags.contains(Flags::NSW)) || (op == Or && flags.contains(Flags::DISJOINT)) {
                        widen_neighbour(module, body, user, wide, offset, widening);
                    }
                }
                View::ICmp { predicate, lhs, rhs } if widening.is_signed_too || !predicate.is_signed() => {
                    let (predicate, other) = if lhs == narrow { (predicate, rhs) } else { (predicate.swapped(), lhs) };
                    if other != narrow && (widening.extends_to_compare || body.as_int(other).is_some()) {
                        let extension = if predicate.is_signed() { CastOp::SExt } else { CastOp::ZExt };
                        let mut builder = Builder::before(module, body, user);
                        let other = builder.cast(extension, other, widening.ty);
                        let test = builder.icmp(predicate, wide, other);
                        body.replace(user, test);
                    }
                }
                _ => {}
            }
        }
        let place = if narrow == counter.phi { insertion_point(body, shape.header) } else { narrow };
        let ty = body.ty(narrow);
        let low = Builder::before(module, body, place).cast(CastOp::Trunc, wide, ty);
        body.replace(narrow, low);
    }
}

/// Makes the extensions of `sum`, which is a counter plus `offset` without overflow, sums of the `wide` counter.
fn widen_neighbour(module: &Module, body: &mut Body, sum: Value, wide: Value, offset: i64, widening: Widening) {
    let is_signed = |user| matches!(body.view(user), View::Cast { op: CastOp::SExt, .. });
    let is_exact = |&user: &Value| widening.replaces(body, user) && (offset >= 0 || is_signed(user));
    for extension in body.users(sum).filter(is_exact).collect::<Values>() {
        let widened = Builder::before(module, body, extension).binary_constant(Add, wide, offset as u64);
        body.set_flags(widened, Flags::NSW);
        body.replace(extension, widened);
    }
}
