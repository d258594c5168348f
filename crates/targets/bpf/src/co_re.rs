//! CO-RE relocations in their lowered form: a load of an external global whose name describes the relocation.
//!
//! The name is `llvm.TYPE:KIND:VALUE$ACCESS`, or `llvm.btf_type_id.NUMBER$KIND`, and the type is attached as metadata.
//! The value is only the compiler's guess, which a loader replaces, so no pass may look at it.

use tinsmith_ir::{GlobalId, MetadataId, MetadataKind, Module};

pub const ACCESS_ATTRIBUTE: &str = "btf_ama";
pub const TYPE_ID_ATTRIBUTE: &str = "btf_type_id";

/// The kinds of relocation, as `enum bpf_core_relo_kind` numbers them.
pub mod kind {
    pub const BYTE_OFFSET: u32 = 0;
    pub const BYTE_SIZE: u32 = 1;
    pub const FIELD_EXISTS: u32 = 2;
    pub const FIELD_SIGNED: u32 = 3;
    pub const LEFT_SHIFT: u32 = 4;
    pub const RIGHT_SHIFT: u32 = 5;
    pub const LOCAL_TYPE_ID: u32 = 6;
    pub const TARGET_TYPE_ID: u32 = 7;
    pub const TYPE_EXISTS: u32 = 8;
    pub const TYPE_SIZE: u32 = 9;
    pub const ENUMERATOR_EXISTS: u32 = 10;
    pub const ENUMERATOR_VALUE: u32 = 11;
    pub const TYPE_MATCHES: u32 = 12;
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation<'a> {
    pub kind: u32,
    /// The path from the type to the field or enumerator, such as `0:1:2`.
    pub access: &'a str,
    /// What the instruction holds; `None` for the id of the type.
    pub value: Option<i64>,
    pub root: MetadataId,
}

impl<'a> Relocation<'a> {
    /// The relocation that `global` stands for, if it is one.
    pub fn of(module: &'a Module, global: GlobalId) -> Option<Self> {
        let global = &module[global];
        let (head, tail) = global.name.strip_prefix("llvm.")?.rsplit_once('$')?;
        let attributes = &global.as_variable()?.attributes;
        let root =
            global.attachments.iter().find(|attachment| attachment.kind == MetadataKind::PRESERVE_ACCESS_INDEX)?.node;
        if attributes.string(TYPE_ID_ATTRIBUTE).is_some() {
            return Some(Self { kind: tail.parse().ok()?, access: "0", value: None, root });
        }
        attributes.string(ACCESS_ATTRIBUTE)?;
        let mut fields = head.rsplit(':');
        let value = fields.next()?.parse::<i128>().ok()? as i64;
        Some(Self { kind: fields.next()?.parse().ok()?, access: tail, value: Some(value), root })
    }

    /// Whether the loader may need all 64 bits for the value.
    pub fn is_wide(&self) -> bool {
        matches!(
            self.kind,
            kind::LOCAL_TYPE_ID | kind::TARGET_TYPE_ID | kind::ENUMERATOR_EXISTS | kind::ENUMERATOR_VALUE
        )
    }
}
