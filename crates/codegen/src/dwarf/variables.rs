//! Finds where each variable is at each step of its scope.

use std::cell::OnceCell;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use gimli::write::Expression;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use tinsmith_ir::collections::sized;
use tinsmith_ir::debug::{self, Node};
use tinsmith_ir::{DebugKind, DebugRecord, Field, Metadata, MetadataId, MetadataKind, Op, Value};
use tinsmith_mir::trail::{Holder, Place, Trail};

use super::Result;
use super::bindings::{Binding, Order, Position, SearchCursor, Track};
use super::expression::{self, Code, Fragment, Input, Piece, Writer};
use super::scopes::Tree;
use super::steps::Step;
use super::whereabouts::Whereabouts;
use crate::MachineUnit;

/// The most fragments of one variable that are followed.
const MOST_FRAGMENTS: usize = 16;
/// How many fragments are looked at for each step of a function, on average. This keeps the work linear.
const LOOKS_PER_STEP: usize = 256;

pub enum VariableLocation {
    Everywhere(Expression),
    /// By ranges of bytes; empty if it is optimised out.
    List(Vec<(Range<u32>, Expression)>),
    /// It is a label at this offset.
    Label(u32),
}

pub struct Variable {
    pub node: MetadataId,
    pub scope: usize,
    /// Its number among the parameters, from 1, or zero.
    pub parameter: u32,
    pub location: VariableLocation,
}

/// The records of one variable of one inlined call.
struct History<'a> {
    node: Node<'a>,
    scope: usize,
    is_inlined: bool,
    tracks: SmallVec<[(Option<Fragment>, Track<'a>); 1]>,
}

struct Locator<'a> {
    unit: &'a MachineUnit<'a>,
    trail: &'a Trail,
    /// Where the parts of each value start among those of the trail, if it has any.
    first_parts: SecondaryMap<Value, u32>,
    whereabouts: Option<&'a Whereabouts>,
    writer: &'a Writer<'a>,
    steps: &'a [Step<'a>],
    order: Order<'a>,
    /// The position in the IR of each step.
    positions: Vec<Position>,
    /// For each step, the next that is from another block of the IR.
    run_ends: Vec<u32>,
    budget: usize,
    /// Whether the variable at hand may be given as an entry value. For an inlined one, gdb would take the function around
    /// it for the caller, and show a wrong value.
    has_entry_values: bool,
    /// The `!DIAssignID` of each store that the optimiser has left.
    stores: OnceCell<FxHashSet<MetadataId>>,
}

pub fn locate<'a>(
    unit: &'a MachineUnit<'a>,
    writer: &'a Writer<'a>,
    steps: &'a [Step<'a>],
    whereabouts: Option<&'a Whereabouts>,
    tree: &mut Tree<'_>,
) -> Result<Vec<Variable>> {
    let Some(trail) = unit.function.trail.as_deref() else { return Ok(Vec::new()) };
    let order = Order::new(&unit.body);
    // The prologue counts as being where the parameters have just been described.
    let opening = unit.body.insts(unit.body.entry()).find(|&inst| !matches!(unit.body.op(inst), Op::Alloca { .. }));
    let positions = steps.iter().scan(opening.map_or((0, 0), |inst| order.positions[inst]), |position, step| {
        *position = step.source.map_or(*position, |source| order.positions[source]);
        Some(*position)
    });
    let (positions, budget) = (positions.collect::<Vec<Position>>(), LOOKS_PER_STEP * (steps.len() + 100));
    let mut run_ends = Vec::with_capacity(steps.len());
    for run in positions.chunk_by(|a, b| a.0 == b.0) {
        let end = run_ends.len() + run.len();
        run_ends.resize(end, end as u32);
    }
    let mut first_parts = sized(unit.body.value_count());
    for (index, part) in trail.parts.iter().enumerate().rev() {
        first_parts[Value::from_u32(part.value)] = index as u32;
    }
    let mut locator = Locator {
        unit,
        trail,
        first_parts,
        whereabouts,
        writer,
        steps,
        order,
        positions,
        run_ends,
        budget,
        has_entry_values: false,
        stores: OnceCell::new(),
    };
    let histories = locator.histories(tree)?;
    let mut variables = Vec::with_capacity(histories.len());
    for mut history in histories {
        let ranges = &tree.scopes[history.scope].ranges;
        locator.has_entry_values = !history.is_inlined;
        let location = match history.node.kind() {
            _ if ranges.is_empty() => None,
            "DILabel" => locator.label(&history, ranges),
            _ if locator.leaves_its_slot(&mut history) => Some(locator.follow(&mut history, ranges)),
            _ => Some(locator.fixed(&history).unwrap_or_else(|| locator.follow(&mut history, ranges))),
        };
        let (node, scope, parameter) = (history.node.id, history.scope, history.node.number(Field::Arg) as u32);
        variables.extend(location.map(|location| Variable { node, scope, parameter, location }));
    }
    variables.sort_by_key(|variable| variable.parameter.wrapping_sub(1));
    Ok(variables)
}

