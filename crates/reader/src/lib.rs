//! Reads LLVM IR into Tinsmith's IR.
