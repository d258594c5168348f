//! Turns selections into branches and phis, for machines without conditional moves.
//!
//! Afterwards a comparison is only ever the condition of a branch, unless arithmetic can give its value. Selections in a row on one condition share a branch,
//! and an arm that nothing else needs is computed only on its own side.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use smallvec::SmallVec;
use tinsmith_ir::collections::sized;
use tinsmith_ir::model::{Operation, Policies};
use tinsmith_ir::{BinaryOp, Block, IntPredicate};
use tinsmith_mir::Probability;

use super::{Function, Op, Value};

impl Function {
    /// Whether `value` is a comparison that the carry of a subtraction answers, or else a sign, on a machine that has a carry.
    pub fn is_carry_or_sign(&self, value: Value) -> bool {
        let Op::Compare(predicate) = self.op(value) else { return false };
        let (rhs, word) = (self.arg(value, 1), self.capabilities.word);
        let is_sign = match predicate {
            IntPredicate::Slt | IntPredicate::Sge => self.bits_of(rhs) == Some(0),
            IntPredicate::Sgt => self.bits_of(rhs) == Some(u64::MAX >> (64 - word.bits())),
            _ => false,
        };
        self.capabilities.is_native(Operation::Carry, word) && (is_sign || !predicate.is_signed())
    }
}

/// Runs the pass on `function`.
pub fn expand_selects(function: &mut Function) {
    if function.capabilities.requires(Policies::TEST_USED_VALUES) {
        select_instead_of_logic(function);
    }
    let tests = separate_truth_values(function);
    let mut last_pieces = SecondaryMap::<Block, PackedOption<Block>>::new();
    let original = std::mem::take(&mut function.machine.layout);
    for &block in &original {
        function.start_block(block);
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut rest = insts.as_slice();
        while let [value, later @ ..] = rest {
            rest = later;
            if let Some(test) = tests[*value].expand() {
                function.place(test);
            }
            if matches!(function.op(*value), Op::Select | Op::Branch { .. }) {
                use_test(function, *value, &tests);
            }
            if !matches!(function.op(*value), Op::Select) {
                function.place(*value);
                continue;
            }
            let mut group = SmallVec::<[Value; 2]>::from_slice(&[*value]);
            while let [next, later @ ..] = rest
                && matches!(function.op(*next), Op::Select)
                && tests[*next].is_none()
                && use_test(function, *next, &tests) == function.arg(*value, 0)
                && !function.args(*next).iter().any(|arg| group.contains(arg))
                && group.len() < 16
            {
                group.push(*next);
                rest = later;
            }
            branch_round(function, &group);
        }
        last_pieces[block] = function.current_block().into();
    }
    for &block in &original {
        function.blocks[block]
            .phi_sources
            .iter_mut()
            .for_each(|source| *source = last_pieces[*source].expand().unwrap_or(*source));
    }
    function.remove_dead_code();
}

/// Makes the `and` or `or` of a comparison and another truth value a selection, so that only one of them is built, and
/// a verifier has fewer instructions to walk on each path.
fn select_instead_of_logic(function: &mut Function) {
    for index in 0..function.machine.layout.len() {
        let block = function.machine.layout[index];
        for position in 0..function.blocks[block].insts.len() {
            let value = function.blocks[block].insts[position];
            let (Op::Binary(op @ (BinaryOp::And | BinaryOp::Or)), &[lhs, rhs]) =
                (function.op(value), function.args(value))
            else {
                continue;
            };
            let fits = |&(test, other): &(Value, Value)| {
                function.op(test).is_comparison()
                    && function.use_count(test) == 1
                    && function.block_of(test) == Some(block)
                    && function.known(other).is_boolean()
            };
            let Some((test, other)) = [(rhs, lhs), (lhs, rhs)].into_iter().find(fits) else { continue };
            let decided = function.literal(function.ty(value), (op == BinaryOp::Or).into());
            function.nodes[value].op = Op::Select;
            function.set_args(value, if op == BinaryOp::Or { [test, decided, other] } else { [test, other, decided] });
        }
    }
}

