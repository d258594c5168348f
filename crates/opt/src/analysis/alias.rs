//! Alias analysis: whether two accesses may touch the same bytes.
//!
//! Addresses are compared as expressions, so both must be evaluated in the same iteration of any loop that defines
//! their parts. An instance caches which objects escape, which stays true while a pass only removes or moves uses.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use tinsmith_ir::graph::Cfg;
use tinsmith_ir::{
    Attr, Body, Call, Function, GlobalKind, Intrinsic, MemoryEffects, MetadataId, MetadataKind, Module, Op, Use, Value,
    View,
};
use tinsmith_pass::ir::FunctionUnit;

use super::address::{Address, Base};
use super::effects::{self, BulkAccess};
use super::scopes::{ScopeSet, Scoping};
use super::tbaa;
use super::timeline::Timeline;

/// Some bytes of memory.
#[derive(Clone, Debug)]
pub struct Location {
    pub address: Address,
    /// `None` for any part of the object, before the address too.
    pub size: Option<u64>,
    pub tag: Option<MetadataId>,
    /// Empty unless it is [asked for](Self::scoped_as).
    pub scoping: Scoping,
    /// Whether a cycle may lie between the access and those that it is compared with.
    pub is_across_cycles: bool,
}

impl Location {
    /// `size` bytes at `pointer`.
    pub fn new(module: &Module, body: &Body, pointer: Value, size: Option<u64>) -> Location {
        Location {
            address: Address::of(module, body, pointer),
            size,
            tag: None,
            scoping: Scoping::default(),
            is_across_cycles: false,
        }
    }

    /// What a load or a store accesses.
    pub fn of(module: &Module, body: &Body, inst: Value) -> Option<Location> {
        let (pointer, ty) = match body.view(inst) {
            View::Load { address, .. } => (address, body.ty(inst)),
            View::Store { address, value, .. } => (address, body.ty(value)),
            _ => return None,
        };
        let tag = body.attachment(inst, MetadataKind::TBAA);
        Some(Location { tag, ..Location::new(module, body, pointer, Some(module.types.store_size(ty))) })
    }

    /// With the alias scopes of `inst`, which accesses the location. To compare it across cycles, first
    /// [name](Aliases::repeat_scopes) the scopes that those declare.
    pub fn scoped_as(self, body: &Body, inst: Value) -> Location {
        Location { scoping: Scoping::of(body, inst), ..self }
    }

    /// Where `inner` starts in this location, if it is known to lie wholly inside.
    pub fn offset_of(&self, inner: &Location) -> Option<u64> {
        let start = u64::try_from(inner.address.distance_from(&self.address)?).ok()?;
        (start.checked_add(inner.size?)? <= self.size?).then_some(start)
    }
}

/// Answers alias queries about one function.
pub struct Aliases<'a> {
    module: &'a Module,
    function: &'a Function,
    confined: &'a [bool],
    /// For each local object that escapes, the first time on the `timeline` at which it may have.
    escapes: FxHashMap<Value, Option<u32>>,
    timeline: Timeline,
    objects: FxHashMap<Value, Base>,
    tags: FxHashMap<(MetadataId, MetadataId), bool>,
    repeated_scopes: ScopeSet,
    scopings: FxHashMap<(Scoping, Scoping, bool), bool>,
}

impl<'a> Aliases<'a> {
    pub fn new(unit: &FunctionUnit<'a>) -> Self {
        Aliases {
            module: unit.module,
            function: unit.function(),
            confined: unit.confined_variables(),
            escapes: FxHashMap::default(),
            timeline: Timeline::default(),
            objects: FxHashMap::default(),
            tags: FxHashMap::default(),
            repeated_scopes: ScopeSet::default(),
            scopings: FxHashMap::default(),
        }
    }

    /// Also tells what runs before an object escapes. No instruction may move while the result is in use.
    pub fn in_order(unit: &FunctionUnit<'a>, cfg: &Cfg) -> Self {
        Aliases { timeline: Timeline::new(unit.module, unit.body, cfg), ..Aliases::new(unit) }
    }

