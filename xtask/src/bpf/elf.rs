//! The parts of a BPF object that the suites look at.

use anyhow::Result;
use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

pub const SLOT: usize = 8;
pub const CALL: u8 = 0x85;
pub const LOAD_WIDE: u8 = 0x18;

pub struct Elf<'a>(pub object::File<'a>);

/// One slot of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub opcode: u8,
    pub destination: u8,
    pub source: u8,
    pub offset: i16,
    pub immediate: i32,
}

/// A function or variable that the object defines.
pub struct Definition<'a> {
    pub symbol: object::Symbol<'a, 'a>,
    pub section: object::Section<'a, 'a>,
    pub name: &'a str,
    pub section_name: &'a str,
    /// Empty for a variable that starts as zeros.
    pub bytes: &'a [u8],
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        Ok(Elf(object::File::parse(bytes)?))
    }

    /// The contents of the section `name`; nothing if there is none.
    pub fn section(&self, name: &str) -> &'a [u8] {
        self.0.section_by_name(name).and_then(|section| section.data().ok()).unwrap_or_default()
    }

    pub fn slots(&self) -> u64 {
        let code = self.0.sections().filter(|section| section.kind() == SectionKind::Text);
        code.map(|section| section.size() / SLOT as u64).sum()
    }

    /// `SymbolKind::Text` gives the functions, and `SymbolKind::Data` the variables.
    pub fn definitions(&self, kind: SymbolKind) -> impl Iterator<Item = Definition<'_>> {
        self.0.symbols().filter(move |symbol| symbol.kind() == kind).filter_map(|symbol| {
            let section = self.0.section_by_index(symbol.section_index()?).ok()?;
            let bytes = section.data_range(symbol.address(), symbol.size()).ok()?.unwrap_or_default();
            Some(Definition { name: symbol.name().ok()?, section_name: section.name().ok()?, bytes, symbol, section })
        })
    }

    /// `bytes` as 32-bit words.
    pub fn words(&self, bytes: &[u8]) -> Vec<u32> {
        let read = if self.0.is_little_endian() { u32::from_le_bytes } else { u32::from_be_bytes };
        bytes.as_chunks().0.iter().copied().map(read).collect()
    }

    pub fn instructions(&self, code: &[u8]) -> Vec<Instruction> {
        let decode = |&[opcode, registers, a, b, c, d, e, f]: &[u8; SLOT]| {
            let (registers, offset, immediate) = match self.0.is_little_endian() {
                true => (registers, i16::from_le_bytes([a, b]), i32::from_le_bytes([c, d, e, f])),
                false => (registers.rotate_left(4), i16::from_be_bytes([a, b]), i32::from_be_bytes([c, d, e, f])),
            };
            Instruction { opcode, destination: registers & 15, source: registers >> 4, offset, immediate }
        };
        code.as_chunks().0.iter().map(decode).collect()
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
