//! `run-constructors`: does at compile time what `llvm.global_ctors` would do first, and makes that initial values.
//!
//! Constructors are taken in the order in which they run, each as a whole or else call by call. The first step whose
//! effect is unknown ends the pass, since it may see or change anything. A step that would move more bytes from `.bss`
//! to `.data` than its code takes stays, and so do later ones that share a variable with it.

mod evaluator;
mod image;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use tinsmith_ir::{
    Body, Builder, Constant, ConstantKind, Diagnostic, Global, GlobalId, GlobalKind, Module, Op, Type, Value,
};
use tinsmith_pass::ir::ModuleUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::is_changeable;
use crate::analysis::linkage::is_interposable;
use evaluator::{Effects, Evaluator, Rules};

/// How many instructions are run for one module.
const FUEL: usize = 100_000;
/// About what a store or a call takes in code, with its operands.
const BYTES_PER_EFFECT: u64 = 8;
/// The data that a constructor may add beyond the code that it saves, unless it is compiled for size.
const SPARE_BYTES: u64 = 64;
/// A constructor's own entry and return, and its place in `.init_array`.
const CONSTRUCTOR_BYTES: u64 = 16;

pub fn run(unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
    let Some((list, entries)) = entries(unit.module) else { return Ok(Preserved::ALL) };
    let mut order: Vec<(u64, usize, Option<GlobalId>)> =
        entries.iter().enumerate().map(|(index, entry)| describe(unit.module, index, entry)).collect();
    order.sort_unstable();
    let constructors: Vec<GlobalId> = order.iter().map_while(|entry| entry.2).collect();
    let Some(&first) = constructors.first() else { return Ok(Preserved::ALL) };
    let rules = Rules {
        is_private: private_globals(unit.module, list, &constructors)?,
        is_off_limits: FxHashSet::default(),
        allows_addresses: unit.capabilities(first).address_tables,
        fuel: FUEL,
    };
    let (mut runner, mut is_done) = (Runner { module: unit.module, rules, steps: 0 }, vec![false; entries.len()]);
    for (&(_, index, _), &constructor) in order.iter().zip(&constructors) {
        let Some(is_idle) = runner.run_constructor(constructor)? else { break };
        is_done[index] = is_idle;
    }
    let steps = runner.steps;
    let left: Vec<Constant> = entries.into_iter().zip(&is_done).filter(|it| !it.1).map(|it| it.0).collect();
    match left.first() {
        None => unit.module.remove_global(list),
        Some(entry) => {
            let ty = unit.module.types.array(entry.ty, left.len() as u64);
            initialise(unit.module, list, Constant { ty, kind: ConstantKind::Aggregate(left.into()) });
        }
    }
    run.count("run-constructors", "initialisers run", steps);
    Ok(Preserved::NONE.if_changed(steps > 0))
}

fn entries(module: &Module) -> Option<(GlobalId, Vec<Constant>)> {
    let list = module.find("llvm.global_ctors")?;
    let ConstantKind::Aggregate(entries) = &module[list].as_variable()?.initializer.as_ref()?.kind else { return None };
    Some((list, entries.to_vec()))
}

/// The priority of an entry, its `index`, and its function if that is sure to run as it is here.
fn describe(module: &Module, index: usize, entry: &Constant) -> (u64, usize, Option<GlobalId>) {
    let address = |field| entry.member(&module.types, field)?.as_address(&module.types);
    let function = address(1).and_then(|address| address.0).filter(|&id| {
        module[id].as_function().is_some()
            && is_changeable(module, id)
            && module[id].is_emitted()
            && module[id].comdat.is_none()
            && module[id].value_type == module.types.function(Type::VOID, &[], false)
            && !is_interposable(module, id)
            && address(2).is_none_or(|key| key.0.is_none())
    });
    (entry.member(&module.types, 0).and_then(|priority| priority.as_int()).unwrap_or(0), index, function)
}

