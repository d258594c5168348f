//! Which structs are described in full when types are pruned: those at most one pointer away from a variable.
//!
//! A kernel's types nearly all lead to one another, and describing them would take most of the time of compiling.

use rustc_hash::FxHashMap;
use tinsmith_ir::debug::{Node, Tag};
use tinsmith_ir::{Field, MetadataId};

use super::Result;

/// For each type that is near enough, how many pointers may still be followed from it.
#[derive(Default)]
pub struct Reach(FxHashMap<MetadataId, u8>);

impl Reach {
    /// Notes that a variable or a function has the type `root`.
    pub fn add(&mut self, root: Node<'_>) -> Result<()> {
        let mut pending = vec![(root, 1_u8)];
        while let Some((node, left)) = pending.pop() {
            if self.0.get(&node.id).is_some_and(|&known| known >= left) {
                continue;
            }
            self.0.insert(node.id, left);
            let Some(left) = left.checked_sub((node.tag() == Tag::Pointer).into()) else { continue };
            let members = if matches!(node.tag(), Tag::Struct | Tag::Union | Tag::VariantPart) {
                node.list(Field::Elements)?
            } else {
                Vec::new()
            };
            pending.extend(node.child(Field::BaseType)?.into_iter().chain(members).map(|inner| (inner, left)));
        }
        Ok(())
    }

    /// Whether `node` is a struct that, so far, needs only its name.
    pub fn excludes(&self, node: Node<'_>) -> bool {
        !self.0.contains_key(&node.id)
            && matches!(node.tag(), Tag::Struct | Tag::Union)
            && !node.text(Field::Name).is_empty()
    }
}
