//! Finds the region of the control-flow graph in which a piece is best kept in a given register.
//!
//! Edges that share a source or a target form a *junction*, and a web is in one place on all edges of a junction.
//! Choosing register or memory for each junction is a minimum cut: a block with a use rewards a register on entry, and
//! a block that is merely passed through costs a reload or a store if its two ends differ. The cut is approximated by
//! starting with the register everywhere and giving junctions up one at a time while that costs nothing, which ends
//! with the reloads as late as the frequencies allow.

use std::ops::Range;

use smallvec::SmallVec;
use tinsmith_ir::collections::{Grouped, UnionFind};
use tinsmith_mir::{PhysReg, Units};

use crate::assign::Allocator;
use crate::pieces::{PieceId, Stage};
use crate::split::Remainder;
use crate::timeline::{Span, Timeline, clip, push_span};

/// The most blocks that one cut solves for, over all the registers that it tries.
const CUT_BUDGET: usize = 500;
/// How many blocks may be visited for each point of the function. This keeps the total linear.
const BLOCKS_PER_POINT: usize = 3;
const NO_NODE: u32 = u32::MAX;

/// The junctions of a function.
pub struct Regions {
    /// The junctions at the top and at the bottom of each block.
    junctions: Vec<[u32; 2]>,
    /// The node of each junction in the problem being built, and otherwise [`NO_NODE`].
    node_of: Vec<u32>,
    budget: usize,
}

impl Regions {
    fn new(timeline: &Timeline) -> Self {
        let count = timeline.blocks.len();
        let mut sets = UnionFind::new(2 * count);
        for block in 0..count {
            for successor in timeline.successors(block) {
                sets.union(2 * block + 1, 2 * successor);
            }
        }
        let junctions = (0..count).map(|block| [0, 1].map(|end| sets.find(2 * block + end) as u32)).collect();
        Self {
            junctions,
            node_of: vec![NO_NODE; 2 * count],
            budget: 10_000 + BLOCKS_PER_POINT * timeline.len() as usize,
        }
    }
}

/// One end of a block in which the piece is live.
#[derive(Clone, Copy)]
struct End {
    /// Its junction's node, or [`NO_NODE`] if the piece does not reach this end.
    node: u32,
    /// The registers that are free at this end itself.
    possible: Units,
    /// The registers that are free from this end to the nearest site, or to the other end if there is none.
    direct: Units,
}

/// A block in which the piece is live.
struct Stop {
    block: usize,
    /// Indices into the remainder's sites.
    sites: Range<usize>,
    entry: End,
    exit: End,
    reload_cost: f32,
    store_cost: f32,
    /// What arriving in a register that is free up to the first site saves, and likewise leaving in one.
    entry_gain: f32,
    exit_gain: f32,
}

impl Stop {
    fn is_transparent(&self, units: Units) -> bool {
        self.sites.is_empty()
            && self.entry.node != NO_NODE
            && self.exit.node != NO_NODE
            && self.entry.direct.contains(units)
    }
}

/// Where one piece is live, with the interference of every register.
struct Problem {
    stops: Vec<Stop>,
    /// The stops without sites that touch each node.
    passing: Grouped<u32>,
    node_count: usize,
}

struct Solution {
    /// Whether each node is in the register.
    inside: Vec<bool>,
    gain: f32,
}

