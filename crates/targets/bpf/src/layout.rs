//! Final layout: spells out stack addresses, and makes every branch reach its target.
//!
//! A branch reaches 32767 slots. Beyond that, version 4 has a long jump. Earlier versions go by a chain of jumps, which
//! stand at stations between blocks and are shared by all branches to one target.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use tinsmith_ir::IntPredicate;
use tinsmith_ir::collections::sized;
use tinsmith_mir::{Block, Inst, MachineFunction, Operand, Props};

use crate::Subtarget;
use crate::isa::{self, BRANCHES, Family, ISA, SLOT};

/// How far a branch is taken to reach, which leaves room for the jumps that the same round adds.
const REACH: i64 = 28_000;
/// The longest block of a function that has far branches, and so the greatest distance between stations.
const STATION_GAP: usize = 4096;
const MOST_ROUNDS: usize = 256;

/// The slots that `inst` takes.
pub fn slots(function: &MachineFunction, inst: &Inst) -> usize {
    function.assembly(inst).map_or(ISA.desc(inst).size.into(), |assembly| assembly.size as usize) / SLOT
}

pub fn lay_out(function: &mut MachineFunction) -> Result<(), String> {
    function.blocks.values_mut().for_each(|block| expand_frame_addresses(&mut block.insts));
    let total: usize =
        function.layout.iter().flat_map(|&block| &function[block].insts).map(|inst| slots(function, inst) + 1).sum();
    if total as i64 > REACH {
        split_long_blocks(function);
        let mut rounds = 0..MOST_ROUNDS;
        while relay_far_branches(function) {
            rounds.next().ok_or("the function is beyond the limit of how far its branches can reach")?;
        }
    }
    let has_less_than = Subtarget::of(function).version >= 2;
    for index in 0..function.layout.len() {
        let (block, next) = (function.layout[index], function.layout.get(index + 1).copied());
        finish_block(&mut function[block].insts, next, has_less_than);
    }
    close_loops_with_jumps(function);
    exit_instead_of_jumping(function);
    function.is_laid_out = true;
    Ok(())
}

fn expand_frame_addresses(insts: &mut Vec<Inst>) {
    let count = insts.iter().filter(|inst| inst.opcode == isa::FRAME_ADDRESS).count();
    if count == 0 {
        return;
    }
    for inst in std::mem::replace(insts, Vec::with_capacity(insts.len() + count)) {
        match inst.operands[..] {
            [result @ Operand::Def(to), offset] if inst.opcode == isa::FRAME_ADDRESS => insts.extend([
                Inst::new(isa::COPY, &[result, Operand::read(isa::FP)]).at(inst.origin),
                Inst::new(isa::ADD.form(true, true), &[result, offset, Operand::Tied(to, 0)]).at(inst.origin),
            ]),
            _ => insts.push(inst),
        }
    }
}

/// The block that each falls into, once the jumps to the next block have been dropped.
pub fn fall_throughs(function: &MachineFunction) -> SecondaryMap<Block, Option<Block>> {
    let mut following = sized(function.blocks.len());
    for pair in function.layout.windows(2) {
        let is_open = function[pair[0]].insts.last().is_none_or(|last| ISA.falls_through(last));
        following[pair[0]] = is_open.then_some(pair[1]);
    }
    following
}

/// Before Linux 6.7 the verifier only accepts a cycle whose last edge, in its depth-first search, leaves a branch. Where
/// an ordinary instruction would fall into the head of a loop, this adds a jump over nothing.
pub fn close_loops_with_jumps(function: &mut MachineFunction) {
    #[derive(Clone, Copy, Default, PartialEq)]
    enum State {
        #[default]
        Unseen,
        OnPath,
        Done,
    }
    if Subtarget::of(function).version >= 4 {
        return;
    }
    let (mut states, following) = (SecondaryMap::<Block, State>::new(), fall_throughs(function));
    let mut pending = vec![(function.entry(), State::OnPath)];
    while let Some((block, state)) = pending.pop() {
        if state == State::OnPath && states[block] != State::Unseen {
            continue;
        }
        states[block] = state;
        if state == State::Done {
            continue;
        }
        // The search goes as far as it can without taking a branch, so the last way out is tried first.
        let (last, next) = (function[block].insts.last(), following[block]);
        let targets =
            function[block].insts.iter().flat_map(|inst| &inst.operands).filter_map(|operand| operand.block());
        pending.push((block, State::Done));
        pending.extend(targets.chain(next).map(|to| (to, State::OnPath)));
        let ends_in_branch = last.is_some_and(|last| Family::of(last.opcode).is_some() && ISA.is(last, Props::BRANCH));
        if let Some(head) = next.filter(|&next| states[next] == State::OnPath && !ends_in_branch) {
            function[block].insts.push(Inst::new(isa::GOTO, &[Operand::Block(head)]));
        }
    }
}

/// Replaces a jump to an exit by an exit, as long as something else still reaches that one.
fn exit_instead_of_jumping(function: &mut MachineFunction) {
    let is_exit = |block: Block| matches!(&function[block].insts[..], [only] if only.opcode == isa::EXIT);
    let is_fallen_into =
        |pair: &&[Block]| is_exit(pair[1]) && function[pair[0]].insts.last().is_none_or(|last| ISA.falls_through(last));
    let Some(exit) = function.layout.windows(2).find(is_fallen_into).map(|pair| pair[1]) else { return };
    let inst = function[exit].insts[0].clone();
    let jumps = function.blocks.values_mut().filter_map(|block| block.insts.last_mut());
    jumps
        .filter(|last| last.opcode == isa::GOTO && last.operands[0].block() == Some(exit))
        .for_each(|jump| *jump = inst.clone());
}

