//! A test file, with the comment lines that configure it and the files that are expected beside it.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::Failed;
use tinsmith::pass::instrument::diff;

/// One `.ll` or `.mir` file.
#[derive(Clone)]
pub struct Case {
    /// Its folder's name and its own, without the extension.
    pub name: String,
    /// Its contents.
    pub text: String,
    path: PathBuf,
}

impl Case {
    /// The cases in `folder`, in order of name.
    ///
    /// # Panics
    /// If the folder or a case cannot be read.
    pub fn all(folder: &Path) -> Vec<Case> {
        let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
        let mut paths: Vec<PathBuf> = entries.map(|entry| entry.expect("the folder is readable").path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "ll" || extension == "mir"));
        paths.sort();
        let read = |path: PathBuf| Case {
            name: format!(
                "{}/{}",
                folder.file_name().unwrap_or_default().display(),
                path.file_stem().unwrap_or_default().display()
            ),
            text: fs::read_to_string(&path).expect("the case is readable"),
            path,
        };
        paths.into_iter().map(read).collect()
    }

    /// The rest of the line that starts with `; key:`.
    pub fn directive(&self, key: &str) -> Option<&str> {
        self.text.lines().find_map(|line| line.strip_prefix("; ")?.strip_prefix(key)?.strip_prefix(':')).map(str::trim)
    }

    /// The options that it adds to a command.
    pub fn flags(&self) -> String {
        let language = if self.path.extension().is_some_and(|extension| extension == "mir") { "-x mir" } else { "" };
        format!("{language} {}", self.directive("flags").unwrap_or_default())
    }

    /// Compares `actual` with the file beside the case that has this extension, or with `BLESS=1` writes it.
    pub fn matches(&self, extension: &str, actual: &str) -> Result<(), Failed> {
        let path = self.path.with_extension(extension);
        if std::env::var_os("BLESS").is_some() {
            return Ok(fs::write(path, actual)?);
        }
        match fs::read_to_string(&path).unwrap_or_default().replace("\r\n", "\n") {
            expected if expected == actual => Ok(()),
            expected => {
                Err(format!("{} differs; BLESS=1 updates it\n{}", path.display(), diff(&expected, actual)).into())
            }
        }
    }
}
