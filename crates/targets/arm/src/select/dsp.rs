//! The multiplications of the DSP extension: the high word of a product, a word by a halfword, and two halfwords at once.

use tinsmith_codegen::lir::{Op, Value};
use tinsmith_ir::BinaryOp::{Add, LShr, Mul, Or, Shl};
use tinsmith_mir::{Inst, Opcode, Reg};

use super::Thumb2;
use crate::isa::op;

/// The low word that rounds a product to its high one.
const HALF: i32 = i32::MIN;

/// Two words, the less significant first.
type Pair = [Value; 2];

impl Thumb2<'_, '_> {
    /// The factors of the signed product that `pair` is, if that serves nothing else.
    fn signed_factors(&self, pair: Pair) -> Option<Pair> {
        let (product, _) = self.as_product(pair).filter(|&(_, signed)| signed)?;
        self.lir.args(product).try_into().ok()
    }

    /// `value` as a word times the bottom (0) or top (1) halfword of another, without the lowest 16 bits.
    fn as_word_by_halfword(&self, value: Value) -> Option<(Pair, usize)> {
        let halves = self.covered(value, Op::Binary(Or)).or_else(|| self.covered(value, Op::Binary(Add)))?;
        self.word_by_halfword(halves[0], halves[1])
    }

    fn word_by_halfword(&self, one: Value, other: Value) -> Option<(Pair, usize)> {
        let shifted = |value, op| self.as_op_constant(value, op).filter(|it| it.1 == 16 && self.s.can_cover(value));
        let product = |(low, high)| self.signed_factors([shifted(low, LShr)?.0, shifted(high, Shl)?.0]);
        let [a, b] = [(one, other), (other, one)].into_iter().find_map(product)?;
        [(a, b), (b, a)]
            .into_iter()
            .find_map(|(word, half)| self.as_halfword(half).map(|(half, top, _)| ([word, half], top)))
    }

    /// The registers whose halfwords `value` multiplies, and which halfword of each.
    fn as_halfword_product(&self, value: Value) -> Option<[(Value, usize); 2]> {
        let factors = self.covered(value, Op::Binary(Mul))?;
        let half = |index: usize| self.as_halfword(factors[index]).filter(|it| it.2).map(|(word, top, _)| (word, top));
        Some([half(0)?, half(1)?])
    }

    /// The two registers of which `first` multiplies the bottom halfword of one and `second` its top one, each with a halfword of
    /// the other; and whether those are exchanged.
    fn as_dual_products(&self, first: Value, second: Value) -> Option<(Pair, usize)> {
        let ([a, b], [c, d]) = (self.as_halfword_product(first)?, self.as_halfword_product(second)?);
        let pairs = |(n, m, top_n, other_m): ((Value, usize), (Value, usize), _, _)| {
            (n.1 == 0 && top_n == (n.0, 1) && other_m == (m.0, 1 - m.1)).then_some(([n.0, m.0], m.1))
        };
        [(a, b, c, d), (a, b, d, c), (b, a, c, d), (b, a, d, c)].into_iter().find_map(pairs)
    }

    /// `lhs | rhs` or `lhs + rhs` as one product of a word and a halfword.
    pub(super) fn dsp_join(&mut self, to: Reg, lhs: Value, rhs: Value) -> Option<Inst> {
        let (factors, top) = self.has_dsp().then(|| self.word_by_halfword(lhs, rhs))??;
        Some(self.inst([op::SMULWB, op::SMULWT][top], to, &factors))
    }

