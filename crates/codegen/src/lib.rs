//! Legalisation, the selection framework and the module driver of Tinsmith.
