//! Function bodies.
//!
//! Arguments, constants and instructions are all fixed-size nodes of one array, named by [`Value`]. Arguments come
//! first; constants are unique within a body; instructions are linked into blocks, and blocks into the body's order.
//! Variable-length data lives in pools. Short of [`Body::compact`], ids are never moved or reused, so side tables stay valid,
//! but only what is reached from [`Body::blocks`] is part of the function.
//!
//! Use lists cost nothing until an optimiser asks for them with [`Body::track_uses`].

mod annotations;
mod compact;
mod edit;
mod node;
mod remap;
mod salvage;
mod uses;
mod view;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

pub use annotations::{DebugKind, DebugRecord};
pub use node::{Bundle, CallInfo, CallSite, Clause, Op, Span};
pub use salvage::{Formula, Term};
pub use uses::Use;
pub use view::{Call, View};

use crate::collections::position_near;
use crate::graph::Cfg;
use crate::{AttributeSet, Block, Constant, ConstantKind, Flags, GepStep, GlobalId, MetadataId, Position, Type, Types};

/// A phi with up to this many inputs is as quickly searched as a hint is kept.
const NARROW_PHI: usize = 32;

/// An argument, constant or instruction of a [`Body`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, Debug)]
struct Node {
    op: Op,
    ty: Type,
    operands: Span,
    flags: Flags,
}

/// Where an instruction is, in the body and in the source.
#[derive(Clone, Copy, Debug, Default)]
struct Place {
    block: PackedOption<Block>,
    previous: PackedOption<Value>,
    next: PackedOption<Value>,
    position: Position,
    debug_location: PackedOption<MetadataId>,
    /// The head of a chain in `Annotations::attachments`, plus one.
    attachments: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockData {
    first: PackedOption<Value>,
    last: PackedOption<Value>,
    previous: PackedOption<Block>,
    next: PackedOption<Block>,
    placed: bool,
}

/// The arguments, blocks and instructions of one function.
#[derive(Clone, Debug, Default)]
pub struct Body {
    nodes: PrimaryMap<Value, Node>,
    places: PrimaryMap<Value, Place>,
    argument_count: u32,
    removed_count: u32,
    blocks: PrimaryMap<Block, BlockData>,
    first_block: PackedOption<Block>,
    last_block: PackedOption<Block>,
    labels: Vec<Block>,

    operand_pool: Vec<Value>,
    block_pool: Vec<Block>,
    index_pool: Vec<u32>,
    attribute_pool: Vec<AttributeSet>,
    calls: Vec<(CallInfo, Span)>,
    constants: Vec<Constant>,
    small_constants: FxHashMap<(Type, u8, u64), Value>,
    large_constants: FxHashMap<Constant, Value>,

    /// By wide phi and predecessor: where an input was last put. It is only a hint, but it keeps each edit of a join of
    /// thousands of edges from searching them all.
    input_hints: FxHashMap<(Value, Block), u32>,
    annotations: annotations::Annotations,
    uses: Option<uses::UseLists>,
}

impl Body {
    /// A body with these arguments and no blocks.
    pub fn new(params: &[Type]) -> Body {
        Body::with_capacity(params, 0)
    }

    /// Like [`new`](Self::new), with room for about `instructions` instructions.
    pub fn with_capacity(params: &[Type], instructions: usize) -> Body {
        let values = params.len() + instructions + instructions / 2;
        let mut body = Body {
            nodes: PrimaryMap::with_capacity(values),
            places: PrimaryMap::with_capacity(values),
            argument_count: params.len() as u32,
            blocks: PrimaryMap::with_capacity(instructions / 4),
            operand_pool: Vec::with_capacity(2 * instructions),
            block_pool: Vec::with_capacity(instructions / 2),
            small_constants: FxHashMap::with_capacity_and_hasher((instructions / 3).min(256), Default::default()),
            ..Body::default()
        };
        for (index, &ty) in params.iter().enumerate() {
            body.create(Op::Argument(index as u32), ty, &[]);
        }
        body
    }

