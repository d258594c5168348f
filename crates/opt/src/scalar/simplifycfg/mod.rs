//! `simplifycfg`: removes, merges and flattens blocks.
//!
//! Blocks are visited in reverse postorder, each until no rule applies, and the whole function again while anything
//! changes. Unreachable blocks go between rounds.

mod blocks;
mod branches;
mod common;
mod latches;
mod pads;
mod switches;

use cranelift_entity::EntitySet;
use tinsmith_ir::graph::Cfg;
use tinsmith_ir::model::Capabilities;
use tinsmith_ir::{Block, Body, Module};
use tinsmith_pass::ir::{FunctionLevel, FunctionUnit, Parameters};
use tinsmith_pass::{Pass, PassResult, PipelineError, Preserved, Run};

use crate::analysis::settled::unless_settled;
use crate::edit::edges::{Edges, loop_headers, remove_unreachable};
use latches::Latches;

/// Nested diamonds flatten one level per round at worst, and deep nests are not worth flattening.
const ROUND_LIMIT: usize = 8;

/// The `simplifycfg` pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SimplifyCfg {
    /// How many instructions, besides the comparison, may be speculated to fold a branch into its predecessor's.
    pub bonus_inst_threshold: u32,
    /// Whether instructions that start every successor of a branch move before it.
    pub hoist_common_insts: bool,
    /// Whether instructions that end several predecessors of a block move after them.
    pub sink_common_insts: bool,
    /// Whether short conditional blocks become `select`s.
    pub speculate_blocks: bool,
    /// Whether to keep empty blocks that give a loop one way in or one way back.
    pub keep_loops: bool,
}

impl Default for SimplifyCfg {
    fn default() -> Self {
        SimplifyCfg {
            bonus_inst_threshold: 1,
            hoist_common_insts: false,
            sink_common_insts: false,
            speculate_blocks: true,
            keep_loops: true,
        }
    }
}

impl SimplifyCfg {
    pub(crate) fn parse(parameters: &mut Parameters<'_>) -> Result<Self, PipelineError> {
        let default = SimplifyCfg::default();
        Ok(SimplifyCfg {
            bonus_inst_threshold: parameters.value("bonus-inst-threshold")?.unwrap_or(default.bonus_inst_threshold),
            hoist_common_insts: parameters.flag("hoist-common-insts").unwrap_or(default.hoist_common_insts),
            sink_common_insts: parameters.flag("sink-common-insts").unwrap_or(default.sink_common_insts),
            speculate_blocks: parameters.flag("speculate-blocks").unwrap_or(default.speculate_blocks),
            keep_loops: parameters.flag("keep-loops").unwrap_or(default.keep_loops),
        })
    }
}

struct Simplifier<'a> {
    module: &'a Module,
    body: &'a mut Body,
    options: SimplifyCfg,
    capabilities: &'a Capabilities,
    /// What a branch costs beyond an instruction, where that matters.
    branch_cost: u32,
    edges: Edges,
    /// The targets of backward edges at the start of the round.
    loop_headers: EntitySet<Block>,
    latches: Latches<'a>,
    /// The blocks whose address is taken, which must stay.
    labelled: EntitySet<Block>,
    /// The latest pad of this round to have each hash.
    pads: rustc_hash::FxHashMap<u64, Block>,
}

impl Pass<FunctionLevel> for SimplifyCfg {
    fn name(&self) -> &str {
        "simplifycfg"
    }

    fn text(&self) -> String {
        let default = SimplifyCfg::default();
        let parameters = [
            (
                self.bonus_inst_threshold != default.bonus_inst_threshold,
                format!("bonus-inst-threshold={}", self.bonus_inst_threshold),
            ),
            (self.hoist_common_insts, "hoist-common-insts".to_owned()),
            (self.sink_common_insts, "sink-common-insts".to_owned()),
            (!self.speculate_blocks, "no-speculate-blocks".to_owned()),
            (!self.keep_loops, "no-keep-loops".to_owned()),
        ];
        let chosen: Vec<String> =
            parameters.into_iter().filter_map(|(differs, text)| differs.then_some(text)).collect();
        if chosen.is_empty() { self.name().to_owned() } else { format!("{}<{}>", self.name(), chosen.join(";")) }
    }

