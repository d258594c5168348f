//! `-dump-html`: one page that follows each chosen function through every pass.

use std::fmt;
use std::sync::Mutex;

use html_escape::encode_text;
use similar::{ChangeTag, TextDiff};
use tinsmith_ir::Diagnostic;

use super::{FunctionFilter, lock};
use crate::{Observer, Preserved, SkipReason, Unit};

enum Outcome {
    /// The text after the pass.
    Changed(String),
    Unchanged,
    /// The reason, as shown.
    Skipped(String),
}

struct History {
    function: String,
    input: String,
    passes: Vec<(String, Outcome)>,
}

impl History {
    fn latest(&self) -> &str {
        let mut texts = self
            .passes
            .iter()
            .filter_map(|(_, outcome)| if let Outcome::Changed(text) = outcome { Some(text) } else { None });
        texts.next_back().unwrap_or(&self.input)
    }
}

/// Records the functions that a filter shows after every pass, and displays as a self-contained HTML page.
pub struct HtmlDump {
    filter: FunctionFilter,
    histories: Mutex<Vec<History>>,
}

impl HtmlDump {
    /// Follows the functions that `filter` shows.
    pub fn new(filter: FunctionFilter) -> Self {
        HtmlDump { filter, histories: Mutex::default() }
    }

    /// Calls `record` with the history and present text of each shown function of `unit`.
    fn update(&self, unit: &dyn Unit, record: impl Fn(&mut History, String)) {
        let mut histories = lock(&self.histories);
        for (function, text) in self.filter.functions(unit) {
            let index = histories.iter().rposition(|history| history.function == function).unwrap_or_else(|| {
                histories.push(History { function, input: text.clone(), passes: Vec::new() });
                histories.len() - 1
            });
            record(&mut histories[index], text);
        }
    }
}

impl Observer for HtmlDump {
    fn before(&self, _: &str, unit: &dyn Unit) {
        self.update(unit, |_, _| {});
    }

    fn after(&self, pass: &str, unit: &dyn Unit, _: &Preserved) -> Result<(), Diagnostic> {
        self.update(unit, |history, text| {
            let outcome = if text == history.latest() { Outcome::Unchanged } else { Outcome::Changed(text) };
            history.passes.push((pass.to_owned(), outcome));
        });
        Ok(())
    }

    fn skipped(&self, pass: &str, unit: &dyn Unit, reason: SkipReason<'_>) {
        let reason = match reason {
            SkipReason::Predicate(name) => format!("predicate '{name}'"),
            SkipReason::OptNone => "optnone".to_owned(),
            SkipReason::Gate => "the pass gate".to_owned(),
        };
        self.update(unit, |history, _| history.passes.push((pass.to_owned(), Outcome::Skipped(reason.clone()))));
    }
}

/// Writes a column that holds `after`, with its differences from `before` marked.
fn column(f: &mut fmt::Formatter<'_>, title: &str, before: &str, after: &str) -> fmt::Result {
    let diff = TextDiff::from_lines(before, after);
    // After a change of representation, such as instruction selection, the old text is only noise.
    let is_rewrite = diff.ratio() < 0.1;
    write!(f, "<details open><summary>{}</summary><pre>", encode_text(title))?;
    for change in diff.iter_all_changes() {
        let line = encode_text(change.value().trim_end_matches('\n'));
        match change.tag() {
            ChangeTag::Delete if is_rewrite => {}
            ChangeTag::Delete => write!(f, "<del>{line}\n</del>")?,
            ChangeTag::Insert if !is_rewrite => write!(f, "<ins>{line}\n</ins>")?,
            _ => writeln!(f, "{line}")?,
        }
    }
    writeln!(f, "</pre></details>")
}

impl fmt::Display for HtmlDump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(include_str!("page.html"))?;
        let histories = lock(&self.histories);
        if histories.is_empty() {
            writeln!(f, "<p>No pass ran on a function that the filter names.</p>")?;
        }
        for history in histories.iter() {
            writeln!(f, "<h2>{}</h2>\n<section tabindex=\"0\">", encode_text(&history.function))?;
            let mut latest = history.input.as_str();
            column(f, "input", latest, latest)?;
            for (pass, outcome) in &history.passes {
                match outcome {
                    Outcome::Changed(text) => column(f, pass, std::mem::replace(&mut latest, text), text)?,
                    Outcome::Unchanged => {
                        writeln!(f, "<div class=\"unchanged\"><b>{}</b> no change</div>", encode_text(pass))?
                    }
                    Outcome::Skipped(reason) => {
                        writeln!(
                            f,
                            "<div class=\"skipped\"><b>{}</b> skipped: {}</div>",
                            encode_text(pass),
                            encode_text(reason)
                        )?;
                    }
                }
            }
            writeln!(f, "</section>")?;
        }
        Ok(())
    }
}
