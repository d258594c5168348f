//! The machine instruction.
//!
//! Operands say for themselves whether they read or write, so generic passes never decode an opcode. The explicit
//! operands come first, in assembly order; implicit ones ([`Operand::Tied`], register sets, [`Operand::Taken`]) trail.
//! An [`Operand::Imm`] is only ever a number: whatever names a register, a block or a table has a kind of its own.

use bitflags::bitflags;
use cranelift_entity::packed_option::PackedOption;
use smallvec::SmallVec;

use crate::{Block, JumpTable, MemoryRef, PackedUnits, PhysReg, Reg, Slot, Symbol, Units, VReg};

/// An index into [`Isa::instructions`](crate::Isa::instructions).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(pub u16);

impl Opcode {
    /// `Def, (Use, Block)*` at the top of a block, with one pair for each distinct predecessor. SSA form only.
    pub const PHI: Self = Self(0);
    /// `(Def, Use)+`, which happen at once, and perhaps a `Tied`. The allocator removes it or turns it into moves.
    pub const COPY: Self = Self(1);
    /// `Def` of a value whose contents do not matter. The allocator removes it.
    pub const UNDEF: Self = Self(2);
    /// Ends a block that control never leaves. It emits nothing.
    pub const UNREACHABLE: Self = Self(3);
    /// An empty inline assembly statement: emits nothing, but its operands are in registers and nothing crosses it.
    pub const BARRIER: Self = Self(4);
    /// An [`Operand::Assembly`], the operands that this describes, and `Defs` for its clobbers. No pass may change its
    /// registers.
    pub const INLINE_ASM: Self = Self(5);
    /// The same for `asm goto`: a terminator that may go to any of its `Block` operands, or fall through.
    pub const INLINE_ASM_BRANCH: Self = Self(6);
    /// The first opcode of a target; those below are described by [`InstDesc::GENERIC`](crate::InstDesc::GENERIC).
    pub const FIRST_TARGET: u16 = 7;
}

/// The condition under which an instruction executes: an index into [`Isa::conditions`](crate::Isa::conditions), which
/// says what predicate register it tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cond(pub u8);

impl Cond {
    /// No condition.
    pub const ALWAYS: Self = Self(u8::MAX);
}

/// A probability, in 65536ths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Probability(pub u16);

impl Probability {
    /// One half.
    pub const EVEN: Self = Self(1 << 15);

    /// The nearest probability to `fraction` that is neither impossible nor certain.
    pub fn new(fraction: f32) -> Self {
        Self((fraction * 65536.0).clamp(1.0, 65535.0) as u16)
    }

    /// The probability as a number between 0 and 1.
    pub fn fraction(self) -> f32 {
        f32::from(self.0) / 65536.0
    }

    /// The probability of the opposite.
    pub fn complement(self) -> Self {
        Self(self.0.wrapping_neg())
    }
}

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A register that is read.
    Use(Reg),
    /// A register that is written after every input has been read.
    Def(Reg),
    /// A register that may be written while inputs are still needed, so it shares a register with none.
    EarlyDef(Reg),
    /// A register that is read, and is the same register as the definition at the given operand index. If that defines
    /// a part, this is a whole register, which supplies all the parts.
    Tied(Reg, u8),
    /// A physical register that is read through a modifier of the target's own, such as a sign or a kind of shift.
    Modified(PhysReg, u8),
    /// A list of consecutive physical registers, where their units alone would not say which they are.
    Run {
        /// The first of them.
        first: PhysReg,
        /// How many there are.
        count: u8,
        /// Whether they are written, rather than read.
        is_written: bool,
    },
    /// Physical registers that are read: arguments, or a register list.
    Uses(PackedUnits),
    /// Physical registers that are written or clobbered.
    Defs(PackedUnits),
    /// An immediate, as its natural value rather than its encoding.
    Imm(i32),
    /// A branch target, or the predecessor of a phi input.
    Block(Block),
    /// The address of a symbol plus an offset.
    Symbol(Symbol),
    /// The address of a stack slot, standing where its base register will; an [`Operand::Imm`] offset follows.
    Slot(Slot),
    /// The targets of a table jump or an indirect branch.
    Table(JumpTable),
    /// How likely a conditional branch is to be taken.
    Taken(Probability),
    /// A statement: an index into [`MachineFunction::assemblies`](crate::MachineFunction::assemblies).
    Assembly(u32),
    /// The block of the IR whose landing pad says what a call catches. The edge to its code is a `Block` apart.
    Pad(Block),
    /// Where the pointer of an access came from: the register that first held it, or else some variable. It reads
    /// nothing and outlives allocation; it only keeps accesses of different provenance from counting as the same.
    Provenance(PackedOption<VReg>),
}

