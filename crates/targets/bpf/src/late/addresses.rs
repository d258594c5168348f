//! Builds an address or a long constant once, and keeps it, where building it at each use takes two slots.
//!
//! This comes after allocation so that it takes only registers that nothing else wants. When there is none, a value with
//! very many uses goes on the stack, if the whole chain of frames is in view. Uses that cannot all share are halved.
//!
//! A loader poisons what it cannot resolve, so the address of a map or an extern is only kept from where it was built.

use std::ops::Range;
use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use tinsmith_codegen::MachineUnit;
use tinsmith_ir::collections::sized;
use tinsmith_ir::graph::{Cfg, DominatorTree};
use tinsmith_mir::Operand::{self, Def, Imm, Use};
use tinsmith_mir::{Block, Inst, MachineFunction, PhysLiveness, PhysReg, Props, SymbolTarget, Units};
use tinsmith_pass::Analyses;

use crate::co_re::Relocation;
use crate::isa::{self, FP, ISA};
use crate::{frame, loading};

/// Every register but r0, in which a function must leave no pointer, and r10.
const KEEPERS: Units = Units::span(1, 9);
/// The slots that building a value takes.
const BUILD_COST: usize = 2;
/// The fewest uses that are worth 8 bytes of stack.
const FEWEST_STACK_USES: usize = 32;
/// How far after an address the access through it is looked for.
const WINDOW: usize = 4;
/// How many instructions and blocks the searches may visit, for each instruction of the function.
const VISITS_PER_INSTRUCTION: usize = 16;

/// The point before an instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Point {
    block: Block,
    index: usize,
}

/// An instruction that builds the value.
#[derive(Clone, Copy)]
struct Site {
    at: Point,
    /// The slots that are saved if a register holds the value already.
    gain: usize,
}

/// Runs the pass, after frame lowering.
pub fn keep_addresses(unit: &mut MachineUnit<'_>) -> usize {
    let (module, function) = (unit.module, &unit.function);
    let mut values = repeated_values(unit);
    if values.is_empty() {
        return 0;
    }
    let has_unseen_frames = !loading::is_program(module, unit.id)
        || !function.assemblies.is_empty()
        || function.symbols().values().any(|symbol| loading::is_subprogram(module, symbol.target));
    let mut keeper =
        Keeper::new(function, if has_unseen_frames { 0 } else { frame::limit(function) }, &mut unit.analyses);
    let mut ranks = sized::<Block, usize>(function.blocks.len());
    keeper.dominators.preorder().iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);
    for sites in &mut values {
        sites.sort_unstable_by_key(|site| (ranks[site.at.block], site.at.index));
        let may_hoist = match keeper.inst(sites[0].at).operands[1] {
            Operand::Symbol(symbol) => loading::is_plain_variable(module, function.symbols()[symbol].target),
            _ => true,
        };
        keeper.keep(sites, may_hoist);
    }
    let Keeper { mut inserted, replaced, frame_size, .. } = keeper;
    let (function, changes) = (&mut unit.function, replaced.len());
    function.frame.size = frame_size;
    replaced.into_iter().for_each(|(at, inst)| function[at.block].insts[at.index] = inst);
    inserted.sort_by_key(|&(at, _)| at);
    for additions in inserted.chunk_by(|a, b| a.0.block == b.0.block) {
        let (insts, mut additions) = (&mut function[additions[0].0.block].insts, additions.iter().peekable());
        for (index, inst) in std::mem::take(insts).into_iter().enumerate() {
            insts.extend(std::iter::from_fn(|| additions.next_if(|(at, _)| at.index == index)).map(|it| it.1.clone()));
            insts.push(inst);
        }
    }
    changes
}

