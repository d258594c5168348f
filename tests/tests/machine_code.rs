//! What the file tests cannot show: that an access is one instruction, that an input is computed, that code for Armv4
//! keeps to it, and how the code generator treats IR that the optimiser would rewrite.

use tinsmith_tests::machine::{CORES, STRONGARM};
use tinsmith_tests::{bpf, run_main, tinsmith};

/// The mnemonic of each instruction that `text` compiles to.
fn mnemonics(options: &str, text: &str) -> Vec<String> {
    let assembly = tinsmith(&format!("llc {options} -verify-machineinstrs"), text).text().unwrap();
    let words = assembly.lines().filter_map(|line| line.strip_prefix('\t')?.split_whitespace().next());
    words.filter(|word| !word.starts_with(['.', '@', '#'])).map(|word| word.trim_end_matches(".w").to_owned()).collect()
}

fn accesses(options: &str, text: &str) -> Vec<String> {
    let mut all = mnemonics(options, text);
    all.retain(|mnemonic| ["ld", "st", "vld", "vst"].iter().any(|start| mnemonic.starts_with(start)));
    all
}

fn volatile_copy(ty: &str, align: u32) -> String {
    format!(
        "define void @f(ptr %to, ptr %from) {{
           %v = load volatile {ty}, ptr %from, align {align}
           store volatile {ty} %v, ptr %to, align {align}
           ret void
         }}"
    )
}

#[test]
fn a_volatile_doubleword_is_one_access_wherever_the_core_has_one() {
    for level in ["-O0", "-O2"] {
        let on = |triple: &str, ty, align| {
            accesses(&format!("{level} -mtriple={triple}-none-eabi"), &volatile_copy(ty, align))
        };
        for (triple, align) in [("armv7a", 4), ("thumbv7m", 4), ("thumbv8m.main", 8), ("armv5te", 8)] {
            assert_eq!(on(triple, "i64", align), ["ldrd", "strd"], "{triple}");
            assert_eq!(on(triple, "<2 x i32>", align), ["ldrd", "strd"], "{triple}");
            assert_eq!(on(triple, "<4 x i8>", align), ["ldr", "str"], "{triple}");
        }
        assert_eq!(on("thumbv7m", "double", 8), ["ldrd", "strd"]);
        for (triple, align) in [("armv5te", 4), ("armv4t", 8), ("thumbv6m", 8)] {
            assert_eq!(on(triple, "i64", align), ["ldr", "ldr", "str", "str"], "{triple}");
        }
    }
}

#[test]
fn a_volatile_word_is_never_part_of_a_multiple_access() {
    let text = "define ptr @f(ptr %p, i32 %v) minsize {
                  store volatile i32 %v, ptr %p
                  %next = getelementptr i32, ptr %p, i32 1
                  ret ptr %next
                }";
    assert_eq!(accesses("-mtriple=thumbv7m-none-eabi", text), ["str"]);
    assert_eq!(accesses("-mtriple=thumbv7m-none-eabi", &text.replace("volatile", "")), ["stm"]);
}

#[test]
fn old_cores_pair_words_only_at_a_multiple_of_eight() {
    let text = |align: u32| {
        format!(
            "define void @f(ptr %p, i64 %v) {{ %q = getelementptr i8, ptr %p, i32 8 store i64 %v, ptr %q, align {align} ret void }}"
        )
    };
    for options in ["-mtriple=armv5te-none-eabi", "-mtriple=armv6-none-eabi -mattr=+strict-align"] {
        assert_eq!(accesses(options, &text(8)), ["strd"]);
        assert_eq!(accesses(options, &text(4)), ["str", "str"]);
    }
    assert_eq!(accesses("-mtriple=armv7a-none-eabi -mattr=+strict-align", &text(4)), ["strd"]);
}

#[test]
fn the_inputs_of_an_empty_statement_are_computed() {
    let text = r#"@driver = external global i32
        define void @f(ptr %p, i32 %a, i32 %b) {
          %loaded = load i8, ptr %p
          %quotient = udiv i32 %a, %b
          call void asm sideeffect "", "r,imr,r,i"(i8 %loaded, i32 %quotient, ptr @driver, i32 1000000)
          ret void
        }"#;
    let mut found = mnemonics("-mtriple=thumbv7m-none-eabi", text);
    found.sort();
    assert_eq!(found, ["bx", "ldr", "ldrb", "udiv"]);
    let on_bpf = tinsmith("llc -mtriple=bpfel -verify-machineinstrs", text).text().unwrap();
    assert!(["*(u8 *)", " /= ", "= driver ll"].iter().all(|words| on_bpf.contains(words)), "{on_bpf}");
}

#[test]
fn the_addresses_that_an_empty_statement_names_are_computed() {
    let text = r#"define void @f(ptr %p) {
          %inner = load ptr, ptr %p
          call void asm sideeffect "", "*m"(ptr elementtype(i32) %inner)
          ret void
        }"#;
    assert_eq!(mnemonics("-mtriple=thumbv7m-none-eabi", text), ["ldr", "bx"]);
}

