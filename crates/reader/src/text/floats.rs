//! Floating-point literals.

use tinsmith_ir::{FloatKind, float};

fn words(bits: u128) -> [u64; 2] {
    [bits as u64, (bits >> 64) as u64]
}

/// The bits of the literal `text`. `payload` is what follows a NaN in parentheses.
///
/// It must be exactly representable, unless it is spelled as LLVM 23 prints the shortest decimal that rounds to a value.
pub fn bits(text: &str, payload: Option<&str>, kind: FloatKind) -> Option<[u64; 2]> {
    let hexadecimal = |digits| u128::from_str_radix(digits, 16).ok();
    if let Some(digits) = text.strip_prefix("f0x") {
        return hexadecimal(digits).filter(|_| 4 * digits.len() == kind.bits() as usize).map(words);
    } else if let Some(name @ ("inf" | "qnan" | "nan" | "snan")) = text.strip_prefix(['+', '-']) {
        let payload = payload.map_or(Some(0), |payload| hexadecimal(payload.strip_prefix("0x")?))?;
        return not_finite(name, text.starts_with('-'), payload, kind).map(words);
    }
    let Some(hex) = text.strip_prefix("0x") else {
        let value: f64 = text.parse().ok().filter(|_| text.contains('.'))?;
        let is_printed = text.split_once('.').and_then(|(_, rest)| rest.find('e')) == Some(6);
        return Some([
            float::narrow_exactly(value.to_bits(), kind).or_else(|| is_printed.then(|| nearest(value, kind))?)?,
            0,
        ]);
    };
    match (hex.split_at_checked(1)?, kind) {
        (("H", digits), FloatKind::Half) | (("R", digits), FloatKind::BFloat) | (("K", digits), FloatKind::X86Fp80) => {
            hexadecimal(digits).map(words)
        }
        // These two are written with their low word first.
        (("L", digits), FloatKind::Fp128) | (("M", digits), FloatKind::PpcFp128) => {
            hexadecimal(digits).map(|bits| words(bits.rotate_left(64)))
        }
        _ => Some([float::narrow_exactly(u64::from_str_radix(hex, 16).ok()?, kind)?, 0]),
    }
}

fn infinity(kind: FloatKind) -> Option<u64> {
    float::narrow_exactly(f64::INFINITY.to_bits(), kind)
}

fn not_finite(name: &str, is_negative: bool, payload: u128, kind: FloatKind) -> Option<u128> {
    let infinity = u128::from(infinity(kind)?);
    let quiet = 1 << (infinity.trailing_zeros() - 1);
    let fraction = if matches!(name, "nan" | "qnan") { quiet | payload } else { payload };
    (payload < quiet && (fraction == 0) == (name == "inf"))
        .then_some(u128::from(is_negative) << (kind.bits() - 1) | infinity | fraction)
}

/// The value of `kind` that is closest to `value`. Values ascend with their bits, so bisection finds it.
fn nearest(value: f64, kind: FloatKind) -> Option<u64> {
    let of = |bits| float::widen(bits, kind).map_or(f64::INFINITY, f64::from_bits);
    let (mut below, mut above) = (0, infinity(kind)?);
    while above - below > 1 {
        let middle = below.midpoint(above);
        if of(middle) <= value.abs() { below = middle } else { above = middle }
    }
    let magnitude = if value.abs() - of(below) <= of(above) - value.abs() { below } else { above };
    Some(u64::from(value < 0.0) << (kind.bits() - 1) | magnitude)
}
