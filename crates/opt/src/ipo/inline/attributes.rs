//! Whether a callee's attributes let its code move into a caller, and what the caller's attributes then become.
//! The rule for each attribute is in the table of [`tinsmith_ir::support`].

use tinsmith_ir::support::{Inlining, Topic, is_switched_off};
use tinsmith_ir::{Attr, AttributeSet, Function};

/// The requests in `set` that inlining has a rule for, each with its value and that rule.
fn ruled(set: &AttributeSet) -> impl Iterator<Item = ((&str, &str), Inlining)> {
    set.requests()
        .filter(|request| !is_switched_off(request.1))
        .filter_map(|request| Some((request, Topic::inlining(request.0)?)))
}

fn has(set: &AttributeSet, request: (&str, &str)) -> bool {
    set.requests().any(|other| other == request)
}

fn has_features(caller: &Function, callee: &Function) -> bool {
    let [ours, theirs] =
        [caller, callee].map(|function| function.attributes.string("target-features").unwrap_or_default());
    ours == theirs
        || theirs
            .split(',')
            .filter(|feature| feature.starts_with('+') || feature.ends_with("mode"))
            .all(|feature| ours.split(',').any(|own| own == feature))
}

/// Whether code that was written for `callee` means the same, and can be compiled, in `caller`.
pub fn are_compatible(caller: &Function, callee: &Function, is_forced: bool) -> bool {
    let (ours, theirs) = (&caller.attributes, &callee.attributes);
    let suits_caller = |(request, rule)| match rule {
        Inlining::Never => false,
        Inlining::Same | Inlining::Subset => has(ours, request),
        Inlining::Equal | Inlining::Wanted => is_forced || has(ours, request),
        Inlining::Caller | Inlining::And | Inlining::Or => true,
    };
    let suits_callee = |(request, rule)| match rule {
        Inlining::Same => has(theirs, request),
        Inlining::Equal => is_forced || has(theirs, request),
        _ => true,
    };
    ruled(theirs).all(suits_caller)
        && ruled(ours).all(suits_callee)
        && has_features(caller, callee)
        && caller.gc == callee.gc
}

/// The attributes that `caller` has once it holds the code of `callee`, if they change.
pub fn merged(caller: &Function, callee: &Function) -> Option<AttributeSet> {
    let (ours, theirs) = (&caller.attributes, &callee.attributes);
    let mut merged: Option<AttributeSet> = None;
    // A function that is sure to return has no loop that `mustprogress` could harm.
    let is_kept = |request| has(theirs, request) || (request.0 == "mustprogress" && theirs.has(Attr::WillReturn));
    for ((name, _), _) in ruled(ours).filter(|&(request, rule)| rule == Inlining::And && !is_kept(request)) {
        merged.get_or_insert_with(|| ours.clone()).remove_named(name);
    }
    for ((name, _), _) in ruled(theirs).filter(|&(request, rule)| rule == Inlining::Or && !has(ours, request)) {
        merged.get_or_insert_with(|| ours.clone()).copy_named(name, theirs);
    }
    merged
}
