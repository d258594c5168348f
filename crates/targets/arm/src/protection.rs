//! Branch protection: what a function asks for, and the marks at the places where an indirect branch may land.
//!
//! Return addresses are signed by the frame.

use cranelift_entity::EntitySet;
use tinsmith_ir::{Attribute, Function, Module};
use tinsmith_mir::{Inst, InstFlags, MachineFunction, Operand, Props};

use crate::isa::{ISA, op};
use crate::{Features, Subtarget};

/// The names of the two attributes, and of the module's flags that go with them.
pub const MARKS: &str = "branch-target-enforcement";
pub const SIGNS: &str = "sign-return-address";

/// Whether `function` wants a `bti` wherever an indirect branch may land.
pub fn marks_targets(function: &Function) -> bool {
    function.attributes.is_on(MARKS)
}

/// Before LLVM 19, a flag of 1 stood for the attribute of each function that did not say otherwise.
pub fn apply_module_flags(module: &mut Module) {
    let is_set = |key| module.int_flag(key) == Some(1);
    let scope = if is_set("sign-return-address-all") { "all" } else { "non-leaf" };
    for (key, value) in [(MARKS, "true"), (SIGNS, scope)].map(|it| is_set(it.0).then_some(it)).into_iter().flatten() {
        for id in module.defined_functions().collect::<Vec<_>>() {
            if module.function(id).attributes.string(key).is_none() {
                module.function_mut(id).attributes.set(Attribute::String { key: key.into(), value: value.into() });
            }
        }
    }
}

/// Marks the entry, each block whose address is taken, and each place where the unwinder or `longjmp` resumes. Even a
/// local function needs its mark, since a linker's veneer may reach it indirectly. A table branch needs none.
pub fn mark_targets(function: &mut MachineFunction) -> usize {
    if function.is_laid_out {
        return 0;
    }
    let may_return_twice =
        function.frame.calls_returns_twice && !Subtarget::of(function).has(Features::NO_BTI_AFTER_SETJMP);
    let is_resumed_after = |inst: &Inst| {
        may_return_twice
            && inst.flags.contains(InstFlags::UNIQUE)
            && ISA.is(inst, Props::CALL)
            && !ISA.is(inst, Props::RETURN)
    };
    // An invoke that returns twice resumes where its block goes on. Nothing may come between it and its jump, so the
    // mark gets a block of its own, into which the call falls.
    let mut is_landed_on = EntitySet::new();
    for block in std::mem::take(&mut function.layout) {
        function.layout.push(block);
        let [invoke, jump] = function.terminators(block) else { continue };
        if ISA.is_invoke(invoke) {
            is_landed_on.extend(invoke.operands.iter().filter_map(|operand| operand.block()));
            if is_resumed_after(invoke) {
                let origin = jump.origin;
                let rest = function.split_off(block, function[block].insts.len() - 1);
                function[block].insts.push(Inst::new(op::B, &[Operand::Block(rest)]).at(origin));
                function.layout.push(rest);
                is_landed_on.insert(rest);
            }
        }
    }
    let (mut marks, entry) = (0, function.entry());
    for &block in &function.layout {
        let is_target =
            block == entry || is_landed_on.contains(block) || function.blocks[block].address_taken.is_some();
        let insts = &mut function.blocks[block].insts;
        let (mut is_due, old) = (is_target, std::mem::take(insts));
        for mut inst in old {
            marks += usize::from(is_due);
            match (is_due, inst.opcode) {
                (true, op::PAC) => inst.opcode = op::PACBTI,
                (true, op::BTI | op::PACBTI) | (false, _) => {}
                (true, _) => insts.push(Inst::new(op::BTI, &[]).at(inst.origin)),
            }
            is_due = is_resumed_after(&inst) && !ISA.is_invoke(&inst);
            insts.push(inst);
        }
    }
    marks
}
