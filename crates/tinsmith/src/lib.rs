//! Compiles LLVM IR to ELF objects without LLVM: a library and a drop-in llc and opt.
