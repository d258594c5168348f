//! Turns word accesses that follow one another into the `ldm` and `stm` of Thumb-1.
//!
//! Those have no offset, and step their base unless they load it. So the base must be dead afterwards, or be stepped back,
//! or be made in a register that is free.

use smallvec::SmallVec;
use tinsmith_mir::Operand::{self, Imm, Tied};
use tinsmith_mir::{Inst, InstFlags, MachineFunction, MemoryRef, PhysLiveness, PhysReg, Props, Units};
use tinsmith_pass::Analyses;

use super::load_store::{Access, as_access};
use crate::isa::{self, ISA, op, reg};

/// Runs the pass, and returns how many runs it merged.
pub fn form_multiples(function: &mut MachineFunction, analyses: &mut Analyses) -> usize {
    let (mut liveness, mut merged) = (None, 0);
    let usable = reg::LOW - function.target.reserved(function);
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        if !(0..function[block].insts.len()).any(|last| run_ending_at(&function[block].insts[..=last]).len() > 1) {
            continue;
        }
        let mut live = liveness.get_or_insert_with(|| PhysLiveness::of(function, analyses)).live_out(function, block);
        let (mut old, mut reversed) = (std::mem::take(&mut function[block].insts), Vec::new());
        while let Some(last) = old.last() {
            let run = run_ending_at(&old);
            let multiple = merge(&run, last, usable - live, !live.intersects(reg::FLAGS));
            merged += usize::from(multiple.is_some());
            let mut replaced = old.drain(old.len() - if multiple.is_some() { run.len() } else { 1 }..);
            live = replaced.as_slice().iter().rfold(live, |live, inst| ISA.live_before(inst, live));
            match multiple {
                Some(insts) => reversed.extend(insts.into_iter().rev()),
                None => reversed.extend(&mut replaced),
            }
        }
        reversed.reverse();
        function[block].insts = reversed;
    }
    merged
}

/// The accesses at the end of `insts` that one instruction could make, by ascending address.
fn run_ending_at(insts: &[Inst]) -> SmallVec<[Access; 8]> {
    let mut run = SmallVec::<[Access; 8]>::new();
    let Some(opcode @ (op::LDR_RI | op::STR_RI)) = insts.last().map(|last| last.opcode) else { return run };
    for access in (0..insts.len()).rev().map_while(|index| as_access(insts, index, opcode)) {
        let is_before =
            |a: &Access, b: &Access| a.base == b.base && a.offset + 4 == b.offset && a.register < b.register;
        match (run.first(), run.last()) {
            (None, _) => run.push(access),
            _ if opcode == op::LDR_RI && access.register == access.base => break,
            (Some(lowest), _) if is_before(&access, lowest) => run.insert(0, access),
            (_, Some(highest)) if is_before(highest, &access) => run.push(access),
            _ => break,
        }
    }
    run
}

/// Fewer instructions that do what `run` does, whose `last` is followed by no use of the `free` registers.
fn merge(run: &[Access], last: &Inst, free: Units, are_flags_free: bool) -> Option<SmallVec<[Inst; 2]>> {
    let [Access { base, offset, .. }, _, ..] = *run else { return None };
    let set = run.iter().fold(Units::NONE, |set, access| set | reg::units(access.register));
    let is_load = ISA.is(last, Props::LOAD);
    let add = |to: PhysReg, opcode, amount| {
        let mut inst = Inst::new(opcode, &[Operand::write(to), Operand::read(base), Imm(amount)]);
        isa::narrow(&mut inst, are_flags_free).then_some(inst)
    };
    let transfer = |from: PhysReg| {
        let (opcode, list) =
            if is_load { (op::LDM_WB_N, Operand::defs(set)) } else { (op::STM_WB_N, Operand::uses(set)) };
        let inst = match set.contains(reg::units(from)) {
            true => is_load.then(|| Inst::new(op::LDM_N, &[Operand::read(from), list]))?,
            false => Inst::new(opcode, &[Operand::write(from), list, Tied(from.into(), 0)]),
        };
        Some(inst.with(InstFlags::WORD_ALIGNED).touching(run.iter().map(|it| it.memory).reduce(MemoryRef::union)?))
    };
    let spare = if is_load { free | set } else { free - set };
    let insts: SmallVec<[Inst; 2]> = match offset {
        _ if !reg::LOW.contains(set) => return None,
        0 if spare.contains(reg::units(base)) => [transfer(base)?].into_iter().collect(),
        0 if base != reg::SP && !set.contains(reg::units(base)) => {
            [transfer(base)?, add(base, op::SUB_RI, 4 * run.len() as i32)?].into()
        }
        _ => reg::each(spare).find_map(|own| Some([add(own, op::ADD_RI, offset)?, transfer(own)?]))?.into(),
    };
    (insts.len() < run.len()).then(|| insts.into_iter().map(|inst| inst.at(last.origin)).collect())
}
