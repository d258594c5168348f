//! Tinsmith's target-independent IR passes.