impl Operand {
    /// Reads `register`.
    #[inline]
    pub fn read(register: impl Into<Reg>) -> Self {
        Self::Use(register.into())
    }

    /// Writes `register`.
    #[inline]
    pub fn write(register: impl Into<Reg>) -> Self {
        Self::Def(register.into())
    }

    /// Reads every register in `units`, which must fit [`PackedUnits`]. [`Inst::add_uses`] takes any set.
    #[inline]
    pub fn uses(units: Units) -> Self {
        Self::Uses(units.into())
    }

    /// Writes every register in `units`, which must fit [`PackedUnits`]. [`Inst::add_defs`] takes any set.
    #[inline]
    pub fn defs(units: Units) -> Self {
        Self::Defs(units.into())
    }

    /// The single register that this operand names.
    #[inline]
    pub fn reg(self) -> Option<Reg> {
        match self {
            Self::Use(register) | Self::Def(register) | Self::EarlyDef(register) | Self::Tied(register, _) => {
                Some(register)
            }
            _ => None,
        }
    }

    /// The single register that this operand names, to replace it.
    #[inline]
    pub fn reg_mut(&mut self) -> Option<&mut Reg> {
        match self {
            Self::Use(register) | Self::Def(register) | Self::EarlyDef(register) | Self::Tied(register, _) => {
                Some(register)
            }
            _ => None,
        }
    }

    /// The single physical register that this operand names.
    #[inline]
    pub fn physical(self) -> Option<PhysReg> {
        self.reg()?.as_physical()
    }

    /// The single register that this operand reads.
    #[inline]
    pub fn used(self) -> Option<Reg> {
        match self {
            Self::Use(register) | Self::Tied(register, _) => Some(register),
            _ => None,
        }
    }

    /// The single register that this operand writes.
    #[inline]
    pub fn defined(self) -> Option<Reg> {
        match self {
            Self::Def(register) | Self::EarlyDef(register) => Some(register),
            _ => None,
        }
    }

    /// The immediate, if this is one.
    #[inline]
    pub fn imm(self) -> Option<i32> {
        if let Self::Imm(value) = self { Some(value) } else { None }
    }

    /// The block, if this is one.
    #[inline]
    pub fn block(self) -> Option<Block> {
        if let Self::Block(block) = self { Some(block) } else { None }
    }
}

bitflags! {
    /// What is true of one instruction rather than of its opcode.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct InstFlags: u8 {
        /// It also writes the condition flags (ARM's S bit).
        const SETS_FLAGS = 1 << 0;
        /// A volatile or atomic access: never removed, merged, duplicated on a path or reordered with another.
        const VOLATILE = 1 << 1;
        /// The address is a multiple of the word size.
        const WORD_ALIGNED = 1 << 2;
        /// A load of memory that does not change while the function runs, and is always there.
        const INVARIANT = 1 << 3;
        /// It is in one bundle with the instruction before it.
        const BUNDLED = 1 << 4;
        /// It is part of a prologue or an epilogue.
        const FRAME = 1 << 5;
        /// It must not be merged with an identical instruction on another path, nor duplicated.
        const UNIQUE = 1 << 6;
        /// The address is a multiple of twice the word size. Only a target that needs to know sets it.
        const PAIR_ALIGNED = 1 << 7;
    }
}

/// A machine instruction.
#[derive(Clone, Debug)]
pub struct Inst {
    /// What it does.
    pub opcode: Opcode,
    /// When it executes. In SSA form a conditional instruction has a trailing [`Operand::Tied`] for each definition,
    /// which holds the result when the condition fails.
    pub cond: Cond,
    /// What else is known about it.
    pub flags: InstFlags,
    /// The number of the IR instruction that it came from, or [`Inst::NO_ORIGIN`]. It never affects the code.
    /// After allocation, ask [`MachineFunction::source_of`](crate::MachineFunction::source_of) for it.
    pub origin: u32,
    /// What it touches, if it is a load or a store.
    pub memory: MemoryRef,
    /// Its operands.
    pub operands: SmallVec<[Operand; 4]>,
}

impl Inst {
    /// The origin of an instruction that no IR instruction accounts for.
    pub const NO_ORIGIN: u32 = u32::MAX;

