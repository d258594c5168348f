//! BPF tests that are more than a `main` to run.

use object::{Object, ObjectSection};
use tinsmith_tests::differential::{check_bpf, interpret};
use tinsmith_tests::random::{Features, program};
use tinsmith_tests::{bpf, tinsmith};

fn section(options: &str, text: &str, name: &str) -> Vec<u8> {
    let object = tinsmith(&format!("llc -mcpu=v3 -filetype=obj {options}"), text).bytes().unwrap();
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&*object).unwrap();
    file.section_by_name(name).expect(name).data().unwrap().to_vec()
}

fn holds(bytes: &[u8], string: &str) -> bool {
    bytes.split(|&byte| byte == 0).any(|found| found == string.as_bytes())
}

/// Drops the data layout and what BPF has no room for: wide signatures of exported functions, and over-aligned memory.
fn for_bpf(text: &str) -> String {
    let line = |line: &str| match line.strip_prefix("define ") {
        Some(rest) if !rest.contains("internal") && !rest.contains("@main(") => format!("define internal {rest}\n"),
        _ => format!("{}\n", line.replace("align 32", "align 8")),
    };
    text.lines().skip(1).map(line).collect()
}

#[test]
fn random_programs() {
    let (mut failures, mut ran) = (Vec::new(), 0);
    for seed in 0..400 {
        let text = program(seed, Features { floats: false, vectors: seed % 7 == 0, size: 12, ..Features::ALL });
        let text = &for_bpf(&text);
        let (command, version) = (["llc -O2", "compile -O2", "llc -O0"][seed as usize % 3], 1 + (seed % 4) as u8);
        match check_bpf(text, &interpret(text).unwrap(), command, version) {
            Ok(()) => ran += 1,
            Err(error) if error.contains("the stack frame needs") || error.contains("r10 is aligned") => {}
            Err(error) => failures
                .push(format!("seed {seed}, {command}, v{version}: {}", error.lines().next().unwrap_or_default())),
        }
    }
    assert!(failures.is_empty() && ran > 200, "{ran} ran\n{}", failures.join("\n"));
}

#[test]
fn a_branch_reaches_further_than_16_bits() {
    let stores: String =
        (0..11_000u64).map(|index| format!("store volatile i64 {}, ptr @cell\n", 5_000_000_000 + index)).collect();
    let text = format!(
        "@cell = global i64 0
         define internal i64 @fill(i1 %skip) noinline {{
           br i1 %skip, label %done, label %stores
         stores:
           {stores} br label %done
         done:
           %last = load volatile i64, ptr @cell
           ret i64 %last
         }}
         define i64 @main() {{
           %skipped = call i64 @fill(i1 true)
           %filled = call i64 @fill(i1 false)
           %difference = sub i64 %filled, %skipped
           ret i64 %difference
         }}"
    );
    for (command, version) in [("llc -O0", 1), ("llc -O2", 3), ("llc -O2", 4)] {
        assert_eq!(bpf::compile(command, version, &text).unwrap().call("main"), Ok(Some(5_000_010_999)));
    }
}

#[test]
fn control_never_leaves_the_function() {
    let code = section("-bpf-disable-trap-unreachable", include_str!("../inputs/unreachable-target.ll"), ".text");
    let slots = code.as_chunks::<8>().0;
    assert!(matches!(slots.last().unwrap()[0], 0x05 | 0x95));
    for (index, slot) in
        slots.iter().enumerate().filter(|(_, slot)| matches!(slot[0] & 7, 5 | 6) && slot[0] != 0x85 && slot[0] != 0x95)
    {
        assert!((index + 1).wrapping_add_signed(i16::from_le_bytes([slot[2], slot[3]]).into()) < slots.len());
    }
}

#[test]
fn rust_names_become_identifiers() {
    let btf = section("", include_str!("../inputs/btf-rust-names.ll"), ".BTF");
    assert!(holds(&btf, "Verdict_3C_u32_3E_") && holds(&btf, "LAST") && !holds(&btf, "Verdict<u32>"));
}

#[test]
fn field_accesses_are_relocatable_without_the_optimiser() {
    let text = include_str!("../inputs/core-without-opt.ll");
    assert!(holds(&section("", text, ".BTF"), "0:1"));
    assert_eq!(section("", text, "tp_btf/example")[..4], [0x61, 0x10, 8, 0], "w0 = *(u32 *)(r1 + 8)");
}
