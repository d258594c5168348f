//! The outliner: replaces runs of instructions that are repeated anywhere in a module by calls of one copy.
//!
//! It works on code that has its frames. An outlined function has none, and calls nothing except by its last jump, so
//! the stack pointer means in it what it meant at each site, and nothing ever unwinds through it.
//!
//! Runs that end alike share their ending, so an outlined function is a tree with many entries and one exit. If that exit
//! is a call of a function of the module, the tree is a *lead-in*: it lies directly before the callee and falls into it, so
//! that one of its branches costs neither a jump nor a cycle.

mod arguments;
mod copies;
mod repeats;
mod survival;
mod tokens;

use smallvec::SmallVec;

use self::copies::{Copy, Forest};
use self::tokens::{Ending, Token};
use crate::{Block, Inst, MachineFunction, Operand, Symbol, SymbolTarget, Units};

/// What the outliner must know about a subtarget.
#[derive(Clone, Copy)]
pub struct Outlining {
    /// Where a call leaves the return address.
    pub link: Units,
    /// What a linker may destroy between a call and a callee in another section.
    pub scratch: Units,
    /// A direct call.
    pub call: fn(Symbol) -> Inst,
    /// A return to the address in [`Self::link`].
    pub ret: fn() -> Inst,
    /// The instructions that go where a call goes, however far, and leave the link alone; if there are any.
    pub as_jump: fn(&Inst) -> Option<SmallVec<[Inst; 2]>>,
    /// What stands for a direct call, and emits nothing, when its callee comes next.
    pub as_fall: fn(&Inst) -> Option<Inst>,
    /// Whether a comparison will become one instruction with the branch that follows it.
    pub will_fuse: fn(&MachineFunction, &Inst, &Inst) -> bool,
    /// The bytes that each function needs once if it has the instruction; none if that must stay where it is.
    pub overhead: fn(&Inst) -> Option<u32>,
}

/// What the outliner must know about the symbols that code names.
pub trait Linking {
    /// Whether `callee` may be jumped to.
    fn may_jump_to(&self, callee: SymbolTarget) -> bool;

    /// The index of `symbol` among the functions that are outlined from.
    fn index_of(&self, symbol: SymbolTarget) -> Option<usize>;

    /// Whether every call of the function at `index` enters it, and code may be put directly before it.
    fn may_precede(&self, index: usize) -> bool;

    /// Whether other modules can name the function at `index`.
    fn is_exported(&self, index: usize) -> bool;

    /// Whether a linker can drop some of the functions and keep others.
    fn drops_functions(&self) -> bool;

    /// Whether little is lost if a linker keeps `symbol` only because code that never runs names it.
    fn is_cheap_to_keep(&self, symbol: SymbolTarget) -> bool;
}

/// Where a function that a pass has made must lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Position<F> {
    /// In any section.
    Anywhere,
    /// Directly after this function, in its section.
    After(F),
    /// Directly before this function, into which it falls.
    Before(F),
}

impl<F> Position<F> {
    /// The function that it lies next to.
    pub fn neighbour(self) -> Option<F> {
        match self {
            Self::Anywhere => None,
            Self::After(function) | Self::Before(function) => Some(function),
        }
    }

    /// The same position, with `name` of the function.
    pub fn map<G>(self, name: impl FnOnce(F) -> G) -> Position<G> {
        match self {
            Self::Anywhere => Position::Anywhere,
            Self::After(function) => Position::After(name(function)),
            Self::Before(function) => Position::Before(name(function)),
        }
    }
}

/// A function that the outliner made.
pub struct Outlined {
    /// Its code.
    pub function: MachineFunction,
    /// Where it must lie, by the index of a function.
    pub position: Position<usize>,
    /// The index of a function that instructions were copied from. Only those have origins, which are of its IR.
    pub donor: usize,
    /// Its entry points.
    pub entries: Vec<Block>,
}

/// Outlines from `functions`, which share a subtarget. The new functions are numbered from `first`.
pub fn outline(functions: &mut [&mut MachineFunction], first: u32, linking: &dyn Linking) -> Vec<Outlined> {
    let Some(hooks) = functions.first().and_then(|function| function.target.outlining()) else { return Vec::new() };
    arguments::put_commonest_last(functions);
    let tokens = tokens::list(functions, hooks, linking);
    let forest = repeats::choose(
        &tokens,
        &survival::roots(functions, linking),
        repeats::Sizes::of(&*functions[0].target, hooks),
    );
    let (mut outlined, mut sites) = (Vec::new(), Vec::new());
    for (number, copy) in (first..).zip(&forest.copies) {
        let (function, entries) = extract(functions, &tokens, &forest, copy, hooks);
        for (index, &(node, _)) in (0..=u8::MAX).zip(&entries) {
            let (node, callee) = (&forest.nodes[node], SymbolTarget::Outlined(number, index));
            sites.extend(node.sites.iter().map(|&start| (start, node.length, callee, copy.position)));
        }
        let (donor, entries) = (tokens[forest.nodes[copy.exit].token].place().0, entries.iter().map(|it| it.1));
        outlined.push(Outlined { function, position: copy.position, donor, entries: entries.collect() });
    }

    // From the last to the first, so that the positions of those to come stay true.
    sites.sort_unstable_by_key(|&(start, ..)| std::cmp::Reverse(start));
    for in_block in sites.chunk_by(|a, b| tokens[a.0 as usize].place() == tokens[b.0 as usize].place()) {
        let (function, block) = tokens[in_block[0].0 as usize].place();
        let function = &mut *functions[function];
        let (mut old, mut reversed) = (std::mem::take(&mut function[block].insts), Vec::new());
        for &(start, length, callee, position) in in_block {
            let (first, last) = (&tokens[start as usize], &tokens[(start + length) as usize - 1]);
            reversed.extend(old.drain(last.insts.end as usize..).rev());
            let scratch = if matches!(position, Position::After(_)) { Units::NONE } else { hooks.scratch };
            let replaced = old.split_off(first.insts.start as usize);
            reversed.push(site(function, &replaced, last.ending, callee, Outlining { scratch, ..hooks }));
        }
        old.extend(reversed.into_iter().rev());
        function[block].insts = old;
    }
    outlined
}

