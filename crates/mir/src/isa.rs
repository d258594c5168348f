//! An instruction set as data: its registers, register classes and instruction descriptors.

use bitflags::bitflags;

use crate::{Cond, Inst, InstFlags, LatencyClass, Opcode, Operand, PhysReg, Reg, RegClass, SubReg, SubRegInfo, Units};

bitflags! {
    /// What is true of every instruction with one opcode.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Props: u16 {
        /// It may read memory.
        const LOAD = 1 << 0;
        /// It may write memory.
        const STORE = 1 << 1;
        /// It has an effect that its operands do not show.
        const SIDE_EFFECT = 1 << 2;
        /// A call, or with `RETURN` a tail call. Its `Uses` are the arguments and its `Defs` all that it clobbers.
        /// With `BRANCH` it is an invoke, the first terminator of its block, which goes to its `Block` if the callee throws.
        const CALL = 1 << 3;
        /// A terminator that goes to its `Block` operand, or to a block of its `Table` operand.
        const BRANCH = 1 << 4;
        /// A terminator that leaves the function.
        const RETURN = 1 << 5;
        /// A branch that may fall through even when it is not predicated (compare-and-branch).
        const CONDITIONAL = 1 << 6;
        /// A branch to a computed address. Its edges cannot be split or redirected.
        const INDIRECT = 1 << 7;
        /// A register move, `Def, Use`.
        const MOVE = 1 << 8;
        /// It may be given a condition that holds or fails as a whole.
        const PREDICABLE = 1 << 9;
        /// Its first two inputs may be exchanged.
        const COMMUTATIVE = 1 << 10;
        /// It takes no space.
        const META = 1 << 11;
        /// A pass must expand it before emission.
        const PSEUDO = 1 << 12;
        /// Two of its registers must be neighbours, so no pass may rename one alone.
        const PAIRED = 1 << 13;
        /// It may be given a condition that masks each of its lanes.
        const MASKABLE = 1 << 14;
    }
}

/// What generic passes know about an opcode.
#[derive(Clone, Copy, Debug)]
pub struct InstDesc {
    /// Its name in the text form.
    pub name: &'static str,
    /// What it does.
    pub props: Props,
    /// Its size in bytes; for a pseudo, an estimate.
    pub size: u8,
    /// What its timing is like.
    pub latency: LatencyClass,
    /// For each explicit operand, the units that its register may occupy. Operands past the end are unconstrained.
    pub allowed: &'static [Units],
    /// Registers that it always reads.
    pub implicit_uses: Units,
    /// Registers that it always writes.
    pub implicit_defs: Units,
}

impl InstDesc {
    /// The descriptors that every instruction table starts with, in the order of the [`Opcode`] constants.
    pub const GENERIC: [Self; Opcode::FIRST_TARGET as usize] = [
        Self::new("PHI", Props::META, 0),
        Self::new("COPY", Props::MOVE.union(Props::PSEUDO), 0),
        Self::new("UNDEF", Props::META, 0),
        Self::new("UNREACHABLE", Props::META.union(Props::SIDE_EFFECT), 0),
        Self::new("BARRIER", Props::META.union(Self::OPAQUE), 0),
        Self::new("INLINE_ASM", Self::OPAQUE, 64),
        Self::new("INLINE_ASM_BRANCH", Self::OPAQUE.union(Props::BRANCH).union(Props::CONDITIONAL), 64),
    ];

    const OPAQUE: Props = Props::SIDE_EFFECT.union(Props::LOAD).union(Props::STORE);

    /// A whole instruction table: [`Self::GENERIC`], and then a target's `own`.
    pub const fn table<const N: usize>(own: &[Self]) -> [Self; N] {
        let mut table = [Self::GENERIC[0]; N];
        let (generic, rest) = table.split_at_mut(Self::GENERIC.len());
        generic.copy_from_slice(&Self::GENERIC);
        rest.copy_from_slice(own);
        table
    }

