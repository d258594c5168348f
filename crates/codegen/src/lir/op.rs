//! The operations of the low-level IR.

use tinsmith_ir::model::{Lane, VectorOp};
use tinsmith_ir::{Align, AtomicOrdering, BinaryOp, Block, FloatOp, FloatPredicate, IntPredicate, RmwOp};
use tinsmith_mir::{JumpTable, PhysReg, Probability, Slot, Symbol};

use super::{AssemblyId, CallInfoId, VectorAccess, VectorId};

/// How a load or a store touches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    /// Added to the address. The combiner moves constants here.
    pub offset: i16,
    /// 1, 2, 4 or 8, but for vectors. A narrow load extends and a narrow store truncates.
    pub bytes: u8,
    /// Whether a narrow load extends the sign.
    pub signed: bool,
    /// The alignment of the address. Less than `bytes` only if the subtarget allows that.
    pub align: Align,
    /// Whether the access is volatile or atomic.
    pub volatile: bool,
    /// Whether the memory is always there and never changes while the function runs.
    pub invariant: bool,
}

impl Memory {
    /// An ordinary access.
    pub const fn plain(bytes: u32, align: Align) -> Self {
        Self { offset: 0, bytes: bytes as u8, signed: false, align, volatile: false, invariant: false }
    }

    /// The number of bits that are touched.
    pub const fn bits(self) -> u32 {
        8 * self.bytes as u32
    }
}

/// A way to round a float to an integral float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// Toward minus infinity.
    Down,
    /// Toward plus infinity.
    Up,
    /// By dropping the fraction.
    TowardZero,
    /// To the nearest, and a tie away from zero.
    TiesAway,
    /// To the nearest, and a tie to the even one.
    TiesEven,
    /// By the current mode, raising the inexact exception.
    Current,
    /// By the current mode, quietly.
    CurrentQuiet,
}

/// A pure operation on one value. The node's type is that of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields of each variant go by their names")]
pub enum Unary {
    /// Copies the highest of this many low bits into all above.
    SignExtend(u8),
    /// Truncates or zero-extends between the two integer types.
    Resize,
    /// From `I32` to `I64`, where the upper half may be anything.
    Widen,
    /// The width, for zero.
    LeadingZeros,
    /// The bits in the opposite order.
    ReverseBits,
    /// The bytes in the opposite order.
    ReverseBytes,
    /// The word itself, as the start of a loop's counter. Only the copy is tied to the counter's register.
    CountFrom,
    /// One less than a word that is never zero. It is the step of a loop's counter, whose test and branch follow directly.
    CountDown,
    /// This many less, as the step of a loop that counts the lanes which are left. Its test and its branch follow directly.
    CountLanes(u8),
    /// Between an integer and a float of the same width.
    Bitcast,
    /// With the sign bit inverted.
    FloatNegate,
    /// With the sign bit cleared.
    FloatAbs,
    /// The square root.
    FloatSqrt,
    /// Rounded to an integer, in the same format.
    FloatRound(Rounding),
    /// Between the two floating-point types.
    FloatResize,
    /// From the low 16 bits of an `F32`, as a `half`.
    FromHalf,
    /// To a `half` in the low 16 bits of an `F32`.
    ToHalf,
    /// Such a `half`, with its sign bit inverted.
    HalfNegate,
    /// Such a `half`, with its sign bit cleared.
    HalfAbs,
    /// To an `I32`, toward zero.
    ToInt { signed: bool },
    /// From an `I32`.
    FromInt { signed: bool },
}

/// An operation with an effect that every target spells differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields of each variant go by their names")]
pub enum Special {
    /// Stops the program.
    Trap,
    /// Stops it for a debugger, which may let it go on.
    DebugTrap,
    /// A barrier between threads.
    Fence(AtomicOrdering),
    /// `address`
    Prefetch { write: bool, data: bool },
    /// The stack pointer.
    StackSave,
    /// `pointer`
    StackRestore,
    /// `bytes`, a multiple of the stack's alignment. The result has this alignment.
    Allocate(Align),
    /// The function's frame pointer.
    FrameAddress,
    /// Where the function returns to.
    ReturnAddress,
    /// `frame`: the frame address of the caller of the function whose frame this is.
    CallerFrame,
    /// `frame`: the return address of the function whose frame this is.
    SavedReturnAddress,
    /// The offset of a thread-local symbol from the thread pointer.
    ThreadOffset(Symbol),
    /// An empty assembly statement. An argument is kept alive, and if there is a result it is that argument, though no
    /// pass knows it.
    Barrier,
    /// `to, from`: copies this many words between word-aligned blocks.
    CopyWords(u8),
    /// `address`: the two words there, the one at the lower address first, by one volatile access.
    LoadPair,
    /// `address, first, second`: the corresponding store.
    StorePair,
    /// `address`: loads this many bytes. Here and below, the bits of a result beyond those are arbitrary.
    LoadAcquire(u8),
    /// `address, value`: stores this many bytes.
    StoreRelease(u8),
    /// `address, operand`, which is extended as `op` needs: the old contents.
    Modify { op: RmwOp, bytes: u8, ordering: AtomicOrdering },
    /// `address, expected, new`, where `expected` is zero-extended: the old contents.
    CompareSwap { bytes: u8, ordering: AtomicOrdering },
    /// An operation of the target's own, by its own number.
    Target(u32),
}

