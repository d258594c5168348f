//! The machine function: blocks of instructions, and the tables that their operands index.
//!
//! Control flow is always explicit until final layout: a block ends with any number of conditional terminators and
//! then one that cannot fall through. Edges are therefore read off the terminators and never go stale, and a pass may
//! reorder [`MachineFunction::layout`] freely.

use std::any::Any;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use tinsmith_ir::GlobalId;
use tinsmith_ir::graph::Cfg;

use crate::{
    Block, Frame, InlineAsm, Inst, Isa, MachineTarget, MemoryRef, Opcode, Operand, PhysReg, Props, Reg, RegClass, Slot,
    Units, VReg,
};

/// An address that the linker resolves. Equal addresses have equal ids within a function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u32);
entity_impl!(Symbol, "symbol");

/// A list of branch targets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JumpTable(u32);
entity_impl!(JumpTable, "table");

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SymbolTarget {
    /// A function, variable or alias of the module.
    Global(GlobalId),
    /// A runtime library function, which the module may or may not also declare.
    Runtime(&'static str),
    /// The `blockaddress` of a function's label; see [`BlockData::address_taken`].
    BlockAddress(GlobalId, u32),
    /// A function that the outliner made, and which of its entry points; 0 is its start.
    Outlined(u32, u8),
}

/// A symbol plus an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolData {
    /// What it names.
    pub target: SymbolTarget,
    /// Bytes added to its address.
    pub offset: i64,
}

/// How much a function values size over speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum SizeMode {
    /// Speed first.
    #[default]
    Speed,
    /// `optsize`: small, but not at a large cost in speed.
    Small,
    /// `minsize`: as small as possible.
    Smallest,
}

/// A basic block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Its instructions.
    pub insts: Vec<Inst>,
    /// How often it is expected to run for each entry into the function.
    pub frequency: f32,
    /// The `blockaddress` label that names this block. Such a block is never removed, merged or duplicated.
    pub address_taken: Option<u32>,
}

/// A function in machine IR.
#[derive(Clone)]
pub struct MachineFunction {
    /// The instruction set of [`Self::target`], at hand without a virtual call.
    pub isa: &'static Isa,
    /// The function's own subtarget.
    pub target: Arc<dyn MachineTarget>,
    /// How much it values size.
    pub size_mode: SizeMode,
    /// Every block ever made; only those in [`Self::layout`] are part of the function, and the others are empty.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The blocks in emission order. The first is the entry, to which nothing branches.
    pub layout: Vec<Block>,
    /// The class of each virtual register. Empty after allocation.
    pub classes: PrimaryMap<VReg, RegClass>,
    /// The stack frame.
    pub frame: Frame,
    /// The targets of each table jump or indirect branch. One instruction names each table.
    pub tables: PrimaryMap<JumpTable, Vec<Block>>,
    /// Whether the layout is final, so that a block may fall into the next one.
    pub is_laid_out: bool,
    /// The inline assembly statements.
    pub assemblies: Vec<InlineAsm>,
    /// Where the values of source variables are, if the function has any.
    pub trail: Option<Box<crate::trail::Trail>>,
    /// Where its instructions come from, if a pass has cut them out of another function.
    pub borrowed: Option<Box<crate::trail::Borrowed>>,
    /// The registers of its fixed arguments, if that is known. It never affects the code.
    pub parameters: Option<crate::Units>,
    /// The registers that selection found to be read on entry. It never affects the code.
    pub read_on_entry: crate::Units,
    symbols: PrimaryMap<Symbol, SymbolData>,
    symbol_ids: FxHashMap<SymbolData, Symbol>,
}

impl MachineFunction {
    /// A function with no blocks.
    pub fn new(target: Arc<dyn MachineTarget>, size_mode: SizeMode) -> Self {
        Self {
            isa: target.isa(),
            target,
            size_mode,
            blocks: PrimaryMap::new(),
            layout: Vec::new(),
            classes: PrimaryMap::new(),
            frame: Frame::default(),
            tables: PrimaryMap::new(),
            is_laid_out: false,
            assemblies: Vec::new(),
            trail: None,
            borrowed: None,
            parameters: None,
            read_on_entry: crate::Units::NONE,
            symbols: PrimaryMap::new(),
            symbol_ids: FxHashMap::default(),
        }
    }

    /// The subtarget, if it is a `T`.
    pub fn subtarget<T: MachineTarget>(&self) -> Option<&T> {
        (&*self.target as &dyn Any).downcast_ref()
    }

    /// The entry block.
    #[inline]
    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    /// Makes an empty block. The caller puts it in the layout.
    pub fn new_block(&mut self, frequency: f32) -> Block {
        self.blocks.push(BlockData { frequency, ..BlockData::default() })
    }

    /// Moves the instructions of `block` from `index` on into a new block. The caller places it and links the two.
    pub fn split_off(&mut self, block: Block, index: usize) -> Block {
        let insts = self[block].insts.split_off(index);
        self.blocks.push(BlockData { insts, frequency: self[block].frequency, address_taken: None })
    }

