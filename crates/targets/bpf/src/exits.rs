//! Ends every path through a function in a way that the verifier accepts.

use tinsmith_codegen::MachineUnit;
use tinsmith_ir::{Attr, MetadataKind};
use tinsmith_mir::{Inst, MachineFunction, Opcode, Operand, PhysReg, Props, SymbolTarget};

use crate::Subtarget;
use crate::isa::{self, ISA, MOV};
use crate::select::TRAP;

/// Gives each block that control is said not to leave an instruction that does leave, so that nothing falls off the end.
pub fn close_blocks(unit: &mut MachineUnit<'_>) -> usize {
    let is_naked = unit.module.function(unit.id).attributes.has(Attr::Naked);
    // A loader finds the trap through its type information, so without that there is only the exit.
    let has_types = unit.module[unit.id].attachments.iter().any(|attachment| attachment.kind == MetadataKind::DBG);
    let function = &mut unit.function;
    let wants_trap = Subtarget::of(function).trap_unreachable && has_types;
    let mut closed = 0;
    for index in 0..function.layout.len() {
        let block = function.layout[index];
        let Some(end) = function[block].insts.pop_if(|last| last.opcode == Opcode::UNREACHABLE && !is_naked) else {
            continue;
        };
        let last = function[block].insts.iter().rev().find(|inst| !ISA.is(inst, Props::META));
        // What follows an assembly statement that itself leaves would be rejected as unreachable.
        if last.and_then(|last| function.assembly(last)).is_some_and(|assembly| leaves(&assembly.template)) {
            function[block].insts.push(end);
            continue;
        } else if wants_trap && !last.is_some_and(|last| ISA.is(last, Props::CALL)) {
            let callee = Operand::Symbol(function.intern_symbol(SymbolTarget::Runtime(TRAP), 0));
            function[block]
                .insts
                .push(Inst::new(isa::CALL, &[callee, Operand::defs(isa::CALL_CLOBBERED)]).at(end.origin));
        }
        function[block].insts.push(Inst::new(isa::EXIT, &[]).at(end.origin));
        closed += 1;
    }
    closed
}

/// Whether the last statement of `template` is an exit or a jump.
fn leaves(template: &str) -> bool {
    let last = template.rsplit([';', '\n']).map(str::trim).find(|statement| !statement.is_empty());
    last.and_then(|statement| statement.rsplit(':').next()?.split_whitespace().next())
        .is_some_and(|word| matches!(word, "exit" | "goto" | "gotol"))
}

/// The verifier lets no function leave a pointer to the stack in r0, even one that has no result.
pub fn clear_unused_results(function: &mut MachineFunction) -> usize {
    let result = PhysReg(0);
    let writes_result = |inst: &&Inst| ISA.effects(inst).1.intersects(ISA.units(result));
    let is_computed = |inst: &Inst| inst.opcode == isa::FRAME_ADDRESS || inst.uses().next().is_some();
    let is_risky = |inst: &Inst| {
        inst.opcode.0 >= Opcode::FIRST_TARGET
            && inst.defs().next().is_some()
            && is_computed(inst)
            && !isa::is_narrow(inst)
    };
    if !function.insts().filter(writes_result).any(is_risky) {
        return 0;
    }
    let mut cleared = 0;
    for &block in &function.layout {
        let insts = &mut function.blocks[block].insts;
        if let [.., exit] = insts.as_slice()
            && exit.opcode == isa::EXIT
            && !ISA.effects(exit).0.intersects(ISA.units(result))
            && insts.iter().rev().find(writes_result).is_none_or(is_risky)
        {
            let (clear, at) = ([Operand::write(result), Operand::Imm(0)], insts.len() - 1);
            insts.insert(at, Inst::new(MOV.form(true, true), &clear).at(insts[at].origin));
            insts[at + 1].operands.push(Operand::read(result));
            cleared += 1;
        }
    }
    cleared
}
