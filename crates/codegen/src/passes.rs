//! Turns transformations of a machine function into passes.

use tinsmith_mir::{Inst, MachineFunction};
use tinsmith_pass::{FnPass, Preserved};

use crate::{Machine, MachineUnit};

/// A transformation that returns how many changes it made.
pub type Transform = fn(&mut MachineFunction) -> usize;

/// A pass that may be skipped. If `transform` changes anything, only `preserved` survives.
pub fn optional(name: &'static str, preserved: Preserved, transform: Transform) -> FnPass<Machine> {
    FnPass::optional(name, move |unit: &mut MachineUnit<'_>, run| {
        let changes = transform(&mut unit.function);
        run.count(name, "changes made", changes);
        Ok(preserved.clone().if_changed(changes > 0))
    })
}

/// A pass that correct output depends on. If `transform` changes anything, only `preserved` survives.
pub fn required(name: &'static str, preserved: Preserved, transform: Transform) -> FnPass<Machine> {
    FnPass::required(name, move |unit: &mut MachineUnit<'_>, run| {
        let changes = transform(&mut unit.function);
        run.count(name, "changes made", changes);
        Ok(preserved.clone().if_changed(changes > 0))
    })
}

/// A required pass that can find that the function is past a limit of the target.
pub fn fallible(name: &'static str, transform: fn(&mut MachineFunction) -> Result<(), String>) -> FnPass<Machine> {
    FnPass::required(name, move |unit: &mut MachineUnit<'_>, _| {
        transform(&mut unit.function).map_err(|message| unit.error(Inst::NO_ORIGIN, message))?;
        Ok(Preserved::NONE)
    })
}

/// Register allocation.
pub fn regalloc() -> FnPass<Machine> {
    FnPass::required("regalloc", |unit: &mut MachineUnit<'_>, _| {
        let check = unit.machine.options().verify_machine_code;
        tinsmith_regalloc::allocate(&mut unit.function, check).map_err(|error| match error {
            tinsmith_regalloc::Error::OutOfRegisters { origin } => unit.error(origin, error),
            tinsmith_regalloc::Error::Checker(_) => unit.error(Inst::NO_ORIGIN, error),
        })?;
        Ok(Preserved::CFG)
    })
}
