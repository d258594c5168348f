//! The function's entry in `.ARM.exidx`, the index of the exception-handling ABI.

use std::fmt;

use tinsmith_codegen::{MachineUnit, Placement};
use tinsmith_mc::{self as mc, Fragment, Object, SectionSpec, SymbolRef, elf};

use super::relocations::PREL31;

/// `EXIDX_CANTUNWIND`.
const CANNOT_UNWIND: u32 = 1;

/// How to unwind a function. An exception that reaches any function ends the program.
pub struct Unwind;

impl Unwind {
    pub fn of(_unit: &MachineUnit<'_>) -> Self {
        Self
    }

    /// Adds the entry for the function at `place`, in the index section that goes with its code.
    pub fn add_to(&self, object: &mut Object, place: Placement) -> Result<(), mc::Error> {
        let code = object.section_spec(place.section);
        let name = [".ARM.exidx", if code.name == ".text" { "" } else { &code.name }].concat();
        let spec = SectionSpec {
            group: code.group,
            linked_to: Some(place.section),
            from_directives: true,
            ..SectionSpec::new(name, elf::SHT_ARM_EXIDX, elf::SHF_ALLOC)
        };
        let mut entry = Fragment::new(4, Vec::with_capacity(8));
        entry.push_address(&PREL31, SymbolRef::Id(object.anchor(place.section, place.offset)), 0);
        entry.bytes.extend(CANNOT_UNWIND.to_le_bytes());
        let index = object.section(spec);
        object.append(index, entry).map(drop)
    }
}

/// The directives from which an assembler builds the same entry.
impl fmt::Display for Unwind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("\t.cantunwind\n")
    }
}
