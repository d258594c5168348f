//! Fills in the templates of inline assembly and assembles them, first for their sizes and then for their bytes.

use std::fmt::Write;

use tinsmith_ir::{Block, Diagnostic, GlobalId, Location, Module};
use tinsmith_mc::asm::{self, Definitions};
use tinsmith_mc::{AsmName, Fragment, Listing};
use tinsmith_mir::{AsmArgument, Inst, Opcode, Operand};
use tinsmith_pass::{FnPass, Preserved};

use crate::driver::symbol_name;
use crate::{Machine, MachineUnit, TargetMachine};

/// The label that an emitter must give `block` if an `asm goto` names it.
pub fn block_label(function: GlobalId, block: Block) -> String {
    format!(".Lgoto{}_{}", function.as_u32(), block.as_u32())
}

/// Whether `inst` is an assembly statement.
pub fn is_statement(inst: &Inst) -> bool {
    matches!(inst.opcode, Opcode::INLINE_ASM | Opcode::INLINE_ASM_BRANCH)
}

/// The pass that finds the size of each statement. It must follow whatever changes registers, and precede layout.
pub fn measure() -> FnPass<Machine> {
    FnPass::required("inline-asm", |unit: &mut MachineUnit<'_>, _| {
        let mut sizes = Vec::new();
        let blocks = unit.function.layout.iter().filter(|_| !unit.function.assemblies.is_empty());
        for inst in blocks.flat_map(|&block| &unit.function[block].insts).filter(|inst| is_statement(inst)) {
            let (_, code) = assemble(unit, inst)?;
            sizes.push((inst.operands[0].imm().unwrap_or(0) as usize, code.size() as u32, code.align as u32));
        }
        for (index, size, align) in sizes {
            (unit.function.assemblies[index].size, unit.function.assemblies[index].align) = (size, align);
        }
        Ok(Preserved::CFG)
    })
}

/// The text of the statement `inst`, and its code.
pub fn assemble(unit: &MachineUnit<'_>, inst: &Inst) -> Result<(String, Fragment), Diagnostic> {
    let unique = format!("{}_{}", unit.id.as_u32(), inst.operands[0].imm().unwrap_or(0));
    let dialect = unit.machine.target().dialect(Some(&*unit.function.target));
    let mut dialect = dialect.ok_or_else(|| unit.error(inst.origin, "unsupported inline assembly"))?;
    let text =
        expand(unit, inst, &unique, dialect.syntax().comment).map_err(|message| unit.error(inst.origin, message))?;
    let code =
        asm::assemble(&text, &mut *dialect, &unique, unit.assembly_definitions.unwrap_or(&Definitions::default()));
    let (code, _) = code.map_err(|error| {
        let outer = unit.error(inst.origin, &error);
        let place =
            outer.location().map_or(String::new(), |at| format!(" (in the statement at {}:{})", at.file, at.line));
        Diagnostic::new(format!("{}{place}", outer.message()), Some(locate("<inline asm>", error)))
    })?;
    Ok((text, code))
}

/// Assembles the `module asm` of `module`.
pub(crate) fn assemble_module(
    machine: &TargetMachine,
    module: &Module,
) -> Result<Option<(Fragment, Definitions)>, Diagnostic> {
    if module.assembly.trim().is_empty() {
        return Ok(None);
    }
    let mut dialect =
        machine.target().dialect(None).ok_or_else(|| Diagnostic::new("unsupported module-level assembly", None))?;
    let result = asm::assemble(&format!(".text;{}", module.assembly), &mut *dialect, "", &Definitions::default());
    let (code, definitions) =
        result.map_err(|error| Diagnostic::new(error.to_string(), Some(locate("<module asm>", error))))?;
    Ok(Some((
        Fragment { listing: Some(Box::new(Listing { header: String::new(), body: module.assembly.clone() })), ..code },
        definitions,
    )))
}

fn locate(file: &str, error: asm::Error) -> Location {
    let column = error.statement.get(..error.fault.column).map_or(0, |before| before.chars().count()) as u32 + 1;
    Location { file: file.to_owned(), line: error.line, column, text: error.statement }
}

fn expand(unit: &MachineUnit<'_>, inst: &Inst, unique: &str, comment: &str) -> Result<String, String> {
    let record = unit.function.assembly(inst).ok_or("there is no such assembly statement")?;
    let (mut text, mut rest) = (String::with_capacity(record.template.len()), record.template.as_str());
    // Of `$(one$|other$)`, only the first variant counts.
    let (mut has_variants, mut is_skipping) = (false, false);
    while let Some((before, after)) = rest.split_once('$') {
        text.push_str(if is_skipping { "" } else { before });
        let length = match after.as_bytes().first() {
            Some(b'{') => after.find('}').map_or(after.len(), |end| end + 1),
            Some(b'0'..=b'9') => after.find(|next: char| !next.is_ascii_digit()).unwrap_or(after.len()),
            _ => after.ceil_char_boundary(1),
        };
        let reference;
        (reference, rest) = after.split_at(length);
        match reference {
            "|" | ")" if !has_variants => text.push(if reference == "|" { '|' } else { '}' }),
            "(" | ")" | "|" => (has_variants, is_skipping) = (reference != ")", reference == "|"),
            _ if is_skipping => {}
            "$" => text.push('$'),
            // It may be part of a numbered label, so it is all digits.
            "{:uid}" => {
                text.push_str(&unique.split('_').map(|number| format!("{}{number}", number.len())).collect::<String>())
            }
            "{:comment}" => text.push_str(comment),
            "{:private}" => text.push_str(".L"),
            _ => {
                let inner = reference.trim_matches(['{', '}']);
                let (number, modifier) = inner.split_once(':').unwrap_or((inner, ""));
                let argument = number.parse().ok().and_then(|number: usize| record.arguments.get(number));
                let spelled = argument.and_then(|argument| spell(unit, inst, argument, modifier));
                text.push_str(&spelled.ok_or_else(|| format!("invalid operand '${reference}' in inline assembly"))?);
            }
        }
    }
    Ok(text + rest)
}

fn spell(unit: &MachineUnit<'_>, inst: &Inst, argument: &AsmArgument, modifier: &str) -> Option<String> {
    let operands = inst.operands.get(argument.operands.clone())?;
    let constant = match *operands {
        [Operand::Block(block)] => return Some(block_label(unit.id, block)),
        [Operand::Imm(low), Operand::Imm(high)] => {
            let value = i64::from(high) << 32 | i64::from(low as u32);
            Some(if modifier == "n" { value.wrapping_neg() } else { value }.to_string())
        }
        [Operand::Symbol(symbol)] => {
            let symbol = unit.function.symbols()[symbol];
            let mut text = AsmName(&symbol_name(unit.module, symbol.target)).to_string();
            (symbol.offset == 0 || write!(text, "{:+}", symbol.offset).is_ok()).then_some(text)
        }
        _ => None,
    };
    match constant {
        Some(constant) if matches!(modifier, "c" | "n") => Some(constant),
        _ => unit.machine.target().spell_operand(argument, operands, constant, modifier),
    }
}
