//! Appends nodes to a function, folding as it goes: every node is simplified before it exists.

use std::rc::Rc;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_ir::known_bits::{KnownBits, low_bits};
use tinsmith_ir::model::{Policies, VectorOp};
use tinsmith_ir::rules::{self, Graph, Shape};
use tinsmith_ir::{BinaryOp, Block, GlobalId, IntPredicate, sign_extend, truncate};
use tinsmith_mir::{Inst, MachineFunction, Probability, SymbolTarget};

use super::{Function, Node, Op, Structure, Ty, Unary, Value};
use crate::Capabilities;

/// Where nodes go.
pub(super) struct Cursor {
    pub block: Block,
    pub origin: u32,
    /// While present, a pure node is not made again where an equal one dominates.
    pub numbering: Option<Numbering>,
}

pub(super) struct Numbering {
    pub structure: Rc<Structure>,
    pub latest: FxHashMap<(Op, Ty, [Value; 4]), Value>,
}

impl Function {
    /// A function with an empty entry block, in which building starts.
    pub(crate) fn new(mut machine: MachineFunction, capabilities: Capabilities, expected_values: usize) -> Self {
        let entry = machine.new_block(1.0);
        machine.layout.push(entry);
        Self {
            machine,
            capabilities,
            blocks: SecondaryMap::new(),
            call_infos: PrimaryMap::new(),
            assemblies: PrimaryMap::new(),
            followed: Vec::new(),
            data_symbols: Default::default(),
            vectors: Default::default(),
            nodes: PrimaryMap::with_capacity(expected_values + expected_values / 4),
            args: Vec::with_capacity(2 * expected_values),
            floating: FxHashMap::with_capacity_and_hasher(expected_values / 4, Default::default()),
            uses: SecondaryMap::new(),
            cursor: Cursor { block: entry, origin: Inst::NO_ORIGIN, numbering: None },
            structure: None,
        }
    }

    /// Makes a block that is not in the layout yet.
    pub fn new_block(&mut self) -> Block {
        self.structure = None;
        self.machine.new_block(1.0)
    }

    /// Puts `block` last in the layout and continues in it.
    pub fn start_block(&mut self, block: Block) {
        /// Most blocks have no more nodes.
        const USUAL_NODES: usize = 12;
        self.machine.layout.push(block);
        self.blocks[block].insts.reserve(USUAL_NODES);
        self.cursor.block = block;
    }

    /// The block that is being built.
    pub fn current_block(&self) -> Block {
        self.cursor.block
    }

    /// Attributes the following nodes to an IR instruction.
    pub fn set_origin(&mut self, origin: u32) {
        self.cursor.origin = origin;
    }

    /// Records what the producer of a parameter, phi, load or call result promises about it.
    pub fn assume(&mut self, value: Value, known: KnownBits) {
        self.nodes[value].known = known;
    }

    /// Replaces the arguments of `value`.
    pub fn set_args(&mut self, value: Value, args: impl IntoIterator<Item = Value>) {
        let first = self.args.len();
        self.args.extend(args);
        (self.nodes[value].first_arg, self.nodes[value].arg_count) = (first as u32, (self.args.len() - first) as u32);
    }

    /// Appends a node as it is.
    pub fn append(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        let value = self.create(op, ty, args);
        self.place(value)
    }

    pub(super) fn create(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        let (first_arg, arg_count) = (self.args.len() as u32, args.len() as u32);
        self.args.extend_from_slice(args);
        let known = self.infer(op, ty, args);
        self.nodes.push(Node { op, ty, first_arg, arg_count, block: None.into(), origin: self.cursor.origin, known })
    }

    /// Puts `value` at the end of the current block, unless an equal value is at hand. Returns the one to use.
    #[inline]
    pub(super) fn place(&mut self, value: Value) -> Value {
        let Node { op, ty, first_arg, arg_count, .. } = self.nodes[value];
        if let Some(numbering) = &mut self.cursor.numbering
            && op.is_pure()
            && arg_count <= 4
        {
            let own = &self.args[first_arg as usize..][..arg_count as usize];
            let args = std::array::from_fn(|index| own.get(index).copied().unwrap_or(Value::new(0)));
            let latest = numbering.latest.entry((op, ty, args)).or_insert(value);
            let is_at_hand = |block| numbering.structure.dominators.dominates(block, self.cursor.block);
            if *latest != value && self.nodes[*latest].block.expand().is_some_and(is_at_hand) {
                return *latest;
            }
            *latest = value;
        }
        self.nodes[value].block = self.cursor.block.into();
        self.blocks[self.cursor.block].insts.push(value);
        value
    }

