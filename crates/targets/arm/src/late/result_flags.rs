//! Has a local function return with the flags set by its result, where that spares its callers their comparisons with zero.
//!
//! It is one more promise of the callee's, so a caller that does not know of it loses nothing.

use rustc_hash::FxHashMap;
use tinsmith_codegen::interprocedural::{HeldFunction, ModulePass};
use tinsmith_ir::Attr;
use tinsmith_mir::Operand::{self, Imm};
use tinsmith_mir::{Block, FlagsLiveness, Inst, InstFlags, MachineFunction, Props, SymbolTarget, Units};
use tinsmith_pass::{Analyses, Preserved};

use super::flags::tests_only_result;
use crate::isa::{ISA, op, reg};
use crate::{Subtarget, islands};

const NAME: &str = "arm-result-flags";
const RESULT: Units = reg::units(reg::r(0));

/// A comparison that could go: the index of its function, its block and its index there.
type Site = (usize, Block, usize);

/// The pass. It belongs after instructions have their short forms.
pub fn return_flags() -> ModulePass {
    let pass = ModulePass::optional(
        NAME,
        |_| true,
        |unit, run| {
            let mut sites = FxHashMap::<SymbolTarget, Vec<Site>>::default();
            for (index, held) in unit.functions.iter().enumerate() {
                find_sites(&held.function, |callee, block, position| {
                    sites.entry(callee).or_default().push((index, block, position))
                });
            }
            // A naked function returns from within its assembly.
            let may_promise =
                |id| unit.module[id].linkage.is_local() && !unit.module.function(id).attributes.has(Attr::Naked);
            let pays = |(index, held): (usize, &HeldFunction<'_>)| {
                let sites = sites.get(&held.symbol).filter(|_| may_promise(held.id))?;
                (added_comparisons(&held.function)? < sites.len()).then_some((index, sites))
            };
            let chosen: Vec<_> = unit.functions.iter().enumerate().filter_map(pays).collect();
            let mut removed: Vec<_> = chosen.iter().flat_map(|&(_, sites)| sites).copied().collect();
            removed.sort_unstable();
            for in_block in removed.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
                let (mut positions, mut position) = (in_block.iter().map(|site| site.2).peekable(), 0..);
                let insts = &mut unit.functions[in_block[0].0].function[in_block[0].1].insts;
                insts.retain(|_| position.next().and_then(|here| positions.next_if_eq(&here)).is_none());
            }
            chosen.iter().for_each(|&(index, _)| set_flags(&mut unit.functions[index].function));
            run.count(NAME, "comparisons removed", removed.len());
            Ok(Preserved::CFG.if_changed(!removed.is_empty()))
        },
    );
    pass.without_calls().without_ir()
}

/// Whether `inst` leaves the result and the flags alone.
fn is_bystander(inst: &Inst) -> bool {
    let (reads, writes) = ISA.effects(inst);
    !writes.intersects(RESULT | reg::FLAGS)
        && !reads.intersects(reg::FLAGS)
        && inst.opcode.0 >= tinsmith_mir::Opcode::FIRST_TARGET
}

/// Reports each comparison of a call's result with zero that takes bytes, and of which only N and Z are used.
fn find_sites(function: &MachineFunction, mut report: impl FnMut(SymbolTarget, Block, usize)) {
    let (has_cbz, mut flags) = (Subtarget::of(function).has_instruction(op::CBZ), None);
    for &block in &function.layout {
        let (insts, mut callee) = (&function[block].insts, None);
        for (position, inst) in insts.iter().enumerate() {
            let later = &insts[position + 1..];
            match (inst.opcode, &inst.operands[..], callee) {
                _ if inst.is_predicated() => callee = None,
                (op::BL, &[Operand::Symbol(symbol), ..], _) => callee = Some(function.symbols()[symbol]),
                (op::CMP_RI_N, &[input, Imm(0)], Some(called)) if input == Operand::read(reg::r(0)) => {
                    let is_free = has_cbz && later.first().is_some_and(|next| islands::tests_for_zero(inst, next));
                    let flags = flags.get_or_insert_with(|| FlagsLiveness::of(function, &mut Analyses::default()));
                    if !is_free
                        && called.offset == 0
                        && tests_only_result(later)
                        && flags.live_out(function, block).is_empty()
                    {
                        report(called.target, block, position);
                    }
                    callee = None;
                }
                _ if callee.is_some() && !is_bystander(inst) => callee = None,
                _ => {}
            }
        }
    }
}

/// The last instruction of `body` to write the result, if it sets the flags by that or is a move that could.
fn last_writer(body: &[Inst]) -> Option<usize> {
    let index = body.iter().rposition(|inst| !is_bystander(inst))?;
    let (inst, (reads, _)) = (&body[index], ISA.effects(&body[index]));
    let can_set =
        inst.flags.contains(InstFlags::SETS_FLAGS) || (inst.opcode == op::MOV_R_N && reg::LOW.contains(reads));
    (can_set && !inst.is_predicated() && inst.operands.first() == Some(&Operand::write(reg::r(0)))).then_some(index)
}

/// How many comparisons `function` needs, if each of its exits is a plain return of a result.
fn added_comparisons(function: &MachineFunction) -> Option<usize> {
    let mut added = 0;
    for insts in function.layout.iter().map(|&block| &function[block].insts) {
        for (index, exit) in insts.iter().enumerate().filter(|(_, inst)| ISA.is(inst, Props::RETURN)) {
            let is_plain = matches!(exit.opcode, op::RET | op::POP_RET | op::POP_RET_N) && !exit.is_predicated();
            let restores = |it: &Operand| matches!(it, Operand::Defs(set) if set.units().intersects(RESULT));
            if !is_plain || index + 1 < insts.len() || exit.operands.iter().any(restores) {
                return None;
            }
            added += usize::from(last_writer(&insts[..index]).is_none());
        }
    }
    Some(added)
}

fn set_flags(function: &mut MachineFunction) {
    for &block in &function.layout {
        let insts = &mut function.blocks[block].insts;
        let Some(mut exit) = insts.pop_if(|last| ISA.is(last, Props::RETURN)) else { continue };
        match last_writer(insts).map(|index| &mut insts[index]) {
            Some(inst) if inst.opcode == op::MOV_R_N => {
                (inst.opcode, inst.flags) = (op::MOVS_N, inst.flags | InstFlags::SETS_FLAGS)
            }
            Some(_) => {}
            None => insts.push(Inst::new(op::CMP_RI_N, &[Operand::read(reg::r(0)), Imm(0)]).at(exit.origin)),
        }
        exit.add_uses(reg::FLAGS);
        insts.push(exit);
    }
}
