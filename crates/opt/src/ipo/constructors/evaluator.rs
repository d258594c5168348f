//! Runs code on constants, and gives up at anything whose result is not the same in every run of the program.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use tinsmith_ir::{Body, Call, Constant, ConstantKind, Definition, GlobalId, Intrinsic, Module, Op, Type, Value, View};

use super::image::{Datum, Image};
use crate::analysis::effects::{self, BulkAccess};
use crate::analysis::fold;
use crate::analysis::linkage::{is_exact, is_interposable};
use crate::ipo::is_changeable;

const LARGEST_OBJECT: u64 = 1 << 14;
const DEPTH_LIMIT: u32 = 24;
/// Handling this many bytes counts as one instruction.
const BYTES_PER_STEP: u64 = 16;

/// What holds from one evaluation to the next.
pub struct Rules {
    /// The variables that still have their initial values, unless a constructor has changed them.
    pub is_private: FxHashSet<GlobalId>,
    /// Those that earlier code, which is left to run time, reads or writes.
    pub is_off_limits: FxHashSet<GlobalId>,
    /// Whether initial values may hold addresses.
    pub allows_addresses: bool,
    pub fuel: usize,
}

impl Rules {
    /// Whether `part` of an initial value is one that every linker can compute, if its own parts are.
    fn may_initialise(&self, module: &Module, part: &Constant) -> bool {
        match part.kind {
            ConstantKind::Global(id) => self.allows_addresses && module[id].thread_local.is_none(),
            ConstantKind::BlockAddress { .. } => self.allows_addresses,
            // A linker may tag the address of code after it has added the offset, as it does for Thumb.
            ConstantKind::Expr(_) => part
                .as_address(&module.types)
                .is_some_and(|(base, offset)| offset == 0 || base.is_none_or(|id| module[id].as_variable().is_some())),
            _ => true,
        }
    }
}

/// All that some code does.
pub struct Effects {
    /// The variables that it touches, and the new contents of those that it writes.
    pub variables: Vec<(GlobalId, Option<Constant>)>,
    /// Its calls that register a destructor. They look at no variable, so they can wait.
    pub registrations: Vec<(GlobalId, Vec<Constant>)>,
    /// How many different stores and calls it runs.
    pub instructions: u64,
}

pub struct Evaluator<'a> {
    module: &'a Module,
    rules: &'a mut Rules,
    /// With whether each has been written.
    variables: BTreeMap<GlobalId, (Image, bool)>,
    slots: Vec<Image>,
    registrations: Vec<(GlobalId, Vec<Constant>)>,
    seen: FxHashSet<(GlobalId, Value)>,
    depth: u32,
}

/// The values of one call.
struct Frame<'b> {
    body: &'b Body,
    values: FxHashMap<Value, Datum>,
}

impl Frame<'_> {
    fn get(&self, value: Value) -> Option<Datum> {
        self.body.to_constant(value).map(Datum::Constant).or_else(|| self.values.get(&value).cloned())
    }

    fn constant(&self, value: Value) -> Option<Constant> {
        self.get(value)?.into_constant()
    }

    fn number(&self, value: Value) -> Option<u64> {
        self.constant(value)?.as_int()
    }
}

/// What an instruction without a result gives.
const NOTHING: Datum = Datum::Constant(Constant { ty: Type::VOID, kind: ConstantKind::Poison });

impl<'a> Evaluator<'a> {
    pub fn new(module: &'a Module, rules: &'a mut Rules) -> Self {
        let (variables, slots, registrations, seen) = Default::default();
        Evaluator { module, rules, variables, slots, registrations, seen, depth: 0 }
    }

    pub fn run_function(mut self, function: GlobalId) -> Option<Effects> {
        self.enter(function, Vec::new())?;
        self.finish()
    }

    /// Runs `inst`, whose operands must be constants.
    pub fn run_instruction(mut self, body: &Body, inst: Value) -> Option<Effects> {
        self.execute(&Frame { body, values: FxHashMap::default() }, inst)?;
        self.finish().map(|effects| Effects { instructions: effects.instructions + 1, ..effects })
    }