/// The sites of each value that could be worth keeping, the most used first.
fn repeated_values(unit: &MachineUnit<'_>) -> Vec<Vec<Site>> {
    let function = &unit.function;
    let (mut numbers, mut values) = (FxHashMap::default(), Vec::<Vec<Site>>::new());
    for &block in &function.layout {
        let insts = &function[block].insts;
        for (index, inst) in insts.iter().enumerate() {
            let (isa::FRAME_ADDRESS | isa::LD_IMM64, &[Def(to), ref key @ ..]) = (inst.opcode, &inst.operands[..])
            else {
                continue;
            };
            let reader = insts[index + 1..].iter().take(WINDOW).find(|later| later.uses().any(|input| input == to));
            let is_base =
                reader.is_some_and(|it| ISA.is(it, Props::LOAD | Props::STORE) && it.operands.contains(&Use(to)));
            let number = *numbers.entry(key).or_insert(values.len());
            values.resize_with(values.len().max(number + 1), Vec::new);
            values[number].push(Site { at: Point { block, index }, gain: 1 + usize::from(is_base) });
        }
    }
    let is_relocated = |at: Point| match function[at.block].insts[at.index].operands[1] {
        Operand::Symbol(symbol) => matches!(function.symbols()[symbol].target,
            SymbolTarget::Global(global) if Relocation::of(unit.module, global).is_some()),
        _ => false,
    };
    values.retain(|sites| pays(sites) && !is_relocated(sites[0].at));
    values.sort_by_key(|sites| std::cmp::Reverse(sites.len()));
    values
}

fn pays(sites: &[Site]) -> bool {
    sites.iter().map(|site| site.gain).sum::<usize>() > BUILD_COST
}

struct Keeper<'a> {
    function: &'a MachineFunction,
    cfg: Rc<Cfg>,
    dominators: Rc<DominatorTree>,
    /// For each instruction, the registers that are live into it or that it writes.
    busy: Vec<Units>,
    /// Where the instructions of each block start in `busy`.
    starts: SecondaryMap<Block, usize>,
    /// The last search that went through all of each block.
    visits: SecondaryMap<Block, u32>,
    search: u32,
    budget: usize,
    frame_size: u32,
    frame_limit: u32,
    inserted: Vec<(Point, Inst)>,
    replaced: Vec<(Point, Inst)>,
}

impl<'a> Keeper<'a> {
    fn new(function: &'a MachineFunction, frame_limit: u32, analyses: &mut Analyses) -> Self {
        let (liveness, cfg) = (PhysLiveness::of(function, analyses), analyses.cfg(function));
        let (mut busy, mut starts) = (Vec::new(), sized(function.blocks.len()));
        for &block in &function.layout {
            let mut live = liveness.live_out(function, block);
            starts[block] = busy.len();
            busy.extend(function[block].insts.iter().rev().map(|inst| {
                let (reads, writes) = ISA.effects(inst);
                live = (live - writes) | reads;
                live | writes
            }));
            busy[starts[block]..].reverse();
        }
        Self {
            function,
            dominators: analyses.dominators(function),
            cfg,
            budget: VISITS_PER_INSTRUCTION * busy.len(),
            busy,
            starts,
            visits: SecondaryMap::new(),
            search: 0,
            frame_size: function.frame.size,
            frame_limit,
            inserted: Vec::new(),
            replaced: Vec::new(),
        }
    }

