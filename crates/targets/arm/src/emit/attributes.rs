//! Build attributes, from which a linker tells whether objects can be combined. They describe the triple and the
//! options, not the attributes of functions.

use std::collections::BTreeMap;

use object::write::elf::AttributesWriter;
use tinsmith_codegen::Options;
use tinsmith_ir::Module;
use tinsmith_mc::{self as mc, AsmString, Endianness, Fragment, Object, SectionSpec, elf};

use crate::isa::mve;
use crate::{Features, Subtarget, protection};

const TAG_CPU_NAME: u64 = 5;
const TAG_CONFORMANCE: u64 = 67;
const ABI_VERSION: &str = "2.09";

/// The value of `Tag_CPU_arch` and the name in `.arch`.
fn architecture(subtarget: Subtarget) -> (u64, &'static str) {
    let has = |features| subtarget.has(features);
    match (has(Features::M_PROFILE), has(Features::R_PROFILE)) {
        (true, _) if has(Features::V8_1M) => (21, "armv8.1-m.main"),
        (true, _) if has(Features::V8 | Features::THUMB2) => (17, "armv8-m.main"),
        (true, _) if has(Features::V8) => (16, "armv8-m.base"),
        (true, _) if has(Features::V7 | Features::DSP) => (13, "armv7e-m"),
        (true, _) if has(Features::V7) => (10, "armv7-m"),
        (true, _) => (12, "armv6s-m"),
        (_, true) if has(Features::V8) => (15, "armv8-r"),
        (_, true) => (10, "armv7-r"),
        _ if has(Features::V8) => (14, "armv8-a"),
        _ if has(Features::V7 | Features::DIVIDE) => (10, "armv7ve"),
        _ if has(Features::V7) => (10, "armv7-a"),
        _ if has(Features::THUMB2) => (8, "armv6t2"),
        _ if has(Features::V6K) => (9, "armv6k"),
        _ if has(Features::V6) => (6, "armv6"),
        _ if has(Features::DSP) => (4, "armv5te"),
        _ if has(Features::V5) => (3, "armv5t"),
        _ if has(Features::NO_BX) => (1, "armv4"),
        _ => (2, "armv4t"),
    }
}

/// The value of `Tag_Advanced_SIMD_arch` and the name in `.fpu`.
fn neon(subtarget: Subtarget) -> Option<(u64, &'static str)> {
    let levels = [
        (Features::V8_1A | Features::AES, 4, "crypto-neon-fp-armv8"),
        (Features::V8_1A, 4, "neon-fp-armv8"),
        (Features::FPV5 | Features::AES, 3, "crypto-neon-fp-armv8"),
        (Features::FPV5, 3, "neon-fp-armv8"),
        (Features::VFP4, 2, "neon-vfpv4"),
        (Features::FP16, 1, "neon-fp16"),
        (Features::empty(), 1, "neon"),
    ];
    levels.into_iter().find(|level| subtarget.has(level.0 | Features::NEON)).map(|(_, tag, name)| (tag, name))
}

/// The value of `Tag_FP_arch` and the name in `.fpu`.
fn fpu(subtarget: Subtarget) -> Option<(u64, &'static str)> {
    let versions = [
        (Features::FPV5, 7, ["fpv5-sp-d16", "fpv5-d16", "fp-armv8"]),
        (Features::VFP4, 5, ["fpv4-sp-d16", "vfpv4-d16", "vfpv4"]),
        (Features::VFP3 | Features::FP16, 3, ["vfpv3xd-fp16", "vfpv3-d16-fp16", "vfpv3-fp16"]),
        (Features::VFP3, 3, ["vfpv3xd", "vfpv3-d16", "vfpv3"]),
    ];
    let (is_double, is_full) = (subtarget.has(Features::FP64), subtarget.has(Features::FP64 | Features::D32));
    match versions.into_iter().find(|&(version, ..)| subtarget.has(version)) {
        Some((_, tag, names)) => {
            Some((tag + u64::from(!is_full), names[usize::from(is_double) + usize::from(is_full)]))
        }
        None => subtarget.has(Features::FP_REGS).then_some((2, "vfpv2")),
    }
}

fn has_dsp_extension(subtarget: Subtarget) -> bool {
    subtarget.has(Features::M_PROFILE | Features::V8 | Features::DSP)
}

