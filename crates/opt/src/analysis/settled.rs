//! Remembers that a pass has nothing left to do, so that it need not look again until something changes.

use std::marker::PhantomData;

use tinsmith_ir::Body;
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{Analyses, Analysis, Preserved};

/// Cached for as long as the function is as `Owner` left it.
struct Settled<Owner>(PhantomData<Owner>);

impl<Owner: 'static> Analysis<Body> for Settled<Owner> {
    const NAME: &'static str = "settled";

    fn compute(_: &Body, _: &mut Analyses) -> Self {
        Settled(PhantomData)
    }
}

/// Calls `transform`, which runs to a fixed point, unless it has for this `Owner` and nothing has changed since.
pub fn unless_settled<Owner: 'static>(
    unit: &mut FunctionUnit<'_>,
    transform: impl FnOnce(&mut FunctionUnit<'_>) -> Preserved,
) -> Preserved {
    if unit.analyses.cached::<Settled<Owner>>().is_some() {
        return Preserved::ALL;
    }
    let preserved = transform(unit);
    settle::<Owner>(unit, preserved)
}

/// Records that `Owner` has nothing to do after a pass that returns the result in place of `preserved`.
pub fn settle<Owner: 'static>(unit: &mut FunctionUnit<'_>, preserved: Preserved) -> Preserved {
    unit.analyses.get::<Settled<Owner>, Body>(unit.body);
    preserved.and::<Settled<Owner>>()
}
