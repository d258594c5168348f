//! Makes the register that a branch tests the one that later code uses, for [`Policies::TEST_USED_VALUES`].
//!
//! A value and its extension agree in their low bits, but a verifier sees two registers and bounds only the tested one.
//!
//! - Where the extension is tested, each later use that needs only the low bits reads the extension. So does
//!   every other use, where a test has shown that the two are equal.
//! - Where the narrow value is tested and an earlier extension is still needed, the test moves to the extension, and
//!   later uses of the narrow value read its low half.
//! - Where a small unsigned bound is tested and an earlier sign extension is what is needed, the test moves to that.
//!
//! This runs last before selection, when every test is a branch and no rewrite is left to undo it.
//!
//! [`Policies::TEST_USED_VALUES`]: tinsmith_ir::model::Policies::TEST_USED_VALUES

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_ir::IntPredicate::{Sge, Sgt, Sle, Slt, Ule, Ult};
use tinsmith_ir::collections::sized;
use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::rules::Graph;
use tinsmith_ir::{BinaryOp, Block};

use super::demanded::{demand_on, demanded_bits};
use super::{Function, Op, Structure, Ty, Unary, Value};

/// The most that a branch finds out about a value.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Test {
    #[default]
    None,
    Equality,
    Order,
}

/// Runs the pass on `function`, which has no selections left.
pub fn use_tested_values(function: &mut Function) {
    let tests = tests_of(function);
    let is_candidate = |&value: &Value| {
        (tests[value] != Test::None && as_extension(function, value).is_some())
            || as_widening(function, value).is_some_and(|narrow| tests[narrow] == Test::Order)
            || as_extension(function, value).is_some_and(|(source, _)| tests[source] == Test::Order)
    };
    if !function.machine.layout.iter().flat_map(|&block| &function.blocks[block].insts).any(is_candidate) {
        return;
    }
    let structure = function.structure();
    let mut edges = SecondaryMap::<Block, SmallVec<[(Block, usize); 2]>>::new();
    for &block in &function.machine.layout {
        for (index, &source) in function.blocks[block].phi_sources.iter().enumerate() {
            edges[source].push((block, index));
        }
    }
    let mut rewriter = Rewriter {
        demanded: demanded_bits(function),
        last_users: last_users(function, structure.dominators.preorder()),
        stand_ins: Scoped::new(&structure),
        widenings: Scoped::new(&structure),
        sign_extensions: Scoped::new(&structure),
        signs: FxHashMap::default(),
        structure: structure.clone(),
        has_changed_bits: false,
        tests,
        function,
    };
    for (rank, &block) in (0..).zip(structure.dominators.preorder()) {
        rewriter.rewrite_block(block, rank);
        for &(successor, index) in &edges[block] {
            for phi in rewriter.function.phis(successor).collect::<SmallVec<[Value; 8]>>() {
                rewriter.substitute(phi, index);
            }
        }
    }
    if rewriter.has_changed_bits {
        forget_undemanded_bits(rewriter.function, &rewriter.demanded);
    }
    function.remove_dead_code();
}

fn tests_of(function: &Function) -> SecondaryMap<Value, Test> {
    let mut tests = sized::<Value, Test>(function.value_count());
    let ends = function.machine.layout.iter().filter_map(|&block| function.blocks[block].insts.last());
    for &branch in ends.filter(|&&last| matches!(function.op(last), Op::Branch { .. })) {
        let condition = function.arg(branch, 0);
        if let Op::Compare(predicate) = function.op(condition) {
            let test = if predicate.is_equality() { Test::Equality } else { Test::Order };
            function.args(condition).iter().for_each(|&operand| tests[operand] = tests[operand].max(test));
        }
    }
    tests
}

