//! What a function's attributes ask of its frame.

use tinsmith_codegen::MachineUnit;
use tinsmith_ir::{Attr, Diagnostic};
use tinsmith_mir::{Inst, Props, SlotKind};
use tinsmith_pass::{PassResult, Preserved, Run};

use super::{Pointers, STACK_ALIGN};
use crate::isa::{Mode, reg};
use crate::{Features, Subtarget};

#[derive(Clone, Copy, Default)]
pub struct Duties {
    /// It has no prologue and no epilogue.
    pub is_naked: bool,
    /// It handles an interrupt, so the stack may be aligned to only 4 bytes.
    pub is_interrupt: bool,
    /// No hardware saves registers for it: it must preserve them all, and return to this many bytes before lr.
    pub exception_return: Option<i32>,
    /// It must also preserve the floating-point registers and their status.
    pub saves_floats: bool,
    /// Non-secure code calls it, and must find no secret in a register afterwards.
    pub is_secure_entry: bool,
}

impl Duties {
    pub fn of(unit: &MachineUnit<'_>) -> Result<Self, Diagnostic> {
        let (attributes, subtarget) = (&unit.module.function(unit.id).attributes, Subtarget::of(&unit.function));
        let refuse = |construct: &str| Err(unit.error(Inst::NO_ORIGIN, format_args!("unsupported {construct}")));
        let interrupt = attributes.string("interrupt");
        let exception_return = match interrupt.filter(|_| subtarget.has(Features::HAS_A32)) {
            None => None,
            Some(_) if subtarget.mode() == Mode::Thumb1 => {
                return refuse("interrupt handler in Thumb-1 code on this profile");
            }
            Some("" | "IRQ" | "FIQ" | "ABORT") => Some(4),
            Some("SWI" | "UNDEF") => Some(0),
            Some(other) => return refuse(&format!("kind of interrupt '{other}'")),
        };
        let saves_floats =
            interrupt.is_some() && attributes.string("save-fp").is_some() && subtarget.has(Features::FP_REGS);
        let is_secure_entry = attributes.string("cmse_nonsecure_entry").is_some();
        if saves_floats && subtarget.has(Features::D32) {
            return refuse("'save-fp' with 32 double-precision registers");
        } else if is_secure_entry && !subtarget.has(Features::SECURITY) {
            return refuse("secure entry function on a processor without the security extension");
        } else if attributes.string("branch-target-enforcement").is_some_and(|value| value != "false")
            || attributes.string("sign-return-address").is_some_and(|value| value != "none")
        {
            return refuse("branch protection (PAC or BTI)");
        }
        Ok(Self {
            is_naked: attributes.has(Attr::Naked),
            is_interrupt: interrupt.is_some(),
            exception_return,
            saves_floats,
            is_secure_entry,
        })
    }

    pub fn is_ordinary(self) -> bool {
        !self.is_naked && !self.is_interrupt && !self.is_secure_entry
    }
}

/// Settles, before allocation, which pointers the frame needs.
pub fn prepare(unit: &mut MachineUnit<'_>, _: &Run) -> PassResult {
    let (duties, function) = (Duties::of(unit)?, &mut unit.function);
    function.frame.wants_frame_pointer &= !duties.is_naked;
    if duties.is_interrupt
        && !duties.is_naked
        && (function.frame.max_align() > 4 || function.insts().any(|inst| function.isa.is(inst, Props::CALL)))
    {
        // An over-aligned slot makes the prologue realign the stack, even though nothing uses it.
        function.frame.add(SlotKind::Local, 0, 2 * STACK_ALIGN);
    }
    let function = &unit.function;
    let pointers = Pointers::of(&function.frame, Subtarget::of(function).mode());
    let needed =
        pointers.frame.filter(|_| pointers.is_variable).into_iter().chain(pointers.has_base_pointer.then_some(reg::BP));
    for pointer in needed.filter(|_| !function.assemblies.is_empty()) {
        let names_it = |inst: &&Inst| {
            let (reads, writes) = function.isa.effects(inst);
            function.assembly(inst).is_some() && (reads | writes).contains(reg::units(pointer))
        };
        if let Some(origin) = function.insts().find(names_it).map(|inst| inst.origin) {
            return Err(unit.error(origin, format_args!("inline assembly uses r{}, which the frame needs", pointer.0)));
        }
    }
    Ok(Preserved::ALL)
}
