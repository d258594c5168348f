//! A plain interpreter for the IR: the oracle that generated and optimised code is compared with.
//!
//! It follows the language reference and shares no arithmetic with the compiler. Poison is tracked, also through
//! memory, and undefined behaviour is an error. `undef` is one arbitrary pattern. Integers have at most 128 bits.

mod arithmetic;
mod intrinsics;
mod memory;

use std::borrow::Cow;

use tinsmith_ir::{
    Block, Body, Call, CastOp, Constant, ConstantKind, GepStep, GlobalId, Module, Op, Type, TypeAttr, Value, View,
};

use arithmetic::{mask, signed};
use memory::Memory;

type Result<T> = std::result::Result<T, String>;

/// The bits that stand for `undef` and for frozen poison.
const ARBITRARY: u128 = u128::from_le_bytes([0xa5; 16]);
const STEP_LIMIT: u64 = 5_000_000;
const CALL_DEPTH_LIMIT: u32 = 200;

/// What a value is at run time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Datum {
    /// The zero-extended bits of an integer, float or pointer; `None` for poison.
    Scalar(Option<u128>),
    /// The members of a vector, array or struct.
    Many(Vec<Datum>),
}

impl Datum {
    /// A scalar that is not poison.
    pub fn bits(bits: u128) -> Datum {
        Datum::Scalar(Some(bits))
    }

    /// Whether a program that computed `original` may compute this instead.
    pub fn refines(&self, original: &Datum) -> bool {
        match (self, original) {
            (Datum::Many(new), Datum::Many(old)) => new.iter().zip(old).all(|(new, old)| new.refines(old)),
            _ => self == original || *original == Datum::Scalar(None),
        }
    }

    fn scalar(&self) -> Option<u128> {
        if let Datum::Scalar(bits) = self { *bits } else { None }
    }

    fn defined(&self) -> Result<u128> {
        self.scalar().ok_or_else(|| "the behaviour depends on poison".to_owned())
    }

    fn members(&self) -> &[Datum] {
        if let Datum::Many(members) = self { members } else { std::slice::from_ref(self) }
    }

    fn frozen(&self, width: u32) -> Datum {
        match self {
            Datum::Scalar(bits) => Datum::bits(bits.unwrap_or(mask(ARBITRARY, width))),
            Datum::Many(members) => Datum::Many(members.iter().map(|member| member.frozen(width)).collect()),
        }
    }

    fn with_member(&self, path: &[u32], value: Datum) -> Datum {
        let Some((&index, rest)) = path.split_first() else { return value };
        let mut members = self.members().to_vec();
        members[index as usize] = members[index as usize].with_member(rest, value);
        Datum::Many(members)
    }
}

/// Applies `function` to corresponding lanes; a scalar among vectors is repeated. Any poison lane gives poison.
fn lanewise(operands: &[&Datum], function: &dyn Fn(&[u128]) -> Result<Option<u128>>) -> Result<Datum> {
    match operands.iter().find(|operand| matches!(operand, Datum::Many(_))) {
        Some(vector) => (0..vector.members().len())
            .map(|lane| {
                lanewise(
                    &operands.iter().map(|operand| operand.members().get(lane).unwrap_or(operand)).collect::<Vec<_>>(),
                    function,
                )
            })
            .collect::<Result<_>>()
            .map(Datum::Many),
        None => {
            let lanes: Option<Vec<u128>> = operands.iter().map(|operand| operand.scalar()).collect();
            Ok(Datum::Scalar(lanes.map(|lanes| function(&lanes)).transpose()?.flatten()))
        }
    }
}

/// A module with its memory.
pub struct Interpreter<'a> {
    module: &'a Module,
    bodies: Vec<Option<std::rc::Rc<Cow<'a, Body>>>>,
    memory: Memory<'a>,
    addresses: Vec<u128>,
    steps: u64,
    depth: u32,
}