impl<'a> Locator<'a> {
    fn histories(&self, tree: &mut Tree<'_>) -> Result<Vec<History<'a>>> {
        let (module, body) = (self.unit.module, &*self.unit.body);
        let (mut histories, mut numbers) = (Vec::<History<'a>>::new(), FxHashMap::default());
        let mut last_location = None;
        for (inst, record) in body.all_insts().flat_map(|inst| body.debug_records(inst).map(move |it| (inst, it))) {
            let inlined_at = match last_location {
                Some((location, inlined_at)) if location == record.location => inlined_at,
                _ => last_location.insert((record.location, module.source_location(record.location)?.inlined_at)).1,
            };
            let number = *numbers.entry((record.variable, inlined_at)).or_insert(histories.len());
            if number == histories.len() {
                let node = Node::new(module, record.variable)?;
                let scope = node.id_of(Field::Scope).map_or(Ok((0, None)), |scope| tree.scope(scope, inlined_at, 0))?.0;
                histories.push(History { node, scope, is_inlined: inlined_at.is_some(), tracks: SmallVec::new() });
            }
            let (tracks, fragment) =
                (&mut histories[number].tracks, debug::fragment(self.operations(&record.expression)));
            if tracks.len() < MOST_FRAGMENTS && tracks.iter().all(|(known, _)| *known != fragment) {
                tracks.push((fragment, Track::default()));
            }
            for (known, track) in tracks.iter_mut().filter(|(known, _)| expression::overlap(*known, fragment)) {
                track.assignments.push((self.order.positions[inst], (*known == fragment).then_some(record)));
            }
        }
        Ok(histories)
    }

    fn operations(&self, expression: &'a Metadata) -> &'a [Metadata] {
        debug::operations(self.unit.module, expression)
    }

    fn label(&self, history: &History<'_>, ranges: &[Range<u32>]) -> Option<VariableLocation> {
        let at = history.tracks.first()?.1.assignments.first()?.0;
        let steps = ranges.iter().flat_map(|range| range.start as usize..range.end as usize);
        let mut near = steps.take(LOOKS_PER_STEP * 16);
        near.find(|&step| self.positions[step].0 == at.0).map(|step| VariableLocation::Label(self.steps[step].start))
    }

    /// The parts of `value` at `step`, and no later than the first step after it at which they differ in `until`. Without a
    /// step, only what is the same everywhere counts.
    fn inputs(&self, value: Value, step: Option<u32>, until: &mut u32) -> SmallVec<[Input; 2]> {
        let parts = &self.trail.parts;
        let first = self.first_parts[value] as usize;
        let own = parts[first..].iter().take_while(|part| part.value == value.as_u32());
        let input = |(index, part): (usize, &tinsmith_mir::trail::Part)| {
            let place = match (part.holder, self.whereabouts.zip(step)) {
                (Holder::Fixed(place), _) => Some(place),
                (_, Some((whereabouts, step))) => {
                    let (before, after) =
                        whereabouts.parts[index].split_at(whereabouts.parts[index].partition_point(|it| it.0 <= step));
                    *until = after.first().map_or(*until, |next| next.0.min(*until));
                    before.last().and_then(|last| last.1)
                }
                _ => None,
            };
            Input { bits: part.bits, place, arrival: part.arrival.filter(|_| step.is_some() && self.has_entry_values) }
        };
        (first..).zip(own).map(input).collect()
    }

    /// The address that a `#dbg_assign` gives, with its expression, if its store is still made.
    fn stored_at(&self, record: &'a DebugRecord) -> Option<(&'a Value, &'a Metadata)> {
        let ((id, address, expression), body) = (record.assignment.as_deref()?, &*self.unit.body);
        let find = || body.all_insts().filter_map(|inst| body.attachment(inst, MetadataKind::ASSIGN_ID)).collect();
        Some((address.as_ref()?, expression)).filter(|_| self.stores.get_or_init(find).contains(id))
    }

    /// Whether a variable that is only assigned as a whole has a slot that some assignments no longer reach. If so, those
    /// that do reach it are made alike, so that they agree at a join.
    fn leaves_its_slot(&self, history: &mut History<'a>) -> bool {
        let [(None, track)] = &mut history.tracks[..] else { return false };
        let records = || track.assignments.iter().filter_map(|assignment| assignment.1);
        let Some(first) = records().find(|record| self.stored_at(record).is_some()) else { return false };
        let is_stored = |record: &'a DebugRecord| self.stored_at(record) == self.stored_at(first);
        let leaves = !records().all(is_stored);
        let stored = track.assignments.iter_mut().filter(|assignment| leaves && assignment.1.is_some_and(is_stored));
        stored.for_each(|assignment| assignment.1 = Some(first));
        leaves
    }

    /// The location of a variable that never moves: one with a home in the frame, or a constant.
    fn fixed(&self, history: &History<'a>) -> Option<VariableLocation> {
        let (mut pieces, inputs) = (SmallVec::<[_; 1]>::new(), &mut |value| self.inputs(value, None, &mut 0));
        for (fragment, track) in &history.tracks {
            let records = track.assignments.iter().filter_map(|assignment| assignment.1);
            let home = |record: &'a DebugRecord| match (record.kind, record.assignment.as_deref()) {
                (DebugKind::Declare, _) => Some((*record.values.first()?, &record.expression)),
                (_, Some((_, Some(address), expression))) => Some((*address, expression)),
                _ => None,
            };
            let in_frame = |(address, expression)| {
                matches!(inputs(address).first()?.place?, Place::Address(..)).then_some(())?;
                self.writer.piece(*fragment, self.operations(expression), &[address], true, inputs)
            };
            let piece = match records.filter_map(home).find_map(in_frame) {
                // The whole variable is there, whatever is said about its fragments.
                Some(piece) if fragment.is_none() => return self.everywhere(history, &mut [piece]),
                None if track.assignments.len() == 1 => self.piece(*fragment, track, (0, None), None, &mut 0),
                piece => piece,
            };
            pieces.push(piece);
        }
        self.everywhere(history, &mut pieces.into_iter().collect::<Option<SmallVec<[_; 1]>>>()?)
    }

    fn everywhere(&self, history: &History<'a>, pieces: &mut [Piece]) -> Option<VariableLocation> {
        Some(VariableLocation::Everywhere((&self.writer.compose(history.node, pieces)?).into()))
    }

    /// Describes `binding` at `step`, as [`Self::inputs`] does a value.
    fn piece(
        &self,
        fragment: Option<Fragment>,
        track: &Track<'a>,
        binding: Binding,
        step: Option<u32>,
        until: &mut u32,
    ) -> Option<Piece> {
        let (position, record) = track.assignments[binding.0 as usize];
        let (record, phi) = (record?, binding.1.as_slice());
        let inputs = &mut |value| self.inputs(value, step, until);
        if let Some((&address, expression)) = self.stored_at(record).filter(|_| phi.is_empty()) {
            return self.writer.piece(fragment, self.operations(expression), &[address], true, inputs);
        }
        let is_available = |&value: &Value| self.order.is_available(value, position);
        let values =
            if phi.is_empty() { record.values.iter().all(is_available).then_some(&record.values[..])? } else { phi };
        let (operations, is_address) = (self.operations(&record.expression), record.kind == DebugKind::Declare);
        self.writer.piece(fragment, operations, values, is_address, inputs)
    }

    /// Walks the steps in `ranges`, and describes the variable anew whenever something about it changes.
    fn follow(&mut self, history: &mut History<'a>, ranges: &[Range<u32>]) -> VariableLocation {
        let cost = ranges.iter().map(|range| range.len()).sum::<usize>() * history.tracks.len();
        let Some(budget) = self.budget.checked_sub(cost) else {
            return VariableLocation::List(Vec::new());
        };
        let assigned = history.tracks.iter().flat_map(|(_, track)| &track.assignments).map(|it| it.0.0);
        let runs = |range: &Range<u32>| {
            let end = range.end;
            std::iter::successors(Some(range.start), |&step| self.run_ends.get(step as usize).copied())
                .take_while(move |&step| step < end)
        };
        let blocks = ranges.iter().flat_map(runs).map(|step| self.positions[step as usize].0).chain(assigned);
        let (first, last) = blocks.fold((u32::MAX, 0), |(first, last), block| (first.min(block), last.max(block)));
        let work: usize = history.tracks.iter_mut().map(|(_, track)| track.solve(&self.order, first..=last)).sum();
        self.budget = budget.saturating_sub(work);

        let mut states: SmallVec<[(Option<Binding>, SearchCursor); 1]> =
            history.tracks.iter().map(|_| Default::default()).collect();
        let (mut list, mut current, mut until) = (Vec::<(Range<u32>, Code)>::new(), None, 0);
        // A parameter that is never assigned has its value in the code that has been moved ahead of its record, too.
        let is_parameter = history.node.number(Field::Arg) != 0 && history.tracks.len() == 1;
        let (steady, mut is_open) = (history.tracks[0].1.only_values().filter(|_| is_parameter), false);
        for mut steps in ranges.iter().cloned() {
            while let Some(index) = steps.next() {
                let (step, position) = (&self.steps[index as usize], self.positions[index as usize]);
                let mut has_changed = index >= until;
                if current.replace(position) != Some(position) {
                    for ((_, track), (binding, last)) in history.tracks.iter().zip(&mut states) {
                        let is_ready =
                            |values: &[Value]| values.iter().all(|&value| self.order.is_available(value, position));
                        let new = track
                            .in_force(position, last)
                            .or_else(|| steady.is_some_and(is_ready).then_some((0, None)));
                        has_changed |= std::mem::replace(binding, new) != new;
                    }
                }
                let is_adjacent = list.last().is_some_and(|(range, _)| range.end == step.start);
                if has_changed || is_open && !is_adjacent {
                    until = u32::MAX;
                    let piece = |((fragment, track), state): (&(_, _), &(Option<_>, _))| {
                        self.piece(*fragment, track, state.0?, Some(index), &mut until)
                    };
                    let mut pieces: SmallVec<[_; 1]> = history.tracks.iter().zip(&states).filter_map(piece).collect();
                    let new = self.writer.compose(history.node, &mut pieces);
                    is_open = new.is_some();
                    let is_new = |new: &Code| !is_adjacent || list.last().is_none_or(|(_, old)| old != new);
                    list.extend(new.filter(is_new).map(|new| (step.start..step.end, new)));
                }
                // In a block that does not assign it, the variable only changes when a value moves.
                let may_change =
                    |((_, track), state): (&(_, Track<'_>), &(_, _))| track.is_assigned_near(position, state.1);
                let is_steadied =
                    steady.is_some() && history.tracks[0].1.in_force(position, &mut states[0].1).is_none();
                if !is_steadied && !history.tracks.iter().zip(&states).any(may_change) {
                    steps.start = self.run_ends[index as usize].min(until).clamp(steps.start, steps.end);
                }
                if let Some((range, _)) = list.last_mut().filter(|_| is_open) {
                    range.end = self.steps[steps.start as usize - 1].end;
                }
            }
        }
        VariableLocation::List(list.iter().map(|(range, code)| (range.clone(), code.into())).collect())
    }
}
