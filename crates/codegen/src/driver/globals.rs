//! Places functions, variables, aliases and constructor lists in the object.

use std::any::Any;

use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;
use tinsmith_ir::{
    Align, ComdatSelection, Constant, ConstantKind, Diagnostic, GlobalId, GlobalKind, Linkage, Metadata, Module,
    Variable,
};
use tinsmith_mc::{Binding, Definition, Fragment, Label, Object, SectionId, SectionSpec, SymbolId, SymbolKind, elf};
use tinsmith_mir::SymbolTarget;
use tinsmith_mir::outline::Position;
use tinsmith_pass::Run;

use super::clusters::Clusters;
use super::constants::{DataWriter, Sum};
use super::emission::Code;
use super::notes;
use super::sections::Contents;
use super::symbols::{self, SymbolTable, Symbols};
use crate::{Advice, DataField, PlacedFunction, Placement, Review, SizeReport, TargetMachine};

/// The priority of a constructor that states none.
const DEFAULT_PRIORITY: u64 = 65535;

pub(super) type Outcome = Result<(), Box<dyn std::error::Error>>;

pub(super) struct ObjectBuilder<'a> {
    machine: &'a TargetMachine,
    module: &'a Module,
    clusters: &'a Clusters,
    object: Object,
    table: SymbolTable,
    /// The members of `llvm.used`, which the linker must keep.
    retained: EntitySet<GlobalId>,
    functions: Vec<PlacedFunction>,
    /// Where each outlined function is, with its records.
    /// Each with the number of functions before it.
    outlined: Vec<(usize, Placement, Box<dyn Any + Send>)>,
    /// The sections that have had a variable.
    started: FxHashSet<SectionId>,
}

impl<'a> ObjectBuilder<'a> {
    /// Up to this alignment, the variables of a writable section lie alike whatever assembly has put before them.
    pub const STEADY_ALIGN: u64 = 8;

    pub fn new(
        machine: &'a TargetMachine,
        module: &'a Module,
        clusters: &'a Clusters,
        mut object: Object,
    ) -> Result<Self, Diagnostic> {
        // `llvm-as` names a module that has no source after its own input, which must not set bitcode apart from text.
        let source = module.source_filename.as_ref().filter(|path| !path.ends_with(".ll") && *path != "<stdin>");
        object.source_file = source.and_then(|path| path.rsplit('/').next()).map(String::from);
        let table = symbols::declare(module, &mut object)?;
        let listed = |name| {
            let members = module.find(name).map_or(&[][..], |list| list_members(module, list));
            members.iter().filter_map(|member| member.as_address(&module.types)?.0)
        };
        let mut retained = EntitySet::new();
        retained.extend(listed("llvm.used"));
        // A hidden declaration is listed to make the linker bring in its definition, such as a profiling runtime.
        let is_wanted =
            |&id: &GlobalId| module[id].is_declaration() && module[id].visibility == tinsmith_ir::Visibility::Hidden;
        for symbol in listed("llvm.compiler.used").filter(is_wanted).filter_map(|id| table[id].expand()) {
            object.symbol_mut(symbol).is_exported = true;
        }
        Ok(Self {
            machine,
            module,
            clusters,
            object,
            table,
            retained,
            functions: Vec::new(),
            outlined: Vec::new(),
            started: FxHashSet::default(),
        })
    }

