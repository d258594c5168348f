//! Where each part of the trail is at each step of the finished code.
//!
//! The allocator's account is only the seed: a part is in a register where an instruction writes or reads it there, or
//! where its stay begins and the register is live. From there a forward analysis follows it through moves, spills and
//! reloads, until its last copy is overwritten. So a value is found after its last use, and after later passes have moved
//! or removed the instructions that the allocator knew. At a join, only what holds on every way in is kept.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use tinsmith_ir::collections::sized;
use tinsmith_mir::trail::{Place, Stay, Trail};
use tinsmith_mir::{Block, InstFlags, MachineFunction, MemoryBase, PhysReg, Props, Units};

use super::facts::{Fact, Facts, Home, MOST_FACTS};
use super::steps::Step;

/// How many stays one search looks at.
const MOST_LOOKS: usize = 24;
/// How often a block is visited before it gives up what it is entered with.
const MOST_VISITS: u8 = 12;

#[derive(Clone, Copy)]
enum Event {
    /// The allocator has the part there. Unless that is known already, it is a new value and older copies are stale.
    Holds(Fact),
    /// The step starts here, so what holds now is true of it.
    Step,
    Overwrite(Units),
    Copy {
        to: Home,
        from: Home,
    },
    /// A store at this point of the allocator may have hit a slot whose value was dead.
    ForgetDeadSlots(Option<u32>),
}

/// For each part, the steps from which on it is in each place, or nowhere.
pub struct Whereabouts {
    pub parts: Vec<Vec<(u32, Option<Place>)>>,
    /// By step, another place that has the value of an argument register of a call and outlasts the call.
    pub arguments: Vec<(u32, PhysReg, Place)>,
}

/// A stay, with its part.
#[derive(Clone, Copy)]
struct Seed {
    from: u32,
    to: u32,
    fact: Fact,
    /// Whether an instruction of the finished code starts it.
    is_written: bool,
}

/// The stays in order of their starts: all of them, and those of each home with the latest end so far.
struct Seeds {
    all: Vec<Seed>,
    by_home: Vec<Vec<(Seed, u32)>>,
    /// The homes that have any.
    homes: Vec<Home>,
}

