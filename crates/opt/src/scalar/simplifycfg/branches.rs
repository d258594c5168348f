//! Rules that remove a branch by computing a little more.

use tinsmith_ir::{BinaryOp, Block, Builder, MetadataKind, Op, Value, View};

use super::Simplifier;
use crate::analysis::condition::range_test;
use crate::analysis::effects::{cost, is_speculatable};
use crate::edit::{Values, forget_context, move_before};

/// The most that flattening may execute needlessly, selects included, in the units of [`cost`].
const FLATTENING_BUDGET: u32 = 3;
/// The same where a select becomes a branch again. Meanwhile it can be hoisted, or shared by tests of one condition.
const SHARING_BUDGET: u32 = 2;
/// Free instructions count for nothing, but a block of them is not scanned without end.
const SCAN_LIMIT: usize = 8;

impl Simplifier<'_> {
    /// The instructions of `block` before its terminator and their cost, if they are few and may all be speculated.
    fn speculation(&self, block: Block) -> Option<(Values, u32)> {
        let insts: Values =
            self.body.insts(block).take(SCAN_LIMIT + 2).filter(|&inst| !self.body.op(inst).is_terminator()).collect();
        let is_possible = insts.len() <= SCAN_LIMIT
            && !self.labelled.contains(block)
            && insts.iter().all(|&inst| is_speculatable(self.module, self.body, inst));
        // A float operation takes several cycles even where it is an instruction.
        let price = |&inst: &Value| match self.body.op(inst) {
            Op::FloatBinary(_) | Op::FCmp(_) => 3,
            Op::Cast(_) if self.body.ty(inst).is_float() || self.body.ty(self.body.operands(inst)[0]).is_float() => 3,
            _ => match cost(self.module, self.capabilities, self.body, inst) {
                0 => 0,
                price => price.max(self.words(inst)),
            },
        };
        is_possible.then(|| insts.iter().map(price).sum()).map(|total| (insts, total))
    }

    fn words(&self, value: Value) -> u32 {
        self.module.types.store_size(self.body.ty(value)).div_ceil(4).min(64) as u32
    }

    fn speculate(&mut self, insts: &[Value], block: Block) {
        for &inst in insts {
            move_before(self.body, inst, self.body.terminator(block));
            forget_context(self.body, inst);
        }
    }

    /// Turns a triangle or diamond with cheap sides into selects.
    pub(super) fn flatten(&mut self, block: Block) -> Option<()> {
        let branch = self.body.terminator(block);
        let View::Branch { condition, if_true, if_false } = self.body.view(branch) else { return None };
        let leads_to = |side: Block| match self.body.view(self.body.terminator(side)) {
            View::Jump(next) if self.edges.sole_predecessor(side).is_some() => Some(next),
            _ => None,
        };
        let (sides, join) = match (leads_to(if_true), leads_to(if_false)) {
            (Some(a), Some(b)) if a == b => ([if_true, if_false], a),
            (Some(join), _) if join == if_false => ([if_true, block], join),
            (_, Some(join)) if join == if_true => ([block, if_false], join),
            _ => return None,
        };
        let (mut insts, mut total) = (Values::new(), 0);
        for side in sides.into_iter().filter(|&side| side != block) {
            let (more, price) = self.speculation(side)?;
            insts.extend(more);
            total += price;
        }
        let inputs = |phi| sides.map(|side| self.body.incoming(phi, side).expect("an edge has a value"));
        let choices: Vec<(Value, [Value; 2])> = self.body.phis(join).map(|phi| (phi, inputs(phi))).collect();
        // Ways that each know their case of the join's switch, as after a clean-up, are better threaded past it.
        let end = self.body.terminator(join);
        let picks_case = |(phi, inputs): &(Value, [Value; 2])| {
            self.body.operands(end)[0] == *phi
                && inputs[0] != inputs[1]
                && inputs.iter().all(|&it| self.body.as_int(it).is_some())
        };
        if self.options.keep_loops && matches!(self.body.op(end), Op::Switch(_)) && choices.iter().any(picks_case) {
            return None;
        }
        total += choices.iter().filter(|(_, [a, b])| a != b).map(|&(phi, _)| self.words(phi)).sum::<u32>();
        let is_biased = self
            .module
            .branch_weights(self.body, branch)
            .is_some_and(|weights| weights[0].min(weights[1]) < weights[0].max(weights[1]) / 99);
        let may_repeat = !self.body.has_one_use(condition) || self.body.block_of(condition) != Some(block);
        let budget = match self.capabilities.has_select() {
            true => FLATTENING_BUDGET + self.branch_cost,
            false if may_repeat && self.capabilities.policies.is_empty() => SHARING_BUDGET,
            false => 0,
        };
        if total > budget || total > 0 && (!self.options.speculate_blocks || is_biased && !insts.is_empty()) {
            return None;
        }

        self.speculate(&insts, block);
        let survivor = if sides[0] == block { sides[1] } else { sides[0] };
        for (phi, [a, b]) in choices.into_iter().filter(|(_, [a, b])| a != b) {
            let chosen = Builder::before(self.module, self.body, branch).select(condition, a, b);
            let index = self.body.incoming_index(phi, survivor)?;
            self.body.set_operand(phi, index, chosen);
        }
        self.edges.fold_terminator(self.module, self.body, block, survivor);
        if let Some(other) = sides.into_iter().find(|&side| side != block && side != survivor) {
            self.edges.remove_block(self.module, self.body, other);
        }
        Some(())
    }

    /// Makes `if (a) if (b)` one branch on `a && b`, and likewise for `||`, when `b` is cheap.
    pub(super) fn fold_into_predecessor(&mut self, block: Block) -> Option<()> {
        let (body, before) =
            (&*self.body, self.edges.sole_predecessor(block).filter(|_| self.capabilities.has_select())?);
        let View::Branch { condition: second, if_true, if_false } = body.view(body.terminator(block)) else {
            return None;
        };
        let View::Branch { condition: first, if_true: a, if_false: b } = body.view(body.terminator(before)) else {
            return None;
        };
        let shared = if a == block { b } else { a };
        let (insts, total) = self.speculation(block).filter(|_| shared == if_true || shared == if_false)?;
        let agrees = body.phis(shared).all(|phi| body.incoming(phi, block) == body.incoming(phi, before));
        let is_weighted = [block, before]
            .into_iter()
            .any(|source| body.attachment(body.terminator(source), MetadataKind::PROF).is_some());
        // Two tests of one value often become one, which is worth an extra instruction.
        let tested = |condition| range_test(body, condition).map(|(value, _)| value);
        let is_related = tested(first).is_some() && tested(first) == tested(second);
        if !agrees
            || is_weighted
            || total > 1 + self.options.bonus_inst_threshold + u32::from(is_related)
            || if_true == block
            || if_false == block
        {
            return None;
        }

        self.speculate(&insts, before);
        let (is_or, inverts) = (shared == if_true, (shared == if_true) != (shared == a));
        self.replace_terminator(before, block, |builder| {
            let first = if inverts { builder.binary_constant(BinaryOp::Xor, first, 1) } else { first };
            let decided = builder.body.bool(is_or);
            let both =
                if is_or { builder.select(first, decided, second) } else { builder.select(first, second, decided) };
            builder.branch(both, if_true, if_false)
        });
        self.edges.remove_block(self.module, self.body, block);
        Some(())
    }
}
