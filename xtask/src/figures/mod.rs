//! Writes `docs/performance.md`. A section measures one table, and the charts are drawn from the tables.

mod chart;
mod code;
mod rust;
mod speed;
mod table;
mod tools;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use clap::{Args, Parser};

use crate::board::Config;
use crate::firmware::Group;
use crate::shell::root;
use chart::{CHARTS, Chart};
use table::Table;

const PAGE: &str = "docs/performance.md";
/// Asks for no section.
const CHARTS_ALONE: &str = "charts";

/// Measures the command at a path.
type Section = fn(&Path) -> Result<Table>;

const SECTIONS: [(&str, Section); 18] = [
    ("llc-time", speed::llc),
    ("opt-time", speed::opt),
    ("feature-time", speed::features),
    ("bpf-time", speed::bpf),
    ("build-time", speed::builds),
    ("library", speed::library),
    ("firmware", code::firmware),
    ("m7", code::m7),
    ("vectors", code::vectors),
    ("cxx", code::cxx),
    ("rust", rust::firmware),
    ("arm-size", code::arm_size),
    ("arm-speed", code::arm_speed),
    ("bpf-code", code::bpf),
    ("stack", tools::stack),
    ("debug-coverage", tools::coverage),
    ("debug-values", tools::values),
    ("bpf-model", tools::verifier_model),
];

#[derive(Args)]
pub struct Options {
    /// The tables to measure [default: all]
    #[arg(value_parser = PossibleValuesParser::new(SECTIONS.map(|it| it.0).into_iter().chain([CHARTS_ALONE])))]
    sections: Vec<String>,
    /// The command to judge [default: a fresh release build]
    #[arg(long)]
    tinsmith: Option<PathBuf>,
}

/// The options of another task, from the `words` of its command line.
fn options<T: Parser>(words: &str, tinsmith: &Path) -> Result<T> {
    let words = ["xtask"].into_iter().chain(words.split_whitespace()).chain(["--tinsmith"]).map(OsStr::new);
    Ok(T::try_parse_from(words.chain([tinsmith.as_os_str()]))?)
}

/// What the page calls `config`.
fn core(config: Config) -> String {
    match config.name {
        "a7-neon" => "Cortex-A7".to_owned(),
        "a7-thumb" => "ARMv7-A, Thumb, PIC".to_owned(),
        "a7-arm" => "ARMv7-A, A32, PIC".to_owned(),
        name => format!("Cortex-{}", name.to_uppercase()),
    }
}

fn label(group: &Group) -> String {
    format!(
        "{}, {}, `-{}`{}",
        group.suite.title,
        core(group.config),
        group.level,
        if group.is_lto { ", LTO" } else { "" }
    )
}

fn file_of(chart: &Chart) -> PathBuf {
    root().join(format!("docs/charts/{}.svg", chart.name))
}

fn redraw() -> Result<()> {
    let page = fs::read_to_string(root().join(PAGE))?;
    CHARTS.iter().try_for_each(|chart| Ok(fs::write(file_of(chart), chart.draw(&page)?)?))
}

fn rewrite(name: &str, table: &Table) -> Result<()> {
    let mut page = fs::read_to_string(root().join(PAGE))?;
    table.write(&mut page, name)?;
    fs::write(root().join(PAGE), page)?;
    redraw()
}

/// A section that fails keeps its old table, and the others go on.
pub fn run(options: &Options) -> Result<()> {
    let is_wanted = |name: &str| options.sections.is_empty() || options.sections.iter().any(|asked| asked == name);
    let sections: Vec<_> = SECTIONS.iter().filter(|(name, _)| is_wanted(name)).collect();
    if sections.is_empty() {
        return redraw();
    }
    let (tinsmith, mut failed) = (crate::tinsmith(options.tinsmith.as_deref())?, Vec::new());
    for &(name, measure) in sections {
        let start = Instant::now();
        match measure(&tinsmith) {
            Ok(table) => {
                rewrite(name, &table)?;
                println!("\n== {name}, in {} s\n{table}", start.elapsed().as_secs());
            }
            Err(error) => {
                println!("\n== {name}: FAILED: {error:#}\n");
                failed.push(name);
            }
        }
    }
    ensure!(failed.is_empty(), "these tables are as they were: {}", failed.join(", "));
    Ok(())
}

#[test]
fn the_page_has_every_table_and_its_charts_show_them() -> Result<()> {
    let page = fs::read_to_string(root().join(PAGE))?;
    SECTIONS.iter().try_for_each(|(name, _)| Table::read(&page, name).map(drop))?;
    for chart in &CHARTS {
        assert!(fs::read_to_string(file_of(chart))? == chart.draw(&page)?, "run 'cargo xtask figures charts'");
    }
    Ok(())
}
