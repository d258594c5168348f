//! Sections, symbols and fixups, written as ELF or assembly.