    /// The constant or address `op`.
    pub fn floating(&mut self, op: Op, ty: Ty) -> Value {
        if let Some(&value) = self.floating.get(&(op, ty)) {
            return value;
        }
        let value = self.create(op, ty, &[]);
        self.floating.insert((op, ty), value);
        value
    }

    /// The constant of `ty` with the low bits of `bits`.
    pub fn literal(&mut self, ty: Ty, bits: u64) -> Value {
        self.floating(Op::Const(truncate(bits, ty.bits())), ty)
    }

    /// The address of `target` plus `offset`.
    pub fn symbol(&mut self, target: SymbolTarget, offset: i64) -> Value {
        let word = self.capabilities.word;
        let symbol = self.machine.intern_symbol(target, sign_extend(offset as u64, word.bits()));
        self.floating(Op::Symbol(symbol), word)
    }

    /// The address of the variable `global`, to which constants may be added at link time.
    pub fn data_symbol(&mut self, global: GlobalId) -> Value {
        self.data_symbols.insert(global);
        self.symbol(SymbolTarget::Global(global), 0)
    }

    /// Appends the pure operation `op`, or returns something simpler that equals it.
    pub fn pure(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        if !matches!(op, Op::Select) && args.iter().any(|&arg| matches!(self.op(arg), Op::Undef)) {
            let defined: SmallVec<[Value; 4]> = args.iter().map(|&arg| self.freeze(arg)).collect();
            return self.pure(op, ty, &defined);
        }
        self.simplify(op, ty, args).unwrap_or_else(|| self.append(op, ty, args))
    }

    /// `value`, made the same at every use.
    pub fn freeze(&mut self, value: Value) -> Value {
        match (self.op(value), self.ty(value)) {
            (Op::Undef, ty) if ty.is_vector() => self.vector_constant(ty, 0),
            (Op::Undef, ty) => self.literal(ty, 0),
            _ => value,
        }
    }

    /// `op value`, of type `ty`.
    pub fn unary(&mut self, op: Unary, ty: Ty, value: Value) -> Value {
        self.pure(Op::Unary(op), ty, &[value])
    }

    /// `value` with all but its low `bits` cleared.
    pub fn zero_extend(&mut self, value: Value, bits: u32) -> Value {
        let mask = low_bits(bits);
        if self.known(value).max() <= mask { value } else { self.binary_constant(BinaryOp::And, value, mask) }
    }

    /// `value` with the highest of its low `bits` copied upwards.
    pub fn sign_extend(&mut self, value: Value, bits: u32) -> Value {
        if bits >= self.ty(value).bits() {
            value
        } else {
            self.unary(Unary::SignExtend(bits as u8), self.ty(value), value)
        }
    }

    /// `value` truncated or zero-extended to the integer type `ty`.
    pub fn resize(&mut self, value: Value, ty: Ty) -> Value {
        if self.ty(value) == ty { value } else { self.unary(Unary::Resize, ty, value) }
    }

    /// `address` plus a constant.
    pub fn offset(&mut self, address: Value, bytes: i64) -> Value {
        if bytes == 0 { address } else { self.binary_constant(BinaryOp::Add, address, bytes as u64) }
    }

    /// The `N` word-sized results of the pure operation `op`.
    pub fn parts<const N: usize>(&mut self, op: Op, args: &[Value]) -> [Value; N] {
        let whole = self.pure(op, Ty::None, args);
        std::array::from_fn(|index| self.pure(Op::Part(index as u32), self.capabilities.word, &[whole]))
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, to: Block) {
        self.append(Op::Jump(to), Ty::None, &[]);
    }

