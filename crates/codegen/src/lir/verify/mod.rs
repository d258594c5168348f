//! Checks the invariants that hold between the passes over the low-level IR.
//!
//! They are those that [the module](super) and each [`Op`] state: the shape of blocks and of the layout, that
//! definitions dominate their uses, the use counts, and in [`typing`] what each operation takes and gives.

mod typing;
mod vectors;

use cranelift_entity::{EntitySet, SecondaryMap};
use tinsmith_ir::Block;
use tinsmith_ir::graph::{Cfg, DominatorTree};

use super::{Function, Op, Value};

/// The rule that is broken.
type Check = Result<(), &'static str>;

fn require(holds: bool, rule: &'static str) -> Check {
    if holds { Ok(()) } else { Err(rule) }
}

/// Where a node is: the index of its block in the layout, and its own in the block.
type Position = (usize, usize);

impl Function {
    /// Says what is wrong with the function, and where.
    pub fn verify(&self) -> Result<(), String> {
        let mut placed = EntitySet::new();
        self.check_blocks(|block| require(placed.insert(block), "it is in the layout twice"))?;
        self.check_blocks(|block| {
            require(self.successors(block).all(|next| placed.contains(next)), "it goes to a block outside the layout")
        })?;
        let mut positions = SecondaryMap::<Value, Option<Position>>::new();
        self.check_nodes(|value, block, position| {
            require(positions[value].replace(position).is_none(), "it is in the function twice")?;
            self.check_position(value, block, position.1)
        })?;

        let cfg = self.cfg();
        self.check_blocks(|block| self.check_edges(&cfg, block))?;
        let scopes = Scopes { function: self, dominators: DominatorTree::new(&cfg), positions };
        let mut uses = SecondaryMap::<Value, u32>::new();
        self.check_nodes(|value, block, position| {
            self.args(value).iter().for_each(|&arg| uses[arg] += 1);
            scopes.check_args(value, block, position)?;
            typing::check(self, value)
        })?;
        self.check_nodes(|value, _, _| require(self.use_count(value) == uses[value], "its use count is stale"))
    }

    fn check_blocks(&self, mut check: impl FnMut(Block) -> Check) -> Result<(), String> {
        self.machine.layout.iter().try_for_each(|&block| check(block).map_err(|rule| format!("{block}: {rule}")))
    }

    fn check_nodes(&self, mut check: impl FnMut(Value, Block, Position) -> Check) -> Result<(), String> {
        for (rank, &block) in self.machine.layout.iter().enumerate() {
            for (index, &value) in self.blocks[block].insts.iter().enumerate() {
                check(value, block, (rank, index)).map_err(|rule| {
                    format!("{block}: {value} = {:?} {:?}: {rule}", self.op(value), self.args(value))
                })?;
            }
        }
        Ok(())
    }

    fn is_terminator(&self, value: Value) -> bool {
        match self.op(value) {
            Op::Assembly(id) => self.assemblies[id].next.is_some(),
            Op::Call(id) => self.call_infos[id].landing.is_some(),
            op => op.is_terminator(),
        }
    }

    fn check_position(&self, value: Value, block: Block, index: usize) -> Check {
        let (op, insts) = (self.op(value), &self.blocks[block].insts);
        require(!op.is_floating(), "a constant or an address belongs to no block")?;
        require(self.block_of(value) == Some(block), "it records another block as its own")?;
        require(self.is_terminator(value) == (index + 1 == insts.len()), "a terminator ends a block, and only that")?;
        let previous = index.checked_sub(1).map(|previous| self.op(insts[previous]));
        match op {
            Op::Phi => require(matches!(previous, None | Some(Op::Phi)), "a phi must lead its block"),
            Op::Param(_) if block == self.machine.entry() => {
                require(matches!(previous, None | Some(Op::Param(_))), "a parameter must open the entry block")
            }
            _ => Ok(()),
        }
    }

    fn check_edges(&self, cfg: &Cfg, block: Block) -> Check {
        require(!self.blocks[block].insts.is_empty(), "it is empty")?;
        require(cfg.is_reachable(block), "it is unreachable")?;
        require(block != cfg.entry() || cfg.predecessors(block).is_empty(), "the entry block has a predecessor")?;
        let is_invoke = |&source: &Block| matches!(self.blocks[source].insts.last(), Some(&last) if matches!(self.op(last), Op::Call(_)));
        let has_parameter = self.blocks[block].insts.iter().any(|&value| matches!(self.op(value), Op::Param(_)));
        require(
            !has_parameter || cfg.predecessors(block).iter().all(is_invoke),
            "a parameter must open the entry block, or follow an invoke",
        )?;
        if self.phis(block).next().is_none() {
            return Ok(());
        }
        let (mut sources, mut predecessors) =
            (self.blocks[block].phi_sources.clone(), cfg.predecessors(block).to_vec());
        sources.sort_unstable();
        predecessors.sort_unstable();
        predecessors.dedup();
        require(sources == predecessors, "the sources of its phis are not its predecessors")
    }
}

/// Knows where each value may be used.
struct Scopes<'a> {
    function: &'a Function,
    dominators: DominatorTree,
    positions: SecondaryMap<Value, Option<Position>>,
}

impl Scopes<'_> {
    fn check_args(&self, user: Value, block: Block, position: Position) -> Check {
        let (function, is_phi) = (self.function, matches!(self.function.op(user), Op::Phi));
        let (args, sources) = (function.args(user), &function.blocks[block].phi_sources);
        require(!is_phi || args.len() == sources.len(), "a phi needs one argument for each source")?;
        for (index, &arg) in args.iter().enumerate() {
            if function.op(arg).is_floating() {
                typing::check(function, arg)?;
                continue;
            }
            let defined_at = self.positions[arg].ok_or("an argument is in no block")?;
            let home = function.machine.layout[defined_at.0];
            // A phi reads each argument at the end of its source.
            let reader = if is_phi { sources[index] } else { block };
            let is_earlier = is_phi || defined_at < position;
            require(
                self.dominators.dominates(home, reader) && (home != reader || is_earlier),
                "the definition of an argument does not dominate it",
            )?;
            let is_laid_out_first = match function.blocks[reader].insts.last().filter(|_| is_phi) {
                Some(&end) => Some(defined_at) < self.positions[end],
                None => is_earlier,
            };
            require(is_laid_out_first, "the layout has it before the definition of an argument")?;
        }
        Ok(())
    }
}
