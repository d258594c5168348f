//! Brings together the loads of two neighbouring singles, in the halves of one double, for `arm-ldst-opt` to join.

use tinsmith_mir::late::motion::{Motion, WINDOW, edit_blocks};
use tinsmith_mir::{Block, MachineFunction, PhysLiveness, SizeMode};
use tinsmith_pass::Analyses;

use super::load_store::as_access;
use crate::isa::{op, reg};

/// The doubles that have singles for halves.
const DOUBLES: u8 = 16;

/// Runs the pass, and returns how many pairs it made.
pub fn pair_float_loads(function: &mut MachineFunction, analyses: &mut Analyses) -> usize {
    let has_two = |function: &MachineFunction, block: Block| {
        function.size_mode == SizeMode::Speed
            && function[block].insts.iter().filter(|it| it.opcode == op::VLDR_S).nth(1).is_some()
    };
    edit_blocks(
        function,
        |it| PhysLiveness::of(it, analyses),
        has_two,
        |block| {
            let (mut index, mut pairs) = (0, 0);
            while index < block.insts.len() {
                let is_paired = pair(block, index).is_some();
                (index, pairs) = (index + 1 + usize::from(is_paired), pairs + usize::from(is_paired));
            }
            pairs
        },
    )
}

fn pair(block: &mut Motion<'_>, index: usize) -> Option<()> {
    let first = as_access(block.insts, index, op::VLDR_S).filter(|_| block.can_insert(index + 1))?;
    let neighbour = |later| {
        let other = as_access(block.insts, later, op::VLDR_S)?;
        (other.base == first.base && other.offset.abs_diff(first.offset) == 4).then_some((later, other))
    };
    let (later, second) = (index + 1..block.insts.len()).take(WINDOW).find_map(neighbour)?;
    let is_in_the_way = block.obstacles(later, index + 1)?;
    let free = |from, to, own, can_stay: bool| {
        let own = if can_stay { reg::units(own) } else { Default::default() };
        block.free_registers(from, to).map_or(own, |(_, free)| free | own)
    };
    let (for_first, for_second) =
        (free(index, index, first.register, true), free(later, index, second.register, !is_in_the_way));
    let halves = |double: u8| {
        [first.offset > second.offset, first.offset < second.offset].map(|high| reg::s(2 * double + u8::from(high)))
    };
    let fits = |&[a, b]: &[_; 2]| for_first.contains(reg::units(a)) && for_second.contains(reg::units(b));
    let [a, b] = (0..DOUBLES).map(halves).find(fits)?;
    (block.hoist_into(index, index, a) && block.hoist_into(later, index + 1, b)).then_some(())
}
