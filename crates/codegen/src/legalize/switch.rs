//! Switches, as a search tree over ranges, jump tables and bit tests.
//!
//! Neighbouring cases with one target become a range. Runs of ranges that are dense become a table, and runs that fit
//! in a word and have few targets become bit tests. What is left is searched by halves of its weight.

use tinsmith_ir::BinaryOp::{And, Shl, Sub};
use tinsmith_ir::IntPredicate::{Eq, Ne, Sge, Sle, Slt, Ule};
use tinsmith_ir::graph::Cfg;
use tinsmith_ir::model::Policies;
use tinsmith_ir::rules::Graph;
use tinsmith_ir::{self as ir, Block, sign_extend};
use tinsmith_mir::{Probability, SizeMode};

use super::values::Scalar;
use super::{Legalizer, Result};
use crate::lir::{Op, Ty};

/// The most entries in one table.
const LARGEST_TABLE: u64 = 1 << 12;
/// Runs longer than this are cut at a gap before the quadratic search for clusters.
const LONGEST_SEARCH: usize = 48;
/// This many clusters or fewer are tested in turn.
const LONGEST_CHAIN: usize = 3;
/// The blocks of up to this many cases fit in the cache, and keep the order of the source.
const MOST_UNSORTED: usize = 1 << 10;

/// The values from `low` to `high` go to `to`.
#[derive(Clone, Copy)]
struct Case {
    low: i64,
    high: i64,
    to: Block,
    weight: f32,
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Range,
    Table,
    BitTests,
}

/// Cases that are dispatched together.
#[derive(Clone, Copy)]
struct Cluster<'a> {
    method: Method,
    cases: &'a [Case],
    weight: f32,
}

/// The least and the greatest of some values.
type Bounds = (i64, i64);

fn bounds_of(cases: &[Case]) -> Bounds {
    (cases[0].low, cases[cases.len() - 1].high)
}

/// The distinct targets of `cases`, if there are at most three.
fn few_targets(cases: &[Case]) -> Option<Vec<Block>> {
    let mut targets = Vec::new();
    for case in cases {
        if !targets.contains(&case.to) {
            targets.push(case.to);
        }
        if targets.len() > 3 {
            return None;
        }
    }
    Some(targets)
}

/// The graph of `body`, with the targets of each huge switch in the order of their values.
///
/// Blocks are made in the order of this graph, and end up beside their leaves of the search tree. If the two orders
/// differ, every later pass misses the cache at every block.
pub fn graph_in_search_order(body: &ir::Body) -> Cfg {
    Cfg::new(body.block_count(), body.entry(), |block| {
        let (mut as_written, mut sorted) = (body.successors(block), Vec::new());
        if as_written.len() > MOST_UNSORTED
            && let ir::View::Switch { cases, targets, .. } = body.view(body.terminator(block))
        {
            sorted.extend(cases.iter().map(|&case| body.as_int(case)).zip(targets.iter().copied()));
            sorted.sort_unstable();
            as_written = &as_written[..as_written.len() - targets.len()];
        }
        as_written.iter().copied().chain(sorted.into_iter().map(|(_, target)| target))
    })
}

struct Switch {
    value: Scalar,
    default: Block,
    /// Whether a value that no case names is undefined behaviour.
    is_exhaustive: bool,
}

