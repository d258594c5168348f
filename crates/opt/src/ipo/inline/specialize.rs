//! `specialize`: a private function gets a copy for a constant that it is passed, where that saves bytes or time.
//!
//! It saves bytes if the constant chooses between parts that have little in common, or if many calls pass it to a function of
//! which it leaves little. It saves time if a loop calls it, divides by it or branches on it. Each copy starts as a thunk
//! that must inline the original.

use rustc_hash::FxHashMap;
use tinsmith_ir::graph::{DominatorTree, LoopForest};
use tinsmith_ir::{Attr, BinaryOp, Body, CallInfo, Constant, Diagnostic, GlobalId, Module, Op, Use, Value};
use tinsmith_pass::ir::ModuleUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::cost::{self, Allowance, Given};
use crate::analysis::size;
use crate::ipo::thunk::{self, Forwarding};
use crate::ipo::{References, edit_body, has_verifier, load_bodies, may_mention, signature};

/// The most copies that are weighed for one parameter.
const COPY_LIMIT: usize = 4;
/// The most parameters that are tried.
const PARAMETER_LIMIT: usize = 8;
/// The least that must be saved, in bytes.
const MARGIN: i32 = 8;
/// For speed: what all the copies of a function may come to, in bytes.
const BUDGET: i32 = 1600;

type Site = (GlobalId, Value);

struct Plan {
    id: GlobalId,
    index: usize,
    copies: Vec<(Constant, Vec<Site>)>,
    saving: i32,
}

pub fn run(unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
    let is_candidate = |&id: &GlobalId| {
        let function = unit.module.function(id);
        unit.module[id].linkage.is_local()
            && thunk::may_call_helpers(unit.module, id)
            && thunk::may_forward(function)
            && !function.attributes.has(Attr::NoInline)
    };
    let candidates: Vec<GlobalId> = unit.module.defined_functions().filter(is_candidate).collect();
    if candidates.is_empty() || has_verifier(unit) {
        return Ok(Preserved::ALL);
    }
    load_bodies(unit.module)?;
    let (references, mut plans) = (References::new(unit.module)?, Vec::new());
    for id in candidates {
        let (body, calls) = (unit.module.body(id)?, references.all_calls(unit.module, id).unwrap_or_default());
        let is_about_to_grow = || {
            body.all_insts()
                .any(|inst| body.as_call(inst).is_some_and(|call| call.has(unit.module, Attr::AlwaysInline)))
        };
        if calls.len() > 1 && body.labels().is_empty() && !is_about_to_grow() {
            let options = (0..body.arguments().len().min(PARAMETER_LIMIT))
                .filter_map(|index| plan(unit, id, &body, index, &calls));
            plans.extend(options.max_by_key(|plan| plan.saving));
        }
    }
    for Plan { id, index, copies, .. } in &plans {
        copies.iter().try_for_each(|(constant, sites)| specialize(unit.module, *id, *index, constant, sites))?;
    }
    run.count("specialize", "copies made", plans.iter().map(|plan| plan.copies.len()).sum());
    Ok(Preserved::CFG.if_changed(!plans.is_empty()))
}

fn plan(unit: &ModuleUnit<'_>, id: GlobalId, callee: &Body, index: usize, calls: &[Site]) -> Option<Plan> {
    let (module, mut numbers, mut copies) = (&*unit.module, FxHashMap::default(), Vec::<(Constant, Vec<Site>)>::new());
    for &(caller, inst) in calls {
        let body = module.body(caller).ok()?;
        // A call that is about to be inlined has its own copy.
        (!body.as_call(inst)?.has(module, Attr::AlwaysInline)).then_some(())?;
        if let Some(constant) =
            body.to_constant(body.operands(inst)[index + 1]).filter(|it| may_mention(module, id, it))
        {
            let number = *numbers.entry(constant.clone()).or_insert(copies.len());
            copies.resize(copies.len().max(number + 1), (constant, Vec::new()));
            copies[number].1.push((caller, inst));
        }
    }
    copies.sort_by_key(|(_, sites)| std::cmp::Reverse(sites.len()));
    copies.truncate(COPY_LIMIT);
    let (capabilities, function) = (unit.capabilities(id), module.function(id));
    let whole = copies.first().map(|_| size::of_function(module, &capabilities, function, callee))?;
    if !function.optimizes_for_size() {
        let saving = time_saved(callee, callee.argument(index));
        copies.retain(|(_, sites)| sites.iter().any(|&(caller, _)| !module.function(caller).optimizes_for_size()));
        copies.truncate((BUDGET / whole.max(1)) as usize);
        return (saving > 0 && !copies.is_empty()).then_some(Plan { id, index, copies, saving });
    }
    let left = |constant: Option<&Constant>| {
        let known = constant.map(|constant| (callee.argument(index), constant.clone())).into_iter().collect();
        let given = Given { known, ..Given::default() };
        let live = cost::remainder(module, &capabilities, id, callee, given, Allowance::bytes(2 * whole))?;
        Some(live.growth + size::overhead(function))
    };
    let gain = |(constant, sites): &(Constant, Vec<Site>)| {
        Some(size::INSTRUCTION * sites.len() as i32 - left(Some(constant))?)
    };
    let gains: Vec<i32> = copies.iter().map(gain).collect::<Option<_>>()?;
    let is_complete = copies.iter().map(|(_, sites)| sites.len()).sum::<usize>() == calls.len() && copies.len() > 1;
    let mut saving = if is_complete { left(None)? + gains.iter().sum::<i32>() } else { 0 };
    if saving < MARGIN {
        // The original stays, so each copy must pay for itself.
        copies = copies.into_iter().zip(&gains).filter(|&(_, &gain)| gain >= MARGIN).map(|(copy, _)| copy).collect();
        saving = gains.iter().filter(|&&gain| gain >= MARGIN).sum();
    }
    (saving >= MARGIN).then_some(Plan { id, index, copies, saving })
}

