//! Compares the bounds of `tinsmith stack` with the lowest address that each program stores to under QEMU.
//!
//! Each program is built by Tinsmith, by LLVM and by gcc, and each image is also analysed without its symbols. A bound
//! below the measurement is a failure. So is an instruction that the decoder does not know, or an analysis that gives up.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use tinyjson::JsonValue;

use crate::Settings;
use crate::board::{Config, Program};
use crate::shell::{Rejection, output, scratch};
use crate::sources::{self, Case, Expectation};
use crate::statistics::quantile;
use crate::toolchain::{Toolchain, emit_ir, gcc_object};

const COMPILERS: [&str; 3] = ["tinsmith", "llvm", "gcc"];
/// The reasons that are the fault of the analysis rather than of the program.
const FAULTS: [&str; 2] = ["unknown instruction", "too complex"];

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Suite {
    Torture,
    Programs,
    Checks,
    Csmith,
}

/// The bound of a root, or the kind of each reason why it has none.
type Bound = Result<u64, Vec<String>>;

struct Measurement {
    used: u64,
    /// That of the entry point, or of the whole program if the run may take exceptions.
    bound: Bound,
    /// The same with `--exact-types`.
    exact: Bound,
}

/// The programs that one compiler built for one core.
pub struct Summary {
    pub config: Config,
    pub compiler: &'static str,
    pub run: usize,
    /// The bound and the use of each that has a bound.
    pub pairs: Vec<(u64, u64)>,
}

impl Summary {
    /// A quantile of the bytes by which the bounds are too high.
    pub fn excess(&self, share: f64) -> f64 {
        quantile(self.pairs.iter().map(|&(bound, used)| (bound - used) as f64), share)
    }

    pub fn ratio(&self, share: f64) -> f64 {
        quantile(self.pairs.iter().map(|&(bound, used)| bound as f64 / used as f64), share)
    }
}

fn bound(tinsmith: &Path, image: &Path, options: &[&str], is_whole: bool) -> Result<Bound> {
    let json: JsonValue = output(Command::new(tinsmith).args(["stack", "--json"]).args(options).arg(image))?.parse()?;
    let roots: &Vec<_> = json.get().context("the report is no array")?;
    let root = if is_whole { roots.last() } else { roots.first() }.context("the report is empty")?;
    if root["bounded"] == JsonValue::Boolean(true) {
        return Ok(Ok(*root["bytes"].get::<f64>().context("the bytes are no number")? as u64));
    }
    let reasons: &Vec<_> = root["reasons"].get().context("the reasons are no array")?;
    Ok(Err(reasons.iter().filter_map(|reason| reason.get::<String>().cloned()).collect()))
}

struct Trial<'a> {
    config: Config,
    level: &'a str,
    compiler: &'static str,
    settings: &'a Settings,
    tinsmith: &'a Path,
}

