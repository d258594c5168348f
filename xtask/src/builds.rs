//! Runs whole builds in which only the name of the compiler or the linker has changed.
//!
//! Each is a script in `support/builds` that judges itself, in a folder of its own, with the command's links on the path.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::shell::{matching, output, root, scratch, support};

/// The Debian packages that the scripts use.
pub const PACKAGES: &str = "cmake meson ninja-build autoconf ccache libbpf-dev flex bison bc cpio";

/// The scripts that take minutes, and run only when they are named.
const SLOW: [&str; 1] = ["linux"];

fn run_one(name: &str, path: &OsString, clang: &Path) -> Result<()> {
    let (folder, script) = (scratch()?, support("builds").join(name).with_extension("sh"));
    let mut shell = Command::new("bash");
    shell.args(["-c", r#"source "$1"; source "$2""#, "bash"]).arg(support("builds/common.bash")).arg(script);
    shell.env("PATH", path).env("TINSMITH_CLANG", clang).env("EXAMPLES", root().join("examples"));
    output(shell.current_dir(folder.path())).map(drop)
}

pub fn run(tinsmith: &Path, clang: &Path, only: &[String]) -> Result<()> {
    let links = scratch()?;
    output(Command::new(tinsmith).arg("links").arg(links.path()).env("TINSMITH_CLANG", clang))?;
    std::os::unix::fs::symlink(tinsmith, links.path().join("tinsmith"))?;
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths([links.path().to_owned()].into_iter().chain(std::env::split_paths(&inherited)))?;

    let scripts = matching(&support("builds"), "*.sh")?;
    let usual = scripts.iter().filter_map(|script| Some(script.file_stem()?.to_str()?.to_owned()));
    let names: Vec<String> =
        if only.is_empty() { usual.filter(|name| !SLOW.contains(&&**name)).collect() } else { only.to_vec() };
    let report = |name: &&String| {
        let outcome = run_one(name, &path, clang);
        println!("{name}: {}", outcome.as_ref().map_or_else(|error| format!("FAILED: {error}"), |()| "passed".into()));
        outcome.is_err()
    };
    let failures = names.par_iter().filter(report).count();
    ensure!(failures == 0 && !names.is_empty(), "{failures} of {} builds failed", names.len());
    Ok(())
}
