//! The checks on types that both readers make, which later code relies on.

use rustc_hash::FxHashMap;
use tinsmith_ir::{Type, TypeView, Types};

/// Whether `ty` can be the type of a field, an element or a variable.
pub fn is_storable(ty: Type) -> bool {
    !matches!(ty, Type::VOID | Type::LABEL | Type::METADATA | Type::TOKEN) && !ty.is_function()
}

/// How deeply `ty` nests, unless that is more than `budget`.
pub fn nesting(types: &Types, ty: Type, budget: u32, known: &mut FxHashMap<Type, u32>) -> Option<u32> {
    if let Some(&depth) = known.get(&ty) {
        return (depth <= budget).then_some(depth);
    }
    let members: Vec<Type> = match types.view(ty) {
        TypeView::Array { element, .. } => vec![element],
        TypeView::Struct { fields, .. } => fields.to_vec(),
        TypeView::Function(signature) => [&signature.params[..], &[signature.result]].concat(),
        TypeView::Target(target) => target.types.clone(),
        _ => return Some(0),
    };
    let mut depth = 0;
    for member in members {
        depth = depth.max(nesting(types, member, budget.checked_sub(1)?, known)? + 1);
    }
    known.insert(ty, depth);
    Some(depth)
}
