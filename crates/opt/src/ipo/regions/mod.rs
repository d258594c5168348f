//! `outline-regions`: code that `minsize` functions repeat, as they do the expansions of a macro, becomes a function.
//!
//! Unlike the outliner of machine code, this takes branches, and copies that differ in their registers and constants.
//! It runs before functions are simplified, while the copies are still alike and each is a run of blocks in the order
//! of the source. The inliner puts back what then turns out too small.

mod search;
mod text;

use tinsmith_ir::{
    Attachment, Attr, Body, Builder, CallInfo, DebugKind, DebugRecord, Diagnostic, Function, GlobalId, MetadataKind,
    Module, Op, Type,
};
use tinsmith_pass::ir::ModuleUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::{edit_body, has_verifier, shape, signature, thunk};
use crate::analysis::linkage::is_exact;
use crate::edit::Values;
use crate::edit::clone::Cloner;
use crate::edit::edges::{Blocks, remove_unreachable};
use search::Region;
use text::{Letter, Text};

pub fn run(unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
    let is_candidate = |&id: &GlobalId| {
        let attributes = &unit.module.function(id).attributes;
        // An `alwaysinline` function may end up anywhere, and the linker may take another copy of one that is not exact.
        attributes.has(Attr::MinSize)
            && !attributes.has(Attr::AlwaysInline)
            && is_exact(unit.module, id)
            && thunk::may_call_helpers(unit.module, id)
    };
    let candidates: Vec<GlobalId> = unit.module.defined_functions().filter(is_candidate).collect();
    if candidates.is_empty() || has_verifier(unit) {
        return Ok(Preserved::ALL);
    }
    let (mut text, mut removed) = (Text::default(), 0);
    for id in candidates {
        let capabilities = unit.capabilities(id);
        edit_body(unit.module, id, |module, body| {
            if body.labels().is_empty() {
                removed += remove_unreachable(module, body, &body.cfg());
                text.add(module, &capabilities, id, body);
            }
        })?;
    }
    let regions = search::regions(unit.module, &mut text.letters);
    for region in &regions {
        let copies = || region.starts.iter().map(|&start| &text.letters[start..=start + region.length]);
        let callee = extract(unit.module, region, &copies().collect::<Vec<_>>())?;
        for copy in copies() {
            edit_body(unit.module, copy[0].function, |module, body| replace(module, body, region, copy, callee))?;
        }
    }
    run.count("outline-regions", "regions outlined", regions.len());
    Ok(Preserved::NONE.if_changed(removed + regions.len() > 0))
}

/// What `copy` passes for each parameter.
fn arguments(body: &Body, region: &Region, copy: &[Letter]) -> Values {
    let mut arguments = Values::new();
    for &((offset, index), parameter) in &region.inputs {
        arguments.extend((parameter == arguments.len()).then(|| body.operands(copy[offset].inst)[index]));
    }
    arguments
}

/// The blocks of `copy`, the last of which it leaves in the middle.
fn blocks(copy: &[Letter]) -> Blocks {
    copy.chunk_by(|a, b| a.block == b.block).map(|letters| letters[0].block).collect()
}