    /// A descriptor with no constraints and no implicit registers, and the latency class that `props` imply.
    pub const fn new(name: &'static str, props: Props, size: u8) -> Self {
        let latency = LatencyClass::implied_by(props);
        Self { name, props, size, latency, allowed: &[], implicit_uses: Units::NONE, implicit_defs: Units::NONE }
    }
}

/// A physical register.
#[derive(Clone, Copy, Debug)]
pub struct RegInfo {
    /// Its name in assembly and in the text form.
    pub name: &'static str,
    /// What it is made of.
    pub units: Units,
    /// Its class.
    pub class: RegClass,
}

impl RegInfo {
    /// Registers of one class that do not overlap, numbered in the order of their `names`.
    pub const fn each_one_unit<const N: usize>(names: [&'static str; N], class: RegClass) -> [Self; N] {
        let (mut registers, mut index) = ([Self { name: "", units: Units::NONE, class }; N], 0);
        while index < N {
            registers[index] = Self { name: names[index], units: Units::span(index as u32, 1), class };
            index += 1;
        }
        registers
    }
}

/// A register class.
#[derive(Clone, Copy, Debug)]
pub struct ClassInfo {
    /// Its name in the text form.
    pub name: &'static str,
    /// The registers that the allocator may use, best first.
    pub order: &'static [PhysReg],
    /// The size of a spill slot, in bytes, and up to 8 its alignment.
    pub spill_size: u32,
    /// For a class of tuples, the parts by which one is moved and spilled, which are not tuples. Otherwise none.
    pub members: &'static [SubReg],
}

/// A condition.
#[derive(Clone, Copy, Debug)]
pub struct CondInfo {
    /// Its name in the text form.
    pub name: &'static str,
    /// The predicate register, which an instruction under this condition reads.
    pub predicate: Units,
    /// What an instruction must be to take it: [`Props::PREDICABLE`] or [`Props::MASKABLE`].
    pub needs: Props,
}

impl CondInfo {
    /// Conditions of whole instructions that all test `predicate`, numbered in the order of their `names`.
    pub const fn each_testing<const N: usize>(names: [&'static str; N], predicate: Units) -> [Self; N] {
        let (mut conditions, mut index) = ([Self { name: "", predicate, needs: Props::PREDICABLE }; N], 0);
        while index < N {
            conditions[index].name = names[index];
            index += 1;
        }
        conditions
    }
}

/// The static description of an instruction set.
#[derive(Debug)]
pub struct Isa {
    /// Indexed by [`Opcode`]; starts with [`InstDesc::GENERIC`].
    pub instructions: &'static [InstDesc],
    /// Indexed by [`PhysReg`].
    pub registers: &'static [RegInfo],
    /// Indexed by [`RegClass`].
    pub classes: &'static [ClassInfo],
    /// Indexed by [`SubReg`].
    pub sub_registers: &'static [SubRegInfo],
    /// The condition flags, which [`InstFlags::SETS_FLAGS`] writes. They are one predicate register among any others.
    pub flags: Units,
    /// Indexed by [`Cond`].
    pub conditions: &'static [CondInfo],
}

impl Isa {
    /// The descriptor of `inst`.
    #[inline]
    pub fn desc(&self, inst: &Inst) -> &'static InstDesc {
        &self.instructions[usize::from(inst.opcode.0)]
    }

    /// Whether `inst` has any of `props`.
    #[inline]
    pub fn is(&self, inst: &Inst, props: Props) -> bool {
        self.desc(inst).props.intersects(props)
    }

    /// The description of `register`.
    #[inline]
    pub fn register(&self, register: PhysReg) -> &'static RegInfo {
        &self.registers[usize::from(register.0)]
    }