    /// One more than the highest value id, for sizing tables.
    pub fn value_count(&self) -> usize {
        self.nodes.len()
    }

    /// The description and the argument attributes of every call that the body has had, in no order.
    pub fn call_sites(&self) -> impl Iterator<Item = (&CallInfo, &[AttributeSet])> {
        self.calls.iter().map(|(info, arguments)| (info, &self.attribute_pool[arguments.range()]))
    }

    /// One more than the highest block id, for sizing tables.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The arguments, in order.
    pub fn arguments(&self) -> impl ExactSizeIterator<Item = Value> + DoubleEndedIterator + use<> {
        (0..self.argument_count).map(Value)
    }

    /// Argument `index`.
    pub fn argument(&self, index: usize) -> Value {
        assert!(index < self.argument_count as usize, "no argument {index}");
        Value::new(index)
    }

    /// What `value` is. See also [`view`](Self::view).
    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self.nodes[value].op
    }

    /// The type of `value`; `void` for an instruction without a result.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.nodes[value].ty
    }

    /// The wrap, exactness and fast-math flags of `value`.
    #[inline]
    pub fn flags(&self, value: Value) -> Flags {
        self.nodes[value].flags
    }

    /// The values that `value` uses, in the order given on [`Op`].
    #[inline]
    pub fn operands(&self, value: Value) -> &[Value] {
        &self.operand_pool[self.nodes[value].operands.range()]
    }

    /// The successors of a terminator, or the incoming blocks of a phi; otherwise empty.
    #[inline]
    pub fn targets(&self, inst: Value) -> &[Block] {
        self.op(inst).block_span().map_or(&[], |span| &self.block_pool[span.range()])
    }

    /// The block that execution starts in.
    ///
    /// # Panics
    /// If the body has no blocks.
    pub fn entry(&self) -> Block {
        self.first_block.expect("a body with blocks")
    }

    /// The blocks, in order.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        std::iter::successors(self.first_block.expand(), |&block| self.next_block(block))
    }

    /// The block after `block` in the body's order.
    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.blocks[block].next.expand()
    }

    /// Whether `block` is in the body's order.
    pub fn contains_block(&self, block: Block) -> bool {
        self.blocks[block].placed
    }

    /// The blocks whose address is taken, indexed by the `label` of a `blockaddress`.
    pub fn labels(&self) -> &[Block] {
        &self.labels
    }

    /// The instructions of `block`, in order.
    #[inline]
    pub fn insts(&self, block: Block) -> Insts<'_> {
        let data = &self.blocks[block];
        Insts { places: &self.places, ends: data.first.expand().zip(data.last.expand()) }
    }

    /// Every instruction, block by block.
    #[inline]
    pub fn all_insts(&self) -> impl Iterator<Item = Value> {
        // By hand, because nearly every pass asks this, and nested adaptors take three times as long.
        let (mut block, mut cursor) = (self.first_block.expand(), None);
        std::iter::from_fn(move || {
            loop {
                if let Some(inst) = cursor {
                    cursor = self.next_inst(inst);
                    return Some(inst);
                }
                let data = &self.blocks[block?];
                (block, cursor) = (data.next.expand(), data.first.expand());
            }
        })
    }

    /// The phis at the start of `block`.
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> {
        self.insts(block).take_while(|&inst| matches!(self.op(inst), Op::Phi(_)))
    }

    /// The value that `phi` takes when control comes from `predecessor`.
    pub fn incoming(&self, phi: Value, predecessor: Block) -> Option<Value> {
        self.incoming_index(phi, predecessor).map(|index| self.operands(phi)[index])
    }

    /// The index of an input of `phi` that comes from `predecessor`.
    #[inline]
    pub fn incoming_index(&self, phi: Value, predecessor: Block) -> Option<usize> {
        let blocks = self.targets(phi);
        let hint = if blocks.len() > NARROW_PHI { self.input_hints.get(&(phi, predecessor)) } else { None };
        position_near(blocks, hint.map_or(0, |&index| index as usize), predecessor)
    }

    /// The last instruction of `block`.
    ///
    /// # Panics
    /// If the block is empty.
    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        self.blocks[block].last.expect("a block with a terminator")
    }

    /// Where `block` may go next, with repeats; empty while it has no terminator.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        match self.blocks[block].last.expand() {
            Some(last) if self.op(last).is_terminator() => self.targets(last),
            _ => &[],
        }
    }

    /// The block that `value` is in; `None` for arguments, constants and removed instructions.
    #[inline]
    pub fn block_of(&self, value: Value) -> Option<Block> {
        self.places[value].block.expand()
    }

    /// The instruction after `inst` in its block.
    #[inline]
    pub fn next_inst(&self, inst: Value) -> Option<Value> {
        self.places[inst].next.expand()
    }

    /// The instruction before `inst` in its block.
    #[inline]
    pub fn previous_inst(&self, inst: Value) -> Option<Value> {
        self.places[inst].previous.expand()
    }

    /// The control-flow graph as it is now.
    pub fn cfg(&self) -> Cfg {
        Cfg::new(self.block_count(), self.entry(), |block| self.successors(block).iter().copied())
    }

    /// The integer `value`, truncated or zero-extended to `ty`.
    #[inline]
    pub fn int(&mut self, ty: Type, value: u64) -> Value {
        match ty.int_bits() {
            Some(bits @ ..=64) => self.small_constant(Op::Int(crate::truncate(value, bits)), ty),
            _ => self.constant(Constant::int(ty, value)),
        }
    }

    /// `true` or `false`.
    pub fn bool(&mut self, value: bool) -> Value {
        self.int(Type::I1, value.into())
    }

    /// The `poison` of `ty`.
    pub fn poison(&mut self, ty: Type) -> Value {
        self.small_constant(Op::Poison, ty)
    }

    /// The `undef` of `ty`.
    pub fn undef(&mut self, ty: Type) -> Value {
        self.small_constant(Op::Undef, ty)
    }

    /// The address of `global`, which has the pointer type `ty`.
    pub fn global(&mut self, global: GlobalId, ty: Type) -> Value {
        self.small_constant(Op::Global(global), ty)
    }

    /// The value that stands for `constant` in this body.
    pub fn constant(&mut self, constant: Constant) -> Value {
        let op = match constant.kind {
            ConstantKind::Int(value) => Op::Int(value),
            ConstantKind::Float(bits) => Op::Float(bits),
            ConstantKind::Zero => Op::Zero,
            ConstantKind::Undef => Op::Undef,
            ConstantKind::Poison => Op::Poison,
            ConstantKind::Global(global) => Op::Global(global),
            _ => {
                if let Some(&value) = self.large_constants.get(&constant) {
                    return value;
                }
                let value = self.create(Op::Constant(self.constants.len() as u32), constant.ty, &[]);
                self.constants.push(constant.clone());
                self.large_constants.insert(constant, value);
                return value;
            }
        };
        self.small_constant(op, constant.ty)
    }

    #[inline]
    fn small_constant(&mut self, op: Op, ty: Type) -> Value {
        let next = self.nodes.next_key();
        let value = *self.small_constants.entry(constant_key(op, ty)).or_insert(next);
        if value == next { self.create(op, ty, &[]) } else { value }
    }

    /// The zero-extended value, if `value` is an integer constant of at most 64 bits.
    #[inline]
    pub fn as_int(&self, value: Value) -> Option<u64> {
        if let Op::Int(bits) = self.op(value) { Some(bits) } else { None }
    }

    /// The sign-extended value, if `value` is an integer constant of at most 64 bits.
    #[inline]
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        Some(crate::sign_extend(self.as_int(value)?, self.ty(value).int_bits()?))
    }

    /// The global whose address `value` is.
    #[inline]
    pub fn as_global(&self, value: Value) -> Option<GlobalId> {
        if let Op::Global(global) = self.op(value) { Some(global) } else { None }
    }

    /// `value` as a free-standing constant, if it is one.
    #[inline]
    pub fn to_constant(&self, value: Value) -> Option<Constant> {
        let kind = match self.op(value) {
            Op::Int(bits) => ConstantKind::Int(bits),
            Op::Float(bits) => ConstantKind::Float(bits),
            Op::Zero => ConstantKind::Zero,
            Op::Undef => ConstantKind::Undef,
            Op::Poison => ConstantKind::Poison,
            Op::Global(global) => ConstantKind::Global(global),
            Op::Constant(index) => return Some(self.constants[index as usize].clone()),
            _ => return None,
        };
        Some(Constant { ty: self.ty(value), kind })
    }

    /// The value of a constant index of `getelementptr`; see [`Constant::as_index`].
    #[inline]
    pub fn as_index(&self, value: Value) -> Option<i64> {
        match self.op(value) {
            Op::Int(_) => self.as_signed(value),
            Op::Zero => Some(0),
            Op::Constant(index) => self.constants[index as usize].as_index(),
            _ => None,
        }
    }

    /// What each index of a `getelementptr` over `source` adds to the address.
    pub fn gep_steps(&self, types: &Types, source: Type, indices: &[Value]) -> impl Iterator<Item = GepStep<Value>> {
        types.gep_steps(source, indices.iter().map(|&index| (index, self.as_index(index))))
    }
}

