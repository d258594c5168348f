//! `argpromotion`: a small object that a private function gets by pointer travels in registers instead.
//!
//! The fields that the function needs become parameters, and those that it writes become results. The function works
//! on a slot of its own and each caller loads and stores around the call, so `sroa` must follow on both sides.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use tinsmith_ir::{
    Align, Attr, AttributeSet, Block, Body, Builder, Flags, GlobalId, Intrinsic, Module, Op, Type, TypeAttr, Value,
    View,
};
use tinsmith_pass::ir::ModuleUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::accesses::{self, Access, Field};
use super::signature::{self, returns};
use super::{References, drop_tail_mark, edit_body, has_verifier, load_bodies};
use crate::analysis::address::{Address, Base, is_static_alloca};
use crate::analysis::alias::pointer_uses;
use crate::analysis::effects::{self, BulkAccess, lifetime_object};
use crate::analysis::size::words;
use crate::edit::{Values, insertion_point, is_whole_bytes, new_slot};

/// The most words of arguments that a function may come to have.
const ARGUMENT_WORDS: u64 = 6;
/// Likewise of results.
const RESULT_WORDS: u64 = 4;
/// The most fields of one object.
const FIELD_LIMIT: usize = 4;
/// How far before a call the start of a slot's life is sought.
const LOOK_BACK: usize = 16;
/// The attributes that choose a subtarget. Two that differ may not pass floats in the same registers.
const SUBTARGET: [&str; 3] = ["target-cpu", "target-features", "use-soft-float"];

/// A field of an object that is promoted.
struct Part {
    offset: u64,
    ty: Type,
    is_passed: bool,
    is_returned: bool,
}

/// A parameter that is promoted.
struct Object {
    index: usize,
    parts: Vec<Part>,
    /// What is known of every argument's alignment.
    align: Align,
    /// The greatest alignment that an access states.
    slot_align: Align,
}

struct Promotion {
    id: GlobalId,
    objects: Vec<Object>,
    calls: Vec<(GlobalId, Value)>,
    ty: Type,
}

/// What a caller does with one of its stack slots.
#[derive(Clone, Copy)]
struct SlotUses {
    escapes: bool,
    /// How many calls get it. Each keeps it in memory.
    calls: usize,
}

struct Planner<'a> {
    module: &'a Module,
    slots: FxHashMap<(GlobalId, Value), SlotUses>,
    calls_setjmp: FxHashMap<GlobalId, bool>,
}

pub fn run(unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
    if has_verifier(unit) {
        return Ok(Preserved::ALL);
    }
    let module = &mut *unit.module;
    load_bodies(module)?;
    let references = References::new(module)?;
    let mut planner = Planner { module, slots: FxHashMap::default(), calls_setjmp: FxHashMap::default() };
    let plans: Vec<Promotion> =
        module.defined_functions().filter_map(|id| planner.plan(id, references.all_calls(module, id)?)).collect();
    // Calls come first, since a new signature renumbers the values of a function.
    for plan in &plans {
        for &(caller, call) in &plan.calls {
            edit_body(module, caller, |module, body| plan.rewrite_call(module, body, call))?;
        }
    }
    for plan in &plans {
        edit_body(module, plan.id, |module, body| plan.rewrite_function(module, body))?;
    }
    run.count("argpromotion", "arguments promoted", plans.iter().map(|plan| plan.objects.len()).sum());
    Ok(Preserved::NONE.if_changed(!plans.is_empty()))
}

impl Object {
    fn passed(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.is_passed)
    }

    fn returned(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.is_returned)
    }
}