impl<'a> Interpreter<'a> {
    /// Lays out and initialises the globals of `module`.
    pub fn new(module: &'a Module) -> Result<Self> {
        let count = module.global_count();
        let mut this = Interpreter {
            module,
            bodies: vec![None; count],
            memory: Memory::new(&module.types),
            addresses: vec![0; count],
            steps: 0,
            depth: 0,
        };
        for (id, global) in module.globals() {
            let align = global.align.unwrap_or(module.types.preferred_align(global.value_type));
            this.addresses[id.as_u32() as usize] =
                this.memory.allocate(module.types.alloc_size(global.value_type), align)?;
        }
        for (id, global) in module.globals() {
            if let Some(initializer) = global.as_variable().and_then(|variable| variable.initializer.as_ref()) {
                let datum = this.constant(initializer)?;
                this.memory.store(this.address(id), initializer.ty, &datum)?;
            }
        }
        for id in module.defined_functions() {
            this.bodies[id.as_u32() as usize] = Some(module.body(id).map_err(|error| error.to_string())?.into());
        }
        Ok(this)
    }

    /// Calls the function `name`.
    pub fn call(&mut self, name: &str, arguments: &[Datum]) -> Result<Datum> {
        self.steps = 0;
        self.run(self.find(name)?, arguments.to_vec())
    }

    /// The contents of the variable `name`, which must hold no poison.
    pub fn variable(&self, name: &str) -> Result<Vec<u8>> {
        let id = self.find(name)?;
        let bytes = self.memory.read(self.address(id), self.module.types.store_size(self.module[id].value_type))?;
        bytes.into_iter().collect::<Option<_>>().ok_or_else(|| format!("'{name}' holds poison"))
    }

    fn find(&self, name: &str) -> Result<GlobalId> {
        self.module.find(name).ok_or_else(|| format!("'{name}' is not defined"))
    }

    fn address(&self, id: GlobalId) -> u128 {
        self.addresses[id.as_u32() as usize]
    }

    fn width(&self, ty: Type) -> u32 {
        self.module.types.size_in_bits(self.module.types.scalar_of(ty)) as u32
    }

    fn constant(&self, constant: &Constant) -> Result<Datum> {
        let types = &self.module.types;
        if !constant.ty.is_scalar() && constant.ty != Type::METADATA {
            let member = |index| self.constant(&constant.member(types, index).ok_or("unsupported constant")?);
            return (0..types.member_count(constant.ty)).map(member).collect::<Result<_>>().map(Datum::Many);
        }
        let bits = match (&constant.kind, constant.as_words(), constant.as_address(types)) {
            (ConstantKind::Poison | ConstantKind::Metadata(_), ..) => return Ok(Datum::Scalar(None)),
            (ConstantKind::Undef, ..) => ARBITRARY,
            (_, Some(words @ ([_] | [_, _])), _) => {
                words.iter().rev().fold(0, |bits, &word| bits << 64 | u128::from(word))
            }
            (_, _, Some((base, offset))) => base.map_or(0, |id| self.address(id)).wrapping_add_signed(offset.into()),
            _ => return Err(format!("unsupported constant {constant:?}")),
        };
        Ok(Datum::bits(mask(bits, self.width(constant.ty))))
    }

    fn run(&mut self, function: GlobalId, arguments: Vec<Datum>) -> Result<Datum> {
        let name = &self.module[function].name;
        let body = self.bodies[function.as_u32() as usize].clone().ok_or_else(|| format!("'{name}' has no body"))?;
        if self.depth == CALL_DEPTH_LIMIT {
            return Err("calls nest too deeply".to_owned());
        }
        let mark = self.memory.mark();
        self.depth += 1;
        let result = self.run_body(&body, arguments);
        self.depth -= 1;
        self.memory.release(mark);
        result
    }

