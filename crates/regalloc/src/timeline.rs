//! Positions in a function, and what it costs to put an instruction at one.
//!
//! Instruction `i` has two points: it reads at `2i` and writes at `2i + 1`. Code inserted "at" either point goes in
//! the gap before the instruction. Each block starts with a label that counts as an instruction, so that the gap
//! before its first real instruction is inside the block. Blocks are named here by their index in the layout.

use cranelift_entity::EntityRef;
use tinsmith_ir::collections::sized;
use tinsmith_ir::graph::Cfg;
use tinsmith_mir::{Block, Inst, LatencyClass, MachineFunction, SizeMode, Timing};

// For speed, the unit of cost is one instruction that runs once for each call. For size, it is one instruction.

/// For speed, what an instruction costs merely by being there, so that code that never runs is still kept small.
const SPEED_SIZE_COST: f32 = 0.02;
/// For speed, what a wide encoding costs. It takes no longer, so it only breaks ties.
const SPEED_WIDE_COST: f32 = 0.02;
/// For size, what a wide encoding costs: less than the move that could avoid it.
const SIZE_WIDE_COST: f32 = 0.7;
/// For `optsize`, what the square root of a block's frequency adds: sixteen runs count as one more instruction.
const SMALL_FREQUENCY_WEIGHT: f32 = 0.25;
/// For `minsize`, what each doubling of a block's frequency adds, which only breaks ties.
const SMALLEST_FREQUENCY_WEIGHT: f32 = 0.06;

/// How many instructions it takes on average to make a constant or an address again.
const REMAT_INSTRUCTIONS: f32 = 1.2;

/// A position on the timeline.
pub type Point = u32;

/// The points from `from` up to, but not including, `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub from: Point,
    pub to: Point,
}

impl Span {
    pub fn len(self) -> u32 {
        self.to - self.from
    }

    /// The points that both spans hold, if any.
    pub fn intersect(self, other: Self) -> Option<Self> {
        let common = Self { from: self.from.max(other.from), to: self.to.min(other.to) };
        (common.from < common.to).then_some(common)
    }
}

/// Whether `spans` are sorted and disjoint, and none is empty.
pub fn are_ordered(spans: impl Iterator<Item = Span> + Clone) -> bool {
    spans.clone().all(|span| span.from < span.to) && spans.is_sorted_by(|a, b| a.to <= b.from)
}

/// Appends `span`, which starts no earlier than the last of `spans`, and joins the two if they touch.
pub fn push_span(spans: &mut Vec<Span>, span: Span) {
    debug_assert!(spans.last().is_none_or(|last| last.from <= span.from), "{span:?} is out of order");
    match spans.last_mut() {
        Some(last) if last.to >= span.from => last.to = last.to.max(span.to),
        _ => spans.push(span),
    }
}

/// The parts of the sorted, disjoint `spans` that lie in `window`.
pub fn clip(spans: &[Span], window: Span) -> impl Iterator<Item = Span> {
    let first = spans.partition_point(|span| span.to <= window.from);
    spans[first..].iter().map_while(move |span| span.intersect(window))
}

/// Whether the sorted, disjoint `spans` hold `point`.
pub fn covers(spans: &[Span], point: Point) -> bool {
    clip(spans, Span { from: point, to: point + 1 }).next().is_some()
}

/// Where a block lies.
#[derive(Clone, Copy, Debug)]
pub struct BlockSpan {
    /// Its label.
    pub start: Point,
    /// Its first terminator: the last gap that takes inserted code.
    pub exit: Point,
    pub end: Point,
    /// The price of one more instruction in it.
    pub cost: f32,
}

impl BlockSpan {
    pub fn whole(self) -> Span {
        Span { from: self.start, to: self.end }
    }

    /// The point at which its first real instruction reads.
    pub fn first(self) -> Point {
        self.start + 2
    }
}

pub struct Timeline {
    pub blocks: Vec<BlockSpan>,
    /// The control-flow graph over layout indices.
    pub cfg: Cfg,
    /// The price of a wide encoding where a compact one exists, in the unit of [`BlockSpan::cost`].
    pub wide_cost: f32,
    /// What repeating a definition costs, and what a store does, in reloads.
    pub remat_cost: f32,
    pub store_cost: f32,
    block_of_inst: Vec<u32>,
}

