//! Remembers which passes have nothing left to do, so that they need not look again until something changes.

use std::cell::RefCell;

use smallvec::SmallVec;
use tinsmith_ir::Body;
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{Analyses, Analysis, PassResult, Preserved};

/// Their names. Any other pass that changes the function drops this from the cache.
#[derive(Default)]
struct Settled(RefCell<SmallVec<[&'static str; 12]>>);

impl Analysis<Body> for Settled {
    const NAME: &'static str = "settled";

    fn compute(_: &Body, _: &mut Analyses) -> Self {
        Self::default()
    }
}

/// Calls `transform`, unless it has a `name` that is known to find nothing. So it is once it has found nothing.
/// For the passes in `exhausted` it is so whatever `transform` has changed, since that runs their rules to a fixed point.
pub fn unless_settled(
    unit: &mut FunctionUnit<'_>,
    name: Option<&'static str>,
    exhausted: &[&'static str],
    transform: impl FnOnce(&mut FunctionUnit<'_>) -> PassResult,
) -> PassResult {
    if unit.analyses.cached::<Settled>().zip(name).is_some_and(|(settled, name)| settled.0.borrow().contains(&name)) {
        return Ok(Preserved::ALL);
    }
    let preserved = transform(unit)?;
    let settled = unit.analyses.get::<Settled, Body>(unit.body);
    let mut names = settled.0.borrow_mut();
    if preserved.is_all() {
        names.extend(name)
    } else {
        names.clear()
    }
    names.extend_from_slice(exhausted);
    Ok(preserved.and::<Settled>())
}
