//! Running other programs, and keeping what they make.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow};

/// The top of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace")
}

/// A file in `xtask/support`.
pub fn support(name: &str) -> PathBuf {
    root().join("xtask/support").join(name)
}

/// A program ran, and said that it failed. Any other error is a fault of the harness or of the machine.
#[derive(Debug)]
pub struct Rejection(String);

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Rejection {}

/// What `prlimit` exits with when it cannot start a program.
const NOT_STARTED: [Option<i32>; 2] = [Some(126), Some(127)];

/// Runs `command`, and returns what it printed. A failure shows the command and the start of its complaint.
pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let finished = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot run {program}; try 'cargo xtask setup'"))?;
    let complaint: String =
        String::from_utf8_lossy(&[&*finished.stderr, &*finished.stdout].concat()).chars().take(500).collect();
    if !finished.status.success() {
        let report = format!("{}: {}\n    {command:?}", finished.status, complaint.trim_end());
        let is_unstarted = NOT_STARTED.contains(&finished.status.code()) && complaint.contains("failed to execute");
        return Err(if is_unstarted { anyhow!(report) } else { Rejection(report).into() });
    }
    Ok(String::from_utf8_lossy(&finished.stdout).into_owned())
}

fn cache() -> Result<PathBuf> {
    let folder = std::env::var_os("TINSMITH_CACHE").map_or(root().join("target/xtask"), PathBuf::from);
    std::fs::create_dir_all(&folder)?;
    Ok(folder.canonicalize()?)
}

/// A folder that is deleted when it is dropped.
pub fn scratch() -> Result<tempfile::TempDir> {
    Ok(tempfile::tempdir_in(cache()?)?)
}

/// The cached file or folder for `key`. If there is none, `make` creates it at the path that it is given.
pub fn cached(name: &str, key: impl Hash, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let path = cache()?.join(format!("{:016x}-{name}", hasher.finish()));
    if !path.exists() {
        // Renaming keeps an interrupted run from leaving half an entry.
        let work = scratch()?;
        make(&work.path().join(name))?;
        let renamed = std::fs::rename(work.path().join(name), &path);
        // Another thread may have made the same folder meanwhile.
        renamed.or_else(|error| if path.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(path)
}

/// A helper that is compiled from C for this machine.
pub fn host_tool(source: &str, flags: &[&str]) -> Result<PathBuf> {
    let compile = |out: &Path| {
        output(Command::new("gcc").arg("-O2").args(flags).arg(support(source)).arg("-o").arg(out)).map(drop)
    };
    cached(source.trim_end_matches(".c"), (std::fs::read(support(source))?, headers(&support(""))?), compile)
}

/// The files that `pattern` matches below `folder`, in order and relative to it.
pub fn matching(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let paths = glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy())))?;
    paths.map(|path| Ok(path?.strip_prefix(folder)?.to_owned())).collect()
}

/// The contents of the headers in `folder`, as part of a key.
pub fn headers(folder: &Path) -> Result<Vec<Vec<u8>>> {
    matching(folder, "*.h")?.iter().map(|name| Ok(std::fs::read(folder.join(name))?)).collect()
}

/// A key that changes with the words of `command`, and with its program if that is named by a path.
pub fn identity(command: &Command) -> impl Hash + use<> {
    let program = Some(Path::new(command.get_program())).filter(|path| path.is_absolute());
    (format!("{command:?}"), program.and_then(|path| path.metadata().and_then(|file| file.modified()).ok()))
}