impl Seeds {
    fn new(trail: &Trail, steps: &[Step<'_>]) -> Self {
        let mut written = FxHashSet::default();
        for step in steps.iter().filter(|step| !step.inst.is_predicated()) {
            written.extend(step.inst.defs().filter_map(|register| Some((step.point? + 1, register.as_physical()?))));
        }
        let mut all = Vec::new();
        for (part, stays) in (0..).zip(&trail.stays) {
            all.extend(stays.iter().filter_map(|&Stay { from, to, place }| {
                let (home, is_written) = match place {
                    Place::Register(register) => {
                        (Home::Register(register), from % 2 == 1 && written.contains(&(from, register)))
                    }
                    Place::Spilled(slot) => (Home::Slot(slot), false),
                    _ => return None,
                };
                Some(Seed { from, to, fact: (part, home), is_written })
            }));
        }
        all.sort_by_key(|seed| seed.from);
        let (mut by_home, mut homes) = (Vec::<Vec<(Seed, u32)>>::new(), Vec::new());
        for &seed in &all {
            by_home.resize(by_home.len().max(seed.fact.1.index() + 1), Vec::new());
            let list = &mut by_home[seed.fact.1.index()];
            homes.extend(list.is_empty().then_some(seed.fact.1));
            list.push((seed, list.last().map_or(0, |last| last.1).max(seed.to)));
        }
        homes.sort_unstable_by_key(|home| home.index());
        homes.truncate(MOST_FACTS);
        Self { all, by_home, homes }
    }

    /// The stays in `home` that hold `point`.
    fn covering(&self, home: Home, point: u32) -> impl Iterator<Item = &Seed> {
        let is_within =
            |list: &&Vec<(Seed, u32)>| list.last().is_some_and(|last| last.1 > point) && list[0].0.from <= point;
        let list = self.by_home.get(home.index()).filter(is_within).map_or(&[][..], Vec::as_slice);
        let earlier = list[..list.partition_point(|(seed, _)| seed.from <= point)].iter().rev().take(MOST_LOOKS);
        earlier.take_while(move |(_, reach)| *reach > point).map(|(seed, _)| seed).filter(move |seed| seed.to > point)
    }

    /// The latest stays that hold `point`, and start after `after`.
    fn recent(&self, after: u32, point: u32) -> impl Iterator<Item = &Seed> {
        let earlier = self.all[..self.all.partition_point(|seed| seed.from <= point)].iter().rev().take(MOST_FACTS);
        earlier.take_while(move |seed| seed.from > after).filter(move |seed| seed.to > point)
    }
}

/// What happens in `steps`, which are those of one block.
fn events(function: &MachineFunction, seeds: &Seeds, steps: &[Step<'_>], events: &mut Vec<Event>) {
    let isa = function.isa;
    let earliest = steps.iter().filter_map(|step| step.point).min().unwrap_or(0);
    let mut previous = None;
    for step in steps {
        let (inst, is_certain) = (step.inst, !step.inst.is_predicated() && !step.is_in_call);
        let point = step.point.filter(|_| is_certain);
        if let Some(point) = point {
            // A scheduler may have put this ahead of the instruction that starts a stay.
            let is_there = |seed: &&Seed| match seed.fact.1 {
                Home::Register(register) => {
                    step.live.contains(isa.units(register)) && !(seed.is_written && seed.from > earliest)
                }
                Home::Slot(_) => true,
            };
            let holds = |seed: &Seed| Event::Holds(seed.fact);
            match previous.replace(point).filter(|&previous| previous <= point) {
                Some(previous) => events.extend(seeds.recent(previous, point).filter(is_there).map(holds)),
                None => events.extend(
                    seeds.homes.iter().flat_map(|&home| seeds.covering(home, point)).filter(is_there).map(holds),
                ),
            }
            let read = inst.uses().filter_map(|register| register.as_physical()).filter(|_| point % 2 == 0);
            events.extend(read.flat_map(|register| seeds.covering(Home::Register(register), point)).map(holds));
        } else if inst.is_predicated() {
            previous = None;
        }
        events.push(Event::Step);

        let slot = |register: Option<tinsmith_mir::Reg>| match inst.memory.base() {
            MemoryBase::Spill(slot) if is_certain && inst.memory.offset() == 0 => {
                let register = register?.as_physical()?;
                let size = isa.class(isa.register(register).class).spill_size;
                (size == inst.memory.bytes()).then_some((Home::Register(register), Home::Slot(slot)))
            }
            _ => None,
        };
        let stores = isa.is(inst, Props::STORE);
        let copy = match inst.operands[..] {
            [to, from, ..] if is_certain && isa.is(inst, Props::MOVE) => {
                to.physical().zip(from.physical()).map(|(to, from)| (Home::Register(to), Home::Register(from)))
            }
            [data, ..] if stores => slot(data.used()).map(|(register, slot)| (slot, register)),
            [data, ..] if isa.is(inst, Props::LOAD) => slot(data.defined()),
            _ => None,
        };
        let mut overwritten = step.writes;
        match (copy, inst.memory.base()) {
            (Some((to, from)), _) => {
                events.push(Event::Copy { to, from });
                overwritten -= if let Home::Register(to) = to { isa.units(to) } else { Units::NONE };
            }
            (_, MemoryBase::Unknown | MemoryBase::Spill(_)) if stores => {
                events.push(Event::ForgetDeadSlots(step.point))
            }
            _ if inst.flags.contains(InstFlags::FRAME) && !inst.is_predicated() => {
                events.push(Event::ForgetDeadSlots(None))
            }
            _ => {}
        }
        events.extend((!overwritten.is_empty()).then_some(Event::Overwrite(overwritten)));
        for (register, point) in inst.defs().filter_map(|register| Some((register.as_physical()?, point? + 1))) {
            let started =
                seeds.covering(Home::Register(register), point).filter(|seed| seed.is_written && seed.from == point);
            events.extend(started.map(|seed| Event::Holds(seed.fact)));
        }
    }
}

struct Analysis<'a> {
    function: &'a MachineFunction,
    trail: &'a Trail,
    facts: Facts,
    /// The parts whose places have changed.
    changed: Vec<u32>,
}

impl Analysis<'_> {
    fn overwrite(&mut self, units: Units) {
        let isa = self.function.isa;
        self.facts.registers.forget(&mut self.changed, |_, register| units.intersects(isa.units(register)));
    }

    fn apply(&mut self, event: Event) {
        match event {
            Event::Holds(fact) if !self.facts.contains(fact) => self.facts.renew(fact, &mut self.changed),
            Event::Overwrite(units) => self.overwrite(units),
            Event::Copy { to, from } => {
                let copied = self.facts.parts_in(from);
                match to {
                    Home::Register(register) => self.overwrite(self.function.isa.units(register)),
                    Home::Slot(slot) => self.facts.slots.forget(&mut self.changed, |_, other| other == slot),
                }
                copied.into_iter().for_each(|part| self.facts.learn((part, to), &mut self.changed));
            }
            Event::ForgetDeadSlots(point) => {
                let stays = &self.trail.stays;
                let is_live = |part: u32, slot| {
                    let stays = stays.get(part as usize).map_or(&[][..], Vec::as_slice);
                    let stay = point.and_then(|point| {
                        stays.get(stays.partition_point(|it| it.to <= point)).filter(|it| it.from <= point)
                    });
                    stay.is_some_and(|stay| stay.place == Place::Spilled(slot))
                };
                self.facts.slots.forget(&mut self.changed, |part, slot| !is_live(part, slot));
            }
            Event::Holds(_) | Event::Step => {}
        }
    }

    fn place(&self, home: Home) -> Option<Place> {
        match home {
            Home::Register(register) => Some(Place::Register(register)),
            Home::Slot(slot) => self.function.frame.addresses[slot].map(|_| Place::Spilled(slot)),
        }
    }

    fn places(&self, part: u32) -> impl Iterator<Item = Place> {
        self.facts.homes(part).filter_map(|home| self.place(home))
    }

