//! Rules that keep one copy of what several blocks do.

use smallvec::SmallVec;
use tinsmith_ir::model::Policies;
use tinsmith_ir::{Attr, Block, Body, Module, Op, TailKind, Value, View};

use super::Simplifier;
use crate::analysis::address::{Address, Base};
use crate::analysis::effects::lifetime_object;
use crate::edit::edges::Blocks;
use crate::edit::{Values, insertion_point, merge_promises, move_before, new_phi, same_expression, same_operation};

/// Joins of more blocks than this are not searched for common endings.
const PREDECESSOR_LIMIT: usize = 32;

pub(super) fn is_mergeable(module: &Module, body: &Body, inst: Value) -> bool {
    match body.view(inst) {
        View::Phi { .. } | View::Alloca { .. } | View::LandingPad { .. } => false,
        View::Call(call) => {
            call.tail != Some(TailKind::MustTail)
                && ![Attr::NoMerge, Attr::Convergent, Attr::ReturnsTwice].into_iter().any(|attr| call.has(module, attr))
        }
        _ => !body.op(inst).is_terminator(),
    }
}

/// Whether operand `index` of `inst` can be a phi without breaking a rule or hiding something valuable.
fn may_vary(body: &Body, inst: Value, index: usize) -> bool {
    let operand = body.op(body.operands(inst)[index]);
    match body.view(inst) {
        View::Call(call) => {
            (1..=call.args.len()).contains(&index)
                && !call.arg(index - 1).has(Attr::SwiftError)
                && (call.direct.is_some() || !body.op(call.callee).is_constant())
                && (call.intrinsic.is_none() || !operand.is_constant() && lifetime_object(body, inst).is_none())
        }
        View::Load { .. } => false,
        View::Store { .. } => index == 0,
        View::Gep { .. } | View::Binary { .. } | View::ICmp { .. } => {
            !operand.is_constant() && !matches!(operand, Op::Alloca(..))
        }
        _ => true,
    }
}

impl Simplifier<'_> {
    /// Moves an instruction that starts every successor of `block` before its terminator.
    pub(super) fn hoist_common(&mut self, block: Block) -> Option<()> {
        let (body, terminator) = (&*self.body, self.body.terminator(block));
        if !self.options.hoist_common_insts {
            return None;
        }
        let first = |&to: &Block| {
            self.edges
                .sole_predecessor(to)
                .filter(|_| to != block && !self.labelled.contains(to))
                .and_then(|_| body.insts(to).next())
        };
        let leader = first(&body.targets(terminator)[0]).filter(|&inst| is_mergeable(self.module, body, inst))?;
        let copies: Values = body.targets(terminator)[1..]
            .iter()
            .map(|to| first(to).filter(|&copy| same_expression(body, leader, copy)))
            .collect::<Option<_>>()?;
        move_before(self.body, leader, terminator);
        self.merge_copies(leader, &copies);
        Some(())
    }

    fn merge_copies(&mut self, leader: Value, copies: &[Value]) {
        for &copy in copies {
            merge_promises(self.body, leader, copy);
            self.body.replace(copy, leader);
        }
    }

    /// Moves an instruction that ends several predecessors of `block` after them, if that needs at most one new phi.
    pub(super) fn sink_common(&mut self, block: Block) -> Option<()> {
        let (body, predecessors) = (&*self.body, self.edges.predecessors(block));
        if !self.options.sink_common_insts
            || !(2..=PREDECESSOR_LIMIT).contains(&predecessors.len())
            || self.loop_headers.contains(block)
        {
            return None;
        }
        let last = |&from: &Block| {
            let jump = Some(body.terminator(from)).filter(|&jump| matches!(body.op(jump), Op::Jump(_)))?;
            Some((from, body.previous_inst(jump).filter(|&inst| self.may_sink(inst))?))
        };
        let endings: SmallVec<[(Block, Value); 4]> = predecessors.iter().filter_map(last).collect();
        let (group, varying) = endings.iter().find_map(|&(_, leader)| self.sinkable_group(block, &endings, leader))?;

        let (sources, insts): (Blocks, Values) = group.into_iter().unzip();
        let home = if sources.len() == predecessors.len() {
            block
        } else {
            self.edges.split(self.module, self.body, block, &sources)
        };
        let leader = insts[0];
        if let Some(index) = varying {
            let phi = new_phi(self.body, home, self.body.ty(self.body.operands(leader)[index]));
            sources
                .iter()
                .zip(&insts)
                .for_each(|(&from, &inst)| self.body.add_incoming(phi, self.body.operands(inst)[index], from));
            self.body.set_operand(leader, index, phi);
        }
        let merged = self.body.users(leader).next();
        move_before(self.body, leader, insertion_point(self.body, home));
        merged.into_iter().for_each(|phi| self.body.replace(phi, leader));
        self.merge_copies(leader, &insts[1..]);
        while home != block && self.sink_common(home).is_some() {}
        Some(())
    }

    /// Where accesses must stay apart, only stores to one place sink, if all paths surely see one kind of pointer there.
    fn may_sink(&self, inst: Value) -> bool {
        let body = &*self.body;
        let is_of_one_kind = |pointer| match Address::of(self.module, body, pointer).base {
            Base::Value(base) => matches!(body.op(base), Op::Alloca(..)),
            base => base != Base::Null,
        };
        is_mergeable(self.module, body, inst)
            && (!self.capabilities.requires(Policies::SEPARATE_ACCESSES)
                || crate::analysis::effects::is_marker(body, inst)
                || matches!(body.view(inst), View::Store { address, .. } if is_of_one_kind(address)))
    }

    /// The endings that can be merged with `leader`, and the operand in which they differ.
    #[expect(clippy::type_complexity, reason = "used in one place")]
    fn sinkable_group(
        &self,
        block: Block,
        endings: &[(Block, Value)],
        leader: Value,
    ) -> Option<(SmallVec<[(Block, Value); 4]>, Option<usize>)> {
        let body = &*self.body;
        // Results must go nowhere, or only into one phi of the join.
        let destination = |inst| {
            if body.is_unused(inst) {
                Some(None)
            } else {
                body.users(inst)
                    .next()
                    .filter(|&phi| {
                        body.has_one_use(inst)
                            && body.block_of(phi) == Some(block)
                            && matches!(body.op(phi), Op::Phi(_))
                    })
                    .map(Some)
            }
        };
        let (wanted, mut varying) = (destination(leader)?, None);
        let fits = |&&(_, inst): &&(Block, Value)| {
            if destination(inst) != Some(wanted) || !same_operation(body, leader, inst) {
                return false;
            }
            let mut differences = (0..body.operands(inst).len())
                .filter(|&index| body.operands(inst)[index] != body.operands(leader)[index]);
            match (differences.next(), differences.next()) {
                (None, _) => true,
                (Some(index), None) => {
                    body.ty(body.operands(inst)[index]) == body.ty(body.operands(leader)[index])
                        && may_vary(body, leader, index)
                        && may_vary(body, inst, index)
                        && *varying.get_or_insert(index) == index
                }
                _ => false,
            }
        };
        let group: SmallVec<[(Block, Value); 4]> = endings.iter().filter(fits).copied().collect();
        // A new block costs a jump, which only a call or a store is worth.
        let is_worthwhile = group.len() == self.edges.predecessors(block).len()
            || matches!(body.op(leader), Op::Call(_) | Op::Store(_))
                && !crate::analysis::effects::is_marker(body, leader);
        (group.len() > 1 && is_worthwhile).then_some((group, varying))
    }
}
