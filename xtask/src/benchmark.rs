//! The jobs on which `llc`, `opt` and `compile` are timed beside LLVM's tools.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use rayon::prelude::*;

use crate::Settings;
use crate::board::Config;
use crate::shell::{scratch, support};
use crate::sources::{Unit, programs};
use crate::timing::{Effort, Timing};
use crate::toolchain::{Toolchain, emit_ir};

fn modules(units: &[Unit], config: Config, level: &str, settings: &Settings) -> Result<Vec<PathBuf>> {
    units.par_iter().map(|unit| emit_ir(unit, config, level, settings)).collect()
}

/// The files of a library, or `tiny` for one small function.
pub fn workload(name: &str) -> Result<Vec<Unit>> {
    let tiny = (name == "tiny").then(|| Unit { folder: support(""), file: "tiny.c".into(), flags: Vec::new() });
    Ok(programs(|library| library == name)?.into_iter().flat_map(|case| case.units).chain(tiny).collect())
}

/// Our commands and LLVM's that compile the `units` to `out`, or with `--optimize` that optimise them.
pub fn jobs(units: &[Unit], config: Config, level: &str, settings: &Settings, out: &Path) -> Result<[Vec<Command>; 2]> {
    let (tinsmith, modules) = (settings.tinsmith()?, modules(units, config, level, settings)?);
    let llc_level = if level == "O0" { level } else { &settings.llc_opt };
    Ok([Toolchain::Tinsmith(&tinsmith), Toolchain::Llvm].map(|tools| {
        let command = |ir: &PathBuf| match settings.optimize {
            true => tools.opt(ir, out),
            false => tools.generator("llc", config, llc_level, ir, out),
        };
        modules.iter().map(command).collect()
    }))
}

pub fn run(effort: Effort, settings: &Settings) -> Result<()> {
    let (settings, work) = (&settings.built()?, scratch()?);
    for name in ["lua", "sqlite", "tiny"].into_iter().filter(|name| settings.wants(name)) {
        for (config, level) in settings.variants() {
            let jobs = jobs(&workload(name)?, config, level, settings, &work.path().join("out"))?;
            println!("{} -{level} {name:7} {}", config.name, effort.alternate(&jobs)?);
        }
    }
    Ok(())
}

/// Times each kind of input, output and work on one library: zlib, unless `--only` names others.
pub fn features(effort: Effort, settings: &Settings) -> Result<Vec<(&'static str, Timing)>> {
    let (tinsmith, work, config) = (settings.tinsmith()?, scratch()?, settings.config[0]);
    let ([out, between], mut rows) = (["out", "between"].map(|name| work.path().join(name)), Vec::new());
    for case in programs(|name| if settings.only.is_empty() { name == "zlib" } else { settings.wants(name) })? {
        let inputs = |bitcode, debug, optimize| {
            modules(&case.units, config, "O2", &Settings { bitcode, debug, optimize, ..settings.clone() })
        };
        let mut row = |title, job: &dyn Fn(Toolchain<'_>) -> Vec<Command>| {
            let timing = effort.alternate(&[Toolchain::Tinsmith(&tinsmith), Toolchain::Llvm].map(job))?;
            println!("{} {} {title:20} {timing}", config.name, case.name);
            rows.push((title, timing));
            anyhow::Ok(())
        };
        let llc = |tools: Toolchain<'_>, ir: &Path| tools.generator("llc", config, "O2", ir, &out);
        for (title, bitcode, debug) in
            [("Text", false, false), ("Bitcode", true, false), ("Text, -g", false, true), ("Bitcode, -g", true, true)]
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
        row("Assembly output", &|tools| optimised.iter().map(|ir| as_text(tools, ir)).collect())?;
        row("Optimise", &|tools| raw.iter().map(|ir| tools.opt(ir, &out)).collect())?;
        row("Optimise and compile", &|tools| match tools {
            Toolchain::Llvm => raw.iter().flat_map(|ir| [tools.opt(ir, &between), llc(tools, &between)]).collect(),
            _ => raw.iter().map(|ir| tools.generator("compile", config, "O2", ir, &out)).collect(),
        })?;
        let others: Vec<&OsStr> = raw[1..].iter().map(|ir| ir.as_os_str()).collect();
        row("Link and compile", &|tools| match tools {
            Toolchain::Llvm => {
                let mut link = Command::new("llvm-link-22");
                link.args(&raw).arg("-o").arg(&out);
                vec![link, tools.opt(&out, &between), llc(tools, &between)]
            }
            _ => vec![with(tools.generator("compile", config, "O2", &raw[0], &out), &others)],
        })?;
    }
    Ok(rows)
}
