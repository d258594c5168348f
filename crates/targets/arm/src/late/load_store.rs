//! Merges word accesses to neighbouring addresses into `ldrd`, `strd`, `ldm`, `stm` and double `vldr` and `vstr`.
//!
//! A load gathers the loads that follow it and can move up to it; a store gathers the stores before it that can move
//! down. All must be aligned, because the merged instructions fault on an address that is not.

use smallvec::SmallVec;
use tinsmith_mir::{
    Inst, InstFlags, LatencyClass, MachineFunction, MachineTarget, MemoryRef, Opcode, Operand, PhysLiveness, PhysReg,
    Props, SizeMode, Units,
};
use tinsmith_pass::{Analyses, Preserved};

use crate::isa::{self, ISA, Mode, op, reg};
use crate::{Features, Subtarget};

/// How many instructions an access looks past for partners.
const WINDOW: usize = 12;
/// In a block that runs this often in each call, a cycle is worth more than two bytes.
const WARM: f32 = 0.2;

#[derive(Clone, Copy)]
pub(super) struct Access {
    index: usize,
    pub register: PhysReg,
    pub base: PhysReg,
    pub offset: i32,
    /// Its [`InstFlags::PAIR_ALIGNED`], if it has that.
    pair_flag: InstFlags,
    pub memory: MemoryRef,
}

/// Merges the accesses of `function`.
pub fn merge_accesses(function: &mut MachineFunction, analyses: &mut Analyses) -> usize {
    let subtarget = Subtarget::of(function);
    // On a short pipeline a merged access is no quicker than its parts, so only size is a reason to reorder memory.
    let has_slow_multiples = function.size_mode == SizeMode::Speed && subtarget.core.has_slow_multiples();
    let may_reorder = !has_slow_multiples;
    let (mut merged, mut with_multiples) = (0, Vec::new());
    for &block in &function.layout {
        let saves_cycles = has_slow_multiples && function[block].frequency >= WARM;
        let insts = &mut function.blocks[block].insts;
        let before = merged;
        for index in 0..insts.len() {
            // Single loads overlap, so a pair in a longer run of them takes one cycle more when it is merged.
            let is_load = |at: usize| insts.get(at).is_some_and(|it| subtarget.latency_class(it) == LatencyClass::Load);
            let is_in_run =
                || saves_cycles && is_load(index) && [index.wrapping_sub(1), index + 2].into_iter().any(is_load);
            if matches!(insts[index].opcode, op::LDR_RI | op::VLDR_S) && !is_in_run() {
                merged += usize::from(merge_into(insts, index, subtarget, may_reorder).is_some());
            }
        }
        for index in (0..insts.len()).rev() {
            if insts[index].opcode == op::VSTR_S || (insts[index].opcode == op::STR_RI && !saves_cycles) {
                merged += usize::from(merge_into(insts, index, subtarget, may_reorder).is_some());
            }
        }
        if merged > before {
            insts.retain(|inst| inst.opcode != Opcode::UNDEF);
        }
        if insts.iter().any(|inst| as_multiple(inst).is_some()) {
            with_multiples.push(block);
        }
    }
    if !with_multiples.is_empty() {
        analyses.invalidate(&Preserved::CFG.if_changed(merged > 0));
        let (liveness, reserved) = (PhysLiveness::of(function, analyses), function.target.reserved(function));
        for block in with_multiples {
            let live = liveness.live_out(function, block);
            merged += use_write_back(&mut function[block].insts, live, reserved);
        }
    }
    merged
}

pub(super) fn as_access(insts: &[Inst], index: usize, opcode: Opcode) -> Option<Access> {
    let inst = &insts[index];
    let [value, Operand::Use(base), Operand::Imm(offset)] = inst.operands[..] else { return None };
    let base = base.as_physical()?;
    let is_aligned = offset % 4 == 0 && base == reg::SP || inst.flags.contains(InstFlags::WORD_ALIGNED);
    (inst.opcode == opcode && is_aligned && !inst.is_predicated() && !inst.flags.contains(InstFlags::VOLATILE))
        .then_some(Access {
            index,
            register: value.physical()?,
            base,
            offset,
            pair_flag: inst.flags & InstFlags::PAIR_ALIGNED,
            memory: inst.memory,
        })
}

