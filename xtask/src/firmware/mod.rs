//! Embedded C and C++, built from source to image by `tinsmith cc` and by clang, with the same arguments.
//!
//! Each image runs under QEMU, and must print what clang's does. Drivers are always clang's, so calls across them test
//! the ABI; they are in no size.

mod build;
mod group;
mod results;
mod suites;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use rayon::prelude::*;

use crate::board::Config;
use crate::comparison::{Comparison, Figures};
use crate::profile::Run;
pub use build::Compiler;
pub use group::Group;
pub use suites::{Case, freertos_kernel};

/// The Debian packages that hold the sources in C++.
pub const PACKAGES: &str = "googletest libfmt-dev nlohmann-json3-dev";

#[derive(Args)]
pub struct Options {
    /// Each is SUITE/CONFIG/LEVEL, with /lto after it for -flto, or a suite for its usual groups. The suites are
    /// libraries, programs, coremark, freertos, dsp, loops and cxx
    groups: Vec<String>,
    /// Build only the cases with these names
    #[arg(long, num_args = 1..)]
    only: Vec<String>,
    /// Have clang optimise, and so judge the back end alone
    #[arg(long)]
    after_clang: bool,
    /// The command to judge [default: a fresh release build]
    #[arg(long)]
    tinsmith: Option<PathBuf>,
}

impl Options {
    /// The groups that are asked for, or else the `usual` ones, each with its cases that are asked for.
    pub fn chosen(&self, usual: &str) -> Result<Vec<(Group, Vec<Case>)>> {
        let asked = if self.groups.is_empty() { usual.to_owned() } else { self.groups.join(" ") };
        let mut chosen = Vec::new();
        for group in Group::parse_all(&asked)? {
            let cases = group.cases(&|name| self.only.is_empty() || self.only.iter().any(|only| only == name))?;
            chosen.extend((!cases.is_empty()).then_some((group, cases)));
        }
        ensure!(!chosen.is_empty(), "no case of {asked} has such a name");
        Ok(chosen)
    }

    pub fn tinsmith(&self) -> Result<PathBuf> {
        crate::tinsmith(self.tinsmith.as_deref())
    }

    pub fn compiler<'a>(&self, tinsmith: &'a Path) -> Compiler<'a> {
        Compiler::cc(tinsmith, self.after_clang)
    }
}

/// The runs of the `cases` as `compiler` builds them. Each has printed what clang's build prints.
pub fn runs(group: &Group, cases: &[Case], compiler: Compiler<'_>) -> Result<Vec<Run>> {
    // Cases share files, which would otherwise be compiled twice at once.
    for compiler in [Compiler::Clang, compiler] {
        compiler.compile_all(group, cases).with_context(|| format!("{group}, by {compiler}"))?;
    }
    let checked = |case: &Case| {
        let run = compiler.run(group, case)?;
        ensure!(run.printed.contains(case.success), "it did not print '{}'", case.success);
        results::check(&run.printed, &Compiler::Clang.run(group, case)?.printed).map(|()| run)
    };
    cases
        .par_iter()
        .map(|case| checked(case).with_context(|| format!("{group} {}, by {compiler}", case.name)))
        .collect()
}

pub fn figures(config: Config, ours: &Run, theirs: &Run) -> Figures {
    let [ours, theirs] = [ours, theirs].map(|Run { profile, .. }| {
        let counts = profile.counts();
        [profile.image.rom_bytes, profile.image.code_bytes(), counts.instructions, counts.cycles]
    });
    let kinds = ["rom", "code", "instructions"].into_iter().chain(config.timing().map(|_| "cycles"));
    kinds.enumerate().map(|(index, what)| (what, ours[index], Some(theirs[index]))).collect()
}

/// Prints and returns the figures of `compiler` beside clang's.
pub fn compare(group: &Group, cases: &[Case], compiler: Compiler<'_>) -> Result<Comparison> {
    let (theirs, ours) = (runs(group, cases, Compiler::Clang)?, runs(group, cases, compiler)?);
    let named = |index: usize| (cases[index].name.clone(), figures(group.config, &ours[index], &theirs[index]));
    let comparison = Comparison((0..cases.len()).map(named).collect());
    comparison.print(&group.to_string());
    Ok(comparison)
}

pub fn run(options: &Options) -> Result<()> {
    let (chosen, tinsmith) = (options.chosen("libraries coremark freertos dsp loops cxx")?, options.tinsmith()?);
    let outcomes = chosen.iter().map(|(group, cases)| compare(group, cases, options.compiler(&tinsmith)));
    let failures = outcomes.filter_map(Result::err).inspect(|error| println!("FAILED: {error:#}")).count();
    ensure!(failures == 0, "{failures} of {} groups failed", chosen.len());
    Ok(())
}
