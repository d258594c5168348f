//! Lets an access reuse the address of an earlier one that lies a constant distance away.
//!
//! `a[i]` and `a[i + 1]` arrive as unrelated sums, above all in unrolled loops.

use rustc_hash::FxHashMap;
use tinsmith_ir::BinaryOp::{Add, Shl, Sub};
use tinsmith_ir::model::{AccessKind, Addressing};
use tinsmith_ir::rules::Graph;

use super::linear::{Linear, Terms};
use super::{Function, Op, Value};

/// The address that the accesses with the same terms share.
#[derive(Clone, Copy)]
struct Leader {
    address: Value,
    constant: i64,
    /// How many calls the walk had passed when it was last used. It is not worth keeping across one.
    calls: u32,
}

/// Runs the pass on `function`.
pub fn share_addresses(function: &mut Function) {
    let (mut leaders, mut calls, mut has_changed) = (FxHashMap::<Terms, Leader>::default(), 0, false);
    let structure = function.structure();
    for index in 0..function.machine.layout.len() {
        let block = function.machine.layout[index];
        for position in 0..function.blocks[block].insts.len() {
            let access = function.blocks[block].insts[position];
            calls += u32::from(matches!(function.op(access), Op::Call(_)));
            let Some(memory) = function.op(access).memory() else { continue };
            let address = function.arg(access, 0);
            if !matches!(function.op(address), Op::Binary(Add | Sub)) {
                continue;
            }
            let Linear { terms, constant } = function.linear(address, |_, _| true);
            let own = Leader { address, constant, calls };
            let leader = leaders.entry(terms).or_insert(own);
            let offset = constant.wrapping_sub(leader.constant).wrapping_add(memory.offset.into());
            let is_at_hand = leader.calls == calls
                && function.block_of(leader.address).is_some_and(|home| structure.dominators.dominates(home, block));
            if !is_at_hand || !function.addressing(access).reaches(offset) {
                *leader = own;
            } else if leader.address != address && !is_free(function, access) {
                function.set_address(access, leader.address, offset as i16);
                has_changed = true;
            }
        }
    }
    if has_changed {
        function.remove_dead_code();
    }
}

/// Makes what comes after the step of a loop's pointer use the stepped one, so that the two need not both be kept.
///
/// The offsets that result are negative, which only the accesses of vectors take at no cost.
pub fn address_from_steps(function: &mut Function) {
    if !function.has_vectors() {
        return;
    }
    let structure = function.structure();
    let mut steps = FxHashMap::<Value, (Value, i64)>::default();
    for index in 0..function.machine.layout.len() {
        let block = function.machine.layout[index];
        for position in 0..function.blocks[block].insts.len() {
            let value = function.blocks[block].insts[position];
            let Some(&first) = function.args(value).first() else { continue };
            let (base, distance) = function.split_offset(value);
            let is_at_hand = |&(next, _): &(Value, i64)| {
                function.block_of(next).is_some_and(|home| structure.dominators.dominates(home, block))
            };
            if base == first && function.is_step_of_phi(value) {
                steps.insert(first, (value, distance));
            } else if let Some((next, step)) = steps.get(&first).copied().filter(is_at_hand) {
                let offset = function.op(value).memory().map(|memory| i64::from(memory.offset) - step);
                if let Some(offset) = offset.filter(|&offset| function.addressing(value).reaches(offset)) {
                    function.set_address(value, next, offset as i16);
                } else if base == first && distance != step && matches!(function.op(value), Op::Binary(Add)) {
                    let rest = function.literal(function.ty(value), distance.wrapping_sub(step) as u64);
                    function.args_mut(value).copy_from_slice(&[next, rest]);
                }
            }
        }
    }
    function.remove_dead_code();
}

/// Whether `access` adds an index by itself, and that index is the next value of a loop variable and so needed anyway.
fn is_free(function: &Function, access: Value) -> bool {
    let address = function.arg(access, 0);
    let is_step = |index: Value| {
        let index = match function.as_binary_constant(index) {
            Some((Shl, index, amount))
                if function.addressing(access).index_shift.is_some_and(|most| amount <= most.into()) =>
            {
                index
            }
            _ => index,
        };
        function.split_offset(index).0 != index && function.is_step_of_phi(index)
    };
    function.may_index(access) && function.args(address).iter().copied().any(is_step)
}

impl Function {
    /// Makes `access` touch the memory `offset` bytes from `address`.
    pub(super) fn set_address(&mut self, access: Value, address: Value, offset: i16) {
        self.args_mut(access)[0] = address;
        if let Some(memory) = self.nodes[access].op.memory_mut() {
            memory.offset = offset;
        }
    }

    /// What the load or store `access` can add to its address.
    #[inline]
    pub fn addressing(&self, access: Value) -> Addressing {
        let memory = match self.op(access) {
            Op::Load(memory) | Op::Store(memory) => memory,
            Op::LoadVector(own) | Op::StoreVector(own) if !own.is_scattered() => {
                return self.capabilities.addressing.vector;
            }
            _ => return Addressing::NONE,
        };
        let moved = self.ty(*self.args(access).get(1).unwrap_or(&access));
        self.capabilities.addressing.of(AccessKind::of(memory.bytes, moved.is_float()))
    }

    /// Whether `value` is an access that could add two registers for its address.
    pub(super) fn may_index(&self, value: Value) -> bool {
        matches!(self.op(value), Op::Load(memory) | Op::Store(memory) if memory.offset == 0)
            && self.addressing(value).index_shift.is_some()
    }

    /// Whether `value` is computed from a phi and is also one of its inputs.
    pub(super) fn is_step_of_phi(&self, value: Value) -> bool {
        /// Loops have few ways in, and this keeps the question cheap.
        const MOST_INPUTS: usize = 8;
        self.args(value).first().is_some_and(|&phi| {
            matches!(self.op(phi), Op::Phi) && self.args(phi).len() <= MOST_INPUTS && self.args(phi).contains(&value)
        })
    }
}
