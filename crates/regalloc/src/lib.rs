//! Tinsmith's register allocator and its checker.
