//! `sccp`: sparse conditional constant propagation (Wegman and Zadeck, 1991).
//!
//! It finds the constants that only show when edges that are never taken are ignored, as around a loop.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;
use tinsmith_ir::{Block, Body, Module, Op, Value, View};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use crate::analysis::{effects, fold};
use crate::edit::edges::Blocks;

/// A phi is looked at once per input, so one with more inputs than this is given up on.
const INPUT_LIMIT: usize = 64;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    /// No execution has been found that defines the value.
    #[default]
    Unseen,
    Constant(Value),
    Varying,
}

struct Solver<'a> {
    module: &'a Module,
    body: &'a mut Body,
    states: SecondaryMap<Value, State>,
    reached: EntitySet<Block>,
    taken: FxHashSet<(Block, Block)>,
    pending: Vec<Value>,
}

pub fn run(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    let replaced = propagate(unit.module, unit.body);
    run.count("sccp", "values replaced", replaced);
    Ok(Preserved::CFG.if_changed(replaced > 0))
}

/// Replaces the values that are constant, and returns how many there were. Branches are left for `simplifycfg`.
pub fn propagate(module: &Module, body: &mut Body) -> usize {
    let mut solver = Solver {
        module,
        states: tinsmith_ir::collections::sized(body.value_count()),
        body,
        reached: EntitySet::new(),
        taken: FxHashSet::default(),
        pending: Vec::new(),
    };
    solver.reach(solver.body.entry());
    while let Some(inst) = solver.pending.pop() {
        solver.visit(inst);
    }
    let constant = |inst| if let State::Constant(value) = solver.states[inst] { Some((inst, value)) } else { None };
    let constants: Vec<(Value, Value)> = solver.body.all_insts().filter_map(constant).collect();
    constants.iter().for_each(|&(inst, value)| solver.body.replace(inst, value));
    constants.len()
}

impl Solver<'_> {
    fn state(&self, value: Value) -> State {
        match self.body.op(value) {
            Op::Argument(_) => State::Varying,
            op if op.is_constant() => State::Constant(value),
            _ => self.states[value],
        }
    }

    fn reach(&mut self, block: Block) {
        match self.reached.insert(block) {
            true => self.pending.extend(self.body.insts(block).rev()),
            false => self.pending.extend(self.body.phis(block)),
        }
    }

    fn visit(&mut self, inst: Value) {
        let Some(block) = self.body.block_of(inst).filter(|&block| self.reached.contains(block)) else { return };
        if self.body.op(inst).is_terminator() {
            for to in self.possible_targets(inst) {
                if self.taken.insert((block, to)) {
                    self.reach(to);
                }
            }
        }
        let old = self.states[inst];
        let new = if old == State::Varying { old } else { meet(old, self.evaluate(block, inst)) };
        if new != old {
            self.states[inst] = new;
            self.pending.extend(self.body.users(inst));
        }
    }

    fn possible_targets(&self, terminator: Value) -> Blocks {
        let (targets, operands) = (self.body.targets(terminator), self.body.operands(terminator));
        let index = match (self.body.op(terminator), operands.first().map(|&condition| self.state(condition))) {
            (Op::Branch(_) | Op::Switch(_), Some(State::Unseen)) => return Blocks::new(),
            (Op::Branch(_), Some(State::Constant(value))) => {
                self.body.as_int(value).map(|truth| usize::from(truth == 0))
            }
            (Op::Switch(_), Some(State::Constant(value))) => self
                .body
                .as_int(value)
                .map(|_| operands[1..].iter().position(|&case| case == value).map_or(0, |case| case + 1)),
            _ => None,
        };
        Blocks::from_slice(index.map_or(targets, |index| &targets[index..=index]))
    }

    fn evaluate(&mut self, block: Block, inst: Value) -> State {
        let body = &*self.body;
        if let View::Phi { values, blocks } = body.view(inst) {
            let live = values.iter().zip(blocks).filter(|&(_, &from)| self.taken.contains(&(from, block)));
            return if values.len() > INPUT_LIMIT {
                State::Varying
            } else {
                live.map(|(&value, _)| self.state(value)).fold(State::Unseen, meet)
            };
        }
        if !effects::is_pure(body, inst) && !matches!(body.op(inst), Op::Load(_)) {
            return State::Varying;
        }
        if body.operands(inst).iter().any(|&operand| self.state(operand) == State::Unseen) {
            return State::Unseen;
        }
        let constant =
            |operand| if let State::Constant(value) = self.state(operand) { body.to_constant(value) } else { None };
        fold::instruction(self.module, body, inst, constant)
            .map_or(State::Varying, |constant| State::Constant(self.body.constant(constant)))
    }
}

fn meet(a: State, b: State) -> State {
    match (a, b) {
        (State::Unseen, other) | (other, State::Unseen) => other,
        _ if a == b => a,
        _ => State::Varying,
    }
}
