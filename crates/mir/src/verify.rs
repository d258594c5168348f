//! Checks the invariants that hold between machine passes.

use cranelift_entity::{EntitySet, SecondaryMap};
use tinsmith_ir::Module;
use tinsmith_ir::graph::{Cfg, DominatorTree};

use crate::text::InstText;
use crate::{Block, Inst, InstFlags, MachineFunction, Opcode, Operand, PhysLiveness, Props, Reg, Units, VReg};

/// Says what is wrong with `function`, and where.
pub fn verify(function: &MachineFunction, module: &Module) -> Result<(), String> {
    let mut placed = EntitySet::new();
    if let Some(block) = function.layout.iter().find(|&&block| !placed.insert(block)) {
        return Err(format!("bb{} is in the layout twice", block.as_u32()));
    }
    let check_each = |check: &mut CheckInst<'_>| check_each(function, module, check);
    check_each(&mut |block, index, inst| {
        check_position(function, block, index)?;
        check_operands(function, &placed, inst)?;
        function.isa.check_overlaps(inst)?;
        check_parts(function, inst)?;
        check_copy(function, inst)?;
        function.target.check(inst)
    })?;
    if function.is_laid_out {
        return Ok(());
    }
    for &block in &function.layout {
        if function[block].insts.last().is_none_or(|last| function.isa.falls_through(last)) {
            return Err(format!("bb{} does not end in an unconditional terminator", block.as_u32()));
        }
    }
    let cfg = function.cfg();
    if !cfg.predecessors(function.entry()).is_empty() {
        return Err("the entry block has a predecessor".into());
    }
    let unset = PhysLiveness::compute(function).live_in(function.entry());
    if unset.intersects(function.isa.flags) {
        return Err("the flags are read before they are set".into());
    } else if unset.intersects(function.isa.predicates()) {
        return Err("a predicate register is read before it is set".into());
    }

    let mut definitions = SecondaryMap::<VReg, Option<(Block, usize)>>::new();
    check_each(&mut |block, index, inst| {
        let mut registers = inst.defs().filter_map(Reg::as_virtual);
        let here = (block, index);
        let repeated =
            registers.find(|&register| definitions[register].replace(here).is_some_and(|other| other != here));
        repeated.map_or(Ok(()), |register| Err(format!("{register} is defined twice")))
    })?;
    let ssa = Ssa { dominators: DominatorTree::new(&cfg), cfg, definitions };
    check_each(&mut |block, index, inst| ssa.check_uses(block, index, inst))
}

/// As [`verify`], for a function that is ready to be emitted: nothing that a later pass might have mended is left.
pub fn verify_finished(function: &MachineFunction, module: &Module) -> Result<(), String> {
    verify(function, module)?;
    check_each(function, module, &mut |_, _, inst| {
        if inst.operands.iter().any(|operand| operand.reg().is_some() && operand.physical().is_none()) {
            return Err("a register is still virtual".into());
        }
        function.target.check_finished(inst)
    })
}

/// Is given each instruction, with its block and its index there.
type CheckInst<'a> = dyn FnMut(Block, usize, &Inst) -> Result<(), String> + 'a;

fn check_each(function: &MachineFunction, module: &Module, check: &mut CheckInst<'_>) -> Result<(), String> {
    for &block in &function.layout {
        for (index, inst) in function[block].insts.iter().enumerate() {
            check(block, index, inst)
                .map_err(|fault| format!("bb{}: '{}': {fault}", block.as_u32(), InstText { function, module, inst }))?;
        }
    }
    Ok(())
}

fn check_position(function: &MachineFunction, block: Block, index: usize) -> Result<(), &'static str> {
    let (isa, insts) = (function.isa, &function[block].insts);
    let inst = &insts[index];
    match index.checked_sub(1).map(|previous| &insts[previous]) {
        None if inst.flags.contains(InstFlags::BUNDLED) => Err("it is bundled with nothing"),
        Some(previous) if inst.opcode == Opcode::PHI && previous.opcode != Opcode::PHI => {
            Err("a phi must lead its block")
        }
        Some(previous) if !isa.falls_through(previous) && !function.is_laid_out => {
            Err("it follows an unconditional terminator")
        }
        Some(previous) if isa.is_terminator(previous) && !isa.is_terminator(inst) && !function.is_laid_out => {
            Err("it follows a terminator")
        }
        // Liveness takes what a terminator writes to be written on every edge.
        Some(previous) if isa.is_invoke(inst) && isa.is_terminator(previous) => {
            Err("an invoke must be the first terminator")
        }
        Some(previous) if isa.is_invoke(previous) && (isa.falls_through(inst) || isa.is(inst, Props::RETURN)) => {
            Err("only a jump may follow an invoke")
        }
        _ if isa.is_invoke(inst) && inst.operands.iter().filter_map(|operand| operand.block()).count() != 1 => {
            Err("an invoke needs one block to unwind to")
        }
        _ if inst.is_predicated() && !isa.can_predicate(inst, inst.cond) => Err("it cannot have a condition"),
        _ => Ok(()),
    }
}