impl Problem {
    /// Solves for the register made of `units`, at the junctions that touch a block where a reload costs at least
    /// `floor`. With no units, nothing interferes.
    fn solve(&self, units: Units, floor: f32) -> Solution {
        let mut bias = vec![0.0_f32; self.node_count];
        let mut is_warm = vec![false; self.node_count];
        for stop in &self.stops {
            let ends = [(stop.entry, stop.entry_gain, stop.store_cost), (stop.exit, stop.exit_gain, stop.reload_cost)];
            for (end, gain, cost) in ends.into_iter().filter(|(end, ..)| end.node != NO_NODE) {
                is_warm[end.node as usize] |= stop.reload_cost >= floor;
                let is_possible = !end.possible.is_empty() && end.possible.contains(units);
                bias[end.node as usize] += match (is_possible, end.direct.contains(units)) {
                    (false, _) => f32::NEG_INFINITY,
                    (true, false) => -cost,
                    (true, true) if stop.sites.is_empty() && !stop.is_transparent(units) => -cost,
                    (true, true) => gain,
                };
            }
        }
        let links = |node: usize| {
            let stops = self.passing[node].iter().map(|&stop| &self.stops[stop as usize]);
            stops
                .filter(move |stop| stop.is_transparent(units))
                .map(|stop| (stop.entry.node as usize, stop.exit.node as usize, stop))
        };

        // `margin` is what would be lost by giving a node up now.
        let mut margin = bias.clone();
        for stop in self.stops.iter().filter(|stop| stop.is_transparent(units) && stop.entry.node != stop.exit.node) {
            margin[stop.entry.node as usize] += stop.reload_cost;
            margin[stop.exit.node as usize] += stop.store_cost;
        }
        let mut inside = vec![true; self.node_count];
        let mut pending: Vec<usize> = (0..self.node_count).collect();
        while let Some(node) = pending.pop() {
            if inside[node] && (margin[node] <= 0.0 || !is_warm[node]) {
                inside[node] = false;
                for (entry, exit, stop) in links(node) {
                    let other = entry + exit - node;
                    margin[other] -= 1.001 * (stop.reload_cost + stop.store_cost);
                    pending.push(other);
                }
            }
        }

        // Holding the register on the way to no use gains nothing.
        let mut useful: Vec<bool> = (0..self.node_count).map(|node| inside[node] && bias[node] > 0.0).collect();
        pending.extend((0..self.node_count).filter(|&node| useful[node]));
        while let Some(node) = pending.pop() {
            for (entry, _, _) in links(node) {
                if inside[entry] && !std::mem::replace(&mut useful[entry], true) {
                    pending.push(entry);
                }
            }
        }

        let mut gain: f32 = bias.iter().zip(&useful).filter(|(_, useful)| **useful).map(|(bias, _)| bias).sum();
        for stop in self.stops.iter().filter(|stop| stop.is_transparent(units)) {
            match (useful[stop.entry.node as usize], useful[stop.exit.node as usize]) {
                (false, true) => gain -= stop.reload_cost,
                (true, false) => gain -= stop.store_cost,
                _ => {}
            }
        }
        Solution { inside: useful, gain }
    }

    /// A rough guess at the gain with each unit, to choose which registers are worth solving for. It is minus infinity
    /// for one that can gain nothing.
    fn promises(&self) -> [f32; Units::LIMIT] {
        let (mut promises, mut useful) = ([0.0; Units::LIMIT], Units::NONE);
        for stop in &self.stops {
            let worth = if stop.sites.is_empty() { 0.1 * stop.reload_cost } else { stop.entry_gain };
            stop.entry.direct.iter().for_each(|unit| promises[unit] += worth);
            if stop.entry_gain > 0.0 && stop.entry.node != NO_NODE {
                useful |= stop.entry.direct;
            }
        }
        (!useful).iter().for_each(|unit| promises[unit] = f32::NEG_INFINITY);
        promises
    }
}