    /// Names the scopes that say nothing about a location which [is compared across cycles](Location::is_across_cycles).
    pub fn repeat_scopes(&mut self, scopes: ScopeSet) {
        self.repeated_scopes = scopes;
        self.scopings.clear();
    }

    fn is_scoped_apart(&mut self, body: &Body, inst: Value, location: &Location) -> bool {
        let (ours, is_across) = (location.scoping, location.is_across_cycles);
        !ours.is_empty() && {
            let theirs = Scoping::of(body, inst);
            let is_shared = |scope| !(is_across && self.repeated_scopes.contains(&scope));
            *self
                .scopings
                .entry((ours, theirs, is_across))
                .or_insert_with(|| ours.is_apart_from(self.module, theirs, is_shared))
        }
    }

    /// The object that `base` points into, looking through phis and selects that stay within one.
    pub fn object(&mut self, body: &Body, base: Base) -> Base {
        const VISIT_LIMIT: usize = 12;
        let is_merge = |value| matches!(body.op(value), Op::Phi(_) | Op::Select);
        let start = match base {
            Base::Value(value) if is_merge(value) => value,
            _ => return base,
        };
        *self.objects.entry(start).or_insert_with(|| {
            let (mut merges, mut found): (SmallVec<[Value; 8]>, _) = (smallvec![start], None);
            for index in 0..VISIT_LIMIT {
                let Some(&merge) = merges.get(index) else { return found.unwrap_or(base) };
                for &input in &body.operands(merge)[usize::from(matches!(body.op(merge), Op::Select))..] {
                    match Address::of(self.module, body, input).base {
                        Base::Value(next) if is_merge(next) => merges.extend((!merges.contains(&next)).then_some(next)),
                        object if *found.get_or_insert(object) != object => return base,
                        _ => {}
                    }
                    if merges.len() > VISIT_LIMIT {
                        return base;
                    }
                }
            }
            base
        })
    }

    /// Whether `object` is an object that nothing had a pointer to when the function started.
    pub fn is_local(&self, body: &Body, object: Base) -> bool {
        let Base::Value(value) = object else { return false };
        match body.view(value) {
            View::Alloca { .. } => true,
            View::Argument(index) => {
                let attributes = self.function.param(index as usize);
                attributes.has(Attr::NoAlias) || attributes.byval().is_some()
            }
            View::Call(call) => call.result_has(self.module, Attr::NoAlias),
            _ => false,
        }
    }

    /// Whether `object` is local, and when `inst` runs is reached only through pointers that are visibly computed from it.
    pub fn is_private_at(&mut self, body: &Body, object: Base, inst: Value) -> bool {
        match object {
            Base::Value(value) if self.is_local(body, object) => {
                let escape = *self.escapes.entry(value).or_insert_with(|| {
                    let mut first = None;
                    follow_pointer(self.module, body, value, |escape| {
                        let time = self.timeline.earliest_from(escape);
                        first = Some(first.map_or(time, |other| time.min(other)));
                        time > 0
                    });
                    first
                });
                escape.is_none_or(|time| self.timeline.is_before(inst, time))
            }
            _ => false,
        }
    }

    fn are_distinct(&mut self, body: &Body, a: Base, b: Base) -> bool {
        let is_variable =
            |object| matches!(object, Base::Global(id) if matches!(self.module[id].kind, GlobalKind::Variable(_)));
        if a == b || is_variable(a) && is_variable(b) {
            return a != b;
        }
        let is_foreign = |value| matches!(body.op(value), Op::Argument(_) | Op::Load(_) | Op::Call(_));
        if let (Base::Global(id), Base::Value(other)) | (Base::Value(other), Base::Global(id)) = (a, b)
            && self.confined.get(id.as_u32() as usize) == Some(&true)
            && is_foreign(other)
        {
            return true;
        }
        [(a, b), (b, a)].into_iter().any(|(local, other)| {
            self.is_local(body, local)
                && match other {
                    Base::Value(value) if !self.is_local(body, other) => match body.op(value) {
                        Op::Argument(_) => true,
                        Op::Load(_) | Op::Call(_) | Op::Cast(_) => self.is_private_at(body, local, value),
                        _ => false,
                    },
                    _ => true,
                }
        })
    }