/// The local globals that only the `constructors` can change or call. Start-up code, or a constructor of another module,
/// may get at any other first. A constructor that anything else mentions is not among them.
fn private_globals(
    module: &Module,
    list: GlobalId,
    constructors: &[GlobalId],
) -> Result<FxHashSet<GlobalId>, Diagnostic> {
    let (mut handed_out, mut mentions) = (SecondaryMap::<_, Vec<GlobalId>>::new(), SecondaryMap::<_, u32>::new());
    for (id, _) in module.globals() {
        module.visit_references(id, |other, site| {
            let only_reads = site.is_some_and(|(body, site)| matches!(body.op(site.user), Op::Load(_)));
            handed_out[id].extend((!only_reads).then_some(other));
            mentions[other] += 1;
        })?;
    }
    let is_constructor: FxHashSet<GlobalId> = constructors.iter().copied().filter(|&id| mentions[id] == 1).collect();
    handed_out[list].retain(|&id| !is_constructor.contains(&id));
    // The linker may keep an inline function of this module for the callers in another.
    let is_exposed = |it: &Global| !it.linkage.is_local() || it.as_variable().is_some() && it.is_placed();
    let mut pending: Vec<GlobalId> = module.globals().filter(|it| is_exposed(it.1)).map(|it| it.0).collect();
    let mut is_reached = FxHashSet::default();
    while let Some(id) = pending.pop() {
        if is_reached.insert(id) {
            pending.extend(&handed_out[id]);
        }
    }
    Ok(module.globals().map(|it| it.0).filter(|&id| !is_reached.contains(&id)).collect())
}

fn initialise(module: &mut Module, id: GlobalId, contents: Constant) {
    if contents.ty != module[id].value_type && !module[id].name.starts_with("llvm.") {
        module[id].align = module[id].align.or(Some(module.types.preferred_align(module[id].value_type)));
    }
    module[id].value_type = contents.ty;
    if let GlobalKind::Variable(variable) = &mut module[id].kind {
        variable.initializer = Some(contents);
    }
}

struct Runner<'a> {
    module: &'a mut Module,
    rules: Rules,
    steps: usize,
}

impl Runner<'_> {
    /// Whether nothing is left of `constructor`, or `None` if what is left has unknown effects.
    fn run_constructor(&mut self, constructor: GlobalId) -> Result<Option<bool>, Diagnostic> {
        let for_size = self.module.function(constructor).optimizes_for_size();
        let spare = if for_size { 0 } else { SPARE_BYTES };
        let whole = Evaluator::new(self.module, &mut self.rules).run_function(constructor);
        let is_worthwhile = |it: &Effects| it.registrations.is_empty() && self.pays(it, spare + CONSTRUCTOR_BYTES);
        if let Some(effects) = whole.filter(is_worthwhile) {
            self.commit(effects);
            return Ok(Some(true));
        }
        if !self.rules.is_private.contains(&constructor) {
            return Ok(None);
        }
        let mut body = self.module.take_body(constructor)?;
        body.track_uses();
        let insts: Vec<Value> = body.insts(body.entry()).collect();
        let stop = insts.into_iter().find(|&inst| self.run_step(&mut body, inst, spare).is_none());
        let has_ended = stop.is_some_and(|inst| matches!(body.op(inst), Op::Ret));
        self.module.set_body(constructor, body);
        Ok(has_ended.then_some(false))
    }

    /// Replaces `inst`, if that pays, by the calls that must be left to run time. `None` if its effect is unknown.
    fn run_step(&mut self, body: &mut Body, inst: Value, spare: u64) -> Option<()> {
        if matches!(body.op(inst), Op::Alloca(..)) {
            return Some(());
        }
        (matches!(body.op(inst), Op::Call(_) | Op::Store(_)) && body.is_unused(inst)).then_some(())?;
        let effects = Evaluator::new(self.module, &mut self.rules).run_instruction(body, inst)?;
        if !self.pays(&effects, spare) {
            self.rules.is_off_limits.extend(effects.variables.iter().map(|variable| variable.0));
        } else if !effects.variables.is_empty() || effects.registrations.is_empty() {
            for (function, arguments) in &effects.registrations {
                let arguments: Vec<Value> = arguments.iter().map(|it| body.constant(it.clone())).collect();
                let call = Builder::before(self.module, body, inst).call(*function, &arguments);
                body.copy_location(inst, call);
            }
            body.remove(inst);
            self.commit(effects);
        }
        Some(())
    }

    fn pays(&self, effects: &Effects, spare: u64) -> bool {
        let growth = |(id, contents): &(GlobalId, Option<Constant>)| {
            let was_zero = self.module[*id].as_variable()?.initializer.as_ref()?.is_zero();
            contents.as_ref().filter(|it| was_zero && !it.is_zero()).map(|it| self.module.types.alloc_size(it.ty))
        };
        effects.variables.iter().filter_map(growth).sum::<u64>() <= BYTES_PER_EFFECT * effects.instructions + spare
    }

    fn commit(&mut self, effects: Effects) {
        self.steps += 1;
        for (id, contents) in effects.variables {
            contents.into_iter().for_each(|contents| initialise(self.module, id, contents));
        }
    }
}
