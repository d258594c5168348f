//! A static linker for ARM objects. The relocations follow "ELF for the Arm Architecture".

use std::collections::{BTreeMap, HashMap};

use object::elf::{self, RelocationType};
use object::read::elf::ElfFile32;
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionFlags, SectionIndex,
};

use tinsmith::codegen::call_signatures::SECTION as SIGNATURES;

use super::{FIRST_ROUTINE, IMAGE_START, MEMORY_SIZE, MEMORY_START};

type File<'a> = ElfFile32<'a, LittleEndian>;
type Error = Box<dyn std::error::Error>;

/// The thread pointer. Thread-local symbols are laid out like any others, at their distance from it.
pub const THREAD_POINTER: u32 = MEMORY_START;

/// A linked program, to be placed at `IMAGE_START`.
#[derive(Default)]
pub struct Image {
    pub bytes: Vec<u8>,
    pub symbols: BTreeMap<String, u32>,
    /// The undefined symbols, in the order of their addresses.
    pub imports: Vec<String>,
    /// Where the address of each constructor is, in running order.
    pub constructors: Vec<u32>,
    /// Where each section of `.ARM.exidx` is.
    pub unwind_index: Vec<std::ops::Range<u32>>,
    /// Every symbol that is defined, with its address, its size and whether it is a function.
    table: Vec<(String, u32, u64, bool)>,
    /// The extent of each section, and its flags.
    sections: Vec<(u32, u64, elf::SectionFlags)>,
    signatures: Vec<u8>,
}

impl Image {
    /// `address` relative to the symbol before it.
    pub fn describe(&self, address: u32) -> String {
        let before =
            self.symbols.iter().filter(|&(name, &start)| start & !1 <= address && !name.starts_with(['$', '.']));
        let nearest = before.max_by_key(|&(_, &start)| start);
        nearest.map_or(format!("{address:#x}"), |(name, start)| format!("{name}+{:#x}", (address & !1) - (start & !1)))
    }

    /// The image as an ELF program that starts at the symbol `entry`.
    pub fn to_elf(&self, entry: &str, has_symbols: bool) -> Vec<u8> {
        use object::write::{Object, Symbol, SymbolSection};
        let mut file = Object::new(object::BinaryFormat::Elf, object::Architecture::Arm, object::Endianness::Little);
        let mut homes = Vec::new();
        for &(start, size, sh_flags) in &self.sections {
            let id = file.add_section(Vec::new(), format!(".part{}", homes.len()).into(), object::SectionKind::Data);
            file.set_section_data(id, &self.bytes[(start - IMAGE_START) as usize..][..size as usize], 1);
            *file.section_flags_mut(id) = SectionFlags::Elf { sh_type: elf::SHT_PROGBITS, sh_flags };
            homes.push((start..start + size as u32, id));
        }
        let id = file.add_section(Vec::new(), SIGNATURES.into(), object::SectionKind::Other);
        file.set_section_data(id, &self.signatures, 1);
        for (name, address, size, is_function) in self.table.iter().filter(|_| has_symbols) {
            let Some((_, home)) = homes.iter().find(|(extent, _)| extent.contains(&(address & !1))) else { continue };
            file.add_symbol(Symbol {
                name: name.clone().into(),
                value: (*address).into(),
                size: *size,
                kind: if *is_function { object::SymbolKind::Text } else { object::SymbolKind::Label },
                scope: object::SymbolScope::Compilation,
                weak: false,
                section: SymbolSection::Section(*home),
                flags: object::SymbolFlags::None,
            });
        }
        // The writer makes objects, so what sets a program apart is put in afterwards.
        let mut bytes = file.write().expect("the image is well formed");
        let (header, _) =
            object::from_bytes_mut::<elf::FileHeader32<LittleEndian>>(&mut bytes).expect("it has a header");
        header.e_type.set(LittleEndian, elf::ET_EXEC);
        header.e_entry.set(LittleEndian, self.symbols[entry]);
        let table = header.e_shoff.get(LittleEndian) as usize;
        let (headers, _) =
            object::slice_from_bytes_mut::<elf::SectionHeader32<LittleEndian>>(&mut bytes[table..], 1 + homes.len())
                .expect("it has sections");
        headers[1..]
            .iter_mut()
            .zip(homes)
            .for_each(|(header, (extent, _))| header.sh_addr.set(LittleEndian, extent.start));
        bytes
    }

