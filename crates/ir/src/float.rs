//! Exact conversions between `double` and the narrower formats, which LLVM's text spells as doubles.
//!
//! These work on bits because the processor's conversions would quieten a signalling NaN.

use crate::FloatKind;

const DOUBLE_FRACTION_BITS: u32 = 52;
const DOUBLE_BIAS: i64 = 1023;

/// The widths of the exponent and fraction fields.
fn fields(kind: FloatKind) -> Option<(u32, u32)> {
    match kind {
        FloatKind::Half => Some((5, 10)),
        FloatKind::BFloat => Some((8, 7)),
        FloatKind::Float => Some((8, 23)),
        _ => None,
    }
}

/// The `double` with the same value as `bits` of format `kind`; `None` if the format is wider than `double`.
pub fn widen(bits: u64, kind: FloatKind) -> Option<u64> {
    let Some((exponent_bits, fraction_bits)) = fields(kind) else { return (kind == FloatKind::Double).then_some(bits) };
    let (max_exponent, bias) = ((1 << exponent_bits) - 1, (1 << (exponent_bits - 1)) - 1);
    let sign = bits >> (exponent_bits + fraction_bits) << 63;
    let fraction = crate::truncate(bits, fraction_bits);
    let aligned = fraction << (DOUBLE_FRACTION_BITS - fraction_bits);
    let magnitude = match (bits >> fraction_bits) as i64 & max_exponent {
        0 => (fraction as f64 * 2f64.powi((1 - bias) as i32 - fraction_bits as i32)).to_bits(),
        exponent if exponent == max_exponent => f64::INFINITY.to_bits() | aligned,
        exponent => ((exponent - bias + DOUBLE_BIAS) as u64) << DOUBLE_FRACTION_BITS | aligned,
    };
    Some(sign | magnitude)
}

/// The bits of format `kind` that have exactly the value of the `double` `bits`, if there are any.
pub fn narrow_exactly(bits: u64, kind: FloatKind) -> Option<u64> {
    let Some((exponent_bits, fraction_bits)) = fields(kind) else { return (kind == FloatKind::Double).then_some(bits) };
    let (max_exponent, bias) = ((1 << exponent_bits) - 1, (1 << (exponent_bits - 1)) - 1);
    let fraction = crate::truncate(bits, DOUBLE_FRACTION_BITS) >> (DOUBLE_FRACTION_BITS - fraction_bits);
    let magnitude = match (bits >> DOUBLE_FRACTION_BITS & 0x7ff) as i64 - DOUBLE_BIAS + bias {
        exponent @ ..=0 => (fraction | 1 << fraction_bits).unbounded_shr((1 - exponent) as u32),
        exponent => (exponent.min(max_exponent) as u64) << fraction_bits | fraction,
    };
    let narrow = bits >> 63 << (exponent_bits + fraction_bits) | magnitude;
    (widen(narrow, kind) == Some(bits)).then_some(narrow)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_round_trips() {
        for bits in 0..=0xffff {
            assert_eq!(narrow_exactly(widen(bits, FloatKind::Half).unwrap(), FloatKind::Half), Some(bits));
        }
    }

    #[test]
    fn floats_agree_with_the_processor() {
        for value in [0.0, -0.0, 1.5, f32::MAX, f32::MIN_POSITIVE / 8.0, f32::NEG_INFINITY] {
            assert_eq!(widen(value.to_bits().into(), FloatKind::Float), Some(f64::from(value).to_bits()));
        }
        assert_eq!(narrow_exactly(0.1f64.to_bits(), FloatKind::Float), None);
        assert_eq!(narrow_exactly(1e300f64.to_bits(), FloatKind::Float), None);
    }
}
