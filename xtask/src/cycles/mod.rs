//! Where the cycles go: the functions and blocks that lose most to other compilers, and checks against `llvm-mca`.

pub mod labels;
mod listing;
mod mca;
mod models;
mod report;

use anyhow::Result;
use clap::Args;

use crate::firmware;
pub use models::beside_clang;

const USUAL_GROUPS: &str = "libraries/m4f/O2 coremark/m4f/O2 freertos/m4f/Os dsp/m4f/O3";

#[derive(Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    choice: firmware::Options,
    /// How many functions to list for each group
    #[arg(long, default_value_t = 12)]
    count: usize,
    /// Instead, show the code of this function that ran, side by side
    #[arg(long, value_name = "NAME")]
    show: Option<String>,
    /// Instead, have llvm-mca rate the hot blocks: beside clang's, and beside Tinsmith's own estimates
    #[arg(long, conflicts_with = "show")]
    check_model: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let chosen = options.choice.chosen(if options.check_model { models::USUAL_GROUPS } else { USUAL_GROUPS })?;
    let tinsmith = options.choice.tinsmith()?;
    let ours = options.choice.compiler(&tinsmith);
    match &options.show {
        Some(function) => report::show(&chosen, ours, function),
        None if options.check_model => models::check(&chosen, ours),
        None => chosen.iter().try_for_each(|(group, cases)| report::losses(group, cases, ours, options.count)),
    }
}
