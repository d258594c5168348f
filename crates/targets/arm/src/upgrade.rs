//! Brings machine IR from older versions of the text form up to date on ARM.

use tinsmith_mir::{Block, Inst, InstFlags, MachineFunction, Opcode, Operand, Props};

use crate::Subtarget;
use crate::isa::{ISA, Mode, op, reg};

pub fn from_version_1(function: &mut MachineFunction, subtarget: Subtarget) {
    // No value was ever in d16 to d31, so neither calls nor statements said that they destroy them.
    let (isa, upper) = (function.isa, subtarget.upper_doubles());
    for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
        name_landing(inst);
        let is_statement = matches!(inst.operands.first(), Some(Operand::Assembly(_)));
        let is_call = isa.is(inst, Props::CALL) && !isa.is(inst, Props::RETURN);
        if (is_statement || is_call) && !upper.is_empty() {
            inst.add_defs(upper);
        }
    }
}

/// The landing pad, and the register that a result moves to, were numbers.
fn name_landing(inst: &mut Inst) {
    let pad = |number: i32| Operand::Pad(Block::from_u32(number as u32));
    match (inst.opcode, &inst.operands[..]) {
        (op::LANDING, &[Operand::Imm(number @ 0..)]) => inst.operands[0] = pad(number),
        (op::INVOKE | op::INVOKE_R, &[_, Operand::Imm(number @ 0..), Operand::Imm(moved_to @ 0..16), ..]) => {
            inst.operands[1] = pad(number);
            inst.operands[2] = Operand::write(reg::r(moved_to as u8));
        }
        _ => {}
    }
}

/// The unwinder resumed in the middle of a block, behind moves that told a normal return from an exception. That place
/// now starts a block, to which the call has an edge.
pub fn from_version_2(function: &mut MachineFunction, mode: Mode) {
    for block in std::mem::take(&mut function.layout) {
        let mut added = Vec::new();
        for index in (0..function[block].insts.len()).rev() {
            let inst = &function[block].insts[index];
            match (inst.opcode, &inst.operands[..]) {
                (op::INVOKE | op::INVOKE_R, [_, Operand::Pad(_), Operand::Def(_), ..]) => {
                    added.extend(split_at_invoke(function, block, index, mode));
                }
                (op::LANDING, [Operand::Pad(_)]) => added.extend(split_at_landing(function, block, index)),
                _ => {}
            }
        }
        if let Some(&last) = added.first() {
            for successor in function.successors(last).collect::<Vec<_>>() {
                let phis = function[successor].insts.iter_mut().take_while(|inst| inst.opcode == Opcode::PHI);
                let sources = phis.flat_map(|phi| &mut phi.operands).filter(|it| **it == Operand::Block(block));
                sources.for_each(|source| *source = Operand::Block(last));
            }
        }
        function.layout.extend([block].into_iter().chain(added.into_iter().rev()));
    }
}

/// Returns the new blocks, the last first. A normal return moved its result out of r0, and made that zero.
fn split_at_invoke(function: &mut MachineFunction, block: Block, index: usize, mode: Mode) -> [Block; 2] {
    let [copy, high_copy, clear] =
        if mode == Mode::A32 { [op::MOV_R, op::MOV_R, op::MOV_I] } else { [op::MOVS_N, op::MOV_R_N, op::MOV_I_N] };
    let (rest, returned) = (function.split_off(block, index + 1), function.new_block(function[block].frequency));
    let moved_to = std::mem::replace(&mut function[block].insts[index].operands[2], Operand::Block(rest));
    function[block].insts.push(Inst::new(op::B, &[Operand::Block(returned)]));
    let insts = &mut function[returned].insts;
    if moved_to != Operand::write(reg::r(0)) {
        // Before Armv6, the only move between low registers sets the flags.
        let is_low = moved_to.reg().is_some_and(|register| reg::LOW.contains(ISA.units(register)));
        let (opcode, flags) = if is_low { (copy, InstFlags::SETS_FLAGS) } else { (high_copy, InstFlags::empty()) };
        insts.push(Inst::new(opcode, &[moved_to, Operand::read(reg::r(0))]).with(flags));
    }
    insts.push(Inst::new(clear, &[Operand::write(reg::r(0)), Operand::Imm(0)]).with(InstFlags::SETS_FLAGS));
    insts.push(Inst::new(op::B, &[Operand::Block(rest)]));
    [rest, returned]
}

/// The same in the final layout, where the moves are there already and a `LANDING` follows them.
fn split_at_landing(function: &mut MachineFunction, block: Block, index: usize) -> [Block; 1] {
    let rest = function.split_off(block, index + 1);
    function[block].insts[index].operands.push(Operand::Block(rest));
    [rest]
}
