//! Picks the form of each instruction whose size depends on a distance.
//!
//! Each starts in its shortest form and grows until it reaches. Forms never shrink, so this ends; and if it has not
//! settled after a few rounds, all that could be at risk grow at once.

use cranelift_entity::SecondaryMap;
use tinsmith_mir::{Block, Cond, Inst, MachineFunction, Opcode, Operand};

use super::{PC_AHEAD, is_pool, size, size_as};
use crate::isa::{self, cond, op};

/// The rounds after which a distance is taken to be as long as it could ever become.
const PATIENT_ROUNDS: usize = 12;
/// The most by which any distance can grow: from `cbz` to its longest form.
const WORST_GROWTH: i32 = 4;

/// An instruction that has several forms.
struct Site {
    block: Block,
    index: usize,
    /// The bytes of fixed size since the previous site or the start of the block.
    gap: u32,
    /// The forms that are left, shortest first.
    forms: &'static [Form],
    /// The bytes of the first of `forms`.
    size: u32,
    address: u32,
}

#[derive(Clone, Copy)]
struct Form {
    opcode: Opcode,
    /// The `cmp` of a `cbz` goes first.
    compares: bool,
    /// An `it` goes first.
    in_it: bool,
}

const fn plain(opcode: Opcode) -> Form {
    Form { opcode, compares: false, in_it: false }
}

const fn compared(form: Form) -> Form {
    Form { compares: true, ..form }
}

const FAR_BRANCH: Form = Form { in_it: true, ..plain(op::B) };

fn forms(inst: &Inst) -> Option<&'static [Form]> {
    const fn zero_test(opcode: Opcode) -> [Form; 4] {
        [plain(opcode), compared(plain(op::BCC_N)), compared(plain(op::BCC)), compared(FAR_BRANCH)]
    }
    Some(match inst.opcode {
        op::B if inst.is_predicated() => const { &[plain(op::BCC_N), plain(op::BCC), FAR_BRANCH] },
        op::B => const { &[plain(op::B_N), plain(op::B)] },
        op::CBZ => const { &zero_test(op::CBZ) },
        op::CBNZ => const { &zero_test(op::CBNZ) },
        op::SWITCH => const { &[plain(op::TBB), plain(op::TBH)] },
        op::LDR_POOL if isa::reg::LOW.contains(isa::reg::units(inst.operands[0].physical()?)) => {
            const { &[plain(op::LDR_POOL_N), plain(op::LDR_POOL)] }
        }
        _ => return None,
    })
}

impl Form {
    fn prefix_bytes(self) -> u32 {
        2 * (u32::from(self.compares) + u32::from(self.in_it))
    }

    fn size(self, function: &MachineFunction, inst: &Inst) -> u32 {
        self.prefix_bytes() + size_as(self.opcode, function, inst)
    }

    /// Whether `inst` at `address` reaches in this form, with distances multiplied by `margin`.
    fn reaches(
        self,
        function: &MachineFunction,
        inst: &Inst,
        address: u32,
        starts: &SecondaryMap<Block, u32>,
        margin: i32,
    ) -> bool {
        let pc = address + self.prefix_bytes() + PC_AHEAD;
        let distance = |block: Block, from: u32| (starts[block].wrapping_sub(from) as i32).saturating_mul(margin);
        match inst.operands[..] {
            [_, Operand::Table(table)] => {
                let reach = if self.opcode == op::TBB { 0x1fe } else { 0x1_fffe };
                function.tables[table].iter().all(|&target| distance(target, pc) <= reach)
            }
            [_, Operand::Block(pool), Operand::Imm(offset)] => {
                isa::fits(self.opcode, 2, distance(pool, pc & !3) + offset)
            }
            [Operand::Block(target), ..] | [_, Operand::Block(target), ..] => {
                isa::fits(self.opcode, isa::row(self.opcode).operands.len() - 1, distance(target, pc))
            }
            _ => false,
        }
    }
}

pub fn choose_forms(function: &mut MachineFunction) -> Result<(), String> {
    let mut sites = Vec::new();
    // For each block, the end of its sites and the bytes after the last.
    let mut tails = Vec::with_capacity(function.layout.len());
    for &block in &function.layout {
        let mut gap = 0;
        for (index, inst) in function[block].insts.iter().enumerate() {
            match forms(inst) {
                Some(forms) => {
                    let size = forms[0].size(function, inst);
                    sites.push(Site { block, index, gap: std::mem::take(&mut gap), forms, size, address: 0 });
                }
                None => gap += size(function, inst),
            }
        }
        tails.push((is_pool(&function[block]), sites.len(), gap));
    }

    let mut starts = SecondaryMap::with_capacity(function.blocks.len());
    for round in 0.. {
        let (mut address, mut first) = (0u32, 0);
        for (&block, &(is_pool, end, tail)) in function.layout.iter().zip(&tails) {
            address = address.next_multiple_of(if is_pool { 4 } else { 2 });
            starts[block] = address;
            for site in &mut sites[std::mem::replace(&mut first, end)..end] {
                site.address = address + site.gap;
                address = site.address + site.size;
            }
            address += tail;
        }
        let mut settled = true;
        for site in &mut sites {
            let inst = &function[site.block].insts[site.index];
            let margin = |site: &Site| if round == PATIENT_ROUNDS && site.forms.len() > 1 { WORST_GROWTH } else { 1 };
            while !site.forms[0].reaches(function, inst, site.address, &starts, margin(site)) {
                site.forms = &site.forms[1..];
                let form =
                    site.forms.first().ok_or("the function is too large: a branch cannot go further than 16 MiB")?;
                site.size = form.size(function, inst);
                settled = false;
            }
        }
        if settled {
            break;
        }
    }
    sites.iter().rev().for_each(|site| apply(&mut function[site.block].insts, site.index, site.forms[0]));
    Ok(())
}

fn apply(insts: &mut Vec<Inst>, index: usize, form: Form) {
    let inst = &mut insts[index];
    let mut prefix = Vec::new();
    if form.compares {
        prefix.push(Inst::new(op::CMP_RI_N, &[inst.operands.remove(0), Operand::Imm(0)]).at(inst.origin));
        inst.cond = if inst.opcode == op::CBZ { cond::EQ } else { cond::NE };
    }
    if form.in_it {
        let Cond(cond) = inst.cond;
        prefix.push(Inst::new(op::IT, &[Operand::Imm(cond.into()), Operand::Imm(0b1000)]).at(inst.origin));
    }
    inst.opcode = form.opcode;
    if !prefix.is_empty() {
        insts.splice(index..index, prefix);
    }
}
