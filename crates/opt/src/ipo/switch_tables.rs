//! `switch-to-lookup`: a switch that only chooses constants becomes a load from a table, or arithmetic.
//!
//! This is a module pass because it adds globals.

use tinsmith_ir::model::{Capabilities, Policies};
use tinsmith_ir::{
    BinaryOp, Block, Body, Builder, CastOp, Constant, ConstantKind, GlobalId, IntPredicate, Module, Op, Type, Value,
    View, truncate,
};
use tinsmith_pass::ir::ModuleUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::edit_body;
use super::tables::Table;
use crate::edit::Values;
use crate::edit::edges::{Blocks, drop_incoming, remove_unreachable};

const CASE_MINIMUM: usize = 3;
/// The percentage of a table's entries that must be cases.
const DENSITY_MINIMUM: u64 = 40;

/// What a switch chooses for the phis of the block where its cases meet.
struct Lookup {
    join: Block,
    first: u64,
    /// For each phi, its value for each number from `first` on.
    columns: Vec<(Value, Vec<Constant>)>,
}

pub fn run(unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
    let mut converted = 0;
    for id in unit.module.defined_functions().collect::<Vec<_>>() {
        let attributes = &unit.module.function(id).attributes;
        if attributes.has(tinsmith_ir::Attr::OptNone) || attributes.string("no-jump-tables") == Some("true") {
            continue;
        }
        let capabilities = &unit.capabilities(id);
        converted += edit_body(unit.module, id, |module, body| {
            let switches: Blocks =
                body.blocks().filter(|&block| matches!(body.op(body.terminator(block)), Op::Switch(_))).collect();
            let count = switches
                .into_iter()
                .filter_map(|block| {
                    analyse(module, capabilities, body, block)
                        .map(|lookup| convert(module, capabilities, id, body, block, lookup))
                })
                .count();
            if count > 0 {
                remove_unreachable(module, body, &body.cfg());
            }
            count
        })?;
    }
    run.count("switch-to-lookup", "switches converted", converted);
    Ok(Preserved::NONE.if_changed(converted > 0))
}

/// Whether `constant` can be written in a table.
fn is_entry(module: &Module, capabilities: &Capabilities, constant: &Constant) -> bool {
    match constant.kind {
        ConstantKind::Int(_) | ConstantKind::Float(_) | ConstantKind::Zero => constant.ty.is_scalar(),
        ConstantKind::Global(id) => capabilities.address_tables && module[id].thread_local.is_none(),
        _ => false,
    }
}

fn analyse(module: &Module, capabilities: &Capabilities, body: &Body, block: Block) -> Option<Lookup> {
    let View::Switch { value, default, cases, targets } = body.view(body.terminator(block)) else { return None };
    // The edge by which control gets past `target`, if that is only a jump.
    let edge = |target: Block| match body.insts(target).next().map(|first| body.view(first)) {
        Some(View::Jump(next)) => (target, next),
        _ => (block, target),
    };
    let join =
        edge(*targets.first().filter(|_| cases.len() >= CASE_MINIMUM && body.ty(value).int_bits() <= Some(32))?).1;
    let numbers: Vec<i64> = cases.iter().map(|&case| body.as_signed(case)).collect::<Option<_>>()?;
    let first = *numbers.iter().min()?;
    let length = numbers.iter().max()?.abs_diff(first) + 1;
    if length * DENSITY_MINIMUM > 100 * cases.len() as u64
        || length >> body.ty(value).int_bits()? != 0
        || body.phis(join).next().is_none()
    {
        return None;
    }
    let column = |phi: Value| {
        let inputs: rustc_hash::FxHashMap<Block, Value> =
            body.targets(phi).iter().copied().zip(body.operands(phi).iter().copied()).collect();
        let chosen = |target| {
            let constant = body.to_constant(*inputs.get(&Some(edge(target)).filter(|&(_, to)| to == join)?.0)?)?;
            is_entry(module, capabilities, &constant).then_some(constant)
        };
        let is_complete = length == cases.len() as u64
            || body.insts(default).next().is_some_and(|first| matches!(body.op(first), Op::Unreachable));
        let mut entries = vec![chosen(if is_complete { targets[0] } else { default })?; length as usize];
        for (&number, &target) in numbers.iter().zip(targets) {
            entries[number.abs_diff(first) as usize] = chosen(target)?;
        }
        Some((phi, entries))
    };
    Some(Lookup { join, first: first as u64, columns: body.phis(join).map(column).collect::<Option<_>>()? })
}

