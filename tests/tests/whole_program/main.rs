//! The passes that see a whole module: random programs must do the same after each of them, and after the pipelines,
//! and what the world outside can see must stay. `SEEDS=2000` tries more programs.

mod programs;

use programs::{Writer, program};
use tinsmith_tests::differential::{check_code, check_refinement, interpret};
use tinsmith_tests::machine::CORES;
use tinsmith_tests::tinsmith;

const ARM: &str = "-mtriple=thumbv7m-none-eabi";

/// Tries `passes`, one after another, on programs of a `kind`. Each of the `statistics` must come up several times.
fn check(kind: fn(&mut Writer), passes: &[&str], statistics: &[&str]) {
    let seeds = std::env::var("SEEDS").map_or(80, |seeds| seeds.parse().unwrap());
    let mut log = String::new();
    for seed in 0..seeds {
        let text = program(seed, kind);
        let blame = |error: String| panic!("seed {seed}: {error}\n{text}");
        let steps: Vec<String> = passes.iter().map(|pass| format!("{ARM} -passes={pass}")).collect();
        check_refinement(&text, &steps).unwrap_or_else(blame);
        check_refinement(&text, &[format!("{ARM} -O2")]).unwrap_or_else(blame);
        let core = CORES[seed as usize % CORES.len()];
        check_code(&text, &interpret(&text).unwrap(), "compile -O2", core).unwrap_or_else(blame);
        log += &tinsmith(&format!("opt {ARM} -stats -passes=module({})", passes.join(",")), &text).stderr;
    }
    for statistic in statistics {
        assert!(log.matches(statistic).count() >= 3, "too few {statistic}");
    }
}

#[test]
fn variables_are_folded_dropped_moved_and_shrunk() {
    let statistics = [
        "stores removed",
        "fields folded",
        "fields moved to the stack",
        "variables shrunk",
        "tables narrowed",
        "calls made direct",
    ];
    check(Writer::variables, &["globalopt", "instcombine", "globalopt"], &statistics);
}

#[test]
fn objects_travel_in_registers() {
    check(Writer::objects, &["argpromotion", "sroa", "deadargelim"], &["arguments promoted"]);
}

#[test]
fn similar_functions_share_a_body() {
    let passes = ["mergefunc", "plan-inlining", "always-inline", "constmerge"];
    check(Writer::twins, &passes, &["functions merged", "calls marked", "constants merged"]);
}

#[test]
fn calls_with_one_literal_share_a_thunk() {
    check(Writer::twins, &["share-calls"], &["thunks made"]);
}

#[test]
fn a_thunk_needs_no_unwinder_if_its_callers_need_none() {
    let caller =
        |n| format!("define void @f{n}() minsize nounwind {{ call void @log(ptr @text, i32 {n}) ret void }}\n");
    let text =
        format!("declare void @log(ptr, i32) @text = external constant i8\n{}", (0..8).map(caller).collect::<String>());
    let assembly = tinsmith(&format!("compile {ARM} -passes=share-calls -filetype=asm"), text).text().unwrap();
    assert_eq!(assembly.matches(".cantunwind").count(), 9, "{assembly}");
}

#[test]
fn similar_endings_are_merged() {
    check(Writer::endings, &["rebase-phis", "merge-tails"], &["endings merged", "phis rebased"]);
}

#[test]
fn repeated_regions_become_functions() {
    check(Writer::macros, &["outline-regions"], &["regions outlined"]);
}

#[test]
fn the_few_values_of_a_parameter_decide_tests_and_copies() {
    check(Writer::modes, &["specialize", "always-inline"], &["copies made"]);
    check(Writer::modes, &["ipsccp"], &["tests decided"]);
}

#[test]
fn states_are_threaded_round_loops() {
    check(Writer::states, &["jump-threading"], &["edges threaded"]);
}

#[test]
fn a_load_outlives_stores_of_its_own_value() {
    check(Writer::reloads, &["gvn"], &["loads removed"]);
}

/// Whether `pass` changes `text`.
fn changes(target: &str, pass: &str, text: &str) -> bool {
    let after = |pass| tinsmith(&format!("opt {target} -passes={pass}"), text).text().unwrap();
    after(pass) != after("verify")
}

