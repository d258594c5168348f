//! The tables of the page, each between a comment that names its section and one that ends it.

use std::fmt;
use std::ops::Range;

use anyhow::{Context, Result};

use crate::comparison::Comparison;

const END: &str = "<!-- end -->";
/// Stands for a figure that was not measured.
const ABSENT: &str = "–";

/// The first cell of a row is its label.
#[derive(Debug, PartialEq)]
pub struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

/// A ratio as a cell.
pub fn ratio(value: f64) -> String {
    if value.is_nan() { ABSENT.to_owned() } else { format!("{value:.3}") }
}

/// The mean ratio of `what` as a cell, with the worst case in brackets if there are several.
pub fn summary(comparison: &Comparison, what: &str) -> String {
    match (comparison.mean(what), comparison.0.len()) {
        (mean, 2..) if !mean.is_nan() => format!("{} ({:.2})", ratio(mean), comparison.worst(what)),
        (mean, _) => ratio(mean),
    }
}

/// A figure as it is read back from a cell.
#[derive(Debug, PartialEq)]
pub struct Figure {
    pub label: String,
    pub mean: f64,
    pub worst: Option<f64>,
}

fn cells(line: &str) -> Vec<String> {
    line.trim().trim_matches('|').split('|').map(|cell| cell.trim().to_owned()).collect()
}

fn place(page: &str, section: &str) -> Result<Range<usize>> {
    let marker = format!("<!-- cargo xtask figures {section} -->\n");
    let start = page.find(&marker).with_context(|| format!("the page has no {}", marker.trim()))? + marker.len();
    let length = page[start..].find("<!--").filter(|&length| page[start + length..].starts_with(END));
    Ok(start..start + length.with_context(|| format!("the table of {section} has no {END}"))?)
}

impl Table {
    /// `header` has `|` between its cells.
    pub fn new(header: &str) -> Table {
        Table { header: cells(header), rows: Vec::new() }
    }

    pub fn add(&mut self, label: impl Into<String>, figures: impl IntoIterator<Item = String>) {
        self.rows.push([label.into()].into_iter().chain(figures).collect());
    }

    pub fn read(page: &str, section: &str) -> Result<Table> {
        let mut lines = page[place(page, section)?].lines().filter(|line| line.starts_with('|'));
        let header = cells(lines.next().with_context(|| format!("{section} has no table"))?);
        Ok(Table { header, rows: lines.skip(1).map(cells).collect() })
    }

    pub fn write(&self, page: &mut String, section: &str) -> Result<()> {
        // The empty line keeps the comment out of the table.
        page.replace_range(place(page, section)?, &format!("{self}\n"));
        Ok(())
    }

    /// The figures that were measured under `heading`.
    pub fn column(&self, heading: &str) -> Result<Vec<Figure>> {
        let index =
            self.header.iter().position(|it| it == heading).with_context(|| format!("no column is {heading}"))?;
        let figure = |row: &Vec<String>| {
            let cell = row.get(index).context("a row is too short")?;
            let (mean, worst) = cell.split_once(" (").map_or((&**cell, None), |(mean, worst)| (mean, Some(worst)));
            let worst = worst.map(|worst| worst.trim_end_matches(')').parse()).transpose()?;
            Ok(Figure { label: row[0].replace('`', ""), mean: mean.parse()?, worst })
        };
        self.rows.iter().filter(|row| row.get(index).is_none_or(|cell| cell != ABSENT)).map(figure).collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| {} |\n|{}", self.header.join(" | "), "---|".repeat(self.header.len()))?;
        self.rows.iter().try_for_each(|row| writeln!(f, "| {} |", row.join(" | ")))
    }
}

#[test]
fn a_table_replaces_only_its_own_and_is_read_back() -> Result<()> {
    let mut page =
        format!("Before\n<!-- cargo xtask figures a -->\n<!-- cargo xtask figures b -->\nold\n{END}\nAfter\n");
    let case = |name: &str, ours| (name.to_owned(), vec![("rom", ours, Some(100))]);
    let (comparison, mut table) = (Comparison(vec![case("x", 50), case("y", 200)]), Table::new("Core | ROM | Cycles"));
    table.add("`m0`", ["rom", "cycles"].map(|what| summary(&comparison, what)));
    assert!(table.write(&mut page, "a").is_err() && table.write(&mut page, "c").is_err());
    table.write(&mut page, "b")?;
    assert!(page.starts_with("Before\n") && page.ends_with("| 1.000 (2.00) | – |\n\n<!-- end -->\nAfter\n"), "{page}");
    assert_eq!(Table::read(&page, "b")?, table);
    assert_eq!(table.column("ROM")?, [Figure { label: "m0".to_owned(), mean: 1.0, worst: Some(2.0) }]);
    assert!(table.column("Cycles")?.is_empty() && table.column("Core").is_err());
    Ok(())
}
