//! Has `llvm-mca` rate blocks of Thumb code.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::listing::Block;
use crate::board::Config;
use crate::disassembly::Instruction;
use crate::shell::scratch;

const ITERATIONS: u32 = 100;

pub struct Mca {
    triple: &'static str,
    pub cpu: &'static str,
    /// The mnemonics that it has met and has no timing for. They take no time.
    pub untimed: BTreeSet<String>,
}

/// Where a branch goes makes no difference, but it must be a label.
fn as_source(instruction: &Instruction) -> String {
    match instruction.text.rsplit_once("0x").filter(|_| instruction.target.is_some()) {
        Some((branch, _)) => format!("{branch}.\n"),
        None => format!("{}\n", instruction.text),
    }
}

fn total_cycles(region: &str) -> Option<f64> {
    region.lines().find_map(|line| line.strip_prefix("Total Cycles:"))?.trim().parse().ok()
}

/// The cycles up to and including the one in which the last instruction of a timeline issues.
fn issue_cycles(region: &str) -> Option<f64> {
    let mut lines = region.lines().skip_while(|line| !line.starts_with("Index "));
    let first_column = lines.next()?.find('0')?;
    let last = lines.filter(|line| line.starts_with("[0,")).last()?;
    Some((last.find('D')? - first_column + 1) as f64)
}

impl Mca {
    /// LLVM describes no in-order Cortex-A in this way, so the Cortex-R52, which also issues in pairs, stands in.
    pub fn new(config: Config) -> Result<Mca> {
        let cpu = match config.cpu() {
            Some("cortex-a7") => "cortex-r52",
            Some(cpu @ ("cortex-m7" | "cortex-m55")) => cpu,
            _ => bail!("the models of m7, m55 and a7-neon can be checked, and not that of {}", config.name),
        };
        Ok(Mca { triple: config.triple, cpu, untimed: BTreeSet::new() })
    }

    /// What `read` finds in the report on each of the `blocks`. There is none if it can time nothing in one.
    fn rate(
        &mut self,
        blocks: &[Block<'_>],
        options: &[&str],
        read: fn(&str) -> Option<f64>,
    ) -> Result<Vec<Option<f64>>> {
        let region = |(index, block): (usize, &Block<'_>)| {
            let code: String = block.0.iter().map(|line| as_source(&line.instruction)).collect();
            format!("# LLVM-MCA-BEGIN {index}\n{code}# LLVM-MCA-END\n")
        };
        let work = scratch()?;
        let source = work.path().join("blocks.s");
        fs::write(
            &source,
            format!(".syntax unified\n.thumb\n{}", blocks.iter().enumerate().map(region).collect::<String>()),
        )?;
        let mut mca = Command::new("llvm-mca-22");
        mca.args([format!("-mtriple={}", self.triple.replace("armv", "thumbv")), format!("-mcpu={}", self.cpu)]);
        mca.args(["-all-views=false", "-call-latency=1", "-skip-unsupported-instructions=lack-sched"]).args(options);
        let finished = mca.arg(source).output().context("cannot run llvm-mca-22; try 'cargo xtask setup'")?;
        let [report, said] = [&finished.stdout, &finished.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        ensure!(finished.status.success(), "llvm-mca failed: {:.1000}", &said[said.find("error").unwrap_or(0)..]);
        let skipped =
            said.lines().filter_map(|line| line.strip_prefix("note: instruction:")?.split_whitespace().next());
        self.untimed.extend(skipped.map(str::to_owned));
        let mut figures = vec![None; blocks.len()];
        for (index, region) in report.split("] Code Region - ").skip(1).filter_map(|region| region.split_once('\n')) {
            figures[index.parse::<usize>()?] = Some(read(region).with_context(|| format!("cannot read {region}"))?);
        }
        Ok(figures)
    }

    /// The cycles for each iteration, if each block were a loop.
    pub fn repeated(&mut self, blocks: &[Block<'_>]) -> Result<Vec<Option<f64>>> {
        let options = ["-summary-view", &format!("-iterations={ITERATIONS}")];
        self.rate(blocks, &options, |region| Some(total_cycles(region)? / f64::from(ITERATIONS)))
    }

    /// The cycles to issue each block once, from an empty pipeline. The total of one iteration would also count the wait
    /// for the last results, which in a program overlaps the next block.
    pub fn once(&mut self, blocks: &[Block<'_>]) -> Result<Vec<Option<f64>>> {
        self.rate(blocks, &["-iterations=1", "-timeline", "-timeline-max-cycles=0"], issue_cycles)
    }
}

#[test]
fn reads_a_report() {
    let region = "Iterations:        1\nTotal Cycles:      8\n\nTimeline view:\nIndex     01234567\n\n\
                  [0,0]     DeE  . .   ldr\tr0, [r1]\n[0,1]     . DeeeeE   mul\tr0, r0, r0\n\n[0]: Executions\n";
    assert_eq!((total_cycles(region), issue_cycles(region)), (Some(8.0), Some(3.0)));
    let branch = Instruction { address: 0, text: "cbz r0, 0x1a6".to_owned(), target: Some(0x1a6) };
    assert_eq!(as_source(&branch), "cbz r0, .\n");
}
