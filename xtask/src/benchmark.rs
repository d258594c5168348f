//! Processor time and peak memory of the whole process, pinned to one core, alternating with LLVM.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, bail};

use crate::Settings;
use crate::board::Config;
use crate::shell::{host_tool, output, scratch, support};
use crate::sources::{Unit, programs};
use crate::toolchain::{Toolchain, emit_ir};

/// The seconds summed over `modules`, and the most MiB that any of them took.
fn measure(
    toolchain: Toolchain<'_>,
    config: Config,
    level: &str,
    modules: &[PathBuf],
    settings: &Settings,
) -> Result<[f64; 2]> {
    let (work, mut total) = (scratch()?, [0.0, 0.0f64]);
    for ir in modules {
        let out = work.path().join("out");
        let tool = if settings.optimize {
            toolchain.opt(ir, &out)
        } else {
            toolchain.generator("llc", config, level, ir, &out)
        };
        let report = output(
            Command::new("taskset")
                .args(["-c", "0"])
                .arg(host_tool("measure.c", &[])?)
                .arg(tool.get_program())
                .args(tool.get_args()),
        )?;
        let figures: Vec<f64> = report.split_whitespace().filter_map(|figure| figure.parse().ok()).collect();
        let [_wall, seconds, kibibytes] = *figures else { bail!("cannot read the measurement '{report}'") };
        total = [total[0] + seconds, total[1].max(kibibytes / 1024.0)];
    }
    Ok(total)
}

fn median(samples: &[[f64; 2]], index: usize) -> f64 {
    let mut values: Vec<f64> = samples.iter().map(|sample| sample[index]).collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn run(runs: usize, settings: &Settings) -> Result<()> {
    let tinsmith = settings.tinsmith()?;
    let libraries = programs(|name| matches!(name, "sqlite" | "lua") && settings.wants(name))?
        .into_iter()
        .map(|case| (case.name, case.units));
    let tiny = ("tiny".to_owned(), vec![Unit { folder: support(""), file: "tiny.c".into(), flags: Vec::new() }]);
    for (name, units) in libraries.chain([tiny]).filter(|(name, _)| settings.wants(name)) {
        for (&config, level) in
            settings.config.iter().flat_map(|config| settings.ir_opt.iter().map(move |level| (config, level)))
        {
            let modules: Vec<PathBuf> =
                units.iter().map(|unit| emit_ir(unit, config, level, settings)).collect::<Result<_>>()?;
            let llc_level = if level == "O0" { level } else { &settings.llc_opt };
            let both = |_| {
                Ok((
                    measure(Toolchain::Tinsmith(&tinsmith), config, llc_level, &modules, settings)?,
                    measure(Toolchain::Llvm, config, llc_level, &modules, settings)?,
                ))
            };
            let (ours, theirs): (Vec<_>, Vec<_>) = (0..runs.max(1)).map(both).collect::<Result<_>>()?;
            let [time, memory] = [(0, "s", 3), (1, "MiB", 1)].map(|(index, unit, digits)| {
                let (ours, theirs) = (median(&ours, index), median(&theirs, index));
                format!("{ours:7.digits$} / {theirs:7.digits$} {unit} = {:.3}", ours / theirs)
            });
            println!("{} -{level} {name:7} {time}    {memory}", config.name);
        }
    }
    Ok(())
}
