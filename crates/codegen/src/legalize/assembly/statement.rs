//! A statement with text: the registers of its operands, and their values as the contents of those.

use smallvec::SmallVec;
use tinsmith_ir::{Block, InlineAsm, Type};
use tinsmith_mir::{PhysReg, RegClass, SlotKind, Units};

use super::constraints::{Argument, Choice, Constraint};
use crate::legalize::values::{Parts, Scalar};
use crate::legalize::{Legalizer, Result};
use crate::lir::{AsmOperand, AsmRegister, Assembly, Op, Ty, Unary, Value};
use crate::{AsmPlace, Unsupported};

type Registers = SmallVec<[(AsmRegister, Ty); 2]>;

/// A statement under construction.
struct Draft {
    assembly: Assembly,
    /// The values that each operand reads.
    reads: Vec<Parts>,
    /// The registers that are clobbered, fixed for some operand, or counted against the supply of pairs.
    taken: Units,
    /// Those that are fixed for an output.
    written: Units,
    /// Those of them that an input may have too, and none has yet.
    shareable: Units,
}

impl Legalizer<'_> {
    /// Returns the parts of each output. An aggregate that goes in registers becomes an integer in `constraints`.
    pub(super) fn statement(
        &mut self,
        source: &InlineAsm,
        constraints: &mut [Constraint<'_>],
        targets: &[Block],
    ) -> Result<Vec<Parts>> {
        for constraint in constraints.iter_mut().filter(|constraint| constraint.ty.is_aggregate()) {
            if !constraint.is_indirect {
                return Unsupported::error("aggregate operand of inline assembly");
            }
            constraint.ty = self.as_scalar_type(constraint.ty).unwrap_or(constraint.ty);
        }
        let arguments: Vec<Argument> = constraints.iter().map(|each| self.argument_of(each)).collect::<Result<_>>()?;
        let choices = self.choose_places(constraints, &arguments)?;

        let clobbers = self.clobbers(source);
        let named = |choice: &Choice| match choice {
            Choice::Place(AsmPlace::Fixed(_, registers)) => self.units_of(registers),
            _ => Units::NONE,
        };
        let mut draft = Draft {
            assembly: Assembly { template: source.template.clone(), operands: Vec::new(), clobbers, next: None },
            reads: Vec::new(),
            taken: choices.iter().map(named).fold(clobbers, Units::union),
            written: Units::NONE,
            shareable: Units::NONE,
        };
        let ties: Vec<usize> = constraints.iter().filter_map(Constraint::tie).collect();
        for ((constraint, argument), choice) in constraints.iter().zip(arguments).zip(choices) {
            let (taken, index) = (draft.taken, draft.reads.len());
            let (operand, reads) = self.operand(&mut draft, constraint, argument, choice)?;
            if matches!(operand, AsmOperand::Output { is_early: false, .. }) && !ties.contains(&index) {
                draft.shareable |= draft.taken - taken;
            }
            draft.assembly.operands.push((operand, self.module.types.size_in_bits(constraint.ty) as u32));
            draft.reads.push(reads);
        }
        self.add_labels(&mut draft.assembly, constraints, targets)?;
        if self.is_short_of_registers(&draft) {
            self.address_from_frame(&mut draft, constraints);
        }

        let output_types: Vec<_> = draft.assembly.output_types().collect();
        let id = self.lir.assemblies.push(draft.assembly);
        let (whole, mut numbers) = (self.lir.append(Op::Assembly(id), Ty::None, &draft.reads.concat()), 0..);
        let results = |types: SmallVec<[Ty; 2]>| {
            types
                .into_iter()
                .zip(&mut numbers)
                .map(|(ty, number)| self.lir.append(Op::Part(number), ty, &[whole]))
                .collect()
        };
        let mut values: Vec<Parts> = output_types.into_iter().map(results).collect();
        for (constraint, values) in constraints.iter().zip(&mut values).filter(|(_, values)| !values.is_empty()) {
            *values = self.uncut(constraint.ty, values)?;
        }
        Ok(values)
    }

    fn units_of(&self, registers: &[PhysReg]) -> Units {
        registers.iter().map(|&register| self.lir.machine.isa.units(register)).fold(Units::NONE, Units::union)
    }

    /// The class of the tuple whose members are `registers`, if the target has one.
    fn tuple_class(&self, registers: &[PhysReg]) -> Option<RegClass> {
        let isa = self.lir.machine.isa;
        let mut tuples = isa.classes.iter().filter(|class| !class.members.is_empty()).flat_map(|class| class.order);
        let tuple =
            tuples.find(|&&tuple| isa.members(tuple).map(|(_, member)| member).eq(registers.iter().copied()))?;
        Some(isa.register(*tuple).class)
    }

    /// Describes one operand, and gives the values that it reads.
    fn operand(
        &mut self,
        draft: &mut Draft,
        constraint: &Constraint<'_>,
        Argument { parts, number, symbol }: Argument,
        choice: Choice,
    ) -> Result<(AsmOperand, Parts)> {
        let (ty, access) = (constraint.ty, constraint.access);
        let (operand, registers) = match choice {
            Choice::Place(AsmPlace::Constant) => {
                return Ok((symbol.map_or(AsmOperand::Number(number.unwrap_or(0)), AsmOperand::Symbol), Parts::new()));
            }
            Choice::Place(AsmPlace::Memory) => {
                let address = if constraint.is_indirect { parts[0] } else { self.put_in_memory(constraint, &parts)? };
                return Ok((AsmOperand::Memory(!draft.assembly.clobbers), Parts::from_slice(&[address])));
            }
            Choice::Place(place) => {
                let registers = self.registers_for(draft, constraint, place)?;
                if constraint.is_output() {
                    return Ok((
                        AsmOperand::Output { registers, is_early: constraint.text.contains('&') },
                        Parts::new(),
                    ));
                }
                (AsmOperand::Input(registers.clone()), registers)
            }
            Choice::Tied(output) => match draft.assembly.operands.get(output).filter(|_| !constraint.is_output()) {
                Some((AsmOperand::Output { registers, .. }, _)) => (AsmOperand::Tied(output), registers.clone()),
                _ => {
                    return Unsupported::error("inline assembly input that is tied to something other than a register");
                }
            },
        };
        let parts = if constraint.is_indirect { self.load(ty, parts[0], access)? } else { parts };
        Ok((operand, self.recut(ty, &parts, registers[0].1, registers.len())?))
    }

    /// The address of a new stack object that holds the input `parts`.
    fn put_in_memory(&mut self, constraint: &Constraint<'_>, parts: &[Value]) -> Result<Value> {
        let (size, align) = (self.module.types.alloc_size(constraint.ty), constraint.access.align.bytes());
        let slot = self.lir.machine.frame.add(SlotKind::Local, size as u32, align as u32);
        let address = self.lir.floating(Op::Slot(slot, 0), self.capabilities.word);
        self.store(constraint.ty, parts, address, constraint.access)?;
        Ok(address)
    }

    /// The registers that `place` gives an operand, each with the type that it holds.
    fn registers_for(&self, draft: &mut Draft, constraint: &Constraint<'_>, place: AsmPlace) -> Result<Registers> {
        let refuse = |why: &str| Unsupported::error(format!("inline assembly operand '{}': {why}", constraint.text));
        let (isa, clobbers) = (self.lir.machine.isa, draft.assembly.clobbers);
        let members = |part, class, allowed: Units| {
            Registers::from_elem((AsmRegister::Member(class, allowed - clobbers), part), isa.class(class).members.len())
        };
        let (part, fixed) = match place {
            AsmPlace::Tuple(part, class, allowed) => return Ok(members(part, class, allowed)),
            AsmPlace::Registers(part, allowed) => {
                // The narrow name of a register is still one register, which holds as much of a word as it can.
                let unit = if part.is_float() { part } else { self.capabilities.word };
                let count = (self.module.types.size_in_bits(constraint.ty) as usize).div_ceil(unit.bits() as usize);
                let wants_pair = count == 2 && !part.is_float();
                let pair_outside = |taken: Units| self.target.asm_pair(&draft.assembly.template, taken | !allowed);
                let shared = || pair_outside(draft.taken - draft.shareable).filter(|_| !constraint.is_output());
                match wants_pair.then(|| pair_outside(draft.taken).or_else(shared)).flatten() {
                    // That this pair is left shows that there are enough, and the allocator may choose a better one.
                    Some(pair) if let Some(class) = self.tuple_class(&pair) => {
                        draft.taken |= self.units_of(&pair);
                        draft.shareable -= self.units_of(&pair);
                        return Ok(members(part, class, allowed));
                    }
                    Some(pair) => (part, pair.into()),
                    None => {
                        return Ok(Registers::from_elem(
                            (AsmRegister::Any(allowed - draft.assembly.clobbers), part),
                            count,
                        ));
                    }
                }
            }
            AsmPlace::Fixed(part, registers) => (part, registers),
            AsmPlace::OneOf(part, groups) => {
                match groups.into_iter().find(|group| !self.units_of(group).intersects(draft.taken)) {
                    Some(group) => (part, group),
                    None => return refuse("no register is left for it"),
                }
            }
            AsmPlace::Constant | AsmPlace::Memory => unreachable!("these have no registers"),
        };
        let units = self.units_of(&fixed);
        if constraint.is_output() {
            if draft.written.intersects(units) {
                return refuse("another output has its register");
            }
            draft.written |= units;
        } else if draft.assembly.operands.iter().any(|(operand, _)| self.is_partly_early(operand, &fixed)) {
            return refuse("an early output has part of its register");
        }
        draft.taken |= units;
        draft.shareable -= units;
        Ok(fixed.iter().map(|&register| (AsmRegister::Fixed(register), part)).collect())
    }

    /// Whether `operand` is written early to a register that overlaps one of `inputs`. The very same one is a tie.
    fn is_partly_early(&self, operand: &AsmOperand, inputs: &[PhysReg]) -> bool {
        let AsmOperand::Output { registers, is_early: true } = operand else { return false };
        let overlaps = |output: PhysReg| {
            inputs.iter().any(|&input| input != output && self.units_of(&[input]).intersects(self.units_of(&[output])))
        };
        registers.iter().any(|&(register, _)| matches!(register, AsmRegister::Fixed(output) if overlaps(output)))
    }

    /// Whether what `draft` reads, and writes early, needs more integer registers than the allocator has to give.
    fn is_short_of_registers(&self, draft: &Draft) -> bool {
        let (machine, word) = (&self.lir.machine, self.capabilities.word);
        let unusable = machine.target.reserved(machine) | draft.taken;
        let class = machine.isa.class(self.target.register_class(word));
        let supply = class.order.iter().filter(|&&register| !machine.isa.units(register).intersects(unusable)).count();
        let count = |registers: &Registers| {
            registers.iter().filter(|(register, ty)| matches!(register, AsmRegister::Any(_)) && !ty.is_float()).count()
        };
        let demand = |(operand, _): &(AsmOperand, u32)| match operand {
            AsmOperand::Input(registers) | AsmOperand::Output { registers, is_early: true } => count(registers),
            AsmOperand::Tied(output)
                if let AsmOperand::Output { registers, is_early: false } = &draft.assembly.operands[*output].0 =>
            {
                count(registers)
            }
            AsmOperand::Memory(_) => 1,
            _ => 0,
        };
        draft.assembly.operands.iter().map(demand).sum::<usize>() > supply
    }

    /// Lets the memory operands that are on the stack do without a register, as with GCC. It is the last resort, since
    /// text that has only met LLVM may rely on an address without an offset.
    fn address_from_frame(&self, draft: &mut Draft, constraints: &[Constraint<'_>]) {
        for (((operand, bits), reads), constraint) in
            draft.assembly.operands.iter_mut().zip(&mut draft.reads).zip(constraints)
        {
            if let (AsmOperand::Memory(_), &[address]) = (&*operand, &reads[..])
                && let Op::Slot(slot, offset) = self.lir.op(address)
                && constraint.codes().any(|code| matches!(code, "m" | "o" | "g"))
                && self.target.asm_reaches_frame(*bits)
            {
                *operand = AsmOperand::Frame(slot, offset);
                reads.clear();
            }
        }
    }

    /// The bits of a value of `ty`, cut into `count` values of the type `part`.
    fn recut(&mut self, ty: Type, parts: &[Value], part: Ty, count: usize) -> Result<Parts> {
        if self.fills_parts(ty) && parts.len() == count && parts.iter().all(|&value| self.lir.ty(value) == part) {
            return Ok(parts.into());
        }
        // An integer is not extended: a program may rely on the statement seeing the very register that it came in.
        if let (&[only], 1, false) = (parts, count, part.is_float() || ty.is_float() || ty.is_vector()) {
            let is_cut =
                matches!(self.lir.op(only), Op::Unary(Unary::Resize)) && self.lir.ty(self.lir.arg(only, 0)) == part;
            return Ok(Parts::from_slice(&[if is_cut { self.lir.arg(only, 0) } else { self.reinterpret(only, part) }]));
        }
        let whole = self.pack(ty, parts)?;
        let whole = self.resize(&whole, part.bits() * count as u32, false);
        Ok(match part {
            Ty::F64 => self.unpack(self.module.types.vector(Type::DOUBLE, count as u32), &whole),
            _ => whole.parts.iter().map(|&value| self.reinterpret(value, part)).collect(),
        })
    }

    /// Whether the parts of a `ty`, side by side, are its bits. Those of a vector of narrow lanes have gaps.
    fn fills_parts(&self, ty: Type) -> bool {
        let lane = self.module.types.scalar_of(ty);
        !ty.is_vector() || self.capabilities.width_of(lane).is_multiple_of(self.capabilities.parts(lane).0.bits())
    }

    /// The inverse of [`Self::recut`].
    fn uncut(&mut self, ty: Type, values: &[Value]) -> Result<Parts> {
        if self.fills_parts(ty)
            && self.part_types(ty)?.iter().copied().eq(values.iter().map(|&value| self.lir.ty(value)))
        {
            return Ok(values.into());
        }
        let bits = self.lir.ty(values[0]).bits();
        let pieces = values.iter().flat_map(|&value| self.float_bits(&Scalar::single(value, bits)).parts).collect();
        let whole = Scalar { parts: pieces, width: bits * values.len() as u32 };
        let whole = self.resize(&whole, self.module.types.size_in_bits(ty) as u32, false);
        Ok(self.unpack(ty, &whole))
    }
}
