//! The order in which adaptors visit functions.

use cranelift_entity::{EntityRef, SecondaryMap};
use tinsmith_ir::{Body, Diagnostic, GlobalId, Module, Op, Use};

/// How many steps of address arithmetic are followed from a variable.
const DEEPEST_ADDRESS: u32 = 6;

/// A function in a table is waited for if it is in one of the first so many waves.
const METHOD_WAVES: usize = 4;

pub struct Schedule {
    pub waves: Vec<Vec<GlobalId>>,
    /// How often each global is referred to; empty if that was not counted.
    pub references: Vec<u32>,
    /// Whether each global is a private variable whose address goes nowhere; empty likewise.
    pub confined: Vec<bool>,
    /// As [`FunctionUnit::chain_length`](super::FunctionUnit::chain_length); empty likewise.
    pub chain_lengths: Vec<u32>,
}

impl Schedule {
    pub fn flat(module: &Module) -> Schedule {
        Schedule {
            waves: vec![module.defined_functions().collect()],
            references: Vec::new(),
            confined: Vec::new(),
            chain_lengths: Vec::new(),
        }
    }

    pub fn bottom_up(module: &Module) -> Result<Schedule, Diagnostic> {
        let mut references = vec![0; module.global_count()];
        let mut callees = SecondaryMap::<GlobalId, Vec<GlobalId>>::new();
        let mut tables = SecondaryMap::<GlobalId, Vec<GlobalId>>::new();
        let mut confined = vec![false; module.global_count()];
        for (id, global) in module.globals() {
            // A linker gives out the bounds of a named section, which reach whatever is in it.
            confined[id.as_u32() as usize] =
                global.linkage.is_local() && global.as_variable().is_some() && !global.is_placed();
        }
        for (id, _) in module.globals() {
            module.visit_references(id, |other, site| {
                let is_confined = &mut confined[other.as_u32() as usize];
                *is_confined =
                    *is_confined && site.is_some_and(|(body, site)| only_accesses(body, site, DEEPEST_ADDRESS));
                references[other.as_u32() as usize] += 1;
                tables[id].extend(module[other].as_variable().is_some_and(|it| it.constant).then_some(other));
                callees[id].extend(
                    (module[other].as_function().is_some() && !module[other].is_declaration()).then_some(other),
                );
            })?;
        }
        let (waves, mut chain_lengths) =
            (after_methods(waves(module, &callees), &callees, &tables), vec![0; module.global_count()]);
        for &id in waves.iter().flatten().filter(|&&id| references[id.index()] == 1 && module[id].linkage.is_local()) {
            chain_lengths[id.index()] =
                1 + callees[id].iter().map(|callee| chain_lengths[callee.index()]).max().unwrap_or(0);
        }
        Ok(Schedule { waves, references, confined, chain_lengths })
    }
}

/// Delays each function until after the simpler of those in the constant `tables` that it refers to, since a call
/// through a table may yet become direct. What came after a callee in `waves` still does.
fn after_methods(
    waves: Vec<Vec<GlobalId>>,
    callees: &SecondaryMap<GlobalId, Vec<GlobalId>>,
    tables: &SecondaryMap<GlobalId, Vec<GlobalId>>,
) -> Vec<Vec<GlobalId>> {
    // Each is one more than the number of a wave, or zero for none.
    let [mut before, mut after, mut awaited] = [(); 3].map(|()| SecondaryMap::<GlobalId, usize>::new());
    waves.iter().zip(1..).for_each(|(wave, end)| wave.iter().for_each(|&id| before[id] = end));
    for (table, methods) in callees.iter() {
        awaited[table] = methods.iter().map(|&it| before[it]).filter(|&end| end <= METHOD_WAVES).max().unwrap_or(0);
    }
    let mut delayed: Vec<Vec<GlobalId>> = Vec::new();
    for id in waves.into_iter().flatten() {
        let calls = callees[id].iter().filter(|&&callee| before[callee] < before[id]).map(|&callee| after[callee]);
        let wave = calls.chain(tables[id].iter().map(|&table| awaited[table])).max().unwrap_or(0);
        after[id] = wave + 1;
        delayed.resize(delayed.len().max(wave + 1), Vec::new());
        delayed[wave].push(id);
    }
    delayed
}

/// Whether the pointer at `site` serves only as the address of loads and stores.
fn only_accesses(body: &Body, site: Use, depth: u32) -> bool {
    match (body.op(site.user), site.index) {
        (Op::Load(access), 0) | (Op::Store(access), 1) => !access.volatile,
        (Op::Gep(_), 0) => {
            depth > 0 && body.tracks_uses() && body.uses(site.user).all(|site| only_accesses(body, site, depth - 1))
        }
        _ => false,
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
