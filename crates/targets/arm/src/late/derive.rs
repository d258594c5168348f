//! Makes a constant or an address from another, where that is shorter than building or loading it.
//!
//! The addresses of a device's registers lie close together, and so do the states of a parser and neighbouring variables.
//! The other value is in a register already, or else in a literal that the function has anyway.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_codegen::MachineUnit;
use tinsmith_ir::GlobalId;
use tinsmith_mir::Operand::{Def, Imm, Symbol, Use};
use tinsmith_mir::{Block, FlagsLiveness, Inst, MachineFunction, PhysReg, SizeMode, SymbolTarget};

use crate::isa::{self, ISA, Mode, op, reg};
use crate::select::add_immediate;
use crate::{Features, Subtarget};

/// How many instructions earlier a literal may have been loaded, and still be likely to be in reach.
const LITERAL_REACH: usize = 200;

/// A number, or the address of an anchor plus a number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Value {
    anchor: Option<GlobalId>,
    number: i32,
}

type Held = SmallVec<[(PhysReg, Value); 4]>;

struct Deriver<'a> {
    subtarget: Subtarget,
    anchor_of: &'a dyn Fn(GlobalId) -> Option<(GlobalId, u16)>,
    /// How many instructions make each value.
    counts: FxHashMap<Value, u32>,
    /// The latest load of each literal, and its position.
    literals: BTreeMap<Value, (Inst, usize)>,
    position: usize,
}

/// Runs the pass, and returns how many constants it derived.
pub fn derive_constants(unit: &mut MachineUnit<'_>) -> usize {
    let (subtarget, anchor_of) = (Subtarget::of(&unit.function), &unit.anchors());
    let mut deriver =
        Deriver { subtarget, anchor_of, counts: FxHashMap::default(), literals: BTreeMap::new(), position: 0 };
    let function = &mut unit.function;
    for inst in function.insts() {
        if let Some((_, value)) = deriver.made_by(function, inst).filter(|&(_, value)| !is_byte(value)) {
            *deriver.counts.entry(value).or_default() += 1;
        }
    }
    if deriver.counts.is_empty() {
        return 0;
    }
    let (flags, cfg) = (FlagsLiveness::of(function, &mut unit.analyses), unit.analyses.cfg(function));
    let (mut on_entry, mut derived) = (FxHashMap::<Block, Held>::default(), 0);
    for index in 0..function.layout.len() {
        let block = function.layout[index];
        let mut held = on_entry.remove(&block).unwrap_or_default();
        derived += deriver.derive_in(function, block, &mut held, !flags.live_out(function, block).is_empty());
        let branches = function.terminators(block).iter().filter(|inst| inst.opcode == op::B);
        for next in branches.filter_map(|branch| branch.operands[0].block()) {
            if cfg.predecessors(next).len() == 1 && function[next].address_taken.is_none() {
                let implied = function.target.implied_constant(&function[block].insts, next);
                let implied = implied.and_then(|it| deriver.made_by(function, &it));
                if !held.is_empty() || implied.is_some() {
                    on_entry.insert(next, held.iter().copied().chain(implied).collect());
                }
            }
        }
    }
    derived
}

fn is_byte(value: Value) -> bool {
    value.anchor.is_none() && (0..256).contains(&value.number)
}

