//! Decides comparisons and switches by the few values that a parameter or a result can have.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use tinsmith_ir::graph::{Cfg, DominatorTree};
use tinsmith_ir::{
    Attr, Body, Builder, Constant, ConstantKind, Diagnostic, Flags, GlobalId, IntPredicate, Linkage, Module, Op, Type,
    Value, View,
};

use super::signature::returns;
use super::{References, edit_body, is_changeable};
use crate::analysis::linkage::is_exact;
use crate::analysis::{effects, fold, non_null};
use crate::edit::edges::{Blocks, drop_incoming};

/// The most values in a set.
const SET_LIMIT: usize = 24;
/// How many instructions of one function are followed back from a value.
const STEP_LIMIT: usize = 24;
/// How many calls deep a value is followed.
const DEPTH_LIMIT: u32 = 6;

/// Integers or null. For a pointer, `None` stands for every address but null.
type Set = SmallVec<[Option<Constant>; 2]>;

struct Finder<'a> {
    module: &'a Module,
    references: &'a References,
    /// By function and parameter, or `None` for the result. What is still being worked out counts as unknown.
    known: FxHashMap<(GlobalId, Option<usize>), Option<Set>>,
    depth: u32,
    /// Whether an access or a test shows that a pointer is not null. A verifier may want it tested again.
    trusts_accesses: bool,
    graphs: FxHashMap<GlobalId, (Cfg, DominatorTree)>,
}

enum Decision {
    Comparison(bool),
    /// The indices of the cases that can be taken, and whether the default can.
    Switch(Vec<usize>, bool),
}

/// Simplifies the functions that are compiled for size, and returns how many instructions changed.
pub fn decide(module: &mut Module, references: &References, has_verifier: bool) -> Result<usize, Diagnostic> {
    let (known, graphs, mut plans) = (FxHashMap::default(), FxHashMap::default(), Vec::new());
    let mut finder = Finder { module, references, known, depth: 0, trusts_accesses: !has_verifier, graphs };
    for id in module.defined_functions() {
        if module.function(id).optimizes_for_size() && is_changeable(module, id) {
            let body = module.body(id)?;
            let decided = body.all_insts().filter_map(|inst| Some((inst, finder.decision(id, &body, inst)?)));
            plans.extend(Some((id, decided.collect::<Vec<_>>())).filter(|(_, decisions)| !decisions.is_empty()));
        }
    }
    for (id, decisions) in &plans {
        edit_body(module, *id, |module, body| {
            decisions.iter().for_each(|(inst, decision)| apply(module, body, *inst, decision));
        })?;
    }
    Ok(plans.iter().map(|(_, decisions)| decisions.len()).sum())
}

fn apply(module: &Module, body: &mut Body, inst: Value, decision: &Decision) {
    match (decision, body.view(inst)) {
        (Decision::Comparison(truth), _) => {
            let truth = body.bool(*truth);
            body.replace(inst, truth);
        }
        (Decision::Switch(taken, has_default), View::Switch { value, default, cases, targets }) => {
            let (block, mut dropped) = (body.block_of(inst).expect("in a block"), Blocks::new());
            dropped.extend((0..cases.len()).filter(|index| !taken.contains(index)).map(|index| targets[index]));
            let mut cases: Vec<_> = taken.iter().map(|&index| (cases[index], targets[index])).collect();
            let last = cases.pop_if(|_| !has_default);
            dropped.extend(last.map(|_| default));
            Builder::before(module, body, inst).switch(value, last.map_or(default, |(_, target)| target), &cases);
            body.remove(inst);
            dropped.into_iter().for_each(|target| drop_incoming(body, block, target));
        }
        _ => {}
    }
}

fn unite(all: &mut Set, more: Set) -> Option<()> {
    more.into_iter().for_each(|member| all.extend((!all.contains(&member)).then_some(member)));
    (all.len() <= SET_LIMIT).then_some(())
}