impl Allocator<'_> {
    /// Cuts the regions that are worth a register out of `rest`.
    pub fn split_regions(&mut self, piece: PieceId, rest: &mut Remainder) {
        let mut regions = self.regions.take().unwrap_or_else(|| Box::new(Regions::new(self.timeline)));
        let (web, stage) = (self.pieces[piece].web, self.pieces[piece].stage);
        // A region that was evicted is cut just once more: what it leaves behind is local.
        let next_stage = if stage < Stage::Region { Stage::Region } else { Stage::Block };
        let mut may_cut_hot = stage == Stage::Whole;
        while !rest.sites.is_empty() && regions.budget > 0 {
            let problem = self.describe(piece, rest, &mut regions);
            let best = self.best_register(piece, &problem);
            let gain = best.as_ref().map_or(0.0, |(_, solution)| solution.gain);
            // Where no free register serves the loops, they are cut out to compete by their own, higher weight.
            if std::mem::take(&mut may_cut_hot)
                && let Some(hot) = self.hot_part(&problem).filter(|hot| hot.gain > 2.0 * gain)
            {
                for part in self.carve(&problem, &hot.inside, Units::NONE, rest) {
                    self.enqueue_new(web, Stage::Hot, &part.spans, part.sites);
                }
                continue;
            } else if let Some((register, solution)) = best {
                for part in self.carve(&problem, &solution.inside, self.isa.units(register), rest) {
                    let new = self.pieces.add((self.timeline, self.webs), web, next_stage, &part.spans, part.sites);
                    self.assign(new, register);
                }
            }
            break;
        }
        self.regions = Some(regions);
    }

    fn best_register(&self, piece: PieceId, problem: &Problem) -> Option<(PhysReg, Solution)> {
        let promises = problem.promises();
        let promise = |units: Units| units.iter().map(|unit| promises[unit]).fold(f32::INFINITY, f32::min);
        let registers = self.registers_in(piece, self.candidates(piece));
        let mut ranked: SmallVec<[_; 32]> =
            registers.map(|(register, units)| (promise(units), register, units)).collect();
        ranked.retain(|each| each.0 >= 0.0);
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked.truncate((CUT_BUDGET / problem.stops.len()).clamp(1, 4));
        let mut best: Option<(PhysReg, Solution)> = None;
        for (_, register, units) in ranked {
            let mut solution = problem.solve(units, 0.0);
            solution.gain -= self.saving_price(units);
            if solution.gain > best.as_ref().map_or(0.01, |(_, best)| best.gain) {
                best = Some((register, solution));
            }
        }
        best
    }

    /// The solution if a register were free in all of the piece's hot blocks and in no others.
    fn hot_part(&self, problem: &Problem) -> Option<Solution> {
        let hottest = problem.stops.iter().map(|stop| stop.entry_gain).fold(0.0, f32::max);
        Some(problem.solve(Units::NONE, hottest / 6.0)).filter(|solution| solution.inside.contains(&false))
    }

    /// Those of `units` that are free wherever `spans` lie in `window`.
    #[inline]
    fn free_within(&self, spans: &[Span], window: Span, units: Units) -> Units {
        let narrow = |units, span| self.occupancy.free(&[span], units);
        match spans {
            [only] => only.intersect(window).map_or(units, |span| narrow(units, span)),
            _ => clip(spans, window).fold(units, narrow),
        }
    }

    fn describe(&self, piece: PieceId, rest: &Remainder, regions: &mut Regions) -> Problem {
        let web = &self.webs.webs[self.pieces[piece].web as usize];
        let candidates = self.candidates(piece);
        let mut junctions = Vec::new();
        let mut stops: Vec<Stop> = Vec::new();
        let mut next_site = 0;
        for (index, span) in rest.spans.iter().enumerate() {
            let first = self.timeline.block_at(span.from).max(stops.last().map_or(0, |stop| stop.block + 1));
            for block in first..=self.timeline.block_at(span.to - 1) {
                let at = self.timeline.blocks[block];
                let count =
                    rest.sites[next_site..].iter().take_while(|&&site| self.webs.site(site).at < at.end).count();
                let sites = next_site..next_site + count;
                next_site = sites.end;
                let own = || rest.sites[sites.clone()].iter().map(|&site| self.webs.site(site));
                let later = &rest.spans[index + 1..];
                let spans = &rest.spans[index..=index + later.iter().take_while(|later| later.from < at.end).count()];
                let last_span = spans[spans.len() - 1];
                let free = |from, to| self.free_within(spans, Span { from, to }, candidates);
                let mut node = |end: usize, is_reached: bool| {
                    let junction = regions.junctions[block][end] as usize;
                    if is_reached && regions.node_of[junction] == NO_NODE {
                        regions.node_of[junction] = junctions.len() as u32;
                        junctions.push(junction);
                    }
                    if is_reached { regions.node_of[junction] } else { NO_NODE }
                };
                let (entry_node, exit_node) = (node(0, span.from <= at.start), node(1, last_span.to >= at.end));
                let (entry_direct, exit_direct) = match (own().next(), own().next_back()) {
                    (Some(first), Some(last)) => {
                        (free(at.start, first.span().to), free(last.span().from.min(at.exit), at.end))
                    }
                    _ => [free(at.start, at.end); 2].into(),
                };
                let at_edge = |direct: Units, from, to| if direct == candidates { direct } else { free(from, to) };
                let can_leave = last_span.from <= at.exit;
                let exit_possible = if can_leave { at_edge(exit_direct, at.exit, at.end) } else { Units::NONE };
                // A store can always go after the definitions instead, and a recomputable web needs none.
                let store_cost = if web.recompute.is_some() { 0.0 } else { 0.5 * at.cost.min(web.definition_cost) };
                let exit_gain = match own().any(|site| site.writes) {
                    false => 0.0,
                    true if web.recompute.is_none() => 0.7 * at.cost,
                    true if count == 1 => -at.cost,
                    true => 0.0,
                };
                stops.push(Stop {
                    block,
                    entry: End {
                        node: entry_node,
                        possible: at_edge(entry_direct, at.start, at.first()),
                        direct: entry_direct,
                    },
                    exit: End { node: exit_node, possible: exit_possible, direct: exit_direct },
                    reload_cost: at.cost,
                    store_cost,
                    entry_gain: if own().next().is_some_and(|site| site.reads) { at.cost } else { 0.0 },
                    exit_gain,
                    sites,
                });
            }
        }
        for &junction in &junctions {
            regions.node_of[junction] = NO_NODE;
        }
        regions.budget = regions.budget.saturating_sub(stops.len());
        let passed =
            (0..).zip(&stops).filter(|(_, stop)| stop.is_transparent(Units::NONE) && stop.entry.node != stop.exit.node);
        let pairs: Vec<(u32, u32)> =
            passed.flat_map(|(index, stop)| [(stop.entry.node, index), (stop.exit.node, index)]).collect();
        Problem { passing: Grouped::from_pairs(junctions.len(), &pairs), stops, node_count: junctions.len() }
    }

    /// Takes the region of the nodes that are `inside` out of `rest`, and returns its connected parts.
    fn carve(&self, problem: &Problem, inside: &[bool], units: Units, rest: &mut Remainder) -> Vec<Remainder> {
        let is_inside = |end: End| end.node != NO_NODE && inside[end.node as usize];
        let mut connected = UnionFind::new(problem.node_count);
        let mut windows: Vec<(u32, Span)> = Vec::new();
        for stop in &problem.stops {
            let at = self.timeline.blocks[stop.block];
            let is_free = |from, to| self.free_within(&rest.spans, Span { from, to }, units) == units;
            let sites = || rest.sites[stop.sites.clone()].iter().map(|&site| self.webs.site(site).span());
            let (entry, exit) = (is_inside(stop.entry), is_inside(stop.exit));
            if entry && exit && (stop.is_transparent(units) || is_free(at.start, at.end)) {
                connected.union(stop.entry.node as usize, stop.exit.node as usize);
                windows.push((stop.entry.node, at.whole()));
                continue;
            }
            // From each end the register is kept for as many sites as it stays free.
            let mut head = at.first();
            if entry {
                for site in sites().take_while(|site| !exit || site.from < at.exit) {
                    if !is_free(head, site.to) {
                        break;
                    }
                    head = site.to;
                }
                windows.push((stop.entry.node, Span { from: at.start, to: head }));
            }
            if exit {
                let mut tail = at.exit;
                for site in sites().rev().take_while(|site| site.from >= head) {
                    if site.from < tail && !is_free(site.from, tail) {
                        break;
                    }
                    tail = tail.min(site.from);
                }
                windows.push((stop.exit.node, Span { from: tail, to: at.end }));
            }
        }

        let mut parts: Vec<Remainder> = Vec::new();
        let mut part_of = vec![usize::MAX; problem.node_count];
        let mut left = Remainder { spans: Vec::new(), sites: Vec::new() };
        let mut sites = rest.sites.iter().copied().peekable();
        let mut covered = 0;
        for (node, window) in windows {
            let part = &mut part_of[connected.find(node as usize)];
            if *part == usize::MAX {
                *part = parts.len();
                parts.push(Remainder { spans: Vec::new(), sites: Vec::new() });
            }
            for (into, span) in [(&mut left, Span { from: covered, to: window.from }), (&mut parts[*part], window)] {
                clip(&rest.spans, span).for_each(|span| push_span(&mut into.spans, span));
                into.sites
                    .extend(std::iter::from_fn(|| sites.next_if(|&site| self.webs.site(site).span().to <= span.to)));
            }
            covered = window.to;
        }
        left.spans.extend(clip(&rest.spans, Span { from: covered, to: self.timeline.len() }));
        left.sites.extend(sites);
        *rest = left;
        parts
    }
}
