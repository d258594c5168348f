//! Type-based alias analysis, from `!tbaa` access tags: `!{base type, access type, offset}`.
//!
//! A type node is `!{name, member type, offset, ...}`; a scalar's one member is its parent. Anything malformed or in
//! another format may alias everything.

use smallvec::SmallVec;
use tinsmith_ir::{MAX_NESTING, Metadata, MetadataId, Module};

#[derive(Clone, Copy)]
struct Tag {
    base: MetadataId,
    access: MetadataId,
    offset: u64,
}

fn operands(module: &Module, id: MetadataId) -> &[Metadata] {
    module.metadata(id).map_or(&[], |node| &node.operands)
}

fn decode(module: &Module, id: MetadataId) -> Option<Tag> {
    let [base, access, offset, ..] = operands(module, id) else { return None };
    let tag = Tag { base: base.as_node()?, access: access.as_node()?, offset: offset.as_int()? };
    operands(module, tag.base).first()?.as_str().map(|_| tag)
}

/// The member of `ty` that holds `offset`, and the offset within it.
fn member(module: &Module, (ty, offset): (MetadataId, u64)) -> Option<(MetadataId, u64)> {
    let members = operands(module, ty).get(1..)?.chunks(2);
    let members = members.filter_map(|pair| Some((pair[0].as_node()?, pair.get(1).map_or(Some(0), Metadata::as_int)?)));
    members.take_while(|&(_, start)| start <= offset).last().map(|(inner, start)| (inner, offset - start))
}

/// `ty` and each type inside it that holds `offset`, down to the root.
fn path(module: &Module, ty: MetadataId, offset: u64) -> impl Iterator<Item = (MetadataId, u64)> {
    std::iter::successors(Some((ty, offset)), |&step| member(module, step)).take(MAX_NESTING as usize)
}

/// Whether accesses with these tags may touch the same memory.
pub fn may_alias(module: &Module, a: MetadataId, b: MetadataId) -> bool {
    let Some((a, b)) = decode(module, a).zip(decode(module, b)) else { return true };
    let ancestors: SmallVec<[MetadataId; 8]> = path(module, a.access, 0).map(|(ty, _)| ty).collect();
    let Some((common, _)) = path(module, b.access, 0).find(|(ty, _)| ancestors.contains(ty)) else { return true };
    // The answer, if `inner` accesses something that is or lies in the object that `outer` accesses.
    let nested = |outer: Tag, inner: Tag| {
        if outer.access == outer.base && outer.access == common {
            return Some(true);
        }
        let (ty, offset) = path(module, outer.base, outer.offset).find(|&(ty, _)| ty == inner.base)?;
        Some(offset == inner.offset || ty == outer.access || inner.base == inner.access)
    };
    nested(a, b).or_else(|| nested(b, a)).unwrap_or(false)
}
