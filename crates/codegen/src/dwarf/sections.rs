//! Writes finished DWARF into sections of the object, with its relocations.

use gimli::RunTimeEndian;
use gimli::write::{Dwarf, EndianVec, FrameTable, RelocateWriter, Relocation, RelocationTarget, Sections};
use rustc_hash::FxHashMap;
use tinsmith_mc::{Endianness, Fixup, Fragment, Label, Object, SectionSpec, SymbolRef, elf, store_int};

use crate::{DataField, Target};

#[derive(Clone)]
struct Section {
    bytes: EndianVec<RunTimeEndian>,
    relocations: Vec<Relocation>,
}

impl RelocateWriter for Section {
    type Writer = EndianVec<RunTimeEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

/// `symbol` gives the symbol that a number in an address stands for.
pub fn write(
    object: &mut Object,
    target: &dyn Target,
    mut dwarf: Dwarf,
    frames: Option<FrameTable>,
    symbol: impl Fn(usize) -> SymbolRef,
) -> Result<(), Box<dyn std::error::Error>> {
    let endian = object.format().endian;
    let bytes = EndianVec::new(if endian == Endianness::Big { RunTimeEndian::Big } else { RunTimeEndian::Little });
    let mut sections = Sections::new(Section { bytes, relocations: Vec::new() });
    dwarf.write(&mut sections)?;
    frames.map_or(Ok(()), |frames| frames.write_debug_frame(&mut sections.debug_frame))?;

    let relocates_offsets = target.dwarf().is_some_and(|dwarf| dwarf.relocates_offsets);
    let start_of = |section: gimli::SectionId| SymbolRef::Named(format!(".L{}", &section.name()[1..]).into());
    // A linker moves strings about, and follows a reference only if it is to the very string.
    let string_at = |offset: i64| SymbolRef::Named(format!(".Lstring{offset}").into());
    let (mut globals, mut starts) = (FxHashMap::default(), FxHashMap::default());
    sections.for_each_mut(|id, section| {
        let mut fragment = Fragment::new(1, section.bytes.take());
        if fragment.bytes.is_empty() {
            return Ok(());
        }
        fragment.labels.push((0, Label::Symbol(start_of(id))));
        if id == gimli::SectionId::DebugStr && relocates_offsets {
            let starts = (0..fragment.bytes.len()).filter(|&at| at == 0 || fragment.bytes[at - 1] == 0);
            fragment.labels.extend(starts.map(|at| (at as u32, Label::Symbol(string_at(at as i64)))));
        }
        section.relocations.sort_by_key(|relocation| relocation.offset);
        for Relocation { offset, size, target: to, mut addend, .. } in section.relocations.drain(..) {
            let symbol = match to {
                RelocationTarget::Symbol(number) => {
                    *globals.entry(number).or_insert_with(|| object.resolve(symbol(number)))
                }
                RelocationTarget::Section(gimli::SectionId::DebugStr) if relocates_offsets => {
                    object.resolve(string_at(std::mem::take(&mut addend)))
                }
                RelocationTarget::Section(id) if relocates_offsets => {
                    *starts.entry(id).or_insert_with(|| object.resolve(start_of(id)))
                }
                RelocationTarget::Section(_) => {
                    store_int(&mut fragment.bytes[offset..][..size.into()], addend as u64, endian);
                    continue;
                }
            };
            let kind =
                target.data_relocation(DataField::Address(size.into())).ok_or("the target lacks a relocation")?;
            fragment.fixups.push(Fixup {
                offset: offset as u32,
                kind,
                symbol: SymbolRef::Id(symbol),
                minus: None,
                addend,
            });
        }
        let mut spec = SectionSpec::conventional(id.name());
        if id == gimli::SectionId::DebugStr {
            (spec.flags, spec.entry_size) = (elf::SHF_MERGE | elf::SHF_STRINGS, 1);
        }
        let section = object.section(spec);
        Ok(object.append(section, fragment).map(drop)?)
    })
}
