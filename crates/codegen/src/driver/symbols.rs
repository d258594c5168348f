//! The symbols of a module's globals and block addresses.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use tinsmith_ir::{self as ir, Diagnostic, GlobalId, GlobalKind, Linkage, Module};
use tinsmith_mc::{Binding, Fragment, Label, Object, SymbolId, SymbolKind, SymbolRef, Visibility};
use tinsmith_mir::SymbolTarget;

use crate::MachineUnit;

pub(super) type SymbolTable = SecondaryMap<GlobalId, PackedOption<SymbolId>>;

/// Tells a worker what the things that its function refers to are called in the object.
pub struct Symbols<'a> {
    pub(super) object: &'a Object,
    pub(super) table: &'a SymbolTable,
}

impl Symbols<'_> {
    /// The symbol of `target`.
    pub fn get(&self, target: SymbolTarget) -> SymbolRef {
        match target {
            SymbolTarget::Global(global) => SymbolRef::Id(self.table[global].expect("every global is declared")),
            SymbolTarget::Runtime(name) => SymbolRef::Named(name.into()),
            SymbolTarget::Outlined(number, entry) => SymbolRef::Named(outlined_name(number, entry).into()),
            SymbolTarget::BlockAddress(function, label) => SymbolRef::Named(block_label(function, label).into()),
        }
    }

    /// The name of `symbol`.
    pub fn name<'a>(&'a self, symbol: &'a SymbolRef) -> &'a str {
        match symbol {
            SymbolRef::Id(id) => &self.object.symbol(*id).name,
            SymbolRef::Named(name) => name,
        }
    }
}

/// No identifier of C or Rust has a dot.
pub(super) fn outlined_name(number: u32, entry: u8) -> String {
    if entry == 0 { format!("outlined.{number}") } else { format!("outlined.{number}.{entry}") }
}

fn block_label(function: GlobalId, label: u32) -> String {
    format!(".Laddress{}_{label}", function.as_u32())
}

/// The name of `target` in the object.
pub fn symbol_name(module: &Module, target: SymbolTarget) -> String {
    match target {
        SymbolTarget::Global(id) if is_prefixed(&module[id]) => [".L", &module.symbol_name(id)].concat(),
        SymbolTarget::Global(id) => module.symbol_name(id).into_owned(),
        SymbolTarget::Runtime(name) => name.to_owned(),
        SymbolTarget::Outlined(number, entry) => outlined_name(number, entry),
        SymbolTarget::BlockAddress(function, label) => block_label(function, label),
    }
}

fn is_prefixed(global: &ir::Global) -> bool {
    global.linkage == Linkage::Private && !global.name.starts_with('\u{1}')
}

/// Declares a symbol for every global.
pub(super) fn declare(module: &Module, object: &mut Object) -> Result<SymbolTable, Diagnostic> {
    let mut table = SymbolTable::with_capacity(module.global_count());
    for (id, global) in module.globals() {
        let name = symbol_name(module, SymbolTarget::Global(id));
        if name.contains('\0') {
            return Err(module.error(global.position, "a symbol's name cannot hold a NUL character"));
        }
        let symbol_id = object.intern(name.into());
        table[id] = symbol_id.into();
        let symbol = object.symbol_mut(symbol_id);
        // An assembler name can make a declaration share the symbol of a definition, which then describes it.
        if !global.is_emitted() && symbol.kind != SymbolKind::None {
            continue;
        }
        symbol.binding = match global.linkage {
            Linkage::Private if is_prefixed(global) => Binding::Temporary,
            linkage if linkage.is_local() => Binding::Local,
            linkage if linkage.is_weak() => Binding::Weak,
            _ => Binding::Global,
        };
        symbol.visibility = match global.visibility {
            ir::Visibility::Default => Visibility::Default,
            ir::Visibility::Hidden => Visibility::Hidden,
            ir::Visibility::Protected => Visibility::Protected,
        };
        symbol.kind = match global.kind {
            _ if global.thread_local.is_some() => SymbolKind::Tls,
            _ if !global.is_emitted() => SymbolKind::None,
            GlobalKind::IFunc(_) => SymbolKind::IndirectFunction,
            _ if global.value_type.is_function() => SymbolKind::Function,
            _ => SymbolKind::Object,
        };
    }
    Ok(table)
}

/// Gives the function's own address to each `blockaddress` whose block was unreachable and is gone.
pub(super) fn define_lost_labels(unit: &MachineUnit<'_>, code: &mut Fragment) {
    let mut is_lost = vec![true; unit.body.labels().len()];
    if is_lost.is_empty() {
        return;
    }
    for label in unit.function.layout.iter().filter_map(|&block| unit.function[block].address_taken) {
        is_lost[label as usize] = false;
    }
    for (label, _) in (0..).zip(is_lost).filter(|&(_, is_lost)| is_lost) {
        let name = block_label(unit.id, label);
        if let Some(listing) = &mut code.listing {
            listing.header += &format!("{name}:\n");
        }
        code.labels.push((0, Label::Symbol(SymbolRef::Named(name.into()))));
    }
}
