//! `function-attrs`, `inferattrs` and `size-attrs`: attributes that follow from a body, from a name, or from a level.

use rustc_hash::FxHashSet;
use tinsmith_ir::{Attr, Attribute, Body, GlobalId, Intrinsic, MemoryEffects, Module, Op, Value, View};
use tinsmith_pass::ir::{FunctionUnit, Inferred, ModuleUnit};
use tinsmith_pass::{PassResult, Preserved, Run};

use crate::analysis::address::{Address, Base};
use crate::analysis::alias::{Aliases, pointer_uses};
use crate::analysis::effects;
use crate::analysis::fold::fixed_contents;
use crate::analysis::linkage::{is_exact, is_interposable};
use crate::edit::pads::{landing_pad, may_throw, stops_everything};

const ARGUMENTS: MemoryEffects = MemoryEffects::READ_ARGUMENTS.union(MemoryEffects::WRITE_ARGUMENTS);

/// Infers what a function does to memory and to its pointer parameters, and whether it returns.
pub fn function_attrs(unit: &mut FunctionUnit<'_>, _: &Run) -> PassResult {
    let (module, function, cfg) = (unit.module, unit.function(), unit.analyses.cfg(unit.body));
    if is_interposable(module, unit.id) || function.attributes.has(Attr::Naked) {
        return Ok(Preserved::ALL);
    }
    // No pass removes a throw that a defined execution reaches, so this also holds of another copy of an ODR function.
    if !unit.body.all_insts().any(|inst| lets_exception_out(module, unit.id, unit.body, inst)) {
        unit.inferred.function.insert(Attr::NoUnwind);
    }
    if !is_exact(module, unit.id) {
        return Ok(Preserved::ALL);
    }
    let mut aliases = Aliases::new(unit);
    let (body, inferred) = (&*unit.body, &mut *unit.inferred);
    // `writable` is only allowed on a function that may write through its arguments.
    let is_writable = function.param_attributes.iter().any(|attributes| attributes.has(Attr::Writable));
    let least = if is_writable { MemoryEffects::WRITE_ARGUMENTS } else { MemoryEffects::empty() };
    let memory = body.all_insts().fold(least, |all, inst| all | visible_effects(module, body, &mut aliases, inst))
        & function.attributes.memory();
    if memory != MemoryEffects::all() {
        inferred.function.set(Attribute::Memory(memory));
    }
    let has_cycle = !crate::edit::edges::loop_headers(&cfg).is_empty();
    let continues = |inst| {
        !matches!(body.op(inst), Op::Invoke(..) | Op::CallBr(..) | Op::Resume)
            && effects::always_continues(module, body, inst)
    };
    let facts = [
        (Attr::WillReturn, !has_cycle && body.all_insts().all(continues)),
        (Attr::NoReturn, body.all_insts().all(|inst| !matches!(body.op(inst), Op::Ret))),
    ];
    facts.into_iter().filter(|&(_, holds)| holds).for_each(|(attr, _)| inferred.function.insert(attr));
    for (index, argument) in body.arguments().enumerate().filter(|&(_, argument)| body.ty(argument).is_pointer()) {
        let (uses, stated) = (pointer_uses(module, body, argument), function.param(index));
        let is_settled = [Attr::ReadNone, Attr::WriteOnly, Attr::Writable].into_iter().any(|attr| stated.has(attr));
        let has_capture_info = stated
            .valued()
            .iter()
            .any(|attribute| matches!(attribute, Attribute::Verbatim(text) if text.starts_with("captures")));
        inferred
            .params
            .extend((!uses.escapes && !uses.is_compared && !has_capture_info).then_some((index, Attr::NoCapture)));
        inferred.params.extend((!uses.is_written && !is_settled).then_some((index, Attr::ReadOnly)));
    }
    Ok(Preserved::ALL)
}

/// Whether an exception may leave the function `id` at `inst`, other than one that has left it before.
fn lets_exception_out(module: &Module, id: GlobalId, body: &Body, inst: Value) -> bool {
    let throws = |call: tinsmith_ir::Call<'_>| call.direct != Some(id) && may_throw(module, body, call);
    match body.view(inst) {
        // The search for a handler goes on past a pad that only cleans up, even one that never resumes.
        View::Invoke { call, unwind, .. } => {
            let clauses = landing_pad(body, unwind).map_or(&[][..], |pad| body.operands(pad));
            let catches_all = |&clause: &Value| body.ty(clause).is_pointer() && stops_everything(module, body, clause);
            throws(call) && !clauses.iter().any(catches_all)
        }
        View::Call(call) | View::CallBr { call, .. } => throws(call),
        view => matches!(view, View::Resume(_)),
    }
}

