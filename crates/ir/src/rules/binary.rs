//! Rules for arithmetic, logic and shifts.

use super::{Graph, Shape, evaluate};
use crate::BinaryOp::{self, AShr, Add, And, LShr, Mul, Or, SDiv, SRem, Shl, Sub, UDiv, URem, Xor};
use crate::known_bits::{KnownBits, low_bits};

/// A simpler form of `lhs op rhs`, if there is one.
pub fn binary<G: Graph>(graph: &mut G, op: BinaryOp, lhs: G::Value, rhs: G::Value) -> Option<G::Value> {
    let (left, right) = (graph.known_bits(lhs), graph.known_bits(rhs));
    let width = left.width();
    match (graph.as_constant(lhs), graph.as_constant(rhs)) {
        (Some(a), Some(b)) => return evaluate(op, width, a, b).map(|result| graph.constant(width, result)),
        (Some(_), None) if op.is_commutative() => return Some(graph.binary(op, rhs, lhs)),
        _ => {}
    }
    if let Some(result) = left.binary(op, right).as_constant() {
        return Some(graph.constant(width, result));
    }
    // Whether every bit that may be set in the first is known to be set in the second.
    let within = |inner: KnownBits, outer: KnownBits| inner.max() & !outer.one == 0;
    match op {
        And if within(left, right) => Some(lhs),
        And if within(right, left) => Some(rhs),
        Or if within(right, left) => Some(lhs),
        Or if within(left, right) => Some(rhs),
        AShr if left.sign_bits() == width => Some(lhs),
        AShr if left.is_non_negative() => Some(graph.binary(LShr, lhs, rhs)),
        SDiv | SRem if left.is_non_negative() && right.is_non_negative() => {
            Some(graph.binary(if op == SDiv { UDiv } else { URem }, lhs, rhs))
        }
        URem if left.max() < right.one => Some(lhs),
        _ => match graph.as_constant(rhs) {
            Some(constant) => {
                with_constant(graph, op, lhs, constant).or_else(|| after_constant(graph, op, lhs, constant))
            }
            None => with_variable(graph, op, lhs, rhs),
        },
    }
}

fn with_constant<G: Graph>(graph: &mut G, op: BinaryOp, lhs: G::Value, constant: u64) -> Option<G::Value> {
    let width = graph.known_bits(lhs).width();
    let ones = low_bits(width);
    let log2 = constant.trailing_zeros().into();
    Some(match (op, graph.shape(lhs)) {
        (Add | Sub | Xor | Shl | LShr | AShr, _) if constant == 0 => lhs,
        (SRem, _) if constant == 1 || constant == ones => graph.constant(width, 0),
        (Mul | UDiv | SDiv, _) if constant == 1 => lhs,
        (Sub, _) => graph.binary_constant(Add, lhs, constant.wrapping_neg()),
        (Mul | SDiv, _) if constant == ones => negate(graph, lhs),
        (Mul, _) if constant.is_power_of_two() => graph.binary_constant(Shl, lhs, log2),
        (UDiv, _) if constant.is_power_of_two() => graph.binary_constant(LShr, lhs, log2),
        (URem, _) if constant.is_power_of_two() => graph.binary_constant(And, lhs, constant - 1),
        (Xor, Shape::Compare(predicate, a, b)) if constant == 1 => graph.compare(predicate.inverse(), a, b),
        (Add, Shape::Binary(Sub, minuend, value)) => {
            let minuend = graph.constant(width, graph.as_constant(minuend)?.wrapping_add(constant));
            graph.binary(Sub, minuend, value)
        }
        (_, Shape::Select(condition, if_true, if_false)) if graph.has_one_use(lhs) => {
            let fold = |arm| evaluate(op, width, graph.as_constant(arm)?, constant);
            let [if_true, if_false] = [fold(if_true)?, fold(if_false)?].map(|arm| graph.constant(width, arm));
            graph.select(condition, if_true, if_false)
        }
        _ => return None,
    })
}