/// `pass` must change `text`, but not after any one of the `edits`, nor for BPF.
fn check_guards(pass: &str, text: &str, edits: &[(&str, &str)]) {
    assert!(changes(ARM, pass, text));
    assert!(!changes("-mtriple=bpfel", pass, text));
    for (old, new) in edits {
        assert!(!changes(ARM, pass, &text.replace(old, new)), "{pass} ignores {new}");
    }
}

#[test]
fn a_variable_that_others_may_see_stays() {
    let text = "@count = internal global i32 0, align 4
                define void @tick() {
                  %old = load i32, ptr @count, align 4
                  %new = add i32 %old, 1
                  store i32 %new, ptr @count
                  ret void
                } ;end";
    let edits = [
        ("internal", "weak"),
        ("internal", "internal externally_initialized"),
        ("i32 0,", "i32 0, section \".noinit\","),
        ("store", "store volatile"),
        ("load i32, ptr @count", "load atomic i32, ptr @count monotonic"),
        ("@tick()", "@tick() noinline optnone"),
        (";end", "@llvm.used = appending global [1 x ptr] [ptr @count], section \"llvm.metadata\""),
        (";end", "@other = alias i32, ptr @count"),
        ("ret void", "call void asm \"\", \"i\"(ptr @count) ret void"),
    ];
    check_guards("globalopt", text, &edits);
}

#[test]
fn a_variable_that_another_activation_may_change_stays_off_the_stack() {
    let text = "@kept = internal global i32 0
                @port = external global i32
                declare void @unknown()
                define weak void @replaceable() { ret void }
                define i32 @f(i32 %x) {
                  store i32 %x, ptr @kept ;between
                  %y = load i32, ptr @kept
                  ret i32 %y
                }";
    let between = [
        "\ncall void @unknown()",
        "\ncall void @replaceable()",
        "\ncall i32 @f(i32 0)",
        "\nfence seq_cst",
        "\nstore volatile i32 1, ptr @port",
        "\ncall void asm sideeffect \"wfi\", \"~{memory}\"()",
    ];
    check_guards("globalopt", text, &between.map(|code| (";between", code)));
}

#[test]
fn a_signature_that_is_tied_down_stays() {
    let text = "define internal i32 @get(ptr %p) { %x = load i32, ptr %p ret i32 %x }
                define i32 @f(ptr %q) { %x = call i32 @get(ptr %q) ret i32 %x } ;end";
    let edits = [
        ("internal", "linkonce_odr"),
        ("call", "musttail call"),
        ("load", "load volatile"),
        ("(ptr %p)", "(ptr %p, ...)"),
        ("(ptr %p)", "(ptr %p) noinline optnone"),
        ("(ptr %p)", "(ptr %p) null_pointer_is_valid"),
        (";end", "@address = global ptr @get"),
    ];
    check_guards("argpromotion", text, &edits);
}

#[test]
fn a_function_that_is_special_keeps_its_body() {
    let calls = "call void @work(i32 1)\n".repeat(12);
    let twin = |name| {
        format!("define void @{name}(i32 %x) minsize nounwind {{ {calls} call void @{name}.hook() ret void }}\n")
    };
    let text =
        format!("declare void @work(i32) declare void @a.hook() declare void @b.hook()\n{}{}", twin("a"), twin("b"));
    let edits = [
        ("define", "define weak"),
        ("minsize", ""),
        ("nounwind", "\"interrupt\"=\"IRQ\""),
        ("nounwind", "\"cmse_nonsecure_entry\""),
        ("nounwind", "naked"),
        ("nounwind", "\"dontcall-error\"=\"no\""),
        ("nounwind", "section \".ramfunc\""),
        ("i32 %x", "i32 %x, ..."),
        ("i32 %x", "ptr byval(i32) %x"),
        ("declare void @a.hook", "declare extern_weak void @a.hook"),
        ("@b.hook()\n", "@b.hook() returns_twice\n"),
        ("ret void", "call ptr @llvm.returnaddress(i32 0) ret void"),
    ];
    check_guards("mergefunc", &text, &edits);
}

