//! `licm`: moves what a loop does not change out of it, and keeps memory that it updates in a register.

use rustc_hash::FxHashSet;
use tinsmith_ir::{Attr, Body, Builder, MetadataKind, Module, Op, Value, View};
use tinsmith_pass::ir::LoopUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::Shape;
use crate::analysis::alias::{Aliases, Location};
use crate::analysis::effects;
use crate::analysis::scopes::{self, Scoping};
use crate::edit::edges::can_retarget;
use crate::edit::{Values, forget_context, insertion_point, move_before, new_slot};

/// Each load is compared with each write, so memory is left alone in loops with more accesses than this.
const ACCESS_LIMIT: usize = 250;
/// In a loop with more blocks most are seldom run, and values hoisted from them would only crowd the registers.
const SMALL_LOOP: usize = 24;

struct Mover<'a> {
    module: &'a Module,
    body: &'a mut Body,
    shape: Shape,
    aliases: Aliases<'a>,
    certain: FxHashSet<Value>,
    /// Whether the loop declares alias scopes.
    has_repeated_scopes: bool,
}

pub fn run(unit: &mut LoopUnit<'_>, run: &Run) -> PassResult {
    let Some(shape) = Shape::of(unit) else { return Ok(Preserved::ALL) };
    let mut aliases = Aliases::new(&unit.function);
    let (module, function, body) = (unit.function.module, unit.function.function(), &mut *unit.function.body);
    let certain = shape.certain_insts(module, body).into_iter().collect();
    let repeated = scopes::declared_among(module, body, shape.insts(body));
    let has_repeated_scopes = !repeated.is_empty();
    aliases.repeat_scopes(repeated);
    let mut mover = Mover { module, body, shape, aliases, certain, has_repeated_scopes };
    let hoisted = mover.hoist(function.attributes.has(Attr::MinSize));
    let promoted = mover.promote().unwrap_or(0);
    run.count("licm", "instructions hoisted", hoisted);
    run.count("licm", "locations promoted", promoted);
    Ok(Preserved::CFG.if_changed(hoisted + promoted > 0))
}

impl Mover<'_> {
    fn hoist(&mut self, saves_size: bool) -> usize {
        let (module, shape) = (self.module, &self.shape);
        let writes: Vec<Value> =
            shape.insts(self.body).filter(|&inst| effects::writes(module, self.body, inst)).collect();
        let blocks = if shape.blocks.len() <= SMALL_LOOP && !saves_size {
            shape.blocks.clone()
        } else {
            shape.spine(self.body).to_vec()
        };
        let mut hoisted = 0;
        for inst in blocks.into_iter().flat_map(|block| self.body.insts(block)).collect::<Vec<_>>() {
            let body = &*self.body;
            if !body.operands(inst).iter().all(|&operand| shape.is_invariant(body, operand)) {
                continue;
            }
            let is_unchanged = match body.op(inst) {
                Op::Load(access) if access.is_plain() && writes.len() <= ACCESS_LIMIT => {
                    Location::of(module, body, inst).is_some_and(|location| {
                        let location = Location { is_across_cycles: true, ..location.scoped_as(body, inst) };
                        writes.iter().all(|&write| !self.aliases.may_write(body, write, &location))
                    })
                }
                _ => effects::is_computation(module, body, inst),
            };
            let is_certain = self.certain.contains(&inst);
            if is_unchanged && (is_certain || effects::is_speculatable(module, body, inst)) {
                move_before(self.body, inst, self.body.terminator(shape.preheader));
                if !is_certain {
                    forget_context(self.body, inst);
                } else if self.has_repeated_scopes {
                    crate::edit::scopes::forget(self.body, inst);
                }
                hoisted += 1;
            }
        }
        hoisted
    }

    /// Redirects the accesses of each location that only they touch to a new slot, which `sroa` then promotes.
    fn promote(&mut self) -> Option<usize> {
        let (module, shape) = (self.module, &self.shape);
        let accesses: Vec<Value> = shape
            .insts(self.body)
            .filter(|&inst| effects::reads(module, self.body, inst) || effects::writes(module, self.body, inst))
            .collect();
        let runs_to_an_exit = shape.insts(self.body).all(|inst| effects::always_continues(module, self.body, inst));
        if accesses.len() > ACCESS_LIMIT
            || !runs_to_an_exit
            || shape.exit_blocks().len() > 3
            || !shape.exits.iter().all(|&(from, _)| can_retarget(self.body, from))
        {
            return None;
        }
        Some(accesses.iter().filter(|&&store| self.promote_location(store, &accesses).is_some()).count())
    }

    fn promote_location(&mut self, store: Value, accesses: &[Value]) -> Option<()> {
        let (module, body) = (self.module, &*self.body);
        let View::Store { value, address, access } = body.view(store) else { return None };
        // Storing at the exits is only harmless if the loop was sure to store anyway.
        if !self.certain.contains(&store)
            || !self.shape.is_invariant(body, address)
            || crate::edit::promote::is_promotable(body, address)
        {
            return None;
        }
        let (ty, location) = (body.ty(value), Location::of(module, body, store)?);
        let is_member = |&inst: &Value| match body.view(inst) {
            View::Load { address: other, access } => other == address && access.is_plain() && body.ty(inst) == ty,
            View::Store { value, address: other, access } => {
                other == address && access.is_plain() && body.ty(value) == ty
            }
            _ => false,
        };
        let (members, others): (Values, Values) = accesses.iter().copied().partition(is_member);
        let agree = members.iter().all(|&member| body.attachment(member, MetadataKind::TBAA) == location.tag);
        let scoping =
            Some(Scoping::of(body, store)).filter(|&it| members.iter().all(|&member| Scoping::of(body, member) == it));
        let (tag, scoping) = (location.tag.filter(|_| agree), scoping.unwrap_or_default());
        let location = Location { tag, scoping, is_across_cycles: true, ..location };
        if !members.contains(&store)
            || others.iter().any(|&other| {
                self.aliases.may_read(body, other, &location) || self.aliases.may_write(body, other, &location)
            })
        {
            return None;
        }

        let align_of = |&member: &Value| match body.op(member) {
            Op::Load(access) | Op::Store(access) => access.align,
            _ => unreachable!("members are loads and stores"),
        };
        let strictest = members.iter().map(align_of).max()?;
        let (slot, entry) = (new_slot(module, self.body, ty, strictest), self.body.terminator(self.shape.preheader));
        members.iter().for_each(|&member| self.body.set_operand(member, self.body.operands(member).len() - 1, slot));
        let exits = self
            .shape
            .exit_blocks()
            .into_iter()
            .map(|exit| (insertion_point(self.body, exit), slot, address))
            .collect::<Vec<_>>();
        for (anchor, from, to) in [(entry, address, slot)].into_iter().chain(exits) {
            let mut builder = Builder::before(module, self.body, anchor);
            let load = builder.load(ty, from, access.align);
            let store = builder.store(load, to, access.align);
            if let Some(node) = location.tag {
                self.body.attach(
                    if from == address { load } else { store },
                    tinsmith_ir::Attachment { kind: MetadataKind::TBAA, node },
                );
            }
        }
        Some(())
    }
}
