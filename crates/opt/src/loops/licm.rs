//! `licm`: moves what a loop does not change out of it, and keeps memory that it updates in a register.

use rustc_hash::FxHashSet;
use tinsmith_ir::{Attr, Body, Builder, Flags, FloatOp, MetadataKind, Module, Op, Value, View};
use tinsmith_pass::ir::LoopUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::Shape;
use crate::analysis::address::Base;
use crate::analysis::alias::{Aliases, Location};
use crate::analysis::effects;
use crate::analysis::scopes::{self, Scoping};
use crate::edit::edges::can_retarget;
use crate::edit::{Values, forget_context, insertion_point, move_before, new_slot};
use crate::scalar::reciprocals::multiply_by_reciprocal;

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
    wants_speed: bool,
}

pub fn run(unit: &mut LoopUnit<'_>, run: &Run) -> PassResult {
    let Some(shape) = Shape::of(unit) else { return Ok(Preserved::ALL) };
    let mut aliases = Aliases::new(&unit.function);
    let (module, function, body) = (unit.function.module, unit.function.function(), &mut *unit.function.body);
    let certain = shape.certain_insts(module, body).into_iter().collect();
    let repeated = scopes::declared_among(module, body, shape.insts(body));
    let has_repeated_scopes = !repeated.is_empty();
    aliases.repeat_scopes(repeated);
    let wants_speed = !function.optimizes_for_size() && unit.function.capabilities.policies.is_empty();
    let mut mover = Mover { module, body, shape, aliases, certain, has_repeated_scopes, wants_speed };
    let inverted = mover.invert_divisors();
    let hoisted = inverted + mover.hoist(function.attributes.has(Attr::MinSize));
    let promoted = mover.promote().unwrap_or(0);
    run.count("licm", "instructions hoisted", hoisted);
    run.count("licm", "locations promoted", promoted);
    Ok(Preserved::CFG.if_changed(hoisted + promoted > 0))
}

impl Mover<'_> {
    /// Turns each division by an invariant into a product with its reciprocal, where the flags allow that.
    fn invert_divisors(&mut self) -> usize {
        let body = &*self.body;
        let is_wanted = |&inst: &Value| {
            matches!(body.view(inst), View::FloatBinary { op: FloatOp::Div, lhs, rhs }
                if body.flags(inst).contains(Flags::ARCP) && self.shape.is_invariant(body, rhs) && !self.shape.is_invariant(body, lhs))
        };
        let divisions: Values = self.shape.insts(body).filter(|_| self.wants_speed).filter(is_wanted).collect();
        divisions.iter().filter_map(|&inst| multiply_by_reciprocal(self.module, self.body, inst, inst)).count()
    }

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
        if accesses.len() > ACCESS_LIMIT {
            return None;
        }
        let can_sink = shape.insts(self.body).all(|inst| effects::always_continues(module, self.body, inst))
            && shape.exit_blocks().len() <= 3
            && shape.exits.iter().all(|&(from, _)| can_retarget(self.body, from));
        Some(accesses.iter().filter(|&&store| self.promote_location(store, &accesses, can_sink).is_some()).count())
    }

    /// Where the stores cannot wait until the loop ends, they stay, and only the loads go.
    fn promote_location(&mut self, store: Value, accesses: &[Value], can_sink: bool) -> Option<()> {
        let (module, body) = (self.module, &*self.body);
        let View::Store { value, address, access } = body.view(store) else { return None };
        if !self.shape.is_invariant(body, address) || crate::edit::promote::is_promotable(body, address) {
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
        if !members.contains(&store) || others.iter().any(|&other| self.aliases.may_write(body, other, &location)) {
            return None;
        }
        let (loads, stores): (Values, Values) =
            members.iter().copied().partition(|&it| matches!(body.op(it), Op::Load(_)));
        // The first member that is sure to run vouches for the address and its alignment.
        let certain = members.iter().copied().find(|member| self.certain.contains(member));
        let witness = certain.or(loads.iter().copied().find(|&load| effects::is_speculatable(module, body, load)))?;
        let access = if let Op::Load(own) | Op::Store(own) = body.op(witness) { own } else { access };
        // Storing at the exits is only harmless if the loop was sure to store anyway, or nobody else can see it.
        let object = location.address.base;
        let is_slot = matches!(object, Base::Value(slot) if matches!(body.op(slot), Op::Alloca(..)));
        let is_harmless = stores.iter().any(|store| self.certain.contains(store))
            || (is_slot && self.aliases.is_private_at(body, object, store));
        let sinks =
            can_sink && is_harmless && !others.iter().any(|&other| self.aliases.may_read(body, other, &location));
        // In a large loop the register is worth more than a load that seldom runs.
        if !sinks && (loads.is_empty() || self.shape.blocks.len() > SMALL_LOOP / 2 || !self.wants_speed) {
            return None;
        }

        let align_of = |&member: &Value| match body.op(member) {
            Op::Load(access) | Op::Store(access) => access.align,
            _ => unreachable!("members are loads and stores"),
        };
        let strictest = members.iter().map(align_of).max()?;
        let (slot, entry) = (new_slot(module, self.body, ty, strictest), self.body.terminator(self.shape.preheader));
        for member in members {
            let (last, value) = (self.body.operands(member).len() - 1, self.body.operands(member)[0]);
            if sinks || loads.contains(&member) {
                self.body.set_operand(member, last, slot);
            } else {
                Builder::before(module, self.body, member).store(value, slot, access.align);
            }
        }
        let exits = self.shape.exit_blocks().into_iter().filter(|_| sinks);
        let exits: Vec<_> = exits.map(|exit| (insertion_point(self.body, exit), slot, address)).collect();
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