    /// Ends the block with a branch on the truth value `condition`.
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block, taken: Option<Probability>) {
        let condition = self.freeze(condition);
        match (self.bits_of(condition), self.as_binary_constant(condition)) {
            _ if if_true == if_false => self.jump(if_true),
            (Some(truth), _) => self.jump(if truth != 0 { if_true } else { if_false }),
            (_, Some((BinaryOp::Xor, opposite, 1))) => {
                self.branch(opposite, if_false, if_true, taken.map(Probability::complement))
            }
            _ => {
                self.append(Op::Branch { if_true, if_false, taken }, Ty::None, &[condition]);
            }
        }
    }

    pub(super) fn simplify(&mut self, op: Op, ty: Ty, args: &[Value]) -> Option<Value> {
        match (op, args) {
            (Op::Binary(op), &[lhs, rhs]) => {
                self.simplify_machine_binary(op, lhs, rhs).or_else(|| rules::binary(self, op, lhs, rhs))
            }
            (Op::Compare(predicate), &[lhs, rhs]) => rules::compare(self, predicate, lhs, rhs),
            (Op::Select, &[_, unused, other] | &[_, other, unused]) if matches!(self.op(unused), Op::Undef) => {
                Some(other)
            }
            (Op::Select, &[condition, if_true, if_false]) if ty.is_float() => {
                let known = self.bits_of(condition).map(|truth| if truth != 0 { if_true } else { if_false });
                known.or((if_true == if_false).then_some(if_true))
            }
            (Op::Select, &[condition, if_true, if_false]) => rules::select(self, condition, if_true, if_false),
            (Op::Unary(op), &[value]) => self.simplify_unary(op, ty, value),
            (Op::Vector(op, lane), _) => self.simplify_vector(op, lane, ty, args),
            (Op::RotateRight, &[value, amount]) => {
                let amount = self.bits_of(amount)? % u64::from(ty.bits());
                let rotated = |bits: u64| bits >> amount | bits << (u64::from(ty.bits()) - amount);
                if amount == 0 { Some(value) } else { Some(self.literal(ty, rotated(self.bits_of(value)?))) }
            }
            (Op::ShiftOut(_), &[value, _]) if self.bits_of(value) == Some(0) => Some(value),
            (Op::Part(index), &[whole]) => self.simplify_part(whole, index as usize, ty),
            (Op::Pair, &[low, high]) => match (self.op(low), self.op(high)) {
                (Op::Const(low), Op::Const(high)) => Some(self.literal(ty, high << 32 | low)),
                (Op::Part(0), Op::Part(1))
                    if self.args(low) == self.args(high) && matches!(self.op(self.arg(low, 0)), Op::Unpair) =>
                {
                    Some(self.arg(self.arg(low, 0), 0))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The rules for operands that only this IR has.
    fn simplify_machine_binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Value> {
        let (constant, ty) = (self.signed_of(rhs)?, self.ty(lhs));
        match (op, self.op(lhs)) {
            (BinaryOp::Add, Op::Slot(slot, offset)) => {
                let offset = i32::try_from(constant).ok()?.checked_add(offset)?;
                Some(self.floating(Op::Slot(slot, offset), ty))
            }
            (BinaryOp::Add, Op::Symbol(symbol)) => {
                let symbol = self.machine.symbols()[symbol];
                let is_data =
                    matches!(symbol.target, SymbolTarget::Global(global) if self.data_symbols.contains(&global));
                is_data.then(|| self.symbol(symbol.target, symbol.offset.wrapping_add(constant)))
            }
            (BinaryOp::Or, Op::Slot(..)) if constant as u64 & self.known(lhs).max() == 0 => {
                Some(self.offset(lhs, constant))
            }
            (BinaryOp::Xor, Op::FloatCompare(predicate)) if constant == 1 => {
                let args = [self.arg(lhs, 0), self.arg(lhs, 1)];
                Some(self.pure(Op::FloatCompare(predicate.inverse()), ty, &args))
            }
            (BinaryOp::Xor, Op::CompareWide(predicate)) if constant == 1 => {
                let args = SmallVec::<[Value; 4]>::from_slice(self.args(lhs));
                Some(self.pure(Op::CompareWide(predicate.inverse()), ty, &args))
            }
            (BinaryOp::And, Op::Unary(Unary::SignExtend(bits))) if constant as u64 <= low_bits(bits.into()) => {
                Some(self.binary(op, self.arg(lhs, 0), rhs))
            }
            (BinaryOp::AShr, _)
                if self
                    .as_binary_constant(lhs)
                    .is_some_and(|(op, _, by)| op == BinaryOp::Shl && by == constant as u64) =>
            {
                (1..ty.bits().into())
                    .contains(&constant)
                    .then(|| self.sign_extend(self.arg(lhs, 0), ty.bits() - constant as u32))
            }
            _ => None,
        }
    }

    fn simplify_unary(&mut self, op: Unary, ty: Ty, value: Value) -> Option<Value> {
        let width = ty.bits();
        if let Some(bits) = self.bits_of(value) {
            let result = match op {
                Unary::SignExtend(from) => sign_extend(bits, from.into()) as u64,
                Unary::Resize | Unary::Widen | Unary::Bitcast => bits,
                Unary::LeadingZeros => (bits.leading_zeros() + width - 64).into(),
                Unary::ReverseBits => bits.reverse_bits() >> (64 - width),
                Unary::ReverseBytes => bits.swap_bytes() >> (64 - width),
                Unary::FloatNegate => bits ^ 1 << (width - 1),
                _ => return None,
            };
            return Some(self.literal(ty, result));
        }
        let inner = self.args(value).first().copied();
        match (op, self.op(value)) {
            (Unary::SignExtend(from), _) if self.known(value).sign_bits() + u32::from(from) > width => Some(value),
            (Unary::SignExtend(_) | Unary::Resize | Unary::Widen, Op::Select)
                if self.args(value)[1..].iter().all(|&arm| self.bits_of(arm).is_some()) =>
            {
                let [if_true, if_false] = [1, 2].map(|index| self.unary(op, ty, self.arg(value, index)));
                Some(self.select(inner?, if_true, if_false))
            }
            (Unary::SignExtend(from), Op::Vector(VectorOp::Extract, lane)) if from == lane.bits => {
                let (vector, index) = (inner?, self.arg(value, 1));
                Some(self.vector(
                    VectorOp::Extract,
                    tinsmith_ir::model::Lane::int(from.into(), true),
                    ty,
                    &[vector, index],
                ))
            }
            (Unary::SignExtend(_), Op::Unary(Unary::SignExtend(_))) => Some(self.unary(op, ty, inner?)),
            (Unary::SignExtend(from), Op::Binary(BinaryOp::And))
                if self.known(self.arg(value, 1)).one.trailing_ones() >= from.into() =>
            {
                Some(self.unary(op, ty, inner?))
            }
            (Unary::Resize, Op::Unary(Unary::Resize))
                if ty == Ty::I32 || self.known(inner?).max() <= u32::MAX.into() =>
            {
                inner
            }
            (Unary::Bitcast | Unary::ReverseBits | Unary::ReverseBytes | Unary::FloatNegate, Op::Unary(same))
                if same == op =>
            {
                inner
            }
            _ => None,
        }
    }

    fn simplify_part(&mut self, whole: Value, index: usize, ty: Ty) -> Option<Value> {
        match (self.op(whole), self.args(whole)) {
            (Op::Unpair, &[double]) if matches!(self.op(double), Op::Pair) => Some(self.arg(double, index)),
            (Op::Unpair, &[double]) => Some(self.literal(ty, self.bits_of(double)? >> (32 * index))),
            (Op::MulWide { signed }, &[lhs, rhs]) => {
                let read = |value| {
                    if signed { self.signed_of(value).map(i128::from) } else { self.bits_of(value).map(i128::from) }
                };
                let product = read(lhs)?.wrapping_mul(read(rhs)?);
                Some(self.literal(ty, (product >> (ty.bits() as usize * index)) as u64))
            }
            _ => None,
        }
    }

    /// Whether a verifier derives the bounds of the result of `op` from those of `args`.
    fn is_followed_by_verifier(&self, op: Op, args: &[Value]) -> bool {
        match op {
            Op::Binary(op) if op.is_shift() => self.bits_of(args[1]).is_some(),
            Op::Binary(op) => !op.is_division(),
            Op::Select | Op::Compare(_) | Op::Load(_) | Op::Unary(Unary::SignExtend(_) | Unary::Resize) => true,
            _ => false,
        }
    }

    /// What the operation itself says about the bits of its result.
    pub(super) fn infer(&self, op: Op, ty: Ty, args: &[Value]) -> KnownBits {
        let width = ty.bits();
        let known = |index: usize| self.known(args[index]);
        match op {
            Op::Const(bits) => KnownBits::constant(width, bits),
            Op::Slot(slot, offset) => {
                let base = KnownBits::aligned(width, self.machine.frame.slots[slot].align.trailing_zeros());
                base.binary(BinaryOp::Add, KnownBits::constant(width, offset as u64))
            }
            _ if self.capabilities.requires(Policies::DERIVABLE_BOUNDS) && !self.is_followed_by_verifier(op, args) => {
                KnownBits::unknown(width)
            }
            Op::Binary(op) => known(0).binary(op, known(1)),
            Op::Select => known(1).either(known(2)),
            Op::Unary(Unary::SignExtend(bits)) => known(0).zero_resized(bits.into()).sign_resized(width),
            Op::Unary(Unary::Resize) => known(0).zero_resized(width),
            Op::Unary(Unary::LeadingZeros) => KnownBits::at_most(width, width.into()),
            Op::Unary(Unary::ReverseBytes) => known(0).byte_swapped(),
            Op::Load(memory) if memory.signed => KnownBits::unknown(memory.bits()).sign_resized(width),
            Op::Load(memory) => KnownBits::unknown(memory.bits()).zero_resized(width),
            Op::Vector(VectorOp::Extract, lane) if ty == Ty::I32 && lane.is_signed() => {
                KnownBits::unknown(lane.bits()).sign_resized(width)
            }
            Op::Vector(VectorOp::Extract, lane) if ty == Ty::I32 => KnownBits::unknown(lane.bits()).zero_resized(width),
            Op::Vector(VectorOp::MaskBits, _) => KnownBits::at_most(width, u16::MAX.into()),
            _ if op.is_comparison() => KnownBits::at_most(width, 1),
            _ => KnownBits::unknown(width),
        }
    }
}

impl Graph for Function {
    type Value = Value;

    #[inline]
    fn boolean_width(&self) -> u32 {
        self.capabilities.narrow.bits()
    }

    #[inline(always)]
    fn shape(&self, value: Value) -> Shape<Value> {
        // No arm can panic, so that those which a rule ignores cost it nothing.
        let node = &self.nodes[value];
        match (node.op, self.args.get(node.first_arg as usize..).unwrap_or_default()) {
            (Op::Const(bits), _) => Shape::Constant(bits),
            (Op::Binary(op), &[lhs, rhs, ..]) => Shape::Binary(op, lhs, rhs),
            (Op::Compare(predicate), &[lhs, rhs, ..]) => Shape::Compare(predicate, lhs, rhs),
            (Op::Select, &[condition, if_true, if_false, ..]) => Shape::Select(condition, if_true, if_false),
            _ => Shape::Other,
        }
    }

    #[inline]
    fn known_bits(&self, value: Value) -> KnownBits {
        self.known(value)
    }

    #[inline]
    fn has_one_use(&self, value: Value) -> bool {
        self.uses[value] == 1
    }

    /// A sum of a loop's phi is usually its next value, and must then be the phi's last use.
    fn may_reassociate(&self, value: Value) -> bool {
        !matches!(self.op(self.arg(value, 0)), Op::Phi) || self.has_one_use(value)
    }

    /// Every pointer into a packet is loaded from the context.
    fn hides_distances(&self, value: Value) -> bool {
        self.capabilities.requires(Policies::EXACT_ACCESSES) && matches!(self.op(value), Op::Load(_))
    }

    /// Until uses have been counted, anything may be.
    fn may_be_tested(&self, value: Value) -> bool {
        self.capabilities.requires(Policies::TEST_USED_VALUES) && !self.has_one_use(value)
    }

    #[inline]
    fn constant(&mut self, width: u32, value: u64) -> Value {
        self.literal(if width == 64 { Ty::I64 } else { Ty::I32 }, value)
    }

    fn binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        self.pure(Op::Binary(op), self.ty(lhs), &[lhs, rhs])
    }

    fn compare(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Value {
        self.pure(Op::Compare(predicate), self.capabilities.narrow, &[lhs, rhs])
    }

    fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        let condition = self.freeze(condition);
        self.pure(Op::Select, self.ty(if_true), &[condition, if_true, if_false])
    }
}
