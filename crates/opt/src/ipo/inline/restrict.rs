//! Keeps what `noalias` parameters promise, once there is no call, as [alias scopes](crate::analysis::scopes).

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_ir::{Attachment, Attr, Body, Function, MetadataId, Module, Op, Value};

use crate::analysis::address::Base;
use crate::analysis::alias::{Aliases, Location, pointer_uses};
use crate::analysis::scopes::{KINDS, members};
use crate::edit::scopes::{declare, new_list, new_scope};

/// An access takes no more scopes than this, since each level of inlining copies its lists.
const LONGEST_LIST: usize = 12;

/// Gives each `noalias` parameter of `function` a scope, which starts before `call`. `copy_of` leads from a load or a
/// store of `callee` to its copy in `body`.
pub fn scope_parameters(
    module: &Module,
    mut aliases: Aliases<'_>,
    (function, callee): (&Function, &Body),
    (body, call): (&mut Body, Value),
    copy_of: impl Fn(Value) -> Option<Value>,
) {
    let is_restricted = |&(index, _): &(usize, Value)| function.param(index).has(Attr::NoAlias);
    let parameters: SmallVec<[Value; 4]> =
        callee.arguments().enumerate().filter(is_restricted).map(|it| it.1).collect();
    if parameters.is_empty() || parameters.len() > LONGEST_LIST {
        return;
    }
    let object_of = |inst| {
        let base = Location::of(module, callee, inst)?.address.base;
        Some((copy_of(inst)?, aliases.object(callee, base)))
    };
    let accesses: Vec<(Value, Base)> = callee.all_insts().filter_map(object_of).collect();
    let is_visible = |object| match object {
        Base::Value(value) => !matches!(callee.op(value), Op::Alloca(..)),
        _ => true,
    };
    let writes = |&(copy, object): &(Value, Base)| matches!(body.op(copy), Op::Store(_)) && is_visible(object);
    if !accesses.iter().any(writes) || accesses.iter().all(|access| access.1 == accesses[0].1) {
        return;
    }

    let domain = new_scope(module, None);
    let is_used = |&parameter: &Value| accesses.iter().any(|access| access.1 == Base::Value(parameter));
    let scoped =
        |parameter| (parameter, new_scope(module, Some(domain)), pointer_uses(module, callee, parameter).escapes);
    let scopes: SmallVec<[(Value, MetadataId, bool); 4]> = parameters.into_iter().filter(is_used).map(scoped).collect();
    scopes.iter().for_each(|&(_, scope, _)| declare(module, body, call, scope));
    let mut lists = FxHashMap::default();
    for (copy, object) in accesses.into_iter().filter(|&(_, object)| is_visible(object)) {
        // Whether the object is not computed from `parameter`, by any way.
        let is_unrelated = |parameter, escapes: bool| match object {
            Base::Value(value) => match callee.op(value) {
                Op::Argument(_) => value != parameter,
                Op::Load(_) | Op::Call(_) => !escapes,
                _ => false,
            },
            _ => true,
        };
        let within = scopes.iter().filter(|it| object == Base::Value(it.0)).map(|it| it.1).collect();
        let avoided = scopes.iter().filter(|it| is_unrelated(it.0, it.2)).map(|it| it.1).collect();
        for (kind, added) in KINDS.into_iter().zip::<[SmallVec<[MetadataId; 4]>; 2]>([within, avoided]) {
            let old = body.attachment(copy, kind);
            let all = || old.into_iter().flat_map(|list| members(module, list)).chain(added.iter().copied());
            if !added.is_empty() && all().nth(LONGEST_LIST).is_none() {
                let node = *lists.entry((old, added.clone())).or_insert_with(|| new_list(module, all()));
                body.attach(copy, Attachment { kind, node });
            }
        }
    }
}
