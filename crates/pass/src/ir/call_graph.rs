//! The order in which adaptors visit functions.

use cranelift_entity::SecondaryMap;
use tinsmith_ir::{Diagnostic, GlobalId, Module};

pub struct Schedule {
    pub waves: Vec<Vec<GlobalId>>,
    /// How often each global is referred to; empty if that was not counted.
    pub references: Vec<u32>,
}

impl Schedule {
    pub fn flat(module: &Module) -> Schedule {
        Schedule { waves: vec![module.defined_functions().collect()], references: Vec::new() }
    }

    pub fn bottom_up(module: &Module) -> Result<Schedule, Diagnostic> {
        let mut references = vec![0; module.global_count()];
        let mut callees = SecondaryMap::<GlobalId, Vec<GlobalId>>::new();
        for (id, _) in module.globals() {
            module.visit_references(id, |other, _| {
                references[other.as_u32() as usize] += 1;
                callees[id].extend(
                    (module[other].as_function().is_some() && !module[other].is_declaration()).then_some(other),
                );
            })?;
        }
        Ok(Schedule { waves: waves(module, &callees), references })
    }
}

/// Groups the defined functions into waves, so that a function is in a later wave than each function that it refers
/// to, except along the edges that close a cycle. A depth-first search in source order picks those edges.
fn waves(module: &Module, callees: &SecondaryMap<GlobalId, Vec<GlobalId>>) -> Vec<Vec<GlobalId>> {
    #[derive(Clone, Copy, Default)]
    enum State {
        #[default]
        New,
        Open,
        Placed(usize),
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
    waves
}
