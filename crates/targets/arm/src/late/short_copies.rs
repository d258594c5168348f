//! Gives a module one routine for its short copies of unaligned bytes, which Thumb-1 can only make a byte at a time.
//!
//! The routine copies from the last byte down, and has an entry for each length. It takes less than half the time of the
//! library's loop, and a call of it needs no length.

use tinsmith_codegen::interprocedural::{ModulePass, NewFunction};
use tinsmith_mir::Operand::{self, Imm};
use tinsmith_mir::outline::Position;
use tinsmith_mir::{Block, Inst, MachineFunction, SymbolTarget};
use tinsmith_pass::Preserved;

use crate::isa::{ISA, op, reg};
use crate::{Features, Subtarget};

const NAME: &str = "thumb1-short-copies";
const LONGEST: i32 = 16;
/// What it is worth, in bytes of code, to copy one byte in this way for each call of the function.
const WORTH_PER_BYTE: f32 = 0.5;
/// How far before the call the length is looked for.
const WINDOW: usize = 4;

/// A call of the library that copies a constant number of bytes.
struct Site {
    function: usize,
    block: Block,
    /// The indices of the instruction that makes the length, and of the call.
    places: [usize; 2],
    length: i32,
    frequency: f32,
}

/// The pass. It belongs after instructions have their short forms.
pub fn share_short_copies() -> ModulePass {
    let pass = ModulePass::optional(
        NAME,
        |unit| {
            // Code in a section of the user's may have to run when no other can.
            let may_call =
                !unit.module[unit.id].is_placed() && !Subtarget::of(&unit.function).has(Features::LONG_CALLS);
            may_call && !sites_in(&unit.function, 0).is_empty()
        },
        |unit, run| {
            let Some(number) = unit.next_number() else { return Ok(Preserved::ALL) };
            let first = &unit.functions[0];
            let (origin, mut routine) =
                (first.id, MachineFunction::new(first.function.target.clone(), first.function.size_mode));
            let alike = unit
                .functions
                .iter()
                .enumerate()
                .filter(|(_, it)| std::sync::Arc::ptr_eq(&it.function.target, &routine.target));
            let mut sites: Vec<_> = alike.flat_map(|(index, held)| sites_in(&held.function, index)).collect();
            let Some(longest) = best_length(&sites) else { return Ok(Preserved::ALL) };
            sites.retain(|site| site.length <= longest);
            let mut lengths: Vec<_> = sites.iter().map(|site| site.length).collect();
            lengths.sort_unstable_by(|a, b| b.cmp(a));
            lengths.dedup();
            for Site { function, block, places: [made, call], length, .. } in sites.iter().rev() {
                let (function, entry) =
                    (&mut unit.functions[*function].function, lengths.partition_point(|it| it > length));
                let callee = function.intern_symbol(SymbolTarget::Outlined(number, entry as u8), 0);
                for operand in &mut function[*block].insts[*call].operands {
                    match operand {
                        Operand::Symbol(symbol) => *symbol = callee,
                        Operand::Uses(set) => *operand = Operand::uses(set.units() - reg::units(reg::r(2))),
                        _ => {}
                    }
                }
                function[*block].insts.remove(*made);
            }
            build(&mut routine, &lengths);
            let entries = routine.layout.clone();
            unit.add_function(NewFunction { function: routine, origin, position: Position::Anywhere, entries })?;
            run.count(NAME, "calls replaced", sites.len());
            Ok(Preserved::CFG)
        },
    );
    pass.without_calls().without_ir()
}

fn sites_in(function: &MachineFunction, index: usize) -> Vec<Site> {
    let (mut sites, length_register) = (Vec::new(), reg::units(reg::r(2)));
    let is_copy = |target| matches!(target, SymbolTarget::Runtime("__aeabi_memcpy"));
    if !function.symbols().values().any(|symbol| is_copy(symbol.target)) {
        return sites;
    }
    for &block in &function.layout {
        let (insts, frequency) = (&function[block].insts, function[block].frequency);
        for (call, inst) in insts.iter().enumerate().filter(|(_, inst)| inst.opcode == op::BL) {
            let touches_length = |&made: &usize| {
                let (reads, writes) = ISA.effects(&insts[made]);
                (reads | writes).intersects(length_register) || reads.intersects(reg::FLAGS)
            };
            if matches!(inst.operands[0], Operand::Symbol(symbol) if is_copy(function.symbols()[symbol].target))
                && let Some(made) = (0..call).rev().take(WINDOW).find(touches_length)
                && let (op::MOV_I_N, &[_, Imm(length @ 1..=LONGEST)]) = (insts[made].opcode, &insts[made].operands[..])
            {
                sites.push(Site { function: index, block, places: [made, call], length, frequency });
            }
        }
    }
    sites
}

/// The length of routine that gains most, if any gains.
fn best_length(sites: &[Site]) -> Option<i32> {
    let gain = |longest: i32| {
        let saved = |site: &Site| 2.0 + WORTH_PER_BYTE * site.length as f32 * (site.frequency - 1.0).max(0.0);
        sites.iter().filter(|site| site.length <= longest).map(saved).sum::<f32>() - (4 * longest + 2) as f32
    };
    (1..=LONGEST)
        .map(|longest| (longest, gain(longest)))
        .filter(|it| it.1 > 0.0)
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map(|it| it.0)
}

/// Fills `routine` with a block for each of `lengths`, which descend.
fn build(routine: &mut MachineFunction, lengths: &[i32]) {
    let blocks: Vec<_> = lengths.iter().map(|_| routine.new_block(1.0)).collect();
    let [to, from, byte] = [0, 1, 2].map(reg::r);
    for (index, &block) in blocks.iter().enumerate() {
        for offset in (lengths.get(index + 1).copied().unwrap_or(0)..lengths[index]).rev() {
            routine[block].insts.extend([
                Inst::new(op::LDRB_RI_N, &[Operand::write(byte), Operand::read(from), Imm(offset)]),
                Inst::new(op::STRB_RI_N, &[Operand::read(byte), Operand::read(to), Imm(offset)]),
            ]);
        }
        let exit = blocks.get(index + 1).map_or_else(|| Inst::new(op::RET, &[]), |&next| routine.target.jump(next));
        routine[block].insts.push(exit);
    }
    routine.layout = blocks;
}
