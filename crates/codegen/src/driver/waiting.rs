//! What is kept of a function while it waits for others. It may go on with another thread.

use std::borrow::Cow;

use tinsmith_ir::{Body, GlobalId, Module};
use tinsmith_mir::MachineFunction;

use super::outlining::Outline;
use crate::{MachineUnit, TargetMachine};

pub(super) struct Waiting<'a> {
    pub id: GlobalId,
    pub function: MachineFunction,
    body: Option<Cow<'a, Body>>,
    outlined: Option<Outline>,
}

impl<'a> Waiting<'a> {
    /// Unless `may_fail`, the passes that are left point at no instruction of the IR, and most bodies can be freed.
    pub fn new(MachineUnit { id, body, function, module, .. }: MachineUnit<'a>, may_fail: bool) -> Self {
        let is_needed = may_fail
            || !module[id].attachments.is_empty()
            || !body.labels().is_empty()
            || !function.assemblies.is_empty()
            || module.function(id).personality.is_some();
        Self { id, function, body: is_needed.then_some(body), outlined: None }
    }

    /// Code that was outlined from the function `id`, and perhaps from others.
    pub fn outlined(id: GlobalId, function: MachineFunction, outline: Outline) -> Self {
        Self { id, function, body: None, outlined: Some(outline) }
    }

    pub fn resume(self, machine: &'a TargetMachine, module: &'a Module) -> MachineUnit<'a> {
        let body = self.body.unwrap_or_else(|| Cow::Owned(Body::new(&[])));
        let number = self.outlined.as_ref().map_or(self.id.as_u32(), |it| module.global_count() as u32 + it.number);
        MachineUnit {
            number,
            outlined: self.outlined,
            ..MachineUnit::from_parts(machine, module, self.id, body, self.function)
        }
    }
}
