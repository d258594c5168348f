//! Where registers are short, computes a value that is one cheap step from another again at each use.
//!
//! The optimiser lifts every `base + 8` out of its loop. If the base stays live there anyway, keeping the sum as well
//! costs a spill slot, a store, and a load at each use that is no cheaper than the addition.
//!
//! Lives are taken to be intervals of the layout, in which a loop's blocks are together.

use cranelift_entity::SecondaryMap;
use tinsmith_ir::BinaryOp::{Add, Shl};
use tinsmith_ir::Block;
use tinsmith_ir::collections::sized;
use tinsmith_ir::rules::Graph;
use tinsmith_mir::SizeMode;

use super::{Function, Op, Structure, Value};

/// With more uses, the copies are longer than a store and its reloads.
const MOST_USES: u32 = 3;
/// How many values can be live before some need a spill slot or a register that makes instructions long.
const CHEAP_REGISTERS: i32 = 8;
const CHEAP_ACROSS_CALLS: i32 = 4;

/// Where a value is defined and last needed, as places among all the nodes of the layout.
#[derive(Clone, Copy, Default)]
struct Life {
    start: u32,
    end: u32,
    feeds_phi: bool,
}

/// Runs the pass, on a function that should be small.
pub fn recompute(function: &mut Function) {
    if function.machine.size_mode == SizeMode::Speed {
        return;
    }
    let structure = function.structure();
    let (lives, crowding) = measure(function, &structure);
    let is_worth_repeating = |function: &Function, value: Value| {
        let Some((Add | Shl, input, _)) = function.as_binary_constant(value) else { return false };
        let (life, constant) = (lives[value], function.signed_of(function.arg(value, 1)).unwrap_or(0));
        constant.unsigned_abs() <= function.capabilities.addressing.word.offsets.1.unsigned_abs().into()
            && !life.feeds_phi
            && function.use_count(value) <= MOST_USES
            && lives[input].end >= life.end
            && crowding[life.end as usize - 1] > crowding[life.start as usize]
    };
    let mut is_repeated = SecondaryMap::<Value, bool>::new();
    for &value in function.machine.layout.iter().flat_map(|&block| &function.blocks[block].insts) {
        if is_worth_repeating(function, value) && !is_repeated[function.arg(value, 0)] {
            is_repeated[value] = true;
        }
    }
    if is_repeated.is_empty() {
        return;
    }
    for index in 0..function.machine.layout.len() {
        repeat_in(function, function.machine.layout[index], &is_repeated);
    }
    function.remove_dead_code();
}

/// The life of each value, and for each place how many places up to it have too few registers.
fn measure(function: &Function, structure: &Structure) -> (SecondaryMap<Value, Life>, Vec<u32>) {
    let (loops, mut lives) = (&structure.loops, sized::<Value, Life>(function.value_count()));
    let (mut ends, mut count) = (sized::<Block, u32>(function.machine.blocks.len()), 0);
    for &block in &function.machine.layout {
        for &value in &function.blocks[block].insts {
            count += 1;
            lives[value] = Life { start: count, end: count, ..Life::default() };
        }
        ends[block] = count;
    }
    /// How many loops round a use can prolong a life, which keeps the pass linear.
    const MOST_LOOPS: usize = 8;
    for &block in &function.machine.layout {
        for &user in &function.blocks[block].insts {
            for (index, &arg) in function.args(user).iter().enumerate() {
                let Some(home) = function.block_of(arg) else { continue };
                let is_phi = matches!(function.op(user), Op::Phi);
                let place = if is_phi { function.blocks[block].phi_sources[index] } else { block };
                let around = std::iter::successors(loops.innermost(place), |&inner| loops.parent(inner));
                let outermost = around.take(MOST_LOOPS).take_while(|&each| !loops.contains(each, home)).last();
                let last_block = outermost.and_then(|each| loops.blocks(each).last().copied());
                let end = last_block.or(is_phi.then_some(place)).map_or(lives[user].start, |last| ends[last]);
                let life = &mut lives[arg];
                (life.end, life.feeds_phi) = (life.end.max(end), life.feeds_phi || is_phi);
            }
        }
    }

    let mut changes = vec![0_i32; count as usize + 1];
    let values = || function.machine.layout.iter().flat_map(|&block| &function.blocks[block].insts).copied();
    for value in values().filter(|&value| function.ty(value) == function.capabilities.word) {
        if !function.op(value).is_comparison() {
            changes[lives[value].start as usize] += 1;
            changes[lives[value].end as usize] -= 1;
        }
    }
    let (mut live, mut crowding) = (0, vec![0]);
    for (value, change) in values().zip(&changes[1..]) {
        live += change;
        let registers = if matches!(function.op(value), Op::Call(_)) { CHEAP_ACROSS_CALLS } else { CHEAP_REGISTERS };
        crowding.push(crowding[crowding.len() - 1] + u32::from(live > registers));
    }
    (lives, crowding)
}

/// Gives the nodes of `block` copies of the values that are repeated. A copy serves until the next call.
fn repeat_in(function: &mut Function, block: Block, is_repeated: &SecondaryMap<Value, bool>) {
    /// How many copies are at hand at once, which keeps the search for one short.
    const MOST_KEPT: usize = 4;
    let mut copies = Vec::<(Value, Value)>::new();
    function.cursor.block = block;
    for user in std::mem::take(&mut function.blocks[block].insts) {
        for index in 0..function.args(user).len() {
            let value = function.arg(user, index);
            if !is_repeated[value] {
                continue;
            }
            let at_hand = copies.iter().rev().take(MOST_KEPT).find(|copy| copy.0 == value).map(|copy| copy.1);
            function.args_mut(user)[index] = at_hand.unwrap_or_else(|| {
                function.cursor.origin = function.origin(user);
                let args = [0, 1].map(|index| function.arg(value, index));
                copies.push((value, function.append(function.op(value), function.ty(value), &args)));
                copies[copies.len() - 1].1
            });
        }
        if matches!(function.op(user), Op::Call(_)) {
            copies.clear();
        }
        function.blocks[block].insts.push(user);
    }
}
