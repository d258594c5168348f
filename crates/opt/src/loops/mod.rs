//! Passes over one loop. Each does nothing to a loop that is not in the [`Shape`] that [`form`] gives.

pub mod crc;
pub mod deletion;
pub mod evolution;
mod exit_values;
pub mod form;
pub mod idiom;
pub mod induction;
pub mod indvars;
pub mod licm;
pub mod range_checks;
pub mod rotate;
mod trips;
pub mod unroll;
pub mod unswitch;
mod widen;

use rustc_hash::FxHashMap;
use tinsmith_ir::model::Capabilities;
use tinsmith_ir::{Attr, Block, Body, Function, MetadataKind, MetadataNode, Module, Value};
use tinsmith_pass::ir::LoopUnit;

use crate::analysis::effects;
use crate::edit::edges::Blocks;
use crate::edit::promote::block_of_use;

/// A loop with one way in and one way back.
pub struct Shape {
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
    /// The header is first, and each block comes before its successors except along back edges.
    pub blocks: Vec<Block>,
    positions: FxHashMap<Block, usize>,
    /// The edges that leave the loop.
    pub exits: Vec<(Block, Block)>,
}

impl Shape {
    pub fn of(unit: &LoopUnit<'_>) -> Option<Shape> {
        Shape::new(unit.function.body, &unit.blocks, unit.preheader)
    }

    /// `blocks` start with the header.
    pub fn new(body: &Body, blocks: &[Block], preheader: Option<Block>) -> Option<Shape> {
        let header = blocks[0];
        let mut latches = blocks.iter().copied().filter(|&block| body.successors(block).contains(&header));
        let latch = latches
            .next()
            .filter(|&latch| latches.next().is_none() && crate::edit::edges::can_retarget(body, latch))?;
        let preheader =
            preheader.filter(|&block| matches!(body.op(body.terminator(block)), tinsmith_ir::Op::Jump(_)))?;
        let blocks = topological_order(body, blocks);
        let positions: FxHashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
        let edges = blocks.iter().flat_map(|&from| body.successors(from).iter().map(move |&to| (from, to)));
        let exits = edges.filter(|(_, to)| !positions.contains_key(to)).collect();
        Some(Shape { preheader, header, latch, blocks, positions, exits })
    }

    pub fn contains(&self, block: Block) -> bool {
        self.positions.contains_key(&block)
    }

    pub fn is_invariant(&self, body: &Body, value: Value) -> bool {
        body.block_of(value).is_none_or(|block| !self.contains(block))
    }

    pub fn insts<'a>(&'a self, body: &'a Body) -> impl Iterator<Item = Value> + 'a {
        self.blocks.iter().flat_map(|&block| body.insts(block))
    }

    /// Roughly how many machine instructions the loop becomes.
    pub fn cost(&self, module: &Module, capabilities: &Capabilities, body: &Body) -> u32 {
        self.insts(body).map(|inst| effects::cost(module, capabilities, body, inst)).sum()
    }

    /// Whether the loop is promised to end unless it has an effect.
    pub fn must_progress(&self, module: &Module, function: &Function, body: &Body) -> bool {
        function.attributes.has(Attr::MustProgress)
            || self.has_no_inner_cycle(body) && self.property(module, body, "llvm.loop.mustprogress").is_some()
    }

    /// Each block outside that the loop leads to, once.
    pub fn exit_blocks(&self) -> Blocks {
        let mut blocks: Blocks = self.exits.iter().map(|&(_, to)| to).collect();
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }

    /// Whether the loop's values are used outside only by phis of its exits, which lets it be copied.
    pub fn is_closed(&self, body: &Body) -> bool {
        self.insts(body).all(|inst| body.uses(inst).all(|site| self.contains(block_of_use(body, site))))
    }

    /// Whether the loop is closed and everything in it may be copied.
    pub fn is_copyable(&self, module: &Module, body: &Body) -> bool {
        // The edges of `asm goto` cannot be split, but a copy of the whole loop need not split any.
        let is_assembly = |inst| matches!(body.view(inst), tinsmith_ir::View::CallBr { .. });
        self.is_closed(body)
            && self.insts(body).all(|inst| effects::is_duplicable(module, body, inst) || is_assembly(inst))
            && body.labels().iter().all(|&label| !self.contains(label))
    }

    /// Whether every cycle passes through the header. An inner loop does not, nor does a cycle with two ways in.
    pub fn has_no_inner_cycle(&self, body: &Body) -> bool {
        let goes_on = |from: usize, to: &Block| self.positions.get(to).is_none_or(|&next| next == 0 || next > from);
        self.blocks.iter().enumerate().all(|(from, &block)| body.successors(block).iter().all(|to| goes_on(from, to)))
    }

    /// The blocks that every iteration which goes round again passes through, in order.
    pub fn spine(&self, body: &Body) -> Blocks {
        let mut furthest = 0;
        let is_crossing = |&(position, block): &(usize, Block)| {
            let is_crossing = furthest <= position;
            furthest = body
                .successors(block)
                .iter()
                .filter_map(|to| self.positions.get(to).copied())
                .fold(furthest, usize::max);
            is_crossing && position <= self.positions[&self.latch]
        };
        self.blocks.iter().copied().enumerate().filter(is_crossing).map(|(_, block)| block).collect()
    }

    /// The instructions that are sure to run once the loop is entered, in order.
    pub fn certain_insts(&self, module: &Module, body: &Body) -> Vec<Value> {
        let (spine, mut certain) = (self.spine(body), Vec::new());
        let mut spine = spine.iter().peekable();
        for (position, &block) in self.blocks.iter().enumerate() {
            let is_on_spine = spine.next_if_eq(&&block).is_some();
            for inst in body.insts(block) {
                certain.extend(is_on_spine.then_some(inst));
                if !effects::always_continues(module, body, inst) {
                    return certain;
                }
            }
            if body.successors(block).iter().any(|to| self.positions.get(to).is_none_or(|&next| next <= position)) {
                break;
            }
        }
        certain
    }

    /// The entry of the loop's `!llvm.loop` metadata that has this name.
    pub fn property<'m>(&self, module: &'m Module, body: &Body, name: &str) -> Option<&'m MetadataNode> {
        property(module, body, self.latch, name)
    }
}

/// The entry with this name of the `!llvm.loop` metadata of `latch`.
pub fn property<'m>(module: &'m Module, body: &Body, latch: Block, name: &str) -> Option<&'m MetadataNode> {
    let entries = module.attached(body, body.terminator(latch), MetadataKind::LOOP)?.iter().skip(1);
    entries
        .filter_map(|entry| module.metadata(entry.as_node()?).ok())
        .find(|node| node.operands.first().and_then(|first| first.as_str()) == Some(name))
}

/// `blocks`, the first of which reaches the others, in reverse postorder.
fn topological_order(body: &Body, blocks: &[Block]) -> Vec<Block> {
    if blocks.len() <= 2 {
        return blocks.to_vec();
    }
    let local: FxHashMap<Block, Block> = blocks.iter().copied().zip((0..).map(Block::from_u32)).collect();
    let successors =
        |index: Block| body.successors(blocks[index.as_u32() as usize]).iter().filter_map(|to| local.get(to).copied());
    let cfg = tinsmith_ir::graph::Cfg::new(blocks.len(), Block::from_u32(0), successors);
    cfg.reverse_postorder().iter().map(|index| blocks[index.as_u32() as usize]).collect()
}
