//! Inline assembly: matches each operand to one of the places that its constraint allows.
//!
//! A statement with an empty template is only a barrier to the optimiser. It moves no data, so its inputs need no
//! registers, and an output that shares a place with an input is that input, unknown to every pass.
//!
//! No terminator has results, so an `asm goto` with outputs in registers is an ordinary statement with one more output.
//! Its labels lead to stubs at its end, which say in that output where to branch.

use smallvec::SmallVec;
use tinsmith_ir::{self as ir, Access, Align, Block, Call, InlineAsm, IntPredicate, Type, TypeAttr, sign_extend};
use tinsmith_mir::{SlotKind, Units};

use super::values::{Parts, Scalar};
use super::{Legalizer, Result};
use crate::lir::{AsmOperand, AsmRegister, Assembly, Op, Special, Ty, Unary, Value};
use crate::{AsmPlace, Unsupported};

/// One constraint, with the value that it is about.
struct Constraint<'a> {
    text: &'a str,
    /// What follows the prefixes, such as `ri` or `{r0}`.
    codes: &'a str,
    ty: Type,
    /// The input; or if the constraint is indirect, the address of the input or output.
    argument: Option<ir::Value>,
    is_indirect: bool,
}

impl Constraint<'_> {
    fn is_output(&self) -> bool {
        self.text.starts_with('=')
    }

    /// Each code, of every alternative.
    fn codes(&self) -> impl Iterator<Item = &str> {
        let mut rest = self.codes;
        let next = move || {
            let length = match rest.as_bytes().first()? {
                b'{' => rest.find('}').map_or(rest.len(), |end| end + 1),
                b'^' => rest.ceil_char_boundary(3),
                b'0'..=b'9' => rest.find(|next: char| !next.is_ascii_digit()).unwrap_or(rest.len()),
                _ => rest.ceil_char_boundary(1),
            };
            let code;
            (code, rest) = rest.split_at(length);
            Some(code.trim_start_matches('^'))
        };
        std::iter::from_fn(next).filter(|code| !matches!(*code, "|" | "*" | "&" | "%" | "?" | "!"))
    }

    /// The output that this input shares its place with.
    fn tie(&self) -> Option<usize> {
        self.codes().find_map(|code| code.parse().ok())
    }
}

