//! The order in which [`BottomUp`](super::BottomUp) visits functions.

use cranelift_entity::SecondaryMap;
use tinsmith_ir::{Diagnostic, GlobalId, Module};

/// Groups the defined functions into waves, so that a function is in a later wave than each function that it refers
/// to, except along the edges that close a cycle. A depth-first search in source order picks those edges.
pub fn bottom_up_waves(module: &Module) -> Result<Vec<Vec<GlobalId>>, Diagnostic> {
    #[derive(Clone, Copy, Default)]
    enum State {
        #[default]
        New,
        Open,
        Placed(usize),
    }

    let mut callees = SecondaryMap::<GlobalId, Vec<GlobalId>>::new();
    for id in module.defined_functions() {
        let body = module.body(id)?;
        let mentioned =
            body.all_insts().flat_map(|inst| body.operands(inst)).filter_map(|&operand| body.as_global(operand));
        callees[id] = mentioned
            .filter(|&other| module[other].as_function().is_some() && !module[other].is_declaration())
            .collect();
    }

    let mut states = SecondaryMap::<GlobalId, State>::new();
    let mut waves: Vec<Vec<GlobalId>> = Vec::new();
    let mut stack = Vec::new();
    for root in module.defined_functions() {
        stack.push((root, false));
        while let Some((id, callees_done)) = stack.pop() {
            if callees_done {
                let after = |&callee: &GlobalId| if let State::Placed(wave) = states[callee] { wave + 1 } else { 0 };
                let wave = callees[id].iter().map(after).max().unwrap_or(0);
                states[id] = State::Placed(wave);
                waves.resize(waves.len().max(wave + 1), Vec::new());
                waves[wave].push(id);
            } else if matches!(states[id], State::New) {
                states[id] = State::Open;
                stack.push((id, true));
                stack.extend(callees[id].iter().rev().map(|&callee| (callee, false)));
            }
        }
    }
    Ok(waves)
}
