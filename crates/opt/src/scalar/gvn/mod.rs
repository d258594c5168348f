//! `gvn`: removes expressions and loads whose value is known on every path, or on all but one.

mod partial;
mod search;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use tinsmith_ir::graph::{Cfg, DominatorTree};
use tinsmith_ir::model::Capabilities;
use tinsmith_ir::{Block, Body, Builder, Flags, MetadataKind, Module, Op, Type, Value, View};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::early_cse::Expressions;
use crate::analysis::address::Base;
use crate::analysis::alias::{Aliases, Location};
use crate::analysis::effects::{self, BulkAccess};
use crate::analysis::{fold, scopes};
use crate::edit::edges::{can_retarget, split_predecessors};
use crate::edit::{Values, extract_bytes, merge_promises, move_before, new_phi, repeat_byte, sole_input};
use search::{Contents, Region, Source};

struct Numbering<'a> {
    module: &'a Module,
    capabilities: &'a Capabilities,
    body: &'a mut Body,
    cfg: &'a Cfg,
    dominators: &'a DominatorTree,
    aliases: Aliases<'a>,
    /// The loads and writes of each block, in order; some may have been removed since.
    accesses: SecondaryMap<Block, Vec<Value>>,
    /// Loads that belong on a critical edge. They wait at the end of its source until the graph may change.
    edge_loads: Vec<((Block, Block), Value)>,
}

pub fn run(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    let (preserved, [expressions, partial, loads]) = number(unit, None);
    run.count("gvn", "expressions merged from predecessors", partial);
    run.count("gvn", "expressions removed", expressions);
    run.count("gvn", "loads removed", loads);
    Ok(preserved)
}

/// Removes those of the `loads` that are redundant, and nothing else.
pub fn forward_loads(unit: &mut FunctionUnit<'_>, loads: &FxHashSet<Value>) -> Preserved {
    let (preserved, ..) = number(unit, Some(loads));
    unit.analyses.invalidate(&preserved);
    preserved
}

/// Also returns how many expressions went, how many became phis, and how many loads went.
fn number(unit: &mut FunctionUnit<'_>, only: Option<&FxHashSet<Value>>) -> (Preserved, [usize; 3]) {
    let (cfg, dominators) = (unit.analyses.cfg(unit.body), unit.analyses.dominators(unit.body));
    let (module, mut aliases) = (unit.module, Aliases::in_order(unit, &cfg));
    aliases.repeat_scopes(scopes::declared_in_cycles(module, unit.body, &cfg));
    let mut accesses = tinsmith_ir::collections::sized::<Block, Vec<Value>>(unit.body.block_count());
    for &block in cfg.reverse_postorder() {
        accesses[block] = unit
            .body
            .insts(block)
            .filter(|&inst| matches!(unit.body.op(inst), Op::Load(_)) || effects::writes(module, unit.body, inst))
            .collect();
    }
    let mut this = Numbering {
        module,
        capabilities: unit.capabilities,
        body: unit.body,
        cfg: &cfg,
        dominators: &dominators,
        aliases,
        accesses,
        edge_loads: Vec::new(),
    };
    let (mut expressions, mut removed, mut partial, mut loads) = (Expressions::new(this.body), 0, 0, 0);
    for &block in dominators.preorder() {
        let (mut cursor, mut passed, mut is_certain) = (this.body.insts(block).next(), 0, true);
        while let Some(inst) = cursor {
            cursor = this.body.next_inst(inst);
            let earlier = passed;
            passed += usize::from(this.accesses[block].get(passed) == Some(&inst));
            is_certain &= effects::always_continues(module, this.body, inst);
            if only.is_some_and(|only| !only.contains(&inst)) {
                continue;
            }
            if matches!(this.body.op(inst), Op::Load(access) if access.is_plain()) && passed > earlier {
                loads += usize::from(this.eliminate(block, inst, earlier, is_certain).is_some());
            } else if Expressions::covers(module, this.body, inst)
                && let Some(found) = expressions.find_or_insert(this.body, &dominators, block, inst)
            {
                merge_promises(this.body, found, inst);
                this.body.replace(inst, found);
                removed += 1;
            } else {
                partial += usize::from(this.merge_expression(block, inst, is_certain).is_some());
            }
        }
    }
    let preserved = if this.edge_loads.is_empty() { Preserved::CFG } else { Preserved::NONE };
    let mut middles = FxHashMap::default();
    for (edge @ (from, to), load) in this.edge_loads {
        let middle = *middles.entry(edge).or_insert_with(|| split_predecessors(module, this.body, to, &[from], false));
        move_before(this.body, load, this.body.terminator(middle));
    }
    (preserved.if_changed(removed + partial + loads > 0), [removed, partial, loads])
}

