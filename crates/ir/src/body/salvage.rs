//! Says how to compute a value from its operands in the language of `DIExpression`, so that a variable outlives the
//! instruction that it was in.
//!
//! A debugger computes on a stack of words. As in a register, the bits above the width of a value may be anything.

use smallvec::{SmallVec, smallvec};

use super::{Body, DebugKind, DebugRecord, Value};
use crate::debug::{Node, fragment, operations};
use crate::known_bits::low_bits;
use crate::{
    BinaryOp, Call, CastOp, GepStep, IntPredicate, Intrinsic, Metadata, MetadataNode, Module, Op, Type, Types, View,
};

/// The longest expression and the most values of a record that is salvaged again, which keeps chains of them linear.
const MOST_OPERATIONS: usize = 48;
const MOST_VALUES: usize = 4;

/// One step of a [`Formula`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// Pushes a value.
    Value(Value),
    /// Pushes a number.
    Number(u64),
    /// The DWARF operation of this name.
    Operator(&'static str),
    /// Extends the top of the stack from this many bits, with its sign or not.
    Extend(u32, bool),
}

/// A computation in postfix order.
pub type Formula = SmallVec<[Term; 6]>;

impl Body {
    /// How `inst` follows from its operands, if all of them fit a word and a debugger can do the same.
    pub fn formula(&self, types: &Types, inst: Value) -> Option<Formula> {
        let word = types.size_in_bits(Type::PTR) as u32;
        let width = |value: Value| {
            let ty = self.ty(value);
            (ty.is_int() || ty.is_pointer()).then(|| types.size_in_bits(ty) as u32).filter(|&bits| bits <= word)
        };
        // `extension` says how the operation needs the bits above the value's own.
        let operand = |value: Value, extension: Option<bool>| -> Option<Formula> {
            let bits = width(value)?;
            Some(match (self.as_int(value), extension) {
                (Some(_), Some(true)) => smallvec![Term::Number(self.as_signed(value)? as u64 & low_bits(word))],
                (Some(number), _) => smallvec![Term::Number(number)],
                _ if matches!(self.op(value), Op::Zero) => smallvec![Term::Number(0)],
                (_, Some(is_signed)) if bits < word => smallvec![Term::Value(value), Term::Extend(bits, is_signed)],
                _ => smallvec![Term::Value(value)],
            })
        };
        let binary = |name, [lhs, rhs]: [Option<Formula>; 2]| -> Option<Formula> {
            Some(lhs?.into_iter().chain(rhs?).chain([Term::Operator(name)]).collect())
        };
        let compare = |predicate: IntPredicate, lhs, rhs| {
            let name = match predicate.signed() {
                IntPredicate::Eq => "DW_OP_eq",
                IntPredicate::Ne => "DW_OP_ne",
                IntPredicate::Sgt => "DW_OP_gt",
                IntPredicate::Sge => "DW_OP_ge",
                IntPredicate::Slt => "DW_OP_lt",
                _ => "DW_OP_le",
            };
            // A debugger compares with signs.
            let side = |value| match operand(value, Some(predicate.is_signed())) {
                side if predicate.is_signed() || predicate.is_equality() => side,
                side => binary("DW_OP_xor", [side, Some(smallvec![Term::Number(1 << (word - 1))])]),
            };
            binary(name, [side(lhs), side(rhs)])
        };
        // Without a branch: `b + (a - b) * condition`.
        let choose = |condition: Option<Formula>, a, b| {
            let difference = binary("DW_OP_minus", [operand(a, None), operand(b, None)]);
            binary("DW_OP_plus", [operand(b, None), binary("DW_OP_mul", [difference, condition])])
        };
        let bits = self.block_of(inst).and(width(inst))?;
        let formula = match self.view(inst) {
            View::Binary { op, lhs, rhs } => {
                let (name, extensions) = match op {
                    BinaryOp::Add => ("DW_OP_plus", [None; 2]),
                    BinaryOp::Sub => ("DW_OP_minus", [None; 2]),
                    BinaryOp::Mul => ("DW_OP_mul", [None; 2]),
                    BinaryOp::And => ("DW_OP_and", [None; 2]),
                    BinaryOp::Or => ("DW_OP_or", [None; 2]),
                    BinaryOp::Xor => ("DW_OP_xor", [None; 2]),
                    BinaryOp::Shl => ("DW_OP_shl", [None, Some(false)]),
                    BinaryOp::LShr => ("DW_OP_shr", [Some(false); 2]),
                    BinaryOp::AShr => ("DW_OP_shra", [Some(true), Some(false)]),
                    BinaryOp::SDiv => ("DW_OP_div", [Some(true); 2]),
                    _ => return None,
                };
                binary(name, [operand(lhs, extensions[0]), operand(rhs, extensions[1])])
            }
            View::ICmp { predicate, lhs, rhs } => compare(predicate, lhs, rhs),
            View::Select { condition, if_true, if_false } => match self.as_int(condition) {
                Some(truth) => operand(if truth == 0 { if_false } else { if_true }, None),
                None => choose(operand(condition, Some(false)), if_true, if_false),
            },
            View::Phi { .. } => {
                let inputs = self.operands(inst);
                let only =
                    inputs.iter().copied().find(|&input| input != inst && !matches!(self.op(input), Op::Poison))?;
                // Edges that are about to go bring poison, but an instruction may not have run on them.
                let agrees = |&input: &Value| {
                    input == only || matches!(self.op(input), Op::Poison) && self.block_of(only).is_none()
                };
                operand(only, None).filter(|_| inputs.iter().all(agrees))
            }
            View::Call(call @ Call { args: &[lhs, rhs], .. }) => {
                let predicate = match call.intrinsic? {
                    Intrinsic::Smax => IntPredicate::Sgt,
                    Intrinsic::Smin => IntPredicate::Slt,
                    Intrinsic::Umax => IntPredicate::Ugt,
                    Intrinsic::Umin => IntPredicate::Ult,
                    _ => return None,
                };
                choose(compare(predicate, lhs, rhs), lhs, rhs)
            }
            View::Cast { op: CastOp::Trunc | CastOp::Bitcast, value } | View::Freeze(value) => operand(value, None),
            View::Cast { op: CastOp::ZExt | CastOp::PtrToInt | CastOp::IntToPtr, value } => operand(value, Some(false)),
            View::Cast { op: CastOp::SExt, value } => operand(value, Some(true)),
            View::Gep { source, base, indices } => {
                let (mut terms, mut offset) = (operand(base, None)?, 0_i64);
                for step in self.gep_steps(types, source, indices) {
                    match step {
                        GepStep::Offset(bytes) => offset = offset.wrapping_add(bytes),
                        GepStep::Scaled { index, stride } => {
                            terms.extend(operand(index, Some(true))?);
                            terms.extend(
                                [Term::Number(stride), Term::Operator("DW_OP_mul")].into_iter().filter(|_| stride != 1),
                            );
                            terms.push(Term::Operator("DW_OP_plus"));
                        }
                    }
                }
                let name = if offset < 0 { "DW_OP_minus" } else { "DW_OP_plus" };
                terms.extend(
                    [Term::Number(offset.unsigned_abs()), Term::Operator(name)].into_iter().filter(|_| offset != 0),
                );
                Some(terms)
            }
            _ => None,
        };
        // A debugger reads whole bytes.
        if bits % 8 == 0 || matches!(self.op(inst), Op::ICmp(_)) {
            return formula;
        }
        binary("DW_OP_and", [formula, Some(smallvec![Term::Number(low_bits(bits))])])
    }

