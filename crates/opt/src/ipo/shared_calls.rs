//! `share-calls`: where several functions pass one function the same address or large number, they call a thunk that
//! passes it for them, and none of them needs the literal.
//!
//! A thunk takes time, so an `optsize` function only uses one for a call that never returns, such as a failed assertion's.

use rustc_hash::FxHashMap;
use tinsmith_ir::{
    Attr, AttributeSet, Body, Call, CallInfo, Constant, Diagnostic, Function, GlobalId, Module, Op, TailKind, Value,
};
use tinsmith_pass::ir::ModuleUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::thunk::{self, Forwarding, varying};
use super::{edit_body, has_verifier, is_plain, load_bodies, signature};
use crate::analysis::size;

/// The most arguments of a call, so that the thunk need not copy any on the stack.
const ARGUMENT_LIMIT: usize = 4;
/// The least that a thunk must save, in bytes.
const MARGIN: i32 = 8;

type Site = (GlobalId, Value);

/// Calls that one thunk could stand for: the same callee, called alike from the same subtarget, with one literal in common.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    callee: GlobalId,
    info: CallInfo,
    arguments: Vec<(tinsmith_ir::Type, AttributeSet)>,
    caller: AttributeSet,
    /// A thunk that may unwind needs a table, which would draw the unwinder into a program that has no other.
    may_unwind: bool,
    literal: (usize, Constant),
}

pub fn run(unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
    let is_candidate =
        |&id: &GlobalId| unit.module.function(id).optimizes_for_size() && thunk::may_call_helpers(unit.module, id);
    let callers: Vec<GlobalId> = unit.module.defined_functions().filter(is_candidate).collect();
    if callers.is_empty() || has_verifier(unit) {
        return Ok(Preserved::ALL);
    }
    let module = &mut *unit.module;
    load_bodies(module)?;
    let (mut numbers, mut groups) = (FxHashMap::<Key, usize>::default(), Vec::<(Key, Vec<Site>)>::new());
    for id in callers {
        let (body, caller) = (module.body(id)?, std::cell::LazyCell::new(|| thunk::inherited(module.function(id))));
        for inst in body.all_insts().filter(|&inst| !matches!(body.op(inst), Op::CallBr(..))) {
            let Some(call) = body.as_call(inst).filter(|&call| may_share(module, id, call)) else { continue };
            for (index, &argument) in call.args.iter().enumerate().filter(|&(_, &it)| size::is_literal(&body, it)) {
                let (Some(callee), Some(constant)) = (call.direct, body.to_constant(argument)) else { continue };
                let arguments =
                    signature::arguments(&body, inst).into_iter().map(|(it, set)| (body.ty(it), set)).collect();
                let info = CallInfo { tail: None, ..call.info.clone() };
                let is_expected =
                    matches!(body.op(inst), Op::Invoke(..)) || !module.function(id).attributes.has(Attr::NoUnwind);
                let may_unwind = is_expected && !call.has(module, Attr::NoUnwind);
                let key =
                    Key { callee, info, arguments, caller: caller.clone(), may_unwind, literal: (index, constant) };
                let number = *numbers.entry(key).or_insert_with_key(|key| {
                    groups.push((key.clone(), Vec::new()));
                    groups.len() - 1
                });
                groups[number].1.push((id, inst));
            }
        }
    }
    groups.retain(|(_, sites)| sites.len() > 1);
    groups.sort_by_key(|(_, sites)| std::cmp::Reverse(sites.len()));
    let mut made = 0;
    for (key, mut sites) in groups {
        let is_unchanged = |body: &Body, inst| body.as_call(inst).is_some_and(|call| call.direct == Some(key.callee));
        sites.retain(|&(caller, inst)| module.body(caller).is_ok_and(|body| is_unchanged(&body, inst)));
        made += usize::from(!sites.is_empty() && share(module, &key, &sites)?);
    }
    run.count("share-calls", "thunks made", made);
    Ok(Preserved::CFG.if_changed(made > 0))
}

fn may_share(module: &Module, caller: GlobalId, call: Call<'_>) -> bool {
    let is_spare = module.function(caller).attributes.has(Attr::MinSize) || call.has(module, Attr::NoReturn);
    is_spare
        && call.intrinsic.is_none()
        && is_plain(module, call)
        && call.args.len() <= ARGUMENT_LIMIT
        && call.tail != Some(TailKind::NoTail)
        && call
            .args
            .iter()
            .enumerate()
            .all(|(index, _)| call.arg(index).byval().is_none() && call.arg(index).sret().is_none())
        && ![Attr::ReturnsTwice, Attr::NoMerge, Attr::Convergent].into_iter().any(|attr| call.has(module, attr))
        && !call.function(module).is_some_and(thunk::is_watched)
}

/// Sends `sites` through a new thunk, if that saves bytes.
fn share(module: &mut Module, key: &Key, sites: &[Site]) -> Result<bool, Diagnostic> {
    let bodies = sites.iter().map(|&(caller, _)| module.body(caller)).collect::<Result<Vec<_>, _>>()?;
    let passed =
        |index: usize| sites.iter().zip(&bodies).map(move |(&(_, inst), body)| (body, body.operands(inst)[index + 1]));
    let constants: Vec<Option<Constant>> = (0..key.arguments.len())
        .map(|index| super::common(passed(index).map(|(body, it)| body.to_constant(it))))
        .collect();
    // A caller keeps its literal if it has any other use for it.
    let (mut spared, mut start) = (0, 0);
    for own in sites.chunk_by(|a, b| a.0 == b.0) {
        let (body, literal) = (&bodies[start], bodies[start].operands(own[0].1)[key.literal.0 + 1]);
        spared += i32::from(body.uses(literal).nth(own.len()).is_none());
        start += own.len();
    }
    let is_noreturn = bodies[0].as_call(sites[0].1).is_some_and(|call| call.has(module, Attr::NoReturn));
    let mut function =
        Function { convention: key.info.convention, attributes: key.caller.clone(), ..Function::default() };
    let facts = [
        (Attr::NoUnwind, !key.may_unwind),
        (Attr::NoReturn, is_noreturn),
        (Attr::NoInline, true),
        (Attr::OptSize, true),
        (Attr::MinSize, true),
    ];
    facts.into_iter().filter(|&(_, holds)| holds).for_each(|(attr, _)| function.attributes.insert(attr));
    let saved = size::INSTRUCTION * (sites.len() * constants.iter().flatten().count()) as i32 + size::LITERAL * spared;
    let cost = size::overhead(&function) + size::LITERAL + size::INSTRUCTION * key.arguments.len() as i32;
    if saved < cost + MARGIN {
        return Ok(false);
    }

    let (params, attributes): (Vec<_>, Vec<_>) = key.arguments.iter().cloned().unzip();
    let ty = module.types.function(
        module.types.signature(key.info.function_type).result,
        &varying(params, &constants),
        false,
    );
    (function.param_attributes, function.result_attributes) =
        (varying(attributes.clone(), &constants), key.info.result_attributes.clone());
    function.param_attributes.iter_mut().for_each(|set| set.remove(Attr::Returned));
    let thunk = thunk::add_helper(module, format!("{}.shared", module.symbol_name(key.callee)), ty, function);
    let subprogram = thunk::subprogram_like(module, sites[0].0, Some(&module[thunk].name));
    let call =
        Forwarding { callee: key.callee, info: key.info.clone(), attributes: &attributes, constants: &constants };
    thunk::define(module, thunk, subprogram, call);
    for &(caller, inst) in sites {
        edit_body(module, caller, |module, body| thunk::divert(module, body, inst, thunk, &constants))?;
    }
    Ok(true)
}
