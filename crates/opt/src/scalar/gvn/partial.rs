//! Expressions that some of the ways into their block have computed already.

use tinsmith_ir::{Block, Builder, Op, Value};

use super::Numbering;
use crate::analysis::effects;
use crate::edit::{Values, merge_promises, new_phi};

const MOST_PREDECESSORS: usize = 4;
/// How many users of an operand are searched for the expression.
const MOST_USERS: usize = 16;

impl Numbering<'_> {
    /// Replaces `inst` by a phi, if all ways into `block` but perhaps one have its value. That one then computes it.
    /// `is_certain` says that entering the block runs it.
    pub(super) fn merge_expression(&mut self, block: Block, inst: Value, is_certain: bool) -> Option<()> {
        let (body, predecessors) = (&*self.body, self.cfg.predecessors(block));
        let is_phi = |value| body.block_of(value) == Some(block) && matches!(body.op(value), Op::Phi(_));
        let is_at_hand = |&value: &Value| is_phi(value) || body.block_of(value) != Some(block);
        // What is cheaper than the register that it would take is left, and so are loops, whose counters this would double.
        let is_dear = match body.op(inst) {
            Op::Binary(_) => {
                body.operands(inst).iter().all(|&it| !body.op(it).is_constant())
                    || effects::cost(self.module, self.capabilities, body, inst) > 1
            }
            op => matches!(op, Op::FloatBinary(_)),
        };
        let is_forward =
            |&from: &Block| self.cfg.is_reachable(from) && self.cfg.rpo_index(from) < self.cfg.rpo_index(block);
        if !is_dear
            || !(2..=MOST_PREDECESSORS).contains(&predecessors.len())
            || !body.operands(inst).iter().all(is_at_hand)
            || !predecessors.iter().all(is_forward)
            || !self.capabilities.policies.is_empty()
        {
            return None;
        }
        let operands_from = |from| -> Values {
            body.operands(inst)
                .iter()
                .map(|&it| if is_phi(it) { body.incoming(it, from).unwrap_or(it) } else { it })
                .collect()
        };
        let available = |from: Block| {
            let operands = operands_from(from);
            let is_same = |&user: &Value| {
                let is_commutative = matches!(body.op(inst), Op::Binary(op) if op.is_commutative());
                body.op(user) == body.op(inst)
                    && (body.operands(user) == &operands[..]
                        || is_commutative && body.operands(user).iter().eq(operands.iter().rev()))
                    && body.block_of(user).is_some_and(|home| self.dominators.dominates(home, from))
            };
            body.users(*operands.iter().find(|&&it| !body.op(it).is_constant())?).take(MOST_USERS).find(is_same)
        };
        let inputs: Vec<_> =
            predecessors.iter().map(|&from| (from, available(from).ok_or_else(|| operands_from(from)))).collect();
        let mut missing = inputs.iter().filter(|input| input.1.is_err());
        let can_compute = |from| {
            matches!(body.op(body.terminator(from)), Op::Jump(_))
                && (is_certain || effects::is_speculatable(self.module, body, inst))
        };
        if !missing.next().is_none_or(|&(from, _)| missing.next().is_none() && can_compute(from)) {
            return None;
        }

        let (op, ty) = (body.op(inst), body.ty(inst));
        let phi = new_phi(self.body, block, ty);
        for (from, input) in inputs {
            let value = input.unwrap_or_else(|operands| {
                let end = self.body.terminator(from);
                let copy = Builder::before(self.module, self.body, end).insert(op, ty, &operands);
                self.body.set_flags(copy, self.body.flags(inst));
                copy
            });
            merge_promises(self.body, value, inst);
            self.body.add_incoming(phi, value, from);
        }
        self.body.replace(inst, phi);
        Some(())
    }
}