impl Planner<'_> {
    fn plan(&mut self, id: GlobalId, calls: Vec<(GlobalId, Value)>) -> Option<Promotion> {
        let (module, body) = (self.module, self.module.body(id).ok()?);
        let old = module.types.signature(module[id].value_type);
        let (mut params, mut results) = (Vec::new(), Vec::from_iter(Some(old.result).filter(|ty| !ty.is_void())));
        let (mut objects, mut spare) =
            (Vec::new(), ARGUMENT_WORDS.saturating_sub(words(module, old.params.iter().copied())));
        for (index, &ty) in old.params.iter().enumerate() {
            let object =
                (ty == Type::PTR && !calls.is_empty()).then(|| self.object(id, &body, index, &calls)).flatten();
            let fits = |object: &Object| {
                words(module, object.passed().map(|part| part.ty)) <= spare + 1
                    && words(module, object.returned().map(|part| part.ty).chain(results.iter().copied())) <= RESULT_WORDS
                    // A function that is given the place for its result must return nothing.
                    && (object.returned().next().is_none()
                        || (0..old.params.len()).all(|other| {
                            other == index
                                || module.function(id).param(other).sret().is_none()
                                || objects.iter().any(|earlier: &Object| earlier.index == other)
                        }))
            };
            // The place for the result must stay among the first two parameters.
            let precedes_result = module.function(id).param(index + 1).sret().is_some();
            match object.filter(|object| !precedes_result && fits(object)) {
                Some(object) => {
                    spare = spare + 1 - words(module, object.passed().map(|part| part.ty));
                    params.extend(object.passed().map(|part| part.ty));
                    results.extend(object.returned().map(|part| part.ty));
                    objects.push(object);
                }
                None => params.push(ty),
            }
        }
        if objects.is_empty() || body.has_musttail() {
            return None;
        }
        let result = signature::result_type(module, &results);
        Some(Promotion { id, objects, calls, ty: module.types.function(result, &params, false) })
    }

    /// How parameter `index` is promoted, if that is allowed and saves instructions.
    fn object(&mut self, id: GlobalId, body: &Body, index: usize, calls: &[(GlobalId, Value)]) -> Option<Object> {
        let (module, stated, mut all) = (self.module, self.module.function(id).param(index), Vec::new());
        accesses::collect(module, id, body, body.argument(index), 0, &mut all)?;
        let is_special = [Attr::SwiftError, Attr::SwiftSelf, Attr::Nest].into_iter().any(|attr| stated.has(attr))
            || [TypeAttr::InAlloca, TypeAttr::Preallocated].into_iter().any(|attr| stated.type_of(attr).is_some());
        let slot_align = all.iter().map(|access| access.align).max().filter(|_| !is_special)?;
        let fields = accesses::fields(in_words(module, all)).filter(|fields| fields.len() <= FIELD_LIMIT)?;
        let (end, is_copy) = (fields.last()?.bytes.end, stated.byval().is_some());
        let is_output = !is_copy && fields.iter().any(|field| field.writes().next().is_some());
        let is_prompt = !is_output && are_read_at_once(module, body, &fields);
        let promised =
            stated.byval().or(stated.sret()).map_or(stated.dereferenceable(), |ty| module.types.alloc_size(ty));
        let needed = needed_fields(body, &fields, is_output);
        // The fields that would be loaded and stored back on some path where the function leaves them alone.
        let is_carried = |&(number, field): &(usize, &Field)| {
            is_output
                && needed >> number & 1 == 1
                && field.writes().next().is_some()
                && field.accesses.iter().all(|access| body.block_of(access.inst) != Some(body.entry()))
        };
        let carries = fields.iter().enumerate().any(|field| is_carried(&field));
        // On such a path, `noalias` lets other pointers change them.
        let is_own = is_copy || stated.has(Attr::NoAlias) && (!carries || stated.sret().is_some());

        let mut align = slot_align;
        let (mut are_fresh, mut in_memory, mut may_pass_floats) = (true, 0, true);
        for &(caller, inst) in calls {
            let [ours, theirs] = [id, caller].map(|function| &module.function(function).attributes);
            (!ours.has(Attr::NullPointerIsValid) || theirs.has(Attr::NullPointerIsValid)).then_some(())?;
            may_pass_floats &= SUBTARGET.iter().all(|key| ours.string(key) == theirs.string(key));
            let body = module.body(caller).ok()?;
            let address = Address::of(module, &body, body.operands(inst)[index + 1]);
            let slot = match address.base {
                Base::Value(base) if is_static_alloca(&body, base) => Some(base),
                _ => None,
            };
            let slot = slot.filter(|_| address.is_dereferenceable(module, &body, end, Align::ONE));
            let uses = slot.map(|slot| self.slot_uses(caller, &body, slot));
            let is_apart =
                is_own || uses.is_some_and(|uses| !uses.escapes) && is_passed_once(module, &body, inst, address.base);
            // An exception or a `longjmp` skips the stores to a slot, which only shows if it lands in the caller.
            let may_defer = is_output
                && matches!(body.op(inst), Op::Call(_))
                && !*self.calls_setjmp.entry(caller).or_insert_with(|| effects::calls_setjmp(module, &body))
                && (slot.is_some() || !carries && stated.sret().is_some() && stated.has(Attr::DeadOnUnwind));
            if !is_prompt && !(is_apart && (slot.is_some() || end <= promised) && (!is_output || may_defer)) {
                return None;
            }
            let known = address.align(module, &body).max(stated.align().filter(|_| !is_copy).unwrap_or_default());
            let shown = fields[0]
                .accesses
                .iter()
                .filter(|it| is_prompt && !is_copy && it.bytes.as_ref().is_some_and(|it| it.start == 0));
            align = align.min(shown.map(|access| access.align).fold(known, Align::max));
            are_fresh &= slot.is_some_and(|slot| is_fresh(module, &body, inst, slot));
            in_memory += usize::from(!uses.is_some_and(|uses| !uses.escapes && uses.calls == 1));
        }
        let needed = if are_fresh { 0 } else { needed };
        let part = |(number, field): (usize, &Field)| {
            let bits = field.size().is_power_of_two().then(|| Type::int(8 * field.size().min(16) as u32));
            let own =
                field.scalar_type().filter(|&ty| is_whole_bytes(module, ty) && (may_pass_floats || !ty.is_float()));
            let ty = own.or(bits).filter(|_| field.size() <= 8)?;
            let is_returned = is_output && field.writes().next().is_some();
            let is_aligned = align.at_offset(field.bytes.start).bytes() >= field.size().min(4);
            is_aligned.then_some(Part {
                offset: field.bytes.start,
                ty,
                is_passed: needed >> number & 1 == 1,
                is_returned,
            })
        };
        let object =
            Object { index, parts: fields.iter().enumerate().map(part).collect::<Option<_>>()?, align, slot_align };
        // Every caller is spared the address. One whose object stays in memory takes over the loads and stores.
        let moved = words(module, object.passed().chain(object.returned()).map(|part| part.ty)) as usize;
        (in_memory * moved < moved + calls.len()).then_some(object)
    }

    fn slot_uses(&mut self, caller: GlobalId, body: &Body, slot: Value) -> SlotUses {
        *self.slots.entry((caller, slot)).or_insert_with(|| {
            let (mut pending, mut calls) = (Values::from_slice(&[slot]), 0);
            while let Some(pointer) = pending.pop() {
                for user in body.users(pointer) {
                    pending.extend(matches!(body.op(user), Op::Gep(_)).then_some(user));
                    calls += usize::from(body.as_call(user).is_some_and(|call| call.intrinsic.is_none()));
                }
            }
            SlotUses { escapes: pointer_uses(self.module, body, slot).escapes, calls }
        })
    }
}