    fn inst(&self, at: Point) -> &'a Inst {
        &self.function[at.block].insts[at.index]
    }

    /// Serves `sites`, which are in the preorder of the dominator tree, from as few homes as it can.
    fn keep(&mut self, sites: &[Site], may_hoist: bool) {
        let mut pending = vec![sites];
        while let Some(sites) = pending.pop() {
            let [first, .., last] = sites else { continue };
            if !pays(sites) || !sites.iter().all(|site| self.cfg.is_reachable(site.at.block)) {
                continue;
            }
            let below = sites.partition_point(|site| self.dominators.dominates(first.at.block, site.at.block));
            let home = (below == sites.len()).then_some(first.at).or_else(|| {
                let block = may_hoist.then(|| self.dominators.common_dominator(first.at.block, last.at.block))?;
                Some(Point { block, index: self.function.first_terminator(block) })
            });
            let is_kept =
                home.is_some_and(|home| self.in_register(home, sites).or_else(|| self.on_stack(home, sites)).is_some());
            self.budget = self.budget.saturating_sub(sites.len());
            if !is_kept && self.budget > 0 {
                let (earlier, later) = sites.split_at(if home.is_some() { sites.len() / 2 } else { below });
                pending.extend([later, earlier]);
            }
        }
    }

    /// The instruction of `site`, moved to `home` and made to write `register`.
    fn build(&self, site: Site, home: Point, register: PhysReg) -> (Point, Inst) {
        let mut inst = self.inst(site.at).clone().at(self.inst(home).origin);
        inst.operands[0] = Operand::write(register);
        (home, inst)
    }

    fn replace(&mut self, sites: &[Site], opcode: tinsmith_mir::Opcode, inputs: &[Operand]) {
        for site in sites {
            let old = self.inst(site.at);
            let mut inst = Inst::new(opcode, &old.operands[..1]).at(old.origin);
            inst.operands.extend_from_slice(inputs);
            self.replaced.push((site.at, inst));
        }
    }

    fn in_register(&mut self, home: Point, sites: &[Site]) -> Option<()> {
        let (ranges, free) = self.region(home, sites)?;
        let register = PhysReg(free.iter().next()? as u8);
        ranges.into_iter().flatten().for_each(|index| self.busy[index] |= ISA.units(register));
        self.inserted.push(self.build(sites[0], home, register));
        self.replace(sites, isa::COPY, &[Operand::read(register)]);
        Some(())
    }

    fn on_stack(&mut self, home: Point, sites: &[Site]) -> Option<()> {
        let depth = self.frame_size.next_multiple_of(8) + 8;
        if sites.len() < FEWEST_STACK_USES || depth > self.frame_limit {
            return None;
        }
        let busy = &mut self.busy[self.starts[home.block] + home.index];
        let scratch = PhysReg((KEEPERS - *busy).iter().next()? as u8);
        *busy |= ISA.units(scratch);
        let place = [Operand::read(FP), Imm(-(depth as i32))];
        let store = Inst::new(isa::STXD, &[Operand::read(scratch), place[0], place[1]]).at(self.inst(home).origin);
        self.inserted.extend([self.build(sites[0], home, scratch), (home, store)]);
        self.replace(sites, isa::LDXD, &place);
        self.frame_size = depth;
        Some(())
    }

    /// The parts of `busy` that lie on paths from `home` to `sites`, and the registers that are free in all of them.
    fn region(&mut self, home: Point, sites: &[Site]) -> Option<(Vec<Range<usize>>, Units)> {
        self.search += 1;
        let (mut ranges, mut free) = (Vec::new(), KEEPERS);
        let lasts = sites.chunk_by(|a, b| a.at.block == b.at.block).map(|sites| sites[sites.len() - 1].at);
        // Each block, with the end of the part of it that the value must get through.
        let mut pending: Vec<(Block, usize)> = lasts.rev().map(|at| (at.block, at.index + 1)).collect();
        while let Some((block, end)) = pending.pop() {
            let range = self.starts[block] + if block == home.block { home.index } else { 0 }..self.starts[block] + end;
            self.budget = self.budget.checked_sub(1 + range.len() / 8)?;
            free = self.busy[range.clone()].iter().fold(free, |free, &busy| free - busy);
            if free.is_empty() {
                return None;
            }
            ranges.push(range);
            for &earlier in self.cfg.predecessors(block).iter().filter(|_| block != home.block) {
                if std::mem::replace(&mut self.visits[earlier], self.search) != self.search {
                    pending.push((earlier, self.function[earlier].insts.len()));
                }
            }
        }
        Some((ranges, free))
    }
}
