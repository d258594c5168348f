//! The fields of each kind of debug node, and their spellings, which are those of the text syntax.

use tinsmith_ir::{Field, Metadata};

/// How a field of a record is encoded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Number,
    /// One more than the number, so that 0 is none.
    OptionalNumber,
    Bool,
    /// One more than the number of a node or string, so that 0 is none.
    Reference,
    /// A reference to what may be a constant, which the text writes as a bare number.
    Bound,
    /// A number, or a bound if this bit of the record's first field is set.
    Size(u64),
    Tag,
    Encoding,
    Language,
    Convention,
    Flags,
    SubprogramFlags,
    /// An index into these words.
    Choice(&'static [&'static str]),
}

/// A field of a record; none if it is not read.
pub type Slot = Option<(Field, Form, Presence)>;

/// What becomes of a field that is 0.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    IfSet,
    Always,
}

const UNUSED: Slot = None;

const fn if_set(name: Field, form: Form) -> Slot {
    Some((name, form, Presence::IfSet))
}

const fn always(name: Field, form: Form) -> Slot {
    Some((name, form, Presence::Always))
}

/// The kind of the node with this record code, and its fields after the first.
#[rustfmt::skip]
pub fn layout(code: u64) -> Option<(&'static str, &'static [Slot])> {
    use Field::*;
    use Form::{Bool, Bound, Choice, Number as N, Reference as R};
    const MACRO_KINDS: Form = Choice(&["", "DW_MACINFO_define", "DW_MACINFO_undef", "DW_MACINFO_start_file", "DW_MACINFO_end_file"]);
    Some(match code {
        13 => ("DISubrange", const { &[
            if_set(Count, Bound), if_set(LowerBound, Bound), if_set(UpperBound, Bound), if_set(Stride, Bound),
        ] }),
        15 => ("DIBasicType", const { &[
            if_set(Tag, Form::Tag), if_set(Name, R), if_set(Size, Form::Size(2)), if_set(Align, N),
            if_set(Encoding, Form::Encoding), if_set(Flags, Form::Flags),
        ] }),
        16 => ("DIFile", const { &[
            always(Filename, R), always(Directory, R),
            if_set(ChecksumKind, Choice(&["", "CSK_MD5", "CSK_SHA1", "CSK_SHA256"])), if_set(Checksum, R),
            if_set(Source, R),
        ] }),
        17 => ("DIDerivedType", const { &[
            if_set(Tag, Form::Tag), if_set(Name, R), if_set(File, R), if_set(Line, N), if_set(Scope, R),
            always(BaseType, R), if_set(Size, Form::Size(2)), if_set(Align, N), if_set(Offset, Form::Size(2)),
            if_set(Flags, Form::Flags), if_set(ExtraData, R), if_set(DwarfAddressSpace, Form::OptionalNumber),
            if_set(Annotations, R),
        ] }),
        18 => ("DICompositeType", const { &[
            if_set(Tag, Form::Tag), if_set(Name, R), if_set(File, R), if_set(Line, N), if_set(Scope, R),
            if_set(BaseType, R), if_set(Size, Form::Size(4)), if_set(Align, N), if_set(Offset, Form::Size(4)),
            if_set(Flags, Form::Flags), if_set(Elements, R), if_set(RuntimeLang, Form::Language), if_set(VtableHolder, R),
            if_set(TemplateParams, R), if_set(Identifier, R), if_set(Discriminator, R), if_set(DataLocation, R),
            if_set(Associated, R), if_set(Allocated, R), if_set(Rank, Bound), if_set(Annotations, R),
        ] }),
        19 => ("DISubroutineType", const { &[if_set(Flags, Form::Flags), always(Types, R), if_set(Cc, Form::Convention)] }),
        20 => ("DICompileUnit", const { &[
            if_set(Language, Form::Language), if_set(File, R), if_set(Producer, R), always(IsOptimized, Bool),
            if_set(Flags, R), always(RuntimeVersion, N), if_set(SplitDebugFilename, R),
            always(EmissionKind, Choice(&["NoDebug", "FullDebug", "LineTablesOnly", "DebugDirectivesOnly"])),
            if_set(Enums, R), if_set(RetainedTypes, R), UNUSED, if_set(Globals, R), if_set(Imports, R), if_set(DwoId, N),
            if_set(Macros, R), always(SplitDebugInlining, Bool), if_set(DebugInfoForProfiling, Bool),
            if_set(NameTableKind, Choice(&["Default", "GNU", "None", "Apple"])), if_set(RangesBaseAddress, Bool),
            if_set(Sysroot, R), if_set(Sdk, R),
        ] }),
        21 => ("DISubprogram", const { &[
            always(Scope, R), if_set(Name, R), if_set(LinkageName, R), if_set(File, R), if_set(Line, N), if_set(Type, R),
            if_set(ScopeLine, N), if_set(ContainingType, R), always(SpFlags, Form::SubprogramFlags),
            if_set(VirtualIndex, N), if_set(Flags, Form::Flags), if_set(Unit, R), if_set(TemplateParams, R),
            if_set(Declaration, R), if_set(RetainedNodes, R), UNUSED, if_set(ThrownTypes, R), if_set(Annotations, R),
            if_set(TargetFuncName, R),
        ] }),
        22 => ("DILexicalBlock", const { &[if_set(Scope, R), if_set(File, R), if_set(Line, N), if_set(Column, N)] }),
        23 => ("DILexicalBlockFile", const { &[if_set(Scope, R), if_set(File, R), always(Discriminator, N)] }),
        24 => ("DINamespace", const { &[always(Scope, R), if_set(Name, R)] }),
        25 => ("DITemplateTypeParameter", const { &[if_set(Name, R), always(Type, R), if_set(Defaulted, Bool)] }),
        26 => ("DITemplateValueParameter", const { &[
            if_set(Tag, Form::Tag), if_set(Name, R), if_set(Type, R), if_set(Defaulted, Bool), always(Value, R),
        ] }),
        27 => ("DIGlobalVariable", const { &[
            always(Scope, R), if_set(Name, R), if_set(LinkageName, R), if_set(File, R), if_set(Line, N), if_set(Type, R),
            always(IsLocal, Bool), always(IsDefinition, Bool), if_set(Declaration, R), if_set(TemplateParams, R),
            if_set(Align, N), if_set(Annotations, R),
        ] }),
        28 => ("DILocalVariable", const { &[
            if_set(Scope, R), if_set(Name, R), if_set(File, R), if_set(Line, N), if_set(Type, R), if_set(Arg, N),
            if_set(Flags, Form::Flags), if_set(Align, N), if_set(Annotations, R),
        ] }),
        31 => ("DIImportedEntity", const { &[
            if_set(Tag, Form::Tag), always(Scope, R), if_set(Entity, R), if_set(Line, N), if_set(Name, R), if_set(File, R),
            if_set(Elements, R),
        ] }),
        32 => ("DIModule", const { &[
            if_set(File, R), always(Scope, R), always(Name, R), if_set(ConfigMacros, R), if_set(IncludePath, R),
            if_set(ApiNotes, R), if_set(Line, N), if_set(IsDecl, Bool),
        ] }),
        33 => ("DIMacro", const { &[if_set(Type, MACRO_KINDS), if_set(Line, N), always(Name, R), if_set(Value, R)] }),
        34 => ("DIMacroFile", const { &[UNUSED, if_set(Line, N), always(File, R), if_set(Nodes, R)] }),
        37 => ("DIGlobalVariableExpression", const { &[if_set(Var, R), if_set(Expr, R)] }),
        40 => ("DILabel", const { &[
            if_set(Scope, R), always(Name, R), always(File, R), always(Line, N), if_set(Column, N),
        ] }),
        41 => ("DIStringType", const { &[
            if_set(Tag, Form::Tag), if_set(Name, R), if_set(StringLength, R), if_set(StringLengthExpression, R),
            if_set(StringLocationExpression, R), if_set(Size, Form::Size(2)), if_set(Align, N),
            if_set(Encoding, Form::Encoding),
        ] }),
        44 => ("DICommonBlock", const { &[
            always(Scope, R), if_set(Declaration, R), if_set(Name, R), if_set(File, R), if_set(Line, N),
        ] }),
        45 => ("DIGenericSubrange", const { &[
            if_set(Count, R), if_set(LowerBound, R), if_set(UpperBound, R), if_set(Stride, R),
        ] }),
        47 => ("DIAssignID", const { &[] }),
        _ => return None,
    })
}

