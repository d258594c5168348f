//! The numbers of DWARF's constants, by the names that metadata has for them.

use gimli::{DwAte, DwCc, DwLang, DwTag, DwVirtuality};
use rustc_hash::FxHashMap;
use tinsmith_ir::Field;
use tinsmith_ir::debug::Node;

pub struct Names(FxHashMap<&'static str, u16>);

impl Names {
    pub fn new() -> Self {
        let mut names = FxHashMap::with_capacity_and_hasher(256, Default::default());
        // The standard's constants, and the vendors' tags and languages.
        for number in (0..0x100).chain(0x4100..0x4110).chain(0x8000..0x8002) {
            let small = u8::try_from(number)
                .map(|n| [DwAte(n).static_string(), DwCc(n).static_string(), DwVirtuality(n).static_string()]);
            let all = [DwTag(number).static_string(), DwLang(number).static_string()]
                .into_iter()
                .chain(small.into_iter().flatten());
            names.extend(all.flatten().map(|name| (name, number)));
        }
        Self(names)
    }

    /// The constant that `field` of `node` names or is.
    #[inline(always)]
    pub fn of(&self, node: Node<'_>, field: Field) -> Option<u16> {
        let value = node.raw.field(field)?;
        value.as_int().map(|number| number as u16).or_else(|| self.0.get(value.as_str()?).copied())
    }
}
