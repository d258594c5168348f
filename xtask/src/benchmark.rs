//! Processor time and peak memory of the whole process, pinned to one core, alternating with LLVM.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};

use crate::Settings;
use crate::board::Config;
use crate::shell::{host_tool, output, scratch, support};
use crate::sources::{Unit, programs};
use crate::statistics;
use crate::toolchain::{Toolchain, emit_ir};

/// The seconds summed over `commands`, and the most MiB that any of them took.
fn measure(commands: &[Command]) -> Result<[f64; 2]> {
    let mut total = [0.0, 0.0f64];
    for tool in commands {
        let mut pinned = Command::new("taskset");
        pinned.args(["-c", "0"]).arg(host_tool("measure.c", &[])?).arg(tool.get_program()).args(tool.get_args());
        let report = output(&mut pinned)?;
        let figures: Vec<f64> = report.split_whitespace().filter_map(|figure| figure.parse().ok()).collect();
        let [_wall, seconds, kibibytes] = *figures else { bail!("cannot read the measurement '{report}'") };
        total = [total[0] + seconds, total[1].max(kibibytes / 1024.0)];
    }
    Ok(total)
}

fn median(samples: &[[f64; 2]], index: usize) -> f64 {
    statistics::median(samples.iter().map(|sample| sample[index]))
}

/// A row of figures for the commands that `job` gives each toolchain.
fn compare(runs: usize, tinsmith: &Path, job: impl Fn(Toolchain<'_>) -> Vec<Command>) -> Result<String> {
    let [ours, theirs] = [Toolchain::Tinsmith(tinsmith), Toolchain::Llvm].map(job);
    let both = |_| Ok((measure(&ours)?, measure(&theirs)?));
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..runs.max(1)).map(both).collect::<Result<_>>()?;
    let [time, memory] = [(0, "s", 3), (1, "MiB", 1)].map(|(index, unit, digits)| {
        let (ours, theirs) = (median(&ours, index), median(&theirs, index));
        format!("{ours:7.digits$} / {theirs:7.digits$} {unit} = {:.3}", ours / theirs)
    });
    Ok(format!("{time}    {memory}"))
}

fn modules(units: &[Unit], config: Config, level: &str, settings: &Settings) -> Result<Vec<PathBuf>> {
    units.iter().map(|unit| emit_ir(unit, config, level, settings)).collect()
}

pub fn run(runs: usize, settings: &Settings) -> Result<()> {
    let (tinsmith, work) = (settings.tinsmith()?, scratch()?);
    let out = work.path().join("out");
    let libraries = programs(|name| matches!(name, "sqlite" | "lua") && settings.wants(name))?
        .into_iter()
        .map(|case| (case.name, case.units));
    let tiny = ("tiny".to_owned(), vec![Unit { folder: support(""), file: "tiny.c".into(), flags: Vec::new() }]);
    for (name, units) in libraries.chain([tiny]).filter(|(name, _)| settings.wants(name)) {
        for (&config, level) in
            settings.config.iter().flat_map(|config| settings.ir_opt.iter().map(move |level| (config, level)))
        {
            let modules = modules(&units, config, level, settings)?;
            let llc_level = if level == "O0" { level } else { &settings.llc_opt };
            let row = compare(runs, &tinsmith, |tools| {
                let command = |ir: &PathBuf| match settings.optimize {
                    true => tools.opt(ir, &out),
                    false => tools.generator("llc", config, llc_level, ir, &out),
                };
                modules.iter().map(command).collect()
            })?;
            println!("{} -{level} {name:7} {row}", config.name);
        }
    }
    Ok(())
}

/// Times each kind of input, output and work on one library: zlib, unless `--only` names others.
pub fn features(runs: usize, settings: &Settings) -> Result<()> {
    let (tinsmith, work, config) = (settings.tinsmith()?, scratch()?, settings.config[0]);
    let [out, between] = ["out", "between"].map(|name| work.path().join(name));
    for case in programs(|name| if settings.only.is_empty() { name == "zlib" } else { settings.wants(name) })? {
        let inputs = |bitcode, debug, optimize| {
            modules(&case.units, config, "O2", &Settings { bitcode, debug, optimize, ..settings.clone() })
        };
        let row = |title: &str, job: &dyn Fn(Toolchain<'_>) -> Vec<Command>| {
            compare(runs, &tinsmith, job).map(|row| println!("{} {} {title:16} {row}", config.name, case.name))
        };
        let llc = |tools: Toolchain<'_>, ir: &Path| tools.generator("llc", config, "O2", ir, &out);
        for (title, bitcode, debug) in
            [("text", false, false), ("bitcode", true, false), ("text -g", false, true), ("bitcode -g", true, true)]
        {
            let modules = inputs(bitcode, debug, false)?;
            row(title, &|tools| modules.iter().map(|ir| llc(tools, ir)).collect())?;
        }
        let (optimised, raw) = (inputs(false, false, false)?, inputs(false, false, true)?);
        let with = |mut command: Command, more: &[&OsStr]| {
            command.args(more);
            command
        };
        let as_text = |tools: Toolchain<'_>, ir| with(llc(tools, ir), &["-filetype=asm".as_ref()]);
        row("assembly output", &|tools| optimised.iter().map(|ir| as_text(tools, ir)).collect())?;
        row("opt", &|tools| raw.iter().map(|ir| tools.opt(ir, &out)).collect())?;
        row("compile", &|tools| match tools {
            Toolchain::Llvm => raw.iter().flat_map(|ir| [tools.opt(ir, &between), llc(tools, &between)]).collect(),
            _ => raw.iter().map(|ir| tools.generator("compile", config, "O2", ir, &out)).collect(),
        })?;
        let others: Vec<&OsStr> = raw[1..].iter().map(|ir| ir.as_os_str()).collect();
        row("link and compile", &|tools| match tools {
            Toolchain::Llvm => {
                let mut link = Command::new("llvm-link-22");
                link.args(&raw).arg("-o").arg(&out);
                vec![link, tools.opt(&out, &between), llc(tools, &between)]
            }
            _ => vec![with(tools.generator("compile", config, "O2", &raw[0], &out), &others)],
        })?;
    }
    Ok(())
}
