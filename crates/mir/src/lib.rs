//! Tinsmith's machine IR and its generic passes.
