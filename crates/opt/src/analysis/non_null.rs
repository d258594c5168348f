//! Whether a pointer cannot be null at some place, because it has been dereferenced or tested on the way there.

use tinsmith_ir::graph::{Cfg, DominatorTree};
use tinsmith_ir::{Attr, Body, Flags, Function, IntPredicate, Op, Type, Value, View};

/// How many users of a pointer are looked at, and how many instructions before the place.
const SEARCH_LIMIT: usize = 24;

/// Whether what must have run before `place` shows that `pointer` is not null.
pub fn is_shown_before(
    function: &Function,
    body: &Body,
    (cfg, dominators): (&Cfg, &DominatorTree),
    pointer: Value,
    place: Value,
) -> bool {
    let is_candidate = body.ty(pointer) == Type::PTR && !body.op(pointer).is_constant();
    let Some(block) = body.block_of(place).filter(|_| is_candidate) else { return false };
    let comes_first = |inst: Value| match body.block_of(inst) {
        Some(own) if own == block => {
            let earlier = std::iter::successors(body.previous_inst(place), |&it| body.previous_inst(it));
            earlier.take(SEARCH_LIMIT).any(|it| it == inst)
        }
        own => own.is_some_and(|own| dominators.dominates(own, block)),
    };
    // Firmware may well reach address zero through a volatile access.
    let accesses = |inst: Value, target: Value| match body.view(inst) {
        View::Load { address, access } | View::Store { address, access, .. } => {
            address == target && access.is_plain() && comes_first(inst)
        }
        _ => false,
    };
    let may_access = !function.attributes.has(Attr::NullPointerIsValid);
    body.users(pointer).take(SEARCH_LIMIT).any(|user| match body.view(user) {
        View::Gep { base, .. } if base == pointer && body.flags(user).contains(Flags::INBOUNDS) => {
            may_access && body.users(user).take(SEARCH_LIMIT).any(|inst| accesses(inst, user))
        }
        View::ICmp { predicate, rhs, .. } if predicate.is_equality() && matches!(body.op(rhs), Op::Zero) => {
            body.users(user).take(SEARCH_LIMIT).any(|branch| {
                let View::Branch { if_true, if_false, .. } = body.view(branch) else { return false };
                let passed = if predicate == IntPredicate::Ne { if_true } else { if_false };
                if_true != if_false && dominators.dominates(passed, block) && cfg.predecessors(passed).len() == 1
            })
        }
        _ => may_access && accesses(user, pointer),
    })
}
