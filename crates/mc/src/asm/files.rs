//! The files that `.incbin` and `.include` name. A relative path starts from the working directory.

use std::fs;

use super::data::LARGEST_SECTION;
use super::{Result, Scanner};

/// The contents of the file whose name comes next in `line`.
pub fn read_named(line: &mut Scanner<'_>) -> Result<Vec<u8>> {
    let at = line.clone();
    let path = String::from_utf8_lossy(&line.string()?).into_owned();
    let failure = |error: std::io::Error| at.fault(format!("{path}: {error}"));
    let metadata = fs::metadata(&path).map_err(failure)?;
    if !metadata.is_file() || metadata.len() > LARGEST_SECTION {
        return at.fail(format!("{path} is not a regular file within the limit of {LARGEST_SECTION} bytes"));
    }
    fs::read(&path).map_err(failure)
}
