//! Which debug record is in force for a variable at each IR instruction.
//!
//! Machine code is asked about by the IR instruction that it came from. A variable therefore always agrees with the line
//! that a debugger shows, however the code was reordered.

use std::cell::OnceCell;
use std::ops::RangeInclusive;

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use tinsmith_ir::collections::sized;
use tinsmith_ir::graph::{Cfg, DominatorTree};
use tinsmith_ir::{Block, Body, DebugRecord, Metadata, Value};

/// How many sweeps over the blocks a variable gets. What still changes after them is unknown.
const MOST_SWEEPS: u32 = 8;
/// How many phis of a block are searched for one that carries a variable.
const MOST_PHIS: usize = 32;

/// The numbering of a body's instructions and blocks in their order.
pub struct Order<'a> {
    body: &'a Body,
    /// Only a variable that moves needs it.
    cfg: OnceCell<Cfg>,
    dominators: OnceCell<DominatorTree>,
    /// The number of each instruction, and that of its block.
    pub positions: SecondaryMap<Value, Position>,
    blocks: Vec<Block>,
    numbers: SecondaryMap<Block, u32>,
}

/// The number of a block, and that of an instruction in it.
pub type Position = (u32, u32);

impl<'a> Order<'a> {
    pub fn new(body: &'a Body) -> Self {
        let blocks: Vec<Block> = body.blocks().collect();
        let (mut positions, mut numbers) = (sized(body.value_count()), sized(body.block_count()));
        for (number, &block) in (0..).zip(&blocks) {
            numbers[block] = number;
            (0..).zip(body.insts(block)).for_each(|(index, inst)| positions[inst] = (number, index));
        }
        Self { body, cfg: OnceCell::new(), dominators: OnceCell::new(), positions, blocks, numbers }
    }

    fn cfg(&self) -> &Cfg {
        self.cfg.get_or_init(|| self.body.cfg())
    }

    fn dominators(&self) -> &DominatorTree {
        self.dominators.get_or_init(|| DominatorTree::new(self.cfg()))
    }

    /// Whether `value` has been computed on every way to `position`. An optimiser that moves code leaves records behind.
    pub fn is_available(&self, value: Value, position: Position) -> bool {
        let Some(home) = self.body.block_of(value) else { return !self.body.op(value).is_instruction() };
        match self.positions[value] {
            own if own.0 == position.0 => own < position,
            (0, _) => true,
            _ => self.dominators().dominates(home, self.blocks[position.0 as usize]),
        }
    }
}

/// Where the last search of a sorted list ended. Neighbouring steps mostly ask for the same item.
#[derive(Clone, Copy, Default)]
pub struct SearchCursor(usize);

impl SearchCursor {
    /// As [`slice::partition_point`].
    #[inline]
    pub fn partition_point<T>(&mut self, items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
        let (before, after) = items.split_at(self.0);
        if !before.last().is_none_or(&is_before) || after.first().is_some_and(&is_before) {
            self.0 = items.partition_point(is_before);
        }
        self.0
    }
}

/// An assignment by its number, and the phi that stands in for its value after a join with others like it.
pub type Binding = (u32, Option<Value>);

/// What is in force on entry to a block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Entry {
    Unreached,
    Bound(Binding),
    Conflict,
}

