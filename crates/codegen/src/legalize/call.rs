//! Calls, of functions and of the runtime library: arguments and results go where the subtarget's convention says.
//! `tail_call` decides which become jumps, and `by_value` copies `byval` arguments.

use smallvec::SmallVec;
use tinsmith_ir::known_bits::KnownBits;
use tinsmith_ir::model::Policies;
use tinsmith_ir::{
    self as ir, Access, Align, Attr, Call, CallingConvention, ConstantKind, TailKind, Type, TypeAttr, View,
    runtime_names,
};
use tinsmith_mir::{PhysReg, SlotKind, SymbolTarget};

use super::copy::Area;
use super::values::{Parts, Scalar};
use super::{Legalizer, Result};
use crate::lir::{CallInfo, Memory, Op, Ty, Unary, Value};
use crate::runtime::{Form, Helper, Routine};
use crate::{Arguments, Convention, Location, Param, Role, Unsupported};

/// Whether a narrow integer is passed with its sign extended, with zeros, or as it is.
pub type Extension = Option<bool>;

pub fn extension(has: impl Fn(Attr) -> bool) -> Extension {
    (has(Attr::SignExt) || has(Attr::ZeroExt)).then(|| has(Attr::SignExt))
}

/// Values on their way into registers.
#[derive(Default)]
pub struct Outbound {
    pub values: SmallVec<[Value; 8]>,
    pub registers: SmallVec<[PhysReg; 8]>,
}

impl Outbound {
    pub fn push(&mut self, value: Value, register: PhysReg) {
        self.values.push(value);
        self.registers.push(register);
    }
}

/// A call, before the convention is applied.
pub struct Request {
    pub callee: Value,
    pub convention: Convention,
    pub params: SmallVec<[Param; 8]>,
    /// The parts of all the arguments; the address, for a `byval` or a `swifterror` one.
    pub parts: SmallVec<[Value; 8]>,
    /// The index in `parts` of the `swifterror` argument.
    pub error: Option<usize>,
    /// Whether any argument is `signext` or `zeroext`.
    pub extends_arguments: bool,
    pub result: Type,
    pub result_extension: Extension,
    pub tail: Option<TailKind>,
    pub unique: bool,
    pub is_guarded: bool,
    /// The landing pad of an `invoke`.
    pub pad: Option<ir::Block>,
}

impl Request {
    /// One bit for each argument that is an `i32` and is not extended, if each has one of the `registers` to itself.
    fn plain_ints(&self, registers: usize) -> u8 {
        let is_in_order = registers == self.params.len() && registers == self.parts.len() && !self.extends_arguments;
        let params = self.params.iter().take(if is_in_order { 8 } else { 0 });
        params.rfold(0, |bits, param| bits << 1 | u8::from(param.ty == Type::I32 && param.byval.is_none()))
    }

    /// Drops what a call of untrusted code cannot have, or refuses the call. `uses_memory` says whether an argument or
    /// the result is passed there.
    fn restrict_to_guarded(&mut self, uses_memory: bool) -> Result<()> {
        if uses_memory || self.tail == Some(TailKind::MustTail) {
            return Unsupported::error(
                "call of untrusted code that has arguments on the stack or a result in memory, or is 'musttail'",
            );
        }
        // No exception crosses the boundary, and the callee may not have extended its result.
        (self.tail, self.pad, self.result_extension) = (None, None, None);
        Ok(())
    }
}

