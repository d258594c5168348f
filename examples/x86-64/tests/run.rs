//! Links this target's objects with `cc` and runs them, so it needs a machine that can.
#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

use std::process::Command;

use tinsmith_tests::interpreter::{Datum, Interpreter};
use tinsmith_tests::with_targets;

const PROGRAM: &str = include_str!("program.ll");

fn llc(options: &str) -> tinsmith_tests::Output {
    let command =
        format!("llc -mtriple=x86_64-linux-gnu -relocation-model=pic -filetype=obj -verify-machineinstrs {options}");
    with_targets(&[&tinsmith_x86_64::TARGET], &command, PROGRAM)
}

fn run(options: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (object, program) = (folder.path().join("program.o"), folder.path().join("program"));
    std::fs::write(&object, llc(options).bytes().unwrap()).unwrap();
    assert!(Command::new("cc").arg(&object).arg("-o").arg(&program).status().unwrap().success());
    String::from_utf8(Command::new(program).output().unwrap().stdout).unwrap()
}

#[test]
fn native_code_agrees_with_the_interpreter() {
    let module = tinsmith::read("program.ll", PROGRAM).unwrap();
    let expected = Interpreter::new(&module).unwrap().call("checksum", &[Datum::bits(20)]).unwrap();
    let bmi2 = if is_x86_feature_detected!("bmi2") { "-mattr=+bmi2" } else { "-mattr=-bmi2" };
    for options in ["-O0", "-O2", "-opt-bisect-limit=0", bmi2] {
        assert_eq!(Datum::bits(run(options).trim().parse().unwrap()), expected, "{options}");
    }
}

#[test]
fn a_pass_follows_the_features_of_each_function() {
    let skipped = "Skipping pass x86-free-shifts on mix due to predicate 'bmi2'";
    let (without, with) = (llc("-debug-pass-manager"), llc("-debug-pass-manager -mattr=+bmi2"));
    assert!(without.stderr.contains(skipped) && !with.stderr.contains(skipped));
    assert_ne!(without.bytes().unwrap(), with.bytes().unwrap());
}
