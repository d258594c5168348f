//! What a node of a body stores besides its type and operands.

use std::ops::Range;

use crate::{
    Access, Align, AtomicOrdering, AttributeSet, BinaryOp, CallingConvention, CastOp, FloatOp, FloatPredicate,
    GlobalId, IntPredicate, Intrinsic, RmwOp, SyncScope, TailKind, Type,
};

/// A run of entries in one of a body's pools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub(super) start: u32,
    pub(super) len: u32,
}

impl Span {
    #[inline]
    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }

    /// Its entries in `pool`, with no way to panic.
    #[inline(always)]
    pub(super) fn of<T>(self, pool: &[T]) -> &[T] {
        pool.get(self.range()).unwrap_or_default()
    }

    #[inline]
    pub(super) fn append<T: Clone>(pool: &mut Vec<T>, items: &[T]) -> Span {
        let start = pool.len() as u32;
        pool.extend_from_slice(items);
        Span { start, len: items.len() as u32 }
    }
}

/// A handle on the [`CallInfo`] and argument attributes of one call; made by [`Body::call_site`](super::Body::call_site).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallSite(pub(super) u32);

/// The operation of a node. Each variant lists the node's operands.
///
/// A [`Span`] of blocks comes from [`Body::block_list`](super::Body::block_list) and one of indices from
/// [`Body::index_list`](super::Body::index_list).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields of each variant go by their names")]
pub enum Op {
    /// The function's argument with this index.
    Argument(u32),
    /// An integer constant of at most 64 bits, zero-extended.
    Int(u64),
    /// The bits of a floating-point constant of at most 64 bits.
    Float(u64),
    /// `null`, `none`, or the `zeroinitializer` of a vector or aggregate.
    Zero,
    /// `undef`
    Undef,
    /// `poison`
    Poison,
    /// The address of a global.
    Global(GlobalId),
    /// Any other constant.
    Constant(u32),

    /// `lhs, rhs`
    Binary(BinaryOp),
    /// `lhs, rhs`
    FloatBinary(FloatOp),
    /// `value`
    FNeg,
    /// `lhs, rhs`
    ICmp(IntPredicate),
    /// `lhs, rhs`
    FCmp(FloatPredicate),
    /// `value`
    Cast(CastOp),
    /// `condition, if_true, if_false`
    Select,
    /// `value`
    Freeze,
    /// One value for each of the incoming blocks.
    Phi(Span),
    /// `base, indices...`, stepping over this type.
    Gep(Type),
    /// `aggregate`, with an index path.
    ExtractValue(Span),
    /// `aggregate, value`, with an index path.
    InsertValue(Span),
    /// `vector, index`
    ExtractElement,
    /// `vector, value, index`
    InsertElement,
    /// `lhs, rhs`, with a mask of indices in which `u32::MAX` is poison.
    ShuffleVector(Span),

    /// `count`, of this type.
    Alloca(Type, Align),
    /// `address`
    Load(Access),
    /// `value, address`
    Store(Access),
    /// `address, value`
    AtomicRmw(RmwOp, Access),
    /// `address, expected, new`
    CmpXchg { access: Access, failure: AtomicOrdering, weak: bool },
    /// `fence`
    Fence(AtomicOrdering, SyncScope),
    /// `list`
    VaArg,
    /// `callee, arguments..., bundle operands...`
    Call(CallSite),
    /// One constant per clause: an array is a filter, and anything else is caught.
    LandingPad { cleanup: bool },

    /// The result, if there is one.
    Ret,
    /// No operands, and one block.
    Jump(Span),
    /// `condition`, with the blocks for true and false.
    Branch(Span),
    /// `value, cases...`, with the default block and then one block per case.
    Switch(Span),
    /// `address`, with the possible blocks.
    IndirectBr(Span),
    /// As `Call`, with the normal and the unwind block.
    Invoke(CallSite, Span),
    /// As `Call`, with the fall-through block and then the indirect ones.
    CallBr(CallSite, Span),
    /// `exception`
    Resume,
    /// `unreachable`
    Unreachable,
}

impl Op {
    /// Whether the node is a constant.
    #[inline]
    pub const fn is_constant(self) -> bool {
        matches!(self, Op::Int(_) | Op::Float(_) | Op::Zero | Op::Undef | Op::Poison | Op::Global(_) | Op::Constant(_))
    }

    /// Whether the node is neither a constant nor an argument.
    #[inline]
    pub const fn is_instruction(self) -> bool {
        !self.is_constant() && !matches!(self, Op::Argument(_))
    }

