//! `globalopt`: what follows when everything that is done with a private variable is in view.
//!
//! A variable whose address goes nowhere is taken field by field. A field is folded if it never changes, dropped if
//! nothing reads it, and moved to the stack if it never carries a value into the one function that uses it. What
//! remains is [laid out](layout) anew.

mod debug;
mod layout;
mod locals;
mod tables;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use tinsmith_ir::{Attr, Body, Constant, ConstantKind, Diagnostic, GlobalId, GlobalKind, Module, Op, Type, Value};
use tinsmith_pass::ir::ModuleUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::accesses::{self, Access, Field};
use super::{edit_body, has_verifier, load_bodies};
use crate::analysis::alias::pointer_uses;
use crate::analysis::effects::{self, BulkAccess};
use crate::analysis::fold;
use crate::edit::{Values, erase};
use locals::Localiser;

/// How many instructions are followed from a load, to see that they only compute the variable's next value.
const FEEDBACK_LIMIT: usize = 8;

/// What the module does with a variable.
#[derive(Clone, Default)]
struct Usage {
    /// Whether it may be changed or have its address kept.
    is_written: bool,
    /// Whether it has any use besides the `accesses`.
    is_opaque: bool,
    accesses: Vec<Access>,
}

impl Usage {
    fn give_up(&mut self) {
        (self.is_written, self.is_opaque) = (true, true);
    }
}

fn give_up_inside(usages: &mut SecondaryMap<GlobalId, Usage>, constant: &Constant) {
    constant.walk(&mut |inner| {
        if let ConstantKind::Global(id) = inner.kind {
            usages[id].give_up();
        }
    });
}

fn is_private(module: &Module, id: GlobalId) -> bool {
    module[id].linkage.is_local()
        && !module[id].is_placed()
        && module[id].as_variable().is_some_and(|it| !it.externally_initialized && it.initializer.is_some())
}

fn usages(module: &Module) -> Result<SecondaryMap<GlobalId, Usage>, Diagnostic> {
    let mut usages = SecondaryMap::<GlobalId, Usage>::new();
    for (id, global) in module.globals() {
        if global.as_function().is_none() || global.is_declaration() {
            module.visit_references(id, |other, _| usages[other].give_up())?;
            continue;
        }
        let function = module.function(id);
        for constant in [&function.personality, &function.prefix, &function.prologue].into_iter().flatten() {
            give_up_inside(&mut usages, constant);
        }
        let (body, is_frozen) = (module.body(id)?, function.attributes.has(Attr::OptNone));
        for value in (0..body.value_count() as u32)
            .map(Value::from_u32)
            .filter(|&value| matches!(body.op(value), Op::Global(_) | Op::Constant(_)) && !body.is_unused(value))
        {
            let constant = body.to_constant(value).expect("a constant");
            match constant.as_address(&module.types).filter(|_| constant.ty.is_pointer()) {
                Some((Some(variable), _)) if !is_private(module, variable) => {}
                Some((Some(variable), offset)) => {
                    let usage = &mut usages[variable];
                    usage.is_written = usage.is_written || may_write(module, &body, value);
                    usage.is_opaque = usage.is_opaque
                        || is_frozen
                        || accesses::collect(module, id, &body, value, offset, &mut usage.accesses).is_none();
                }
                _ => give_up_inside(&mut usages, &constant),
            }
        }
    }
    Ok(usages)
}

/// Whether what `pointer` points to must be writable.
fn may_write(module: &Module, body: &Body, pointer: Value) -> bool {
    let uses = pointer_uses(module, body, pointer);
    // On some cores an atomic load of a doubleword is a compare-and-swap, which faults on memory that cannot be written.
    let holds_doubleword =
        |id: GlobalId| module[id].align.unwrap_or(module.types.abi_align(module[id].value_type)).bytes() >= 8;
    uses.is_written || uses.is_atomic || (uses.is_lent && body.as_global(pointer).is_some_and(holds_doubleword))
}

/// One run of the pass.
struct Optimiser<'a> {
    module: &'a mut Module,
    run: &'a Run<'a>,
    localiser: Localiser,
    changes: usize,
}

