//! Frame lowering: lays out the stack frame, turns slots into addresses, and adds the prologue and the epilogues.
//!
//! From high addresses to low, a frame holds:
//!
//! | Area | Notes |
//! |---|---|
//! | stack arguments | the caller's |
//! | argument save area | argument registers that must be contiguous with them |
//! | core registers | with a frame pointer, r7 points at its own saved value, just below lr; r8 to r11 come after |
//! | VFP registers | |
//! | padding | also any that realigns the stack |
//! | locals and spills | the most used lowest, where short encodings reach |
//! | outgoing arguments | always at the stack pointer, also after a dynamic allocation |
//!
//! Afterwards every return reads the callee-saved registers, so liveness alone says which registers are free.

mod addresses;
mod layout;
mod prologue;

use cranelift_entity::EntitySet;
use tinsmith_mir::{Block, Frame, Inst, MachineFunction, Opcode, Operand, PhysReg};

use self::layout::Layout;
use crate::isa::{self, op};

/// The alignment of the stack pointer at every call.
const STACK_ALIGN: u32 = 8;

/// The registers that a frame needs besides the stack pointer.
#[derive(Clone, Copy)]
pub struct Pointers {
    pub has_frame_pointer: bool,
    pub has_base_pointer: bool,
    /// A slot needs more alignment than the stack has.
    realigns: bool,
    /// The distance from the stack pointer to the saved registers is not a constant.
    pub is_variable: bool,
}

impl Pointers {
    pub fn of(frame: &Frame) -> Self {
        let realigns = frame.max_align() > STACK_ALIGN;
        let is_variable = realigns || frame.has_dynamic_allocation;
        let has_base_pointer = realigns && frame.has_dynamic_allocation;
        Self { has_frame_pointer: frame.wants_frame_pointer || is_variable, has_base_pointer, realigns, is_variable }
    }
}

/// Lowers the frame of `function`.
pub fn lower(function: &mut MachineFunction) -> Result<(), String> {
    let start = function.frame.prologue_block.take().unwrap_or(function.entry());
    let framed = (start != function.entry()).then(|| reachable_from(function, start));
    let has_frame = |block| framed.as_ref().is_none_or(|framed| framed.contains(block));

    let layout = Layout::plan(function, has_frame)?;
    addresses::record(function, &layout);
    addresses::resolve(function, &layout);
    for index in 0..function.layout.len() {
        let block = function.layout[index];
        prologue::finish_return(function, block, has_frame(block).then_some(&layout));
    }
    function[start].insts.splice(..0, prologue::prologue(&layout));
    function.frame.size = layout.size();
    Ok(())
}

fn reachable_from(function: &MachineFunction, start: Block) -> EntitySet<Block> {
    let (mut seen, mut pending) = (EntitySet::new(), vec![start]);
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            pending.extend(function.successors(block));
        }
    }
    seen
}

/// Splits an addition of `amount` into steps, each with the one of `opcodes` (`add`, `addw`, `sub`, `subw`) that
/// holds it.
fn addition_steps(amount: i32, opcodes: [Opcode; 4]) -> impl Iterator<Item = (Opcode, Operand)> {
    let (mut rest, opcodes) =
        (amount.unsigned_abs(), if amount < 0 { [opcodes[2], opcodes[3]] } else { [opcodes[0], opcodes[1]] });
    std::iter::from_fn(move || {
        let step = match rest {
            0 => return None,
            1..4096 => rest,
            _ => rest & 0xff00_0000 >> rest.leading_zeros(),
        };
        rest -= step;
        Some((opcodes[usize::from(!isa::is_modified_immediate(step))], Operand::Imm(step as i32)))
    })
}

/// Instructions that set `to` to `from + amount` and leave the flags alone.
fn add_offset(out: &mut Vec<Inst>, to: PhysReg, mut from: PhysReg, amount: i32) {
    if amount == 0 && from == isa::reg::SP {
        out.push(Inst::new(op::GET_SP, &[Operand::write(to)]));
    } else if amount == 0 && to != from {
        out.push(Inst::new(op::MOV_R, &[Operand::write(to), Operand::read(from)]));
    }
    for (opcode, step) in addition_steps(amount, [op::ADD_RI, op::ADDW, op::SUB_RI, op::SUBW]) {
        out.push(Inst::new(opcode, &[Operand::write(to), Operand::read(std::mem::replace(&mut from, to)), step]));
    }
}

/// An instruction that rounds `register` down to a multiple of `align`.
fn align_down(register: PhysReg, align: u32) -> Inst {
    let operands = [
        Operand::write(register),
        Operand::Imm(0),
        Operand::Imm(align.ilog2() as i32),
        Operand::Tied(register.into(), 0),
    ];
    Inst::new(op::BFC, &operands)
}
