//! Expands pseudos. A constant that no one instruction can build stays, and final layout loads it from a pool.

use tinsmith_mir::{Inst, InstFlags, MachineFunction, Opcode, Operand, SizeMode, Units};

use crate::isa::{self, op, reg};
use crate::{Features, Subtarget};

/// Expands the pseudos of `function`.
pub fn expand_pseudos(function: &mut MachineFunction) -> usize {
    let has_float_immediates = Subtarget::of(function).has(Features::VFP3);
    let pooled = if function.size_mode == SizeMode::Smallest { worth_pooling(function) } else { Vec::new() };
    let mut expanded = 0;
    for &block in &function.layout {
        let insts = &mut function.blocks[block].insts;
        let mut has_copy = false;
        for inst in insts.iter_mut() {
            has_copy |= inst.opcode == op::COPY_WORDS;
            let is_pooled = long_constant(inst).is_some_and(|value| pooled.binary_search(&value).is_ok());
            if !is_pooled && let Some((opcode, immediate)) = as_move(inst, has_float_immediates) {
                let surplus = isa::row(inst.opcode).operands.len();
                inst.operands.drain(2..surplus);
                (inst.opcode, inst.operands[1]) = (opcode, Operand::Imm(immediate));
                expanded += 1;
            }
        }
        if has_copy {
            for inst in std::mem::take(insts) {
                if inst.opcode == op::COPY_WORDS { copy_words(insts, &inst) } else { insts.push(inst) }
            }
            expanded += 1;
        }
    }
    expanded
}

/// The value of a constant that needs a 32-bit move, but whose register a 16-bit load can name.
fn long_constant(inst: &Inst) -> Option<i32> {
    let (op::CONST, &[Operand::Def(to), Operand::Imm(value), ..]) = (inst.opcode, &inst.operands[..]) else {
        return None;
    };
    (reg::LOW.contains(isa::ISA.units(to)) && !(0..256).contains(&value)).then_some(value)
}

/// The constants, in order, that are made often enough for short loads of one literal to be smaller than moves.
fn worth_pooling(function: &MachineFunction) -> Vec<i32> {
    /// Each use saves two bytes, and the literal and its alignment cost five.
    const LEAST_USES: usize = 3;
    /// About as many instructions as a short load reaches over.
    const REACH: usize = 320;
    let mut uses: Vec<_> =
        function.insts().enumerate().filter_map(|(at, inst)| Some((long_constant(inst)?, at))).collect();
    uses.sort_unstable();
    let is_dense =
        |uses: &&[(i32, usize)]| uses.len() >= LEAST_USES * (1 + (uses[uses.len() - 1].1 - uses[0].1) / REACH);
    uses.chunk_by(|a, b| a.0 == b.0).filter(is_dense).map(|uses| uses[0].0).collect()
}

/// The move and its immediate that build the constant `inst`.
fn as_move(inst: &Inst, has_float_immediates: bool) -> Option<(Opcode, i32)> {
    let word = |index: usize| inst.operands[index].imm();
    match inst.opcode {
        op::CONST => {
            let value = word(1)?;
            let forms = [(op::MOV_I, value), (op::MVN_I, !value), (op::MOVW, value)];
            forms.into_iter().find(|&(opcode, immediate)| isa::fits(opcode, 1, immediate))
        }
        op::CONST_S if has_float_immediates => {
            Some((op::VMOV_IS, isa::float_immediate(f32::from_bits(word(1)? as u32).into())?))
        }
        op::CONST_D if has_float_immediates => {
            let bits = u64::from(word(2)? as u32) << 32 | u64::from(word(1)? as u32);
            Some((op::VMOV_ID, isa::float_immediate(f64::from_bits(bits))?))
        }
        _ => None,
    }
}

fn copy_words(out: &mut Vec<Inst>, copy: &Inst) {
    let [Operand::Def(to), Operand::Def(from), Operand::Imm(words), ref rest @ ..] = copy.operands[..] else { return };
    let scratch =
        rest.iter().filter_map(|operand| operand.defined()).fold(Units::NONE, |set, r| set | isa::ISA.units(r));
    let flags = copy.flags | InstFlags::WORD_ALIGNED;
    let mut left = words as usize;
    while left > 0 {
        let set = reg::each(scratch).take(left).fold(Units::NONE, |set, register| set | reg::units(register));
        left -= set.count() as usize;
        let pair = match reg::each(set).next().filter(|_| set.count() == 1) {
            Some(only) => [
                Inst::new(
                    op::LDR_POST,
                    &[Operand::write(only), Operand::Def(from), Operand::Imm(4), Operand::Tied(from, 1)],
                ),
                Inst::new(
                    op::STR_POST,
                    &[Operand::read(only), Operand::Def(to), Operand::Imm(4), Operand::Tied(to, 1)],
                ),
            ],
            None => [
                Inst::new(op::LDM_WB, &[Operand::Def(from), Operand::defs(set), Operand::Tied(from, 0)]),
                Inst::new(op::STM_WB, &[Operand::Def(to), Operand::uses(set), Operand::Tied(to, 0)]),
            ],
        };
        out.extend(pair.map(|inst| inst.with(flags).at(copy.origin)));
    }
}
