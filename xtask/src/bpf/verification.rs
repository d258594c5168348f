//! `selftests`: every program that the verifier accepts from LLVM's object must be accepted from ours.

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::corpus::{Bench, Case};
use super::elf::{Elf, SLOT};
use super::guest::{Guest, Job, Outcome};
use super::{Ratios, Tally};

#[derive(Default)]
struct Figures {
    slots: Ratios,
    processed: Ratios,
    stack: Ratios,
}

/// The instructions that the verifier processed, and the stack bytes summed over the subprograms.
fn statistics(log: &str) -> Result<(f64, f64)> {
    let sum = |label: &str| -> Option<f64> {
        let figures = log.lines().find_map(|line| line.strip_prefix(label))?.split(' ').next()?;
        figures.split('+').map(|figure| figure.parse::<f64>().ok()).sum()
    };
    sum("processed ").zip(sum("stack depth ")).with_context(|| format!("no statistics in the verifier's log:\n{log}"))
}

/// Checks that nothing was lost, and adds to `figures` if the case is in C.
fn compare(case: &Case, object: &[u8], ours: &Outcome, theirs: &Outcome, figures: &mut Figures) -> Result<()> {
    ensure!(ours.opened, "libbpf cannot open the object: {}", ours.reason(""));
    if let Some(lost) = theirs.accepted.keys().find(|name| !ours.accepted.contains_key(*name)) {
        bail!("{lost} is not accepted: {}", ours.reason(lost));
    }
    if case.source.is_plain_c() {
        let slots = (Elf::parse(object)?.slots() as f64, Elf::parse(&case.llvm_object)?.slots() as f64);
        figures.slots.0.extend((slots.1 > 0.0).then_some(slots));
        for (name, log) in &theirs.accepted {
            let (own, other) = (statistics(&ours.accepted[name])?, statistics(log)?);
            figures.processed.0.push((own.0, other.0));
            figures.stack.0.push((own.1, other.1));
        }
    }
    Ok(())
}

/// Returns each figure's name, the geometric mean of its ratios, and the ratio of its totals.
pub fn run(bench: &Bench<'_>, tally: &mut Tally) -> Result<[(&'static str, f64, f64); 3]> {
    let (guest, cases) = (Guest::new(&bench.options.kernel)?, bench.cases(&bench.selftests(|_| true)?, "bpfel")?);
    let jobs: Vec<_> = cases.iter().map(|case| Job { object: &case.llvm_object, commands: "load\n".into() }).collect();
    let expected: Vec<(&Case, Outcome)> = cases.iter().zip(guest.run(&jobs)?).filter(|pair| pair.1.opened).collect();
    let builds: Vec<Result<Vec<u8>>> = expected.par_iter().map(|(case, _)| bench.build(case)).collect();
    let jobs = expected.iter().zip(&builds).map(|((_, theirs), build)| {
        let chosen: String = theirs.accepted.keys().map(|name| format!("only {name}\nexplain {name}\n")).collect();
        // The `-` keeps an empty choice from meaning every program.
        Job { object: build.as_deref().unwrap_or_default(), commands: format!("only -\n{chosen}load\n") }
    });
    let outcomes = guest.run(&jobs.collect::<Vec<_>>())?;

    let mut figures = Figures::default();
    for (((case, theirs), build), ours) in expected.iter().zip(builds).zip(&outcomes) {
        tally.record(&case.source.name, build.and_then(|object| compare(case, &object, ours, theirs, &mut figures)));
    }
    let programs: usize = expected.iter().map(|(_, theirs)| theirs.accepted.len()).sum();
    println!("Linux {} accepts {programs} programs from LLVM. In the C files:", bench.options.kernel);
    let Figures { slots, processed, stack } = figures;
    let kinds =
        [("Instruction slots", slots, 1), ("Instructions verified", processed, 1), ("Stack bytes", stack, SLOT)];
    Ok(kinds.map(|(what, ratios, floor)| {
        let ((ours, theirs), mean) = (ratios.totals(), ratios.mean(floor as f64));
        println!("{what:22} geometric mean {mean:.3}, total {ours} / {theirs} = {:.3}", ours / theirs);
        (what, mean, ours / theirs)
    }))
}
