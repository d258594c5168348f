//! Which register units are taken at each point, and by whom.

use tinsmith_mir::{MachineFunction, Operand, Units};

use crate::grid::Grid;
use crate::pieces::PieceId;
use crate::timeline::{Span, Timeline};

const ROW_POINTS: u32 = u32::BITS;

/// Who has one unit.
#[derive(Clone, Default)]
struct Owners {
    /// The first point of each span of a piece, as a bit in a row.
    starts: Vec<u32>,
    /// The piece at each of those, and at the first point of each row.
    pieces: Vec<PieceId>,
}

pub struct Occupancy {
    /// Taken by a piece or by the code's own physical registers.
    taken: Grid,
    /// Taken by the code's own physical registers.
    fixed: Grid,
    /// By unit. One gets its tables when it is first taken.
    owners: Vec<Owners>,
    row_count: usize,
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

impl Occupancy {
    /// Starts with the physical registers that `function` names. They are live only within a block, on entry, or out
    /// of an invoke. That destroys them, and nothing can be put in a register between it and its successors.
    pub fn new(function: &MachineFunction, timeline: &Timeline, allocatable: Units) -> Self {
        let mut fixed = Grid::new(allocatable, timeline.len());
        for (&block, span) in function.layout.iter().zip(&timeline.blocks) {
            let mut live = Units::NONE;
            let mut at = span.end;
            for inst in function[block].insts.iter().rev() {
                at -= 2;
                let (reads, writes) = function.isa.effects(inst);
                if !(live | reads | writes).intersects(allocatable) {
                    continue;
                }
                fixed.insert_point(at + 1, (live | writes) & allocatable);
                live = (live - writes) | reads;
                let early = inst.operands.iter().filter_map(|operand| match operand {
                    Operand::EarlyDef(register) => Some(function.isa.units(*register)),
                    _ => None,
                });
                fixed.insert_point(at, early.fold(live, |all, units| all | units) & allocatable);
            }
        }
        Self {
            taken: fixed.clone(),
            fixed,
            owners: Vec::new(),
            row_count: timeline.len().div_ceil(ROW_POINTS) as usize,
        }
    }

    /// Those of `units` that nothing takes anywhere in `spans`.
    #[inline]
    pub fn free(&self, spans: &[Span], units: Units) -> Units {
        self.taken.clear_in(spans, units)
    }

    /// Those of `units` that eviction could make free throughout `spans`.
    pub fn unfixed(&self, spans: &[Span], units: Units) -> Units {
        self.fixed.clear_in(spans, units)
    }

    pub fn take(&mut self, spans: &[Span], units: Units, piece: PieceId) {
        for unit in units.iter() {
            if self.owners.len() <= unit {
                self.owners.resize(unit + 1, Owners::default());
            }
            let owners = &mut self.owners[unit];
            if owners.starts.is_empty() {
                *owners =
                    Owners { starts: vec![0; self.row_count], pieces: vec![0; self.row_count * ROW_POINTS as usize] };
            }
            for &span in spans {
                owners.starts[(span.from / ROW_POINTS) as usize] |= 1 << (span.from % ROW_POINTS);
                owners.pieces[span.from as usize] = piece;
                for row in span.from / ROW_POINTS + 1..span.to.div_ceil(ROW_POINTS) {
                    owners.pieces[(row * ROW_POINTS) as usize] = piece;
                }
            }
        }
        self.mark(spans, units);
    }

    /// Takes `units` without saying for whom.
    #[inline]
    pub fn mark(&mut self, spans: &[Span], units: Units) {
        debug_assert!(self.free(spans, units) == units, "{units:?} is taken twice within {spans:?}");
        self.taken.toggle(spans, units);
    }

    /// Gives back what was [taken](Self::take).
    pub fn release(&mut self, spans: &[Span], units: Units) {
        for unit in units.iter() {
            let starts = &mut self.owners[unit].starts;
            spans.iter().for_each(|span| starts[(span.from / ROW_POINTS) as usize] &= !(1 << (span.from % ROW_POINTS)));
        }
        self.taken.toggle(spans, units);
    }

    /// Calls `visit` on each piece that takes `units` within `spans`, perhaps repeatedly, until it returns false.
    /// Returns whether it never did. The units must be [`Self::unfixed`] there.
    pub fn all_owners(&self, spans: &[Span], units: Units, mut visit: impl FnMut(PieceId) -> bool) -> bool {
        for unit in units.iter() {
            let Some(owners) = self.owners.get(unit).filter(|owners| !owners.starts.is_empty()) else { continue };
            let starts = |row: usize| owners.starts[row];
            let mut visit_start = |row: usize, bit: u32| visit(owners.pieces[row * ROW_POINTS as usize + bit as usize]);
            for &span in spans {
                let (first, bit) = ((span.from / ROW_POINTS) as usize, span.from % ROW_POINTS);
                if self.taken.contains(unit, span.from) {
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