pub fn run(unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
    // What loads a program for a verifier also sees its variables, by their types.
    let keeps_layout = has_verifier(unit);
    load_bodies(unit.module)?;
    let mut usages = usages(unit.module)?;
    let mut this = Optimiser { module: unit.module, run, localiser: Localiser::default(), changes: 0 };
    for (id, usage) in usages.iter_mut() {
        if this.module.is_removed(id) || !is_private(this.module, id) {
            continue;
        }
        let Usage { is_written, is_opaque, accesses } = std::mem::take(usage);
        if let GlobalKind::Variable(variable) = &mut this.module[id].kind
            && !is_written
            && !variable.constant
        {
            variable.constant = true;
            this.count("variables made constant", 1);
        }
        match (is_opaque, is_written) {
            (true, _) => {}
            (false, true) => this.optimise(id, accesses, keeps_layout)?,
            (false, false) if keeps_layout => {}
            (false, false) => {
                let narrowed = tables::narrow(this.module, id, &accesses)?;
                this.count("tables narrowed", usize::from(narrowed));
            }
        }
    }
    Ok(Preserved::NONE.if_changed(this.changes > 0))
}

fn initializer(module: &Module, id: GlobalId) -> &Constant {
    module[id].as_variable().and_then(|variable| variable.initializer.as_ref()).expect("a definition")
}

/// Whether `access` is still there. It may have gone with an access of another variable.
fn exists(module: &Module, access: &Access) -> bool {
    module.body(access.function).is_ok_and(|body| body.block_of(access.inst).is_some())
}

/// The constant that `access` stores.
fn stored_constant(module: &Module, access: &Access) -> Option<Constant> {
    let body = module.body(access.function).ok()?;
    access.ty.and_then(|_| body.to_constant(body.operands(access.inst)[0]))
}

