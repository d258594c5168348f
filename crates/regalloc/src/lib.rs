//! The register allocator: priority allocation over live ranges, with eviction, splitting and rematerialisation.
//!
//! # A worked example
//!
//! A test runs this on a machine with the registers r0 to r3, and compares every listing. Two values, `%1` and `%4`,
//! live across a call that spares only r3:
//!
//! ```text
//! function @example size Speed
//!   registers core core core core core core
//! bb0: frequency 1
//!   COPY =%0, r0
//!   COPY =%1, r1
//!   CONST =%2, 100
//!   JUMP bb1
//! bb1: frequency 8
//!   PHI =%3, %0, bb0, %4, bb1
//!   ADD =%4, %3, %1
//!   BRANCH %4, %2, bb1
//!   JUMP bb2
//! bb2: frequency 1
//!   CALL ={r0-r2}
//!   ADD =%5, %4, %1
//!   COPY =r0, %5
//!   RETURN {r0}
//! end
//! ```
//!
//! The rest is the trace that `-debug-only=regalloc` prints. The phi becomes copies through a new register, `%6`. An
//! instruction reads at the *point* beside it and writes at the next, and a block's cost is that of one more
//! instruction in it:
//!
//! ```text
//!    0 bb0: cost 1.02
//!    2   COPY =%0, r0
//!    4   COPY =%1, r1
//!    6   CONST =%2, 100
//!    8   COPY =%6, %0
//!   10   JUMP bb1
//!   12 bb1: cost 8.02
//!   14   COPY =%3, %6
//!   16   ADD =%4, %3, %1
//!   18   COPY =%6, %4
//!   20   BRANCH %4, %2, bb1
//!   22   JUMP bb2
//!   24 bb2: cost 1.02
//!   26   CALL ={r0-r2}
//!   28   ADD =%5, %4, %1
//!   30   COPY =r0, %5
//!   32   RETURN {r0}
//! ```
//!
//! Coalescing removes those copies again, the loop's first. Each *web* that results starts as one *piece*, with the
//! points at which it is live and its spill weight: the cost of its reads and writes, for its length.
//!
//! ```text
//! coalesce %3 with %6
//! coalesce %6 with %4
//! coalesce %6 with %0
//! w0 is %0 %3 %4 %6
//! w1 is %1
//! w2 is %2, rematerialisable
//! w3 is %5
//!   p0 of w0: Whole 3..29, weight 0.343
//!   p1 of w1: Whole 5..29, weight 0.136
//!   p2 of w2: Whole 7..24, weight 0.072
//!   p3 of w3: Whole 29..31, weight 0.039
//! ```
//!
//! The heaviest piece gets r3. Only r3 would do for p1 as well, but a piece evicts only lighter ones, so it waits until
//! the others are placed. The copy at 30 is a *hint* that p3 should have r0.
//!
//! ```text
//! assign p0 to r3
//! defer p1: it can neither take a register nor evict
//! assign p2 to r0
//! assign p3 to r0
//! ```
//!
//! Now p1 is split around what is known to interfere. A region keeps it in r1 up to the call, which saves a reload in
//! the loop. The use that is left gets a piece of its own, which may evict any piece that can still be split.
//!
//! ```text
//! split p1
//!   a region in r1 gains 8.22
//!   p4 of w1: Region 5..26, weight 0.127
//! assign p4 to r1
//!   p5 of w1: Site 28..29, unspillable
//! assign p5 to r0
//! ```
//!
//! No piece covers w1 from 26 to 28, so there it is in memory. The store goes after the definition, since that costs no
//! more than where the web leaves its register.
//!
//! ```text
//! spill w1 from r1 before 6
//! reload w1 into r0 before 28
//! ```
//!
//! The result is:
//!
//! ```text
//! function @example size Speed
//!   slot0 spill 4 align 4
//! bb0: frequency 1
//!   MOVE =r3, r0
//!   STORE r1, slot0 [slot0+0:4]
//!   CONST =r0, 100
//!   JUMP bb1
//! bb1: frequency 8
//!   ADD =r3, r3, r1
//!   BRANCH r3, r0, bb1
//!   JUMP bb2
//! bb2: frequency 1
//!   CALL ={r0-r2}
//!   LOAD =r0, slot0 [slot0+0:4]
//!   ADD =r0, r3, r0
//!   RETURN {r0}
//! end
//! ```
//!
//! # The steps
//!
//! It reads as one function, [`allocate`]:
//!
//! 1. `destruct` turns phis and tied operands into copies, and `isolate` adds those that inline assembly needs.
//! 2. `timeline` numbers the instructions, and `liveness` gives each virtual register its spans of that timeline.
//! 3. `coalesce` joins copy-related registers, hottest copies first, into *webs*.
//! 4. `assign` gives registers to *pieces* of webs. A web starts as one piece; one that fits nowhere is cut by `region`
//!    and `split`. Wherever no assigned piece covers a web, it lives in memory or is rematerialised.
//! 5. `recolour` trades registers between pieces to drop moves and reach shorter encodings.
//! 6. `transfer` places the moves, stores and reloads between pieces, and `rewrite` edits the code.
//!
//! With little effort, `first_fit` is tried in the place of steps 3 to 6.
//!
//! # Wide registers
//!
//! A register that operands name by its parts is still one web, which is live and takes its units as a whole. Naming a
//! part only narrows the registers that it may have. The copies that build it or take it apart are not coalesced: their
//! pairs happen at once, so the narrow registers can lie in its parts, and hints steer them there. `moves` orders what
//! is left of such a copy. A tuple is moved, spilled and reloaded by its members, each with a slot of its own.
//!
//! # Invariants
//!
//! The code is not touched between steps 2 and 6, so positions are stable. A web is in the same place at both ends of
//! every edge, so all inserted code lies inside blocks and the control-flow graph never changes. Of the terminators of
//! a block, only the first may name a virtual register. Debug assertions guard each step; with `check`,
//! `invariants` tests the finished assignment, and `checker` the code.
//!
//! # Terms
//!
//! | Here | Is | In LLVM's greedy allocator | In regalloc2 |
//! |---|---|---|---|
//! | Point | A position in the numbered code | `SlotIndex` | `ProgPoint` |
//! | Span | A range of points | Segment | `CodeRange` |
//! | Web | Coalesced registers, which share a spill slot | The original `LiveInterval` | `SpillSet` |
//! | Piece | A part of a web that gets one register or none | A `LiveInterval` after splitting | `LiveBundle` |
//! | Site | An instruction that reads or writes a web | Use slot | `Use` |
//! | Transfer | An inserted move, spill or reload | Split copy, spill code | `Edit` |

