//! What a command writes, and where.

use std::io::Write;
use std::path::{Path, PathBuf};

use tinsmith_codegen::FileType;

use super::Result;
use super::arguments::Arguments;
use super::options::Tools;

/// Writes a whole file, or leaves none.
pub fn write_file(path: &Path, contents: &[u8]) -> Result<()> {
    let failure = |error| format!("{}: {error}", path.display()).into();
    let mut file = std::fs::File::create(path).map_err(failure)?;
    file.write_all(contents).inspect_err(|_| remove_file(path)).map_err(failure)
}

/// Devices such as `/dev/null` are left alone. A failure to remove would only hide the error that led here.
pub fn remove_file(path: &Path) {
    if path.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
        let _ = std::fs::remove_file(path);
    }
}

impl Arguments {
    pub fn writes_mir(&self) -> bool {
        ["stop-before", "stop-after", "run-pass"].iter().any(|option| self.text(option).is_some())
    }

    pub fn file_type(&self) -> FileType {
        match self.text("filetype") {
            _ if self.writes_mir() => FileType::MachineIr,
            Some("asm") => FileType::Assembly,
            None if self.tool == Tools::LLC => FileType::Assembly,
            _ => FileType::Object,
        }
    }

    /// The output file; `None` for standard output.
    pub fn destination(&self) -> Option<PathBuf> {
        if let Some(path) = self.path("o") {
            return (path != Path::new("-")).then(|| path.to_owned());
        }
        let input = self.inputs.first().filter(|_| self.tool != Tools::OPT)?;
        let suffix = if self.has("emit-llvm") {
            "opt.ll"
        } else if self.file_type() == FileType::Object {
            "o"
        } else {
            "s"
        };
        let is_ir =
            input.extension().is_some_and(|extension| ["ll", "bc", "mir"].iter().any(|known| extension == *known));
        Some(if is_ir { input.with_extension(suffix) } else { input.with_added_extension(suffix) })
    }
}
