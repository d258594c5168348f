//! Reads functions as one string, in which equal instructions, or equal bundles of them, are equal numbers.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Linking, Outlining};
use crate::{Block, Cond, Inst, InstFlags, MachineFunction, Opcode, Operand, PhysLiveness, Props, Symbol, SymbolData};
use crate::{SizeMode, Units};

/// The bytes that must be saved for each further branch that a call of a function executes.
fn bytes_per_branch(mode: SizeMode) -> f32 {
    if mode == SizeMode::Smallest { 0.25 } else { 0.5 }
}

/// What a run that ends with a token becomes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// A call of a function that returns.
    Plain,
    /// A call of a function that goes on to the callee: by this `jump`, or by lying before the function `callee`.
    Call { jump: Option<Jump>, callee: Option<u32> },
    /// A jump.
    Return,
}

/// What it takes to go to a callee without a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Jump {
    pub bytes: u8,
    pub insts: u8,
}

pub struct Token {
    /// None for what cannot be moved.
    pub number: Option<u32>,
    function: u32,
    block: Block,
    pub insts: Range<u32>,
    pub size: u32,
    pub overhead: u32,
    pub ending: Ending,
    /// Whether every predicate register is dead here.
    pub may_start: bool,
    /// Whether nothing that a linker may destroy is needed here.
    pub may_cross_sections: bool,
    /// Whether the return address is needed after it.
    pub needs_link: bool,
    /// Whether it can move only along with a return.
    pub is_epilogue: bool,
    /// Whether it names a symbol that a linker should be able to drop.
    pub keeps_much: bool,
    /// What a further branch here is worth, in bytes.
    pub branch_price: f32,
}

impl Token {
    /// The index of its function, and its block.
    pub fn place(&self) -> (usize, Block) {
        (self.function as usize, self.block)
    }
}

/// An element of what a bundle does, in terms that all functions share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum KeyPart {
    /// The start of an instruction, and whether it sets the flags.
    Inst(Opcode, Cond, bool),
    Operand(Operand),
}

/// The tokens of all blocks. Each block ends with one that no run passes.
pub fn list(functions: &[&mut MachineFunction], hooks: Outlining, linking: &dyn Linking) -> Vec<Token> {
    let (mut numbers, mut symbols) = (FxHashMap::<Box<[KeyPart]>, u32>::default(), FxHashMap::default());
    let length = |function: &MachineFunction| function.layout.iter().map(|&it| function[it].insts.len()).sum::<usize>();
    let (mut tokens, mut key) = (Vec::with_capacity(functions.iter().map(|it| length(it)).sum()), Vec::new());
    for (index, function) in (0..).zip(functions) {
        let (isa, liveness) = (function.isa, PhysLiveness::compute(function));
        let predicates = isa.predicates();
        for &block in &function.layout {
            let (insts, first) = (&function[block].insts, tokens.len());
            let (mut live, mut end) = (liveness.live_out(function, block), insts.len());
            for bundle in insts.chunk_by(|_, next| next.flags.contains(InstFlags::BUNDLED)).rev() {
                let (after, mut touched) = (live, Units::NONE);
                for inst in bundle.iter().rev() {
                    let (reads, writes) = isa.effects(inst);
                    live = (if inst.is_predicated() { live } else { live - writes }) | reads;
                    touched |= reads | writes;
                }
                let feeds_branch =
                    insts.get(end).is_some_and(|next| (hooks.will_fuse)(function, &insts[end - 1], next));
                let ending = ending_of(function, bundle, hooks, linking).filter(|_| !feeds_branch);
                let overhead = bundle.iter().map(hooks.overhead).sum::<Option<u32>>();
                let number = ending.and(overhead).map(|_| {
                    key.clear();
                    bundle.iter().for_each(|inst| extend_key(&mut key, function, inst, &mut symbols));
                    numbers.get(&key[..]).copied().unwrap_or_else(|| {
                        let next = numbers.len() as u32;
                        numbers.insert(key[..].into(), next);
                        next
                    })
                });
                let is_frame = bundle.iter().any(|inst| inst.flags.contains(InstFlags::FRAME));
                tokens.push(Token {
                    number,
                    function: index,
                    block,
                    insts: (end - bundle.len()) as u32..end as u32,
                    size: bundle.iter().map(|inst| function.target.likely_size(inst)).sum(),
                    overhead: overhead.unwrap_or(0),
                    ending: ending.unwrap_or(Ending::Plain),
                    may_start: !live.intersects(predicates),
                    may_cross_sections: !live.intersects(hooks.scratch),
                    needs_link: after.intersects(hooks.link),
                    is_epilogue: is_frame || (ending == Some(Ending::Plain) && touched.intersects(hooks.link)),
                    keeps_much: bundle.iter().any(|inst| keeps_much(function, inst, linking)),
                    branch_price: function[block].frequency * bytes_per_branch(function.size_mode),
                });
                end -= bundle.len();
            }
            tokens[first..].reverse();
            if let Some(last) = tokens[first..].last_mut().filter(|last| last.ending != Ending::Return) {
                last.number = None;
            }
        }
    }
    tokens
}