/// Simplifies `(value inner_op inner) op outer`.
fn after_constant<G: Graph>(graph: &mut G, op: BinaryOp, lhs: G::Value, outer: u64) -> Option<G::Value> {
    let (inner_op, value, inner) = graph.as_binary_constant(lhs)?;
    let known = graph.known_bits(value);
    let width = known.width();
    let ones = low_bits(width);
    if (op.is_shift() && outer >= width.into()) || (inner_op.is_shift() && inner >= width.into()) {
        return None;
    }
    // The offsets of an address must still be joined, or a field of a context could not be reached.
    if (inner_op, op) != (Add, Add) && graph.may_be_tested(lhs) {
        return None;
    }
    Some(match (inner_op, op) {
        (Add, Add) | (Mul, Mul) | (And, And) | (Or, Or) | (Xor, Xor) if op != Add || graph.may_reassociate(lhs) => {
            graph.binary_constant(op, value, evaluate(op, width, inner, outer)?)
        }
        (Shl, Shl) | (LShr, LShr) | (AShr, AShr) if inner + outer < width.into() => {
            graph.binary_constant(op, value, inner + outer)
        }
        (AShr, AShr) => graph.binary_constant(AShr, value, (width - 1).into()),
        (AShr, LShr) if outer == (width - 1).into() => graph.binary_constant(LShr, value, outer),
        (Shl, AShr) if inner == outer && inner < known.sign_bits().into() => value,
        (Shl, LShr) if inner == outer => graph.binary_constant(And, value, ones >> outer),
        (LShr | AShr, Shl) if inner == outer => graph.binary_constant(And, value, ones << outer),
        (Shl, Mul) => graph.binary_constant(Mul, value, outer << inner),
        (Mul, Shl) if graph.has_one_use(lhs) => graph.binary_constant(Mul, value, inner << outer),
        (And, Add | Or) if inner ^ outer == ones => graph.binary_constant(Or, value, outer),
        (Or | Xor, And) if inner & outer == 0 => graph.binary_constant(And, value, outer),
        (Add, And) if inner & low_bits(64 - outer.leading_zeros()) == 0 => graph.binary_constant(And, value, outer),
        (Xor, Add) if inner == ones => {
            let minuend = graph.constant(width, outer.wrapping_sub(1));
            graph.binary(Sub, minuend, value)
        }
        _ => return None,
    })
}

fn with_variable<G: Graph>(graph: &mut G, op: BinaryOp, lhs: G::Value, rhs: G::Value) -> Option<G::Value> {
    let width = graph.known_bits(lhs).width();
    let is_zero = |graph: &G, value| graph.as_constant(value) == Some(0);
    Some(match (op, graph.shape(lhs), graph.shape(rhs)) {
        (And | Or, ..) if lhs == rhs => lhs,
        (Sub | Xor, ..) if lhs == rhs => graph.constant(width, 0),
        (Sub, Shape::Binary(Add, ..), _) if graph.hides_distances(rhs) => return None,
        (Sub, Shape::Binary(Add, a, b), _) | (Xor, Shape::Binary(Xor, a, b), _) if a == rhs => b,
        (Sub, Shape::Binary(Add, a, b), _) | (Xor, Shape::Binary(Xor, a, b), _) if b == rhs => a,
        (Add, Shape::Binary(Sub, a, b), _) if b == rhs => a,
        (Add, _, Shape::Binary(Sub, a, b)) if b == lhs => a,
        (Sub, _, Shape::Binary(Sub, a, b)) if a == lhs => b,
        (Add, _, Shape::Binary(Sub, zero, b)) if is_zero(graph, zero) => graph.binary(Sub, lhs, b),
        (Add, Shape::Binary(Sub, zero, b), _) if is_zero(graph, zero) => graph.binary(Sub, rhs, b),
        (Sub, _, Shape::Binary(Sub, zero, b)) if is_zero(graph, zero) => graph.binary(Add, lhs, b),
        (Sub, Shape::Constant(0), Shape::Binary(Sub, a, b)) if graph.has_one_use(rhs) => graph.binary(Sub, b, a),
        (Sub, Shape::Constant(minuend), Shape::Binary(Add, value, addend)) if graph.has_one_use(rhs) => {
            let minuend = graph.constant(width, minuend.wrapping_sub(graph.as_constant(addend)?));
            graph.binary(Sub, minuend, value)
        }
        _ => return None,
    })
}

fn negate<G: Graph>(graph: &mut G, value: G::Value) -> G::Value {
    let zero = graph.constant(graph.known_bits(value).width(), 0);
    graph.binary(Sub, zero, value)
}
