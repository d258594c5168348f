//! Entry counts and branch weights steer inlining, unrolling, the choice of size or speed, and sections.

use tinsmith_tests::machine::CORES;
use tinsmith_tests::{run_main, tinsmith};

const ARM: &str = "-mtriple=thumbv7m-none-eabi";

/// A function that adds its argument to `@total` `count` times, and returns that.
fn adder(name: &str, count: usize, entries: &str) -> String {
    let step = |at| {
        format!(
            "%v{at} = load volatile i32, ptr @total\n%s{at} = add i32 %v{at}, %x\nstore volatile i32 %s{at}, ptr @total\n"
        )
    };
    let steps: String = (0..count).map(step).collect();
    format!("define i32 @{name}(i32 %x) {entries} {{\n{steps}ret i32 %s{}\n}}\n", count - 1)
}

/// A loop with a large callee on its usual way and a small one on another, with or without a profile that says so.
fn program(is_profiled: bool) -> String {
    let note = |text: &str| if is_profiled { text.to_owned() } else { String::new() };
    let (large, small) = (adder("large", 40, &note("!prof !1")), adder("small", 10, &note("!prof !2")));
    let [once, rarely, often] = ["!prof !3", ", !prof !4", ", !prof !5"].map(note);
    format!(
        r#"@total = global i32 0
        {large}{small}
        define i32 @main() {once} {{
        entry:
          br label %loop
        loop:
          %i = phi i32 [0, %entry], [%next, %latch]
          %sum = call i32 @large(i32 1)
          %is_odd = icmp eq i32 %sum, 7
          br i1 %is_odd, label %odd, label %latch{rarely}
        odd:
          call i32 @small(i32 %i)
          br label %latch
        latch:
          %next = add i32 %i, 1
          %again = icmp ult i32 %next, 500
          br i1 %again, label %loop, label %exit{often}
        exit:
          %wrong = xor i32 %sum, 20000
          ret i32 %wrong
        }}
        !llvm.module.flags = !{{!0}}
        !0 = !{{i32 1, !"ProfileSummary", !6}}
        !1 = !{{!"function_entry_count", i64 500}}
        !2 = !{{!"function_entry_count", i64 0}}
        !3 = !{{!"function_entry_count", i64 1}}
        !4 = !{{!"branch_weights", i32 0, i32 500}}
        !5 = !{{!"branch_weights", i32 499, i32 1}}
        !6 = !{{!7}}
        !7 = !{{!"DetailedSummary", !8}}
        !8 = !{{!9, !10}}
        !9 = !{{i32 990000, i64 400, i32 3}}
        !10 = !{{i32 999999, i64 1, i32 5}}"#
    )
}

fn output(command: &str, text: &str) -> String {
    tinsmith(command, text).text().unwrap()
}

#[test]
fn hot_calls_are_inlined_and_cold_ones_are_not() {
    for is_profiled in [false, true] {
        let optimised = output(&format!("opt {ARM} -O2"), &program(is_profiled));
        assert_eq!(
            ["call i32 @large", "call i32 @small"].map(|call| optimised.contains(call)),
            [!is_profiled, is_profiled]
        );
        assert_eq!(optimised.contains("optsize"), is_profiled);
        CORES.into_iter().for_each(|core| run_main("compile -O2", core, &program(is_profiled)).unwrap());
    }
}

#[test]
fn functions_go_to_sections_by_their_heat() {
    let sections = |options: &str, text: &str| {
        let assembly = output(&format!("llc {options}"), text);
        let names = assembly.lines().filter_map(|line| line.trim().strip_prefix(".section")?.split(',').next());
        names.map(|name| name.trim().replace('"', "")).filter(|name| name.starts_with(".text.")).collect::<Vec<_>>()
    };
    let (profiled, split) = (program(true), format!("{ARM} -function-sections"));
    assert_eq!(sections(&split, &profiled), [".text.hot.large", ".text.unlikely.small", ".text.hot.main"]);
    assert_eq!(sections(ARM, &format!("@total = global i32 0\n{}", adder("f", 1, "cold"))), [".text.unlikely."]);
    for options in [&format!("{ARM} -profile-guided-section-prefix=false"), &format!("{ARM} -O0"), "-mtriple=bpfel"] {
        assert_eq!(sections(options, &profiled), [""; 0]);
    }
    CORES.into_iter().for_each(|core| run_main("llc -O2", core, &profiled).unwrap());
}

#[test]
fn a_loop_is_unrolled_by_how_long_it_runs() {
    let copies = |repeats: u32| {
        let text = format!(
            r#"define void @fill(ptr %to, i32 %count) {{
            entry:
              br label %loop
            loop:
              %i = phi i32 [0, %entry], [%next, %loop]
              %cell = getelementptr i32, ptr %to, i32 %i
              store i32 %i, ptr %cell
              %next = add i32 %i, 1
              %again = icmp ne i32 %next, %count
              br i1 %again, label %loop, label %exit, !prof !0
            exit:
              ret void
            }}
            !0 = !{{!"branch_weights", i32 {repeats}, i32 1}}"#
        );
        output(&format!("opt {ARM} -passes=loop(loop-unroll)"), &text).matches("store").count()
    };
    assert_eq!([2, 20, 200].map(copies), [1, 5, 9]);
}
