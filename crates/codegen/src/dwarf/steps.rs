//! The finished code as a debugger sees it: one step for each instruction that takes space.

use cranelift_entity::SecondaryMap;
use tinsmith_ir::Value;
use tinsmith_ir::collections::sized;
use tinsmith_mir::{Block, Inst, MachineFunction, PhysLiveness, Props, Units};

use crate::MachineUnit;

#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub inst: &'a Inst,
    pub block: Block,
    pub start: u32,
    pub end: u32,
    /// The IR instruction that it does the work of.
    pub source: Option<Value>,
    /// The allocator's point for it.
    pub point: Option<u32>,
    /// The registers that hold something before it.
    pub live: Units,
    /// The registers that may have changed when the next step starts.
    pub writes: Units,
    pub starts_block: bool,
    /// Whether control may come to it from elsewhere than the step before.
    pub is_join: bool,
    /// Whether it is the last byte of a call. A debugger looks a caller up by that, when the callee has had the registers.
    pub is_in_call: bool,
}

/// Unless it `follows_registers`, no step says anything about them.
pub fn list<'a>(unit: &'a MachineUnit<'_>, offsets: &[u32], size: u32, follows_registers: bool) -> Vec<Step<'a>> {
    let (function, isa) = (&unit.function, unit.function.isa);
    let liveness = follows_registers.then(|| PhysLiveness::compute(function));
    let joins = if follows_registers { find_joins(function) } else { SecondaryMap::new() };
    // What a conditional return writes is not seen by the code that follows it.
    let goes_on = |inst: &Inst| follows_registers && !(inst.is_predicated() && isa.is(inst, Props::RETURN));
    let writes_of = |inst| if goes_on(inst) { isa.writes(inst) } else { Units::NONE };
    // A register that is merely preserved for the caller holds nothing of ours.
    let written = function.insts().take_while(|_| follows_registers).map(writes_of);
    let untouched = written.fold(function.target.callee_saved(function), |all, writes| all - writes);

    let mut steps = Vec::<Step<'a>>::with_capacity(offsets.len() + offsets.len() / 8);
    let (mut offsets, mut live_before, mut is_join) = (offsets.iter().copied().peekable(), Vec::new(), true);
    for (index, &block) in function.layout.iter().enumerate() {
        let insts = &function[block].insts;
        if let Some(liveness) = &liveness {
            let next = function.layout.get(index + 1).filter(|_| function.falls_through(block));
            let mut live =
                next.into_iter().fold(liveness.live_out(function, block), |live, &next| live | liveness.live_in(next));
            for inst in insts.iter().rev() {
                let entered = inst.operands.iter().filter_map(|operand| operand.block());
                live = isa.live_before(inst, entered.fold(live, |live, target| live | liveness.live_in(target)));
                live_before.push(live - untouched);
            }
        }
        is_join |= joins[block];
        let mut starts_block = true;
        for (inst, (start, end)) in
            insts.iter().zip(std::iter::from_fn(|| Some((offsets.next()?, *offsets.peek().unwrap_or(&size)))))
        {
            let (live, writes) = (live_before.pop().unwrap_or_default(), writes_of(inst));
            if start == end {
                steps.last_mut().into_iter().for_each(|last| last.writes |= writes);
                continue;
            }
            let source = function.source_of(inst.origin).map(Value::from_u32);
            let step = Step {
                inst,
                block,
                start,
                end,
                source: source.filter(|&source| unit.is_added() || unit.body.block_of(source).is_some()),
                point: function.trail.as_ref().and_then(|trail| trail.point(inst.origin)),
                live,
                writes,
                starts_block: std::mem::take(&mut starts_block),
                is_join: std::mem::take(&mut is_join),
                is_in_call: false,
            };
            if follows_registers && isa.is(inst, Props::CALL) {
                let during = Step {
                    start: end - 1,
                    writes: Units::NONE,
                    starts_block: false,
                    is_join: false,
                    is_in_call: true,
                    ..step
                };
                steps.extend([Step { end: end - 1, ..step }, during]);
            } else {
                steps.push(step);
            }
        }
    }
    steps
}

/// The blocks that can be entered other than from the instruction before them.
fn find_joins(function: &MachineFunction) -> SecondaryMap<Block, bool> {
    let mut is_join = sized(function.blocks.len());
    let named = function.insts().flat_map(|inst| &inst.operands).filter_map(|operand| operand.block());
    named.chain(function.tables.values().flatten().copied()).for_each(|block| is_join[block] = true);
    for pair in function.layout.windows(2) {
        is_join[pair[1]] |= !function.falls_through(pair[0]);
    }
    is_join
}
