//! The low-level IR (LIR): a function in legal types and operations, between the IR and selection.
//!
//! Every value fits one register of the target. Pointers are integers, a truth value is an integer that is 0 or 1, and
//! the calling convention has been applied. Constants and addresses belong to no block: selection makes them where they
//! are used. An operation with several results has no type, and [`Op::Part`] names each result.
//!
//! There is no poison: every value has some bits, and what is [known](Function::known) about them is true. Only a value
//! that stands for the IR's poison wherever it goes may break a promise that the IR made.
//!
//! The layout lists each block after those that define the values it uses, and use counts are exact between passes.
//! [`Function::verify`] checks such invariants. Blocks keep their ids in machine IR.

pub(crate) mod addresses;
pub(crate) mod anchors;
mod assembly;
mod build;
pub(crate) mod carries;
mod clean;
pub(crate) mod combine;
mod demanded;
mod frequency;
pub(crate) mod hoist;
mod idioms;
pub(crate) mod induction;
mod linear;
pub(crate) mod long_shifts;
pub(crate) mod masks;
pub(crate) mod merge;
mod op;
pub(crate) mod phis;
mod print;
pub(crate) mod recompute;
mod rewrite;
pub mod selects;
pub(crate) mod sink;
pub(crate) mod tested;
mod vector;
mod verify;

use std::rc::Rc;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use tinsmith_ir::graph::{Cfg, DominatorTree, LoopForest};
use tinsmith_ir::known_bits::KnownBits;
pub use tinsmith_ir::model::Ty;
use tinsmith_ir::{Block, GlobalId, sign_extend};
use tinsmith_mir::{MachineFunction, PhysReg, Units};

pub use self::assembly::{AsmOperand, AsmRegister, Assembly, AssemblyId};
pub use self::op::{Memory, Op, Rounding, Special, Unary};
pub use self::vector::{Layout, VectorAccess, VectorId, repeated};
use crate::Capabilities;

/// A node of the graph, and its result.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// An index into [`Function::call_infos`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallInfoId(u32);
entity_impl!(CallInfoId, "call");

/// The registers in which a call or a return passes values.
#[derive(Clone, Debug, Default)]
pub struct CallInfo {
    /// Where each argument goes; a call's first argument is its callee and has no entry.
    pub inputs: SmallVec<[PhysReg; 8]>,
    /// One bit for each input that is an `int` in a larger register, of which the callee ignores the upper half.
    pub narrow_inputs: u8,
    /// Where each part of a call's result arrives.
    pub outputs: SmallVec<[(PhysReg, Ty); 2]>,
    /// For a return of an `int` that is not extended, its width. The caller ignores the other bits.
    pub significant_bits: Option<u32>,
    /// What a call destroys.
    pub clobbers: Units,
    /// By how much the stack pointer is higher afterwards: than before a call, or than on entry after a return or a tail call.
    pub popped_bytes: i32,
    /// The call must not be merged with another.
    pub unique: bool,
    /// What makes the call an `invoke`, which ends its block and has no outputs.
    pub landing: Option<Landing>,
}

/// The ways out of a call that catches exceptions. Only such calls enter these blocks, which take what arrives in
/// registers by [`Op::Param`].
#[derive(Clone, Copy, Debug)]
pub struct Landing {
    /// The IR block whose `landingpad` says what is caught.
    pub pad: Block,
    /// Where the call returns to.
    pub normal: Block,
    /// Where the unwinder resumes.
    pub unwind: Block,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    op: Op,
    ty: Ty,
    first_arg: u32,
    arg_count: u32,
    block: PackedOption<Block>,
    origin: u32,
    known: KnownBits,
}

/// A basic block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Phis first, a terminator last.
    pub insts: Vec<Value>,
    /// The predecessor that each argument of a phi comes from.
    pub phi_sources: Vec<Block>,
    /// It calls a function that is rarely called.
    pub is_cold: bool,
}

/// What the edges of a function imply.
pub(crate) struct Structure {
    pub cfg: Cfg,
    pub dominators: DominatorTree,
    pub loops: LoopForest,
}

impl Structure {
    fn new(cfg: Cfg) -> Rc<Self> {
        let dominators = DominatorTree::new(&cfg);
        Rc::new(Self { loops: LoopForest::new(&cfg, &dominators), cfg, dominators })
    }
}

