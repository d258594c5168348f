//! Turns debug metadata into the entries of one unit, each when something first refers to it.
//!
//! An entry is made empty, under the entry of its scope, and filled from a queue, so chains of types need no recursion.
//! A unit refers only to its own entries.

use gimli::write::{
    AttributeValue, Expression, FileId, FileInfo, LineProgram, LineString, StringTable, Unit, UnitEntryId,
};
use gimli::{DwAt, DwAte, DwTag, Encoding, LineEncoding, constants as dw};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_ir::debug::{Node, Tag};
use tinsmith_ir::{Metadata, MetadataId, Module, sign_extend};

use super::Result;
use super::expression::{self, Code};
use super::names::Names;
use super::reach::Reach;

/// The attribute that each of these flags stands for.
const FLAGS: [(&str, DwAt); 10] = [
    ("DIFlagFwdDecl", dw::DW_AT_declaration),
    ("DIFlagArtificial", dw::DW_AT_artificial),
    ("DIFlagPrototyped", dw::DW_AT_prototyped),
    ("DIFlagExplicit", dw::DW_AT_explicit),
    ("DIFlagNoReturn", dw::DW_AT_noreturn),
    ("DIFlagEnumClass", dw::DW_AT_enum_class),
    ("DIFlagVector", dw::DW_AT_GNU_vector),
    ("DIFlagExportSymbols", dw::DW_AT_export_symbols),
    ("DIFlagStaticMember", dw::DW_AT_declaration),
    ("DISPFlagMainSubprogram", dw::DW_AT_main_subprogram),
];

