//! Places literals in pools, in one walk over the code.
//!
//! The literals that have been asked for gather in a pending pool. It is placed at the last gap in the code that keeps
//! its loads short, or, if no gap comes before a load would lose sight of it or small code would lose many short loads,
//! behind a branch. A literal in an earlier pool is used again while it is in reach.

use rustc_hash::FxHashMap;
use tinsmith_mir::{Block, Inst, InstFlags, MachineFunction, Opcode, Operand, SizeMode};

use crate::isa::{ISA, Mode, op};
use crate::size::{self, is_literal_load, it_block_length, wants_short_form};

/// How far `ldr.w` is sure to reach in either direction, whatever its alignment.
const LONG_REACH: u32 = 4084;
/// The same for `vldr`, and forward for the short `ldr`.
const SHORT_REACH: u32 = 1012;
/// A branch round a pool, and the pool's padding.
const DETOUR_BYTES: u32 = 6;
/// How many loads must stay short to pay for that, and for the later ones that then reach backwards.
const FEWEST_SHORT_LOADS: usize = 8;
/// The size at which a pool is closed, so that a `vldr` still reaches its end.
const MAX_POOL_BYTES: u32 = 900;

/// The opcode of its words, and one or two values.
type Literal = (Opcode, Operand, Option<Operand>);

/// A place in the code, measured two ways.
#[derive(Clone, Copy, Default)]
struct Position {
    /// If every instruction took its longest form.
    longest: u32,
    /// If branches and loads were short.
    likely: u32,
}

impl Position {
    fn after(self, function: &MachineFunction, mode: Mode, inst: &Inst) -> Self {
        let is_short = mode != Mode::A32 && (inst.opcode == op::B || wants_short_form(inst));
        let likely = if is_short { 2 } else { size::of(function, inst) };
        Self { longest: self.longest + size::longest(function, mode, inst), likely: self.likely + likely }
    }
}

struct Pending {
    block: Block,
    /// The last `longest` position at which the pool may start.
    deadline: u32,
    /// For each load that could be short, the last `likely` position at which the pool may start for that.
    short_deadlines: Vec<u32>,
}

struct Placer {
    mode: Mode,
    here: Position,
    /// The `likely` position at which the code next has a gap, if short loads are worth a branch before that.
    next_gap: Option<u32>,
    pending: Option<Pending>,
    /// The latest pool of each literal, and its offset there.
    homes: FxHashMap<Literal, (Block, u32)>,
    /// The `longest` position of each pool that has been placed.
    starts: FxHashMap<Block, u32>,
}

pub fn place(function: &mut MachineFunction, mode: Mode) {
    if !function.insts().any(is_literal_load) {
        return;
    }
    let blocks = std::mem::take(&mut function.layout);
    let mut placer = Placer {
        mode,
        here: Position::default(),
        next_gap: None,
        pending: None,
        homes: FxHashMap::default(),
        starts: FxHashMap::default(),
    };
    let mut runs =
        blocks.split_inclusive(|&block| ends_in_gap(function, block)).collect::<Vec<_>>().into_iter().peekable();
    while let Some(run) = runs.next() {
        if mode == Mode::Thumb2 && function.size_mode != SizeMode::Speed {
            placer.next_gap = Some(placer.end_of(function, run).likely);
        }
        run.iter().for_each(|&block| placer.walk(function, block));
        if runs.peek().is_none_or(|next| placer.would_lose_by_waiting(function, next)) {
            placer.flush(function);
        }
    }
}

fn ends_in_gap(function: &MachineFunction, block: Block) -> bool {
    function[block].insts.last().is_some_and(|last| !ISA.falls_through(last))
}

fn pool_bytes(function: &MachineFunction, pool: Block) -> u32 {
    4 * function[pool].insts.len() as u32
}

impl Placer {
    /// Where `run` ends, if it starts here.
    fn end_of(&self, function: &MachineFunction, run: &[Block]) -> Position {
        let insts = run.iter().flat_map(|&block| &function[block].insts);
        insts.fold(self.here, |position, inst| position.after(function, self.mode, inst))
    }

    /// Whether a pool that is not placed before `end` would cost more bytes in long loads than a branch round it.
    /// If not, the loads that cannot reach the next gap are given up.
    fn pays_for_detour(&mut self, end: Position) -> bool {
        let (Some(pending), Some(gap)) = (&mut self.pending, self.next_gap) else { return false };
        let deadlines = &mut pending.short_deadlines;
        if deadlines.first().is_none_or(|&first| end.likely + DETOUR_BYTES <= first || gap <= first) {
            return false;
        }
        let pays = deadlines.iter().filter(|&&deadline| deadline < gap).count() >= FEWEST_SHORT_LOADS;
        deadlines.retain(|&deadline| deadline >= gap);
        pays
    }