/// Makes the function for `region`. Each of its `copies` comes with the letter that follows it.
fn extract(module: &mut Module, region: &Region, copies: &[&[Letter]]) -> Result<GlobalId, Diagnostic> {
    let (leader, origin) = (copies[0], copies[0][0].function);
    let (source, letters) = (module.body(origin)?, &leader[..region.length]);
    let params: Vec<Type> = arguments(&source, region, leader).iter().map(|&argument| source.ty(argument)).collect();
    let result = signature::result_type(module, &region.outputs.iter().map(|&at| leader[at].ty).collect::<Vec<_>>());
    let (mut body, mut cloner) = (Body::new(&params), Cloner::from(&source));
    cloner.blocks.extend(blocks(leader).into_iter().map(|block| (block, body.add_block())));
    cloner.copy_insts(&mut body, letters.iter().map(|letter| (letter.block, letter.inst)));
    let insts: Values = letters.iter().map(|letter| cloner.values[&letter.inst]).collect();
    let exit = cloner.blocks[&leader[region.length].block];
    for &((offset, index), parameter) in &region.inputs {
        body.set_operand(insts[offset], index, body.argument(parameter));
    }
    for copy in &copies[1..] {
        let other = module.body(copy[0].function)?;
        for (&inst, twin) in insts.iter().zip(*copy) {
            shape::keep_common_promises(module, &mut body, inst, &other, twin.inst);
        }
    }
    let function = Function { attributes: text::environment(module, origin), ..Function::default() };
    let (name, ty) = (format!("{}.region", module.symbol_name(origin)), module.types.function(result, &params, false));
    let id = thunk::add_helper(module, name, ty, function);
    let subprogram = thunk::subprogram_like(module, origin, Some(&module[id].name));
    let mut builder = Builder::at_end(module, &mut body, exit);
    subprogram.into_iter().for_each(|scope| builder.set_line(scope, 0, 0));
    let value = signature::pack(&mut builder, result, &region.outputs.iter().map(|&at| insts[at]).collect::<Values>());
    builder.ret(value);
    // No line is true of every copy.
    let location = body.debug_location(body.terminator(exit));
    for inst in body.all_insts().collect::<Vec<_>>() {
        body.retain_debug_records(inst, |_| false);
        body.set_debug_location(inst, location);
    }
    module[id].attachments.extend(subprogram.map(|node| Attachment { kind: MetadataKind::DBG, node }));
    body.track_uses();
    module.set_body(id, body);
    Ok(id)
}

/// Puts a call of `callee` in the place of `copy`.
fn replace(module: &Module, body: &mut Body, region: &Region, copy: &[Letter], callee: GlobalId) {
    let (ty, first, blocks) = (module[callee].value_type, copy[0].inst, blocks(copy));
    let mut operands = arguments(body, region, copy);
    let site = body.call_site(CallInfo::new(ty), &vec![Default::default(); operands.len()]);
    operands.insert(0, body.global(callee, module[callee].pointer_type()));
    let insts: Values = copy[..region.length].iter().map(|letter| letter.inst).collect();
    let located = insts.iter().copied().find(|&inst| body.debug_location(inst).is_some());
    let mut builder = Builder::before(module, body, first);
    // A call in a function with debug information needs a location.
    let subprograms = module[copy[0].function].attachments.iter().filter(|it| it.kind == MetadataKind::DBG);
    subprograms.filter(|_| located.is_none()).for_each(|scope| builder.set_line(scope.node, 0, 0));
    let call = builder.insert(Op::Call(site), module.types.signature(ty).result, &operands);
    located.into_iter().for_each(|origin| body.copy_location(origin, call));
    body.move_debug_records(first, Some(call));
    for (number, &offset) in (0..).zip(&region.outputs) {
        let value = signature::unpack(&mut Builder::before(module, body, first), call, number);
        body.replace_uses(insts[offset], value);
    }
    // The variables that the copy assigns have no known value afterwards.
    let records: Vec<DebugRecord> = insts.iter().flat_map(|&inst| body.debug_records(inst)).cloned().collect();
    let exit = blocks[blocks.len() - 1];
    for &inst in insts.iter().rev() {
        body.retain_debug_records(inst, |_| false);
        body.remove(inst);
    }
    if blocks.len() > 1 {
        Builder::at_end(module, body, blocks[0]).jump(exit);
        blocks[1..blocks.len() - 1].iter().for_each(|&block| body.remove_block(block));
    }
    for mut record in records.into_iter().filter(|record| record.kind != DebugKind::Label) {
        if record.kind != DebugKind::Declare {
            record.values_mut().for_each(|value| *value = body.poison(body.ty(*value)));
        }
        body.add_debug_record(call, record);
    }
}
