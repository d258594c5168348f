//! Rules that remove edges and blocks without moving any computation.

use tinsmith_ir::{Attr, Block, Builder, ConstantKind, Intrinsic, Op, Type, Value, View};

use super::Simplifier;
use crate::edit::edges::{Blocks, absorb, can_retarget, drop_incoming};
use crate::edit::{Values, erase};

impl Simplifier<'_> {
    /// Whether reaching `block` is undefined.
    pub(super) fn is_dead_end(&self, block: Block) -> bool {
        self.body
            .insts(block)
            .find(|&inst| !matches!(self.body.op(inst), Op::Phi(_)))
            .is_some_and(|first| matches!(self.body.op(first), Op::Unreachable))
    }

    /// Ends `block` after the first call that does not return.
    pub(super) fn cut_at_dead_end(&mut self, block: Block) -> bool {
        let (module, body) = (self.module, &*self.body);
        let stops = |inst| match body.view(inst) {
            View::Call(call) if call.intrinsic == Some(Intrinsic::Assume) => body.as_int(call.args[0]) == Some(0),
            View::Call(call) => call.has(module, Attr::NoReturn) && call.tail != Some(tinsmith_ir::TailKind::MustTail),
            _ => false,
        };
        let next = body.insts(block).find(|&inst| stops(inst)).and_then(|last| body.next_inst(last));
        let Some(first_dead) = next.filter(|&next| !matches!(body.op(next), Op::Unreachable)) else { return false };
        let tail = self.body.add_block_after(block);
        self.edges.detach(self.body, block);
        Blocks::from_slice(self.body.successors(block)).into_iter().for_each(|to| drop_incoming(self.body, block, to));
        self.body.move_tail(first_dead, tail);
        Builder::at_end(module, self.body, block).unreachable();
        crate::edit::edges::remove_blocks(module, self.body, &[tail]);
        true
    }

    /// Turns a terminator that can only go one way into a jump.
    pub(super) fn fold_terminator(&mut self, block: Block) -> Option<()> {
        let (body, terminator) = (&*self.body, self.body.terminator(block));
        let is_undefined = |value| matches!(body.op(value), Op::Undef | Op::Poison);
        let target = match body.view(terminator) {
            View::Branch { condition, if_true, if_false } => match body.as_int(condition) {
                Some(0) => if_false,
                Some(_) => if_true,
                None if if_true == if_false || is_undefined(condition) || self.is_dead_end(if_true) => if_false,
                None => self.is_dead_end(if_false).then_some(if_true)?,
            },
            View::Switch { value, default, cases, targets }
                if body.as_int(value).is_some() || is_undefined(value) || targets.iter().all(|&to| to == default) =>
            {
                cases.iter().position(|&case| case == value).map_or(default, |case| targets[case])
            }
            View::IndirectBr { address, targets } => match body.to_constant(address)?.kind {
                ConstantKind::BlockAddress { label, .. } => {
                    *body.labels().get(label as usize).filter(|target| targets.contains(target))?
                }
                _ => return None,
            },
            View::Invoke { .. } => return self.simplify_invoke(block),
            _ => return None,
        };
        self.edges.fold_terminator(self.module, self.body, block, target);
        Some(())
    }

    /// Appends the block that `block` jumps to, if nothing else leads there.
    pub(super) fn absorb_successor(&mut self, block: Block) -> Option<()> {
        let next = self.body.successors(block)[0];
        if next == block || self.edges.sole_predecessor(next).is_none() || self.labelled.contains(next) {
            return None;
        }
        self.edges.detach(self.body, block);
        self.edges.detach(self.body, next);
        absorb(self.body, block, next);
        self.edges.attach(self.body, block);
        Some(())
    }

    /// Sends the predecessors of a block that holds only phis and a jump straight to its successor.
    pub(super) fn bypass(&mut self, block: Block) -> Option<()> {
        let (body, jump) = (&*self.body, self.body.terminator(block));
        let next = body.targets(jump)[0];
        let is_empty = body.previous_inst(jump).is_none_or(|last| matches!(body.op(last), Op::Phi(_)));
        if !is_empty || next == block || block == body.entry() || self.labelled.contains(block) {
            return None;
        }
        let sources = self.edges.distinct_predecessors(block);
        // Merging ways into a loop header would only have to be undone for the loop passes.
        if self.options.keep_loops
            && sources.len() > 1
            && (self.loop_headers.contains(next) || self.loop_headers.contains(block))
        {
            return None;
        }
        let feeds_next = |site: tinsmith_ir::Use| {
            body.block_of(site.user) == Some(next)
                && body.targets(site.user).get(site.index) == Some(&block)
                && matches!(body.op(site.user), Op::Phi(_))
        };
        if !body.phis(block).all(|phi| body.uses(phi).all(feeds_next)) {
            return None;
        }
        let through = move |body: &tinsmith_ir::Body, phi, from| {
            let input = body.incoming(phi, block).expect("an edge has a value");
            if body.block_of(input) == Some(block) {
                body.incoming(input, from).expect("an edge has a value")
            } else {
                input
            }
        };
        let can_move = |&from: &Block| {
            let is_shared = || body.phis(next).next().is_some() && self.edges.connects(body, from, next);
            can_retarget(body, from)
                && !(self.options.keep_loops && self.latches.would_clash(body, from, next))
                && (!is_shared()
                    || body.phis(next).all(|phi| body.incoming(phi, from) == Some(through(body, phi, from))))
        };
        if !sources.iter().all(can_move) {
            return None;
        }
        self.latches.redirect(block, next);
        for from in sources.into_iter().rev() {
            self.edges.redirect(self.body, from, block, next, |body, phi| through(body, phi, from));
        }
        self.edges.remove_block(self.module, self.body, block);
        Some(())
    }

    /// Replaces the terminator of `block` with what `build` emits. The phis of successors that stay keep their values;
    /// those of new successors get what they have from `like`.
    pub(super) fn replace_terminator(
        &mut self,
        block: Block,
        like: Block,
        build: impl FnOnce(&mut Builder<'_>) -> Value,
    ) -> Value {
        let old = self.body.terminator(block);
        self.edges.detach(self.body, block);
        let new = build(&mut Builder::before(self.module, self.body, old));
        debug_assert_eq!(self.body.ty(new), Type::VOID);
        let mut balance = rustc_hash::FxHashMap::<Block, isize>::default();
        self.body.targets(old).iter().for_each(|&to| *balance.entry(to).or_default() -= 1);
        self.body.targets(new).iter().for_each(|&to| *balance.entry(to).or_default() += 1);
        for to in [self.body.targets(old), self.body.targets(new)].concat() {
            let change = balance.remove(&to).unwrap_or_default();
            (change..0).for_each(|_| drop_incoming(self.body, block, to));
            for phi in self.body.phis(to).filter(|_| change > 0).collect::<Values>() {
                let input = self
                    .body
                    .incoming(phi, block)
                    .or_else(|| self.body.incoming(phi, like))
                    .expect("an edge has a value");
                (0..change).for_each(|_| self.body.add_incoming(phi, input, block));
            }
        }
        self.body.move_debug_records(old, Some(new));
        erase(self.module, self.body, old);
        self.edges.attach(self.body, block);
        new
    }
}
