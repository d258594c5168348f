//! `mergefunc`: functions for size that are the same, or differ only in a few constants or callees, share one body.
//!
//! The shared body is a new private function that takes what differs as further parameters. Each original becomes a
//! thunk for it, and so keeps its address and its linkage; the inliner then removes the thunks that cost more than they
//! save. A private duplicate whose address does not matter is simply replaced.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};
use tinsmith_ir::{
    Attr, Attribute, Body, CallInfo, Constant, Diagnostic, Function, Global, GlobalId, MetadataKind, Module,
    UnnamedAddr, Use,
};
use tinsmith_pass::ir::ModuleUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::shape::{self, Shape, common_attributes};
use super::thunk::{self, Forwarding};
use super::{
    References, edit_body, has_verifier, is_changeable, load_bodies, pinned_globals, replace_globals, signature,
};
use crate::analysis::linkage::is_interposable;
use crate::analysis::size;

/// The most parameters that merging adds.
const PARAMETER_LIMIT: usize = 6;
/// How many arguments are sure to be passed in registers.
const ARGUMENT_REGISTERS: usize = 4;
/// How many groups of its shape a function is tried in.
const GROUP_LIMIT: usize = 4;
/// The least that a merge must save, in bytes, since the estimates are rough and a thunk takes time.
const MARGIN: i32 = 12;

struct Member {
    id: GlobalId,
    holes: Vec<(Use, Constant)>,
}

/// Functions of one shape that are to share a body.
struct Group {
    members: Vec<Member>,
    /// For each hole, the parameter that fills it, unless all members agree on it.
    parameters: Vec<Option<usize>>,
    parameter_count: usize,
}

pub fn run(unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
    let candidates: Vec<GlobalId> =
        unit.module.defined_functions().filter(|&id| is_candidate(unit.module, id)).collect();
    if candidates.len() < 2 || has_verifier(unit) {
        return Ok(Preserved::ALL);
    }
    load_bodies(unit.module)?;
    let classes = classes(unit.module, candidates)?;
    if classes.is_empty() {
        return Ok(Preserved::ALL);
    }
    let (references, pinned) = (References::new(unit.module)?, pinned_globals(unit.module)?);
    let (mut heirs, mut groups) = (FxHashMap::default(), Vec::new());
    for mut class in classes {
        let module = &*unit.module;
        let is_anonymous = |id: GlobalId| {
            module[id].linkage.is_local()
                && module[id].comdat.is_none()
                && !pinned.contains(id)
                && (module[id].unnamed_addr == Some(UnnamedAddr::Global) || !references.is_address_taken[id])
        };
        let mut originals = FxHashMap::<Vec<Constant>, GlobalId>::default();
        class.retain(|member| {
            let original = is_anonymous(member.id)
                .then(|| *originals.entry(member.constants().cloned().collect()).or_insert(member.id));
            heirs.extend(original.filter(|&it| it != member.id).map(|original| (member.id, original)));
            original.is_none_or(|original| original == member.id)
        });
        groups.extend(divide(unit, class)?);
    }
    let mut duplicates: Vec<_> = heirs.iter().map(|(&duplicate, &original)| (duplicate, original)).collect();
    duplicates.sort_unstable();
    for &(duplicate, original) in &duplicates {
        edit_body(unit.module, original, |module, body| {
            module.body(duplicate).map(|other| keep_common_promises(module, body, &other))
        })??;
        let (function, other) = (unit.module.function(original), unit.module.function(duplicate));
        if function.param_attributes != other.param_attributes || function.result_attributes != other.result_attributes
        {
            *unit.module.function_mut(original) = with_common_attributes(unit.module, function.clone());
        }
    }
    groups.iter().try_for_each(|group| group.merge(unit.module))?;
    replace_globals(unit.module, &heirs.iter().map(|(&id, &heir)| (id, Constant::global(heir))).collect())?;
    let merged = heirs.len() + groups.iter().map(|group| group.members.len() - 1).sum::<usize>();
    run.count("mergefunc", "functions merged", merged);
    Ok(Preserved::NONE.if_changed(merged > 0))
}

