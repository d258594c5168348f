//! Runs the differential test on many seeds, or prints one seed's program.

use std::process::ExitCode;

use tinsmith_tests::differential::check_seed;
use tinsmith_tests::random::{Features, program};

const USAGE: &str = "\
Usage: fuzz FIRST..END SIZE COMMAND...    Check COMMAND, such as 'llc -O2', 'compile -Oz' or 'opt -passes=sroa'
       fuzz SEED SIZE                     Print a program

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
    let failures = seeds.clone().filter_map(|seed| check_seed(seed, features, &command.join(" ")).err());
    let failed = failures.inspect(|failure| println!("{failure}")).count();
    println!("{failed} of {} seeds failed", seeds.count());
    Some(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
