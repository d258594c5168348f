//! Builds a unit for each `DICompileUnit`, with the code of its functions and the addresses of its variables.

use std::ops::Range;

use gimli::write::{self, Address, AttributeValue, Location, LocationList, RangeList, UnitEntryId};
use gimli::{Encoding, Register, constants as dw};
use rustc_hash::{FxHashMap, FxHashSet};
use tinsmith_ir::debug::Node;
use tinsmith_ir::{Diagnostic, Field, GlobalId, GlobalKind, MetadataId, Module};
use tinsmith_mc::{Object, SymbolRef};
use tinsmith_mir::SymbolTarget;

use super::Storage;
use super::call_sites::{self, Caller};
use super::entries::Entries;
use super::names::Names;
use super::scopes::Scope;
use super::sections::Sections;
use super::symbols::Addressed;
use super::variables::VariableLocation;
use super::{CallFrames, DwarfTarget, FunctionDebug, Result};
use crate::{Target, symbol_name};

/// The address `offset` bytes into a function.
fn address(function: SymbolTarget, offset: u32) -> Address {
    Addressed::Code(function).plus(offset.into())
}

/// Adds the debug sections to `object`, which `is_listed` if it will be written as assembly text.
pub fn describe(
    object: &mut Object,
    module: &Module,
    target: &dyn Target,
    mut functions: Vec<FunctionDebug>,
    is_listed: bool,
) -> Result<()> {
    let (Some(dwarf_target), units @ [_, ..]) = (target.dwarf(), module.named_metadata("llvm.dbg.cu")) else {
        return Ok(());
    };
    let version = super::version(module);
    let encoding =
        Encoding { format: gimli::Format::Dwarf32, version, address_size: if object.format().is_64 { 8 } else { 4 } };
    let frames = dwarf_target.call_frames.map(|frames| frame_table(encoding, dwarf_target, frames, &mut functions));

    let mut by_unit = FxHashMap::<Option<MetadataId>, Vec<FunctionDebug>>::default();
    for function in functions {
        by_unit.entry(Node::new(module, function.subprogram)?.id_of(Field::Unit)).or_default().push(function);
    }
    let (mut sections, names, homes) =
        (Sections::new(object.format().endian), Names::new(), homes_of_variables(module)?);
    let mut parts = FxHashMap::<MetadataId, Vec<Node<'_>>>::default();
    for &expression in homes.keys() {
        let expression = Node::new(module, expression)?;
        expression
            .id_of(Field::Var)
            .into_iter()
            .for_each(|variable| parts.entry(variable).or_default().push(expression));
    }
    parts.values_mut().for_each(|all| all.sort_by_key(|expression| homes[&expression.id]));
    let storage_of = |id: GlobalId| match (module[id].as_variable(), target.static_base()) {
        _ if module[id].thread_local.is_some() => Storage::PerThread,
        (Some(variable), Some((register, _))) if !variable.constant => Storage::AfterRegister(register),
        _ => Storage::Fixed,
    };
    for &id in units {
        let node = Node::new(module, id)?;
        if node.text(Field::EmissionKind) == "NoDebug" {
            continue;
        }
        let mut entries = Entries::new(module, node, encoding, &mut sections.strings, &names)?;
        entries.reach = dwarf_target.prunes_types.then(Default::default);
        let locate = |expression: &Node<'_>| {
            let home = homes.get(&expression.id).copied();
            let home = home.filter(|&home| module[home].thread_local.is_none() || dwarf_target.thread_offset.is_some());
            home.map(|global| (Addressed::Global(global).plus(0), storage_of(global)))
        };
        // An optimiser that splits a variable attaches the parts to their globals, and leaves the list as it was.
        for listed in node.list(Field::Globals)? {
            let Some(variable) = listed.child(Field::Var)? else { continue };
            let mut expressions = parts.remove(&variable.id).unwrap_or_default();
            expressions.extend(expressions.iter().all(|it| it.id != listed.id).then_some(listed));
            entries.add_global(variable, expressions.iter().map(|it| (*it, locate(it))))?;
        }
        for list in
            [Field::Enums, Field::RetainedTypes, Field::Imports].into_iter().filter(|_| !dwarf_target.prunes_types)
        {
            node.list(list)?.into_iter().try_for_each(|kept| entries.entry(kept).map(drop))?;
        }
        add_functions(&mut entries, dwarf_target, by_unit.remove(&Some(id)).unwrap_or_default())?;
        let (unit, lines) = entries.finish()?;
        sections.add_unit(unit, &lines).map_err(unwritable)?;
    }
    let symbol = |number: usize| {
        let addressed = Addressed::numbered(number);
        let storage = if let Addressed::Global(id) = addressed { storage_of(id) } else { Storage::Fixed };
        (SymbolRef::Named(addressed.name(module).into()), storage)
    };
    sections.finish(frames).map_err(unwritable)?;
    sections.place(object, target, symbol, is_listed).map_err(unwritable)
}

