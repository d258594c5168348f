//! Fits the branches of a function to the order of its blocks.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use tinsmith_ir::collections::sized;
use tinsmith_mir::{Block, Cond, FlagsLiveness, Inst, InstFlags, MachineFunction, Operand, Props, SizeMode};
use tinsmith_pass::Analyses;

use crate::isa::{ISA, Mode, cond, op};
use crate::size::{self, is_literal_load, table_length};
use crate::{Features, Subtarget};

/// What `tbh` reaches, less room for pools that were owed before it.
const TABLE_REACH: u64 = 128_000;
/// The most that a literal adds to the code: a double, a branch round it, and padding.
const LITERAL_BYTES: u32 = 14;
/// The most that a table entry adds: a branch to its target.
const STUB_BYTES: u32 = 4;

/// Only a block can be aligned, so assembly that needs alignment starts one.
pub fn start_blocks_at_aligned_assembly(function: &mut MachineFunction) {
    if function.assemblies.iter().all(|text| text.align <= 2) {
        return;
    }
    for block in std::mem::take(&mut function.layout) {
        let mut rests = Vec::new();
        for index in (1..function[block].insts.len()).rev() {
            if function.assembly(&function[block].insts[index]).is_some_and(|text| text.align > 2) {
                let rest = function.split_off(block, index);
                function[block].insts.push(Inst::new(op::B, &[Operand::Block(rest)]));
                rests.push(rest);
            }
        }
        function.layout.extend([block].into_iter().chain(rests.into_iter().rev()));
    }
}

/// Armv4T calls a register by calling a `bx` that follows, and jumping over that on return.
fn call_without_blx(insts: &mut Vec<Inst>, mode: Mode) {
    for inst in std::mem::take(insts) {
        if inst.opcode != op::BLX {
            insts.push(inst);
            continue;
        }
        let (to_stub, jump) = if mode == Mode::A32 { (0, op::B) } else { (2, op::B_N) };
        insts.push(Inst::new(op::BL, &[Operand::Imm(to_stub)]).when(inst.cond).at(inst.origin));
        let rest = [Inst::new(jump, &[Operand::Imm(0)]), Inst::new(op::BX, &inst.operands[..1])];
        insts.extend(rest.map(|each| each.with(InstFlags::BUNDLED).at(inst.origin)));
    }
}

/// Armv4 has only one instruction set, and jumps to a register by moving it to pc.
fn jump_without_bx(inst: &mut Inst) {
    inst.opcode = match inst.opcode {
        op::RET => op::RET_MOV,
        op::TAIL_R => op::TAIL_MOV,
        op::BX => op::SET_PC,
        other => other,
    };
}

/// A table branch only goes forward, and not far. Any other target gets a stub after the table that branches there.
pub fn bring_table_targets_in_reach(function: &mut MachineFunction, mode: Mode) {
    let switch_table = |function: &MachineFunction, block: Block| match function[block].insts.last() {
        Some(last)
            if last.opcode == op::SWITCH
                && let Operand::Table(table) = last.operands[1] =>
        {
            Some(table)
        }
        _ => None,
    };
    if !function.layout.iter().any(|&block| switch_table(function, block).is_some()) {
        return;
    }
    let (mut starts, mut end) = (SecondaryMap::<Block, u64>::new(), 0);
    for &block in &function.layout {
        starts[block] = end;
        for inst in &function[block].insts {
            let stubs = if inst.opcode == op::SWITCH { STUB_BYTES * table_length(function, inst) } else { 0 };
            let literal = if is_literal_load(inst) { LITERAL_BYTES } else { 0 };
            end += u64::from(size::longest(function, mode, inst) + stubs + literal);
        }
    }
    for block in std::mem::take(&mut function.layout) {
        function.layout.push(block);
        let Some(table) = switch_table(function, block) else { continue };
        let mut stubs = FxHashMap::default();
        for index in 0..function.tables[table].len() {
            let target = function.tables[table][index];
            if (starts[block] + 1..starts[block] + TABLE_REACH).contains(&starts[target]) {
                continue;
            }
            function.tables[table][index] = *stubs.entry(target).or_insert_with(|| {
                let stub = function.new_block(0.0);
                function[stub].insts.push(Inst::new(op::B, &[Operand::Block(target)]));
                function.layout.push(stub);
                stub
            });
        }
    }
}

