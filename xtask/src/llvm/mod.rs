//! Checks against LLVM 22's own source, which comes from Debian's source package and stays in the cache.

pub mod inputs;
pub mod names;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell::{cached, matching, output};

const PACKAGE: &str = "llvm-toolchain-22";

/// The parts of the source that the checks read.
const FOLDERS: &str = "clang/include/clang/Options clang/lib/CodeGen \
                       llvm/include/llvm/IR llvm/lib/CodeGen llvm/lib/IR llvm/lib/TargetParser \
                       llvm/lib/Target/ARM llvm/lib/Target/BPF llvm/test/CodeGen/ARM llvm/test/CodeGen/Thumb \
                       llvm/test/CodeGen/Thumb2 llvm/test/CodeGen/BPF";

/// Downloads the package into `work`, with lists of its own, so that the machine's apt is left as it is.
fn download(work: &Path) -> Result<PathBuf> {
    let format =
        "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(REPO_URI) $(RELEASE) $(COMPONENT)";
    let targets = ["indextargets", "--format", format, "Origin: Debian", "Identifier: Packages"];
    fs::write(work.join("sources.list"), output(Command::new("apt-get").args(targets))?)?;
    fs::create_dir_all(work.join("lists/partial"))?;
    let apt = |arguments: &[&str]| {
        let places = [
            ("Etc::SourceList", "sources.list"),
            ("Etc::SourceParts", "none"),
            ("State::Lists", "lists"),
            ("Cache", ""),
        ];
        let options = places.map(|(key, name)| format!("-oDir::{key}={}", work.join(name).display()));
        output(Command::new("apt-get").args(options).args(arguments).current_dir(work))
    };
    apt(&["update"])?;
    apt(&["source", "--download-only", PACKAGE])?;
    let mut files = fs::read_dir(work)?.flatten().map(|entry| entry.path());
    files.find(|file| file.to_string_lossy().ends_with(".orig.tar.xz")).context("the source package has no archive")
}

/// The top of the source tree.
fn source() -> Result<PathBuf> {
    cached("llvm", (PACKAGE, FOLDERS), |out| {
        let archive = download(out.parent().context("a cache entry is in a folder")?)?;
        fs::create_dir(out)?;
        let mut tar = Command::new("tar");
        tar.args(["-I", "xz -T0", "--strip-components=1", "--wildcards", "--no-wildcards-match-slash", "-xf"])
            .arg(archive);
        output(tar.args(FOLDERS.split_whitespace().map(|folder| format!("*/{folder}"))).current_dir(out)).map(drop)
    })
}

/// The files below the top of the source tree that `pattern` matches, in order, each with its text.
fn files(pattern: &str) -> Result<Vec<(PathBuf, String)>> {
    let top = source()?;
    let read = |path: PathBuf| Ok((path.clone(), String::from_utf8_lossy(&fs::read(path)?).into_owned()));
    matching(&top, pattern)?.iter().map(|name| read(top.join(name))).collect()
}
