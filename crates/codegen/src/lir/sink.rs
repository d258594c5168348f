//! Moves computations down to where they are needed.
//!
//! A value that only some paths use moves into the colder block that dominates its uses. Within a block, a value with
//! one variable input moves down to its first use. Neither lengthens more live ranges than it shortens, and the second
//! puts the step of a loop variable after the uses of its old value, so that the two can share a register.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use smallvec::SmallVec;
use tinsmith_ir::BinaryOp::Add;
use tinsmith_ir::Block;
use tinsmith_ir::collections::sized;
use tinsmith_ir::model::{Increments, Policies};
use tinsmith_mir::SizeMode;

use super::{Function, Op, Structure, Ty, Value};

/// How far up the dominator tree a search goes, which keeps the pass linear.
const MOST_STEPS: u32 = 24;

/// Runs the pass on `function`.
pub fn sink(function: &mut Function) {
    if function.machine.layout.len() > 1 {
        sink_across_blocks(function);
    }
    let mut is_waiting = sized(function.value_count());
    for index in 0..function.machine.layout.len() {
        sink_within(function, function.machine.layout[index], &mut is_waiting);
    }
}

struct Sinker {
    structure: Rc<Structure>,
    /// The deepest block that dominates all the uses seen so far.
    needed_in: SecondaryMap<Value, PackedOption<Block>>,
    /// The blocks seen so far that have no effect but their branch.
    is_quiet: SecondaryMap<Block, bool>,
}

impl Sinker {
    fn record_use(&mut self, function: &Function, value: Value, block: Block) {
        let Some(home) = function.block_of(value) else { return };
        let mut common = self.needed_in[value].expand().unwrap_or(block);
        for steps in 0.. {
            if self.structure.dominators.dominates(common, block) {
                break;
            }
            common =
                self.structure.dominators.immediate_dominator(common).filter(|_| steps < MOST_STEPS).unwrap_or(home);
        }
        self.needed_in[value] = common.into();
    }

    /// Whether the only way into `block` is from `home`, through blocks without effects.
    fn is_quiet_path(&self, home: Block, mut block: Block) -> bool {
        for _ in 0..MOST_STEPS {
            match *self.structure.cfg.predecessors(block) {
                [only] if only == home => return true,
                [only] if self.is_quiet[only] => block = only,
                _ => break,
            }
        }
        false
    }

    /// The best block for `value`, which is in `home`; `is_clobbered` says whether a store follows it there.
    fn destination(&self, function: &Function, value: Value, home: Block, is_clobbered: bool) -> Option<Block> {
        let op = function.op(value);
        let is_load = matches!(op, Op::Load(memory) if !memory.volatile && !memory.invariant);
        // The results of an effect stay beside it.
        let is_tied_down = matches!(op, Op::Part(_)) && function.op(function.arg(value, 0)).has_effect();
        if !(op.is_pure() || (is_load && !is_clobbered)) || is_tied_down {
            return None;
        }
        let frequency = |block| function.machine[block].frequency;
        let mut block = self.needed_in[value].expand()?;
        let (mut best, shows_tests) = (None, function.capabilities.requires(Policies::TEST_USED_VALUES));
        for _ in 0..MOST_STEPS {
            if block == home {
                break;
            }
            let is_next = self.structure.cfg.predecessors(block) == [home];
            // Code on an edge would cost the jump that an empty block there does not.
            let is_edge =
                matches!(function.blocks[block].insts[..], [only] if matches!(function.op(only), Op::Jump(_)));
            let most = match is_edge {
                true if function.machine.size_mode == SizeMode::Speed => 0.3,
                true => 0.0,
                // A step next to its test may set the flags for it.
                false if is_next && (is_step(function, value) || op.is_comparison()) => 1.0,
                false => 0.95,
            };
            // A value that is computed afresh in each iteration loses what the earlier tests of it have shown.
            let loops = &self.structure.loops;
            let loses_bounds = shows_tests && loops.innermost(block).is_some_and(|own| !loops.contains(own, home));
            // One that is computed ahead of a test keeps the bounds that its inputs had then, however hot the rest is.
            let gains_bounds = shows_tests && !is_load && !is_edge && best.is_none();
            if (!is_load || self.is_quiet_path(home, block))
                && !loses_bounds
                && (gains_bounds || frequency(block) < most * frequency(best.unwrap_or(home)))
            {
                best = Some(block);
            }
            block = self.structure.dominators.immediate_dominator(block)?;
        }
        best
    }
}

