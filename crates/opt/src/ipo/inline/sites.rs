//! How often the calls of a function run, which says how much their time is worth.

use tinsmith_ir::profile::{Heat, Thresholds};
use tinsmith_ir::{MetadataKind, Value};
use tinsmith_pass::ir::FunctionUnit;

/// Without counts, a call is cold if it runs this seldom in a call of its function, as after `__builtin_expect`.
const SELDOM: f32 = 1.0 / 500.0;

/// The heat of each of `calls`. Only counts or weights make one hot or cold.
pub fn heat_of(unit: &mut FunctionUnit<'_>, calls: &[Value]) -> Vec<Heat> {
    let (module, body) = (unit.module, &*unit.body);
    let counted = module.entry_count(unit.id).map(|count| (count as f32, Thresholds::of(module)));
    let has_weights =
        || body.blocks().any(|block| body.attachment(body.terminator(block), MetadataKind::PROF).is_some());
    if calls.is_empty() || (counted.is_none() && !has_weights()) {
        return vec![Heat::Ordinary; calls.len()];
    }
    let frequencies = module.block_frequencies(body, &unit.analyses.cfg(body), &unit.analyses.loops(body));
    let heat = |&call: &Value| match (counted, body.block_of(call).map_or(1.0, |block| frequencies[block])) {
        (Some((count, thresholds)), frequency) => thresholds.heat(count * frequency),
        (None, ..SELDOM) => Heat::Cold,
        _ => Heat::Ordinary,
    };
    calls.iter().map(heat).collect()
}
