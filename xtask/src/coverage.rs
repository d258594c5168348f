//! How much of their scopes variables and parameters have a location in, by `llvm-dwarfdump --statistics`, beside clang.
//!
//! `llc` starts from clang's optimised IR, and `compile` from its unoptimised IR. Each object is also verified, and its code
//! is compared with what the same command makes without `-g`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection, SectionKind};
use rayon::prelude::*;
use tinyjson::JsonValue;

use crate::Settings;
use crate::board::Config;
use crate::firmware::freertos_kernel;
use crate::shell::{output, scratch};
use crate::sources::{self, Unit};
use crate::toolchain::{Toolchain, clang_object, emit_ir, verify_dwarf};

const FREERTOS_CONFIGS: [&str; 4] = ["m3", "m4f", "m33", "m55"];
pub const TOOLS: [&str; 3] = ["clang", "llc", "compile"];
const KINDS: [&str; 2] = ["params", "local_vars"];
const COVERED: &str = "(#bytes in parent scope covered by DW_AT_location)";
const BY_ENTRY_VALUE: &str = "(#bytes in parent scope covered by DW_OP_entry_value)";
const IN_SCOPE: &str = "(#bytes in parent scope)";

/// The statistics of each object.
pub struct Statistics(Vec<JsonValue>);

impl Statistics {
    fn of(objects: &[PathBuf]) -> Result<Self> {
        let read = |object| Ok(output(Command::new("llvm-dwarfdump-22").arg("--statistics").arg(object))?.parse()?);
        objects.par_iter().map(read).collect::<Result<_>>().map(Self)
    }

    fn sum(&self, key: &str) -> f64 {
        self.0.iter().filter_map(|figures| figures[key].get::<f64>()).sum()
    }

    /// The percentage of the scopes of `kind` that `part` counts.
    fn share(&self, kind: &str, part: &str) -> f64 {
        100.0 * self.sum(&format!("sum_all_{kind}{part}")) / self.sum(&format!("sum_all_{kind}{IN_SCOPE}"))
    }

    /// The percentages of their scopes in which parameters and locals have a location.
    pub fn covered(&self) -> [f64; 2] {
        KINDS.map(|kind| self.share(kind, COVERED))
    }

    fn is_as_good_as(&self, other: &Statistics) -> bool {
        self.covered().iter().zip(other.covered()).all(|(&own, other)| own >= other)
    }

    fn row(&self) -> String {
        let [parameters, locals] = KINDS.map(|kind| {
            let all = self.share(kind, COVERED);
            format!("{all:5.1}% ({:4.1})", all - self.share(kind, BY_ENTRY_VALUE))
        });
        let located = 100.0 * self.sum("#source variables with location") / self.sum("#source variables");
        let calls = ["#call site DIEs", "#call site parameter DIEs"].map(|key| self.sum(key));
        format!("{parameters}  {locals}  {located:6.1}%  {:6} {:6}", calls[0], calls[1])
    }
}

fn code(object: &Path) -> Result<Vec<Vec<u8>>> {
    let bytes = fs::read(object)?;
    let file = object::File::parse(&*bytes)?;
    file.sections().filter(|it| it.kind() == SectionKind::Text).map(|section| Ok(section.data()?.to_vec())).collect()
}

/// The objects that `tool` makes of `units` in `folder`.
fn build(
    tool: &str,
    units: &[Unit],
    config: Config,
    level: &str,
    settings: &Settings,
    folder: &Path,
) -> Result<Vec<PathBuf>> {
    let tinsmith = settings.tinsmith.as_deref().context("the command is built first")?;
    let compile = |(index, unit): (usize, &Unit)| {
        let [with, without] = [true, false].map(|debug| {
            let ir = emit_ir(
                unit,
                config,
                level,
                &Settings { debug, optimize: tool == "compile", bitcode: true, ..settings.clone() },
            )?;
            let out = folder.join(format!("{index}-{debug}.o"));
            Toolchain::Tinsmith(tinsmith).at_level(tool, config, level, &ir, &out).map(|()| out)
        });
        let (with, name) = (with?, unit.file.display());
        verify_dwarf(&with).with_context(|| format!("in the debug information of {name}"))?;
        ensure!(code(&with)? == code(&without?)?, "-g changes the code of {name} under {tool}");
        Ok(with)
    };
    units.par_iter().enumerate().map(compile).collect()
}

/// Prints the figures, and returns those of all programs together by each of the [`TOOLS`], for each variant.
pub fn measure(settings: &Settings) -> Result<Vec<[Statistics; 3]>> {
    let (settings, mut variants) = (&settings.built()?, Vec::new());
    let libraries = sources::programs(|name| settings.wants(name))?.into_iter().map(|case| (case.name, case.units));
    let kernel = settings
        .wants("freertos")
        .then(|| freertos_kernel("ARM_CM3"))
        .transpose()?
        .map(|it| ("freertos".to_owned(), it));
    let programs: Vec<_> = kernel.into_iter().chain(libraries).collect();
    println!("{:30}{:15}{:15}located  calls  arguments", "(without entry values)", "parameters", "locals");
    for (config, level) in settings.variants() {
        let mut totals = [(); 3].map(|()| Statistics(Vec::new()));
        let show = |name: &str, all: &[Statistics; 3]| {
            for (tool, figures) in TOOLS.into_iter().zip(all) {
                let remark = if figures.is_as_good_as(&all[0]) { "" } else { "  below clang" };
                println!("{} -{level} {name:11}{tool:9}{}{remark}", config.name, figures.row());
            }
        };
        for (name, units) in &programs {
            if name == "freertos" && !FREERTOS_CONFIGS.contains(&config.name) {
                println!("{} -{level} freertos is left out, since its port is for other cores", config.name);
                continue;
            }
            let theirs: Vec<_> =
                units.par_iter().map(|unit| clang_object(unit, config, level, settings)).collect::<Result<_>>()?;
            let work = scratch()?;
            let ours = |tool| Statistics::of(&build(tool, units, config, level, settings, work.path())?);
            let all = [Statistics::of(&theirs)?, ours("llc")?, ours("compile")?];
            show(name, &all);
            totals.iter_mut().zip(all).for_each(|(total, own)| total.0.extend(own.0));
        }
        show("all", &totals);
        variants.push(totals);
    }
    Ok(variants)
}

pub fn run(settings: &Settings) -> Result<()> {
    let is_good = |all: &[Statistics; 3]| all.iter().all(|figures| figures.is_as_good_as(&all[0]));
    ensure!(measure(settings)?.iter().all(is_good), "the coverage is below clang's");
    Ok(())
}
