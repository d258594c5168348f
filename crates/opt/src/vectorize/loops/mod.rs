//! `loop-vectorize`: makes each iteration of an innermost, counted loop do the work of several.
//!
//! The body is [`describe`]d as one lane, with its branches as masks. A [`plan`] is made for each number of lanes, and the
//! cheapest is carried out by [`transform`] if it beats the loop as it is.

mod describe;
mod memory;
mod plan;
mod reductions;
mod reroll;
mod transform;

use tinsmith_ir::graph::Loop;
use tinsmith_ir::{Block, Body, Module};
use tinsmith_pass::ir::{FunctionUnit, LoopUnit};
use tinsmith_pass::{PassResult, Preserved, Remark, Run};

use self::describe::Description;
use self::plan::{Plan, Tail};
use super::{Refusal, require, vector_unit};
use crate::analysis::alias::Aliases;
use crate::analysis::facts::Facts;
use crate::edit::loop_properties;
use crate::loops::induction::LatchTest;
use crate::loops::{Shape, form, property};

pub const NAME: &str = "loop-vectorize";
/// The property of a loop that has been through the pass.
pub const IS_VECTORIZED: &str = "llvm.loop.isvectorized";
/// How many dominating blocks are searched for the test that guards a loop.
const GUARD_DEPTH: usize = 8;

/// What `#pragma clang loop` asks for.
#[derive(Clone, Copy)]
struct Pragmas {
    /// Whether the loop must be vectorised, or must not.
    enable: Option<bool>,
    width: Option<u32>,
    /// How many vectors each iteration handles.
    interleave: u32,
    predicate: Option<bool>,
    is_done: bool,
}

impl Pragmas {
    fn of(module: &Module, body: &Body, latch: Block) -> Pragmas {
        let number = |name| property(module, body, latch, name)?.operands.get(1)?.as_int();
        let count = |name| number(name).filter(|&it| it > 0).map(|it| it.try_into().unwrap_or(u32::MAX));
        let (width, interleave) =
            (count("llvm.loop.vectorize.width"), count("llvm.loop.interleave.count").unwrap_or(1));
        let is_off = property(module, body, latch, "llvm.loop.disable_nonforced").is_some();
        let implied = if width.unwrap_or(1).max(interleave) > 1 { Some(true) } else { is_off.then_some(false) };
        let enable = number("llvm.loop.vectorize.enable").map(|it| it != 0).or(implied);
        Pragmas {
            enable: if width == Some(1) && interleave == 1 { Some(false) } else { enable },
            width,
            interleave,
            predicate: number("llvm.loop.vectorize.predicate.enable").map(|it| it != 0),
            is_done: number(IS_VECTORIZED).is_some_and(|it| it != 0),
        }
    }

    fn is_forced(self) -> bool {
        self.enable == Some(true) && !self.is_done
    }
}

