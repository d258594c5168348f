//! The text form of machine IR.
//!
//! ```text
//! function @max size Speed
//!   frame wants_frame_pointer
//!   slot0 spill 4 align 4
//!   table0 bb1 bb2
//!   registers gpr gpr
//! bb0: frequency 1
//!   CMP_RR r0, r1
//!   MOV_R =r0, r1, r0~0 if lt
//!   RET {r0}
//! end
//! ```
//!
//! A header may end in `parameters N read N`, two sets of units as numbers.
//! A written register starts with `=`, or `=&` if it is written early; `~N` ties a register to operand `N`; braces
//! hold a set; `'N` after a register is a modifier, and `*N` makes it the first of a run of `N`. `taken:N` is a
//! probability in 65536ths, `asm:N` a statement, `pad:N` a landing pad, and `from:%N` or `from:variable` a provenance.
//! `%3.lo` is a part of a virtual register. Symbols are `@global`, `$runtime` or `@function:label`, then
//! `+offset`; odd characters in names are percent-encoded, and `@#N` is the `N`th unnamed global. An instruction's
//! flags follow it, each after a `!`. `registers` gives the class of each virtual register. An `assembly` line
//! holds the fields of the next [`InlineAsm`](crate::InlineAsm), its text percent-encoded. `;` starts a comment.
//!
//! Last on its line, an access says what it touches: `[BASE+OFFSET:BYTES]`, where the base is a slot, a global,
//! `incoming`, `parameterN`, `pointerN` or `program`.
//!
//! A file is an IR module, a [`SEPARATOR`] line, and machine functions. Reading it back gives the same object.
//! The separator gives the version of the form, and has none in version 1. Older versions are upgraded as they are read.

mod parse;
mod print;
mod upgrade;

pub use parse::MirFile;
pub use print::{InstText, print};

/// The line between the IR module and the machine functions of a file.
pub const SEPARATOR: &str = "--- machine functions, version 3";

/// The version that [`SEPARATOR`] names.
const VERSION: u32 = 3;
