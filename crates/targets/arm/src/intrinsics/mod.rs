//! The intrinsics of ACLE and CMSIS. Each is a row of [`TABLE`], which the optimiser, the legaliser and the selector read.
//!
//! A call becomes one node that holds the number of its row: an `Op::Target` if it only computes, which passes merge,
//! move and delete like any other, and otherwise a `Special::Target`. Its arguments are the words of the call's.

mod loops;
mod sequences;
mod table;
#[cfg(test)]
mod tests;
mod vectors;

use smallvec::SmallVec;
use tinsmith_codegen::lir::{Function, Op, Special, Ty, Value};
use tinsmith_codegen::{IntrinsicCall, Unsupported};
use tinsmith_ir::BinaryOp;
use tinsmith_ir::Type;
use tinsmith_ir::model::Pattern;
use tinsmith_mir::Opcode;

pub use self::table::TABLE;
use crate::Subtarget;
use crate::isa::{Kind, Row};
use crate::templates::{self, Parts};

/// What a row becomes.
#[derive(Clone, Copy, Debug)]
pub enum Lowered {
    /// The operands that it writes are the words of the result. Without `inputs`, it reads those of the arguments in order.
    Instruction { opcode: Opcode, inputs: Option<&'static [Input]> },
    /// No one instruction does it.
    Sequence(fn(&Subtarget, &mut Function, &[Value]) -> Parts),
}

/// Where an operand that an instruction reads comes from.
#[derive(Clone, Copy, Debug)]
pub enum Input {
    /// This word of the arguments.
    Arg(u8),
    /// This immediate.
    Fixed(i32),
    /// This word, in the register of that operand. These come last.
    Tie(u8, u8),
}

/// What a row's instruction reads, given how many `words` its arguments have.
pub fn inputs(listed: Option<&'static [Input]>, words: usize) -> impl Iterator<Item = Input> {
    let in_order = (0..words as u8).map(Input::Arg).filter(move |_| listed.is_none());
    listed.into_iter().flatten().copied().chain(in_order)
}

/// Whether an operand of this kind is a register, rather than an immediate.
pub fn is_register(kind: &Kind) -> bool {
    matches!(kind, Kind::Core(_) | Kind::Halved(_) | Kind::Single | Kind::Double | Kind::Odd)
}

/// The `values` of a call of the row `number`, as [`Input`] counts them: one by one, but a double whole even where the
/// subtarget keeps it in two words.
pub fn group<'a>(number: usize, lir: &Function, mut values: &'a [Value]) -> SmallVec<[&'a [Value]; 6]> {
    let mut words = SmallVec::new();
    for &param in TABLE.rows[number].params {
        let (own, rest) = values.split_at(match param {
            Pattern::Scalar(Type::I64 | Type::DOUBLE) if lir.ty(values[0]) != Ty::F64 => 2,
            _ => 1,
        });
        words.extend(own.chunks(if param == Pattern::Scalar(Type::DOUBLE) { 2 } else { 1 }));
        values = rest;
    }
    words
}

/// Whether each of the `words` that `row` takes as an immediate is a constant that it can encode.
fn fits(row: &Row, listed: Option<&'static [Input]>, lir: &Function, words: &[&[Value]]) -> bool {
    let read = (0..row.operands.len()).filter(|&index| !row.operands[index].is_def).map(|index| row.kind(index));
    read.zip(inputs(listed, words.len())).all(|(kind, input)| match input {
        Input::Arg(word) if !is_register(kind) => {
            lir.signed_of(words[usize::from(word)][0]).is_some_and(|number| kind.accepts(number as i32))
        }
        _ => true,
    })
}

/// Lowers a call of an intrinsic that the legaliser does not know, if ARM has it.
pub fn lower(subtarget: &Subtarget, mut call: IntrinsicCall<'_>) -> Result<Option<Parts>, Unsupported> {
    let (name, (module, body), candidates) = (call.name, call.source, TABLE.find(call.name));
    if candidates.is_empty()
        && let Some(lowered) = vectors::lower(subtarget, &mut call)
    {
        return lowered.map(Some).or_else(|obstacle| Unsupported::error(format!("intrinsic '{name}': {obstacle}")));
    } else if candidates.is_empty() {
        return loops::lower(&mut call)
            .map_or_else(|| templates::generic_intrinsic(subtarget, call), |it| Ok(Some(it)));
    }
    let words: Parts = call.args.iter().flatten().copied().collect();
    let mut obstacle = "the intrinsic has the wrong arguments, or one that is not a constant";
    for number in candidates.filter(|&number| TABLE.rows[number].matches(&module.types, body, call.call)) {
        match TABLE.rows[number].instruction {
            Lowered::Sequence(build) => return Ok(Some(build(subtarget, call.lir, &words))),
            Lowered::Instruction { opcode, .. } if !subtarget.has_instruction(opcode) => {
                obstacle = "the subtarget lacks its instruction, or a form of it for this constant";
            }
            Lowered::Instruction { opcode, inputs }
                if !fits(subtarget.mode().row(opcode), inputs, call.lir, &group(number, call.lir, &words)) =>
            {
                obstacle = "a constant argument is out of range";
            }
            Lowered::Instruction { .. } => return Ok(Some(append(call.lir, number, &words, call.results))),
        }
    }
    Unsupported::error(format!("intrinsic '{name}': {obstacle}"))
}

/// The saturating sum or difference of two integers, by the intrinsic that does it on a word or on its lanes.
pub fn saturating(
    subtarget: &Subtarget,
    lir: &mut Function,
    op: BinaryOp,
    signed: bool,
    width: u32,
    words: [Value; 2],
) -> Option<Value> {
    let name = match (op, signed, width) {
        (BinaryOp::Add | BinaryOp::Sub, _, 8 | 16) => {
            format!(
                "llvm.arm.{}q{}{width}",
                if signed { "" } else { "u" },
                if op == BinaryOp::Add { "add" } else { "sub" }
            )
        }
        (BinaryOp::Add | BinaryOp::Sub, true, 32) => {
            format!("llvm.arm.q{}", if op == BinaryOp::Add { "add" } else { "sub" })
        }
        _ => return None,
    };
    let is_there = |&number: &usize| matches!(TABLE.rows[number].instruction, Lowered::Instruction { opcode, .. } if subtarget.has_instruction(opcode));
    Some(append(lir, TABLE.find(&name).find(is_there)?, &words, &[Ty::I32])[0])
}

/// Appends the node for the intrinsic `name`, without its prefix. One with several results has the type `Ty::None`.
pub fn append_named(lir: &mut Function, name: &str, words: &[Value], ty: Ty) -> Option<Value> {
    Some(append_node(lir, TABLE.rows.iter().position(|row| row.name == name)?, words, ty))
}

fn append_node(lir: &mut Function, number: usize, words: &[Value], ty: Ty) -> Value {
    if TABLE.rows[number].effects.is_computation() {
        lir.pure(Op::Target(number as u32), ty, words)
    } else {
        lir.append(Op::Special(Special::Target(number as u32)), ty, words)
    }
}

/// Appends the node for the row `number`, and returns its results.
fn append(lir: &mut Function, number: usize, words: &[Value], results: &[Ty]) -> Parts {
    let ty = if let &[only] = results { only } else { Ty::None };
    let whole = append_node(lir, number, words, ty);
    if ty != Ty::None {
        return Parts::from_slice(&[whole]);
    }
    (0..).zip(results).map(|(index, &ty)| lir.append(Op::Part(index), ty, &[whole])).collect()
}