    fn finish(self) -> Option<Effects> {
        let module = self.module;
        let contents = |(id, (image, is_written)): (GlobalId, (Image, bool))| match is_written {
            true => Some((id, Some(image.into_constant(&module.types, module[id].value_type)?))),
            false => Some((id, None)),
        };
        let can_change = |(id, _): &(GlobalId, _)| fold::fixed_contents(module, *id).is_none();
        let variables: Vec<_> = self.variables.into_iter().filter(can_change).map(contents).collect::<Option<_>>()?;
        let mut is_static = true;
        for constant in variables.iter().filter_map(|variable| variable.1.as_ref()) {
            constant.walk(&mut |part| is_static &= self.rules.may_initialise(module, part));
        }
        is_static.then_some(Effects {
            variables,
            registrations: self.registrations,
            instructions: self.seen.len() as u64,
        })
    }

    fn spend(&mut self, bytes: u64) -> Option<()> {
        self.rules.fuel =
            self.rules.fuel.checked_sub(1 + (bytes <= LARGEST_OBJECT).then_some(bytes / BYTES_PER_STEP)? as usize)?;
        Some(())
    }

    fn enter(&mut self, id: GlobalId, arguments: Vec<Datum>) -> Option<Datum> {
        let function = self.module[id].as_function()?;
        let is_opaque = matches!(function.definition, Definition::Declaration | Definition::Taken)
            || is_interposable(self.module, id)
            || !is_changeable(self.module, id)
            || function.param_attributes.iter().any(|attributes| attributes.byval().is_some());
        (!is_opaque && self.depth < DEPTH_LIMIT).then_some(())?;
        let body = &*self.module.body(id).ok()?;
        let (mut frame, mut block) = (Frame { body, values: body.arguments().zip(arguments).collect() }, body.entry());
        self.depth += 1;
        loop {
            for inst in body.insts(block).filter(|&inst| !matches!(body.op(inst), Op::Phi(_))) {
                self.spend(0)?;
                if body.op(inst).call_site().is_some() || !body.op(inst).is_terminator() {
                    let has_effect = effects::writes(self.module, body, inst) && !effects::is_marker(body, inst);
                    self.seen.extend(has_effect.then_some((id, inst)));
                    let result = self.execute(&frame, inst)?;
                    frame.values.insert(inst, result);
                }
            }
            let next = match body.view(body.terminator(block)) {
                View::Ret(result) => {
                    self.depth -= 1;
                    return result.map_or(Some(NOTHING), |value| frame.get(value));
                }
                View::Jump(next) | View::Invoke { normal: next, .. } => next,
                View::Branch { condition, if_true, if_false } => {
                    if frame.number(condition)? != 0 {
                        if_true
                    } else {
                        if_false
                    }
                }
                View::Switch { value, default, cases, targets } => {
                    let number = frame.number(value)?;
                    self.spend(cases.len() as u64)?;
                    cases
                        .iter()
                        .position(|&case| body.as_int(case) == Some(number))
                        .map_or(default, |case| targets[case])
                }
                _ => return None,
            };
            let input = |phi| Some((phi, frame.get(body.incoming(phi, block)?)?));
            let inputs: Vec<_> = body.phis(next).map(input).collect::<Option<_>>()?;
            frame.values.extend(inputs);
            block = next;
        }
    }

