//! Orders the instructions that set up each call, so that what most calls of its callee have in common comes last.
//!
//! Only a run that reaches to the call can share the call's bytes, and selection emits arguments in an order of its own.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::{Inst, InstFlags, MachineFunction, Operand, Props, Units};

/// How many instructions before a call are looked at.
const WINDOW: usize = 10;

/// Reorders the code before every direct call of `functions`.
pub fn put_commonest_last(functions: &mut [&mut MachineFunction]) {
    let mut counts = FxHashMap::<u64, u32>::default();
    for function in functions.iter() {
        for insts in function.layout.iter().map(|&block| &function[block].insts) {
            for (set_up, call) in (0..insts.len()).filter_map(|index| set_up_of(function, insts, index)) {
                set_up.iter().for_each(|inst| *counts.entry(key(function, inst, call)).or_default() += 1);
            }
        }
    }
    for function in functions {
        for position in 0..function.layout.len() {
            let block = function.layout[position];
            let mut insts = std::mem::take(&mut function[block].insts);
            for index in 0..insts.len() {
                let Some((set_up, call)) = set_up_of(function, &insts, index) else { continue };
                let mut ranks: SmallVec<[u32; WINDOW]> =
                    set_up.iter().map(|it| counts[&key(function, it, call)]).collect();
                reorder(function, &mut insts[index - ranks.len()..index], &mut ranks);
            }
            function[block].insts = insts;
        }
    }
}

/// If a direct call is at `index`, the plain instructions before it, and the call.
fn set_up_of<'i>(function: &MachineFunction, insts: &'i [Inst], index: usize) -> Option<(&'i [Inst], &'i Inst)> {
    let (isa, call) = (function.isa, &insts[index]);
    let is_direct = isa.is(call, Props::CALL) && matches!(call.operands.first(), Some(Operand::Symbol(_)));
    let is_plain = |inst: &&Inst| {
        !isa.is(inst, Props::CALL | Props::SIDE_EFFECT | Props::META)
            && inst.opcode.0 >= crate::Opcode::FIRST_TARGET
            && !inst.flags.intersects(InstFlags::BUNDLED | InstFlags::FRAME | InstFlags::VOLATILE)
            && !isa.effects(inst).0.intersects(isa.predicates() | isa.flags)
    };
    let is_usable = is_direct && !call.is_predicated() && !isa.is(call, Props::RETURN);
    let length = is_usable.then(|| insts[..index].iter().rev().take(WINDOW).take_while(is_plain).count())?;
    Some((&insts[index - length..index], call))
}

/// Equal for equal instructions before calls of one function. A collision only makes the order worse.
fn key(function: &MachineFunction, inst: &Inst, call: &Inst) -> u64 {
    let shared = |operand: &Operand| match *operand {
        Operand::Symbol(symbol) => FxBuildHasher.hash_one(function.symbols()[symbol]),
        other => FxBuildHasher.hash_one(other),
    };
    let operands = inst.operands.iter().chain(&call.operands[..1]);
    operands.fold(inst.opcode.0.into(), |all, operand| FxBuildHasher.hash_one((all, shared(operand))))
}

/// Fills `insts` from the end, each time with the one of the highest rank that nothing after it depends on.
fn reorder(function: &MachineFunction, insts: &mut [Inst], ranks: &mut [u32]) {
    let isa = function.isa;
    for end in (2..=insts.len()).rev() {
        let (mut best, mut read, mut written, mut passed) = (end - 1, Units::NONE, Units::NONE, Props::empty());
        for (index, inst) in insts[..end].iter().enumerate().rev() {
            // Nothing here reads the flags, and the call destroys them.
            let (reads, writes) = isa.effects(inst);
            let (writes, access) = (writes - isa.flags, isa.desc(inst).props & (Props::LOAD | Props::STORE));
            let may_alias = !access.is_empty() && !passed.is_empty() && (access | passed).contains(Props::STORE);
            if ranks[index] > ranks[best]
                && !writes.intersects(read | written)
                && !reads.intersects(written)
                && !may_alias
            {
                best = index;
            }
            (read, written, passed) = (read | reads, written | writes, passed | access);
        }
        insts[best..end].rotate_left(1);
        ranks[best..end].rotate_left(1);
    }
}
