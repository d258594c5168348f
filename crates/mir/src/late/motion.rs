//! Moves instructions up within their block after allocation, giving a result another register where its own is in the way.
//!
//! The block is a correct program after every step, and a result only ever takes a register that is free from where it is
//! made to its last use. So nothing that is built on this can cause a spill.

use std::ops::Range;

use crate::trail::Rename;
use crate::{
    Block, Inst, InstFlags, Isa, LatencyClass, MachineFunction, MachineTarget, Operand, PhysLiveness, PhysReg, Props,
    SizeMode, Units,
};

/// How far an instruction moves, and how long a life is followed to rename it.
pub const WINDOW: usize = 24;
/// A block that runs this often in each call pays for saving more registers.
const HOT: f32 = 6.0;

/// What is known about one instruction.
#[derive(Clone, Copy)]
pub struct Note {
    /// The registers that it reads.
    pub reads: Units,
    /// Those that it writes.
    pub writes: Units,
    /// Those that are live after it.
    pub live: Units,
    /// Its timing.
    pub class: LatencyClass,
    /// Whether nothing moves across it.
    pub is_barrier: bool,
    /// Whether it stays where it is.
    pub is_fixed: bool,
    /// A number of the pass's own, which moves with the instruction.
    pub priority: u32,
}

/// A block whose instructions are being moved.
pub struct Motion<'a> {
    /// The instructions.
    pub insts: &'a mut Vec<Inst>,
    /// One for each of them.
    pub notes: &'a mut Vec<Note>,
    isa: &'static Isa,
    target: &'a dyn MachineTarget,
    /// The registers that a result may be given.
    usable: Units,
    keeps_size: bool,
    renames: &'a mut Vec<Rename>,
}

