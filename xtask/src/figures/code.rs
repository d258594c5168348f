//! The sections on how small and how fast the generated code is.

use std::path::Path;

use anyhow::Result;

use super::table::{Table, ratio, summary};
use super::{core, label, options};
use crate::comparison::Comparison;
use crate::firmware::{self, Case, Compiler, Group};
use crate::{Settings, bpf, cycles, judge, sources};

/// A row for each of the `groups`, with the figures that `measure` gives.
fn by_group(header: &str, groups: &str, measure: impl Fn(&Group, &[Case]) -> Result<Vec<String>>) -> Result<Table> {
    let mut table = Table::new(header);
    for group in Group::parse_all(groups)? {
        table.add(label(&group), measure(&group, &group.cases(&|_| true)?)?);
    }
    Ok(table)
}

pub fn summaries(comparison: &Comparison, kinds: &[&str]) -> Vec<String> {
    kinds.iter().map(|what| summary(comparison, what)).collect()
}

fn built_by_cc(tinsmith: &Path, header: &str, groups: &str, kinds: &[&str]) -> Result<Table> {
    by_group(header, groups, |group, cases| {
        Ok(summaries(&firmware::compare(group, cases, Compiler::cc(tinsmith, false))?, kinds))
    })
}

pub fn firmware(tinsmith: &Path) -> Result<Table> {
    let groups = "libraries coremark freertos dsp/m4f/O3";
    built_by_cc(
        tinsmith,
        "Build | ROM | Code | Instructions | Cycles",
        groups,
        &["rom", "code", "instructions", "cycles"],
    )
}

pub fn cxx(tinsmith: &Path) -> Result<Table> {
    built_by_cc(tinsmith, "Build | ROM | Code | Instructions", "cxx", &["rom", "code", "instructions"])
}

pub fn m7(tinsmith: &Path) -> Result<Table> {
    by_group("Build | Cycles", "libraries/m7/O2 coremark/m7/O2 dsp/m7/O3", |group, cases| {
        Ok(summaries(&cycles::beside_clang(group, cases, Compiler::cc(tinsmith, false))?, &["cycles"]))
    })
}

pub fn vectors(tinsmith: &Path) -> Result<Table> {
    let header = "Build | Instructions after clang | Code after clang | Instructions by `cc` | Code by `cc`";
    by_group(header, "loops dsp/m55/O3 dsp/a7-neon/O3", |group, cases| {
        let compare = |after_clang| firmware::compare(group, cases, Compiler::cc(tinsmith, after_clang));
        Ok([compare(true)?, compare(false)?].iter().flat_map(|it| summaries(it, &["instructions", "code"])).collect())
    })
}

/// SQLite is left out, since it would take longer than all the others.
fn by_llc(tinsmith: &Path, words: &str, header: &str, kinds: &[&str]) -> Result<Table> {
    let settings: Settings = options(&format!("--config m0 m4f a7-thumb a7-arm --skip sqlite {words}"), tinsmith)?;
    let (mut table, cases) = (Table::new(header), sources::programs(|name| settings.wants(name))?);
    for (&config, comparison) in settings.config.iter().zip(judge::compare(&cases, &settings)?) {
        table.add(core(config), summaries(&comparison, kinds));
    }
    Ok(table)
}

pub fn arm_size(tinsmith: &Path) -> Result<Table> {
    let header = "Core | Code | Code beside `gcc -Os` | Instructions | Cycles | Stack";
    by_llc(tinsmith, "--ir-opt Oz --gcc", header, &["bytes", "bytes beside gcc -Os", "instructions", "cycles", "stack"])
}

pub fn arm_speed(tinsmith: &Path) -> Result<Table> {
    by_llc(tinsmith, "--ir-opt O2", "Core | Code | Instructions | Cycles", &["bytes", "instructions", "cycles"])
}

pub fn bpf(tinsmith: &Path) -> Result<Table> {
    let mut table = Table::new("Measure | Geometric mean | Total");
    for (what, mean, total) in bpf::judge(&options("selftests", tinsmith)?, bpf::verification::run)? {
        table.add(what, [mean, total].map(ratio));
    }
    Ok(table)
}
