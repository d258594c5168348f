//! Which variables lie at a known distance after another, so that code can reach them from one address.
//!
//! The variables are laid out once in a scratch object. The distances hold whatever comes before them in the real section:
//! those that follow an anchor are no more aligned than it, or than the first variable of a writable section is made.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use tinsmith_ir::{Global, GlobalId, Linkage, MetadataKind, Module};
use tinsmith_mc::{Object, SectionId};

use super::clusters::Clusters;
use super::globals::ObjectBuilder;
use crate::{ModuleAnalysis, TargetMachine};

/// How far a variable may be from its anchor.
const REACH: u64 = 2048;

/// For each variable that has one, its anchor and its offset from that.
pub(crate) type Anchors = SecondaryMap<GlobalId, Option<(GlobalId, u16)>>;

pub(crate) struct SectionAnchors {
    pub clusters: Clusters,
    pub anchors: Anchors,
}

impl ModuleAnalysis for SectionAnchors {
    fn compute(machine: &TargetMachine, module: &Module) -> Self {
        let clusters = Clusters::of(machine, module);
        Self { anchors: find(machine, module, &clusters), clusters }
    }
}

/// Whether `global` will be where this object puts it, whatever else is linked.
pub(super) fn has_fixed_place(global: &Global) -> bool {
    matches!(global.linkage, Linkage::External | Linkage::Internal)
        && global.is_dso_local()
        && global.comdat.is_none()
        && global.attachments.iter().all(|attachment| attachment.kind == MetadataKind::DBG)
}

fn find(machine: &TargetMachine, module: &Module, clusters: &Clusters) -> Anchors {
    let mut anchors = Anchors::new();
    // A linker or a loader may take other kinds of section apart.
    let is_plain =
        |name: &str| matches!(name.split('.').nth(1), Some("data" | "bss" | "rodata")) && name.starts_with('.');
    // Constants and variables that share a section would be reached in different ways.
    let may_move_apart = machine.options().relocation_model.is_ropi() || machine.options().relocation_model.is_rwpi();
    let is_fixed = |id: GlobalId| {
        let global = &module[id];
        has_fixed_place(global)
            && (!global.is_placed() || (!may_move_apart && global.section.as_deref().is_some_and(is_plain)))
    };
    let is_shared = |&id: &GlobalId| !machine.options().data_sections || clusters.leaders[id].is_some();
    let variables = || clusters.in_order(module).filter(|&id| module[id].as_variable().is_some()).filter(is_shared);
    if machine.options().opt_level == 0 || variables().filter(|&id| is_fixed(id)).count() < 2 {
        return anchors;
    }
    // Whatever is wrong with the module is reported when the real object is built.
    let Ok(mut builder) = ObjectBuilder::new(machine, module, clusters, Object::new(machine.target().format())) else {
        return anchors;
    };
    let mut latest = FxHashMap::<SectionId, (GlobalId, u64, u64)>::default();
    for id in variables().filter(|&id| !module[id].name.starts_with("llvm.")) {
        let Some((section, offset, align)) = builder.try_variable(id) else { continue };
        match latest.get(&section) {
            Some(&(anchor, start, most)) if align <= most && offset - start < REACH => {
                anchors[id] = is_fixed(id).then_some((anchor, (offset - start) as u16));
            }
            _ if is_fixed(id) => {
                let most = if builder.is_writable(section) { align.max(ObjectBuilder::STEADY_ALIGN) } else { align };
                latest.insert(section, (id, offset, most));
                anchors[id] = Some((id, 0));
            }
            _ => {
                latest.remove(&section);
            }
        }
    }
    anchors
}
