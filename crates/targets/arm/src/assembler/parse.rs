//! Reads an instruction as each row of the table whose mnemonic and syntax it matches.

use tinsmith_mc::asm::{Assembler, Expr, Fault, Result, Scanner};
use tinsmith_mir::{Block, Cond, Inst, InstFlags, Opcode, Operand, PhysReg, Units};

use crate::isa::{self, FlagEffect, ISA, Kind, Mode, OperandSpec, Shift, cond, op, reg};

/// Other names of instructions.
const SYNONYMS: [(&str, &str); 14] = [
    ("ldmia", "ldm"),
    ("ldmfd", "ldm"),
    ("stmia", "stm"),
    ("stmea", "stm"),
    ("stmfd", "stmdb"),
    ("ldmea", "ldmdb"),
    ("swi", "svc"),
    ("cpy", "mov"),
    ("neg", "rsb"),
    ("asl", "lsl"),
    ("vldm", "vldmia"),
    ("vstm", "vstmia"),
    ("fmstat", "vmrs"),
    ("trap", "udf"),
];

/// Rows that are another's encoding with a meaning for the code generator.
const NOT_ASSEMBLED: [Opcode; 9] =
    [op::BCC, op::BCC_N, op::TAIL, op::TAIL_R, op::IT, op::BYTE_TABLE, op::HALF_TABLE, op::BRANCH_TABLE, op::LDR_PC];

/// The size that a mnemonic's suffix asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Any,
    Narrow,
    Wide,
}

impl Width {
    pub fn allows(self, size: u8) -> bool {
        self != if size == 2 { Self::Wide } else { Self::Narrow }
    }
}

/// The address that an instruction names.
#[derive(Clone)]
pub enum Address {
    None,
    Label(Expr),
    /// A number of bytes from the program counter.
    Displacement(i64),
    /// `=value`.
    Literal(Expr),
    /// `:lower16:` or `:upper16:` of a symbol.
    Half(Expr),
}

/// One way to understand a statement. Its immediates need not fit.
#[derive(Clone)]
pub struct Reading {
    pub inst: Inst,
    pub address: Address,
}

pub fn condition(name: &str) -> Option<Cond> {
    match name {
        "" | "al" => Some(Cond::ALWAYS),
        "cs" => Some(cond::HS),
        "cc" => Some(cond::LO),
        _ => cond::NAMES.iter().position(|&known| known == name).map(|index| Cond(index as u8)),
    }
}

/// The register that `name` stands for, in any of its spellings.
pub fn register_named(name: &str) -> Option<PhysReg> {
    const OTHER_NAMES: [&str; 16] =
        ["a1", "a2", "a3", "a4", "v1", "v2", "v3", "v4", "v5", "sb", "sl", "fp", "ip", "r13", "r14", "r15"];
    let is = |known: &str| known.eq_ignore_ascii_case(name);
    let index = ISA.registers.iter().position(|register| is(register.name)).or(OTHER_NAMES.into_iter().position(is));
    index.map(|index| PhysReg(index as u8)).filter(|&register| reg::class(register) != reg::STATUS)
}

/// Whether what follows a stem in a mnemonic asks for the S bit, and its condition.
fn modifiers(rest: &str, has_s_bit: bool) -> Option<(bool, Cond)> {
    let with_s = || condition(rest.strip_prefix('s').or(rest.strip_suffix('s')).filter(|_| has_s_bit)?);
    condition(rest).map(|cond| (false, cond)).or_else(|| Some((true, with_s()?)))
}

