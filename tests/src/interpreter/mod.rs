//! A plain interpreter for the IR: the oracle that generated and optimised code is compared with.
//!
//! It follows the language reference and shares no arithmetic with the compiler. It models poison, `undef`, immediate
//! undefined behaviour and loops that never end, and holds a program to the promises in its flags, attributes and
//! metadata. Integers have at most 128 bits.
//!
//! It is more defined than the reference in one place. A load of a scalar of which only some bits are poison gives
//! `undef` in those bits, not poison in all, since no optimiser could otherwise copy bytes through an integer.

mod arithmetic;
mod behaviour;
mod calls;
mod datum;
mod exceptions;
mod instructions;
mod intrinsics;
mod library;
mod memory;
mod progress;
mod scopes;

use std::borrow::Cow;
use std::fmt;
use std::rc::Rc;

use tinsmith_ir::{Attr, Block, Body, Constant, ConstantKind, GlobalId, GlobalKind, Module, Op, Type, Value};

use arithmetic::mask;
pub use behaviour::{Behaviour, Event};
use calls::Permissions;
use datum::Choices;
pub use datum::Datum;
use memory::Memory;
use progress::{Counts, Cycle, Watcher};

type Result<T> = std::result::Result<T, Stop>;

/// How many instructions one call from outside may run.
const FUEL: u64 = 5_000_000;
const CALL_DEPTH_LIMIT: u32 = 200;

/// Why a call gives no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Its behaviour is undefined.
    Undefined(String),
    /// It never ends, and is allowed not to.
    Diverges {
        /// Whether there are no more events.
        is_silent: bool,
    },
    /// It throws the object at this address.
    Throws(u128),
    /// The interpreter lacks a feature, or has run out of fuel or memory.
    GaveUp(String),
}

fn undefined(reason: impl Into<String>) -> Stop {
    Stop::Undefined(reason.into())
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stop::Undefined(reason) => write!(f, "the behaviour is undefined: {reason}"),
            Stop::Diverges { is_silent: true } => f.write_str("the program hangs"),
            Stop::Diverges { is_silent: false } => f.write_str("the program works for ever"),
            Stop::Throws(_) => f.write_str("an exception is not caught"),
            Stop::GaveUp(reason) => write!(f, "the interpreter gives up: {reason}"),
        }
    }
}

impl From<Stop> for String {
    fn from(stop: Stop) -> String {
        stop.to_string()
    }
}

/// A module with its memory.
pub struct Interpreter<'a> {
    module: &'a Module,
    /// By global; `None` for what is not a function with a body.
    bodies: Vec<Option<Rc<Cow<'a, Body>>>>,
    addresses: Vec<u128>,
    memory: Memory<'a>,
    choices: Choices,
    /// For each active call that may not touch all memory.
    permissions: Vec<Permissions>,
    /// Those that have yet to run, the first last.
    constructors: Vec<GlobalId>,
    events: Vec<Event>,
    side_effects: u64,
    fuel: u64,
    /// The fuel with which each call starts.
    tank: u64,
    depth: u32,
}

impl<'a> Interpreter<'a> {
    /// Lays out and initialises the globals of `module`.
    pub fn new(module: &'a Module) -> Result<Self> {
        let (types, count) = (&module.types, module.global_count());
        let mut this = Interpreter {
            module,
            bodies: vec![None; count],
            addresses: vec![0; count],
            memory: Memory::new(types),
            choices: Choices::Seeded(0),
            permissions: Vec::new(),
            constructors: constructors(module).unwrap_or_default(),
            events: Vec::new(),
            side_effects: 0,
            fuel: FUEL,
            tank: FUEL,
            depth: 0,
        };
        for (id, global) in module.globals() {
            let align = global.align.unwrap_or(types.preferred_align(global.value_type));
            this.addresses[id.as_u32() as usize] =
                this.memory.allocate(types.alloc_size(global.value_type), align, Some(id))?;
        }
        for (id, global) in module.globals() {
            if let GlobalKind::Alias(target) = &global.kind {
                this.addresses[id.as_u32() as usize] = this.constant(target)?.defined()?;
            }
        }
        for (object, (id, global)) in module.globals().enumerate() {
            let Some(variable) = global.as_variable() else { continue };
            if let Some(initializer) = &variable.initializer {
                this.memory.store(this.address(id), initializer.ty, &this.constant(initializer)?)?;
            }
            this.memory.objects[object].is_writable = !variable.constant;
        }
        for id in module.defined_functions() {
            let body = module.body(id).map_err(|error| Stop::GaveUp(error.to_string()))?;
            this.bodies[id.as_u32() as usize] = Some(body.into());
        }
        Ok(this)
    }

    /// Gives up on a call after this many instructions.
    pub fn with_fuel(self, tank: u64) -> Self {
        Self { tank, ..self }
    }

