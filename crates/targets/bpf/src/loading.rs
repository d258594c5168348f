//! What loaders and the kernel make of a module's globals.

use tinsmith_ir::{Global, GlobalId, Module};
use tinsmith_mir::SymbolTarget;

/// Whether the function `id` is a program: one that only the kernel calls, with a context in r1.
pub fn is_program(module: &Module, id: GlobalId) -> bool {
    let global = &module[id];
    !global.linkage.is_local() && global.section.as_deref().is_some_and(|section| !section.starts_with(".text"))
}

fn global(module: &Module, target: SymbolTarget) -> Option<&Global> {
    if let SymbolTarget::Global(id) = target { Some(&module[id]) } else { None }
}

/// Whether `target` is a function in BPF, of this object or of one that it is linked with, rather than the kernel's.
pub fn is_subprogram(module: &Module, target: SymbolTarget) -> bool {
    global(module, target).is_some_and(|global| {
        global.as_variable().is_none() && !(global.is_declaration() && global.section.as_deref() == Some(".ksyms"))
    })
}

/// Whether `target` is a variable that becomes part of a map's value, and whose address a loader always resolves.
pub fn is_plain_variable(module: &Module, target: SymbolTarget) -> bool {
    let is_data = |section: &str| [".data", ".bss", ".rodata"].iter().any(|prefix| section.starts_with(prefix));
    global(module, target).is_some_and(|global| {
        global.as_variable().is_some() && !global.is_declaration() && global.section.as_deref().is_none_or(is_data)
    })
}