/// Each flag's mask and value, in the order they are written.
#[rustfmt::skip]
const FLAGS: &[(u64, u64, &str)] = &[
    (3, 1, "Private"), (3, 2, "Protected"), (3, 3, "Public"), (3 << 16, 1 << 16, "SingleInheritance"),
    (3 << 16, 2 << 16, "MultipleInheritance"), (3 << 16, 3 << 16, "VirtualInheritance"), bit(2, "FwdDecl"),
    bit(3, "AppleBlock"), bit(5, "Virtual"), bit(6, "Artificial"), bit(7, "Explicit"), bit(8, "Prototyped"),
    bit(9, "ObjcClassComplete"), bit(10, "ObjectPointer"), bit(11, "Vector"), bit(12, "StaticMember"),
    bit(13, "LValueReference"), bit(14, "RValueReference"), bit(15, "ExportSymbols"), bit(18, "IntroducedVirtual"),
    bit(19, "BitField"), bit(20, "NoReturn"), bit(22, "TypePassByValue"), bit(23, "TypePassByReference"),
    bit(24, "EnumClass"), bit(25, "Thunk"), bit(26, "NonTrivial"), bit(27, "BigEndian"), bit(28, "LittleEndian"),
    bit(29, "AllCallsDescribed"),
];

#[rustfmt::skip]
const SUBPROGRAM_FLAGS: &[(u64, u64, &str)] = &[
    bit(0, "Virtual"), bit(1, "PureVirtual"), bit(2, "LocalToUnit"), bit(3, "Definition"), bit(4, "Optimized"),
    bit(5, "Pure"), bit(6, "Elemental"), bit(7, "Recursive"), bit(8, "MainSubprogram"), bit(9, "Deleted"),
    bit(11, "ObjCDirect"),
];

