//! What the IR of a function does with each of its stack objects, and when.
//!
//! Times number the instructions in reverse postorder.

use std::ops::RangeInclusive;

use cranelift_entity::SecondaryMap;
use tinsmith_ir::collections::sized;
use tinsmith_ir::graph::Cfg;
use tinsmith_ir::{Attr, Block, Body, Call, ConstantExpr, ConstantKind, Intrinsic, Module, Value, View};

/// The times from the first up to, but not including, the second.
pub type Span = (u32, u32);

/// The helpers whose results the verifier ties to the place of their argument on the stack.
const DYNPTR_HELPERS: RangeInclusive<u64> = 197..=203;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Start,
    End,
    /// A store to all of it.
    Overwrite,
    Access,
}

/// How much of what is done with an object is in view.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Escape {
    Never,
    /// An access gives its address away.
    OnAccess,
    /// Its address goes into a computation, which may be done well before its lifetime.
    Anywhere,
}

#[derive(Clone, Copy)]
pub struct Event {
    pub inst: Value,
    pub block: Block,
    pub time: u32,
    pub action: Action,
}

/// What a function does with its objects, which are numbered in the order given.
pub struct ObjectUses<'a> {
    module: &'a Module,
    body: &'a Body,
    /// The object that each address points into.
    objects: SecondaryMap<Value, Option<u32>>,
    pub events: Vec<(u32, Event)>,
    pub escapes: Vec<Escape>,
    /// The times of each block.
    pub bounds: SecondaryMap<Block, Span>,
}

impl<'a> ObjectUses<'a> {
    pub fn of(module: &'a Module, body: &'a Body, cfg: &Cfg, allocas: &[Value]) -> Self {
        let mut uses = ObjectUses {
            module,
            body,
            objects: sized(body.value_count()),
            events: Vec::new(),
            escapes: vec![Escape::Never; allocas.len()],
            bounds: sized(cfg.block_count()),
        };
        (0..).zip(allocas).for_each(|(index, &alloca)| uses.objects[alloca] = Some(index));
        let mut time = 0;
        for &block in cfg.reverse_postorder() {
            let first = time;
            for inst in body.insts(block) {
                for (index, &operand) in body.operands(inst).iter().enumerate() {
                    if let Some(object) = uses.objects[operand]
                        && let Some(action) = uses.action(inst, index, object)
                    {
                        uses.events.push((object, Event { inst, block, time, action }));
                    }
                }
                time += 1;
            }
            uses.bounds[block] = (first, time);
        }
        // An input along a back edge had not been seen when its phi was.
        let inputs = body.blocks().flat_map(|block| body.phis(block)).flat_map(|phi| body.operands(phi));
        inputs
            .filter_map(|&input| uses.objects[input])
            .for_each(|object| uses.escapes[object as usize] = Escape::Anywhere);
        uses
    }

    /// What `inst` does to `object`, which its operand `index` points into.
    fn action(&mut self, inst: Value, index: usize, object: u32) -> Option<Action> {
        match self.body.view(inst) {
            View::Gep { .. } => self.objects[inst] = Some(object),
            View::Load { .. } => return Some(Action::Access),
            View::Store { value, address, .. } if index == 1 => {
                let types = &self.module.types;
                let is_whole = matches!(self.body.view(address), View::Alloca { ty, count, .. }
                    if self.body.as_int(count) == Some(1) && types.store_size(self.body.ty(value)) >= types.alloc_size(ty));
                return Some(if is_whole { Action::Overwrite } else { Action::Access });
            }
            View::Call(call) if call.intrinsic == Some(Intrinsic::LifetimeStart) => return Some(Action::Start),
            View::Call(call) if call.intrinsic == Some(Intrinsic::LifetimeEnd) => return Some(Action::End),
            View::Call(call) if index > 0 && self.only_borrows(call, index - 1) => return Some(Action::Access),
            View::Call(_) | View::Store { .. } => {
                self.escapes[object as usize] = self.escapes[object as usize].max(Escape::OnAccess);
                return Some(Action::Access);
            }
            _ => self.escapes[object as usize] = Escape::Anywhere,
        }
        None
    }

    /// Whether nothing can use argument `index` once `call` has returned.
    fn only_borrows(&self, call: Call<'_>, index: usize) -> bool {
        match self.helper_number(call.callee) {
            Some(number) => !DYNPTR_HELPERS.contains(&number),
            None => call.arg_has(self.module, index, Attr::NoCapture),
        }
    }

    fn helper_number(&self, callee: Value) -> Option<u64> {
        let View::Constant(constant) = self.body.view(callee) else { return None };
        let ConstantKind::Expr(expression) = &constant.kind else { return None };
        if let ConstantExpr::Cast { value, .. } = &**expression { value.as_int() } else { None }
    }
}