fn convert(
    module: &mut Module,
    capabilities: &Capabilities,
    function: GlobalId,
    body: &mut Body,
    block: Block,
    Lookup { join, first, columns }: Lookup,
) {
    let (switch, inside) = (body.terminator(block), body.add_block_after(block));
    let (value, targets) = (body.operands(switch)[0], Blocks::from_slice(body.targets(switch)));
    let mut builder = Builder::before(module, body, switch);
    let (index, length) = (
        builder.binary_constant(BinaryOp::Sub, value, first),
        builder.body.int(builder.body.ty(value), columns[0].1.len() as u64),
    );
    let is_listed = builder.icmp(IntPredicate::Ult, index, length);
    builder.branch(is_listed, inside, targets[0]);
    builder.move_to_end(inside);
    let jump = builder.jump(join);
    body.copy_location(switch, jump);
    body.remove(switch);
    let shows_bounds = capabilities.requires(Policies::DERIVABLE_BOUNDS);
    let results: Values = columns
        .iter()
        .map(|(_, entries)| look_up(module, function, body, jump, index, entries, shows_bounds))
        .collect();
    columns.iter().zip(results).for_each(|((phi, _), result)| body.add_incoming(*phi, result, inside));
    targets[1..].iter().rev().for_each(|&target| drop_incoming(body, block, target));
}

/// Masks `entry` with the bits that some of `numbers` have, if it may be an index or a size. A verifier knew each number
/// while the switch chose it, and knows nothing of what comes out of a table.
fn show_bound(builder: &mut Builder<'_>, entry: Value, numbers: &[u64]) -> Value {
    let mask = numbers.iter().fold(0, |all, number| all | number);
    if mask <= u16::MAX.into() { builder.binary_constant(BinaryOp::And, entry, mask) } else { entry }
}

/// Emits `entries[index]` before `anchor`.
fn look_up(
    module: &mut Module,
    function: GlobalId,
    body: &mut Body,
    anchor: Value,
    index: Value,
    entries: &[Constant],
    shows_bounds: bool,
) -> Value {
    let ty = entries[0].ty;
    let numbers: Option<Vec<u64>> = entries.iter().map(Constant::as_int).collect();
    let bits = ty.int_bits().unwrap_or_default();
    let mut builder = Builder::before(module, body, anchor);
    if let Some(numbers) = &numbers {
        let slope = numbers[1].wrapping_sub(numbers[0]);
        if numbers.array_windows().all(|&[a, b]| truncate(a.wrapping_add(slope), bits) == b) {
            let position = builder.resize(CastOp::ZExt, index, ty);
            let scaled = builder.binary_constant(BinaryOp::Mul, position, slope);
            return builder.binary_constant(BinaryOp::Add, scaled, numbers[0]);
        }
        if numbers.len() as u64 * u64::from(bits) <= 32 {
            let packed =
                builder.body.int(Type::I32, numbers.iter().rev().fold(0, |packed, number| packed << bits | number));
            let position = builder.resize(CastOp::ZExt, index, Type::I32);
            let shift = builder.binary_constant(BinaryOp::Mul, position, bits.into());
            let shifted = builder.binary(BinaryOp::LShr, packed, shift);
            let entry = builder.cast(CastOp::Trunc, shifted, ty);
            return if shows_bounds { show_bound(&mut builder, entry, numbers) } else { entry };
        }
    }
    let table = Table::new(module, format!("switch.table.{}", module[function].name), entries);
    let mut builder = Builder::before(module, body, anchor);
    let entry = table.load(&mut builder, index);
    numbers.filter(|_| shows_bounds).map_or(entry, |numbers| show_bound(&mut builder, entry, &numbers))
}