    /// Declares in the `parts` of `slot`, each with its offset and size in bits, the variables that were declared in it.
    pub fn split_declarations(
        &mut self,
        module: &Module,
        slot: Value,
        parts: impl Iterator<Item = (Value, (u64, u64))> + Clone,
    ) {
        let mut declarations = SmallVec::<[DebugRecord; 1]>::new();
        if self.has_debug_records() && self.is_in_debug_record(slot) {
            self.edit_debug_records_of(slot, |record| {
                declarations
                    .extend((record.kind == DebugKind::Declare && record.values[..] == [slot]).then(|| record.clone()));
            });
        }
        let Some(place) = self.next_inst(slot) else { return };
        for declaration in declarations {
            let total = Node::new(module, declaration.variable).map_or(0, Node::variable_size);
            let split = parts.clone().filter_map(|(part, bits)| declaration.for_part(module, part, bits, total));
            split.for_each(|record| self.add_debug_record(place, record));
        }
    }

    /// Makes the debug records of `inst`, which is about to go, compute it from its operands.
    #[inline]
    pub fn salvage(&mut self, module: &Module, inst: Value) {
        if self.has_debug_records()
            && self.is_in_debug_record(inst)
            && let Some(formula) = self.formula(&module.types, inst)
        {
            let word = module.types.size_in_bits(Type::PTR);
            self.edit_debug_records_of(inst, |record| record.substitute(module, inst, &formula, word));
        }
    }
}

fn name(text: &str) -> Metadata {
    Metadata::Words(text.into())
}

fn number(value: u64) -> Metadata {
    Metadata::number(value.into(), false)
}