fn sink_across_blocks(function: &mut Function) {
    let mut sinker = Sinker {
        structure: function.structure(),
        needed_in: sized(function.value_count()),
        is_quiet: sized(function.machine.blocks.len()),
    };
    for &block in &function.machine.layout {
        for phi in function.phis(block) {
            for (&arg, &source) in function.args(phi).iter().zip(&function.blocks[block].phi_sources) {
                sinker.record_use(function, arg, source);
            }
        }
    }
    // Users come first in this order, so each value sees its users where they end up.
    let mut moved: Vec<(Block, Value)> = Vec::new();
    for index in (0..function.machine.layout.len()).rev() {
        let home = function.machine.layout[index];
        let mut is_clobbered = false;
        // The accesses that would add up their address themselves, if its other users took it to another block.
        let mut indexers = SmallVec::<[Value; 4]>::new();
        for position in (0..function.blocks[home].insts.len()).rev() {
            let value = function.blocks[home].insts[position];
            let op = function.op(value);
            if matches!(op, Op::Phi) {
                break;
            }
            let destination = sinker.destination(function, value, home, is_clobbered).filter(|_| {
                frees_a_register(function, value) && !steps_access(function, &function.blocks[home].insts[..=position])
            });
            let indexer =
                indexers.iter().position(|&access| function.arg(access, 0) == value).map(|at| indexers.remove(at));
            if let Some(destination) = destination {
                if let Some(access) = indexer {
                    let args = [function.arg(value, 0), function.arg(value, 1)];
                    let copy = function.create(op, function.ty(value), &args);
                    (function.blocks[home].insts[position], function.args_mut(access)[0]) = (copy, copy);
                    (function.nodes[copy].block, function.nodes[copy].origin) = (home.into(), function.origin(value));
                    (function.uses[copy], function.uses[value]) = (1, function.uses[value] - 1);
                    for arg in args {
                        function.uses[arg] += 1;
                        sinker.record_use(function, arg, home);
                    }
                }
                function.nodes[value].block = destination.into();
                moved.push((destination, value));
            }
            is_clobbered |= op.has_effect()
                && (position + 1 < function.blocks[home].insts.len() || matches!(op, Op::Assembly(_) | Op::Call(_)));
            let is_indexer = destination.is_none() && could_index(function, value, &indexers);
            indexers.extend(is_indexer.then_some(value));
            for &arg in &function.args(value)[usize::from(is_indexer)..] {
                sinker.record_use(function, arg, destination.unwrap_or(home));
            }
        }
        sinker.is_quiet[home] = !is_clobbered;
        function.blocks[home].insts.retain(|&value| function.nodes[value].block == home.into());
    }
    moved.reverse();
    moved.sort_by_key(|&(block, _)| block);
    for arrivals in moved.chunk_by(|a, b| a.0 == b.0) {
        let block = arrivals[0].0;
        // What an invoke leaves in registers is taken first, since a select that becomes a branch splits its block.
        let leads = |value: &&Value| matches!(function.op(**value), Op::Phi | Op::Param(_));
        let start = function.blocks[block].insts.iter().take_while(leads).count();
        function.blocks[block].insts.splice(start..start, arrivals.iter().map(|&(_, value)| value));
    }
}

/// Whether `access` could compute its address, a sum of its own block that others use too, and is the first to offer.
fn could_index(function: &Function, access: Value, indexers: &[Value]) -> bool {
    /// Keeps the search of `indexers` short.
    const MOST_WAITING: usize = 4;
    function.may_index(access) && function.machine.size_mode == SizeMode::Speed && indexers.len() < MOST_WAITING && {
        let address = function.arg(access, 0);
        matches!(function.op(address), Op::Binary(Add))
            && function.bits_of(function.arg(address, 1)).is_none()
            && function.use_count(address) > 1
            && function.block_of(address) == function.block_of(access)
            && indexers.iter().all(|&other| function.arg(other, 0) != address)
    }
}