impl Finder<'_> {
    fn decision(&mut self, id: GlobalId, body: &Body, inst: Value) -> Option<Decision> {
        match body.view(inst) {
            View::ICmp { predicate, lhs, rhs } if body.ty(lhs).is_scalar() && body.op(rhs).is_constant() => {
                let outcomes =
                    self.values(id, body, lhs, &mut { STEP_LIMIT })?.into_iter().map(|member| match member {
                        Some(constant) => Some(self.fold(body, inst, lhs, constant)?.as_int()? != 0),
                        None => (predicate.is_equality() && matches!(body.op(rhs), Op::Zero))
                            .then_some(predicate == IntPredicate::Ne),
                    });
                outcomes.reduce(|a, b| a.filter(|_| a == b))?.map(Decision::Comparison)
            }
            // The metadata of a switch would not fit what is left of it.
            View::Switch { value, cases, .. }
                if crate::edit::loop_properties(self.module, body, body.block_of(inst)?).is_none() =>
            {
                let set = self.values(id, body, value, &mut { STEP_LIMIT }).filter(|set| !set.is_empty())?;
                let taken: Vec<usize> =
                    (0..cases.len()).filter(|&at| set.contains(&body.to_constant(cases[at]))).collect();
                let has_default = taken.len() < set.len();
                (taken.len() < cases.len() || !has_default).then_some(Decision::Switch(taken, has_default))
            }
            _ => None,
        }
    }

    /// What `inst` gives if its one operand that is not a constant, `operand`, is `member`.
    fn fold(&self, body: &Body, inst: Value, operand: Value, member: Constant) -> Option<Constant> {
        let constant = |value| if value == operand { Some(member.clone()) } else { body.to_constant(value) };
        fold::predict(self.module, body, inst, constant).filter(|result| result.as_int().is_some())
    }

    /// All that `value` in the function `id` can be, poison aside.
    fn values(&mut self, id: GlobalId, body: &Body, value: Value, steps: &mut usize) -> Option<Set> {
        *steps = steps.checked_sub(1)?;
        let (module, ty) = (self.module, body.ty(value));
        let has_no_null = ty == Type::PTR && !module.function(id).attributes.has(Attr::NullPointerIsValid);
        if let Some(constant) = body.to_constant(value) {
            return match constant.kind {
                ConstantKind::Global(global) if has_no_null && module[global].linkage != Linkage::ExternWeak => {
                    Some(smallvec![None])
                }
                ConstantKind::Zero if ty == Type::PTR => Some(smallvec![Some(constant)]),
                _ => constant.as_int().map(|number| smallvec![Some(Constant::int(ty, number))]),
            };
        }
        let mut union = |this: &mut Self, inputs: &[Value]| {
            inputs.iter().filter(|&&input| input != value).try_fold(Set::new(), |mut all, &input| {
                unite(&mut all, this.values(id, body, input, steps)?).map(|()| all)
            })
        };
        match body.view(value) {
            _ if ty == Type::I1 => Some([0, 1].map(|bit| Some(Constant::int(ty, bit))).into()),
            View::Argument(index) => self.across_calls(id, Some(index as usize)),
            View::Call(call) if call.intrinsic.is_none() => {
                self.across_calls(call.direct.filter(|_| call.function(module).is_some())?, None)
            }
            View::Phi { values, .. } => union(self, values),
            View::Select { if_true, if_false, .. } => union(self, &[if_true, if_false]),
            View::Alloca { .. } if has_no_null => Some(smallvec![None]),
            // Only an offset of zero leaves null in bounds.
            View::Gep { source, base, indices } if has_no_null && body.flags(value).contains(Flags::INBOUNDS) => {
                let mut steps = body.gep_steps(&module.types, source, indices);
                match steps.try_fold(0i64, |sum, step| match step {
                    tinsmith_ir::GepStep::Offset(bytes) => sum.checked_add(bytes),
                    tinsmith_ir::GepStep::Scaled { .. } => None,
                }) {
                    Some(1..=0xffff) => Some(smallvec![None]),
                    _ => union(self, &[base]).filter(|set| set[..] == [None]),
                }
            }
            _ if ty.is_int() && effects::is_pure(body, value) => {
                let mut varying = body.operands(value).iter().copied().filter(|&it| !body.op(it).is_constant());
                let operand = varying.next().filter(|_| varying.next().is_none())?;
                union(self, &[operand])?.into_iter().try_fold(Set::new(), |mut all, member| {
                    unite(&mut all, smallvec![Some(self.fold(body, value, operand, member?)?)]).map(|()| all)
                })
            }
            _ => None,
        }
    }

    /// The values of a `parameter` of `id`, or of its result.
    fn across_calls(&mut self, id: GlobalId, parameter: Option<usize>) -> Option<Set> {
        if let Some(known) = self.known.get(&(id, parameter)) {
            return known.clone();
        }
        (self.depth < DEPTH_LIMIT).then(|| self.known.insert((id, parameter), None))?;
        self.depth += 1;
        let set = self.gather(id, parameter);
        self.depth -= 1;
        self.known.insert((id, parameter), set.clone());
        set
    }

    fn is_shown_non_null(&mut self, id: GlobalId, body: &Body, pointer: Value, place: Value) -> bool {
        self.trusts_accesses && body.ty(pointer) == Type::PTR && {
            let (cfg, dominators) = self.graphs.entry(id).or_insert_with(|| {
                let cfg = body.cfg();
                let dominators = DominatorTree::new(&cfg);
                (cfg, dominators)
            });
            non_null::is_shown_before(self.module.function(id), body, (cfg, dominators), pointer, place)
        }
    }

    fn gather(&mut self, id: GlobalId, parameter: Option<usize>) -> Option<Set> {
        let (module, mut all) = (self.module, Set::new());
        let (sites, operand) = match parameter {
            Some(index) if module.function(id).param(index).byval().is_some() => return None,
            Some(index) => (self.references.all_calls(module, id)?, index + 1),
            None if module[id].is_declaration() || !is_exact(module, id) || !is_changeable(module, id) => return None,
            None => (returns(&*module.body(id).ok()?).into_iter().map(|ret| (id, ret)).collect(), 0),
        };
        for (function, inst) in sites {
            let body = module.body(function).ok()?;
            let value = *body.operands(inst).get(operand)?;
            if function != id || parameter.map(|index| body.argument(index)) != Some(value) {
                let values = self.values(function, &body, value, &mut { STEP_LIMIT });
                let is_open = values.as_ref().is_none_or(|set| set.iter().any(Option::is_some));
                let is_shown = is_open && self.is_shown_non_null(function, &body, value, inst);
                unite(&mut all, if is_shown { smallvec![None] } else { values? })?;
            }
        }
        Some(all)
    }
}