/// An operand of a record that is this `DIExpression`.
fn expression(operands: Vec<Metadata>) -> Metadata {
    Metadata::Inline(Box::new(MetadataNode { kind: "DIExpression".into(), ..MetadataNode::tuple(operands) }))
}

impl DebugRecord {
    /// Puts `formula` in place of `old`, unless that makes the record too long.
    fn substitute(&mut self, module: &Module, old: Value, formula: &Formula, word: u64) {
        const ARGUMENT: &str = "DW_OP_LLVM_arg";
        if let [Term::Value(same)] = formula[..] {
            return self.values.iter_mut().filter(|value| **value == old).for_each(|value| *value = same);
        }
        let all = operations(module, &self.expression);
        let (own, tail) = all.split_at(all.len() - 3 * usize::from(fragment(all).is_some()));
        if own.len() > MOST_OPERATIONS || !self.values.contains(&old) || self.kind == DebugKind::Assign {
            return;
        }
        let (mut values, mut new) = (SmallVec::<[Value; 2]>::new(), Vec::new());
        let mut push = |value: Value, new: &mut Vec<Metadata>| {
            let kept = [Term::Value(value)];
            for term in if value == old { &formula[..] } else { &kept } {
                match *term {
                    Term::Value(value) => {
                        values.extend((!values.contains(&value)).then_some(value));
                        new.extend([
                            name(ARGUMENT),
                            number(values.iter().take_while(|&&it| it != value).count() as u64),
                        ]);
                    }
                    Term::Number(value) => new.extend([name("DW_OP_constu"), number(value)]),
                    Term::Operator(operator) => new.push(name(operator)),
                    Term::Extend(bits, is_signed) => {
                        let encoding = name(if is_signed { "DW_ATE_signed" } else { "DW_ATE_unsigned" });
                        new.extend(
                            [bits.into(), word]
                                .into_iter()
                                .flat_map(|it| [name("DW_OP_LLVM_convert"), number(it), encoding.clone()]),
                        );
                    }
                }
            }
        };
        let is_argument = |operation: &Metadata| operation.as_str() == Some(ARGUMENT);
        if !own.iter().any(is_argument) {
            push(old, &mut new);
        }
        let mut rest = own.iter();
        while let Some(operation) = rest.next() {
            if !is_argument(operation) {
                new.push(operation.clone());
            } else if let Some(&value) = rest.next().and_then(|index| self.values.get(index.as_int()? as usize)) {
                push(value, &mut new);
            } else {
                return;
            }
        }
        let is_list = new.iter().rposition(is_argument) != Some(0);
        if !(1..=MOST_VALUES).contains(&values.len()) || is_list && self.kind != DebugKind::Value {
            return;
        }
        // Any other expression already says whether it gives the variable or its address.
        let was_plain = self.kind != DebugKind::Declare && (own.is_empty() || own.len() == 2 && is_argument(&own[0]));
        new.extend(was_plain.then(|| name("DW_OP_stack_value")).into_iter().chain(tail.iter().cloned()));
        new.drain(..if is_list { 0 } else { 2 });
        (self.values, self.is_list, self.expression) = (values, is_list, expression(new));
    }

    /// The record that stands for this declaration where `value` is stored in its slot.
    pub fn holding(&self, module: &Module, value: Value) -> Self {
        let all = operations(module, &self.expression);
        let (own, tail) = all.split_at(all.len() - 3 * usize::from(fragment(all).is_some()));
        let mut record = Self { kind: DebugKind::Value, values: smallvec![value], ..self.clone() };
        // The slot held a pointer, and the declaration went on from there to the variable.
        if let [first, rest @ ..] = own
            && first.as_str() == Some("DW_OP_deref")
        {
            record.expression = expression(rest.iter().chain([first]).chain(tail).cloned().collect());
        }
        record
    }

    /// This declaration, for a slot that holds only `size` bits from `offset` on of what its own slot did. The variable
    /// has `total` bits.
    fn for_part(&self, module: &Module, slot: Value, (offset, size): (u64, u64), total: u64) -> Option<Self> {
        let all = operations(module, &self.expression);
        let (start, length) = fragment(all).unwrap_or((0, total));
        let size = size.min(length.checked_sub(offset)?);
        let part = [name("DW_OP_LLVM_fragment"), number(start + offset), number(size)];
        let operands = if size == total { Vec::new() } else { part.into() };
        let is_direct = all.len() == 3 * usize::from(fragment(all).is_some());
        (is_direct && size > 0).then(|| Self {
            values: smallvec![slot],
            expression: expression(operands),
            ..self.clone()
        })
    }
}
