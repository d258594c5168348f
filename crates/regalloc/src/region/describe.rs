//! States the [`Problem`] of a piece: the blocks in which it is live, what interferes there, and what a register saves.

use std::ops::Range;

use tinsmith_ir::collections::UnionFind;
use tinsmith_mir::Units;

use super::problem::{Border, LiveBlock, NO_NODE, Problem};
use crate::assign::Allocator;
use crate::pieces::PieceId;
use crate::split::Remainder;
use crate::timeline::{BlockSpan, Span, Timeline};
use crate::webs::{SiteId, Web};

/// What leaving a block in the register saves if the block writes the value, in reloads: the store after the
/// definition, unless another path needs it anyway.
const AVOIDED_STORE_GAIN: f32 = 0.7;

/// The edge bundles of a function.
pub struct Bundles {
    /// The bundles at the top and at the bottom of each block.
    of_block: Vec<[u32; 2]>,
    /// The node of each bundle in the problem being built, and otherwise [`NO_NODE`].
    node_of: Vec<u32>,
    /// The bundle of each node in that problem.
    numbered: Vec<u32>,
}

impl Bundles {
    pub fn new(timeline: &Timeline) -> Self {
        let count = timeline.blocks.len();
        let mut sets = UnionFind::new(2 * count);
        for block in 0..count {
            for successor in timeline.successors(block) {
                sets.union(2 * block + 1, 2 * successor);
            }
        }
        let of_block = (0..count).map(|block| [0, 1].map(|end| sets.find(2 * block + end) as u32)).collect();
        Self { of_block, node_of: vec![NO_NODE; 2 * count], numbered: Vec::new() }
    }

    /// The node of `bundle`, which gets the next number if it has none.
    fn node(&mut self, bundle: u32) -> u32 {
        let node = &mut self.node_of[bundle as usize];
        if *node == NO_NODE {
            *node = self.numbered.len() as u32;
            self.numbered.push(bundle);
        }
        *node
    }

    /// Forgets the nodes of the problem that has been built, and returns how many it has.
    fn finish(&mut self) -> usize {
        let count = self.numbered.len();
        for bundle in self.numbered.drain(..) {
            self.node_of[bundle as usize] = NO_NODE;
        }
        count
    }
}

/// The part of a remainder that lies in one block.
struct Portion<'a> {
    block: usize,
    at: BlockSpan,
    /// The spans that touch the block. The first and the last may reach beyond it.
    spans: &'a [Span],
    sites: &'a [SiteId],
    /// Where `sites` lie among those of the remainder.
    site_range: Range<usize>,
}

impl Allocator<'_> {
    /// The problem of `rest`, which is what is left of `piece`.
    pub(super) fn describe(&self, piece: PieceId, rest: &Remainder, bundles: &mut Bundles) -> Problem {
        let web = &self.webs.webs[self.pieces[piece].web as usize];
        let candidates = self.candidates(piece);
        let reach = |span: &Span| self.timeline.block_at(span.to - 1) + 1 - self.timeline.block_at(span.from);
        let mut blocks = Vec::with_capacity(rest.spans.iter().map(reach).sum());
        self.for_each_portion(rest, |portion| {
            let (entry, exit) = self.borders(&portion, candidates, bundles);
            // A store can always go after the definitions instead, and a rematerialisable web needs none.
            let store_cost = if web.remat.is_some() {
                0.0
            } else {
                self.timeline.store_cost * portion.at.cost.min(web.definition_cost)
            };
            blocks.push(LiveBlock {
                block: portion.block,
                entry,
                exit,
                reload_cost: portion.at.cost,
                store_cost,
                entry_gain: self.entry_gain(&portion),
                exit_gain: self.exit_gain(&portion, web),
                sites: portion.site_range,
            });
        });
        Problem::new(blocks, bundles.finish())
    }

    /// Visits each block that `rest` touches, in order.
    fn for_each_portion(&self, rest: &Remainder, mut visit: impl FnMut(Portion<'_>)) {
        let (mut next_block, mut next_site) = (0, 0);
        for (index, span) in rest.spans.iter().enumerate() {
            for block in self.timeline.block_at(span.from).max(next_block)..=self.timeline.block_at(span.to - 1) {
                let at = self.timeline.blocks[block];
                let own_sites = rest.sites[next_site..].iter().take_while(|&&site| self.webs.site(site).at < at.end);
                let site_range = next_site..next_site + own_sites.count();
                let later_spans = rest.spans[index + 1..].iter().take_while(|later| later.from < at.end).count();
                let spans = &rest.spans[index..=index + later_spans];
                (next_block, next_site) = (block + 1, site_range.end);
                visit(Portion { block, at, spans, sites: &rest.sites[site_range.clone()], site_range });
            }
        }
        debug_assert_eq!(next_site, rest.sites.len(), "a site lies outside the spans");
    }

    /// The entry and the exit of a block, with those of `candidates` that are free there.
    fn borders(&self, portion: &Portion<'_>, candidates: Units, bundles: &mut Bundles) -> (Border, Border) {
        let Portion { block, at, spans, sites, .. } = *portion;
        let (first_span, last_span) = (spans[0], spans[spans.len() - 1]);
        let [top, bottom] = bundles.of_block[block];
        let entry_node = if first_span.from <= at.start { bundles.node(top) } else { NO_NODE };
        let exit_node = if last_span.to >= at.end { bundles.node(bottom) } else { NO_NODE };

        let free = |from, to| self.free_within(spans, Span { from, to }, candidates);
        let (entry_direct, exit_direct) = match sites.first().zip(sites.last()) {
            Some((&first, &last)) => {
                let (first, last) = (self.webs.site(first).span(), self.webs.site(last).span());
                (free(at.start, first.to), free(last.from.min(at.exit), at.end))
            }
            None => {
                let throughout = free(at.start, at.end);
                (throughout, throughout)
            }
        };
        let at_edge = |direct: Units, from, to| if direct == candidates { direct } else { free(from, to) };
        let entry_possible = at_edge(entry_direct, at.start, at.first());
        // No code can be inserted among the terminators to fill a register.
        let exit_possible = if last_span.from <= at.exit { at_edge(exit_direct, at.exit, at.end) } else { Units::NONE };
        (
            Border { node: entry_node, possible: entry_possible, direct: entry_direct },
            Border { node: exit_node, possible: exit_possible, direct: exit_direct },
        )
    }

    /// Arriving in a register saves a reload if the first site reads.
    fn entry_gain(&self, portion: &Portion<'_>) -> f32 {
        if portion.sites.first().is_some_and(|&site| self.webs.site(site).reads) { portion.at.cost } else { 0.0 }
    }

    /// Leaving in a register matters only to a block that writes the value.
    fn exit_gain(&self, portion: &Portion<'_>, web: &Web) -> f32 {
        if !portion.sites.iter().any(|&site| self.webs.site(site).writes) {
            0.0
        } else if web.remat.is_none() {
            AVOIDED_STORE_GAIN * portion.at.cost
        } else if portion.sites.len() == 1 {
            // The definition could be deleted, were it not for the register.
            -portion.at.cost
        } else {
            0.0
        }
    }
}