    pub fn symbols(&self) -> Symbols<'_> {
        Symbols { object: &self.object, table: &self.table }
    }

    pub fn add_assembly(&mut self, code: Fragment) -> Result<(), Diagnostic> {
        let text = self.object.section(SectionSpec::conventional(".text"));
        self.object
            .append(text, code)
            .map(drop)
            .map_err(|error| Diagnostic::new(format!("in module-level assembly: {error}"), None))
    }

    pub fn add_function(&mut self, id: GlobalId, code: Code) -> Result<(), Diagnostic> {
        self.place_function(id, code).map_err(|error| self.error(id, &*error))
    }

    /// Makes the function `id` another name for `original`, which has been added.
    pub fn add_duplicate(&mut self, id: GlobalId, original: GlobalId) -> Result<(), Diagnostic> {
        let (symbol, original) = (self.symbol(id), self.symbol(original));
        self.object.symbol_mut(symbol).size = self.object.symbol(original).size;
        self.object.define(symbol, Definition::Alias(original, 0)).map_err(|error| self.error(id, &error))
    }

    /// Adds outlined code that is entered at the offsets `entries`. The code after it will have the alignment `next_align`.
    pub fn add_outlined(
        &mut self,
        number: u32,
        position: Position<GlobalId>,
        code: Code,
        entries: &[u32],
        next_align: u64,
    ) -> Result<(), Diagnostic> {
        self.place_outlined(number, position, code, entries, next_align)
            .map_err(|error| Diagnostic::new(error.to_string(), None))
    }

    fn place_outlined(
        &mut self,
        number: u32,
        position: Position<GlobalId>,
        Code { emitted: function, section_flags, .. }: Code,
        entries: &[u32],
        next_align: u64,
    ) -> Outcome {
        let (name, is_unique) = (symbols::outlined_name(number, 0), self.machine.options().function_sections);
        let section = match position.neighbour() {
            Some(neighbour) => self.section_of(neighbour, Contents::Code(section_flags), is_unique)?,
            None => self.object.section(Contents::Code(section_flags).section(is_unique.then_some(&name))),
        };
        if let Position::Before(callee) = position {
            let align = next_align.max(function.code.align).max(self.module[callee].align.map_or(1, Align::bytes));
            let padding = self.padding(function.code.size(), align);
            self.object.append(section, padding)?;
        }
        let start = self.object.intern(name.into());
        for (entry, &offset) in (0..).zip(entries) {
            let id = self.object.intern(symbols::outlined_name(number, entry).into());
            let symbol = self.object.symbol_mut(id);
            (symbol.binding, symbol.kind, symbol.address_tag) =
                (Binding::Local, SymbolKind::Function, function.address_tag);
            if id != start {
                self.object.define(id, Definition::Alias(start, offset.into()))?;
            }
        }
        let offset = self.object.append_named(start, section, function.code)?;
        self.outlined.push((self.functions.len(), Placement { section, offset }, function.records));
        Ok(())
    }

    /// Adds the variable `id`, and returns its section, offset and alignment if a linker keeps that section whole.
    pub fn try_variable(&mut self, id: GlobalId) -> Option<(SectionId, u64, u64)> {
        self.add_variable(id, self.module[id].as_variable()?).ok()?;
        let Definition::At(section, offset) = self.object.symbol(self.symbol(id)).definition else { return None };
        let is_whole = self.object.section_spec(section).flags.0 & (elf::SHF_MERGE.0 | elf::SHF_TLS.0) == 0;
        is_whole.then(|| (section, offset, self.alignment(id).bytes()))
    }

    pub fn is_writable(&self, section: SectionId) -> bool {
        self.object.section_spec(section).flags.contains(elf::SHF_WRITE)
    }

    /// LLVM's optimiser counts on a large variable that states no alignment having 16 bytes.
    fn alignment(&self, id: GlobalId) -> Align {
        let (global, types) = (&self.module[id], &self.module.types);
        let least = if types.size_in_bits(global.value_type) > 128 { Align::from_log2(4) } else { Align::ONE };
        global.align.unwrap_or_else(|| types.preferred_align(global.value_type).max(least))
    }

    /// Adds the variables and aliases.
    pub fn add_data(&mut self) -> Result<(), Diagnostic> {
        // A variable that is kept with another global needs to know that one's section.
        let (followers, others): (Vec<_>, Vec<_>) =
            self.clusters.in_order(self.module).partition(|&id| self.associate(id).is_some());
        for id in others.into_iter().chain(followers) {
            let global = &self.module[id];
            let outcome = match (&global.kind, global.name.as_str()) {
                (GlobalKind::Function(_), _) | (_, "llvm.used" | "llvm.compiler.used") => Ok(()),
                _ if global.section.as_deref() == Some("llvm.metadata") => Ok(()),
                (_, "llvm.global_ctors") => self.add_constructors(id, ".init_array", elf::SHT_INIT_ARRAY),
                (_, "llvm.global_dtors") => self.add_constructors(id, ".fini_array", elf::SHT_FINI_ARRAY),
                _ if global.linkage == Linkage::Appending => Err("unknown variable with appending linkage".into()),
                (GlobalKind::Variable(variable), _) => self.add_variable(id, variable),
                (GlobalKind::Alias(target) | GlobalKind::IFunc(target), _) => self.add_alias(id, target),
            };
            outcome.map_err(|error| self.error(id, &*error))?;
        }
        Ok(())
    }

    /// Lets the target judge the code and the data.
    pub fn check(
        &self,
        run: &Run,
        sizes: Option<&mut SizeReport>,
        takes_advice: bool,
    ) -> Result<Option<Advice>, Diagnostic> {
        let (object, module, functions) = (&self.object, self.module, &self.functions);
        self.machine.target().check_object(Review { object, module, functions, run, sizes, takes_advice })
    }

    /// Adds the tables that describe the functions and the file.
    pub fn finish(mut self) -> Result<Object, Diagnostic> {
        // An unwinder searches its index by address, so everything is described in the order in which it lies.
        let (target, count) = (self.machine.target(), self.functions.len());
        let mut functions = std::mem::take(&mut self.functions).into_iter();
        for (position, place, records) in std::mem::take(&mut self.outlined) {
            let earlier = position - (count - functions.len());
            target.describe_functions(&mut self.object, self.module, functions.by_ref().take(earlier).collect())?;
            target
                .describe_function(&mut self.object, place, records)
                .map_err(|error| Diagnostic::new(error.to_string(), None))?;
        }
        target.describe_functions(&mut self.object, self.module, functions.collect())?;
        self.describe_file().map_err(|error| Diagnostic::new(error.to_string(), None))?;
        Ok(self.object)
    }

    fn error(&self, id: GlobalId, error: &dyn std::error::Error) -> Diagnostic {
        self.module.error_in(id, None, format!("in '{}': {error}", self.module[id].name))
    }

    fn symbol(&self, id: GlobalId) -> SymbolId {
        self.table[id].expect("every global is declared")
    }

    /// The object that `!associated` says to keep or drop `id` with, if that has a section in this module.
    fn associate(&self, id: GlobalId) -> Option<GlobalId> {
        let [Metadata::Constant(other)] = self.module.attached_to_global(id, "associated")? else { return None };
        let named = |constant: &Constant| constant.as_address(&self.module.types)?.0;
        let aliasee =
            |&id: &GlobalId| if let GlobalKind::Alias(target) = &self.module[id].kind { named(target) } else { None };
        let object = std::iter::successors(named(other), aliasee).take(self.module.global_count()).last()?;
        (self.module[object].is_emitted() && self.module[object].linkage != Linkage::Common).then_some(object)
    }

    fn data_writer(&self) -> DataWriter<'_> {
        DataWriter { types: &self.module.types, target: self.machine.target(), symbols: self.symbols() }
    }

    /// The data that must end where the function `id` starts, padded in front to a multiple of `align`.
    fn prefix(&self, id: GlobalId, align: u64) -> Result<Option<Fragment>, Box<dyn std::error::Error>> {
        let signature = self.module.attached_to_global(id, "func_sanitize").unwrap_or_default().iter();
        let signature =
            signature.filter_map(|part| if let Metadata::Constant(part) = part { Some(part) } else { None });
        let mut data = Fragment::new(1, Vec::new());
        for part in self.module.function(id).prefix.iter().chain(signature) {
            let mut part = self.data_writer().lower(part, 1)?;
            part.bytes.resize(part.size() as usize, 0);
            data.splice(part);
        }
        if data.size() == 0 {
            return Ok(None);
        }
        let mut padded = self.padding(data.size(), align);
        padded.labels.extend(self.data_mapping().filter(|_| padded.size() == 0));
        padded.splice(data);
        Ok(Some(padded))
    }

    /// What must go before `size` bytes, so that they end at a multiple of `align`.
    fn padding(&self, size: u64, align: u64) -> Fragment {
        let mut padding = Fragment::new(align, vec![0; (size.next_multiple_of(align) - size) as usize]);
        padding.labels.extend(self.data_mapping().filter(|_| padding.size() > 0));
        padding
    }

    /// The label that says that a fragment among code starts with data.
    fn data_mapping(&self) -> Option<(u32, Label)> {
        Some((0, Label::Mapping(self.machine.target().dialect(None)?.syntax().data_mapping?)))
    }

    fn place_function(&mut self, id: GlobalId, code: Code) -> Outcome {
        let (Code { emitted: mut function, section_flags, frame_size }, options) = (code, self.machine.options());
        function.code.align = function.code.align.max(self.module[id].align.map_or(1, |align| align.bytes()));
        let section = self.section_of(id, Contents::Code(section_flags), options.function_sections)?;
        if let Some(prefix) = self.prefix(id, function.code.align)? {
            self.object.append(section, prefix)?;
        }
        let recorded = frame_size
            .filter(|_| options.stack_size_section)
            .map(|size| (function.code.label_start(format!(".Lsized{}", id.as_u32())), size));
        let offset = self.object.append_named(self.symbol(id), section, function.code)?;
        self.object.symbol_mut(self.symbol(id)).address_tag = function.address_tag;
        self.functions.push(PlacedFunction { id, placement: Placement { section, offset }, records: function.records });
        recorded.map_or(Ok(()), |(start, size)| {
            notes::add_stack_size(&mut self.object, self.machine.target(), section, start, size)
        })
    }

    fn add_variable(&mut self, id: GlobalId, variable: &Variable) -> Outcome {
        let (global, options) = (&self.module[id], self.machine.options());
        let Some(initializer) = &variable.initializer else { return Ok(()) };
        let align = self.alignment(id);
        let mut data = self.data_writer().lower(initializer, align.bytes())?;
        let symbol = self.symbol(id);
        if global.linkage == Linkage::Common && global.thread_local.is_none() && !global.is_placed() {
            self.object.symbol_mut(symbol).size = data.size().max(1);
            return Ok(self.object.define(symbol, Definition::Common(data.align))?);
        }
        let contents = match Contents::of(self.module, global, variable, &data, options.relocation_model) {
            Contents::Strings(..) | Contents::Literals(_) if self.retained.contains(id) => Contents::ReadOnly,
            Contents::Zeros if !options.zeros_in_bss => Contents::Data,
            Contents::ThreadZeros if !options.zeros_in_bss => Contents::ThreadData,
            contents => contents,
        };
        let section =
            self.section_of(self.clusters.leaders[id].expand().unwrap_or(id), contents, options.data_sections)?;
        if self.started.insert(section) && self.is_writable(section) && self.object.size(section) > 0 {
            data.align = data.align.max(Self::STEADY_ALIGN);
        }
        self.object.append_named(symbol, section, data)?;
        Ok(())
    }

    fn add_alias(&mut self, id: GlobalId, target: &Constant) -> Outcome {
        let (types, symbol) = (&self.module.types, self.symbol(id));
        let definition = match Sum::of(types, target) {
            Some(Sum { plus: Some(SymbolTarget::Global(base)), minus: None, offset }) => {
                let base = self.symbol(base);
                // A linker tells the instruction set of code from the symbol's type.
                if self.object.symbol(base).kind == SymbolKind::Function
                    && self.object.symbol(symbol).kind == SymbolKind::Object
                {
                    self.object.symbol_mut(symbol).kind = SymbolKind::Function;
                }
                let ty = self.module[id].value_type;
                let size = if types.is_sized(ty) { types.alloc_size(ty) } else { self.object.symbol(base).size };
                self.object.symbol_mut(symbol).size = size;
                Definition::Alias(base, offset)
            }
            Some(Sum { plus: None, minus: None, offset }) => Definition::Absolute(offset),
            _ => return Err("an alias must be a global plus an offset".into()),
        };
        Ok(self.object.define(symbol, definition)?)
    }

    fn add_constructors(&mut self, list: GlobalId, family: &'static str, kind: elf::SectionType) -> Outcome {
        let types = &self.module.types;
        let relocation = self.machine.target().data_relocation(DataField::Constructor);
        for entry in list_members(self.module, list) {
            let field = |index| entry.member(types, index);
            let global = |index| field(index)?.as_address(types)?.0;
            let Some(function) = global(1) else { break };
            // The constructor of a variable that another object defines is that object's to run.
            let key = global(2);
            if key.is_some_and(|key| !self.module[key].is_emitted()) {
                continue;
            }
            let flags = elf::SHF_ALLOC | elf::SHF_WRITE;
            let mut spec = match field(0).and_then(|priority| priority.as_int()) {
                Some(priority @ ..DEFAULT_PRIORITY) => SectionSpec::new(format!("{family}.{priority}"), kind, flags),
                _ => SectionSpec::new(family, kind, flags),
            };
            key.into_iter().try_for_each(|key| self.join_group(&mut spec, key))?;
            let relocation = relocation.ok_or("the target has no constructors")?;
            let mut data = Fragment::new(relocation.size.into(), Vec::new());
            data.push_address(relocation, self.symbols().get(SymbolTarget::Global(function)), 0);
            let section = self.object.section(spec);
            self.object.append(section, data)?;
        }
        Ok(())
    }

    /// Records the producers, says that the stack need not be executable, and lets the target add its part.
    fn describe_file(&mut self) -> Outcome {
        if self.machine.target().has_linker_notes() {
            notes::add_for_linker(&mut self.object, self.module)?;
        }
        Ok(self.machine.target().describe_module(&mut self.object, self.module)?)
    }

    fn section_of(&mut self, id: GlobalId, contents: Contents, is_unique: bool) -> Result<SectionId, &'static str> {
        let global = &self.module[id];
        let is_retained = self.retained.contains(id);
        let associate = self.associate(id);
        let is_unique = is_unique || is_retained || global.comdat.is_some() || associate.is_some();
        let options = self.machine.options();
        let apart = |spec| SectionSpec { unique: Some(id.as_u32()), ..spec };
        let is_merged = matches!(contents, Contents::Strings(..) | Contents::Literals(_));
        let mut spec = match contents.requested_name(global) {
            Some(name) if name.contains('\0') => return Err("a section's name cannot hold a NUL character"),
            Some(name) if options.separate_named_sections => apart(contents.named_section(name)),
            Some(name) => contents.named_section(name),
            None => {
                let is_named = is_unique && options.unique_section_names;
                let symbol = is_named.then(|| &*self.object.symbol(self.symbol(id)).name);
                let spec = match self.section_prefix(id) {
                    Some(prefix) => contents.section(Some(&[prefix, symbol.unwrap_or("")].join("."))),
                    None => contents.section(symbol),
                };
                if is_unique && !is_merged && !is_named { apart(spec) } else { spec }
            }
        };
        if is_retained {
            spec.flags |= elf::SHF_GNU_RETAIN;
        }
        if self.module.attached_to_global(id, "exclude").is_some() {
            spec.flags = elf::SHF_EXCLUDE;
        }
        if let Some(other) = associate {
            let Definition::At(section, _) = self.object.symbol(self.symbol(other)).definition else {
                return Err("unsupported '!associated' with a later function, or a later variable that has one too");
            };
            spec.linked_to = Some(section);
        }
        self.join_group(&mut spec, id)?;
        Ok(self.object.section(spec))
    }

    fn section_prefix(&self, id: GlobalId) -> Option<&str> {
        let options = self.machine.options();
        let is_wanted =
            options.sections_by_heat && options.opt_level > 0 && self.machine.target().allows_sections_by_heat();
        self.module.section_prefix(id).filter(|prefix| is_wanted && !prefix.contains('\0'))
    }

    /// Puts `spec` in the section group that `id` belongs to, if there is one.
    fn join_group(&mut self, spec: &mut SectionSpec, id: GlobalId) -> Result<(), &'static str> {
        let Some(comdat) = self.module[id].comdat.map(|comdat| &self.module.comdats[comdat]) else { return Ok(()) };
        if !matches!(comdat.selection, ComdatSelection::Any | ComdatSelection::NoDeduplicate)
            || comdat.name.contains('\0')
        {
            return Err("ELF has only comdats of the kinds 'any' and 'nodeduplicate', named without NUL");
        }
        let is_new = self.object.find_symbol(&comdat.name).is_none();
        let signature = self.object.intern(comdat.name.clone().into());
        if is_new {
            self.object.symbol_mut(signature).binding = Binding::Local;
        }
        (spec.group, spec.is_plain_group) = (Some(signature), comdat.selection == ComdatSelection::NoDeduplicate);
        Ok(())
    }
}

/// The elements of a special array such as `llvm.used`.
fn list_members(module: &Module, list: GlobalId) -> &[Constant] {
    match module[list].as_variable().and_then(|variable| variable.initializer.as_ref()) {
        Some(Constant { kind: ConstantKind::Aggregate(members), .. }) => members,
        _ => &[],
    }
}