pub struct Entries<'a> {
    pub module: &'a Module,
    pub unit: Unit,
    strings: &'a mut StringTable,
    names: &'a Names,
    /// Present if types are pruned.
    pub reach: Option<Reach>,
    /// The structs that may turn out to be out of reach.
    postponed: Vec<(Node<'a>, UnitEntryId)>,
    made: FxHashMap<MetadataId, UnitEntryId>,
    files: FxHashMap<MetadataId, FileId>,
    last_file: Option<(MetadataId, FileId)>,
    unfilled: std::collections::VecDeque<(Node<'a>, UnitEntryId)>,
}

impl<'a> Entries<'a> {
    /// The unit for the `DICompileUnit` `node`, with no entries below its root.
    pub fn new(
        module: &'a Module,
        node: Node<'a>,
        encoding: Encoding,
        strings: &'a mut StringTable,
        names: &'a Names,
    ) -> Result<Self> {
        let file = node.child("file")?;
        let field = |name| file.and_then(|file| file.bytes(name));
        let lines = LineProgram::new(
            encoding,
            LineEncoding::default(),
            path(field("directory"), "."),
            None,
            path(field("filename"), "-"),
            None,
        );
        let (reach, postponed, made, files, unfilled) = Default::default();
        let mut this = Self {
            module,
            unit: Unit::new(encoding, lines),
            strings,
            names,
            reach,
            postponed,
            made,
            files,
            last_file: None,
            unfilled,
        };
        let root = this.unit.root();
        let texts = [
            (dw::DW_AT_producer, node.bytes("producer")),
            (dw::DW_AT_name, field("filename")),
            (dw::DW_AT_comp_dir, field("directory")),
        ];
        texts.into_iter().for_each(|(name, text)| this.set_text(root, name, text.unwrap_or_default()));
        if let Some(language) = names.of(node, "language") {
            this.set(root, dw::DW_AT_language, AttributeValue::Language(gimli::DwLang(language)));
        }
        this.made.insert(node.id, root);
        Ok(this)
    }

    pub fn set(&mut self, entry: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.unit.get_mut(entry).set(name, value);
    }

    fn set_text(&mut self, entry: UnitEntryId, name: DwAt, text: &[u8]) {
        if !text.is_empty() {
            let string = self.strings.add(until_nul(text));
            self.set(entry, name, AttributeValue::StringRef(string));
        }
    }

    /// Makes the attribute `name` of `entry` refer to the entry of `target`, if there is a target.
    fn refer(&mut self, entry: UnitEntryId, name: DwAt, target: Option<Node<'a>>) -> Result<()> {
        if let Some(target) = target {
            let is_root = self.reach.is_some()
                && matches!(
                    self.unit.get(entry).tag(),
                    dw::DW_TAG_variable | dw::DW_TAG_formal_parameter | dw::DW_TAG_subprogram
                );
            let is_in_type = || {
                self.unit
                    .get(entry)
                    .parent()
                    .is_some_and(|parent| self.unit.get(parent).tag() == dw::DW_TAG_subroutine_type)
            };
            if is_root
                && !is_in_type()
                && let Some(reach) = &mut self.reach
            {
                reach.add(target)?;
            }
            let target = self.entry(target)?;
            self.set(entry, name, AttributeValue::UnitRef(target));
        }
        Ok(())
    }

    /// The line table's number for the `DIFile` `id`.
    pub fn file(&mut self, id: MetadataId) -> Result<FileId> {
        if let Some((_, file)) = self.last_file.filter(|last| last.0 == id) {
            return Ok(file);
        } else if let Some(&file) = self.files.get(&id) {
            self.last_file = Some((id, file));
            return Ok(file);
        }
        let (node, lines) = (Node::new(self.module, id)?, &mut self.unit.line_program);
        let directory = lines.add_directory(path(node.bytes("directory"), "."));
        let file = lines.add_file(path(node.bytes("filename"), "-"), directory, None::<FileInfo>);
        Ok(*self.files.entry(id).or_insert(file))
    }

    /// The entry of `node`, which may stay empty until [`Self::fill_all`].
    pub fn entry(&mut self, node: Node<'a>) -> Result<UnitEntryId> {
        if let Some(&entry) = self.made.get(&node.id) {
            return Ok(entry);
        }
        let (mut chain, mut parent) = (SmallVec::<[_; 4]>::from_elem(node, 1), self.unit.root());
        while let Some(scope) = scope_of(chain[chain.len() - 1])? {
            if let Some(&entry) = self.made.get(&scope.id) {
                parent = entry;
                break;
            }
            super::check_nesting(chain.len())?;
            chain.push(scope);
        }
        Ok(chain.into_iter().rev().fold(parent, |parent, node| self.entry_under(parent, node)))
    }

    /// The entry of `node`, which goes under `parent` if it is new.
    fn entry_under(&mut self, parent: UnitEntryId, node: Node<'a>) -> UnitEntryId {
        let Some(tag) = self.tag(node) else { return parent };
        // These have no scope of their own, and may be in many lists.
        let is_shared = matches!(
            node.kind(),
            "DISubrange" | "DIEnumerator" | "DITemplateTypeParameter" | "DITemplateValueParameter"
        );
        if let Some(&entry) = self.made.get(&node.id).filter(|_| !is_shared) {
            return entry;
        }
        let entry = self.unit.add(parent, tag);
        self.made.extend((!is_shared).then_some((node.id, entry)));
        self.unfilled.push_back((node, entry));
        entry
    }

    /// The tag of `node`; none if it only stands for the scope around it.
    pub fn tag(&self, node: Node<'_>) -> Option<DwTag> {
        Some(match node.kind() {
            "DILexicalBlock" => dw::DW_TAG_lexical_block,
            "DILocalVariable" if node.number("arg") != 0 => dw::DW_TAG_formal_parameter,
            "DILocalVariable" | "DIGlobalVariable" => dw::DW_TAG_variable,
            _ if let Some(tag) = self.names.of(node, "tag").map(DwTag) => {
                if tag == dw::DW_TAG_variable {
                    dw::DW_TAG_member
                } else {
                    tag
                }
            }
            "DIDerivedType" | "DICompositeType" => dw::DW_TAG_unspecified_type,
            "DIBasicType" => dw::DW_TAG_base_type,
            "DISubroutineType" => dw::DW_TAG_subroutine_type,
            "DISubprogram" => dw::DW_TAG_subprogram,
            "DILabel" => dw::DW_TAG_label,
            "DINamespace" => dw::DW_TAG_namespace,
            "DIModule" => dw::DW_TAG_module,
            "DISubrange" => dw::DW_TAG_subrange_type,
            "DIEnumerator" => dw::DW_TAG_enumerator,
            "DITemplateTypeParameter" => dw::DW_TAG_template_type_parameter,
            "DITemplateValueParameter" => dw::DW_TAG_template_value_parameter,
            _ => return None,
        })
    }

    /// Fills every entry that has been made, and all that they lead to.
    pub fn fill_all(&mut self) -> Result<()> {
        while let Some((node, entry)) = self.unfilled.pop_front() {
            let is_function = node.kind() == "DISubprogram";
            match if is_function || node.kind() == "DIGlobalVariable" { node.child("declaration")? } else { None } {
                declaration @ Some(_) => self.refer(entry, dw::DW_AT_specification, declaration)?,
                None if node.kind() == "DILexicalBlock" => {}
                None if self.reach.as_ref().is_some_and(|reach| reach.excludes(node)) => {
                    self.postponed.push((node, entry))
                }
                None => self.fill(node, entry)?,
            }
            if !is_function {
                continue;
            }
            // Those in inner blocks come with their blocks, which may have no code.
            let retained = node.list("retainedNodes")?.into_iter().filter(|kept| kept.id_of("scope") == Some(node.id));
            let mut retained: Vec<_> = retained.filter(|kept| kept.kind() != "DILabel").collect();
            retained.sort_by_key(|kept| kept.number("arg").wrapping_sub(1));
            retained.into_iter().for_each(|kept| _ = self.entry_under(entry, kept));
        }
        Ok(())
    }

    /// Fills what is left, and returns the unit.
    pub fn finish(mut self) -> Result<Unit> {
        self.fill_all()?;
        self.unfilled.extend(std::mem::take(&mut self.postponed));
        self.fill_all()?;
        for (node, entry) in std::mem::take(&mut self.postponed) {
            self.set_text(entry, dw::DW_AT_name, node.bytes("name").unwrap_or_default());
            self.set(entry, dw::DW_AT_declaration, AttributeValue::FlagPresent);
        }
        Ok(self.unit)
    }

    fn fill(&mut self, node: Node<'a>, entry: UnitEntryId) -> Result<()> {
        let (tag, kind) = (self.unit.get(entry).tag(), node.kind());
        self.unit.get_mut(entry).reserve(node.raw.operands.len().min(6));
        for (field, value) in node.raw.names.iter().zip(&node.raw.operands) {
            let number = value.as_int().unwrap_or(0);
            let attribute = match (&**field, value) {
                ("name" | "linkageName", Metadata::String(text)) => {
                    self.set_text(
                        entry,
                        if **field == *"name" { dw::DW_AT_name } else { dw::DW_AT_linkage_name },
                        text,
                    );
                    continue;
                }
                ("file", &Metadata::Node(file)) => {
                    (dw::DW_AT_decl_file, AttributeValue::FileIndex(Some(self.file(file)?)))
                }
                ("line", _) => (dw::DW_AT_decl_line, AttributeValue::Udata(number)),
                ("align", _) if number != 0 => (dw::DW_AT_alignment, AttributeValue::Udata(number / 8)),
                ("encoding", _) => {
                    (dw::DW_AT_encoding, AttributeValue::Encoding(DwAte(self.names.of(node, field).unwrap_or(0) as u8)))
                }
                ("virtuality", _) => {
                    (dw::DW_AT_virtuality, AttributeValue::Data1(self.names.of(node, field).unwrap_or(0) as u8))
                }
                ("isLocal", _) if value.as_str() == Some("false") => (dw::DW_AT_external, AttributeValue::FlagPresent),
                ("isDefinition", _) if value.as_str() == Some("false") => {
                    (dw::DW_AT_declaration, AttributeValue::FlagPresent)
                }
                ("value", _) => match constant(value, node.text("isUnsigned") == "true") {
                    Some(constant) => (dw::DW_AT_const_value, constant),
                    None => continue,
                },
                ("count" | "lowerBound", Metadata::Number { negative: false, .. }) => (
                    if **field == *"count" { dw::DW_AT_count } else { dw::DW_AT_lower_bound },
                    AttributeValue::Udata(number),
                ),
                ("flags" | "spFlags", Metadata::Words(words)) => {
                    let named = FLAGS.iter().filter(|(flag, _)| words.contains(flag));
                    named.for_each(|&(_, name)| self.set(entry, name, AttributeValue::FlagPresent));
                    continue;
                }
                ("type", _) if kind == "DISubprogram" => continue,
                ("type" | "baseType" | "count" | "entity" | "vtableHolder", Metadata::Node(_)) => {
                    let name = match &**field {
                        "count" => dw::DW_AT_count,
                        "entity" => dw::DW_AT_import,
                        "vtableHolder" => dw::DW_AT_containing_type,
                        _ => dw::DW_AT_type,
                    };
                    self.refer(entry, name, node.follow(value)?)?;
                    continue;
                }
                _ => continue,
            };
            self.set(entry, attribute.0, attribute.1);
        }
        match tag {
            dw::DW_TAG_member | dw::DW_TAG_inheritance => self.place_member(node, entry),
            dw::DW_TAG_subroutine_type => self.add_signature(node, entry, true)?,
            dw::DW_TAG_subprogram => self.complete_function(node, entry)?,
            dw::DW_TAG_variant_part => return self.add_variants(node, entry),
            dw::DW_TAG_ptr_to_member_type => self.refer(entry, dw::DW_AT_containing_type, node.child("extraData")?)?,
            dw::DW_TAG_base_type
            | dw::DW_TAG_structure_type
            | dw::DW_TAG_class_type
            | dw::DW_TAG_union_type
            | dw::DW_TAG_enumeration_type
                if !node.has_flag("DIFlagFwdDecl") =>
            {
                self.set(entry, dw::DW_AT_byte_size, AttributeValue::Udata(node.number("size").div_ceil(8)));
            }
            _ => {}
        }
        if matches!(kind, "DICompositeType" | "DISubprogram") {
            for child in node.list("templateParams")?.into_iter().chain(node.list("elements")?) {
                self.entry_under(entry, child);
            }
        }
        Ok(())
    }

    fn place_member(&mut self, node: Node<'a>, entry: UnitEntryId) {
        let offset = node.number("offset");
        if node.has_flag("DIFlagBitField") {
            self.set(entry, dw::DW_AT_bit_size, AttributeValue::Udata(node.number("size")));
            self.set(entry, dw::DW_AT_data_bit_offset, AttributeValue::Udata(offset));
        } else if node.has_flag("DIFlagVirtual") {
            // The offset of a virtual base is in the table of virtual functions, this many bytes before its start.
            let mut place = Expression::new();
            [dw::DW_OP_dup, dw::DW_OP_deref].into_iter().for_each(|op| place.op(op));
            place.op_constu(offset);
            [dw::DW_OP_minus, dw::DW_OP_deref, dw::DW_OP_plus].into_iter().for_each(|op| place.op(op));
            self.set(entry, dw::DW_AT_data_member_location, AttributeValue::Exprloc(place));
            self.set(entry, dw::DW_AT_virtuality, AttributeValue::Virtuality(dw::DW_VIRTUALITY_virtual));
        } else if !node.has_flag("DIFlagStaticMember") {
            self.set(entry, dw::DW_AT_data_member_location, AttributeValue::Udata(offset / 8));
        }
    }

    fn complete_function(&mut self, node: Node<'a>, entry: UnitEntryId) -> Result<()> {
        let is_declaration = !node.has_flag("DISPFlagDefinition");
        let flags =
            [(is_declaration, dw::DW_AT_declaration), (!node.has_flag("DISPFlagLocalToUnit"), dw::DW_AT_external)];
        flags
            .into_iter()
            .filter(|flag| flag.0)
            .for_each(|(_, name)| self.set(entry, name, AttributeValue::FlagPresent));
        node.child("type")?.map_or(Ok(()), |signature| self.add_signature(signature, entry, is_declaration))
    }

    /// Gives `entry` the result of `signature`, and its parameters if no variables will stand for them.
    fn add_signature(&mut self, signature: Node<'a>, entry: UnitEntryId, with_parameters: bool) -> Result<()> {
        let mut types = signature.list_with_gaps("types")?.into_iter();
        self.refer(entry, dw::DW_AT_type, types.next().flatten())?;
        for ty in types.filter(|_| with_parameters) {
            let parameter =
                self.unit.add(entry, ty.map_or(dw::DW_TAG_unspecified_parameters, |_| dw::DW_TAG_formal_parameter));
            self.refer(parameter, dw::DW_AT_type, ty)?;
            if ty.is_some_and(|ty| ty.has_flag("DIFlagArtificial")) {
                self.set(parameter, dw::DW_AT_artificial, AttributeValue::FlagPresent);
            }
        }
        Ok(())
    }

    fn add_variants(&mut self, node: Node<'a>, entry: UnitEntryId) -> Result<()> {
        let mut is_unsigned = true;
        if let Some(discriminator) = node.child("discriminator")? {
            let member = self.entry_under(entry, discriminator);
            self.set(entry, dw::DW_AT_discr, AttributeValue::UnitRef(member));
            is_unsigned = !discriminator.skip(|tag| tag == Tag::Member || tag.is_alias())?.is_some_and(Node::is_signed);
        }
        for member in node.list("elements")? {
            let variant = self.unit.add(entry, dw::DW_TAG_variant);
            if let Some(value) = member.raw.field("extraData").and_then(|value| constant(value, is_unsigned)) {
                self.set(variant, dw::DW_AT_discr_value, value);
            }
            self.entry_under(variant, member);
        }
        Ok(())
    }

    /// Says that the `DIGlobalVariableExpression` `node` is at `address`, or without one that it is a constant.
    pub fn add_global(
        &mut self,
        node: Node<'a>,
        address: Option<gimli::write::Address>,
        is_per_thread: bool,
    ) -> Result<()> {
        let Some(variable) = node.child("var")? else { return Ok(()) };
        let entry = self.entry(variable)?;
        let operations = node.raw.field("expr").map_or(&[][..], |expr| expression::operations(self.module, expr));
        let mut code = Code::default();
        let is_whole = expression::fragment(operations).is_none();
        if self.unit.get(entry).get(dw::DW_AT_location).is_some()
            || !is_whole
            || (address.is_none() && operations.is_empty())
        {
            return Ok(());
        }
        if code.compute(operations, 8 * u64::from(self.unit.address_size()), |_, _| None).is_some() {
            let mut place = Expression::new();
            address.into_iter().for_each(|address| place.op_addr(address));
            if is_per_thread {
                // Older debuggers know only this name for `DW_OP_form_tls_address`.
                place.op(dw::DW_OP_GNU_push_tls_address);
            }
            code.0.into_iter().for_each(|byte| place.op(gimli::DwOp(byte)));
            self.set(entry, dw::DW_AT_location, AttributeValue::Exprloc(place));
        }
        Ok(())
    }
}

/// The node whose entry holds that of `node`.
fn scope_of(node: Node<'_>) -> Result<Option<Node<'_>>> {
    // The definition of a method lies outside its class, and refers to the declaration inside.
    if node.kind() == "DISubprogram" && node.id_of("declaration").is_some() { Ok(None) } else { node.child("scope") }
}

fn constant(value: &Metadata, is_unsigned: bool) -> Option<AttributeValue> {
    let bits = value
        .as_int()
        .or_else(|| if let Metadata::Constant(wide) = value { wide.as_words()?.first().copied() } else { None })?;
    Some(match value {
        _ if is_unsigned => AttributeValue::Udata(bits),
        Metadata::Constant(constant) => AttributeValue::Sdata(sign_extend(bits, constant.ty.int_bits()?.min(64))),
        _ => AttributeValue::Sdata(bits as i64),
    })
}

fn until_nul(text: &[u8]) -> &[u8] {
    text.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// A path in the line table, where none may be empty.
fn path(text: Option<&[u8]>, fallback: &str) -> LineString {
    LineString::String(text.map(until_nul).filter(|text| !text.is_empty()).unwrap_or(fallback.as_bytes()).to_vec())
}