impl Legalizer<'_> {
    fn constraints<'c>(&self, inst: ir::Value, assembly: &'c InlineAsm, call: &Call<'_>) -> Vec<Constraint<'c>> {
        let (types, result) = (&self.module.types, self.body.ty(inst));
        let mut results =
            (0..).map_while(|index| if result.is_struct() { types.member(result, index) } else { Some(result) });
        let mut arguments = call.args.iter().copied().enumerate();
        let texts = assembly.constraints.split(',').filter(|text| !text.is_empty() && !text.starts_with(['~', '!']));
        let describe = |text: &'c str| {
            let codes = text.trim_start_matches(['=', '&', '*', '%']);
            let is_indirect = text[..text.len() - codes.len()].contains('*');
            let argument = (is_indirect || !text.starts_with('=')).then(|| arguments.next()).flatten();
            let ty = match argument {
                Some((index, _)) if is_indirect => call.arg(index).type_of(TypeAttr::ElementType),
                Some((_, value)) => Some(self.body.ty(value)),
                None => results.next(),
            };
            Constraint {
                text,
                codes,
                ty: ty.unwrap_or(Type::VOID),
                argument: argument.map(|(_, value)| value),
                is_indirect,
            }
        };
        texts.map(describe).collect()
    }

    /// A statement; for `asm goto`, with the blocks of its labels and then the one that it falls into.
    pub fn inline_assembly(
        &mut self,
        inst: ir::Value,
        assembly: &InlineAsm,
        call: &Call<'_>,
        targets: &[Block],
    ) -> Result<Parts> {
        let constraints = self.constraints(inst, assembly, call);
        let mut outputs = if assembly.template.trim().is_empty()
            && targets.is_empty()
            && !self.names_registers(assembly, &constraints)
        {
            self.barrier(&constraints)?
        } else {
            self.statement(assembly, &constraints, targets)?
        };
        let way_out = outputs.split_off(outputs.len().min(constraints.len())).concat();
        let mut parts = Parts::new();
        for (constraint, mut output) in constraints.iter().zip(outputs).filter(|(_, output)| !output.is_empty()) {
            self.accept_received(constraint.ty, &mut output, None)?;
            match constraint.argument {
                Some(pointer) => {
                    let address = self.single(pointer)?;
                    self.store(
                        constraint.ty,
                        &output,
                        address,
                        Access::plain(self.module.types.abi_align(constraint.ty)),
                    )?;
                }
                None => parts.extend(output),
            }
        }
        way_out.into_iter().for_each(|number| self.branch_by_number(number, targets));
        Ok(parts)
    }

    fn clobbers(&self, assembly: &InlineAsm) -> Units {
        let names = assembly.constraints.split(',').filter_map(|text| text.strip_prefix("~{")?.strip_suffix('}'));
        names.fold(self.lir.machine.isa.flags, |all, name| all | self.target.asm_clobber(name))
    }

    /// Whether a statement reads, writes or clobbers a particular register, other than to pass a value through it.
    fn names_registers(&self, assembly: &InlineAsm, constraints: &[Constraint<'_>]) -> bool {
        let is_passed_through = |one: &Constraint<'_>, index| {
            constraints.iter().any(|other| {
                other.is_output() != one.is_output() && (other.codes == one.codes || other.tie() == Some(index))
            })
        };
        self.clobbers(assembly) != self.lir.machine.isa.flags
            || constraints
                .iter()
                .enumerate()
                .any(|(index, one)| one.codes.starts_with('{') && !is_passed_through(one, index))
    }

    /// Sends the labels of `assembly` to stubs, each of which puts its index in a new output.
    fn add_exits(&self, assembly: &mut Assembly, labels: usize) -> Result<()> {
        let (first, word) = (assembly.operands.len(), self.capabilities.word);
        let stub = |index: usize| format!("${{:private}}exit${{:uid}}_{index}");
        let mut stubs = String::new();
        // Falling out of the text comes first, and has the number after the labels'.
        for index in (0..=labels).rev() {
            let Some(exit) = self.target.asm_exit(&format!("${first}"), index, &stub(labels + 1)) else {
                return Unsupported::error("'asm goto' with outputs in registers");
            };
            stubs += &format!("\n{}: {exit}", stub(index));
            assembly.template = assembly.template.replace(&format!("${{{}:l}}", first + index), &stub(index));
        }
        assembly.template += &format!("{stubs}\n{}:", stub(labels + 1));
        let registers = [(AsmRegister::Any(!assembly.clobbers), word)].into_iter().collect();
        assembly.operands.push((AsmOperand::Output { registers, is_early: false }, word.bits()));
        Ok(())
    }

    /// Ends the block by going to the one of `targets` that has the index `number`.
    fn branch_by_number(&mut self, number: Value, targets: &[Block]) {
        let (number, last) = (Scalar::single(number, self.capabilities.word.bits()), targets.len() - 1);
        for (index, &target) in targets[..last].iter().enumerate() {
            let (is_chosen, edge) =
                (self.compare_constant(IntPredicate::Eq, &number, index as i64), self.edge_to(target));
            let otherwise = self.lir.new_block();
            self.lir.branch(is_chosen, edge, otherwise, None);
            self.lir.start_block(otherwise);
        }
        let edge = self.edge_to(targets[last]);
        self.lir.jump(edge);
    }

    /// Returns the parts of each output.
    fn barrier(&mut self, constraints: &[Constraint<'_>]) -> Result<Vec<Parts>> {
        self.lir.append(Op::Special(Special::Barrier), Ty::None, &[]);
        let mut outputs = Vec::new();
        for (index, output) in constraints.iter().enumerate().take_while(|(_, output)| output.is_output()) {
            let shares = |input: &&Constraint<'_>| {
                input.tie() == Some(index) || (input.codes.starts_with('{') && input.codes == output.codes)
            };
            let input = constraints
                .iter()
                .filter(|input| !input.is_output() && !input.is_indirect)
                .find(shares)
                .and_then(|input| input.argument);
            let inputs = input.map(|input| self.parts_of(input)).transpose()?.unwrap_or_default();
            let types =
                if output.is_indirect && input.is_none() { SmallVec::new() } else { self.part_types(output.ty)? };
            let hide = |(index, ty): (usize, Ty)| {
                let input = match inputs.get(index) {
                    Some(&input) if self.lir.ty(input).is_float() == ty.is_float() => self.reinterpret(input, ty),
                    _ => self.lir.literal(ty, 0),
                };
                self.lir.append(Op::Special(Special::Barrier), ty, &[input])
            };
            outputs.push(types.into_iter().enumerate().map(hide).collect());
        }
        Ok(outputs)
    }

    /// Where a value with `constraint` goes: in the text if it can, else in registers, else in memory.
    fn choose_place(&self, constraint: &Constraint<'_>, constant: Option<i64>, is_symbol: bool) -> Result<AsmPlace> {
        let word = self.capabilities.word;
        let width = if constraint.ty.is_scalar() {
            self.capabilities.width_of(constraint.ty)
        } else {
            self.module.types.size_in_bits(constraint.ty) as u32
        };
        let core = AsmPlace::Registers(self.capabilities.int_parts(width).0, Units::ALL);
        let places = constraint.codes().filter_map(|code| match code {
            _ if let Some(place) = self.target.asm_place(code, constraint.ty, constant) => Some(place),
            "n" | "i" | "g" | "X" if constant.is_some() => Some(AsmPlace::Constant),
            "s" | "i" | "g" | "X" if is_symbol => Some(AsmPlace::Constant),
            "m" | "o" => Some(AsmPlace::Memory),
            "g" | "X" if constraint.is_indirect => Some(AsmPlace::Memory),
            "r" | "g" | "X" if width <= 2 * word.bits() => Some(core.clone()),
            _ => None,
        });
        let rank = |place: &AsmPlace| match place {
            AsmPlace::Constant => 0,
            AsmPlace::Memory if constraint.is_output() && !constraint.is_indirect => 3,
            AsmPlace::Memory => 2,
            _ => 1,
        };
        match places.filter(|place| rank(place) < 3).min_by_key(rank) {
            Some(place) => Ok(place),
            None => Unsupported::error(format!("operand for the inline assembly constraint '{}'", constraint.text)),
        }
    }

    /// The registers that `place` gives a value of `ty`, each with the type that it holds.
    fn registers_for(&self, place: &AsmPlace, ty: Type, clobbers: Units) -> SmallVec<[(AsmRegister, Ty); 2]> {
        match *place {
            AsmPlace::Registers(part, allowed) => {
                let count = (self.module.types.size_in_bits(ty) as u32).div_ceil(part.bits());
                (0..count).map(|_| (AsmRegister::Any(allowed - clobbers), part)).collect()
            }
            AsmPlace::Fixed(part, ref registers) => {
                registers.iter().map(|&register| (AsmRegister::Fixed(register), part)).collect()
            }
            _ => SmallVec::new(),
        }
    }

    /// The bits of a value of `ty`, cut into `count` values of the type `part`.
    fn recut(&mut self, ty: Type, parts: &[Value], part: Ty, count: usize) -> Result<Parts> {
        if parts.len() == count && parts.iter().all(|&value| self.lir.ty(value) == part) {
            return Ok(parts.into());
        }
        // An integer is not extended: a program may rely on the statement seeing the very register that it came in.
        if let (&[only], 1, false) = (parts, count, part.is_float() || ty.is_float() || ty.is_vector()) {
            let is_cut = self.lir.op(only) == Op::Unary(Unary::Resize) && self.lir.ty(self.lir.arg(only, 0)) == part;
            return Ok(Parts::from_slice(&[if is_cut { self.lir.arg(only, 0) } else { self.reinterpret(only, part) }]));
        }
        let whole = self.pack(ty, parts)?;
        let whole = self.resize(&whole, part.bits() * count as u32, false);
        Ok(match part {
            Ty::F64 => self.unpack(self.module.types.vector(Type::DOUBLE, count as u32), &whole),
            _ => whole.parts.iter().map(|&value| self.reinterpret(value, part)).collect(),
        })
    }

    /// The inverse of [`Self::recut`].
    fn uncut(&mut self, ty: Type, values: &[Value]) -> Result<Parts> {
        if self.part_types(ty)?.iter().copied().eq(values.iter().map(|&value| self.lir.ty(value))) {
            return Ok(values.into());
        }
        let bits = self.lir.ty(values[0]).bits();
        let pieces = values.iter().flat_map(|&value| self.float_bits(&Scalar::single(value, bits)).parts).collect();
        let whole = Scalar { parts: pieces, width: bits * values.len() as u32 };
        let whole = self.resize(&whole, self.module.types.size_in_bits(ty) as u32, false);
        Ok(self.unpack(ty, &whole))
    }

    fn statement(
        &mut self,
        source: &InlineAsm,
        constraints: &[Constraint<'_>],
        targets: &[Block],
    ) -> Result<Vec<Parts>> {
        let clobbers = self.clobbers(source);
        let named = constraints.iter().filter_map(|each| self.target.asm_place(each.codes, each.ty, None));
        let named =
            named.flat_map(|place| if let AsmPlace::Fixed(_, registers) = place { registers } else { SmallVec::new() });
        let mut taken = named.fold(clobbers, |all, register| all | self.lir.machine.isa.units(register));
        let mut assembly = Assembly { template: source.template.clone(), operands: Vec::new(), clobbers, next: None };
        // LLVM 14 passes each label as an operand, which is the address of its block.
        for (number, argument) in
            constraints.iter().enumerate().filter_map(|(number, each)| Some((number, each.argument?)))
        {
            if let ir::View::Constant(&ir::Constant { kind: ir::ConstantKind::BlockAddress { label, .. }, .. }) =
                self.body.view(argument)
                && let Some(index) =
                    targets.iter().position(|target| self.body.labels().get(label as usize) == Some(target))
            {
                assembly.template = assembly
                    .template
                    .replace(&format!("${{{number}:l}}"), &format!("${{{}:l}}", constraints.len() + index));
            }
        }
        let mut args = Parts::new();
        for constraint in constraints {
            if constraint.ty.is_aggregate() && !constraint.is_indirect {
                return Unsupported::error("aggregate operand of inline assembly");
            }
            let mut operand = self.operand(constraint, &assembly, &mut args)?;
            if let AsmOperand::Output { registers, .. } | AsmOperand::Input(registers) = &mut operand
                && let [(AsmRegister::Any(_), part), _] = registers[..]
                && let Some(pair) = self.target.asm_pair(&source.template, taken).filter(|_| !part.is_float())
            {
                taken = pair.iter().fold(taken, |all, &register| all | self.lir.machine.isa.units(register));
                *registers = pair.map(|register| (AsmRegister::Fixed(register), part)).into();
            }
            assembly.operands.push((operand, self.module.types.size_in_bits(constraint.ty) as u32));
        }
        let has_outputs = assembly.operands.iter().any(|(operand, _)| matches!(operand, AsmOperand::Output { .. }));
        if has_outputs && !targets.is_empty() {
            self.add_exits(&mut assembly, targets.len() - 1)?;
        } else if let Some((&next, labels)) = targets.split_last() {
            assembly.next = Some(self.edge_to(next));
            assembly.operands.extend(labels.iter().map(|&label| (AsmOperand::Label(self.edge_to(label)), 0)));
        }

        let output_types = |(operand, _): &(AsmOperand, u32)| match operand {
            AsmOperand::Output { registers, .. } => registers.iter().map(|&(_, ty)| ty).collect(),
            _ => SmallVec::new(),
        };
        let output_types: Vec<SmallVec<[Ty; 2]>> = assembly.operands.iter().map(output_types).collect();
        let id = self.lir.assemblies.push(assembly);
        let (whole, mut numbers) = (self.lir.append(Op::Assembly(id), Ty::None, &args), 0..);
        let values = output_types.into_iter().map(|types| {
            types
                .into_iter()
                .zip(&mut numbers)
                .map(|(ty, number)| self.lir.append(Op::Part(number), ty, &[whole]))
                .collect()
        });
        let mut values: Vec<Parts> = values.collect();
        for (constraint, values) in constraints.iter().zip(&mut values).filter(|(_, values)| !values.is_empty()) {
            *values = self.uncut(constraint.ty, values)?;
        }
        Ok(values)
    }

    /// Describes one operand, and appends the values that it reads to `args`.
    fn operand(&mut self, constraint: &Constraint<'_>, assembly: &Assembly, args: &mut Parts) -> Result<AsmOperand> {
        let (ty, mut parts) = (
            constraint.ty,
            constraint.argument.map(|argument| self.parts_of(argument)).transpose()?.unwrap_or_default(),
        );
        let access = Access::plain(if ty.is_void() { Align::ONE } else { self.module.types.abi_align(ty) });
        if let Some(output) = constraint.tie() {
            let Some((AsmOperand::Output { registers, .. }, _)) = assembly.operands.get(output) else {
                return Unsupported::error("inline assembly input that is tied to something other than a register");
            };
            if constraint.is_indirect {
                parts = self.load(ty, parts[0], access)?;
            }
            args.extend(self.recut(ty, &parts, registers[0].1, registers.len())?);
            return Ok(AsmOperand::Tied(output));
        }
        let is_value = !constraint.is_indirect && !constraint.is_output();
        let number = constraint
            .argument
            .filter(|_| is_value && ty.is_scalar() && !ty.is_float())
            .and_then(|_| self.constant_of(&self.lane(ty, &parts, 0)));
        let number = number
            .map(|bits| if ty == Type::I1 { bits as i64 } else { sign_extend(bits, self.capabilities.width_of(ty)) });
        let symbol = parts
            .first()
            .and_then(|&part| if let Op::Symbol(symbol) = self.lir.op(part) { Some(symbol) } else { None });
        Ok(match self.choose_place(constraint, number, is_value && symbol.is_some())? {
            AsmPlace::Constant => symbol.map_or(AsmOperand::Number(number.unwrap_or(0)), AsmOperand::Symbol),
            AsmPlace::Memory => {
                if is_value {
                    let slot = self.lir.machine.frame.add(
                        SlotKind::Local,
                        self.module.types.alloc_size(ty) as u32,
                        access.align.bytes() as u32,
                    );
                    let address = self.lir.floating(Op::Slot(slot, 0), self.capabilities.word);
                    self.store(ty, &parts, address, access)?;
                    parts = Parts::from_slice(&[address]);
                }
                args.push(parts[0]);
                AsmOperand::Memory(!assembly.clobbers)
            }
            place => {
                let registers = self.registers_for(&place, ty, assembly.clobbers);
                let Some(&(_, part)) = registers.first() else {
                    return Unsupported::error("empty operand of inline assembly");
                };
                if constraint.is_output() {
                    return Ok(AsmOperand::Output { registers, is_early: constraint.text.contains('&') });
                } else if constraint.is_indirect {
                    parts = self.load(ty, parts[0], access)?;
                }
                args.extend(self.recut(ty, &parts, part, registers.len())?);
                AsmOperand::Input(registers)
            }
        })
    }
}
