//! The runtime library: the work that becomes a call when there is no instruction for it.

use tinsmith_ir::{Align, BinaryOp, CallingConvention, FloatKind, FloatOp, FloatPredicate};

/// A job for the runtime library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields of each variant go by their names")]
pub enum Routine {
    /// A shift, multiplication, division or remainder of integers of 32 or 64 bits. A shift amount has 32.
    Integer(BinaryOp, u32),
    /// Arithmetic on floats.
    Float(FloatOp, FloatKind),
    /// One of `oeq`, `olt`, `ole`, `ogt`, `oge` and `uno`.
    Compare(FloatPredicate, FloatKind),
    /// From the first format to the second.
    Resize(FloatKind, FloatKind),
    /// To an integer of 32 or 64 bits.
    ToInt { from: FloatKind, bits: u32, signed: bool },
    /// From an integer of 32 or 64 bits.
    FromInt { to: FloatKind, bits: u32, signed: bool },
    /// `memcpy` between blocks with this alignment.
    Copy(Align),
    /// `memmove` between blocks with this alignment.
    Move(Align),
    /// `memset` of a block with this alignment.
    Fill { align: Align, with_zero: bool },
    /// The thread pointer.
    ThreadPointer,
}

/// How a helper's interface differs from that of libgcc or the C library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// It does not.
    Standard,
    /// A comparison that returns 1 or 0.
    Boolean,
    /// A division that returns the quotient and then the remainder.
    QuotientAndRemainder,
    /// A fill that takes the length before the byte.
    LengthFirst,
    /// A fill that takes no byte.
    LengthOnly,
}

/// A library function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Helper {
    /// Its symbol.
    pub name: &'static str,
    /// How it is called.
    pub convention: CallingConvention,
    /// What it takes and returns.
    pub form: Form,
}

impl Helper {
    /// An ordinary C function.
    pub const fn c(name: &'static str) -> Self {
        Self { name, convention: CallingConvention::C, form: Form::Standard }
    }
}

/// The name for `float`, `double` or `fp128`, made of a prefix, that format's infix, and a suffix.
macro_rules! by_format {
    ($kind:expr, $prefix:literal, $suffix:literal) => {
        by_format!(
            $kind,
            [concat!($prefix, "sf", $suffix), concat!($prefix, "df", $suffix), concat!($prefix, "tf", $suffix)]
        )
    };
    ($kind:expr, $names:expr) => {
        match $kind {
            FloatKind::Float => Some($names[0]),
            FloatKind::Double => Some($names[1]),
            FloatKind::Fp128 => Some($names[2]),
            _ => None,
        }
    };
}

/// The name of a function of `<math.h>` for a format.
macro_rules! math_name {
    ($kind:expr, $name:literal) => {
        $crate::runtime::by_format!($kind, [concat!($name, "f"), $name, concat!($name, "l")])
    };
}

pub(crate) use {by_format, math_name};

impl Routine {
    /// The function of libgcc, compiler-rt or the C library that does this.
    pub fn standard_helper(self) -> Option<Helper> {
        use FloatKind::{BFloat, Double, Float, Fp128, Half};
        let name = match self {
            Self::Integer(op, bits) => {
                let names = match op {
                    BinaryOp::Mul => ["__mulsi3", "__muldi3"],
                    BinaryOp::UDiv => ["__udivsi3", "__udivdi3"],
                    BinaryOp::SDiv => ["__divsi3", "__divdi3"],
                    BinaryOp::URem => ["__umodsi3", "__umoddi3"],
                    BinaryOp::SRem => ["__modsi3", "__moddi3"],
                    BinaryOp::Shl => ["__ashlsi3", "__ashldi3"],
                    BinaryOp::LShr => ["__lshrsi3", "__lshrdi3"],
                    BinaryOp::AShr => ["__ashrsi3", "__ashrdi3"],
                    _ => return None,
                };
                names[usize::from(bits == 64)]
            }
            Self::Float(FloatOp::Add, kind) => by_format!(kind, "__add", "3")?,
            Self::Float(FloatOp::Sub, kind) => by_format!(kind, "__sub", "3")?,
            Self::Float(FloatOp::Mul, kind) => by_format!(kind, "__mul", "3")?,
            Self::Float(FloatOp::Div, kind) => by_format!(kind, "__div", "3")?,
            Self::Float(FloatOp::Rem, kind) => math_name!(kind, "fmod")?,
            Self::Compare(FloatPredicate::Oeq, kind) => by_format!(kind, "__eq", "2")?,
            Self::Compare(FloatPredicate::Olt, kind) => by_format!(kind, "__lt", "2")?,
            Self::Compare(FloatPredicate::Ole, kind) => by_format!(kind, "__le", "2")?,
            Self::Compare(FloatPredicate::Ogt, kind) => by_format!(kind, "__gt", "2")?,
            Self::Compare(FloatPredicate::Oge, kind) => by_format!(kind, "__ge", "2")?,
            Self::Compare(FloatPredicate::Uno, kind) => by_format!(kind, "__unord", "2")?,
            Self::Resize(Half, Float) => "__extendhfsf2",
            Self::Resize(Float, Double) => "__extendsfdf2",
            Self::Resize(from, Fp128) => by_format!(from, "__extend", "tf2")?,
            Self::Resize(from, Double) => by_format!(from, "__trunc", "df2")?,
            Self::Resize(from, Float) => by_format!(from, "__trunc", "sf2")?,
            Self::Resize(from, Half) => by_format!(from, "__trunc", "hf2")?,
            Self::Resize(from, BFloat) => by_format!(from, "__trunc", "bf2")?,
            Self::ToInt { from, bits: 32, signed: true } => by_format!(from, "__fix", "si")?,
            Self::ToInt { from, bits: 32, signed: false } => by_format!(from, "__fixuns", "si")?,
            Self::ToInt { from, signed: true, .. } => by_format!(from, "__fix", "di")?,
            Self::ToInt { from, signed: false, .. } => by_format!(from, "__fixuns", "di")?,
            Self::FromInt { to, bits: 32, signed: true } => by_format!(to, "__floatsi", "")?,
            Self::FromInt { to, bits: 32, signed: false } => by_format!(to, "__floatunsi", "")?,
            Self::FromInt { to, signed: true, .. } => by_format!(to, "__floatdi", "")?,
            Self::FromInt { to, signed: false, .. } => by_format!(to, "__floatundi", "")?,
            Self::Copy(_) => "memcpy",
            Self::Move(_) => "memmove",
            Self::Fill { .. } => "memset",
            Self::Compare(..) | Self::Resize(..) | Self::ThreadPointer => return None,
        };
        Some(Helper::c(name))
    }
}

impl std::fmt::Display for Routine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Integer(op, bits) => write!(f, "a {bits}-bit '{}'", op.keyword()),
            Self::Float(_, kind) | Self::Compare(_, kind) => write!(f, "arithmetic on '{}'", kind.keyword()),
            Self::Resize(kind, _) | Self::ToInt { from: kind, .. } | Self::FromInt { to: kind, .. } => {
                write!(f, "this conversion of '{}'", kind.keyword())
            }
            Self::Copy(_) => f.write_str("'memcpy'"),
            Self::Move(_) => f.write_str("'memmove'"),
            Self::Fill { .. } => f.write_str("'memset'"),
            Self::ThreadPointer => f.write_str("thread-local storage"),
        }
    }
}
