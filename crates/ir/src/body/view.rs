//! Nodes decoded into named fields, for matching.

use cranelift_entity::packed_option::ReservedValue;

use super::{Body, Bundle, CallInfo, CallSite, Op, Span, Value};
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

impl Body {
    /// The call, if `inst` is a `call`, `invoke` or `callbr`.
    #[inline]
    pub fn as_call(&self, inst: Value) -> Option<Call<'_>> {
        let node = &self.nodes[inst];
        self.decode_call(node.op.call_site()?, node.operands)
    }

    /// Whether a `musttail` call ties the function to the type and the convention of another.
    pub fn has_musttail(&self) -> bool {
        self.all_insts().any(|inst| self.as_call(inst).is_some_and(|call| call.tail == Some(crate::TailKind::MustTail)))
    }

    #[inline(always)]
    fn decode_call(&self, site: CallSite, operands: Span) -> Option<Call<'_>> {
        let ((info, attributes), (&callee, rest)) =
            (self.calls.get(site.0 as usize)?, operands.of(&self.operand_pool).split_first()?);
        let without = |args: &'_ [Value], bundle: &Bundle| args.len().checked_sub(bundle.operand_count as usize);
        let args = info.bundles.iter().try_fold(rest, |args, bundle| args.get(..without(args, bundle)?))?;
        let direct = if let Op::Global(global) = self.nodes.get(callee)?.op { Some(global) } else { None };
        Some(Call { callee, direct, args, info, arg_attributes: attributes.of(&self.attribute_pool) })
    }

    /// Decodes `value`. An operand or a block that it lacks, as the verifier would report, comes out as an invalid id.
    // No arm can panic, so those that a caller ignores are dead code, and a test for one kind is a comparison. Otherwise
    // every caller would jump through a table of them all.
    #[inline(always)]
    pub fn view(&self, value: Value) -> View<'_> {
        let node = &self.nodes[value];
        let all = || node.operands.of(&self.operand_pool);
        let operand = |index: usize| all().get(index).copied().unwrap_or(Value::reserved_value());
        let others = || all().get(1..).unwrap_or_default();
        let blocks = |span: Span| span.of(&self.block_pool);
        let block = |span: Span, index: usize| blocks(span).get(index).copied().unwrap_or(Block::reserved_value());
        let other_blocks = |span: Span| blocks(span).get(1..).unwrap_or_default();
        let indices = |span: Span| span.of(&self.index_pool);
        match node.op {
            Op::Argument(index) => View::Argument(index),
            Op::Int(bits) => View::Int(bits),
            Op::Float(bits) => View::Float(bits),
            Op::Zero => View::Zero,
            Op::Undef => View::Undef,
            Op::Poison => View::Poison,
            Op::Global(global) => View::Global(global),
            Op::Constant(index) => self.constants.get(index as usize).map_or(View::Poison, View::Constant),
            Op::Binary(op) => View::Binary { op, lhs: operand(0), rhs: operand(1) },
            Op::FloatBinary(op) => View::FloatBinary { op, lhs: operand(0), rhs: operand(1) },
            Op::FNeg => View::FNeg(operand(0)),
            Op::ICmp(predicate) => View::ICmp { predicate, lhs: operand(0), rhs: operand(1) },
            Op::FCmp(predicate) => View::FCmp { predicate, lhs: operand(0), rhs: operand(1) },
            Op::Cast(op) => View::Cast { op, value: operand(0) },
            Op::Select => View::Select { condition: operand(0), if_true: operand(1), if_false: operand(2) },
            Op::Freeze => View::Freeze(operand(0)),
            Op::Phi(span) => View::Phi { values: all(), blocks: blocks(span) },
            Op::Gep(source) => View::Gep { source, base: operand(0), indices: others() },
            Op::ExtractValue(path) => View::ExtractValue { aggregate: operand(0), path: indices(path) },
            Op::InsertValue(path) => {
                View::InsertValue { aggregate: operand(0), value: operand(1), path: indices(path) }
            }
            Op::ExtractElement => View::ExtractElement { vector: operand(0), index: operand(1) },
            Op::InsertElement => View::InsertElement { vector: operand(0), value: operand(1), index: operand(2) },
            Op::ShuffleVector(mask) => View::ShuffleVector { lhs: operand(0), rhs: operand(1), mask: indices(mask) },
            Op::Alloca(ty, align) => View::Alloca { ty, count: operand(0), align },
            Op::Load(access) => View::Load { address: operand(0), access },
            Op::Store(access) => View::Store { value: operand(0), address: operand(1), access },
            Op::AtomicRmw(op, access) => View::AtomicRmw { op, address: operand(0), value: operand(1), access },
            Op::CmpXchg { access, failure, weak } => {
                View::CmpXchg { address: operand(0), expected: operand(1), new: operand(2), access, failure, weak }
            }
            Op::Fence(ordering, scope) => View::Fence { ordering, scope },
            Op::VaArg => View::VaArg { list: operand(0) },
            Op::LandingPad { cleanup } => View::LandingPad { cleanup, clauses: all() },
            Op::Ret => View::Ret(all().first().copied()),
            Op::Jump(span) => View::Jump(block(span, 0)),
            Op::Branch(span) => {
                View::Branch { condition: operand(0), if_true: block(span, 0), if_false: block(span, 1) }
            }
            Op::Switch(span) => View::Switch {
                value: operand(0),
                default: block(span, 0),
                cases: others(),
                targets: other_blocks(span),
            },
            Op::IndirectBr(span) => View::IndirectBr { address: operand(0), targets: blocks(span) },
            Op::Call(site) | Op::Invoke(site, _) | Op::CallBr(site, _) => {
                match (node.op, self.decode_call(site, node.operands)) {
                    (_, None) => View::Unreachable,
                    (Op::Invoke(_, span), Some(call)) => {
                        View::Invoke { call, normal: block(span, 0), unwind: block(span, 1) }
                    }
                    (Op::CallBr(_, span), Some(call)) => {
                        View::CallBr { call, default: block(span, 0), indirect: other_blocks(span) }
                    }
                    (_, Some(call)) => View::Call(call),
                }
            }
            Op::Resume => View::Resume(operand(0)),
            Op::Unreachable => View::Unreachable,
        }
    }
}
