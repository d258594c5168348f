//! Prints an instruction in unified assembler syntax.

use std::fmt::{self, Write};

use tinsmith_mir::{Block, Cond, Inst, InstFlags, Operand, Symbol, Units};

use super::narrow::short_forms;
use super::operand::float_value;
use super::{ISA, Kind, Mode, Row, Shift, cond, op, reg, vector};

/// The name of each [`Shift`].
const SHIFTS: [&str; 4] = ["lsl", "lsr", "asr", "ror"];

/// Spells the addresses that an instruction names.
pub trait Names {
    /// Writes the label of `block`.
    fn block(&self, out: &mut String, block: Block) -> fmt::Result;
    /// Writes `symbol` with its offset.
    fn symbol(&self, out: &mut String, symbol: Symbol) -> fmt::Result;
}

/// Appends the text of `inst`, which has physical registers and is not a pseudo, without a line end.
pub fn print(out: &mut String, mode: Mode, inst: &Inst, names: &dyn Names) -> fmt::Result {
    if let (op::IT, &[Operand::Imm(first), Operand::Imm(mask), ..]) = (inst.opcode, &inst.operands[..]) {
        out.push_str("it");
        let slots = (mask.trailing_zeros() + 1..4).rev();
        out.extend(slots.map(|slot| if (mask >> slot ^ first) & 1 == 0 { 't' } else { 'e' }));
        return write!(out, "\t{}", cond::name(Cond(first as u8)));
    }
    let row = mode.row(inst.opcode);
    let (mnemonic, rest) = row.syntax.split_once(' ').unwrap_or((row.syntax, ""));
    let mut spelled = String::new();
    if mnemonic.contains('$') {
        print_syntax(&mut spelled, row, inst, mnemonic, names)?;
    }
    let mnemonic = if spelled.is_empty() { mnemonic } else { &spelled };
    let (stem, suffix) = mnemonic.split_at(mnemonic.find('.').unwrap_or(mnemonic.len()));
    let s_bit = if inst.flags.contains(InstFlags::SETS_FLAGS) { "s" } else { "" };
    // An assembler would otherwise pick the short form, and the layout would no longer be ours.
    let is_ambiguous = mode != Mode::A32
        && !short_forms(inst.opcode).is_empty()
        && !stem.ends_with('w')
        && inst.opcode != op::MUL
        && !matches!((row.operands.last(), inst.operands.get(2)), (Some(spec), Some(Operand::Imm(..0))) if spec.kind == Kind::Offset);
    write!(out, "{stem}{s_bit}{}{}", cond::name(inst.cond), if is_ambiguous { ".w" } else { suffix })?;
    if !rest.is_empty() {
        out.push('\t');
    }
    print_syntax(out, row, inst, rest, names)
}

fn print_syntax(out: &mut String, row: &Row, inst: &Inst, mut rest: &str, names: &dyn Names) -> fmt::Result {
    let index_of = |text: &str| text.bytes().next().and_then(|letter| row.index_of(letter)).ok_or(fmt::Error);
    while let Some(at) = rest.find(['$', '(', ')']) {
        out.push_str(&rest[..at]);
        let marker = rest.as_bytes()[at];
        rest = &rest[at + 1..];
        if marker == b'$' {
            match (rest.as_bytes().first(), inst.operands.get(index_of(rest)?)) {
                (Some(b'T'), _) => write!(out, "{}", row.data_type(&inst.operands).ok_or(fmt::Error)?.bits())?,
                (Some(b'X'), Some(Operand::Imm(lane))) => write!(out, "{}", lane - 2)?,
                _ => print_operand(out, row, inst, index_of(rest)?, names)?,
            }
            rest = &rest[1..];
        } else if marker == b'(' {
            let (optional, after) = rest.split_once(')').ok_or(fmt::Error)?;
            if inst.operands[index_of(&optional[optional.len() - 1..])?] == Operand::Imm(0) {
                rest = after;
            }
        }
    }
    out.push_str(rest);
    Ok(())
}

fn print_operand(out: &mut String, row: &Row, inst: &Inst, index: usize, names: &dyn Names) -> fmt::Result {
    let specs = row.operands;
    match (specs[index].kind, inst.operands[index]) {
        (Kind::Vector(kind), _) => {
            out.write_str(&vector::spelling(row, kind, &inst.operands, index).ok_or(fmt::Error)?)
        }
        (_, Operand::Imm(offset)) if index > 0 && specs[index - 1].kind == Kind::Pool => write!(out, "{offset:+}"),
        (Kind::Shifted | Kind::Shifter, Operand::Imm(Shift::RRX)) => out.write_str("rrx"),
        (Kind::Shifted | Kind::Shifter | Kind::SaturateShift, Operand::Imm(value)) => {
            let (shift, amount) = Shift::unpack(value);
            write!(out, "{} #{amount}", SHIFTS[shift as usize])
        }
        (Kind::Shifter, Operand::Modified(amount, shift)) => {
            write!(out, "{} r{}", SHIFTS.get(usize::from(shift)).ok_or(fmt::Error)?, amount.0)
        }
        (Kind::Mark(mark), Operand::Imm(value)) => (0..value).try_for_each(|_| out.write_char(mark)),
        (Kind::Index, Operand::Modified(index, sign)) => {
            write!(out, "{}r{}", if sign == 0 { "" } else { "-" }, index.0)
        }
        (Kind::CoreOrZero, Operand::Imm(_)) => out.write_str("zr"),
        (Kind::Datapath, Operand::Imm(value)) => write!(out, "p{value}"),
        (kind, Operand::Run { first, count, .. }) => {
            let mut run = ISA.registers.iter().skip(first.0.into()).take(count.into());
            let (last, rest) =
                (run.next_back().ok_or(fmt::Error)?.name, if kind == Kind::ClearedRun { ", vpr" } else { "" });
            match count {
                1 => write!(out, "{{{last}{rest}}}"),
                _ => write!(out, "{{{}-{last}{rest}}}", ISA.register(first).name),
            }
        }
        (Kind::Named(names), Operand::Imm(value)) => {
            out.write_str(names.iter().find(|name| name.1 == value).ok_or(fmt::Error)?.0)
        }
        (Kind::Numbered(letter), Operand::Imm(value)) => write!(out, "{letter}{value}"),
        (Kind::Float, Operand::Imm(value)) => write!(out, "{:?}", float_value(value)),
        (Kind::Modified, Operand::Imm(value)) if !(0..4096).contains(&value) => write!(out, "{value:#x}"),
        (_, Operand::Imm(value)) => write!(out, "{value}"),
        (Kind::Half, Operand::Symbol(symbol)) => {
            out.push_str(if inst.opcode == op::MOVT { ":upper16:(" } else { ":lower16:(" });
            names.symbol(out, symbol)?;
            out.write_char(')')
        }
        (_, Operand::Symbol(symbol)) => names.symbol(out, symbol),
        (_, Operand::Block(block)) => names.block(out, block),
        (_, Operand::Uses(set) | Operand::Defs(set)) => out.write_str(&list_text(set.units())),
        (_, operand) => out.write_str(ISA.register(operand.physical().ok_or(fmt::Error)?).name),
    }
}

/// The text of a list of core or double-precision registers, which may end in the flags.
pub fn list_text(set: Units) -> String {
    let doubles = reg::doubles(set);
    let names: Vec<_> = reg::each(set & reg::CORE)
        .chain(doubles)
        .map(|register| ISA.register(register).name)
        .chain(set.contains(reg::FLAGS).then_some("apsr"))
        .collect();
    format!("{{{}}}", names.join(", "))
}