/// The directives that let an assembler accept the instructions of `subtarget`.
pub fn architecture_directives(subtarget: Subtarget) -> String {
    let fpu = neon(subtarget).or(fpu(subtarget)).map(|(_, name)| name);
    if subtarget.has(Features::V8_1M) {
        // The one extension that the assemblers both know by name includes the other three.
        let is_extended = subtarget.features.intersects(Features::DSP | Features::MVE | Features::FULL_FP16);
        let extensions = [(is_extended, "mve.fp"), (subtarget.has(Features::PACBTI), "pacbti")];
        let extensions = extensions.iter().filter(|it| it.0).map(|(_, name)| format!("\t.arch_extension\t{name}\n"));
        let fpu = fpu.map(|name| format!("\t.fpu\t{name}\n"));
        return ["\t.arch\tarmv8.1-m.main\n".to_owned()].into_iter().chain(fpu).chain(extensions).collect();
    } else if has_dsp_extension(subtarget) {
        // The assemblers have no name in common for this extension, so name a processor that has it.
        return format!("\t.cpu\tcortex-m33\n\t.fpu\t{}\n", fpu.unwrap_or("softvfp"));
    }
    let extension =
        if subtarget.has(Features::CRC | Features::V8 | Features::HAS_A32) { "\t.arch_extension\tcrc\n" } else { "" };
    let fpu = fpu.map_or(String::new(), |name| format!("\t.fpu\t{name}\n"));
    // The assemblers have few names in common for the later extensions, so name an architecture that has them.
    let later = [
        (Features::BF16 | Features::I8MM, 6),
        (Features::V8_3A | Features::DOT_PRODUCT, 4),
        (Features::V8_1A | Features::FULL_FP16, 2),
    ];
    if let Some((_, minor)) = later
        .into_iter()
        .find(|it| subtarget.features.intersects(it.0) && subtarget.has(Features::V8 | Features::HAS_A32))
    {
        let fp16 = if subtarget.has(Features::FULL_FP16) { "\t.arch_extension\tfp16\n" } else { "" };
        return format!("\t.arch\tarmv8.{minor}-a\n{extension}{fpu}{fp16}");
    }
    match architecture(subtarget).1 {
        // `llvm-mc` cannot write the attributes of this architecture, but can those of a processor that has it.
        "armv7ve" => format!("\t.cpu\tcortex-a7\n{}", if fpu.is_empty() { "\t.fpu\tsoftvfp\n" } else { &fpu }),
        name => format!("\t.arch\t{name}\n{extension}{fpu}"),
    }
}

/// The directive that chooses the instruction set of `subtarget`.
pub fn state_directive(subtarget: Subtarget) -> &'static str {
    if subtarget.has(Features::A32_MODE) { "\t.arm\n" } else { "\t.thumb\n" }
}

/// The names of the numeric attributes, without `Tag_`.
#[rustfmt::skip]
const TAGS: [(u64, &str); 38] = [
    (6, "CPU_arch"), (7, "CPU_arch_profile"), (8, "ARM_ISA_use"), (9, "THUMB_ISA_use"), (10, "FP_arch"), (11, "WMMX_arch"),
    (12, "Advanced_SIMD_arch"), (13, "PCS_config"), (14, "ABI_PCS_R9_use"), (15, "ABI_PCS_RW_data"), (16, "ABI_PCS_RO_data"),
    (17, "ABI_PCS_GOT_use"), (18, "ABI_PCS_wchar_t"), (19, "ABI_FP_rounding"), (20, "ABI_FP_denormal"),
    (21, "ABI_FP_exceptions"), (22, "ABI_FP_user_exceptions"), (23, "ABI_FP_number_model"), (24, "ABI_align_needed"),
    (25, "ABI_align_preserved"), (26, "ABI_enum_size"), (27, "ABI_HardFP_use"), (28, "ABI_VFP_args"), (29, "ABI_WMMX_args"),
    (30, "ABI_optimization_goals"), (31, "ABI_FP_optimization_goals"), (34, "CPU_unaligned_access"), (36, "FP_HP_extension"),
    (38, "ABI_FP_16bit_format"), (42, "MPextension_use"), (44, "DIV_use"), (46, "DSP_extension"), (48, "MVE_arch"),
    (50, "PAC_extension"), (52, "BTI_extension"), (68, "Virtualization_use"), (74, "BTI_use"), (76, "PACRET_use"),
];

/// The number of the numeric attribute that assembly calls `name`.
pub fn attribute_tag(name: &str) -> Option<u64> {
    let name = name.strip_prefix("Tag_")?.replace("align8", "align");
    TAGS.iter().find(|(_, known)| *known == name).map(|&(tag, _)| tag)
}

