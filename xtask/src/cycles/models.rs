//! What `llvm-mca` says of the hot blocks, on cores that the plugin has no timing table for: whether ours are as fast as
//! clang's, and whether Tinsmith's own machine model agrees with it.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use regex::Regex;

use super::labels;
use super::listing::{Block, Listing, hottest};
use super::mca::Mca;
use crate::comparison::Comparison;
use crate::firmware::{self, Case, Compiler, Group};
use crate::profile::Run;
use crate::statistics::quantile;

pub const USUAL_GROUPS: &str = "libraries/m7/O2 coremark/m7/O2 dsp/m7/O3 coremark/m55/O2 dsp/m55/O3 loops/m55/O2 \
                                coremark/a7-neon/O2 dsp/a7-neon/O3 loops/a7-neon/O2";

/// The hot blocks have this share of a program's executed instructions.
const HOT_SHARE: f64 = 0.99;
const CONDITION: &str = "(eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)";
const KINDS_LISTED: usize = 8;
const FITTING_ROUNDS: usize = 200;
/// Draws the fit of a rare kind of instruction towards no difference, as if this many more blocks had agreed.
const DOUBT: f64 = 4.0;

/// The runs of each hot block times its cycles. Any other instruction counts as one cycle.
fn rated_cycles(run: &Run, group: &Group, mca: &mut Mca) -> Result<u64> {
    let listing = Listing::of(run, group.config)?;
    let hot = hottest(listing.blocks().collect(), HOT_SHARE, |block| block.cycles());
    let cycles =
        |(block, rating): (&Block<'_>, Option<f64>)| block.runs() as f64 * rating.unwrap_or(block.0.len() as f64);
    let rated: f64 = hot.iter().zip(mca.repeated(&hot)?).map(cycles).sum();
    Ok(rated as u64 + run.profile.counts().instructions - hot.iter().map(|block| block.cycles()).sum::<u64>())
}

/// Prints and returns the `cycles` that `llvm-mca` gives our builds and clang's.
pub fn beside_clang(group: &Group, cases: &[Case], ours: Compiler<'_>) -> Result<Comparison> {
    let (mut mca, mut figures) = (Mca::new(group.config)?, Vec::new());
    let runs = firmware::runs(group, cases, ours)?.into_iter().zip(firmware::runs(group, cases, Compiler::Clang)?);
    for (case, (ours, theirs)) in cases.iter().zip(runs) {
        let cycles = ("cycles", rated_cycles(&ours, group, &mut mca)?, Some(rated_cycles(&theirs, group, &mut mca)?));
        figures.push((case.name.clone(), vec![cycles]));
    }
    let comparison = Comparison(figures);
    comparison.print(&format!("{group} by llvm-mca"));
    Ok(comparison)
}

/// One of the compiler's blocks, by both models.
struct Sample {
    ours: f64,
    theirs: f64,
    /// How many instructions it has with each mnemonic.
    kinds: BTreeMap<String, f64>,
    text: String,
}

/// The compiler's own blocks, each with its estimate. Padding and data end one.
fn labelled<'a>(listing: &'a Listing<'_>) -> Vec<(Block<'a>, u32)> {
    let image = &listing.profile.image;
    let mut estimates = BTreeMap::new();
    for (address, cycles) in image.labels.iter().filter_map(|(at, name)| Some((*at, labels::estimate(name)?))) {
        // An empty block has the address of the next.
        estimates.entry(address).and_modify(|known: &mut u32| *known = cycles.max(*known)).or_insert(cycles);
    }
    let blocks = listing.lines.chunk_by(|_, next| {
        let (address, mnemonic) = (next.instruction.address, next.instruction.mnemonic());
        let is_start = estimates.contains_key(&address) || image.functions.contains_key(&address);
        !is_start && !mnemonic.starts_with('.') && !mnemonic.starts_with("nop")
    });
    blocks.map(Block).filter_map(|block| Some((block, *estimates.get(&block.address())?))).collect()
}

