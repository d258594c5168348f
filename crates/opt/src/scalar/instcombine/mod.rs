//! `instcombine`: rewrites each instruction into a simpler or more canonical form, until none applies.
//!
//! The integer rules are those of [`tinsmith_ir::rules`], shared with the code generator. The rules here need what only
//! the IR has: conversions, flags, pointers, memory and calls. A rule never changes what an existing value means, so
//! known bits stay valid; it builds new instructions before the current one and returns the replacement.
//!
//! Canonical forms that other passes rely on: constants are on the right, comparisons with a constant are strict, and
//! a `getelementptr` has one index, over `i8` if it is constant.

mod calls;
mod casts;
mod compares;
mod fast_math;
mod floats;
mod indices;
mod integers;
mod logic;
mod memory;
mod merges;
mod pinned;
mod saturation;
mod three_way;

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use tinsmith_ir::collections::sized;
use tinsmith_ir::graph::{Cfg, DominatorTree};
use tinsmith_ir::known_bits::KnownBits;
use tinsmith_ir::model::{Capabilities, Policies};
use tinsmith_ir::rules::{Graph, Shape};
use tinsmith_ir::{BinaryOp, Body, Builder, CastOp, Flags, Function, IntPredicate, Module, Op, Type, Value, View};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use crate::analysis::bits::{Bits, width};
use crate::analysis::{effects, fold, poison};

pub const NAME: &str = "instcombine";
/// How many rewrites each instruction may cause on average. Rules that undid each other would otherwise never end.
const FUEL_PER_INSTRUCTION: usize = 16;

struct Combiner<'a> {
    module: &'a Module,
    function: &'a Function,
    capabilities: &'a Capabilities,
    body: &'a mut Body,
    cfg: Rc<Cfg>,
    dominators: Rc<DominatorTree>,
    bits: Bits,
    /// A stack, whose top is visited next.
    pending: Vec<Value>,
    queued: SecondaryMap<Value, bool>,
    /// The instruction being visited.
    current: Value,
}

pub fn run(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    let (cfg, dominators) = (unit.analyses.cfg(unit.body), unit.analyses.dominators(unit.body));
    let (mut pending, mut queued) = (Vec::with_capacity(unit.body.value_count()), sized(unit.body.value_count()));
    for &block in cfg.reverse_postorder().iter().rev() {
        for inst in unit.body.insts(block).rev() {
            pending.push(inst);
            queued[inst] = true;
        }
    }
    let bits = Bits::new(unit.body, unit.capabilities);
    let (limit, current) = (FUEL_PER_INSTRUCTION * pending.len(), pending[0]);
    let mut combiner = Combiner {
        module: unit.module,
        function: unit.function(),
        capabilities: unit.capabilities,
        body: unit.body,
        cfg,
        dominators,
        bits,
        pending,
        queued,
        current,
    };
    let mut rewrites = 0;
    while let Some(inst) = combiner.pending.pop().filter(|_| rewrites < limit) {
        combiner.queued[inst] = false;
        rewrites += usize::from(combiner.step(inst));
    }
    debug_assert!(rewrites < limit, "rules undo each other");
    run.count(NAME, "instructions rewritten", rewrites);
    Ok(Preserved::CFG.if_changed(rewrites > 0))
}

