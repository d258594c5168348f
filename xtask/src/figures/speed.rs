//! The sections on how fast Tinsmith itself is.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::table::{Table, ratio};
use super::{label, options};
use crate::benchmark::{self, jobs, workload};
use crate::board::Config;
use crate::firmware::{Compiler, Group};
use crate::shell::{output, root, scratch};
use crate::sources::Unit;
use crate::statistics::geometric_mean;
use crate::timing::{Effort, Timing, Usage};
use crate::{Settings, bpf};

/// A long job is steady enough in one run, and a short one is cheap to repeat.
const EFFORT: Effort = Effort { rounds: 25, seconds: 2.0 };
const RUNS_ON_TWO_CORES: usize = 3;
const TIME_AND_MEMORY: &str = "Time | Peak memory";

fn time_and_memory(timing: Timing) -> [String; 2] {
    [timing.time(), timing.memory()].map(ratio)
}

pub fn llc(tinsmith: &Path) -> Result<Table> {
    let mut table =
        Table::new("Input | Cortex-M4F | Cortex-M0 | Cortex-A7 | Peak memory, M4F | Wall time on two cores, M4F");
    let (all, work) = (["O2", "O2 -g", "O0", "O0 -g"], scratch()?);
    for (name, title, levels) in
        [("sqlite", "SQLite", &all[..]), ("lua", "Lua", &all), ("tiny", "One function", &all[..1])]
    {
        for level in levels {
            let settings: Settings = options(&format!("--config m4f m0 a7-neon --ir-opt {level}"), tinsmith)?;
            let (units, out) = (workload(name)?, work.path().join("out"));
            let jobs = settings.variants().map(|(config, level)| jobs(&units, config, level, &settings, &out));
            let jobs = jobs.collect::<Result<Vec<_>>>()?;
            let timings = jobs.iter().map(|jobs| EFFORT.alternate(jobs)).collect::<Result<Vec<_>>>()?;
            // llc has one thread, so a second core would not change its time.
            let free = (0..RUNS_ON_TWO_CORES).map(|_| Usage::on_two_cores(&jobs[0][0])).collect::<Result<Vec<_>>>()?;
            let wall = Usage::median(&free).wall / timings[0].theirs.wall;
            println!("{title} -{level}: {}", timings[0]);
            let figures = timings.iter().map(Timing::time).chain([timings[0].memory(), wall]);
            table.add(format!("{title}, `-{level}`"), figures.map(ratio));
        }
    }
    Ok(table)
}

/// The files of one case of a group.
fn units_of(group: &str, case: &str) -> Result<Vec<Unit>> {
    Ok(Group::parse(group)?.cases(&|name| name == case)?.pop().context("no case has that name")?.units)
}

pub fn opt(tinsmith: &Path) -> Result<Table> {
    let (mut table, work) = (Table::new(&format!("Job | {TIME_AND_MEMORY}")), scratch()?);
    let rows = [
        ("`opt -O2` on SQLite", workload("sqlite")?, "m4f", "O2", "--optimize"),
        ("`opt -O2` on Lua", workload("lua")?, "m4f", "O2", "--optimize"),
        ("`opt -O2` on C++ with nlohmann's JSON", units_of("cxx/a7-neon/O2", "json")?, "a7-neon", "O2", "--optimize"),
        ("`llc` on CMSIS-DSP, Cortex-M55", units_of("dsp/m55/O3", "fir_f32")?, "m55", "O3", ""),
        ("`llc` on CMSIS-DSP, Cortex-A7", units_of("dsp/a7-neon/O3", "fir_f32")?, "a7-neon", "O3", ""),
    ];
    for (title, units, config, level, words) in rows {
        let jobs = jobs(&units, Config::named(config)?, level, &options(words, tinsmith)?, &work.path().join("out"))?;
        table.add(title, time_and_memory(EFFORT.alternate(&jobs)?));
    }
    Ok(table)
}

pub fn features(tinsmith: &Path) -> Result<Table> {
    let mut table = Table::new(&format!("Job | {TIME_AND_MEMORY}"));
    for (title, timing) in benchmark::features(EFFORT, &options("", tinsmith)?)? {
        table.add(title, time_and_memory(timing));
    }
    Ok(table)
}

pub fn bpf(tinsmith: &Path) -> Result<Table> {
    let time = |words: &str| bpf::judge(&options(&format!("compile-time {words}"), tinsmith)?, bpf::timing::run);
    let llc = time("")?;
    let opt = time(&format!("--optimize --only {}", llc.names.join(" ")))?;
    let mut table = Table::new(&format!("Job | {TIME_AND_MEMORY}"));
    for (tool, timings) in [("llc", llc), ("opt", opt)] {
        table.add(format!("`{tool} -O2` on ten selftests"), [timings.time, timings.memory].map(ratio));
    }
    Ok(table)
}

pub fn builds(tinsmith: &Path) -> Result<Table> {
    let (mut table, work) = (Table::new("Build | Time | The front end's share of ours"), scratch()?);
    let (cc, out) = (Compiler::cc(tinsmith, false), work.path().join("out"));
    for group in
        Group::parse_all("libraries/m0/Oz libraries/m4f/Os libraries/m4f/O2 libraries/m55/O2 libraries/m4f/O2/lto")?
    {
        let (cases, mut times, mut shares) = (group.cases(&|_| true)?, Vec::new(), Vec::new());
        [cc, Compiler::Clang].iter().try_for_each(|compiler| compiler.compile_all(&group, &cases))?;
        for case in &cases {
            let jobs = [cc.whole_build(&group, case, &out)?, Compiler::Clang.whole_build(&group, case, &out)?];
            let timing = Effort::rounds(1).alternate(&jobs)?;
            let front_end =
                Compiler::Clang.compiles(&group, case, &["-emit-llvm", "-Xclang", "-disable-llvm-passes"], &out);
            println!("{group} {:9}{timing}", case.name);
            times.push(timing.time());
            shares.push(Usage::on_one_core(&front_end)?.processor / timing.ours.processor);
        }
        table.add(label(&group), [ratio(geometric_mean(times)), format!("{:.0}%", 100.0 * geometric_mean(shares))]);
    }
    Ok(table)
}

/// This builds the library's example, whatever command is given.
pub fn library(tinsmith: &Path) -> Result<Table> {
    let mut table = Table::new("Measure | Figure");
    table.add("The command's size", [format!("{:.1} MB", tinsmith.metadata()?.len() as f64 / 1e6)]);
    let example = "run --release --package tinsmith --example latency";
    let printed = output(Command::new(env!("CARGO")).args(example.split(' ')).current_dir(root()))?;
    for (what, time) in printed.lines().filter_map(|line| line.split_once(": ")) {
        table.add(format!("Through the library, {what}"), [time.to_owned()]);
    }
    Ok(table)
}
