//! The live range of each virtual register, found by walking up from its uses.
//!
//! The work for one register is proportional to the number of blocks in which it is live.

use cranelift_entity::{EntityRef, PrimaryMap};
use tinsmith_ir::collections::Grouped;
use tinsmith_mir::{MachineFunction, Operand, Reg, VReg};

use crate::timeline::{Point, Span, Timeline, are_ordered};

/// Blocks are dense if at least one in this many is touched. Picking them out in order is then quicker than sorting.
const DENSE_SPACING: usize = 8;

/// A span over which a register holds one SSA value. Registers may share a place wherever their values are equal.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub span: Span,
    pub value: VReg,
}

/// A read, or a write of a value.
#[derive(Clone, Copy, Default)]
struct Access {
    /// Where a read's segment ends, or a write's begins.
    point: Point,
    /// The instruction's own point.
    at: Point,
    written: Option<VReg>,
}

/// The sorted, disjoint segments of each virtual register.
pub fn compute(function: &MachineFunction, timeline: &Timeline, values: &PrimaryMap<VReg, VReg>) -> Grouped<Segment> {
    let accesses = collect_accesses(function, timeline, values);
    let count = timeline.blocks.len();
    let mut walk = Walk { timeline, marks: vec![Marks::default(); count], touched: Vec::with_capacity(count) };
    let mut ranges = Grouped::with_capacity(values.len(), values.len() + count);
    let mut segments = Vec::with_capacity(count);
    for (register, &value) in values {
        let mut accesses = &accesses[register.index()];
        // Most registers are written once and only read later in that block.
        if let [Access { point, at, written: Some(value) }, reads @ ..] = accesses
            && reads.iter().all(|read| read.written.is_none())
            && reads.last().is_none_or(|last| timeline.block_at(last.at) == timeline.block_at(*at))
        {
            let span = Span { from: *point, to: reads.last().map_or(at + 2, |last| last.point) };
            ranges.push_group([Segment { span, value: *value }]);
            continue;
        }
        let stamp = register.as_u32() + 1;
        walk.find_blocks(accesses, stamp);
        for &block in &walk.touched {
            let (span, marks) = (timeline.blocks[block], walk.marks[block]);
            if marks.live_in == stamp {
                extend(&mut segments, Span { from: span.start, to: span.start + 1 }, value);
            }
            while let [access, rest @ ..] = accesses
                && access.at < span.end
            {
                match (access.written, segments.last_mut()) {
                    // Even an early result that nothing reads is still there when the other results are written.
                    (Some(value), _) => extend(&mut segments, Span { from: access.point, to: access.at + 2 }, value),
                    (None, Some(last)) => last.span.to = access.point,
                    (None, None) => {}
                }
                accesses = rest;
            }
            if marks.live_out == stamp
                && let Some(last) = segments.last_mut()
            {
                last.span.to = span.end;
            }
        }
        debug_assert!(are_ordered(segments.iter().map(|segment| segment.span)), "the segments of {register} overlap");
        ranges.push_group(segments.drain(..));
    }
    ranges
}

fn extend(segments: &mut Vec<Segment>, span: Span, value: VReg) {
    match segments.last_mut() {
        Some(last) if last.span.to == span.from && last.value == value => last.span.to = span.to,
        _ => segments.push(Segment { span, value }),
    }
}

fn collect_accesses(
    function: &MachineFunction,
    timeline: &Timeline,
    values: &PrimaryMap<VReg, VReg>,
) -> Grouped<Access> {
    let mut accesses = Vec::with_capacity(timeline.len() as usize * 5 / 4);
    for (at, inst) in timeline.insts(function) {
        let first_read = accesses.len();
        for register in inst.uses().filter_map(Reg::as_virtual) {
            accesses.push((register.as_u32(), Access { point: at + 1, at, written: None }));
        }
        let reads = first_read..accesses.len();
        let copied = inst.as_copy().and_then(|(_, from)| from.as_virtual());
        for (index, &operand) in inst.operands.iter().enumerate() {
            let Some(named) = operand.defined() else { continue };
            let Some(register) = named.as_virtual() else { continue };
            let is_early = matches!(operand, Operand::EarlyDef(_));
            if is_early {
                // A tied early definition takes over the register before the other inputs are read.
                let own = accesses[reads.clone()].iter_mut().filter(|(read, _)| *read == register.as_u32());
                own.for_each(|(_, access)| access.point = at);
            }
            let earlier = || inst.operands[..index].iter().filter_map(|other| other.defined());
            if named.part().is_none() || earlier().all(|other| other.whole() != named.whole()) {
                let point = if is_early { at } else { at + 1 };
                let written = Some(values[copied.unwrap_or(register)]);
                accesses.push((register.as_u32(), Access { point, at, written }));
            }
        }
    }
    Grouped::from_pairs(values.len(), &accesses)
}

/// Facts about one block. Each holds for the register whose stamp it equals, so they never need clearing.
#[derive(Clone, Copy, Default)]
struct Marks {
    touched: u32,
    live_in: u32,
    live_out: u32,
}

struct Walk<'a> {
    timeline: &'a Timeline,
    marks: Vec<Marks>,
    /// The blocks in which the current register is live or accessed, in order.
    touched: Vec<usize>,
}

impl Walk<'_> {
    fn find_blocks(&mut self, accesses: &[Access], stamp: u32) {
        self.touched.clear();
        for access in accesses {
            let block = self.timeline.block_at(access.at);
            let marks = &mut self.marks[block];
            if marks.touched != stamp {
                marks.touched = stamp;
                self.touched.push(block);
                if access.written.is_none() {
                    marks.live_in = stamp;
                }
            }
        }
        // A block that is only now touched has no write, so it is live in; the list doubles as the worklist.
        let mut next = 0;
        while let Some(&block) = self.touched.get(next) {
            next += 1;
            if self.marks[block].live_in != stamp {
                continue;
            }
            for predecessor in self.timeline.predecessors(block) {
                let marks = &mut self.marks[predecessor];
                marks.live_out = stamp;
                if marks.touched != stamp {
                    (marks.touched, marks.live_in) = (stamp, stamp);
                    self.touched.push(predecessor);
                }
            }
        }
        let (first, last) = self.touched.iter().fold((usize::MAX, 0), |(low, high), &it| (low.min(it), high.max(it)));
        if self.touched.len() > 2 && last - first < DENSE_SPACING * self.touched.len() {
            self.touched.clear();
            self.touched.extend((first..=last).filter(|&block| self.marks[block].touched == stamp));
        } else {
            self.touched.sort_unstable();
        }
    }
}
