//! Replaces a call with a copy of the callee's blocks.

use rustc_hash::FxHashSet;
use tinsmith_ir::{Attr, Block, Body, Builder, GlobalId, Intrinsic, Module, Op, TailKind, Type, Value};
use tinsmith_pass::ir::FunctionUnit;

use super::cost::Live;
use super::debug::InlinedLocations;
use super::restrict::scope_parameters;
use super::unwinding::Unwinding;
use crate::analysis::address::is_static_alloca;
use crate::analysis::alias::Aliases;
use crate::analysis::effects::{intrinsic, lifetime_object};
use crate::edit::clone::Cloner;
use crate::edit::pads::{mark_nounwind, may_throw};
use crate::edit::{Values, bulk_access, insertion_point, move_before, new_phi, new_slot, scopes};

/// The calls in the copy.
#[derive(Default)]
pub struct Copied {
    pub calls: Vec<Value>,
    /// Those that named their callee already.
    pub were_direct: FxHashSet<Value>,
}

/// Inlines `callee`, the body of `id`, of which the call or `invoke` only needs what is `live`.
pub fn splice(unit: &mut FunctionUnit<'_>, call: Value, id: GlobalId, callee: &Body, live: &Live) -> Copied {
    let (module, may_unwind) = (unit.module, !unit.function().attributes.has(Attr::NoUnwind));
    let aliases = Aliases::new(unit);
    let body = &mut *unit.body;
    let cannot_throw = body.as_call(call).is_some_and(|call| !may_throw(module, body, call));
    let unwinding = Unwinding::take(module, body, call, callee).filter(|_| !cannot_throw);
    let block = body.block_of(call).expect("a call in a block");
    let mut cloner = Cloner::from(callee);
    let mut slots = bind_arguments(module, body, call, id, callee, &mut cloner);
    let after = body.split_block(body.next_inst(call).expect("a call is not a terminator"));
    let dead_end = body.add_block_after(block);
    Builder::at_end(module, body, dead_end).unreachable();

    let reached: FxHashSet<Block> = live.blocks.iter().copied().collect();
    let originals: Vec<Block> = callee.blocks().filter(|block| reached.contains(block)).collect();
    let copies = cloner.copy_blocks(body, &originals, block);
    let result = (!body.ty(call).is_void()).then(|| new_phi(body, after, body.ty(call)));
    let (mut copied, mut locations, mut has_dynamic_stack) =
        (Copied::default(), InlinedLocations::new(module, body.debug_location(call)), false);
    let (mut folded, mut all) = (Vec::new(), Vec::new());
    for (&original, &copy) in originals.iter().zip(&copies) {
        for inst in callee.insts(original) {
            let new = cloner.values[&inst];
            locations.update(body, new);
            if !live.constants.contains_key(&inst) && intrinsic(callee, inst) != Some(Intrinsic::NoAliasScopeDecl) {
                all.push(new);
                if matches!(callee.op(inst), Op::Call(_) | Op::Invoke(..)) {
                    copied.calls.push(new);
                    copied.were_direct.extend(callee.as_global(callee.operands(inst)[0]).map(|_| new));
                }
            }
            match callee.op(inst) {
                _ if live.constants.contains_key(&inst) => folded.push(inst),
                Op::Alloca(..) if is_static_alloca(callee, inst) => slots.push(new),
                Op::Alloca(..) => has_dynamic_stack = true,
                Op::Call(_) => {
                    // `tail` promised not to use the callee's stack, which said nothing about the caller's.
                    body.call_site_mut(body.op(new).call_site().expect("a call"))
                        .0
                        .tail
                        .take_if(|tail| *tail == TailKind::Tail);
                    // The promise that was made of the whole is kept for each part.
                    if cannot_throw && may_unwind && body.as_call(new).is_some_and(|it| may_throw(module, body, it)) {
                        mark_nounwind(body, new);
                    }
                }
                Op::Resume if cannot_throw => body.redefine(new, Op::Unreachable, Type::VOID, &[]),
                Op::Ret => {
                    result.into_iter().for_each(|phi| body.add_incoming(phi, body.operands(new)[0], copy));
                    let targets = body.block_list(&[after]);
                    body.redefine(new, Op::Jump(targets), Type::VOID, &[]);
                }
                op if op.is_terminator() => {
                    let targets = body.targets_mut(new).iter_mut().zip(callee.targets(inst));
                    targets
                        .filter(|(_, original)| !reached.contains(original))
                        .for_each(|(target, _)| *target = dead_end);
                }
                _ => {}
            }
        }
    }

    for inst in folded {
        let constant = body.constant(live.constants[&inst].clone());
        body.replace(cloner.values[&inst], constant);
    }
    scopes::rename_all(module, body, &copies);
    let copy_of = |inst| cloner.values.get(&inst).copied().filter(|_| !live.constants.contains_key(&inst));
    scope_parameters(module, aliases, (module.function(id), callee), (body, call), copy_of);
    let (function_start, resumption) = (insertion_point(body, body.entry()), insertion_point(body, after));
    let mut builder = Builder::before(module, body, call);
    // Without markers, the slots would count as live in all of the caller.
    for &slot in &slots {
        if builder.body.users(slot).all(|user| lifetime_object(builder.body, user).is_none())
            && builder.body.block_of(slot) == Some(copies[0])
        {
            for (anchor, marker) in [(call, Intrinsic::LifetimeStart), (resumption, Intrinsic::LifetimeEnd)] {
                builder.move_before(anchor);
                builder.intrinsic(marker, Type::VOID, &[slot]);
            }
        }
    }
    builder.move_before(call);
    if has_dynamic_stack {
        let saved = builder.intrinsic(Intrinsic::Stacksave, Type::PTR, &[]);
        builder.move_before(resumption);
        builder.intrinsic(Intrinsic::Stackrestore, Type::VOID, &[saved]);
        builder.move_before(call);
    }
    builder.jump(copies[0]);
    let first = body.insts(body.entry()).next().unwrap_or(function_start);
    slots.into_iter().filter(|&slot| slot != first).for_each(|slot| move_before(body, slot, first));
    result.into_iter().for_each(|phi| body.replace_uses(call, phi));
    body.remove(call);
    unwinding.into_iter().for_each(|unwinding| unwinding.apply(module, body, &all));
    copied
}

/// Maps the parameters to the arguments, copying those that are passed by value. Returns the slots of the copies.
fn bind_arguments(
    module: &Module,
    body: &mut Body,
    call: Value,
    id: GlobalId,
    callee: &Body,
    cloner: &mut Cloner<'_>,
) -> Values {
    let mut slots = Values::new();
    for (index, parameter) in callee.arguments().enumerate() {
        let (mut argument, attributes) = (body.operands(call)[index + 1], module.function(id).param(index));
        if let Some(ty) = attributes.byval() {
            let align = attributes.align().unwrap_or_default().max(module.types.abi_align(ty));
            let (slot, size) = (
                new_slot(module, body, ty, align),
                body.int(module.types.int_for_pointer(Type::PTR), module.types.alloc_size(ty)),
            );
            bulk_access(
                &mut Builder::before(module, body, call),
                Intrinsic::Memcpy,
                [(slot, align), (argument, Default::default())],
                size,
            );
            slots.push(slot);
            argument = slot;
        }
        cloner.values.insert(parameter, argument);
    }
    slots
}
