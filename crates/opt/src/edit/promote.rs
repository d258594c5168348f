//! SSA construction: turns stack slots that are only loaded and stored into values (Cytron et al., 1991).
//!
//! All slots are renamed in one walk of the dominator tree. Passes that duplicate code also use this to repair SSA form:
//! they put a value in a slot, and promote all their slots at the end.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use tinsmith_ir::collections::sized;
use tinsmith_ir::graph::{Cfg, DominatorTree};
use tinsmith_ir::{Block, Body, Builder, DebugKind, DebugRecord, Module, Op, Type, Use, Value};

use super::edges::Blocks;
use super::{Values, insertion_point, new_phi, new_slot, redirect_debug_records, sole_input};
use crate::analysis::address::is_static_alloca;
use crate::analysis::effects::lifetime_object;

/// How many source variables of one slot are followed, each of which gets a record at every store.
const MOST_DECLARATIONS: usize = 4;

/// Whether `slot` is an `alloca` that is only loaded and stored, as the type that it was allocated with.
pub fn is_promotable(body: &Body, slot: Value) -> bool {
    let Op::Alloca(ty, _) = body.op(slot) else { return false };
    is_static_alloca(body, slot)
        && body.as_int(body.operands(slot)[0]) == Some(1)
        && body.uses(slot).all(|Use { user, index }| match body.op(user) {
            Op::Load(access) => access.is_plain() && body.ty(user) == ty,
            Op::Store(access) => access.is_plain() && index == 1 && body.ty(body.operands(user)[0]) == ty,
            _ => lifetime_object(body, user).is_some(),
        })
}

/// The block in which a use happens: for a phi, the one that the value comes from.
pub fn block_of_use(body: &Body, Use { user, index }: Use) -> Block {
    match body.op(user) {
        Op::Phi(_) => body.targets(user)[index],
        _ => body.block_of(user).expect("a user in a block"),
    }
}

/// Makes `uses` of `value` load from a new slot instead, and returns the slot. The caller adds the stores.
pub fn demote_uses(module: &Module, body: &mut Body, value: Value, uses: &[Use]) -> Value {
    let ty = body.ty(value);
    let slot = new_slot(module, body, ty, Default::default());
    for &site in uses {
        let anchor = if matches!(body.op(site.user), Op::Phi(_)) {
            body.terminator(block_of_use(body, site))
        } else {
            site.user
        };
        let load = Builder::before(module, body, anchor).load(ty, slot, Default::default());
        body.set_operand(site.user, site.index, load);
    }
    slot
}

struct Variable {
    ty: Type,
    /// The value at the point that renaming has reached.
    current: Value,
    /// Each `#dbg_declare` that described the slot.
    declarations: Vec<DebugRecord>,
}

struct Promoter<'a> {
    module: &'a Module,
    body: &'a mut Body,
    cfg: &'a Cfg,
    dominators: &'a DominatorTree,
    variables: Vec<Variable>,
    /// For each slot and each new phi, its variable.
    variable_of: SecondaryMap<Value, Option<u32>>,
    phis: Vec<Value>,
    /// The source variables whose stores merge at each block, and that have no phi there.
    joins: SecondaryMap<Block, Vec<u32>>,
    /// If blocks have been copied under debug records, the slot that carries each of their values to its uses.
    carriers: Option<&'a FxHashMap<Value, Value>>,
}

/// Promotes `slots`, which are all [promotable](is_promotable).
pub fn promote(module: &Module, body: &mut Body, cfg: &Cfg, dominators: &DominatorTree, slots: &[Value]) {
    repair(module, body, cfg, dominators, slots, None);
}

/// As [`promote`], after blocks have been copied. A debug record that its value no longer dominates gets what is in the
/// value's slot in `carriers`, or poison.
pub fn repair(
    module: &Module,
    body: &mut Body,
    cfg: &Cfg,
    dominators: &DominatorTree,
    slots: &[Value],
    carriers: Option<&FxHashMap<Value, Value>>,
) {
    let carriers = carriers.filter(|_| body.has_debug_records());
    if slots.is_empty() && carriers.is_none() {
        return;
    }
    let mut promoter = Promoter {
        module,
        carriers,
        joins: SecondaryMap::new(),
        body,
        cfg,
        dominators,
        variables: Vec::new(),
        variable_of: SecondaryMap::new(),
        phis: Vec::new(),
    };
    for (index, &slot) in slots.iter().enumerate() {
        let Op::Alloca(ty, _) = promoter.body.op(slot) else { unreachable!("slots are allocas") };
        promoter.variables.push(Variable { ty, current: promoter.body.undef(ty), declarations: Vec::new() });
        promoter.variable_of[slot] = Some(index as u32);
    }
    promoter.take_declarations();
    promoter.place_phis(slots);
    promoter.rename();
    for &slot in slots {
        // What is left is in unreachable blocks.
        for user in promoter.body.users(slot).collect::<Values>() {
            let undef = promoter.variables[promoter.variable_of[slot].unwrap_or_default() as usize].current;
            promoter.body.replace(user, undef);
        }
        promoter.body.remove(slot);
    }
    promoter.prune_phis();
}

