//! Which variables share a section although each was to have its own, so that code can reach them from one address.
//!
//! A linker keeps or drops a section whole. So a variable joins others only if exactly the same functions use them, which
//! keeps nothing alive that would not be; or if it is small, refers to nothing, and several functions use it beside them.
//! One that other modules can name must be small in any case. Variables are moved only for functions that should be small.

use std::cmp::Reverse;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;
use tinsmith_ir::collections::Grouped;
use tinsmith_ir::{ConstantKind, Function, GlobalId, Module};

use super::anchors::has_fixed_place;
use crate::TargetMachine;

/// The shortest loads reach across this many bytes.
const REACH: u64 = 128;
/// The fewest functions that must use a variable beside a cluster, if any uses one without the other.
const LEAST_SHARED_USERS: u32 = 2;
/// How many of its busiest variables each function pairs the others with.
const HUBS: usize = 4;

#[derive(Default)]
pub(crate) struct Clusters {
    /// For each variable of a cluster, the one whose section they share.
    pub leaders: SecondaryMap<GlobalId, PackedOption<GlobalId>>,
    /// Those variables, in the order in which they are laid out.
    members: Vec<GlobalId>,
}

/// The kinds of section that a variable may be in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Zeros,
    Data,
}

fn kind_of(module: &Module, id: GlobalId) -> Option<Kind> {
    let (global, variable) = (&module[id], module[id].as_variable()?);
    let is_movable = (global.linkage.is_local() || is_small_and_plain(module, id))
        && !global.is_placed()
        && global.thread_local.is_none();
    let value =
        variable.initializer.as_ref().filter(|_| is_movable && !variable.constant && has_fixed_place(global))?;
    Some(if value.is_zero() { Kind::Zeros } else { Kind::Data })
}

impl Clusters {
    pub fn of(machine: &TargetMachine, module: &Module) -> Self {
        let options = machine.options();
        let is_wanted = options.data_sections && options.merge_variables && options.opt_level > 0;
        if !is_wanted || module.globals().filter(|&(id, _)| kind_of(module, id).is_some()).count() < 2 {
            return Self::default();
        }
        let uses = Uses::of(machine, module);
        let mut joiner = Joiner { module, clusters: Vec::new(), homes: SecondaryMap::new() };
        for (a, b) in uses.pairs(module) {
            joiner.join(a, b);
        }
        let mut clusters = Self::default();
        for Cluster { mut members, .. } in joiner.clusters {
            // Narrow accesses have the shortest reach.
            members.sort_by_key(|&id| (size_of(module, id), id));
            members.iter().for_each(|&id| clusters.leaders[id] = members[0].into());
            clusters.members.extend(members);
        }
        clusters
    }

    /// The globals that `module` defines, in the order in which they are laid out.
    pub fn in_order(&self, module: &Module) -> impl Iterator<Item = GlobalId> {
        let others = module.globals().filter(|&(id, global)| global.is_emitted() && self.leaders[id].is_none());
        self.members.iter().copied().chain(others.map(|(id, _)| id))
    }
}

fn size_of(module: &Module, id: GlobalId) -> u64 {
    module.types.alloc_size(module[id].value_type)
}

/// Who names each variable that could join a cluster.
struct Uses {
    /// The variables of each function that should be small.
    by_function: Vec<Vec<GlobalId>>,
    /// By variable, in order: functions, and whatever else has its address.
    users: Grouped<GlobalId>,
}

impl Uses {
    fn of(machine: &TargetMachine, module: &Module) -> Self {
        let wants_clusters = |id: GlobalId| {
            module[id].as_function().is_some_and(Function::optimizes_for_size)
                && machine.subtarget(module, id).is_ok_and(|it| it.capabilities().policies.is_empty())
        };
        let (mut by_function, mut pairs) = (Vec::new(), Vec::new());
        let is_any_wanted = module.defined_functions().any(wants_clusters);
        let mut is_listed = SecondaryMap::<GlobalId, bool>::new();
        let users = || module.globals().filter(|(_, global)| is_any_wanted && global.is_emitted());
        for (list, _) in users().filter(|(_, global)| global.name.starts_with("llvm.")) {
            // Whatever is wrong with the module is reported when it is compiled.
            let _ = module.visit_references(list, |id, _| is_listed[id] = true);
        }
        for (user, _) in users() {
            let mut named = Vec::new();
            let _ = module.visit_references(user, |id, _| named.push(id));
            named.sort_unstable();
            named.dedup();
            named.retain(|&id| !is_listed[id] && kind_of(module, id).is_some());
            pairs.extend(named.iter().map(|id| (id.as_u32(), user)));
            if named.len() > 1 && wants_clusters(user) {
                by_function.push(named);
            }
        }
        Self { by_function, users: Grouped::from_pairs(module.global_count(), &pairs) }
    }

