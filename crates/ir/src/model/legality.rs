//! How each operation is done on each type, and what that costs.

use super::Ty;
use crate::{BinaryOp, FloatOp};

/// A family of operations that a machine has or lacks together. Each names the operations of the low-level IR that are
/// legal where it is [native](Action::Native).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// `Op::Binary` with sums, differences and logic, and `Op::Compare` as the condition of a branch.
    Arithmetic,
    /// `Op::Binary` with a product.
    Multiply,
    /// `Op::Binary` with a shift.
    Shift,
    /// `Op::Select`, and comparisons as values.
    Select,
    /// `Op::Binary` with `udiv`.
    UnsignedDivide,
    /// `Op::Binary` with `sdiv`. Its expansion divides the magnitudes.
    SignedDivide,
    /// `Op::Binary` with the remainder of each native division. Its expansion multiplies the quotient back.
    Remainder,
    /// `Op::AddWide`, `Op::SubWide` and `Op::CompareWide`.
    Carry,
    /// `Op::MulWide`.
    WideMultiply,
    /// `Op::ShiftOut`.
    ShiftOut,
    /// `Op::ShiftWide`.
    WideShift,
    /// `Unary::CountFrom`, and `Unary::CountDown`, which with its test and its branch is one instruction.
    CountedLoop,
    /// `Op::RotateRight`.
    Rotate,
    /// `Unary::LeadingZeros`.
    LeadingZeros,
    /// `Unary::ReverseBits`.
    ReverseBits,
    /// `Unary::ReverseBytes`.
    ReverseBytes,
    /// `Op::FloatBinary` other than a division, comparisons and conversions. Where it is native, the type has registers.
    FloatArithmetic,
    /// Division and square roots, which must be native wherever the other arithmetic is.
    FloatDivide,
    /// `Op::FloatFma`.
    FusedMultiplyAdd,
    /// `Unary::FloatRound` and `Op::FloatPick`.
    FloatRound,
    /// `Op::HalfFma`, `Unary::HalfNegate`, `Unary::HalfAbs`, and accesses of two bytes that move an `F32`.
    HalfArithmetic,
    /// `Unary::FromHalf` and `Unary::ToHalf`.
    HalfConversion,
}

const OPERATIONS: usize = Operation::HalfConversion as usize + 1;

impl From<BinaryOp> for Operation {
    fn from(op: BinaryOp) -> Self {
        match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => Self::Arithmetic,
            BinaryOp::Mul => Self::Multiply,
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => Self::Shift,
            BinaryOp::UDiv => Self::UnsignedDivide,
            BinaryOp::SDiv => Self::SignedDivide,
            BinaryOp::URem | BinaryOp::SRem => Self::Remainder,
        }
    }
}

impl From<FloatOp> for Operation {
    fn from(op: FloatOp) -> Self {
        if matches!(op, FloatOp::Div | FloatOp::Rem) { Self::FloatDivide } else { Self::FloatArithmetic }
    }
}

/// How an operation is done on a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// By an instruction.
    Native,
    /// On the next larger type.
    Widen,
    /// On each word or lane.
    Split,
    /// By other operations on the same type.
    Expand,
    /// By the run-time library.
    Call,
}

/// An [`Action`] for each operation and type.
#[derive(Clone, Copy, Debug)]
pub struct Legality([[Action; Ty::COUNT]; OPERATIONS]);

impl Legality {
    pub(super) const NATIVE: Self = Self([[Action::Native; Ty::COUNT]; OPERATIONS]);

    /// A machine that can add, multiply and shift integers up to `word`.
    pub const fn minimal(word: Ty) -> Self {
        use Operation::*;
        const INTEGERS: &[Ty] = &[Ty::I32, Ty::I64];
        const BASIC: &[Operation] = &[Arithmetic, Multiply, Shift];
        let table = Self([[Action::Expand; Ty::COUNT]; OPERATIONS])
            .with(Action::Native, BASIC, INTEGERS)
            .with(Action::Call, &[UnsignedDivide, SignedDivide, Remainder], INTEGERS)
            .with(
                Action::Call,
                &[FloatArithmetic, FloatDivide, FusedMultiplyAdd, FloatRound, HalfConversion],
                &[Ty::F32, Ty::F64],
            );
        if word.bits() < 64 {
            table.with(Action::Split, BASIC, &[Ty::I64]).with(Action::Split, &[Select], &[Ty::I64])
        } else {
            table
        }
    }

    /// This table, but with each of `operations` done by `action` on each of `types`.
    #[must_use]
    #[inline]
    pub const fn with(mut self, action: Action, operations: &[Operation], types: &[Ty]) -> Self {
        let mut index = 0;
        while index < operations.len() * types.len() {
            self.0[operations[index / types.len()] as usize][types[index % types.len()] as usize] = action;
            index += 1;
        }
        self
    }

    /// As [`Self::with`], if `condition` holds.
    #[must_use]
    #[inline]
    pub const fn with_if(self, condition: bool, action: Action, operations: &[Operation], types: &[Ty]) -> Self {
        if condition { self.with(action, operations, types) } else { self }
    }

    /// How `operation` is done on `ty`.
    #[inline]
    pub const fn action(&self, operation: Operation, ty: Ty) -> Action {
        self.0[operation as usize][ty as usize]
    }
}

/// What things cost, in simple instructions. The figures weigh size and time together, for decisions that trade both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Costs {
    /// A native division or square root.
    pub divide: u8,
    /// A call of the run-time library, with the moves that it needs.
    pub call: u8,
    /// What an expansion adds to the cost of an instruction.
    pub expansion: u8,
    /// What a taken branch costs beyond one that is not. It is nothing where the processor hides that.
    pub taken_branch: u8,
}

impl Costs {
    /// Those of a small in-order processor.
    pub const TYPICAL: Self = Self { divide: 4, call: 4, expansion: 1, taken_branch: 0 };

    pub(super) fn of_instruction(self, operation: Operation) -> u32 {
        use Operation::*;
        if matches!(operation, UnsignedDivide | SignedDivide | Remainder | FloatDivide) {
            self.divide.into()
        } else {
            1
        }
    }
}
