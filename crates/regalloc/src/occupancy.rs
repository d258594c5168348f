//! Which register units are taken at each point, and by whom.
//!
//! There is one bit for each unit and point. A row holds 32 points of a bank of 16 units, which is one cache line and a
//! few vector instructions: most live ranges are short, so finding every free register for one reads a single row.

use tinsmith_mir::{MachineFunction, Units};

use crate::pieces::PieceId;
use crate::timeline::{Point, Span, Timeline};

/// The units in a row.
const BANK: usize = 16;
const ROW_POINTS: u32 = u32::BITS;

type Row = [u32; BANK];

/// A set of pairs of a unit and a point.
#[derive(Clone)]
struct Grid {
    /// The rows of each bank in turn.
    rows: Vec<Row>,
    rows_per_bank: usize,
}

pub struct Occupancy {
    /// Taken by a piece or by the code's own physical registers.
    taken: Grid,
    /// Taken by the code's own physical registers.
    fixed: Grid,
    /// The first point of each span of a piece.
    starts: Grid,
    /// The piece at each start and at the first point of each row, by unit and then point. A unit gets its table when
    /// it is first taken.
    owners: Vec<Vec<PieceId>>,
}

/// The rows that `span` touches, each with the mask of its points.
#[inline]
fn rows(span: Span) -> impl Iterator<Item = (usize, u32)> {
    let (first, last) = (span.from / ROW_POINTS, (span.to - 1) / ROW_POINTS);
    let (low, high) = (u32::MAX << (span.from % ROW_POINTS), u32::MAX >> (span.to.wrapping_neg() % ROW_POINTS));
    (first..last + 1).map(move |row| {
        (row as usize, (if row == first { low } else { u32::MAX }) & if row == last { high } else { u32::MAX })
    })
}

impl Grid {
    #[inline]
    fn word(&self, unit: usize, row: usize) -> u32 {
        self.rows[unit / BANK * self.rows_per_bank + row][unit % BANK]
    }

    #[inline]
    fn word_mut(&mut self, unit: usize, row: usize) -> &mut u32 {
        &mut self.rows[unit / BANK * self.rows_per_bank + row][unit % BANK]
    }

    #[inline]
    fn insert(&mut self, unit: usize, point: Point) {
        *self.word_mut(unit, (point / ROW_POINTS) as usize) |= 1 << (point % ROW_POINTS);
    }

    /// Those of `units` that have no point of `spans`.
    #[inline]
    fn clear_in(&self, spans: &[Span], mut units: Units) -> Units {
        /// How many rows are read before it is asked whether any unit is left.
        const PATIENCE: usize = 16;
        let mut unseen = units;
        while let Some(unit) = unseen.first() {
            let (first, bank) = (unit / BANK * BANK, &self.rows[unit / BANK * self.rows_per_bank..]);
            let members = Units(u128::from(u16::MAX) << first);
            let busy = |seen: Row| {
                let columns = (0..BANK).fold(0_u16, |busy, column| busy | u16::from(seen[column] != 0) << column);
                Units(u128::from(columns) << first)
            };
            let (mut seen, mut count): (Row, _) = ([0; BANK], 0);
            // Whole rows go by value, or the compiler does not use vectors.
            let read = |seen: Row, (row, mask): (usize, u32)| -> Row {
                let row = bank[row];
                std::array::from_fn(|column| seen[column] | row[column] & mask)
            };
            'spans: for &span in spans {
                for row in rows(span) {
                    seen = read(seen, row);
                    count += 1;
                    if count % PATIENCE == 0 {
                        // The neighbours of a long span are mostly at its ends.
                        let tail = Span { from: span.from.max(span.to.saturating_sub(ROW_POINTS)), ..span };
                        seen = rows(tail).fold(seen, read);
                        if busy(seen).contains(units & members) {
                            break 'spans;
                        }
                    }
                }
            }
            units -= busy(seen);
            unseen -= members;
        }
        units
    }
}