impl Deriver<'_> {
    #[inline(always)]
    fn made_by(&self, function: &MachineFunction, inst: &Inst) -> Option<(PhysReg, Value)> {
        let (to, value) = match (inst.opcode, &inst.operands[..]) {
            (op::CONST | op::MOV_I, &[Def(to), Imm(number)]) => (to, Value { anchor: None, number }),
            (op::ADDRESS, &[Def(to), Symbol(symbol)]) => {
                let symbol = function.symbols()[symbol];
                let SymbolTarget::Global(global) = symbol.target else { return None };
                let (anchor, distance) = (self.anchor_of)(global).unwrap_or((global, 0));
                (to, Value { anchor: Some(anchor), number: (symbol.offset as i32).wrapping_add(distance.into()) })
            }
            _ => return None,
        };
        Some((to.as_physical()?, value)).filter(|_| !inst.is_predicated() && inst.flags.is_empty())
    }

    fn derive_in(
        &mut self,
        function: &mut MachineFunction,
        block: Block,
        held: &mut Held,
        flags_live_out: bool,
    ) -> usize {
        let (mut derived, mut loads) = (0, Vec::new());
        for index in 0..function[block].insts.len() {
            let (inst, later) = function[block].insts[index..].split_first().expect("the index is in the block");
            let (made, written) =
                (self.made_by(function, inst), if held.is_empty() { reg::FLAGS } else { ISA.writes(inst) });
            if let Some((to, value)) = made.filter(|&(_, value)| !is_byte(value)) {
                let (are_flags_free, origin) = (!super::flags::are_needed(later, flags_live_out), inst.origin);
                let (bytes, is_literal) = self.cost(value, are_flags_free);
                let steps = held.iter().filter_map(|&(from, known)| self.step(to, value, from, known, are_flags_free));
                if let Some((step, _)) = steps.min_by_key(|&(_, size)| size).filter(|&(_, size)| size < bytes) {
                    function[block].insts[index] = step.at(origin);
                    derived += 1;
                } else if is_literal && function.size_mode != SizeMode::Speed {
                    match self.near_literal(to, value).filter(|_| are_flags_free && self.counts[&value] == 1) {
                        Some((load, step)) => {
                            function[block].insts[index] = step.at(origin);
                            loads.push((index, load.at(origin)));
                        }
                        None => drop(self.literals.insert(value, (inst.clone(), self.position))),
                    }
                }
            }
            held.retain(|&mut (register, _)| !written.intersects(reg::units(register)));
            held.extend(made);
            self.position += 1;
        }
        derived += loads.len();
        if !loads.is_empty() {
            let (old, mut loads) = (std::mem::take(&mut function[block].insts), loads.into_iter().peekable());
            for (index, inst) in old.into_iter().enumerate() {
                function[block]
                    .insts
                    .extend(loads.next_if(|load| load.0 == index).map(|load| load.1).into_iter().chain([inst]));
            }
        }
        derived
    }

    /// The bytes that `value` takes as it is, and whether it is a literal. One that others load too stays in any case.
    fn cost(&self, value: Value, are_flags_free: bool) -> (u32, bool) {
        let is_built = match self.subtarget.mode() {
            _ if value.anchor.is_some() => false,
            Mode::Thumb1 if are_flags_free && super::pseudos::is_short_constant(value.number) => true,
            _ => super::pseudos::one_move(self.subtarget, value.number).is_some(),
        };
        match (is_built, self.counts[&value]) {
            (true, _) => (4, false),
            (false, _) if self.subtarget.has(Features::EXECUTE_ONLY) => (8, false),
            (false, 1) => (6, true),
            (false, _) => (3, true),
        }
    }

    /// One instruction that makes `value` from the `known` one in `from`, and its size.
    fn step(
        &self,
        to: PhysReg,
        value: Value,
        from: PhysReg,
        known: Value,
        are_flags_free: bool,
    ) -> Option<(Inst, u32)> {
        if value.anchor != known.anchor {
            return None;
        }
        let (wanted, had) = (value.number, known.number);
        let with = |opcode, amount: u32| Inst::new(opcode, &[Def(to.into()), Use(from.into()), Imm(amount as i32)]);
        let up = wanted.trailing_zeros().wrapping_sub(had.trailing_zeros());
        let down = wanted.leading_zeros().wrapping_sub(had.leading_zeros());
        let other = match () {
            _ if wanted == had => Some(Inst::new(op::MOV_R, &[Def(to.into()), Use(from.into())])),
            _ if value.anchor.is_some() => None,
            _ if wanted == !had => Some(Inst::new(op::MVN_R, &[Def(to.into()), Use(from.into())])),
            _ if wanted == had.wrapping_neg() => Some(with(op::RSB_RI, 0)),
            _ if had.checked_shl(up) == Some(wanted) => Some(with(op::LSL_RI, up)),
            _ if (had as u32).checked_shr(down) == Some(wanted as u32) => Some(with(op::LSR_RI, down)),
            _ => None,
        };
        let sized = |mut inst: Inst| match self.subtarget.mode() {
            // A move is narrowed later, in a way that suits the architecture.
            Mode::Thumb1 if inst.opcode == op::MOV_R => Some((inst, 2)),
            Mode::Thumb1 => isa::narrow(&mut inst, are_flags_free).then_some((inst, 2)),
            Mode::Thumb2 if isa::narrow(&mut inst.clone(), are_flags_free) => Some((inst, 2)),
            _ => isa::check(&inst, self.subtarget).is_ok().then_some((inst, 4)),
        };
        let sum = add_immediate(to.into(), from.into(), wanted.wrapping_sub(had));
        other.into_iter().chain(sum).filter_map(sized).min_by_key(|&(_, size)| size)
    }

    /// A load into `to` of a literal that was loaded shortly before, and a short instruction that makes `value` of it.
    fn near_literal(&self, to: PhysReg, value: Value) -> Option<(Inst, Inst)> {
        let at = |number| Value { number, ..value };
        let near = self.literals.range(at(value.number.saturating_sub(255))..=at(value.number.saturating_add(255)));
        near.filter(|(_, (_, position))| self.position - position < LITERAL_REACH).find_map(|(&known, (load, _))| {
            let (step, 2) = self.step(to, value, to, known, true)? else { return None };
            Some((Inst::new(load.opcode, &[Def(to.into()), load.operands[1]]), step))
        })
    }
}
