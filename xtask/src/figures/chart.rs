//! Bar charts of columns of the page's tables, so that the two cannot disagree.
//!
//! The background is left clear, and every colour has enough contrast on a white page and on a black one.

use std::fmt::Write;

use anyhow::Result;

use super::table::{Figure, Table};

const INK: &str = "#737c87";
const WIN: &str = "#3584e4";
const LOSS: &str = "#d9620f";

/// In pixels.
const WIDTH: f64 = 760.0;
const ROW: f64 = 19.0;
const BARS_LEFT: f64 = 320.0;
const BARS_WIDTH: f64 = 405.0;
const VALUE_WIDTH: f64 = 46.0;
const TOP: f64 = 62.0;

/// As ratios. A worst case beyond the last is written out, so that one outlier does not shrink every bar.
const GRID_STEP: f64 = 0.25;
const FARTHEST_DOT: f64 = 1.5;

pub struct Chart {
    pub name: &'static str,
    title: &'static str,
    /// A heading, with the section and the column that its bars come from.
    groups: &'static [(&'static str, &'static str, &'static str)],
}

pub const CHARTS: [Chart; 3] = [
    Chart {
        name: "compile-time",
        title: "Processor time to compile",
        groups: &[
            ("llc for Cortex-M4F", "llc-time", "Cortex-M4F"),
            ("opt, and vector code", "opt-time", "Time"),
            ("BPF", "bpf-time", "Time"),
            ("Whole builds with cc, beside clang", "build-time", "Time"),
        ],
    },
    Chart {
        name: "code-size",
        title: "Size of the code",
        groups: &[
            ("Firmware built by cc, beside clang", "firmware", "ROM"),
            ("Vector code built by cc", "vectors", "Code by `cc`"),
            ("C++ built by cc", "cxx", "ROM"),
            ("Rust, beside rustc's own LTO", "rust", "ROM"),
            ("Eight libraries at -Oz, by llc alone", "arm-size", "Code"),
        ],
    },
    Chart {
        name: "cycles",
        title: "Estimated cycles",
        groups: &[
            ("Firmware built by cc, beside clang", "firmware", "Cycles"),
            ("Rust, beside rustc's own LTO", "rust", "Cycles"),
            ("Hot blocks, by llvm-mca", "m7", "Cycles"),
            ("Eight libraries at -O2, by llc alone", "arm-speed", "Cycles"),
        ],
    },
];

fn text(x: f64, y: f64, style: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x='{x:.0}' y='{y:.0}'{style}>{words}</text>\n")
}

/// `x` gives the place of a ratio, and `y` is the middle of the row.
fn bar(Figure { label, mean, worst }: &Figure, x: impl Fn(f64) -> f64, y: f64) -> String {
    let colour = |ratio: f64| if ratio > 1.0 { LOSS } else { WIN };
    let mut svg = text(BARS_LEFT - VALUE_WIDTH - 8.0, y + 4.0, " text-anchor='end'", label);
    svg += &text(BARS_LEFT - 8.0, y + 4.0, " text-anchor='end' font-weight='bold'", &format!("{mean:.3}"));
    let line = |to: f64, width: u32, colour| {
        format!("<path d='M{BARS_LEFT} {y}H{:.1}' stroke='{colour}' stroke-width='{width}'/>\n", x(to))
    };
    if let Some(worst) = *worst {
        let shown = worst.min(FARTHEST_DOT.max(*mean));
        svg += &line(shown, 1, colour(worst));
        svg += &match shown < worst {
            true => text(x(shown) + 3.0, y + 4.0, &format!(" fill='{LOSS}'"), &format!("{worst:.2}")),
            false => format!("<circle cx='{:.1}' cy='{y}' r='3' fill='{}'/>\n", x(worst), colour(worst)),
        };
    }
    svg + &line(*mean, 12, colour(*mean))
}

impl Chart {
    pub fn draw(&self, page: &str) -> Result<String> {
        let read = |&(heading, section, column)| Ok((heading, Table::read(page, section)?.column(column)?));
        let groups: Vec<(&str, Vec<Figure>)> = self.groups.iter().map(read).collect::<Result<_>>()?;
        let figures = || groups.iter().flat_map(|(_, figures)| figures);
        let highest =
            figures().map(|figure| figure.mean.max(figure.worst.unwrap_or(0.0).min(FARTHEST_DOT))).fold(1.0, f64::max);
        let x = |ratio: f64| BARS_LEFT + BARS_WIDTH * ratio / highest;

        let (mut bars, mut y) = (String::new(), TOP);
        for (heading, figures) in groups.iter().filter(|(_, figures)| !figures.is_empty()) {
            bars += &text(4.0, y + 10.0, " font-weight='bold'", heading);
            y += ROW + 6.0;
            for figure in figures {
                bars += &bar(figure, x, y);
                y += ROW;
            }
        }

        let (height, title) = (y + ROW, self.title);
        let mut svg = format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' viewBox='0 0 {WIDTH} {height}' \
             font-family='sans-serif' font-size='12' fill='{INK}' role='img'>\n<title>{title}</title>\n"
        );
        svg += &text(4.0, 18.0, " font-size='16' font-weight='bold'", title);
        let dots = if figures().any(|figure| figure.worst.is_some()) { " A dot is the worst program." } else { "" };
        svg += &text(4.0, 36.0, "", &format!("As a ratio to LLVM 22, so shorter is better.{dots}"));
        for ratio in (0..=(highest / GRID_STEP) as u32).map(|step| f64::from(step) * GRID_STEP) {
            writeln!(svg, "<path d='M{:.1} {TOP}V{}' stroke='{INK}' stroke-opacity='0.25'/>", x(ratio), y - 6.0)?;
            svg += &text(x(ratio), y + 8.0, " text-anchor='middle'", &ratio.to_string());
        }
        svg += &bars;
        writeln!(svg, "<path d='M{:.1} {}V{}' stroke='{INK}' stroke-width='2'/>", x(1.0), TOP - 4.0, y - 6.0)?;
        Ok(svg + &text(x(1.0), TOP - 9.0, " text-anchor='middle' font-weight='bold'", "LLVM") + "</svg>\n")
    }
}

#[test]
fn a_loss_is_drawn_in_its_own_colour() {
    let svg = bar(&Figure { label: "a<b".to_owned(), mean: 0.5, worst: Some(3.0) }, |ratio| 100.0 * ratio, 0.0);
    assert!(
        svg.contains(&format!("H50.0' stroke='{WIN}'")) && svg.contains(&format!("H150.0' stroke='{LOSS}'")),
        "{svg}"
    );
    assert!(svg.contains(">a&lt;b<") && svg.contains(">3.00<"));
}