    fn run_body(&mut self, body: &Body, mut values: Vec<Datum>) -> Result<Datum> {
        values.resize(body.value_count(), Datum::Scalar(None));
        let slot = |value: Value| value.as_u32() as usize;
        let (mut from, mut block): (Option<Block>, Block) = (None, body.entry());
        loop {
            let get = |this: &Self, values: &[Datum], value: Value| match body.to_constant(value) {
                Some(constant) => this.constant(&constant),
                None => Ok(values[slot(value)].clone()),
            };
            let incoming =
                |phi| get(self, &values, from.and_then(|from| body.incoming(phi, from)).ok_or("a phi lacks a value")?);
            for (phi, datum) in body.phis(block).map(|phi| Ok((phi, incoming(phi)?))).collect::<Result<Vec<_>>>()? {
                values[slot(phi)] = datum;
            }
            for inst in body.insts(block).filter(|&inst| !matches!(body.op(inst), Op::Phi(_))) {
                self.steps += 1;
                let operands = body
                    .operands(inst)
                    .iter()
                    .map(|&operand| get(self, &values, operand))
                    .collect::<Result<Vec<_>>>()?;
                let taken = match body.op(inst) {
                    _ if self.steps > STEP_LIMIT => return Err("the program does not end".to_owned()),
                    Op::Ret => return Ok(operands.into_iter().next().unwrap_or(Datum::Many(Vec::new()))),
                    Op::Jump(_) => 0,
                    Op::Branch(_) => usize::from(operands[0].defined()? == 0),
                    Op::Switch(_) => operands[0]
                        .defined()
                        .map(|_| operands[1..].iter().position(|case| *case == operands[0]))?
                        .map_or(0, |case| case + 1),
                    _ => {
                        let failed = |error| format!("{error} (in '{}')", body.op(inst).mnemonic());
                        values[slot(inst)] = self.evaluate(body, inst, &operands).map_err(failed)?;
                        continue;
                    }
                };
                (from, block) = (Some(block), body.targets(inst)[taken]);
            }
        }
    }