    /// Whether the two locations may overlap.
    pub fn may_alias(&mut self, body: &Body, a: &Location, b: &Location) -> bool {
        if a.address.base == b.address.base {
            if let Some((a_size, b_size)) = a.size.zip(b.size) {
                if let Some(distance) = b.address.distance_from(&a.address) {
                    return distance.unsigned_abs() < if distance >= 0 { a_size } else { b_size };
                }
                // The indices only add multiples of this, so fields of different array elements can be told apart.
                let strides =
                    a.address.terms.iter().chain(&b.address.terms).fold(1 << 30, |all, term| all | term.stride);
                let period = 1u64 << strides.trailing_zeros();
                let phase = b.address.offset.wrapping_sub(a.address.offset) as u64 % period;
                if phase >= a_size && period - phase >= b_size {
                    return false;
                }
            }
        } else {
            let (first, second) = (self.object(body, a.address.base), self.object(body, b.address.base));
            if self.are_distinct(body, first, second) {
                return false;
            }
        }
        a.tag.zip(b.tag).is_none_or(|tags| {
            tags.0 == tags.1 || *self.tags.entry(tags).or_insert_with(|| tbaa::may_alias(self.module, tags.0, tags.1))
        })
    }

    /// Whether `inst` may change `location`, or is a barrier to moving accesses of it.
    pub fn may_write(&mut self, body: &Body, inst: Value, location: &Location) -> bool {
        let is_constant = match location.address.base {
            Base::Global(id) => self.module[id].as_variable().is_some_and(|variable| variable.constant),
            _ => false,
        };
        !is_constant && self.may_access(body, inst, location, MemoryEffects::WRITE)
    }

    /// Whether `inst` may read `location`.
    pub fn may_read(&mut self, body: &Body, inst: Value, location: &Location) -> bool {
        self.may_access(body, inst, location, MemoryEffects::READ)
    }

    fn may_access(&mut self, body: &Body, inst: Value, location: &Location, kind: MemoryEffects) -> bool {
        match body.op(inst) {
            op @ (Op::Load(access) | Op::Store(access)) if access.ordering.is_none() => {
                (access.volatile || matches!(op, Op::Store(_)) == (kind == MemoryEffects::WRITE))
                    && Location::of(self.module, body, inst)
                        .is_some_and(|accessed| self.may_alias(body, &accessed, location))
                    && !self.is_scoped_apart(body, inst, location)
            }
            Op::Load(_) | Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::Fence(..) | Op::VaArg => true,
            _ => body.as_call(inst).is_some_and(|call| {
                self.call_may_access(body, inst, call, location, kind)
                    && (!self.is_scoped_apart(body, inst, location) || call.has(self.module, Attr::ReturnsTwice))
            }),
        }
    }

    fn call_may_access(
        &mut self,
        body: &Body,
        inst: Value,
        call: Call<'_>,
        location: &Location,
        kind: MemoryEffects,
    ) -> bool {
        let (module, is_write) = (self.module, kind == MemoryEffects::WRITE);
        if let Some(bulk) = BulkAccess::of(body, inst) {
            let pointer = if is_write { bulk.destination } else { bulk.source };
            return (is_write || !bulk.is_fill())
                && self.may_alias(body, &Location::new(module, body, pointer, body.as_int(bulk.length)), location);
        }
        let effects = effects::call_memory(module, body, call) & kind & !MemoryEffects::INACCESSIBLE;
        if effects.is_empty() {
            return false;
        }
        let object = self.object(body, location.address.base);
        // These end the life of stack objects, or come back with them changed, without being given their address.
        let resets_stack = call.intrinsic == Some(Intrinsic::Stackrestore) || call.has(module, Attr::ReturnsTwice);
        let arguments = MemoryEffects::READ_ARGUMENTS | MemoryEffects::WRITE_ARGUMENTS;
        if resets_stack || !(arguments.contains(effects) || self.is_private_at(body, object, inst)) {
            return true;
        }
        call.args.iter().enumerate().any(|(index, &argument)| {
            let has = |attr| call.arg_has(module, index, attr);
            let is_copied = call.arg(index).byval().is_some();
            let untouched = if is_write {
                is_copied || has(Attr::ReadOnly) || has(Attr::ReadNone)
            } else {
                !is_copied && (has(Attr::WriteOnly) || has(Attr::ReadNone))
            };
            match body.ty(argument) {
                ty if ty.is_pointer() => {
                    !untouched && self.may_alias(body, &Location::new(module, body, argument, None), location)
                }
                ty => !ty.is_scalar(),
            }
        })
    }
}

