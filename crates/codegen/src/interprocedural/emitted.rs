//! What a module-wide pass is given of functions that have been emitted.

use std::fmt::Write;

use tinsmith_ir::graph::Cfg;
use tinsmith_ir::{Diagnostic, GlobalId, Module};
use tinsmith_mc::elf::SectionFlags;
use tinsmith_mc::{Fragment, Label};
use tinsmith_pass::{Preserved, Subject, Unit, UnitKind};

use super::CallGraph;
use crate::TargetMachine;

/// The bytes of a function of the module, before they have a place in the object.
pub struct EmittedCode<'a> {
    /// The function.
    pub id: GlobalId,
    /// Its instructions and literals.
    pub code: &'a Fragment,
    /// See [`Symbol::address_tag`](tinsmith_mc::Symbol::address_tag).
    pub address_tag: u8,
    /// The flags of its section, besides the usual ones.
    pub section_flags: SectionFlags,
    pub(crate) original: Option<GlobalId>,
    /// Whether other code falls into it.
    pub(crate) has_lead_in: bool,
}

impl EmittedCode<'_> {
    /// Whether the code defines nothing but its function and nothing falls into it, so that nothing is lost with it.
    pub fn is_self_contained(&self) -> bool {
        !self.has_lead_in
            && self.code.side_effects.is_empty()
            && self.code.labels.iter().all(|(_, it)| matches!(it, Label::Mapping(_)))
    }
}

/// The emitted functions that a pass wanted. Functions that passes have added are only in the call graph.
pub struct EmittedModule<'a> {
    /// The target and its options.
    pub machine: &'a TargetMachine,
    /// The module, which is frozen.
    pub module: &'a Module,
    /// Every function of the object.
    pub call_graph: CallGraph<'a>,
    pub(crate) functions: Vec<EmittedCode<'a>>,
}

impl<'a> EmittedModule<'a> {
    /// The functions, in source order.
    pub fn functions(&self) -> &[EmittedCode<'a>] {
        &self.functions
    }

    /// Drops the code of one function, and makes it another name for an earlier one. Both are given by their positions
    /// in [`functions`](Self::functions).
    pub fn make_alias(&mut self, duplicate: usize, original: usize) -> Result<(), Diagnostic> {
        if original >= duplicate || !self.functions.get(duplicate).is_some_and(EmittedCode::is_self_contained) {
            return Err(Diagnostic::internal("an alias must follow its original, and define no other symbol", None));
        }
        self.functions[duplicate].original = Some(self.functions[original].id);
        Ok(())
    }
}

impl Unit for EmittedModule<'_> {
    fn kind(&self) -> UnitKind {
        UnitKind::MachineModule
    }

    fn subject(&self) -> Subject<'_> {
        Subject { module: self.module, function: None, subtarget: None }
    }

    fn print(&self) -> String {
        self.print_functions().into_iter().map(|(_, text)| text).collect()
    }

    fn print_functions(&self) -> Vec<(String, String)> {
        let print = |function: &EmittedCode<'_>| {
            let mut text = format!("function @{}", self.module.symbol_name(function.id));
            if let Some(original) = function.original {
                text += &format!(" = @{}", self.module.symbol_name(original));
            } else {
                for (offset, byte) in function.code.bytes.iter().enumerate() {
                    let separator = if offset % 16 == 0 { "\n  " } else { " " };
                    write!(text, "{separator}{byte:02x}").expect("a string can be written");
                }
            }
            (self.module[function.id].name.clone(), text + "\n")
        };
        self.functions.iter().map(print).collect()
    }

    fn is_machine_code(&self) -> bool {
        true
    }

    /// The one change that a pass can make is checked as it is made.
    fn verify(&self) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn cfg(&self) -> Option<Cfg> {
        None
    }

    fn invalidate(&mut self, _: &Preserved) {}
}
