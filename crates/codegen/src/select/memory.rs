//! Finds what an access touches, so that passes after selection can still tell two apart.
//!
//! Only constant offsets are followed. The low-level IR has no provenance, so an index may lead from one object to any
//! other, and so may an offset beyond an object's end, which is how neighbouring variables share an address.

use cranelift_entity::EntityRef;
use tinsmith_mir::{MemoryBase, MemoryRef, SymbolTarget};

use super::Selector;
use crate::lir::{Op, Value};

impl Selector<'_> {
    /// What an access of `bytes` at `offset` from `address` touches.
    pub fn memory_ref(&self, address: Value, offset: i64, bytes: u32) -> MemoryRef {
        let (base, further) = self.lir.split_offset(address);
        let offset = offset.saturating_add(further);
        let is_in_entry = || self.lir.block_of(base) == Some(self.machine.entry());
        // After a second return, the entry block may compute another value.
        let is_computed_once = || is_in_entry() && !self.machine.frame.calls_returns_twice;
        let (base, offset) = match self.lir.op(base) {
            Op::Slot(slot, start) => {
                return MemoryRef::in_slot(&self.machine.frame, slot, offset.saturating_add(start.into()), bytes);
            }
            Op::Symbol(symbol) => {
                let symbol = self.machine.symbols()[symbol];
                let offset = offset.saturating_add(symbol.offset);
                (self.variable_around(symbol.target, offset, bytes), offset)
            }
            // Any other is the result of an invoke.
            Op::Param(_) if is_in_entry() => (MemoryBase::Parameter(base.index() as u32), offset),
            _ if is_computed_once() => (MemoryBase::Pointer(base.index() as u32), offset),
            _ => (MemoryBase::Program, 0),
        };
        MemoryRef::new(base, offset, bytes)
    }

    /// The variable that `target` names, if the access lies within it.
    fn variable_around(&self, target: SymbolTarget, offset: i64, bytes: u32) -> MemoryBase {
        let SymbolTarget::Global(id) = target else { return MemoryBase::Program };
        let (global, types) = (&self.module[id], &self.module.types);
        let is_within = global.as_variable().is_some()
            && types.is_sized(global.value_type)
            && u64::try_from(offset).is_ok_and(|start| start + u64::from(bytes) <= types.store_size(global.value_type));
        if is_within { MemoryBase::Global(id) } else { MemoryBase::Program }
    }
}