/// With `forced_only`, only loops with a pragma are vectorised.
pub fn run(unit: &mut FunctionUnit<'_>, run: &Run, forced_only: bool) -> PassResult {
    let (module, body) = (unit.module, &*unit.body);
    let is_forced =
        |&block: &Block| loop_properties(module, body, block).is_some() && Pragmas::of(module, body, block).is_forced();
    if let Err(refusal) = vector_unit(unit) {
        for latch in body.blocks().filter(is_forced) {
            warn(unit, run, latch, &format!("loop not vectorized: {refusal}"));
        }
        return Ok(Preserved::ALL);
    } else if forced_only && !body.blocks().any(|block| is_forced(&block)) || unit.analyses.loops(body).is_empty() {
        return Ok(Preserved::ALL);
    }
    let (mut preserved, mut aliases) = (form::prepare(unit), Aliases::new(unit));
    for (latch, found) in candidates(unit) {
        let pragmas = Pragmas::of(module, unit.body, latch);
        if pragmas.is_done || forced_only && !pragmas.is_forced() {
            continue;
        }
        let planned =
            require(pragmas.enable != Some(false), "a pragma forbids it").and(found).and_then(|(shape, is_guarded)| {
                let description = Description::of(unit, &shape, &mut aliases, pragmas)?;
                Ok((Plan::best(unit, &description, pragmas)?, description, shape, is_guarded))
            });
        let remark = |kind, message: &dyn Fn() -> String| {
            run.remark(kind, NAME, unit.id, || super::diagnostic(unit, unit.body.terminator(latch), &message()));
        };
        match planned {
            Ok((plan, description, shape, is_guarded)) => {
                remark(Remark::Passed, &|| match description.copies.count {
                    1 => format!("vectorized loop ({plan})"),
                    count => format!("vectorized loop ({plan}, {count} copies rerolled)"),
                });
                if pragmas.predicate == Some(true) && matches!(plan.tail, Tail::Remainder | Tail::Epilogue) {
                    warn(unit, run, latch, "loop vectorized, but its last iterations cannot be predicated");
                }
                transform::apply(module, unit.body, &shape, &description, &plan, is_guarded);
                run.count(NAME, "loops vectorized", 1);
                preserved = Preserved::NONE;
            }
            Err(refusal) if pragmas.is_forced() => warn(unit, run, latch, &format!("loop not vectorized: {refusal}")),
            Err(refusal) => remark(Remark::Missed, &|| format!("loop not vectorized: {refusal}")),
        }
    }
    Ok(preserved)
}

fn warn(unit: &FunctionUnit<'_>, run: &Run, latch: Block, message: &str) {
    run.warn(Some(unit.id), super::diagnostic(unit, unit.body.terminator(latch), message).in_group("pass-failed"));
}

/// A loop, and whether the branches before it [guard](LatchTest::is_guarded) it.
type Candidate = Result<(Shape, bool), Refusal>;

/// A latch of each loop, with what must be found out before any loop changes.
fn candidates(unit: &mut FunctionUnit<'_>) -> Vec<(Block, Candidate)> {
    let body = &*unit.body;
    let (cfg, dominators, forest) =
        (unit.analyses.cfg(body), unit.analyses.dominators(body), unit.analyses.loops(body));
    let candidate = |this: Loop| {
        let (blocks, header) = (forest.blocks(this), forest.header(this));
        require(blocks.iter().all(|&block| forest.innermost(block) == Some(this)), "it contains another loop")?;
        let preheader = dominators.immediate_dominator(header).filter(|_| cfg.predecessors(header).len() == 2);
        let shape = Shape::new(body, blocks, preheader).ok_or("it has several ways in or back")?;
        let mut facts = Facts::default();
        for block in std::iter::successors(preheader, |&block| dominators.immediate_dominator(block)).take(GUARD_DEPTH)
        {
            if let &[from] = cfg.predecessors(block) {
                facts.assume_edge(body, from, block);
            }
        }
        let is_guarded = LatchTest::of(body, &shape).is_some_and(|test| test.is_guarded(body, &facts));
        Ok((shape, is_guarded))
    };
    let latch = |this| cfg.predecessors(forest.header(this)).iter().copied().find(|&from| forest.contains(this, from));
    forest.loops().filter_map(|this| Some((latch(this)?, candidate(this)))).collect()
}

/// Whether a loop that runs `iterations` times is better left to this pass than unrolled.
pub fn is_preferred(unit: &LoopUnit<'_>, shape: &Shape, iterations: u32) -> bool {
    /// The copies of a shorter loop may fold, and `slp-vectorizer` can still join them.
    const LEAST_ITERATIONS: u32 = 9;
    let unit = &unit.function;
    vector_unit(unit).is_ok() && {
        let pragmas = Pragmas::of(unit.module, unit.body, shape.latch);
        let plan = || Plan::best(unit, &Description::of(unit, shape, &mut Aliases::new(unit), pragmas)?, pragmas);
        let is_allowed = pragmas.enable != Some(false) && !pragmas.is_done && iterations >= LEAST_ITERATIONS;
        pragmas.is_forced() || is_allowed && plan().is_ok_and(|plan| plan.checks.is_empty())
    }
}
