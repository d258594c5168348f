//! The fields of each kind of debug node, and their spellings, which are those of the text syntax.

use tinsmith_ir::Metadata;

/// How a field of a record is encoded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Skip,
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

/// A field is left out when it is 0 unless its name ends with `!`.
pub type Layout = (&'static str, &'static [(&'static str, Form)]);

/// The kind of the node with this record code, and its fields after the first.
#[rustfmt::skip]
pub fn layout(code: u64) -> Option<Layout> {
    use Form::{Bool, Bound, Choice, Flags, Number as N, Reference as R, Size, Skip, Tag};
    const MACRO_KINDS: Form = Choice(&["", "DW_MACINFO_define", "DW_MACINFO_undef", "DW_MACINFO_start_file", "DW_MACINFO_end_file"]);
    Some(match code {
        13 => ("DISubrange", &[("count", Bound), ("lowerBound", Bound), ("upperBound", Bound), ("stride", Bound)]),
        15 => ("DIBasicType", &[("tag", Tag), ("name", R), ("size", Size(2)), ("align", N), ("encoding", Form::Encoding), ("flags", Flags)]),
        16 => ("DIFile", &[
            ("filename!", R), ("directory!", R), ("checksumkind", Choice(&["", "CSK_MD5", "CSK_SHA1", "CSK_SHA256"])),
            ("checksum", R), ("source", R),
        ]),
        17 => ("DIDerivedType", &[
            ("tag", Tag), ("name", R), ("file", R), ("line", N), ("scope", R), ("baseType!", R), ("size", Size(2)),
            ("align", N), ("offset", Size(2)), ("flags", Flags), ("extraData", R),
            ("dwarfAddressSpace", Form::OptionalNumber), ("annotations", R),
        ]),
        18 => ("DICompositeType", &[
            ("tag", Tag), ("name", R), ("file", R), ("line", N), ("scope", R), ("baseType", R), ("size", Size(4)),
            ("align", N), ("offset", Size(4)), ("flags", Flags), ("elements", R), ("runtimeLang", Form::Language),
            ("vtableHolder", R), ("templateParams", R), ("identifier", R), ("discriminator", R), ("dataLocation", R),
            ("associated", R), ("allocated", R), ("rank", Bound), ("annotations", R),
        ]),
        19 => ("DISubroutineType", &[("flags", Flags), ("types!", R), ("cc", Form::Convention)]),
        20 => ("DICompileUnit", &[
            ("language", Form::Language), ("file", R), ("producer", R), ("isOptimized!", Bool), ("flags", R),
            ("runtimeVersion!", N), ("splitDebugFilename", R),
            ("emissionKind!", Choice(&["NoDebug", "FullDebug", "LineTablesOnly", "DebugDirectivesOnly"])), ("enums", R),
            ("retainedTypes", R), ("", Skip), ("globals", R), ("imports", R), ("dwoId", N), ("macros", R),
            ("splitDebugInlining!", Bool), ("debugInfoForProfiling", Bool),
            ("nameTableKind", Choice(&["Default", "GNU", "None", "Apple"])), ("rangesBaseAddress", Bool), ("sysroot", R),
            ("sdk", R),
        ]),
        21 => ("DISubprogram", &[
            ("scope!", R), ("name", R), ("linkageName", R), ("file", R), ("line", N), ("type", R), ("scopeLine", N),
            ("containingType", R), ("spFlags!", Form::SubprogramFlags), ("virtualIndex", N), ("flags", Flags), ("unit", R),
            ("templateParams", R), ("declaration", R), ("retainedNodes", R), ("", Skip), ("thrownTypes", R),
            ("annotations", R), ("targetFuncName", R),
        ]),
        22 => ("DILexicalBlock", &[("scope", R), ("file", R), ("line", N), ("column", N)]),
        23 => ("DILexicalBlockFile", &[("scope", R), ("file", R), ("discriminator!", N)]),
        24 => ("DINamespace", &[("scope!", R), ("name", R)]),
        25 => ("DITemplateTypeParameter", &[("name", R), ("type!", R), ("defaulted", Bool)]),
        26 => ("DITemplateValueParameter", &[("tag", Tag), ("name", R), ("type", R), ("defaulted", Bool), ("value!", R)]),
        27 => ("DIGlobalVariable", &[
            ("scope!", R), ("name", R), ("linkageName", R), ("file", R), ("line", N), ("type", R), ("isLocal!", Bool),
            ("isDefinition!", Bool), ("declaration", R), ("templateParams", R), ("align", N), ("annotations", R),
        ]),
        28 => ("DILocalVariable", &[
            ("scope", R), ("name", R), ("file", R), ("line", N), ("type", R), ("arg", N), ("flags", Flags), ("align", N),
            ("annotations", R),
        ]),
        31 => ("DIImportedEntity", &[("tag", Tag), ("scope!", R), ("entity", R), ("line", N), ("name", R), ("file", R), ("elements", R)]),
        32 => ("DIModule", &[
            ("file", R), ("scope!", R), ("name!", R), ("configMacros", R), ("includePath", R), ("apinotes", R), ("line", N),
            ("isDecl", Bool),
        ]),
        33 => ("DIMacro", &[("type", MACRO_KINDS), ("line", N), ("name!", R), ("value", R)]),
        34 => ("DIMacroFile", &[("", Skip), ("line", N), ("file!", R), ("nodes", R)]),
        37 => ("DIGlobalVariableExpression", &[("var", R), ("expr", R)]),
        40 => ("DILabel", &[("scope", R), ("name!", R), ("file!", R), ("line!", N), ("column", N)]),
        41 => ("DIStringType", &[
            ("tag", Tag), ("name", R), ("stringLength", R), ("stringLengthExpression", R), ("stringLocationExpression", R),
            ("size", Size(2)), ("align", N), ("encoding", Form::Encoding),
        ]),
        44 => ("DICommonBlock", &[("scope!", R), ("declaration", R), ("name", R), ("file", R), ("line", N)]),
        45 => ("DIGenericSubrange", &[("count", R), ("lowerBound", R), ("upperBound", R), ("stride", R)]),
        47 => ("DIAssignID", &[]),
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
    Metadata::Number { magnitude: value.into(), negative: false }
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
