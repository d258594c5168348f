//! `globaldce`, `drop-inlined`, `internalize` and `strip-debug`.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;
use tinsmith_ir::{
    Attr, ComdatId, Diagnostic, Global, GlobalId, Linkage, MetadataKind, Module, Visibility, runtime_names,
};
use tinsmith_pass::ir::ModuleUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::edit_body;
use super::inline::InlinedLocations;

/// Removes the globals that nothing can reach.
pub fn globaldce(unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
    let removed = remove_unreached(unit.module, |global| global.is_declaration() || global.linkage.is_discardable())?;
    run.count("globaldce", "globals removed", removed);
    Ok(Preserved::NONE.if_changed(removed > 0))
}

/// Removes the `alwaysinline` functions that nothing calls any more.
pub fn drop_inlined(unit: &mut ModuleUnit<'_>, _: &Run) -> PassResult {
    let may_go = |global: &Global| {
        global.linkage.is_discardable() && global.as_function().is_some_and(|it| it.attributes.has(Attr::AlwaysInline))
    };
    let has_any = unit.module.globals().any(|(_, global)| may_go(global));
    Ok(Preserved::NONE.if_changed(has_any && remove_unreached(unit.module, may_go)? > 0))
}

/// Removes, and counts, the globals that `may_go` and that the others cannot reach.
fn remove_unreached(module: &mut Module, may_go: impl Fn(&Global) -> bool) -> Result<usize, Diagnostic> {
    let mut groups = SecondaryMap::<ComdatId, Vec<GlobalId>>::new();
    module
        .globals()
        .filter_map(|(id, global)| Some((id, global.comdat?)))
        .for_each(|(id, comdat)| groups[comdat].push(id));
    let mut pending: Vec<GlobalId> = module.globals().filter(|(_, global)| !may_go(global)).map(|(id, _)| id).collect();
    let mut live = EntitySet::new();
    while let Some(id) = pending.pop() {
        if live.insert(id) {
            pending.extend(module[id].comdat.map(|comdat| std::mem::take(&mut groups[comdat])).unwrap_or_default());
            module.visit_references(id, |other, _| pending.push(other))?;
        }
    }
    let dead: Vec<GlobalId> = module.globals().map(|(id, _)| id).filter(|&id| !live.contains(id)).collect();
    dead.iter().for_each(|&id| module.remove_global(id));
    Ok(dead.len())
}

/// Makes every definition internal except those named `preserved`, those in `llvm.used`, and those that code generation
/// or module-level assembly may refer to.
pub fn internalize(unit: &mut ModuleUnit<'_>, preserved: &[String]) -> PassResult {
    Ok(Preserved::CFG.if_changed(make_internal(
        unit.module,
        preserved,
        unit.target.is_none_or(|target| target.has_runtime_library()),
    )?))
}

pub fn make_internal(module: &mut Module, preserved: &[String], keeps_runtime: bool) -> Result<bool, Diagnostic> {
    let mut named = runtime_names::named_in(module)?;
    for function in module.defined_functions() {
        named.extend(runtime_names::named_in_statements(&*module.body(function)?).map(str::to_owned));
    }
    let preserved: FxHashSet<&str> =
        preserved.iter().chain(&named).map(String::as_str).chain(runtime_names::named_in_assembly(module)).collect();
    let mut used = EntitySet::new();
    if let Some(list) = module.find("llvm.used") {
        module.visit_references(list, |id, _| {
            used.insert(id);
        })?;
    }
    let is_candidate = |&(id, global): &(GlobalId, &tinsmith_ir::Global)| {
        let is_needed = keeps_runtime && runtime_names::is_runtime_symbol(module, id);
        global.is_emitted()
            && !global.linkage.is_local()
            && !global.name.starts_with("llvm.")
            && !used.contains(id)
            && !preserved.contains(&*global.name)
            && !is_needed
            && !runtime_names::is_secure_entry(global)
    };
    let chosen: Vec<GlobalId> = module.globals().filter(is_candidate).map(|(id, _)| id).collect();
    for &id in &chosen {
        (module[id].linkage, module[id].visibility, module[id].comdat) = (Linkage::Internal, Visibility::Default, None);
    }
    Ok(!chosen.is_empty())
}

/// Removes all debug information.
pub fn strip_debug(unit: &mut ModuleUnit<'_>, _: &Run) -> PassResult {
    let module = &mut *unit.module;
    module.named_metadata.retain(|(name, _)| name != "llvm.dbg.cu");
    for id in module.globals().map(|(id, _)| id).collect::<Vec<_>>() {
        module[id].attachments.retain(|attachment| attachment.kind != MetadataKind::DBG);
    }
    for id in module.defined_functions().collect::<Vec<_>>() {
        edit_body(module, id, |module, body| {
            for inst in body.all_insts().collect::<Vec<_>>() {
                body.retain_attachments(inst, |attachment| attachment.kind != MetadataKind::ASSIGN_ID);
                // Code that is inlined at no location loses all of its own.
                InlinedLocations::new(module, None).update(body, inst);
            }
        })?;
    }
    Ok(Preserved::CFG)
}