fn positions(function: &MachineFunction) -> SecondaryMap<Block, usize> {
    let mut positions = sized(function.blocks.len());
    for (position, &block) in function.layout.iter().enumerate() {
        positions[block] = position;
    }
    positions
}

/// Where a block ends in two branches, makes the second the one that goes to the next block.
pub fn orient_branches(function: &mut MachineFunction) {
    let (positions, wants_speed) = (positions(function), function.size_mode == SizeMode::Speed);
    for position in 0..function.layout.len() {
        let (block, next) = (function.layout[position], function.layout.get(position + 1).copied());
        if let [.., taken, otherwise] = &mut function[block].insts[..]
            && let (Some(first), Some(second)) = (target(taken), target(otherwise))
        {
            // With neither next, the conditional branch, whose reach is shorter, should go to the nearer block.
            let distance = |block: Block| positions[block].abs_diff(position);
            // Where time counts and one way is clearly the likelier, that way takes no second branch.
            let is_better = match taken.taken().fraction() {
                0.6.. => false,
                ..0.4 if wants_speed => true,
                _ => distance(second) < distance(first),
            };
            if Some(first) == next || (Some(second) != next && is_better) {
                std::mem::swap(&mut taken.operands[0], &mut otherwise.operands[0]);
                taken.cond = cond::invert(taken.cond);
                let chance = taken.taken().complement();
                taken.operands.truncate(1);
                taken.operands.push(Operand::Taken(chance));
            }
        }
    }
}

/// Drops branches to the next block, and turns a comparison with zero and its forward branch into `cbz` or `cbnz`.
pub fn fall_through(function: &mut MachineFunction, subtarget: Subtarget, analyses: &mut Analyses) {
    let flags = subtarget.has_instruction(op::CBZ).then(|| FlagsLiveness::of(function, analyses));
    orient_branches(function);
    let positions = positions(function);
    for position in 0..function.layout.len() {
        let (block, next) = (function.layout[position], function.layout.get(position + 1).copied());
        let may_fuse = flags.as_ref().is_some_and(|flags| flags.live_out(function, block).is_empty());
        let insts = &mut function[block].insts;
        while insts.pop_if(|last| next.is_some() && target(last) == next).is_some() {}
        if !subtarget.has(Features::V5) {
            call_without_blx(insts, subtarget.mode());
        }
        if subtarget.has(Features::NO_BX) {
            insts.iter_mut().for_each(jump_without_bx);
        }

        let Some(index) = insts.iter().rposition(Inst::is_predicated).filter(|&index| index > 0 && may_fuse) else {
            continue;
        };
        if target(&insts[index]).is_some_and(|target| positions[target] > position)
            && let Some(fused) = compare_and_branch(&insts[index - 1], &insts[index])
            && insts[index + 1..].iter().all(|later| ISA.is(later, Props::BRANCH | Props::RETURN))
        {
            insts.splice(index - 1..=index, [fused]);
        }
    }
}

fn target(inst: &Inst) -> Option<Block> {
    if inst.opcode == op::B { inst.operands[0].block() } else { None }
}

/// Whether `compare` and the `branch` after it do what one `cbz` or `cbnz` does.
pub fn tests_for_zero(compare: &Inst, branch: &Inst) -> bool {
    matches!(
        (compare.opcode, compare.cond, &compare.operands[..]),
        (op::CMP_RI_N, Cond::ALWAYS, [_, Operand::Imm(0), ..])
    ) && matches!((branch.opcode, branch.cond), (op::B, cond::EQ | cond::NE))
}

fn compare_and_branch(compare: &Inst, branch: &Inst) -> Option<Inst> {
    let opcode = if branch.cond == cond::EQ { op::CBZ } else { op::CBNZ };
    tests_for_zero(compare, branch)
        .then(|| Inst::new(opcode, &[compare.operands[0], branch.operands[0]]).at(branch.origin))
}