/// What a function does with one pointer and those computed from it.
#[derive(Clone, Copy, Debug, Default)]
pub struct PointerUses {
    /// A copy may outlive a use, or turn up in memory or in an integer. The other fields then mean nothing.
    pub escapes: bool,
    pub is_written: bool,
    /// Comparing tells something about the address, but gives no access.
    pub is_compared: bool,
    /// Whether an atomic load reads it. On some cores that is a compare-and-swap, which needs writable memory.
    pub is_atomic: bool,
    /// Whether a call gets it. One that only reads may do so atomically.
    pub is_lent: bool,
}

impl PointerUses {
    const ANY: PointerUses =
        PointerUses { escapes: true, is_written: true, is_compared: true, is_atomic: true, is_lent: true };
}

/// Follows every use of `pointer`. A volatile access shows the address to the world outside, and so lets it escape.
pub fn pointer_uses(module: &Module, body: &Body, pointer: Value) -> PointerUses {
    follow_pointer(module, body, pointer, |_| false)
}

/// As [`pointer_uses`], but shows each use that lets the pointer escape to `goes_on`, and skips it if that says so.
fn follow_pointer(module: &Module, body: &Body, pointer: Value, mut goes_on: impl FnMut(Value) -> bool) -> PointerUses {
    let mut result = PointerUses::default();
    let (mut pending, mut seen): (SmallVec<[Value; 8]>, _) = (smallvec![pointer], FxHashSet::default());
    while let Some(derived) = pending.pop() {
        for Use { user, index } in body.uses(derived) {
            match (body.op(user), index) {
                (Op::Load(access), _) if !access.volatile => result.is_atomic |= access.ordering.is_some(),
                (Op::Store(access), 1) | (Op::AtomicRmw(_, access) | Op::CmpXchg { access, .. }, 0)
                    if !access.volatile =>
                {
                    result.is_written = true
                }
                (Op::ICmp(_), _) => result.is_compared = true,
                (Op::Gep(_), _) if body.ty(user).is_pointer() => pending.push(user),
                (Op::Phi(_) | Op::Select, _) => pending.extend(seen.insert(user).then_some(user)),
                _ => match body.as_call(user).filter(|call| (1..=call.args.len()).contains(&index)) {
                    Some(_) if BulkAccess::of(body, user).is_some() => result.is_written |= index == 1,
                    Some(call) if effects::is_volatile_bulk(body, call) => {
                        if !goes_on(user) {
                            return PointerUses::ANY;
                        }
                    }
                    Some(_) if effects::lifetime_object(body, user).is_some() => {}
                    Some(call) if call.arg(index - 1).byval().is_some() => {}
                    Some(call) if call.arg_has(module, index - 1, Attr::NoCapture) => {
                        let only_reads = [Attr::ReadOnly, Attr::ReadNone]
                            .into_iter()
                            .any(|attr| call.arg_has(module, index - 1, attr));
                        result.is_lent = true;
                        result.is_written |= !call.bundles.is_empty() || !only_reads && call.memory(module).writes();
                    }
                    _ if goes_on(user) => {}
                    _ => return PointerUses::ANY,
                },
            }
        }
    }
    result
}