    /// Takes other values for `undef` and for frozen poison.
    pub fn with_seed(self, seed: u64) -> Self {
        Interpreter { choices: Choices::Seeded(seed), ..self }
    }

    /// Acts as a linker that finds other code for each function, and other contents for each variable, that it may.
    pub fn with_interposition(mut self) -> Result<Self> {
        let is_semantic = self.module.flag("SemanticInterposition").and_then(|flag| flag.as_int()) == Some(1);
        for (object, (id, global)) in self.module.globals().enumerate() {
            if global.name == "main" || !(global.linkage.is_interposable() || is_semantic && !global.is_dso_local()) {
                continue;
            }
            self.bodies[id.as_u32() as usize] = None;
            if global.as_variable().is_some_and(|variable| variable.constant) {
                let other = vec![memory::Byte::of(&Datum::Bits(0x5a)); self.memory.objects[object].bytes.len()];
                self.memory.objects[object].is_writable = true;
                self.memory.write(self.address(id), &other)?;
                self.memory.objects[object].is_writable = false;
            }
        }
        Ok(self)
    }

    /// Calls the function `name`, the first time after the constructors. Every NaN in the result is the same one.
    pub fn call(&mut self, name: &str, arguments: &[Datum]) -> Result<Datum> {
        let function = self.find(name)?;
        self.fuel = self.tank;
        while let Some(constructor) = self.constructors.pop() {
            self.enter(constructor, None, Vec::new())?;
        }
        let result = self.enter(function, None, arguments.to_vec())?;
        Ok(self.without_payloads(result, self.module.types.signature(self.module[function].value_type).result))
    }

    /// What [`call`](Self::call) gives for each combination of values of `undef` and frozen poison.
    pub fn outcomes(&mut self, name: &str, arguments: &[Datum]) -> Vec<Result<Datum>> {
        self.choices = Choices::Listed { list: Vec::new(), used: 0 };
        let mut outcomes = vec![self.call(name, arguments)];
        while self.choices.advance() {
            outcomes.push(self.call(name, arguments));
        }
        outcomes
    }

    /// The contents of the variable `name`, which must all be defined.
    pub fn variable(&self, name: &str) -> Result<Vec<u8>> {
        let id = self.find(name)?;
        let bytes = self.memory.read(self.address(id), self.module.types.store_size(self.module[id].value_type))?;
        let defined: Option<Vec<u8>> = bytes.iter().map(|byte| byte.defined()).collect();
        defined.ok_or_else(|| undefined(format!("'{name}' holds poison or undef")))
    }

    fn find(&self, name: &str) -> Result<GlobalId> {
        self.module.find(name).ok_or_else(|| Stop::GaveUp(format!("'{name}' is not defined")))
    }

    fn address(&self, id: GlobalId) -> u128 {
        self.addresses[id.as_u32() as usize]
    }

    /// The width of a scalar, or of the lanes of a vector.
    fn width(&self, ty: Type) -> u32 {
        self.module.types.size_in_bits(self.module.types.scalar_of(ty)) as u32
    }

    /// `datum` with one NaN for all, since the reference leaves their signs and payloads open.
    fn without_payloads(&self, mut datum: Datum, ty: Type) -> Datum {
        if self.module.types.scalar_of(ty).is_float() {
            datum.each_scalar(&mut |scalar| {
                if scalar.scalar().is_some_and(|bits| arithmetic::to_double(bits, self.width(ty)).is_nan()) {
                    *scalar = Datum::Bits(mask(u128::MAX, self.width(ty)));
                }
            });
        }
        datum
    }

    fn constant(&self, constant: &Constant) -> Result<Datum> {
        let (types, unsupported) = (&self.module.types, || Stop::GaveUp(format!("the constant {constant:?}")));
        if !constant.ty.is_scalar() && constant.ty != Type::METADATA {
            let member = |index| self.constant(&constant.member(types, index).ok_or_else(unsupported)?);
            return (0..types.member_count(constant.ty)).map(member).collect::<Result<_>>().map(Datum::Many);
        }
        let bits = match (&constant.kind, constant.as_words(), constant.as_address(types)) {
            (ConstantKind::Poison | ConstantKind::Metadata(_), ..) => return Ok(Datum::Poison),
            (ConstantKind::Undef, ..) => return Ok(Datum::Undef),
            (_, Some(words @ ([_] | [_, _])), _) => {
                words.iter().rev().fold(0, |bits, &word| bits << 64 | u128::from(word))
            }
            (_, _, Some((base, offset))) => base.map_or(0, |id| self.address(id)).wrapping_add_signed(offset.into()),
            _ => return Err(unsupported()),
        };
        Ok(Datum::Bits(mask(bits, self.width(constant.ty))))
    }