    fn allocate(&mut self, contents: &[u8], size: u64, align: u64) -> Result<u32, Error> {
        let start = self.bytes.len().next_multiple_of(align.max(1) as usize);
        if start as u64 + size > u64::from(MEMORY_SIZE / 2) {
            return Err("the program does not fit in memory".into());
        }
        self.bytes.resize(start, 0);
        self.bytes.extend(contents);
        self.bytes.resize(start + size as usize, 0);
        Ok(IMAGE_START + start as u32)
    }

    fn import(&mut self, name: &str) -> u32 {
        let index = self.imports.iter().position(|known| known == name).unwrap_or_else(|| {
            self.imports.push(name.to_owned());
            self.imports.len() - 1
        });
        FIRST_ROUTINE + 4 * index as u32 + 1
    }
}

pub fn link(objects: &[&[u8]]) -> Result<Image, String> {
    let run = || {
        let files = objects.iter().map(|&bytes| File::parse(bytes)).collect::<Result<Vec<_>, _>>()?;
        let mut image = Image::default();
        let placed = files.iter().map(|file| place(&mut image, file)).collect::<Result<Vec<_>, _>>()?;
        files.iter().zip(&placed).try_for_each(|(file, addresses)| relocate(&mut image, file, addresses))?;
        Ok(image)
    };
    run().map_err(|error: Error| format!("link: {error}"))
}

fn place(image: &mut Image, file: &File<'_>) -> Result<HashMap<SectionIndex, u32>, Error> {
    let mut addresses = HashMap::new();
    let mut constructors = Vec::new();
    for section in file.sections() {
        if section.name()? == SIGNATURES {
            image.signatures.extend(section.data()?);
        } else if let SectionFlags::Elf { sh_flags, .. } = section.flags()
            && sh_flags.contains(elf::SHF_ALLOC)
        {
            let address = image.allocate(section.data()?, section.size(), section.align())?;
            if !section.name()?.starts_with(".ARM.ex") {
                image.sections.push((
                    address,
                    section.size(),
                    sh_flags & (elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_EXECINSTR),
                ));
            }
            addresses.insert(section.index(), address);
            if section.name()?.starts_with(".ARM.exidx") {
                image.unwind_index.push(address..address + section.size() as u32);
            }
            if let Some(suffix) = section.name()?.strip_prefix(".init_array") {
                let priority = suffix.trim_start_matches('.').parse().unwrap_or(u32::MAX);
                constructors.extend((0..section.size() as u32 / 4).map(|index| (priority, address + 4 * index)));
            }
        }
    }
    constructors.sort_unstable();
    image.constructors.extend(constructors.iter().map(|(_, entry)| entry));
    for symbol in file.symbols() {
        let value = symbol.elf_symbol().st_value.get(LittleEndian);
        let address = match symbol.section_index().and_then(|section| addresses.get(&section)) {
            Some(start) => start + value,
            None if symbol.is_common() => image.allocate(&[], symbol.size(), value.into())?,
            None => continue,
        };
        let is_function = symbol.elf_symbol().st_type() == elf::STT_FUNC;
        image.table.push((symbol.name()?.to_owned(), address, symbol.size(), is_function));
        if symbol.is_global() && !symbol.is_weak() || !image.symbols.contains_key(symbol.name()?) {
            image.symbols.insert(symbol.name()?.to_owned(), address);
        }
    }
    Ok(addresses)
}

fn relocate(image: &mut Image, file: &File<'_>, addresses: &HashMap<SectionIndex, u32>) -> Result<(), Error> {
    for section in file.sections() {
        let Some(start) = addresses.get(&section.index()) else { continue };
        for (offset, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(index), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                continue;
            };
            let symbol = file.symbol_by_index(index)?;
            let mut target =
                match (symbol.section_index().filter(|_| symbol.is_local()), image.symbols.get(symbol.name()?)) {
                    (Some(home), _) => addresses[&home] + symbol.elf_symbol().st_value.get(LittleEndian),
                    (None, Some(&address)) => address,
                    (None, None) if symbol.is_weak() => 0,
                    // The host serves a call in either instruction set, so none needs a veneer.
                    (None, None) => {
                        image.import(symbol.name()?) - u32::from(matches!(r_type, elf::R_ARM_CALL | elf::R_ARM_JUMP24))
                    }
                };
            if r_type == elf::R_ARM_GOT_PREL {
                target = image.allocate(&target.to_le_bytes(), 4, 4)?;
            }
            let place = start + offset as u32;
            let field = image.bytes[(place - IMAGE_START) as usize..]
                .first_chunk_mut()
                .ok_or("a relocation is out of bounds")?;
            *field = apply(r_type, u32::from_le_bytes(*field), target, place)?.to_le_bytes();
        }
    }
    Ok(())
}