impl Legalizer<'_> {
    /// `parts`, of a value of `ty`, extended as its attributes ask.
    pub fn extend_for_passing(&mut self, ty: Type, parts: Parts, extension: Extension) -> Parts {
        match (ty.int_bits(), extension) {
            (Some(width), Some(signed)) => self.extended(&Scalar { parts, width }, signed).parts,
            _ => parts,
        }
    }

    /// `parts`, of a value of `ty`, with zeros wherever they would otherwise show untrusted code what was there before.
    pub fn without_stray_bits(&mut self, ty: Type, parts: Parts) -> Result<Parts> {
        let (mut rest, mut clean) = (&parts[..], Parts::new());
        for (scalar, _) in self.scalars_of(ty)? {
            let (own, width);
            ((own, rest), width) =
                (rest.split_at(self.capabilities.parts(scalar).1 as usize), self.capabilities.width_of(scalar));
            let define = |&part: &Value| {
                if matches!(self.lir.op(part), Op::Undef) { self.lir.literal(self.lir.ty(part), 0) } else { part }
            };
            let own = Scalar { parts: own.iter().map(define).collect(), width };
            clean.extend(match self.lir.ty(own.low()) {
                part if part.is_float() && part.bits() == width => own.parts,
                _ => {
                    let bits = self.float_bits(&own);
                    let bits = self.extended(&bits, false);
                    self.bits_as(scalar, bits).parts
                }
            });
        }
        Ok(clean)
    }

    /// Makes the parts that were received for a value of `ty` follow the rules, and notes how they are extended.
    pub fn accept_received(&mut self, ty: Type, parts: &mut [Value], extension: Extension) -> Result<()> {
        if let (Some(width), Some(signed), [.., top]) = (ty.int_bits(), extension, &*parts) {
            let bits = self.lir.ty(*top).bits();
            let own = KnownBits::unknown((width - 1) % bits + 1);
            self.lir.assume(*top, if signed { own.sign_resized(bits) } else { own.zero_resized(bits) });
        }
        if ty == Type::I1 || !ty.is_scalar() {
            let mut position = 0;
            for (scalar, _) in self.scalars_of(ty)? {
                if scalar == Type::I1 {
                    parts[position] = self.lir.zero_extend(parts[position], 1);
                }
                position += self.capabilities.parts(scalar).1 as usize;
            }
        }
        Ok(())
    }

    /// The type of each part of a value of `ty`.
    pub fn part_types(&self, ty: Type) -> Result<SmallVec<[Ty; 4]>> {
        let parts = self.scalars_of(ty)?.into_iter().map(|(scalar, _)| self.capabilities.parts(scalar));
        Ok(parts.flat_map(|(ty, count)| std::iter::repeat_n(ty, count as usize)).collect())
    }

    /// `value` as the bits of a register of type `ty`.
    pub fn reinterpret(&mut self, value: Value, ty: Ty) -> Value {
        match self.lir.ty(value) {
            own if own == ty => value,
            _ if matches!(self.lir.op(value), Op::Undef) => self.lir.floating(Op::Undef, ty),
            Ty::I32 if ty == Ty::I64 => self.lir.unary(Unary::Widen, ty, value),
            own if own.is_float() == ty.is_float() => self.lir.resize(value, ty),
            _ => self.lir.unary(Unary::Bitcast, ty, value),
        }
    }

    /// Sends `value` to `location`, if that is in registers.
    pub fn send_in_registers(&mut self, value: Value, location: Location, outbound: &mut Outbound) {
        match location {
            Location::Register(register, ty) => outbound.push(self.reinterpret(value, ty), register),
            Location::Pair(low, high) => {
                let halves = self.lir.parts::<2>(Op::Unpair, &[value]);
                halves.into_iter().zip([low, high]).for_each(|(half, register)| outbound.push(half, register));
            }
            Location::Stack(_) | Location::Reference(_) | Location::Copy(..) => {}
        }
    }

    /// The registers of `location`, each with the type that it holds.
    pub fn registers_of(&self, location: Location) -> SmallVec<[(PhysReg, Ty); 4]> {
        let word = self.capabilities.word;
        match location {
            Location::Register(register, ty) => [(register, ty)].into_iter().collect(),
            Location::Pair(low, high) => [(low, word), (high, word)].into_iter().collect(),
            Location::Copy(registers, _) => registers.iter().map(|&register| (register, word)).collect(),
            Location::Reference(register) => [(register, word)].into_iter().collect(),
            Location::Stack(_) => SmallVec::new(),
        }
    }

    /// The part of type `ty` that arrived in the registers of `location`, whose contents `received` starts with.
    pub fn receive_from_registers(&mut self, ty: Ty, location: Location, received: &mut &[Value]) -> Value {
        let own;
        (own, *received) = received.split_at(if matches!(location, Location::Pair(..)) { 2 } else { 1 });
        if own.len() == 2 { self.lir.pure(Op::Pair, ty, own) } else { self.reinterpret(own[0], ty) }
    }

    /// A `call`, or with the `targets` of its labels and then its own successor, a `callbr`.
    pub fn call_with_targets(&mut self, inst: ir::Value, call: &Call<'_>, targets: &[ir::Block]) -> Result<Parts> {
        if let Some(intrinsic) = call.intrinsic {
            return self.intrinsic(inst, intrinsic, call);
        }
        if let View::Constant(ir::Constant { kind: ConstantKind::InlineAsm(assembly), .. }) =
            self.body.view(call.callee)
        {
            return self.inline_assembly(inst, assembly, call, targets);
        } else if !targets.is_empty() {
            return Unsupported::error("'callbr' of something other than inline assembly");
        } else if !self.capabilities.has_library
            && let Some(result) = self.library_call_in_line(call)?
        {
            return Ok(result);
        }
        if let Some(bundle) = call.bundles.iter().find(|bundle| &*bundle.tag != "funclet") {
            return Unsupported::error(format!("operand bundle \"{}\"", bundle.tag));
        }

        let (module, block) = (self.module, self.lir.current_block());
        if call.has(module, Attr::Cold) {
            self.lir.blocks[block].is_cold = true;
        }
        let result_extension = extension(|attr| call.result_has(module, attr));
        let convention = Convention {
            id: call.convention,
            variadic: module.types.signature(call.function_type).variadic,
            is_internal: call.direct.is_some_and(|callee| module[callee].linkage.is_local()),
            is_private: call.direct.is_some_and(|callee| self.private.contains(callee)),
        };
        let tail = self.tail_kind(inst, call, convention, result_extension);
        if tail == Some(TailKind::MustTail) {
            self.check_guard()?;
        }
        let mut request = Request {
            callee: self.single(call.callee)?,
            convention,
            params: SmallVec::new(),
            parts: SmallVec::new(),
            error: None,
            extends_arguments: false,
            result: self.passed_type(self.body.ty(inst)),
            result_extension,
            tail,
            is_guarded: self.target.is_guarded_call(call),
            unique: call.has(module, Attr::NoMerge) || call.has(module, Attr::ReturnsTwice),
            pad: if let View::Invoke { unwind, .. } = self.body.view(inst) { Some(unwind) } else { None },
        };
        let callee = call.function(module);
        for (index, &argument) in call.args.iter().enumerate() {
            let (ty, written) = (self.body.ty(argument), call.arg(index));
            let declared = callee.map_or(written, |callee| callee.param(index));
            let copied = call.arg_type(module, index, TypeAttr::ByVal);
            let has = |attr| written.has(attr) || declared.has(attr);
            let param = self.describe_param(
                ty,
                copied,
                written.align().or(declared.align()),
                written.align_stack(),
                Role::of(has),
            )?;
            request.params.push(param);
            request.extends_arguments |= extension(has).is_some();
            if param.role == Role::Error {
                request.error = Some(request.parts.len());
            }
            let mut parts = self.parts_of(self.stand_in(call, index).unwrap_or(argument))?;
            if request.is_guarded {
                parts = self.without_stray_bits(ty, parts)?;
            }
            let parts = self.regroup(ty, self.passed_type(ty), parts)?;
            request.parts.extend(self.extend_for_passing(ty, parts, extension(has)));
        }
        let (passed, parts) = (request.result, self.make_call(request)?);
        // Nothing may follow a tail call.
        if passed != self.body.ty(inst) && self.is_block_finished() {
            return self.undefined_parts(self.body.ty(inst));
        }
        self.regroup(passed, self.body.ty(inst), parts)
    }

    /// What to pass for argument `index`, if that is a pointer which an optimiser has found the callee not to use. A
    /// verifier checks it against the callee's prototype all the same, and takes no null for a context. The caller's own
    /// parameter in that place is what the register would hold if nothing had written it.
    fn stand_in(&self, call: &Call<'_>, index: usize) -> Option<ir::Value> {
        let (body, argument) = (self.body, call.args[index]);
        let is_checked = self.capabilities.requires(Policies::DEFINED_REGISTERS)
            && call.direct.is_some_and(|callee| !self.module[callee].linkage.is_local());
        if !is_checked || !matches!(body.op(argument), ir::Op::Undef | ir::Op::Poison) {
            return None;
        }
        body.arguments().nth(index).filter(|&own| body.ty(own).is_pointer() && body.ty(own) == body.ty(argument))
    }

    pub fn describe_param(
        &self,
        ty: Type,
        copied: Option<Type>,
        align: Option<Align>,
        stack_align: Option<Align>,
        role: Role,
    ) -> Result<Param> {
        if role != Role::Plain
            && (copied.is_some() || !ty.is_scalar() || self.capabilities.parts(ty) != (self.capabilities.word, 1))
        {
            return Unsupported::error("'nest', 'swiftself' or 'swifterror' parameter that is not one word");
        }
        let byval = copied.map(|copied| align.unwrap_or_else(|| self.module.types.abi_align(copied)));
        Ok(Param { ty: copied.unwrap_or_else(|| self.passed_type(ty)), byval, stack_align, role })
    }

    /// The library function for `routine`.
    pub fn helper_for(&self, routine: Routine) -> Option<Helper> {
        let (helper, own) = (self.target.helper(routine)?, self.module.symbol_name(self.id));
        // A helper such as `__aeabi_memset` is written as a call of `memset`, which must not become a call of itself.
        let is_layer_below = |standard: &Helper| runtime_names::is_block_function(&own) && standard.name != own;
        Some(
            routine
                .standard_helper()
                .filter(|standard| runtime_names::is_block_function(standard.name))
                .filter(is_layer_below)
                .unwrap_or(helper),
        )
    }

    /// Calls the library function for `routine`. Returns its result, and the form that the function has.
    pub fn call_routine(
        &mut self,
        routine: Routine,
        arguments: &[(Type, Scalar)],
        result: Type,
    ) -> Result<(Parts, Form)> {
        let Some(helper) = self.helper_for(routine) else {
            let inst = self.current.map_or("function", |inst| self.body.op(inst).mnemonic());
            return Unsupported::error(format!(
                "'{inst}': the target has no instruction or library function for {routine}"
            ));
        };

        Ok((self.call_helper(helper, arguments, result)?, helper.form))
    }

    pub fn call_scalar_routine(
        &mut self,
        routine: Routine,
        arguments: &[(Type, Scalar)],
        result: Type,
    ) -> Result<Scalar> {
        Ok(Scalar {
            parts: self.call_routine(routine, arguments, result)?.0,
            width: self.capabilities.width_of(result),
        })
    }

    pub fn call_helper(&mut self, helper: Helper, arguments: &[(Type, Scalar)], result: Type) -> Result<Parts> {
        self.call_symbol(SymbolTarget::Runtime(helper.name), helper.convention, arguments, result)
    }

    pub fn call_symbol(
        &mut self,
        callee: SymbolTarget,
        id: CallingConvention,
        arguments: &[(Type, Scalar)],
        result: Type,
    ) -> Result<Parts> {
        let tail = std::mem::take(&mut self.helper_is_last).then_some(TailKind::Tail);
        let request = Request {
            callee: self.lir.symbol(callee, 0),
            convention: Convention { id, variadic: false, is_internal: false, is_private: false },
            params: arguments.iter().map(|&(ty, _)| ty.into()).collect(),
            parts: arguments.iter().flat_map(|(_, scalar)| scalar.parts.iter().copied()).collect(),
            error: None,
            extends_arguments: false,
            result,
            result_extension: None,
            tail,
            unique: false,
            is_guarded: false,
            pad: None,
        };
        self.make_call(request)
    }

    /// Applies the convention to `request`, and returns the parts of the result.
    fn make_call(&mut self, mut request: Request) -> Result<Parts> {
        let types = &self.module.types;
        let result_locations = self.target.assign_result(types, request.convention, request.result)?;
        let hidden_result = result_locations.is_none().then(|| self.pass_result_address(&mut request));
        let arguments = self.target.assign_arguments(types, request.convention, &request.params)?;
        if request.is_guarded {
            request.restrict_to_guarded(arguments.stack_bytes > 0 || hidden_result.is_some())?;
        }
        let popped = self.popped_by_callee(request.convention, &arguments);
        if self.is_jump(&request, &arguments, result_locations.as_ref())? {
            self.jump_to_callee(&mut request, &arguments, popped)?;
            return self.undefined_parts(request.result);
        }

        let result_locations = result_locations.unwrap_or_default();
        let received = self.call_and_return(&request, &arguments, &result_locations, popped)?;
        match hidden_result {
            Some(address) => self.load(request.result, address, Access::plain(types.abi_align(request.result))),
            None => self.receive_result(&request, &result_locations, &received),
        }
    }

    /// Makes a call that comes back. Returns the contents of the registers of `results`, followed by those of the
    /// `swifterror` value.
    fn call_and_return(
        &mut self,
        request: &Request,
        arguments: &Arguments,
        results: &[Location],
        popped: i32,
    ) -> Result<Parts> {
        if request.pad.is_some() && (popped != 0 || request.error.is_some()) {
            return Unsupported::error(
                "'invoke' with a 'swifterror' argument, or of a function that removes its arguments from the stack",
            );
        }
        let area = (arguments.stack_bytes > 0).then(|| self.outgoing_area(arguments.stack_bytes.max(popped as u32)));
        let outbound = self.send_arguments(request, arguments, area)?;
        let returned = results.iter().copied().chain(request.error.map(|index| arguments.locations[index]));
        let info = CallInfo {
            narrow_inputs: request.plain_ints(outbound.registers.len()),
            inputs: outbound.registers,
            outputs: returned.flat_map(|location| self.registers_of(location)).collect(),
            clobbers: arguments.clobbers,
            popped_bytes: popped,
            unique: request.unique,
            ..CallInfo::default()
        };
        let received = if request.is_guarded {
            self.target.guarded_call(&mut self.lir, &info, &outbound.values)?
        } else if let Some(pad) = request.pad {
            self.append_invoke(info, &outbound.values, pad)?
        } else {
            self.append_call(info, &outbound.values)
        };
        if let Some((index, &error)) = request.error.zip(received.last()) {
            self.store(Type::PTR, &[error], request.parts[index], self.pointer_access())?;
        }
        Ok(received)
    }

    /// Appends the call node, and returns a value for each of its outputs.
    fn append_call(&mut self, info: CallInfo, operands: &[Value]) -> Parts {
        let output_types: SmallVec<[Ty; 4]> = info.outputs.iter().map(|&(_, ty)| ty).collect();
        let info = self.lir.call_infos.push(info);
        let call = self.lir.append(Op::Call(info), Ty::None, operands);
        (0..).zip(output_types).map(|(index, ty)| self.lir.append(Op::Part(index), ty, &[call])).collect()
    }

    /// Stands for the result, of type `ty`, of a call that has become a jump.
    fn undefined_parts(&mut self, ty: Type) -> Result<Parts> {
        Ok(self.part_types(ty)?.into_iter().map(|ty| self.lir.floating(Op::Undef, ty)).collect())
    }

    /// An ordinary access of a pointer.
    pub fn pointer_access(&self) -> Access {
        Access::plain(self.module.types.abi_align(Type::PTR))
    }

    /// The bytes that a function of this `convention` removes from the stack.
    pub fn popped_by_callee(&self, convention: Convention, arguments: &Arguments) -> i32 {
        let bytes = if self.target.callee_pops(convention) { arguments.stack_bytes } else { 0 };
        self.capabilities.stack_align.round_up(bytes.into()) as i32
    }

    /// The address of a new stack slot for a value of `ty`.
    pub fn temporary(&mut self, ty: Type, align: Align) -> Area {
        let size = self.module.types.alloc_size(ty).min(u32::MAX.into()) as u32;
        let slot = self.lir.machine.frame.add(SlotKind::Local, size, align.bytes() as u32);
        Area { address: self.lir.floating(Op::Slot(slot, 0), self.capabilities.word), align }
    }

    /// Gives `request` a first argument that says where its result is to be stored, and returns that.
    fn pass_result_address(&mut self, request: &mut Request) -> Value {
        let address = match self.entry.hidden_result {
            Some(own) if request.tail == Some(TailKind::MustTail) => own,
            _ => self.temporary(request.result, self.module.types.abi_align(request.result)).address,
        };
        request.params.insert(0, Type::PTR.into());
        request.parts.insert(0, address);
        request.error = request.error.map(|index| index + 1);
        address
    }

    /// The slot for stack arguments, made to hold at least `bytes`.
    fn outgoing_area(&mut self, bytes: u32) -> Area {
        let (frame, align) = (&mut self.lir.machine.frame, self.capabilities.stack_align);
        let slot = *self.outgoing.get_or_insert_with(|| frame.add(SlotKind::Outgoing, 0, align.bytes() as u32));
        frame.slots[slot].size = frame.slots[slot].size.max(bytes);
        Area { address: self.lir.floating(Op::Slot(slot, 0), self.capabilities.word), align }
    }

    /// Stores the stack arguments in `area`, and returns the callee followed by what goes in registers.
    pub fn send_arguments(&mut self, request: &Request, arguments: &Arguments, area: Option<Area>) -> Result<Outbound> {
        let mut outbound = Outbound::default();
        outbound.values.push(request.callee);
        if let Some((register, area)) = arguments.stack_register.zip(area) {
            outbound.push(area.address, register);
        }
        let mut copies = request.params.iter().filter_map(|param| Some((param.ty, param.byval?)));
        for (index, (&value, &location)) in request.parts.iter().zip(&arguments.locations).enumerate() {
            match (location, area) {
                (Location::Stack(offset), Some(area)) => {
                    let to = self.part_of_area(area, offset.into());
                    self.store_part(Memory::plain(self.lir.ty(value).bytes(), to.align), to.address, value);
                }
                (Location::Reference(_) | Location::Copy(..), _) if let Some((ty, align)) = copies.next() => {
                    self.send_by_value(ty, Area { address: value, align }, location, area, &mut outbound)?;
                }
                _ if request.error == Some(index) => {
                    let error = self.load(Type::PTR, value, self.pointer_access())?[0];
                    self.send_in_registers(error, location, &mut outbound);
                }
                _ => self.send_in_registers(value, location, &mut outbound),
            }
        }
        Ok(outbound)
    }

    fn receive_result(&mut self, request: &Request, locations: &[Location], mut received: &[Value]) -> Result<Parts> {
        let typed = self.part_types(request.result)?.into_iter().zip(locations);
        let mut parts: Parts =
            typed.map(|(ty, &location)| self.receive_from_registers(ty, location, &mut received)).collect();
        self.accept_received(request.result, &mut parts, request.result_extension)?;
        Ok(parts)
    }
}
