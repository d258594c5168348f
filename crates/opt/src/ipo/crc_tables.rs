//! `crc-to-lookup`: a loop that updates a cyclic redundancy check bit by bit becomes a look in a table for each byte.
//!
//! This is a module pass because it adds globals. The loop is left without results, for `loop-deletion` or unrolling.

use tinsmith_ir::graph::{DominatorTree, LoopForest};
use tinsmith_ir::{Attr, BinaryOp, Block, Body, Builder, CastOp, Constant, GlobalId, Module, Op, Type, Use};
use tinsmith_pass::ir::ModuleUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::edit_body;
use super::tables::Table;
use crate::edit::edges::{can_retarget, split_predecessors};
use crate::loops::crc::{self, Crc};

pub fn run(unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
    let mut converted = 0;
    for id in unit.module.defined_functions().collect::<Vec<_>>() {
        let function = unit.module.function(id);
        if !function.attributes.has(Attr::OptNone) && crc::wants_tables(function, &unit.capabilities(id)) {
            converted += edit_body(unit.module, id, |module, body| convert_loops(module, id, body))?;
        }
    }
    run.count("crc-to-lookup", "loops converted", converted);
    Ok(Preserved::NONE.if_changed(converted > 0))
}

fn convert_loops(module: &mut Module, function: GlobalId, body: &mut Body) -> usize {
    if !body.all_insts().any(|inst| crc::is_single_shift(body, inst)) {
        return 0;
    }
    let cfg = body.cfg();
    let forest = LoopForest::new(&cfg, &DominatorTree::new(&cfg));
    let convert = |this| {
        let blocks = forest.blocks(this);
        let crc = crc::recognise(body, blocks).filter(|crc| can_retarget(body, crc.entry))?;
        convert(module, function, body, blocks, &crc);
        Some(())
    };
    forest.loops().filter_map(convert).count()
}

fn convert(module: &mut Module, function: GlobalId, body: &mut Body, blocks: &[Block], crc: &Crc) {
    let (ty, name) = (body.ty(crc.start), format!("crc.table.{}", module[function].name));
    let table = Table::new(module, name, &Vec::from_iter(crc.table().map(|entry| Constant::int(ty, entry))));
    let preheader = split_predecessors(module, body, blocks[0], &[crc.entry], false);
    let end = body.terminator(preheader);
    let mut builder = Builder::before(module, body, end);
    // Poison only passed through the loop, but must not be an index.
    let frozen = |builder: &mut Builder<'_>, value| builder.insert(Op::Freeze, builder.body.ty(value), &[value]);
    let byte_of = |builder: &mut Builder<'_>, value, position: u32| {
        let shifted = builder.binary_constant(BinaryOp::LShr, value, position.into());
        builder.resize(CastOp::ZExt, shifted, Type::I8)
    };
    let result = crc.bytes.iter().fold(frozen(&mut builder, crc.start), |state, data| {
        let mut index = byte_of(&mut builder, state, crc.position);
        if let &Some((data, position)) = data {
            let data = frozen(&mut builder, data);
            let byte = byte_of(&mut builder, data, position);
            index = builder.binary(BinaryOp::Xor, index, byte);
        }
        let entry = table.load(&mut builder, index);
        if crc.kept == 0 {
            return entry;
        }
        let shifted = builder.binary_constant(crc.shift, state, 8);
        let kept = builder.binary_constant(BinaryOp::And, shifted, crc.kept);
        builder.binary(BinaryOp::Xor, kept, entry)
    });
    for &value in &crc.results {
        let replacement = builder.resize(CastOp::ZExt, result, builder.body.ty(value));
        let is_outside = |site: &Use| builder.body.block_of(site.user).is_some_and(|block| !blocks.contains(&block));
        for site in builder.body.uses(value).filter(is_outside).collect::<Vec<_>>() {
            builder.body.set_operand(site.user, site.index, replacement);
        }
    }
}
