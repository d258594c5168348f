//! `merge-tails`: in a function for size, blocks that end alike and go to the same places share their ending.
//!
//! Unlike the sinking in `simplifycfg`, this weighs a whole ending at once, so it takes several operands that differ
//! where enough else is the same. It also joins blocks that end in a branch, or that go nowhere, as failed assertions do.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};
use tinsmith_ir::model::Capabilities;
use tinsmith_ir::{Attr, Block, Body, Builder, Field, Metadata, Module, Op, TailKind, Value, View};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use crate::analysis::operands::may_vary;
use crate::analysis::size;
use crate::edit::edges::{Blocks, drop_incoming, loop_headers};
use crate::edit::{Values, merge_promises, move_before, new_phi, redirect_debug_records, same_operation};

/// The most blocks that are compared at once.
const BLOCK_LIMIT: usize = 32;
/// The longest ending.
const LENGTH_LIMIT: usize = 24;
/// The most operands that may differ, since each needs a register.
const PHI_LIMIT: usize = 3;
/// A successor with more phis is left alone.
const SUCCESSOR_PHI_LIMIT: usize = 16;
/// A shared ending may be shared further in the next round.
const ROUND_LIMIT: usize = 3;
/// The bytes for which an `optsize` function takes one more jump on a path that goes on.
const JUMP_PRICE: i32 = 8;

/// The instructions of one block's ending, last first.
type Ending = Values;

struct Merger<'a> {
    module: &'a Module,
    capabilities: &'a Capabilities,
    body: &'a mut Body,
    jump_price: i32,
}

pub fn run(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    if !unit.function().optimizes_for_size() || !unit.capabilities.policies.is_empty() {
        return Ok(Preserved::ALL);
    }
    let jump_price = if unit.function().attributes.has(Attr::MinSize) { 0 } else { JUMP_PRICE };
    let (mut merger, mut merged) =
        (Merger { module: unit.module, capabilities: unit.capabilities, body: unit.body, jump_price }, 0);
    for _ in 0..ROUND_LIMIT {
        let before = merged;
        for blocks in merger.alike() {
            merged += blocks.chunks(BLOCK_LIMIT).map(|blocks| merger.merge_all(blocks.into())).sum::<usize>();
        }
        if merged == before {
            break;
        }
    }
    run.count("merge-tails", "endings merged", merged);
    Ok(Preserved::NONE.if_changed(merged > 0))
}