/// `accesses`, with each small copy or fill cut at the boundaries of words.
fn in_words(module: &Module, accesses: Vec<Access>) -> Vec<Access> {
    let word = module.types.store_size(Type::PTR);
    let cut = |access: Access| match access.bytes.clone() {
        Some(bytes) if access.ty.is_none() && bytes.end - bytes.start <= word * FIELD_LIMIT as u64 => {
            let piece = |number: u64| (number * word).max(bytes.start)..((number + 1) * word).min(bytes.end);
            (bytes.start / word..bytes.end.div_ceil(word))
                .map(|number| Access { bytes: Some(piece(number)), ..access.clone() })
                .collect()
        }
        _ => vec![access],
    };
    accesses.into_iter().flat_map(cut).collect()
}

/// Whether the function reads all of `fields` before it can change anything or stop, and never again.
fn are_read_at_once(module: &Module, body: &Body, fields: &[Field]) -> bool {
    let is_quiet =
        |&inst: &Value| !effects::writes(module, body, inst) && effects::always_continues(module, body, inst);
    let start: Values = body.insts(body.entry()).take(2 * LOOK_BACK).take_while(is_quiet).collect();
    fields.iter().flat_map(|field| &field.accesses).all(|access| start.contains(&access.inst))
}

/// Whether only one argument of the call `inst` can point into `slot`, which does not escape.
fn is_passed_once(module: &Module, body: &Body, inst: Value, slot: Base) -> bool {
    let may_point_there = |&&argument: &&Value| {
        body.ty(argument).is_pointer()
            && match Address::of(module, body, argument).base {
                Base::Value(base) if matches!(body.op(base), Op::Phi(_) | Op::Select | Op::Gep(_)) => true,
                base => base == slot,
            }
    };
    body.operands(inst).iter().filter(may_point_there).count() == 1
}

