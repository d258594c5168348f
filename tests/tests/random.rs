//! Seeded random programs give the interpreter's answers after code generation and after optimisation.

use std::ops::Range;

use tinsmith_tests::compile;
use tinsmith_tests::differential::check_seed;
use tinsmith_tests::machine::{CORES, Machine};
use tinsmith_tests::random::Features;

fn check(seeds: Range<u64>, command: impl Fn(u64) -> String) {
    let failures: Vec<String> =
        seeds.filter_map(|seed| check_seed(seed, Features::ALL, &command(seed)).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn optimised_code() {
    check(0..200, |_| "llc -O2".into());
}

/// Loop strength reduction leaves this program a rotation by a constant zero, which has no encoding.
#[test]
fn a_rotation_by_zero() {
    assert_eq!(check_seed(2891, Features { size: 60, ..Features::ALL }, "llc -O2"), Ok(()));
}

#[test]
fn unoptimised_code() {
    check(200..280, |_| "llc -O0".into());
}

#[test]
fn optimiser_and_code_generator() {
    check(300..400, |seed| format!("compile {}", ["-O1", "-O2", "-O3", "-Os", "-Oz"][seed as usize % 5]));
}

#[test]
fn default_pipeline() {
    check(400..600, |_| "opt -O2".into());
}

/// No pass may rely on what another leaves behind.
#[test]
fn passes_in_any_order() {
    let builder = tinsmith::pipeline_builder(None);
    let names = builder.catalogue().into_iter().flat_map(|(_, names)| names);
    let names: Vec<&str> = names.filter(|name| builder.parse(name).is_ok() && *name != "internalize").collect();
    check(600..800, |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let chosen: Vec<&str> = (0..12).map(|_| names[random.usize(..names.len())]).collect();
        format!("opt -passes=module({})", chosen.join(","))
    });
}

/// The blocks of so large a switch are made in the order of their values, not of the source.
#[test]
fn a_huge_switch_over_scattered_values() {
    let mut values: Vec<u32> = (0..1500_u32).map(|index| index.wrapping_mul(0x9e37_79b9)).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut values);
    let each =
        |line: fn(usize, u32) -> String| values.iter().enumerate().map(|(at, &it)| line(at, it)).collect::<String>();
    let text = format!(
        "define i32 @main(i32 %key) {{\nswitch i32 %key, label %other [{}]\n{}other: ret i32 -1\n}}",
        each(|at, value| format!("i32 {value}, label %case{at}\n")),
        each(|at, _| format!("case{at}: ret i32 {at}\n")),
    );
    for core in CORES {
        let mut machine = Machine::load(core, &[&compile("llc -O2", core, &text).unwrap()]).unwrap();
        for (at, &value) in (0..).zip(&values) {
            assert_eq!(machine.call("main", &[value]), Ok(at));
            assert_eq!(machine.call("main", &[value ^ 1]), Ok(u32::MAX));
        }
    }
}