#[test]
fn armv4_does_without_bx() {
    let programs = [
        include_str!("../run/indirect-calls.ll"),
        include_str!("../run/frames.ll"),
        include_str!("../run/outlining.ll"),
    ];
    for (text, command) in programs.into_iter().flat_map(|text| [(text, "llc -O0"), (text, "llc -O2")]) {
        assert_eq!(run_main(command, STRONGARM, text), Ok(()), "{command}");
    }
}

#[test]
fn an_object_that_is_chosen_at_run_time_shares_no_slot() {
    let text = include_str!("../inputs/chosen-lifetime.ll");
    for command in ["llc -O2", "compile -O2"] {
        CORES.into_iter().for_each(|core| run_main(command, core, text).unwrap());
        bpf::run_main(command, 3, text).unwrap();
    }
}

/// These files are as the first release wrote them, and must never be regenerated.
#[test]
fn stored_machine_ir_still_compiles() {
    for (pass, text) in [
        ("arm-isel", include_str!("../inputs/version-1-after-arm-isel.mir")),
        ("prologepilog", include_str!("../inputs/version-1-after-prologepilog.mir")),
    ] {
        assert_eq!(run_main(&format!("llc -x mir -start-after={pass}"), CORES[0], text), Ok(()), "{pass}");
    }
}

/// Version 1 had immediates for statements, landing pads and provenances, and did not say what destroys d16 to d31.
#[test]
fn stored_machine_ir_is_upgraded() {
    let (arm, on_bpf) = (
        include_str!("../inputs/version-1-doubles-and-invoke.mir"),
        include_str!("../inputs/version-1-bpf-provenance.mir"),
    );
    let a9 = CORES.into_iter().find(|core| core.name == "a9").unwrap();
    assert_eq!(run_main("llc -x mir -start-after=arm-isel", a9, arm), Ok(()));
    assert_eq!(bpf::run_main("llc -x mir -start-before=regalloc", 3, on_bpf), Ok(()));
    for (text, words) in [(arm, ["pad:", "asm:0", "={d16-d31}"]), (on_bpf, ["from:variable", "asm:0", "version 3"])] {
        let upgrade = |text: &str| tinsmith("llc -x mir -run-pass=none -verify-machineinstrs", text).text().unwrap();
        let upgraded = upgrade(text);
        assert!(words.iter().all(|word| upgraded.contains(word)), "{upgraded}");
        assert_eq!(upgrade(&upgraded), upgraded);
    }
    let future = on_bpf.replace("--- machine functions", "--- machine functions, version 4");
    assert!(tinsmith("llc -x mir", future).text().is_err_and(|error| error.contains("a version of machine IR")));
}

#[test]
fn the_upper_doubles_are_used_where_there_are_any() {
    let text = "define void @f(ptr %p, ptr %q) { %v = load volatile <24 x double>, ptr %p store volatile <24 x double> %v, ptr %q ret void }";
    let uses_them = |options: &str| tinsmith(&format!("llc {options}"), text).text().unwrap().contains("d31");
    assert!(uses_them("-mtriple=armv7a-none-eabihf -mcpu=cortex-a9"));
    assert!(uses_them("-mtriple=thumbv7a-none-eabihf -mcpu=cortex-a9"));
    assert!(!uses_them("-mtriple=armv7a-none-eabihf -mcpu=cortex-a9 -mattr=-d32"));
    assert!(!uses_them("-mtriple=thumbv7em-none-eabihf -mcpu=cortex-m7 -mattr=+d32"));
}

#[test]
fn the_parts_of_wide_registers_need_no_moves() {
    let on_a9 = |text: &str| mnemonics("-mtriple=armv7a-none-eabihf -mcpu=cortex-a9", text);
    assert_eq!(on_a9(&volatile_copy("i64", 8)), ["ldrd", "strd", "bx"]);
    let halves = "define <2 x float> @f(<2 x float> %v) { %r = fmul <2 x float> %v, %v ret <2 x float> %r }";
    assert!(!on_a9(halves).contains(&"vmov".into()), "{:?}", on_a9(halves));
    let quadwords = r#"define <2 x double> @f(<2 x double> %a, <2 x double> %b) {
        %r = call <2 x double> asm "vadd.f64 ${0:e}, ${1:e}, ${2:f}", "=w,w,w"(<2 x double> %b, <2 x double> %a)
        ret <2 x double> %r
      }"#;
    assert_eq!(on_a9(quadwords), ["vadd.f64", "bx"]);
}