fn is_candidate(module: &Module, id: GlobalId) -> bool {
    let (global, function) = (&module[id], module.function(id));
    function.optimizes_for_size()
        && is_changeable(module, id)
        && thunk::is_ordinary(function)
        && global.is_emitted()
        && global.address_space == 0
        // Such as the identity of its type, which a caller may check.
        && global.attachments.iter().all(|attachment| attachment.kind == MetadataKind::DBG)
        && !global.is_placed()
        && !is_interposable(module, id)
        && !module.types.signature(global.value_type).variadic
        && thunk::may_forward(function)
}

/// The sets of two or more `candidates` that have one shape, in the order of the module.
fn classes(module: &Module, candidates: Vec<GlobalId>) -> Result<Vec<Vec<Member>>, Diagnostic> {
    // Few functions even have the same operations as another, and only those are spelled out.
    let (mut outlines, mut counts) = (Vec::new(), FxHashMap::<u64, usize>::default());
    for &id in &candidates {
        let (body, mut hasher) = (module.body(id)?, FxHasher::default());
        body.all_insts().for_each(|inst| (std::mem::discriminant(&body.op(inst)), body.ty(inst)).hash(&mut hasher));
        outlines.push(hasher.finish());
        *counts.entry(hasher.finish()).or_default() += 1;
    }
    let (mut numbers, mut classes) = (FxHashMap::<Shape, usize>::default(), Vec::<Vec<Member>>::new());
    for (id, _) in candidates.into_iter().zip(outlines).filter(|(_, outline)| counts[outline] > 1) {
        let body = module.body(id)?;
        if let Some((shape, holes)) = shape::of(module, id, &body).filter(|_| body.labels().is_empty()) {
            let number = *numbers.entry(shape).or_insert(classes.len());
            classes.resize_with(classes.len().max(number + 1), Vec::new);
            classes[number].push(Member { id, holes });
        }
    }
    classes.retain(|class| class.len() > 1);
    Ok(classes)
}

/// The groups of `class` that save bytes.
fn divide(unit: &ModuleUnit<'_>, class: Vec<Member>) -> Result<Vec<Group>, Diagnostic> {
    let (module, id) = (&*unit.module, class[0].id);
    let (function, body) = (module.function(id), module.body(id)?);
    let bytes = size::of_function(module, &unit.capabilities(id), function, &body);
    // The cost of one thunk, whose arguments beyond the registers are stored by it and loaded by its callee.
    let thunk = |added: usize| {
        let stacked = if added == 0 { 0 } else { (body.arguments().len() + added).saturating_sub(ARGUMENT_REGISTERS) };
        size::overhead(function)
            + (size::INSTRUCTION + size::LITERAL) * added as i32
            + 2 * size::INSTRUCTION * stacked as i32
    };
    let saving = |members: usize, added: usize| {
        (members as i32 - 1) * bytes - members as i32 * thunk(added) - 2 * size::INSTRUCTION * added as i32
    };
    let mut groups = Vec::<Group>::new();
    for member in class {
        let recent = groups.iter().enumerate().rev().take(GROUP_LIMIT);
        let fits =
            recent.map(|(index, group)| (index, group.parameters_with(&member))).filter(|(index, (_, count))| {
                let group = &groups[*index];
                *count <= PARAMETER_LIMIT
                    && thunk(*count) < bytes
                    && (group.members.len() == 1
                        || saving(group.members.len() + 1, *count) > saving(group.members.len(), group.parameter_count))
            });
        match fits.min_by_key(|(_, (_, count))| *count) {
            Some((index, (parameters, parameter_count))) => {
                (groups[index].parameters, groups[index].parameter_count) = (parameters, parameter_count);
                groups[index].members.push(member);
            }
            None => groups.push(Group {
                parameters: vec![None; member.holes.len()],
                parameter_count: 0,
                members: vec![member],
            }),
        }
    }
    groups.retain(|group| saving(group.members.len(), group.parameter_count) >= MARGIN);
    Ok(groups)
}

impl Member {
    fn constants(&self) -> impl Iterator<Item = &Constant> {
        self.holes.iter().map(|(_, constant)| constant)
    }
}