/// Every reading of the statement at `start`, which is never none. `line` is past the mnemonic, and is read to its end.
pub fn readings(
    assembler: &mut Assembler<'_>,
    mode: Mode,
    start: &Scanner<'_>,
    mnemonic: &str,
    line: &mut Scanner<'_>,
) -> Result<(Vec<Reading>, Width)> {
    let (name, suffix) = mnemonic.split_at(mnemonic.find('.').unwrap_or(mnemonic.len()));
    let (width, suffix) = match suffix {
        ".w" => (Width::Wide, ""),
        ".n" => (Width::Narrow, ""),
        _ => (Width::Any, suffix),
    };
    let synonym = SYNONYMS.iter().find_map(|(other, usual)| {
        Some((*other, *usual, name.strip_prefix(other).filter(|rest| modifiers(rest, true).is_some())?))
    });
    let name = synonym.map_or(name.to_owned(), |(_, usual, rest)| [usual, rest].concat());
    let (mut found, mut furthest) = (Vec::new(), None::<Fault>);
    for opcode in (Opcode::FIRST_TARGET..op::COUNT as u16).map(Opcode).filter(|opcode| !NOT_ASSEMBLED.contains(opcode))
    {
        let row = mode.row(opcode);
        let (own, syntax) = row.syntax.split_once(' ').unwrap_or((row.syntax, ""));
        let (stem, own_suffix) = own.split_at(own.find('.').unwrap_or(own.len()));
        let Some(rest) = name.strip_prefix(stem).filter(|_| !stem.is_empty() && row.narrows.is_empty()) else {
            continue;
        };
        let Some((sets_flags, cond)) = modifiers(rest, row.flag_effect == FlagEffect::Optional || opcode == op::MUL)
        else {
            continue;
        };
        // Where a row has no data type, one in the text only repeats what the registers say.
        if own_suffix != suffix && !(own_suffix.is_empty() && stem.starts_with('v')) {
            continue;
        }
        let syntax = match synonym {
            Some(("neg", ..)) if opcode == op::RSB_RI => "$d, $n",
            Some(("fmstat" | "trap", ..)) => "",
            _ => syntax,
        };
        // A result that is also the first input may be named once.
        for repeats in
            [false, true].into_iter().take(1 + usize::from(syntax.starts_with("$d, $") || syntax.starts_with("sp, sp")))
        {
            let mut parser = Parser {
                assembler,
                line: line.clone(),
                specs: row.operands,
                inst: Inst::new(opcode, &[]).when(cond),
                address: Address::None,
            };
            parser.inst.flags.set(InstFlags::SETS_FLAGS, sets_flags);
            match parser.operands(syntax, repeats) {
                Ok(()) => add_equivalents(&mut found, Reading { inst: parser.inst, address: parser.address }),
                Err(fault) if furthest.as_ref().is_none_or(|other| other.column < fault.column) => {
                    furthest = Some(fault)
                }
                Err(_) => {}
            }
        }
    }
    line.take_rest();
    match found.is_empty() {
        true => Err(furthest.unwrap_or_else(|| start.fault(format!("unknown instruction '{mnemonic}'")))),
        false => Ok((found, width)),
    }
}

/// Adds `reading`, and the other instructions that an assembler may use for it.
fn add_equivalents(found: &mut Vec<Reading>, reading: Reading) {
    let Reading { inst, address } = &reading;
    let mut add = |opcode, operands: &[Operand], address: &Address| {
        found.push(Reading {
            inst: Inst { opcode, operands: operands.into(), ..inst.clone() },
            address: address.clone(),
        });
    };
    let has_pc = |set: &tinsmith_mir::PackedUnits| set.units().contains(reg::units(reg::PC));
    let only = |set: &tinsmith_mir::PackedUnits| reg::each(set.units()).next().filter(|_| set.units().count() == 1);
    match (inst.opcode, &inst.operands[..]) {
        (op::POP | op::POP_RET, [Operand::Defs(set)]) if has_pc(set) != (inst.opcode == op::POP_RET) => return,
        (op::LDR_RI | op::VLDR_S | op::VLDR_D, &[to, base, Operand::Imm(offset)]) if base == Operand::read(reg::PC) => {
            let opcode =
                [op::LDR_POOL, op::VLDR_POOL_S, op::VLDR_POOL_D][to.physical().map_or(0, |to| reg::class(to).0.into())];
            return add(
                opcode,
                &[to, Operand::Block(Block::from_u32(0)), Operand::Imm(0)],
                &Address::Displacement(offset.into()),
            );
        }
        _ => add(inst.opcode, &inst.operands, address),
    }
    match (inst.opcode, &inst.operands[..]) {
        (op::PUSH, [Operand::Uses(set)]) if let Some(only) = only(set) => {
            add(op::STR_PRE, &[Operand::read(only), Operand::write(reg::SP), Operand::Imm(-4)], address)
        }
        (op::POP | op::POP_RET, [Operand::Defs(set)]) if let Some(only) = only(set) => {
            add(op::LDR_POST, &[Operand::write(only), Operand::write(reg::SP), Operand::Imm(4)], address)
        }
        (op::LSL_RI, &[to, from, Operand::Imm(0)]) => add(op::MOV_R, &[to, from], address),
        (op::MOV_RS, &[to, from, Operand::Imm(shift)]) => {
            let (shift, amount) = Shift::unpack(shift);
            add(
                [op::LSL_RI, op::LSR_RI, op::ASR_RI, op::ROR_RI][shift as usize],
                &[to, from, Operand::Imm(amount as i32)],
                address,
            );
        }
        (opcode, &[ref rest @ .., Operand::Imm(value)]) => {
            for (opcode, value) in
                [(opcode, value)].into_iter().chain(isa::opposite(opcode, value).filter(|_| value != 0))
            {
                let pairs = [
                    (op::ADD_RI, op::ADDW),
                    (op::SUB_RI, op::SUBW),
                    (op::ADD_SP, op::ADDW_SP),
                    (op::SUB_SP, op::SUBW_SP),
                    (op::MOV_I, op::MOVW),
                ];
                let wide = pairs.into_iter().find(|pair| pair.0 == opcode).map(|pair| pair.1);
                for other in [opcode].into_iter().chain(wide).filter(|&other| other != inst.opcode) {
                    add(other, &[rest, &[Operand::Imm(value)]].concat(), address);
                }
            }
        }
        _ => {}
    }
}

