//! How often a loop that tests a counter at its end runs, as a word that is never zero.
//!
//! In wrapping arithmetic a counter may miss its bound for ever, or meet it only after as many steps as no word can
//! count. A count is given only where both are ruled out: by constants and known bits, by the [`Guards`] of the loop, or
//! because the loop has no other exit and walks through memory, which no object has enough of.

use tinsmith_ir::BinaryOp::{And, LShr, Mul, Sub};
use tinsmith_ir::Block;
use tinsmith_ir::IntPredicate::{self, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::rules::Graph;

use super::analysis::{CountedLoop, Counter};
use super::guards::Guards;
use crate::lir::linear::{Linear, Terms};
use crate::lir::{Function, Op, Structure, Value};

/// The loop goes round again while `counter` plus `offset` is in the relation `stays` to `bound`.
pub struct EndTest {
    pub counter: Counter,
    pub offset: i64,
    pub stays: IntPredicate,
    pub bound: Value,
}

/// What a loop's accesses say about how far it can go.
struct Walk {
    /// The longest step of an access that every iteration makes; 0 if there is none, or the loop has another exit.
    stride: u64,
    /// Whether the tested counter is itself the address of such an access, and so never wraps.
    is_by_counter: bool,
}

impl Walk {
    fn of(function: &mut Function, structure: &Structure, counted: &CountedLoop, tested: &Counter) -> Self {
        let (blocks, mut walk) = (structure.loops.blocks(counted.id), Self { stride: 0, is_by_counter: false });
        let is_own = |block: Block| structure.loops.contains(counted.id, block);
        let is_inside = |function: &Function, value| function.block_of(value).is_some_and(is_own);
        for &block in blocks.iter().filter(|&&block| structure.dominators.dominates(block, counted.latch)) {
            for position in 0..function.blocks[block].insts.len() {
                let node = function.blocks[block].insts[position];
                if !matches!(function.op(node), Op::Load(memory) | Op::Store(memory) if !memory.volatile) {
                    continue;
                }
                let address = function.linear(function.arg(node, 0), is_inside);
                let varying: Terms = address.terms.iter().copied().filter(|term| is_inside(function, term.0)).collect();
                if let [(phi, factor)] = varying[..]
                    && let Some(counter) = counted.counters.iter().find(|counter| counter.phi == phi)
                    && let Ok(stride) = i16::try_from(factor.saturating_mul(counter.step))
                {
                    walk.stride = walk.stride.max(stride.unsigned_abs().into());
                    walk.is_by_counter |= address.terms[..] == [(tested.phi, 1)] && address.constant == 0;
                }
            }
        }
        let exits = blocks.iter().flat_map(|&block| structure.cfg.successors(block)).filter(|&&to| !is_own(to));
        Self { stride: if exits.count() == 1 { walk.stride } else { 0 }, ..walk }
    }
}

/// Appends what computes the number of iterations of `counted`. Where it fails, it may leave unused nodes.
pub fn count(function: &mut Function, structure: &Structure, counted: &CountedLoop, test: &EndTest) -> Option<Value> {
    let (guards, walk) =
        (Guards::of(function, structure, counted.entry), Walk::of(function, structure, counted, &test.counter));
    if test.stays == Ne {
        until_equal(function, test, &guards, &walk)
    } else {
        until_past(function, test, &guards, &walk)
    }
}

fn until_equal(function: &mut Function, test: &EndTest, guards: &Guards, walk: &Walk) -> Option<Value> {
    let (sign, step) = (test.counter.step.signum(), test.counter.step.unsigned_abs());
    let mut sum = Linear::constant(sign * (test.counter.step - test.offset));
    sum.add(test.bound, sign);
    sum.add(test.counter.start, -sign);
    // This is the count times the step.
    let distance = difference(function, &sum);
    let (shift, odd) = (step.trailing_zeros(), step >> step.trailing_zeros());
    let is_whole = walk.stride > 0 || function.known(distance).trailing_zeros() >= shift;
    if let Some(distance) = function.bits_of(distance) {
        return (distance > 0 && distance % step == 0)
            .then(|| function.literal(function.capabilities.word, distance / step));
    } else if walk.stride >= step || (is_whole && odd == 1 && is_never_zero(function, guards, distance)) {
        // Each round doubles the number of right bits of the inverse.
        let inverse = (0..5).fold(odd, |it, _| it.wrapping_mul(2_u64.wrapping_sub(odd.wrapping_mul(it))));
        let multiple = function.binary_constant(LShr, distance, shift.into());
        return Some(function.binary_constant(Mul, multiple, inverse));
    }
    (is_whole && odd == 1 && shift > 0).then(|| rounded_up(function, distance, shift))
}

/// `sum`, without what cancels between its terms, as when a pointer's bound is its start plus a length.
fn difference(function: &mut Function, sum: &Linear) -> Value {
    let mut opened = Linear::constant(sum.constant);
    for &(value, factor) in &sum.terms {
        let is_sum = |function: &Function, it| it == value && !matches!(function.op(it), Op::Binary(Mul));
        opened.add_multiple(&function.linear(value, is_sum), factor);
    }
    let opened = opened.normalized(function.capabilities.word.bits());
    let variables = |sum: &Linear| sum.terms.iter().filter(|term| function.bits_of(term.0).is_none()).count();
    function.build_linear(if variables(&opened) < variables(sum) { &opened } else { sum })
}

pub fn is_never_zero(function: &mut Function, guards: &Guards, value: Value) -> bool {
    let word = function.capabilities.word;
    let [zero, opposite] =
        [0, function.split_offset(value).1.wrapping_neg()].map(|it| function.literal(word, it as u64));
    let sum = function.linear(value, |_, _| true);
    // A number that is rounded down to a multiple of something that it is no less than.
    if let Some((And, whole, mask)) = function.as_binary_constant(value).filter(|it| it.2 != 0) {
        let (least, sign) = (function.literal(word, 1 << mask.trailing_zeros()), 1 << (word.bits() - 1));
        let kept =
            mask | low_bits(mask.trailing_zeros()) | if guards.show(function, Sge, whole, zero) { sign } else { 0 };
        if function.known(whole).max() & !kept == 0 && guards.show(function, Uge, whole, least) {
            return true;
        }
    }
    guards.show(function, Ne, value, zero)
        || guards.show(function, Ne, function.split_offset(value).0, opposite)
        || matches!((&sum.terms[..], sum.constant), (&[(a, 1), (b, -1)] | &[(a, -1), (b, 1)], 0) if guards.show(function, Ne, a, b))
}

/// For a counter that steps towards its bound, and that starts short of it.
fn until_past(function: &mut Function, test: &EndTest, guards: &Guards, walk: &Walk) -> Option<Value> {
    let EndTest { counter: Counter { start, step, .. }, offset, stays, bound } = *test;
    let (word, size) = (function.capabilities.word, step.unsigned_abs());
    let (is_signed, ascends) = (matches!(stays, Slt | Sgt), step > 0);
    // A counter that is tested before it steps down to a constant runs once more, and at least once.
    if let (Ugt | Sgt, -1, 0, Some(1..0x8000)) = (stays, step, offset, function.bits_of(bound)) {
        let is_above = function.compare(stays, start, bound);
        let (first, less) = (function.select(is_above, start, bound), function.offset(bound, -1));
        return Some(function.binary(Sub, first, less));
    }
    let is_towards = if ascends { matches!(stays, Ult | Slt) } else { matches!(stays, Ugt | Sgt) };
    if !is_towards || offset != step || !size.is_power_of_two() || !guards.show(function, stays, start, bound) {
        return None;
    }
    // The step that passes the bound must not wrap.
    let least = if is_signed { 1 << (word.bits() - 1) } else { 0 };
    let furthest = function.literal(word, least ^ if ascends { low_bits(word.bits()) - (size - 1) } else { size - 1 });
    let within = if is_signed { Sle } else { Ule };
    let has_room = guards.show(function, if ascends { within } else { within.swapped() }, bound, furthest);
    (size == 1 || has_room || (walk.is_by_counter && ascends && !is_signed)).then(|| {
        let distance = if ascends { function.binary(Sub, bound, start) } else { function.binary(Sub, start, bound) };
        rounded_up(function, distance, size.trailing_zeros())
    })
}

/// `distance` divided by a power of two and rounded up, where a distance of zero stands for a whole round.
fn rounded_up(function: &mut Function, distance: Value, shift: u32) -> Value {
    let less = function.offset(distance, -1);
    let whole = function.binary_constant(LShr, less, shift.into());
    function.offset(whole, 1)
}