/// What a caller can see of the accesses of `inst`.
fn visible_effects(module: &Module, body: &Body, aliases: &mut Aliases<'_>, inst: Value) -> MemoryEffects {
    let mut through =
        |pointer: Value, kind: MemoryEffects| match aliases.object(body, Address::of(module, body, pointer).base) {
            Base::Value(value) if matches!(body.op(value), Op::Alloca(..)) => MemoryEffects::empty(),
            Base::Value(value) if matches!(body.op(value), Op::Argument(_)) => kind & ARGUMENTS,
            Base::Global(id) if fixed_contents(module, id).is_some() => MemoryEffects::empty(),
            _ => kind & !MemoryEffects::INACCESSIBLE,
        };
    match body.view(inst) {
        View::Load { address, access } if access.is_plain() => through(address, MemoryEffects::READ),
        View::Store { address, access, .. } if access.is_plain() => through(address, MemoryEffects::WRITE),
        // It is there to keep a loop from being idle, also one in a caller.
        View::Call(call) if call.intrinsic == Some(Intrinsic::Sideeffect) => MemoryEffects::INACCESSIBLE,
        _ if effects::is_marker(body, inst) => MemoryEffects::empty(),
        View::Call(call) | View::Invoke { call, .. }
            if call.args.iter().all(|&argument| body.ty(argument).is_scalar()) =>
        {
            let own = effects::call_memory(module, body, call);
            let kinds = [MemoryEffects::READ, MemoryEffects::WRITE]
                .into_iter()
                .filter(|&kind| own.intersects(kind & ARGUMENTS))
                .collect();
            // Other memory may be what an argument of ours points to, if that has escaped.
            let others = own & !ARGUMENTS | MemoryEffects::from_bits_retain(own.bits() >> 2) & ARGUMENTS;
            call.args
                .iter()
                .filter(|&&argument| body.ty(argument).is_pointer())
                .fold(others, |all, &pointer| all | through(pointer, kinds))
        }
        _ if effects::reads(module, body, inst) || effects::writes(module, body, inst) => MemoryEffects::all(),
        _ => MemoryEffects::empty(),
    }
}

/// The C library functions that touch nothing but what their arguments point to. Each letter is a parameter: `r` is
/// only read, `R` is also returned, `W` is written and returned, and `n` is a number.
#[rustfmt::skip]
const STRING_FUNCTIONS: [(&str, &str); 18] = [
    ("strlen", "r"), ("strnlen", "rn"), ("strcmp", "rr"), ("strncmp", "rrn"), ("memcmp", "rrn"), ("bcmp", "rrn"),
    ("strspn", "rr"), ("strcspn", "rr"), ("strchr", "Rn"), ("strrchr", "Rn"), ("memchr", "Rnn"), ("strstr", "Rr"),
    ("strpbrk", "Rr"), ("strcpy", "Wr"), ("strncpy", "Wrn"), ("strcat", "Wr"), ("strncat", "Wrn"), ("stpcpy", "Wr"),
];

/// Gives declarations of C library functions what the standard says about them.
pub fn inferattrs(unit: &mut ModuleUnit<'_>, _: &Run) -> PassResult {
    let mut changed = describe_intrinsics(unit);
    let module = &mut *unit.module;
    let keys =
        module.defined_functions().flat_map(|id| module.function(id).attributes.valued()).filter_map(|attribute| {
            match attribute {
                Attribute::String { key, .. } => key.starts_with("no-builtin").then(|| key.to_string()),
                _ => None,
            }
        });
    let refusals: FxHashSet<String> = keys.collect();
    for (name, letters) in STRING_FUNCTIONS {
        let is_builtin = |&id: &GlobalId| {
            module[id].is_declaration()
                && module[id].as_function().is_some_and(|function| !function.attributes.has(Attr::NoBuiltin))
                && !refusals.contains("no-builtins")
                && !refusals.contains(&format!("no-builtin-{name}"))
        };
        let Some(id) = module.find(name).filter(is_builtin) else { continue };
        let params = &module.types.signature(module[id].value_type).params;
        let is_plain = module
            .function(id)
            .param_attributes
            .iter()
            .all(|set| set.valued().is_empty() && set.flags().all(|attr| attr == Attr::NoUndef));
        if !is_plain || !params.iter().map(|param| param.is_pointer()).eq(letters.chars().map(|letter| letter != 'n')) {
            continue;
        }
        let mut inferred =
            Inferred { function: [Attr::NoUnwind, Attr::WillReturn].into_iter().collect(), params: Vec::new() };
        inferred.function.set(Attribute::Memory(if letters.contains('W') {
            ARGUMENTS
        } else {
            MemoryEffects::READ_ARGUMENTS
        }));
        inferred.params.extend(
            letters.match_indices('r').flat_map(|(index, _)| [(index, Attr::NoCapture), (index, Attr::ReadOnly)]),
        );
        inferred.add_to(module.function_mut(id));
        changed = true;
    }
    Ok(Preserved::CFG.if_changed(changed))
}

/// Gives the declarations of the target's own intrinsics the attributes that its table implies. They replace those of the
/// producer, for which a conversion does not depend on the rounding mode. Returns whether any changed.
fn describe_intrinsics(unit: &mut ModuleUnit<'_>) -> bool {
    let Some(target) = unit.target else { return false };
    let functions = unit.module.globals().filter(|(_, global)| global.as_function().is_some());
    let described: Vec<_> = functions
        .filter_map(|(id, global)| Some((id, target.intrinsic_effects(&global.name)?.attributes())))
        .filter(|(id, attributes)| unit.module.function(*id).attributes != *attributes)
        .collect();
    for (id, attributes) in &described {
        unit.module.function_mut(*id).attributes = attributes.clone();
    }
    !described.is_empty()
}

/// Marks every function that may be optimised as `optsize`, and with `smallest` also as `minsize`.
pub fn size_attrs(unit: &mut ModuleUnit<'_>, smallest: bool) -> PassResult {
    for id in unit.module.defined_functions().collect::<Vec<_>>() {
        let attributes = &mut unit.module.function_mut(id).attributes;
        if !attributes.has(Attr::OptNone) && !attributes.has(Attr::OptDebug) {
            [Attr::OptSize]
                .into_iter()
                .chain(smallest.then_some(Attr::MinSize))
                .for_each(|attr| attributes.insert(attr));
        }
    }
    Ok(Preserved::CFG)
}
