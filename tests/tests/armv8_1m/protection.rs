//! Signed return addresses and marked branch targets, on a core that enforces both.

use object::{Object, ObjectSection};
use tinsmith_tests::differential::interpret;
use tinsmith_tests::machine::{Core, M85, Machine};
use tinsmith_tests::random::{Features, RESULTS, program};
use tinsmith_tests::{compile, tinsmith};

use super::{assembly, core, count, load};

const MARKS: &str = "\"branch-target-enforcement\"";
const SIGNS: &str = "\"sign-return-address\"=\"non-leaf\"";
const SIGNS_ALL: &str = "\"sign-return-address\"=\"all\"";

fn enforcing(command: &str, core: Core, text: &str) -> Machine {
    let mut machine = load(command, core, text);
    machine.enforces_branch_targets = true;
    machine
}

fn section(text: &str, name: &str) -> Vec<u8> {
    let object = compile("llc -O2", core("m55"), text).unwrap();
    object::File::parse(&*object).unwrap().section_by_name(name).unwrap().data().unwrap().to_vec()
}

#[test]
fn random_programs_run_protected() {
    for seed in 0..80 {
        let plain = program(seed, Features { vectors: false, size: 30, ..Features::ALL });
        let pointer = ["", "\"frame-pointer\"=\"all\"", ""][seed as usize % 3];
        let attributes = format!("{MARKS} {} {pointer}", [SIGNS, SIGNS_ALL][seed as usize % 2]);
        let protect = |line: &str| match line.strip_suffix('{').filter(|_| line.starts_with("define")) {
            Some(heading) => format!("{heading} {attributes} {{\n"),
            None => format!("{line}\n"),
        };
        let text: String = plain.lines().map(protect).collect();
        let command = ["llc -O2", "llc -O0", "compile -Oz", "llc -O2 -mattr=+aapcs-frame-chain", "compile -O2"]
            [seed as usize % 5];
        let mut machine = enforcing(command, if seed % 7 < 3 { M85 } else { core("m55") }, &text);
        assert_eq!(machine.call("main", &[]).map(drop), Ok(()), "seed {seed}");
        for (name, expected) in RESULTS.iter().zip(interpret(&plain).unwrap()) {
            assert_eq!(machine.read(machine.symbol(name).unwrap(), expected.len()), Ok(expected), "seed {seed}");
        }
    }
}

#[test]
fn a_changed_return_address_is_caught() {
    let text = |attributes: &str| {
        format!(
            "define void @f(i32 %change) {attributes} \"frame-pointer\"=\"all\" {{
                %record = call ptr @llvm.frameaddress(i32 0)  %place = getelementptr i32, ptr %record, i32 1
                %old = load volatile i32, ptr %place  %new = xor i32 %old, %change  store volatile i32 %new, ptr %place  ret void }}"
        )
    };
    for (core, check) in [(core("m55"), "aut"), (M85, "bxaut")] {
        assert_eq!(count(&assembly(core, &text(SIGNS)), check), 1);
        let mut machine = load("llc -O2", core, &text(SIGNS));
        assert!(machine.call("f", &[0]).is_ok());
        assert!(machine.call("f", &[4]).unwrap_err().contains("fails authentication"));
    }
}

#[test]
fn a_leaf_is_signed_only_if_all_are() {
    for (attributes, signatures) in [(SIGNS, 0), (SIGNS_ALL, 1)] {
        let code = assembly(core("m55"), &format!("define i32 @f(i32 %a) {attributes} {{ ret i32 %a }}"));
        assert_eq!(["pac", "aut", "push"].map(|it| count(&code, it)), [signatures, signatures, 0]);
    }
}

#[test]
fn indirect_branches_land_on_marks() {
    let text = |attributes: &str| {
        format!(
            "@buffer = global [5 x ptr] zeroinitializer  @callee = global ptr @sum
            define i32 @sum(i32 %a, i32 %b, i32 %c) {attributes} {{ %s = add i32 %a, %b  %t = add i32 %s, %c  ret i32 %t }}
            define i32 @jump(i32 %a, i32 %b, i32 %c) {attributes} {{
                call void asm sideeffect \"\", \"~{{lr}}\"()  %to = load volatile ptr, ptr @callee
                %pinned = call ptr asm \"\", \"={{r12}},0\"(ptr %to)
                %r = musttail call i32 %pinned(i32 %a, i32 %b, i32 %c)  ret i32 %r }}
            define i32 @labels(i1 %c) {attributes} {{
                %to = select i1 %c, ptr blockaddress(@labels, %one), ptr blockaddress(@labels, %two)
                %hidden = call ptr asm \"\", \"=r,0\"(ptr %to)  indirectbr ptr %hidden, [label %one, label %two]
            one: ret i32 1
            two: ret i32 2 }}
            define i32 @resumes() {attributes} {{
                %frame = call ptr @llvm.frameaddress(i32 0)  store ptr %frame, ptr @buffer
                %stack = call ptr @llvm.stacksave()  store ptr %stack, ptr getelementptr (ptr, ptr @buffer, i32 2)
                %r = call i32 @llvm.eh.sjlj.setjmp(ptr @buffer)  %is_first = icmp eq i32 %r, 0  br i1 %is_first, label %again, label %done
            again: call void @llvm.eh.sjlj.longjmp(ptr @buffer)  unreachable
            done: ret i32 7 }}"
        )
    };
    for (name, arguments, result) in [("jump", [1, 20, 300], 321), ("labels", [0; 3], 2), ("resumes", [0; 3], 7)] {
        let run = |attributes: &str| enforcing("llc -O2", core("m55"), &text(attributes)).call(name, &arguments);
        assert_eq!(run(&format!("{MARKS} {SIGNS}")), Ok(result));
        assert!(run(SIGNS).unwrap_err().contains("no 'bti'"), "{name}");
    }
}