/// The operation of a node. Each variant lists its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields of each variant go by their names")]
pub enum Op {
    /// The bits of an integer or a float, zero-extended.
    Const(u64),
    /// The bits of a vector, from the function's pool.
    VectorConst(VectorId),
    /// Any bits at all, and perhaps different ones at each use. Pure operations never take it.
    Undef,
    /// The address of a symbol.
    Symbol(Symbol),
    /// The address of a stack slot plus an offset.
    Slot(Slot, i32),

    /// What a register holds on entry to the function, where these come first, or on an edge from an `invoke`.
    Param(PhysReg),
    /// One argument for each of the block's [`phi_sources`](super::BlockData::phi_sources).
    Phi,
    /// `operation`: one of its results.
    Part(u32),

    /// `lhs, rhs`. A shift by the width or more gives some value.
    Binary(BinaryOp),
    /// `value, amount`: a shift by the low byte of `amount`, which shifts everything out from the width upwards.
    ShiftOut(BinaryOp),
    /// `low, high, amount`: the two parts of a shift of two words. By their width or more, it gives some value.
    ShiftWide(BinaryOp),
    /// `value, amount`, modulo the width.
    RotateRight,
    /// `lhs, rhs`
    Compare(IntPredicate),
    /// `condition, if_true, if_false`
    Select,
    /// `value`
    Unary(Unary),
    /// `lhs, rhs`: the low and the high part of the product.
    MulWide { signed: bool },
    /// The parts of `lhs` and then those of `rhs`, least significant first: the parts of the sum.
    AddWide,
    /// As `AddWide`: the parts of the difference.
    SubWide,
    /// As `AddWide`: whether the relation holds, which is never equality.
    CompareWide(IntPredicate),

    /// `lhs, rhs`; never the remainder.
    FloatBinary(FloatOp),
    /// `lhs, rhs`
    FloatCompare(FloatPredicate),
    /// `a, b, c`: `a * b + c`, rounded once.
    FloatFma,
    /// The same, of the `half` in the low 16 bits of each `F32`.
    HalfFma,
    /// `lhs, rhs`: the greater or the lesser, where a quiet NaN loses to a number.
    FloatPick { greater: bool },
    /// `low, high`: the `F64` made of two `I32`s.
    Pair,
    /// `double`: its low and its high `I32`.
    Unpair,

    /// An operation on vectors whose lanes are of this type.
    Vector(VectorOp, Lane),

    /// `address`, any offsets, and perhaps a mask: a vector, or several if they are interleaved. Masked lanes are zero.
    LoadVector(VectorAccess),
    /// `address`, any offsets, the vectors, and perhaps a mask.
    StoreVector(VectorAccess),
    /// `address`
    Load(Memory),
    /// `address, value`
    Store(Memory),
    /// `callee, inputs...`: the outputs.
    Call(CallInfoId),
    /// An operation that is not arithmetic, a plain access or control flow.
    Special(Special),
    /// The values that the statement reads: those that it writes.
    Assembly(AssemblyId),
    /// A pure operation of the target's own, by its own number.
    Target(u32),

    /// Goes to a block.
    Jump(Block),
    /// `condition`. When optimising, `taken` is always known once legalisation has finished.
    Branch { if_true: Block, if_false: Block, taken: Option<Probability> },
    /// `index`, which is within the table.
    Table(JumpTable),
    /// `address`, which is that of a block in the table.
    Indirect(JumpTable),
    /// `inputs...`
    Return(CallInfoId),
    /// `callee, inputs...`
    TailCall(CallInfoId),
    /// Ends a block that control never leaves.
    Unreachable,
}

impl Op {
    /// Whether the node belongs to no block.
    #[inline]
    pub const fn is_floating(self) -> bool {
        matches!(self, Self::Const(_) | Self::VectorConst(_) | Self::Undef | Self::Symbol(_) | Self::Slot(..))
    }

    /// Whether the node must stay even if nothing uses it.
    #[inline]
    pub const fn has_effect(self) -> bool {
        match self {
            Self::Load(memory) => memory.volatile,
            Self::LoadVector(access) => access.memory.volatile,
            Self::Store(_) | Self::StoreVector(_) | Self::Call(_) | Self::Special(_) | Self::Assembly(_) => true,
            _ => self.is_terminator(),
        }
    }

    /// Whether the node always ends its block. A call or an assembly statement may do so too.
    #[inline]
    pub const fn is_terminator(self) -> bool {
        use Op::*;
        matches!(self, Jump(_) | Branch { .. } | Table(_) | Indirect(_) | Return(_) | TailCall(_) | Unreachable)
    }

    /// Whether the result depends on the arguments alone, wherever the node is.
    #[inline]
    pub const fn is_pure(self) -> bool {
        match self {
            Self::Param(_) | Self::Phi | Self::LoadVector(_) => false,
            Self::Load(memory) => memory.invariant,
            _ => !self.has_effect(),
        }
    }

    /// How it touches the memory at its first argument, if it is a load or a store of one stretch.
    #[inline]
    pub fn memory(mut self) -> Option<Memory> {
        self.memory_mut().copied()
    }

    #[inline]
    pub(super) fn memory_mut(&mut self) -> Option<&mut Memory> {
        match self {
            Self::Load(memory) | Self::Store(memory) => Some(memory),
            Self::LoadVector(access) | Self::StoreVector(access) if !access.is_scattered() => Some(&mut access.memory),
            _ => None,
        }
    }

    /// Whether the result is a condition that a machine computes in its flags.
    #[inline]
    pub const fn is_comparison(self) -> bool {
        matches!(self, Self::Compare(_) | Self::CompareWide(_) | Self::FloatCompare(_))
    }
}
