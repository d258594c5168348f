//! Gives spilled webs their stack slots. Webs that are never live together share one.

use std::collections::BTreeMap;

use cranelift_entity::packed_option::PackedOption;
use tinsmith_mir::{Frame, Isa, Slot, SlotKind};

use crate::timeline::Point;
use crate::webs::{WebId, Webs};

/// How many slots a web tries before it gets a new one.
const MOST_TRIES: usize = 48;

pub struct SpillSlots {
    of_web: Vec<PackedOption<Slot>>,
    /// Each slot, with the end of each span in which it is in use by its start.
    used: Vec<(Slot, BTreeMap<Point, Point>)>,
}

impl SpillSlots {
    pub fn new() -> Self {
        Self { of_web: Vec::new(), used: Vec::new() }
    }

    /// The slot of `web`, if it has needed one.
    pub fn existing(&self, web: WebId) -> Option<Slot> {
        self.of_web.get(web as usize)?.expand()
    }

    /// The slot of `web`.
    pub fn get(&mut self, web: WebId, webs: &Webs, isa: &Isa, frame: &mut Frame) -> Slot {
        self.of_web.resize(webs.webs.len(), None.into());
        if let Some(slot) = self.of_web[web as usize].expand() {
            return slot;
        }
        let spans = &webs.spans[web as usize];
        let size = isa.class(webs.webs[web as usize].class).spill_size;
        let fits = |index: &usize| {
            let (slot, used) = &self.used[*index];
            frame.slots[*slot].size == size
                && spans.iter().all(|span| used.range(..span.to).next_back().is_none_or(|(_, &end)| end <= span.from))
        };
        // After `longjmp`, a value that seemed dead is read again.
        let tries = if frame.calls_returns_twice { 0 } else { MOST_TRIES };
        let index = (self.used.len().saturating_sub(tries)..self.used.len()).find(fits).unwrap_or_else(|| {
            self.used.push((frame.add(SlotKind::Spill, size, size), BTreeMap::new()));
            self.used.len() - 1
        });
        let (slot, used) = &mut self.used[index];
        used.extend(spans.iter().map(|span| (span.from, span.to)));
        self.of_web[web as usize] = (*slot).into();
        *slot
    }
}
