//! Rules for comparisons and selections.

use std::cmp::Ordering;

use super::{Graph, Shape, holds};
use crate::BinaryOp::{Add, Sub, Xor};
use crate::IntPredicate::{self, Eq, Ne, Uge, Ugt, Ule, Ult};

/// A simpler form of `lhs predicate rhs`, if there is one.
pub fn compare<G: Graph>(graph: &mut G, predicate: IntPredicate, lhs: G::Value, rhs: G::Value) -> Option<G::Value> {
    let known = graph.known_bits(lhs);
    let answer = if lhs == rhs {
        Some(predicate.holds_for(Ordering::Equal))
    } else {
        known.compare(predicate, graph.known_bits(rhs))
    };
    if let Some(answer) = answer {
        return Some(graph.constant(graph.boolean_width(), answer.into()));
    }
    if graph.as_constant(lhs).is_some() {
        return Some(graph.compare(predicate.swapped(), rhs, lhs));
    }
    let constant = graph.as_constant(rhs)?;
    let width = known.width();
    if known.is_boolean() && width == graph.boolean_width() {
        match [0, 1].map(|value| holds(predicate, width, value, constant)) {
            [false, true] => return Some(lhs),
            [true, false] => return Some(graph.binary_constant(Xor, lhs, 1)),
            _ => {}
        }
    }
    let dies = graph.has_one_use(lhs);
    Some(match (predicate, constant, graph.shape(lhs)) {
        (Ult, 1, _) | (Ule, 0, _) => graph.compare_constant(Eq, lhs, 0),
        (Ugt, 0, _) | (Uge, 1, _) => graph.compare_constant(Ne, lhs, 0),
        (Eq | Ne, 1.., _) if constant == known.max() && constant.is_power_of_two() => {
            graph.compare_constant(predicate.inverse(), lhs, 0)
        }
        (Eq | Ne, 0, Shape::Binary(Sub | Xor, a, b)) if dies => graph.compare(predicate, a, b),
        (Eq | Ne, _, Shape::Binary(op @ (Add | Xor), value, other)) if dies => {
            let other = graph.as_constant(other)?;
            graph.compare_constant(
                predicate,
                value,
                if op == Add { constant.wrapping_sub(other) } else { constant ^ other },
            )
        }
        (_, _, Shape::Select(condition, if_true, if_false)) => {
            let fold = |arm| Some(holds(predicate, width, graph.as_constant(arm)?, constant));
            let [if_true, if_false] =
                [fold(if_true)?, fold(if_false)?].map(|arm| graph.constant(graph.boolean_width(), arm.into()));
            graph.select(condition, if_true, if_false)
        }
        _ => return None,
    })
}

/// A simpler form of `condition ? if_true : if_false`, if there is one.
pub fn select<G: Graph>(graph: &mut G, condition: G::Value, if_true: G::Value, if_false: G::Value) -> Option<G::Value> {
    if if_true == if_false {
        return Some(if_true);
    }
    let is_boolean_width = graph.known_bits(if_true).width() == graph.boolean_width();
    let are_arms = |a, b| (a, b) == (if_true, if_false) || (b, a) == (if_true, if_false);
    Some(match (graph.shape(condition), graph.shape(if_true), graph.shape(if_false)) {
        (Shape::Constant(0), ..) => if_false,
        (Shape::Constant(_), ..) => if_true,
        (_, Shape::Constant(1), Shape::Constant(0)) if is_boolean_width => condition,
        (_, Shape::Constant(0), Shape::Constant(1)) if is_boolean_width => graph.binary_constant(Xor, condition, 1),
        (Shape::Compare(Eq, a, b), ..) if are_arms(a, b) => if_false,
        (Shape::Compare(Ne, a, b), ..) if are_arms(a, b) => if_true,
        (Shape::Binary(Xor, inner, one), ..) if graph.as_constant(one) == Some(1) => {
            graph.select(inner, if_false, if_true)
        }
        (_, Shape::Select(inner, chosen, _), _) if inner == condition => graph.select(condition, chosen, if_false),
        (_, _, Shape::Select(inner, _, chosen)) if inner == condition => graph.select(condition, if_true, chosen),
        _ => return None,
    })
}
