//! The short way for code that needs no spill, as most does that was not optimised: each register, in program order,
//! takes the first place that is free for all its life.

use cranelift_entity::{EntityRef, SecondaryMap};
use tinsmith_ir::collections::{Grouped, sized};
use tinsmith_mir::{MachineFunction, Operand, PhysReg, Reg, Units, VReg};

use crate::assign::class_units;
use crate::checker::{Step, Transcript};
use crate::liveness::Segment;
use crate::moves::is_parallel_copy;
use crate::occupancy::Occupancy;
use crate::rewrite::lower_pseudo;
use crate::timeline::Timeline;
use crate::trace::{Trace, trace};

/// The place of each virtual register that the code names.
pub type Assignment = SecondaryMap<VReg, Option<PhysReg>>;

#[derive(Clone, Copy, Default)]
struct Constraints {
    forbidden: Units,
    /// The other end of a copy.
    hint: Option<Reg>,
    /// Whether it has its place in the order of allocation.
    is_listed: bool,
}

/// A physical register for every virtual one, unless one fits nowhere, or is a tuple or named by part.
pub fn assign(
    function: &MachineFunction,
    timeline: &Timeline,
    ranges: &Grouped<Segment>,
    trace: Trace<'_>,
) -> Option<Assignment> {
    let (isa, count) = (function.isa, function.classes.len());
    let mut constraints = sized::<VReg, Constraints>(count);
    let mut order = Vec::with_capacity(count);
    for inst in function.insts() {
        let allowed = function.allowed(inst);
        let mut is_wide = is_parallel_copy(isa, inst);
        for (index, operand) in inst.operands.iter().enumerate() {
            let Some(named) = operand.reg() else { continue };
            let Some(register) = named.as_virtual() else { continue };
            is_wide |= named.part().is_some();
            let own = &mut constraints[register];
            if let Some(&allowed) = allowed.get(index) {
                own.forbidden |= !allowed;
            }
            if !std::mem::replace(&mut own.is_listed, true) {
                order.push(register);
                is_wide |= isa.is_tuple(function.classes[register]);
            }
        }
        if is_wide {
            trace!(trace, "first fit gives up: it does not do parts or tuples");
            return None;
        }
        match inst.as_copy().map(|(to, from)| (to, to.as_virtual(), from, from.as_virtual())) {
            Some((_, Some(to), from, _)) => constraints[to].hint = Some(from),
            Some((to, None, _, Some(from))) => constraints[from].hint = Some(to),
            _ => {}
        }
    }

    let class_units = class_units(function);
    let allocatable = class_units.iter().copied().fold(Units::NONE, Units::union);
    let mut occupancy = Occupancy::new(function, timeline, allocatable);
    let (mut assignment, mut spans): (Assignment, _) = (sized(count), Vec::new());
    for register in order {
        let (class, Constraints { forbidden, hint, .. }) = (function.classes[register], constraints[register]);
        spans.clear();
        spans.extend(ranges[register.index()].iter().map(|segment| segment.span));
        let allowed = class_units[usize::from(class.0)] - forbidden;
        let free = occupancy.free(&spans, allowed);
        let fits = |&physical: &PhysReg| free.contains(isa.units(physical));
        let hinted = hint.and_then(|other| other.as_physical().or_else(|| assignment[other.as_virtual()?]));
        let hinted = hinted.filter(|&hinted| isa.register(hinted).class == class);
        let Some(physical) = hinted.iter().chain(isa.class(class).order).copied().find(fits) else {
            trace!(trace, "first fit gives up: no register is free for {:?}", Reg::from(register));
            return None;
        };
        trace!(trace, "first fit puts {:?} in {}", Reg::from(register), isa.register(physical).name);
        occupancy.mark(&spans, isa.units(physical));
        assignment[register] = Some(physical);
    }
    Some(assignment)
}

/// Rewrites `function`. With `check`, returns a transcript for the checker.
pub fn apply(function: &mut MachineFunction, timeline: &Timeline, assignment: &Assignment, check: bool) -> Transcript {
    let mut transcript = Transcript::new();
    for (&block, span) in function.layout.iter().zip(&timeline.blocks) {
        let (mut at, mut steps) = (span.start, Vec::new());
        function.blocks[block].insts.retain_mut(|inst| {
            at += 2;
            for register in inst.operands.iter_mut().filter_map(Operand::reg_mut) {
                *register = register.as_virtual().and_then(|own| assignment[own]).map_or(*register, Reg::from);
            }
            if check {
                steps.push(Step::Original { at, rewritten: Some(inst.clone()) });
            }
            let stays = lower_pseudo(&*function.target, inst);
            if let Some(trail) = function.trail.as_mut().filter(|_| stays) {
                inst.origin = trail.stamp(inst.origin, at);
            }
            stays
        });
        transcript.extend(check.then_some(steps));
    }
    transcript
}
