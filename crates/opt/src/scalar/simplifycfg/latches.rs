//! Keeps `!llvm.loop` with the loop that it describes.
//!
//! The metadata sits on the branches that close a loop, but the rules move, merge and fold branches freely, so one that
//! closed an inner loop may end up closing the loop around it. That must not pass on a promise such as
//! `llvm.loop.mustprogress`. So the metadata is noted by header before a round, and put on the latches after it.

use rustc_hash::FxHashMap;
use tinsmith_ir::graph::Cfg;
use tinsmith_ir::{Block, Body, MetadataId, Module};

use crate::edit::{loop_properties, set_loop_properties};

pub struct Latches<'a> {
    /// The graph at the start of the round. Its order still tells back edges from others.
    cfg: &'a Cfg,
    /// By header: the metadata, if all latches agree on it. Empty unless the function `has_any`.
    properties: FxHashMap<Block, Option<MetadataId>>,
    has_any: bool,
}

impl<'a> Latches<'a> {
    pub fn new(module: &Module, body: &Body, cfg: &'a Cfg) -> Self {
        let has_any = cfg.reverse_postorder().iter().any(|&block| loop_properties(module, body, block).is_some());
        let mut this = Latches { cfg, properties: FxHashMap::default(), has_any };
        for (position, &latch) in (0..).zip(cfg.reverse_postorder()).filter(|_| has_any) {
            let headers = cfg.successors(latch).iter().copied().filter(|&to| cfg.rpo_index(to) <= Some(position));
            // A branch that closes two loops only speaks for the inner one.
            let innermost = headers.clone().max_by_key(|&header| cfg.rpo_index(header));
            for header in headers {
                this.add(header, loop_properties(module, body, latch).filter(|_| Some(header) == innermost));
            }
        }
        this
    }

    fn add(&mut self, header: Block, node: Option<MetadataId>) {
        let agreed = self.properties.entry(header).or_insert(node);
        *agreed = agreed.filter(|&old| Some(old) == node);
    }

    fn position(&self, block: Block) -> Option<u32> {
        if (block.as_u32() as usize) < self.cfg.block_count() { self.cfg.rpo_index(block) } else { None }
    }

    /// The targets of the back edges of `block`.
    fn headers(&self, body: &Body, block: Block) -> impl Iterator<Item = Block> {
        let own = self.position(block);
        body.successors(block).iter().copied().filter(move |&to| self.position(to).is_some_and(|at| Some(at) <= own))
    }

    fn of(&self, header: Block) -> Option<MetadataId> {
        self.properties.get(&header).copied().flatten()
    }

    /// Notes that the edges into `old` now lead to `new`.
    pub fn redirect(&mut self, old: Block, new: Block) {
        if let Some(node) = self.properties.remove(&old) {
            self.add(new, node);
        }
    }

    /// Whether an edge to `to` would make the branch of `from` close two loops, and so cost one of them its metadata.
    pub fn would_clash(&self, body: &Body, from: Block, to: Block) -> bool {
        self.properties.contains_key(&to)
            && body.successors(from).len() <= 2
            && self.position(to) <= self.position(from)
            && self.headers(body, from).any(|header| self.of(header) != self.of(to))
    }

    /// Puts the metadata on the latches that there are now, and takes it off all other branches.
    pub fn restore(&self, body: &mut Body) {
        if !self.has_any {
            return;
        }
        for block in body.blocks().collect::<Vec<_>>() {
            let nodes = self.headers(body, block).map(|header| self.of(header));
            let agreed = nodes.reduce(|a, b| a.filter(|_| a == b)).flatten();
            set_loop_properties(body, block, agreed);
        }
    }
}