    fn execute(&mut self, frame: &Frame<'_>, inst: Value) -> Option<Datum> {
        let (module, body) = (self.module, frame.body);
        let types = &module.types;
        match body.view(inst) {
            View::Alloca { ty, count, .. } => {
                let size = types.alloc_size(ty).checked_mul(frame.number(count)?)?;
                self.spend(size)?;
                self.slots.push(Image::zeroed(size as usize));
                Some(Datum::Slot(self.slots.len() - 1, 0))
            }
            View::Load { address, access } if access.is_plain() => {
                self.spend(types.store_size(body.ty(inst)))?;
                let (image, offset) = self.place(frame.get(address)?, false)?;
                image.load(types, offset, body.ty(inst))
            }
            View::Store { value, address, access } if access.is_plain() => {
                self.spend(types.store_size(body.ty(value)))?;
                let (image, offset) = self.place(frame.get(address)?, true)?;
                image.store(types, offset, body.ty(value), &frame.get(value)?).map(|()| NOTHING)
            }
            View::Call(call) | View::Invoke { call, .. } if !effects::is_pure(body, inst) => {
                self.call(frame, inst, call)
            }
            // Within one slot, addresses behave as those from null do.
            View::Gep { base: first, .. } | View::ICmp { lhs: first, .. }
                if let Datum::Slot(slot, _) = frame.get(first)? =>
            {
                let relative = |value| match frame.get(value)? {
                    Datum::Slot(own, offset) => {
                        (own == slot).then(|| fold::address(types, body.ty(value), None, offset))
                    }
                    Datum::Constant(index) => index.ty.is_int().then_some(index),
                };
                let result = fold::instruction(module, body, inst, relative)?;
                Some(if result.ty.is_int() {
                    Datum::Constant(result)
                } else {
                    Datum::Slot(slot, result.as_address(types)?.1)
                })
            }
            _ if effects::is_pure(body, inst) => {
                fold::instruction(module, body, inst, |it| frame.constant(it)).map(Datum::Constant)
            }
            _ => None,
        }
    }

    fn call(&mut self, frame: &Frame<'_>, inst: Value, call: Call<'_>) -> Option<Datum> {
        let (module, body) = (self.module, frame.body);
        if let Some(bulk) = BulkAccess::of(body, inst) {
            let length = frame.number(bulk.length)?;
            self.spend(length)?;
            let copied = match bulk.is_fill() {
                true => None,
                false => Some(self.place(frame.get(bulk.source)?, false).and_then(|(it, at)| it.slice(at, length))?),
            };
            let (image, offset) = self.place(frame.get(bulk.destination)?, true)?;
            match copied {
                Some(part) => image.paste(offset, part)?,
                None => image.fill(offset, length, frame.number(bulk.source)? as u8)?,
            }
            return Some(NOTHING);
        }
        if let Some(intrinsic) = call.intrinsic {
            let is_idle = intrinsic.is_marker() || intrinsic == Intrinsic::InvariantStart && body.is_unused(inst);
            return is_idle.then_some(NOTHING);
        }
        let (Some(callee), 0) = frame.constant(call.callee)?.as_address(&module.types)? else { return None };
        let is_plain = module[callee].as_function()?.convention == call.convention
            && module[callee].value_type == call.function_type
            && call.bundles.is_empty();
        let arguments: Vec<Datum> =
            call.args.iter().map(|&it| frame.get(it)).collect::<Option<_>>().filter(|_| is_plain)?;
        if matches!(&*module[callee].name, "__cxa_atexit" | "__aeabi_atexit" | "atexit")
            && module[callee].is_declaration()
        {
            self.registrations.push((callee, arguments.into_iter().map(Datum::into_constant).collect::<Option<_>>()?));
            return body.is_unused(inst).then_some(NOTHING);
        }
        self.enter(callee, arguments)
    }

    /// What `address` points into, and how far.
    fn place(&mut self, address: Datum, is_write: bool) -> Option<(&mut Image, usize)> {
        let (module, constant) = match address {
            Datum::Slot(slot, offset) => return Some((&mut self.slots[slot], offset.try_into().ok()?)),
            Datum::Constant(constant) => (self.module, constant),
        };
        let (Some(id), offset) = constant.as_address(&module.types)? else { return None };
        let (global, variable) = (&module[id], module[id].as_variable()?);
        let is_fixed = fold::fixed_contents(module, id).is_some();
        // A section may be one that start-up code does not fill.
        let is_ours = is_exact(module, id)
            && !(variable.constant || variable.externally_initialized || global.is_placed())
            && global.thread_local.is_none()
            && global.comdat.is_none()
            && !self.rules.is_off_limits.contains(&id);
        (is_ours || is_fixed && !is_write).then_some(())?;
        if !self.variables.contains_key(&id) {
            self.spend(module.types.alloc_size(global.value_type))?;
            let mut image = Image::of(&module.types, variable.initializer.as_ref()?)?;
            image.is_known.fill(is_fixed || self.rules.is_private.contains(&id));
            self.variables.insert(id, (image, false));
        }
        let (image, is_written) = self.variables.get_mut(&id)?;
        *is_written |= is_write;
        Some((image, offset.try_into().ok()?))
    }
}
