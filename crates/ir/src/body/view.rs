//! Nodes decoded into named fields, for matching.

use super::{Body, CallInfo, CallSite, Op, Value};
use crate::{
    Access, Align, AtomicOrdering, Attr, AttributeSet, BinaryOp, Block, CastOp, Constant, FloatOp, FloatPredicate,
    Function, GlobalId, IntPredicate, MemoryEffects, Module, RmwOp, SyncScope, Type, TypeAttr,
};

/// A value, decoded. Its type and flags come from [`Body::ty`] and [`Body::flags`].
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the fields of each variant go by their names")]
pub enum View<'a> {
    /// The function's parameter with this index.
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
    Constant(&'a Constant),

    /// Integer arithmetic.
    Binary { op: BinaryOp, lhs: Value, rhs: Value },
    /// Floating-point arithmetic.
    FloatBinary { op: FloatOp, lhs: Value, rhs: Value },
    /// `fneg`
    FNeg(Value),
    /// `icmp`
    ICmp { predicate: IntPredicate, lhs: Value, rhs: Value },
    /// `fcmp`
    FCmp { predicate: FloatPredicate, lhs: Value, rhs: Value },
    /// A conversion to the value's own type.
    Cast { op: CastOp, value: Value },
    /// `select`
    Select { condition: Value, if_true: Value, if_false: Value },
    /// `freeze`
    Freeze(Value),
    /// A block that branches here along several edges is listed once for each.
    Phi { values: &'a [Value], blocks: &'a [Block] },
    /// See [`Body::gep_steps`].
    Gep { source: Type, base: Value, indices: &'a [Value] },
    /// `extractvalue`
    ExtractValue { aggregate: Value, path: &'a [u32] },
    /// `insertvalue`
    InsertValue { aggregate: Value, value: Value, path: &'a [u32] },
    /// `extractelement`
    ExtractElement { vector: Value, index: Value },
    /// `insertelement`
    InsertElement { vector: Value, value: Value, index: Value },
    /// `u32::MAX` in the mask is a poison lane.
    ShuffleVector { lhs: Value, rhs: Value, mask: &'a [u32] },

    /// `alloca`, of `count` objects.
    Alloca { ty: Type, count: Value, align: Align },
    /// `load`
    Load { address: Value, access: Access },
    /// `store`
    Store { value: Value, address: Value, access: Access },
    /// `atomicrmw`
    AtomicRmw { op: RmwOp, address: Value, value: Value, access: Access },
    /// `cmpxchg`
    CmpXchg { address: Value, expected: Value, new: Value, access: Access, failure: AtomicOrdering, weak: bool },
    /// `fence`
    Fence { ordering: AtomicOrdering, scope: SyncScope },
    /// `va_arg`
    VaArg { list: Value },
    /// `call`
    Call(Call<'a>),
    /// See [`Clause::of`](super::Clause::of).
    LandingPad { cleanup: bool, clauses: &'a [Value] },

    /// `ret`
    Ret(Option<Value>),
    /// `br` with one target.
    Jump(Block),
    /// `br` with a condition.
    Branch { condition: Value, if_true: Block, if_false: Block },
    /// `cases` are distinct integer constants, and `targets` is as long.
    Switch { value: Value, default: Block, cases: &'a [Value], targets: &'a [Block] },
    /// `indirectbr`
    IndirectBr { address: Value, targets: &'a [Block] },
    /// `invoke`
    Invoke { call: Call<'a>, normal: Block, unwind: Block },
    /// `callbr`
    CallBr { call: Call<'a>, default: Block, indirect: &'a [Block] },
    /// `resume`
    Resume(Value),
    /// `unreachable`
    Unreachable,
}

/// A `call`, `invoke` or `callbr`. It dereferences to its [`CallInfo`].
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// What is called: a function, a pointer or inline assembly.
    pub callee: Value,
    /// The callee, if it is a global.
    pub direct: Option<GlobalId>,
    /// The arguments, without the operands of bundles.
    pub args: &'a [Value],
    /// The convention and the attributes.
    pub info: &'a CallInfo,
    /// The attributes written on the call's arguments; may be shorter than `args`.
    pub arg_attributes: &'a [AttributeSet],
}

impl std::ops::Deref for Call<'_> {
    type Target = CallInfo;

    fn deref(&self) -> &CallInfo {
        self.info
    }
}

impl<'a> Call<'a> {
    /// The attributes written on argument `index`.
    pub fn arg(&self, index: usize) -> &'a AttributeSet {
        self.arg_attributes.get(index).unwrap_or(const { &AttributeSet::EMPTY })
    }

    /// The function that is called, if the call is direct and has the function's own type.
    pub fn function<'m>(&self, module: &'m Module) -> Option<&'m Function> {
        let global = &module[self.direct?];
        global.as_function().filter(|_| global.value_type == self.function_type)
    }

    /// Whether the call or its callee has the function attribute `attr`.
    pub fn has(&self, module: &Module, attr: Attr) -> bool {
        self.attributes.has(attr) || self.function(module).is_some_and(|callee| callee.attributes.has(attr))
    }

    /// Whether the call or its callee has `attr` on the result.
    pub fn result_has(&self, module: &Module, attr: Attr) -> bool {
        self.result_attributes.has(attr)
            || self.function(module).is_some_and(|callee| callee.result_attributes.has(attr))
    }

    /// Whether the call or its callee has `attr` on argument `index`.
    pub fn arg_has(&self, module: &Module, index: usize, attr: Attr) -> bool {
        self.arg(index).has(attr) || self.function(module).is_some_and(|callee| callee.param(index).has(attr))
    }

    /// The type that the call or its callee gives `attr` on argument `index`.
    pub fn arg_type(&self, module: &Module, index: usize, attr: TypeAttr) -> Option<Type> {
        self.arg(index).type_of(attr).or_else(|| self.function(module)?.param(index).type_of(attr))
    }

    /// The memory that the call may touch.
    pub fn memory(&self, module: &Module) -> MemoryEffects {
        if self.intrinsic.is_some_and(|intrinsic| intrinsic.is_pure()) {
            return MemoryEffects::empty();
        }
        self.attributes.memory()
            & self.function(module).map_or(MemoryEffects::all(), |callee| callee.attributes.memory())
    }
}

#[cold]
fn bundled_operands(info: &CallInfo) -> u32 {
    info.bundles.iter().map(|bundle| bundle.operand_count).sum()
}

impl Body {
    /// The call, if `inst` is a `call`, `invoke` or `callbr`.
    #[inline]
    pub fn as_call(&self, inst: Value) -> Option<Call<'_>> {
        Some(self.decode_call(self.op(inst).call_site()?, self.operands(inst)))
    }

    /// Whether a `musttail` call ties the function to the type and the convention of another.
    pub fn has_musttail(&self) -> bool {
        self.all_insts().any(|inst| self.as_call(inst).is_some_and(|call| call.tail == Some(crate::TailKind::MustTail)))
    }

    #[inline]
    fn decode_call<'a>(&'a self, site: CallSite, operands: &'a [Value]) -> Call<'a> {
        let (info, attributes) = &self.calls[site.0 as usize];
        let bundled = if info.bundles.is_empty() { 0 } else { bundled_operands(info) };
        Call {
            callee: operands[0],
            direct: self.as_global(operands[0]),
            args: &operands[1..operands.len() - bundled as usize],
            info,
            arg_attributes: &self.attribute_pool[attributes.range()],
        }
    }

    /// Decodes `value`.
    #[inline(always)]
    pub fn view(&self, value: Value) -> View<'_> {
        let node = &self.nodes[value];
        let all = &self.operand_pool[node.operands.range()];
        let blocks = |span: super::Span| &self.block_pool[span.range()];
        let indices = |span: super::Span| &self.index_pool[span.range()];
        match node.op {
            Op::Argument(index) => View::Argument(index),
            Op::Int(bits) => View::Int(bits),
            Op::Float(bits) => View::Float(bits),
            Op::Zero => View::Zero,
            Op::Undef => View::Undef,
            Op::Poison => View::Poison,
            Op::Global(global) => View::Global(global),
            Op::Constant(index) => View::Constant(&self.constants[index as usize]),
            Op::Binary(op) => View::Binary { op, lhs: all[0], rhs: all[1] },
            Op::FloatBinary(op) => View::FloatBinary { op, lhs: all[0], rhs: all[1] },
            Op::FNeg => View::FNeg(all[0]),
            Op::ICmp(predicate) => View::ICmp { predicate, lhs: all[0], rhs: all[1] },
            Op::FCmp(predicate) => View::FCmp { predicate, lhs: all[0], rhs: all[1] },
            Op::Cast(op) => View::Cast { op, value: all[0] },
            Op::Select => View::Select { condition: all[0], if_true: all[1], if_false: all[2] },
            Op::Freeze => View::Freeze(all[0]),
            Op::Phi(span) => View::Phi { values: all, blocks: blocks(span) },
            Op::Gep(source) => View::Gep { source, base: all[0], indices: &all[1..] },
            Op::ExtractValue(path) => View::ExtractValue { aggregate: all[0], path: indices(path) },
            Op::InsertValue(path) => View::InsertValue { aggregate: all[0], value: all[1], path: indices(path) },
            Op::ExtractElement => View::ExtractElement { vector: all[0], index: all[1] },
            Op::InsertElement => View::InsertElement { vector: all[0], value: all[1], index: all[2] },
            Op::ShuffleVector(mask) => View::ShuffleVector { lhs: all[0], rhs: all[1], mask: indices(mask) },
            Op::Alloca(ty, align) => View::Alloca { ty, count: all[0], align },
            Op::Load(access) => View::Load { address: all[0], access },
            Op::Store(access) => View::Store { value: all[0], address: all[1], access },
            Op::AtomicRmw(op, access) => View::AtomicRmw { op, address: all[0], value: all[1], access },
            Op::CmpXchg { access, failure, weak } => {
                View::CmpXchg { address: all[0], expected: all[1], new: all[2], access, failure, weak }
            }
            Op::Fence(ordering, scope) => View::Fence { ordering, scope },
            Op::VaArg => View::VaArg { list: all[0] },
            Op::Call(site) => View::Call(self.decode_call(site, all)),
            Op::LandingPad { cleanup } => View::LandingPad { cleanup, clauses: all },
            Op::Ret => View::Ret(all.first().copied()),
            Op::Jump(span) => View::Jump(blocks(span)[0]),
            Op::Branch(span) => View::Branch { condition: all[0], if_true: blocks(span)[0], if_false: blocks(span)[1] },
            Op::Switch(span) => {
                View::Switch { value: all[0], default: blocks(span)[0], cases: &all[1..], targets: &blocks(span)[1..] }
            }
            Op::IndirectBr(span) => View::IndirectBr { address: all[0], targets: blocks(span) },
            Op::Invoke(site, span) => {
                View::Invoke { call: self.decode_call(site, all), normal: blocks(span)[0], unwind: blocks(span)[1] }
            }
            Op::CallBr(site, span) => View::CallBr {
                call: self.decode_call(site, all),
                default: blocks(span)[0],
                indirect: &blocks(span)[1..],
            },
            Op::Resume => View::Resume(all[0]),
            Op::Unreachable => View::Unreachable,
        }
    }
}
