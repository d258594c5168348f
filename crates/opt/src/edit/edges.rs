//! Edits of the control-flow graph that keep phis and predecessor lists right.

use cranelift_entity::{EntitySet, PrimaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_ir::collections::position_near;
use tinsmith_ir::graph::Cfg;
use tinsmith_ir::{Block, Body, Builder, Module, Op, Value, View};

use super::{Values, erase, new_phi, remove_if_dead};

/// A copy of a list of blocks, to iterate over while editing.
pub type Blocks = SmallVec<[Block; 4]>;

/// A list of up to this many blocks is as quickly searched as a hint is kept.
const FEW: usize = 32;

/// The predecessors of each block, once per edge and in no particular order.
///
/// The hints make each edit of a large switch, or of a join of many edges, take constant time.
pub struct Edges {
    predecessors: PrimaryMap<Block, Blocks>,
    /// By edge: where its source was last put in a long list of predecessors.
    source_hints: FxHashMap<(Block, Block), usize>,
    /// By edge: where its target was last seen in a long list of successors.
    target_hints: FxHashMap<(Block, Block), usize>,
}

/// Whether the edges out of `block` can be sent elsewhere. Those that are reached by address cannot.
pub fn can_retarget(body: &Body, block: Block) -> bool {
    matches!(body.op(body.terminator(block)), Op::Jump(_) | Op::Branch(_) | Op::Switch(_))
}

/// Whether a block can be put on the edges from `from` to `to`. An `invoke` allows that where it returns.
pub fn can_split(body: &Body, from: Block, to: Block) -> bool {
    can_retarget(body, from) || matches!(body.view(body.terminator(from)), View::Invoke { normal, .. } if normal == to)
}

/// The targets of the edges that go backwards in reverse postorder, which every cycle has one of.
pub fn loop_headers(cfg: &Cfg) -> EntitySet<Block> {
    let backward = |&from: &Block| {
        cfg.successors(from).iter().copied().filter(move |&to| cfg.rpo_index(to) <= cfg.rpo_index(from))
    };
    let mut headers = EntitySet::new();
    headers.extend(cfg.reverse_postorder().iter().flat_map(backward));
    headers
}

/// Tells the phis of `to` that one edge from `from` is gone.
pub fn drop_incoming(body: &mut Body, from: Block, to: Block) {
    for phi in body.phis(to).collect::<Values>() {
        if let Some(index) = body.incoming_index(phi, from) {
            body.remove_incoming(phi, index);
        }
    }
}

/// Ends `block` with a jump to its successor `target`, and drops its other edges.
pub fn fold_terminator(module: &Module, body: &mut Body, block: Block, target: Block) {
    let (old, mut kept) = (body.terminator(block), false);
    for successor in Blocks::from_slice(body.targets(old)) {
        if successor != target || std::mem::replace(&mut kept, true) {
            drop_incoming(body, block, successor);
        }
    }
    let (condition, targets) = (body.operands(old).first().copied(), body.block_list(&[target]));
    body.redefine(old, Op::Jump(targets), tinsmith_ir::Type::VOID, &[]);
    body.retain_attachments(old, |_| false);
    if let Some(condition) = condition {
        remove_if_dead(module, body, condition);
    }
}

/// Appends `next` to `block`, which jumps to it and is its only predecessor.
pub fn absorb(body: &mut Body, block: Block, next: Block) {
    for phi in body.phis(next).collect::<Values>() {
        // A phi can only be its own input in a cycle that is never reached.
        let input =
            Some(body.operands(phi)[0]).filter(|&input| input != phi).unwrap_or_else(|| body.poison(body.ty(phi)));
        body.replace(phi, input);
    }
    let (jump, first) = (body.terminator(block), body.insts(next).next().expect("a terminator"));
    body.move_tail(first, block);
    body.remove(jump);
    body.remove_block(next);
    body.rename_predecessor(next, block);
}

/// Deletes the blocks that cannot be reached, and returns how many there were.
pub fn remove_unreachable(module: &Module, body: &mut Body, cfg: &Cfg) -> usize {
    let is_stub = |block| {
        body.labels().contains(&block) && body.insts(block).all(|inst| matches!(body.op(inst), Op::Unreachable))
    };
    let dead: Vec<Block> = body.blocks().filter(|&block| !cfg.is_reachable(block) && !is_stub(block)).collect();
    for &block in cfg.reverse_postorder().iter().filter(|_| !dead.is_empty()) {
        if cfg.predecessors(block).iter().any(|&from| !cfg.is_reachable(from)) {
            for phi in body.phis(block).collect::<Values>() {
                for index in (0..body.targets(phi).len()).rev() {
                    if !cfg.is_reachable(body.targets(phi)[index]) {
                        body.remove_incoming(phi, index);
                    }
                }
            }
        }
    }
    remove_blocks(module, body, &dead);
    dead.len()
}

/// Deletes `blocks`, whose values nothing else needs. One whose address is taken stays behind, empty.
pub fn remove_blocks(module: &Module, body: &mut Body, blocks: &[Block]) {
    for &block in blocks {
        while let Some(inst) = body.insts(block).next_back() {
            erase(module, body, inst);
        }
        if body.labels().contains(&block) {
            Builder::at_end(module, body, block).unreachable();
        } else {
            body.remove_block(block);
        }
    }
}

/// Makes a block that the edges from `sources` to `target` pass through. The sources are distinct, and their
/// edges [can be split](can_split). A phi is made for each of the target's unless all sources agree and `keep_phis` is false.
pub fn split_predecessors(
    module: &Module,
    body: &mut Body,
    target: Block,
    sources: &[Block],
    keep_phis: bool,
) -> Block {
    let middle = body.add_block_before(target);
    let jump = Builder::at_end(module, body, middle).jump(target);
    body.copy_location(body.terminator(sources[0]), jump);
    let mut sorted = Blocks::from_slice(sources);
    sorted.sort_unstable();
    for phi in body.phis(target).collect::<Values>() {
        let mut moved = SmallVec::<[(Value, Block); 4]>::new();
        for index in (0..body.targets(phi).len()).rev() {
            if sorted.binary_search(&body.targets(phi)[index]).is_ok() {
                moved.push((body.operands(phi)[index], body.targets(phi)[index]));
                body.remove_incoming(phi, index);
            }
        }
        let mut merged = moved[0].0;
        if keep_phis && !body.op(merged).is_constant() || moved.iter().any(|&(value, _)| value != merged) {
            merged = new_phi(body, middle, body.ty(phi));
            moved.into_iter().rev().for_each(|(value, from)| body.add_incoming(merged, value, from));
        }
        body.add_incoming(phi, merged, middle);
    }
    for &source in sources {
        body.targets_mut(body.terminator(source)).iter_mut().filter(|to| **to == target).for_each(|to| *to = middle);
    }
    middle
}

impl Edges {
    pub fn new(body: &Body) -> Edges {
        let mut edges = Edges {
            predecessors: (0..body.block_count()).map(|_| Blocks::new()).collect(),
            source_hints: FxHashMap::default(),
            target_hints: FxHashMap::default(),
        };
        body.blocks().for_each(|block| edges.attach(body, block));
        edges
    }

    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.get(block).map_or(&[], |list| list)
    }

    /// The list of `block`, which may be newer than all that have one.
    #[inline]
    fn list_mut(&mut self, block: Block) -> &mut Blocks {
        while !self.predecessors.is_valid(block) {
            self.predecessors.push(Blocks::new());
        }
        &mut self.predecessors[block]
    }

    /// The predecessor of a block that has exactly one edge into it.
    pub fn sole_predecessor(&self, block: Block) -> Option<Block> {
        if let &[only] = self.predecessors(block) { Some(only) } else { None }
    }

    /// Each predecessor once.
    pub fn distinct_predecessors(&self, block: Block) -> Blocks {
        let mut all = Blocks::from_slice(self.predecessors(block));
        all.sort_unstable();
        all.dedup();
        all
    }

    /// Records the edges out of `block`.
    pub fn attach(&mut self, body: &Body, block: Block) {
        for (index, &to) in body.successors(block).iter().enumerate() {
            if index >= FEW {
                self.target_hints.insert((block, to), index);
            }
            self.record(block, to);
        }
    }

    #[inline]
    fn record(&mut self, from: Block, to: Block) {
        let predecessors = self.list_mut(to);
        predecessors.push(from);
        if let index @ FEW.. = predecessors.len() - 1 {
            self.source_hints.insert((from, to), index);
        }
    }

    fn position(&self, from: Block, to: Block) -> Option<usize> {
        position_near(self.predecessors(to), self.source_hints.get(&(from, to)).copied().unwrap_or(0), from)
    }

    /// Whether an edge leads from `from` to `to`.
    pub fn connects(&self, body: &Body, from: Block, to: Block) -> bool {
        match body.successors(from) {
            few if few.len() <= FEW => few.contains(&to),
            _ => self.position(from, to).is_some(),
        }
    }

    /// Forgets the edges out of `block`, before its terminator changes.
    pub fn detach(&mut self, body: &Body, block: Block) {
        body.successors(block).iter().for_each(|&to| self.forget(block, to));
    }

    fn forget(&mut self, from: Block, to: Block) {
        if let Some(index) = self.position(from, to) {
            let predecessors = &mut self.predecessors[to];
            predecessors.swap_remove(index);
            if predecessors.len() > FEW
                && let Some(&moved) = predecessors.get(index)
            {
                self.source_hints.insert((moved, to), index);
            }
        }
    }

    /// As [`fold_terminator`].
    pub fn fold_terminator(&mut self, module: &Module, body: &mut Body, block: Block, target: Block) {
        self.detach(body, block);
        fold_terminator(module, body, block, target);
        self.attach(body, block);
    }

    /// Sends every edge from `from` to `old` to `new` instead. Each phi of `new` gets `input(body, phi)` for them.
    pub fn redirect(
        &mut self,
        body: &mut Body,
        from: Block,
        old: Block,
        new: Block,
        input: impl Fn(&Body, Value) -> Value,
    ) {
        let inputs: SmallVec<[_; 8]> = body.phis(new).map(|phi| (phi, input(body, phi))).collect();
        let (terminator, mut index) =
            (body.terminator(from), self.target_hints.get(&(from, old)).copied().unwrap_or(0));
        let count = match body.targets(terminator) {
            few if few.len() <= FEW => few.iter().filter(|&&to| to == old).count(),
            _ => self.predecessors(old).iter().filter(|&&source| source == from).count(),
        };
        for _ in 0..count {
            index = position_near(body.targets(terminator), index, old).expect("an edge has a target");
            body.targets_mut(terminator)[index] = new;
            drop_incoming(body, from, old);
            inputs.iter().for_each(|&(phi, value)| body.add_incoming(phi, value, from));
            self.forget(from, old);
            self.record(from, new);
            if index >= FEW {
                self.target_hints.insert((from, new), index);
            }
        }
    }

    /// As [`split_predecessors`].
    pub fn split(&mut self, module: &Module, body: &mut Body, target: Block, sources: &[Block]) -> Block {
        let middle = split_predecessors(module, body, target, sources, false);
        let mut sources = Blocks::from_slice(sources);
        sources.sort_unstable();
        for from in std::mem::take(self.list_mut(target)) {
            self.record(from, if sources.binary_search(&from).is_ok() { middle } else { target });
        }
        self.record(middle, target);
        middle
    }

    /// Deletes `block`, which has no predecessors.
    pub fn remove_block(&mut self, module: &Module, body: &mut Body, block: Block) {
        self.detach(body, block);
        Blocks::from_slice(body.successors(block)).into_iter().for_each(|to| drop_incoming(body, block, to));
        remove_blocks(module, body, &[block]);
    }
}
