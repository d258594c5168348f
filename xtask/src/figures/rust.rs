//! The section on `examples/firmware`: linked by `tinsmith ld`, beside rustc's own link-time optimisation.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::code::summaries;
use super::table::Table;
use crate::board::Config;
use crate::comparison::Comparison;
use crate::firmware;
use crate::profile::Run;
use crate::shell::{cached, output, root, scratch};

const MOST_SECONDS: u32 = 10;

/// Builds the example at an `opt-level`, with `linker` if there is one. Cargo's folder is kept, as `core` is built in it.
fn build(level: &str, linker: Option<&Path>) -> Result<PathBuf> {
    let folder = cached("cargo", (level, linker.is_some()), |out| Ok(fs::create_dir(out)?))?;
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["rustc", "--quiet", "--release", "--locked", "-Zbuild-std=core,alloc"])
        .current_dir(root().join("examples/firmware"));
    cargo.env("RUSTC_BOOTSTRAP", "1").env("CARGO_TARGET_DIR", &folder).env("CARGO_PROFILE_RELEASE_OPT_LEVEL", level);
    match linker {
        Some(linker) => cargo
            .env("RUSTFLAGS", "-Clinker-plugin-lto -Clink-arg=-Tlink.x")
            .arg("--")
            .arg(format!("-Clinker={}", linker.display())),
        None => cargo.envs([
            ("RUSTFLAGS", "-Clink-arg=-Tlink.x"),
            ("CARGO_PROFILE_RELEASE_LTO", "fat"),
            ("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1"),
        ]),
    };
    output(&mut cargo).context("building examples/firmware, which needs rustup's component rust-src")?;
    Ok(folder.join("thumbv7em-none-eabihf/release/firmware"))
}

pub fn firmware(tinsmith: &Path) -> Result<Table> {
    // The linker's path is new each time, which makes Cargo link again.
    let (links, config) = (scratch()?, Config::named("m4f")?);
    let linker = links.path().join("tinsmith-ld");
    std::os::unix::fs::symlink(tinsmith, &linker)?;
    let mut table = Table::new("Build | ROM | Code | Instructions | Cycles");
    for level in ["z", "s"] {
        let run = |linker| Run::of(config, &build(level, linker)?, MOST_SECONDS);
        let (ours, theirs) = (run(Some(&linker))?, run(None)?);
        ensure!(ours.printed == theirs.printed, "it printed\n{}instead of\n{}", ours.printed, theirs.printed);
        let comparison = Comparison(vec![(level.to_owned(), firmware::figures(config, &ours, &theirs))]);
        comparison.print("rust");
        let figures = summaries(&comparison, &["rom", "code", "instructions", "cycles"]);
        table.add(format!("Rust, Cortex-M4F, `opt-level={level}`"), figures);
    }
    Ok(table)
}
