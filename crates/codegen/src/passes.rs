//! Turns transformations of a machine function into passes, and names the passes that targets share.

use tinsmith_mir::{Inst, MachineFunction};
use tinsmith_pass::{Analyses, FnPass, PassResult, Predicate, Preserved, Run};
use tinsmith_regalloc::{Effort, Tracer};

pub use crate::interprocedural::clobbers::{collect_clobbers, propagate_clobbers};
pub use crate::interprocedural::merging::merge_functions;
pub use crate::interprocedural::outlining::outliner;
use crate::{Machine, MachineUnit};

/// A function that transforms machine code and returns an `R`. It takes a `&mut MachineFunction`, and if it needs
/// analyses, that function's `&mut Analyses` too. `Parameters` only tells the two apart.
///
/// The cache is current on entry. A transformation that asks it for anything after a change must invalidate it first.
pub trait Transform<Parameters, R = usize>: Send + Sync + 'static {
    /// Calls the function.
    fn apply(&self, function: &mut MachineFunction, analyses: &mut Analyses) -> R;
}

impl<R, F: Fn(&mut MachineFunction) -> R + Send + Sync + 'static> Transform<MachineFunction, R> for F {
    fn apply(&self, function: &mut MachineFunction, _: &mut Analyses) -> R {
        self(function)
    }
}

impl<R, F> Transform<(MachineFunction, Analyses), R> for F
where
    F: Fn(&mut MachineFunction, &mut Analyses) -> R + Send + Sync + 'static,
{
    fn apply(&self, function: &mut MachineFunction, analyses: &mut Analyses) -> R {
        self(function, analyses)
    }
}

/// A pass that may be skipped. `transform` returns how many changes it made; if any, only `preserved` survives.
pub fn optional<P: 'static>(name: &'static str, preserved: Preserved, transform: impl Transform<P>) -> FnPass<Machine> {
    FnPass::<Machine>::optional(name, counting(name, preserved, transform))
}

/// As [`optional`], for a pass that correct output depends on.
pub fn required<P: 'static>(name: &'static str, preserved: Preserved, transform: impl Transform<P>) -> FnPass<Machine> {
    FnPass::<Machine>::required(name, counting(name, preserved, transform))
}

fn counting<P: 'static>(
    name: &'static str,
    preserved: Preserved,
    transform: impl Transform<P>,
) -> impl Fn(&mut MachineUnit<'_>, &Run) -> PassResult {
    move |unit, run| {
        let changes = transform.apply(&mut unit.function, &mut unit.analyses);
        run.count(name, "changes made", changes);
        Ok(if changes > 0 { preserved.clone() } else { Preserved::ALL })
    }
}

/// A required pass that can find that the function is past a limit of the target.
pub fn fallible<P>(name: &'static str, transform: impl Transform<P, Result<(), String>>) -> FnPass<Machine> {
    FnPass::required(name, move |unit: &mut MachineUnit<'_>, _| {
        let outcome = transform.apply(&mut unit.function, &mut unit.analyses);
        outcome.map_err(|message| unit.error(Inst::NO_ORIGIN, message))?;
        Ok(Preserved::NONE)
    })
}

/// For the passes that move or merge the code of different statements, which a function with `optdebug` goes without.
pub fn may_mix_statements() -> Predicate {
    Predicate::new("not-optdebug", |function| !function.has(tinsmith_ir::Attr::OptDebug))
}

/// The name of [`regalloc`].
pub(crate) const REGALLOC: &str = "regalloc";

/// Register allocation.
pub fn regalloc() -> FnPass<Machine> {
    FnPass::required(REGALLOC, |unit: &mut MachineUnit<'_>, run| {
        let effort = if unit.machine.options().opt_level == 0 { Effort::Quick } else { Effort::Full };
        let check = unit.machine.options().verify_machine_code;
        let decisions = run.decisions(REGALLOC, unit);
        let tracer = decisions.as_ref().map(|line| Tracer { module: unit.module, line });
        tinsmith_regalloc::allocate_traced(&mut unit.function, effort, check, tracer.as_ref()).map_err(|error| {
            match error {
                tinsmith_regalloc::Error::OutOfRegisters { origin } => unit.error(origin, error),
                tinsmith_regalloc::Error::Checker(_) => unit.error(Inst::NO_ORIGIN, error).into_internal(),
            }
        })?;
        Ok(Preserved::CFG)
    })
}
