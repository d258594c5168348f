//! The outliner: replaces runs of instructions that are repeated anywhere in a module by calls of one copy.
//!
//! It works on code that has its frames. An outlined function has none, and calls nothing except by its last jump, so
//! the stack pointer means in it what it meant at each site, and nothing ever unwinds through it.

mod repeats;
mod tokens;

use self::repeats::Repeat;
use self::tokens::{Ending, Token};
use crate::{Inst, MachineFunction, Operand, Symbol, SymbolTarget, Units};

/// What the outliner must know about a subtarget.
#[derive(Clone, Copy)]
pub struct Outlining {
    /// Where a call leaves the return address.
    pub link: Units,
    /// What a linker may destroy between a call and its callee.
    pub scratch: Units,
    /// A direct call.
    pub call: fn(Symbol) -> Inst,
    /// A return to the address in [`Self::link`].
    pub ret: fn() -> Inst,
    /// The jump that goes where a call goes, if there is one.
    pub as_jump: fn(&Inst) -> Option<Inst>,
    /// The bytes that each function needs once if it has the instruction; none if that must stay where it is.
    pub overhead: fn(&Inst) -> Option<u32>,
}

/// Outlines from `functions`, which share a subtarget. The new functions are returned, and are called
/// [`SymbolTarget::Outlined`] with numbers from `first`. `may_jump_to` says whether a callee may be jumped to.
pub fn outline(
    functions: &mut [&mut MachineFunction],
    first: u32,
    may_jump_to: &dyn Fn(SymbolTarget) -> bool,
) -> Vec<MachineFunction> {
    let Some(hooks) = functions.first().and_then(|function| function.target.outlining()) else { return Vec::new() };
    let tokens = tokens::list(functions, hooks, may_jump_to);
    let size = |inst: Inst| functions[0].target.likely_size(&inst);
    let repeats = repeats::choose(&tokens, size((hooks.call)(Symbol::from_u32(0))), size((hooks.ret)()));
    let outlined =
        repeats.iter().map(|repeat| extract(functions, run_at(&tokens, repeat, repeat.starts[0]), hooks)).collect();

    let numbered = (first..)
        .zip(&repeats)
        .flat_map(|(number, repeat)| repeat.starts.iter().map(move |&start| (start, number, repeat)));
    let mut sites: Vec<_> = numbered.collect();
    // From the last to the first, so that the positions of those to come stay true.
    sites.sort_unstable_by_key(|&(start, ..)| std::cmp::Reverse(start));
    for in_block in sites.chunk_by(|a, b| tokens[a.0 as usize].place() == tokens[b.0 as usize].place()) {
        let (function, block) = tokens[in_block[0].0 as usize].place();
        let function = &mut *functions[function];
        let (mut old, mut reversed) = (std::mem::take(&mut function[block].insts), Vec::new());
        for &(start, number, repeat) in in_block {
            let run = run_at(&tokens, repeat, start);
            reversed.extend(old.drain(run[run.len() - 1].insts.end as usize..).rev());
            let replaced = old.split_off(run[0].insts.start as usize);
            reversed.push(site(function, &replaced, run[run.len() - 1].ending, number, hooks));
        }
        old.extend(reversed.into_iter().rev());
        function[block].insts = old;
    }
    outlined
}

fn run_at<'t>(tokens: &'t [Token], repeat: &Repeat, start: u32) -> &'t [Token] {
    &tokens[start as usize..][..repeat.length as usize]
}

/// A function that does what `run` does.
fn extract(functions: &[&mut MachineFunction], run: &[Token], hooks: Outlining) -> MachineFunction {
    let ((donor, block), last) = (run[0].place(), &run[run.len() - 1]);
    let donor = &*functions[donor];
    let mut function = MachineFunction::new(donor.target.clone(), donor.size_mode);
    let mut insts = donor[block].insts[run[0].insts.start as usize..last.insts.end as usize].to_vec();
    for inst in &mut insts {
        inst.origin = Inst::NO_ORIGIN;
        for operand in &mut inst.operands {
            if let Operand::Symbol(symbol) = operand {
                let data = donor.symbols()[*symbol];
                *symbol = function.intern_symbol(data.target, data.offset);
            }
        }
    }
    let ending = match last.ending {
        Ending::Plain => {
            let mut ret = (hooks.ret)();
            ret.operands
                .push(Operand::uses(insts.iter().fold(Units::NONE, |all, inst| all | donor.isa.effects(inst).1)));
            Some(ret)
        }
        Ending::Call => insts.pop().as_ref().and_then(hooks.as_jump),
        Ending::Return => None,
    };
    insts.extend(ending);
    let entry = function.new_block(1.0);
    function.layout.push(entry);
    function[entry].insts = insts;
    function
}

/// The instruction that stands for `replaced`.
fn site(function: &mut MachineFunction, replaced: &[Inst], ending: Ending, number: u32, hooks: Outlining) -> Inst {
    let isa = function.isa;
    let reads = replaced.iter().rev().fold(Units::NONE, |live, inst| isa.live_before(inst, live));
    let writes = replaced.iter().fold(hooks.link | hooks.scratch, |all, inst| all | isa.effects(inst).1);
    let mut inst = (hooks.call)(function.intern_symbol(SymbolTarget::Outlined(number), 0));
    if ending == Ending::Return {
        inst = (hooks.as_jump)(&inst).expect("returns are outlined only where a call can be a jump");
    }
    inst.operands.extend([Operand::uses(reads), Operand::defs(writes)]);
    inst.at(replaced[replaced.len() - 1].origin)
}