/// Whether `slot` is sure to hold nothing yet at the call `inst`.
fn is_fresh(module: &Module, body: &Body, inst: Value, slot: Value) -> bool {
    let is_elsewhere = |address| matches!(Address::of(module, body, address).base, Base::Value(base) if base != slot && is_static_alloca(body, base));
    let before = std::iter::successors(body.previous_inst(inst), |&later| body.previous_inst(later));
    let last_change =
        before.take(LOOK_BACK).find(|&earlier| match (body.view(earlier), lifetime_object(body, earlier)) {
            (_, Some(object)) => object == slot,
            (View::Store { address, .. }, _) => !is_elsewhere(address),
            _ if let Some(bulk) = BulkAccess::of(body, earlier) => !is_elsewhere(bulk.destination),
            _ => earlier == slot || effects::writes(module, body, earlier),
        });
    last_change.is_some_and(|it| it == slot || effects::intrinsic(body, it) == Some(Intrinsic::LifetimeStart))
}

/// A bit for each of `fields` whose value on entry may be read, or with `is_output` be left for the caller.
fn needed_fields(body: &Body, fields: &[Field], is_output: bool) -> u32 {
    let (mut effects, mut outputs) = (FxHashMap::<Value, (u32, u32)>::default(), 0);
    for (number, field) in fields.iter().enumerate() {
        for access in &field.accesses {
            let (read, written) = effects.entry(access.inst).or_default();
            *read |= u32::from(!access.is_write) << number;
            *written |= u32::from(access.is_write && field.is_covered_by(access)) << number;
            outputs |= u32::from(access.is_write && is_output) << number;
        }
    }
    // The fields that may still be as they came, at the start of each block. A block is seen again only for a new one.
    let (mut untouched, mut needed) = (SecondaryMap::<Block, u32>::new(), 0);
    let mut pending = vec![(body.entry(), (1 << fields.len()) - 1)];
    while let Some((block, mut arriving)) = pending.pop() {
        arriving &= !untouched[block];
        untouched[block] |= arriving;
        if arriving != 0 {
            for inst in body.insts(block) {
                let (read, written) = effects.get(&inst).copied().unwrap_or_default();
                needed |= arriving & if matches!(body.op(inst), Op::Ret) { outputs } else { read };
                arriving &= !written;
            }
            pending.extend(body.successors(block).iter().map(|&next| (next, arriving)));
        }
    }
    needed
}

fn address_of(builder: &mut Builder<'_>, object: Value, part: &Part) -> Value {
    // The pointer itself need not be in bounds, only the field.
    if part.offset == 0 { object } else { builder.offset(object, part.offset as i64, Flags::empty()) }
}

fn load(builder: &mut Builder<'_>, object: Value, align: Align, part: &Part) -> Value {
    let address = address_of(builder, object, part);
    builder.load(part.ty, address, align.at_offset(part.offset))
}

fn store(builder: &mut Builder<'_>, value: Value, object: Value, align: Align, part: &Part) {
    let address = address_of(builder, object, part);
    builder.store(value, address, align.at_offset(part.offset));
}

