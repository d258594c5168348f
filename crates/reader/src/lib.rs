//! Reads LLVM IR into Tinsmith's IR.
//!
//! Reading a module only reads its declarations. Function bodies and metadata are read when the
//! [`Module`] is asked for them, on whichever thread asks, so a syntax error in one is reported then.
//!
//! ```
//! let text = "define i32 @answer() {\n  ret i32 42\n}\n";
//! let module = tinsmith_reader::read("answer.ll", text.into(), Default::default())?;
//! let body = module.body(module.find("answer").unwrap())?;
//! assert_eq!(body.all_insts().count(), 1);
//! # Ok::<(), tinsmith_ir::Diagnostic>(())
//! ```

mod text;

use tinsmith_ir::{Diagnostic, Module};

/// What to keep besides the program itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// Whether to drop the names of local values and blocks, which only printed IR shows.
    pub discard_names: bool,
}

/// Reads the module in `bytes`. Messages call the input `name`.
pub fn read(name: &str, bytes: Vec<u8>, options: ReadOptions) -> Result<Module, Diagnostic> {
    const BITCODE_MAGICS: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];
    if BITCODE_MAGICS.iter().any(|magic| bytes.starts_with(magic)) {
        let message = format!("{name}: bitcode is not supported; pass textual IR (clang -S -emit-llvm, or llvm-dis)");
        return Err(Diagnostic::new(message, None));
    }
    text::read(name, bytes, options)
}
