//! The figures of some cases, beside another compiler's.

use crate::statistics::{geometric_mean, quantile};

/// What is compared, with Tinsmith's figure and the other's. One without the other's is not in the mean.
pub type Figures = Vec<(&'static str, u64, Option<u64>)>;

/// Each case by its name. All have the same kinds of figure.
pub struct Comparison(pub Vec<(String, Figures)>);

fn ratio(&(_, ours, theirs): &(&str, u64, Option<u64>)) -> Option<f64> {
    Some(ours as f64 / theirs? as f64)
}

impl Comparison {
    fn ratios(&self, what: &str) -> impl Iterator<Item = f64> {
        self.0.iter().flat_map(|(_, figures)| figures).filter(move |figure| figure.0 == what).filter_map(ratio)
    }

    /// The geometric mean of the ratios of `what`, or NaN if it was not measured.
    pub fn mean(&self, what: &str) -> f64 {
        geometric_mean(self.ratios(what))
    }

    pub fn worst(&self, what: &str) -> f64 {
        quantile(self.ratios(what), 1.0)
    }

    /// Prints each case's figures with their ratios, and then the means of those.
    pub fn print(&self, heading: &str) {
        let width = self.0.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
        let column = |figure: &(&str, u64, _)| {
            let ratio = ratio(figure).map_or("  -  ".to_owned(), |ratio| format!("{ratio:.3}"));
            format!(" {:10} {} ({ratio})", figure.1, figure.0)
        };
        for (name, figures) in &self.0 {
            println!("{heading} {name:width$}{}", figures.iter().map(column).collect::<String>());
        }
        let Some((_, first)) = self.0.first() else { return };
        let summary = |&(what, ..): &(&str, _, _)| format!("{what} {:.3} ({:.2})", self.mean(what), self.worst(what));
        let summaries: Vec<String> = first.iter().map(summary).collect();
        println!("{heading}: ratios by geometric mean (and worst): {}", summaries.join(", "));
    }
}
