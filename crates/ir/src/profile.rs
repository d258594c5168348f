//! What entry counts and branch weights say about which code is hot and which is cold.
//!
//! Inlining copies branch weights unchanged, so only their ratios count: a block's count is the entry count of its function
//! times its frequency.

use cranelift_entity::SecondaryMap;

use crate::graph::{Cfg, DominatorTree, LoopForest, frequencies};
use crate::{Attr, Block, Body, Diagnostic, GlobalId, Metadata, Module, Op};

/// Hot code makes up this many millionths of all that was counted, and cold code is outside the second share.
const HOT_SHARE: u64 = 990_000;
const COLD_SHARE: u64 = 999_999;
/// What is hot in a module that has entry counts, but no summary of the whole program's.
const HOT_WITHOUT_SUMMARY: u64 = 1000;
/// Guesses for an edge without a weight, beside 1 for any other.
const LEAVES_LOOP: f32 = 1.0 / 8.0;
const TO_DEAD_END: f32 = 1.0 / 1024.0;
const MOST_ITERATIONS: f32 = 1e6;

/// How much it matters that some code is fast.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Heat {
    /// It hardly ever runs.
    Cold,
    /// Neither of the others, or nothing is known.
    #[default]
    Ordinary,
    /// The program spends its time there.
    Hot,
}

/// The counts that divide a module's code by [`Heat`].
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    least_hot: u64,
    /// `None` if the profile covers only a part of the program, so that a low count says nothing.
    greatest_cold: Option<u64>,
}

impl Thresholds {
    /// From the module flag `ProfileSummary`.
    pub fn of(module: &Module) -> Thresholds {
        fn operands<'a>(module: &'a Module, node: &'a Metadata) -> Option<&'a [Metadata]> {
            match node {
                Metadata::Inline(node) => Some(&node.operands),
                _ => Some(&module.metadata(node.as_node()?).ok()?.operands),
            }
        }
        let items = |node| operands(module, node).into_iter().flatten().filter_map(|item| operands(module, item));
        let field = |name| {
            items(module.flag("ProfileSummary")?).find(|it| it.first().and_then(Metadata::as_str) == Some(name))?.get(1)
        };
        let least_count = |share| {
            let covers = |row: &&[Metadata]| row.first().and_then(Metadata::as_int) >= Some(share);
            items(field("DetailedSummary")?).find(covers)?.get(1)?.as_int()
        };
        let is_partial = field("IsPartialProfile").and_then(Metadata::as_int).is_some_and(|flag| flag != 0);
        let least_hot = least_count(HOT_SHARE).unwrap_or(HOT_WITHOUT_SUMMARY).max(1);
        let greatest_cold = least_count(COLD_SHARE).unwrap_or(0).min(least_hot - 1);
        Thresholds { least_hot, greatest_cold: (!is_partial).then_some(greatest_cold) }
    }

    /// The heat of code that ran `count` times.
    pub fn heat(self, count: f32) -> Heat {
        match count.round() as u64 {
            count if count >= self.least_hot => Heat::Hot,
            count if Some(count) <= self.greatest_cold => Heat::Cold,
            _ => Heat::Ordinary,
        }
    }
}

impl Module {
    /// How often a profile saw the function `id` called.
    pub fn entry_count(&self, id: GlobalId) -> Option<u64> {
        let [tag, count, ..] = self.attached_to_global(id, "prof")? else { return None };
        count.as_int().filter(|&count| count != u64::MAX && tag.as_str() == Some("function_entry_count"))
    }

    /// How often each block of `body` runs in one call, by its branch weights. A branch without any tends to stay in its loop.
    pub fn block_frequencies(&self, body: &Body, cfg: &Cfg, loops: &LoopForest) -> SecondaryMap<Block, f32> {
        let mut given = SecondaryMap::<Block, Option<Vec<u32>>>::new();
        for &block in cfg.reverse_postorder() {
            if let Some(weights) = self.branch_weights(body, body.terminator(block)) {
                given[block] = Some(weights).filter(|weights| weights.iter().any(|&weight| weight > 0));
            }
        }
        frequencies(cfg, loops, MOST_ITERATIONS, |block, index| match (&given[block], cfg.successors(block)[index]) {
            (Some(weights), _) => weights[index] as f32,
            (_, to) if matches!(body.op(body.terminator(to)), Op::Unreachable) => TO_DEAD_END,
            (_, to) if loops.innermost(block).is_some_and(|own| !loops.contains(own, to)) => LEAVES_LOOP,
            _ => 1.0,
        })
    }

    /// Makes each function that has an entry count `hot`, or `cold` and `optsize`, if its busiest block is so. Returns
    /// whether any was marked.
    pub fn mark_heat(&mut self) -> Result<bool, Diagnostic> {
        let is_open = |&id: &GlobalId| {
            [Attr::Hot, Attr::OptNone, Attr::OptDebug].iter().all(|&attr| !self.function(id).attributes.has(attr))
        };
        let counted: Vec<_> = self
            .defined_functions()
            .filter_map(|id| Some((id, self.entry_count(id)?)))
            .filter(|it| is_open(&it.0))
            .collect();
        let (thresholds, mut is_marked) = (Thresholds::of(self), false);
        for (id, count) in counted {
            let body = self.body(id)?;
            let cfg = body.cfg();
            let frequencies = self.block_frequencies(&body, &cfg, &LoopForest::new(&cfg, &DominatorTree::new(&cfg)));
            let marks: &[Attr] = match thresholds.heat(count as f32 * frequencies.values().copied().fold(1.0, f32::max))
            {
                Heat::Cold => &[Attr::Cold, Attr::OptSize],
                // The source's own word stands.
                Heat::Hot if !self.function(id).attributes.has(Attr::Cold) => &[Attr::Hot],
                _ => &[],
            };
            marks.iter().for_each(|&mark| self.function_mut(id).attributes.insert(mark));
            is_marked |= !marks.is_empty();
        }
        Ok(is_marked)
    }

    /// What follows `.text.` in the name of the section for the function `id`, if it is set apart from the rest.
    pub fn section_prefix(&self, id: GlobalId) -> Option<&str> {
        let attributes = &self[id].as_function()?.attributes;
        match self.attached_to_global(id, "section_prefix") {
            Some([_, prefix]) => prefix.as_str(),
            _ if attributes.has(Attr::Hot) => Some("hot"),
            _ => attributes.has(Attr::Cold).then_some("unlikely"),
        }
    }
}