fn unwritable(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("in the debug information: {error}"), None)
}

/// The global that each `DIGlobalVariableExpression` is attached to, if that has an address of its own.
fn homes_of_variables(module: &Module) -> Result<FxHashMap<MetadataId, GlobalId>> {
    let mut homes = FxHashMap::default();
    for (id, global) in module.globals() {
        if global.is_emitted() && matches!(global.kind, GlobalKind::Variable(_)) {
            for node in Node::attached(module, id) {
                homes.insert(node?.id, id);
            }
        }
    }
    Ok(homes)
}

fn frame_table(
    encoding: Encoding,
    target: DwarfTarget,
    frames: CallFrames,
    functions: &mut [FunctionDebug],
) -> write::FrameTable {
    let number = |register| Register((target.register)(register));
    let mut common =
        write::CommonInformationEntry::new(Encoding { version: 4, ..encoding }, 1, -4, number(frames.return_address));
    common.add_instruction(write::CallFrameInstruction::Cfa(number(frames.stack_pointer), 0));
    let mut table = write::FrameTable::default();
    let common = table.add_cie(common);
    for function in functions {
        let mut entry = write::FrameDescriptionEntry::new(address(function.symbol, 0), function.size);
        function.frame.drain(..).for_each(|(offset, instruction)| entry.add_instruction(offset, instruction));
        table.add_fde(common, entry);
    }
    table
}