#[test]
fn stores_stay_in_the_callee_if_a_jump_may_land_in_the_caller() {
    let text = "declare void @may_jump() declare i32 @setjmp(ptr) returns_twice
                define internal void @set(ptr noalias %p) { store i32 5, ptr %p call void @may_jump() ret void }
                define i32 @f(ptr %buffer) {
                  %slot = alloca i32 ;start
                  call void @set(ptr %slot)
                  %x = load i32, ptr %slot
                  ret i32 %x
                }";
    let starts = ["\ncall i32 @setjmp(ptr %buffer)", "\ncall i32 @llvm.eh.sjlj.setjmp(ptr %buffer)"];
    check_guards("argpromotion", text, &starts.map(|code| (";start", code)));
}

#[test]
fn merged_functions_keep_the_pragmas_of_their_loops() {
    let calls = "call void @work(i32 %i)\n".repeat(12);
    let twin = |n| {
        format!(
            "define void @f{n}() minsize nounwind {{
             entry: br label %loop
             loop:
               %i = phi i32 [ {n}, %entry ], [ %next, %loop ]
               {calls} %next = add i32 %i, 1
               %is_last = icmp eq i32 %next, 100
               br i1 %is_last, label %done, label %loop, !llvm.loop !{n}
             done: ret void
             }}
             !{n} = distinct !{{!{n}, !2}}\n"
        )
    };
    let pragmas = "!2 = !{!\"llvm.loop.unroll.count\", i32 2} !3 = !{!\"llvm.loop.unroll.count\", i32 4}";
    let text = format!("declare void @work(i32)\n{}{}{pragmas}", twin(0), twin(1));
    check_guards("mergefunc", &text, &[("!{!1, !2}", "!{!1, !3}"), ("!{!0, !2}", "!{!0}")]);
    let merged = tinsmith(&format!("opt {ARM} -passes=mergefunc"), text).text().unwrap();
    assert_eq!(merged.matches(", !llvm.loop").count(), 1, "{merged}");
}

#[test]
fn a_region_keeps_what_its_functions_ask_for() {
    let stores = "store volatile ptr %value, ptr %place\n".repeat(7) + &"store ptr %value, ptr %error\n".repeat(7);
    let user = |n| {
        format!("define void @f{n}(ptr %place, ptr %value, ptr %error) minsize {{ {} ret void }}\n", stores.repeat(2))
    };
    let text: String = (0..4).map(user).collect();
    let edits = [("ptr %error)", "ptr swifterror %error)"), ("minsize", "minsize \"dontcall-warn\"=\"no\"")];
    check_guards("outline-regions", &text, &edits);
    let text = text.replace("minsize", "minsize noimplicitfloat cold");
    let outlined = tinsmith(&format!("opt {ARM} -passes=outline-regions"), text).text().unwrap();
    assert_eq!(outlined.matches("noimplicitfloat").count(), 2, "{outlined}");
}

#[test]
fn a_constructor_stays_if_a_linker_could_not_compute_its_result() {
    let is_run = |value: &str| {
        let value = ["a", "b", "code"].iter().fold(value.to_owned(), |value, name| {
            value.replace(&format!("&{name}"), &format!("i32 ptrtoint (ptr @{name} to i32)"))
        });
        let text = format!(
            "@a = external global i32 @b = external global i32 declare void @code()
             @result = global [2 x i32] zeroinitializer
             @llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }}]
               [{{ i32, ptr, ptr }} {{ i32 65535, ptr @init, ptr null }}]
             define internal void @init() {{ store {value}, ptr @result ret void }}"
        );
        changes(ARM, "run-constructors", &text)
    };
    for value in ["&code", "i32 add (&a, i32 5)"] {
        assert!(is_run(value), "{value}");
    }
    let beyond_a_linker = [
        "i32 sub (&a, &b)",
        "i32 add (&a, &b)",
        "i32 sub (i32 5, &a)",
        "i32 xor (&a, i32 5)",
        "i32 add (&code, i32 -1)",
        "i16 ptrtoint (ptr @a to i16)",
    ];
    for value in beyond_a_linker {
        assert!(!is_run(value), "{value}");
    }
}
