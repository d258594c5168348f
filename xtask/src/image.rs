//! What a linked program holds. Its linker script keeps libraries and drivers in sections of their own, so the rest is
//! from the measured sources, whatever the compiler calls its objects.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use object::elf::{PF_X, SHF_ALLOC, SHF_EXECINSTR, SHT_PROGBITS};
use object::read::elf::{ElfFile32, ProgramHeader, SectionHeader};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, SymbolKind};

/// How the names of the sections begin that are not from the measured sources.
const NOT_MEASURED: [&str; 10] =
    [".library", ".vectors", ".tdata", ".interp", ".plt", ".got", ".init", ".fini", ".eh_frame", ".tm_clone_table"];
const UNWIND_ENTRY_BYTES: usize = 8;

#[derive(Default)]
pub struct Image {
    /// The address of its first executable segment.
    pub base: u32,
    /// The measured code.
    pub code: Vec<Range<u32>>,
    /// That, with its constants, its unwind tables and the initial values of its variables.
    pub rom_bytes: u64,
    /// By their addresses.
    pub functions: BTreeMap<u32, String>,
    /// The symbols that have no type.
    pub labels: Vec<(u32, String)>,
}

/// The functions that an unwind index at `address` describes.
fn unwound(index: &[u8], address: u32) -> impl Iterator<Item = u32> {
    let entries = index.as_chunks::<UNWIND_ENTRY_BYTES>().0.iter().zip((address..).step_by(UNWIND_ENTRY_BYTES));
    entries.map(|(&[a, b, c, d, ..], at)| at.wrapping_add_signed(i32::from_le_bytes([a, b, c, d]) << 1 >> 1))
}

impl Image {
    pub fn read(path: &Path) -> Result<Image> {
        let bytes = fs::read(path)?;
        let file = ElfFile32::<Endianness>::parse(&*bytes)?;
        let endian = file.endian();
        let first = file.elf_program_headers().iter().find(|segment| segment.p_flags(endian).contains(PF_X));
        let mut image = Image { base: first.context("the image has no code")?.p_vaddr(endian), ..Image::default() };
        for section in file.sections() {
            let (header, name) = (section.elf_section_header(), section.name()?);
            let is_stored = header.sh_type(endian) == SHT_PROGBITS && header.sh_flags(endian).contains(SHF_ALLOC);
            if is_stored && NOT_MEASURED.iter().all(|start| !name.starts_with(start)) {
                image.rom_bytes += section.size();
                let range = section.address() as u32..(section.address() + section.size()) as u32;
                image.code.extend(header.sh_flags(endian).contains(SHF_EXECINSTR).then_some(range));
            }
        }
        if let Some(index) = file.section_by_name(".ARM.exidx") {
            let entries = unwound(index.data()?, index.address() as u32).filter(|&at| image.is_measured(at)).count();
            image.rom_bytes += (entries * UNWIND_ENTRY_BYTES) as u64;
        }
        for symbol in file.symbols().filter(|symbol| !symbol.is_undefined()) {
            let (address, name) = (symbol.address() as u32 & !1, symbol.name()?.to_owned());
            match symbol.kind() {
                SymbolKind::Text => drop(image.functions.insert(address, name)),
                SymbolKind::Unknown | SymbolKind::Label => image.labels.push((address, name)),
                _ => {}
            }
        }
        Ok(image)
    }

    pub fn is_measured(&self, address: u32) -> bool {
        self.code.iter().any(|range| range.contains(&address))
    }

    pub fn code_bytes(&self) -> u64 {
        self.code.iter().map(|range| range.len() as u64).sum()
    }

    pub fn address_of(&self, function: &str) -> Option<u32> {
        self.functions.iter().find_map(|(&address, name)| (name == function).then_some(address))
    }

    /// The function that `address` is in, without the ending that a compiler gives its clones.
    pub fn function_at(&self, address: u32) -> &str {
        let name = self.functions.range(..=address).next_back().map_or("?", |(_, name)| name);
        name.split_once('.').map_or(name, |(original, _)| original)
    }
}

#[test]
fn an_unwind_index_points_both_ways() {
    let index = [0x7fff_ff00u32, 1, 0x20, 1].map(u32::to_le_bytes);
    assert_eq!(unwound(index.as_flattened(), 0x1000).collect::<Vec<_>>(), [0xf00, 0x1028]);
}
