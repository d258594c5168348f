//! A list scheduler for cores that issue in order, which runs after allocation.
//!
//! It walks a block with a model of the [`pipeline`]. Where the next instruction would wait, or leave a slot empty, the ready one
//! with the longest path to the end of the block goes first. On a core that overlaps loads, it instead gathers them.
//!
//! Register pressure is exact: an instruction that would need a register for longer moves only if one is [free](super::motion).
//! Code that has nothing to gain keeps its order, and with it its short encodings.

mod pipeline;

use tinsmith_pass::Analyses;

use self::pipeline::Pipeline;
use super::motion::{Motion, Note, WINDOW, edit_blocks};
use crate::{Block, LatencyClass, MachineFunction, PhysLiveness, Props, Timing, Units};

/// A block that runs more seldom than this in a call is not worth the time to schedule it.
const COLD: f32 = 1.0 / 64.0;
/// How many instructions in a row may move with a load, to compute its address.
const MOST_FEEDERS: u32 = 2;
/// A longer run of loads saves little more for each register that it takes.
const LONGEST_RUN: usize = 6;

/// Runs the pass, and returns how many instructions it moved.
pub fn schedule(function: &mut MachineFunction, analyses: &mut Analyses) -> usize {
    let timing = function.target.timing();
    let may_gain = |function: &MachineFunction, block: Block| {
        let insts = &function[block].insts;
        let demands = insts.iter().map(|inst| function.isa.desc(inst).latency);
        let has_use = if timing.overlaps_loads {
            let is_wanted = |class| class == LatencyClass::Load || timing.of(class).latency > timing.of(class).busy;
            demands.filter(|&class| is_wanted(class)).nth(1).is_some()
        } else {
            timing.width > 1 || demands.map(|class| timing.of(class)).any(|it| it.latency > 1 || it.busy > 1)
        };
        insts.len() > 3 && function[block].frequency >= COLD && has_use
    };
    let mut pipeline = Pipeline::new(timing);
    edit_blocks(
        function,
        |it| PhysLiveness::of(it, analyses),
        may_gain,
        |block| schedule_block(block, timing, &mut pipeline),
    )
}

/// The cycles that the instructions of `block` take to start, from an empty pipeline and with no branch taken.
pub fn estimate_cycles(function: &MachineFunction, block: Block) -> u32 {
    let mut pipeline = Pipeline::new(function.target.timing());
    for inst in function[block].insts.iter().filter(|inst| !function.isa.is(inst, Props::META | Props::PSEUDO)) {
        let (reads, writes) = function.isa.effects(inst);
        pipeline.issue(function.target.latency_class(inst), reads, writes);
    }
    pipeline.elapsed()
}

fn wait(pipeline: &Pipeline<'_>, note: &Note) -> u32 {
    pipeline.wait(note.class, note.reads)
}

fn schedule_block(block: &mut Motion<'_>, timing: &Timing, pipeline: &mut Pipeline<'_>) -> usize {
    let (mut moved, mut gathered, mut is_ranked) = (0, 0, false);
    pipeline.drain();
    for index in 0..block.notes.len() {
        if timing.overlaps_loads && index >= gathered && block.notes[index].class == LatencyClass::Load {
            let (count, end) = gather_loads(block, index);
            (moved, gathered) = (moved + count, end);
        }
        if index >= gathered && wait(pipeline, &block.notes[index]) > 0 && block.can_insert(index) {
            if !std::mem::replace(&mut is_ranked, true) {
                rank(block, timing);
            }
            moved += usize::from(fill(block, pipeline, index));
        }
        let Note { class, reads, writes, .. } = block.notes[index];
        pipeline.issue(class, reads, writes);
    }
    moved
}

/// Gives each instruction as its priority the cycles of the longest chain of results that it starts.
fn rank(block: &mut Motion<'_>, timing: &Timing) {
    let mut awaited = [0; Units::LIMIT];
    for note in block.notes.iter_mut().rev() {
        let rest = note.writes.iter().map(|unit| std::mem::take(&mut awaited[unit])).max().unwrap_or(0);
        note.priority = rest + u32::from(timing.of(note.class).latency);
        note.reads.iter().for_each(|unit| awaited[unit] = awaited[unit].max(note.priority));
    }
}

/// Puts an instruction that need not wait so long before the one at `index`.
fn fill(block: &mut Motion<'_>, pipeline: &Pipeline<'_>, index: usize) -> bool {
    let (mut candidates, mut written) = (smallvec::SmallVec::<[_; 8]>::new(), Units::NONE);
    let longest = wait(pipeline, &block.notes[index]);
    for (position, note) in block.notes.iter().enumerate().skip(index).take(WINDOW).take_while(|it| !it.1.is_barrier) {
        if position > index && !note.is_fixed && !note.reads.intersects(written) && wait(pipeline, note) < longest {
            candidates.push((wait(pipeline, note), std::cmp::Reverse(note.priority), position));
        }
        written |= note.writes;
    }
    candidates.sort_unstable();
    candidates.into_iter().take(3).any(|(.., position)| block.hoist(position, index))
}

/// Brings later loads up behind the one at `start`, and what computes their addresses ahead of it. Returns how many
/// instructions moved, and where the run now ends.
fn gather_loads(block: &mut Motion<'_>, mut start: usize) -> (usize, usize) {
    let (mut end, mut moved, limit) = (start + 1, 0, block.notes.len().min(start + WINDOW));
    for position in start + 1..limit {
        if block.notes[position].is_barrier || end - start == LONGEST_RUN || !block.can_insert(end) {
            break;
        } else if block.notes[position].class != LatencyClass::Load {
            continue;
        } else if position == end {
            end += 1;
            continue;
        }
        if !can_follow(block, position, start..end, MOST_FEEDERS, true) {
            continue;
        }
        while let Some(feeder) = first_feeder(block, position, end).filter(|_| block.can_insert(start)) {
            if !block.hoist(feeder, start) {
                break;
            }
            (start, end, moved) = (start + 1, end + 1, moved + 1);
        }
        if position == end || block.hoist(position, end) {
            (moved, end) = (moved + usize::from(position > end), end + 1);
        }
    }
    (moved, end)
}

/// The instructions from `from` on that make what the one at `index` reads, the last first.
fn producers<'a>(block: &'a Motion<'_>, index: usize, from: usize) -> impl Iterator<Item = usize> + 'a {
    let mut wanted = block.notes[index].reads;
    (from..index).rev().filter(move |&position| {
        let is_producer = block.notes[position].writes.intersects(wanted);
        wanted -= block.notes[position].writes;
        is_producer
    })
}

/// Whether what the instruction at `index` reads could be ready in time for it to join `run`, or if it is no load, precede it.
fn can_follow(block: &Motion<'_>, index: usize, run: std::ops::Range<usize>, depth: u32, is_load: bool) -> bool {
    let is_ready = |producer: usize| match producer < run.end {
        true => is_load && producer + 1 < run.end,
        false => {
            matches!(block.notes[producer].class, LatencyClass::Alu | LatencyClass::ShiftedAlu)
                && depth > 0
                && can_follow(block, producer, run.clone(), depth - 1, false)
        }
    };
    let passes_memory = || (run.end..index).all(|other| !block.must_follow(index, other));
    !block.notes[index].is_fixed && producers(block, index, run.start).all(is_ready) && (!is_load || passes_memory())
}

/// An instruction from `from` on that the one at `index` depends on, and that depends on none there itself.
fn first_feeder(block: &Motion<'_>, index: usize, from: usize) -> Option<usize> {
    std::iter::successors(producers(block, index, from).next(), |&later| producers(block, later, from).next()).last()
}
