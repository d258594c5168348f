//! Where the IR values that source variables refer to are kept. It is written beside the code and never affects it.
//!
//! Selection says what holds each part of a value, and the allocator where that is between which of its points. It also
//! stamps each instruction's origin with its point, so that the answer follows the instruction through later passes.

use std::collections::BTreeMap;

use crate::{Inst, MachineFunction, PhysReg, Slot, Symbol, SymbolTarget, VReg};

/// Marks an [`Inst::origin`] that is an index into [`Trail::stamps`].
const STAMPED: u32 = 1 << 31;

/// What holds a part of a value before allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    /// It is not computed.
    Nothing,
    /// A virtual register.
    Register(VReg),
    /// It is the same everywhere.
    Fixed(Place),
}

/// Where a part of a value is to be found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In a register.
    Register(PhysReg),
    /// At the start of a slot.
    Spilled(Slot),
    /// It is these bits.
    Constant(u64),
    /// It is the address of a slot plus an offset.
    Address(Slot, i32),
    /// It is the address of a global plus an offset.
    Global(tinsmith_ir::GlobalId, i32),
    /// It is what this register held when the function was entered.
    OnEntry(PhysReg),
}

/// One register's worth of an IR value.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// The number of the IR value.
    pub value: u32,
    /// How many of its bits this part has.
    pub bits: u32,
    /// What holds them.
    pub holder: Holder,
    /// The register in which it comes, if it is an argument.
    pub arrival: Option<PhysReg>,
}

/// A part is in `place` at the allocator's points from `from` up to, but not including, `to`.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the sentence above has them all")]
pub struct Stay {
    pub from: u32,
    pub to: u32,
    pub place: Place,
}

/// A value that a late pass has put in another register, from the instruction of one origin to that of another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rename {
    pub from: PhysReg,
    pub to: PhysReg,
    pub first: u32,
    pub last: u32,
}

/// The source of code that has been cut out of a function, and so has no IR of its own.
#[derive(Clone, Debug)]
pub struct Borrowed {
    /// That function.
    pub function: tinsmith_ir::GlobalId,
    /// The debug location of each [`Inst::origin`].
    pub locations: Vec<Option<tinsmith_ir::MetadataId>>,
}

/// The whereabouts of the values of one function.
#[derive(Clone, Debug, Default)]
pub struct Trail {
    /// In order of value, least significant first.
    pub parts: Vec<Part>,
    /// After allocation, the stays of each part in order.
    pub stays: Vec<Vec<Stay>>,
    /// The true origin and the point of each stamped instruction.
    stamps: Vec<(u32, u32)>,
}

impl Trail {
    /// The origin to give an instruction from `origin` that the allocator knows as `point`.
    pub fn stamp(&mut self, origin: u32, point: u32) -> u32 {
        self.stamps.push((origin, point));
        STAMPED | (self.stamps.len() as u32 - 1)
    }

    /// Notes that each value of `renames` is no longer in the register that the allocator chose.
    pub(crate) fn follow(&mut self, renames: &[Rename]) {
        let mut by_start = BTreeMap::new();
        for rename in renames {
            let Some(first) = self.point(rename.first) else { continue };
            // A value may be renamed twice, and the allocator knows only its first register.
            let home =
                by_start.range((first, PhysReg(0))..(first + 1, PhysReg(0))).find(|&(_, &(to, _))| to == rename.from);
            let home = home.map_or(rename.from, |(&(_, home), _)| home);
            by_start.insert((first, home), (rename.to, self.point(rename.last).unwrap_or(first).max(first + 1)));
        }
        for stay in self.stays.iter_mut().flatten() {
            let Place::Register(home) = stay.place else { continue };
            let mut starts = stay.from.saturating_sub(1)..=stay.from + 1;
            if let Some(&(register, last)) = starts.find_map(|start| by_start.get(&(start, home))) {
                (stay.place, stay.to) = (Place::Register(register), stay.to.min(last + 1).max(stay.from));
            }
        }
    }

    /// The allocator's point for the instruction that has `origin`.
    pub fn point(&self, origin: u32) -> Option<u32> {
        self.stamps.get((origin ^ STAMPED) as usize).map(|&(_, point)| point)
    }
}

impl Place {
    /// The address that `symbol` stands for in `function`, if it is within a global.
    pub fn of_symbol(function: &MachineFunction, symbol: Symbol) -> Option<Self> {
        let data = function.symbols()[symbol];
        let SymbolTarget::Global(id) = data.target else { return None };
        Some(Self::Global(id, data.offset.try_into().ok()?))
    }
}

impl MachineFunction {
    /// The number of the IR instruction behind an [`Inst::origin`].
    pub fn source_of(&self, origin: u32) -> Option<u32> {
        let stamp = self.trail.as_ref().and_then(|trail| trail.stamps.get((origin ^ STAMPED) as usize));
        Some(stamp.map_or(origin, |&(origin, _)| origin)).filter(|&origin| origin != Inst::NO_ORIGIN)
    }
}