impl Promotion {
    fn object(&self, index: usize) -> Option<&Object> {
        self.objects.iter().find(|object| object.index == index)
    }

    fn returned(&self) -> impl Iterator<Item = (&Object, &Part)> {
        self.objects.iter().flat_map(|object| object.returned().map(move |part| (object, part)))
    }

    fn rewrite_call(&self, module: &Module, body: &mut Body, inst: Value) {
        let (old, old_result, mut arguments) = (signature::arguments(body, inst), body.ty(inst), Vec::new());
        let mut builder = Builder::before(module, body, inst);
        for (index, (argument, attributes)) in old.iter().enumerate() {
            match self.object(index) {
                Some(object) => arguments.extend(
                    object
                        .passed()
                        .map(|part| (load(&mut builder, *argument, object.align, part), AttributeSet::EMPTY)),
                ),
                None => arguments.push((*argument, attributes.clone())),
            }
        }
        if self.returned().next().is_none() {
            return signature::retype_call(module, body, inst, self.ty, arguments);
        }
        let next = body.next_inst(inst).expect("a call is not a terminator");
        let own_result = (!old_result.is_void()).then(|| {
            let (path, placeholder) = (body.index_list(&[0]), body.poison(module.types.signature(self.ty).result));
            let member = Builder::before(module, body, next).insert(Op::ExtractValue(path), old_result, &[placeholder]);
            body.replace_uses(inst, member);
            member
        });
        signature::retype_call(module, body, inst, self.ty, arguments);
        own_result.into_iter().for_each(|member| body.set_operand(member, 0, inst));
        let mut builder = Builder::before(module, body, next);
        for (number, (object, part)) in (u32::from(own_result.is_some())..).zip(self.returned()) {
            let value = signature::unpack(&mut builder, inst, number);
            store(&mut builder, value, old[object.index].0, object.align, part);
        }
    }

    fn rewrite_function(&self, module: &mut Module, body: &mut Body) {
        let (new, mut attributes) = (module.types.signature(self.ty), Vec::new());
        let (mut slots, mut positions) = (FxHashMap::default(), Vec::new());
        for (index, parameter) in body.arguments().enumerate() {
            positions.push(attributes.len());
            let Some(object) = self.object(index) else {
                attributes.push(module.function(self.id).param(index).clone());
                continue;
            };
            attributes.extend(object.passed().map(|_| AttributeSet::EMPTY));
            let mut all = Vec::new();
            accesses::collect(module, self.id, body, parameter, 0, &mut all);
            all.iter().for_each(|access| drop_tail_mark(body, access.inst));
            let end = all.iter().filter_map(|access| Some(access.bytes.as_ref()?.end)).max().unwrap_or(0);
            let slot = new_slot(module, body, module.types.array(Type::I8, end), object.slot_align);
            body.replace_uses(parameter, slot);
            slots.insert(index, slot);
        }
        let kept = |index: usize| self.object(index).is_none().then(|| positions[index]);
        let (mut copy, cloner) = signature::copy_into(body, Body::new(&new.params), kept);
        slots.values_mut().for_each(|slot| *slot = cloner.values[slot]);
        let start = copy.insts(copy.entry()).nth(slots.len()).unwrap_or(insertion_point(&copy, copy.entry()));
        let mut builder = Builder::before(module, &mut copy, start);
        for object in &self.objects {
            for (position, part) in (positions[object.index]..).zip(object.passed()) {
                let value = builder.body.argument(position);
                store(&mut builder, value, slots[&object.index], object.slot_align, part);
            }
        }
        for ret in returns(&copy).into_iter().filter(|_| self.returned().next().is_some()) {
            let mut members = Values::from_slice(copy.operands(ret));
            let mut builder = Builder::before(module, &mut copy, ret);
            members.extend(
                self.returned().map(|(object, part)| load(&mut builder, slots[&object.index], object.slot_align, part)),
            );
            let result = signature::pack(&mut builder, new.result, &members);
            copy.set_operands(ret, result.as_slice());
        }
        *body = copy;
        signature::retype_function(module, self.id, self.ty, attributes);
    }
}