impl Group {
    /// The parameter of each hole, and how many there are, if `member` joins. Holes that agree in every member share one.
    fn parameters_with(&self, member: &Member) -> (Vec<Option<usize>>, usize) {
        let mut numbers = FxHashMap::default();
        let holes = self.parameters.iter().zip(self.members[0].constants().zip(member.constants()));
        let parameters = holes.map(|(&parameter, (first, new))| {
            let next = numbers.len();
            (parameter.is_some() || first != new).then(|| *numbers.entry((parameter, first, new)).or_insert(next))
        });
        (parameters.collect(), numbers.len())
    }

    /// What `member` passes for each of the added parameters.
    fn arguments(&self, member: &Member) -> Vec<Option<Constant>> {
        let mut arguments = vec![None; self.parameter_count];
        for (parameter, constant) in self.parameters.iter().zip(member.constants()) {
            parameter.iter().for_each(|&index| arguments[index] = Some(constant.clone()));
        }
        arguments
    }

    fn merge(&self, module: &mut Module) -> Result<(), Diagnostic> {
        let leader = &self.members[0];
        let mut original = module.take_body(leader.id)?;
        for member in &self.members[1..] {
            keep_common_promises(module, &mut original, &*module.body(member.id)?);
        }
        let (old, own) = (module.types.signature(module[leader.id].value_type), original.arguments().len());
        let params: Vec<_> =
            old.params.iter().copied().chain(self.arguments(leader).iter().flatten().map(|it| it.ty)).collect();
        let (mut body, cloner) = signature::copy_into(&original, Body::new(&params), Some);
        for (parameter, (site, _)) in self.parameters.iter().zip(&leader.holes) {
            parameter
                .iter()
                .for_each(|index| body.set_operand(cloner.values[&site.user], site.index, body.argument(own + index)));
        }
        // A constant in a debug record may be one of those that differ.
        for inst in
            body.all_insts().filter(|_| self.parameter_count > 0 && body.has_debug_records()).collect::<Vec<_>>()
        {
            let values = body.debug_records(inst).flat_map(|record| record.values.iter().copied());
            for constant in values
                .filter(|&value| body.op(value).is_constant() && body.op(value) != tinsmith_ir::Op::Poison)
                .collect::<Vec<_>>()
            {
                let poison = body.poison(body.ty(constant));
                body.replace_in_debug_records_before(inst, constant, poison);
            }
        }

        let (ty, mut function) = (
            module.types.function(old.result, &params, false),
            with_common_attributes(module, module.function(leader.id).clone()),
        );
        // What it reached by name it may now reach through an argument, and a member may call another.
        function.attributes.retain(|attribute| !matches!(attribute, Attribute::Memory(_)));
        function.attributes.remove(Attr::NoRecurse);
        let (info, attributes) = (
            CallInfo {
                convention: function.convention,
                result_attributes: function.result_attributes.clone(),
                ..CallInfo::new(ty)
            },
            function.param_attributes.clone(),
        );
        let shared = thunk::add_helper(module, format!("{}.merged", module.symbol_name(leader.id)), ty, function);
        let Global { align, position, ref attachments, .. } = module[leader.id];
        (module[shared].attachments, module[shared].align, module[shared].position) =
            (attachments.clone(), align, position);
        module.set_body(shared, body);
        for member in &self.members {
            let (constants, subprogram) =
                ([vec![None; own], self.arguments(member)].concat(), thunk::subprogram_like(module, member.id, None));
            let call =
                Forwarding { callee: shared, info: info.clone(), attributes: &attributes, constants: &constants };
            thunk::define(module, member.id, subprogram, call);
            // If the linker takes another module's copy, nothing here may keep the shared body alive.
            if !module[member.id].linkage.is_local() {
                module.function_mut(member.id).attributes.insert(Attr::NoInline);
            }
        }
        Ok(())
    }
}

fn with_common_attributes(module: &Module, mut function: Function) -> Function {
    for set in function.param_attributes.iter_mut().chain([&mut function.result_attributes]) {
        *set = common_attributes(module, set);
    }
    function
}

/// Weakens `body` so that it can stand for `other`, which has the same shape.
fn keep_common_promises(module: &Module, body: &mut Body, other: &Body) {
    for (inst, twin) in body.all_insts().zip(other.all_insts()).collect::<Vec<_>>() {
        shape::keep_common_promises(module, body, inst, other, twin);
    }
}