    /// `addend + other` as one instruction that multiplies.
    pub(super) fn dsp_sum(&mut self, to: Reg, addend: Value, other: Value) -> Option<Inst> {
        let is_alone = |&whole: &Value| self.lir.op(whole) == (Op::MulWide { signed: true }) && self.s.can_cover(whole);
        let dual =
            |first, second| self.as_dual_products(first, second).or_else(|| self.as_dual_products(second, first));
        let accumulated = || {
            let inner = self.covered(addend, Op::Binary(Add))?;
            [0, 1].into_iter().find_map(|at| Some((dual(inner[at], other)?, inner[1 - at])))
        };
        let summed = || self.covered(other, Op::Binary(Add)).and_then(|both| Some((dual(both[0], both[1])?, addend)));
        let (opcode, [a, b], addend) = if !self.has_dsp() {
            return None;
        } else if let Some(&[whole]) = self.covered(other, Op::Part(1)).filter(|whole| is_alone(&whole[0])) {
            (op::SMMLA, self.lir.args(whole).try_into().ok()?, addend)
        } else if let Some((factors, top)) = self.as_word_by_halfword(other) {
            ([op::SMLAWB, op::SMLAWT][top], factors, addend)
        } else if let Some(((words, exchanged), addend)) = accumulated().or_else(summed) {
            ([op::SMLAD, op::SMLADX][exchanged], words, addend)
        } else {
            let (words, exchanged) = self.as_dual_products(addend, other)?;
            return Some(self.inst([op::SMUAD, op::SMUADX][exchanged], to, &words));
        };
        Some(self.inst(opcode, to, &[a, b, addend]))
    }

    /// `lhs - rhs` as the difference of two products of halfwords.
    pub(super) fn dsp_difference(&mut self, to: Reg, lhs: Value, rhs: Value) -> Option<Inst> {
        let (words, exchanged) = self.has_dsp().then(|| self.as_dual_products(lhs, rhs))??;
        Some(self.inst([op::SMUSD, op::SMUSDX][exchanged], to, &words))
    }

    /// `whole` as a word in the high half, plus or minus a product: the low half, the word, the factors, and whether it adds.
    fn as_high_accumulation(&self, whole: Value) -> Option<(i32, Value, Pair, bool)> {
        let (op @ (Op::AddWide | Op::SubWide), &[a, b, c, d]) = (self.lir.op(whole), self.lir.args(whole)) else {
            return None;
        };
        let adds = matches!(op, Op::AddWide);
        let direct = |([low, word], product): (Pair, Pair)| {
            Some((self.constant_of(low)?, word, self.signed_factors(product)?, adds))
        };
        let orders = [([a, b], [c, d]), ([c, d], [a, b])];
        orders.into_iter().take(1 + usize::from(adds)).find_map(direct)
    }

    /// The same, where the rounding is added last. The sum of the low halves was then not worth a carry.
    fn as_late_rounding(&self, whole: Value) -> Option<(i32, Value, Pair, bool)> {
        let (Op::AddWide, &[low, high, rounding, zero]) = (self.lir.op(whole), self.lir.args(whole)) else {
            return None;
        };
        ([rounding, zero].map(|it| self.constant_of(it)) == [Some(HALF), Some(0)]).then_some(())?;
        if let Some(terms) = self.covered(high, Op::Binary(Add)) {
            return [0, 1]
                .into_iter()
                .find_map(|at| Some((HALF, terms[1 - at], self.signed_factors([low, terms[at]])?, true)));
        }
        let (_, word, factors, adds) =
            self.as_high_accumulation(self.covered_pair([low, high])?).filter(|it| it.0 == 0)?;
        Some((HALF, word, factors, adds))
    }

    /// Emits the high word of the long sum or difference `whole`, if that is all that is wanted and one instruction gives it.
    pub(super) fn accumulate_high(&mut self, whole: Value) -> Option<()> {
        let to =
            self.s.wanted_result(whole, 1).filter(|_| self.has_dsp() && self.s.wanted_result(whole, 0).is_none())?;
        let (low, word, [a, b], adds) = self.as_high_accumulation(whole).or_else(|| self.as_late_rounding(whole))?;
        let opcodes: [[Opcode; 2]; 2] = [[op::SMMLS, op::SMMLSR], [op::SMMLA, op::SMMLAR]];
        let inst = match (low, adds, self.constant_of(word)) {
            (HALF, true, Some(0)) => self.inst(op::SMMULR, to, &[a, b]),
            (0 | HALF, ..) => self.inst(opcodes[usize::from(adds)][usize::from(low == HALF)], to, &[a, b, word]),
            _ => return None,
        };
        self.s.emit(inst);
        Some(())
    }
}