    /// An unconditional instruction.
    #[inline]
    pub fn new(opcode: Opcode, operands: &[Operand]) -> Self {
        Self {
            opcode,
            cond: Cond::ALWAYS,
            flags: InstFlags::empty(),
            origin: Self::NO_ORIGIN,
            memory: MemoryRef::UNKNOWN,
            operands: SmallVec::from_slice(operands),
        }
    }

    /// A generic copy.
    #[inline]
    pub fn copy(to: impl Into<Reg>, from: impl Into<Reg>) -> Self {
        Self::new(Opcode::COPY, &[Operand::write(to), Operand::read(from)])
    }

    /// A generic copy of each source to its destination, all at once. It builds a wide register, or takes one apart.
    pub fn parallel_copy(pairs: impl IntoIterator<Item = (Reg, Reg)>) -> Self {
        let operands = pairs.into_iter().flat_map(|(to, from)| [Operand::Def(to), Operand::Use(from)]).collect();
        Self { operands, ..Self::new(Opcode::COPY, &[]) }
    }

    /// This instruction under `cond`.
    #[inline]
    pub fn when(mut self, cond: Cond) -> Self {
        self.cond = cond;
        self
    }

    /// This instruction with `flags` added.
    #[inline]
    pub fn with(mut self, flags: InstFlags) -> Self {
        self.flags |= flags;
        self
    }

    /// This access, known to touch only `memory`.
    #[inline]
    pub fn touching(mut self, memory: MemoryRef) -> Self {
        self.memory = memory;
        self
    }

    /// This instruction, attributed to `origin`.
    #[inline]
    pub fn at(mut self, origin: u32) -> Self {
        self.origin = origin;
        self
    }

    /// Appends as many operands as it takes to read `units`.
    #[inline]
    pub fn add_uses(&mut self, units: Units) {
        PackedUnits::cover(units).for_each(|set| self.operands.push(Operand::Uses(set)));
    }

    /// Appends as many operands as it takes to write `units`.
    #[inline]
    pub fn add_defs(&mut self, units: Units) {
        PackedUnits::cover(units).for_each(|set| self.operands.push(Operand::Defs(set)));
    }

    /// The sets of registers that it reads: for a call, the arguments.
    pub fn used_sets(&self) -> Units {
        let set = |operand: &Operand| if let Operand::Uses(set) = operand { set.units() } else { Units::NONE };
        self.operands.iter().fold(Units::NONE, |all, operand| all | set(operand))
    }

    /// Takes all but `units` out of the sets that it writes.
    pub fn retain_defs(&mut self, units: Units) {
        for operand in &mut self.operands {
            if let Operand::Defs(set) = operand {
                *set = (set.units() & units).into();
            }
        }
    }

    /// Whether it executes only under a condition.
    #[inline]
    pub fn is_predicated(&self) -> bool {
        self.cond != Cond::ALWAYS
    }

    /// The single registers that it reads, or reads a part of.
    #[inline]
    pub fn uses(&self) -> impl Iterator<Item = Reg> {
        self.operands.iter().filter_map(|operand| operand.used()).map(Reg::whole)
    }

    /// The single registers that it writes, once for each part that it names.
    #[inline]
    pub fn defs(&self) -> impl Iterator<Item = Reg> {
        self.operands.iter().filter_map(|operand| operand.defined()).map(Reg::whole)
    }

    /// The destination and source of a generic copy of one whole register to another.
    #[inline]
    pub fn as_copy(&self) -> Option<(Reg, Reg)> {
        match (self.opcode, self.operands.as_slice()) {
            (Opcode::COPY, &[Operand::Def(to), Operand::Use(from)]) if to.part().or(from.part()).is_none() => {
                Some((to, from))
            }
            _ => None,
        }
    }

    /// Each destination of any generic copy, with its source.
    pub fn copy_pairs(&self) -> impl Iterator<Item = (Reg, Reg)> {
        self.operands.chunks_exact(2).filter_map(|pair| pair[0].defined().zip(pair[1].used()))
    }

    /// The inputs of a phi, each with its predecessor.
    pub fn phi_inputs(&self) -> impl Iterator<Item = (Reg, Block)> {
        self.operands[1..].chunks_exact(2).filter_map(|pair| Some((pair[0].used()?, pair[1].block()?)))
    }

    /// How likely this conditional branch is to be taken.
    pub fn taken(&self) -> Probability {
        match self.operands.last() {
            Some(&Operand::Taken(probability)) => probability,
            _ => Probability::EVEN,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instructions_stay_small() {
        assert_eq!(size_of::<Operand>(), 8);
        assert_eq!(size_of::<Inst>(), 56);
    }
}