    fn users(&self, variable: GlobalId) -> &[GlobalId] {
        &self.users[variable.as_u32() as usize]
    }

    /// The variables that may lie together, those that most functions use together first.
    fn pairs(&self, module: &Module) -> Vec<(GlobalId, GlobalId)> {
        // Equal numbers stand for equal users.
        let (mut numbers, mut number_of) = (FxHashMap::default(), SecondaryMap::<GlobalId, Option<usize>>::new());
        let mut counts = FxHashMap::<_, u32>::default();
        for variables in &self.by_function {
            let mut by_users: Vec<_> = variables.clone();
            for &id in variables {
                let next = numbers.len();
                number_of[id].get_or_insert_with(|| *numbers.entry(self.users(id)).or_insert(next));
            }
            by_users.sort_by_key(|&id| {
                (Reverse(self.users(id).len()), number_of[id], kind_of(module, id) == Some(Kind::Data))
            });
            for (index, &variable) in by_users.iter().enumerate() {
                let hubs = (0..index.min(HUBS)).chain(index.checked_sub(1).filter(|&before| before >= HUBS));
                hubs.for_each(|hub| *counts.entry((by_users[hub], variable)).or_default() += 1);
            }
        }
        let is_allowed = |&((a, b), count): &((GlobalId, GlobalId), u32)| {
            let are_cheap = is_small_and_plain(module, a) && is_small_and_plain(module, b);
            kind_of(module, a) == kind_of(module, b)
                && (number_of[a] == number_of[b] || (are_cheap && count >= LEAST_SHARED_USERS))
        };
        let mut pairs: Vec<_> = counts.into_iter().filter(is_allowed).collect();
        pairs.sort_unstable_by_key(|&(pair, count)| (Reverse(count), pair));
        pairs.into_iter().map(|(pair, _)| pair).collect()
    }
}

#[derive(Default)]
struct Cluster {
    members: Vec<GlobalId>,
    bytes: u64,
    /// Whether a member is too costly to be kept for the sake of functions that do not use it.
    is_exclusive: bool,
}

struct Joiner<'a> {
    module: &'a Module,
    clusters: Vec<Cluster>,
    homes: SecondaryMap<GlobalId, Option<usize>>,
}

impl Joiner<'_> {
    fn home(&mut self, id: GlobalId) -> usize {
        let (module, clusters) = (self.module, &mut self.clusters);
        *self.homes[id].get_or_insert_with(|| {
            let bytes = size_of(module, id).max(1);
            clusters.push(Cluster { members: vec![id], bytes, is_exclusive: !is_small_and_plain(module, id) });
            clusters.len() - 1
        })
    }

    fn join(&mut self, a: GlobalId, b: GlobalId) {
        let (into, from) = (self.home(a), self.home(b));
        let Ok([into_cluster, from_cluster]) = self.clusters.get_disjoint_mut([into, from]) else { return };
        if into_cluster.bytes + from_cluster.bytes > REACH || into_cluster.is_exclusive != from_cluster.is_exclusive {
            return;
        }
        let Cluster { members, bytes, .. } = std::mem::take(from_cluster);
        members.iter().for_each(|&member| self.homes[member] = Some(into));
        into_cluster.members.extend(members);
        into_cluster.bytes += bytes;
    }
}

/// Whether `id` is a variable of this module that takes little room and keeps nothing else alive.
pub(crate) fn is_small_and_plain(module: &Module, id: GlobalId) -> bool {
    /// A few words, or a short message.
    const MOST_BYTES: u64 = 32;
    let Some(initializer) = module[id].as_variable().and_then(|it| it.initializer.as_ref()) else { return false };
    let mut is_plain = module.types.alloc_size(module[id].value_type) <= MOST_BYTES;
    if is_plain {
        initializer.walk(&mut |inner| {
            is_plain &= !matches!(inner.kind, ConstantKind::Global(_) | ConstantKind::BlockAddress { .. });
        });
    }
    is_plain
}
