//! What the module driver needs from a target.

use std::any::Any;
use std::sync::Arc;

use tinsmith_ir::model::Effects;
use tinsmith_ir::support::{Support, Topic};
use tinsmith_ir::{Diagnostic, GlobalId, Module};
use tinsmith_mc::{self as mc, Fragment, Object, RelocKind, SectionId};
use tinsmith_mir::{AsmArgument, MachineTarget, Operand};
use tinsmith_pass::{Pipeline, Run};

use crate::dwarf::DwarfTarget;
use crate::{Machine, MachineUnit, Options, SizeReport, Symbols, Triple};

/// A family of processors, before any option is chosen.
pub struct TargetInfo {
    /// Each `-march` name with a description.
    pub architectures: &'static [(&'static str, &'static str)],
    /// Each option of its own with a description; see [`Options::target_flags`].
    pub flags: &'static [(&'static str, &'static str)],
    /// Whether the architecture field of a triple is this target's.
    pub accepts: fn(&str) -> bool,
    /// The values of [`Options::cpu`].
    pub cpus: fn() -> Vec<&'static str>,
    /// The names in [`Options::features`].
    pub features: fn() -> Vec<&'static str>,
    /// The members of a feature list that the target does not know and skips.
    pub unknown_features: fn(&str) -> Vec<&str>,
    /// Configures the target.
    pub create: CreateTarget,
}

/// Configures a target, or says what is wrong with the triple or the options.
pub type CreateTarget = fn(&Triple, &Options) -> Result<Box<dyn Target>, String>;

/// A place in data that holds an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataField {
    /// An integer or pointer of this many bytes.
    Address(u64),
    /// An entry in a list of constructors or destructors.
    Constructor,
}

/// The machine code of a function.
pub struct EmittedFunction {
    /// The instructions and their literals.
    pub code: Fragment,
    /// See [`Symbol::address_tag`](mc::Symbol::address_tag).
    pub address_tag: u8,
    /// Where each instruction of the function starts in `code`, in order. Only debug information needs it.
    pub offsets: Vec<u32>,
    /// What the target wants back in [`Target::describe_function`].
    pub records: Box<dyn Any + Send>,
}

/// Code with nothing more to say about it.
impl From<Fragment> for EmittedFunction {
    fn from(code: Fragment) -> Self {
        Self { code, offsets: Vec::new(), address_tag: 0, records: Box::new(()) }
    }
}

/// Where a function's code went.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// The section.
    pub section: SectionId,
    /// The offset in it.
    pub offset: u64,
}

/// A function in the object.
pub struct PlacedFunction {
    /// The function in the module.
    pub id: GlobalId,
    /// Where its code is.
    pub placement: Placement,
    /// Its [`EmittedFunction::records`].
    pub records: Box<dyn Any + Send>,
}

/// What a target has learnt from a finished object, in a form of its own.
pub type Advice = Box<dyn Any + Send + Sync>;

/// A finished object, for [`Target::check_object`].
pub struct Review<'a> {
    /// The code and the data.
    pub object: &'a Object,
    /// What it was compiled from.
    pub module: &'a Module,
    /// Where each function is.
    pub functions: &'a [PlacedFunction],
    /// Takes warnings.
    pub run: &'a Run<'a>,
    /// The report of sizes, if one is asked for, which the target may add to.
    pub sizes: Option<&'a mut SizeReport>,
    /// Whether advice would be followed, as it is the first time that a module is optimised.
    pub takes_advice: bool,
}

/// A configured target. Methods that take an [`Object`] are called on one thread, in source order.
pub trait Target: Any + Send + Sync {
    /// The `target datalayout` that modules must have.
    fn data_layout(&self) -> &str;

    /// The flavour of ELF.
    fn format(&self) -> mc::Format;

    /// The subtarget of a function with this `"target-cpu"` and these `"target-features"`, either of which may be
    /// empty.
    fn subtarget(&self, cpu: &str, features: &str) -> Result<Arc<dyn MachineTarget>, String>;

    /// What the target does about the request `name`, where that is not what the [shared table](tinsmith_ir::support) says.
    /// That refuses whatever needs a target's help, so this is where a target claims what it can do.
    fn support(&self, _: Topic, _name: &str) -> Option<Support> {
        None
    }