/// How a run can end with `bundle`, if that can move at all.
fn ending_of(function: &MachineFunction, bundle: &[Inst], hooks: Outlining, linking: &dyn Linking) -> Option<Ending> {
    let isa = function.isa;
    let is_fixed = |inst: &Inst| {
        inst.opcode.0 < Opcode::FIRST_TARGET
            || inst.flags.contains(InstFlags::UNIQUE)
            || isa.is(inst, Props::BRANCH | Props::META)
            || inst.operands.iter().any(|operand| match *operand {
                Operand::Symbol(symbol) => {
                    isa.is(inst, Props::CALL) && !linking.may_jump_to(function.symbols()[symbol].target)
                }
                _ => matches!(operand, Operand::Block(_) | Operand::Table(_) | Operand::Slot(_)),
            })
    };
    match bundle {
        _ if bundle.iter().any(is_fixed) => None,
        _ if !bundle.iter().any(|inst| isa.is(inst, Props::CALL | Props::RETURN)) => Some(Ending::Plain),
        [only] if only.is_predicated() => None,
        [only] if isa.is(only, Props::RETURN) => {
            (hooks.as_jump)(&(hooks.call)(Symbol::from_u32(0))).filter(|jump| jump.len() == 1).map(|_| Ending::Return)
        }
        [only] if !isa.effects(only).0.intersects(hooks.link) => call_ending(function, only, hooks, linking),
        _ => None,
    }
}

/// How a run can end with `call`.
fn call_ending(function: &MachineFunction, call: &Inst, hooks: Outlining, linking: &dyn Linking) -> Option<Ending> {
    let bytes = |inst: &Inst| function.target.likely_size(inst) + (hooks.overhead)(inst).unwrap_or(0);
    let jump = (hooks.as_jump)(call)
        .map(|insts| Jump { bytes: insts.iter().map(bytes).sum::<u32>() as u8, insts: insts.len() as u8 });
    let callee = match call.operands.first() {
        Some(&Operand::Symbol(symbol)) if (hooks.as_fall)(call).is_some() && function.symbols()[symbol].offset == 0 => {
            linking
                .index_of(function.symbols()[symbol].target)
                .filter(|&it| linking.may_precede(it))
                .map(|it| it as u32)
        }
        _ => None,
    };
    (jump.is_some() || callee.is_some()).then_some(Ending::Call { jump, callee })
}

/// Whether `inst` takes the address of something that is not cheap to keep.
fn keeps_much(function: &MachineFunction, inst: &Inst, linking: &dyn Linking) -> bool {
    let is_costly = |it: &Operand| matches!(*it, Operand::Symbol(symbol) if !linking.is_cheap_to_keep(function.symbols()[symbol].target));
    !function.isa.is(inst, Props::CALL) && inst.operands.iter().any(is_costly)
}

/// Appends what `inst` does to `key`.
fn extend_key(
    key: &mut Vec<KeyPart>,
    function: &MachineFunction,
    inst: &Inst,
    symbols: &mut FxHashMap<SymbolData, Symbol>,
) {
    let shared = |operand: &Operand| match *operand {
        Operand::Symbol(symbol) => {
            let next = Symbol::from_u32(symbols.len() as u32);
            Operand::Symbol(*symbols.entry(function.symbols()[symbol]).or_insert(next))
        }
        other => other,
    };
    key.push(KeyPart::Inst(inst.opcode, inst.cond, inst.flags.contains(InstFlags::SETS_FLAGS)));
    key.extend(inst.operands.iter().map(shared).map(KeyPart::Operand));
}
