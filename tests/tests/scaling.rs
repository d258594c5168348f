//! Shapes that would make the optimiser, or the code generator after it, quadratic. Each is large enough to meet the
//! limit that prevents that, and must still compute the right answer.

use tinsmith_tests::machine::{CORES, Machine};
use tinsmith_tests::{compile, tinsmith};

fn each(count: u32, line: impl Fn(u32) -> String) -> String {
    (0..count).map(line).collect()
}

fn optimised(text: &str) -> String {
    tinsmith("opt -O2 -mtriple=thumbv7m-none-eabi", text).text().unwrap()
}

fn load(text: &str) -> Machine {
    Machine::load(CORES[0], &[&compile("compile -O2", CORES[0], text).unwrap()]).unwrap()
}

#[test]
fn early_returns_and_empty_cases_meet_in_one_phi() {
    let tests = each(300, |n| {
        format!(
            "test{n}: %x{n} = load volatile i32, ptr %key
               %is{n} = icmp eq i32 %x{n}, {n}
               br i1 %is{n}, label %found{n}, label %test{}
             found{n}: store i32 {}, ptr %result
               br label %out\n",
            n + 1,
            n * n % 7
        )
    });
    let cases = each(300, |n| format!("i32 {}, label %found{n}\n", 1000 + 5 * n));
    let text = format!(
        "define i32 @main(i32 %x) {{
           %key = alloca i32
           %result = alloca i32
           store i32 %x, ptr %key
           switch i32 %x, label %test0 [ {cases} ]
         {tests} test300: store i32 9, ptr %result
           br label %out
         out: %value = load i32, ptr %result
           ret i32 %value
         }}"
    );
    let mut machine = load(&text);
    for n in 0..300 {
        assert_eq!(
            [n, 1000 + 5 * n, 1001 + 5 * n].map(|x| machine.call("main", &[x]).unwrap()),
            [n * n % 7, n * n % 7, 9]
        );
    }
}

#[test]
fn a_long_chain_of_only_calls_is_cut() {
    let links = each(100, |n| {
        format!(
            "define internal i32 @link{}(i32 %x) {{
               {} %below = call i32 @link{n}(i32 %x)
               %sum = add i32 %below, %x
               ret i32 %sum
             }}\n",
            n + 1,
            "store volatile i32 %x, ptr @seen\n".repeat(4)
        )
    });
    let text = format!(
        "@seen = global i32 0
         define internal i32 @link0(i32 %x) {{ ret i32 0 }}
         {links} define i32 @main(i32 %x) {{
           %sum = call i32 @link100(i32 %x)
           ret i32 %sum
         }}"
    );
    let inlined = tinsmith("opt -passes=cgscc(inline),globaldce", &text).text().unwrap();
    assert_eq!(inlined.matches("define internal").count(), 3);
    assert_eq!(load(&text).call("main", &[3]), Ok(300));
}

#[test]
fn a_crowd_of_idle_variables_stays_in_memory() {
    let program = |count: u32| {
        let slots = each(count, |n| format!("%slot{n} = alloca i32\nstore i32 1, ptr %slot{n}\n"));
        let branches = each(count, |n| {
            format!(
                "%is{n} = icmp ugt i32 %x, {n}
                 br i1 %is{n}, label %set{n}, label %next{n}
                 set{n}: %value{n} = load volatile i32, ptr @three
                   store i32 %value{n}, ptr %slot{n}
                   br label %next{n}
                 next{n}:\n"
            )
        });
        let sums =
            each(count, |n| format!("%last{n} = load i32, ptr %slot{n}\n%sum{} = add i32 %sum{n}, %last{n}\n", n + 1));
        format!(
            "@three = global i32 3
             define i32 @main(i32 %x, i32 %sum0) {{
             {slots} {branches} {sums} ret i32 %sum{count}
             }}"
        )
    };
    assert_eq!([100, 600].map(|count| optimised(&program(count)).contains("alloca")), [false, true]);
    assert_eq!(load(&program(600)).call("main", &[50, 0]), Ok(700));
}

#[test]
fn a_large_aggregate_is_stored_by_members() {
    for inserted in [70, 100] {
        let insertions = each(inserted, |n| format!("%a{} = insertvalue [100 x i8] %a{n}, i8 {n}, {n}\n", n + 1));
        let text = format!(
            "@ones = constant [100 x i8] c\"{}\"
             @out = global [100 x i8] zeroinitializer
             define void @main(i8 %x) {{
               %ones = load [100 x i8], ptr @ones
               %a0 = insertvalue [100 x i8] %ones, i8 %x, 5
               {insertions} %last = insertvalue [100 x i8] %a{inserted}, i8 %x, 6
               store [100 x i8] %last, ptr @out
               ret void
             }}",
            "\\01".repeat(100)
        );
        assert!(!optimised(&text).contains("insertvalue"));
        let mut machine = load(&text);
        machine.call("main", &[200]).unwrap();
        let mut expected: Vec<u8> = (0..100).map(|n| if n < inserted { n as u8 } else { 1 }).collect();
        expected[6] = 200;
        assert_eq!(machine.read(machine.symbol("out").unwrap(), 100), Ok(expected));
    }
}

#[test]
fn a_chain_of_insertions_leaves_the_links_that_are_used_again() {
    for (ty, insert, index) in [("[40 x i32]", "insertvalue", ""), ("<40 x i32>", "insertelement", "i32 ")] {
        let insertions = each(40, |n| format!("%a{} = {insert} {ty} %a{n}, i32 {n}, {index}{n}\n", n + 1));
        let text = format!(
            "@out = global [2 x [64 x i32]] zeroinitializer, align 256
             define void @main() {{
               %a0 = freeze {ty} zeroinitializer
               {insertions} store {ty} %a20, ptr @out
               store {ty} %a40, ptr getelementptr (i32, ptr @out, i32 64)
               ret void
             }}"
        );
        let mut machine = Machine::load(CORES[0], &[&compile("llc -O2", CORES[0], &text).unwrap()]).unwrap();
        machine.call("main", &[]).unwrap();
        for (offset, inserted) in [(0, 20), (256, 40)] {
            let expected = (0..40u32).flat_map(|n| if n < inserted { n } else { 0 }.to_le_bytes()).collect();
            assert_eq!(machine.read(machine.symbol("out").unwrap() + offset, 160), Ok(expected));
        }
    }
}
