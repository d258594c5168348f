//! `compile-time`: processor time and peak memory of the whole process, on one core, alternating with LLVM.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;

use super::Tally;
use super::corpus::{Bench, Case, Maker, Source};
use super::elf::Elf;
use crate::shell::scratch;
use crate::statistics::geometric_mean;
use crate::timing::{Effort, Timing};

/// Percentiles of the size of the IR. `types` is little code with much of `vmlinux.h`.
const CLASSES: [(&str, usize); 3] = [("small", 10), ("median", 50), ("types", 85)];
const PER_CLASS: usize = 2;
const LARGEST: usize = 4;
const FEWEST_SLOTS: u64 = 10;
const EFFORT: Effort = Effort { rounds: 15, seconds: 2.0 };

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

/// The modules that were timed, and the geometric means of their ratios.
pub struct Timings {
    pub names: Vec<String>,
    pub time: f64,
    pub memory: f64,
}

/// Times `opt` with `--optimize`, and otherwise `llc`.
pub fn run(bench: &Bench<'_>, tally: &mut Tally) -> Result<Timings> {
    let (cases, work) = (bench.cases(&bench.selftests(Source::is_plain_c)?, "bpfel")?, scratch()?);
    let chosen =
        if bench.options.only.is_empty() { choose(&cases)? } else { cases.iter().map(|it| ("", it)).collect() };
    let (mut names, mut timings) = (Vec::new(), Vec::new());
    for (class, Case { source, ir, .. }) in chosen {
        let job = |maker| {
            let mut tool = if bench.options.optimize { bench.opt(maker, ir) } else { bench.llc(maker, ir) };
            tool.arg("-o").arg(work.path().join("out"));
            vec![tool]
        };
        if let Some(timing) = tally.record(&source.name, EFFORT.alternate(&[Maker::Tinsmith, Maker::Llvm].map(job))) {
            println!("{class:8}{:40}{timing}", source.name);
            names.push(source.name.clone());
            timings.push(timing);
        }
    }
    let [time, memory] = [Timing::time, Timing::memory].map(|ratio| geometric_mean(timings.iter().map(ratio)));
    println!("Ratios by geometric mean: time {time:.3}, memory {memory:.3}");
    Ok(Timings { names, time, memory })
}
