//! Questions and edits that concern `invoke` and `landingpad`.

use tinsmith_ir::{Attr, Block, Body, Builder, Call, Clause, ConstantKind, MetadataKind, Module, Op, Value, View};

use super::edges::drop_incoming;
use super::{Values, insertion_point, new_phi};

/// The `landingpad` of `block`, if it is a pad.
pub fn landing_pad(body: &Body, block: Block) -> Option<Value> {
    let first = body.insts(block).find(|&inst| !matches!(body.op(inst), Op::Phi(_)));
    first.filter(|&inst| matches!(body.op(inst), Op::LandingPad { .. }))
}

/// Whether an exception may come out of `call`.
pub fn may_throw(module: &Module, body: &Body, call: Call<'_>) -> bool {
    let is_quiet_assembly = matches!(body.view(call.callee), View::Constant(callee)
        if matches!(&callee.kind, ConstantKind::InlineAsm(assembly) if !assembly.can_unwind));
    call.intrinsic.is_none() && !is_quiet_assembly && !call.has(module, Attr::NoUnwind)
}

/// Whether no exception gets past `clause`: it catches null, or is a filter that lists nothing.
pub fn stops_everything(module: &Module, body: &Body, clause: Value) -> bool {
    match Clause::of(body.ty(clause)) {
        Clause::Catch => body.to_constant(clause).and_then(|it| it.as_address(&module.types)) == Some((None, 0)),
        Clause::Filter => module.types.member_count(body.ty(clause)) == 0,
    }
}

/// Gives the `landingpad` `pad` those of `clauses` that can ever apply. Returns whether it has changed.
pub fn set_clauses(module: &Module, body: &mut Body, pad: Value, clauses: &[Value], cleanup: bool) -> bool {
    let (mut kept, mut seen, mut cleanup) = (Values::new(), rustc_hash::FxHashSet::default(), cleanup);
    for &clause in clauses {
        kept.extend(seen.insert(body.to_constant(clause)).then_some(clause));
        if stops_everything(module, body, clause) {
            // Forced unwinding passes a filter, and then still wants the clean-up.
            cleanup &= matches!(Clause::of(body.ty(clause)), Clause::Filter);
            break;
        }
    }
    let has_changed = body.operands(pad) != &kept[..] || body.op(pad) != Op::LandingPad { cleanup };
    if has_changed {
        body.redefine(pad, Op::LandingPad { cleanup }, body.ty(pad), &kept);
    }
    has_changed
}

/// Turns the `invoke` that ends `block` into a call and a jump.
pub fn invoke_to_call(module: &Module, body: &mut Body, block: Block) -> Value {
    let invoke = body.terminator(block);
    let (Op::Invoke(site, _), &[normal, unwind]) = (body.op(invoke), body.targets(invoke)) else {
        panic!("{invoke} is not an invoke")
    };
    drop_incoming(body, block, unwind);
    body.set_op(invoke, Op::Call(site));
    body.retain_attachments(invoke, |attachment| attachment.kind != MetadataKind::PROF);
    let jump = Builder::at_end(module, body, block).jump(normal);
    body.copy_location(invoke, jump);
    invoke
}

/// Makes `call` an `invoke` that unwinds to `pad`, and returns the block that it now ends. The phis of `pad` are the
/// caller's to update.
pub fn call_to_invoke(body: &mut Body, call: Value, pad: Block) -> Block {
    let (site, block) = body.op(call).call_site().zip(body.block_of(call)).expect("a call in a block");
    let rest = body.split_block(body.next_inst(call).expect("a call is not a terminator"));
    let targets = body.block_list(&[rest, pad]);
    body.call_site_mut(site).0.tail = None;
    body.set_op(call, Op::Invoke(site, targets));
    body.retain_attachments(call, |attachment| attachment.kind != MetadataKind::PROF);
    block
}

/// Promises that nothing comes out of `call`.
pub fn mark_nounwind(body: &mut Body, call: Value) {
    body.call_site_mut(body.op(call).call_site().expect("a call")).0.attributes.insert(Attr::NoUnwind);
}

/// The block where the code of `pad` goes on after its `landingpad`, made ready for jumps from elsewhere. Whatever
/// uses a value of `pad` does so through the phis of that block.
pub fn open_pad(module: &Module, body: &mut Body, pad: Block) -> Block {
    let first = insertion_point(body, pad);
    let own: Values = body.insts(pad).take_while(|&inst| inst != first).collect();
    // Inlining many calls that share a pad opens it many times, which must not make a chain of blocks.
    if let View::Jump(next) = body.view(first)
        && is_opened(body, pad, next, &own)
    {
        return next;
    }
    let rest = body.split_block(first);
    let jump = Builder::at_end(module, body, pad).jump(rest);
    body.copy_location(first, jump);
    for value in own {
        let phi = new_phi(body, rest, body.ty(value));
        body.replace_uses(value, phi);
        body.add_incoming(phi, value, pad);
    }
    rest
}

/// Whether the values that are `pad`'s `own` are used only by phis of `next`, on the edge between the two.
fn is_opened(body: &Body, pad: Block, next: Block, own: &[Value]) -> bool {
    let is_on_edge = |site: tinsmith_ir::Use| {
        body.block_of(site.user) == Some(next)
            && matches!(body.op(site.user), Op::Phi(_))
            && body.targets(site.user)[site.index] == pad
    };
    own.iter().all(|&value| body.uses(value).all(is_on_edge))
}