/// `branch` with its relation changed by `change`, if it has one.
fn with_relation(branch: &Inst, change: impl Fn(IntPredicate) -> IntPredicate) -> Option<Inst> {
    let (family, wide, immediate) = Family::of(branch.opcode)?;
    let predicate = IntPredicate::ALL[BRANCHES.iter().position(|&each| each == family)?];
    Some(Inst { opcode: BRANCHES[change(predicate) as usize].form(wide, immediate), ..branch.clone() })
}

/// `branch` in a form that the CPU has.
fn legal_form(branch: &Inst, has_less_than: bool) -> Option<Inst> {
    let is_less = Family::of(branch.opcode)
        .is_some_and(|(family, ..)| [isa::JLT, isa::JLE, isa::JSLT, isa::JSLE].contains(&family));
    if has_less_than || !is_less {
        return Some(branch.clone());
    }
    let mut swapped = with_relation(branch, IntPredicate::swapped).filter(|_| branch.operands[1].reg().is_some())?;
    swapped.operands.swap(0, 1);
    Some(swapped)
}

/// The branch that is taken when `branch` is not, if the CPU has one.
pub fn opposite(branch: &Inst, has_less_than: bool) -> Option<Inst> {
    legal_form(&with_relation(branch, IntPredicate::inverse)?, has_less_than)
}

/// Drops a jump to the `next` block, and turns a conditional branch round if that saves the jump or the CPU needs it.
fn finish_block(insts: &mut Vec<Inst>, next: Option<Block>, has_less_than: bool) {
    if let [.., branch, jump] = insts.as_mut_slice()
        && Family::of(branch.opcode).is_some()
        && ISA.is(branch, Props::BRANCH)
    {
        let straight = legal_form(branch, has_less_than);
        let is_better = straight.is_none() || (branch.operands[2].block() == next && jump.opcode == isa::GOTO);
        if let Some(opposite) = opposite(branch, has_less_than).filter(|_| is_better) {
            *branch = opposite;
            std::mem::swap(&mut branch.operands[2], &mut jump.operands[0]);
        } else if let Some(straight) = straight {
            *branch = straight;
        }
    }
    insts.pop_if(|last| last.opcode == isa::GOTO && last.operands[0].block() == next);
}

fn split_long_blocks(function: &mut MachineFunction) {
    for mut block in std::mem::take(&mut function.layout) {
        function.layout.push(block);
        let (terminators, insts) = (function.first_terminator(block), std::mem::take(&mut function[block].insts));
        for (index, inst) in insts.into_iter().enumerate() {
            if index > 0 && index % (STATION_GAP / 2) == 0 && index < terminators {
                let rest = function.new_block(function[block].frequency);
                function[block].insts.push(Inst::new(isa::GOTO, &[Operand::Block(rest)]));
                function.layout.push(rest);
                block = rest;
            }
            function[block].insts.push(inst);
        }
    }
}

/// Sends each branch that may not reach to a jump on its way, and says whether there was one.
fn relay_far_branches(function: &mut MachineFunction) -> bool {
    let (mut starts, mut bounds) = (SecondaryMap::<Block, i64>::new(), vec![0]);
    for &block in &function.layout {
        starts[block] = bounds[bounds.len() - 1];
        bounds.push(starts[block] + function[block].insts.iter().map(|inst| slots(function, inst) as i64).sum::<i64>());
    }
    let has_long_jump = Subtarget::of(function).version >= 4;
    // Each relay, by the position of the block that it goes before and by its target.
    let mut relays = FxHashMap::<(usize, Block), Block>::default();
    let mut inserted = Vec::new();
    for position in 0..function.layout.len() {
        let (block, here) = (function.layout[position], bounds[position + 1]);
        let is_far = |target: Block| (starts[target] - here).abs() > REACH;
        if function[block].insts.last().is_some_and(|last| last.opcode == isa::GOTOL)
            || !function.successors(block).any(is_far)
        {
            continue;
        }
        let mut relay_of = FxHashMap::default();
        for target in function.successors(block).filter(|&target| is_far(target)).collect::<Vec<_>>() {
            // Stations lie on a grid, so that branches from all around share them.
            let grid = STATION_GAP as i64;
            let wanted = (here + (starts[target] - here).signum() * (REACH - 2 * grid)) / grid * grid;
            let station = if has_long_jump {
                position + 1
            } else {
                bounds.partition_point(|&bound| bound < wanted).clamp(1, function.layout.len())
            };
            let relay = *relays.entry((station, target)).or_insert_with(|| {
                let relay = function.new_block(0.0);
                function[relay]
                    .insts
                    .push(Inst::new(if has_long_jump { isa::GOTOL } else { isa::GOTO }, &[Operand::Block(target)]));
                inserted.push((station, relay));
                relay
            });
            relay_of.insert(target, relay);
        }
        function.map_successors(block, |target| relay_of.get(&target).copied().unwrap_or(target));
    }
    let mut order: Vec<(usize, Block)> =
        inserted.iter().copied().chain(function.layout.iter().copied().enumerate()).collect();
    order.sort_by_key(|&(position, _)| position);
    function.layout = order.into_iter().map(|(_, block)| block).collect();
    !inserted.is_empty()
}
