//! Operations on integers of several words: carry chains, comparisons, long shifts and long multiplication.

use smallvec::SmallVec;
use tinsmith_codegen::lir::{Op, Ty, Value};
use tinsmith_ir::BinaryOp::{self, AShr, LShr, Shl};
use tinsmith_ir::IntPredicate::{self, Sge, Slt, Uge, Ult};
use tinsmith_mir::Operand::{Def, EarlyDef, Imm, Tied, Use};
use tinsmith_mir::{Inst, InstFlags, Opcode, Operand};

use super::Thumb2;
use super::condition::{Test, condition_for};
use super::integer::{ADD, Forms, RSB, SUB, shift_opcodes};
use crate::isa::{is_modified_immediate, op};

const ADC: Forms = [op::ADC_RI, op::ADC_RR, op::ADC_RS];
const SBC: Forms = [op::SBC_RI, op::SBC_RR, op::SBC_RS];

impl Thumb2<'_, '_> {
    /// Word `index` of a sum or difference, setting the flags.
    fn link(&mut self, adds: bool, index: usize, result: Operand, lhs: Value, rhs: Value) -> Inst {
        let (forms, opposite) =
            [[(SUB, ADD), (SBC, ADC)], [(ADD, SUB), (ADC, SBC)]][usize::from(adds)][usize::from(index > 0)];
        // The opposite instruction gives the same carry from the negated first word, and from later words inverted.
        let flipped =
            self.constant_of(rhs).filter(|_| self.as_immediate(rhs).is_none() || self.constant_of(rhs) == Some(-1));
        let flipped = flipped.map(|constant| if index == 0 { constant.wrapping_neg() } else { !constant });
        let inst = match flipped.filter(|&constant| is_modified_immediate(constant as u32)) {
            Some(constant) => Inst::new(opposite[0], &[result, self.s.read(lhs), Imm(constant)]),
            None if adds && self.is_better_swapped(lhs, rhs) => self.flexible(forms, &[result], rhs, lhs),
            None if !adds && index == 0 && self.is_better_swapped(lhs, rhs) => self.flexible(RSB, &[result], rhs, lhs),
            None => self.flexible(forms, &[result], lhs, rhs),
        };
        inst.with(InstFlags::SETS_FLAGS)
    }

    pub(super) fn carry_chain(&mut self, whole: Value) {
        let (args, adds) = (self.lir.args(whole), matches!(self.lir.op(whole), Op::AddWide));
        if args.len() == 4 && self.accumulate_high(whole).or_else(|| self.accumulate(whole)).is_some() {
            return;
        }
        let (lhs, rhs) = args.split_at(args.len() / 2);
        let count = (0..lhs.len())
            .rposition(|index| self.s.wanted_result(whole, index as u32).is_some())
            .map_or(0, |last| last + 1);
        // Constants are made first, so that nothing comes between the links.
        let mut links = SmallVec::<[Inst; 2]>::new();
        for index in 0..count {
            let result = Def(self.s.result(whole, index as u32, Ty::I32));
            let mut link = self.link(adds, index, result, lhs[index], rhs[index]);
            link.flags.set(InstFlags::SETS_FLAGS, index + 1 < count);
            links.push(link);
        }
        links.into_iter().for_each(|link| self.s.emit(link));
    }

    pub(super) fn compare_wide(&mut self, predicate: IntPredicate, args: &[Value]) -> Test {
        let (lhs, rhs) = args.split_at(args.len() / 2);
        // A chain leaves Z meaningless, so only the relations without it can be tested.
        let (predicate, lhs, rhs) = if matches!(predicate, Ult | Uge | Slt | Sge) {
            (predicate, lhs, rhs)
        } else {
            (predicate.swapped(), rhs, lhs)
        };
        let link = |index: usize| {
            let scratch = Def(self.s.temporary(Ty::I32));
            self.link(false, index, scratch, lhs[index], rhs[index])
        };
        Test { insts: (0..lhs.len()).map(link).collect(), cond: condition_for(predicate) }
    }

    /// The operation whose two results are `pair`, if they serve nothing else.
    pub(super) fn covered_pair(&self, pair: [Value; 2]) -> Option<Value> {
        let [low, high] = [0, 1].map(|index| self.covered(pair[index as usize], Op::Part(index)));
        let whole = low.filter(|_| low == high)?[0];
        (self.lir.use_count(whole) == 2 && self.lir.block_of(whole) == Some(self.s.block())).then_some(whole)
    }

    /// The two addends of the two-word sum `whole`, in both orders.
    fn addends(&self, whole: Value) -> Option<[([Value; 2], [Value; 2]); 2]> {
        let (Op::AddWide, &[a, b, c, d]) = (self.lir.op(whole), self.lir.args(whole)) else { return None };
        Some([([a, b], [c, d]), ([c, d], [a, b])])
    }

    /// The product of words that `pair` is the sign extension of, if that cannot overflow. Cores with the DSP extension
    /// multiply as fast into two words.
    fn as_short_product(&self, [low, high]: [Value; 2]) -> Option<Value> {
        let (Op::Binary(tinsmith_ir::BinaryOp::Mul), &[lhs, rhs]) = (self.lir.op(low), self.lir.args(low)) else {
            return None;
        };
        let is_extended =
            self.as_op_constant(high, tinsmith_ir::BinaryOp::AShr) == Some((low, 31)) && self.s.can_cover(high);
        let is_exact = self.lir.known(lhs).sign_bits() + self.lir.known(rhs).sign_bits() >= 34;
        (is_extended && is_exact && self.lir.use_count(low) == 2 && self.has_dsp()).then_some(low)
    }

