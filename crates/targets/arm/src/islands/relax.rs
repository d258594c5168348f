//! Picks the form of each instruction whose size depends on a distance.
//!
//! Each starts in its shortest form and grows until it reaches. Forms never shrink, so this ends; and if it has not
//! settled after a few rounds, all that could be at risk grow at once.

use cranelift_entity::SecondaryMap;
use tinsmith_ir::collections::sized;
use tinsmith_mir::Operand::{Def, Imm, Tied};
use tinsmith_mir::{Block, Cond, Inst, InstFlags, JumpTable, MachineFunction, Opcode, Operand};

use crate::isa::{self, Mode, cond, op, reg};
use crate::size::{self, TABLE_LOOKUP_BYTES, alignment};

/// The rounds after which a distance is taken to be as long as it could ever become.
const PATIENT_ROUNDS: usize = 12;
/// The most by which any distance can grow: from `cbz` to its longest form.
const WORST_GROWTH: i32 = 4;

/// An instruction that has several forms.
struct Site {
    block: Block,
    index: usize,
    /// It is kept here so that a round need not visit the instructions.
    goal: Goal,
    /// The bytes of fixed size since the previous site or the start of the block.
    gap: u32,
    /// The forms that are left, shortest first.
    forms: &'static [Form],
    /// The bytes of the first of `forms`.
    size: u32,
    address: u32,
}

/// What a site must reach.
#[derive(Clone, Copy)]
enum Goal {
    Block(Block),
    /// A pool, and an offset in it.
    Literal(Block, i32),
    Table(JumpTable),
}

impl Goal {
    fn of(inst: &Inst) -> Option<Self> {
        match inst.operands[..] {
            [Operand::Pad(_), ..] => None,
            [_, Operand::Table(table), ..] => Some(Self::Table(table)),
            [_, Operand::Block(pool), Imm(offset)] => Some(Self::Literal(pool, offset)),
            [Operand::Block(target), ..] | [_, Operand::Block(target), ..] | [_, _, Operand::Block(target)] => {
                Some(Self::Block(target))
            }
            _ => None,
        }
    }
}

/// What gives a branch that has no condition field its condition.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Guard {
    None,
    It,
    /// A short branch over it, on the opposite condition.
    Skip,
}

/// What goes first, where an instruction that both tests and branches is taken apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Test {
    None,
    /// The `cmp` of a `cbz`.
    Compare,
    /// The `subs` into lr of an `le` or a `wls`.
    Subtract,
}

#[derive(Clone, Copy)]
struct Form {
    opcode: Opcode,
    test: Test,
    guard: Guard,
}

const fn plain(opcode: Opcode) -> Form {
    Form { opcode, test: Test::None, guard: Guard::None }
}

const fn guarded(guard: Guard, opcode: Opcode) -> Form {
    Form { guard, ..plain(opcode) }
}

const THUMB2_CONDITIONAL: [Form; 3] = [plain(op::BCC_N), plain(op::BCC), guarded(Guard::It, op::B)];
const THUMB1_CONDITIONAL: [Form; 3] = [plain(op::BCC_N), guarded(Guard::Skip, op::B_N), guarded(Guard::Skip, op::BL)];

const fn zero_test(opcode: Opcode, [near, middle, far]: [Form; 3]) -> [Form; 4] {
    let test = if matches!(opcode, op::LE | op::WLS) { Test::Subtract } else { Test::Compare };
    [plain(opcode), Form { test, ..near }, Form { test, ..middle }, Form { test, ..far }]
}

fn forms(mode: Mode, inst: &Inst) -> Option<&'static [Form]> {
    Some(match (inst.opcode, mode) {
        (_, Mode::A32) => return None,
        (op::B, Mode::Thumb2) if inst.is_predicated() => &THUMB2_CONDITIONAL,
        (op::B, Mode::Thumb1) if inst.is_predicated() => &THUMB1_CONDITIONAL,
        (op::B, Mode::Thumb2) => const { &[plain(op::B_N), plain(op::B)] },
        (op::B, Mode::Thumb1) => const { &[plain(op::B_N), plain(op::BL)] },
        (op::CBZ, Mode::Thumb2) => const { &zero_test(op::CBZ, THUMB2_CONDITIONAL) },
        (op::CBNZ, Mode::Thumb2) => const { &zero_test(op::CBNZ, THUMB2_CONDITIONAL) },
        (op::LE, _) => const { &zero_test(op::LE, THUMB2_CONDITIONAL) },
        (op::WLS, _) => const { &zero_test(op::WLS, THUMB2_CONDITIONAL) },
        (op::CBZ, Mode::Thumb1) => const { &zero_test(op::CBZ, THUMB1_CONDITIONAL) },
        (op::CBNZ, Mode::Thumb1) => const { &zero_test(op::CBNZ, THUMB1_CONDITIONAL) },
        (op::SWITCH, Mode::Thumb2) => const { &[plain(op::TBB), plain(op::TBH)] },
        (op::SWITCH, Mode::Thumb1) => const { &[plain(op::BYTE_TABLE), plain(op::HALF_TABLE)] },
        (op::LDR_POOL, Mode::Thumb2) if reg::LOW.contains(reg::units(inst.operands[0].physical()?)) => {
            const { &[plain(op::LDR_POOL_N), plain(op::LDR_POOL)] }
        }
        _ => return None,
    })
}

