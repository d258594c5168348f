//! The functions that lose most cycles to clang and to `gcc -O2`, and their code.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::listing::{Block, Listing, hottest};
use crate::disassembly::side_by_side;
use crate::firmware::{self, Case, Compiler, Group};
use crate::profile::Run;

/// The blocks that are listed have this share of their function's cycles, unless that takes too many.
const HOT_SHARE: f64 = 0.8;
const MOST_BLOCKS: usize = 4;

/// The runs of a group's cases by each compiler, ours first.
struct Builds<'a>(Vec<(Compiler<'a>, Vec<Run>)>);

impl<'a> Builds<'a> {
    fn of(group: &Group, cases: &[Case], ours: Compiler<'a>) -> Result<Self> {
        let build = |compiler| firmware::runs(group, cases, compiler).map(|runs| (compiler, runs));
        let gcc = build(Compiler::Gcc).inspect_err(|error| println!("gcc is left out: {error:#}")).ok();
        Ok(Builds([build(ours)?, build(Compiler::Clang)?].into_iter().chain(gcc).collect()))
    }

    fn listings(&self, group: &Group, case: usize) -> Result<Vec<Listing<'_>>> {
        self.0.iter().map(|(_, runs)| Listing::of(&runs[case], group.config)).collect()
    }
}

struct Loss {
    /// Beside the better of the others, as a share of all our cycles in the program.
    share: f64,
    text: String,
}

fn columns(cycles: impl Iterator<Item = f64>) -> String {
    cycles.map(|cycles| format!("{cycles:11.0}")).collect()
}

fn describe(block: Block<'_>) -> String {
    let (address, runs, cycles, length) = (block.address(), block.runs(), block.cycles(), block.0.len());
    format!(
        "{address:x}: {runs} runs of {length} instructions, {:.1} each, {cycles} in all",
        cycles as f64 / runs as f64
    )
}

fn losses_in(case: &str, listings: &[Listing<'_>]) -> Vec<Loss> {
    let names = listings.iter().map(|listing| listing.functions().into_keys().collect::<BTreeSet<_>>());
    let mut shared = names.reduce(|all, own| &all & &own).unwrap_or_default();
    // Two compilers may give this name to unrelated code.
    shared.retain(|name| !name.starts_with("OUTLINED_FUNCTION"));
    let (folded, ours): (Vec<_>, _) = (listings.iter().map(|listing| listing.folded(&shared)).collect(), &listings[0]);
    let (total, blocks): (_, Vec<_>) = (ours.profile.counts().cycles as f64, ours.blocks().collect());
    let loss = |&function: &&str| {
        let cycles = || folded.iter().map(|cycles| cycles[function]);
        let share = (folded[0][function] - cycles().skip(1).fold(f64::INFINITY, f64::min)) / total;
        let own = blocks.iter().copied().filter(|&block| ours.function_of(block) == function).collect();
        let hot = hottest(own, HOT_SHARE, |block| block.cycles()).into_iter().take(MOST_BLOCKS);
        let hot: String = hot.map(|block| format!("\n{:12}{}", "", describe(block))).collect();
        Loss { share, text: format!("{:6.1}%{}  {case}: {function}{hot}", 100.0 * share, columns(cycles())) }
    };
    shared.iter().map(loss).filter(|loss| loss.share > 0.0).collect()
}

pub fn losses(group: &Group, cases: &[Case], ours: Compiler<'_>, count: usize) -> Result<()> {
    let (builds, mut losses) = (Builds::of(group, cases, ours)?, Vec::new());
    let unit =
        if group.config.timing().is_some() { "estimated cycles" } else { "instructions, for want of a timing table" };
    let heading: String = builds.0.iter().map(|(compiler, _)| format!("{compiler:>11}")).collect();
    println!("{group}, in {unit}\n{:7}{heading}", "");
    for (index, case) in cases.iter().enumerate() {
        let listings = builds.listings(group, index)?;
        println!("{:7}{}  {}", "", columns(listings.iter().map(|it| it.profile.counts().cycles as f64)), case.name);
        losses.extend(losses_in(&case.name, &listings));
    }
    losses.sort_by(|a, b| b.share.total_cmp(&a.share));
    println!("{:>7}{heading}  function, with any callee that a compiler inlined; below it our hot blocks", "lost");
    losses.iter().take(count).for_each(|loss| println!("{}", loss.text));
    println!();
    Ok(())
}

/// The blocks of `function` that ran, with the cycles of one run of each instruction.
fn annotated(compiler: Compiler<'_>, listing: &Listing<'_>, function: &str) -> Vec<String> {
    let mut lines = vec![format!("{compiler}: {:.0}", listing.functions().get(function).unwrap_or(&0.0))];
    for block in listing.blocks().filter(|&block| listing.function_of(block) == function) {
        lines.push(format!("{:x}: x{} = {}", block.address(), block.runs(), block.cycles()));
        let cycles = block.0.iter().map(|line| line.executed.cycles as f64 / block.runs() as f64);
        lines.extend(cycles.zip(block.0).map(|(cycles, line)| format!(" {cycles:4.1} {}", line.instruction.text)));
    }
    lines
}

pub fn show(chosen: &[(Group, Vec<Case>)], ours: Compiler<'_>, function: &str) -> Result<()> {
    let mut is_found = false;
    for (group, cases) in chosen {
        let builds = Builds::of(group, cases, ours)?;
        for (index, case) in cases.iter().enumerate() {
            let listings = builds.listings(group, index)?;
            if listings.iter().any(|listing| listing.functions().contains_key(function)) {
                let column = |((compiler, _), listing): (&(_, _), _)| annotated(*compiler, listing, function);
                let columns: Vec<_> = builds.0.iter().zip(&listings).map(column).collect();
                println!("{group} {}: {function}\n{}", case.name, side_by_side(&columns));
                is_found = true;
            }
        }
    }
    ensure!(is_found, "no function called {function} ran");
    Ok(())
}