impl Legalizer<'_> {
    pub fn switch(
        &mut self,
        inst: ir::Value,
        value: ir::Value,
        default: Block,
        keys: &[ir::Value],
        targets: &[Block],
    ) -> Result<()> {
        let value = self.scalar(value)?;
        // No mark guards the targets of a table, so where branches are protected, its index is always checked.
        let is_exhaustive =
            self.body.insts(default).next().is_some_and(|first| matches!(self.body.op(first), ir::Op::Unreachable))
                && !self.module.function(self.id).attributes.is_on("branch-target-enforcement");
        let lowered_default = self.edge_to(default);
        if value.width > 64 {
            for (index, (&key, &to)) in keys.iter().zip(targets).enumerate() {
                if is_exhaustive && index + 1 == keys.len() {
                    let to = self.edge_to(to);
                    self.lir.jump(to);
                    return Ok(());
                }
                let (key, to, next) = (self.scalar(key)?, self.edge_to(to), self.lir.new_block());
                let matches = self.compare(Eq, &value, &key);
                self.lir.branch(matches, to, next, None);
                self.lir.start_block(next);
            }
            self.lir.jump(lowered_default);
            return Ok(());
        }
        // A value that fills its parts is ordered as signed, which keeps -1 beside 0. A narrower one is not negative.
        let width = self.part_bits(&value) * value.parts.len() as u32;
        let value = self.resize(&value, width, false);
        let weights = self.module.branch_weights(self.body, inst).filter(|weights| weights.len() == keys.len() + 1);
        let weight = |index: usize| weights.as_ref().map_or(1.0, |weights| weights[index] as f32 + 0.01);
        let mut cases = Vec::with_capacity(keys.len());
        for (index, (&key, &to)) in keys.iter().zip(targets).enumerate().filter(|(_, (_, to))| **to != default) {
            let key = sign_extend(self.body.as_int(key).unwrap_or(0), width);
            cases.push(Case { low: key, high: key, to: self.edge_to(to), weight: weight(index + 1) });
        }
        cases.sort_unstable_by_key(|case| case.low);
        cases.dedup_by(|next, kept| {
            let joins = next.to == kept.to && (is_exhaustive || kept.high + 1 == next.low);
            if joins {
                (kept.high, kept.weight) = (next.high, kept.weight + next.weight);
            }
            joins
        });

        let mut clusters = Vec::new();
        self.find_clusters(&cases, &mut clusters);
        let bounds =
            if value.parts.len() == 1 { self.lir.known(value.low()).signed_range() } else { (i64::MIN, i64::MAX) };
        let switch = Switch { value, default: lowered_default, is_exhaustive };
        self.search(&switch, &clusters, bounds, if is_exhaustive { 0.0 } else { weight(0) });
        Ok(())
    }

    fn method_for(&self, cases: &[Case]) -> Option<Method> {
        let (low, high) = bounds_of(cases);
        let span = high.abs_diff(low);
        if span >= LARGEST_TABLE {
            return None;
        }
        let comparisons = cases.iter().map(|case| 1 + usize::from(case.low != case.high)).sum::<usize>();
        if span < self.capabilities.word.bits().into()
            && few_targets(cases)
                .is_some_and(|targets| comparisons >= [3, 5, 6][targets.len() - 1] + usize::from(!self.wants_speed()))
        {
            return Some(Method::BitTests);
        }
        // An entry is a byte or two, against four to six for a comparison and its branch.
        let entries_per_comparison = if self.size_mode == SizeMode::Speed { 10 } else { 3 };
        (self.capabilities.jump_tables && cases.len() >= 4 && span < entries_per_comparison * comparisons as u64)
            .then_some(Method::Table)
    }

    fn find_clusters<'c>(&self, mut cases: &'c [Case], clusters: &mut Vec<Cluster<'c>>) {
        if cases.len() > LONGEST_SEARCH && self.method_for(cases).is_none() {
            let gap = |&index: &usize| cases[index].low.abs_diff(cases[index - 1].high);
            let middle = (cases.len() / 4..3 * cases.len() / 4).max_by_key(gap).unwrap_or(1);
            self.find_clusters(&cases[..middle], clusters);
            return self.find_clusters(&cases[middle..], clusters);
        }
        while !cases.is_empty() {
            let longest = (2..=cases.len()).rev().find_map(|count| Some((self.method_for(&cases[..count])?, count)));
            let (method, count) = longest.unwrap_or((Method::Range, 1));
            clusters.push(Cluster {
                method,
                cases: &cases[..count],
                weight: cases[..count].iter().map(|case| case.weight).sum(),
            });
            cases = &cases[count..];
        }
    }

    /// Dispatches a value that lies within `bounds`. `missing` is the weight of those that no cluster takes.
    fn search(&mut self, switch: &Switch, clusters: &[Cluster<'_>], mut bounds: Bounds, missing: f32) {
        let mut total = missing + clusters.iter().map(|cluster| cluster.weight).sum::<f32>();
        let longest_chain = if self.size_mode == SizeMode::Smallest { 4 * LONGEST_CHAIN } else { LONGEST_CHAIN };
        if clusters.len() > longest_chain {
            // The cut follows the weights, but stays in the middle half so that the depth is logarithmic.
            let (mut middle, mut left) = (0, 0.0);
            while middle < (clusters.len() / 4).max(1)
                || (middle < 3 * clusters.len() / 4 && 2.0 * left + clusters[middle].weight < total - missing)
            {
                left += clusters[middle].weight;
                middle += 1;
            }
            let (pivot, below, above) = (clusters[middle].cases[0].low, self.lir.new_block(), self.lir.new_block());
            let is_below = self.compare_constant(Slt, &switch.value, pivot);
            self.lir.branch(is_below, below, above, Some(Probability::new((left + missing / 2.0) / total)));
            self.lir.start_block(below);
            self.search(switch, &clusters[..middle], (bounds.0, pivot.saturating_sub(1)), missing / 2.0);
            self.lir.start_block(above);
            return self.search(switch, &clusters[middle..], (pivot, bounds.1), missing / 2.0);
        }
        let mut order = clusters.to_vec();
        order.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        for (index, cluster) in order.iter().enumerate() {
            let (low, high) = bounds_of(cluster.cases);
            if switch.is_exhaustive && index + 1 == order.len() {
                bounds = (low, high);
            }
            let next = self.lir.new_block();
            let takes_range = self.dispatch(switch, cluster, bounds, next, Probability::new(cluster.weight / total));
            self.lir.start_block(next);
            total -= cluster.weight;
            if takes_range && low <= bounds.0 {
                bounds.0 = bounds.0.max(high.saturating_add(1));
            } else if takes_range && high >= bounds.1 {
                bounds.1 = bounds.1.min(low - 1);
            }
        }
        self.lir.jump(switch.default);
    }

    /// Handles the cases of `cluster`, and sends what is outside its range to `next`. Returns false if the values in the
    /// gaps between its cases go there too.
    fn dispatch(
        &mut self,
        switch: &Switch,
        cluster: &Cluster<'_>,
        bounds: Bounds,
        next: Block,
        taken: Probability,
    ) -> bool {
        let (mut low, high) = bounds_of(cluster.cases);
        let word = self.capabilities.word;
        // Starting from zero saves the subtraction, but only if nothing below is for a later cluster.
        let from_zero = match cluster.method {
            Method::Range => false,
            Method::Table => low <= 2,
            Method::BitTests => high < word.bits().into(),
        };
        let misses_go_on = from_zero && low > 0 && bounds.0 < low;
        if from_zero {
            low = low.min(0);
        }
        let otherwise = if misses_go_on { next } else { switch.default };
        let index = self.arithmetic_constant(Sub, &switch.value, low);
        let is_inside = match (low <= bounds.0, high >= bounds.1) {
            (true, true) => self.lir.literal(self.capabilities.narrow, 1),
            _ if low == high => self.compare_constant(Eq, &switch.value, low),
            (true, false) if cluster.method == Method::Range => self.compare_constant(Sle, &switch.value, high),
            (false, true) if cluster.method == Method::Range => self.compare_constant(Sge, &switch.value, low),
            // A test of the difference would not bound the value itself.
            _ if cluster.method == Method::Range
                && low != 0
                && self.capabilities.requires(Policies::TEST_USED_VALUES) =>
            {
                let (reaches, second) = (self.compare_constant(Sge, &switch.value, low), self.lir.new_block());
                self.lir.branch(reaches, second, next, None);
                self.lir.start_block(second);
                self.compare_constant(Sle, &switch.value, high)
            }
            _ => self.compare_constant(Ule, &index, high.wrapping_sub(low)),
        };
        if cluster.method == Method::Range {
            self.lir.branch(is_inside, cluster.cases[0].to, next, Some(taken));
            return true;
        }
        let inside = self.lir.new_block();
        self.lir.branch(is_inside, inside, next, Some(taken));
        self.lir.start_block(inside);
        let index = self.resize(&index, word.bits(), false).low();
        let entries =
            cluster.cases.iter().flat_map(|case| (case.low..=case.high).map(|key| ((key - low) as usize, case.to)));
        if cluster.method == Method::Table {
            let mut table = vec![otherwise; (high - low) as usize + 1];
            entries.for_each(|(position, to)| table[position] = to);
            let table = self.lir.machine.tables.push(table);
            self.lir.append(Op::Table(table), Ty::None, &[index]);
            return !misses_go_on;
        }
        let one = self.lir.literal(word, 1);
        let bit = self.lir.binary(Shl, one, index);
        let mut targets = few_targets(cluster.cases).unwrap_or_default();
        // The last target of an exhaustive switch takes what is left, so that no path leads to the default.
        let otherwise = targets.pop_if(|_| switch.is_exhaustive && !misses_go_on).unwrap_or(otherwise);
        for target in targets {
            let mask =
                entries.clone().filter(|&(_, to)| to == target).fold(0, |mask, (position, _)| mask | 1 << position);
            let (masked, next) = (self.lir.binary_constant(And, bit, mask), self.lir.new_block());
            let hits = self.lir.compare_constant(Ne, masked, 0);
            self.lir.branch(hits, target, next, Some(Probability::EVEN));
            self.lir.start_block(next);
        }
        self.lir.jump(otherwise);
        !misses_go_on
    }
}