const fn bit(index: u32, name: &str) -> (u64, u64, &str) {
    (1 << index, 1 << index, name)
}

pub fn number(value: u64) -> Metadata {
    Metadata::Number { magnitude: value, negative: false }
}

fn flag_words(prefix: &str, table: &[(u64, u64, &str)], value: u64) -> Metadata {
    let set = table.iter().filter(|&&(mask, wanted, _)| value & mask == wanted);
    let words: Vec<String> = set.map(|(_, _, name)| [prefix, name].concat()).collect();
    if words.is_empty() { number(0) } else { Metadata::Words(words.join(" | ").into()) }
}

/// A field that refers to nothing else. A constant without a known name stays a number.
pub fn spell(form: Form, value: u64) -> Metadata {
    let word = match form {
        Form::Flags => return flag_words("DIFlag", FLAGS, value),
        Form::SubprogramFlags => return flag_words("DISPFlag", SUBPROGRAM_FLAGS, value),
        Form::OptionalNumber => return number(value.saturating_sub(1)),
        Form::Bool => Some(if value != 0 { "true" } else { "false" }),
        Form::Tag if value == 0x6000 => Some("DW_TAG_LLVM_annotation"),
        Form::Tag => gimli::DwTag(value as u16).static_string(),
        Form::Encoding => gimli::DwAte(value as u8).static_string(),
        Form::Language => gimli::DwLang(value as u16).static_string(),
        Form::Convention => gimli::DwCc(value as u8).static_string(),
        Form::Choice(words) => words.get(value as usize).copied(),
        _ => None,
    };
    word.map_or(number(value), |word| Metadata::Words(word.into()))
}

/// The operands of a `DIExpression`.
pub fn expression(mut fields: &[u64]) -> Vec<Metadata> {
    const EXTENSIONS: [(&str, usize); 8] = [
        ("fragment", 2),
        ("convert", 2),
        ("tag_offset", 1),
        ("entry_value", 1),
        ("implicit_pointer", 0),
        ("arg", 1),
        ("extract_bits_sext", 2),
        ("extract_bits_zext", 2),
    ];
    let mut operands = Vec::new();
    while let Some(&code) = fields.split_off_first() {
        let standard = || u8::try_from(code).ok().map(gimli::DwOp);
        let (name, count) = match EXTENSIONS.get(code.wrapping_sub(0x1000) as usize) {
            Some(&(name, count)) => (Some(format!("DW_OP_LLVM_{name}")), count),
            None => {
                let count = match standard() {
                    Some(gimli::DW_OP_bregx) => 2,
                    Some(
                        gimli::DW_OP_constu
                        | gimli::DW_OP_consts
                        | gimli::DW_OP_plus_uconst
                        | gimli::DW_OP_deref_size
                        | gimli::DW_OP_regx,
                    ) => 1,
                    _ => usize::from((0x70..=0x8f).contains(&code)),
                };
                (standard().and_then(|op| op.static_string()).map(str::to_owned), count)
            }
        };
        let is_conversion = name.as_deref() == Some("DW_OP_LLVM_convert");
        operands.push(name.map_or(number(code), |name| Metadata::Words(name.into())));
        let arguments = fields.split_off(..count.min(fields.len())).unwrap_or_default().iter().enumerate();
        operands.extend(arguments.map(|(index, &value)| {
            spell(if is_conversion && index == 1 { Form::Encoding } else { Form::Number }, value)
        }));
    }
    operands
}
