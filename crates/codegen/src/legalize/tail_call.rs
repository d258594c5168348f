//! Calls that become jumps.
//!
//! An optional one has no arguments on the stack. One that is guaranteed, by `musttail` or by its convention, writes its
//! arguments over the caller's own, which have all been read by then.

use tinsmith_ir::{self as ir, Call, Intrinsic, TailKind, Type, View};
use tinsmith_mir::{SizeMode, SlotKind};

use super::call::{Extension, Request, extension};
use super::copy::Area;
use super::{Legalizer, Result};
use crate::lir::{CallInfo, Op, Ty};
use crate::{Arguments, Convention, Location, Locations, Role, Unsupported};

impl Legalizer<'_> {
    /// Whether the call `inst` must be a jump, or should be one if its arguments allow.
    pub fn tail_kind(
        &self,
        inst: ir::Value,
        call: &Call<'_>,
        convention: Convention,
        result_extension: Extension,
    ) -> Option<TailKind> {
        let is_guaranteed = || {
            self.target.callee_pops(convention)
                && convention.id == self.module.function(self.id).convention
                && self.body.ty(inst) == self.module.types.signature(self.module[self.id].value_type).result
                && self.is_in_tail_position(inst, result_extension)
        };
        match call.tail.filter(|_| self.capabilities.tail_calls)? {
            TailKind::MustTail => Some(TailKind::MustTail),
            TailKind::Tail if is_guaranteed() => Some(TailKind::MustTail),
            TailKind::Tail if self.may_jump_to(inst, call, result_extension) => Some(TailKind::Tail),
            _ => None,
        }
    }

    /// Whether the call `inst` is in tail position, and a jump to the callee is wanted.
    pub fn may_jump_to(&self, inst: ir::Value, call: &Call<'_>, result_extension: Extension) -> bool {
        let caller = self.module.function(self.id);
        // Where there is a frame anyway, a call and a shared return are smaller than an epilogue and a jump.
        let saves_bytes = self.size_mode < SizeMode::Smallest || self.prescan.inner_calls == 0;
        self.optimize
            && saves_bytes
            && self.guard.is_none()
            && !self.prescan.calls_returns_twice
            && !caller.attributes.is_on("disable-tail-calls")
            && !caller.attributes.has(ir::Attr::OptDebug)
            && self.is_in_tail_position(inst, result_extension)
            && self.target.allows_tail_call(caller, call.direct.map(|callee| &self.module[callee]))
    }

    /// Whether all that follows the call `inst` is to return its result.
    fn is_in_tail_position(&self, inst: ir::Value, result_extension: Extension) -> bool {
        let body = self.body;
        let is_code = |&next: &ir::Value| {
            !matches!(body.op(next), ir::Op::Phi(_))
                && !body.as_call(next).and_then(|call| call.intrinsic).is_some_and(Intrinsic::is_marker)
        };
        let mut following = std::iter::successors(body.next_inst(inst), |&each| body.next_inst(each));
        let returned = match following.find(is_code).map(|next| body.view(next)) {
            Some(View::Ret(value)) => value,
            Some(View::Jump(to)) => match body.insts(to).take(8).find(is_code).map(|next| body.view(next)) {
                Some(View::Ret(Some(value))) if body.block_of(value) == Some(to) => {
                    let own = body.block_of(inst).map_or(&[][..], |block| &self.prescan.feeds[block.as_u32() as usize]);
                    own.iter().find(|feed| feed.1 == value).map_or(Some(value), |feed| Some(feed.2))
                }
                Some(View::Ret(value)) => value,
                _ => return false,
            },
            _ => return false,
        };
        let own_extension = extension(|attr| self.module.function(self.id).result_attributes.has(attr));
        returned.is_none_or(|value| value == inst && own_extension.is_none_or(|own| Some(own) == result_extension))
    }

    /// Whether `request`, whose result comes in `result`, becomes a jump.
    pub fn is_jump(&self, request: &Request, arguments: &Arguments, result: Option<&Locations>) -> Result<bool> {
        let has_role = |role| request.params.iter().any(|param| param.role == role);
        // The epilogue restores what the caller's own caller relies on, and after that nothing may change it.
        let keeps_promises = || {
            let is_context_preserved = has_role(Role::Context) && !self.target.callee_pops(request.convention);
            self.entry.clobbers.contains(arguments.clobbers) && !is_context_preserved
        };
        // A static chain takes the one scratch register that no argument does, and an indirect jump needs one.
        let may_lack_register = has_role(Role::StaticChain) && !matches!(self.lir.op(request.callee), Op::Symbol(_));
        let is_destroyed = |location: &Location| {
            matches!(*location, Location::Register(register, _)
                if self.lir.machine.isa.units(register).intersects(self.target.tail_call_scratch()))
        };
        let is_restored = |location: &Location| {
            matches!(*location, Location::Register(register, _)
                if request.convention.is_private && !arguments.clobbers.contains(self.lir.machine.isa.units(register)))
        };
        match request.tail {
            Some(TailKind::MustTail)
                if arguments.locations.iter().any(|location| matches!(location, Location::Reference(_))) =>
            {
                Unsupported::error("'musttail' call with a 'byval' argument")
            }
            Some(TailKind::MustTail) if !keeps_promises() => {
                Unsupported::error("'musttail' call that passes or changes a register which the caller must preserve")
            }
            Some(TailKind::MustTail) if arguments.locations.iter().any(is_destroyed) => {
                Unsupported::error("'musttail' call with an argument in the register that the jump needs")
            }
            Some(TailKind::MustTail) => Ok(true),
            Some(_) => Ok(arguments.stack_bytes == 0
                && request.params.iter().all(|param| param.byval.is_none())
                && self
                    .entry
                    .result_locations
                    .as_ref()
                    .zip(result)
                    .is_some_and(|(own, theirs)| own.is_empty() || own == theirs)
                && self.entry.error.is_none()
                && !may_lack_register
                && !arguments.locations.iter().any(is_restored)
                && keeps_promises()),
            None => Ok(false),
        }
    }

    /// Ends the block with a jump to a callee that will remove `popped` bytes from the stack.
    pub fn jump_to_callee(&mut self, request: &mut Request, arguments: &Arguments, popped: i32) -> Result<()> {
        // The callee's arguments end where the caller's did, so that the stack is left as the caller would leave it.
        let start = self.entry.popped_bytes - popped;
        let area = if arguments.stack_bytes > 0 {
            self.rescue_copies(request, arguments, start)?;
            let frame = &mut self.lir.machine.frame;
            frame.argument_save_bytes = frame.argument_save_bytes.max(start.min(0).unsigned_abs());
            let (address, align) = self.incoming(start, arguments.stack_bytes);
            Some(Area { address, align })
        } else {
            None
        };
        let mut outbound = self.send_arguments(request, arguments, area)?;
        if request.convention.variadic {
            let forwarded = self
                .entry
                .variadic_registers
                .iter()
                .filter(|(_, register)| arguments.spare_registers.contains(register));
            forwarded.for_each(|&(value, register)| outbound.push(value, register));
        }
        if let Some((address, register)) = self.entry.error.filter(|_| request.error.is_none()) {
            outbound.push(self.load(Type::PTR, address, self.pointer_access())?[0], register);
        }
        let info = CallInfo {
            inputs: outbound.registers,
            clobbers: arguments.clobbers,
            popped_bytes: start,
            unique: request.unique,
            ..CallInfo::default()
        };
        let info = self.lir.call_infos.push(info);
        self.lir.append(Op::TailCall(info), Ty::None, &outbound.values);
        Ok(())
    }

    /// Moves each `byval` argument that writing the others, from the offset `start` on, might overwrite.
    fn rescue_copies(&mut self, request: &mut Request, arguments: &Arguments, start: i32) -> Result<()> {
        let mut copies = request.params.iter().filter_map(|param| Some((param.ty, param.byval?)));
        for (address, &location) in request.parts.iter_mut().zip(&arguments.locations) {
            let Location::Copy(registers, offset) = location else { continue };
            let Some((ty, align)) = copies.next() else { break };
            let place = offset as i32 - (registers.len() as u32 * self.capabilities.word.bytes()) as i32;
            let is_safe = match self.lir.op(*address) {
                Op::Symbol(_) => true,
                Op::Slot(slot, _) if self.lir.machine.frame.slots[slot].kind == SlotKind::Local => true,
                _ => start == 0 && self.incoming_offset(*address) == Some(place),
            };
            if !is_safe {
                *address = self.copy_to_temporary(ty, Area { address: *address, align })?.address;
            }
        }
        Ok(())
    }
}
