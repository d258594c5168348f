//! Finds the carries that C spells as comparisons, and makes them the second word of a wide sum or difference.
//!
//! `high + (a + b < a)` and `high - (a < b)` are how portable code for big integers passes a carry on.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_ir::BinaryOp::{Add, Sub};
use tinsmith_ir::IntPredicate::{Ugt, Ult};
use tinsmith_ir::model::Operation;
use tinsmith_ir::rules::Graph;
use tinsmith_ir::{BinaryOp, Block};

use super::{Function, Op, Ty, Value};

/// `high`, plus or minus the carry out of `low[0] op low[1]`.
struct Carry {
    op: BinaryOp,
    low: [Value; 2],
    high: Value,
    /// The node that computes the low word, if it is known.
    sum: Option<Value>,
}

/// Runs the pass on `function`.
pub fn form_carries(function: &mut Function) {
    if !function.capabilities.is_native(Operation::Carry, function.capabilities.word) {
        return;
    }
    let mut has_changed = false;
    for index in 0..function.machine.layout.len() {
        let block = function.machine.layout[index];
        if function.blocks[block].insts.iter().any(|&value| as_carry(function, value).is_some()) {
            form_in_block(function, block);
            has_changed = true;
        }
    }
    if has_changed {
        function.remove_dead_code();
    }
}

/// The two sides of `truth`, the lesser first, if it is an unsigned comparison with one use.
fn as_less(function: &Function, truth: Value) -> Option<[Value; 2]> {
    let sides = match (function.op(truth), function.args(truth)) {
        (Op::Compare(Ult), &[less, greater]) | (Op::Compare(Ugt), &[greater, less]) => [less, greater],
        _ => return None,
    };
    (function.has_one_use(truth) && function.ty(sides[0]) == function.capabilities.word).then_some(sides)
}

/// `high` plus `truth`, if that says whether a sum wrapped.
fn added(function: &Function, high: Value, truth: Value) -> Option<Carry> {
    let [sum, addend] = as_less(function, truth)?;
    let (Op::Binary(Add), &[a, b]) = (function.op(sum), function.args(sum)) else { return None };
    (a == addend || b == addend).then_some(Carry { op: Add, low: [a, b], high, sum: Some(sum) })
}

fn as_carry(function: &Function, value: Value) -> Option<Carry> {
    match (function.op(value), function.args(value)) {
        (Op::Binary(Add), &[lhs, rhs]) => {
            // Of two carries, the later is added to the earlier.
            let [first, second] = if lhs < rhs { [lhs, rhs] } else { [rhs, lhs] };
            added(function, first, second).or_else(|| added(function, second, first))
        }
        (Op::Binary(Sub), &[high, truth]) => Some(Carry { op: Sub, low: as_less(function, truth)?, high, sum: None }),
        _ => None,
    }
}

fn form_in_block(function: &mut Function, block: Block) {
    let insts = std::mem::take(&mut function.blocks[block].insts);
    // Each node has a rank, and the block is sorted by those in the end. A chain shares the rank of the node it replaces.
    let mut ranks: FxHashMap<Value, usize> = insts.iter().copied().zip(0..).collect();
    let is_difference = |&&value: &&Value| matches!(function.op(value), Op::Binary(Sub));
    let differences: FxHashMap<[Value; 2], Value> = insts
        .iter()
        .filter(is_difference)
        .map(|&value| ([0, 1].map(|index| function.arg(value, index)), value))
        .collect();
    let mut chains = Vec::new();
    for &value in &insts {
        let Some(carry) = as_carry(function, value) else { continue };
        let zero = function.literal(function.capabilities.word, 0);
        let first = added(function, zero, carry.high).filter(|_| ranks.contains_key(&carry.high));
        for (result, carry) in first.map(|first| (carry.high, first)).into_iter().chain([(value, carry)]) {
            let Carry { op, low, high, sum } = carry;
            let rank_of = |value| ranks.get(&value).copied();
            // The chain computes the low word too, if the high word is there in time.
            let sum = sum
                .or_else(|| differences.get(&low).copied())
                .filter(|&sum| function.op(sum) == Op::Binary(op) && sum != result && rank_of(high) < rank_of(sum));
            let rank = sum.and_then(rank_of).into_iter().chain(rank_of(result)).min().unwrap_or(0);
            function.cursor.origin = function.origin(result);
            let wide = if op == Add { Op::AddWide } else { Op::SubWide };
            let whole = function.create(wide, Ty::None, &[low[0], high, low[1], zero]);
            function.nodes[whole].block = block.into();
            for (part, index) in sum.map(|sum| (sum, 0)).into_iter().chain([(result, 1)]) {
                function.nodes[part].op = Op::Part(index);
                function.set_args(part, [whole]);
                ranks.insert(part, rank);
            }
            chains.push((rank, whole));
        }
    }
    let mut ranked: SmallVec<[_; 32]> =
        chains.into_iter().chain(insts.iter().map(|value| (ranks[value], *value))).collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    function.blocks[block].insts = ranked.into_iter().map(|(_, value)| value).collect();
}