/// For each value, twice the rank in `order` of the last block that uses it, and one more if that is on a way out.
fn last_users(function: &Function, order: &[Block]) -> SecondaryMap<Value, u32> {
    let (mut ranks, mut last) = (SecondaryMap::<Block, u32>::new(), sized::<Value, u32>(function.value_count()));
    (0..).zip(order).for_each(|(rank, &block)| ranks[block] = rank);
    for &block in order {
        let data = &function.blocks[block];
        for &user in &data.insts {
            for (index, &arg) in function.args(user).iter().enumerate() {
                let is_phi = matches!(function.op(user), Op::Phi);
                let time = if is_phi { 2 * ranks[data.phi_sources[index]] + 1 } else { 2 * ranks[block] };
                last[arg] = last[arg].max(time);
            }
        }
    }
    last
}

/// What `value` extends within its own type, and from how many bits.
fn as_extension(function: &Function, value: Value) -> Option<(Value, u32)> {
    let bits = match function.op(value) {
        Op::Unary(Unary::SignExtend(bits)) => bits.into(),
        Op::Binary(BinaryOp::And) => {
            let mask = function.bits_of(function.arg(value, 1))?;
            [8, 16, 32].into_iter().find(|&bits| mask == low_bits(bits))?
        }
        _ => return None,
    };
    Some((function.arg(value, 0), bits))
}

/// The `I32` that is the low half of the `I64` `value`, if the upper half is zero, its sign or arbitrary.
fn as_widening(function: &Function, mut value: Value) -> Option<Value> {
    if function.op(value) == Op::Unary(Unary::SignExtend(32)) {
        value = function.arg(value, 0);
    }
    let widens = matches!(function.op(value), Op::Unary(Unary::Resize | Unary::Widen)) && function.ty(value) == Ty::I64;
    widens.then(|| function.arg(value, 0))
}

/// A map whose entries hold where their values dominate. Blocks must be visited in preorder.
struct Scoped {
    structure: Rc<Structure>,
    stacks: FxHashMap<Value, SmallVec<[(Value, u32); 2]>>,
}

impl Scoped {
    fn new(structure: &Rc<Structure>) -> Self {
        Self { structure: structure.clone(), stacks: FxHashMap::default() }
    }

    /// Notes that `value` has the low `bits` of `key`.
    fn insert(&mut self, key: Value, value: Value, bits: u32) {
        self.stacks.entry(key).or_default().push((value, bits));
    }

    /// The latest entry for `key` that holds in the current block.
    fn get(&mut self, function: &Function, key: Value) -> Option<(Value, u32)> {
        let stack = self.stacks.get_mut(&key)?;
        let is_at_hand = |home| self.structure.dominators.dominates(home, function.current_block());
        while stack.last().is_some_and(|&(value, _)| !function.block_of(value).is_some_and(is_at_hand)) {
            stack.pop();
        }
        stack.last().copied()
    }
}

struct Rewriter<'a> {
    function: &'a mut Function,
    tests: SecondaryMap<Value, Test>,
    demanded: SecondaryMap<Value, u64>,
    last_users: SecondaryMap<Value, u32>,
    /// What to read instead of a value, because that is what was tested.
    stand_ins: Scoped,
    /// The `I64` extensions of `I32` values.
    widenings: Scoped,
    /// The sign extensions of values within their own types.
    sign_extensions: Scoped,
    /// For a tested value and whether it is negative, the first block that is entered only if that is so.
    signs: FxHashMap<(Value, bool), Block>,
    structure: Rc<Structure>,
    has_changed_bits: bool,
}