/// Whether the last of `insts` steps a pointer that an access shortly before it could step by itself.
fn steps_access(function: &Function, insts: &[Value]) -> bool {
    const WINDOW: usize = 16;
    let [earlier @ .., step] = insts else { return false };
    let (pointer, amount) = function.split_offset(*step);
    let is_through_pointer = |&access: &Value| function.may_index(access) && function.arg(access, 0) == pointer;
    amount != 0
        && function.capabilities.addressing.word.increments != Increments::None
        && function.is_step_of_phi(*step)
        && earlier.iter().rev().take(WINDOW).any(is_through_pointer)
}

/// Whether moving `value` down is unlikely to keep more registers busy than its own.
fn frees_a_register(function: &Function, value: Value) -> bool {
    let is_last_use =
        |&&arg: &&Value| !function.op(arg).is_floating() && function.use_count(arg) == 1 && !function.op(arg).is_pure();
    function.args(value).iter().filter(is_last_use).count() <= 1 || function.op(value).is_comparison()
}

fn sink_within(function: &mut Function, block: Block, is_waiting: &mut SecondaryMap<Value, bool>) {
    let insts = std::mem::take(&mut function.blocks[block].insts);
    let mut order = Vec::with_capacity(insts.len());
    let mut waiting = SmallVec::<[Value; 8]>::new();
    let release = |value: Value, order: &mut Vec<Value>, is_waiting: &mut SecondaryMap<Value, bool>| {
        if std::mem::take(&mut is_waiting[value]) {
            order.push(value);
        }
    };
    for (position, &value) in insts.iter().enumerate() {
        let is_last = position + 1 == insts.len();
        // What is still waiting must not come between a comparison and its branch, nor lengthen a range past a call.
        if is_last {
            waiting.drain(..).for_each(|value| release(value, &mut order, is_waiting));
        } else if matches!(function.op(value), Op::Call(_)) {
            /// Keeps the pass linear in a block with many calls.
            const MOST_KEPT: usize = 4;
            let mut kept = 0;
            waiting.retain(|&mut step| {
                let is_kept = is_waiting[step] && function.is_step_of_phi(step) && kept < MOST_KEPT;
                kept += usize::from(is_kept);
                if !is_kept {
                    release(step, &mut order, is_waiting);
                }
                is_kept
            });
        }
        // What the branch tests comes last, so that computing it can set the flags.
        if position + 2 == insts.len() && function.op(value).is_comparison() {
            let others = waiting.iter().filter(|other| !function.args(value).contains(other));
            others.for_each(|&other| release(other, &mut order, is_waiting));
        }
        if !matches!(function.op(value), Op::Phi) {
            function.args(value).iter().for_each(|&arg| release(arg, &mut order, is_waiting));
        }
        if is_step(function, value) || replaces_shared_vector(function, value) {
            is_waiting[value] = true;
            waiting.push(value);
        } else {
            order.push(value);
        }
    }
    function.blocks[block].insts = order;
}

/// Whether `value` is the next value of a vector in a loop, whose old value has other uses.
fn replaces_shared_vector(function: &Function, value: Value) -> bool {
    let is_replaced = |&phi: &Value| {
        matches!(function.op(phi), Op::Phi)
            && function.use_count(phi) > 1
            && matches!(*function.args(phi), [one, other] if one == value || other == value)
    };
    function.ty(value) == Ty::V128 && function.op(value).is_pure() && function.args(value).iter().any(is_replaced)
}

/// Whether `value` is an operation on one variable and a constant.
fn is_step(function: &Function, value: Value) -> bool {
    matches!(function.op(value), Op::Binary(_))
        && function.ty(value) != Ty::None
        && function.op(function.arg(value, 1)).is_floating()
}