#[test]
fn an_access_keeps_its_identity() {
    let text = "@pair = global [2 x i32] zeroinitializer
        @other = alias i32, ptr @pair
        define void @f(ptr %p, i32 %i) {
          %local = alloca [2 x i16]
          store volatile i8 0, ptr getelementptr (i8, ptr @pair, i32 7)
          store volatile i8 0, ptr getelementptr (i8, ptr @pair, i32 8)
          store volatile i8 0, ptr @other
          %field = getelementptr i8, ptr %p, i32 12
          store volatile i32 0, ptr %field
          %element = getelementptr i16, ptr %local, i32 %i
          store volatile i16 0, ptr %element
          store volatile i16 0, ptr %local
          ret void
        }";
    for triple in ["thumbv7m-none-eabi", "bpfel"] {
        let machine_ir = tinsmith(&format!("llc -mtriple={triple} -stop-after=regalloc"), text).text().unwrap();
        let functions = machine_ir.split_once("--- machine").unwrap().1;
        let accesses = functions.lines().filter_map(|line| line.split_once(" [")?.1.strip_suffix(']'));
        let without_number = |access: &str| {
            let (base, rest) = access.split_once('+').unwrap();
            format!("{}+{rest}", base.trim_end_matches(char::is_numeric))
        };
        assert_eq!(
            accesses.map(without_number).collect::<Vec<_>>(),
            ["@pair+7:1", "program+0:1", "program+0:1", "parameter+12:4", "pointer+0:2", "slot+0:2"],
            "{triple}"
        );
    }
}

#[test]
fn a_debug_trap_is_a_breakpoint_only_from_armv5() {
    let text = "define void @f() { call void @llvm.debugtrap() ret void }";
    let first = |architecture: &str| mnemonics(&format!("-mtriple={architecture}-none-eabi"), text).remove(0);
    assert_eq!(["armv4t", "thumbv4t", "armv5te", "thumbv6m"].map(first), ["udf", "udf", "bkpt", "bkpt"]);
}

/// Before Armv6K the load is a compare-and-swap.
#[test]
fn a_doubleword_that_a_callee_reads_stays_writable() {
    let text = "@g = internal global i64 5, align 8
        define i64 @read(ptr %p) noinline nounwind { %v = load atomic i64, ptr %p seq_cst, align 8 ret i64 %v }
        define i64 @f() { %v = call i64 @read(ptr @g) ret i64 %v }";
    let assembly = tinsmith("compile -O2 -mtriple=armv5te-linux-gnueabi -filetype=asm", text).text().unwrap();
    assert!(assembly.contains("compare_and_swap") && !assembly.contains(".rodata"), "{assembly}");
}

#[test]
fn calls_with_different_error_slots_stay_apart() {
    let text = "declare swiftcc void @throws(ptr swifterror)
        define void @f(i1 %c) {
          %a = alloca swifterror ptr
          %b = alloca swifterror ptr
          br i1 %c, label %x, label %y
        x: call swiftcc void @throws(ptr swifterror %a) br label %join
        y: call swiftcc void @throws(ptr swifterror %b) br label %join
        join: ret void
        }";
    assert_eq!(tinsmith("opt -O2", text).text().unwrap().matches("call swiftcc").count(), 2);
}

#[test]
fn intrinsics_that_only_compute_are_merged_moved_and_deleted() {
    let text = "declare i32 @llvm.arm.smlad(i32, i32, i32)
        declare i32 @llvm.arm.usad8(i32, i32)
        define void @f(ptr %p, i32 %a, i32 %b) {
        entry:
          br label %loop
        loop:
          %unused = call i32 @llvm.arm.smlad(i32 %a, i32 %b, i32 %a)
          %first = call i32 @llvm.arm.usad8(i32 %a, i32 %b)
          store volatile i32 %first, ptr %p
          %second = call i32 @llvm.arm.usad8(i32 %a, i32 %b)
          store volatile i32 %second, ptr %p
          br label %loop
        }";
    let options = "-mtriple=thumbv7em-none-eabi";
    assert_eq!(mnemonics(options, text), ["usad8", "str", "str", "b"]);
    let optimised = tinsmith(&format!("opt {options} -O2 -S"), text).text().unwrap();
    let (before, within) = optimised.split_once("\nloop").unwrap();
    let calls = |part: &str| part.matches("call i32").count();
    assert_eq!((calls(before), calls(within)), (1, 0), "{optimised}");
}

#[test]
fn the_optimiser_and_the_code_generator_see_one_subtarget() {
    let text = r#"define i32 @f(i32 %a, i32 %b) #0 {
        entry:
          %less = icmp ult i32 %a, %b
          br i1 %less, label %then, label %join
        then:
          %sum = add i32 %a, %b
          br label %join
        join:
          %result = phi i32 [%sum, %then], [%b, %entry]
          ret i32 %result
        }"#;
    let has_select = |mode: &str| {
        let text = format!("{text}\nattributes #0 = {{ \"target-features\"=\"{mode}thumb-mode\" }}");
        tinsmith("opt -mtriple=armv5te-none-eabi -passes=simplifycfg -S", text).text().unwrap().contains("select")
    };
    assert_eq!(["-", "+"].map(has_select), [true, false]);
}
