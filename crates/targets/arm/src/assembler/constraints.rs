//! GCC's constraints and operand modifiers for ARM.

use tinsmith_codegen::AsmPlace;
use tinsmith_codegen::lir::Ty;
use tinsmith_ir::Type;
use tinsmith_mir::{AsmArgument, Operand, PhysReg, Units};

use super::parse::register_named;
use crate::isa::{ISA, Mode, op, reg};
use crate::{Features, Subtarget};

/// What the constraint `code` offers an operand of `ty` that may be a `constant`.
pub fn place(subtarget: &Subtarget, code: &str, ty: Type, constant: Option<i64>) -> Option<AsmPlace> {
    let (mode, is_double) = (subtarget.mode(), ty == Type::DOUBLE || ty.int_bits().is_some_and(|bits| bits > 32));
    let floating = |units| {
        subtarget
            .has(Features::FP_REGS)
            .then_some(AsmPlace::Registers(if is_double { Ty::F64 } else { Ty::F32 }, units))
    };
    match code {
        _ if let Some(name) = code.strip_prefix('{') => {
            let first = register_named(name.trim_end_matches('}'))?;
            let (part, count) =
                [(Ty::I32, 1 + u8::from(is_double)), (Ty::F32, 1), (Ty::F64, 1)][usize::from(reg::class(first).0)];
            Some(AsmPlace::Fixed(part, (0..count).map(|index| PhysReg(first.0 + index)).collect()))
        }
        "l" if mode != Mode::A32 => Some(AsmPlace::Registers(Ty::I32, reg::LOW)),
        "l" => Some(AsmPlace::Registers(Ty::I32, reg::GENERAL)),
        "h" if mode == Mode::Thumb2 => Some(AsmPlace::Registers(Ty::I32, reg::GENERAL - reg::LOW)),
        "Te" => Some(AsmPlace::Registers(Ty::I32, reg::GENERAL & Units(0x5555))),
        "To" => Some(AsmPlace::Registers(Ty::I32, reg::GENERAL & Units(0xaaaa))),
        "w" | "t" => floating(reg::VFP),
        "x" => floating(Units::span(16, 16)),
        "Q" | "Uv" | "Uy" | "Uq" | "Um" | "Un" | "Us" | "Ut" => Some(AsmPlace::Memory),
        _ => accepts_constant(mode, code, i32::try_from(constant?).ok()?).then_some(AsmPlace::Constant),
    }
}

/// An even register and the next that are not `taken`, if `template` may need a doubleword to be in such a pair.
pub fn pair(subtarget: &Subtarget, template: &str, taken: Units) -> Option<[PhysReg; 2]> {
    let template = template.to_ascii_lowercase();
    ["ldrd", "strd", "exd", "ldm", "stm"].into_iter().find(|mnemonic| template.contains(mnemonic))?;
    // The others may have to be the frame pointer or the base pointer.
    let evens: &[u8] = match subtarget.mode() {
        Mode::Thumb1 => &[0, 2, 4],
        Mode::Thumb2 => &[0, 2, 4, 10, 8],
        Mode::A32 => &[0, 2, 4, 8],
    };
    let is_free = |even: &&u8| {
        !(taken.intersects(Units::span((**even).into(), 2)) || **even == 8 && subtarget.has(Features::RESERVE_R9))
    };
    evens.iter().find(is_free).map(|&even| [reg::r(even), reg::r(even + 1)])
}

/// Text that puts `number` in `register` and jumps to `label`.
pub fn exit(register: &str, number: usize, label: &str) -> String {
    format!("movs {register}, #{number}; b {label}")
}

fn accepts_constant(mode: Mode, code: &str, value: i32) -> bool {
    let is_operand = |value| mode.fits(op::AND_RI, 2, value);
    match (code, mode) {
        ("I", Mode::Thumb1) => (0..=255).contains(&value),
        ("J", Mode::Thumb1) => (-255..0).contains(&value),
        ("K", Mode::Thumb1) => value != 0 && (value as u32) >> value.trailing_zeros() < 256,
        ("L", Mode::Thumb1) => (-7..=7).contains(&value),
        ("M", Mode::Thumb1) => (0..=1020).contains(&value) && value % 4 == 0,
        ("N", Mode::Thumb1) => (0..32).contains(&value),
        ("O", Mode::Thumb1) => (-508..=508).contains(&value) && value % 4 == 0,
        ("I", _) => is_operand(value),
        ("J", _) => (-4095..=4095).contains(&value),
        ("K", _) => is_operand(!value),
        ("L", _) => is_operand(value.wrapping_neg()),
        ("M", _) => (0..=32).contains(&value) || value.count_ones() == 1,
        ("j", _) => (0..=0xffff).contains(&value),
        _ => false,
    }
}

/// The registers that the clobber `name` stands for. Those that are never allocated need no care.
pub fn clobber(name: &str) -> Units {
    match name.strip_prefix(['q', 'Q']).and_then(|number| number.parse::<u32>().ok()) {
        Some(quad @ 0..8) => Units::span(16 + 4 * quad, 4),
        _ if name == "fpscr" => reg::units(reg::FPSCR),
        _ => register_named(name).map_or(Units::NONE, reg::units),
    }
}

/// The text of an operand under `modifier`.
pub fn spell_operand(
    argument: &AsmArgument,
    operands: &[Operand],
    constant: Option<String>,
    modifier: &str,
) -> Option<String> {
    if let Some(constant) = constant {
        return match modifier {
            "" => Some(if matches!(operands, [Operand::Symbol(_)]) { constant } else { format!("#{constant}") }),
            "a" | "P" => Some(constant),
            "B" => Some((!constant.parse::<i64>().ok()?).to_string()),
            "L" => Some((constant.parse::<i64>().ok()? & 0xffff).to_string()),
            _ => None,
        };
    }
    let name = |operand: &Operand| Some(ISA.register(operand.physical()?).name);
    match modifier {
        "" if argument.is_memory => Some(format!("[{}]", name(operands.first()?)?)),
        "a" => Some(format!("[{}]", name(operands.first()?)?)),
        "" | "m" | "Q" | "P" => name(operands.first()?).map(String::from),
        "R" | "H" => name(operands.get(1)?).map(String::from),
        "y" => {
            let single = operands.first()?.physical().filter(|&single| reg::class(single) == reg::SPR)?.0 - reg::s(0).0;
            Some(format!("d{}[{}]", single / 2, single % 2))
        }
        "M" => Some(format!("{{{}}}", operands.iter().map(name).collect::<Option<Vec<_>>>()?.join(", "))),
        _ => None,
    }
}
