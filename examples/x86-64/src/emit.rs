//! Encodes and prints a function with `iced-x86`. Every branch is long, so one pass and a list of patches will do.

use iced_x86::{Code, Encoder, Formatter, GasFormatter, IcedError, Instruction, MemoryOperand, Register};
use tinsmith::Diagnostic;
use tinsmith::codegen::{EmittedFunction, MachineUnit, Symbols};
use tinsmith::mc::{AsmName, Fixup, Fragment, Listing, RelocKind, elf};
use tinsmith::mir::{Block, Inst, Operand, SymbolTarget};

use crate::isa::{self, Shape};

pub static ABSOLUTE: RelocKind = RelocKind::data(elf::R_X86_64_64, 8);
static CALL: RelocKind = RelocKind { suffix: "@PLT", ..RelocKind::data(elf::R_X86_64_PLT32, 4) };
static TABLE_ENTRY: RelocKind =
    RelocKind { needs_symbol: true, suffix: "@GOTPCREL(%rip)", ..RelocKind::data(elf::R_X86_64_GOTPCREL, 4) };

/// The branch for each of [`RELATIONS`](crate::lowering::RELATIONS).
const BRANCHES: [Code; 10] = {
    use Code::*;
    [
        Je_rel32_64,
        Jne_rel32_64,
        Ja_rel32_64,
        Jae_rel32_64,
        Jb_rel32_64,
        Jbe_rel32_64,
        Jg_rel32_64,
        Jge_rel32_64,
        Jl_rel32_64,
        Jle_rel32_64,
    ]
};

pub fn function(unit: &MachineUnit<'_>, symbols: &Symbols<'_>, listing: bool) -> Result<EmittedFunction, Diagnostic> {
    let (function, lines) = (&unit.function, listing.then(Vec::new));
    let mut emitter =
        Emitter { unit, symbols, encoder: Encoder::new(64), size: 0, fixups: Vec::new(), jumps: Vec::new(), lines };
    let mut starts = vec![0; function.blocks.len()];
    for (index, &block) in function.layout.iter().enumerate() {
        starts[block.as_u32() as usize] = emitter.size;
        let label = emitter.label(block);
        emitter.lines.iter_mut().for_each(|lines| lines.push(format!("{label}:")));
        let next = function.layout.get(index + 1).map(|&next| Operand::Block(next));
        for inst in
            function[block].insts.iter().filter(|inst| inst.opcode != isa::JUMP || Some(inst.operands[0]) != next)
        {
            emitter.instruction(inst).map_err(|error| unit.error(inst.origin, error))?;
        }
    }
    let mut code = Fragment { fixups: emitter.fixups, ..Fragment::new(16, emitter.encoder.take_buffer()) };
    code.listing =
        emitter.lines.map(|lines| Box::new(Listing { header: String::new(), body: lines.join("\n") + "\n" }));
    for (end, target) in emitter.jumps {
        let distance = starts[target.as_u32() as usize] as i32 - end as i32;
        code.bytes[end - 4..end].copy_from_slice(&distance.to_le_bytes());
    }
    Ok(code.into())
}

struct Emitter<'a> {
    unit: &'a MachineUnit<'a>,
    symbols: &'a Symbols<'a>,
    encoder: Encoder,
    size: usize,
    fixups: Vec<Fixup>,
    /// Where each branch ends, and where it goes.
    jumps: Vec<(usize, Block)>,
    /// The assembly text, if it is wanted.
    lines: Option<Vec<String>>,
}

/// The part of the register `operand` that has `bytes` bytes.
fn part(operand: Operand, bytes: u8) -> Register {
    let number = u32::from(operand.physical().map_or(0, |register| register.0));
    match bytes {
        1 if number >= 4 => Register::SPL + (number - 4),
        1 => Register::AL + number,
        2 => Register::AX + number,
        4 => Register::EAX + number,
        _ => Register::RAX + number,
    }
}