    /// Every feature that it knows, those that change nothing included.
    fn features(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// The members of a function's `"target-features"` that it does not know.
    fn unknown_features<'a>(&self, _list: &'a str) -> Vec<&'a str> {
        Vec::new()
    }

    /// Whether code may call a run-time library, and so any of the [`runtime_names`](tinsmith_ir::runtime_names).
    fn has_runtime_library(&self) -> bool {
        true
    }

    /// The flags, besides the usual ones, of a section that holds code for `subtarget`.
    fn code_section_flags(&self, _subtarget: &dyn MachineTarget) -> mc::elf::SectionFlags {
        mc::elf::SectionFlags(0)
    }

    /// Every pass from IR to code that is ready for [`Self::emit`].
    ///
    /// Of the points `pre-isel`, `pre-regalloc`, `post-regalloc` and `pre-emit`, any that it does not name goes before
    /// legalisation, before or after the allocator, or at the end. A target whose last passes fix distances must name
    /// `pre-emit` before those.
    fn pipeline(&self, options: &Options) -> Pipeline<Machine>;

    /// Registers the target's IR passes, and callbacks that add them to the default pipelines.
    fn register_passes(&self, _: &mut tinsmith_pass::ir::PipelineBuilder) {}

    /// What the target's own intrinsic called `name` does, from its [table](tinsmith_ir::model::IntrinsicTable). Without
    /// an answer the optimiser goes by the attributes of the declaration.
    fn intrinsic_effects(&self, _name: &str) -> Option<Effects> {
        None
    }

    /// Encodes a function, and with `listing` also prints it.
    fn emit(&self, unit: &MachineUnit<'_>, symbols: &Symbols<'_>, listing: bool)
    -> Result<EmittedFunction, Diagnostic>;

    /// The relocation for an address in data, if there is one.
    fn data_relocation(&self, field: DataField) -> Option<&'static RelocKind>;

    /// Where writable variables are reached from a register: its DWARF number, and the relocation for an offset from it.
    fn static_base(&self) -> Option<(u16, &'static RelocKind)> {
        None
    }

    /// What debug information must know; none if the target has none.
    fn dwarf(&self) -> Option<DwarfTarget> {
        None
    }

    /// The assembler for inline assembly of a subtarget, or with none for module-level assembly.
    fn dialect(&self, _subtarget: Option<&dyn MachineTarget>) -> Option<Box<dyn mc::asm::Dialect>> {
        None
    }

    /// How inline assembly spells the `operands` of `argument` under `modifier`, which may be empty. A number or an
    /// address is also given as `constant`.
    fn spell_operand(
        &self,
        _: &AsmArgument,
        _operands: &[Operand],
        _constant: Option<String>,
        _modifier: &str,
    ) -> Option<String> {
        None
    }

    /// Adds the tables that describe one function, such as how to unwind it.
    fn describe_function(&self, _: &mut Object, _: Placement, _records: Box<dyn Any + Send>) -> Result<(), mc::Error> {
        Ok(())
    }

    /// Judges the code as its loader will, once everything has its place. If it gives advice, the module is compiled
    /// once more, and passes find that in [`MachineUnit::advice`].
    fn check_object(&self, _: Review<'_>) -> Result<Option<Advice>, Diagnostic> {
        Ok(None)
    }

    /// Adds the tables that describe all functions, once everything has its place. Where there is outlined code, it is
    /// called for each run of functions between that.
    fn describe_functions(
        &self,
        object: &mut Object,
        _: &Module,
        functions: Vec<PlacedFunction>,
    ) -> Result<(), Diagnostic> {
        let describe = |function: PlacedFunction| self.describe_function(object, function.placement, function.records);
        functions.into_iter().try_for_each(describe).map_err(|error| Diagnostic::new(error.to_string(), None))
    }

    /// Lowers what code generation cannot, if an optimiser has not. This runs while the module may still change.
    fn prepare(&self, _: &mut Module) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Whether code may be in `.text.hot.` or `.text.unlikely.` as well as in `.text`.
    fn allows_sections_by_heat(&self) -> bool {
        true
    }

    /// Whether objects name their producers in `.comment`, and say in `.note.GNU-stack` that the stack holds no code.
    fn has_linker_notes(&self) -> bool {
        true
    }

    /// Whether objects get the section of [`call_signatures`](crate::call_signatures).
    fn records_signatures(&self) -> bool {
        false
    }

    /// How many words of arguments the standard convention has registers for, if a [private](crate::Convention::is_private)
    /// one has more.
    fn most_standard_argument_words(&self) -> Option<u32> {
        None
    }

    /// [`Capabilities::numbered_labels`](crate::Capabilities::numbered_labels), for the addresses in data.
    fn has_numbered_labels(&self) -> bool {
        false
    }

    /// Adds what describes the whole file.
    fn describe_module(&self, _: &mut Object, _: &Module) -> Result<(), mc::Error> {
        Ok(())
    }
}