#[test]
fn the_unwinder_and_longjmp_resume_at_marks() {
    let text = |features: &str| {
        format!(
            "declare i32 @setjmp(ptr) returns_twice  declare void @g()  declare i32 @routine(...)
            define void @f(ptr %p) {MARKS} \"target-features\"=\"{features}\" personality ptr @routine {{
                call i32 @setjmp(ptr %p)  call void @g()  invoke void @g() to label %done unwind label %pad
            pad: landingpad {{ ptr, i32 }} cleanup  call void @g()  br label %done
            done: ret void }}"
        )
    };
    let before_marks = |features| {
        let code = assembly(core("m55"), &text(features));
        let lines: Vec<_> = code.lines().map(str::trim).collect();
        lines.windows(2).filter(|pair| pair[1] == "bti").map(|pair| pair[0].replace('\t', " ")).collect::<Vec<_>>()
    };
    assert_eq!(before_marks(""), [".fnstart", "bl setjmp", ".LBB3_1:"]);
    assert_eq!(before_marks("+no-bti-at-return-twice"), [".fnstart", ".LBB3_1:"]);
}

#[test]
fn the_tables_say_where_the_signature_is() {
    let text = format!(
        "declare void @g()  define void @f() {SIGNS} {{ call void @g()  call void asm \"\", \"~{{r4}},~{{r5}}\"()  ret void }}"
    );
    // Pop r4 and r5, then the signature, then lr.
    assert_eq!(section(&text, ".ARM.extab")[..8], [0xb4, 0xa1, 0x01, 0x81, 0xb0, 0xb0, 0x00, 0x84]);
    let by_hand = "module asm \".fnstart; .save {r4, r5, ra_auth_code, lr}; nop; .fnend\"";
    assert_eq!(section(by_hand, ".ARM.extab"), section(&text, ".ARM.extab"));
}

#[test]
fn the_flags_of_a_module_are_build_attributes_and_once_were_requests() {
    let text = |value: u32| {
        format!(
            "define void @f() {{ ret void }}  !llvm.module.flags = !{{!0, !1, !2}}  !0 = !{{i32 8, !{MARKS}, i32 {value}}}
            !1 = !{{i32 8, !\"sign-return-address\", i32 {value}}}  !2 = !{{i32 8, !\"sign-return-address-all\", i32 {value}}}"
        )
    };
    assert_eq!([0, 1, 2].map(|value| count(&assembly(core("m55"), &text(value)), "pacbti")), [0, 1, 0]);
    let tags = |core, value| {
        let code = assembly(core, &text(value));
        [50, 52, 74, 76].map(|tag| code.split_once(&format!("attribute\t{tag}, ")).map_or("", |it| &it.1[..1])).concat()
    };
    assert_eq!([tags(core("m55"), 0), tags(core("m55"), 2), tags(M85, 0), tags(M85, 2)], ["", "1111", "22", "2211"]);
}

#[test]
fn what_cannot_be_protected_is_refused() {
    let chained = format!("define void @f(ptr nest %p) {SIGNS_ALL} {{ ret void }}");
    let crowded = format!(
        "@p = global ptr null  define void @f(i64 %a, i64 %b) {SIGNS_ALL} {{ %to = load ptr, ptr @p  musttail call void %to(i64 %a, i64 %b)  ret void }}"
    );
    let growing = format!(
        "declare tailcc void @g(i64, i64, i64)  define tailcc void @f() {SIGNS_ALL} {{ musttail call tailcc void @g(i64 0, i64 0, i64 0)  ret void }}"
    );
    for (name, text) in [("m55", &chained), ("m55", &crowded), ("m55", &growing), ("m0", &crowded), ("a9", &crowded)] {
        let error = tinsmith(&format!("llc {}", core(name).flags.join(" ")), text).text().unwrap_err();
        assert!(error.contains("function 'f'") && error.contains("branch protection"), "{error}");
    }
}

#[test]
fn the_index_of_a_table_is_checked_even_if_it_cannot_be_wrong() {
    let text = |attributes: &str| {
        let cases: String = (0..8).map(|it| format!("i32 {it}, label %b{it} ")).collect();
        let blocks: String =
            (0..8).map(|it| format!("b{it}: call void asm sideeffect \"@ {it}\", \"\"()  ret void\n")).collect();
        format!(
            "define void @f(i32 %n) {attributes} {{ switch i32 %n, label %never [{cases}]  {blocks} never: unreachable }}"
        )
    };
    let counts =
        ["", MARKS].map(|it| ["tbb", "cmp"].map(|mnemonic| count(&assembly(core("m55"), &text(it)), mnemonic)));
    assert_eq!(counts, [[1, 0], [1, 1]]);
}
