//! The helper functions of the Run-time ABI for the Arm Architecture. All take floats in core registers.

use tinsmith_codegen::runtime::{Form, Helper, Routine};
use tinsmith_ir::FloatKind::{Double, Float, Half};
use tinsmith_ir::{Align, BinaryOp, CallingConvention, FloatKind, FloatOp, FloatPredicate};

use crate::Subtarget;

/// The helper for `routine`: the ABI's if it has one, and otherwise that of libgcc or the C library.
pub fn helper(subtarget: &Subtarget, routine: Routine) -> Option<Helper> {
    let is_memory = matches!(routine, Routine::Copy(_) | Routine::Move(_) | Routine::Fill { .. });
    match abi_helper(routine).filter(|_| subtarget.has_abi_memory_helpers || !is_memory) {
        Some((name, form)) => Some(Helper { name, convention: CallingConvention::ARM_AAPCS, form }),
        None => routine.standard_helper(),
    }
}

fn abi_helper(routine: Routine) -> Option<(&'static str, Form)> {
    macro_rules! by_format {
        ($kind:expr, $prefix:literal, $suffix:literal) => {
            single_or_double(
                $kind,
                concat!("__aeabi_", $prefix, "f", $suffix),
                concat!("__aeabi_", $prefix, "d", $suffix),
            )?
        };
    }
    macro_rules! by_alignment {
        ($align:expr, $name:literal) => {
            for_alignment(
                $align,
                [concat!("__aeabi_", $name), concat!("__aeabi_", $name, "4"), concat!("__aeabi_", $name, "8")],
            )
        };
    }
    let both = |name| Some((name, Form::QuotientAndRemainder));
    let name = match routine {
        Routine::Integer(BinaryOp::SDiv, 32) => "__aeabi_idiv",
        Routine::Integer(BinaryOp::UDiv, 32) => "__aeabi_uidiv",
        Routine::Integer(BinaryOp::SRem, 32) => return both("__aeabi_idivmod"),
        Routine::Integer(BinaryOp::URem, 32) => return both("__aeabi_uidivmod"),
        Routine::Integer(BinaryOp::SDiv | BinaryOp::SRem, 64) => return both("__aeabi_ldivmod"),
        Routine::Integer(BinaryOp::UDiv | BinaryOp::URem, 64) => return both("__aeabi_uldivmod"),
        Routine::Integer(BinaryOp::Mul, 64) => "__aeabi_lmul",
        Routine::Integer(BinaryOp::Shl, 64) => "__aeabi_llsl",
        Routine::Integer(BinaryOp::LShr, 64) => "__aeabi_llsr",
        Routine::Integer(BinaryOp::AShr, 64) => "__aeabi_lasr",
        Routine::Float(FloatOp::Add, kind) => by_format!(kind, "", "add"),
        Routine::Float(FloatOp::Sub, kind) => by_format!(kind, "", "sub"),
        Routine::Float(FloatOp::Mul, kind) => by_format!(kind, "", "mul"),
        Routine::Float(FloatOp::Div, kind) => by_format!(kind, "", "div"),
        Routine::Compare(predicate, kind) => {
            let name = match predicate {
                FloatPredicate::Oeq => by_format!(kind, "", "cmpeq"),
                FloatPredicate::Olt => by_format!(kind, "", "cmplt"),
                FloatPredicate::Ole => by_format!(kind, "", "cmple"),
                FloatPredicate::Ogt => by_format!(kind, "", "cmpgt"),
                FloatPredicate::Oge => by_format!(kind, "", "cmpge"),
                FloatPredicate::Uno => by_format!(kind, "", "cmpun"),
                _ => return None,
            };
            return Some((name, Form::Boolean));
        }
        Routine::Resize(Float, Double) => "__aeabi_f2d",
        Routine::Resize(Double, Float) => "__aeabi_d2f",
        // libgcc has only these names for `half`, and compiler-rt has them too.
        Routine::Resize(Half, Float) => "__gnu_h2f_ieee",
        Routine::Resize(Float, Half) => "__gnu_f2h_ieee",
        Routine::ToInt { from, bits: 32, signed: true } => by_format!(from, "", "2iz"),
        Routine::ToInt { from, bits: 32, signed: false } => by_format!(from, "", "2uiz"),
        Routine::ToInt { from, signed: true, .. } => by_format!(from, "", "2lz"),
        Routine::ToInt { from, signed: false, .. } => by_format!(from, "", "2ulz"),
        Routine::FromInt { to, bits: 32, signed: true } => by_format!(to, "i2", ""),
        Routine::FromInt { to, bits: 32, signed: false } => by_format!(to, "ui2", ""),
        Routine::FromInt { to, signed: true, .. } => by_format!(to, "l2", ""),
        Routine::FromInt { to, signed: false, .. } => by_format!(to, "ul2", ""),
        Routine::Copy(align) => by_alignment!(align, "memcpy"),
        Routine::Move(align) => by_alignment!(align, "memmove"),
        Routine::Fill { align, with_zero: true } => return Some((by_alignment!(align, "memclr"), Form::LengthOnly)),
        Routine::Fill { align, with_zero: false } => return Some((by_alignment!(align, "memset"), Form::LengthFirst)),
        Routine::ThreadPointer => "__aeabi_read_tp",
        _ => return None,
    };
    Some((name, Form::Standard))
}

fn single_or_double(kind: FloatKind, single: &'static str, double: &'static str) -> Option<&'static str> {
    match kind {
        Float => Some(single),
        Double => Some(double),
        _ => None,
    }
}

fn for_alignment(align: Align, names: [&'static str; 3]) -> &'static str {
    names[align.log2().clamp(1, 3) as usize - 1]
}