    /// Whether the pending pool would be too far away, for a load or for its short form, after `run`.
    fn would_lose_by_waiting(&self, function: &MachineFunction, run: &[Block]) -> bool {
        let Some(pending) = &self.pending else { return false };
        let end = self.end_of(function, run);
        end.longest + DETOUR_BYTES > pending.deadline
            || run.last().is_some_and(|&last| function[last].insts.last().is_some_and(|it| it.opcode == op::FALL))
            || pending.short_deadlines.iter().any(|deadline| (self.here.likely..end.likely).contains(deadline))
    }

    /// Adds `block` to the layout, cut wherever the pending pool can wait no longer.
    fn walk(&mut self, function: &mut MachineFunction, mut block: Block) {
        let mut insts = std::mem::take(&mut function[block].insts);
        let (mut cuts, mut index) = (Vec::new(), 0);
        function.layout.push(block);
        while index < insts.len() {
            let bundled = insts[index + 1..].iter().take_while(|next| next.flags.contains(InstFlags::BUNDLED)).count();
            let group = index..index + 1 + it_block_length(&insts[index]).max(bundled);
            let end =
                insts[group.clone()].iter().fold(self.here, |position, inst| position.after(function, self.mode, inst));
            if self.pays_for_detour(end)
                || self.pending.as_ref().is_some_and(|pending| {
                    end.longest + DETOUR_BYTES > pending.deadline
                        || pool_bytes(function, pending.block) > MAX_POOL_BYTES
                        || insts[index].opcode == op::FALL
                })
            {
                let rest = function.new_block(function[block].frequency);
                self.here = self.here.after(function, self.mode, &Inst::new(op::B, &[]));
                self.flush(function);
                function.layout.push(rest);
                cuts.push((index, std::mem::replace(&mut block, rest), rest));
                continue;
            }
            index = group.end;
            if insts[group.clone()].iter().any(is_literal_load) {
                insts[group]
                    .iter_mut()
                    .filter(|inst| is_literal_load(inst))
                    .for_each(|inst| self.load(function, inst, end));
            }
            self.here = end;
        }
        let mut jump = None;
        for (index, before, rest) in cuts.into_iter().rev() {
            function[rest].insts =
                insts.drain(index..).chain(jump.replace(Inst::new(op::B, &[Operand::Block(rest)]))).collect();
            block = before;
        }
        insts.extend(jump);
        function[block].insts = insts;
    }

    /// Turns a constant, which lies between here and `end`, into a load from a pool.
    fn load(&mut self, function: &mut MachineFunction, inst: &mut Inst, end: Position) {
        let word = match inst.opcode {
            op::SB_OFFSET => op::WORD_SB,
            op::TLS_OFFSET => op::WORD_TLS,
            op::RELATIVE => op::WORD_RELATIVE,
            _ => op::WORD,
        };
        let literal =
            (word, inst.operands[1], matches!(inst.opcode, op::CONST_D | op::RELATIVE).then(|| inst.operands[2]));
        let (opcode, reach) = match inst.opcode {
            op::CONST_S => (op::VLDR_POOL_S, SHORT_REACH),
            op::CONST_D => (op::VLDR_POOL_D, SHORT_REACH),
            _ if self.mode == Mode::Thumb1 => (op::LDR_POOL_N, SHORT_REACH),
            _ => (op::LDR_POOL, LONG_REACH),
        };
        let in_reach = |&(pool, offset): &(Block, u32)| {
            self.starts.get(&pool).is_none_or(|start| opcode != op::LDR_POOL_N && end.longest <= start + offset + reach)
        };
        let (pool, offset) =
            self.homes.get(&literal).copied().filter(in_reach).unwrap_or_else(|| self.add(function, literal));
        if let Some(pending) = self.pending.as_mut().filter(|pending| pending.block == pool) {
            pending.deadline = pending.deadline.min(self.here.longest + reach - offset);
            if self.mode == Mode::Thumb2 && wants_short_form(inst) {
                pending.short_deadlines.push(self.here.likely + SHORT_REACH - offset);
            }
        }
        inst.opcode = opcode;
        inst.operands.truncate(1);
        inst.operands.extend([Operand::Block(pool), Operand::Imm(offset as i32)]);
    }

    fn add(&mut self, function: &mut MachineFunction, literal: Literal) -> (Block, u32) {
        let new_pool = || Pending { block: function.new_block(0.0), deadline: u32::MAX, short_deadlines: Vec::new() };
        let pool = self.pending.get_or_insert_with(new_pool).block;
        let home = (pool, pool_bytes(function, pool));
        let (word, first, second) = literal;
        match second {
            Some(place) if word == op::WORD_RELATIVE => function[pool].insts.push(Inst::new(word, &[first, place])),
            _ => function[pool].insts.extend([first].into_iter().chain(second).map(|value| Inst::new(word, &[value]))),
        }
        self.homes.insert(literal, home);
        home
    }

    fn flush(&mut self, function: &mut MachineFunction) {
        let Some(Pending { block, .. }) = self.pending.take() else { return };
        function.layout.push(block);
        self.starts.insert(block, self.here.longest + 2);
        self.here.longest += 2 + pool_bytes(function, block);
        self.here.likely += 2 + pool_bytes(function, block);
    }
}
