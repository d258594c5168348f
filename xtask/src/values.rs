//! Checks that the values which gdb shows for optimised code are true.
//!
//! Each program is built with hooks at the entry and exit of its functions, and with every local initialised. At the same
//! exits, each integer in each frame must be what clang's `-O0` build has, unless it is optimised out. A local counts
//! from the line after its declaration, before which it holds whatever was in its place.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::Settings;
use crate::board::{Config, Program};
use crate::coverage::TOOLS;
use crate::debugger::session;
use crate::shell::{scratch, support};
use crate::sources::{self, Case, Unit};
use crate::toolchain::{Toolchain, clang_object, emit_ir, gcc_object};

/// Lua hashes addresses, and SQLite is too slow.
const LIBRARIES: [&str; 6] = ["zlib", "littlefs", "lz4", "mbedtls", "bzip2", "minimp3"];
/// A number this large may be an address, which differs between builds.
const ADDRESSES: std::ops::Range<i128> = 0x2000_0000..0x2200_0000;

/// The integers at one stop. The key is a frame's function and line, how many such frames are inside it, and a name. A
/// name has several values if blocks hide one another.
type Stop = HashMap<String, Vec<i128>>;

fn parse(printed: &str) -> Vec<Stop> {
    let stop = |text: &str| {
        let mut values = Stop::new();
        for (key, value) in text.lines().filter_map(|line| line.strip_prefix("value ")?.rsplit_once(' ')) {
            values.entry(key.to_owned()).or_default().extend(value.parse().ok().filter(|it| !ADDRESSES.contains(it)));
        }
        values
    };
    printed.split("== stop").skip(1).map(stop).collect()
}

struct Trial<'a> {
    config: Config,
    settings: &'a Settings,
    tinsmith: &'a Path,
}

impl Trial<'_> {
    /// `tool` is `clang`, `llc` or `compile`.
    fn stops(&self, case: &Case, tool: &str, level: &str) -> Result<Vec<Stop>> {
        let (&Self { config, settings, tinsmith }, work) = (self, scratch()?);
        let object = |(index, unit): (usize, &Unit)| {
            let unit = unit.with_flag("-finstrument-functions").with_flag("-ftrivial-auto-var-init=pattern");
            if tool == "clang" {
                return clang_object(&unit, config, level, settings);
            }
            let ir = emit_ir(
                &unit,
                config,
                level,
                &Settings { debug: true, optimize: tool == "compile", ..settings.clone() },
            )?;
            let out = work.path().join(format!("{index}.o"));
            Toolchain::Tinsmith(tinsmith).at_level(tool, config, level, &ir, &out).map(|()| out)
        };
        let hooks = Unit { folder: support("debugger"), file: "stops.c".into(), flags: Vec::new() };
        let others = case.by_gcc.iter().chain([&hooks]).map(|unit| gcc_object(&unit.with_flag("-g"), config, "-O0"));
        let objects: Vec<PathBuf> = case.units.iter().enumerate().map(object).chain(others).collect::<Result<_>>()?;
        config
            .link(&Program { objects: &objects, library: &[], is_cxx: false, uses_lld: settings.lld }, work.path())?;
        Ok(parse(&session(config, work.path(), &support("debugger/stops.gdb"))?))
    }

    /// How many values `tool` shows, and those of them that are wrong.
    fn judge(&self, case: &Case, truth: &[Stop], tool: &str, level: &str) -> Result<(usize, Vec<String>)> {
        let (stops, mut shown, mut wrong) = (self.stops(case, tool, level)?, 0, Vec::new());
        ensure!(stops.len() == truth.len(), "{} stopped {} times and not {}", case.name, stops.len(), truth.len());
        for (number, (stop, truth)) in stops.iter().zip(truth).enumerate() {
            for (key, values) in stop {
                let Some(right) = truth.get(key).filter(|right| !right.is_empty()) else { continue };
                shown += values.len();
                let complaint = |value| format!("{} {key} is {value}, not {right:?}, at stop {number}", case.name);
                wrong.extend(values.iter().filter(|value| !right.contains(value)).map(complaint));
            }
        }
        wrong.sort();
        Ok((shown, wrong))
    }
}

/// Prints and returns, for each variant and each of the [`TOOLS`], how many values are shown and how many are wrong.
pub fn measure(settings: &Settings) -> Result<Vec<Vec<(usize, usize)>>> {
    let (tinsmith, mut variants) = (settings.tinsmith()?, Vec::new());
    let cases = sources::programs(|name| LIBRARIES.contains(&name) && settings.wants(name))?;
    for &config in &settings.config {
        let trial = Trial { config, settings, tinsmith: &tinsmith };
        let truths: Vec<_> = cases.par_iter().map(|case| trial.stops(case, "clang", "O0")).collect::<Result<_>>()?;
        for level in &settings.ir_opt {
            let mut counts = Vec::new();
            for tool in TOOLS {
                let judge = |(case, truth): (&Case, &Vec<Stop>)| trial.judge(case, truth, tool, level);
                let (shown, wrong): (Vec<_>, Vec<_>) =
                    cases.par_iter().zip(&truths).map(judge).collect::<Result<_>>()?;
                let (shown, mut wrong) = (shown.iter().sum::<usize>(), wrong.concat());
                println!("{} -{level} {tool:8}{shown:7} values shown, {:4} wrong", config.name, wrong.len());
                counts.push((shown, wrong.len()));
                wrong.dedup_by(|a, b| a.split(" is ").next() == b.split(" is ").next());
                wrong.iter().filter(|_| tool != "clang").for_each(|complaint| println!("    {complaint}"));
            }
            variants.push(counts);
        }
    }
    Ok(variants)
}

pub fn run(settings: &Settings) -> Result<()> {
    let share = |&(shown, wrong): &(usize, usize)| wrong as f64 / shown as f64;
    let is_good = |counts: &Vec<_>| counts.iter().all(|own| share(own) <= share(&counts[0]));
    ensure!(measure(settings)?.iter().all(is_good), "a greater share of the values is wrong than with clang");
    Ok(())
}
