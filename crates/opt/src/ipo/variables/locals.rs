//! Moves a field to the stack of the one function that uses it.
//!
//! Each read must follow a write of the same activation, and nothing between the two may start another activation or
//! wait for one in another thread.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;
use tinsmith_ir::graph::{DominatorTree, components};
use tinsmith_ir::{Align, Attr, Body, Builder, Diagnostic, Flags, GlobalId, Intrinsic, Module, Op, Type, Value};

use crate::analysis::effects::{self, is_volatile_bulk};
use crate::analysis::linkage::is_exact;
use crate::edit::new_slot;
use crate::ipo::accesses::{Access, Field};
use crate::ipo::{drop_tail_mark, edit_body};

/// The largest field that is moved, in bytes.
const SIZE_LIMIT: u64 = 16;
/// How many writes are tried as the one that comes before a read.
const WRITE_LIMIT: usize = 8;

/// Which instructions of a function come before which.
struct Order {
    dominators: DominatorTree,
    positions: FxHashMap<Value, usize>,
}

impl Order {
    fn new(body: &Body) -> Order {
        Order { dominators: DominatorTree::new(&body.cfg()), positions: body.all_insts().zip(0..).collect() }
    }

    fn dominates(&self, body: &Body, first: Value, second: Value) -> bool {
        match (body.block_of(first), body.block_of(second), self.positions.get(&first), self.positions.get(&second)) {
            (Some(a), Some(b), Some(early), Some(late)) if a == b => early < late,
            (Some(a), Some(b), ..) => a != b && self.dominators.dominates(a, b),
            _ => false,
        }
    }
}

/// What is worked out when it is first needed. No change of a variable alters it.
#[derive(Default)]
pub struct Localiser {
    closed: Option<EntitySet<GlobalId>>,
    orders: FxHashMap<GlobalId, Order>,
}

impl Localiser {
    /// Moves `field` if it can be.
    pub fn localise(&mut self, module: &mut Module, field: &Field) -> Result<bool, Diagnostic> {
        let function = field.accesses[0].function;
        if field.size() > SIZE_LIMIT || field.accesses.iter().any(|access| access.function != function) {
            return Ok(false);
        }
        let body = module.body(function)?;
        let order = self.orders.entry(function).or_insert_with(|| Order::new(&body));
        let mut writes: Vec<&Access> = field.writes().filter(|access| field.is_covered_by(access)).collect();
        writes.sort_by_key(|write| {
            (body.block_of(write.inst).map(|block| order.dominators.depth(block)), order.positions.get(&write.inst))
        });
        let is_prepared =
            |read: &Access| writes.iter().take(WRITE_LIMIT).any(|write| order.dominates(&body, write.inst, read.inst));
        if !field.reads().all(is_prepared)
            || !self.closed.get_or_insert_with(|| closed_functions(module)).contains(function)
        {
            return Ok(false);
        }
        let align = field.accesses.iter().map(|access| access.align).max().unwrap_or(Align::ONE);
        let start = field.bytes.start - field.bytes.start % align.bytes();
        edit_body(module, function, |module, body| {
            let slot = new_slot(module, body, module.types.array(Type::I8, field.bytes.end - start), align);
            for access in &field.accesses {
                let offset = access.bytes.as_ref().map_or(0, |bytes| bytes.start - start);
                let address = Builder::before(module, body, access.inst).offset(slot, offset as i64, Flags::INBOUNDS);
                body.set_operand(access.inst, access.operand, address);
                drop_tail_mark(body, access.inst);
            }
            true
        })
    }
}

/// The functions that, with all that they call, are not recursive, run no unknown code and do not synchronise.
fn closed_functions(module: &Module) -> EntitySet<GlobalId> {
    let mut callees = vec![None; module.global_count()];
    for id in module.defined_functions() {
        callees[id.as_u32() as usize] = module.body(id).ok().and_then(|body| known_callees(module, &body));
    }
    let mut closed = EntitySet::new();
    let successors = |index: usize| callees[index].iter().flatten().map(|callee: &GlobalId| callee.as_u32() as usize);
    // No member of a cycle comes after all of its callees.
    for index in components(callees.len(), successors).into_iter().flatten() {
        if callees[index].as_ref().is_some_and(|callees| callees.iter().all(|&callee| closed.contains(callee))) {
            closed.insert(GlobalId::from_u32(index as u32));
        }
    }
    closed
}

/// The functions that `body` calls, unless it also synchronises or calls what is not in view.
fn known_callees(module: &Module, body: &Body) -> Option<Vec<GlobalId>> {
    let mut callees = Vec::new();
    for inst in body.all_insts() {
        match (body.op(inst), body.as_call(inst)) {
            (Op::Load(access) | Op::Store(access), _) if !access.is_plain() => return None,
            (Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::Fence(..), _) => return None,
            (_, None) => {}
            (_, Some(call)) if is_volatile_bulk(body, call) || call.has(module, Attr::ReturnsTwice) => return None,
            (_, Some(call)) if effects::call_memory(module, body, call).is_empty() => {}
            (_, Some(call)) => match call.intrinsic {
                Some(Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset) => {}
                Some(kind) if kind.is_marker() => {}
                _ => callees.push(call.direct.filter(|&id| call.function(module).is_some() && is_exact(module, id))?),
            },
        }
    }
    Some(callees)
}