    /// Where the value that `call` passes in `register` can be found while the callee runs.
    fn outlasting(&self, call: &Step<'_>, register: PhysReg) -> Option<Place> {
        let (isa, count) = (self.function.isa, self.trail.parts.len() as u32);
        let equals = self.facts.parts_in(Home::Register(register));
        let is_kept = |place: &Place| match *place {
            _ if isa.is(call.inst, Props::RETURN) => false,
            Place::Register(other) => !call.writes.intersects(isa.units(other)),
            _ => true,
        };
        let on_entry = || equals.iter().find_map(|part| Some(Place::OnEntry(PhysReg(part.checked_sub(count)? as u8))));
        equals.iter().flat_map(|&part| self.places(part)).find(is_kept).or_else(on_entry)
    }
}

/// The facts that hold on entry to `function`.
fn arrivals(function: &MachineFunction, trail: &Trail) -> Facts {
    let parts = (0..).zip(&trail.parts).filter_map(|(part, data)| Some((part, Home::Register(data.arrival?))));
    let own = function.target.isa().classes[0]
        .order
        .iter()
        .filter(|&&it| function.read_on_entry.contains(function.isa.units(it)));
    let own = own.map(|&register| (trail.parts.len() as u32 + u32::from(register.0), Home::Register(register)));
    let mut facts = Facts::default();
    parts.chain(own).for_each(|fact| facts.learn(fact, &mut Vec::new()));
    facts
}

impl Whereabouts {
    pub fn of(function: &MachineFunction, trail: &Trail, steps: &[Step<'_>]) -> Self {
        let seeds = Seeds::new(trail, steps);
        let (mut all, mut ranges, mut rest) = (Vec::with_capacity(4 * steps.len()), Vec::new(), steps);
        let mut numbers = sized::<Block, usize>(function.blocks.len());
        for (number, &block) in function.layout.iter().enumerate() {
            let (own, start) = (rest.split_off(..rest.iter().take_while(|it| it.block == block).count()), all.len());
            events(function, &seeds, own.unwrap_or_default(), &mut all);
            ranges.push(start..all.len());
            numbers[block] = number;
        }

        let mut analysis = Analysis { function, trail, facts: Facts::default(), changed: Vec::new() };
        let mut entries: Vec<(Option<Facts>, u8)> = vec![(None, 0); ranges.len()];
        entries[0].0 = Some(arrivals(function, trail));
        // In sweeps, so that a loop is not gone round again for each of its exits.
        let (mut pending, mut next) = (BTreeSet::from([0]), 0);
        while let Some(number) = pending.range(next..).next().or(pending.first()).copied() {
            pending.remove(&number);
            next = number + 1;
            let (block, (entry, visits)) = (function.layout[number], &mut entries[number]);
            *visits = visits.saturating_add(1);
            entry.iter_mut().filter(|_| *visits > MOST_VISITS).for_each(|facts| *facts = Facts::default());
            analysis.facts = entry.clone().unwrap_or_default();
            analysis.changed.clear();
            all[ranges[number].clone()].iter().for_each(|&event| analysis.apply(event));
            let following = Some(next).filter(|&next| next < ranges.len() && function.falls_through(block));
            for successor in function.successors(block).map(|successor| numbers[successor]).chain(following) {
                let before = entries[successor].0.as_ref().map(Facts::len);
                let entry = entries[successor].0.get_or_insert_with(|| analysis.facts.clone());
                if before.is_some() {
                    entry.meet(&analysis.facts);
                }
                pending.extend((before != Some(entry.len())).then_some(successor));
            }
        }

        let mut found = Self { parts: vec![Vec::new(); trail.parts.len()], arguments: Vec::new() };
        let mut index = 0;
        (analysis.facts, analysis.changed) = Default::default();
        for (range, (entry, _)) in ranges.into_iter().zip(entries) {
            analysis.facts.replace_by(entry.unwrap_or_default(), &mut analysis.changed);
            for &event in &all[range] {
                if let Event::Step = event {
                    found.note(&mut analysis, index, &steps[index as usize]);
                    index += 1;
                }
                analysis.apply(event);
            }
        }
        found
    }

    /// Brings the lists up to date for `step`. A part keeps its place for as long as it is there.
    fn note(&mut self, analysis: &mut Analysis<'_>, index: u32, step: &Step<'_>) {
        let mut changed = std::mem::take(&mut analysis.changed);
        for part in changed.drain(..) {
            let Some(list) = self.parts.get_mut(part as usize) else { continue };
            let old = list.last().and_then(|last| last.1);
            let new = analysis.places(part).find(|&place| Some(place) == old).or_else(|| analysis.places(part).next());
            list.extend((new != old).then_some((index, new)));
        }
        analysis.changed = changed;
        if !step.is_in_call && analysis.function.isa.is(step.inst, Props::CALL) {
            let passed = super::calls::passed(analysis.function, step.inst);
            self.arguments.extend(passed.filter_map(|it| Some((index, it, analysis.outlasting(step, it)?))));
        }
    }
}
