//! The BPF suites: the kernel's selftests and random programs, judged by a real verifier.
//!
//! Programs are only ever loaded in a QEMU guest without a network, never into this machine's kernel.

mod btf;
mod corpus;
mod elf;
mod execution;
mod facts;
mod guest;
mod kernel;
pub mod model;
mod random;
pub mod timing;
mod traffic;
pub mod verification;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

use crate::statistics::geometric_mean;
pub use corpus::Bench;

/// The Debian packages that only these suites use.
pub const PACKAGES: &str = "linux-source-6.12 qemu-system-x86 bpftool make python3 libelf-dev zlib1g-dev zstd";

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Suite {
    /// Load the kernel's selftests, and compare slots, the verifier's work and stack
    Selftests,
    /// Compare their BTF, CO-RE relocations, symbols and data, in both byte orders
    Btf,
    /// Run random programs, a CO-RE program and the selftests that take packets
    Run,
    /// Compare what -bpf-verify says of the selftests with what the kernel does
    Model,
    /// Compare processor time and peak memory, on one core
    CompileTime,
}

#[derive(Parser)]
pub struct Options {
    /// The suites to run
    #[arg(required = true)]
    suites: Vec<Suite>,
    /// The instruction set
    #[arg(long, default_value = "v3", value_parser = ["v1", "v2", "v3", "v4"])]
    cpu: String,
    /// The version of Linux in the guest
    #[arg(long, default_value = "6.12", value_parser = ["6.12", "6.1"])]
    kernel: String,
    /// Start from unoptimised IR: judge `tinsmith opt` too, against opt-22
    #[arg(long)]
    optimize: bool,
    /// Have clang write bitcode
    #[arg(long)]
    bitcode: bool,
    /// How many random programs to run
    #[arg(long, default_value_t = 150)]
    seeds: u64,
    /// Take only this many selftests, evenly spread
    #[arg(long)]
    sample: Option<usize>,
    /// Take only the cases with these names
    #[arg(long, num_args = 1..)]
    only: Vec<String>,
    /// The command to judge [default: a fresh release build]
    #[arg(long)]
    tinsmith: Option<PathBuf>,
}

impl Options {
    fn wants(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|only| only == name)
    }
}

/// The verdicts of one suite.
#[derive(Default)]
pub struct Tally {
    passed: usize,
    failed: usize,
}

impl Tally {
    fn record<T>(&mut self, name: &str, verdict: Result<T>) -> Option<T> {
        *if verdict.is_ok() { &mut self.passed } else { &mut self.failed } += 1;
        verdict.inspect_err(|error| println!("{name}: FAILED: {error:#}")).ok()
    }
}

/// Pairs of a figure of ours and LLVM's.
#[derive(Default)]
struct Ratios(Vec<(f64, f64)>);

impl Ratios {
    /// The geometric mean of the ratios, in which nothing counts as less than `floor`.
    fn mean(&self, floor: f64) -> f64 {
        geometric_mean(self.0.iter().map(|(ours, theirs)| ours.max(floor) / theirs.max(floor)))
    }

    fn totals(&self) -> (f64, f64) {
        self.0.iter().fold((0.0, 0.0), |sums, pair| (sums.0 + pair.0, sums.1 + pair.1))
    }
}

/// Runs a `suite`, and returns its figures if every case passes.
pub fn judge<T>(options: &Options, suite: impl FnOnce(&Bench<'_>, &mut Tally) -> Result<T>) -> Result<T> {
    let mut tally = Tally::default();
    let figures = suite(&Bench::new(options)?, &mut tally)?;
    println!("bpf {}: {} passed, {} failed", options.cpu, tally.passed, tally.failed);
    ensure!(tally.passed > 0 && tally.failed == 0, "a case failed, or none could be judged");
    Ok(figures)
}

pub fn run(options: &Options) -> Result<()> {
    let mut failures = 0;
    for suite in &options.suites {
        println!("{suite:?}");
        let outcome = judge(options, |bench, tally| match suite {
            Suite::Selftests => verification::run(bench, tally).map(drop),
            Suite::Btf => facts::run(bench, tally),
            Suite::Run => execution::run(bench, tally),
            Suite::Model => model::run(bench, tally).map(drop),
            Suite::CompileTime => timing::run(bench, tally).map(drop),
        });
        failures += usize::from(outcome.inspect_err(|error| println!("FAILED: {error:#}")).is_err());
    }
    ensure!(failures == 0, "{failures} of the suites failed");
    Ok(())
}