/// Whether `inst` may touch the word of `access`, given that the base of that has not changed.
fn may_overlap(inst: &Inst, access: Access, may_reorder: bool) -> bool {
    match (inst.opcode, &inst.operands[..]) {
        (
            op::LDR_RI | op::LDRH_RI | op::LDRB_RI | op::STR_RI | op::STRH_RI | op::STRB_RI | op::VLDR_S | op::VSTR_S,
            &[_, base, Operand::Imm(offset)],
        ) if base == Operand::read(access.base) => offset.abs_diff(access.offset) < 4,
        _ => !may_reorder || inst.memory.may_alias(access.memory),
    }
}

/// The access at `anchor` and those of the same kind and base that can move to it.
fn gather(insts: &[Inst], anchor: Access, may_reorder: bool) -> SmallVec<[Access; 8]> {
    let opcode = insts[anchor.index].opcode;
    let is_load = ISA.is(&insts[anchor.index], Props::LOAD);
    let base = reg::units(anchor.base);
    let mut group = smallvec::smallvec![anchor];
    let index_at = |distance| if is_load { anchor.index + distance } else { anchor.index.wrapping_sub(distance) };
    let is_alike = |inst: &Inst| inst.opcode == opcode && inst.operands.get(1) == Some(&Operand::read(anchor.base));
    // Most accesses have no partner, and that is quicker to see than what lies between.
    let nearby = (1..WINDOW + 1).map_while(|distance| Some((distance, insts.get(index_at(distance))?)));
    let Some((farthest, _)) = nearby.filter(|(_, inst)| is_alike(inst)).last() else { return group };
    let (mut reads, mut writes) = (Units::NONE, ISA.writes(&insts[anchor.index]));
    let mut memory = SmallVec::<[&Inst; 8]>::new();
    for index in (1..farthest + 1).map(index_at) {
        let inst = &insts[index];
        let is_fence = ISA.is(inst, Props::SIDE_EFFECT | Props::CALL) || inst.flags.contains(InstFlags::VOLATILE);
        if is_fence || writes.intersects(base) {
            break;
        }
        let partner = as_access(insts, index, opcode).filter(|access| {
            let conflicts = if is_load { reads | writes } else { writes };
            access.base == anchor.base
                && !conflicts.intersects(reg::units(access.register))
                && !memory.iter().any(|other| may_overlap(other, *access, may_reorder))
                && !may_overlap(&insts[anchor.index], *access, may_reorder)
        });
        let (its_reads, its_writes) = ISA.effects(inst);
        // Partners read the base too; `merge_into` checks that one which overwrites it takes the others along.
        reads |= if partner.is_some() { its_reads - base } else { its_reads };
        writes |= its_writes;
        group.extend(partner);
        if ISA.is(inst, if is_load { Props::STORE } else { Props::LOAD | Props::STORE }) {
            memory.push(inst);
        }
    }
    group
}

/// Merges the longest run of words that includes the access at `index`, and leaves `UNDEF` where the others were.
fn merge_into(insts: &mut [Inst], index: usize, subtarget: Subtarget, may_reorder: bool) -> Option<()> {
    let opcode = insts[index].opcode;
    let mut group = gather(insts, as_access(insts, index, opcode)?, may_reorder);
    let (total, is_load) = (group.len(), ISA.is(&insts[index], Props::LOAD));
    if total < 2 {
        return None;
    }
    group.sort_unstable_by_key(|access| (access.offset, access.index));
    let run =
        group.chunk_by(|a, b| a.offset + 4 == b.offset).find(|run| run.iter().any(|access| access.index == index))?;
    let at = run.iter().position(|access| access.index == index)?;

    let ascending =
        run.chunk_by(|a, b| a.register < b.register).find(|part| part.iter().any(|access| access.index == index))?;
    let from_zero = ascending.iter().position(|access| access.offset == 0).map_or(&[][..], |first| &ascending[first..]);
    // Pairs start at even places in the run, so that none is left with two single neighbours.
    let pairs = [at & !1, at.wrapping_sub(1), at].map(|first| run.get(first..first.wrapping_add(2)).unwrap_or(&[]));
    let multiple = Some(from_zero).filter(|part| part.len() > 2 && part.iter().any(|access| access.index == index));
    let (members, merged) = multiple.into_iter().chain(pairs).find_map(|members| {
        let overwrites_base = is_load && members.iter().any(|access| access.register == access.base);
        let merged = combine(opcode, members, subtarget).filter(|_| !overwrites_base || members.len() == total)?;
        Some((members, merged))
    })?;
    let origin = insts[index].origin;
    members.iter().for_each(|access| insts[access.index] = Inst::new(Opcode::UNDEF, &[]));
    let memory = members.iter().map(|access| access.memory).reduce(MemoryRef::union)?;
    insts[index] = merged.with(InstFlags::WORD_ALIGNED).touching(memory).at(origin);
    Some(())
}

