//! Other people's sources, from pinned packages. They are unpacked into the cache, and never installed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::shell::{cached, matching, output};

#[derive(Clone, Copy, Hash)]
pub enum Package {
    /// A name and a version. Cargo checks it against the registry's checksum.
    Crate(&'static str, &'static str),
    /// An archive that the words of `download` fetch, of which one `folder` is kept.
    Archive { download: &'static str, sha256: &'static str, folder: &'static str },
}

/// The Debian packages of the registries' clients, unless those are already there from elsewhere.
pub fn missing_clients() -> impl Iterator<Item = &'static str> {
    let is_missing = |(client, _): &(&str, &str)| output(Command::new(client).arg("--version")).is_err();
    [("pip", "python3-pip"), ("npm", "npm")].into_iter().filter(is_missing).map(|(_, package)| package)
}

fn vendor(name: &str, version: &str, work: &Path) -> Result<PathBuf> {
    let dependency = format!("{name} = {{ version = \"={version}\", default-features = false }}");
    fs::write(
        work.join("Cargo.toml"),
        format!("[package]\nname = \"sources\"\n[lib]\npath = \"lib.rs\"\n[workspace]\n[dependencies]\n{dependency}\n"),
    )?;
    fs::write(work.join("lib.rs"), "")?;
    output(Command::new(env!("CARGO")).args(["vendor", "--respect-source-config", "vendor"]).current_dir(work))?;
    Ok(work.join("vendor").join(name))
}

fn extract(download: &str, sha256: &str, work: &Path) -> Result<PathBuf> {
    eprintln!("Running {download}");
    output(Command::new("env").args(download.split_whitespace()).current_dir(work))?;
    let archive = work.join(matching(work, "*")?.first().context("nothing was downloaded")?);
    let found = format!("{:x}", Sha256::digest(fs::read(&archive)?));
    ensure!(found == sha256, "'{download}' gave an archive with the checksum {found}, and not {sha256}");
    let tree = work.join("tree");
    fs::create_dir(&tree)?;
    match archive.extension().is_some_and(|extension| extension == "whl") {
        true => output(Command::new("python3").args(["-m", "zipfile", "--extract"]).args([&archive, &tree]))?,
        false => output(Command::new("tar").arg("-xzf").arg(&archive).current_dir(&tree))?,
    };
    Ok(tree)
}

impl Package {
    /// Where its files are.
    pub fn unpacked(self) -> Result<PathBuf> {
        cached("package", self, |out| {
            let work = out.parent().context("a cache entry is in a folder")?;
            let folder = match self {
                Package::Crate(name, version) => vendor(name, version, work)?,
                Package::Archive { download, sha256, folder } => extract(download, sha256, work)?.join(folder),
            };
            Ok(fs::rename(folder, out)?)
        })
    }
}
