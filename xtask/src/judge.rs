//! Runs each case as LLVM compiles it and as Tinsmith does.
//!
//! Another's case that clang, LLVM, the linker or LLVM's build rejects is left out, and counted by stage. A fault of the
//! harness is a failure, and so is leaving out more than a quarter.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection, SectionKind};
use rayon::prelude::*;

use crate::Settings;
use crate::board::{Config, Outcome, Program};
use crate::comparison::{Comparison, Figures};
use crate::shell::{Rejection, scratch};
use crate::sources::{Case, Expectation, Unit};
use crate::toolchain::{Toolchain, emit_ir, gcc_object, verify_dwarf};

/// How much longer than LLVM's build Tinsmith's may run before it counts as stuck.
const PATIENCE: u32 = 5;

/// How many cases may be left out, or a quarter if that is more. Beyond that, the reference side is broken.
const MOST_LEFT_OUT: usize = 4;

struct Build {
    code_bytes: u64,
    outcome: Outcome,
}

enum Verdict {
    Passed(Figures),
    Failed(anyhow::Error),
    /// At this stage of the reference build.
    Excluded(&'static str),
}

struct Trial<'a> {
    config: Config,
    level: &'a str,
    settings: &'a Settings,
    tinsmith: &'a Path,
}

fn code_bytes(objects: &[PathBuf]) -> Result<u64> {
    let of_one = |object| -> Result<u64> {
        let bytes = fs::read(object)?;
        let file = object::File::parse(&*bytes)?;
        Ok(file.sections().filter(|section| section.kind() == SectionKind::Text).map(|section| section.size()).sum())
    };
    objects.iter().map(of_one).sum()
}

