//! Says in constant time that one instruction never runs after another.
//!
//! Instructions are numbered in reverse postorder. A path only gets to a lower number by edges that go backwards, so it
//! stays within the run of blocks that such edges span.

use cranelift_entity::SecondaryMap;
use tinsmith_ir::graph::Cfg;
use tinsmith_ir::{Block, Body, Module, Value};

use super::effects::calls_setjmp;

/// The blocks in reverse postorder, each with whether a backward edge spans it, as one does every block of a cycle.
pub fn spanned_blocks(cfg: &Cfg) -> impl Iterator<Item = (Block, bool)> {
    let mut end = None;
    cfg.reverse_postorder().iter().map(move |&block| {
        let sources = cfg.predecessors(block).iter().filter(|&&from| cfg.is_reachable(from));
        end = end.max(sources.map(|&from| cfg.rpo_index(from)).max());
        (block, end >= Some(cfg.rpo_index(block)))
    })
}

/// The default knows nothing, and neither does any timeline about an instruction that is added later.
#[derive(Default)]
pub struct Timeline {
    /// The number of each instruction, from 1, and the lowest that can follow it.
    times: SecondaryMap<Value, (u32, u32)>,
}

impl Timeline {
    pub fn new(module: &Module, body: &Body, cfg: &Cfg) -> Timeline {
        if calls_setjmp(module, body) {
            return Timeline::default();
        }
        let (mut times, mut now, mut span_start) = (tinsmith_ir::collections::sized(body.value_count()), 0, None);
        for (block, is_spanned) in spanned_blocks(cfg) {
            span_start = span_start.or(Some(now + 1)).filter(|_| is_spanned);
            for inst in body.insts(block) {
                now += 1;
                times[inst] = (now, span_start.unwrap_or(now));
            }
        }
        Timeline { times }
    }

    /// The lowest number that `inst` or anything after it has.
    pub fn earliest_from(&self, inst: Value) -> u32 {
        self.times[inst].1
    }

    /// Whether `inst` is known to have a number below `time`.
    pub fn is_before(&self, inst: Value, time: u32) -> bool {
        (1..time).contains(&self.times[inst].0)
    }
}