/// Where the bits of a value go in a word that holds two halfwords: `(value bit, word bit, width)`.
type Fields = &'static [(u32, u32, u32)];
const MOVE_FIELDS: Fields = &[(0, 16, 8), (8, 28, 3), (11, 10, 1), (12, 0, 4)];
const A32_MOVE_FIELDS: Fields = &[(0, 0, 12), (12, 16, 4)];
const A32_BRANCH_FIELDS: Fields = &[(2, 0, 24)];
const BRANCH_FIELDS: Fields = &[(1, 16, 11), (12, 0, 10), (22, 27, 1), (23, 29, 1), (24, 10, 1)];
const CONDITIONAL_FIELDS: Fields = &[(1, 16, 11), (12, 0, 6), (18, 29, 1), (19, 27, 1), (20, 10, 1)];

fn gather(word: u32, fields: Fields) -> u32 {
    fields.iter().fold(0, |value, &(to, from, width)| value | (word >> from & ((1 << width) - 1)) << to)
}

fn scatter(word: u32, value: u32, fields: Fields) -> u32 {
    fields.iter().fold(word, |word, &(from, to, width)| {
        let mask = (1 << width) - 1;
        word & !(mask << to) | (value >> from & mask) << to
    })
}

fn apply(kind: RelocationType, word: u32, target: u32, place: u32) -> Result<u32, Error> {
    let signed = |value: u32, bits: u32| tinsmith_ir::sign_extend(value.into(), bits) as u32;
    let relative = target.wrapping_sub(place);
    let moved_in = |fields, base: u32, shift: u32| {
        scatter(word, base.wrapping_add(signed(gather(word, fields), 16)) >> shift, fields)
    };
    let moved = |base, shift| moved_in(MOVE_FIELDS, base, shift);
    let a32_offset = signed(gather(word, A32_BRANCH_FIELDS), 26).wrapping_add(relative);
    // The two J bits are stored inverted unless the offset is negative.
    let flip = |offset: u32| if offset >> 24 & 1 == 0 { offset ^ 0b11 << 22 } else { offset };
    Ok(match kind {
        elf::R_ARM_NONE => word,
        elf::R_ARM_ABS32 | elf::R_ARM_TARGET1 => word.wrapping_add(target),
        elf::R_ARM_REL32 | elf::R_ARM_TARGET2 | elf::R_ARM_GOT_PREL => word.wrapping_add(relative),
        elf::R_ARM_SBREL32 => word.wrapping_add(target.wrapping_sub(super::marker(9))),
        elf::R_ARM_TLS_LE32 => word.wrapping_add(target.wrapping_sub(THREAD_POINTER)),
        elf::R_ARM_PREL31 => word & 1 << 31 | word.wrapping_add(relative) & !(1 << 31),
        elf::R_ARM_MOVW_ABS_NC => moved_in(A32_MOVE_FIELDS, target, 0),
        elf::R_ARM_MOVT_ABS => moved_in(A32_MOVE_FIELDS, target, 16),
        elf::R_ARM_CALL | elf::R_ARM_JUMP24 if target == 0 => scatter(word, u32::MAX, A32_BRANCH_FIELDS),
        elf::R_ARM_CALL | elf::R_ARM_JUMP24 if target & 1 == 0 => scatter(word, a32_offset, A32_BRANCH_FIELDS),
        // A call of Thumb code becomes `blx`.
        elf::R_ARM_CALL => scatter(0xfa00_0000 | (a32_offset & 2) << 23, a32_offset, A32_BRANCH_FIELDS),
        elf::R_ARM_THM_MOVW_ABS_NC => moved(target, 0),
        elf::R_ARM_THM_MOVT_ABS => moved(target, 16),
        elf::R_ARM_THM_MOVW_PREL_NC => moved(relative, 0),
        elf::R_ARM_THM_MOVT_PREL => moved(relative, 16),
        // A branch to an undefined weak symbol goes to the next instruction.
        elf::R_ARM_THM_PC22 | elf::R_ARM_THM_JUMP24 if target == 0 => scatter(word, flip(0), BRANCH_FIELDS),
        elf::R_ARM_THM_PC22 | elf::R_ARM_THM_JUMP24 => {
            scatter(word, flip(signed(flip(gather(word, BRANCH_FIELDS)), 25).wrapping_add(relative)), BRANCH_FIELDS)
        }
        elf::R_ARM_THM_JUMP19 => {
            scatter(word, signed(gather(word, CONDITIONAL_FIELDS), 21).wrapping_add(relative), CONDITIONAL_FIELDS)
        }
        _ => return Err(format!("relocation {kind:?} is not handled").into()),
    })
}