    fn run(&self, unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
        /// The default options, and those with `hoist-common-insts`.
        const PLAIN: &str = "simplifycfg";
        const HOISTING: &str = "simplifycfg<hoist-common-insts>";

        let default = SimplifyCfg::default();
        let hoisting = SimplifyCfg { hoist_common_insts: true, ..default };
        // A run with more rules also leaves nothing for one with fewer.
        let includes_hoisting = SimplifyCfg { sink_common_insts: false, keep_loops: true, ..*self } == hoisting;
        let (name, exhausted): (_, &[_]) = match *self {
            options if options == default => (Some(PLAIN), &[PLAIN]),
            options if includes_hoisting => ((options == hoisting).then_some(HOISTING), &[PLAIN, HOISTING]),
            _ => (None, &[]),
        };
        unless_settled(unit, name, exhausted, |unit| Ok(self.simplify(unit, run)))
    }
}

impl SimplifyCfg {
    fn simplify(self, unit: &mut FunctionUnit<'_>, run: &Run) -> Preserved {
        let branch_cost =
            if unit.function().optimizes_for_size() { 0 } else { unit.capabilities.costs.taken_branch.into() };
        let mut changes = 0;
        for round in 0..ROUND_LIMIT {
            let cfg = unit.analyses.cfg(unit.body);
            let made = remove_unreachable(unit.module, unit.body, &cfg)
                + self.round(unit.module, unit.body, (unit.capabilities, branch_cost), &cfg, round == 0);
            if made == 0 {
                break;
            }
            changes += made;
            unit.analyses.invalidate(&Preserved::NONE);
        }
        if changes > 0 && unit.body.is_sparse() {
            unit.body.compact();
            unit.analyses.invalidate(&Preserved::NONE);
        }
        run.count(self.name(), "simplifications", changes);
        // Whatever is cached now is of the final graph.
        Preserved::NONE.and::<Cfg>().if_changed(changes > 0)
    }

    /// Goes over `body`, whose uses are tracked, once and outside any pipeline. Returns whether it changed.
    pub fn run_once(self, module: &Module, body: &mut Body) -> bool {
        let cfg = body.cfg();
        remove_unreachable(module, body, &cfg) + self.round(module, body, (&Capabilities::GENERIC, 0), &cfg, true) > 0
    }

    fn round(
        self,
        module: &Module,
        body: &mut Body,
        (capabilities, branch_cost): (&Capabilities, u32),
        cfg: &Cfg,
        is_first: bool,
    ) -> usize {
        let (loop_headers, mut labelled) = (loop_headers(cfg), EntitySet::new());
        labelled.extend(body.labels().iter().copied());
        let mut simplifier = Simplifier {
            module,
            edges: Edges::new(body),
            latches: Latches::new(module, body, cfg),
            body,
            options: self,
            capabilities,
            branch_cost,
            loop_headers,
            labelled,
            pads: Default::default(),
        };
        let mut changes =
            cfg.reverse_postorder().iter().filter(|&&block| is_first && simplifier.cut_at_dead_end(block)).count();
        for &block in cfg.reverse_postorder() {
            while simplifier.body.contains_block(block) && simplifier.simplify(block).is_some() {
                changes += 1;
            }
        }
        if changes > 0 {
            simplifier.latches.restore(simplifier.body);
        }
        changes
    }
}

impl Simplifier<'_> {
    /// Applies one rule to `block`, if any applies.
    fn simplify(&mut self, block: Block) -> Option<()> {
        use tinsmith_ir::Op;
        if block != self.body.entry() && self.edges.predecessors(block).iter().all(|&from| from == block) {
            return (!self.labelled.contains(block)).then(|| self.edges.remove_block(self.module, self.body, block));
        }
        self.fold_terminator(block).or_else(|| self.simplify_pad(block)).or_else(|| self.sink_common(block)).or_else(
            || match self.body.op(self.body.terminator(block)) {
                Op::Jump(_) => self.absorb_successor(block).or_else(|| self.bypass(block)),
                Op::Branch(_) => self
                    .hoist_common(block)
                    .or_else(|| self.merge_into_switch(block))
                    .or_else(|| self.flatten(block))
                    .or_else(|| self.fold_into_predecessor(block))
                    .or_else(|| self.form_switch(block)),
                Op::Switch(_) => self
                    .prune_switch(block)
                    .or_else(|| self.hoist_common(block))
                    .or_else(|| self.merge_into_switch(block)),
                _ => None,
            },
        )
    }
}