fn add_functions(entries: &mut Entries<'_>, target: DwarfTarget, functions: Vec<FunctionDebug>) -> Result<()> {
    let root = entries.unit.root();
    if !functions.is_empty() {
        let whole = |function: &FunctionDebug| write::Range::StartLength {
            begin: address(function.symbol, 0),
            length: function.size.into(),
        };
        let ranges = entries.unit.ranges.add(RangeList(functions.iter().map(whole).collect()));
        entries.set(root, dw::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
        entries.set(root, dw::DW_AT_ranges, AttributeValue::RangeListRef(ranges));
    }
    let scopes = functions.iter().flat_map(|function| &function.scopes);
    let inlined: FxHashSet<_> =
        scopes.filter(|scope| scope.call.is_some() && !scope.ranges.is_empty()).map(|scope| scope.node).collect();
    let mut callers = Vec::with_capacity(functions.len());
    for mut function in functions {
        let (symbol, calls, is_private) = (function.symbol, function.calls.take(), function.has_private_convention);
        let entry = match symbol {
            SymbolTarget::Global(_) => add_function(entries, inlined.contains(&function.subprogram), function)?,
            _ => add_outlined(entries, function)?,
        };
        if target.call_frames.is_some() {
            let base = write::Expression::raw(vec![dw::DW_OP_call_frame_cfa.0]);
            entries.set(entry, dw::DW_AT_frame_base, AttributeValue::Exprloc(base));
        }
        if is_private {
            entries.set(entry, dw::DW_AT_calling_convention, AttributeValue::CallingConvention(dw::DW_CC_nocall));
        }
        callers.push(Caller { symbol, entry, calls });
    }
    call_sites::add(entries, callers);
    Ok(())
}

/// A function that a pass has made is in no source, so it has only its symbol for a name.
fn add_outlined(entries: &mut Entries<'_>, function: FunctionDebug) -> Result<UnitEntryId> {
    let (root, name) = (entries.unit.root(), symbol_name(entries.module, function.symbol));
    entries.add_lines(address(function.symbol, 0), function.lines)?;
    let entry = entries.unit.add(root, dw::DW_TAG_subprogram);
    entries.set_text(entry, dw::DW_AT_name, name.as_bytes());
    entries.set(entry, dw::DW_AT_artificial, AttributeValue::FlagPresent);
    set_ranges(entries, entry, function.symbol, std::slice::from_ref(&(0..function.size)));
    Ok(entry)
}

/// What is inlined anywhere has an abstract entry, and each copy of its code refers to that. Otherwise one entry does.
fn add_function(entries: &mut Entries<'_>, is_also_inlined: bool, function: FunctionDebug) -> Result<UnitEntryId> {
    let FunctionDebug { symbol: id, lines, scopes, variables, .. } = function;
    entries.add_lines(address(id, 0), lines)?;
    let is_copy = |scope: &Scope| scope.is_inlined || is_also_inlined;
    // A block that declares nothing is left out, unless it is in the one entry that its inner blocks go under.
    let mut is_needed: Vec<bool> = scopes.iter().map(|scope| scope.call.is_some() || !is_copy(scope)).collect();
    variables.iter().map(|variable| variable.scope).chain([0]).for_each(|scope| is_needed[scope] = true);
    let mut leads_to_variable = vec![false; scopes.len()];
    variables.iter().for_each(|variable| leads_to_variable[variable.scope] = !scopes[variable.scope].is_inlined);
    for (index, scope) in scopes.iter().enumerate().skip(1).rev() {
        leads_to_variable[scope.parent] |= leads_to_variable[index];
        is_needed[index] &= is_copy(scope) || leads_to_variable[index];
    }

    let mut instances: Vec<UnitEntryId> = Vec::with_capacity(scopes.len());
    for (scope, is_needed) in scopes.iter().zip(is_needed) {
        let mut entry = instances.get(scope.parent).copied().unwrap_or(entries.unit.root());
        if is_needed && !scope.ranges.is_empty() {
            entry = instance(entries, scope.node, is_copy(scope).then_some(entry), scope.call.is_some())?;
            set_ranges(entries, entry, id, &scope.ranges);
            if let Some(call) = scope.call {
                let file = call.file.map(|file| entries.file(file)).transpose()?;
                entries.set(entry, dw::DW_AT_call_file, AttributeValue::FileIndex(file));
                entries.set(entry, dw::DW_AT_call_line, AttributeValue::Udata(call.line.into()));
                entries.set(entry, dw::DW_AT_call_column, AttributeValue::Udata(call.column.into()));
            }
        }
        instances.push(entry);
    }
    for variable in variables {
        let parent = is_copy(&scopes[variable.scope]).then_some(instances[variable.scope]);
        let entry = instance(entries, variable.node, parent, false)?;
        match variable.location {
            VariableLocation::Label(offset) => {
                entries.set(entry, dw::DW_AT_low_pc, AttributeValue::Address(address(id, offset)))
            }
            VariableLocation::Everywhere(place) => {
                entries.set(entry, dw::DW_AT_location, AttributeValue::Exprloc(place))
            }
            VariableLocation::List(places) if places.is_empty() => {}
            VariableLocation::List(places) => {
                let item = |(range, data): (Range<u32>, _)| Location::OffsetPair {
                    begin: range.start.into(),
                    end: range.end.into(),
                    data,
                };
                let list =
                    [Location::BaseAddress { address: address(id, 0) }].into_iter().chain(places.into_iter().map(item));
                let list = entries.unit.locations.add(LocationList(list.collect()));
                entries.set(entry, dw::DW_AT_location, AttributeValue::LocationListRef(list));
            }
        }
    }
    Ok(instances[0])
}

/// The entry for the code of `node`: its own, or a copy under `parent`.
fn instance(
    entries: &mut Entries<'_>,
    node: MetadataId,
    parent: Option<UnitEntryId>,
    is_call: bool,
) -> Result<UnitEntryId> {
    let original = entries.entry(Node::new(entries.module, node)?)?;
    entries.fill_all()?;
    let Some(parent) = parent else { return Ok(original) };
    let tag = entries.unit.get(original).tag();
    if tag == dw::DW_TAG_subprogram {
        entries.set(original, dw::DW_AT_inline, AttributeValue::Inline(dw::DW_INL_inlined));
    }
    let copy = entries.unit.add(parent, if is_call { dw::DW_TAG_inlined_subroutine } else { tag });
    entries.set(copy, dw::DW_AT_abstract_origin, AttributeValue::UnitRef(original));
    Ok(copy)
}

fn set_ranges(entries: &mut Entries<'_>, entry: UnitEntryId, function: SymbolTarget, ranges: &[Range<u32>]) {
    if let [only] = ranges {
        entries.set(entry, dw::DW_AT_low_pc, AttributeValue::Address(address(function, only.start)));
        return entries.set(entry, dw::DW_AT_high_pc, AttributeValue::Udata(only.len() as u64));
    }
    let pairs =
        ranges.iter().map(|range| write::Range::OffsetPair { begin: range.start.into(), end: range.end.into() });
    let list = [write::Range::BaseAddress { address: address(function, 0) }].into_iter().chain(pairs);
    let list = entries.unit.ranges.add(RangeList(list.collect()));
    entries.set(entry, dw::DW_AT_ranges, AttributeValue::RangeListRef(list));
}