impl Trial<'_> {
    fn modules(&self, units: &[Unit]) -> Result<Vec<PathBuf>> {
        units.par_iter().map(|unit| emit_ir(unit, self.config, self.level, self.settings)).collect()
    }

    fn llvm_objects(&self, units: &[Unit]) -> Result<Vec<PathBuf>> {
        self.modules(units)?.par_iter().map(|ir| Toolchain::llvm_object(self.config, ir, self.settings)).collect()
    }

    fn gcc_objects(&self, units: &[Unit], level: &str) -> Result<Vec<PathBuf>> {
        units.par_iter().map(|unit| gcc_object(unit, self.config, level)).collect()
    }

    /// `own` has an object for each of the units of `case`.
    fn run(&self, case: &Case, own: &[PathBuf], seconds: u32) -> Result<Build> {
        let (main, library) = own.split_at(own.len() - case.shared_units);
        let objects = [main, &self.gcc_objects(&case.by_gcc, "-O2")?, &self.llvm_objects(&case.by_llvm)?].concat();
        let program = Program { objects: &objects, library, is_cxx: case.is_cxx(), uses_lld: self.settings.lld };
        let outcome = self.config.execute(&program, seconds, case.expectation == Expectation::Measured)?;
        Ok(Build { code_bytes: code_bytes(own)?, outcome })
    }

    fn with_tinsmith(&self, case: &Case) -> Result<Build> {
        let (work, modules) = (scratch()?, self.modules(&case.units)?);
        let compile = |(index, ir): (usize, &PathBuf)| {
            let out = work.path().join(format!("{index}.o"));
            Toolchain::Tinsmith(self.tinsmith).compile(self.config, ir, &out, self.settings).context("compiling")?;
            // Another assembler may choose other sizes for inline assembly, which the offsets do not follow.
            if self.settings.debug && self.settings.assembler.is_none() {
                verify_dwarf(&out).with_context(|| format!("in the debug information of {}", ir.display()))?;
            }
            Ok(out)
        };
        let objects: Vec<PathBuf> = modules.par_iter().enumerate().map(compile).collect::<Result<_>>()?;
        self.run(case, &objects, case.seconds * PATIENCE).with_context(|| modules[0].display().to_string())
    }

    /// A failure shows the lines that differ.
    fn check_printed(&self, case: &Case, found: &str, expected: &str) -> Result<()> {
        let only_in = |one: &str, other: &str| {
            let others: Vec<_> = other.lines().collect();
            let lines = one.lines().enumerate().filter(|(index, line)| others.get(*index) != Some(line));
            lines.map(|(_, line)| format!("{line}\n")).collect::<String>()
        };
        let (ir, extra, missing) = (self.modules(&case.units)?, only_in(found, expected), only_in(expected, found));
        ensure!(found == expected, "{}: it printed\n{extra}instead of\n{missing}", ir[0].display());
        Ok(())
    }

    fn compare(&self, case: &Case, theirs: &Build) -> Result<Figures> {
        let ours = self.with_tinsmith(case)?;
        let (own, other) = (&ours.outcome, &theirs.outcome);
        if case.expectation != Expectation::Succeeds {
            self.check_printed(case, &own.printed, &other.printed)?;
        }
        if case.expectation != Expectation::Measured {
            return Ok(Figures::new());
        }
        let is_own_work = 2 * other.counts.own_instructions >= other.counts.instructions;
        let mut figures = vec![
            ("bytes", ours.code_bytes, Some(theirs.code_bytes)),
            ("instructions", own.counts.instructions, is_own_work.then_some(other.counts.instructions)),
            ("stack", own.stack_bytes, Some(other.stack_bytes)),
        ];
        if self.config.timing().is_some() {
            figures.push(("cycles", own.counts.cycles, is_own_work.then_some(other.counts.cycles)));
        }
        if self.settings.gcc {
            figures.push((
                "bytes beside gcc -Os",
                ours.code_bytes,
                Some(code_bytes(&self.gcc_objects(&case.units, "-Os")?)?),
            ));
        }
        Ok(figures)
    }

    /// LLVM's build of `case`, or the stage at which it failed.
    fn reference(&self, case: &Case) -> Result<Build, (&'static str, anyhow::Error)> {
        self.modules(&case.units).map_err(|error| ("clang", error))?;
        let objects = self.llvm_objects(&case.units).map_err(|error| ("llc", error))?;
        self.run(case, &objects, case.seconds).map_err(|error| ("linking or running", error))
    }

    fn judge(&self, case: &Case) -> Verdict {
        let figures = if case.expectation == Expectation::IsRight {
            let check = |ours: Build| {
                case.printed.iter().try_for_each(|right| self.check_printed(case, &ours.outcome.printed, right))
            };
            self.with_tinsmith(case).and_then(check).map(|()| Figures::new())
        } else {
            match self.reference(case) {
                Ok(theirs) => self.compare(case, &theirs),
                Err((stage, error)) if error.is::<Rejection>() && !case.is_required => return Verdict::Excluded(stage),
                Err((stage, error)) => Err(error.context(format!("on LLVM's side, in {stage}"))),
            }
        };
        figures.map_or_else(Verdict::Failed, Verdict::Passed)
    }

    /// Prints the results, and returns the figures if they are good.
    fn report(&self, cases: &[&Case]) -> Option<Comparison> {
        let heading = format!("{} -{}", self.config.name, self.level);
        let (mut passed, mut failed, mut measured, mut excluded) = (0, 0, Vec::new(), BTreeMap::new());
        for (case, verdict) in cases.iter().zip(cases.par_iter().map(|case| self.judge(case)).collect::<Vec<_>>()) {
            match verdict {
                Verdict::Passed(figures) => {
                    passed += 1;
                    measured.extend((!figures.is_empty()).then(|| (case.name.clone(), figures)));
                }
                Verdict::Failed(error) => {
                    println!("{heading} {}: FAILED: {error:#}", case.name);
                    failed += 1;
                }
                Verdict::Excluded(stage) => *excluded.entry(stage).or_insert(0) += 1,
            }
        }
        let comparison = Comparison(measured);
        comparison.print(&heading);
        let left_out = cases.len() - passed - failed;
        let stages: String = excluded.iter().map(|(stage, count)| format!(", {count} in {stage}")).collect();
        println!("{heading}: {passed} passed, {failed} failed, {left_out} left out because LLVM's build fails{stages}");
        (passed > 0 && failed == 0 && left_out <= MOST_LEFT_OUT.max(cases.len() / 4)).then_some(comparison)
    }
}

/// Judges the `cases`, and returns the figures for each configuration at each level.
pub fn compare(cases: &[Case], settings: &Settings) -> Result<Vec<Comparison>> {
    let tinsmith = &settings.tinsmith()?;
    let report = |(config, level)| Trial { config, level, settings, tinsmith }.report(&settings.choose(cases, config));
    let reports: Vec<_> = settings.variants().map(report).collect();
    reports.into_iter().collect::<Option<_>>().context("a case failed, or too few could be judged")
}

pub fn run(cases: Vec<Case>, settings: &Settings) -> Result<()> {
    compare(&cases, settings).map(drop)
}
