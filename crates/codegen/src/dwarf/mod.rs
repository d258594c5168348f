//! DWARF 4 and 5. It is all read off finished code, so asking for it never changes the code.
//!
//! The worker that emitted a function makes its `FunctionDebug`: `steps` lists the instructions, `scopes` gives them
//! `lines` and scopes, `whereabouts` follows values through them, `bindings` and `variables` each variable, `calls` the
//! arguments, and `frames` the stack. The serial merge then turns metadata into `entries`, adds the functions to `units`
//! with their `call_sites`, and writes the `sections`.

mod attributes;
mod bindings;
mod call_sites;
mod calls;
mod entries;
mod expression;
mod facts;
mod frames;
mod lines;
mod names;
mod reach;
mod scopes;
mod sections;
mod steps;
mod symbols;
mod units;
mod variables;
mod whereabouts;

use gimli::write::CallFrameInstruction;
use tinsmith_ir::debug::Node;
use tinsmith_ir::{Diagnostic, Field, MetadataId, Module};
use tinsmith_mc::Fragment;
use tinsmith_mc::call_frames::{self, FrameRule};
use tinsmith_mir::trail::{Holder, Part};
use tinsmith_mir::{Inst, PhysReg, SymbolTarget};

pub(crate) use self::expression::DEEPEST_FORMULA;
pub use self::frames::{CallFrames, FrameStep};
use self::symbols::Addressed;
pub(crate) use self::units::describe;
use self::whereabouts::Whereabouts;
use crate::MachineUnit;
use crate::interprocedural::private::PrivateFunctions;

type Result<T> = std::result::Result<T, Diagnostic>;

/// Fails if scopes, of any kind, are so many levels deep that they can only be a cycle.
fn check_nesting(depth: usize) -> Result<()> {
    const MOST_NESTED: usize = 1000;
    match depth {
        0..=MOST_NESTED => Ok(()),
        _ => Err(Diagnostic::new(format!("debug scopes nest deeper than the limit of {MOST_NESTED}"), None)),
    }
}

/// What DWARF must know about a target.
#[derive(Clone, Copy)]
pub struct DwarfTarget {
    /// The DWARF number of a register.
    pub register: fn(PhysReg) -> u16,
    /// How to follow the stack, if a debugger can unwind it.
    pub call_frames: Option<CallFrames>,
    /// The relocation for the offset of a thread-local variable in its module's block, if there are such variables.
    pub thread_offset: Option<&'static tinsmith_mc::RelocKind>,
    /// Whether an offset into another debug section gets a relocation, which a linker needs.
    pub relocates_offsets: bool,
    /// Whether structs more than one pointer away from every variable are only declared, and unused enums left out.
    pub prunes_types: bool,
}

/// What the value of a variable's symbol is measured from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Storage {
    Fixed,
    PerThread,
    /// The register with this DWARF number.
    AfterRegister(u16),
}

/// What is known about one function's code.
pub(crate) struct FunctionDebug {
    symbol: SymbolTarget,
    /// Its own, or if a pass has made it, that of a function which it came from.
    subprogram: MetadataId,
    size: u32,
    lines: lines::Sequence,
    /// The first is the function itself, and each comes after the one around it. One that a pass has made has none.
    scopes: Vec<scopes::Scope>,
    variables: Vec<variables::Variable>,
    frame: Vec<(u32, CallFrameInstruction)>,
    /// `None` if they are not described.
    calls: Option<Vec<calls::CallSite>>,
    /// Whether a debugger that called it by the standard convention would go wrong.
    has_private_convention: bool,
}

impl FunctionDebug {
    /// Describes the function of `unit`, whose instructions start at `offsets` in `code`, if it has debug metadata.
    pub fn of(unit: &MachineUnit<'_>, offsets: &[u32], code: &mut Fragment) -> Result<Option<Self>> {
        let (module, function) = (unit.module, &unit.function);
        let own = if unit.is_added() { function.borrowed.as_ref().map(|it| it.function) } else { Some(unit.id) };
        let (Some(target), Some(subprogram)) =
            (unit.machine.target().dwarf(), own.and_then(|id| Node::attached(module, id).next()))
        else {
            return Ok(None);
        };
        let subprogram = subprogram?;
        let emission = subprogram.child(Field::Unit)?.map_or("NoDebug", |unit| unit.text(Field::EmissionKind));
        let size = code.bytes.len() as u32;
        if emission == "NoDebug" || size == 0 {
            return Ok(None);
        } else if offsets.len() != unit.function.insts().count() {
            return Err(unit.error(Inst::NO_ORIGIN, "the target did not say where each instruction starts"));
        }
        code.label_start(Addressed::Code(unit.symbol).name(module));

        // Without optimisation every variable stays in the frame, and registers are of no interest.
        let is_optimised = subprogram.has_flag("DISPFlagOptimized") && emission == "FullDebug";
        let call_frames = target.call_frames.filter(|_| is_optimised);
        let moves = |part: &Part| matches!(part.holder, Holder::Register(_)) || part.arrival.is_some();
        let trail = function.trail.as_deref().filter(|trail| trail.parts.iter().any(moves));
        let steps = steps::list(unit, offsets, size, trail.is_some() || call_frames.is_some());
        let whereabouts = trail.map(|trail| Whereabouts::of(function, trail, &steps));
        let writer = expression::Writer::new(unit, target, call_frames.is_some());
        let calls = call_frames.map(|frames| calls::describe(unit, frames, &writer, &steps, whereabouts.as_ref()));
        let (mut lines, scopes, variables, mut frame) = if let Some(borrowed) = &function.borrowed {
            let lines = scopes::borrowed_lines(module, &borrowed.locations, &steps)?;
            (lines, Vec::new(), Vec::new(), frames::describe_backwards(function, offsets, target))
        } else {
            let mut tree = scopes::Tree::new(module, subprogram)?;
            let lines = tree.walk(&unit.body, &steps)?;
            let variables = variables::locate(unit, &writer, &steps, whereabouts.as_ref(), &mut tree)?;
            (lines, tree.finish(&steps), variables, frames::describe(function, offsets, target))
        };
        lines.end(size);
        let mut in_assembly = code.side_effects.iter().flat_map(|effects| &effects.frame_rules).cloned().peekable();
        if in_assembly.peek().is_some() {
            let own = frame.into_iter().map(|(offset, instruction)| (offset, FrameRule::Plain(instruction)));
            frame = call_frames::resolve(own.chain(in_assembly).collect());
        }
        let (symbol, subprogram) = (unit.symbol, subprogram.id);
        let has_private_convention = !unit.is_added() && unit.module_analysis::<PrivateFunctions>().contains(unit.id);
        Ok(Some(Self { symbol, subprogram, size, lines, scopes, variables, frame, calls, has_private_convention }))
    }
}

/// The version that is written for `module`.
fn version(module: &Module) -> u16 {
    module.flag("Dwarf Version").and_then(|flag| flag.as_int()).map_or(4, |asked| asked.clamp(4, 5) as u16)
}