    /// The long product that `pair` is, if that serves nothing else, and whether it is signed.
    pub(super) fn as_product(&self, pair: [Value; 2]) -> Option<(Value, bool)> {
        let product = self.covered_pair(pair)?;
        if let Op::MulWide { signed } = self.lir.op(product) { Some((product, signed)) } else { None }
    }

    /// A product and the two words that the sum `whole` adds to it, in any association.
    fn as_double_accumulation(&self, whole: Value) -> Option<(Value, [Value; 2])> {
        let as_word = |pair: [Value; 2]| (self.constant_of(pair[1]) == Some(0)).then_some(pair[0]);
        let unsigned_product = |pair| self.as_product(pair).filter(|&(_, signed)| !signed).map(|(product, _)| product);
        self.addends(whole)?.into_iter().find_map(|(inner, outer)| {
            self.addends(self.covered_pair(inner)?)?.into_iter().find_map(|(first, second)| {
                match unsigned_product(outer) {
                    Some(product) => Some((product, [as_word(first)?, as_word(second)?])),
                    None => Some((unsigned_product(first)?, [as_word(second)?, as_word(outer)?])),
                }
            })
        })
    }

    /// Emits a long multiply-accumulate for the sum `whole`, if it is one.
    fn accumulate(&mut self, whole: Value) -> Option<()> {
        let (opcode, product, addend) = match self.as_double_accumulation(whole).filter(|_| self.has_dsp()) {
            Some((product, words)) => (op::UMAAL, product, words),
            None => self.addends(whole)?.into_iter().find_map(|(pair, addend)| {
                let (product, signed) = self.as_product(pair).or_else(|| Some((self.as_short_product(pair)?, true)))?;
                Some((if signed { op::SMLAL } else { op::UMLAL }, product, addend))
            })?,
        };
        let halves = [0, 1].map(|index| self.as_halfword(self.lir.arg(product, index)).filter(|_| self.has_dsp()));
        let mut inst = match (opcode, halves) {
            (op::SMLAL, [Some((a, left, saves)), Some((b, right, also_saves))]) if saves || also_saves => {
                self.long([[op::SMLALBB, op::SMLALBT], [op::SMLALTB, op::SMLALTT]][left][right], whole, &[a, b])
            }
            _ => self.long(opcode, whole, self.lir.args(product)),
        };
        inst.operands.extend([Tied(self.s.reg(addend[0]), 0), Tied(self.s.reg(addend[1]), 1)]);
        self.s.emit(inst);
        Some(())
    }

    /// `opcode` with the results of `whole` and these `factors`.
    fn long(&mut self, opcode: Opcode, whole: Value, factors: &[Value]) -> Inst {
        let mut inst = Inst::new(opcode, &[0, 1].map(|index| Def(self.s.result(whole, index, Ty::I32))));
        inst.operands.extend(factors.iter().map(|&factor| self.s.read(factor)));
        inst
    }

    pub(super) fn shift_long(&mut self, whole: Value, op: BinaryOp) {
        let (args, plain) = (self.lir.args(whole), u32::from(op != Shl));
        // One word of the result comes from one word of the input alone.
        if self.s.wanted_result(whole, 1 - plain).is_none() {
            let to = self.s.result(whole, plain, Ty::I32);
            let inst = self.inst(shift_opcodes(op).1, to, &[args[plain as usize], args[2]]);
            return self.s.emit(inst);
        }
        let (opcode, amount) = match (op, self.constant_of(args[2])) {
            (Shl, Some(amount @ 1..=32)) => (op::LSLL_I, Imm(amount)),
            (LShr, Some(amount @ 1..=32)) => (op::LSRL_I, Imm(amount)),
            (_, Some(amount @ 1..=32)) => (op::ASRL_I, Imm(amount)),
            (Shl, _) => (op::LSLL_R, self.s.read(args[2])),
            (AShr, _) => (op::ASRL_R, self.s.read(args[2])),
            _ => (
                op::LSLL_R,
                Use(self.in_temporary(Ty::I32, |this, to| this.with_immediates(op::RSB_RI, to, args[2], &[0]))),
            ),
        };
        // An amount must not be in a register that is shifted.
        let written = if amount.imm().is_some() { Def } else { EarlyDef };
        let [low, high] = [0, 1].map(|index| written(self.s.result(whole, index, Ty::I32)));
        let ties = [0, 1].map(|index| Tied(self.s.reg(args[usize::from(index)]), index));
        self.emit(opcode, &[low, high, amount, ties[0], ties[1]]);
    }

    pub(super) fn multiply_long(&mut self, whole: Value, signed: bool) {
        let inst = match [0, 1].map(|index| self.s.wanted_result(whole, index)) {
            [None, Some(high)] if signed && self.has_dsp() => self.inst(op::SMMUL, high, self.lir.args(whole)),
            _ => self.long(if signed { op::SMULL } else { op::UMULL }, whole, self.lir.args(whole)),
        };
        self.s.emit(inst);
    }
}
