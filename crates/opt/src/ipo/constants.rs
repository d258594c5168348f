//! `constmerge`: private constants whose addresses do not matter share their bytes.

use rustc_hash::FxHashMap;
use tinsmith_ir::{Align, Constant, ConstantKind, GlobalId, Module, UnnamedAddr};
use tinsmith_pass::ir::ModuleUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::{has_verifier, load_bodies, pinned_globals, replace_globals};
use crate::analysis::fold::{self, fixed_contents};

/// Keeps one of several equal constants, and lets a string that ends another be its tail.
pub fn constmerge(unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
    let shares_tails = !has_verifier(unit);
    let module = &mut *unit.module;
    let pinned = pinned_globals(module)?;
    let (mut first, mut heirs, mut strings) = (FxHashMap::default(), FxHashMap::default(), Vec::new());
    for (id, global) in module.globals() {
        let is_plain = global.linkage.is_local()
            && global.unnamed_addr == Some(UnnamedAddr::Global)
            && !global.is_placed()
            && global.comdat.is_none()
            && global.thread_local.is_none()
            && !pinned.contains(id);
        match fixed_contents(module, id).filter(|_| is_plain) {
            Some(Constant { kind: ConstantKind::Bytes(bytes), .. })
                if shares_tails
                    && global.align == Some(Align::ONE)
                    && global.address_space == 0
                    && bytes.last() == Some(&0) =>
            {
                strings.push((&**bytes, id));
            }
            Some(contents) => {
                let kept = *first.entry((contents, global.align, global.address_space)).or_insert(id);
                heirs.extend(
                    (kept != id).then(|| (id, fold::address(&module.types, global.pointer_type(), Some(kept), 0))),
                );
            }
            None => {}
        }
    }
    heirs.extend(tails(module, strings));
    if !heirs.is_empty() {
        load_bodies(module)?;
        replace_globals(module, &heirs)?;
    }
    run.count("constmerge", "constants merged", heirs.len());
    Ok(Preserved::NONE.if_changed(!heirs.is_empty()))
}

/// Each of `strings` that ends another, with where it is in that one.
fn tails(module: &Module, mut strings: Vec<(&[u8], GlobalId)>) -> Vec<(GlobalId, Constant)> {
    // Read backwards and in falling order, a string comes just after those that it ends.
    strings.sort_by(|a, b| b.0.iter().rev().cmp(a.0.iter().rev()));
    let (mut host, mut found) = (None::<(&[u8], GlobalId)>, Vec::new());
    for (bytes, id) in strings {
        match host.filter(|(longer, _)| longer.ends_with(bytes)) {
            Some((longer, host)) => {
                let offset = (longer.len() - bytes.len()) as i64;
                found.push((id, fold::address(&module.types, module[id].pointer_type(), Some(host), offset)));
            }
            None => host = Some((bytes, id)),
        }
    }
    found
}
