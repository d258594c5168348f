//! Stores constants straight into the stack objects that only helpers read.
//!
//! Every kernel has the instruction, but before Linux 6.3 the verifier forgets the value. That matters only if the
//! program loads it again.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use tinsmith_codegen::MachineUnit;
use tinsmith_mir::Operand::{self, Def, Imm, Use};
use tinsmith_mir::{Props, Reg, Slot, SymbolTarget, VReg};

use crate::isa::{self, ISA, MOV};

/// Runs the pass, on SSA form.
pub fn store_immediates(unit: &mut MachineUnit<'_>) -> usize {
    let (module, function) = (unit.module, &mut unit.function);
    let is_own_code = |target| matches!(target, SymbolTarget::Global(id) if module[id].as_function().is_some() && !module[id].is_declaration());
    let reaches_own_code = function.symbols().values().any(|symbol| is_own_code(symbol.target));
    let mut constants = SecondaryMap::<VReg, Option<i32>>::new();
    let mut pointees = SecondaryMap::<VReg, PackedOption<Slot>>::new();
    let mut may_be_loaded = EntitySet::<Slot>::new();
    for inst in function.insts() {
        match inst.operands[..] {
            [Def(to), Imm(value)]
                if inst.opcode == MOV.form(true, true) || (inst.opcode == MOV.form(false, true) && value >= 0) =>
            {
                to.as_virtual().into_iter().for_each(|to| constants[to] = Some(value));
            }
            [Def(to), Operand::Slot(slot), ..] if inst.opcode == isa::FRAME_ADDRESS && !reaches_own_code => {
                to.as_virtual().into_iter().for_each(|to| pointees[to] = slot.into());
            }
            [_, Operand::Slot(slot), ..] if !ISA.is(inst, Props::STORE) || ISA.is(inst, Props::LOAD) => {
                _ = may_be_loaded.insert(slot)
            }
            _ => {}
        }
    }
    let is_argument = |inst: &&tinsmith_mir::Inst| inst.as_copy().is_some_and(|(to, _)| to.as_physical().is_some());
    let computed =
        function.insts().filter(|inst| !is_argument(inst)).flat_map(|inst| inst.uses().filter_map(Reg::as_virtual));
    may_be_loaded.extend(computed.filter_map(|register| pointees[register].expand()));

    let mut changes = 0;
    for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
        let forms = [(isa::STXB, isa::STB), (isa::STXH, isa::STH), (isa::STXW, isa::STW), (isa::STXD, isa::STD)];
        if let [Use(data), Operand::Slot(slot), ..] = inst.operands[..]
            && let Some((_, direct)) = forms.into_iter().find(|form| form.0 == inst.opcode)
            && let Some(value) =
                data.as_virtual().and_then(|data| constants[data]).filter(|_| !may_be_loaded.contains(slot))
        {
            (inst.opcode, inst.operands[0]) = (direct, Imm(value));
            changes += 1;
        }
    }
    changes
}
