//! Calls, the promises that their attributes make, and what the world outside sees.

use tinsmith_ir::{Attr, AttributeSet, Body, Call, Constant, GlobalId, MemoryEffects, Type, TypeAttr, Value};

use super::{CALL_DEPTH_LIMIT, Datum, Event, Interpreter, Result, Stop, arithmetic, undefined};

const ARGUMENTS: MemoryEffects = MemoryEffects::READ_ARGUMENTS.union(MemoryEffects::WRITE_ARGUMENTS);
const OTHER: MemoryEffects = MemoryEffects::READ_OTHER.union(MemoryEffects::WRITE_OTHER);

/// What the `memory` attributes of an active call let it touch.
pub(super) struct Permissions {
    effects: MemoryEffects,
    /// The objects that its arguments point into.
    arguments: Vec<usize>,
    /// Objects from this one on are the call's own.
    first_own: usize,
}

impl Interpreter<'_> {
    pub(super) fn call_instruction(
        &mut self,
        body: &Body,
        inst: Value,
        call: Call<'_>,
        operands: &mut [Datum],
    ) -> Result<Datum> {
        for (index, &argument) in call.args.iter().enumerate() {
            self.apply_attributes(call.arg(index), body.ty(argument), &mut operands[index + 1])?;
        }
        let mut result = match call.intrinsic {
            Some(intrinsic) => self.intrinsic(body, inst, intrinsic, call, operands)?,
            None => self.enter(self.callee(call, &operands[0])?, Some(call), operands[1..=call.args.len()].to_vec())?,
        };
        self.apply_attributes(&call.result_attributes, body.ty(inst), &mut result)?;
        self.apply_metadata(body, inst, &mut result)?;
        Ok(result)
    }

    fn callee(&self, call: Call<'_>, address: &Datum) -> Result<GlobalId> {
        let global = self.memory.object_at(address.defined()?).and_then(|object| self.memory.objects[object].global);
        match global.filter(|&id| self.module[id].value_type == call.function_type) {
            None => Err(undefined("the callee has another type")),
            Some(id) if self.module.function(id).convention != call.convention => {
                Err(undefined("the callee has another calling convention"))
            }
            Some(id) => Ok(id),
        }
    }

    /// Runs `id` for `call`, or for a caller outside the module.
    pub(super) fn enter(&mut self, id: GlobalId, call: Option<Call<'_>>, arguments: Vec<Datum>) -> Result<Datum> {
        if self.depth == CALL_DEPTH_LIMIT {
            return Err(Stop::GaveUp("calls nest too deeply".to_owned()));
        }
        let (objects, restricted) = (self.memory.objects.len(), self.permissions.len());
        self.depth += 1;
        let outcome = self.run_function(id, call, arguments);
        self.depth -= 1;
        self.memory.release(objects);
        self.permissions.truncate(restricted);

        let function = self.module.function(id);
        let has = |attr| function.attributes.has(attr) || call.is_some_and(|call| call.attributes.has(attr));
        match outcome {
            Ok(_) if has(Attr::NoReturn) => Err(undefined("a noreturn function returns")),
            Err(Stop::Throws(_)) if has(Attr::NoUnwind) => Err(undefined("a nounwind function throws")),
            Err(Stop::Diverges { .. }) if has(Attr::WillReturn) => Err(undefined("a willreturn function does not")),
            outcome => outcome,
        }
    }

    fn run_function(&mut self, id: GlobalId, call: Option<Call<'_>>, mut arguments: Vec<Datum>) -> Result<Datum> {
        let (function, types) = (self.module.function(id), &self.module.types);
        let (signature, first_own) = (types.signature(self.module[id].value_type), self.memory.objects.len());
        let mut pointed_to = Vec::new();
        for (index, (argument, &ty)) in arguments.iter_mut().zip(&signature.params).enumerate() {
            self.apply_attributes(function.param(index), ty, argument)?;
            if let Some(call) = call
                && let Some(copied) = call.arg_type(self.module, index, TypeAttr::ByVal)
            {
                let (size, align) =
                    (types.alloc_size(copied), call.arg(index).align().unwrap_or(types.abi_align(copied)));
                let copy = self.memory.allocate(size, align, None)?;
                self.copy(copy, argument.defined()?, size, false)?;
                *argument = Datum::Bits(copy);
            }
            pointed_to.extend(
                argument.scalar().filter(|_| ty.is_pointer()).and_then(|address| self.memory.object_at(address)),
            );
        }
        let effects = function.attributes.memory() & call.map_or(MemoryEffects::all(), |call| call.attributes.memory());
        let mut result = match self.bodies[id.as_u32() as usize].clone() {
            Some(body) => {
                if effects != MemoryEffects::all() {
                    self.permissions.push(Permissions { effects, arguments: pointed_to, first_own });
                }
                self.run_body(id, &body, arguments)?
            }
            None => self.call_outside(id, effects, arguments)?,
        };
        self.apply_attributes(&function.result_attributes, signature.result, &mut result)?;
        Ok(result)
    }

    /// A function that is not the C library's or `raise` returns zeros, and touches no memory of this module.
    fn call_outside(&mut self, id: GlobalId, effects: MemoryEffects, arguments: Vec<Datum>) -> Result<Datum> {
        let signature = self.module.types.signature(self.module[id].value_type);
        if let Some(result) = self.call_library(&self.module[id].name, &arguments, self.width(signature.result))? {
            return Ok(result);
        }
        let thrown = arguments.first().filter(|_| self.module[id].name == "raise").map(Datum::defined).transpose()?;
        let (mut action, mut values) = (format!("call of {}", self.module[id].name), Vec::new());
        for (argument, &ty) in arguments.into_iter().zip(&signature.params) {
            match argument.scalar().filter(|_| ty.is_pointer()) {
                Some(address) => action += &format!(" with {}", self.describe(address)),
                None => values.push(self.without_payloads(argument, ty)),
            }
        }
        if effects.writes() {
            self.record(action, values)?;
        }
        match thrown {
            Some(exception) => Err(Stop::Throws(exception)),
            None if signature.result.is_void() => Ok(Datum::NOTHING),
            None => self.constant(&Constant::zero(signature.result)),
        }
    }

    /// Holds an argument or a result to its attributes.
    fn apply_attributes(&self, attributes: &AttributeSet, ty: Type, datum: &mut Datum) -> Result<()> {
        if attributes.is_empty() {
            return Ok(());
        }
        if let Some((low, high)) = attributes.range() {
            datum.restrict(|bits| arithmetic::is_in_range(bits, self.width(ty), low, high));
        }
        if let Some(align) = attributes.align().filter(|_| attributes.byval().is_none()) {
            datum.restrict(|address| address.is_multiple_of(align.bytes().into()));
        }
        if attributes.has(Attr::NonNull) {
            datum.restrict(|address| address != 0);
        }
        if attributes.dereferenceable() > 0 {
            self.memory.object_of(datum.defined()?, attributes.dereferenceable())?;
        }
        if attributes.has(Attr::NoUndef) && !datum.is_well_defined() {
            return Err(undefined("a noundef value is poison or undef"));
        }
        Ok(())
    }

    /// Names `address` in a way that no pass changes. Whether it is constant matters, because the world outside may
    /// write to a variable that it sees the program use.
    fn describe(&self, address: u128) -> String {
        let object = self.memory.object_at(address).map(|index| &self.memory.objects[index]);
        match object.and_then(|object| Some((object, object.global?))) {
            Some((object, id)) => {
                let kind = if object.is_writable { "variable" } else { "constant" };
                format!("{kind} {}+{}", self.module[id].name, address - object.bytes.start as u128)
            }
            None => "the stack".to_owned(),
        }
    }

    /// Checks that every active call may have an effect on the world outside.
    pub(super) fn check_side_effect(&self) -> Result<()> {
        if self.permissions.iter().any(|permissions| !permissions.effects.writes()) {
            return Err(undefined("a function that writes no memory has a side effect"));
        }
        Ok(())
    }

    pub(super) fn record(&mut self, action: String, values: Vec<Datum>) -> Result<()> {
        self.check_side_effect()?;
        self.events.push(Event { action, values });
        Ok(())
    }

    /// Checks that every active call may make an access of this `kind`, and records it if it `is_seen` from outside.
    pub(super) fn access(
        &mut self,
        address: u128,
        length: u64,
        kind: MemoryEffects,
        is_seen: bool,
        stored: Option<Datum>,
    ) -> Result<()> {
        let object = self.memory.object_of(address, length)?;
        let allows = |Permissions { effects, arguments, first_own }: &Permissions| {
            object >= *first_own
                || effects.intersects(kind & OTHER)
                || effects.intersects(kind & ARGUMENTS) && arguments.contains(&object)
        };
        let verb = if kind.writes() { "write" } else { "read" };
        if self.memory.objects[object].is_writable && !self.permissions.iter().all(allows) {
            return Err(undefined(format!("a memory attribute forbids the {verb} of {}", self.describe(address))));
        }
        if is_seen {
            self.record(format!("{verb} of {length} bytes of {}", self.describe(address)), Vec::from_iter(stored))?;
        }
        Ok(())
    }

    /// Copies bytes as they are, poison and all.
    pub(super) fn copy(&mut self, to: u128, from: u128, length: u64, is_volatile: bool) -> Result<()> {
        self.access(from, length, MemoryEffects::READ, is_volatile, None)?;
        self.access(to, length, MemoryEffects::WRITE, is_volatile, None)?;
        let bytes = self.memory.read(from, length)?.to_vec();
        self.memory.write(to, &bytes)
    }
}
