//! Takes each call that catches exceptions apart into what is encoded and what goes in the table.

use tinsmith_mir::{Block, Inst, InstFlags, MachineFunction, Opcode};

use crate::isa::{ISA, op};

/// Turns each `INVOKE` into a call and a `LANDING`. It must follow every pass that moves or removes instructions.
pub fn expand(function: &mut MachineFunction) {
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        let goes_nowhere =
            |next: Block| matches!(&function[next].insts[..], [only] if only.opcode == Opcode::UNREACHABLE);
        let never_returns =
            function[block].insts.last().and_then(|jump| jump.operands.first()?.block()).is_some_and(goes_nowhere);
        let insts = &mut function.blocks[block].insts;
        if let [.., call, jump] = &mut insts[..]
            && ISA.is_invoke(call)
        {
            if never_returns {
                *jump = Inst::new(Opcode::UNREACHABLE, &[]).at(jump.origin);
            }
            call.opcode = if call.opcode == op::INVOKE { op::BL } else { op::BLX };
            let landing = Inst::new(op::LANDING, &call.operands[1..3]).with(InstFlags::BUNDLED).at(call.origin);
            call.operands.drain(1..3);
            insts.insert(insts.len() - 1, landing);
        }
    }
}
