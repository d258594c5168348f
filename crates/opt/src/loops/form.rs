//! `loop-simplify` and `lcssa`: the form that loop passes expect.
//!
//! A loop gets a preheader, a single latch, and exit blocks that only it leads to, pads aside; its values leave it only through
//! phis in those. Edges that cannot be retargeted are left, and loop passes then leave the loop alone.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use tinsmith_ir::graph::{Cfg, DominatorTree, Loop, LoopForest};
use tinsmith_ir::{Block, Body, Builder, Module, Use, Value, View};
use tinsmith_pass::Preserved;
use tinsmith_pass::ir::FunctionUnit;

use crate::edit::edges::{Blocks, Edges, can_split, remove_unreachable};
use crate::edit::pads::landing_pad;
use crate::edit::promote::{block_of_use, demote_uses, promote};
use crate::edit::{Values, insertion_point, loop_properties, new_phi, set_loop_properties};

/// A value may need a phi in every exit, so loops with more are not closed.
const EXIT_LIMIT: usize = 32;

pub fn prepare(unit: &mut FunctionUnit<'_>) -> Preserved {
    let mut preserved = simplify(unit);
    preserved.intersect(close(unit));
    preserved
}

fn exit_blocks(body: &Body, forest: &LoopForest, this: Loop, contains: impl Fn(Block) -> bool) -> Blocks {
    let mut exits: Blocks = forest
        .blocks(this)
        .iter()
        .flat_map(|&block| body.successors(block))
        .copied()
        .filter(|&to| !contains(to))
        .collect();
    exits.sort_unstable();
    exits.dedup();
    exits
}

pub fn simplify(unit: &mut FunctionUnit<'_>) -> Preserved {
    if unit.analyses.loops(unit.body).is_empty() {
        return Preserved::ALL;
    }
    let cfg = unit.analyses.cfg(unit.body);
    let mut changed = remove_unreachable(unit.module, unit.body, &cfg) > 0;
    let (module, forest, body) = (unit.module, unit.analyses.loops(unit.body), &mut *unit.body);
    let mut edges = Edges::new(body);
    // The innermost loop of each new block.
    let mut owners = SecondaryMap::<Block, Option<Loop>>::new();
    for this in forest.loops() {
        let header = forest.header(this);
        let contains = |owners: &SecondaryMap<_, Option<Loop>>, block| {
            forest.innermost(block).or(owners[block]).is_some_and(|inner| forest.contains_loop(this, inner))
        };
        for target in exit_blocks(body, &forest, this, |block| contains(&owners, block)).into_iter().chain([header]) {
            let (inside, outside): (Blocks, Blocks) =
                edges.distinct_predecessors(target).into_iter().partition(|&from| contains(&owners, from));
            let around_target =
                std::iter::successors(forest.parent(this), |&outer| forest.parent(outer)).find(|&outer| {
                    forest.innermost(target).or(owners[target]).is_some_and(|inner| forest.contains_loop(outer, inner))
                });
            let has_preheader = matches!(*outside, [only] if body.successors(only).len() == 1);
            let has_latch = edges.predecessors(target).iter().filter(|&&from| contains(&owners, from)).count() == 1;
            let splits = [
                (target == header && !has_preheader, &outside, around_target),
                (target == header && !has_latch, &inside, Some(this)),
                (target != header && !outside.is_empty(), &inside, around_target),
            ];
            for (_, sources, owner) in splits
                .into_iter()
                .filter(|(is_needed, sources, _)| {
                    *is_needed && sources.iter().all(|&from| can_split(body, from, target))
                })
                .collect::<Vec<_>>()
            {
                let middle = edges.split(module, body, target, sources);
                if owner == Some(this) {
                    let nodes = sources.iter().map(|&latch| loop_properties(module, body, latch));
                    let agreed = nodes.reduce(|a, b| a.filter(|_| a == b)).flatten();
                    sources.iter().for_each(|&latch| set_loop_properties(body, latch, None));
                    set_loop_properties(body, middle, agreed);
                }
                (owners[middle], changed) = (owner, true);
            }
        }
    }
    let preserved = Preserved::NONE.if_changed(changed);
    unit.analyses.invalidate(&preserved);
    preserved
}