impl Merger<'_> {
    /// The sets of blocks that are likely to have the same terminator and the same operation before it.
    fn alike(&self) -> Vec<Blocks> {
        let (body, cfg) = (&*self.body, self.body.cfg());
        let (headers, mut numbers, mut sets) = (loop_headers(&cfg), FxHashMap::default(), Vec::<Blocks>::new());
        for &block in cfg.reverse_postorder() {
            let terminator = body.terminator(block);
            let Some(last) = body.previous_inst(terminator) else { continue };
            let is_backward = |&to: &Block| cfg.rpo_index(to) <= cfg.rpo_index(block);
            let is_simple =
                matches!(body.op(terminator), Op::Jump(_) | Op::Branch(_) | Op::Ret | Op::Resume | Op::Unreachable)
                    && body
                        .targets(terminator)
                        .iter()
                        .all(|&to| to != block && body.phis(to).nth(SUCCESSOR_PHI_LIMIT).is_none());
            // Sharing the way into a loop with a way round it would make a new header, or a second one.
            if is_simple && body.targets(terminator).iter().all(|to| !headers.contains(*to) || is_backward(to)) {
                let mut hasher = FxHasher::default();
                (body.op(last).mnemonic(), body.as_call(last).map(|call| call.direct), body.ty(last)).hash(&mut hasher);
                let exit = (
                    body.op(terminator).mnemonic(),
                    body.targets(terminator),
                    crate::edit::loop_properties(self.module, body, block),
                );
                let number = *numbers.entry((exit, hasher.finish())).or_insert(sets.len());
                sets.resize(sets.len().max(number + 1), Blocks::new());
                sets[number].push(block);
            }
        }
        sets.retain(|blocks| blocks.len() > 1);
        sets
    }

    /// Merges what is worth it among `blocks`, and returns how many endings went.
    fn merge_all(&mut self, mut blocks: Blocks) -> usize {
        let mut merged = 0;
        while blocks.len() > 1 {
            let Some(endings) = self.best(&blocks) else { break };
            blocks.retain(|&mut block| endings.iter().all(|ending| self.body.block_of(ending[0]) != Some(block)));
            merged += endings.len() - 1;
            self.merge(&endings);
        }
        merged
    }

    /// The endings that save the most, found by going back one instruction at a time with the largest set that agrees.
    fn best(&self, blocks: &[Block]) -> Option<Vec<Ending>> {
        let body = &*self.body;
        let mut endings: Vec<Ending> =
            blocks.iter().map(|&block| Ending::from_slice(&[body.terminator(block)])).collect();
        let (mut best, mut most) = (None, 0);
        for _ in 0..LENGTH_LIMIT {
            let mut sets = Vec::<Vec<Ending>>::new();
            for mut ending in endings {
                let Some(inst) = body.previous_inst(ending[ending.len() - 1]).filter(|&inst| self.may_move(inst))
                else {
                    continue;
                };
                ending.push(inst);
                match sets.iter_mut().find(|set| self.agree(&set[0], &ending)) {
                    Some(set) => set.push(ending),
                    None => sets.push(vec![ending]),
                }
            }
            let Some(largest) = sets.into_iter().rev().max_by_key(Vec::len).filter(|set| set.len() > 1) else { break };
            endings = largest;
            if let Some(saving) = self.saving(&endings).filter(|&saving| saving > most) {
                (best, most) = (Some(endings.clone()), saving);
            }
        }
        best
    }

    /// Whether `inst` may move to a block of its own with all that follows it.
    fn may_move(&self, inst: Value) -> bool {
        let (body, block) = (&*self.body, self.body.block_of(inst));
        let is_movable = match body.view(inst) {
            View::Phi { .. } | View::Alloca { .. } | View::LandingPad { .. } => false,
            View::Call(call) => {
                call.tail != Some(TailKind::MustTail)
                    && ![Attr::NoMerge, Attr::Convergent, Attr::ReturnsTwice]
                        .into_iter()
                        .any(|attr| call.has(self.module, attr))
            }
            _ => true,
        };
        is_movable
            && body.uses(inst).all(|site| match body.view(site.user) {
                View::Phi { blocks, .. } => Some(blocks[site.index]) == block,
                _ => body.block_of(site.user) == block,
            })
    }

    /// What `inst` of an ending takes in. For the terminator that includes what it passes to phis.
    fn inputs(&self, inst: Value) -> Values {
        let (body, block) = (&*self.body, self.body.block_of(inst).expect("in a block"));
        let passed =
            body.targets(inst).iter().flat_map(|&to| body.phis(to)).filter_map(|phi| body.incoming(phi, block));
        body.operands(inst).iter().copied().chain(passed).collect()
    }

    /// Whether two endings, which agreed before each took in one more instruction, still do.
    fn agree(&self, first: &Ending, second: &Ending) -> bool {
        let (body, a, b) = (&*self.body, first[first.len() - 1], second[second.len() - 1]);
        let may_differ = |(index, (&x, &y)): (usize, (&Value, &Value))| {
            x == y
                || body.ty(x) == body.ty(y)
                    && body.ty(x).is_scalar()
                    && may_vary(body, a, index)
                    && may_vary(body, b, index)
        };
        let are_used_alike = |(&x, &y): (&Value, &Value)| {
            self.inputs(x).into_iter().zip(self.inputs(y)).all(|(x, y)| (x == a) == (y == b))
        };
        same_operation(body, a, b)
            && body.operands(a).iter().zip(body.operands(b)).enumerate().all(may_differ)
            && first.iter().zip(second).all(are_used_alike)
    }

    /// For each instruction of the endings and each input: its value in every ending, if that needs a phi.
    fn differences(&self, endings: &[Ending]) -> Vec<(usize, usize, Values)> {
        let mut found = Vec::new();
        for position in 0..endings[0].len() {
            let inputs: Vec<Values> = endings.iter().map(|ending| self.inputs(ending[position])).collect();
            for (index, first) in inputs[0].iter().enumerate() {
                if !endings[0].contains(first) && inputs.iter().any(|other| other[index] != *first) {
                    found.push((position, index, inputs.iter().map(|other| other[index]).collect()));
                }
            }
        }
        found
    }

    fn saving(&self, endings: &[Ending]) -> Option<i32> {
        let (body, copies, terminator) = (&*self.body, endings.len() as i32 - 1, endings[0][0]);
        let mut differences = self.differences(endings);
        // What only goes to a phi was being moved anyway.
        differences.retain(|&(position, index, _)| position > 0 || index < body.operands(terminator).len());
        let mut phis: Vec<&Values> = differences.iter().map(|(.., values)| values).collect();
        phis.sort_unstable();
        phis.dedup();
        let code: i32 =
            endings[0][1..].iter().map(|&inst| size::of_instruction(self.module, self.capabilities, body, inst)).sum();
        let is_landing = |ending: &Ending| {
            let first = body
                .block_of(ending[0])
                .and_then(|block| body.insts(block).find(|&inst| !matches!(body.op(inst), Op::Phi(_))));
            first.is_some_and(|inst| matches!(body.op(inst), Op::LandingPad { .. }))
        };
        let is_cold = matches!(body.op(terminator), Op::Unreachable | Op::Resume) || endings.iter().all(is_landing);
        // Each copy needs a jump, which it had already unless it went nowhere.
        let jump = i32::from(matches!(body.op(terminator), Op::Unreachable)) * size::INSTRUCTION
            + if is_cold { 0 } else { self.jump_price };
        (phis.len() <= PHI_LIMIT).then(|| copies * (code - jump - phis.len() as i32 * size::INSTRUCTION))
    }

    fn merge(&mut self, endings: &[Ending]) {
        let differences = self.differences(endings);
        let (module, body, leader) = (self.module, &mut *self.body, &endings[0]);
        let blocks: Blocks = endings.iter().filter_map(|ending| body.block_of(ending[0])).collect();
        let (shared, targets) =
            (body.add_block_after(blocks[blocks.len() - 1]), Blocks::from_slice(body.targets(leader[0])));
        let mut passed: Vec<(Value, Value)> = targets
            .iter()
            .flat_map(|&to| body.phis(to))
            .filter_map(|phi| Some((phi, body.incoming(phi, blocks[0])?)))
            .collect();
        let mut phis = FxHashMap::default();
        for (position, index, values) in differences {
            let phi = *phis.entry(values).or_insert_with_key(|values: &Values| {
                let phi = new_phi(body, shared, body.ty(values[0]));
                values.iter().zip(&blocks).for_each(|(&value, &from)| body.add_incoming(phi, value, from));
                phi
            });
            match index.checked_sub(body.operands(leader[position]).len()) {
                Some(number) => passed[number].1 = phi,
                None => body.set_operand(leader[position], index, phi),
            }
        }
        for (&from, &to) in blocks.iter().flat_map(|from| targets.iter().map(move |to| (from, to))) {
            drop_incoming(body, from, to);
        }
        passed.into_iter().for_each(|(phi, value)| body.add_incoming(phi, value, shared));

        // The debug records stay with the jumps, on the paths that they are true of.
        let jump = |(ending, &block): (&Ending, &Block)| {
            let jump = Builder::at_end(module, body, block).jump(shared);
            body.copy_location(ending[ending.len() - 1], jump);
            jump
        };
        let jumps: Values = endings.iter().zip(&blocks).map(jump).collect();
        body.detach(leader[0]);
        body.append(shared, leader[0]);
        leader.windows(2).for_each(|pair| move_before(body, pair[1], pair[0]));
        for (position, &kept) in leader.iter().enumerate() {
            if endings.iter().any(|ending| body.debug_location(ending[position]) != body.debug_location(kept)) {
                forget_line(module, body, kept);
            }
            for ending in &endings[1..] {
                merge_promises(body, kept, ending[position]);
                body.replace(ending[position], kept);
            }
        }
        jumps.into_iter().for_each(|jump| redirect_debug_records(body, jump, |home| home == shared, |_| None));
    }
}

/// Gives `inst`, which stands for several lines, line 0 of its scope.
fn forget_line(module: &Module, body: &mut Body, inst: Value) {
    if let Some(mut location) = body.debug_location(inst).and_then(|id| module.metadata(id).ok()).cloned() {
        let fields = location.names.iter().zip(&mut location.operands);
        fields
            .filter(|(name, _)| matches!(name, Field::Line | Field::Column))
            .for_each(|(_, value)| *value = Metadata::number(0, false));
        body.set_debug_location(inst, Some(module.add_metadata(location)));
    }
}
