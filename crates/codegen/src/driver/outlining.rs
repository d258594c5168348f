//! Outlines from all the functions of a module at once.
//!
//! The pass `machine-outliner` only marks a function. A marked function waits there until all have got so far.

use std::sync::Arc;

use tinsmith_ir::{Linkage, Module};
use tinsmith_mir::outline::{self, Outlined};
use tinsmith_mir::{Block, MachineFunction, SymbolTarget};

use super::waiting::Waiting;

/// What sets outlined code apart from a function of the module.
pub(crate) struct Outline {
    pub number: u32,
    /// Whether it must directly follow the one function that it came from.
    pub is_private: bool,
    pub entries: Vec<Block>,
}

/// Outlines from the functions that are `waiting`, and appends the new ones.
pub(super) fn outline(module: &Module, waiting: &mut Vec<Waiting<'_>>) {
    // A linker turns a branch to a missing weak function into nothing, which is right only for a call.
    let may_jump_to = |callee| !matches!(callee, SymbolTarget::Global(id) if module[id].linkage == Linkage::ExternWeak);
    waiting.sort_by_key(|each| each.id);
    let (mut outlined, mut left) = (Vec::new(), waiting.iter_mut().collect::<Vec<_>>());
    while let Some(first) = left.first() {
        let subtarget = first.function.target.clone();
        let alike = left.extract_if(.., |other| Arc::ptr_eq(&other.function.target, &subtarget));
        let (ids, mut functions): (Vec<_>, Vec<_>) = alike.map(|other| (other.id, &mut other.function)).unzip();
        for Outlined { function, owner, entries } in
            outline::outline(&mut functions, outlined.len() as u32, &may_jump_to)
        {
            let outline = Outline { number: outlined.len() as u32, is_private: owner.is_some(), entries };
            outlined.push(Waiting::outlined(ids[owner.unwrap_or(0)], function, outline));
        }
    }
    waiting.append(&mut outlined);
}

/// The offset of each of the `entries` of `function`, whose instructions are at `offsets`.
pub(super) fn locate_entries(function: &MachineFunction, entries: &[Block], offsets: &[u32]) -> Vec<u32> {
    let earlier = |block| function.layout.iter().take_while(move |&&other| other != block);
    let offset = |block| offsets[earlier(block).map(|&other| function[other].insts.len()).sum::<usize>()];
    entries.iter().copied().map(offset).collect()
}
