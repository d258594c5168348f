//! Which registers and spill slots hold which parts of the trail, at one place in the code.
//!
//! Nearly every instruction overwrites a register, and a large function keeps far more in slots than in registers. So the two
//! kinds are apart, each in the order of its parts.

use tinsmith_mir::{PhysReg, Slot, Units};

/// The most facts of each kind. Those of the earliest parts are forgotten first.
pub const MOST_FACTS: usize = 128;

/// A register or a spill slot.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Home {
    Register(PhysReg),
    Slot(Slot),
}

impl Home {
    pub fn index(self) -> usize {
        match self {
            Self::Register(register) => register.0.into(),
            Self::Slot(slot) => Units::LIMIT + slot.as_u32() as usize,
        }
    }
}

/// A part, by its number, and somewhere that it is. The numbers after the trail's are for what registers held on entry.
pub type Fact = (u32, Home);

/// Told the part of each fact that comes or goes.
pub type Changed<'a> = &'a mut Vec<u32>;

#[derive(Clone, Default, PartialEq)]
pub struct Facts {
    pub registers: Homes<PhysReg>,
    pub slots: Homes<Slot>,
}

/// Parts with their homes of one kind, sorted.
#[derive(Clone, PartialEq)]
pub struct Homes<H>(Vec<(u32, H)>);

impl<H> Default for Homes<H> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<H: Copy + Ord> Homes<H> {
    /// The homes of `part`.
    fn of(&self, part: u32) -> impl Iterator<Item = H> {
        let later = &self.0[self.0.partition_point(|fact| fact.0 < part)..];
        later.iter().take_while(move |fact| fact.0 == part).map(|fact| fact.1)
    }

    fn parts_in(&self, home: H) -> impl Iterator<Item = u32> {
        self.0.iter().filter(move |fact| fact.1 == home).map(|fact| fact.0)
    }

    fn learn(&mut self, fact: (u32, H), changed: Changed<'_>) {
        if self.0.len() == MOST_FACTS {
            changed.push(self.0.remove(0).0);
        }
        if let Err(place) = self.0.binary_search(&fact) {
            self.0.insert(place, fact);
            changed.push(fact.0);
        }
    }

    #[inline]
    pub fn forget(&mut self, changed: Changed<'_>, is_lost: impl Fn(u32, H) -> bool) {
        changed.extend(self.0.extract_if(.., |&mut (part, home)| is_lost(part, home)).map(|fact| fact.0));
    }

    fn forget_part(&mut self, part: u32) {
        let first = self.0.partition_point(|fact| fact.0 < part);
        self.0.drain(first..first + self.0[first..].iter().take_while(|fact| fact.0 == part).count());
    }

    /// Tells whether it has each of some facts, which must be asked about in order.
    fn seeker(&self) -> impl FnMut(&(u32, H)) -> bool {
        let mut rest = self.0.as_slice();
        move |wanted| {
            rest = &rest[rest.iter().take_while(|&fact| fact < wanted).count()..];
            rest.first() == Some(wanted)
        }
    }

    fn note_differences(&self, other: &Self, changed: Changed<'_>) {
        for (ours, theirs) in [(self, other), (other, self)].into_iter().filter(|_| self != other) {
            let mut has = theirs.seeker();
            changed.extend(ours.0.iter().filter(|fact| !has(fact)).map(|fact| fact.0));
        }
    }
}

impl Facts {
    pub fn len(&self) -> usize {
        self.registers.0.len() + self.slots.0.len()
    }

    /// The homes of `part`. Slots come first, since a value stays longer in one.
    pub fn homes(&self, part: u32) -> impl Iterator<Item = Home> {
        self.slots.of(part).map(Home::Slot).chain(self.registers.of(part).map(Home::Register))
    }

    pub fn parts_in(&self, home: Home) -> smallvec::SmallVec<[u32; 4]> {
        match home {
            Home::Register(register) => self.registers.parts_in(register).collect(),
            Home::Slot(slot) => self.slots.parts_in(slot).collect(),
        }
    }

    pub fn contains(&self, (part, home): Fact) -> bool {
        match home {
            Home::Register(register) => self.registers.of(part).any(|it| it == register),
            Home::Slot(slot) => self.slots.of(part).any(|it| it == slot),
        }
    }

    pub fn learn(&mut self, (part, home): Fact, changed: Changed<'_>) {
        match home {
            Home::Register(register) => self.registers.learn((part, register), changed),
            Home::Slot(slot) => self.slots.learn((part, slot), changed),
        }
    }

    /// Makes `fact` the only one about its part.
    pub fn renew(&mut self, fact: Fact, changed: Changed<'_>) {
        self.registers.forget_part(fact.0);
        self.slots.forget_part(fact.0);
        self.learn(fact, changed);
    }

    /// Keeps only what `other` has too.
    pub fn meet(&mut self, other: &Self) {
        self.registers.0.retain(other.registers.seeker());
        self.slots.0.retain(other.slots.seeker());
    }

    pub fn replace_by(&mut self, other: Self, changed: Changed<'_>) {
        self.registers.note_differences(&other.registers, changed);
        self.slots.note_differences(&other.slots, changed);
        *self = other;
    }
}
