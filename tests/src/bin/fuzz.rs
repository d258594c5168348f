//! Runs the differential test on many seeds, or prints one seed's program.

use std::process::ExitCode;

use tinsmith_tests::differential::{check_bpf_seed, check_seed};
use tinsmith_tests::random::{Features, program};

const USAGE: &str = "\
Usage: fuzz FIRST..END SIZE COMMAND...        Check COMMAND, such as 'llc -O2', 'compile -Oz' or 'opt -passes=sroa'
       fuzz FIRST..END SIZE bpf COMMAND...    The same for BPF instead of ARM
       fuzz SEED SIZE                         Print a program

SIZE is the most statements in a function: small programs make small failures.";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    run(&arguments).unwrap_or_else(|| {
        eprintln!("{USAGE}");
        ExitCode::FAILURE
    })
}

fn run(arguments: &[String]) -> Option<ExitCode> {
    let [seeds, size, command @ ..] = arguments else { return None };
    let features = Features { size: size.parse().ok()?, ..Features::ALL };
    let Some((first, end)) = seeds.split_once("..") else {
        print!("{}", program(seeds.parse().ok()?, features));
        return Some(ExitCode::SUCCESS);
    };
    let seeds = first.parse::<u64>().ok()?..end.parse().ok()?;
    let check = |seed| match command {
        [target, command @ ..] if target == "bpf" => check_bpf_seed(seed, features.size, &command.join(" ")),
        _ => Some(check_seed(seed, features, &command.join(" "))),
    };
    let mut ran = 0;
    let failures = seeds.filter_map(check).inspect(|_| ran += 1).filter_map(Result::err);
    let failed = failures.inspect(|failure| println!("{failure}")).count();
    println!("{failed} of {ran} seeds failed");
    Some(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
