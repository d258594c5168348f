//! The types and strings of `.BTF`, as the words and bytes that they are written as.

use std::borrow::Cow;
use std::fmt::Write;
use std::hash::{BuildHasher, BuildHasherDefault};

use rustc_hash::{FxHashMap, FxHasher};
use tinsmith_ir::Diagnostic;
use tinsmith_mc::Endianness;

/// The number of a type; 0 is `void`.
pub type TypeId = u32;

const MAGIC: u16 = 0xeb9f;
const VERSION: u8 = 1;
/// The most members that a type can have.
const MOST_MEMBERS: usize = 0xffff;
/// The longest name that the kernel accepts.
const LONGEST_NAME: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int = 1,
    Pointer,
    Array,
    Struct,
    Union,
    Enum,
    Forward,
    Typedef,
    Volatile,
    Const,
    Restrict,
    Function,
    Prototype,
    Variable,
    DataSection,
    Float,
    DeclarationTag,
    TypeTag,
    Enum64,
}

pub struct Table {
    /// The words of all types, in the order that they were defined.
    words: Vec<u32>,
    /// Where each type's words are, from type 1 on.
    places: Vec<(u32, u32)>,
    strings: Vec<u8>,
    offsets: FxHashMap<Box<[u8]>, u32>,
    /// A type that has too many members.
    overflow: Option<String>,
}

impl Table {
    pub fn new() -> Self {
        Self { words: Vec::new(), places: Vec::new(), strings: vec![0], offsets: FxHashMap::default(), overflow: None }
    }

    /// The offset of `text`, up to any NUL in it.
    pub fn string(&mut self, text: &[u8]) -> u32 {
        let text = &text[..memchr::memchr(0, text).unwrap_or(text.len())];
        if text.is_empty() {
            return 0;
        } else if let Some(&offset) = self.offsets.get(text) {
            return offset;
        }
        let offset = self.strings.len() as u32;
        self.strings.extend_from_slice(text);
        self.strings.push(0);
        self.offsets.insert(text.into(), offset);
        offset
    }

    /// The offset of `name`, made into the C identifier that the kernel demands.
    pub fn identifier(&mut self, name: &str) -> u32 {
        self.string(as_identifier(name).as_bytes())
    }

    /// Numbers a type that [`Self::define`] will describe.
    pub fn reserve(&mut self) -> TypeId {
        self.places.push((0, 0));
        self.places.len() as TypeId
    }

    /// Describes type `id`. `count` is its number of members or, for a function, its linkage.
    pub fn define(
        &mut self,
        id: TypeId,
        (kind, flag): (Kind, bool),
        name: &str,
        count: usize,
        size_or_type: u32,
        rest: &[u32],
    ) {
        let is_verbatim = matches!(
            kind,
            Kind::Int | Kind::Float | Kind::Variable | Kind::DataSection | Kind::DeclarationTag | Kind::TypeTag
        );
        let name_offset = if is_verbatim { self.string(name.as_bytes()) } else { self.identifier(name) };
        if count > MOST_MEMBERS {
            self.overflow = Some(name.to_owned());
        }
        self.places[id as usize - 1] = (self.words.len() as u32, 3 + rest.len() as u32);
        self.words.extend([name_offset, u32::from(flag) << 31 | (kind as u32) << 24 | count as u32, size_or_type]);
        self.words.extend_from_slice(rest);
    }

    pub fn add(&mut self, kind: Kind, name: &str, count: usize, size_or_type: u32, rest: &[u32]) -> TypeId {
        let id = self.reserve();
        self.define(id, (kind, false), name, count, size_or_type, rest);
        id
    }

    /// Changes what the pointer, typedef or qualifier `id` refers to.
    pub fn redirect(&mut self, id: TypeId, to: TypeId) {
        self.words[self.places[id as usize - 1].0 as usize + 2] = to;
    }

    pub fn encode(self, endian: Endianness) -> Result<Vec<u8>, Diagnostic> {
        if let Some(name) = self.overflow {
            return Err(Diagnostic::new(format!("'{name}' has more members than BTF's limit of {MOST_MEMBERS}"), None));
        }
        let type_bytes = 4 * self.words.len() as u32;
        let types = self.places.iter().flat_map(|&(first, count)| &self.words[first as usize..][..count as usize]);
        let mut bytes = with_header(endian, &[0, type_bytes, type_bytes, self.strings.len() as u32], types.copied());
        bytes.extend(self.strings);
        Ok(bytes)
    }
}

/// The header that both sections start with, which ends in `fields`, and then `words`.
pub fn with_header(endian: Endianness, fields: &[u32], words: impl Iterator<Item = u32>) -> Vec<u8> {
    let is_little = endian == Endianness::Little;
    let mut bytes = [if is_little { MAGIC.to_le_bytes() } else { MAGIC.to_be_bytes() }, [VERSION, 0]].concat();
    let all = [8 + 4 * fields.len() as u32].into_iter().chain(fields.iter().copied()).chain(words);
    all.for_each(|word| bytes.extend(if is_little { word.to_le_bytes() } else { word.to_be_bytes() }));
    bytes
}

/// `name` with each byte that C does not allow spelled `_HEX_`, and cut short with a hash if it is too long.
fn as_identifier(name: &str) -> Cow<'_, str> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let starts_with_digit = name.starts_with(|first: char| first.is_ascii_digit());
    if name.len() < LONGEST_NAME && name.bytes().all(is_allowed) && !starts_with_digit {
        return name.into();
    }
    let mut spelled = String::from(if starts_with_digit { "_" } else { "" });
    for byte in name.bytes() {
        let _ = if is_allowed(byte) { spelled.write_char(byte.into()) } else { write!(spelled, "_{byte:X}_") };
    }
    if spelled.len() >= LONGEST_NAME {
        let hash = format!("_{:016x}", BuildHasherDefault::<FxHasher>::default().hash_one(name));
        spelled.truncate(LONGEST_NAME - 1 - hash.len());
        spelled += &hash;
    }
    spelled.into()
}
