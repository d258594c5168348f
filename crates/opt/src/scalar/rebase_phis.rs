//! `rebase-phis`: in a function for size, a phi of large numbers that are near one another, such as the lines of
//! assertions, becomes a phi of small ones and an addition. `instcombine` would undo that, so this comes last.

use tinsmith_ir::{Attr, BinaryOp, Body, Builder, Op, Value};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use crate::analysis::size::{LARGEST_IMMEDIATE, is_literal};
use crate::edit::insertion_point;

/// How many more literals must go than come, to pay for the addition.
const MINIMUM: usize = 3;

pub fn run(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    if !unit.function().optimizes_for_size() || !unit.capabilities.policies.is_empty() {
        return Ok(Preserved::ALL);
    }
    let (spares_no_time, body) = (unit.function().attributes.has(Attr::MinSize), &mut *unit.body);
    let blocks =
        body.blocks().filter(|&block| spares_no_time || matches!(body.op(body.terminator(block)), Op::Unreachable));
    let phis = blocks.flat_map(|block| body.phis(block).map(move |phi| (block, phi)));
    let plans: Vec<_> = phis.filter_map(|(block, phi)| Some((block, phi, base(body, phi)?))).collect();
    for &(block, phi, base) in &plans {
        for index in 0..body.operands(phi).len() {
            let number = body.as_int(body.operands(phi)[index]).expect("a constant");
            let offset = body.int(body.ty(phi), number.wrapping_sub(base));
            body.set_operand(phi, index, offset);
        }
        let (start, placeholder) = (insertion_point(body, block), body.poison(body.ty(phi)));
        let sum = Builder::before(unit.module, body, start).binary_constant(BinaryOp::Add, placeholder, base);
        body.replace_uses(phi, sum);
        body.set_operand(sum, 0, phi);
    }
    run.count("rebase-phis", "phis rebased", plans.len());
    Ok(Preserved::CFG.if_changed(!plans.is_empty()))
}

/// The number to take from each input of `phi`, if they are constants and that saves enough literals.
fn base(body: &Body, phi: Value) -> Option<u64> {
    let mut inputs = Some(body.operands(phi))
        .filter(|inputs| inputs.len() >= MINIMUM && body.ty(phi).int_bits() <= Some(32))?
        .to_vec();
    inputs.sort_unstable();
    inputs.dedup();
    let mut numbers: Vec<u64> = inputs.iter().map(|&input| body.as_int(input)).collect::<Option<_>>()?;
    numbers.sort_unstable();
    let small = inputs.iter().filter(|&&input| !is_literal(body, input)).count();
    let reach = |(index, &first): (usize, &u64)| {
        (numbers.partition_point(|&it| it <= first + LARGEST_IMMEDIATE) - index, first)
    };
    numbers.iter().enumerate().map(reach).max().filter(|&(count, _)| count >= small + MINIMUM).map(|(_, first)| first)
}