    fn evaluate(&mut self, body: &Body, inst: Value, operands: &[Datum]) -> Result<Datum> {
        let (types, ty, flags) = (&self.module.types, body.ty(inst), body.flags(inst));
        let source = body.operands(inst).first().map_or(Type::VOID, |&first| body.ty(first));
        let (from, to) = (self.width(source), self.width(ty));
        let all: Vec<&Datum> = operands.iter().collect();
        let poison = || self.constant(&Constant { ty, kind: ConstantKind::Poison });
        let lane_index = |datum: &Datum| datum.scalar().filter(|&index| index < types.member_count(source).into());
        match body.view(inst) {
            View::Binary { op, .. } => {
                if op.is_division() {
                    operands[1].members().iter().try_for_each(|divisor| divisor.defined().map(drop))?;
                }
                lanewise(&all, &|lanes| arithmetic::binary(op, flags, to, lanes[0], lanes[1]))
            }
            View::FloatBinary { op, .. } => {
                lanewise(&all, &|lanes| Ok(Some(arithmetic::float_binary(op, to, lanes[0], lanes[1]))))
            }
            View::FNeg(_) => lanewise(&all, &|lanes| Ok(Some(lanes[0] ^ 1 << (to - 1)))),
            View::ICmp { predicate, .. } => {
                lanewise(&all, &|lanes| Ok(arithmetic::compare(predicate, flags, from, lanes[0], lanes[1])))
            }
            View::FCmp { predicate, .. } => lanewise(&all, &|lanes| {
                let order = arithmetic::to_double(lanes[0], from).partial_cmp(&arithmetic::to_double(lanes[1], from));
                Ok(Some(predicate.holds_for(order).into()))
            }),
            View::Cast { op: CastOp::Bitcast, .. } => Ok(self.memory.reinterpret(&operands[0], source, ty)),
            View::Cast { op, .. } => lanewise(&all, &|lanes| Ok(arithmetic::cast(op, flags, from, to, lanes[0]))),
            View::Select { .. } => match &operands[0] {
                Datum::Scalar(None) => poison(),
                Datum::Scalar(Some(condition)) => Ok(operands[2 - *condition as usize].clone()),
                Datum::Many(conditions) => {
                    let pick = |(lane, condition): (usize, &Datum)| {
                        condition.scalar().map(|condition| operands[2 - condition as usize].members()[lane].clone())
                    };
                    Ok(Datum::Many(
                        conditions.iter().enumerate().map(|lane| pick(lane).unwrap_or(Datum::Scalar(None))).collect(),
                    ))
                }
            },
            View::Freeze(_) => Ok(operands[0].frozen(if ty.is_aggregate() { 1 } else { to })),
            View::Gep { source: element, indices, .. } => lanewise(&all, &|lanes| {
                let known = indices
                    .iter()
                    .zip(&lanes[1..])
                    .map(|(&index, &bits)| ((), Some(signed(bits, self.width(body.ty(index))) as i64)));
                let bytes = types
                    .gep_steps(element, known)
                    .map(|step| if let GepStep::Offset(bytes) = step { bytes } else { 0 });
                Ok(Some(mask(bytes.fold(lanes[0], |address, bytes| address.wrapping_add_signed(bytes.into())), to)))
            }),
            View::ExtractValue { path, .. } => {
                Ok(path.iter().fold(&operands[0], |datum, &index| &datum.members()[index as usize]).clone())
            }
            View::InsertValue { path, .. } => Ok(operands[0].with_member(path, operands[1].clone())),
            View::ExtractElement { .. } => {
                lane_index(&operands[1]).map_or_else(poison, |lane| Ok(operands[0].members()[lane as usize].clone()))
            }
            View::InsertElement { .. } => lane_index(&operands[2])
                .map_or_else(poison, |lane| Ok(operands[0].with_member(&[lane as u32], operands[1].clone()))),
            View::ShuffleVector { mask, .. } => {
                let lanes = [operands[0].members(), operands[1].members()].concat();
                Ok(Datum::Many(
                    mask.iter().map(|&lane| lanes.get(lane as usize).cloned().unwrap_or(Datum::Scalar(None))).collect(),
                ))
            }
            View::Alloca { ty, align, .. } => {
                self.memory.allocate(types.alloc_size(ty) * operands[0].defined()? as u64, align).map(Datum::bits)
            }
            View::Load { access, .. } => self.memory.load(memory::aligned(operands[0].defined()?, access.align)?, ty),
            View::Store { access, .. } => {
                self.memory.store(memory::aligned(operands[1].defined()?, access.align)?, source, &operands[0])?;
                Ok(Datum::Many(Vec::new()))
            }
            View::Call(call) => self.call_instruction(body, inst, call, operands),
            View::Unreachable => Err("unreachable was reached".to_owned()),
            _ => Err("the interpreter does not support this".to_owned()),
        }
    }

    fn call_instruction(&mut self, body: &Body, inst: Value, call: Call<'_>, operands: &[Datum]) -> Result<Datum> {
        let mut arguments = operands[1..=call.args.len()].to_vec();
        if let Some(intrinsic) = call.intrinsic {
            let source = call.args.first().map_or(0, |&first| self.width(body.ty(first)));
            return intrinsics::call(
                &mut self.memory,
                intrinsic,
                &arguments,
                source,
                self.module.types.size_in_bits(self.module.types.scalar_of(body.ty(inst))) as u32,
            );
        }
        let address = operands[0].defined()?;
        let callee =
            self.addresses.iter().position(|&known| known == address).map(|index| GlobalId::from_u32(index as u32));
        let callee = callee
            .filter(|&id| self.module[id].value_type == call.function_type)
            .ok_or("the callee has another type")?;
        if self.module.function(callee).convention != call.convention {
            return Err("the callee has another calling convention".to_owned());
        }
        let mark = self.memory.mark();
        for (index, argument) in arguments.iter_mut().enumerate() {
            if let Some(ty) = call.arg_type(self.module, index, TypeAttr::ByVal) {
                let size = self.module.types.alloc_size(ty);
                let copy =
                    self.memory.allocate(size, call.arg(index).align().unwrap_or(self.module.types.abi_align(ty)))?;
                self.memory.write(copy, &self.memory.read(argument.defined()?, size)?)?;
                *argument = Datum::bits(copy);
            }
        }
        let result = self.run(callee, arguments);
        self.memory.release(mark);
        result
    }
}