    /// The description of `class`.
    #[inline]
    pub fn class(&self, class: RegClass) -> &'static ClassInfo {
        &self.classes[usize::from(class.0)]
    }

    /// The units of `register`; none for a virtual one.
    #[inline]
    pub fn units(&self, register: impl Into<Reg>) -> Units {
        self.registers.get(register.into().table_index()).map_or(Units::NONE, |register| register.units)
    }

    /// The description of `cond`; none for [`Cond::ALWAYS`].
    #[inline]
    pub fn condition(&self, cond: Cond) -> Option<&'static CondInfo> {
        self.conditions.get(usize::from(cond.0))
    }

    /// The predicate register of `inst`; no units if it has no condition.
    #[inline]
    pub fn predicate(&self, inst: &Inst) -> Units {
        self.condition(inst.cond).map_or(Units::NONE, |condition| condition.predicate)
    }

    /// The flags and every other predicate register.
    pub fn predicates(&self) -> Units {
        self.conditions.iter().fold(self.flags, |all, condition| all | condition.predicate)
    }

    /// Whether the opcode of `inst` may have the condition `cond`.
    #[inline]
    pub fn can_predicate(&self, inst: &Inst, cond: Cond) -> bool {
        self.condition(cond).is_some_and(|condition| self.is(inst, condition.needs))
    }

    /// The units of the `count` registers from `first` on.
    #[inline]
    pub fn run_units(&self, first: PhysReg, count: u8) -> Units {
        let run = self.registers.iter().skip(first.0.into()).take(count.into());
        run.fold(Units::NONE, |all, register| all | register.units)
    }

    /// Whether `inst` belongs to the run of branches that ends a block.
    #[inline]
    pub fn is_terminator(&self, inst: &Inst) -> bool {
        self.is(inst, Props::BRANCH | Props::RETURN) || inst.opcode == Opcode::UNREACHABLE
    }

    /// Whether `inst` is a call with an edge to a landing pad.
    #[inline]
    pub fn is_invoke(&self, inst: &Inst) -> bool {
        self.desc(inst).props.contains(Props::CALL | Props::BRANCH)
    }

    /// Whether the instruction after `inst` may execute next.
    #[inline]
    pub fn falls_through(&self, inst: &Inst) -> bool {
        !self.is_terminator(inst) || inst.is_predicated() || self.is(inst, Props::CONDITIONAL)
    }

    /// The destination and source of `inst`, if it is a move of physical registers that does nothing else.
    #[inline]
    pub fn as_move(&self, inst: &Inst) -> Option<(PhysReg, PhysReg)> {
        let is_plain = self.is(inst, Props::MOVE) && !inst.is_predicated() && inst.flags.is_empty();
        match inst.operands[..] {
            [Operand::Def(to), Operand::Use(from)] if is_plain => to.as_physical().zip(from.as_physical()),
            _ => None,
        }
    }

    /// Whether `inst` does nothing but compute its definitions, so that it may go when they are unused.
    #[inline]
    pub fn is_removable(&self, inst: &Inst) -> bool {
        !self.is(inst, Props::STORE | Props::SIDE_EFFECT | Props::CALL | Props::BRANCH | Props::RETURN)
            && !inst.flags.intersects(InstFlags::VOLATILE | InstFlags::FRAME)
    }

    /// Whether `inst` computes one whole virtual register from its virtual inputs alone, and so may execute anywhere.
    pub fn is_pure(&self, inst: &Inst) -> bool {
        self.is_removable(inst)
            && inst.opcode != Opcode::PHI
            && (!self.is(inst, Props::LOAD) || inst.flags.contains(InstFlags::INVARIANT))
            && matches!(inst.operands.first(), Some(Operand::Def(result)) if result.part().is_none())
            && inst.defs().count() == 1
            && self.effects(inst) == (Units::NONE, Units::NONE)
    }

    /// The physical registers that `inst` reads, and those that it writes or, if predicated, may write.
    #[inline]
    pub fn effects(&self, inst: &Inst) -> (Units, Units) {
        self.effects_inline(inst)
    }

    #[inline(always)]
    fn effects_inline(&self, inst: &Inst) -> (Units, Units) {
        let desc = self.desc(inst);
        let (mut reads, mut writes) = (desc.implicit_uses, desc.implicit_defs);
        if inst.is_predicated() {
            reads |= self.predicate(inst);
        }
        if inst.flags.contains(InstFlags::SETS_FLAGS) {
            writes |= self.flags;
        }
        for operand in &inst.operands {
            match *operand {
                Operand::Use(register) | Operand::Tied(register, _) => reads |= self.units(register),
                Operand::Def(register) | Operand::EarlyDef(register) => writes |= self.units(register),
                Operand::Uses(set) => reads |= set.units(),
                Operand::Defs(set) => writes |= set.units(),
                Operand::Modified(register, _) => reads |= self.units(register),
                Operand::Run { first, count, is_written: false } => reads |= self.run_units(first, count),
                Operand::Run { first, count, is_written: true } => writes |= self.run_units(first, count),
                _ => {}
            }
        }
        // What a return restores is not seen by a branch that comes before it in its block.
        (reads, if desc.props.contains(Props::RETURN) { Units::NONE } else { writes })
    }

    /// The second of [`Self::effects`] alone, which is quicker.
    #[inline]
    pub fn writes(&self, inst: &Inst) -> Units {
        self.effects_inline(inst).1
    }

    /// Checks that no two results of `inst` share a register, and that no early one shares with an input but its tie.
    pub fn check_overlaps(&self, inst: &Inst) -> Result<(), &'static str> {
        let overlap = |a: Reg, b: Reg| a == b || self.units(a).intersects(self.units(b));
        for (index, &result) in inst.operands.iter().enumerate() {
            let Some(written) = result.defined() else { continue };
            if inst.operands[..index].iter().filter_map(|other| other.defined()).any(|other| overlap(other, written)) {
                return Err("two results share a register");
            }
            let is_overwritten = |input: &Operand| match *input {
                Operand::Use(read) => overlap(read, written),
                Operand::Tied(read, tied_to) => usize::from(tied_to) != index && overlap(read, written),
                Operand::Uses(set) => set.units().intersects(self.units(written)),
                Operand::Modified(read, _) => overlap(read.into(), written),
                Operand::Run { first, count, is_written: false } => {
                    self.run_units(first, count).intersects(self.units(written))
                }
                _ => false,
            };
            if matches!(result, Operand::EarlyDef(_)) && inst.operands.iter().any(is_overwritten) {
                return Err("an early definition is also an input");
            }
        }
        Ok(())
    }

    /// Whether `inst` reads the flags, and whether it writes them or may. It is quicker than [`Self::effects`].
    #[inline]
    pub fn flag_effects(&self, inst: &Inst) -> (bool, bool) {
        let desc = self.desc(inst);
        let (mut reads, mut writes) = (desc.implicit_uses, desc.implicit_defs);
        // Only a set names the flags, and sets trail.
        if let Some(Operand::Uses(_) | Operand::Defs(_) | Operand::Tied(..)) = inst.operands.last() {
            (reads, writes) = self.effects(inst);
        }
        let sets = inst.flags.contains(InstFlags::SETS_FLAGS) | writes.intersects(self.flags);
        ((reads | self.predicate(inst)).intersects(self.flags), sets)
    }

    /// Whether the flags are live before `inst`, given whether they are after it.
    #[inline]
    pub fn needs_flags(&self, inst: &Inst, are_live_after: bool) -> bool {
        let (reads, writes) = self.flag_effects(inst);
        reads | (are_live_after & (!writes | inst.is_predicated()))
    }

    /// The physical registers that are live before `inst`, given those live after it.
    #[inline]
    pub fn live_before(&self, inst: &Inst, live_after: Units) -> Units {
        let (reads, writes) = self.effects(inst);
        if inst.is_predicated() { live_after | reads } else { (live_after - writes) | reads }
    }
}