impl Rewriter<'_> {
    fn rewrite_block(&mut self, block: Block, rank: u32) {
        self.function.cursor.block = block;
        for value in std::mem::take(&mut self.function.blocks[block].insts) {
            let extension = as_extension(self.function, value);
            if !matches!(self.function.op(value), Op::Phi) {
                (0..self.function.args(value).len()).for_each(|index| self.substitute(value, index));
            }
            if matches!(self.function.op(value), Op::Branch { .. }) {
                self.test_sign_extension(value, rank);
                self.test_widenings(value, rank);
                self.note_signs(value);
            }
            self.function.place(value);
            if let Some((source, bits)) = extension.filter(|&(source, bits)| self.stands_in(value, source, bits)) {
                self.stand_ins.insert(source, value, bits);
                self.stand_ins.insert(self.function.arg(value, 0), value, bits);
            }
            if let Op::Unary(Unary::SignExtend(bits)) = self.function.op(value) {
                self.sign_extensions.insert(self.function.arg(value, 0), value, bits.into());
            }
            if let Some(narrow) = as_widening(self.function, value).filter(|_| self.demanded[value] >> 32 != 0) {
                self.widenings.insert(narrow, value, 32);
            }
        }
    }

    /// Whether later code should read `extension` for the low `bits` of `source`.
    fn stands_in(&self, extension: Value, source: Value, bits: u32) -> bool {
        // A 32-bit branch tests the source itself.
        let is_covered =
            bits == 32 && self.function.capabilities.narrow == Ty::I32 && self.function.use_count(extension) == 1;
        match self.tests[extension] {
            Test::None => false,
            _ if is_covered || self.function.op(source).is_floating() => false,
            // That is seldom a bound, so it is not worth a second register.
            Test::Equality => self.demanded[source] <= low_bits(bits),
            Test::Order => true,
        }
    }

    fn substitute(&mut self, user: Value, index: usize) {
        let arg = self.function.arg(user, index);
        let Some((stand_in, bits)) = self.stand_ins.get(self.function, arg) else { return };
        let width = self.function.ty(arg).bits();
        // A pointer may be added to an unknown number of 32 bits, but not to one that is known to be huge.
        if self.has_sign(stand_in, true)
            && matches!(self.function.op(user), Op::Binary(BinaryOp::And))
            && as_extension(self.function, user).is_some_and(|(_, bits)| bits == 32)
        {
            return;
        }
        // A verifier checks a size at all 64 bits, though the helper takes an `int`.
        let is_int_argument = matches!(self.function.op(user), Op::Call(info)
            if (1..=8).contains(&index) && self.function.call_infos[info].narrow_inputs >> (index - 1) & 1 != 0);
        let demanded =
            if is_int_argument { low_bits(32) } else { demand_on(self.function, user, index, self.demanded[user]) };
        let is_equal = self.function.known(arg).max() <= low_bits(bits)
            && self.function.op(stand_in) == Op::Unary(Unary::SignExtend(bits as u8))
            && self.has_sign(stand_in, false);
        if is_equal || demanded & low_bits(width) <= low_bits(bits) {
            self.function.args_mut(user)[index] = stand_in;
            self.has_changed_bits |= bits < width;
        }
    }

    /// Notes on which sides of `branch` the sign of what it tests is known.
    fn note_signs(&mut self, branch: Value) {
        let (function, condition) = (&*self.function, self.function.arg(branch, 0));
        let (Op::Branch { if_true, if_false, .. }, Op::Compare(predicate), &[tested, bound]) =
            (function.op(branch), function.op(condition), function.args(condition))
        else {
            return;
        };
        let Some(bound) = function.signed_of(bound) else { return };
        for (side, predicate) in [(if_true, predicate), (if_false, predicate.inverse())] {
            let is_negative = match (predicate, bound) {
                (Slt, ..=0) | (Sle, ..=-1) => true,
                (Sgt, -1..) | (Sge | Ult | Ule, 0..) => false,
                _ => continue,
            };
            if self.structure.cfg.predecessors(side).len() == 1 && !self.has_sign(tested, is_negative) {
                self.signs.insert((tested, is_negative), side);
            }
        }
    }

    /// Whether a test has shown that `value` is negative in the current block, or that it is not.
    fn has_sign(&self, value: Value, is_negative: bool) -> bool {
        let is_here = |&side: &Block| self.structure.dominators.dominates(side, self.function.current_block());
        self.signs.get(&(value, is_negative)).is_some_and(is_here)
    }

    /// Makes `branch`, which is not placed yet, test a sign extension that outlives it, instead of a zero extension of
    /// the same bits that does not.
    fn test_sign_extension(&mut self, branch: Value, rank: u32) {
        let function = &mut *self.function;
        let condition = function.arg(branch, 0);
        let (op @ Op::Compare(predicate), &[tested, bound]) = (function.op(condition), function.args(condition)) else {
            return;
        };
        if predicate.is_equality() || predicate.is_signed() || self.last_users[tested] > 2 * rank {
            return;
        }
        let (source, kept) = as_extension(function, tested).unwrap_or((tested, u64::BITS));
        let found = self.sign_extensions.get(function, tested).or_else(|| self.sign_extensions.get(function, source));
        let Some((extension, bits)) = found else { return };
        // What is known about a value is only sure to hold still if all its bits are demanded, as those of `tested` are.
        let is_equivalent = kept >= bits
            && function.known(tested).max() <= low_bits(bits)
            && function.bits_of(bound).is_some_and(|bound| bound < low_bits(bits - 1));
        if is_equivalent && self.last_users[extension] > 2 * rank {
            function.cursor.origin = function.origin(condition);
            function.args_mut(branch)[0] = function.append(op, function.ty(condition), &[extension, bound]);
            self.stand_ins.insert(source, extension, bits);
        }
    }

    /// Makes `branch`, which is not placed yet, test the extensions of its operands that outlive it.
    fn test_widenings(&mut self, branch: Value, rank: u32) {
        let condition = self.function.arg(branch, 0);
        let (op @ Op::Compare(predicate), &[lhs, rhs]) = (self.function.op(condition), self.function.args(condition))
        else {
            return;
        };
        if predicate.is_equality() {
            return;
        }
        self.function.cursor.origin = self.function.origin(condition);
        let mut operands = [lhs, rhs];
        for (index, narrow) in [lhs, rhs].into_iter().enumerate() {
            let Some((wide, _)) = self.widenings.get(self.function, narrow) else { continue };
            let is_signed = self.function.op(wide) == Op::Unary(Unary::SignExtend(32));
            // A 32-bit load has cleared the upper half, so its zero extension is a copy, which a verifier follows.
            let is_copy = !is_signed && matches!(self.function.op(narrow), Op::Load(memory) if !memory.signed);
            if is_copy || self.last_users[wide] <= 2 * rank {
                continue;
            }
            if matches!(self.function.op(wide), Op::Unary(Unary::Widen)) {
                self.function.nodes[wide].op = Op::Unary(Unary::Resize);
            }
            let low = self.function.append(Op::Unary(Unary::Resize), Ty::I32, &[wide]);
            self.stand_ins.insert(narrow, low, 32);
            operands[index] = low;
            // A test of the low half says nothing about copies of its sign.
            if is_signed && let Some(constant) = self.function.signed_of(operands[1 - index]) {
                self.widenings.insert(low, wide, 32);
                (operands[index], operands[1 - index]) = (wide, self.function.constant(64, constant as u64));
            }
        }
        if operands != [lhs, rhs] {
            self.function.args_mut(branch)[0] = self.function.append(op, self.function.ty(condition), &operands);
        }
    }
}

/// Drops what was known about bits that nothing demands, since those may have changed.
fn forget_undemanded_bits(function: &mut Function, demanded: &SecondaryMap<Value, u64>) {
    for &value in function.machine.layout.iter().flat_map(|&block| &function.blocks[block].insts) {
        let (op, ty) = (function.op(value), function.ty(value));
        function.nodes[value].known = match op {
            Op::Phi => function.known(value).restricted_to(demanded[value]),
            Op::Binary(_) | Op::Unary(_) => function.infer(op, ty, function.args(value)),
            _ => continue,
        };
    }
    if let Some(trail) = &function.machine.trail {
        let is_exact = |&(part, value): &(usize, Value)| {
            low_bits(trail.parts[part].bits) & !demanded[value] == 0 || function.nodes[value].arg_count == 0
        };
        function.followed.retain(is_exact);
    }
}