impl Combiner<'_> {
    fn queue(&mut self, value: Value) {
        if self.body.block_of(value).is_some_and(|block| self.cfg.is_reachable(block))
            && !std::mem::replace(&mut self.queued[value], true)
        {
            self.pending.push(value);
        }
    }

    fn queue_users(&mut self, value: Value) {
        self.body.users(value).collect::<crate::edit::Values>().into_iter().for_each(|user| self.queue(user));
    }

    /// Queues what may gain from `value` having lost a use.
    fn released(&mut self, value: Value) {
        if self.body.block_of(value).is_some() {
            let mut users = self.body.users(value);
            let (first, second) = (users.next(), users.next());
            drop(users);
            if second.is_none() {
                self.queue(first.unwrap_or(value));
            }
        }
    }

    fn remove(&mut self, inst: Value) {
        let operands = crate::edit::Values::from_slice(self.body.operands(inst));
        self.body.salvage(self.module, inst);
        self.body.remove(inst);
        operands.into_iter().for_each(|operand| self.released(operand));
    }

    /// Visits `inst`, and returns whether anything changed.
    fn step(&mut self, inst: Value) -> bool {
        if self.body.block_of(inst).is_none() {
            return false;
        }
        if self.body.is_unused(inst) && effects::is_removable(self.module, self.body, inst) {
            self.remove(inst);
            return true;
        }
        self.current = inst;
        let first_new = self.body.value_count();
        let replacement = self.visit(inst);
        match replacement {
            Some(same) if same == inst => {
                self.queue_users(inst);
                self.queue(inst);
            }
            Some(new) => {
                self.queue_users(inst);
                let is_fresh = new.as_u32() as usize >= first_new && self.body.block_of(new).is_some();
                if let Some(name) = self.body.name(inst).filter(|_| is_fresh).map(str::to_owned) {
                    self.body.set_name(new, &name);
                }
                self.body.replace_uses(inst, new);
                self.remove(inst);
            }
            None => {}
        }
        (first_new..self.body.value_count()).rev().for_each(|index| self.queue(Value::from_u32(index as u32)));
        replacement.is_some()
    }

    /// The replacement for `inst`; `inst` itself if it was changed in place or deleted.
    fn visit(&mut self, inst: Value) -> Option<Value> {
        let body = &*self.body;
        let deciding = body.operands(inst).get(usize::from(matches!(body.op(inst), Op::Call(_))));
        if deciding.is_some_and(|&first| body.op(first).is_constant())
            && let Some(constant) = fold::instruction(self.module, body, inst, |operand| body.to_constant(operand))
        {
            return Some(self.body.constant(constant));
        }
        if let Some(value) = self.bits.update(self.module, self.body, inst).and_then(KnownBits::as_constant)
            && effects::is_removable(self.module, self.body, inst)
        {
            return Some(self.body.int(self.body.ty(inst), value));
        }
        if matches!(self.body.op(inst), Op::Select | Op::Cast(CastOp::Trunc))
            && let Some(limited) = self.saturation()
        {
            return Some(limited);
        }
        match self.body.view(inst) {
            View::Binary { op, lhs, rhs } => self.visit_binary(op, lhs, rhs),
            View::ICmp { predicate, lhs, rhs } if self.capabilities.requires(Policies::TEST_USED_VALUES) => self
                .compare_indices(predicate, lhs, rhs)
                .or_else(|| self.keeping_tested_values([lhs, rhs], |this| this.visit_compare(predicate, lhs, rhs))),
            View::ICmp { predicate, lhs, rhs } => self.visit_compare(predicate, lhs, rhs),
            View::Cast { op, value } => self.visit_cast(op, value),
            View::Select { condition, if_true, if_false } => self.visit_select(condition, if_true, if_false),
            View::Phi { .. } => self.visit_phi(),
            View::Gep { .. } => self.visit_gep(),
            View::Load { .. } | View::Store { .. } => self.visit_access(),
            View::Alloca { .. } => self.visit_alloca(),
            View::Call(_) => self.visit_call(),
            View::FloatBinary { .. } | View::FNeg(_) | View::FCmp { .. } => self.visit_float(),
            View::ExtractValue { .. } | View::InsertValue { .. } | View::ExtractElement { .. } => self.visit_member(),
            View::Freeze(value) => self.visit_freeze(value),
            View::Branch { condition, .. } => self.visit_branch(condition),
            View::Switch { value, .. } => self.visit_switch(value),
            _ => None,
        }
    }

    fn builder(&mut self) -> Builder<'_> {
        Builder::before(self.module, self.body, self.current)
    }

    /// Builds one value, and works out its known bits.
    fn build(&mut self, make: impl FnOnce(&mut Builder<'_>) -> Value) -> Value {
        let value = make(&mut self.builder());
        if self.body.block_of(value).is_some() {
            self.bits.update(self.module, self.body, value);
        }
        value
    }

    fn with_flags(&mut self, inst: Value, flags: Flags) -> Value {
        self.body.set_flags(inst, flags);
        inst
    }

    /// Changes an operand of the current instruction to one that gives the same result.
    fn set_operand(&mut self, index: usize, value: Value) -> Option<Value> {
        let old = self.body.operands(self.current)[index];
        self.body.set_operand(self.current, index, value);
        self.released(old);
        Some(self.current)
    }

    /// Deletes the current instruction, which has no users.
    fn delete(&mut self) -> Option<Value> {
        self.remove(self.current);
        Some(self.current)
    }

    fn ty(&self) -> Type {
        self.body.ty(self.current)
    }

    fn flags(&self) -> Flags {
        self.body.flags(self.current)
    }

    fn is_narrow(&self, value: Value) -> bool {
        width(self.body, value).is_some()
    }

    fn is_well_defined(&self, value: Value) -> bool {
        poison::is_well_defined(self.module, self.function, self.body, value)
    }
}

impl Graph for Combiner<'_> {
    type Value = Value;

    fn boolean_width(&self) -> u32 {
        1
    }

    #[inline(always)]
    fn shape(&self, value: Value) -> Shape<Value> {
        match self.body.view(value) {
            View::Int(constant) => Shape::Constant(constant),
            View::Binary { op, lhs, rhs } if self.is_narrow(lhs) => Shape::Binary(op, lhs, rhs),
            View::ICmp { predicate, lhs, rhs } if self.is_narrow(lhs) => Shape::Compare(predicate, lhs, rhs),
            View::Select { condition, if_true, if_false } if self.is_narrow(value) => {
                Shape::Select(condition, if_true, if_false)
            }
            _ => Shape::Other,
        }
    }

    fn known_bits(&self, value: Value) -> KnownBits {
        self.bits.get(self.body, value)
    }

    fn has_one_use(&self, value: Value) -> bool {
        self.body.has_one_use(value)
    }

    /// The step of a loop counter stays as it is, so that the old value can die there.
    fn may_reassociate(&self, value: Value) -> bool {
        self.body
            .users(value)
            .take(4)
            .all(|user| !matches!(self.body.op(user), Op::Phi(_)) || self.body.operands(value)[0] != user)
    }

    fn may_be_tested(&self, value: Value) -> bool {
        self.capabilities.requires(Policies::TEST_USED_VALUES) && !self.body.has_one_use(value)
    }

    fn constant(&mut self, width: u32, value: u64) -> Value {
        self.body.int(Type::int(width), value)
    }

    fn binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        self.build(|builder| builder.binary(op, lhs, rhs))
    }

    fn compare(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Value {
        self.build(|builder| builder.icmp(predicate, lhs, rhs))
    }

    fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.build(|builder| builder.select(condition, if_true, if_false))
    }
}
