//! Holds the loads and stores of one call to their `!alias.scope` and `!noalias`.

use std::collections::HashMap;
use std::ops::Range;

use tinsmith_ir::{Body, ConstantKind, Intrinsic, Metadata, MetadataId, MetadataKind, Module, Value, View};

use super::{Datum, Result, undefined};

/// A scope, and how many times it had been declared.
type Instance = (MetadataId, u32);

#[derive(PartialEq)]
struct Access {
    bytes: Range<u128>,
    is_write: bool,
    within: Vec<Instance>,
    avoided: Vec<Instance>,
}

#[derive(Default)]
pub struct Scopes {
    declarations: HashMap<MetadataId, u32>,
    accesses: Vec<Access>,
}

impl Scopes {
    /// Notes that `inst` has run with these `operands`.
    pub fn note(&mut self, module: &Module, body: &Body, inst: Value, operands: &[Datum]) -> Result<()> {
        let (address, ty, is_write) = match body.view(inst) {
            View::Load { .. } => (&operands[0], body.ty(inst), false),
            View::Store { value, .. } => (&operands[1], body.ty(value), true),
            View::Call(call) if call.intrinsic == Some(Intrinsic::NoAliasScopeDecl) => {
                let Some(ConstantKind::Metadata(list)) = body.to_constant(call.args[0]).map(|list| list.kind) else {
                    return Err(undefined("no scope is declared"));
                };
                nodes_in(module, list.as_node()).for_each(|scope| *self.declarations.entry(scope).or_default() += 1);
                return Ok(());
            }
            _ => return Ok(()),
        };
        let [within, avoided] = [MetadataKind::ALIAS_SCOPE, MetadataKind::NOALIAS].map(|kind| {
            let instance = |scope| (scope, self.declarations.get(&scope).copied().unwrap_or(0));
            nodes_in(module, body.attachment(inst, kind)).map(instance).collect::<Vec<_>>()
        });
        if within.is_empty() && avoided.is_empty() {
            return Ok(());
        }
        let start = address.defined()?;
        let new = Access { bytes: start..start + u128::from(module.types.store_size(ty)), is_write, within, avoided };
        let clashes = |old: &Access| {
            (old.is_write || new.is_write)
                && old.bytes.start < new.bytes.end
                && new.bytes.start < old.bytes.end
                && (excludes(module, old, &new) || excludes(module, &new, old))
        };
        if self.accesses.iter().any(clashes) {
            return Err(undefined("accesses overlap that their scopes keep apart"));
        }
        if !self.accesses.contains(&new) {
            self.accesses.push(new);
        }
        Ok(())
    }
}

fn nodes_in(module: &Module, node: Option<MetadataId>) -> impl Iterator<Item = MetadataId> {
    node.and_then(|id| module.metadata(id).ok()).into_iter().flat_map(|it| &it.operands).filter_map(Metadata::as_node)
}

/// Whether `second` avoids all the scopes that `first` has in some domain.
fn excludes(module: &Module, first: &Access, second: &Access) -> bool {
    let domain = |&(scope, _): &Instance| nodes_in(module, Some(scope)).nth(1);
    first.within.iter().any(|one| {
        first.within.iter().filter(|other| domain(other) == domain(one)).all(|other| second.avoided.contains(other))
    })
}