    /// Every instruction, in layout order.
    #[inline]
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        // By hand, because a loop over nested adaptors takes twice as long.
        let (mut blocks, mut insts) = (self.layout.iter(), [].iter());
        std::iter::from_fn(move || {
            loop {
                if let Some(inst) = insts.next() {
                    return Some(inst);
                }
                insts = self[*blocks.next()?].insts.iter();
            }
        })
    }

    /// Makes a virtual register.
    #[inline]
    pub fn new_vreg(&mut self, class: RegClass) -> VReg {
        assert!(self.classes.len() < VReg::LIMIT, "a function has too many virtual registers");
        self.classes.push(class)
    }

    /// The class of `register`, or of the part that it names.
    pub fn class_of(&self, register: Reg) -> RegClass {
        match (register.part(), register.as_physical(), register.as_virtual()) {
            (Some(part), ..) => self.isa.part(part).class,
            (_, Some(physical), _) => self.isa.register(physical).class,
            (.., own) => self.classes[own.expect("a register is physical or virtual")],
        }
    }

    /// A store of `from` into a spill slot.
    pub fn spill(&self, slot: Slot, from: PhysReg) -> Inst {
        self.target.spill(slot, from).touching(self.whole_slot(slot))
    }

    /// A load of `to` from a spill slot.
    pub fn reload(&self, to: PhysReg, slot: Slot) -> Inst {
        self.target.reload(to, slot).touching(self.whole_slot(slot))
    }

    fn whole_slot(&self, slot: Slot) -> MemoryRef {
        MemoryRef::in_slot(&self.frame, slot, 0, self.frame.slots[slot].size)
    }

    /// The id of `target` plus `offset`.
    pub fn intern_symbol(&mut self, target: SymbolTarget, offset: i64) -> Symbol {
        let data = SymbolData { target, offset };
        *self.symbol_ids.entry(data).or_insert_with(|| self.symbols.push(data))
    }

    /// Every symbol interned so far; instructions need not name them all.
    pub fn symbols(&self) -> &PrimaryMap<Symbol, SymbolData> {
        &self.symbols
    }

    /// The statement, if `inst` is inline assembly.
    #[inline]
    pub fn assembly(&self, inst: &Inst) -> Option<&InlineAsm> {
        if !matches!(inst.opcode, Opcode::INLINE_ASM | Opcode::INLINE_ASM_BRANCH) {
            return None;
        }
        let &Operand::Assembly(index) = inst.operands.first()? else { return None };
        self.assemblies.get(index as usize)
    }

    /// For each operand of `inst`, the units that its register may occupy. Operands past the end are unconstrained.
    #[inline]
    pub fn allowed(&self, inst: &Inst) -> &[Units] {
        self.assembly(inst).map_or(self.isa.desc(inst).allowed, |assembly| &assembly.allowed)
    }

    /// The index of the first terminator of `block`.
    #[inline]
    pub fn first_terminator(&self, block: Block) -> usize {
        let insts = &self[block].insts;
        insts.iter().rposition(|inst| !self.isa.is_terminator(inst)).map_or(0, |last_other| last_other + 1)
    }

    /// The terminators of `block`.
    #[inline]
    pub fn terminators(&self, block: Block) -> &[Inst] {
        &self[block].insts[self.first_terminator(block)..]
    }

    /// The number of phis at the top of `block`.
    #[inline]
    pub fn phi_count(&self, block: Block) -> usize {
        self[block].insts.iter().take_while(|inst| inst.opcode == Opcode::PHI).count()
    }

    /// The blocks that `block` may go to, once for each mention.
    #[inline]
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        // By hand, because every pass over edges asks this, and nested adaptors take twice as long.
        let (mut insts, mut operands, mut entries) = (self.terminators(block).iter(), [].iter(), [].iter());
        std::iter::from_fn(move || {
            loop {
                if let Some(&entry) = entries.next() {
                    return Some(entry);
                }
                match operands.next() {
                    Some(&Operand::Block(target)) => return Some(target),
                    Some(&Operand::Table(table)) => entries = self.tables[table].iter(),
                    Some(_) => {}
                    None => operands = insts.next()?.operands.iter(),
                }
            }
        })
    }

    /// Whether control runs off the end of `block` into the next, as it may once the layout is final.
    #[inline]
    pub fn falls_through(&self, block: Block) -> bool {
        self.is_laid_out && self[block].insts.last().is_none_or(|last| self.isa.falls_through(last))
    }

    /// Whether the edges out of `block` can be sent elsewhere.
    pub fn can_redirect(&self, block: Block) -> bool {
        !self.terminators(block).iter().any(|inst| self.isa.is(inst, Props::INDIRECT))
    }

    /// Replaces each successor of `block` by `map` of it. Phis are the caller's to update.
    pub fn map_successors(&mut self, block: Block, mut map: impl FnMut(Block) -> Block) {
        let first = self.first_terminator(block);
        for operand in self.blocks[block].insts[first..].iter_mut().flat_map(|inst| &mut inst.operands) {
            match operand {
                Operand::Block(target) => *target = map(*target),
                Operand::Table(table) => self.tables[*table].iter_mut().for_each(|target| *target = map(*target)),
                _ => {}
            }
        }
    }

    /// The control-flow graph as it stands.
    pub fn cfg(&self) -> Cfg {
        Cfg::new(self.blocks.len(), self.entry(), |block| self.successors(block))
    }
}

impl tinsmith_pass::ControlFlow for MachineFunction {
    fn build_cfg(&self) -> Cfg {
        self.cfg()
    }
}

impl Index<Block> for MachineFunction {
    type Output = BlockData;
    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for MachineFunction {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
