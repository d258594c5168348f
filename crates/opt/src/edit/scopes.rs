//! Keeps [alias scopes](crate::analysis::scopes) true when code is copied.
//!
//! A copy that can run after its original, with no cycle between them, needs scopes of its own. So it is with inlining,
//! unrolling and rotation. Unswitching and threading make copies that run instead of the original, and keep the names.

use rustc_hash::FxHashMap;
use tinsmith_ir::{
    Attachment, Block, Body, Builder, Constant, ConstantKind, Intrinsic, Metadata, MetadataId, MetadataNode, Module,
    Type, Value,
};

use super::insertion_point;
use crate::analysis::scopes::{KINDS, ScopeSet, declared_by, domain, members};

/// A new scope of `domain`, or a new domain.
pub fn new_scope(module: &Module, domain: Option<MetadataId>) -> MetadataId {
    module.add_cyclic_metadata(|id| MetadataNode {
        distinct: true,
        ..MetadataNode::tuple([id].into_iter().chain(domain).map(Metadata::Node).collect())
    })
}

pub fn new_list(module: &Module, scopes: impl IntoIterator<Item = MetadataId>) -> MetadataId {
    module.add_metadata(MetadataNode::tuple(scopes.into_iter().map(Metadata::Node).collect()))
}

/// Starts an instance of `scope` before `anchor`.
pub fn declare(module: &Module, body: &mut Body, anchor: Value, scope: MetadataId) {
    let kind = ConstantKind::Metadata(Box::new(Metadata::Node(new_list(module, [scope]))));
    let list = body.constant(Constant { ty: Type::METADATA, kind });
    Builder::before(module, body, anchor).intrinsic(Intrinsic::NoAliasScopeDecl, Type::VOID, &[list]);
}

/// Drops what `inst` says about scopes, for when it moves out of their instance.
pub fn forget(body: &mut Body, inst: Value) {
    body.retain_attachments(inst, |attachment| !KINDS.contains(&attachment.kind));
}

/// Gives the accesses in `blocks`, which are entered at the first, new scopes for those of the `repeated` that they name.
/// The old declarations stay, for accesses elsewhere.
pub fn rename(module: &Module, body: &mut Body, blocks: &[Block], repeated: &ScopeSet) {
    if !repeated.is_empty() {
        rename_where(module, body, blocks, |scope| repeated.contains(&scope));
    }
}

/// As [`rename`], for every scope in the `blocks` that have been copied from another function.
pub fn rename_all(module: &Module, body: &mut Body, blocks: &[Block]) {
    rename_where(module, body, blocks, |_| true).into_iter().for_each(|old| body.remove(old));
}

/// Each new scope is declared wherever the old one is, or else on entry. Returns the old declarations.
fn rename_where(
    module: &Module,
    body: &mut Body,
    blocks: &[Block],
    is_chosen: impl Fn(MetadataId) -> bool,
) -> Vec<Value> {
    let is_concerned = |&inst: &Value| {
        body.attachments(inst).any(|it| KINDS.contains(&it.kind)) || declared_by(module, body, inst).is_some()
    };
    let mut insts: Vec<Value> = blocks.iter().flat_map(|&block| body.insts(block)).filter(is_concerned).collect();
    // Ids must not influence the output, so the order in which scopes are met is kept apart from the map.
    let (mut scopes, mut order, mut lists) = (FxHashMap::default(), Vec::new(), FxHashMap::default());
    for (&inst, kind) in insts.iter().flat_map(|inst| KINDS.map(|kind| (inst, kind))) {
        let Some(list) = body.attachment(inst, kind) else { continue };
        let mut successor = |old| {
            *scopes.entry(old).or_insert_with(|| {
                order.push(old);
                new_scope(module, domain(module, old))
            })
        };
        let node = *lists.entry(list).or_insert_with(|| {
            new_list(module, members(module, list).map(|scope| if is_chosen(scope) { successor(scope) } else { scope }))
        });
        body.attach(inst, Attachment { kind, node });
    }
    let mut declared = ScopeSet::default();
    insts.retain(|&inst| {
        let Some(old) = declared_by(module, body, inst) else { return false };
        scopes.get(&old).into_iter().for_each(|&new| declare(module, body, inst, new));
        declared.insert(old);
        true
    });
    for old in order.into_iter().filter(|old| !declared.contains(old)) {
        declare(module, body, insertion_point(body, blocks[0]), scopes[&old]);
    }
    insts
}

/// The declarations of scopes that tell no two accesses apart.
pub fn idle_declarations(module: &Module, body: &Body) -> Vec<Value> {
    let mut declarations: Vec<Value> = body.all_insts().filter(|&it| declared_by(module, body, it).is_some()).collect();
    if !declarations.is_empty() {
        let [within, avoided] = KINDS.map(|kind| {
            let lists: ScopeSet = body.all_insts().filter_map(|inst| body.attachment(inst, kind)).collect();
            lists.into_iter().flat_map(|list| members(module, list)).collect::<ScopeSet>()
        });
        let is_needed = |scope| within.contains(&scope) && avoided.contains(&scope);
        declarations.retain(|&inst| !declared_by(module, body, inst).is_some_and(is_needed));
    }
    declarations
}
