//! How often a loop goes round, also where it does not count but shifts a value or clears its bits until none is left.

use tinsmith_ir::IntPredicate::{Eq, Ne, Sgt, Ugt};
use tinsmith_ir::model::{Action, Capabilities, Operation};
use tinsmith_ir::{BinaryOp, Body, Builder, Intrinsic, Value, View};

use super::Shape;
use super::induction::{LatchTest, divide, staying_test};
use crate::analysis::bits::width;

/// What the latch of a loop waits for.
#[derive(Clone, Copy)]
pub enum Trips {
    Counted(LatchTest),
    Bits(BitTest),
}

/// A latch that tests `start` after `lead` steps in the first iteration, and after one more in each.
#[derive(Clone, Copy)]
pub struct BitTest {
    start: Value,
    lead: u32,
    step: Step,
    goal: Goal,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Shift(BinaryOp, u32),
    /// `x & (x - 1)`
    ClearLowest,
}

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    /// No bit is left but among this many of the lowest.
    Empty(u32),
    /// The next bit to be shifted out is set. That never happens to zero.
    BitAtEnd,
}

impl Trips {
    /// `must_progress` says that the loop is known to end.
    pub fn of(body: &Body, shape: &Shape, must_progress: bool) -> Option<Trips> {
        let bits = || BitTest::of(body, shape).filter(|test| must_progress || test.goal != Goal::BitAtEnd);
        LatchTest::of(body, shape).map(Trips::Counted).or_else(|| bits().map(Trips::Bits))
    }

    /// Whether computing the count is better than running the loop for it.
    pub fn is_cheap(self, body: &Body, capabilities: &Capabilities, wants_size: bool) -> bool {
        match self {
            Trips::Counted(_) => true,
            Trips::Bits(BitTest { step: Step::ClearLowest, .. }) => !wants_size && capabilities.has_select(),
            Trips::Bits(test) => {
                capabilities.action(Operation::LeadingZeros, tinsmith_ir::Type::I32) == Action::Native
                    && (!wants_size || width(body, test.start) <= Some(capabilities.word.bits()))
            }
        }
    }

    /// Emits how often the back edge is taken, if the latch is the only way out.
    pub fn repeats(self, builder: &mut Builder<'_>) -> Value {
        match self {
            Trips::Counted(test) => test.repeats(builder),
            Trips::Bits(test) => test.repeats(builder),
        }
    }
}

/// The value that `next` is one step from, and the step.
fn step_of(body: &Body, next: Value) -> Option<(Value, Step)> {
    let View::Binary { op, lhs, rhs } = body.view(next) else { return None };
    let is_predecessor = |less, value| {
        matches!(body.view(less), View::Binary { op: BinaryOp::Add, lhs, rhs }
            if lhs == value && body.as_signed(rhs) == Some(-1))
    };
    match op {
        BinaryOp::LShr | BinaryOp::Shl => {
            let amount =
                body.as_int(rhs).filter(|&amount| amount > 0 && Some(amount) < width(body, next).map(u64::from))?;
            Some((lhs, Step::Shift(op, amount as u32)))
        }
        BinaryOp::And if is_predecessor(lhs, rhs) => Some((rhs, Step::ClearLowest)),
        BinaryOp::And if is_predecessor(rhs, lhs) => Some((lhs, Step::ClearLowest)),
        _ => None,
    }
}

impl BitTest {
    fn of(body: &Body, shape: &Shape) -> Option<BitTest> {
        let (predicate, tested, bound) = staying_test(body, shape, shape.latch)?;
        let (bits, bound) = (width(body, tested).filter(|&bits| bits >= 8)?, body.as_int(bound)?);
        let low_end = Step::Shift(BinaryOp::LShr, 1);
        // The value, what is awaited, the step if only one suits, and the steps that the test itself has absorbed.
        let (value, goal, needed, absorbed) = match (predicate, bound, body.view(tested)) {
            (Eq, 0, View::Binary { op: BinaryOp::And, lhs, rhs }) => {
                let mask = body.as_int(rhs).filter(|&mask| mask == 1 || mask == 2)?;
                (lhs, Goal::BitAtEnd, Some(low_end), mask.ilog2())
            }
            (Ne, 0, _) => (tested, Goal::Empty(0), None, 0),
            (Sgt, ..) if bound.count_ones() == bits => (tested, Goal::BitAtEnd, Some(Step::Shift(BinaryOp::Shl, 1)), 0),
            (Ugt, ..) if bound.checked_add(1)?.is_power_of_two() => (tested, Goal::Empty(bound.count_ones()), None, 0),
            _ => return None,
        };
        let is_variable = |phi| body.block_of(phi) == Some(shape.header) && body.phis(shape.header).any(|it| it == phi);
        let phi = if is_variable(value) { value } else { step_of(body, value).filter(|it| is_variable(it.0))?.0 };
        let next = body.incoming(phi, shape.latch).filter(|&next| value == phi || value == next)?;
        let (_, step) =
            step_of(body, next).filter(|&(from, step)| from == phi && needed.is_none_or(|it| it == step))?;
        let suits = matches!((goal, step), (Goal::Empty(0) | Goal::BitAtEnd, _) | (_, Step::Shift(BinaryOp::LShr, _)));
        let lead = absorbed + u32::from(value == next);
        suits.then_some(BitTest { start: body.incoming(phi, shape.preheader)?, lead, step, goal })
    }

    fn repeats(self, builder: &mut Builder<'_>) -> Value {
        let (ty, no) = (builder.body.ty(self.start), builder.body.bool(false));
        let first = (0..self.lead).fold(self.start, |value, _| match self.step {
            Step::Shift(op, amount) => builder.binary_constant(op, value, amount.into()),
            Step::ClearLowest => {
                let less = builder.binary_constant(BinaryOp::Add, value, u64::MAX);
                builder.binary(BinaryOp::And, value, less)
            }
        });
        let Step::Shift(op, amount) = self.step else { return builder.intrinsic(Intrinsic::Ctpop, ty, &[first]) };
        let [ahead, behind] =
            if op == BinaryOp::LShr { [Intrinsic::Cttz, Intrinsic::Ctlz] } else { [Intrinsic::Ctlz, Intrinsic::Cttz] };
        let Goal::Empty(spared) = self.goal else { return builder.intrinsic(ahead, ty, &[first, no]) };
        let rest = builder.binary_constant(BinaryOp::LShr, first, spared.into());
        let zeros = builder.intrinsic(behind, ty, &[rest, no]);
        let rounded_width = builder.body.int(ty, (ty.int_bits().unwrap_or_default() + amount - 1).into());
        let length = builder.binary(BinaryOp::Sub, rounded_width, zeros);
        divide(builder, length, amount.into())
    }
}
