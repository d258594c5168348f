//! Which register units are taken at each point, and by whom.
//!
//! One bit per unit and point, with the units of 64 points side by side: most live ranges are short, so finding every
//! free register for one reads a single row.

use tinsmith_mir::{MachineFunction, Units};

use crate::pieces::PieceId;
use crate::timeline::{Point, Span, Timeline};

pub struct Occupancy {
    /// The units that have a column: those below the highest that can be allocated in this function.
    columns: usize,
    points: usize,
    /// Taken by a piece or by the code's own physical registers.
    taken: Vec<u64>,
    /// Taken by the code's own physical registers.
    fixed: Vec<u64>,
    /// The first point of each span of a piece.
    starts: Vec<u64>,
    /// The piece that each start belongs to, by unit and then point.
    owners: Vec<PieceId>,
}

/// The words that `span` touches, each with the mask of its points.
#[inline]
fn words(span: Span) -> impl Iterator<Item = (usize, u64)> {
    let (first, last) = (span.from as usize / 64, (span.to as usize - 1) / 64);
    (first..last + 1).map(move |word| {
        let low = if word == first { u64::MAX << (span.from % 64) } else { u64::MAX };
        let high = if word == last { u64::MAX >> (63 - (span.to - 1) % 64) } else { u64::MAX };
        (word, low & high)
    })
}

impl Occupancy {
    /// Starts with the physical registers that `function` names. They are live only within a block, or on entry.
    pub fn new(function: &MachineFunction, timeline: &Timeline, allocatable: Units) -> Self {
        let columns = (u64::BITS - allocatable.0.leading_zeros()) as usize;
        let points = timeline.len() as usize;
        let mut fixed = vec![0; points.div_ceil(64) * columns];
        let mut mark = |point: Point, units: Units| {
            for unit in (units & allocatable).iter() {
                fixed[point as usize / 64 * columns + unit] |= 1 << (point % 64);
            }
        };
        for (&block, span) in function.layout.iter().zip(&timeline.blocks) {
            let mut live = Units::NONE;
            let mut at = span.end;
            for inst in function[block].insts.iter().rev() {
                at -= 2;
                let (reads, writes) = function.isa.effects(inst);
                mark(at + 1, live | writes);
                live = (live - writes) | reads;
                let early = inst.operands.iter().filter_map(|operand| match operand {
                    tinsmith_mir::Operand::EarlyDef(register) => Some(function.isa.units(*register)),
                    _ => None,
                });
                mark(at, early.fold(live, |all, units| all | units));
            }
        }
        Self {
            columns,
            points,
            taken: fixed.clone(),
            starts: vec![0; fixed.len()],
            fixed,
            owners: vec![0; points * columns],
        }
    }

    /// Those of `units` that nothing takes anywhere in `spans`.
    #[inline]
    pub fn free(&self, spans: impl IntoIterator<Item = Span>, units: Units) -> Units {
        self.clear_in(&self.taken, spans, units)
    }

    /// Those of `units` that eviction could make free throughout `spans`.
    #[inline]
    pub fn unfixed(&self, spans: impl IntoIterator<Item = Span>, units: Units) -> Units {
        self.clear_in(&self.fixed, spans, units)
    }

    #[inline]
    fn clear_in(&self, bits: &[u64], spans: impl IntoIterator<Item = Span>, mut units: Units) -> Units {
        for span in spans {
            for (word, mask) in words(span) {
                let row = &bits[word * self.columns..][..self.columns];
                for unit in units.iter() {
                    units.0 &= !(u64::from(row[unit] & mask != 0) << unit);
                }
                if units.is_empty() {
                    return units;
                }
            }
        }
        units
    }

    pub fn take(&mut self, spans: &[Span], units: Units, piece: PieceId) {
        for unit in units.iter() {
            for &span in spans {
                let from = span.from as usize;
                self.starts[from / 64 * self.columns + unit] |= 1 << (from % 64);
                self.owners[unit * self.points + from] = piece;
                for (word, mask) in words(span) {
                    self.taken[word * self.columns + unit] |= mask;
                }
            }
        }
    }

    pub fn release(&mut self, spans: &[Span], units: Units) {
        for unit in units.iter() {
            for (word, mask) in spans.iter().flat_map(|&span| words(span)) {
                self.taken[word * self.columns + unit] &= !mask;
                self.starts[word * self.columns + unit] &= !mask;
            }
        }
    }

    /// Calls `visit` on each piece that takes `units` within `spans`, perhaps repeatedly, until it returns false.
    /// Returns whether it never did. The units must be [`Self::unfixed`] there.
    pub fn all_owners(&self, spans: &[Span], units: Units, mut visit: impl FnMut(PieceId) -> bool) -> bool {
        for unit in units.iter() {
            let starts = |word: usize| self.starts[word * self.columns + unit];
            let mut visit_start =
                |word: usize, bit: u32| visit(self.owners[unit * self.points + word * 64 + bit as usize]);
            for &span in spans {
                let first = span.from as usize / 64;
                if self.taken[first * self.columns + unit] >> (span.from % 64) & 1 != 0 {
                    let (mut word, mut earlier) = (first, starts(first) & (u64::MAX >> (63 - span.from % 64)));
                    while earlier == 0 {
                        word -= 1;
                        earlier = starts(word);
                    }
                    if !visit_start(word, earlier.ilog2()) {
                        return false;
                    }
                }
                for (word, mask) in words(span) {
                    let mut inside = starts(word) & mask;
                    while inside != 0 {
                        if !visit_start(word, inside.trailing_zeros()) {
                            return false;
                        }
                        inside &= inside - 1;
                    }
                }
            }
        }
        true
    }
}