impl Promoter<'_> {
    /// The variable that `inst` accesses. A lifetime marker stores `undef`.
    fn access(&self, inst: Value) -> Option<(usize, Option<Value>)> {
        let operands = self.body.operands(inst);
        let (slot, stored) = match self.body.op(inst) {
            Op::Load(_) => (operands[0], None),
            Op::Store(_) => (operands[1], Some(operands[0])),
            Op::Call(_) => lifetime_object(self.body, inst).map(|slot| (slot, Some(slot)))?,
            _ => return None,
        };
        Some((self.variable_of[slot].filter(|_| matches!(self.body.op(slot), Op::Alloca(..)))? as usize, stored))
    }

    fn take_declarations(&mut self) {
        if !self.body.has_debug_records() {
            return;
        }
        for inst in self.body.all_insts().collect::<Vec<_>>() {
            self.body.retain_debug_records(inst, |record| {
                let variable = record
                    .values
                    .first()
                    .and_then(|&slot| self.variable_of[slot])
                    .filter(|_| record.kind == DebugKind::Declare);
                let Some(known) = variable.map(|index| &mut self.variables[index as usize].declarations) else {
                    return true;
                };
                known.extend((known.len() < MOST_DECLARATIONS && !known.contains(record)).then(|| record.clone()));
                false
            });
        }
    }

    fn dominance_frontiers(&self) -> SecondaryMap<Block, Blocks> {
        let mut frontiers = sized::<Block, Blocks>(self.cfg.block_count());
        for &join in self.cfg.reverse_postorder() {
            let stop = self.dominators.immediate_dominator(join);
            for &from in self.cfg.predecessors(join).iter().filter(|&&from| self.cfg.is_reachable(from)) {
                let mut runner = Some(from);
                while let Some(block) = runner.filter(|&block| runner != stop && frontiers[block].last() != Some(&join))
                {
                    frontiers[block].push(join);
                    runner = self.dominators.immediate_dominator(block);
                }
            }
        }
        frontiers
    }

    /// Puts phis at the iterated dominance frontier of the stores, leaving out many where the variable is dead.
    fn place_phis(&mut self, slots: &[Value]) {
        // By variable: the blocks that store it, and those that load it before any store.
        let mut stores = vec![Blocks::new(); slots.len()];
        let mut exposed = vec![Blocks::new(); slots.len()];
        for &block in self.cfg.reverse_postorder() {
            for (variable, stored) in self.body.insts(block).filter_map(|inst| self.access(inst)) {
                if stores[variable].last() != Some(&block) {
                    let list = if stored.is_some() { &mut stores[variable] } else { &mut exposed[variable] };
                    list.extend((list.last() != Some(&block)).then_some(block));
                }
            }
        }
        let frontiers = self.dominance_frontiers();
        let mut has_phi = SecondaryMap::<Block, Option<u32>>::new();
        let mut is_seen = SecondaryMap::new();
        for (variable, (mut pending, exposed)) in (0u32..).zip(stores.into_iter().zip(exposed)) {
            let described = self.merges_for_debugging(variable, &pending, &frontiers, &mut is_seen);
            // A store that strictly dominates all these loads hides whatever merges outside its subtree.
            let users = exposed.iter().copied().reduce(|a, b| self.dominators.common_dominator(a, b));
            pending.truncate(if users.is_some() { usize::MAX } else { 0 });
            let hides = |&store: &Block| {
                users.is_some_and(|it| self.dominators.dominates(store, it)) && !exposed.contains(&store)
            };
            let region = pending.iter().copied().filter(hides).max_by_key(|&store| self.dominators.depth(store));
            while let Some(block) = pending.pop() {
                for &join in &frontiers[block] {
                    let matters = region.is_none_or(|top| top != join && self.dominators.dominates(top, join));
                    if matters && has_phi[join].replace(variable) != Some(variable) {
                        let phi = new_phi(self.body, join, self.variables[variable as usize].ty);
                        if let Some(name) = self.body.name(slots[variable as usize]).map(str::to_owned) {
                            self.body.set_name(phi, &name);
                        }
                        self.variable_of[phi] = Some(variable);
                        self.phis.push(phi);
                        pending.push(join);
                    }
                }
            }
            described
                .into_iter()
                .filter(|&join| has_phi[join] != Some(variable))
                .for_each(|join| self.joins[join].push(variable));
        }
    }

    /// Where the `stores` of a source variable merge. Without a phi it must be said to be unknown there, or it would keep an
    /// old value once a block that only assigns to it has been removed.
    fn merges_for_debugging(
        &self,
        variable: u32,
        stores: &[Block],
        frontiers: &SecondaryMap<Block, Blocks>,
        is_seen: &mut SecondaryMap<Block, Option<u32>>,
    ) -> Vec<Block> {
        let is_described = self.carriers.is_some() || !self.variables[variable as usize].declarations.is_empty();
        let (mut pending, mut merges) = (if is_described { stores.to_vec() } else { Vec::new() }, Vec::new());
        while let Some(block) = pending.pop() {
            for &join in frontiers[block].iter().filter(|&&join| is_seen[join].replace(variable) != Some(variable)) {
                merges.push(join);
                pending.push(join);
            }
        }
        merges
    }

    fn assign(
        &mut self,
        variable: usize,
        value: Value,
        before: Value,
        undo: &mut Vec<(u32, usize, Value)>,
        depth: u32,
    ) {
        undo.push((depth, variable, std::mem::replace(&mut self.variables[variable].current, value)));
        for declaration in &self.variables[variable].declarations {
            self.body.add_debug_record(before, declaration.holding(self.module, value));
        }
    }

    fn rename(&mut self) {
        let mut undo: Vec<(u32, usize, Value)> = Vec::new();
        for &block in self.dominators.preorder() {
            let depth = self.dominators.depth(block);
            while let Some((_, variable, old)) = undo.pop_if(|(made_at, ..)| *made_at >= depth) {
                self.variables[variable].current = old;
            }
            let (start, mut cursor) = (insertion_point(self.body, block), self.body.insts(block).next());
            let mut new_phis = Values::new();
            new_phis.extend(self.body.phis(block).filter(|&phi| self.variable_of[phi].is_some()));
            for variable in self.joins.get(block).cloned().unwrap_or_default() {
                let undef = self.body.undef(self.variables[variable as usize].ty);
                self.assign(variable as usize, undef, start, &mut undo, depth);
            }
            for phi in new_phis {
                self.assign(self.variable_of[phi].unwrap_or_default() as usize, phi, start, &mut undo, depth);
            }
            while let Some(inst) = cursor {
                cursor = self.body.next_inst(inst);
                if let Some(carriers) = self.carriers {
                    let heir = |value| Some(self.variables[self.variable_of[*carriers.get(&value)?]? as usize].current);
                    redirect_debug_records(self.body, inst, |home| !self.dominators.dominates(home, block), heir);
                }
                match self.access(inst) {
                    Some((variable, None)) => self.body.replace(inst, self.variables[variable].current),
                    Some((variable, Some(mut value))) => {
                        if !matches!(self.body.op(inst), Op::Store(_)) {
                            value = self.body.undef(self.variables[variable].ty);
                        }
                        self.assign(variable, value, inst, &mut undo, depth);
                        self.body.remove(inst);
                    }
                    None => {}
                }
            }
            self.feed_successors(block);
        }
        undo.into_iter().rev().for_each(|(_, variable, old)| self.variables[variable].current = old);
        for block in self.body.blocks().filter(|&block| !self.cfg.is_reachable(block)).collect::<Vec<_>>() {
            self.feed_successors(block);
        }
    }

    fn feed_successors(&mut self, block: Block) {
        for &successor in self.cfg.successors(block) {
            // New phis were put first.
            let mut cursor = self.body.insts(successor).next();
            while let Some((phi, variable)) = cursor
                .filter(|&inst| matches!(self.body.op(inst), Op::Phi(_)))
                .and_then(|phi| Some((phi, self.variable_of[phi]?)))
            {
                self.body.add_incoming(phi, self.variables[variable as usize].current, block);
                cursor = self.body.next_inst(phi);
            }
        }
    }

    /// Removes the new phis that nothing needs, or that merge only one value.
    fn prune_phis(&mut self) {
        let body = &mut *self.body;
        let is_new = |value: Value| self.variable_of[value].is_some();
        let mut needed = cranelift_entity::EntitySet::new();
        let mut pending: Vec<Value> = self.phis.iter().copied().filter(|&phi| !body.users(phi).all(is_new)).collect();
        while let Some(phi) = pending.pop() {
            if needed.insert(phi) {
                pending.extend(body.operands(phi).iter().copied().filter(|&input| is_new(input)));
            }
        }
        self.phis.iter().filter(|&&phi| !needed.contains(phi)).for_each(|&phi| body.remove(phi));
        while let Some(phi) = self.phis.pop() {
            if let Some(input) = body.block_of(phi).and_then(|_| sole_input(body, phi)) {
                self.phis.extend(body.users(phi).filter(|&user| is_new(user)));
                body.replace(phi, input);
            }
        }
    }
}
