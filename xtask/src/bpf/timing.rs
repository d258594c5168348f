//! `compile-time`: processor time and peak memory of the whole process, on one core, alternating with LLVM.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::{Result, bail};

use super::corpus::{Bench, Case, Maker, Source};
use super::elf::Elf;
use super::{Ratios, Tally};
use crate::shell::{host_tool, output, scratch};

/// Percentiles of the size of the IR. `types` is little code with much of `vmlinux.h`.
const CLASSES: [(&str, usize); 3] = [("small", 10), ("median", 50), ("types", 85)];
const PER_CLASS: usize = 2;
const LARGEST: usize = 4;
const FEWEST_SLOTS: u64 = 10;
const RUNS: usize = 7;

/// Some modules of each class, and those with the most code, one from each family of names.
fn choose(cases: &[Case]) -> Result<Vec<(&'static str, &Case)>> {
    let sized =
        cases.iter().map(|case| Ok((Elf::parse(&case.llvm_object)?.slots(), fs::metadata(&case.ir)?.len(), case)));
    let mut sized = sized.collect::<Result<Vec<_>>>()?;
    sized.retain(|&(slots, ..)| slots >= FEWEST_SLOTS);
    sized.sort_by_key(|&(_, bytes, _)| bytes);
    let mut chosen = Vec::new();
    for (class, percent) in CLASSES {
        chosen.extend(sized[sized.len() * percent / 100..].iter().take(PER_CLASS).map(|&(.., case)| (class, case)));
    }
    sized.sort_by_key(|&(slots, ..)| slots);
    let families: BTreeMap<String, _> =
        sized.iter().map(|it| (it.2.source.name.chars().take(6).collect(), it)).collect();
    let mut largest: Vec<_> = families.into_values().collect();
    largest.sort_by_key(|&&(slots, ..)| slots);
    chosen.extend(largest.iter().rev().take(LARGEST).map(|&&(.., case)| ("largest", case)));
    Ok(chosen)
}

/// Milliseconds and MiB.
fn measure(tool: &Command) -> Result<[f64; 2]> {
    let (work, mut command) = (scratch()?, Command::new("taskset"));
    command.args(["-c", "0"]).arg(host_tool("measure.c", &[])?).arg(tool.get_program()).args(tool.get_args());
    let report = output(command.arg("-o").arg(work.path().join("out")))?;
    let figures: Vec<f64> = report.split_whitespace().filter_map(|figure| figure.parse().ok()).collect();
    let [_wall, seconds, kibibytes] = *figures else { bail!("cannot read the measurement '{report}'") };
    Ok([seconds * 1000.0, kibibytes / 1024.0])
}

/// Our median and LLVM's, of the time and of the memory.
fn medians(tool: impl Fn(Maker) -> Command) -> Result<[(f64, f64); 2]> {
    let both = |_| Ok([measure(&tool(Maker::Tinsmith))?, measure(&tool(Maker::Llvm))?]);
    let samples = (0..RUNS).map(both).collect::<Result<Vec<_>>>()?;
    let median = |maker: usize, figure: usize| {
        let mut values: Vec<f64> = samples.iter().map(|sample| sample[maker][figure]).collect();
        values.sort_by(f64::total_cmp);
        values[RUNS / 2]
    };
    Ok([0, 1].map(|figure| (median(0, figure), median(1, figure))))
}

/// Times `opt` with `--optimize`, and otherwise `llc`.
pub fn run(bench: &Bench<'_>) -> Result<Tally> {
    let cases = bench.cases(&bench.selftests(Source::is_plain_c)?, "bpfel")?;
    let (mut tally, mut times, mut memories) = (Tally::default(), Ratios::default(), Ratios::default());
    for (class, case) in choose(&cases)? {
        let tool = |maker| if bench.options.optimize { bench.opt(maker, &case.ir) } else { bench.llc(maker, &case.ir) };
        let Some([time, memory]) = tally.record(&case.source.name, medians(tool)) else { continue };
        let show =
            |(ours, theirs): (f64, f64), unit| format!("{ours:7.1} / {theirs:7.1} {unit} = {:.3}", ours / theirs);
        println!("{class:8}{:40}{}    {}", case.source.name, show(time, "ms"), show(memory, "MiB"));
        times.0.push(time);
        memories.0.push(memory);
    }
    println!("Ratios by geometric mean: time {:.3}, memory {:.3}", times.mean(0.0), memories.mean(0.0));
    Ok(tally)
}