struct Parser<'p, 'a, 't> {
    assembler: &'p mut Assembler<'a>,
    line: Scanner<'t>,
    specs: &'static [OperandSpec],
    inst: Inst,
    address: Address,
}

impl Parser<'_, '_, '_> {
    /// Reads the operands by `syntax`. With `repeats`, the first is read twice.
    fn operands(&mut self, mut syntax: &str, repeats: bool) -> Result<()> {
        let default = if self.inst.opcode == op::UDF { 0xfe } else { 0 };
        self.inst.operands.resize(self.specs.len(), Operand::Imm(default));
        if let Some((first, rest)) = syntax.split_once(", ").filter(|_| repeats) {
            let start = self.line.clone();
            self.follow(first)?;
            (self.line, syntax) = (start, rest);
        }
        self.follow(syntax)?;
        self.line.expect_end()
    }

    fn follow(&mut self, mut syntax: &str) -> Result<()> {
        while let Some(next) = syntax.chars().next() {
            let mut length = 1;
            match next {
                ' ' | '#' => {}
                '(' => {
                    length = syntax.find(')').unwrap_or(0) + 1;
                    if self.line.rest().starts_with(',') {
                        self.follow(&syntax[1..length - 1])?;
                    }
                }
                '$' => {
                    let index = self.specs.iter().position(|spec| spec.letter == syntax.as_bytes()[1]).unwrap_or(0);
                    let is_repeated = self.inst.operands[index].reg().is_some();
                    let (at, operand) = (self.line.clone(), self.operand(self.specs[index])?);
                    if is_repeated && operand != self.inst.operands[index] {
                        return at.fail("expected the same register again");
                    }
                    self.inst.operands[index] = operand;
                    length = if self.specs[index].kind == Kind::Pool { 4 } else { 2 };
                }
                _ if next.is_ascii_alphanumeric() => {
                    length = syntax.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(syntax.len());
                    self.literal_word(&syntax[..length])?;
                }
                _ => self.line.expect(&syntax[..1])?,
            }
            syntax = &syntax[length..];
        }
        Ok(())
    }

    fn literal_word(&mut self, wanted: &str) -> Result<()> {
        let fault = self.line.fault(format!("expected '{wanted}'"));
        self.line.eat("#");
        let word = self.line.word();
        let is_same_register = register_named(wanted).is_some() && register_named(wanted) == register_named(word);
        if is_same_register || word.trim_end_matches(".0").eq_ignore_ascii_case(wanted) { Ok(()) } else { Err(fault) }
    }

    fn register(&mut self, class: tinsmith_mir::RegClass) -> Result<PhysReg> {
        let fault = self.line.fault("expected a register");
        register_named(self.line.word()).filter(|&register| reg::class(register) == class).ok_or(fault)
    }

    fn number(&mut self) -> Result<i32> {
        let is_marked =
            self.line.eat("#") || self.line.rest().starts_with('$') && self.line.take_while(|c| c == '$') == "$";
        let at = self.line.clone();
        let starts_like_number = at.rest().starts_with(|c: char| c.is_ascii_digit() || "-+~('".contains(c));
        if !is_marked
            && (!starts_like_number
                || register_named(
                    at.rest().trim_start_matches(['-', '+']).split([']', ',']).next().unwrap_or("").trim(),
                )
                .is_some())
        {
            return at.fail("expected an immediate");
        }
        match self.assembler.number(&mut self.line)? {
            value @ -0x8000_0000..=0xffff_ffff => Ok(value as i32),
            _ => at.fail("the value does not fit in 32 bits"),
        }
    }

    fn operand(&mut self, spec: OperandSpec) -> Result<Operand> {
        let register = |register: PhysReg| if spec.is_def { Operand::write(register) } else { Operand::read(register) };
        let fault = self.line.fault("invalid operand");
        Ok(match spec.kind {
            Kind::Core(_) | Kind::Odd => register(self.register(reg::GPR)?),
            Kind::Single => register(self.register(reg::SPR)?),
            Kind::Double => register(self.register(reg::DPR)?),
            Kind::List(..) | Kind::DoubleList => {
                let set = self.list(spec.kind == Kind::DoubleList)?;
                if spec.is_def { Operand::defs(set) } else { Operand::uses(set) }
            }
            Kind::Shifted | Kind::SaturateShift => {
                let name = self.line.word().to_ascii_lowercase();
                let shift = [
                    ("lsl", Shift::Lsl),
                    ("asl", Shift::Lsl),
                    ("lsr", Shift::Lsr),
                    ("asr", Shift::Asr),
                    ("ror", Shift::Ror),
                ];
                let (_, shift) = shift.into_iter().find(|&(known, _)| known == name).ok_or(fault)?;
                let amount = self.number()?.clamp(-1, 255) as u8;
                Operand::Imm(if amount == 0 { 0 } else { shift.by(amount.into()) })
            }
            Kind::Named(names) if self.line.rest().is_empty() => {
                Operand::Imm(names.iter().find(|name| name.0 == "sy").ok_or(fault)?.1)
            }
            Kind::Named(names) => match self.number() {
                Ok(value) => Operand::Imm(value),
                Err(_) => {
                    let word = self.line.word();
                    Operand::Imm(names.iter().find(|name| name.0.eq_ignore_ascii_case(word)).ok_or(fault)?.1)
                }
            },
            Kind::Numbered(letter) => {
                let digits = self.line.word().trim_start_matches([letter, letter.to_ascii_uppercase(), 'r']);
                Operand::Imm(digits.parse().map_err(|_| fault)?)
            }
            Kind::Float => {
                self.line.eat("#");
                Operand::Imm(self.line.take_rest().parse().ok().and_then(isa::float_immediate).ok_or(fault)?)
            }
            Kind::Half => self.half()?,
            kind if kind.is_target() || kind == Kind::Pool => {
                self.address = self.target(kind)?;
                Operand::Block(Block::from_u32(0))
            }
            _ => Operand::Imm(self.number()?),
        })
    }

    fn half(&mut self) -> Result<Operand> {
        let before = self.line.clone();
        self.line.eat("#");
        let Some(shift) = [(":lower16:", 0), (":upper16:", 16)]
            .into_iter()
            .find(|(prefix, _)| self.line.eat(prefix))
            .map(|(_, shift)| shift)
        else {
            self.line = before;
            return self.number().map(Operand::Imm);
        };
        let value = self.assembler.expression(&mut self.line)?;
        let number = value.as_number().map(|number| (number >> shift) as i32 & 0xffff);
        if number.is_none() && (shift == 16) != (self.inst.opcode == op::MOVT) {
            return before.fail("'movw' takes ':lower16:' of a symbol, and 'movt' takes ':upper16:'");
        } else if number.is_none() {
            self.address = Address::Half(value);
        }
        Ok(Operand::Imm(number.unwrap_or(0)))
    }

    fn target(&mut self, kind: Kind) -> Result<Address> {
        if self.inst.opcode == op::LDR_POOL && self.line.eat("=") {
            return self.assembler.expression(&mut self.line).map(Address::Literal);
        } else if self.line.rest().starts_with('#') {
            return self.number().map(|bytes| Address::Displacement(bytes.into()));
        } else if self.line.rest().starts_with('[') {
            return self.line.fail("expected a label");
        }
        let at = self.line.clone();
        let label = self.assembler.expression(&mut self.line)?;
        if kind.is_target() {
            // Every call of a symbol that may be in another module goes through the procedure linkage table.
            _ = self.line.eat("(PLT)") || self.line.eat("(plt)");
        }
        if label.symbol.is_some() { Ok(Address::Label(label)) } else { at.fail("expected a label") }
    }

    fn list(&mut self, is_floating: bool) -> Result<Units> {
        self.line.expect("{")?;
        let class = match self.line.rest().as_bytes().first() {
            _ if !is_floating => reg::GPR,
            Some(b's' | b'S') => reg::SPR,
            _ => reg::DPR,
        };
        let mut set = Units::NONE;
        loop {
            let first = self.register(class)?;
            let last = if self.line.eat("-") { self.register(class)? } else { first };
            set = (first.0..=last.0).fold(set, |set, number| set | reg::units(PhysReg(number)));
            if !self.line.eat(",") {
                return self.line.expect("}").map(|()| set);
            }
        }
    }
}
