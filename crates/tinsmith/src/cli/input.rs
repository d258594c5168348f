//! Brings an input file into memory.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use tinsmith_reader::Bytes;

/// Below this size, copying a file is no slower than mapping it.
const LEAST_MAPPED: u64 = 1 << 20;

/// The contents of the file at `path`, which nothing may change while they are in use.
#[expect(unsafe_code, reason = "a mapping needs no fresh pages, which saves 7 to 11% on SQLite at -O0")]
pub fn load(path: &Path) -> io::Result<Bytes> {
    let (mut file, mut contents) = (File::open(path)?, Vec::new());
    if file.metadata()?.len() < LEAST_MAPPED {
        return file.read_to_end(&mut contents).map(|_| contents.into());
    }
    // SAFETY: like a linker, the command relies on the build not to rewrite its inputs while it runs. It opens its own
    // output only when it has finished with them.
    unsafe { memmap2::MmapOptions::new().populate().map(&file) }.map(Bytes::from_owner)
}
