//! `bpf-preserve-static-offset`: keeps each access to a context one instruction with a constant offset.
//!
//! The verifier rejects a context pointer that has been moved, and an optimiser would move one: by sinking two loads of
//! different fields below a join, for example. So a load or store at a constant distance from a marked pointer becomes
//! one opaque call, which is unfolded again just before code generation.

use tinsmith_ir::{
    Access, Align, AtomicOrdering, Attr, Attribute, AttributeSet, Body, Builder, Diagnostic, Flags, GepStep, Intrinsic,
    MemoryEffects, Module, Type, TypeAttr, Value, View,
};

use super::member_access::{Step, plain_address};
use super::{declares, each_body, target_intrinsic};

/// How LLVM numbers orderings in these calls; 0 is none.
const ORDERINGS: [(u64, AtomicOrdering); 6] = [
    (1, AtomicOrdering::Unordered),
    (2, AtomicOrdering::Monotonic),
    (4, AtomicOrdering::Acquire),
    (5, AtomicOrdering::Release),
    (6, AtomicOrdering::AcqRel),
    (7, AtomicOrdering::SeqCst),
];
const SYSTEM_SCOPE: u64 = 1;

pub fn run(module: &mut Module) -> Result<bool, Diagnostic> {
    if !declares(module, &["llvm.preserve.static.offset"]) {
        return Ok(false);
    }
    each_body(module, |module, _, body| {
        let is_marker = |&inst: &Value| {
            body.as_call(inst).is_some_and(|call| call.intrinsic == Some(Intrinsic::PreserveStaticOffset))
        };
        let markers: Vec<Value> = body.all_insts().filter(is_marker).collect();
        for &marker in &markers {
            fold_accesses(module, body, marker);
            body.replace(marker, body.operands(marker)[1]);
        }
        Ok(!markers.is_empty())
    })
}

fn fold_accesses(module: &mut Module, body: &mut Body, marker: Value) {
    let (base, mut pending) = (body.operands(marker)[1], vec![(marker, 0_i64)]);
    while let Some((address, offset)) = pending.pop() {
        for mut user in body.users(address).collect::<Vec<_>>() {
            // The layout of a context is fixed, so it needs no relocation.
            if let Some(plain) = Step::of(module, body, user)
                .filter(|step| step.base == address)
                .and_then(|_| plain_address(module, body, user))
            {
                body.replace(user, plain);
                user = plain;
                pending.extend((plain == address).then_some((address, offset)));
            }
            match body.view(user) {
                _ if user == address || body.block_of(user).is_none() => {}
                View::Gep { source, base, indices } if base == address => {
                    let step =
                        |sum: i64, step| if let GepStep::Offset(bytes) = step { sum.checked_add(bytes) } else { None };
                    pending.extend(
                        body.gep_steps(&module.types, source, indices)
                            .try_fold(offset, step)
                            .map(|offset| (user, offset)),
                    );
                }
                View::Load { access, .. } if offset != 0 => fold(module, body, user, None, (base, offset), access),
                View::Store { value, address: to, access } if to == address && offset != 0 => {
                    fold(module, body, user, Some(value), (base, offset), access)
                }
                _ => {}
            }
        }
    }
}

fn fold(
    module: &mut Module,
    body: &mut Body,
    inst: Value,
    stored: Option<Value>,
    (base, offset): (Value, i64),
    access: Access,
) {
    let ty = body.ty(stored.unwrap_or(inst));
    let Some(suffix) = ty
        .int_bits()
        .map(|bits| format!("i{bits}"))
        .or(ty.address_space().map(|space| format!("p{space}")))
        .filter(|_| body.ty(base) == Type::PTR)
    else {
        return;
    };
    let ordering = ORDERINGS.iter().find(|&&(_, each)| Some(each) == access.ordering).map_or(0, |&(number, _)| number);
    let details = [
        (Type::I1, access.volatile.into()),
        (Type::I8, ordering),
        (Type::I8, SYSTEM_SCOPE),
        (Type::I8, access.align.log2().into()),
        (Type::I1, 1),
    ];
    let mut arguments: Vec<Value> =
        stored.into_iter().chain([base]).chain(details.map(|(ty, number)| body.int(ty, number))).collect();
    let params: Vec<Type> = arguments.iter().map(|&argument| body.ty(argument)).collect();
    arguments.push(body.int(Type::I64, offset as u64));

    let name = format!("llvm.bpf.getelementptr.and.{}.{suffix}", if stored.is_some() { "store" } else { "load" });
    let callee = module.declare_function(&name, module.types.function(body.ty(inst), &params, true));
    [Attr::NoUnwind, Attr::WillReturn].into_iter().for_each(|attr| module.function_mut(callee).attributes.insert(attr));
    let mut info = tinsmith_ir::CallInfo {
        intrinsic: Some(Intrinsic::Other),
        ..tinsmith_ir::CallInfo::new(module[callee].value_type)
    };
    if access.is_plain() {
        info.attributes.set(Attribute::Memory(if stored.is_some() {
            MemoryEffects::WRITE_ARGUMENTS
        } else {
            MemoryEffects::READ_ARGUMENTS
        }));
    }
    let mut attributes = vec![AttributeSet::EMPTY; arguments.len()];
    attributes[usize::from(stored.is_some())].set(Attribute::Type(TypeAttr::ElementType, Type::I8));
    attributes[arguments.len() - 1].insert(Attr::ImmArg);
    let (site, result) = (body.call_site(info, &attributes), body.ty(inst));
    arguments.insert(0, body.global(callee, Type::PTR));
    let call = Builder::before(module, body, inst).insert(tinsmith_ir::Op::Call(site), result, &arguments);
    body.replace(inst, call);
}

/// Turns each folded access back into a `getelementptr` and a load or store.
pub fn unfold(module: &mut Module) -> Result<bool, Diagnostic> {
    if !declares(module, &["llvm.bpf.getelementptr.and."]) {
        return Ok(false);
    }
    each_body(module, |module, _, body| {
        let is_folded = |&inst: &Value| {
            target_intrinsic(module, body, inst).is_some_and(|name| name.starts_with("getelementptr.and."))
        };
        let calls: Vec<Value> = body.all_insts().filter(is_folded).collect();
        Ok(calls.into_iter().filter_map(|call| unfold_call(module, body, call)).count() > 0)
    })
}

fn unfold_call(module: &Module, body: &mut Body, inst: Value) -> Option<()> {
    let (call, ty) = (body.as_call(inst)?, body.ty(inst));
    let first = usize::from(ty.is_void());
    let (source, arguments) = (call.arg(first).type_of(TypeAttr::ElementType)?, call.args.to_vec());
    let &[base, volatile, ordering, _, align, _, ref indices @ ..] = arguments.get(first..)? else { return None };
    let ordering =
        ORDERINGS.iter().find(|&&(number, _)| Some(number) == body.as_int(ordering)).map(|&(_, ordering)| ordering);
    let access = Access {
        volatile: body.as_int(volatile)? != 0,
        ordering,
        ..Access::plain(Align::from_log2(body.as_int(align)?.min(32) as u32))
    };
    let mut builder = Builder::before(module, body, inst);
    let address = builder.gep(source, base, indices, Flags::empty());
    let result = match ty.is_void() {
        true => builder.insert(tinsmith_ir::Op::Store(access), ty, &[arguments[0], address]),
        false => builder.insert(tinsmith_ir::Op::Load(access), ty, &[address]),
    };
    body.replace(inst, result);
    Some(())
}