/// Each numeric attribute that applies: its tag and its value.
fn numeric_attributes(module: &Module, subtarget: Subtarget) -> impl Iterator<Item = (u64, u64)> {
    let has = |features| subtarget.has(features);
    let flag = |key| module.flag(key).and_then(|value| value.as_int());
    let is_micro = has(Features::M_PROFILE);
    let profile = if is_micro {
        b'M'
    } else if has(Features::R_PROFILE) {
        b'R'
    } else {
        b'A'
    };
    let thumb = if is_micro && has(Features::V8) { 3 } else { 1 + u64::from(has(Features::THUMB2)) };
    let may_trap =
        module.defined_functions().any(|id| module.function(id).attributes.string("no-trapping-math") != Some("true"));
    let [signs, marks] = [protection::SIGNS, protection::MARKS].map(|key| flag(key).filter(|&it| it != 0).map(|_| 1));
    // 1 allows only the instructions that are hints elsewhere.
    let extension = |used| if has(Features::PACBTI) { Some(2) } else { used };
    let all = [
        ("PAC_extension", extension(signs)),
        ("BTI_extension", extension(marks)),
        ("BTI_use", marks),
        ("PACRET_use", signs),
        ("CPU_arch", Some(architecture(subtarget).0)),
        ("CPU_arch_profile", (is_micro || has(Features::V7)).then_some(profile.into())),
        ("ARM_ISA_use", Some((!is_micro).into())),
        ("THUMB_ISA_use", Some(if has(Features::NO_BX) { 0 } else { thumb })),
        ("FP_arch", fpu(subtarget).map(|(tag, _)| tag)),
        ("Advanced_SIMD_arch", neon(subtarget).map(|(tag, _)| tag)),
        ("MVE_arch", subtarget.has_instruction(mve::VADD).then(|| 1 + u64::from(subtarget.has(Features::MVE_FP)))),
        (
            "ABI_PCS_R9_use",
            Some(if subtarget.is_rwpi {
                1
            } else if has(Features::RESERVE_R9) {
                3
            } else {
                0
            }),
        ),
        ("ABI_PCS_RW_data", if subtarget.is_rwpi { Some(2) } else { subtarget.is_pic.then_some(1) }),
        ("ABI_PCS_RO_data", (subtarget.is_pic || subtarget.is_ropi).then_some(1)),
        ("ABI_PCS_GOT_use", Some(1 + u64::from(subtarget.is_pic))),
        ("ABI_PCS_wchar_t", flag("wchar_size")),
        ("ABI_FP_denormal", Some(1)),
        ("ABI_FP_exceptions", Some(may_trap.into())),
        ("ABI_FP_number_model", Some(3)),
        ("ABI_align_needed", Some(1)),
        ("ABI_align_preserved", Some(1)),
        ("ABI_enum_size", flag("min_enum_size").map(|bytes| if bytes == 1 { 1 } else { 2 })),
        ("ABI_HardFP_use", (has(Features::VFP2) && !has(Features::FP64)).then_some(1)),
        ("ABI_VFP_args", subtarget.hard_float_abi.then_some(1)),
        ("CPU_unaligned_access", Some((!has(Features::STRICT_ALIGN)).into())),
        ("FP_HP_extension", has(Features::FP16).then_some(1)),
        ("ABI_FP_16bit_format", Some(1)),
        ("DSP_extension", has_dsp_extension(subtarget).then_some(1)),
    ];
    all.into_iter().filter_map(|(name, value)| Some((TAGS.iter().find(|(_, known)| *known == name)?.0, value?)))
}

/// Adds `.ARM.attributes` to `object`, and the directives that stand for it in assembly text.
pub fn build_attributes(
    object: &mut Object,
    module: &Module,
    subtarget: &Subtarget,
    options: &Options,
) -> Result<(), mc::Error> {
    let mut writer = AttributesWriter::new(Endianness::Little);
    writer.start_subsection(b"aeabi");
    writer.start_subsubsection(elf::Tag_File);
    object.preamble += "\t.syntax\tunified\n";
    object.tagged_alias_directive = ".thumb_set";
    if !module.assembly.trim().is_empty() {
        object.preamble += &(architecture_directives(*subtarget) + state_directive(*subtarget));
    }
    let cpu = Some(options.cpu.as_str()).filter(|cpu| !matches!(*cpu, "" | "generic"));
    for (tag, text) in [(TAG_CONFORMANCE, ABI_VERSION)].into_iter().chain(cpu.map(|cpu| (TAG_CPU_NAME, cpu))) {
        writer.write_attribute_tag(tag);
        writer.write_attribute_string(text.as_bytes());
        object.preamble += &format!("\t.eabi_attribute\t{tag}, {}\n", AsmString(text.as_bytes()));
    }
    let numeric: BTreeMap<u64, u64> =
        numeric_attributes(module, *subtarget).chain(object.attributes.iter().copied()).collect();
    for (tag, value) in numeric {
        let comment =
            TAGS.iter().find(|&&(known, _)| known == tag).map_or(String::new(), |(_, name)| format!("\t@ Tag_{name}"));
        writer.write_attribute_tag(tag);
        writer.write_attribute_integer(value);
        object.preamble += &format!("\t.eabi_attribute\t{tag}, {value}{comment}\n");
    }
    writer.end_subsubsection();
    writer.end_subsection();
    let spec = SectionSpec::new(".ARM.attributes", elf::SHT_ARM_ATTRIBUTES, elf::SectionFlags(0));
    let section = object.section(SectionSpec { from_directives: true, ..spec });
    object.append(section, Fragment::new(1, writer.data())).map(drop)
}
