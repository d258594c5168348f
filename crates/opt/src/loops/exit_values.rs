//! Computes before a loop the values that it leaves behind, when that frees it of its last results.

use tinsmith_ir::linear::{Linear, Recurrence};
use tinsmith_ir::{BinaryOp, Body, Builder, CastOp, Flags, Module, Type, Value, View};
use tinsmith_pass::ir::LoopUnit;

use super::Shape;
use super::evolution::{Evolution, Term, build_address, build_sum};
use super::trips::Trips;
use crate::analysis::effects;

/// How a value depends on the number of the iteration.
enum Form {
    Affine(Recurrence<Term>),
    /// `start`, plus what `addend` was in this iteration and in each before it.
    Series {
        start: Value,
        addend: Recurrence<Term>,
    },
}

/// Returns how many results were replaced.
pub fn compute(unit: &mut LoopUnit<'_>, shape: &Shape) -> Option<usize> {
    let (module, function, body) = (unit.function.module, unit.function.function(), &mut *unit.function.body);
    let &[(_, exit)] = &*shape.exits else { return None };
    let is_idle =
        shape.insts(body).all(|inst| body.op(inst).is_terminator() || effects::is_removable(module, body, inst));
    let trips = Trips::of(body, shape, is_idle && shape.must_progress(module, function, body))?;
    let results: Vec<_> = body
        .phis(exit)
        .filter_map(|phi| Some((phi, body.incoming(phi, shape.latch).filter(|&it| !shape.is_invariant(body, it))?)))
        .map(|(phi, value)| (phi, Form::of(module, body, shape, value)))
        .collect();
    // Otherwise the loop has the values at hand for nothing, unless they turn out to be constants.
    let frees_loop = is_idle
        && results.iter().all(|(_, form)| form.is_some())
        && trips.is_cheap(body, unit.function.capabilities, function.optimizes_for_size());
    let has_constant_count = matches!(trips, Trips::Counted(test)
        if [test.induction.start, test.bound].iter().all(|&value| body.as_int(value).is_some()));
    let is_wanted = |form: &Form| frees_loop || (has_constant_count && form.is_constant());
    let chosen: Vec<_> = results.into_iter().filter_map(|(phi, form)| Some((phi, form.filter(is_wanted)?))).collect();

    let end = body.terminator(shape.preheader);
    let mut builder = Builder::before(module, body, end);
    let repeats = (!chosen.is_empty()).then(|| trips.repeats(&mut builder))?;
    for (phi, form) in &chosen {
        let (ty, index) = (builder.body.ty(*phi), builder.body.incoming_index(*phi, shape.latch)?);
        let value = form.build(&mut builder, ty, repeats);
        builder.body.set_operand(*phi, index, value);
    }
    Some(chosen.len())
}

impl Form {
    fn of(module: &Module, body: &Body, shape: &Shape, value: Value) -> Option<Form> {
        let series = |(total, addend): (Value, Value)| {
            let is_total =
                body.phis(shape.header).any(|phi| phi == total) && body.incoming(total, shape.latch) == Some(value);
            let addend = is_total.then(|| Evolution::of(module, body, shape, addend))??;
            Some(Form::Series { start: body.incoming(total, shape.preheader)?, addend })
        };
        Evolution::of(module, body, shape, value).map(Form::Affine).or_else(|| match body.view(value) {
            View::Binary { op: BinaryOp::Add, lhs, rhs } => [(lhs, rhs), (rhs, lhs)].into_iter().find_map(series),
            _ => None,
        })
    }

    fn is_constant(&self) -> bool {
        matches!(self, Form::Affine(it) if it.start.terms.is_empty() && it.step.terms.is_empty())
    }

    /// Emits the value, a `ty`, in the iteration that comes after `repeats` others.
    fn build(&self, builder: &mut Builder<'_>, ty: Type, repeats: Value) -> Value {
        let int = if ty.is_pointer() { builder.module.types.int_for_pointer(ty) } else { ty };
        let times = |builder: &mut Builder<'_>, sum: &Linear<Term>, count| {
            let (factor, count) = (build_sum(builder, sum, int), builder.resize(CastOp::ZExt, count, int));
            builder.binary(BinaryOp::Mul, count, factor)
        };
        match self {
            Form::Affine(Recurrence { start, step }) if ty.is_pointer() => {
                let (base, distance) = (build_address(builder, start), times(builder, step, repeats));
                builder.gep(Type::I8, base, &[distance], Flags::empty())
            }
            Form::Affine(Recurrence { start, step }) => {
                let (base, distance) = (build_sum(builder, start, ty), times(builder, step, repeats));
                builder.binary(BinaryOp::Add, base, distance)
            }
            Form::Series { start, addend } => {
                // Of `repeats` and its successor, the even one is halved first, so that nothing is lost to wrapping.
                let [half, parity, odd] =
                    [BinaryOp::LShr, BinaryOp::And, BinaryOp::Or].map(|op| builder.binary_constant(op, repeats, 1));
                let half = builder.binary(BinaryOp::Add, half, parity);
                let [half, odd] = [half, odd].map(|it| builder.resize(CastOp::ZExt, it, ty));
                let triangle = builder.binary(BinaryOp::Mul, half, odd);
                let first = build_sum(builder, &addend.start, ty);
                let terms = [first, times(builder, &addend.start, repeats), times(builder, &addend.step, triangle)];
                terms.into_iter().fold(*start, |total, term| builder.binary(BinaryOp::Add, total, term))
            }
        }
    }
}
