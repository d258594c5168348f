//! Debug locations of inlined code, which say where it was inlined.

use rustc_hash::FxHashMap;
use tinsmith_ir::{
    Attachment, Body, DebugRecord, Field, MAX_NESTING, Metadata, MetadataId, MetadataKind, MetadataNode, Module, Value,
};

pub struct InlinedLocations<'a> {
    module: &'a Module,
    /// The call's own location; without one, the inlined code has none either.
    call: Option<MetadataId>,
    /// A distinct copy of it, which tells this inlining from others on the same line.
    site: Option<MetadataId>,
    moved: FxHashMap<MetadataId, MetadataId>,
}

impl<'a> InlinedLocations<'a> {
    pub fn new(module: &'a Module, call: Option<MetadataId>) -> Self {
        let site = call
            .and_then(|id| module.metadata(id).ok())
            .map(|node| module.add_metadata(MetadataNode { distinct: true, ..node.clone() }));
        InlinedLocations { module, call, site, moved: FxHashMap::default() }
    }

    fn location(&mut self, id: MetadataId, depth: u32) -> Option<MetadataId> {
        if let Some(&moved) = self.moved.get(&id) {
            return Some(moved);
        }
        let mut node = self.module.metadata(id).ok().filter(|_| depth < MAX_NESTING)?.clone();
        match node.names.iter().position(|&name| name == Field::InlinedAt) {
            Some(index) => {
                node.operands[index] = Metadata::Node(self.location(node.operands[index].as_node()?, depth + 1)?)
            }
            None => node.add_field(Field::InlinedAt, Metadata::Node(self.site?)),
        }
        Some(*self.moved.entry(id).or_insert(self.module.add_metadata(node)))
    }

    /// Updates everything about the inlined instruction `inst` that holds a location.
    pub fn update(&mut self, body: &mut Body, inst: Value) {
        let location = body.debug_location(inst).and_then(|id| self.location(id, 0));
        body.set_debug_location(inst, location.or(self.call));
        let records: Vec<DebugRecord> = body.debug_records(inst).cloned().collect();
        body.retain_debug_records(inst, |_| false);
        for record in records {
            self.location(record.location, 0)
                .into_iter()
                .for_each(|location| body.add_debug_record(inst, DebugRecord { location, ..record.clone() }));
        }

        let module = self.module;
        let is_location = |entry: &Metadata| {
            entry.as_node().and_then(|id| module.metadata(id).ok()).is_some_and(|node| *node.kind == *"DILocation")
        };
        if let Some(entries) =
            module.attached(body, inst, MetadataKind::LOOP).filter(|entries| entries.iter().any(is_location))
        {
            let moved = |entry: &Metadata| {
                if is_location(entry) {
                    self.location(entry.as_node()?, 0).map(Metadata::Node)
                } else {
                    Some(entry.clone())
                }
            };
            let rest: Vec<Metadata> = entries[1..].iter().filter_map(moved).collect();
            let node = module.add_cyclic_metadata(|id| MetadataNode {
                distinct: true,
                ..MetadataNode::tuple([Metadata::Node(id)].into_iter().chain(rest).collect())
            });
            body.attach(inst, Attachment { kind: MetadataKind::LOOP, node });
        }
    }
}