impl Form {
    fn prefix_bytes(self) -> u32 {
        match self.opcode {
            op::BYTE_TABLE => TABLE_LOOKUP_BYTES - 2,
            op::HALF_TABLE => TABLE_LOOKUP_BYTES,
            _ => [0, 2, 4][self.test as usize] + 2 * u32::from(self.guard != Guard::None),
        }
    }

    fn size(self, function: &MachineFunction, inst: &Inst) -> u32 {
        self.prefix_bytes() + size::with_opcode(self.opcode, function, inst)
    }

    /// Whether a site at `address` reaches `goal` in this form, with distances multiplied by `margin`.
    fn reaches(
        self,
        function: &MachineFunction,
        goal: Goal,
        address: u32,
        starts: &SecondaryMap<Block, u32>,
        margin: i32,
    ) -> bool {
        let pc = address + self.prefix_bytes() + Mode::Thumb2.pc_ahead();
        let distance = |block: Block, from: u32| (starts[block].wrapping_sub(from) as i32).saturating_mul(margin);
        match goal {
            Goal::Table(table) => {
                let reach = if matches!(self.opcode, op::TBB | op::BYTE_TABLE) { 0x1fe } else { 0x1_fffe };
                function.tables[table].iter().all(|&target| distance(target, pc) <= reach)
            }
            Goal::Literal(pool, offset) => isa::fits(self.opcode, 2, distance(pool, pc & !3) + offset),
            Goal::Block(target) => {
                isa::fits(self.opcode, isa::row(self.opcode).operands.len() - 1, distance(target, pc))
            }
        }
    }
}

pub fn choose_forms(function: &mut MachineFunction, mode: Mode) -> Result<(), String> {
    let mut sites = Vec::new();
    // For each block, its alignment, the end of its sites and the bytes after the last.
    let mut tails = Vec::with_capacity(function.layout.len());
    for &block in &function.layout {
        let mut gap = 0;
        for (index, inst) in function[block].insts.iter().enumerate() {
            match forms(mode, inst) {
                Some(forms) => {
                    let (size, goal) = (forms[0].size(function, inst), Goal::of(inst).ok_or("a branch has no target")?);
                    sites.push(Site { block, index, goal, gap: std::mem::take(&mut gap), forms, size, address: 0 });
                }
                None => gap += size::of(function, inst),
            }
        }
        tails.push((alignment(function, block), sites.len(), gap));
    }

    let mut starts = sized(function.blocks.len());
    for round in 0.. {
        let (mut address, mut first) = (0u32, 0);
        for (&block, &(align, end, tail)) in function.layout.iter().zip(&tails) {
            address = address.next_multiple_of(align);
            starts[block] = address;
            for site in &mut sites[std::mem::replace(&mut first, end)..end] {
                site.address = address + site.gap;
                address = site.address + site.size;
            }
            address += tail;
        }
        let mut settled = true;
        for site in &mut sites {
            // Only a function that is long enough to need a `bl` has saved lr for it.
            let may_grow = |site: &Site| site.forms.get(1).is_some_and(|next| next.opcode != op::BL);
            let margin = |site: &Site| if round == PATIENT_ROUNDS && may_grow(site) { WORST_GROWTH } else { 1 };
            while !site.forms[0].reaches(function, site.goal, site.address, &starts, margin(site)) {
                site.forms = &site.forms[1..];
                let form =
                    site.forms.first().ok_or("the function is too large: a branch cannot go further than 16 MiB")?;
                site.size = form.size(function, &function[site.block].insts[site.index]);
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
    if form.test != Test::None {
        let subtract = |from, amount| {
            Inst::new(op::SUB_RI, &[Operand::write(reg::LR), from, Imm(amount)]).with(InstFlags::SETS_FLAGS)
        };
        prefix.push(match inst.opcode {
            op::LE => subtract(Operand::read(reg::LR), 1),
            op::WLS => subtract(inst.operands[1], 0),
            _ => Inst::new(op::CMP_RI_N, &[inst.operands[0], Imm(0)]),
        });
        inst.operands.retain(|operand| operand.block().is_some());
        inst.cond = if matches!(inst.opcode, op::CBZ | op::WLS) { cond::EQ } else { cond::NE };
    }
    match form.guard {
        Guard::None => {}
        Guard::It => prefix.push(Inst::new(op::IT, &[Imm(inst.cond.0.into()), Imm(0b1000)])),
        Guard::Skip => {
            let skip = Inst::new(op::BCC_N, &[Imm(i32::from(isa::row(form.opcode).size) - 2)]);
            prefix.push(skip.when(cond::invert(std::mem::replace(&mut inst.cond, Cond::ALWAYS))));
        }
    }
    if let (op::BYTE_TABLE | op::HALF_TABLE, input @ Operand::Use(register)) = (form.opcode, inst.operands[0]) {
        let double = Inst::new(op::LSL_RI_N, &[Def(register), input, Imm(1)]).with(InstFlags::SETS_FLAGS);
        let load = if form.opcode == op::BYTE_TABLE { op::LDRB_RI_N } else { op::LDRH_RI_N };
        prefix.extend((form.opcode == op::HALF_TABLE).then(|| double.clone()));
        // The table starts 4 bytes after what the addition reads from pc.
        prefix.extend([
            Inst::new(op::ADD_PC, &[Def(register), Imm(-1), Tied(register, 0)]),
            Inst::new(load, &[Def(register), input, Imm(4)]),
            double,
        ]);
    }
    inst.opcode = form.opcode;
    if !prefix.is_empty() {
        let origin = inst.origin;
        insts.splice(index..index, prefix.into_iter().map(|each| each.at(origin)));
    }
}
