//! Turns round the branches whose other side the verifier's model wants walked first.
//!
//! The model names them by their slots in the first compilation of the module. Up to this pass, the second compilation
//! gives the same code.

use rustc_hash::FxHashMap;
use tinsmith_codegen::MachineUnit;
use tinsmith_ir::GlobalId;
use tinsmith_ir::graph::{Cfg, DominatorTree, LoopForest};
use tinsmith_mir::{MachineFunction, Operand};

use crate::{Subtarget, layout};

/// The fewest slots of an object whose paths are walked unasked. A walk to the limit takes as long as compiling 20,000.
pub const FEWEST_SLOTS: usize = 4096;
/// The fewest blocks of a function whose paths are worth a walk.
const FEWEST_BLOCKS: usize = 48;
/// The same for the blocks in its loops.
const FEWEST_LOOP_BLOCKS: usize = 16;

/// The branches to turn round: for each function, the numbers of their slots in order.
#[derive(Default)]
pub struct Reversals(pub FxHashMap<GlobalId, Vec<u32>>);

/// Whether `function` is large, and has loops with enough branches to reach one of the verifier's limits.
pub fn is_intricate(function: &MachineFunction) -> bool {
    function.layout.len() >= FEWEST_BLOCKS && {
        let following = layout::fall_throughs(function);
        let ways_out = |block| function.successors(block).chain(following[block]);
        let cfg = Cfg::new(function.blocks.len(), function.entry(), ways_out);
        let loops = LoopForest::new(&cfg, &DominatorTree::new(&cfg));
        // A block that is a loop by itself has one path round it, whatever the order.
        let has_choices = |&&block: &&_| loops.innermost(block).is_some() && ways_out(block).all(|to| to != block);
        function.layout.iter().filter(has_choices).count() >= FEWEST_LOOP_BLOCKS
    }
}

/// Runs the pass, after layout. Each change costs at most one jump.
pub fn reverse_branches(unit: &mut MachineUnit<'_>) -> usize {
    let Some(wanted) = unit.advice.and_then(|advice| advice.downcast_ref::<Reversals>()?.0.get(&unit.id)) else {
        return 0;
    };
    let function = &mut unit.function;
    let (has_less_than, mut end, mut reversed) = (Subtarget::of(function).version >= 2, 0, 0);
    for position in 0..function.layout.len() {
        let (block, next) = (function.layout[position], function.layout.get(position + 1).copied());
        let index = function.first_terminator(block);
        let slots = |insts: &[_]| insts.iter().map(|inst| layout::slots(function, inst) as u32).sum::<u32>();
        let slot = end + slots(&function[block].insts[..index]);
        end = slot + slots(&function[block].insts[index..]);
        let branch = function[block].insts.get(index).filter(|_| wanted.binary_search(&slot).is_ok());
        let Some(mut opposite) = branch.and_then(|branch| layout::opposite(branch, has_less_than)) else { continue };
        let other = match &function[block].insts[index + 1..] {
            [] => next,
            [jump] => crate::isa::jump_target(jump),
            _ => None,
        };
        if let Some((other, taken)) = other.zip(opposite.operands[2].block()) {
            opposite.operands[2] = Operand::Block(other);
            let jump = function.target.jump(taken).at(opposite.origin);
            function[block].insts.splice(index.., [opposite, jump]);
            reversed += 1;
        }
    }
    layout::close_loops_with_jumps(function);
    reversed
}