#[inline]
fn constant_key(op: Op, ty: Type) -> (Type, u8, u64) {
    match op {
        Op::Int(bits) | Op::Float(bits) => (ty, 0, bits),
        Op::Global(global) => (ty, 1, global.index() as u64),
        Op::Zero => (ty, 2, 0),
        Op::Undef => (ty, 3, 0),
        _ => (ty, 4, 0),
    }
}

/// The instructions of a block, from either end.
#[derive(Clone, Debug)]
pub struct Insts<'a> {
    places: &'a PrimaryMap<Value, Place>,
    ends: Option<(Value, Value)>,
}

impl Iterator for Insts<'_> {
    type Item = Value;

    #[inline]
    fn next(&mut self) -> Option<Value> {
        let (first, last) = self.ends?;
        self.ends = self.places[first].next.expand().filter(|_| first != last).map(|next| (next, last));
        Some(first)
    }
}

impl DoubleEndedIterator for Insts<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Value> {
        let (first, last) = self.ends?;
        self.ends = self.places[last].previous.expand().filter(|_| first != last).map(|previous| (first, previous));
        Some(last)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn nodes_stay_small() {
        assert_eq!(size_of::<super::Node>(), 32);
        assert_eq!(size_of::<super::Place>(), 24);
    }

    #[test]
    fn a_wide_phi_is_edited_in_place() {
        let mut body = super::Body::new(&[crate::Type::I32]);
        let (input, none) = (body.argument(0), body.block_list(&[]));
        let phi = body.create(super::Op::Phi(none), crate::Type::I32, &[]);
        let blocks: Vec<_> = (0..2000).map(|_| body.add_block()).collect();
        let (old, new) = blocks.split_at(1000);
        old.iter().for_each(|&block| body.add_incoming(phi, input, block));
        let size = body.operand_pool.len();
        for (&old, &new) in old.iter().zip(new) {
            assert_eq!(body.incoming_index(phi, old), Some(body.input_hints[&(phi, old)] as usize));
            body.remove_incoming(phi, body.incoming_index(phi, old).unwrap());
            body.add_incoming(phi, input, new);
        }
        assert_eq!(body.operand_pool.len(), size);
        assert!(old.iter().all(|&block| body.incoming(phi, block).is_none()));
        assert!(new.iter().all(|&block| body.incoming(phi, block) == Some(input)));
    }
}
