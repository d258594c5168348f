//! Runs a loop on [`Affine`] values, from its first iteration to its last.
//!
//! An iteration may branch on one bit that is not known. It is then run both ways, and the results are joined.

use rustc_hash::FxHashMap;
use tinsmith_ir::{Block, Body, CastOp, Op, Value, View};

use super::affine::{Affine, ONE, Sum};
use crate::analysis::bits::width;

const MOST_ITERATIONS: usize = 65;

pub type State = FxHashMap<Value, Affine>;

pub struct Execution<'a> {
    body: &'a Body,
    blocks: &'a [Block],
    /// The values from outside that are not constants.
    pub inputs: Vec<(Value, Affine)>,
    /// What each iteration gave to the phis of the header, or would have given.
    pub carried: Vec<State>,
    /// What the last iteration computed.
    pub last: State,
}

/// Why an iteration stopped.
#[derive(PartialEq)]
enum Stop {
    /// It goes from the first block to the second, which is the header or lies outside.
    Edge(Block, Block),
    Undecided(Sum),
}

impl<'a> Execution<'a> {
    /// Runs the loop of `blocks`, whose first is entered from `entry`.
    pub fn of(body: &'a Body, blocks: &'a [Block], entry: Block) -> Option<Self> {
        let mut this = Execution { body, blocks, inputs: Vec::new(), carried: Vec::new(), last: State::default() };
        let mut phis = this.phi_inputs(&State::default(), entry, blocks[0])?;
        while this.carried.len() < MOST_ITERATIONS {
            let (state, Stop::Edge(from, to)) = this.iterate(&phis)? else { return None };
            if body.successors(from).contains(&blocks[0]) {
                phis = this.phi_inputs(&state, from, blocks[0])?;
                this.carried.push(phis.clone());
            }
            if to != blocks[0] {
                return Some(Execution { last: state, ..this });
            }
        }
        None
    }

    fn iterate(&mut self, phis: &State) -> Option<(State, Stop)> {
        let attempt = self.follow(phis.clone(), 0)?;
        let Stop::Undecided(condition) = attempt.1 else { return Some(attempt) };
        let [(if_true, stop), (if_false, other)] =
            [self.follow(phis.clone(), condition)?, self.follow(phis.clone(), condition ^ ONE)?];
        let joined =
            |(value, a): (&Value, &Affine)| Some((*value, Affine::select(condition, a, if_false.get(value)?)?));
        (stop == other).then(|| (if_true.iter().filter_map(joined).collect(), stop))
    }

    /// Runs one iteration, in which `assumed` is 1 unless it is the constant 0.
    fn follow(&mut self, mut state: State, assumed: Sum) -> Option<(State, Stop)> {
        let (body, mut block) = (self.body, self.blocks[0]);
        for _ in self.blocks {
            for inst in
                body.insts(block).filter(|&it| !matches!(body.op(it), Op::Phi(_)) && !body.op(it).is_terminator())
            {
                let result = self.compute(&state, inst)?;
                state.insert(inst, result);
            }
            let next = match body.view(body.terminator(block)) {
                View::Jump(next) => next,
                View::Branch { condition, if_true, if_false } => match self.read(&state, condition)?.bit(0) {
                    0 => if_false,
                    ONE => if_true,
                    bit if bit == assumed => if_true,
                    bit if bit == assumed ^ ONE => if_false,
                    bit => return Some((state, Stop::Undecided(bit))),
                },
                _ => return None,
            };
            if !self.blocks[1..].contains(&next) {
                return Some((state, Stop::Edge(block, next)));
            }
            let entering = self.phi_inputs(&state, block, next)?;
            state.extend(entering);
            block = next;
        }
        None
    }

    fn phi_inputs(&mut self, state: &State, from: Block, to: Block) -> Option<State> {
        let body = self.body;
        body.phis(to).map(|phi| Some((phi, self.read(state, body.incoming(phi, from)?)?))).collect()
    }

    fn read(&mut self, state: &State, value: Value) -> Option<Affine> {
        let (body, bits) = (self.body, width(self.body, value)?);
        if let Some(number) = body.as_int(value) {
            return Some(Affine::constant(bits, number));
        } else if body.block_of(value).is_some_and(|block| self.blocks.contains(&block)) {
            return state.get(&value).cloned();
        } else if let Some((_, known)) = self.inputs.iter().find(|input| input.0 == value) {
            return Some(known.clone());
        }
        let first: u32 = self.inputs.iter().map(|input| input.1.width()).sum();
        let fresh = (first + bits < Sum::BITS).then(|| Affine::from_fn(bits, |bit| 1 << (first + bit)))?;
        self.inputs.push((value, fresh.clone()));
        Some(fresh)
    }

    fn compute(&mut self, state: &State, inst: Value) -> Option<Affine> {
        let (body, bits) = (self.body, width(self.body, inst)?);
        let mut read = |value| self.read(state, value);
        match body.view(inst) {
            View::Binary { op, lhs, rhs } => Affine::binary(op, &read(lhs)?, &read(rhs)?),
            View::ICmp { predicate, lhs, rhs } => Affine::compare(predicate, &read(lhs)?, &read(rhs)?),
            View::Select { condition, if_true, if_false } => {
                Affine::select(read(condition)?.bit(0), &read(if_true)?, &read(if_false)?)
            }
            View::Cast { op: op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt), value } => {
                Some(read(value)?.resized(bits, op == CastOp::SExt))
            }
            View::Freeze(value) => read(value),
            _ => None,
        }
    }
}
