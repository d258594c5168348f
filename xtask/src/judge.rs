//! Runs each case as LLVM compiles it and as Tinsmith does. A case that LLVM fails is left out, and counted.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection, SectionKind};
use rayon::prelude::*;

use crate::Settings;
use crate::board::Config;
use crate::shell::{cached, scratch};
use crate::sources::Case;
use crate::toolchain::{Toolchain, emit_ir, gcc_object};

/// How much longer than LLVM's build Tinsmith's may run before it counts as stuck.
const PATIENCE: u32 = 5;

struct Build {
    printed: String,
    code_bytes: u64,
    instructions: u64,
}

enum Verdict {
    /// Tinsmith's build and LLVM's.
    Passed(Build, Build),
    Failed(anyhow::Error),
    Excluded,
}

struct Trial<'a> {
    config: Config,
    level: &'a str,
    settings: &'a Settings,
    tinsmith: &'a Path,
}

fn code_bytes(object: &PathBuf) -> Result<u64> {
    let bytes = fs::read(object)?;
    Ok(object::File::parse(&*bytes)?
        .sections()
        .filter(|section| section.kind() == SectionKind::Text)
        .map(|section| section.size())
        .sum())
}

impl Trial<'_> {
    fn run(&self, case: &Case, objects: Vec<PathBuf>, seconds: u32) -> Result<Build> {
        let code_bytes = objects.iter().map(code_bytes).sum::<Result<u64>>()?;
        let drivers = case.drivers.iter().map(|driver| gcc_object(driver, self.config, "-O2"));
        let all: Vec<PathBuf> = objects.into_iter().map(Ok).chain(drivers).collect::<Result<_>>()?;
        let outcome = self.config.execute(&all, self.settings.lld, seconds, !case.drivers.is_empty())?;
        Ok(Build { printed: outcome.printed, code_bytes, instructions: outcome.instructions })
    }

    fn with_llvm(&self, case: &Case, modules: &[PathBuf]) -> Result<Build> {
        let compile = |ir: &PathBuf| {
            cached("llvm.o", (ir, self.settings.optimize || self.settings.random_bisect), |out| {
                Toolchain::Llvm.compile(ir, out, self.settings)
            })
        };
        self.run(case, modules.par_iter().map(compile).collect::<Result<_>>()?, case.seconds)
    }

    fn with_tinsmith(&self, case: &Case, modules: &[PathBuf], expected: &Build) -> Result<Build> {
        let work = scratch()?;
        let compile = |(index, ir): (usize, &PathBuf)| {
            let out = work.path().join(format!("{index}.o"));
            Toolchain::Tinsmith(self.tinsmith).compile(ir, &out, self.settings).context("compiling").map(|()| out)
        };
        let objects = modules.par_iter().enumerate().map(compile).collect::<Result<_>>()?;
        let build =
            self.run(case, objects, case.seconds * PATIENCE).with_context(|| modules[0].display().to_string())?;
        ensure!(
            !case.compares_output || build.printed == expected.printed,
            "it printed\n{}instead of\n{}",
            build.printed,
            expected.printed
        );
        Ok(build)
    }

    fn judge(&self, case: &Case) -> Verdict {
        let modules: Result<Vec<PathBuf>> =
            case.units.par_iter().map(|unit| emit_ir(unit, self.config, self.level, self.settings)).collect();
        let Ok((expected, modules)) = modules.and_then(|modules| Ok((self.with_llvm(case, &modules)?, modules))) else {
            return Verdict::Excluded;
        };
        self.with_tinsmith(case, &modules, &expected)
            .map_or_else(Verdict::Failed, |build| Verdict::Passed(build, expected))
    }

    /// Prints the results, and returns whether they are good.
    fn report(&self, cases: &[Case]) -> bool {
        let heading = format!("{} -{}", self.config.name(), self.level);
        let (mut passed, mut failed, mut ratios) = (0, 0, Vec::new());
        for (case, verdict) in cases.iter().zip(cases.par_iter().map(|case| self.judge(case)).collect::<Vec<_>>()) {
            match verdict {
                Verdict::Passed(ours, theirs) if !case.drivers.is_empty() => {
                    let (code, speed) = (
                        ours.code_bytes as f64 / theirs.code_bytes as f64,
                        ours.instructions as f64 / theirs.instructions as f64,
                    );
                    println!(
                        "{heading} {:9} {:8} bytes ({code:.3})  {:10} instructions ({speed:.3})",
                        case.name, ours.code_bytes, ours.instructions
                    );
                    ratios.push([code, speed]);
                    passed += 1;
                }
                Verdict::Passed(..) => passed += 1,
                Verdict::Failed(error) => {
                    println!("{heading} {}: FAILED: {error:#}", case.name);
                    failed += 1;
                }
                Verdict::Excluded => {}
            }
        }
        println!(
            "{heading}: {passed} passed, {failed} failed, {} left out because LLVM fails them",
            cases.len() - passed - failed
        );
        if !ratios.is_empty() {
            let mean =
                |index: usize| (ratios.iter().map(|ratio| ratio[index].ln()).sum::<f64>() / ratios.len() as f64).exp();
            println!("{heading}: Tinsmith / LLVM by geometric mean: code {:.3}, instructions {:.3}", mean(0), mean(1));
        }
        passed > 0 && failed == 0
    }
}

pub fn run(mut cases: Vec<Case>, settings: &Settings) -> Result<()> {
    cases.retain(|case| settings.wants(&case.name));
    if let Some(count) = settings.sample.filter(|&count| count < cases.len()) {
        cases = (0..count).map(|index| cases[index * cases.len() / count].clone()).collect();
    }
    let (tinsmith, mut is_good) = (settings.tinsmith()?, true);
    for &config in &settings.config {
        for level in &settings.ir_opt {
            is_good &= Trial { config, level, settings, tinsmith: &tinsmith }.report(&cases);
        }
    }
    ensure!(is_good, "a case failed, or none could be judged");
    Ok(())
}
