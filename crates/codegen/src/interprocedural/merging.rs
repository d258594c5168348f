//! `merge-functions`: finds the functions whose code is that of an earlier one, so that they can be another name for it.
//!
//! A function loses its own copy only if nothing depends on its address being different from others.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_ir::{Attr, GlobalId, Module, UnnamedAddr};
use tinsmith_mc::Fixup;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::{EmittedCode, EmittedModule, ModulePass};
use crate::MachineUnit;

const NAME: &str = "merge-functions";
/// How many functions with the same bytes one is compared with, which keeps the search linear.
const MOST_RIVALS: usize = 8;

/// Lets functions that come to the same code have one copy of it.
pub fn merge_functions() -> ModulePass {
    ModulePass::after_emission(NAME, is_candidate, merge).without_calls()
}

fn is_candidate(unit: &MachineUnit<'_>) -> bool {
    let (global, function) = (&unit.module[unit.id], unit.module.function(unit.id));
    !global.is_placed()
        && global.comdat.is_none()
        && function.personality.is_none()
        && !super::has_prefix(unit.module, unit.id)
}

fn merge(unit: &mut EmittedModule<'_>, run: &Run) -> PassResult {
    let (module, functions) = (unit.module, unit.functions());
    let (mut by_bytes, mut duplicates) = (FxHashMap::<&[u8], SmallVec<[usize; 1]>>::default(), Vec::new());
    for (index, function) in functions.iter().enumerate().filter(|(_, function)| function.is_self_contained()) {
        let rivals = by_bytes.entry(&function.code.bytes).or_default();
        let original =
            rivals.iter().rev().take(MOST_RIVALS).find(|&&rival| is_same(module, function, &functions[rival]));
        match original.filter(|_| is_anonymous(module, function.id)) {
            Some(&original) => duplicates.push((index, original)),
            None => rivals.push(index),
        }
    }
    duplicates.iter().try_for_each(|&(duplicate, original)| unit.make_alias(duplicate, original))?;
    run.count(NAME, "functions merged", duplicates.len());
    Ok(Preserved::NONE.if_changed(!duplicates.is_empty()))
}

fn is_anonymous(module: &Module, id: GlobalId) -> bool {
    module[id].unnamed_addr.is_some_and(|scope| scope == UnnamedAddr::Global || module[id].linkage.is_local())
}

/// Whether two functions with the same bytes do the same, and unwind alike.
fn is_same(module: &Module, first: &EmittedCode<'_>, second: &EmittedCode<'_>) -> bool {
    let traits = |&EmittedCode { id, address_tag, section_flags, .. }: &EmittedCode<'_>| {
        (module[id].align, module.function(id).attributes.has(Attr::NoUnwind), address_tag, section_flags)
    };
    let agree = |(a, b): (&Fixup, &Fixup)| {
        (a.offset, a.kind.elf_type, &a.symbol, &a.minus, a.addend)
            == (b.offset, b.kind.elf_type, &b.symbol, &b.minus, b.addend)
    };
    let fixups = [first, second].map(|function| &function.code.fixups);
    traits(first) == traits(second) && fixups[0].len() == fixups[1].len() && fixups[0].iter().zip(fixups[1]).all(agree)
}