impl Optimiser<'_> {
    fn count(&mut self, what: &'static str, amount: usize) {
        self.run.count("globalopt", what, amount);
        self.changes += amount;
    }

    fn optimise(&mut self, id: GlobalId, mut accesses: Vec<Access>, keeps_layout: bool) -> Result<(), Diagnostic> {
        accesses.retain(|access| exists(self.module, access));
        // The loader can read a counter that the program only adds to.
        let is_watched = keeps_layout && accesses.iter().any(|access| !access.is_write);
        if !is_watched && is_unobserved(self.module, &accesses) {
            return self.remove_accesses(&accesses);
        }
        let size = self.module.types.alloc_size(self.module[id].value_type);
        if keeps_layout
            || self.module[id].address_space != 0
            || !accesses.iter().all(|access| access.bytes.as_ref().is_some_and(|bytes| bytes.end <= size))
        {
            return Ok(());
        }
        // A fill that only puts back the first contents does not tie together the fields that it covers.
        let (resets, others): (Vec<_>, Vec<_>) =
            accesses.into_iter().partition(|access| access.ty.is_none() && self.restores(id, access));
        let mut kept = Vec::new();
        for mut field in accesses::fields(others).unwrap_or_default() {
            field.accesses.retain(|access| exists(self.module, access));
            if is_unobserved(self.module, &field.accesses) {
                self.remove_accesses(&field.accesses)?;
            } else if self.fold(id, &field)? {
                self.count("fields folded", 1);
            } else if resets.is_empty() && self.localiser.localise(self.module, &field)? {
                self.count("fields moved to the stack", 1);
            } else {
                self.devirtualise(id, &field)?;
                kept.push(field);
            }
        }
        if resets.is_empty() {
            kept.iter_mut().for_each(|field| field.accesses.retain(|access| exists(self.module, access)));
            kept.retain(|field| !field.accesses.is_empty());
            let changed = layout::shrink(self.module, id, &kept)?;
            self.count("variables shrunk", usize::from(changed));
        }
        Ok(())
    }

    fn remove_accesses(&mut self, accesses: &[Access]) -> Result<(), Diagnostic> {
        // A load that outlasts the stores only feeds phis, or nothing.
        for (is_write, what) in [(true, "stores removed"), (false, "loads removed")] {
            for access in accesses.iter().filter(|access| access.is_write == is_write) {
                if exists(self.module, access) {
                    edit_body(self.module, access.function, |module, body| erase(module, body, access.inst))?;
                    self.count(what, 1);
                }
            }
        }
        Ok(())
    }

    /// Whether `access` writes what the variable holds at the start.
    fn restores(&self, id: GlobalId, access: &Access) -> bool {
        let (module, first) = (&*self.module, initializer(self.module, id));
        let (Some(bytes), true, Ok(body)) = (access.bytes.clone(), access.is_write, module.body(access.function))
        else {
            return false;
        };
        match (access.ty, BulkAccess::of(&body, access.inst)) {
            (Some(ty), _) => stored_constant(module, access)
                .is_some_and(|value| fold::read(&module.types, first, bytes.start, ty) == Some(value)),
            (_, Some(fill)) => {
                fill.is_fill() && body.as_int(fill.source) == Some(0) && first.kind == ConstantKind::Zero
            }
            _ => false,
        }
    }

    /// Replaces the loads of `field` with its first value, if it can have no other.
    fn fold(&mut self, id: GlobalId, field: &Field) -> Result<bool, Diagnostic> {
        let first = |access: &Access| {
            fold::read(&self.module.types, initializer(self.module, id), access.bytes.as_ref()?.start, access.ty?)
        };
        let never_changes = field.writes().all(|access| self.restores(id, access));
        let Some(values) = never_changes.then(|| field.reads().map(first).collect::<Option<Vec<_>>>()).flatten() else {
            return Ok(false);
        };
        for (access, value) in field.reads().zip(values) {
            edit_body(self.module, access.function, |_, body| {
                let value = body.constant(value);
                body.replace(access.inst, value);
            })?;
        }
        self.remove_accesses(&field.accesses).map(|()| true)
    }

    /// Makes the calls through `field` direct, if it only ever holds null and one function.
    fn devirtualise(&mut self, id: GlobalId, field: &Field) -> Result<(), Diagnostic> {
        let Some(values) = layout::values(self.module, id, field).filter(|_| field.scalar_type() == Some(Type::PTR))
        else {
            return Ok(());
        };
        let mut callees = values.into_iter().filter(|value| !value.is_zero());
        let (Some(callee), None) = (callees.next(), callees.next()) else { return Ok(()) };
        for access in field.reads() {
            if self.module.function(access.function).attributes.has(Attr::NullPointerIsValid)
                || !super::may_mention(self.module, access.function, &callee)
            {
                continue;
            }
            let made = edit_body(self.module, access.function, |_, body| {
                let calls = body.uses(access.inst).filter(|site| site.index == 0 && body.as_call(site.user).is_some());
                let (calls, callee) = (calls.map(|site| site.user).collect::<Values>(), body.constant(callee.clone()));
                calls.iter().for_each(|&call| body.set_operand(call, 0, callee));
                calls.len()
            })?;
            self.count("calls made direct", made);
        }
        Ok(())
    }
}

/// Whether all that `accesses` read goes only into what they store.
fn is_unobserved(module: &Module, accesses: &[Access]) -> bool {
    let stores = std::cell::LazyCell::new(|| {
        accesses
            .iter()
            .filter(|it| it.is_write && it.ty.is_some())
            .map(|it| (it.function, it.inst))
            .collect::<FxHashSet<_>>()
    });
    accesses.iter().filter(|access| !access.is_write).all(|access| {
        let (Ok(body), Some(_)) = (module.body(access.function), access.ty) else { return false };
        let (mut reached, mut next) = (Values::from_slice(&[access.inst]), 0);
        while let Some(&value) = reached.get(next) {
            next += 1;
            for site in body.uses(value) {
                let is_passed_on = matches!(body.op(site.user), Op::Phi(_))
                    || effects::is_pure(&body, site.user) && effects::is_speculatable(module, &body, site.user);
                match body.op(site.user) {
                    Op::Store(_) if site.index == 0 && stores.contains(&(access.function, site.user)) => {}
                    _ if reached.contains(&site.user) => {}
                    _ if is_passed_on && body.as_call(site.user).is_none() && reached.len() < FEEDBACK_LIMIT => {
                        reached.push(site.user)
                    }
                    _ => return false,
                }
            }
        }
        true
    })
}
