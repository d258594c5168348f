//! The one step of code generation that sees many functions at once.
//!
//! The pass `machine-outliner` only marks a function. A marked function waits there until all have got so far.

use std::borrow::Cow;
use std::sync::Arc;

use tinsmith_ir::{Body, GlobalId, Linkage, Module};
use tinsmith_mir::{MachineFunction, SymbolTarget, outline};

use crate::{MachineUnit, TargetMachine};

/// What is kept of a unit while it waits, and may go on with another thread.
pub(super) struct Waiting<'a> {
    id: GlobalId,
    number: u32,
    body: Cow<'a, Body>,
    function: MachineFunction,
}

impl<'a> Waiting<'a> {
    pub fn new(MachineUnit { id, number, body, function, module, .. }: MachineUnit<'a>) -> Self {
        let is_needed = !module[id].attachments.is_empty()
            || !body.labels().is_empty()
            || !function.assemblies.is_empty()
            || module.function(id).personality.is_some();
        Self { id, number, body: if is_needed { body } else { no_body() }, function }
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
        let (id, subtarget) = (first.id, first.function.target.clone());
        let alike = left.extract_if(.., |other| Arc::ptr_eq(&other.function.target, &subtarget));
        let mut functions: Vec<_> = alike.map(|other| &mut other.function).collect();
        for function in outline::outline(&mut functions, outlined.len() as u32, &may_jump_to) {
            outlined.push(Waiting {
                id,
                number: (module.global_count() + outlined.len()) as u32,
                body: no_body(),
                function,
            });
        }
    }
    waiting.append(&mut outlined);
}
