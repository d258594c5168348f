//! The callee's side of the convention: receiving arguments, variadic ones included, and returning.

use rustc_hash::{FxHashMap, FxHashSet};
use tinsmith_ir::BinaryOp::{Add, And};
use tinsmith_ir::rules::Graph;
use tinsmith_ir::{self as ir, Access, Align, Attr, Type};
use tinsmith_mir::{PhysReg, SlotKind, Units};

use super::call::{Outbound, extension};
use super::values::Parts;
use super::{Legalizer, Result};
use crate::interprocedural::AbiLocations;
use crate::lir::{CallInfo, Memory, Op, Ty, Value};
use crate::{Convention, Location, Locations, Param, Role, Unsupported};

#[derive(Default)]
pub struct State {
    pub abi: AbiLocations,
    /// Where the result goes, unless that is through `hidden_result`.
    pub result_locations: Option<Locations>,
    pub hidden_result: Option<Value>,
    /// The registers that callers do not expect to be preserved.
    pub clobbers: Units,
    /// The bytes of arguments that the function removes from the stack.
    pub popped_bytes: i32,
    /// The slot that stands for the `swifterror` parameter, and the register in which it comes and goes.
    pub error: Option<(Value, PhysReg)>,
    /// What the registers that may hold variadic arguments held on entry, for a `musttail` call to pass on.
    pub variadic_registers: Vec<(Value, PhysReg)>,
    /// The address of the first variadic argument.
    pub variadic_arguments: Option<Value>,
    /// The `alloca`s whose place is that of a stack argument, and the stores that would have copied it there.
    pub elided: FxHashSet<ir::Value>,
}