    fn operand(&self, body: &Body, values: &[Datum], value: Value) -> Result<Datum> {
        match body.op(value) {
            Op::Int(bits) => Ok(Datum::Bits(bits.into())),
            _ => match body.to_constant(value) {
                Some(constant) => self.constant(&constant),
                None => Ok(values[value.as_u32() as usize].clone()),
            },
        }
    }

    /// Runs `body`, which is that of `function`. `values` starts as the arguments.
    fn run_body(&mut self, function: GlobalId, body: &Body, mut values: Vec<Datum>) -> Result<Datum> {
        values.resize(body.value_count(), Datum::Poison);
        let (mut block, mut watcher, mut operands) = (body.entry(), Watcher::default(), Vec::new());
        let mut scopes = scopes::Scopes::default();
        loop {
            let mut landed = None;
            for inst in body.insts(block).filter(|&inst| !matches!(body.op(inst), Op::Phi(_) | Op::LandingPad { .. })) {
                self.fuel = self.fuel.checked_sub(1).ok_or_else(|| Stop::GaveUp("out of fuel".to_owned()))?;
                operands.clear();
                for &operand in body.operands(inst) {
                    operands.push(self.operand(body, &values, operand)?);
                }
                if body.op(inst) == Op::Ret {
                    return Ok(operands.pop().unwrap_or(Datum::NOTHING));
                }
                let outcome = self.evaluate(body, inst, &mut operands);
                match outcome.and_then(|result| scopes.note(self.module, body, inst, &operands).map(|()| result)) {
                    Ok(result) => values[inst.as_u32() as usize] = result,
                    Err(Stop::Throws(exception)) if matches!(body.op(inst), Op::Invoke(..)) => {
                        landed =
                            Some(self.land(body, body.targets(inst)[1], exception)?.ok_or(Stop::Throws(exception))?);
                    }
                    Err(Stop::Undefined(reason)) => {
                        let (what, name) = (body.op(inst).mnemonic(), &self.module[function].name);
                        return Err(undefined(format!("{reason}, at '{what}' in '{name}'")));
                    }
                    Err(stop) => return Err(stop),
                }
            }
            let edge = if landed.is_some() { 1 } else { taken_edge(body.op(body.terminator(block)), &operands) };
            let next = body.successors(block)[edge];
            self.take_edge(body, &mut values, block, next)?;
            if let Some((pair, pad)) = landed.zip(body.insts(next).find(|&inst| !matches!(body.op(inst), Op::Phi(_)))) {
                values[pad.as_u32() as usize] = pair;
            }
            block = next;
            if let Some(cycle) = watcher.enter(block, &values, self.counts()) {
                return Err(self.judge(function, body, &cycle));
            }
        }
    }

    fn take_edge(&self, body: &Body, values: &mut [Datum], from: Block, to: Block) -> Result<()> {
        let incoming = |phi| self.operand(body, values, body.incoming(phi, from).expect("an edge has a value"));
        let inputs: smallvec::SmallVec<[Datum; 8]> = body.phis(to).map(incoming).collect::<Result<_>>()?;
        body.phis(to).zip(inputs).for_each(|(phi, input)| values[phi.as_u32() as usize] = input);
        Ok(())
    }

    fn counts(&self) -> Counts {
        Counts { memory_changes: self.memory.changes, events: self.events.len(), side_effects: self.side_effects }
    }

    /// What it means that `function` goes round `cycle` for ever.
    fn judge(&self, function: GlobalId, body: &Body, cycle: &Cycle) -> Stop {
        let is_silent = cycle.before.events == self.events.len();
        let must_progress =
            self.module.function(function).attributes.has(Attr::MustProgress) || cycle.must_progress(self.module, body);
        if must_progress && is_silent && cycle.before.side_effects == self.side_effects {
            return undefined(format!("a loop in '{}' must progress, but hangs", self.module[function].name));
        }
        Stop::Diverges { is_silent }
    }
}

/// The functions of `llvm.global_ctors`, the last to run first.
fn constructors(module: &Module) -> Option<Vec<GlobalId>> {
    let (list, types) = (module[module.find("llvm.global_ctors")?].as_variable()?.initializer.as_ref()?, &module.types);
    let entry = |index| {
        let entry = list.member(types, index)?;
        Some((entry.member(types, 0)?.as_int()?, index, entry.member(types, 1)?.as_address(types)?.0?))
    };
    let mut entries: Vec<_> = (0..types.member_count(list.ty)).filter_map(entry).collect();
    entries.sort_unstable();
    Some(entries.into_iter().rev().map(|(_, _, function)| function).collect())
}

/// The index of the successor that a terminator with these operands goes to, unless it unwinds.
fn taken_edge(terminator: Op, operands: &[Datum]) -> usize {
    match terminator {
        Op::Branch(_) => usize::from(operands[0] == Datum::Bits(0)),
        Op::Switch(_) => operands[1..].iter().position(|case| *case == operands[0]).map_or(0, |case| case + 1),
        _ => 0,
    }
}