impl Emitter<'_> {
    fn push(&mut self, instruction: Result<Instruction, IcedError>) -> Result<(), IcedError> {
        let instruction = instruction?;
        if let Some(lines) = &mut self.lines {
            GasFormatter::new().format(&instruction, lines.push_mut("\t".to_owned()));
        }
        self.encoder.encode(&instruction, 0).map(|length| self.size += length)
    }

    fn label(&self, block: Block) -> String {
        format!(".LBB{}_{}", self.unit.number, block.as_u32())
    }

    /// Puts `name` in the place of the first operand in the last line.
    fn name_operand(&mut self, name: &str) {
        if let Some(line) = self.lines.as_mut().and_then(|lines| lines.last_mut()) {
            line.replace_range(line.find(' ').map_or(0, |blank| blank + 1)..line.find(',').unwrap_or(line.len()), name);
        }
    }

    fn jump(&mut self, code: Code, target: Block) -> Result<(), IcedError> {
        self.push(Instruction::with_branch(code, 0))?;
        self.name_operand(&self.label(target));
        self.jumps.push((self.size, target));
        Ok(())
    }

    /// Has the linker fill the last four bytes.
    fn fix(&mut self, kind: &'static RelocKind, target: SymbolTarget) {
        let symbol = self.symbols.get(target);
        self.name_operand(&format!("{}{}", AsmName(self.symbols.name(&symbol)), kind.suffix));
        self.fixups.push(Fixup { offset: self.size as u32 - 4, kind, symbol, minus: None, addend: -4 });
    }

    fn instruction(&mut self, inst: &Inst) -> Result<(), Box<dyn std::error::Error>> {
        use Operand::{Block, Imm, Symbol, Tied, Use};
        let Some((code, shape)) = isa::encoding(inst.opcode) else {
            let is_empty = self.unit.function.isa.is(inst, tinsmith::mir::Props::META);
            return if is_empty { Ok(()) } else { Err("unsupported inline assembly".into()) };
        };
        let whole = |operand| part(operand, 8);
        let memory = |base, offset: i32| MemoryOperand::with_base_displ(whole(base), offset.into());
        let no_float_arguments = Instruction::with2(Code::Xor_r32_rm32, Register::EAX, Register::EAX);
        match (shape, inst.opcode, &inst.operands[..]) {
            (Shape::Compute, _, []) => self.push(Ok(Instruction::with(code)))?,
            (Shape::Compute, _, &[to, Imm(value), ..]) => self.push(Instruction::with2(code, whole(to), value))?,
            (Shape::Compute, _, &[to, from] | &[to, from, Tied(..)]) => {
                self.push(Instruction::with2(code, whole(to), whole(from)))?
            }
            (Shape::Compute, _, &[to, a, b]) => self.push(Instruction::with3(code, whole(to), whole(a), whole(b)))?,
            (Shape::Shift, _, &[to, ..]) => self.push(Instruction::with2(code, whole(to), Register::CL))?,
            (Shape::Load { is_narrow }, _, &[to, base, Imm(offset)]) => {
                self.push(Instruction::with2(code, part(to, if is_narrow { 4 } else { 8 }), memory(base, offset)))?;
            }
            (Shape::Store(bytes), _, &[from, base, Imm(offset)]) => {
                self.push(Instruction::with2(code, memory(base, offset), part(from, bytes)))?
            }
            (_, isa::MOVE_I, &[to, Imm(low), Imm(high)]) => {
                self.push(Instruction::with2(code, whole(to), i64::from(high) << 32 | i64::from(low as u32)))?;
            }
            (_, isa::ADDRESS, &[to, Symbol(symbol)]) => {
                let symbol = self.unit.function.symbols()[symbol];
                self.push(Instruction::with2(code, whole(to), MemoryOperand::with_base_displ(Register::RIP, 0)))?;
                self.fix(&TABLE_ENTRY, symbol.target);
                self.push(Instruction::with2(Code::Lea_r64_m, whole(to), memory(to, symbol.offset.try_into()?)))?;
            }
            (_, isa::BRANCH, &[lhs, rhs, Imm(relation), Block(target), ..]) => {
                self.push(match rhs {
                    Imm(value) => Instruction::with2(Code::Cmp_rm64_imm32, whole(lhs), value),
                    _ => Instruction::with2(code, whole(lhs), whole(rhs)),
                })?;
                self.jump(BRANCHES[relation as usize], target)?;
            }
            (_, isa::JUMP, &[Block(target)]) => self.jump(code, target)?,
            (_, isa::CALL, &[Symbol(callee), ..]) => {
                [no_float_arguments, Instruction::with_branch(code, 0)].into_iter().try_for_each(|it| self.push(it))?;
                self.fix(&CALL, self.unit.function.symbols()[callee].target);
            }
            (_, isa::CALL_R, &[callee @ Use(_), ..]) => {
                [no_float_arguments, Instruction::with1(code, whole(callee))]
                    .into_iter()
                    .try_for_each(|it| self.push(it))?;
            }
            (_, isa::ENTER, &[Imm(size)]) => {
                self.push(Instruction::with1(Code::Push_r64, Register::RBP))?;
                self.push(Instruction::with2(Code::Mov_r64_rm64, Register::RBP, Register::RSP))?;
                self.push(Instruction::with2(code, Register::RSP, size))?;
            }
            (_, isa::RETURN, _) => {
                [Code::Leaveq, code].into_iter().try_for_each(|code| self.push(Ok(Instruction::with(code))))?
            }
            _ => return Err(format!("internal error: {inst:?} cannot be encoded").into()),
        }
        Ok(())
    }
}
