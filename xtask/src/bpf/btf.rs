//! Reads `.BTF` and `.BTF.ext`, and describes types as text without their numbers.
//!
//! It shares no code with Tinsmith's writer, so that a misreading of the format cannot cancel out.

use anyhow::{Context, Result, ensure};

use super::elf::Elf;

const KINDS: [&str; 20] = [
    "void",
    "int",
    "ptr",
    "array",
    "struct",
    "union",
    "enum",
    "fwd",
    "typedef",
    "volatile",
    "const",
    "restrict",
    "func",
    "func_proto",
    "var",
    "datasec",
    "float",
    "decl_tag",
    "type_tag",
    "enum64",
];

#[derive(Default)]
pub struct Type {
    pub kind: &'static str,
    pub name: String,
    flag: bool,
    /// The number of members, or the linkage of a function.
    pub count: u32,
    pub size_or_type: u32,
    pub words: Vec<u32>,
}

/// The tables of `.BTF.ext`, in the order of its header.
#[derive(Clone, Copy, Debug)]
pub enum Table {
    Functions,
    Lines,
    Relocations,
}

/// An object without the sections has no types and no records.
pub struct Btf<'a> {
    elf: &'a Elf<'a>,
    strings: &'a [u8],
    pub types: Vec<Type>,
}

fn part(bytes: &[u8], start: u32, size: u32) -> Result<&[u8]> {
    bytes.get(start as usize..(start + size) as usize).context("a table of BTF overruns its section")
}

impl<'a> Btf<'a> {
    pub fn read(elf: &'a Elf<'a>) -> Result<Self> {
        let (bytes, void) = (elf.section(".BTF"), Type { kind: KINDS[0], ..Type::default() });
        let &[_, header, start, size, strings, strings_size, ..] = &*elf.words(bytes) else {
            return Ok(Btf { elf, strings: &[], types: vec![void] });
        };
        ensure!(matches!(bytes, [0x9f, 0xeb, 1, ..] | [0xeb, 0x9f, 1, ..]), "bad magic number or version in .BTF");
        let mut btf = Btf { elf, strings: part(bytes, header + strings, strings_size)?, types: vec![void] };
        let mut rest = &*elf.words(part(bytes, header + start, size)?);
        while let &[name, info, size_or_type, ref more @ ..] = rest {
            let (kind, count) = (*KINDS.get(info as usize >> 24 & 31).context("unknown kind of type")?, info & 0xffff);
            let length = match kind {
                "int" | "var" | "decl_tag" => 1,
                "array" => 3,
                "enum" | "func_proto" => 2 * count,
                "struct" | "union" | "datasec" | "enum64" => 3 * count,
                _ => 0,
            };
            let (words, after) = more.split_at_checked(length as usize).context("a type overruns .BTF")?;
            let (name, flag) = (btf.string(name), info >> 31 != 0);
            btf.types.push(Type { kind, name, flag, count, size_or_type, words: words.to_vec() });
            rest = after;
        }
        Ok(btf)
    }

    pub fn string(&self, offset: u32) -> String {
        let rest = self.strings.get(offset as usize..).unwrap_or(b"(out of range)");
        String::from_utf8_lossy(rest.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
    }

    /// The name of the section and the words of each record.
    pub fn records(&self, table: Table) -> Result<Vec<(String, Vec<u32>)>> {
        let (bytes, mut records) = (self.elf.section(".BTF.ext"), Vec::new());
        let (words, slot) = (self.elf.words(bytes), 2 + 2 * table as usize);
        if words.get(1).is_none_or(|&header| header as usize <= 4 * slot) {
            return Ok(records);
        }
        let words = self.elf.words(part(bytes, words[1] + words[slot], words[slot + 1])?);
        let Some((size, mut rest)) = words.split_first() else { return Ok(records) };
        while let &[section, count, ref more @ ..] = rest {
            let (own, after) =
                more.split_at_checked((count * size / 4) as usize).context("a record overruns .BTF.ext")?;
            records.extend(own.chunks(*size as usize / 4).map(|record| (self.string(section), record.to_vec())));
            rest = after;
        }
        Ok(records)
    }

    pub fn get(&self, id: u32) -> &Type {
        self.types.get(id as usize).unwrap_or(&self.types[0])
    }

    /// How a type reads where it is used. Stopping at the tags of structures breaks every cycle.
    pub fn reference(&self, id: u32) -> String {
        match self.get(id) {
            Type { kind: "fwd", name, flag, .. } => format!("{} {name}", if *flag { "union" } else { "struct" }),
            Type { kind: kind @ ("struct" | "union"), name, .. } if !name.is_empty() => format!("{kind} {name}"),
            other => self.definition(other),
        }
    }

    pub fn definition(&self, Type { kind, name, flag, count, size_or_type, words }: &Type) -> String {
        let members = |step: usize, show: &dyn Fn(&[u32]) -> String| -> String {
            words.chunks(step).map(|member| format!("{} {}; ", self.string(member[0]), show(member))).collect()
        };
        let base = || self.reference(*size_or_type);
        let detail = match *kind {
            "void" | "fwd" | "datasec" => String::new(),
            "int" | "float" => format!("{size_or_type} {words:x?}"),
            "array" => format!("[{}] of {}", words[2], self.reference(words[0])),
            "struct" | "union" => {
                format!(
                    "size {size_or_type} {{ {}}}",
                    members(3, &|it| format!("at {:#x}: {}", it[2], self.reference(it[1])))
                )
            }
            "enum" | "enum64" => {
                let values = members(if *kind == "enum" { 2 } else { 3 }, &|it| format!("= {:?}", &it[1..]));
                format!("size {size_or_type} signed {flag} {{ {values}}}")
            }
            "func_proto" => format!("({}) -> {}", members(2, &|it| self.reference(it[1])), base()),
            "func" => format!("linkage {count} {}", base()),
            "var" | "decl_tag" => format!("{words:?} {flag} {}", base()),
            _ => format!("{flag} {}", base()),
        };
        format!("{kind} {name} {detail}")
    }
}