impl Trial<'_> {
    fn objects(&self, case: &Case, folder: &Path) -> Result<Vec<PathBuf>> {
        let Self { config, level, settings, .. } = *self;
        let object = |(index, unit)| match self.compiler {
            "gcc" => gcc_object(unit, config, &format!("-{}", level.replace('z', "s"))),
            "llvm" => Toolchain::llvm_object(config, &emit_ir(unit, config, level, settings)?, settings),
            _ => {
                let (ir, out) = (emit_ir(unit, config, level, settings)?, folder.join(format!("{index}.o")));
                Toolchain::Tinsmith(self.tinsmith).compile(config, &ir, &out, settings).map(|()| out)
            }
        };
        // The drivers' `main` paints the stack, which would count as using it.
        let drivers = case.by_gcc.iter().map(|unit| gcc_object(&unit.with_flag("-DUNPAINTED"), config, "-O2"));
        case.units.iter().enumerate().map(object).chain(drivers).collect()
    }

    /// `None` if the case does not build or run; the other suites judge that.
    fn measure(&self, case: &Case) -> Result<Option<Measurement>> {
        let work = scratch()?;
        let run = self.objects(case, work.path()).and_then(|objects| {
            let program = Program { objects: &objects, library: &[], is_cxx: false, uses_lld: self.settings.lld };
            self.config.link(&program, work.path())?;
            self.config.stack_used(&work.path().join("a.elf"), 5 * case.seconds)
        });
        let used = match run {
            Err(error) if error.is::<Rejection>() => return Ok(None),
            run => run?,
        };
        let (image, stripped) = (work.path().join("a.elf"), work.path().join("stripped.elf"));
        output(self.config.gnu("strip").arg(&image).arg("-o").arg(&stripped))?;
        let is_whole = case.expectation == Expectation::IsRight;
        let of = |image: &Path, options: &[&str]| bound(self.tinsmith, image, options, is_whole);
        let measurement = Measurement { used, bound: of(&image, &[])?, exact: of(&image, &["--exact-types"])? };
        for (what, bound) in [("bound", &measurement.bound), ("bound when stripped", &of(&stripped, &[])?)] {
            ensure!(
                !bound.as_ref().is_ok_and(|&bytes| bytes < used),
                "the {what} is {bound:?}, but it used {used} bytes"
            );
        }
        let mut reasons = measurement.bound.as_ref().err().into_iter().flatten();
        if let Some(fault) = reasons.find(|reason| FAULTS.iter().any(|fault| reason.starts_with(fault))) {
            bail!("{fault}");
        }
        Ok(Some(measurement))
    }

    /// Prints the results, and returns them if they are good.
    fn report(&self, cases: &[&Case]) -> Option<Summary> {
        let heading = format!("{} -{} {}", self.config.name, self.level, self.compiler);
        let (mut pairs, mut causes, mut failed, mut run) = (Vec::new(), BTreeMap::<String, usize>::new(), 0, 0);
        for (case, outcome) in cases.iter().zip(cases.par_iter().map(|case| self.measure(case)).collect::<Vec<_>>()) {
            let Measurement { used, bound, exact } = match outcome {
                Ok(Some(measurement)) => measurement,
                Ok(None) => continue,
                Err(error) => {
                    println!("{heading} {}: FAILED: {error:#}", case.name);
                    failed += 1;
                    continue;
                }
            };
            run += 1;
            if case.expectation == Expectation::Measured || !self.settings.only.is_empty() {
                let text =
                    |bound: &Bound| bound.as_ref().map_or_else(|why| format!("none ({})", why[0]), u64::to_string);
                let narrowed =
                    if exact == bound { String::new() } else { format!("; with exact types {}", text(&exact)) };
                println!("{heading} {:11} used {used}, bound {}{narrowed}", case.name, text(&bound));
            }
            match bound {
                Ok(bytes) => pairs.push((bytes, used)),
                Err(reasons) => {
                    *causes.entry(reasons[0].split(':').next().unwrap_or_default().to_owned()).or_default() += 1
                }
            }
        }
        let causes: String = causes.iter().map(|(cause, count)| format!(", {count} {cause}")).collect();
        let summary = Summary { config: self.config, compiler: self.compiler, run, pairs };
        let (bounded, [least, median, most]) =
            (summary.pairs.len(), [0.0, 0.5, 1.0].map(|share| summary.excess(share)));
        print!("{heading}: {run} ran, {failed} failed, {bounded} bounded{causes}");
        if bounded > 0 {
            print!("; above by {least} / {median} / {most} bytes (least, median, most), ");
            print!("ratio {:.2} (median) to {:.2}", summary.ratio(0.5), summary.ratio(1.0));
        }
        println!();
        (run > 0 && failed == 0).then_some(summary)
    }
}

pub fn run(suites: &[Suite], settings: &Settings) -> Result<Vec<Summary>> {
    let (tinsmith, mut summaries) = (settings.tinsmith()?, Vec::new());
    ensure!(
        settings.config.iter().all(|config| !config.is_linux()),
        "a shared C library has no bound; choose a bare system"
    );
    for suite in suites {
        let cases = match suite {
            Suite::Torture => sources::torture()?,
            Suite::Programs => sources::programs(|name| settings.wants(name))?,
            Suite::Checks => sources::checks()?,
            Suite::Csmith => sources::csmith(1..=settings.sample.unwrap_or(100) as u32)?,
        };
        for (config, level) in settings.variants() {
            let chosen = settings.choose(&cases, config);
            for compiler in COMPILERS {
                summaries.push(Trial { config, level, compiler, settings, tinsmith: &tinsmith }.report(&chosen));
            }
        }
    }
    summaries.into_iter().collect::<Option<_>>().context("a case failed, or none could be judged")
}