impl Numbering<'_> {
    /// Removes `load`, which follows `earlier` accesses in `block`. `is_certain` says that entering the block runs it.
    fn eliminate(&mut self, block: Block, load: Value, earlier: usize, is_certain: bool) -> Option<()> {
        let mut location = Location::of(self.module, self.body, load)?.scoped_as(self.body, load);
        let ty = self.body.ty(load);
        let mut budget = search::BUDGET;
        match self.scan(block, earlier, &location, ty, &mut budget) {
            Contents::Unknown => return None,
            Contents::Known(source) => {
                let value = self.materialise(source, load);
                self.body.replace(load, value);
            }
            Contents::Inherited => {
                location.is_across_cycles = true;
                let mut region = self.explore(block, &location, ty, budget)?;
                if region.is_unknown(block) {
                    self.load_on_missing_edge(block, load, &location, &mut region, is_certain)?;
                }
                self.merge(block, load, &region);
            }
        }
        Some(())
    }

    /// Makes a load that is redundant on all edges into `block` but one fully redundant, by loading on that one.
    fn load_on_missing_edge(
        &mut self,
        block: Block,
        load: Value,
        location: &Location,
        region: &mut Region,
        is_certain: bool,
    ) -> Option<()> {
        let predecessors = self.cfg.predecessors(block);
        let mut missing = predecessors.iter().copied().filter(|&from| region.is_unknown_at_end(from));
        let from = missing.next().filter(|&from| {
            missing.next().is_none() && predecessors.len() > 1 && is_certain && can_retarget(self.body, from)
        })?;
        drop(missing);
        let is_critical = self.cfg.successors(from).len() > 1;
        // A new block on a back edge would cost a jump in every iteration.
        if !self.cfg.is_reachable(from)
            || is_critical && (self.dominators.dominates(block, from) || !self.is_worth_a_block(block))
        {
            return None;
        }
        let View::Load { address, access } = self.body.view(load) else { return None };
        let translated = self.translate(location, block, from)?.address;
        let (end, ty) = (self.body.terminator(from), self.body.ty(load));
        let mut builder = Builder::before(self.module, self.body, end);
        let pointer = match translated.base {
            _ if builder.body.block_of(address) != Some(block) => address,
            Base::Value(base) if translated.terms.is_empty() => builder.offset(base, translated.offset, Flags::empty()),
            _ => return None,
        };
        let copy = builder.load(ty, pointer, access.align);
        let tag = self.body.attachments(load).find(|attachment| attachment.kind == MetadataKind::TBAA);
        tag.into_iter().for_each(|tag| self.body.attach(copy, tag));
        if is_critical {
            self.edge_loads.push(((from, block), copy))
        } else {
            self.accesses[from].push(copy)
        }
        region.edge_value = Some((from, copy));
        Some(())
    }

    /// A load on a critical edge needs a block of its own, which pays if it takes the load out of a loop.
    fn is_worth_a_block(&self, block: Block) -> bool {
        self.cfg.predecessors(block).iter().any(|&from| self.dominators.dominates(block, from))
    }

    /// The value that `load` would read just after `source`.
    fn materialise(&mut self, Source { inst, offset }: Source, load: Value) -> Value {
        let (ty, anchor) = (self.body.ty(load), self.body.next_inst(inst).expect("an access is not a terminator"));
        let bulk = BulkAccess::of(self.body, inst);
        if matches!(self.body.op(inst), Op::Load(_)) {
            merge_promises(self.body, inst, load);
        }
        let mut builder = Builder::before(self.module, self.body, anchor);
        match (bulk, builder.body.op(inst)) {
            (Some(fill), _) if fill.is_fill() => repeat_byte(&mut builder, fill.source, ty),
            (Some(copy), _) => builder
                .body
                .constant(copied_constant(self.module, builder.body, copy, offset, ty).expect("the search checked it")),
            (None, Op::Store(_)) => {
                let stored = builder.body.operands(inst)[0];
                extract_bytes(&mut builder, stored, offset, ty)
            }
            (None, _) => extract_bytes(&mut builder, inst, offset, ty),
        }
    }

    /// Replaces `load` with the values that `region` found, joined by phis.
    fn merge(&mut self, block: Block, load: Value, region: &Region) {
        let ty = self.body.ty(load);
        let (mut at_end, mut phis) =
            (FxHashMap::<Block, Value>::default(), vec![(block, new_phi(self.body, block, ty))]);
        let mut next = 0;
        while let Some(&(join, phi)) = phis.get(next) {
            next += 1;
            for &from in self.cfg.predecessors(join) {
                let input = match region.edge_value.filter(|&(source, _)| source == from && join == block) {
                    Some((_, value)) => value,
                    None => *at_end.entry(from).or_insert_with(|| match region.contents(from) {
                        Some(Contents::Known(source)) => self.materialise(source, load),
                        Some(_) => {
                            phis.push((from, new_phi(self.body, from, ty)));
                            phis[phis.len() - 1].1
                        }
                        None => self.body.poison(ty),
                    }),
                };
                self.body.add_incoming(phi, input, from);
            }
        }
        self.body.replace(load, phis[0].1);
        let mut pending: Values = phis.iter().map(|&(_, phi)| phi).collect();
        let first = phis[0].1;
        while let Some(phi) = pending.pop() {
            if let Some(input) = self.body.block_of(phi).and_then(|_| sole_input(self.body, phi)) {
                pending.extend(
                    self.body.users(phi).filter(|&user| user >= first && matches!(self.body.op(user), Op::Phi(_))),
                );
                self.body.replace(phi, input);
            }
        }
    }
}

/// What a load of `ty` reads `offset` bytes into the destination of a copy from a constant.
fn copied_constant(
    module: &Module,
    body: &Body,
    copy: BulkAccess,
    offset: u64,
    ty: Type,
) -> Option<tinsmith_ir::Constant> {
    let (global, start) = body.to_constant(copy.source)?.as_address(&module.types)?;
    fold::read(
        &module.types,
        fold::fixed_contents(module, global?)?,
        u64::try_from(start).ok()?.checked_add(offset)?,
        ty,
    )
}