impl Timeline {
    pub fn new(function: &MachineFunction) -> Self {
        let mut index_of = sized::<Block, u32>(function.blocks.len());
        let mut blocks = Vec::with_capacity(function.layout.len());
        let mut block_of_inst =
            Vec::with_capacity(function.layout.iter().map(|&block| 1 + function[block].insts.len()).sum());
        for (index, &block) in (0..).zip(&function.layout) {
            index_of[block] = index;
            let start = 2 * block_of_inst.len() as Point;
            block_of_inst.resize(block_of_inst.len() + 1 + function[block].insts.len(), index);
            blocks.push(BlockSpan {
                start,
                exit: start + 2 + 2 * function.first_terminator(block) as Point,
                end: 2 * block_of_inst.len() as Point,
                cost: instruction_cost(function.size_mode, function[block].frequency),
            });
        }
        let cfg = Cfg::new(blocks.len(), Block::new(0), |block| {
            function.successors(function.layout[block.index()]).map(|successor| Block::from_u32(index_of[successor]))
        });
        let wide_cost = if function.size_mode == SizeMode::Speed { SPEED_WIDE_COST } else { SIZE_WIDE_COST };
        let timing = if function.size_mode == SizeMode::Speed { function.target.timing() } else { &Timing::SIMPLE };
        let in_reloads = |cycles: u8| f32::from(cycles) / f32::from(timing.of(LatencyClass::Load).latency);
        let remat_cost = REMAT_INSTRUCTIONS * in_reloads(timing.of(LatencyClass::Alu).latency);
        let store_cost = in_reloads(timing.of(LatencyClass::Store).busy);
        Self { blocks, cfg, wide_cost, remat_cost, store_cost, block_of_inst }
    }

    /// The number of points.
    pub fn len(&self) -> Point {
        2 * self.block_of_inst.len() as Point
    }

    #[inline]
    pub fn block_at(&self, point: Point) -> usize {
        self.block_of_inst[point as usize / 2] as usize
    }

    #[inline]
    pub fn cost_at(&self, point: Point) -> f32 {
        self.blocks[self.block_at(point)].cost
    }

    pub fn predecessors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.cfg.predecessors(Block::new(block)).iter().map(|block| block.index())
    }

    pub fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.cfg.successors(Block::new(block)).iter().map(|block| block.index())
    }

    /// The instruction that `point` belongs to, which must not be a label.
    pub fn inst_at<'f>(&self, function: &'f MachineFunction, point: Point) -> &'f Inst {
        let block = self.block_at(point);
        &function[function.layout[block]].insts[(point - self.blocks[block].first()) as usize / 2]
    }

    /// Every instruction, in order, with the point at which it reads.
    pub fn insts<'f>(&self, function: &'f MachineFunction) -> impl Iterator<Item = (Point, &'f Inst)> {
        // By hand, because nested adaptors take three times as long.
        let (mut blocks, mut insts, mut at) = (function.layout.iter().zip(&self.blocks), [].iter(), 0);
        std::iter::from_fn(move || {
            loop {
                if let Some(inst) = insts.next() {
                    at += 2;
                    return Some((at, inst));
                }
                let (&block, span) = blocks.next()?;
                (insts, at) = (function[block].insts.iter(), span.start);
            }
        })
    }
}

/// The logarithm, exact at powers of two and straight between them. It is the same on every host, which the C library's
/// is not, and spares the command loading that library.
fn rough_log2(number: f32) -> f32 {
    (number.to_bits() - 1_f32.to_bits()) as f32 / (1 << (f32::MANTISSA_DIGITS - 1)) as f32
}

/// For size every instruction costs about the same, and frequency only breaks ties. For speed it is the reverse.
fn instruction_cost(mode: SizeMode, frequency: f32) -> f32 {
    match mode {
        SizeMode::Speed => frequency + SPEED_SIZE_COST,
        SizeMode::Small => 1.0 + SMALL_FREQUENCY_WEIGHT * frequency.sqrt(),
        SizeMode::Smallest => 1.0 + SMALLEST_FREQUENCY_WEIGHT * rough_log2(1.0 + frequency),
    }
}
