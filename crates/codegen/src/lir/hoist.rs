//! Moves out of a loop what the legaliser has computed there from values that do not change in it.
//!
//! The optimiser has done that for the IR. But a narrow integer is extended where it is used, and so is a vector packed, widened
//! or copied to its lanes.

use tinsmith_ir::graph::Loop;
use tinsmith_ir::rules::Graph;
use tinsmith_ir::{BinaryOp, Block};
use tinsmith_mir::SizeMode;

use super::{Function, Op, Structure, Ty, Unary, Value};

/// How long a chain of nodes is moved at once, which keeps the pass linear.
const DEEPEST: u32 = 16;

/// Hoists what vector operations need.
pub fn hoist_vectors(function: &mut Function) {
    if function.has_vectors() {
        hoist_loops(function, |hoister, value| {
            if hoister.function.ty(value).is_vector() || hoister.takes_vector(value) {
                hoister.hoist(value);
            }
        });
    }
}

/// Hoists the extensions that small loops compare with. In a large one the register is worth more.
pub fn hoist_extensions(function: &mut Function) {
    const MOST_BLOCKS: usize = 16;
    if function.machine.size_mode == SizeMode::Speed && function.machine.layout.len() > 2 {
        hoist_loops(function, |hoister, value| {
            let is_extension = matches!(hoister.function.op(value), Op::Unary(Unary::SignExtend(_)))
                || matches!(hoister.function.as_binary_constant(value), Some((BinaryOp::And, _, 0xff | 0xffff)));
            if is_extension && hoister.structure.loops.blocks(hoister.own).len() <= MOST_BLOCKS {
                hoister.move_out(value, 1);
            }
        });
    }
}

fn hoist_loops(function: &mut Function, visit: fn(&mut Hoister<'_>, Value)) {
    let structure = function.structure();
    // Inner loops come later in the layout than their entries, from which a value may then move on.
    for index in (0..function.machine.layout.len()).rev() {
        let block = function.machine.layout[index];
        let Some(own) = structure.loops.innermost(block) else { continue };
        let entry = structure.dominators.immediate_dominator(structure.loops.header(own));
        let Some(entry) = entry.filter(|&entry| function.machine[entry].frequency < function.machine[block].frequency)
        else {
            continue;
        };
        let mut hoister = Hoister { function, structure: &structure, own, block, entry };
        for position in 0..hoister.function.blocks[block].insts.len() {
            let value = hoister.function.blocks[block].insts[position];
            visit(&mut hoister, value);
        }
        function.blocks[block].insts.retain(|&value| function.nodes[value].block == block.into());
    }
}

struct Hoister<'a> {
    function: &'a mut Function,
    structure: &'a Structure,
    own: Loop,
    block: Block,
    entry: Block,
}

impl Hoister<'_> {
    fn takes_vector(&self, value: Value) -> bool {
        self.function.args(value).iter().any(|&arg| self.function.ty(arg).is_vector())
    }

    /// Moves `value`, or else those of its arguments that can move.
    fn hoist(&mut self, value: Value) {
        if !matches!(self.function.op(value), Op::Phi) && !self.move_out(value, DEEPEST) {
            for index in 0..self.function.args(value).len() {
                self.move_out(self.function.arg(value, index), DEEPEST);
            }
        }
    }

    /// Whether `value` is outside the loop, after moving it there if that can be done.
    fn move_out(&mut self, value: Value, depth: u32) -> bool {
        let Some(home) = self.function.block_of(value).filter(|&home| self.structure.loops.contains(self.own, home))
        else {
            return true;
        };
        // There is one register for masks, a division may trap, and a scalar intrinsic may set a flag.
        let op = self.function.op(value);
        let may_move = home == self.block
            && depth > 0
            && op.is_pure()
            && self.function.ty(value) != Ty::Mask
            && !matches!(op, Op::Binary(op) if op.is_division())
            && (!matches!(op, Op::Target(_)) || self.function.ty(value).is_vector() || self.takes_vector(value));
        // Arguments share the depth that is left, which bounds the search.
        let count = self.function.args(value).len();
        let can_move = may_move
            && (0..count).all(|index| self.move_out(self.function.arg(value, index), (depth - 1) / count as u32));
        if can_move {
            let insts = &mut self.function.blocks[self.entry].insts;
            insts.insert(insts.len() - 1, value);
            self.function.nodes[value].block = self.entry.into();
        }
        can_move
    }
}
