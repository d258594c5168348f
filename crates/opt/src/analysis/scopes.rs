//! Scoped alias analysis, from `!alias.scope` and `!noalias`.
//!
//! Both list scopes, each of which is `!{identity, domain, ...}`. Two accesses are apart if, in some domain, all the
//! scopes that one is in are among those that the other avoids. That holds only within one *instance* of a scope: from
//! one `llvm.experimental.noalias.scope.decl` of it to the next, or for one call of the function if there is none.
//!
//! [Copies are renamed](crate::edit::scopes) so that a path between two accesses with a scope can only declare it again
//! by going round a cycle.

use rustc_hash::FxHashSet;
use tinsmith_ir::graph::Cfg;
use tinsmith_ir::{Body, ConstantKind, Intrinsic, Metadata, MetadataId, MetadataKind, Module, Value, View};

use super::timeline::spanned_blocks;

pub type ScopeSet = FxHashSet<MetadataId>;

pub const KINDS: [MetadataKind; 2] = [MetadataKind::ALIAS_SCOPE, MetadataKind::NOALIAS];

/// Comparing two lists takes the product of their lengths, so an access that is in more scopes says nothing.
const MOST_SCOPES: usize = 32;

/// The two lists of an access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scoping {
    within: Option<MetadataId>,
    avoided: Option<MetadataId>,
}

impl Scoping {
    pub fn of(body: &Body, inst: Value) -> Scoping {
        let [within, avoided] = KINDS.map(|kind| body.attachment(inst, kind));
        Scoping { within, avoided }
    }

    pub fn is_empty(self) -> bool {
        self == Scoping::default()
    }

    /// Whether the two accesses cannot overlap, going only by the scopes of which both `share_an_instance`.
    pub fn is_apart_from(
        self,
        module: &Module,
        other: Scoping,
        share_an_instance: impl Fn(MetadataId) -> bool,
    ) -> bool {
        let excludes = |(within, avoided): (MetadataId, MetadataId)| {
            let is_avoided = |scope| share_an_instance(scope) && members(module, avoided).any(|it| it == scope);
            let is_covered =
                |wanted| members(module, within).filter(|&scope| domain(module, scope) == Some(wanted)).all(is_avoided);
            members(module, within).nth(MOST_SCOPES).is_none()
                && members(module, within).filter_map(|scope| domain(module, scope)).any(is_covered)
        };
        [self.within.zip(other.avoided), other.within.zip(self.avoided)].into_iter().flatten().any(excludes)
    }
}

/// The scopes in `list`.
pub fn members(module: &Module, list: MetadataId) -> impl Iterator<Item = MetadataId> {
    module.metadata(list).into_iter().flat_map(|node| &node.operands).filter_map(Metadata::as_node)
}

pub fn domain(module: &Module, scope: MetadataId) -> Option<MetadataId> {
    module.metadata(scope).ok()?.operands.get(1)?.as_node()
}

/// The scope of which `inst` starts an instance.
pub fn declared_by(module: &Module, body: &Body, inst: Value) -> Option<MetadataId> {
    let call = body.as_call(inst).filter(|call| call.intrinsic == Some(Intrinsic::NoAliasScopeDecl))?;
    let View::Constant(list) = body.view(*call.args.first()?) else { return None };
    let ConstantKind::Metadata(list) = &list.kind else { return None };
    match &**list {
        Metadata::Inline(node) => node.operands.first()?.as_node(),
        list => members(module, list.as_node()?).next(),
    }
}

/// The scopes that any of `insts` declares.
pub fn declared_among(module: &Module, body: &Body, insts: impl Iterator<Item = Value>) -> ScopeSet {
    insts.filter_map(|inst| declared_by(module, body, inst)).collect()
}

/// The scopes that may have several instances in one call.
pub fn declared_in_cycles(module: &Module, body: &Body, cfg: &Cfg) -> ScopeSet {
    let in_cycles = spanned_blocks(cfg).filter(|&(_, is_spanned)| is_spanned);
    declared_among(module, body, in_cycles.flat_map(|(block, _)| body.insts(block)))
}
