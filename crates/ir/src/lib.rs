//! Tinsmith's LLVM-compatible IR, with its builder, printer, verifier and graph analyses.
