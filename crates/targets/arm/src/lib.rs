//! The 32-bit ARM target of Tinsmith.
