//! Writes objects and reads them back with an independent reader.

use object::read::elf::ElfFile32;
use object::{Object as _, ObjectComdat, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget};
use tinsmith_mc::*;

static RELATIVE: RelocKind = RelocKind::data(elf::RelocationType(3), 4);
static ABSOLUTE: RelocKind = RelocKind { relative: Some(&RELATIVE), ..RelocKind::data(elf::RelocationType(2), 4) };

fn new_object() -> Object {
    let (machine, flags) = (elf::EM_ARM, elf::FileFlags(0));
    Object::new(Format {
        machine,
        flags,
        is_64: false,
        endian: Endianness::Little,
        has_addends: false,
        type_prefix: '%',
    })
}

fn data_section(name: String) -> SectionSpec {
    SectionSpec::new(name, elf::SHT_PROGBITS, elf::SHF_ALLOC)
}

fn named(name: &'static str) -> SymbolRef {
    SymbolRef::Named(name.into())
}

#[test]
fn fixups_become_constants_or_relocations() {
    let mut object = new_object();
    let section = object.section(data_section(".rodata".into()));
    let mut fragment = Fragment::new(4, vec![0; 4]);
    fragment.push_label(Label::Symbol(named(".La")));
    fragment.push_address(&ABSOLUTE, named(".La"), 1);
    fragment.push_label(Label::Symbol(named(".Lb")));
    for symbol in [".Lb", "outside"] {
        fragment.push_address(&ABSOLUTE, named(symbol), 0);
        fragment.fixups.last_mut().unwrap().minus = Some(named(".La"));
    }
    object.append(section, fragment).unwrap();
    assert!(object.to_string().contains(".La:\n\t.long\t.La+1\n.Lb:\n\t.long\t.Lb-.La\n\t.long\toutside-.La\n"));

    let bytes = object.into_elf().unwrap();
    let file = ElfFile32::<Endianness>::parse(&*bytes).unwrap();
    let section = file.section_by_name(".rodata").unwrap();
    assert_eq!(section.data().unwrap(), [0, 0, 0, 0, 5, 0, 0, 0, 4, 0, 0, 0, 8, 0, 0, 0]);
    let relocations =
        section.relocations().map(|(offset, relocation)| match (relocation.target(), relocation.flags()) {
            (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) => {
                (offset, r_type.0, file.symbol_by_index(symbol).unwrap().name().unwrap())
            }
            other => panic!("{other:?}"),
        });
    assert_eq!(relocations.collect::<Vec<_>>(), [(4, 2, ""), (12, 3, "outside")]);
}

#[test]
fn groups_hold_their_relocations_past_the_section_index_limit() {
    const COUNT: usize = 25_000;
    let mut object = new_object();
    for i in 0..COUNT {
        let symbol = object.intern(format!("v{i}").into());
        let section = object.section(SectionSpec { group: Some(symbol), ..data_section(format!(".data.v{i}")) });
        let mut fragment = Fragment::new(4, Vec::new());
        fragment.push_address(&ABSOLUTE, SymbolRef::Id(symbol), 0);
        object.append_named(symbol, section, fragment).unwrap();
    }
    let bytes = object.into_elf().unwrap();
    let file = ElfFile32::<Endianness>::parse(&*bytes).unwrap();
    assert_eq!(file.comdats().filter(|group| group.sections().count() == 2).count(), COUNT);
    let home = file.symbol_by_name("v24999").unwrap().section_index().unwrap();
    assert_eq!(file.section_by_index(home).unwrap().name().unwrap(), ".data.v24999");
}

#[test]
fn an_alias_cycle_is_an_error() {
    let mut object = new_object();
    let (a, b) = (object.intern("a".into()), object.intern("b".into()));
    object.define(a, Definition::Alias(b, 0)).unwrap();
    object.define(b, Definition::Alias(a, 0)).unwrap();
    assert!(matches!(object.into_elf(), Err(Error::UnresolvedAlias(_))));
}