fn check_operands(function: &MachineFunction, placed: &EntitySet<Block>, inst: &Inst) -> Result<(), &'static str> {
    let is_ssa = !function.classes.is_empty();
    if matches!(inst.opcode, Opcode::INLINE_ASM | Opcode::INLINE_ASM_BRANCH) && function.assembly(inst).is_none() {
        return Err("it names no statement");
    }
    for (index, &operand) in inst.operands.iter().enumerate() {
        if let Some(register) = operand.reg() {
            let allowed = function.allowed(inst).get(index);
            if register.as_virtual().is_some_and(|register| !function.classes.is_valid(register)) {
                return Err("a virtual register has no class");
            } else if allowed.is_some_and(|allowed| !allowed.contains(function.isa.units(register))) {
                return Err("it cannot take one of its registers");
            }
        }
        match operand {
            Operand::Tied(register, at) => match inst.operands.get(usize::from(at)).and_then(|def| def.defined()) {
                None => return Err("an operand is tied to something that is not a definition"),
                Some(defined) if !is_ssa && defined != register => return Err("tied operands differ"),
                Some(_) => {}
            },
            Operand::Block(target) if !placed.contains(target) => return Err("it names a block outside the layout"),
            Operand::Table(table) if function.tables[table].iter().any(|&target| !placed.contains(target)) => {
                return Err("its table names a block outside the layout");
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_parts(function: &MachineFunction, inst: &Inst) -> Result<(), &'static str> {
    let isa = function.isa;
    for (index, &operand) in inst.operands.iter().enumerate() {
        let Some(named) = operand.reg() else { continue };
        let Some((own, part)) = named.as_virtual().zip(named.part()) else { continue };
        let wholes = || isa.class(function.classes[own]).order.iter().copied();
        let units = |whole, part| isa.sub_register(whole, part).map_or(Units::NONE, |register| isa.units(register));
        if usize::from(part.0) >= isa.sub_registers.len() || wholes().all(|whole| units(whole, Some(part)).is_empty()) {
            return Err("its register has no such part");
        } else if inst.opcode == Opcode::PHI {
            return Err("a phi takes whole registers");
        } else if operand.defined().is_none() {
            continue;
        }
        let mut source = None;
        for (_, &other) in inst.operands.iter().enumerate().filter(|&(at, _)| at != index) {
            if let Some(written) = other.defined().filter(|written| written.whole() == named.whole()) {
                if wholes().any(|whole| units(whole, Some(part)).intersects(units(whole, written.part()))) {
                    return Err("the parts that it writes overlap");
                } else if matches!(other, Operand::EarlyDef(_)) != matches!(operand, Operand::EarlyDef(_)) {
                    return Err("only some parts of a register are written early");
                }
            } else if let Operand::Tied(tied, at) = other
                && inst.operands[usize::from(at)].defined().map(Reg::whole) == Some(named.whole())
            {
                if tied.part().is_some()
                    || tied.as_virtual().map(|it| function.classes[it]) != Some(function.classes[own])
                {
                    return Err("only a whole virtual register of the same class can be tied to a part");
                } else if source.replace(tied).is_some_and(|earlier| earlier != tied) {
                    return Err("the parts of one register are tied to different registers");
                }
            }
        }
    }
    Ok(())
}

fn check_copy(function: &MachineFunction, inst: &Inst) -> Result<(), &'static str> {
    if inst.opcode != Opcode::COPY {
        return Ok(());
    }
    let pairs = match &inst.operands[..] {
        [pairs @ .., Operand::Tied(..)] => pairs,
        pairs => pairs,
    };
    if pairs.is_empty() || !pairs.chunks(2).all(|pair| matches!(pair, [Operand::Def(_), Operand::Use(_)])) {
        return Err("a copy takes pairs of a destination and a source");
    }
    let mut classes = inst.copy_pairs().map(|(to, from)| [to, from].map(|register| function.class_of(register)));
    if classes.any(|[to, from]| to != from && (function.isa.is_tuple(to) || function.isa.is_tuple(from))) {
        return Err("a tuple can be copied only within its class");
    }
    Ok(())
}

struct Ssa {
    cfg: Cfg,
    dominators: DominatorTree,
    definitions: SecondaryMap<VReg, Option<(Block, usize)>>,
}

impl Ssa {
    fn check_uses(&self, block: Block, index: usize, inst: &Inst) -> Result<(), String> {
        if inst.opcode != Opcode::PHI {
            return inst.uses().try_for_each(|register| self.check_use(register, block, index));
        }
        let sorted = |mut blocks: Vec<Block>| {
            blocks.retain(|&block| self.cfg.is_reachable(block));
            blocks.sort_unstable();
            blocks
        };
        let mut predecessors = sorted(self.cfg.predecessors(block).to_vec());
        predecessors.dedup();
        if inst.operands.is_empty() || predecessors != sorted(inst.phi_inputs().map(|(_, from)| from).collect()) {
            return Err("it needs exactly one input for each predecessor".into());
        }
        inst.phi_inputs().try_for_each(|(register, from)| self.check_use(register, from, usize::MAX))
    }

    fn check_use(&self, register: Reg, block: Block, index: usize) -> Result<(), String> {
        let Some(register) = register.as_virtual().filter(|_| self.cfg.is_reachable(block)) else { return Ok(()) };
        match self.definitions[register] {
            Some((home, at)) if home == block && at < index => Ok(()),
            Some((home, _)) if home != block && self.dominators.dominates(home, block) => Ok(()),
            _ => Err(format!("the definition of {register} does not dominate this use")),
        }
    }
}
