//! `early-cse`: removes expressions that a dominating instruction has computed, and loads whose value is at hand.
//!
//! Memory is tracked coarsely, by a generation that every write and every merge of paths ends. `gvn` does better.

use rustc_hash::FxHashMap;
use tinsmith_ir::collections::sized;
use tinsmith_ir::graph::DominatorTree;
use tinsmith_ir::{Attr, Block, Body, Module, Op, Type, Value, View};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use crate::analysis::effects;
use crate::edit::{expression_hash, merge_promises, same_expression};

/// The expressions seen so far in a preorder walk of the dominator tree.
///
/// Once an entry does not dominate the walk's position it never will again, so one entry for each hash is enough.
pub struct Expressions(FxHashMap<u64, Value>);

impl Expressions {
    /// None yet, with room for the likely number in `body`.
    pub fn new(body: &Body) -> Self {
        Self(FxHashMap::with_capacity_and_hasher(body.value_count() / 4, Default::default()))
    }

    /// Whether equal operands make `inst` compute the same value.
    pub fn covers(module: &Module, body: &Body, inst: Value) -> bool {
        match body.view(inst) {
            View::Phi { .. } => true,
            View::Call(call) if !body.ty(inst).is_void() => {
                effects::call_memory(module, body, call).is_empty()
                    && effects::is_duplicable(module, body, inst)
                    && !call.has(module, Attr::NoMerge)
            }
            _ => effects::is_pure(body, inst),
        }
    }

    /// A dominating instruction that computes the same as `inst`; if there is none, `inst` is remembered.
    pub fn find_or_insert(
        &mut self,
        body: &Body,
        dominators: &DominatorTree,
        block: Block,
        inst: Value,
    ) -> Option<Value> {
        let entry = self.0.entry(expression_hash(body, inst)).or_insert(inst);
        let is_phi = matches!(body.op(inst), Op::Phi(_));
        let reaches =
            body.block_of(*entry).is_some_and(|home| home == block || !is_phi && dominators.dominates(home, block));
        if *entry != inst && reaches && same_expression(body, *entry, inst) {
            return Some(*entry);
        }
        *entry = inst;
        None
    }
}

pub fn run(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    let (cfg, dominators) = (unit.analyses.cfg(unit.body), unit.analyses.dominators(unit.body));
    let (module, body) = (unit.module, &mut *unit.body);
    let mut expressions = Expressions::new(body);
    // By address and type: the load or store that last showed the contents, and its generation.
    let mut contents =
        FxHashMap::<(Value, Type), (Value, u32)>::with_capacity_and_hasher(body.value_count() / 8, Default::default());
    let mut generation_after = sized::<Block, u32>(body.block_count());
    let (mut generations, mut removed) = (0, 0);
    let mut fresh = || {
        generations += 1;
        generations
    };
    for &block in dominators.preorder() {
        let mut generation = if let &[only] = cfg.predecessors(block) { generation_after[only] } else { fresh() };
        let mut cursor = body.insts(block).next();
        while let Some(inst) = cursor {
            cursor = body.next_inst(inst);
            let known = |key| {
                let &(access, _) = contents.get(&key).filter(|&&(access, seen)| {
                    seen == generation && body.block_of(access).is_some_and(|home| dominators.dominates(home, block))
                })?;
                Some((access, if matches!(body.op(access), Op::Store(_)) { body.operands(access)[0] } else { access }))
            };
            let replacement = match body.view(inst) {
                View::Load { address, access } if access.is_plain() => known((address, body.ty(inst))).or_else(|| {
                    contents.insert((address, body.ty(inst)), (inst, generation));
                    None
                }),
                View::Store { value, address, access } if access.is_plain() => {
                    known((address, body.ty(value))).filter(|&(_, old)| old == value).or_else(|| {
                        generation = fresh();
                        contents.insert((address, body.ty(value)), (inst, generation));
                        None
                    })
                }
                _ if Expressions::covers(module, body, inst) => {
                    expressions.find_or_insert(body, &dominators, block, inst).map(|found| (found, found))
                }
                _ => {
                    if effects::writes(module, body, inst)
                        && effects::intrinsic(body, inst) != Some(tinsmith_ir::Intrinsic::Assume)
                    {
                        generation = fresh();
                    }
                    None
                }
            };
            if let Some((source, value)) = replacement {
                if source == value && !body.ty(inst).is_void() {
                    merge_promises(body, source, inst);
                }
                body.replace(inst, value);
                removed += 1;
            }
        }
        generation_after[block] = generation;
    }
    run.count("early-cse", "instructions removed", removed);
    Ok(Preserved::CFG.if_changed(removed > 0))
}
