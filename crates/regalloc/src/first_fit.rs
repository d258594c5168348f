//! The short way for code that needs no spill, as most does that was not optimised: each register, in program order,
//! takes the first place that is free for all its life.

use cranelift_entity::{EntityRef, SecondaryMap};
use tinsmith_ir::collections::{Grouped, sized};
use tinsmith_mir::{MachineFunction, Operand, PhysReg, Reg, Units, VReg};

use crate::assign::class_units;
use crate::checker::{Step, Trace};
use crate::liveness::Segment;
use crate::occupancy::Occupancy;
use crate::rewrite::lower_pseudo;
use crate::timeline::Timeline;

/// The place of each virtual register that the code names.
pub type Homes = SecondaryMap<VReg, Option<PhysReg>>;

#[derive(Clone, Copy, Default)]
struct Wishes {
    forbidden: Units,
    /// The other end of a copy.
    partner: Option<Reg>,
}

/// A home for every register, unless one fits nowhere.
pub fn assign(function: &MachineFunction, timeline: &Timeline, ranges: &Grouped<Segment>) -> Option<Homes> {
    let (isa, count) = (function.isa, function.classes.len());
    let mut wishes = sized::<VReg, Wishes>(count);
    let (mut order, mut is_listed) = (Vec::with_capacity(count), sized::<VReg, bool>(count));
    for inst in function.insts() {
        let allowed = function.allowed(inst);
        for (index, operand) in inst.operands.iter().enumerate() {
            let Some(register) = operand.reg().and_then(Reg::as_virtual) else { continue };
            wishes[register].forbidden |= allowed.get(index).map_or(Units::NONE, |&allowed| !allowed);
            if !std::mem::replace(&mut is_listed[register], true) {
                order.push(register);
            }
        }
        match inst.as_copy().map(|(to, from)| (to, to.as_virtual(), from, from.as_virtual())) {
            Some((_, Some(to), from, _)) => wishes[to].partner = Some(from),
            Some((to, None, _, Some(from))) => wishes[from].partner = Some(to),
            _ => {}
        }
    }

    let class_units = class_units(function);
    let allocatable = function.classes.values().fold(Units::NONE, |all, class| all | class_units[usize::from(class.0)]);
    let mut occupancy = Occupancy::new(function, timeline, allocatable);
    let (mut homes, mut spans): (Homes, _) = (sized(count), Vec::new());
    for register in order {
        let (class, Wishes { forbidden, partner }) = (function.classes[register], wishes[register]);
        spans.clear();
        spans.extend(ranges[register.index()].iter().map(|segment| segment.span));
        let allowed = class_units[usize::from(class.0)] - forbidden;
        let fits = |&home: &PhysReg| allowed.contains(isa.units(home)) && occupancy.is_free(&spans, isa.units(home));
        let wanted = partner.and_then(|other| other.as_physical().or_else(|| homes[other.as_virtual()?]));
        let wanted = wanted.filter(|&wanted| isa.register(wanted).class == class);
        let home = wanted.iter().chain(isa.class(class).order).copied().find(fits)?;
        occupancy.mark(&spans, isa.units(home));
        homes[register] = Some(home);
    }
    Some(homes)
}

/// Rewrites `function`. With `traced`, returns an account of each block for the checker.
pub fn apply(function: &mut MachineFunction, timeline: &Timeline, homes: &Homes, traced: bool) -> Trace {
    let mut trace = Trace::new();
    for (&block, span) in function.layout.iter().zip(&timeline.blocks) {
        let (mut at, mut steps) = (span.start, Vec::new());
        function.blocks[block].insts.retain_mut(|inst| {
            at += 2;
            for register in inst.operands.iter_mut().filter_map(Operand::reg_mut) {
                *register = register.as_virtual().and_then(|own| homes[own]).map_or(*register, Reg::from);
            }
            if traced {
                steps.push(Step::Original { at, rewritten: Some(inst.clone()) });
            }
            let stays = lower_pseudo(&*function.target, inst);
            if let Some(trail) = function.trail.as_mut().filter(|_| stays) {
                inst.origin = trail.stamp(inst.origin, at);
            }
            stays
        });
        trace.extend(traced.then_some(steps));
    }
    trace
}