/// Runs `edit` on each block of `function` that `is_wanted`, and returns the sum of its results.
pub fn edit_blocks(
    function: &mut MachineFunction,
    liveness: impl FnOnce(&MachineFunction) -> std::rc::Rc<PhysLiveness>,
    is_wanted: impl Fn(&MachineFunction, Block) -> bool,
    mut edit: impl FnMut(&mut Motion<'_>) -> usize,
) -> usize {
    let blocks: Vec<Block> = function.layout.iter().copied().filter(|&block| is_wanted(function, block)).collect();
    if blocks.is_empty() {
        return 0;
    }
    let (isa, target, liveness) = (function.isa, function.target.clone(), liveness(function));
    let (reserved, saved) = (target.reserved(function), target.callee_saved(function));
    let (pinned, keeps_size) = (reserved | isa.predicates(), function.size_mode != SizeMode::Speed);
    let written = std::cell::OnceCell::new();
    let (mut notes, mut renames, mut total) = (Vec::new(), Vec::new(), 0);
    for block in blocks {
        let (mut live, mut touched) = (liveness.live_out(function, block), Units::NONE);
        notes.clear();
        notes.extend(function[block].insts.iter().rev().map(|inst| {
            let (reads, writes) = isa.effects(inst);
            let is_barrier = isa
                .is(inst, Props::SIDE_EFFECT | Props::CALL | Props::BRANCH | Props::RETURN | Props::META)
                || inst.flags.intersects(InstFlags::FRAME | InstFlags::BUNDLED);
            let is_fixed =
                is_barrier || inst.is_predicated() || writes.intersects(pinned) || reads.intersects(isa.flags);
            let note =
                Note { reads, writes, live, class: target.latency_class(inst), is_barrier, is_fixed, priority: 0 };
            (live, touched) = (note.live_before(inst), touched | reads | writes);
            note
        }));
        notes.reverse();
        // A block that needs no saved register may yet run without a frame.
        let unsaved = match function[block].frequency {
            HOT.. if !keeps_size => Units::NONE,
            _ if !touched.intersects(saved) => saved,
            _ => {
                saved - *written.get_or_init(|| function.insts().fold(Units::NONE, |all, inst| all | isa.writes(inst)))
            }
        };
        let (insts, usable) = (&mut function[block].insts, Units::ALL - pinned - unsaved);
        total += edit(&mut Motion {
            insts,
            notes: &mut notes,
            isa,
            target: &*target,
            usable,
            keeps_size,
            renames: &mut renames,
        });
    }
    if let Some(trail) = function.trail.as_mut().filter(|_| !renames.is_empty()) {
        trail.follow(&renames);
    }
    total
}

impl Note {
    fn live_before(&self, inst: &Inst) -> Units {
        if inst.is_predicated() { self.live | self.reads } else { (self.live - self.writes) | self.reads }
    }
}

impl Motion<'_> {
    /// The registers that are live before the instruction at `index`.
    pub fn live_before(&self, index: usize) -> Units {
        self.notes[index].live_before(&self.insts[index])
    }

    /// Whether an instruction can be put before the one at `index`. Where the flags are live, it would lose its short form, or
    /// part those that share a condition.
    pub fn can_insert(&self, index: usize) -> bool {
        let shares_condition = self.insts[index].is_predicated() && index > 0 && self.insts[index - 1].is_predicated();
        !shares_condition && !self.live_before(index).intersects(self.isa.flags)
    }

    /// Moves the instruction at `from` up to `to`, if that can be done.
    pub fn hoist(&mut self, from: usize, to: usize) -> bool {
        let Some(is_in_the_way) = self.obstacles(from, to) else { return false };
        let result = self.sole_result(from).filter(|_| is_in_the_way);
        let renamed = result.and_then(|old| {
            let (life, free) = self.free_registers(from, to)?;
            let order = self.isa.class(self.isa.register(old).class).order;
            let mut candidates = order.iter().filter(|&&new| free.contains(self.isa.units(new))).take(3);
            candidates.find_map(|&new| self.rename(life.clone(), old, new))
        });
        if is_in_the_way && renamed.is_none() {
            return false;
        }
        self.rotate(from, to);
        true
    }

    /// As [`Self::hoist`], but the result must end up in `register`.
    pub fn hoist_into(&mut self, from: usize, to: usize, register: PhysReg) -> bool {
        let (Some(is_in_the_way), Some(old)) = (self.obstacles(from, to), self.sole_result(from)) else { return false };
        let is_done = match self.free_registers(from, to) {
            _ if old == register => !is_in_the_way,
            Some((life, free)) => free.contains(self.isa.units(register)) && self.rename(life, old, register).is_some(),
            None => false,
        };
        is_done.then(|| self.rotate(from, to)).is_some()
    }

    /// Whether what `from` writes is in the way of moving it to `to`; `None` if anything else is.
    pub fn obstacles(&self, from: usize, to: usize) -> Option<bool> {
        let (note, mut touched) = (&self.notes[from], Units::NONE);
        let is_access = self.isa.is(&self.insts[from], Props::LOAD | Props::STORE);
        for (passed, other) in self.notes.iter().enumerate().take(from).skip(to).rev() {
            if other.is_barrier || other.writes.intersects(note.reads) || (is_access && self.must_follow(from, passed))
            {
                return None;
            }
            touched |= other.reads | other.writes;
        }
        (!note.is_fixed).then_some(touched.intersects(note.writes))
    }

    /// Whether memory keeps the instruction at `later` behind that at `earlier`, if nothing between them changes its inputs.
    pub fn must_follow(&self, later: usize, earlier: usize) -> bool {
        let (access, other) = (&self.insts[later], &self.insts[earlier]);
        let are_apart = || {
            let [(base, own), (other_base, others)] =
                [self.target.fixed_address(access)?, self.target.fixed_address(other)?];
            let is_plain = !(access.flags | other.flags).contains(InstFlags::VOLATILE);
            Some(is_plain && base == other_base && (own.end <= others.start || others.end <= own.start))
        };
        self.isa.has_memory_dependence(access, other) && are_apart() != Some(true)
    }

    fn sole_result(&self, index: usize) -> Option<PhysReg> {
        let [Operand::Def(result), rest @ ..] = &self.insts[index].operands[..] else { return None };
        let is_alone = self.notes[index].writes == self.isa.units(*result)
            && !rest.iter().any(|it| matches!(it, Operand::Tied(..)));
        result.as_physical().filter(|_| is_alone)
    }

    /// The instructions from `from` to the last use of its result, and the registers that could hold that if it moved to `to`.
    pub fn free_registers(&self, from: usize, to: usize) -> Option<(Range<usize>, Units)> {
        let result = self.notes[from].writes;
        let is_last = |&index: &usize| {
            !self.notes[index].live.intersects(result) || (index > from && self.notes[index].writes.intersects(result))
        };
        let last = (from..self.notes.len()).take(WINDOW).find(is_last)?;
        // An input that dies in the instruction is free for its result, and so is a result of the last user.
        let between = (to..last).filter(|&index| index != from).map(|index| &self.notes[index]);
        let taken = between.fold(Units::NONE, |all, note| all | note.reads | note.writes | note.live);
        let is_early = self.insts[last].operands.iter().any(|operand| matches!(operand, Operand::EarlyDef(_)));
        let by_last = if is_early { self.notes[last].writes } else { Units::NONE } | self.notes[from].live;
        Some((from..last + 1, self.usable - taken - by_last))
    }

    /// Gives the value that the first of `life` makes the register `new`, if each of its users can take that.
    fn rename(&mut self, life: Range<usize>, old: PhysReg, new: PhysReg) -> Option<()> {
        let (isa, [old_units, new_units]) = (self.isa, [old, new].map(|register| self.isa.units(register)));
        let renamed = |index: usize| {
            let (original, is_first) = (&self.insts[index], index == life.start);
            let (mut inst, allowed) = (original.clone(), isa.desc(original).allowed);
            let wanted = if is_first { Operand::write(old) } else { Operand::read(old) };
            for (position, operand) in inst.operands.iter_mut().enumerate().filter(|(_, it)| **it == wanted) {
                allowed.get(position).is_none_or(|allowed| allowed.contains(new_units)).then_some(())?;
                *operand.reg_mut()? = new.into();
            }
            let (reads, writes) = isa.effects(&inst);
            // A conditional result may leave the old value where it was.
            let is_left =
                !is_first && (reads.intersects(old_units) || (inst.is_predicated() && writes.intersects(old_units)));
            let grows = self.keeps_size && self.target.likely_size(&inst) > self.target.likely_size(original);
            let is_valid =
                !self.notes[index].is_barrier && !isa.is(&inst, Props::PAIRED) && self.target.check(&inst).is_ok();
            (is_valid && !is_left && !grows).then_some((index, inst, reads, writes))
        };
        let users = life.clone().filter(|&index| index == life.start || self.notes[index].reads.intersects(old_units));
        let last = life.end - 1;
        // What only overwrites a part of the register does not end the life of the rest.
        let ends_whole = last == life.start
            || !self.notes[last].live.intersects(old_units)
            || (self.notes[last].writes.contains(old_units) && !self.insts[last].is_predicated());
        let changed: smallvec::SmallVec<[_; 3]> = ends_whole.then(|| users.map(renamed).collect::<Option<_>>())??;
        for (index, inst, reads, writes) in changed {
            (self.insts[index], self.notes[index].reads, self.notes[index].writes) = (inst, reads, writes);
        }
        self.renames.push(Rename {
            from: old,
            to: new,
            first: self.insts[life.start].origin,
            last: self.insts[last].origin,
        });
        self.update_liveness(life);
        Some(())
    }

    fn rotate(&mut self, from: usize, to: usize) {
        let live = self.notes[from].live;
        self.insts[to..=from].rotate_right(1);
        self.notes[to..=from].rotate_right(1);
        self.notes[from].live = live;
        self.update_liveness(to..from + 1);
    }

    /// Works back from what is live after the last of `range`.
    fn update_liveness(&mut self, range: Range<usize>) {
        for index in (range.start + 1..range.end).rev() {
            self.notes[index - 1].live = self.live_before(index);
        }
    }
}