fn samples(run: &Run, group: &Group, mca: &mut Mca) -> Result<Vec<Sample>> {
    let (listing, call) = (Listing::of(run, group.config)?, Regex::new(&format!("^blx?{CONDITION}?$"))?);
    let blocks = labelled(&listing);
    ensure!(!blocks.is_empty(), "{group}: no block has an estimate");
    let mut hot = hottest(blocks, HOT_SHARE, |(block, _)| block.cycles());
    hot.retain(|(block, _)| block.0.iter().all(|line| !call.is_match(line.instruction.mnemonic())));
    let (blocks, estimates): (Vec<_>, Vec<_>) = hot.into_iter().unzip();
    let branch = Regex::new(&format!("^b{CONDITION}$"))?;
    let sample = |((block, ours), theirs): ((&Block<'_>, u32), Option<f64>)| {
        let mut kinds = BTreeMap::new();
        for line in block.0 {
            let mnemonic = line.instruction.mnemonic().trim_end_matches(".w");
            *kinds.entry(branch.replace(mnemonic, "b<cond>").into_owned()).or_default() += 1.0;
        }
        let text = block.0.iter().map(|line| &*line.instruction.text).collect::<Vec<_>>().join("; ");
        Some(Sample { ours: ours.into(), theirs: theirs?, kinds, text })
    };
    Ok(blocks.iter().zip(estimates).zip(mca.once(&blocks)?).filter_map(sample).collect())
}

/// For each kind of instruction: by how many cycles our estimate of one exceeds theirs, by least squares, and how many
/// there are. Those that explain most come first.
fn disagreements(samples: &[Sample]) -> Vec<(&str, f64, f64)> {
    let mut occurrences = BTreeMap::<&str, Vec<(usize, f64)>>::new();
    for (index, sample) in samples.iter().enumerate() {
        sample.kinds.iter().for_each(|(kind, &count)| occurrences.entry(kind).or_default().push((index, count)));
    }
    let mut unexplained: Vec<f64> = samples.iter().map(|sample| sample.ours - sample.theirs).collect();
    let mut fits: Vec<_> =
        occurrences.iter().map(|(&kind, all)| (kind, 0.0, all.iter().map(|it| it.1).sum())).collect();
    // Coordinate descent. A long block has room for more error, so it weighs less.
    let weight = |index: usize| 1.0 / samples[index].theirs.sqrt();
    for _ in 0..FITTING_ROUNDS {
        for ((_, excess, _), all) in fits.iter_mut().zip(occurrences.values()) {
            let slope: f64 = all.iter().map(|&(index, count)| weight(index) * count * unexplained[index]).sum();
            let curvature: f64 = all.iter().map(|&(index, count)| weight(index) * count * count).sum();
            let step = (slope - DOUBT * *excess) / (curvature + DOUBT);
            *excess += step;
            all.iter().for_each(|&(index, count)| unexplained[index] -= step * count);
        }
    }
    fits.sort_by(|a: &(_, f64, f64), b| (b.1 * b.2).abs().total_cmp(&(a.1 * a.2).abs()));
    fits
}

fn print_agreement(config: &str, mca: &Mca, mut samples: Vec<Sample>) {
    let ratio = |sample: &Sample| sample.ours / sample.theirs;
    // These may well take no time. Any other instruction without a timing would make its block unfair.
    let is_folded = |kind: &str| kind.starts_with("it") || kind.starts_with("le");
    samples.retain(|sample| sample.kinds.keys().all(|kind| is_folded(kind) || !mca.untimed.contains(kind)));
    samples.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)).then_with(|| a.text.cmp(&b.text)));
    samples.dedup_by(|a, b| a.text == b.text);
    let [tenth, quarter, median, three_quarters, nine_tenths] =
        [0.1, 0.25, 0.5, 0.75, 0.9].map(|share| quantile(samples.iter().map(ratio), share));
    println!(
        "{config}: our model over llvm-mca's {}, on {} hot blocks: median {median:.2}, \
         half within {quarter:.2} to {three_quarters:.2}, four fifths within {tenth:.2} to {nine_tenths:.2}",
        mca.cpu,
        samples.len()
    );
    for (kind, excess, count) in disagreements(&samples).into_iter().take(KINDS_LISTED) {
        println!("    {kind:14}{excess:+6.2} cycles each, {count:5} times");
    }
    for Sample { ours, theirs, text, .. } in samples.first().into_iter().chain(samples.last()) {
        println!("    {ours} against {theirs}: {text:.300}");
    }
    if !mca.untimed.is_empty() {
        println!("    llvm-mca has no timing for {}", mca.untimed.iter().cloned().collect::<Vec<_>>().join(", "));
    }
}

pub fn check(chosen: &[(Group, Vec<Case>)], ours: Compiler<'_>) -> Result<()> {
    ensure!(chosen.iter().all(|(group, _)| !group.is_lto), "with LTO there is no assembly text to read estimates from");
    for (group, cases) in chosen.iter().filter(|(group, _)| group.config.name == "m7") {
        beside_clang(group, cases, ours)?;
    }
    let mut cores = BTreeMap::new();
    for (group, cases) in chosen {
        let (mca, all) = cores.entry(group.config.name).or_insert((Mca::new(group.config)?, Vec::new()));
        for run in firmware::runs(group, cases, ours.marking_blocks())? {
            all.extend(samples(&run, group, mca)?);
        }
    }
    cores.into_iter().for_each(|(config, (mca, samples))| print_agreement(config, &mca, samples));
    Ok(())
}

#[test]
fn the_fit_finds_the_instruction_that_is_to_blame() {
    let sample = |index: u32| {
        let (loads, sums) = (f64::from(index % 5), f64::from(index % 7 + 1));
        let kinds = [("ldr".to_owned(), loads), ("add".to_owned(), sums)].into();
        Sample { ours: 2.0 * loads + sums, theirs: loads + sums, kinds, text: String::new() }
    };
    let samples: Vec<Sample> = (0..200).map(sample).collect();
    let [("ldr", loads, _), ("add", sums, _)] = disagreements(&samples)[..] else { panic!("ldr is not first") };
    assert!((loads - 1.0).abs() < 0.05 && sums.abs() < 0.05, "{loads} {sums}");
}
