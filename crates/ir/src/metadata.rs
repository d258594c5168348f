//! Metadata: tuples, debug-information nodes, and their attachment to instructions and globals.
//!
//! Debug nodes are kept as their syntax has them, a kind and named fields, so every kind is carried without code of
//! its own and a consumer asks for the fields that it needs. [`Module::metadata`](crate::Module::metadata) reads a
//! node the first time it is asked for.

use cranelift_entity::entity_impl;
use smallvec::SmallVec;

use crate::{Constant, Field};

/// A keyword, or several flags. Nearly all are short enough to need no allocation.
pub type Word = compact_str::CompactString;

/// A numbered metadata node of a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MetadataId(u32);
entity_impl!(MetadataId, "!");

/// An operand of a metadata node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields of each variant go by their names")]
pub enum Metadata {
    /// `null`
    Null,
    /// A reference to a numbered node.
    Node(MetadataId),
    /// A node written in place, such as `!DIExpression()`.
    Inline(Box<MetadataNode>),
    /// `!"text"`, in any encoding.
    String(Box<[u8]>),
    /// A typed constant.
    Constant(Constant),
    /// An untyped number in a debug node. One of over 64 bits, which nothing reads, is kept as words.
    Number { magnitude: u64, negative: bool },
    /// Words in a debug node, as spelled: `true`, `DW_TAG_member`, `DIFlagPrototyped | DIFlagNoReturn`.
    Words(Word),
}

impl Metadata {
    /// An untyped number.
    #[inline]
    pub fn number(magnitude: u128, negative: bool) -> Metadata {
        match magnitude.try_into() {
            Ok(magnitude) => Metadata::Number { magnitude, negative },
            Err(_) => Metadata::Words(format!("{}{magnitude}", if negative { "-" } else { "" }).into()),
        }
    }

    /// The id, if this refers to a numbered node.
    #[inline]
    pub fn as_node(&self) -> Option<MetadataId> {
        if let Metadata::Node(id) = self { Some(*id) } else { None }
    }

    /// The text of a string that is UTF-8, or of words.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Metadata::String(bytes) => std::str::from_utf8(bytes).ok(),
            Metadata::Words(words) => Some(words),
            _ => None,
        }
    }

    /// The value of a number, or of an integer constant of at most 64 bits.
    #[inline]
    pub fn as_int(&self) -> Option<u64> {
        match self {
            Metadata::Constant(constant) => constant.as_int(),
            &Metadata::Number { magnitude, negative } => {
                Some(if negative { magnitude.wrapping_neg() } else { magnitude })
            }
            _ => None,
        }
    }
}

/// A tuple or a debug node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct MetadataNode {
    /// `DILocation` and the like; empty for a tuple.
    pub kind: Word,
    /// Whether the node has an identity beyond its contents.
    pub distinct: bool,
    /// Its members, or the values of its fields.
    pub operands: Vec<Metadata>,
    /// The field name of each operand; empty if operands are positional.
    pub names: SmallVec<[Field; 16]>,
}

impl MetadataNode {
    /// `!{operands...}`
    pub fn tuple(operands: Vec<Metadata>) -> MetadataNode {
        MetadataNode { operands, ..MetadataNode::default() }
    }

    /// The field called `name`.
    #[inline]
    pub fn field(&self, name: Field) -> Option<&Metadata> {
        self.names.iter().position(|&found| found == name).map(|index| &self.operands[index])
    }

    /// Adds the field `name`, which it must not have yet.
    #[inline]
    pub fn add_field(&mut self, name: Field, value: Metadata) {
        self.names.push(name);
        self.operands.push(value);
    }
}

/// An entry of `!llvm.module.flags`.
#[derive(Clone, Copy, Debug)]
pub struct ModuleFlag<'a> {
    /// What linking does when two modules have it, by LLVM's number.
    pub behaviour: u64,
    /// Its name.
    pub key: &'a str,
    /// Its value.
    pub value: &'a Metadata,
}

impl<'a> ModuleFlag<'a> {
    /// The flag that `node` is, if it has that form.
    pub fn of(node: &'a MetadataNode) -> Option<Self> {
        let [behaviour, key, value] = &*node.operands else { return None };
        Some(Self { behaviour: behaviour.as_int()?, key: key.as_str()?, value })
    }
}

/// The name under which metadata is attached, such as `!prof`; see [`Module::metadata_kind`](crate::Module::metadata_kind).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MetadataKind(pub(crate) u32);

impl MetadataKind {
    /// `!dbg`
    pub const DBG: Self = Self(0);
    /// `!tbaa`
    pub const TBAA: Self = Self(1);
    /// `!prof`
    pub const PROF: Self = Self(2);
    /// `!range`
    pub const RANGE: Self = Self(3);
    /// `!llvm.loop`
    pub const LOOP: Self = Self(4);
    /// `!nonnull`
    pub const NONNULL: Self = Self(5);
    /// `!noundef`
    pub const NOUNDEF: Self = Self(6);
    /// `!invariant.load`
    pub const INVARIANT_LOAD: Self = Self(7);
    /// `!srcloc`
    pub const SRCLOC: Self = Self(8);
    /// `!unpredictable`
    pub const UNPREDICTABLE: Self = Self(9);
    /// `!DIAssignID`
    pub const ASSIGN_ID: Self = Self(10);
    /// `!llvm.preserve.access.index`
    pub const PRESERVE_ACCESS_INDEX: Self = Self(11);
    /// `!alias.scope`
    pub const ALIAS_SCOPE: Self = Self(12);
    /// `!noalias`
    pub const NOALIAS: Self = Self(13);

    pub(crate) const FIXED: [&'static str; 14] = [
        "dbg",
        "tbaa",
        "prof",
        "range",
        "llvm.loop",
        "nonnull",
        "noundef",
        "invariant.load",
        "srcloc",
        "unpredictable",
        "DIAssignID",
        "llvm.preserve.access.index",
        "alias.scope",
        "noalias",
    ];
}

/// A metadata node attached to an instruction or a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attachment {
    /// The name that it is attached under.
    pub kind: MetadataKind,
    /// What is attached.
    pub node: MetadataId,
}