impl Legalizer<'_> {
    fn summarize(&self, arguments: &crate::Arguments) -> AbiLocations {
        let isa = self.lir.machine.isa;
        let units = |locations: &[Location]| {
            let registers = locations.iter().flat_map(|&location| self.registers_of(location));
            registers.fold(Units::NONE, |all, (register, _)| all | isa.units(register))
        };
        AbiLocations {
            arguments: units(&arguments.locations) | arguments.stack_register.map_or(Units::NONE, |it| isa.units(it)),
            stack_bytes: arguments.stack_bytes,
            results: self.entry.result_locations.as_deref().map_or(Units::NONE, units),
            clobbers: arguments.clobbers,
        }
    }

    pub fn receive_arguments(&mut self) -> Result<()> {
        let (types, function, word) = (&self.module.types, self.module.function(self.id), self.capabilities.word);
        let signature = types.signature(self.module[self.id].value_type);
        let convention = Convention {
            id: function.convention,
            variadic: signature.variadic,
            is_internal: self.module[self.id].linkage.is_local(),
            is_private: self.private.contains(self.id),
        };
        self.part_count(signature.result)?;
        self.entry.result_locations =
            self.target.assign_result(types, convention, self.passed_type(signature.result))?;
        let hidden = usize::from(self.entry.result_locations.is_none());
        let mut params = vec![Param::from(Type::PTR); hidden];
        for (index, &ty) in signature.params.iter().enumerate() {
            let attributes = function.param(index);
            self.part_count(ty)?;
            let role = Role::of(|attr| attributes.has(attr));
            params.push(self.describe_param(
                ty,
                attributes.byval(),
                attributes.align(),
                attributes.align_stack(),
                role,
            )?);
        }
        let arguments = self.target.assign_arguments(types, convention, &params)?;
        let is_trusted = !self.target.has_untrusted_callers(function);
        let returns_in_memory = hidden > 0 || function.param(0).sret().is_some();
        if !is_trusted && (arguments.stack_bytes > 0 || signature.variadic || returns_in_memory) {
            return Unsupported::error(
                "secure entry function that is variadic, or has arguments on the stack or a result in memory",
            );
        }
        (self.entry.clobbers, self.entry.popped_bytes) =
            (arguments.clobbers, self.popped_by_callee(convention, &arguments));
        self.entry.abi = self.summarize(&arguments);
        // A naked function has no frame to store an argument in.
        let is_argument = |value: &ir::Value| matches!(self.body.op(*value), ir::Op::Argument(_));
        if function.attributes.has(Attr::Naked)
            && !self.body.all_insts().any(|inst| self.body.operands(inst).iter().any(is_argument))
        {
            return Ok(());
        }
        self.prescan.has_must_tail_call |= self.target.callee_pops(convention);
        let needs_spare = self.prescan.has_va_start || (signature.variadic && self.prescan.has_must_tail_call);
        let spare = if needs_spare { arguments.spare_registers } else { &[] };

        // Every register is read before anything else happens.
        let area = arguments.stack_register.map(|register| self.lir.append(Op::Param(register), word, &[]));
        let registers = arguments
            .locations
            .iter()
            .chain(&[Location::Copy(spare, 0)])
            .flat_map(|&location| self.registers_of(location))
            .collect::<Vec<_>>();
        let received: Vec<Value> =
            registers.into_iter().map(|(register, ty)| self.lir.append(Op::Param(register), ty, &[])).collect();
        let (mut received, mut locations) = (received.as_slice(), arguments.locations.iter().copied());
        let may_stay = arguments.stack_bytes > 0 && area.is_none() && !self.prescan.has_must_tail_call;
        let homes = if may_stay { self.homes_of_arguments() } else { FxHashMap::default() };
        for (index, param) in params.iter().enumerate() {
            let (mut parts, first) = (Parts::new(), locations.clone().next());
            let part_types =
                if param.byval.is_some() { [word].into_iter().collect() } else { self.part_types(param.ty)? };
            for (ty, location) in part_types.into_iter().zip(&mut locations) {
                parts.push(match location {
                    Location::Stack(offset) => self.receive_from_stack(ty, area, offset),
                    Location::Copy(registers, offset) => {
                        let size = types.alloc_size(param.ty).next_multiple_of(word.bytes().into()) as u32;
                        self.receive_copy(registers, offset, size, param.byval, &mut received)
                    }
                    _ => self.receive_from_registers(ty, location, &mut received),
                });
            }
            let Some(index) = index.checked_sub(hidden) else {
                self.entry.hidden_result = Some(parts[0]);
                continue;
            };
            if param.byval.is_none() {
                parts = self.regroup(param.ty, signature.params[index], parts)?;
            }
            if let (Some(Location::Stack(offset)), Some(&home)) = (first, homes.get(&self.body.argument(index))) {
                self.keep_in_place(home, offset, param.ty);
            }
            if let (Role::Error, Some(Location::Register(register, _))) = (param.role, first) {
                let slot = self.temporary(Type::PTR, types.abi_align(Type::PTR)).address;
                self.store(Type::PTR, &parts, slot, self.pointer_access())?;
                (self.entry.error, parts) = (Some((slot, register)), Parts::from_slice(&[slot]));
            }
            // Secure code cannot rely on a non-secure caller to have extended anything.
            self.accept_received(
                signature.params[index],
                &mut parts,
                extension(|attr| function.param(index).has(attr)).filter(|_| is_trusted),
            )?;
            self.define(self.body.argument(index), &parts);
        }
        self.entry.variadic_registers = received.iter().copied().zip(spare.iter().copied()).collect();
        if self.prescan.has_va_start {
            let size = (spare.len() as u32 + 1) * word.bytes();
            self.entry.variadic_arguments =
                Some(self.receive_copy(spare, arguments.stack_bytes, size, None, &mut received));
        }
        Ok(())
    }

    /// The arguments whose only use is to give an `alloca` of their type its first value, each with that and the store.
    fn homes_of_arguments(&self) -> FxHashMap<ir::Value, [ir::Value; 2]> {
        let (body, mut touched, mut homes) = (self.body, FxHashSet::<ir::Value>::default(), FxHashMap::default());
        for inst in body.insts(body.entry()) {
            if let (ir::Op::Store(Access { volatile: false, ordering: None, .. }), &[value, alloca]) =
                (body.op(inst), body.operands(inst))
                && matches!(body.op(alloca), ir::Op::Alloca(ty, _) if ty == body.ty(value) && ty.is_scalar())
                && body.as_int(body.operands(alloca)[0]) == Some(1)
                && self.prescan.uses[value] == 1
                && !touched.contains(&alloca)
            {
                homes.insert(value, [alloca, inst]);
            }
            touched.extend(body.operands(inst));
        }
        homes
    }

    /// Makes the argument of type `ty` at `offset` serve as its `alloca`, if it is laid out as one.
    fn keep_in_place(&mut self, [alloca, store]: [ir::Value; 2], offset: u32, ty: Type) {
        let ((part, count), size) = (self.capabilities.parts(ty), self.module.types.alloc_size(ty));
        let available = self.capabilities.stack_align.at_offset(offset.into());
        let is_aligned = matches!(self.body.op(alloca), ir::Op::Alloca(_, align) if align <= available);
        if is_aligned && size == u64::from(part.bytes() * count) && !self.capabilities.big_endian {
            let (address, _) = self.incoming(offset as i32, size as u32);
            self.define(alloca, &[address]);
            self.entry.elided.extend([alloca, store]);
        }
    }

    /// The address of the `size` bytes of arguments at `offset` from the stack pointer on entry.
    pub fn incoming(&mut self, offset: i32, size: u32) -> (Value, Align) {
        let align = self.capabilities.stack_align.at_offset(offset as u64);
        let slot = self.lir.machine.frame.add(SlotKind::Incoming(offset), size, align.bytes() as u32);
        (self.lir.floating(Op::Slot(slot, 0), self.capabilities.word), align)
    }

    fn receive_from_stack(&mut self, ty: Ty, area: Option<Value>, offset: u32) -> Value {
        let (address, align) = match area {
            Some(area) => {
                (self.lir.offset(area, offset.into()), self.capabilities.stack_align.at_offset(offset.into()))
            }
            None => self.incoming(offset as i32, ty.bytes()),
        };
        // A guaranteed tail call overwrites the arguments.
        let memory = Memory { invariant: !self.prescan.has_must_tail_call, ..Memory::plain(ty.bytes(), align) };
        self.lir.append(Op::Load(memory), ty, &[address])
    }

    /// Makes `size` bytes that start in `registers` and go on at the stack `offset` contiguous, and returns their address.
    fn receive_copy(
        &mut self,
        registers: &[PhysReg],
        offset: u32,
        size: u32,
        align: Option<Align>,
        received: &mut &[Value],
    ) -> Value {
        let word = self.capabilities.word;
        let saved = registers.len() as u32 * word.bytes();
        let frame = &mut self.lir.machine.frame;
        let address = if size <= saved {
            let slot = frame.add(SlotKind::Local, size, word.bytes().max(align.map_or(1, Align::bytes) as u32));
            self.lir.floating(Op::Slot(slot, 0), word)
        } else {
            frame.argument_save_bytes = frame.argument_save_bytes.max(saved);
            self.incoming(offset as i32 - saved as i32, size).0
        };
        let own;
        (own, *received) = received.split_at(registers.len());
        for (at, &value) in (0..).step_by(word.bytes() as usize).zip(own) {
            let place = self.lir.offset(address, at);
            self.store_part(Memory::plain(word.bytes(), self.alignment_of(place, Align::ONE)), place, value);
        }
        address
    }

    /// `va_arg`, for a list that is a pointer into the stack arguments.
    pub fn next_variadic_argument(&mut self, ty: Type, list: ir::Value) -> Result<Parts> {
        let (types, list) = (&self.module.types, self.single(list)?);
        let word_align = types.abi_align(Type::PTR);
        let align = types.abi_align(ty).min(self.capabilities.stack_align).max(word_align);
        let mut next = self.load(Type::PTR, list, Access::plain(word_align))?[0];
        if align > word_align {
            let raised = self.lir.binary_constant(Add, next, align.bytes() - 1);
            next = self.lir.binary_constant(And, raised, align.bytes().wrapping_neg());
        }
        let (size, taken) = (types.alloc_size(ty), word_align.round_up(types.alloc_size(ty)));
        let after = self.lir.offset(next, taken as i64);
        self.store(Type::PTR, &[after], list, Access::plain(word_align))?;
        let padding = if self.capabilities.big_endian && ty.is_scalar() { taken - size } else { 0 };
        let address = self.lir.offset(next, padding as i64);
        self.load(ty, address, Access::plain(align.at_offset(padding)))
    }

    pub fn return_value(&mut self, value: Option<ir::Value>) -> Result<()> {
        self.check_guard()?;
        let (mut outbound, mut significant_bits) = (Outbound::default(), None);
        if let Some(value) = value {
            let (ty, mut parts, function) = (self.body.ty(value), self.parts_of(value)?, self.module.function(self.id));
            if self.target.has_untrusted_callers(function) {
                parts = self.without_stray_bits(ty, parts)?;
            }
            let extension = extension(|attr| function.result_attributes.has(attr));
            let parts = self.extend_for_passing(ty, parts, extension);
            significant_bits = ty.int_bits().filter(|&bits| extension.is_none() && bits == 32);
            if let Some(address) = self.entry.hidden_result {
                self.store(ty, &parts, address, Access::plain(self.module.types.abi_align(ty)))?;
            }
            let parts = self.regroup(ty, self.passed_type(ty), parts)?;
            for (&part, location) in parts.iter().zip(self.entry.result_locations.clone().into_iter().flatten()) {
                self.send_in_registers(part, location, &mut outbound);
            }
        }
        if let Some((address, register)) = self.entry.error {
            outbound.push(self.load(Type::PTR, address, self.pointer_access())?[0], register);
        }
        let popped_bytes = self.entry.popped_bytes;
        let info = self.lir.call_infos.push(CallInfo {
            inputs: outbound.registers,
            significant_bits,
            popped_bytes,
            ..CallInfo::default()
        });
        self.lir.append(Op::Return(info), Ty::None, &outbound.values);
        Ok(())
    }
}
