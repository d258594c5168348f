//! Turns finished functions into fragments of code, and runs the passes that work on those.

use tinsmith_ir::{Diagnostic, GlobalId};
use tinsmith_mc::elf::SectionFlags;
use tinsmith_mir::outline::Position;
use tinsmith_mir::{Block, Inst, MachineFunction, SymbolTarget};
use tinsmith_pass::{Pipeline, Run};

use super::functions::FunctionCompiler;
use super::schedule::{Addition, Scheduler};
use super::{Symbols, symbols};
use crate::call_signatures::Record;
use crate::dwarf::FunctionDebug;
use crate::interprocedural::{CallGraph, EmittedCode, EmittedModule};
use crate::size_report::Measured;
use crate::{EmittedFunction, Machine, MachineUnit, inline_asm, requests};

/// What is wanted of each function besides its bytes.
#[derive(Clone, Copy)]
pub(super) struct Output<'a> {
    pub symbols: &'a Symbols<'a>,
    pub has_listing: bool,
    pub is_measured: bool,
}

pub(super) enum Kind {
    Function(GlobalId),
    Outlined {
        number: u32,
        position: Position<GlobalId>,
        /// The offset of each entry point.
        entries: Vec<u32>,
    },
}

/// What placing a function in the object needs.
pub(super) struct Code {
    pub emitted: EmittedFunction,
    /// The flags of its section, besides the usual ones.
    pub section_flags: SectionFlags,
    /// The size of its frame, if that is a constant.
    pub frame_size: Option<u32>,
}

pub(super) struct Finished {
    pub kind: Kind,
    pub code: Code,
    pub debug: Option<Box<FunctionDebug>>,
    pub size: Option<Measured>,
    pub signature: Option<Record>,
    /// The earlier function for which it has become another name.
    pub original: Option<GlobalId>,
}

impl Finished {
    /// Its place in the object: an added function lies next to the one that it must, or else after all the module's.
    fn rank(&self) -> (u32, i64) {
        match self.kind {
            Kind::Function(id) => (id.as_u32(), 0),
            Kind::Outlined { position: Position::Before(id), .. } => (id.as_u32(), -1),
            Kind::Outlined { number, position, .. } => {
                (position.neighbour().map_or(u32::MAX, GlobalId::as_u32), 1 + i64::from(number))
            }
        }
    }
}

/// The code of the module, in the order in which it must be placed.
pub(super) fn compile(
    compiler: &FunctionCompiler<'_>,
    pipeline: &Pipeline<Machine>,
    output: Output<'_>,
) -> Result<Vec<Finished>, Diagnostic> {
    let &FunctionCompiler { machine, module, run, .. } = compiler;
    let finish = |unit: &MachineUnit<'_>, addition: Option<&Addition>| emit(unit, addition, output, run);
    let mut scheduler = Scheduler::new(compiler, pipeline, true, &finish);
    let mut all = scheduler.run()?;
    all.finished.sort_by_cached_key(Finished::rank);
    for (name, work, wanted) in scheduler.after_emission(&all) {
        let finished = &mut all.finished;
        let position = |id: GlobalId, side| finished.binary_search_by_key(&(id.as_u32(), side), Finished::rank).ok();
        let mut members: Vec<_> = wanted.into_iter().filter_map(|id| Some((id, position(id, 0)?))).collect();
        members.retain(|&(_, position)| finished[position].original.is_none());
        if members.is_empty() {
            continue;
        }
        let view = |&(id, index): &(GlobalId, usize)| {
            let Code { emitted, section_flags, .. } = &finished[index].code;
            EmittedCode {
                id,
                code: &emitted.code,
                address_tag: emitted.address_tag,
                section_flags: *section_flags,
                has_lead_in: position(id, -1).is_some(),
                original: None,
            }
        };
        let call_graph = CallGraph::new(machine, module, &all.summaries)?;
        let mut unit = EmittedModule { machine, module, call_graph, functions: members.iter().map(view).collect() };
        run.observe(name, &mut unit, |unit| work(unit, run))?;
        let originals: Vec<_> = unit.functions.iter().map(|function| function.original).collect();
        for ((_, position), original) in members.into_iter().zip(originals) {
            finished[position].original = original;
        }
    }
    Ok(all.finished)
}

fn emit(
    unit: &MachineUnit<'_>,
    addition: Option<&Addition>,
    output: Output<'_>,
    run: &Run,
) -> Result<Finished, Diagnostic> {
    if !unit.is_selected() {
        return Err(unit.error(Inst::NO_ORIGIN, "the pipeline selected no instructions"));
    } else if unit.machine.options().verify_machine_code {
        unit.verify_finished()?;
    }
    let mut emitted = unit.machine.target().emit(unit, output.symbols, output.has_listing)?;
    symbols::define_lost_labels(unit, &mut emitted.code);
    let offsets = std::mem::take(&mut emitted.offsets);
    let debug = FunctionDebug::of(unit, &offsets, &mut emitted.code)?.map(Box::new);
    let kind = match (unit.symbol, addition) {
        (SymbolTarget::Outlined(number, _), Some(Addition { position, entries })) => {
            let lost = || unit.error(Inst::NO_ORIGIN, "an entry of an added function is lost").into_internal();
            let entries = locate_entries(&unit.function, entries, &offsets).ok_or_else(lost)?;
            Kind::Outlined { number, position: *position, entries }
        }
        _ => Kind::Function(unit.id),
    };
    // Every function's code is kept until the merge.
    emitted.code.fixups.shrink_to_fit();
    emitted.code.labels.shrink_to_fit();
    let size = output.is_measured.then(|| Measured::new(unit, &emitted.code));
    let signature = unit.machine.target().records_signatures().then(|| Record::of(unit, &offsets, &emitted.code));
    requests::report_large_frame(unit, run);
    inline_asm::warnings(&emitted.code)
        .for_each(|text| run.warn(Some(unit.id), unit.error(Inst::NO_ORIGIN, text).in_group("inline-asm")));
    let (frame, section_flags) =
        (&unit.function.frame, unit.machine.target().code_section_flags(&*unit.function.target));
    let code = Code { emitted, section_flags, frame_size: (!frame.has_dynamic_allocation).then_some(frame.size) };
    Ok(Finished { kind, code, debug, size, signature, original: None })
}

/// The offset of each of the `entries` of `function`, whose instructions are at `offsets`.
fn locate_entries(function: &MachineFunction, entries: &[Block], offsets: &[u32]) -> Option<Vec<u32>> {
    let offset = |block| match function.layout.iter().position(|&other| other == block)? {
        0 => Some(0),
        position => {
            offsets.get(function.layout[..position].iter().map(|&it| function[it].insts.len()).sum::<usize>()).copied()
        }
    };
    entries.iter().copied().map(offset).collect()
}
