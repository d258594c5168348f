//! The one step of code generation that sees many functions at once.
//!
//! The pass `machine-outliner` only marks a function. A marked function waits there until all have got so far.

use std::borrow::Cow;
use std::sync::Arc;

use tinsmith_ir::{Body, GlobalId, Linkage, Module};
use tinsmith_mir::outline::{self, Outlined};
use tinsmith_mir::{Block, MachineFunction, SymbolTarget};

use crate::{MachineUnit, TargetMachine};

/// What is kept of a unit while it waits, and may go on with another thread.
pub(super) struct Waiting<'a> {
    id: GlobalId,
    number: u32,
    body: Cow<'a, Body>,
    function: MachineFunction,
    /// Empty unless it is outlined code.
    pub entries: Vec<Block>,
    /// Whether it is outlined code that must directly follow the function `id`.
    pub is_private: bool,
}

impl<'a> Waiting<'a> {
    pub fn new(MachineUnit { id, number, body, function, module, .. }: MachineUnit<'a>) -> Self {
        let is_needed = !module[id].attachments.is_empty()
            || !body.labels().is_empty()
            || !function.assemblies.is_empty()
            || module.function(id).personality.is_some();
        Self {
            id,
            number,
            body: if is_needed { body } else { no_body() },
            function,
            entries: Vec::new(),
            is_private: false,
        }
    }

    pub fn resume(self, machine: &'a TargetMachine, module: &'a Module) -> MachineUnit<'a> {
        MachineUnit {
            number: self.number,
            ..MachineUnit::from_parts(machine, module, self.id, self.body, self.function)
        }
    }
}

fn no_body<'a>() -> Cow<'a, Body> {
    Cow::Owned(Body::new(&[]))
}

/// Outlines from the functions that are `waiting`, and appends the new ones.
pub(super) fn outline(module: &Module, waiting: &mut Vec<Waiting<'_>>) {
    // A linker turns a branch to a missing weak function into nothing, which is right only for a call.
    let may_jump_to = |callee| !matches!(callee, SymbolTarget::Global(id) if module[id].linkage == Linkage::ExternWeak);
    let (mut outlined, mut left) = (Vec::new(), waiting.iter_mut().collect::<Vec<_>>());
    while let Some(first) = left.first() {
        let subtarget = first.function.target.clone();
        let alike = left.extract_if(.., |other| Arc::ptr_eq(&other.function.target, &subtarget));
        let (ids, mut functions): (Vec<_>, Vec<_>) = alike.map(|other| (other.id, &mut other.function)).unzip();
        for Outlined { function, owner, entries } in
            outline::outline(&mut functions, outlined.len() as u32, &may_jump_to)
        {
            let (id, number) = (ids[owner.unwrap_or(0)], (module.global_count() + outlined.len()) as u32);

            outlined.push(Waiting { id, number, body: no_body(), function, entries, is_private: owner.is_some() });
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
