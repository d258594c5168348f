//! Integer and pointer comparisons, beyond the shared rules.

use tinsmith_ir::BinaryOp::{AShr, Add, And, LShr, Shl, Sub, Xor};
use tinsmith_ir::CastOp::{IntToPtr, PtrToInt, SExt, ZExt};
use tinsmith_ir::IntPredicate::{self, Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::rules::{self, Graph, Shape};
use tinsmith_ir::{Attr, Constant, Flags, Linkage, Op, Value, View, sign_extend, truncate};

use super::Combiner;
use crate::analysis::address::{Address, Base};
use crate::analysis::non_null;

impl Combiner<'_> {
    pub(super) fn visit_compare(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Option<Value> {
        if self.body.op(lhs).is_constant() && !self.body.op(rhs).is_constant() {
            return Some(self.compare(predicate.swapped(), rhs, lhs));
        }
        if self.body.op(rhs).is_constant()
            && let Some(folded) = self.fold_into_phi(lhs).or_else(|| self.fold_into_select(lhs))
        {
            return Some(folded);
        }
        if self.body.ty(lhs).is_pointer() {
            return self.compare_pointers(predicate, lhs, rhs);
        }
        if !self.is_narrow(lhs) {
            return None;
        }
        rules::compare(self, predicate, lhs, rhs).or_else(|| match self.as_constant(rhs) {
            Some(constant) => self.compare_with_constant(predicate, lhs, constant),
            None => self.compare_variables(predicate, lhs, rhs),
        })
    }

    fn compare_with_constant(&mut self, predicate: IntPredicate, lhs: Value, constant: u64) -> Option<Value> {
        let width = self.known_bits(lhs).width();
        let (signed, flags, dies) = (sign_extend(constant, width), self.body.flags(lhs), self.has_one_use(lhs));
        // The shared rules have decided the comparisons with an extreme, so these cannot wrap.
        match predicate {
            Ule | Sle => {
                return Some(self.compare_constant(
                    if predicate == Ule { Ult } else { Slt },
                    lhs,
                    constant.wrapping_add(1),
                ));
            }
            Uge | Sge => {
                return Some(self.compare_constant(
                    if predicate == Uge { Ugt } else { Sgt },
                    lhs,
                    constant.wrapping_sub(1),
                ));
            }
            _ => {}
        }
        match self.as_cast(lhs) {
            Some((op @ (ZExt | SExt), source)) => {
                let bits = self.known_bits(source).width();
                let fits = if op == ZExt { constant <= low_bits(bits) } else { sign_extend(constant, bits) == signed };
                return fits.then(|| {
                    self.compare_constant(if op == ZExt { predicate.unsigned() } else { predicate }, source, constant)
                });
            }
            Some((PtrToInt, pointer))
                if constant == 0 && self.module.types.size_in_bits(self.body.ty(pointer)) == width.into() =>
            {
                let null = self.body.constant(Constant::zero(self.body.ty(pointer)));
                return Some(self.compare(predicate, pointer, null));
            }
            _ => {}
        }
        if let Some(test) = self.compare_three_way(predicate, lhs, constant) {
            return Some(test);
        }
        if let Shape::Binary(Sub, a, b) = self.shape(lhs)
            && dies
            && flags.contains(Flags::NSW)
        {
            match (predicate, signed) {
                (Sgt | Slt, 0) => return Some(self.compare(predicate, a, b)),
                (Sgt, -1) => return Some(self.compare(Sge, a, b)),
                (Slt, 1) => return Some(self.compare(Sle, a, b)),
                _ => {}
            }
        }
        let (op, value, operand) = self.as_binary_constant(lhs).filter(|_| dies)?;
        let representable = |number: i64| (sign_extend(number as u64, width) == number).then_some(number as u64);
        Some(match (op, predicate) {
            (Add, Slt | Sgt) if flags.contains(Flags::NSW) => self.compare_constant(
                predicate,
                value,
                representable(signed.checked_sub(sign_extend(operand, width))?)?,
            ),
            (Add, Ult | Ugt) if flags.contains(Flags::NUW) => {
                self.compare_constant(predicate, value, constant.checked_sub(operand)?)
            }
            (And, Eq | Ne) if constant == 0 && operand == 1 << (width - 1) => match predicate {
                Eq => self.compare_constant(Sgt, value, u64::MAX),
                _ => self.compare_constant(Slt, value, 0),
            },
            (And, Eq | Ne) if constant == 0 => {
                // A bit is tested where it is, without shifting it first.
                let (LShr, source, amount @ ..64) =
                    self.as_binary_constant(value).filter(|_| self.has_one_use(value))?
                else {
                    return None;
                };
                let masked = self.binary_constant(And, source, operand << amount);
                self.compare_constant(predicate, masked, 0)
            }
            (Shl, Eq | Ne) if constant == 0 && flags.intersects(Flags::NO_WRAP) => {
                self.compare_constant(predicate, value, 0)
            }
            (LShr | AShr, Eq | Ne) if constant == 0 && flags.contains(Flags::EXACT) => {
                self.compare_constant(predicate, value, 0)
            }
            // A difference of pointers is tested in bytes, while the bound stays small.
            (AShr, Eq | Ne | Slt | Sgt)
                if flags.contains(Flags::EXACT) && operand < 8 && (-8..16).contains(&signed) =>
            {
                self.compare_constant(predicate, value, representable(signed << operand)?)
            }
            (LShr, Eq) if constant == 0 && operand < width.into() => self.compare_constant(Ult, value, 1 << operand),
            (LShr, Ne) if constant == 0 && operand < width.into() => {
                self.compare_constant(Ugt, value, low_bits(operand as u32))
            }
            (Xor, Slt | Sgt) if operand >> (width - 1) == 0 && signed == -i64::from(predicate == Sgt) => {
                self.compare_constant(predicate, value, constant)
            }
            (Xor, _) if operand == low_bits(width) => {
                self.compare_constant(predicate.swapped(), value, truncate(!constant, width))
            }
            _ => return None,
        })
    }

    /// One test of whether the truth values `lhs` and `rhs` `differ`, or agree, if both ask the same about a sign.
    pub(super) fn compare_signs(&mut self, differ: bool, lhs: Value, rhs: Value) -> Option<Value> {
        let (Shape::Compare(predicate, a, bound), Shape::Compare(same, b, other)) = (self.shape(lhs), self.shape(rhs))
        else {
            return None;
        };
        // A verifier learns nothing of either value from a test of both.
        let is_sign = matches!((predicate, self.body.as_signed(bound)), (Slt, Some(0)) | (Sgt, Some(-1)))
            && self.capabilities.policies.is_empty();
        (is_sign && (predicate, bound) == (same, other) && (self.has_one_use(lhs) || self.has_one_use(rhs))).then(
            || {
                let signs = self.binary(Xor, a, b);
                self.compare_constant(if differ { Slt } else { Sge }, signs, 0)
            },
        )
    }

    fn compare_variables(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Option<Value> {
        if predicate.is_equality()
            && let Some(test) = self.compare_signs(predicate == Ne, lhs, rhs)
        {
            return Some(test);
        }
        if let Some(((op, a), (other, b))) = self.as_cast(lhs).zip(self.as_cast(rhs))
            && op == other
            && self.body.ty(a) == self.body.ty(b)
        {
            return match op {
                ZExt => Some(self.compare(predicate.unsigned(), a, b)),
                SExt => Some(self.compare(predicate, a, b)),
                PtrToInt if self.module.types.int_for_pointer(self.body.ty(a)) == self.body.ty(lhs) => {
                    Some(self.compare(predicate, a, b))
                }
                _ => None,
            };
        }
        let keeps_order = |this: &Self, sum| {
            predicate.is_equality()
                || this.body.flags(sum).contains(if predicate.is_signed() { Flags::NSW } else { Flags::NUW })
        };
        Some(match (self.shape(lhs), self.shape(rhs)) {
            (Shape::Binary(Add, a, b), Shape::Binary(Add, c, d))
                if (a == c || b == d) && keeps_order(self, lhs) && keeps_order(self, rhs) && self.has_one_use(lhs) =>
            {
                if a == c {
                    self.compare(predicate, b, d)
                } else {
                    self.compare(predicate, a, c)
                }
            }
            (Shape::Binary(Add, a, b), _) if a == rhs && keeps_order(self, lhs) => {
                self.compare_constant(predicate, b, 0)
            }
            (_, Shape::Binary(Add, a, b)) if a == lhs && keeps_order(self, rhs) => {
                self.compare_constant(predicate.swapped(), b, 0)
            }
            _ => return None,
        })
    }

    fn is_non_null(&self, pointer: Value) -> bool {
        self.body.ty(pointer).address_space() == Some(0)
            && !self.function.attributes.has(Attr::NullPointerIsValid)
            && match self.body.view(pointer) {
                View::Alloca { .. } => true,
                View::Argument(index) => {
                    let attributes = self.function.param(index as usize);
                    attributes.has(Attr::NonNull) || attributes.dereferenceable() > 0 || attributes.byval().is_some()
                }
                // A default that stands in for null.
                View::Select { condition, if_true, if_false } => {
                    let View::ICmp { predicate, lhs, rhs } = self.body.view(condition) else { return false };
                    let (kept, default) = if predicate == Ne { (if_true, if_false) } else { (if_false, if_true) };
                    let is_object = |global| self.module[global].linkage != Linkage::ExternWeak;
                    predicate.is_equality()
                        && (lhs, self.body.op(rhs)) == (kept, Op::Zero)
                        && matches!(self.body.op(default), Op::Global(global) if is_object(global) && self.module[global].as_variable().is_some())
                }
                View::Call(call) => call.result_has(self.module, Attr::NonNull),
                // No object is at null, so only a step of zero from there is in bounds.
                View::Gep { .. } if self.body.flags(pointer).contains(Flags::INBOUNDS) => {
                    self.as_step(pointer).and_then(|(_, bytes, _)| self.body.as_signed(bytes)).is_some_and(|it| it != 0)
                }
                _ => false,
            }
    }

    /// A verifier wants its own test of a pointer, and may let a program read through one that is null.
    fn is_shown_non_null(&self, pointer: Value) -> bool {
        self.capabilities.policies.is_empty()
            && non_null::is_shown_before(self.function, self.body, (&self.cfg, &self.dominators), pointer, self.current)
    }

    fn compare_pointers(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Option<Value> {
        let is_inbounds = |this: &Self, gep| {
            this.body.flags(gep).contains(Flags::INBOUNDS) && this.body.ty(gep).address_space() == Some(0)
        };
        if matches!(self.body.op(rhs), Op::Zero) && predicate.is_equality() {
            return match self.body.view(lhs) {
                _ if self.is_non_null(lhs) || self.is_shown_non_null(lhs) => Some(self.body.bool(predicate == Ne)),
                View::Gep { base, .. }
                    if is_inbounds(self, lhs)
                        && !self.function.attributes.has(Attr::NullPointerIsValid)
                        && (self.has_one_use(lhs) || self.is_non_null(base) || self.body.op(base).is_constant()) =>
                {
                    Some(self.compare(predicate, base, rhs))
                }
                View::Cast { op: IntToPtr, value }
                    if self.module.types.int_for_pointer(self.body.ty(lhs)) == self.body.ty(value) =>
                {
                    Some(self.compare_constant(predicate, value, 0))
                }
                _ => None,
            };
        }
        let (a, b) = (Address::of(self.module, self.body, lhs), Address::of(self.module, self.body, rhs));
        let is_inside = |address: &Address| address.is_dereferenceable(self.module, self.body, 1, Default::default());
        let is_stack = |address: &Address| matches!(address.base, Base::Value(_));
        let answer = match a.distance_from(&b) {
            Some(distance) if predicate.is_equality() || distance == 0 => predicate.holds_for(distance.cmp(&0)),
            Some(distance) if !predicate.is_signed() && is_inside(&a) && is_inside(&b) => {
                predicate.holds_for(distance.cmp(&0))
            }
            None if predicate.is_equality() && is_inside(&a) && is_inside(&b) && is_stack(&a) != is_stack(&b) => {
                predicate == Ne
            }
            _ => return None,
        };
        Some(self.body.bool(answer))
    }
}