impl Occupancy {
    /// Starts with the physical registers that `function` names. They are live only within a block, on entry, or out
    /// of an invoke. That destroys them, and nothing can be put in a register between it and its successors.
    pub fn new(function: &MachineFunction, timeline: &Timeline, allocatable: Units) -> Self {
        let banks = allocatable.last().map_or(0, |unit| unit / BANK + 1);
        let rows_per_bank = timeline.len().div_ceil(ROW_POINTS) as usize;
        let starts = Grid { rows: vec![[0; BANK]; banks * rows_per_bank], rows_per_bank };
        let mut fixed = starts.clone();
        let mut mark =
            |point: Point, units: Units| (units & allocatable).iter().for_each(|unit| fixed.insert(unit, point));
        for (&block, span) in function.layout.iter().zip(&timeline.blocks) {
            let mut live = Units::NONE;
            let mut at = span.end;
            for inst in function[block].insts.iter().rev() {
                at -= 2;
                let (reads, writes) = function.isa.effects(inst);
                if !(live | reads | writes).intersects(allocatable) {
                    continue;
                }
                mark(at + 1, live | writes);
                live = (live - writes) | reads;
                let early = inst.operands.iter().filter_map(|operand| match operand {
                    tinsmith_mir::Operand::EarlyDef(register) => Some(function.isa.units(*register)),
                    _ => None,
                });
                mark(at, early.fold(live, |all, units| all | units));
            }
        }
        Self { taken: fixed.clone(), starts, fixed, owners: vec![Vec::new(); banks * BANK] }
    }

    /// Those of `units` that nothing takes anywhere in `spans`.
    pub fn free(&self, spans: &[Span], units: Units) -> Units {
        self.taken.clear_in(spans, units)
    }

    /// Whether nothing takes any of `units` in `spans`. For one register it is quicker than [`Self::free`].
    #[inline]
    pub fn is_free(&self, spans: &[Span], units: Units) -> bool {
        let is_clear = |unit, span| rows(span).all(|(row, mask)| self.taken.word(unit, row) & mask == 0);
        units.iter().all(|unit| spans.iter().all(|&span| is_clear(unit, span)))
    }

    /// Those of `units` that eviction could make free throughout `spans`.
    pub fn unfixed(&self, spans: &[Span], units: Units) -> Units {
        self.fixed.clear_in(spans, units)
    }

    pub fn take(&mut self, spans: &[Span], units: Units, piece: PieceId) {
        for unit in units.iter() {
            self.owners[unit].resize(self.taken.rows_per_bank * ROW_POINTS as usize, 0);
            for &span in spans {
                self.starts.insert(unit, span.from);
                let row_starts = ((span.from + 1).next_multiple_of(ROW_POINTS)..span.to).step_by(ROW_POINTS as usize);
                row_starts.chain([span.from]).for_each(|point| self.owners[unit][point as usize] = piece);
            }
        }
        self.mark(spans, units);
    }

    /// Takes `units` without saying for whom.
    #[inline]
    pub fn mark(&mut self, spans: &[Span], units: Units) {
        debug_assert!(self.is_free(spans, units), "{units:?} is taken twice within {spans:?}");
        for unit in units.iter() {
            spans.iter().flat_map(|&span| rows(span)).for_each(|(row, mask)| *self.taken.word_mut(unit, row) |= mask);
        }
    }

    pub fn release(&mut self, spans: &[Span], units: Units) {
        for unit in units.iter() {
            for &span in spans {
                *self.starts.word_mut(unit, (span.from / ROW_POINTS) as usize) &= !(1 << (span.from % ROW_POINTS));
                rows(span).for_each(|(row, mask)| *self.taken.word_mut(unit, row) &= !mask);
            }
        }
    }

    /// Calls `visit` on each piece that takes `units` within `spans`, perhaps repeatedly, until it returns false.
    /// Returns whether it never did. The units must be [`Self::unfixed`] there.
    pub fn all_owners(&self, spans: &[Span], units: Units, mut visit: impl FnMut(PieceId) -> bool) -> bool {
        for unit in units.iter() {
            let starts = |row: usize| self.starts.word(unit, row);
            let mut visit_start =
                |row: usize, bit: u32| visit(self.owners[unit][row * ROW_POINTS as usize + bit as usize]);
            for &span in spans {
                let (first, bit) = ((span.from / ROW_POINTS) as usize, span.from % ROW_POINTS);
                if self.taken.word(unit, first) >> bit & 1 != 0 {
                    let earlier = starts(first) & (u32::MAX >> (ROW_POINTS - 1 - bit));
                    if !visit_start(first, (earlier | 1).ilog2()) {
                        return false;
                    }
                }
                for (row, mask) in rows(span) {
                    let mut inside = starts(row) & mask;
                    while inside != 0 {
                        if !visit_start(row, inside.trailing_zeros()) {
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