/// The history of a variable, or of one fragment of it.
#[derive(Default)]
pub struct Track<'a> {
    /// In order. One without a record ends the one before it.
    pub assignments: SmallVec<[(Position, Option<&'a DebugRecord>); 2]>,
    first_block: u32,
    entries: Vec<Entry>,
}

impl<'a> Track<'a> {
    /// Follows the assignments through the blocks with these `numbers`, which include theirs. Returns the work done.
    pub fn solve(&mut self, order: &Order<'_>, numbers: RangeInclusive<u32>) -> usize {
        let (first, count) = (*numbers.start(), numbers.clone().count());
        (self.first_block, self.entries) = (first, vec![Entry::Unreached; count]);
        if count == 1 {
            return 1;
        }
        // Most variables are assigned once, and so hold wherever that dominates.
        if let [((home, _), Some(_))] = self.assignments[..] {
            let (dominators, home) = (order.dominators(), order.blocks[home as usize]);
            for (entry, &block) in self.entries.iter_mut().zip(&order.blocks[first as usize..]) {
                let holds = block != home && dominators.dominates(home, block);
                *entry = if holds { Entry::Bound((0, None)) } else { Entry::Conflict };
            }
            return count;
        }
        let mut exits = vec![None; count];
        for (index, ((block, _), _)) in (0..).zip(&self.assignments) {
            exits[(block - first) as usize] = Some(Entry::Bound((index, None)));
        }
        let (cfg, mut is_pending, mut work) = (order.cfg(), vec![true; count], 0);
        for sweep in 0.. {
            if !is_pending.contains(&true) {
                break;
            }
            for index in 0..count {
                if !std::mem::take(&mut is_pending[index]) {
                    continue;
                }
                let block = order.blocks[first as usize + index];
                // What comes from before the first block has not been assigned.
                let leaving = |from: Block| match order.numbers[from].checked_sub(first).map(|it| it as usize) {
                    _ if !cfg.is_reachable(from) => Entry::Unreached,
                    Some(from) if from < count => exits[from].unwrap_or(self.entries[from]),
                    Some(_) => Entry::Unreached,
                    None => Entry::Conflict,
                };
                let ways: SmallVec<[_; 4]> =
                    cfg.predecessors(block).iter().map(|&from| (from, leaving(from))).collect();
                let new = if sweep < MOST_SWEEPS && block != cfg.entry() {
                    self.join(order, block, &ways)
                } else {
                    Entry::Conflict
                };
                work += 1 + ways.len();
                if std::mem::replace(&mut self.entries[index], new) != new && exits[index].is_none() {
                    let successors = cfg.successors(block).iter().map(|&next| order.numbers[next]);
                    successors
                        .filter(|next| numbers.contains(next))
                        .for_each(|it| is_pending[(it - first) as usize] = true);
                }
            }
        }
        work
    }

    /// The values and the expression of `binding`.
    fn meaning<'b>(&'b self, binding: &'b Binding) -> Option<(&'b [Value], &'b Metadata)> {
        let record = self.assignments[binding.0 as usize].1?;
        Some((binding.1.as_ref().map_or(&record.values[..], std::slice::from_ref), &record.expression))
    }

    fn join(&self, order: &Order<'_>, block: Block, ways: &[(Block, Entry)]) -> Entry {
        let bound = || {
            ways.iter().filter_map(|(from, entry)| if let Entry::Bound(it) = entry { Some((*from, it)) } else { None })
        };
        let first = match bound().next() {
            _ if ways.iter().any(|way| way.1 == Entry::Conflict) => return Entry::Conflict,
            Some((_, first)) => first,
            None => return Entry::Unreached,
        };
        let Some(own) = self.meaning(first) else { return Entry::Conflict };
        if bound().all(|(_, other)| other == first || self.meaning(other) == Some(own)) {
            return Entry::Bound(*first);
        }
        // An optimiser that makes a phi need not say which variables it carries.
        let carries = |&phi: &Value| {
            bound().all(|(from, it)| self.meaning(it) == Some((order.body.incoming(phi, from).as_slice(), own.1)))
        };
        order
            .body
            .phis(block)
            .take(MOST_PHIS)
            .find(carries)
            .map_or(Entry::Conflict, |phi| Entry::Bound((first.0, Some(phi))))
    }

    /// The values that every assignment gives, if they are all alike.
    pub fn only_values(&self) -> Option<&'a [Value]> {
        let first = self.assignments.first()?.1?;
        let is_alike = |other: &DebugRecord| (&other.values, &other.expression) == (&first.values, &first.expression);
        self.assignments.iter().all(|assignment| assignment.1.is_some_and(is_alike)).then_some(&first.values)
    }

    /// Whether the block of the `position` that was `last` asked about has an assignment.
    pub fn is_assigned_near(&self, position: Position, last: SearchCursor) -> bool {
        let around = self.assignments[last.0.saturating_sub(1)..].iter().take(2);
        around.map(|assignment| assignment.0.0).any(|block| block == position.0)
    }

    /// What is in force at `position`.
    #[inline]
    pub fn in_force(&self, position: Position, last: &mut SearchCursor) -> Option<Binding> {
        let earlier = last.partition_point(&self.assignments, |assignment| assignment.0 <= position).checked_sub(1);
        earlier.filter(|&index| self.assignments[index].0.0 == position.0).map(|it| (it as u32, None)).or_else(|| {
            match self.entries.get(position.0.checked_sub(self.first_block)? as usize)? {
                &Entry::Bound(binding) => Some(binding),
                _ => None,
            }
        })
    }
}