/// A function in LIR.
pub struct Function {
    /// The machine function to be: it already holds the frame, symbols, jump tables, layout and frequencies.
    pub machine: MachineFunction,
    /// What the subtarget can do.
    pub capabilities: Capabilities,
    /// The contents of each block of [`Self::machine`].
    pub blocks: SecondaryMap<Block, BlockData>,
    /// The registers of each call and return.
    pub call_infos: PrimaryMap<CallInfoId, CallInfo>,
    /// The inline assembly statements.
    pub assemblies: PrimaryMap<AssemblyId, Assembly>,
    /// The node of each part of the machine function's trail that has one, by the number of the part.
    pub(crate) followed: Vec<(usize, Value)>,
    /// The globals whose address a relocation can add an offset to. That of a function may hold more than an address.
    data_symbols: FxHashSet<GlobalId>,
    vectors: vector::Pool,
    nodes: PrimaryMap<Value, Node>,
    args: Vec<Value>,
    /// The nodes that belong to no block, so that equal ones are the same value.
    floating: FxHashMap<(Op, Ty), Value>,
    /// How many arguments name each value, as of the last [`Self::remove_dead_code`].
    uses: SecondaryMap<Value, u32>,
    cursor: build::Cursor,
    /// Dropped when a block is made, and renewed by [`Self::remove_unreachable_blocks`].
    structure: Option<Rc<Structure>>,
}

impl Function {
    /// The number of values, for sizing tables.
    pub fn value_count(&self) -> usize {
        self.nodes.len()
    }

    /// The operation of `value`.
    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self.nodes[value].op
    }

    /// The type of `value`.
    #[inline]
    pub fn ty(&self, value: Value) -> Ty {
        self.nodes[value].ty
    }

    /// The arguments of `value`.
    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        let node = &self.nodes[value];
        &self.args[node.first_arg as usize..][..node.arg_count as usize]
    }

    fn args_mut(&mut self, value: Value) -> &mut [Value] {
        let node = &self.nodes[value];
        &mut self.args[node.first_arg as usize..][..node.arg_count as usize]
    }

    /// Argument `index` of `value`.
    #[inline]
    pub fn arg(&self, value: Value, index: usize) -> Value {
        self.args(value)[index]
    }

    /// The block of `value`; none for a constant or an address.
    #[inline]
    pub fn block_of(&self, value: Value) -> Option<Block> {
        self.nodes[value].block.expand()
    }

    /// The IR instruction that `value` came from.
    #[inline]
    pub fn origin(&self, value: Value) -> u32 {
        self.nodes[value].origin
    }

    /// What is known about the bits of `value`.
    #[inline]
    pub fn known(&self, value: Value) -> KnownBits {
        self.nodes[value].known
    }

    /// How many times `value` is used.
    #[inline]
    pub fn use_count(&self, value: Value) -> u32 {
        self.uses[value]
    }

    /// The bits of a constant, zero-extended.
    #[inline]
    pub fn bits_of(&self, value: Value) -> Option<u64> {
        if let Op::Const(bits) = self.op(value) { Some(bits) } else { None }
    }

    /// The value of an integer constant, sign-extended.
    #[inline]
    pub fn signed_of(&self, value: Value) -> Option<i64> {
        Some(sign_extend(self.bits_of(value)?, self.ty(value).bits()))
    }

    /// `address` as a base and a constant offset.
    pub fn split_offset(&self, address: Value) -> (Value, i64) {
        match (self.op(address), self.args(address)) {
            (Op::Binary(tinsmith_ir::BinaryOp::Add), &[base, offset]) => {
                self.signed_of(offset).map_or((address, 0), |offset| (base, offset))
            }
            _ => (address, 0),
        }
    }

    /// The blocks that `block` may go to.
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        let all: SmallVec<[Block; 2]> = match self.blocks[block].insts.last().map(|&last| self.op(last)) {
            Some(Op::Jump(to)) => SmallVec::from_buf_and_len([to; 2], 1),
            Some(Op::Branch { if_true, if_false, .. }) => [if_true, if_false].into(),
            Some(Op::Call(id)) if let Some(Landing { normal, unwind, .. }) = self.call_infos[id].landing => {
                [normal, unwind].into()
            }
            Some(Op::Table(table) | Op::Indirect(table)) => SmallVec::from_slice(&self.machine.tables[table]),
            Some(Op::Assembly(id)) => self.assemblies[id].successors().collect(),
            _ => SmallVec::new(),
        };
        all.into_iter()
    }

    pub(crate) fn structure(&mut self) -> Rc<Structure> {
        let structure = self.structure.take().unwrap_or_else(|| Structure::new(self.cfg()));
        debug_assert!(structure.cfg.has_same_edges(&self.cfg()));
        self.structure.insert(structure).clone()
    }

    /// The control-flow graph as it stands.
    pub fn cfg(&self) -> Cfg {
        Cfg::new(self.machine.blocks.len(), self.machine.entry(), |block| self.successors(block))
    }
}