struct Closer<'a> {
    module: &'a Module,
    body: &'a mut Body,
    cfg: &'a Cfg,
    dominators: &'a DominatorTree,
    /// For values that need merging again after they leave by several exits.
    slots: Vec<Value>,
}

pub fn close(unit: &mut FunctionUnit<'_>) -> Preserved {
    let (cfg, dominators, forest) =
        (unit.analyses.cfg(unit.body), unit.analyses.dominators(unit.body), unit.analyses.loops(unit.body));
    let mut closer =
        Closer { module: unit.module, body: unit.body, cfg: &cfg, dominators: &dominators, slots: Vec::new() };
    let (mut loops, mut changed): (Vec<Loop>, _) = (forest.loops().collect(), false);
    loops.sort_by_key(|&this| std::cmp::Reverse(forest.depth(this)));
    for level in loops.chunk_by(|&a, &b| forest.depth(a) == forest.depth(b)) {
        for &this in level {
            let exits = exit_blocks(closer.body, &forest, this, |block| forest.contains(this, block));
            // A pad is often shared with invokes outside the loop. It can take phis all the same.
            let takes_phis = |&exit: &Block| {
                let is_own = |&from: &Block| forest.contains(this, from) && can_split(closer.body, from, exit);
                landing_pad(closer.body, exit).is_some() || cfg.predecessors(exit).iter().all(is_own)
            };
            if exits.len() > EXIT_LIMIT || !exits.iter().all(takes_phis) {
                continue;
            }
            let own_blocks = forest.blocks(this).iter().filter(|&&block| forest.innermost(block) == Some(this));
            let is_outside = |body: &Body, site| !forest.contains(this, block_of_use(body, site));
            let mut leaving = Vec::new();
            for &block in own_blocks {
                let body = &*closer.body;
                leaving.extend(body.insts(block).filter(|&inst| body.uses(inst).any(|site| is_outside(body, site))));
            }
            for inst in leaving {
                let outside: Vec<Use> = closer.body.uses(inst).filter(|&site| is_outside(closer.body, site)).collect();
                changed |= !outside.is_empty();
                closer.reroute(inst, outside, &exits);
            }
        }
        promote(closer.module, closer.body, &cfg, &dominators, &std::mem::take(&mut closer.slots));
    }
    Preserved::CFG.if_changed(changed)
}

impl Closer<'_> {
    /// Makes `uses` of `value` go through phis in `exits`.
    fn reroute(&mut self, value: Value, mut uses: Vec<Use>, exits: &[Block]) {
        let Some(home) = self.body.block_of(value).filter(|_| !uses.is_empty()) else { return };
        // An `invoke` has a result only where it returns.
        let home = if let View::Invoke { normal, .. } = self.body.view(value) { normal } else { home };
        let exits: Blocks = exits.iter().copied().filter(|&exit| self.dominators.dominates(home, exit)).collect();
        let mut phis = FxHashMap::<Block, Value>::default();
        let mut phi_in = |body: &mut Body, exit: Block| {
            *phis.entry(exit).or_insert_with(|| {
                let phi = new_phi(body, exit, body.ty(value));
                self.cfg.predecessors(exit).iter().for_each(|&from| body.add_incoming(phi, value, from));
                phi
            })
        };
        uses.retain(|&site| {
            let exit = exits.iter().find(|&&exit| self.dominators.dominates(exit, block_of_use(self.body, site)));
            exit.map(|&exit| phi_in(self.body, exit))
                .map(|phi| self.body.set_operand(site.user, site.index, phi))
                .is_none()
        });
        if !uses.is_empty() {
            let slot = demote_uses(self.module, self.body, value, &uses);
            for (exit, phi) in
                exits.iter().copied().zip(exits.iter().map(|&exit| phi_in(self.body, exit)).collect::<Values>())
            {
                let start = insertion_point(self.body, exit);
                Builder::before(self.module, self.body, start).store(phi, slot, Default::default());
            }
            self.slots.push(slot);
        }
    }
}
