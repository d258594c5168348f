//! Joins registers that a copy relates into one web, wherever they never hold different values at once.
//!
//! The hottest copies go first. A web keeps its segments as a few sorted runs of falling size, so that joining a small
//! web to a huge one, as a phi with thousands of inputs does, costs only the small one.

use cranelift_entity::EntityRef;
use smallvec::{SmallVec, smallvec};
use tinsmith_ir::collections::{Grouped, UnionFind};
use tinsmith_mir::{MachineFunction, Reg, VReg};

use crate::isolate::isolated;
use crate::liveness::Segment;
use crate::timeline::{Span, Timeline, push_span};
use crate::trace::{Trace, trace};

/// How much more a copy costs if it is alone in its block, for the branch out of that block.
const LONE_COPY_FACTOR: f32 = 1.5;
/// A run is merged into the one before unless that is longer by this factor, which keeps the number of runs
/// logarithmic.
const RUN_GROWTH: usize = 2;
/// Runs of up to this many segments are always merged: it is cheaper than searching them apart.
const SHORT_RUN: usize = 8;

/// The outcome: which web each register joined, and where each web is live.
pub struct Coalesced {
    pub web_of: Vec<u32>,
    /// One register of each web.
    pub leaders: Vec<VReg>,
    pub spans: Grouped<Span>,
}

type Runs = SmallVec<[Vec<Segment>; 2]>;

pub fn join(function: &MachineFunction, timeline: &Timeline, ranges: Grouped<Segment>, trace: Trace<'_>) -> Coalesced {
    let mut copies: Vec<(f32, VReg, VReg)> = timeline
        .insts(function)
        .filter_map(|(at, inst)| {
            let (to, from) = inst.as_copy()?;
            Some((copy_priority(timeline, at), to.as_virtual()?, from.as_virtual()?))
        })
        .collect();
    let isolated = isolated(function);
    copies.retain(|&(_, to, from)| !isolated.contains(to) && !isolated.contains(from));
    copies.sort_by(|a, b| b.0.total_cmp(&a.0));

    let count = function.classes.len();
    let mut sets = UnionFind::new(count);
    // Only registers that take part in a copy get runs; the rest stay in `ranges`.
    let mut runs_of = vec![u32::MAX; count];
    let mut runs: Vec<Runs> = Vec::new();
    for (_, to, from) in copies {
        let roots = [sets.find(to.index()), sets.find(from.index())];
        if roots[0] == roots[1] || function.classes[to] != function.classes[from] {
            continue;
        }
        let mut pair = roots.map(|root| {
            if runs_of[root] == u32::MAX {
                runs_of[root] = runs.len() as u32;
                runs.push(smallvec![ranges[root].to_vec()]);
            }
            runs_of[root] as usize
        });
        pair.sort_by_key(|&index| runs[index][0].len());
        let [small, large] = pair;
        if runs[small].iter().any(|run| runs[large].iter().any(|other| conflict(run, other))) {
            trace!(trace, "keep {:?} apart from {:?}: they interfere", Reg::from(to), Reg::from(from));
            continue;
        }
        trace!(trace, "coalesce {:?} with {:?}", Reg::from(to), Reg::from(from));
        for run in std::mem::take(&mut runs[small]) {
            add_run(&mut runs[large], run);
        }
        runs_of[sets.union(roots[0], roots[1])] = large as u32;
    }

    let mut result = Coalesced {
        web_of: vec![u32::MAX; count],
        leaders: Vec::with_capacity(count),
        spans: Grouped::with_capacity(count, ranges.items().len()),
    };
    let mut spans = Vec::new();
    for register in (0..count).filter(|&register| !ranges[register].is_empty()) {
        let root = sets.find(register);
        if result.web_of[root] == u32::MAX {
            result.web_of[root] = result.leaders.len() as u32;
            result.leaders.push(VReg::new(root));
            let joined = runs.get_mut(runs_of[root] as usize).and_then(|runs| runs.drain(..).rev().reduce(merge));
            for segment in joined.as_deref().unwrap_or(&ranges[root]) {
                push_span(&mut spans, segment.span);
            }
            result.spans.push_group(spans.drain(..));
        }
        result.web_of[register] = result.web_of[root];
    }
    result
}

/// What the copy at `at` costs if it stays.
fn copy_priority(timeline: &Timeline, at: u32) -> f32 {
    let block = timeline.blocks[timeline.block_at(at)];
    if block.exit - block.first() <= 2 { LONE_COPY_FACTOR * block.cost } else { block.cost }
}

fn conflict(few: &[Segment], mut many: &[Segment]) -> bool {
    few.iter().any(|segment| {
        many = &many[many.partition_point(|other| other.span.to <= segment.span.from)..];
        many.iter().take_while(|other| other.span.from < segment.span.to).any(|other| other.value != segment.value)
    })
}

fn add_run(runs: &mut Runs, mut run: Vec<Segment>) {
    while runs.last().is_some_and(|last| last.len() <= RUN_GROWTH * run.len() + SHORT_RUN)
        && let Some(last) = runs.pop()
    {
        run = merge(last, run);
    }
    runs.push(run);
}

/// Merges two runs that do not conflict; segments that overlap hold one value and become one.
fn merge(mut run: Vec<Segment>, other: Vec<Segment>) -> Vec<Segment> {
    run.extend(other);
    run.sort_by_key(|segment| segment.span.from);
    run.dedup_by(|next, kept| {
        let joins = next.span.from <= kept.span.to && next.value == kept.value;
        if joins {
            kept.span.to = kept.span.to.max(next.span.to);
        }
        joins
    });
    debug_assert!(run.is_sorted_by(|a, b| a.span.to <= b.span.from), "a web holds two values at once");
    run
}
