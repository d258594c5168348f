//! Turns two products of neighbouring halfwords that are added to one sum into `smlad` or `smlald` on two loaded words.
//!
//! The words are loaded where the later addition was, so nothing with an effect may lie between that and the old loads.

use rustc_hash::FxHashSet;
use tinsmith_codegen::lir::{Function, Memory, Op, Ty, Value};
use tinsmith_ir::BinaryOp::{AShr, Add, Mul};
use tinsmith_ir::rules::Graph;

use crate::intrinsics;

/// A load, as its address and how it reads.
type Half = (Value, Memory);

/// Runs the pass on `function`.
pub fn pair_multiplies(function: &mut Function) {
    let is_short_product = |value| {
        matches!(function.op(value), Op::Binary(Mul))
            && function.args(value).iter().all(|&it| as_half(function, it).is_some())
    };
    let has_pair =
        |block| function.blocks[block].insts.iter().filter(|&&value| is_short_product(value)).nth(1).is_some();
    if !function.capabilities.unaligned_access || !function.machine.layout.iter().copied().any(has_pair) {
        return;
    }
    // The loads that would still read the same.
    let (mut fresh, mut block) = (FxHashSet::default(), None);
    function.rewrite(|lir, value| {
        if block.replace(lir.current_block()) != Some(lir.current_block()) || lir.op(value).has_effect() {
            fresh = FxHashSet::default();
        }
        fresh.extend(as_half(lir, value).map(|_| value));
        let mut pairing = Pairing { lir, fresh: &fresh };
        match pairing.lir.op(value) {
            Op::Binary(Add) => pairing.short_sum(value),
            Op::AddWide => pairing.long_sum(value),
            _ => None,
        }
    });
}

fn as_half(lir: &Function, value: Value) -> Option<Half> {
    match lir.op(value) {
        Op::Load(memory @ Memory { bytes: 2, signed: true, volatile: false, .. }) => Some((lir.arg(value, 0), memory)),
        _ => None,
    }
}

struct Pairing<'a> {
    lir: &'a mut Function,
    fresh: &'a FxHashSet<Value>,
}

impl Pairing<'_> {
    fn short_sum(&mut self, sum: Value) -> Option<Value> {
        let lir = &*self.lir;
        let orders = |sum| [0, 1].map(|first| (lir.arg(sum, first), lir.arg(sum, 1 - first)));
        let factors = |product| self.factors(product, 1);
        let (words, addend) = orders(sum).into_iter().find_map(|(product, inner)| {
            let later =
                factors(product).filter(|_| matches!(lir.op(inner), Op::Binary(Add)) && lir.use_count(inner) == 1)?;
            orders(inner).into_iter().find_map(|(product, addend)| Some((words(factors(product)?, later)?, addend)))
        })?;
        self.accumulate("smlad", words, &[addend], Ty::I32)
    }

    fn long_sum(&mut self, sum: Value) -> Option<Value> {
        let lir = &*self.lir;
        let orders = |sum| [0, 2].map(|first| [first, 2 - first].map(|at| [at, at + 1].map(|at| lir.arg(sum, at))));
        let factors = |[low, high]: [Value; 2]| {
            let is_extended = lir.as_binary_constant(high) == Some((AShr, low, 31)) && lir.use_count(high) == 1;
            self.factors(low, 2).filter(|_| is_extended)
        };
        let whole_of =
            |index: u32, part| (lir.op(part) == Op::Part(index) && lir.use_count(part) == 1).then(|| lir.arg(part, 0));
        let (words, addend) = orders(sum).into_iter().find_map(|[product, [low, high]]| {
            let inner =
                whole_of(0, low).filter(|&it| Some(it) == whole_of(1, high) && matches!(lir.op(it), Op::AddWide))?;
            let later = factors(product).filter(|_| lir.args(inner).len() == 4 && lir.args(sum).len() == 4)?;
            orders(inner).into_iter().find_map(|[product, addend]| Some((words(factors(product)?, later)?, addend)))
        })?;
        self.accumulate("smlald", words, &addend, Ty::None)
    }

    /// The two loads that `product` multiplies, if it has so many `uses` and they serve nothing else.
    fn factors(&self, product: Value, uses: u32) -> Option<[Half; 2]> {
        let lir = &*self.lir;
        let (Op::Binary(Mul), &[lhs, rhs]) = (lir.op(product), lir.args(product)) else { return None };
        let own_uses = 1 + u32::from(lhs == rhs);
        let half = |load| as_half(lir, load).filter(|_| self.fresh.contains(&load) && lir.use_count(load) == own_uses);
        (lir.use_count(product) == uses).then_some([half(lhs)?, half(rhs)?])
    }

    fn accumulate(&mut self, name: &str, words: [Half; 2], addend: &[Value], ty: Ty) -> Option<Value> {
        let mut load = |(address, memory): Half| {
            let memory = Memory { bytes: 4, signed: false, invariant: false, ..memory };
            self.lir.append(Op::Load(memory), Ty::I32, &[address])
        };
        let first = load(words[0]);
        let factors = [first, if words[0] == words[1] { first } else { load(words[1]) }];
        intrinsics::append_named(self.lir, name, &[&factors, addend].concat(), ty)
    }
}

/// The lower halves of the two words that hold the factors of both products, each product in the same half of both.
fn words(one: [Half; 2], [a, b]: [Half; 2]) -> Option<[Half; 2]> {
    let precedes = |lower: [Half; 2], upper: [Half; 2]| {
        (0..2).all(|at| lower[at].0 == upper[at].0 && lower[at].1.offset.checked_add(2) == Some(upper[at].1.offset))
    };
    [[a, b], [b, a]]
        .into_iter()
        .find_map(|other| precedes(one, other).then_some(one).or(precedes(other, one).then_some(other)))
}
