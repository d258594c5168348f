//! The sections on what Tinsmith can tell about a program: its stack, its variables, and whether it will load.

use std::path::Path;

use anyhow::Result;

use super::table::Table;
use super::{core, options};
use crate::coverage::{self, TOOLS};
use crate::{bpf, stack, values};

pub fn stack(tinsmith: &Path) -> Result<Table> {
    let mut table = Table::new("Core | Compiler | Bounded | Median excess, bytes | Highest ratio");
    for summary in
        stack::run(&[stack::Suite::Programs], &options("--config m4f m0 --ir-opt Os --skip sqlite", tinsmith)?)?
    {
        let (compiler, bounded) =
            (format!("`{}`", summary.compiler), format!("{} of {}", summary.pairs.len(), summary.run));
        table.add(
            core(summary.config),
            [compiler, bounded, summary.excess(0.5).to_string(), format!("{:.2}", summary.ratio(1.0))],
        );
    }
    Ok(table)
}

pub fn coverage(tinsmith: &Path) -> Result<Table> {
    let levels = coverage::measure(&options("--ir-opt Os O2 --only freertos lua zlib littlefs lz4", tinsmith)?)?;
    let mut table = Table::new("Tool | Parameters, `-Os` | Locals, `-Os` | Parameters, `-O2` | Locals, `-O2`");
    for (index, tool) in TOOLS.iter().enumerate() {
        let shares = levels.iter().flat_map(|tools| tools[index].covered());
        table.add(format!("`{tool}`"), shares.map(|share| format!("{share:.0}%")));
    }
    Ok(table)
}

pub fn values(tinsmith: &Path) -> Result<Table> {
    let counts = values::measure(&options("--ir-opt Os --only littlefs zlib", tinsmith)?)?.concat();
    let mut table = Table::new("Tool | Integers shown | Wrong");
    for (tool, (shown, wrong)) in TOOLS.iter().zip(counts) {
        table.add(format!("`{tool}`"), [shown.to_string(), wrong.to_string()]);
    }
    Ok(table)
}

pub fn verifier_model(tinsmith: &Path) -> Result<Table> {
    let [accepted, rejected, reported] = bpf::judge(&options("model", tinsmith)?, bpf::model::run)?;
    let mut table = Table::new("Programs that the kernel | Count | The model warns of");
    // One warning of these would have failed the suite.
    table.add("Accepts", [accepted, 0].map(|count| count.to_string()));
    let why = "Rejects for a null pointer, a bound, a stack access or a loop, in C";
    table.add(why, [rejected, reported].map(|count| count.to_string()));
    Ok(table)
}
