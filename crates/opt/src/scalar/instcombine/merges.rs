//! Phis, operations on merged constants, and the members of aggregates.

use smallvec::SmallVec;
use tinsmith_ir::model::Policies;
use tinsmith_ir::{Block, Builder, CastOp, Constant, IntPredicate, Op, Type, Value, View};

use super::Combiner;
use crate::analysis::effects::is_speculatable;
use crate::analysis::fold;
use crate::edit::{Values, new_phi, sole_input};

/// How many `insertvalue`s are looked through.
const CHAIN_LIMIT: usize = 64;
/// How many phis of a block are compared with each.
const SIBLING_LIMIT: usize = 16;

impl Combiner<'_> {
    pub(super) fn visit_phi(&mut self) -> Option<Value> {
        let (body, phi) = (&*self.body, self.current);
        if let Some(input) = sole_input(body, phi) {
            return Some(input);
        }
        let block = body.block_of(phi)?;
        let mut defined = body
            .operands(phi)
            .iter()
            .copied()
            .filter(|&input| input != phi && !matches!(body.op(input), Op::Undef | Op::Poison));
        let Some(first) = defined.next() else { return Some(self.body.undef(self.ty())) };
        if defined.all(|input| input == first) {
            let reaches = body.block_of(first).is_none_or(|home| {
                home != block && self.dominators.dominates(home, block) && !body.op(first).is_terminator()
            });
            // Anything may stand for poison, but poison may not stand for `undef`.
            let has_undef = body.operands(phi).iter().any(|&input| matches!(body.op(input), Op::Undef));
            return (reaches && (!has_undef || self.is_well_defined(first))).then_some(first);
        }
        // A counter that only feeds itself is dead.
        let sole_user = |value| body.users(value).next().filter(|_| body.has_one_use(value));
        if sole_user(phi).is_some_and(|user| sole_user(user) == Some(phi) && is_speculatable(self.module, body, user)) {
            return Some(self.body.poison(self.ty()));
        }
        self.tested_input(block)
            .or_else(|| self.narrow_boolean_phi())
            .or_else(|| self.narrow_double_word_phi())
            .or_else(|| self.extend_sibling(block))
            .or_else(|| self.test_sibling(block))
            .or_else(|| self.rejoin_address(block))
    }

    /// The one input that is not a constant, if each constant comes along an edge on which that input equals it.
    fn tested_input(&self, block: Block) -> Option<Value> {
        let (body, phi) = (&*self.body, self.current);
        let value = body.operands(phi).iter().copied().find(|&input| !body.op(input).is_constant())?;
        let is_equal = |(&input, &from): (&Value, &Block)| {
            let View::Branch { condition, if_true, if_false } = body.view(body.terminator(from)) else { return false };
            let View::ICmp { predicate, lhs, rhs } = body.view(condition) else { return false };
            let (equal, unequal) =
                if predicate == IntPredicate::Eq { (if_true, if_false) } else { (if_false, if_true) };
            // Other addresses may be equal and still point into different objects.
            let is_plain = matches!(body.op(input), Op::Int(_) | Op::Zero);
            predicate.is_equality() && is_plain && (lhs, rhs, equal) == (value, input, block) && unequal != block
        };
        let reaches = body.block_of(value).is_none_or(|home| home != block && self.dominators.dominates(home, block));
        let mut inputs = body.operands(phi).iter().zip(body.targets(phi));
        let is_same = inputs.all(|input| *input.0 == value || is_equal(input));
        // A verifier knows a constant better than what it equals.
        (is_same && reaches && self.capabilities.policies.is_empty()).then_some(value)
    }

    /// A merge of copies of one address becomes that address. A verifier refuses an access through a context pointer
    /// that has been moved, and only an offset that the access can see is folded into it.
    fn rejoin_address(&mut self, block: Block) -> Option<Value> {
        if !self.capabilities.requires(Policies::EXACT_ACCESSES) {
            return None;
        }
        let inputs = || self.body.operands(self.current).iter().copied().filter(|&input| input != self.current);
        let step @ (base, index, _) = self.as_step(inputs().next()?)?;
        let offset = self.body.as_signed(index)?;
        let reaches = self.body.block_of(base).is_none_or(|home| {
            home != block && self.dominators.dominates(home, block) && !self.body.op(base).is_terminator()
        });
        if !reaches || !inputs().all(|input| self.as_step(input) == Some(step)) {
            return None;
        }
        let flags = inputs().map(|input| self.body.flags(input)).reduce(|a, b| a & b)?;
        let start = crate::edit::insertion_point(self.body, block);
        Some(Builder::before(self.module, self.body, start).offset(base, offset, flags))
    }

    /// A phi of `ty` in `block` such that `relates` holds on each edge for the input of the current phi and its own.
    fn sibling(&self, block: Block, ty: Type, relates: impl Fn(Value, Value) -> bool) -> Option<Value> {
        let (body, phi) = (&*self.body, self.current);
        body.phis(block).take(SIBLING_LIMIT).find(|&other| {
            body.ty(other) == ty
                && body.targets(other) == body.targets(phi)
                && body.operands(phi).iter().zip(body.operands(other)).all(|(&ours, &theirs)| relates(ours, theirs))
        })
    }

    /// A merge of one test of what another phi merges becomes that test of the other, so no truth value needs a register.
    fn test_sibling(&mut self, block: Block) -> Option<Value> {
        let body = &*self.body;
        let View::ICmp { predicate, lhs, rhs } = body.view(*body.operands(self.current).first()?) else { return None };
        let tests = |test, value| body.op(test) == Op::ICmp(predicate) && body.operands(test) == [value, rhs];
        let sibling = body.op(rhs).is_constant().then(|| self.sibling(block, body.ty(lhs), tests))??;
        let start = crate::edit::insertion_point(body, block);
        Some(Builder::before(self.module, self.body, start).icmp(predicate, sibling, rhs))
    }

    /// A merge of the extensions of what another phi merges becomes the extension of that.
    fn extend_sibling(&mut self, block: Block) -> Option<Value> {
        let (body, phi, ty) = (&*self.body, self.current, self.ty());
        let (op, source) = body.operands(phi).iter().find_map(|&input| self.as_cast(input))?;
        // A verifier would not see that a test of the narrow value also bounds its sign extension.
        let is_wanted =
            op == CastOp::ZExt || op == CastOp::SExt && !self.capabilities.requires(Policies::TEST_USED_VALUES);
        let extends = |wide, narrow| match body.as_int(wide) {
            None => self.as_cast(wide) == Some((op, narrow)),
            Some(number) if op == CastOp::ZExt => body.as_int(narrow) == Some(number),
            Some(_) => body.as_signed(narrow) == body.as_signed(wide),
        };
        let sibling = is_wanted.then(|| self.sibling(block, body.ty(source), extends))??;
        let start = crate::edit::insertion_point(body, block);
        Some(Builder::before(self.module, self.body, start).cast(op, sibling, ty))
    }

    /// A merge of extended booleans becomes the extension of a merge, which branches can then be threaded through.
    fn narrow_boolean_phi(&mut self) -> Option<Value> {
        let (phi, ty) = (self.current, self.ty());
        let source = |this: &Self, input| {
            this.as_cast(input).filter(|&(op, bit)| {
                op == CastOp::ZExt && this.body.ty(bit) == Type::I1 && this.body.has_one_use(input)
            })
        };
        let inputs = self.body.operands(phi);
        let fits = |&input: &Value| source(self, input).is_some() || matches!(self.body.as_int(input), Some(0 | 1));
        if !inputs.iter().all(fits) || inputs.iter().all(|&input| self.body.op(input).is_constant()) {
            return None;
        }
        let block = self.body.block_of(phi)?;
        let narrow = new_phi(self.body, block, Type::I1);
        for index in 0..self.body.operands(phi).len() {
            let input = self.body.operands(phi)[index];
            let bit =
                source(self, input).map_or_else(|| self.body.bool(self.body.as_int(input) == Some(1)), |(_, bit)| bit);
            self.body.add_incoming(narrow, bit, self.body.targets(phi)[index]);
        }
        let start = crate::edit::insertion_point(self.body, block);
        Some(Builder::before(self.module, self.body, start).cast(CastOp::ZExt, narrow, ty))
    }

    /// How `values` are all extended to `i64`, and from which words.
    pub(super) fn extended_words(&self, values: &[Value]) -> Option<(CastOp, Values)> {
        let (op @ (CastOp::ZExt | CastOp::SExt), _) = self.as_cast(*values.first()?)? else { return None };
        let word = |&value: &Value| {
            let (own, word) = self.as_cast(value)?;
            (own == op && self.body.ty(word) == Type::I32 && self.body.ty(value) == Type::I64).then_some(word)
        };
        // A verifier would not see that a test of the word also bounds its extension.
        let words = values.iter().map(word).collect::<Option<_>>().filter(|_| self.capabilities.policies.is_empty())?;
        Some((op, words))
    }

    /// A merge of extended words becomes the extension of a merge, which needs one register.
    fn narrow_double_word_phi(&mut self) -> Option<Value> {
        let (phi, block) = (self.current, self.body.block_of(self.current)?);
        let (op, words) = self.extended_words(self.body.operands(phi))?;
        let narrow = new_phi(self.body, block, Type::I32);
        for (index, word) in words.into_iter().enumerate() {
            self.body.add_incoming(narrow, word, self.body.targets(phi)[index]);
        }
        let start = crate::edit::insertion_point(self.body, block);
        Some(Builder::before(self.module, self.body, start).cast(op, narrow, Type::I64))
    }

    /// The value of the current instruction if its operand `merge` were `input`.
    fn fold_with(&self, merge: Value, input: Value) -> Option<Constant> {
        fold::instruction(self.module, self.body, self.current, |operand| {
            self.body.to_constant(if operand == merge { input } else { operand })
        })
    }

    /// Applies the current instruction to each input of `phi`, if nothing else uses that and they are all constants.
    pub(super) fn fold_into_phi(&mut self, phi: Value) -> Option<Value> {
        if !matches!(self.body.op(phi), Op::Phi(_)) || !self.body.has_one_use(phi) {
            return None;
        }
        let results: SmallVec<[Constant; 4]> =
            self.body.operands(phi).iter().map(|&input| self.fold_with(phi, input)).collect::<Option<_>>()?;
        let folded = new_phi(self.body, self.body.block_of(phi)?, self.body.ty(self.current));
        for (index, result) in results.into_iter().enumerate() {
            let value = self.body.constant(result);
            self.body.add_incoming(folded, value, self.body.targets(phi)[index]);
        }
        Some(folded)
    }

    /// Applies the current instruction to both arms of `select`, if they are constants.
    pub(super) fn fold_into_select(&mut self, select: Value) -> Option<Value> {
        let View::Select { condition, if_true, if_false } = self.body.view(select) else { return None };
        if self.body.ty(condition) != Type::I1 || !self.body.has_one_use(select) && self.ty() != Type::I1 {
            return None;
        }
        let [if_true, if_false] =
            [self.fold_with(select, if_true)?, self.fold_with(select, if_false)?].map(|arm| self.body.constant(arm));
        Some(self.builder().select(condition, if_true, if_false))
    }

    pub(super) fn visit_member(&mut self) -> Option<Value> {
        match self.body.view(self.current) {
            View::ExtractValue { aggregate, path } => {
                let path = SmallVec::<[u32; 4]>::from_slice(path);
                let mut source = aggregate;
                for _ in 0..CHAIN_LIMIT {
                    let View::InsertValue { aggregate: older, value, path: inserted } = self.body.view(source) else {
                        break;
                    };
                    match path.strip_prefix(inserted) {
                        Some([]) => return Some(value),
                        Some(rest) => return Some(self.builder().extract_value(value, rest)),
                        None if inserted.starts_with(&path) => break,
                        None => source = older,
                    }
                }
                if source == aggregate { None } else { self.set_operand(0, source) }
            }
            View::InsertValue { .. } => self.reassembled(),
            View::ExtractElement { vector, index } => match self.body.view(vector) {
                View::InsertElement { value, index: inserted, .. } if inserted == index => Some(value),
                View::InsertElement { vector: older, index: inserted, .. }
                    if self.body.as_int(index)? != self.body.as_int(inserted)? =>
                {
                    self.set_operand(0, older)
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The aggregate that the current `insertvalue` chain takes apart and puts together again, member by member.
    fn reassembled(&self) -> Option<Value> {
        let (mut chain, mut origins) = (self.current, Values::new());
        let count = Some(self.module.types.member_count(self.ty())).filter(|&count| count <= CHAIN_LIMIT as u64)?;
        for member in (0..count as u32).rev() {
            let View::InsertValue { aggregate, value, path: &[inserted] } = self.body.view(chain) else { return None };
            let View::ExtractValue { aggregate: origin, path: &[extracted] } = self.body.view(value) else {
                return None;
            };
            origins.push(Some(origin).filter(|_| inserted == member && extracted == member)?);
            chain = aggregate;
        }
        origins
            .first()
            .copied()
            .filter(|&first| self.body.ty(first) == self.ty() && origins.iter().all(|&origin| origin == first))
    }
}