    /// Whether the instruction ends a block.
    #[inline]
    pub const fn is_terminator(self) -> bool {
        use Op::*;
        matches!(
            self,
            Ret | Jump(_) | Branch(_) | Switch(_) | IndirectBr(_) | Invoke(..) | CallBr(..) | Resume | Unreachable
        )
    }

    /// The call site of a `call`, `invoke` or `callbr`.
    #[inline]
    pub const fn call_site(self) -> Option<CallSite> {
        match self {
            Op::Call(site) | Op::Invoke(site, _) | Op::CallBr(site, _) => Some(site),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn block_span(mut self) -> Option<Span> {
        self.block_span_mut().copied()
    }

    #[inline]
    pub(super) fn block_span_mut(&mut self) -> Option<&mut Span> {
        use Op::*;
        match self {
            Phi(span) | Jump(span) | Branch(span) | Switch(span) | IndirectBr(span) => Some(span),
            Invoke(_, span) | CallBr(_, span) => Some(span),
            _ => None,
        }
    }

    /// The instruction's name in LLVM's syntax.
    pub const fn mnemonic(self) -> &'static str {
        match self {
            Op::Argument(_) => "argument",
            Op::Int(_) | Op::Float(_) | Op::Zero | Op::Undef | Op::Poison | Op::Global(_) | Op::Constant(_) => {
                "constant"
            }
            Op::Binary(op) => op.keyword(),
            Op::FloatBinary(op) => op.keyword(),
            Op::Cast(op) => op.keyword(),
            Op::FNeg => "fneg",
            Op::ICmp(_) => "icmp",
            Op::FCmp(_) => "fcmp",
            Op::Select => "select",
            Op::Freeze => "freeze",
            Op::Phi(_) => "phi",
            Op::Gep(_) => "getelementptr",
            Op::ExtractValue(_) => "extractvalue",
            Op::InsertValue(_) => "insertvalue",
            Op::ExtractElement => "extractelement",
            Op::InsertElement => "insertelement",
            Op::ShuffleVector(_) => "shufflevector",
            Op::Alloca(..) => "alloca",
            Op::Load(_) => "load",
            Op::Store(_) => "store",
            Op::AtomicRmw(..) => "atomicrmw",
            Op::CmpXchg { .. } => "cmpxchg",
            Op::Fence(..) => "fence",
            Op::VaArg => "va_arg",
            Op::Call(_) => "call",
            Op::LandingPad { .. } => "landingpad",
            Op::Ret => "ret",
            Op::Jump(_) | Op::Branch(_) => "br",
            Op::Switch(_) => "switch",
            Op::IndirectBr(_) => "indirectbr",
            Op::Invoke(..) => "invoke",
            Op::CallBr(..) => "callbr",
            Op::Resume => "resume",
            Op::Unreachable => "unreachable",
        }
    }
}

/// What a clause of a `landingpad` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clause {
    /// Catches one type, or with a null pointer all.
    Catch,
    /// Lets only the listed types pass.
    Filter,
}

impl Clause {
    /// The kind of a clause whose operand has type `ty`.
    pub const fn of(ty: Type) -> Clause {
        if ty.is_array() { Clause::Filter } else { Clause::Catch }
    }
}

/// An operand bundle: a tag on some of the operands that follow a call's arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bundle {
    /// Its name, such as `funclet`.
    pub tag: Box<str>,
    /// How many of the call's operands are its own.
    pub operand_count: u32,
}

/// What a call says besides its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallInfo {
    /// The function type of the call, which need not be the callee's.
    pub function_type: Type,
    /// How the callee is called.
    pub convention: CallingConvention,
    /// `tail`, `musttail` or `notail`.
    pub tail: Option<TailKind>,
    /// Which intrinsic is called. Passes make calls of intrinsics other than `Other` with a poison callee.
    pub intrinsic: Option<Intrinsic>,
    /// The function attributes that the call itself has.
    pub attributes: AttributeSet,
    /// Those of its result.
    pub result_attributes: AttributeSet,
    /// Its operand bundles.
    pub bundles: Box<[Bundle]>,
}

impl CallInfo {
    /// A C call without attributes.
    pub fn new(function_type: Type) -> CallInfo {
        CallInfo {
            function_type,
            convention: CallingConvention::C,
            tail: None,
            intrinsic: None,
            attributes: AttributeSet::EMPTY,
            result_attributes: AttributeSet::EMPTY,
            bundles: Box::default(),
        }
    }
}