/// A rough measure of what the loops of `body` gain if `parameter` is a constant.
fn time_saved(body: &Body, parameter: Value) -> i32 {
    let decides = |user| body.users(user).any(|next| matches!(body.op(next), Op::Branch(_)));
    let gain = |site: Use| match (body.op(site.user), site.index) {
        (Op::Call(_) | Op::Invoke(..), 0) => 4,
        (Op::Binary(BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem), 1) => 3,
        (Op::Switch(_) | Op::Branch(_), 0) => 2,
        (Op::ICmp(_), _) if body.operands(site.user).iter().any(|&it| body.op(it).is_constant()) => {
            i32::from(decides(site.user))
        }
        _ => 0,
    };
    let gains: Vec<_> = body.uses(parameter).map(|site| (site.user, gain(site))).filter(|it| it.1 > 0).collect();
    if gains.is_empty() {
        return 0;
    }
    let cfg = body.cfg();
    let loops = LoopForest::new(&cfg, &DominatorTree::new(&cfg));
    // A test that a loop does not change has left it by now, but its branch has not.
    let is_in_loop = |inst| body.block_of(inst).is_some_and(|block| loops.innermost(block).is_some());
    let is_repeated =
        |inst| is_in_loop(inst) || (matches!(body.op(inst), Op::ICmp(_)) && body.users(inst).any(is_in_loop));
    gains.into_iter().filter(|&(user, _)| is_repeated(user)).map(|(_, gain)| gain).sum()
}

/// Sends `sites`, which pass `constant` as argument `index` of `id`, to a new copy.
fn specialize(
    module: &mut Module,
    id: GlobalId,
    index: usize,
    constant: &Constant,
    sites: &[Site],
) -> Result<(), Diagnostic> {
    let (ty, mut function) = (module[id].value_type, module.function(id).clone());
    // It reaches by name what the original reached through an argument.
    function.attributes.retain(|attribute| !matches!(attribute, tinsmith_ir::Attribute::Memory(_)));
    let attributes = function.param_attributes.clone();
    let (convention, result_attributes) = (function.convention, function.result_attributes.clone());
    let info = CallInfo {
        convention,
        result_attributes,
        attributes: [Attr::AlwaysInline].into_iter().collect(),
        ..CallInfo::new(ty)
    };
    let mut constants = vec![None; module.types.signature(ty).params.len()];
    constants[index] = Some(constant.clone());
    let own = module.types.signature(ty);
    let params = thunk::varying(own.params.iter().copied(), &constants);
    let narrow = module.types.function(own.result, &params, false);
    let copy = thunk::add_helper(module, format!("{}.specialized", module.symbol_name(id)), narrow, function);
    signature::retype_function(module, copy, narrow, thunk::varying(attributes.clone(), &constants));
    let subprogram = thunk::subprogram_like(module, id, Some(&module[copy].name));
    thunk::define(
        module,
        copy,
        subprogram,
        Forwarding { callee: id, info, attributes: &attributes, constants: &constants },
    );
    sites.iter().try_for_each(|&(caller, inst)| {
        edit_body(module, caller, |module, body| thunk::divert(module, body, inst, copy, &constants))
    })
}