/// The one instruction that does the work of the neighbouring `members`, each of which has `opcode`.
fn combine(opcode: Opcode, members: &[Access], subtarget: Subtarget) -> Option<Inst> {
    let [first, second, rest @ ..] = members else { return None };
    let (base, offset) = (Operand::read(first.base), Operand::Imm(first.offset));
    let set = members.iter().fold(Units::NONE, |set, access| set | reg::units(access.register));
    let can_be_multiple = first.offset == 0 && first.register < second.register;
    let is_short = reg::LOW.contains(set) && set.contains(reg::units(first.base)) && opcode == op::LDR_RI;
    let is_multiple = !rest.is_empty() || (can_be_multiple && (is_short || subtarget.mode() == Mode::A32));
    let (a, b) = (first.register, second.register);
    let is_misaligned = subtarget.needs_aligned_pairs() && first.pair_flag.is_empty();
    let inst = match opcode {
        op::LDR_RI if is_multiple => Inst::new(op::LDM, &[base, Operand::defs(set)]),
        op::STR_RI if is_multiple => Inst::new(op::STM, &[base, Operand::uses(set)]),
        op::LDR_RI | op::STR_RI if is_misaligned => return None,
        op::LDR_RI if subtarget.has(Features::LDRD_ERRATUM) && a == first.base => return None,
        op::LDR_RI => Inst::new(op::LDRD, &[Operand::write(a), Operand::write(b), base, offset]),
        op::STR_RI => Inst::new(op::STRD, &[Operand::read(a), Operand::read(b), base, offset]),
        _ => {
            let double = reg::d((a.0 - reg::s(0).0) / 2);
            let (opcode, value) = if opcode == op::VLDR_S {
                (op::VLDR_D, Operand::write(double))
            } else {
                (op::VSTR_D, Operand::read(double))
            };
            (rest.is_empty() && a < b && set == reg::units(double))
                .then(|| Inst::new(opcode, &[value, base, offset]))?
        }
    };
    isa::check(&inst, subtarget).is_ok().then(|| inst.with(first.pair_flag))
}

/// The base and the registers of `inst`, if it could be a load or store multiple with write-back.
fn as_multiple(inst: &Inst) -> Option<(PhysReg, Units)> {
    let (base, set) = match (inst.opcode, &inst.operands[..]) {
        (op::LDM | op::STM, &[base, Operand::Uses(set) | Operand::Defs(set)]) => (base.physical()?, set.units()),
        (op::LDRD | op::STRD, &[a, b, base, Operand::Imm(0)]) if a.physical()? < b.physical()? => {
            (base.physical()?, reg::units(a.physical()?) | reg::units(b.physical()?))
        }
        _ => return None,
    };
    let is_plain = !inst.is_predicated() && !inst.flags.contains(InstFlags::VOLATILE);
    (base != reg::SP && !set.contains(reg::units(base)) && is_plain).then_some((base, set))
}

/// Uses write-back where it replaces an addition, or where the base is dead and it gives a 16-bit form.
fn use_write_back(insts: &mut Vec<Inst>, mut live: Units, reserved: Units) -> usize {
    let mut changes = 0;
    for index in (0..insts.len()).rev() {
        if let Some((base, set)) = as_multiple(&insts[index]) {
            let step = [Operand::write(base), Operand::read(base), Operand::Imm(4 * set.count() as i32)];
            let next = &mut insts[index + 1];
            let steps = next.opcode == op::ADD_RI
                && next.operands[..] == step
                && next.flags.is_empty()
                && !next.is_predicated();
            let is_free = !(live | reserved).intersects(reg::units(base)) && reg::LOW.contains(set | reg::units(base));
            if steps {
                *next = Inst::new(Opcode::UNDEF, &[]);
            }
            if steps || is_free {
                let inst = &mut insts[index];
                let (opcode, list) = if ISA.is(inst, Props::LOAD) {
                    (op::LDM_WB, Operand::defs(set))
                } else {
                    (op::STM_WB, Operand::uses(set))
                };
                inst.opcode = opcode;
                inst.operands = [Operand::write(base), list, Operand::Tied(base.into(), 0)][..].into();
                changes += 1;
            }
        }
        live = ISA.live_before(&insts[index], live);
    }
    insts.retain(|inst| inst.opcode != Opcode::UNDEF);
    changes
}
