//! The calls that `-pg` and `-finstrument-functions-after-inlining` ask for on entry and on exit.

use tinsmith_ir::{Attr, CallingConvention, Type};
use tinsmith_mir::SymbolTarget;

use super::values::Scalar;
use super::{Legalizer, Result};
use crate::Unsupported;
use crate::lir::{Op, Special};
use crate::runtime::{Form, Helper};

/// The attributes that name the functions to call.
pub const ON_ENTRY: &str = "instrument-function-entry-inlined";
pub const ON_EXIT: &str = "instrument-function-exit-inlined";

/// The known hooks, and whether each is passed the function and its return address.
const HOOKS: [(&str, bool); 6] = [
    ("mcount", false),
    ("_mcount", false),
    ("__mcount", false),
    ("__cyg_profile_func_enter_bare", false),
    ("__cyg_profile_func_enter", true),
    ("__cyg_profile_func_exit", true),
];

impl Legalizer<'_> {
    /// Calls the hook that the function's `attribute` names, if it has one.
    pub fn instrument(&mut self, attribute: &str) -> Result<()> {
        let attributes = &self.module.function(self.id).attributes;
        let Some(wanted) = attributes.string(attribute).filter(|_| !attributes.has(Attr::Naked)) else { return Ok(()) };
        let Some(&(name, takes_addresses)) = HOOKS.iter().find(|hook| hook.0 == wanted.trim_start_matches('\u{1}'))
        else {
            return Unsupported::error(format!("instrumentation with '{wanted}'"));
        };
        let (word, mut arguments) = (self.capabilities.word, Vec::new());
        if takes_addresses {
            self.lir.machine.frame.takes_return_address = true;
            let own = self.lir.symbol(SymbolTarget::Global(self.id), 0);
            let caller = self.lir.append(Op::Special(Special::ReturnAddress), word, &[]);
            let pointer = |value| (Type::PTR, Scalar { parts: [value].into_iter().collect(), width: word.bits() });
            arguments.extend([own, caller].map(pointer));
        }
        let hook = Helper { name, convention: CallingConvention::C, form: Form::Standard };
        self.call_helper(hook, &arguments, Type::VOID).map(drop)
    }
}
