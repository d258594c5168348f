//! Rules for `invoke` and `landingpad`: an edge or a pad that does nothing goes, and pads that do the same become one.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};
use tinsmith_ir::{Attr, Block, Body, Builder, Op, Value, View};

use super::Simplifier;
use crate::analysis::effects;
use crate::edit::edges::drop_incoming;
use crate::edit::pads::{invoke_to_call, landing_pad, mark_nounwind, may_throw, set_clauses, stops_everything};
use crate::edit::promote::block_of_use;
use crate::edit::{Values, merge_promises, same_operation};

/// How many instructions are followed from a pad, or compared with those of another.
const LONGEST_PAD: usize = 48;

/// What a pad comes to if it has no effect.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Resumes,
    Unreachable,
}

/// What a value is of the exception that a pad has received.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Piece {
    /// One member of the pair.
    Member(u32),
    /// A pair, with a bit for each member that is the exception's.
    Pair(u32),
}

const WHOLE: Piece = Piece::Pair(0b11);

impl Simplifier<'_> {
    /// Drops an edge of the `invoke` that ends `block`, if that is never taken.
    pub(super) fn simplify_invoke(&mut self, block: Block) -> Option<()> {
        let (body, invoke) = (&*self.body, self.body.terminator(block));
        let View::Invoke { call, normal, .. } = body.view(invoke) else { return None };
        if !may_throw(self.module, body, call) {
            self.make_call(block);
        } else if call.has(self.module, Attr::NoReturn) && !self.is_dead_end(normal) {
            self.edges.detach(self.body, block);
            drop_incoming(self.body, block, normal);
            let poison = (!self.body.is_unused(invoke)).then(|| self.body.poison(self.body.ty(invoke)));
            poison.into_iter().for_each(|poison| self.body.replace_uses(invoke, poison));
            let dead_end = self.body.add_block_after(block);
            Builder::at_end(self.module, self.body, dead_end).unreachable();
            self.body.targets_mut(invoke)[0] = dead_end;
            self.edges.attach(self.body, block);
        } else {
            return None;
        }
        Some(())
    }

    fn make_call(&mut self, block: Block) -> Value {
        self.edges.detach(self.body, block);
        let call = invoke_to_call(self.module, self.body, block);
        self.edges.attach(self.body, block);
        call
    }

    /// Applies one rule to `block`, if it is a pad.
    pub(super) fn simplify_pad(&mut self, block: Block) -> Option<()> {
        let pad = landing_pad(self.body, block)?;
        let (clauses, cleanup) =
            (Values::from_slice(self.body.operands(pad)), self.body.op(pad) == Op::LandingPad { cleanup: true });
        if set_clauses(self.module, self.body, pad, &clauses, cleanup) {
            return Some(());
        }
        // A clause stops the search for a handler, which shows even if the pad then does nothing.
        let is_always_entered = cleanup || clauses.iter().any(|&it| stops_everything(self.module, self.body, it));
        let ending = match self.idle_ending(block, pad) {
            Some(Ending::Resumes) if !clauses.is_empty() => None,
            ending => ending,
        };
        let Some(ending) = ending else { return self.merge_pad(block) };
        for from in self.edges.distinct_predecessors(block) {
            let call = self.make_call(from);
            if ending == Ending::Unreachable && is_always_entered {
                mark_nounwind(self.body, call);
            }
        }
        Some(())
    }

    /// How the code from `pad` on ends, if it gets there by jumps and with no effect.
    fn idle_ending(&self, mut block: Block, pad: Value) -> Option<Ending> {
        let body = &*self.body;
        let (mut pieces, mut inst) = (FxHashMap::from_iter([(pad, WHOLE)]), body.next_inst(pad)?);
        for _ in 0..LONGEST_PAD {
            let piece = match body.view(inst) {
                View::Unreachable => return Some(Ending::Unreachable),
                View::Resume(value) => return (pieces.get(&value) == Some(&WHOLE)).then_some(Ending::Resumes),
                View::Jump(next) if !self.loop_headers.contains(next) => {
                    let passed = |phi| Some((phi, *pieces.get(&body.incoming(phi, block)?)?));
                    let passed: Vec<_> = body.phis(next).filter_map(passed).collect();
                    pieces.extend(passed);
                    (block, inst) = (next, crate::edit::insertion_point(body, next));
                    continue;
                }
                View::ExtractValue { aggregate, path: &[index @ 0..2] } => {
                    let has_member =
                        matches!(pieces.get(&aggregate), Some(Piece::Pair(bits)) if bits >> index & 1 == 1);
                    has_member.then_some(Piece::Member(index))
                }
                View::InsertValue { aggregate, value, path: &[index @ 0..2] } => {
                    let others =
                        if let Some(&Piece::Pair(bits)) = pieces.get(&aggregate) { bits & !(1 << index) } else { 0 };
                    Some(Piece::Pair(others | u32::from(pieces.get(&value) == Some(&Piece::Member(index))) << index))
                }
                _ if effects::lifetime_object(body, inst).is_some()
                    || effects::is_removable(self.module, body, inst) =>
                {
                    None
                }
                _ => return None,
            };
            pieces.extend(piece.map(|piece| (inst, piece)));
            inst = body.next_inst(inst)?;
        }
        None
    }

    /// Sends the invokes of the pad `block` to an earlier one that does the same.
    fn merge_pad(&mut self, block: Block) -> Option<()> {
        let key = hash_of_pad(self.body, block)?;
        let other = self.pads.insert(key, block).filter(|&other| other != block && self.body.contains_block(other))?;
        let (body, mut twins) = (&*self.body, FxHashMap::default());
        if self.edges.predecessors(other).is_empty() || hash_of_pad(body, other) != Some(key) {
            return None;
        }
        let agree = |twins: &FxHashMap<Value, Value>, ours: Value, theirs: Value| {
            twins.get(&ours).copied().unwrap_or(ours) == theirs
                || body.op(ours).is_constant() && body.to_constant(ours) == body.to_constant(theirs)
        };
        for (ours, theirs) in body.insts(block).zip(body.insts(other)) {
            let is_same = match (body.view(ours), body.view(theirs)) {
                (View::Jump(first), View::Jump(second)) => first == second,
                _ => same_operation(body, ours, theirs),
            };
            let mut operands = body.operands(ours).iter().zip(body.operands(theirs));
            let stays_inside = |inst, home| body.uses(inst).all(|site| block_of_use(body, site) == home);
            if !is_same
                || !(body.op(ours).is_terminator()
                    || matches!(body.op(ours), Op::LandingPad { .. })
                    || super::common::is_mergeable(self.module, body, ours))
                || !operands.all(|(&first, &second)| agree(&twins, first, second))
                || !stays_inside(ours, block)
                || !stays_inside(theirs, other)
            {
                return None;
            }
            twins.insert(ours, theirs);
        }
        let feed_alike =
            |phi| body.incoming(phi, block).zip(body.incoming(phi, other)).is_some_and(|(a, b)| agree(&twins, a, b));
        if !body.successors(block).iter().flat_map(|&next| body.phis(next)).all(feed_alike) {
            return None;
        }
        for (ours, theirs) in self.body.insts(block).zip(self.body.insts(other)).collect::<Vec<_>>() {
            merge_promises(self.body, theirs, ours);
            // What the records say is true only of the invokes that came here before.
            self.body.retain_debug_records(theirs, |_| false);
        }
        for from in self.edges.distinct_predecessors(block) {
            self.edges.redirect(self.body, from, block, other, |_, _| unreachable!("the pad has no phis"));
        }
        self.pads.insert(key, other);
        Some(())
    }
}

/// A hash that is the same for pads that could be merged: short ones without phis, that end in a jump or go nowhere.
fn hash_of_pad(body: &Body, block: Block) -> Option<u64> {
    let ends_simply = matches!(body.op(body.terminator(block)), Op::Jump(_) | Op::Resume | Op::Unreachable);
    if !ends_simply || body.phis(block).next().is_some() || body.insts(block).nth(LONGEST_PAD).is_some() {
        return None;
    }
    let mut hasher = FxHasher::default();
    for inst in body.insts(block) {
        (body.op(inst).mnemonic(), body.targets(inst)).hash(&mut hasher);
        for &operand in body.operands(inst).iter().filter(|&&operand| body.block_of(operand) != Some(block)) {
            match body.to_constant(operand) {
                Some(constant) => constant.hash(&mut hasher),
                None => operand.hash(&mut hasher),
            }
        }
    }
    for phi in body.successors(block).iter().flat_map(|&next| body.phis(next)) {
        body.incoming(phi, block).filter(|&input| body.block_of(input) != Some(block)).hash(&mut hasher);
    }
    Some(hasher.finish())
}