mod assign;
mod checker;
mod coalesce;
mod destruct;
#[cfg(test)]
mod example;
mod first_fit;
mod grid;
mod invariants;
mod isolate;
mod liveness;
mod moves;
mod occupancy;
mod pieces;
mod recolour;
mod region;
mod rewrite;
mod slots;
mod split;
mod timeline;
#[cfg(test)]
mod toy;
mod trace;
mod trail;
mod transfer;
mod webs;

use tinsmith_ir::collections::Grouped;
use tinsmith_mir::MachineFunction;

use crate::assign::Allocator;
use crate::checker::Transcript;
use crate::first_fit::Assignment;
use crate::liveness::Segment;
use crate::timeline::Timeline;
use crate::trace::Trace;
pub use crate::trace::Tracer;
use crate::trail::Lifetimes;

/// Why a function could not be allocated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// One instruction needs more registers than there are, which only inline assembly can ask for.
    #[error("an instruction needs more registers than the target has")]
    OutOfRegisters {
        /// The [`Inst::origin`](tinsmith_mir::Inst::origin) of that instruction.
        origin: u32,
    },
    /// The checker found that the result does not compute what the input did. This is a bug in the allocator.
    #[error("the register allocation is wrong: {0}")]
    Checker(String),
}

/// How hard the allocator tries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// It takes the first fit. Failing that, it removes the easy moves, and cuts a range that does not fit at every
    /// block.
    Quick,
    /// It also splits by regions, seeks compact encodings and trades registers afterwards.
    Full,
}

/// Replaces the virtual registers of `function`, which is in SSA form, by physical ones.
///
/// With `check`, the invariants of the assignment are tested, and the result is proved equivalent to the input by
/// symbolic execution.
pub fn allocate(function: &mut MachineFunction, effort: Effort, check: bool) -> Result<(), Error> {
    allocate_traced(function, effort, check, None)
}

/// As [`allocate`], and reports each decision to `trace` if there is one.
pub fn allocate_traced(
    function: &mut MachineFunction,
    effort: Effort,
    check: bool,
    trace: Option<&Tracer<'_>>,
) -> Result<(), Error> {
    isolate::copy_inputs(function);
    let values = destruct::insert_copies(function);
    let timeline = Timeline::new(function);
    if let Some(tracer) = trace {
        tracer.code(function, &timeline);
    }
    let ranges = liveness::compute(function, &timeline, &values);
    let lifetimes = Lifetimes::new(function, &ranges);
    let input = check.then(|| function.clone());

    let assignment =
        if effort == Effort::Quick { first_fit::assign(function, &timeline, &ranges, trace) } else { None };
    let transcript = match assignment {
        Some(assignment) => apply_first_fit(function, &timeline, &assignment, lifetimes, check),
        None => allocate_in_pieces(function, &timeline, ranges, lifetimes, effort, check, trace)?,
    };
    function.classes.clear();
    input.map_or(Ok(()), |input| checker::check(&input, &timeline, &transcript).map_err(Error::Checker))
}

fn apply_first_fit(
    function: &mut MachineFunction,
    timeline: &Timeline,
    assignment: &Assignment,
    lifetimes: Option<Lifetimes>,
    check: bool,
) -> Transcript {
    let transcript = first_fit::apply(function, timeline, assignment, check);
    if let Some((lifetimes, trail)) = lifetimes.zip(function.trail.as_deref_mut()) {
        lifetimes.record_assignment(trail, assignment);
    }
    transcript
}

/// Steps 3 to 6.
fn allocate_in_pieces(
    function: &mut MachineFunction,
    timeline: &Timeline,
    ranges: Grouped<Segment>,
    lifetimes: Option<Lifetimes>,
    effort: Effort,
    check: bool,
    trace: Trace<'_>,
) -> Result<Transcript, Error> {
    let webs = webs::Webs::new(function, timeline, coalesce::join(function, timeline, ranges, trace), effort);
    if let Some(tracer) = trace {
        tracer.webs(function, &webs);
    }
    let mut allocator = Allocator::new(function, timeline, &webs, effort, trace);
    allocator.assign_all()?;
    if effort == Effort::Full {
        allocator.recolour();
    }
    let pieces = allocator.pieces;
    if check {
        invariants::check(function.isa, timeline, &webs, &pieces).map_err(Error::Checker)?;
    }
    let transfers = transfer::plan(timeline, &webs, &pieces);
    if let Some(tracer) = trace {
        tracer.transfers(function.isa, &webs, &transfers);
    }
    let (transcript, slots) = rewrite::apply(function, timeline, &webs, &pieces, transfers, check);
    if let Some((lifetimes, trail)) = lifetimes.zip(function.trail.as_deref_mut()) {
        lifetimes.record_pieces(trail, &webs, &pieces, &slots);
    }
    Ok(transcript)
}
