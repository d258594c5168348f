//! A set of pairs of a register unit and a point.
//!
//! A word holds four points of a bank of 16 units. Most live ranges are short, so a word or two say which registers are free
//! throughout one, and a long range is a plain loop over words that the compiler vectorises.

use tinsmith_mir::Units;

use crate::timeline::{Point, Span};

const BANK: usize = u16::BITS as usize;
const WORD_POINTS: u32 = u64::BITS / u16::BITS;
/// Times the units of a bank, this gives a word with those units at every point.
const EVERY_POINT: u64 = u64::MAX / u16::MAX as u64;
/// How many words are read before it is asked whether any unit is left.
const PATIENCE: usize = 64;

#[derive(Clone)]
pub struct Grid {
    /// The words of each bank in turn.
    words: Vec<u64>,
    words_per_bank: usize,
}

/// Calls `visit` with each bank that has any of `units`, and those units.
#[inline(always)]
fn each_bank(mut units: Units, mut visit: impl FnMut(usize, u16)) {
    let mut bank = 0;
    while !units.is_empty() {
        if units.0 as u16 != 0 {
            visit(bank, units.0 as u16);
        }
        (units.0, bank) = (units.0 >> BANK, bank + 1);
    }
}

/// The first and the last word that `span` touches, each with the bits of its points there.
#[inline(always)]
fn ends(span: Span) -> [(usize, u64); 2] {
    let bits = |points: u32| points % WORD_POINTS * u16::BITS;
    let (first, last) = ((span.from / WORD_POINTS) as usize, ((span.to - 1) / WORD_POINTS) as usize);
    let (head, tail) = (u64::MAX << bits(span.from), u64::MAX >> bits(span.to.wrapping_neg()));
    if first == last { [(first, head & tail); 2] } else { [(first, head), (last, tail)] }
}

/// The units that `word` has at any point.
#[inline(always)]
fn units_of(word: u64) -> u16 {
    let half = word | word >> 32;
    (half | half >> 16) as u16
}

/// Those of `units` that `words` have no point of `spans` for.
#[inline(always)]
fn clear_in_bank(words: &[u64], spans: &[Span], units: u16) -> u16 {
    let mut seen = 0;
    for &span in spans {
        let [(first, head), (last, tail)] = ends(span);
        seen |= words[first] & head | words[last] & tail;
        if last - first > 1 {
            for chunk in words[first + 1..last].chunks(PATIENCE) {
                if units & !units_of(seen) == 0 {
                    return 0;
                }
                seen = chunk.iter().fold(seen, |seen, word| seen | word);
            }
        }
    }
    units & !units_of(seen)
}

impl Grid {
    /// An empty set with room for `units` at each of `points`.
    pub fn new(units: Units, points: Point) -> Self {
        let (banks, words_per_bank) =
            (units.last().map_or(0, |unit| unit / BANK + 1), points.div_ceil(WORD_POINTS) as usize);
        Self { words: vec![0; banks * words_per_bank], words_per_bank }
    }

    pub fn contains(&self, unit: usize, point: Point) -> bool {
        let word = self.words[unit / BANK * self.words_per_bank + (point / WORD_POINTS) as usize];
        word >> (point % WORD_POINTS * u16::BITS) >> (unit % BANK) & 1 != 0
    }

    #[inline]
    pub fn insert_point(&mut self, point: Point, units: Units) {
        let (word, shift) = ((point / WORD_POINTS) as usize, point % WORD_POINTS * u16::BITS);
        each_bank(units, |bank, units| self.words[bank * self.words_per_bank + word] |= u64::from(units) << shift);
    }

    /// Adds `units` throughout `spans` where it has none of them there, or takes them away where it has all.
    pub fn toggle(&mut self, spans: &[Span], units: Units) {
        each_bank(units, |bank, units| {
            let (words, pattern) = (&mut self.words[bank * self.words_per_bank..], u64::from(units) * EVERY_POINT);
            for &span in spans {
                let [(first, head), (last, tail)] = ends(span);
                words[first] ^= pattern & head;
                if first < last {
                    words[last] ^= pattern & tail;
                    words[first + 1..last].iter_mut().for_each(|word| *word ^= pattern);
                }
            }
        });
    }

    /// Those of `units` that have no point of `spans`.
    #[inline]
    pub fn clear_in(&self, spans: &[Span], units: Units) -> Units {
        match u16::try_from(units.0) {
            Ok(0) => units,
            Ok(first_bank) => Units(clear_in_bank(&self.words, spans, first_bank).into()),
            Err(_) => self.clear_in_banks(spans, units),
        }
    }

    #[inline(never)]
    fn clear_in_banks(&self, spans: &[Span], units: Units) -> Units {
        let mut clear = Units::NONE;
        each_bank(units, |bank, units| {
            let words = &self.words[bank * self.words_per_bank..];
            clear.0 |= u128::from(clear_in_bank(words, spans, units)) << (bank * BANK);
        });
        clear
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_set_for_each_point() {
        const POINTS: u32 = 700;
        let mut random = fastrand::Rng::with_seed(1);
        let (mut grid, mut model) = (Grid::new(Units::ALL, POINTS), vec![Units::NONE; POINTS as usize]);
        for _ in 0..3000 {
            let (from, longest) = (random.u32(..POINTS), [3, 12, POINTS][random.usize(..3)]);
            let span = Span { from, to: (from + random.u32(1..=longest)).min(POINTS) };
            let (points, asked) = (
                &mut model[span.from as usize..span.to as usize],
                Units(random.u128(..) >> [0, 112][random.usize(..2)]),
            );
            let clear = points.iter().fold(asked, |clear, &taken| clear - taken);
            assert_eq!(grid.clear_in(&[span], asked), clear);
            let everywhere = points.iter().fold(asked, |common, &taken| common & taken);
            let toggled = everywhere | (clear & Units(random.u128(..) & random.u128(..)));
            grid.toggle(&[span], toggled);
            points.iter_mut().for_each(|taken| taken.0 ^= toggled.0);
            assert!((0..Units::LIMIT).all(|unit| grid.contains(unit, from) == (points[0].0 >> unit & 1 == 1)));
        }
    }
}