/// The function for `copy`, and its entries in order, each with its node.
fn extract(
    functions: &[&mut MachineFunction],
    tokens: &[Token],
    forest: &Forest,
    copy: &Copy,
    hooks: Outlining,
) -> (MachineFunction, Vec<(usize, Block)>) {
    let exit = &tokens[forest.nodes[copy.exit].token];
    let donor = &*functions[exit.place().0];
    let mut function = MachineFunction::new(donor.target.clone(), donor.size_mode);
    let (order, mut blocks) = (forest.in_order(copy), rustc_hash::FxHashMap::default());
    for &node in order.iter().filter(|&&node| forest.nodes[node].is_entered()) {
        blocks.insert(node, function.new_block(1.0));
    }
    let (mut block, mut written) = (blocks[&order[0]], Units::NONE);
    for node in &order {
        if let Some(&own) = blocks.get(node) {
            function.layout.push(own);
            block = own;
        }
        let (token, next) = (&tokens[forest.nodes[*node].token], forest.nodes[*node].next);
        let source = &*functions[token.place().0];
        for inst in &source[token.place().1].insts[token.insts.start as usize..token.insts.end as usize] {
            let origin = source.source_of(inst.origin).filter(|_| std::ptr::eq(source, donor));
            let moved = adopt(&mut function, source, inst).at(origin.unwrap_or(Inst::NO_ORIGIN));
            written |= source.isa.writes(inst);
            function[block].insts.push(moved);
        }
        let jump = next.and_then(|next| blocks.get(&next)).map(|&next| function.target.jump(next));
        function[block].insts.extend(jump);
    }
    let insts = &mut function[block].insts;
    match exit.ending {
        Ending::Plain => {
            let mut ret = (hooks.ret)();
            // Some entries may not set the flags, and no later pass drops what does.
            ret.add_uses(written - donor.isa.flags);
            insts.push(ret);
        }
        Ending::Call { .. } => {
            let call = insts.pop().expect("the exit is a call");
            if matches!(copy.position, Position::Before(_)) {
                // It starts a block, which can be aligned.
                if !insts.is_empty() {
                    let end = function.new_block(1.0);
                    let jump = function.target.jump(end);
                    function[std::mem::replace(&mut block, end)].insts.push(jump);
                    function.layout.push(end);
                }
                function[block].insts.extend((hooks.as_fall)(&call));
            } else {
                insts.extend((hooks.as_jump)(&call).into_iter().flatten());
            }
        }
        Ending::Return => {}
    }
    let entries = order.into_iter().filter(|&node| !forest.nodes[node].sites.is_empty());
    (function, entries.map(|node| (node, blocks[&node])).collect())
}

/// `inst` of `source`, in the terms of `function`.
fn adopt(function: &mut MachineFunction, source: &MachineFunction, inst: &Inst) -> Inst {
    let mut inst = inst.clone().touching(crate::MemoryRef::UNKNOWN);
    for operand in &mut inst.operands {
        if let Operand::Symbol(symbol) = operand {
            let data = source.symbols()[*symbol];
            *symbol = function.intern_symbol(data.target, data.offset);
        }
    }
    inst
}

/// The instruction that stands for `replaced`.
fn site(
    function: &mut MachineFunction,
    replaced: &[Inst],
    ending: Ending,
    callee: SymbolTarget,
    hooks: Outlining,
) -> Inst {
    let isa = function.isa;
    let reads = replaced.iter().rev().fold(Units::NONE, |live, inst| isa.live_before(inst, live));
    let writes = replaced.iter().fold(hooks.link | hooks.scratch, |all, inst| all | isa.writes(inst));
    let mut inst = (hooks.call)(function.intern_symbol(callee, 0));
    if ending == Ending::Return {
        inst = (hooks.as_jump)(&inst).expect("returns are outlined only where a call can be a jump").remove(0);
    }
    inst.add_uses(reads);
    inst.add_defs(writes);
    inst.at(replaced[replaced.len() - 1].origin)
}
