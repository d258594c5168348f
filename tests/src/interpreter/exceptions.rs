//! Landing pads. The outside function `raise` throws its argument, which is also the type that clauses name.

use tinsmith_ir::{Block, Body, Clause, View};

use super::{Datum, Interpreter, Result};

/// The selector of a filter.
const FILTERED: u128 = 0xffff_ffff;

/// What `llvm.eh.typeid.for` gives for the type at `address`: positive, and different for each.
pub(super) fn selector_of(address: u128) -> u128 {
    address % 0x7fff_ffff + 1
}

impl Interpreter<'_> {
    /// The value of the `landingpad` of `pad` for `exception`, unless that goes past it.
    pub(super) fn land(&self, body: &Body, pad: Block, exception: u128) -> Result<Option<Datum>> {
        let landed = |selector| Datum::Many(vec![Datum::Bits(exception), Datum::Bits(selector)]);
        let Some(View::LandingPad { cleanup, clauses }) =
            body.insts(pad).nth(body.phis(pad).count()).map(|inst| body.view(inst))
        else {
            unreachable!("an invoke unwinds to a landing pad")
        };
        for &clause in clauses {
            let types = self.operand(body, &[], clause)?;
            match Clause::of(body.ty(clause)) {
                Clause::Catch if [0, exception].contains(&types.defined()?) => {
                    return Ok(Some(landed(selector_of(types.defined()?))));
                }
                Clause::Filter if !types.members().contains(&Datum::Bits(exception)) => {
                    return Ok(Some(landed(FILTERED)));
                }
                _ => {}
            }
        }
        Ok(cleanup.then(|| landed(0)))
    }
}