/// Makes each comparison whose value is wanted a selection between 1 and 0 on a copy of it, and returns the copies.
fn separate_truth_values(function: &mut Function) -> SecondaryMap<Value, PackedOption<Value>> {
    let insts: Vec<Value> =
        function.machine.layout.iter().flat_map(|&block| &function.blocks[block].insts).copied().collect();
    let mut tested = sized::<Value, u32>(function.value_count());
    for &user in insts.iter().filter(|&&user| matches!(function.op(user), Op::Select | Op::Branch { .. })) {
        tested[function.arg(user, 0)] += 1;
    }
    let mut tests = SecondaryMap::new();
    for value in insts {
        let (op, ty) = (function.op(value), function.ty(value));
        if op.is_comparison() && function.use_count(value) > tested[value] && !function.is_carry_or_sign(value) {
            function.cursor.origin = function.origin(value);
            let args = SmallVec::<[Value; 4]>::from_slice(function.args(value));
            let select = [function.create(op, ty, &args), function.literal(ty, 1), function.literal(ty, 0)];
            tests[value] = PackedOption::from(select[0]);
            function.nodes[value].op = Op::Select;
            function.set_args(value, select);
        }
    }
    tests
}

/// Makes `user` test the comparison itself rather than its value, and returns its condition.
fn use_test(function: &mut Function, user: Value, tests: &SecondaryMap<Value, PackedOption<Value>>) -> Value {
    let condition = &mut function.args_mut(user)[0];
    *condition = tests[*condition].expand().unwrap_or(*condition);
    *condition
}

/// Ends the current block with a branch round a new one, and starts another with `selects` as its phis.
fn branch_round(function: &mut Function, selects: &[Value]) {
    let (head, first) = (function.current_block(), selects[0]);
    let (side, tail) = (function.new_block(), function.new_block());
    let frequency = function.machine[head].frequency;
    (function.machine[side].frequency, function.machine[tail].frequency) = (frequency / 2.0, frequency);
    // The value that goes straight through should be the one that is in a register already, and may be overwritten.
    let is_last = |arm: Value| function.blocks[head].insts.iter().rev().take(3).any(|&near| near == arm);
    let can_move = |arm: Value| {
        function.use_count(arm) == 1
            && function.op(arm).is_pure()
            && !matches!(function.op(arm), Op::Part(_))
            && is_last(arm)
    };
    let gain = |arm: Value| {
        if can_move(arm) {
            3
        } else if function.op(arm).is_floating() {
            2
        } else {
            u32::from(function.use_count(arm) > 1 && !matches!(function.op(arm), Op::Phi))
        }
    };
    let (straight, aside) = if gain(function.arg(first, 1)) >= gain(function.arg(first, 2)) { (2, 1) } else { (1, 2) };
    let moved: SmallVec<[Value; 2]> =
        selects.iter().map(|&select| function.arg(select, aside)).filter(|&arm| can_move(arm)).collect();
    for arm in &moved {
        let insts = &mut function.blocks[head].insts;
        insts.iter().rposition(|each| each == arm).map(|position| insts.remove(position));
    }

    function.cursor.origin = function.origin(first);
    let (if_true, if_false) = if aside == 1 { (side, tail) } else { (tail, side) };
    function.append(
        Op::Branch { if_true, if_false, taken: Some(Probability::EVEN) },
        super::Ty::None,
        &[function.arg(first, 0)],
    );
    function.start_block(side);
    for arm in moved {
        function.place(arm);
    }
    function.jump(tail);
    function.start_block(tail);
    function.blocks[tail].phi_sources = vec![head, side];
    for &select in selects {
        function.set_args(select, [function.arg(select, straight), function.arg(select, aside)]);
        function.nodes[select].op = Op::Phi;
        function.place(select);
    }
}
