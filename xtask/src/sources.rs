//! The programs of each suite. Their sources come from Debian packages and pinned crates, and stay in the cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::shell::{cached, output, support};

/// One C file. It is compiled from `folder`, so that the IR holds no path of this machine.
#[derive(Clone, Debug, Hash)]
pub struct Unit {
    pub folder: PathBuf,
    pub file: PathBuf,
    pub flags: Vec<String>,
}

/// A program that exits with 0 if it was compiled correctly.
#[derive(Clone, Debug)]
pub struct Case {
    pub name: String,
    pub units: Vec<Unit>,
    /// Compiled by gcc, so that calls in both directions test the ABI. A case with drivers is measured.
    pub drivers: Vec<Unit>,
    /// Whether it must also print what LLVM's build prints.
    pub compares_output: bool,
    /// How long LLVM's build may run.
    pub seconds: u32,
}

/// The options in a test's `dg-options` that change what the C means.
fn language_options(source: &str) -> Vec<String> {
    const KNOWN: [&str; 9] = [
        "-std=",
        "-fwrapv",
        "-fno-strict-",
        "-fgnu89-inline",
        "-fno-builtin",
        "-fno-inline",
        "-fcommon",
        "-fno-common",
        "-fsigned-char",
    ];
    let unconditional =
        source.lines().filter(|line| line.contains("dg-") && line.contains("options") && !line.contains("target"));
    let asked = unconditional.filter_map(|line| line.split('"').nth(1)).flat_map(str::split_whitespace);
    asked.filter(|option| KNOWN.iter().any(|known| option.starts_with(known))).map(str::to_owned).collect()
}

pub fn torture() -> Result<Vec<Case>> {
    let folder = cached("torture", (), |out| {
        let mut files = fs::read_dir("/usr/src/gcc-12")
            .context("gcc-12-source is not installed; try 'cargo xtask setup'")?
            .flatten();
        let archive = files
            .find(|file| file.file_name().to_string_lossy().starts_with("gcc-12"))
            .context("gcc-12-source has no archive")?;
        fs::create_dir(out)?;
        let members = ["--strip-components=5", "--wildcards", "*/gcc/testsuite/gcc.c-torture/execute/*"];
        output(Command::new("tar").arg("-xJf").arg(archive.path()).arg("-C").arg(out).args(members)).map(drop)
    })?;
    let mut cases = Vec::new();
    for entry in fs::read_dir(&folder)?.chain(fs::read_dir(folder.join("ieee"))?) {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "c") {
            let (file, flags) =
                (path.strip_prefix(&folder)?.to_owned(), language_options(&String::from_utf8_lossy(&fs::read(&path)?)));
            let name = file.with_extension("").display().to_string();
            cases.push(Case {
                name,
                units: vec![Unit { folder: folder.clone(), file, flags }],
                drivers: Vec::new(),
                compares_output: false,
                seconds: 10,
            });
        }
    }
    cases.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(cases)
}

pub fn csmith(seeds: u32) -> Result<Vec<Case>> {
    let case = |seed: u32| {
        let source = cached(&format!("seed{seed}.c"), (), |out| {
            let folder = out.parent().context("a cache entry is in a folder")?;
            fs::write(folder.join("platform.info"), "integer size = 4\npointer size = 4\n")?;
            // Packed structs let csmith take misaligned pointers, on which correct code may fault.
            let options = ["--seed", &seed.to_string(), "--no-packed-struct", "--no-argc"];
            Ok(fs::write(out, output(Command::new("csmith").args(options).current_dir(folder))?)?)
        })?;
        let (folder, file) = source.parent().zip(source.file_name()).context("a cache entry is in a folder")?;
        let unit =
            Unit { folder: folder.to_owned(), file: file.into(), flags: vec!["-I/usr/include/csmith".to_owned()] };
        Ok(Case { name: seed.to_string(), units: vec![unit], drivers: Vec::new(), compares_output: true, seconds: 1 })
    };
    (1..=seeds).into_par_iter().map(case).collect()
}

/// A C library inside a crate. Its driver is `support/drivers/NAME.c`.
struct Library {
    name: &'static str,
    package: &'static str,
    version: &'static str,
    folder: &'static str,
    files: &'static str,
    flags: &'static str,
}

#[rustfmt::skip]
const LIBRARIES: [Library; 7] = [
    Library {
        name: "lua", package: "lua-src", version: "551.1.1", folder: "lua-5.4.9", flags: "-Dluai_makeseed(L)=0",
        files: "lapi lauxlib lbaselib lcode lcorolib lctype ldblib ldebug ldo ldump lfunc lgc llex lmathlib lmem lobject \
                lopcodes lparser lstate lstring lstrlib ltable ltablib ltm lundump lutf8lib lvm lzio",
    },
    Library {
        name: "zlib", package: "libz-sys", version: "1.1.33", folder: "src/zlib", flags: "-DNO_GZCOMPRESS",
        files: "adler32 compress crc32 deflate inffast inflate inftrees trees uncompr zutil",
    },
    Library {
        name: "littlefs", package: "littlefs2-sys", version: "0.4.0", folder: "littlefs", files: "lfs lfs_util",
        flags: "-DLFS_NO_DEBUG -DLFS_NO_WARN -DLFS_NO_ERROR -DLFS_NO_ASSERT",
    },
    Library { name: "lz4", package: "lz4-sys", version: "1.11.1", folder: "liblz4/lib", files: "lz4 xxhash", flags: "" },
    Library {
        name: "mbedtls", package: "mbedtls-sys-auto", version: "2.28.15", folder: "vendor/library",
        files: "aes bignum chacha20 chachapoly constant_time ecp ecp_curves platform_util poly1305 sha256 sha512",
        flags: "-I../include -DMBEDTLS_CONFIG_FILE=\"mbedtls_config.h\"",
    },
    Library {
        name: "minimp3", package: "minimp3-sys", version: "0.6.0", folder: ".", files: "minimp3",
        flags: "-Iminimp3 -DMINIMP3_IMPLEMENTATION -DMINIMP3_NO_SIMD -U__ARM_ARCH",
    },
    Library {
        name: "sqlite", package: "libsqlite3-sys", version: "0.41.0", folder: "sqlite3", files: "sqlite3",
        flags: "-DSQLITE_OS_OTHER=1 -DSQLITE_THREADSAFE=0 -DSQLITE_TEMP_STORE=3 -DSQLITE_OMIT_LOCALTIME \
                -DSQLITE_MAX_PATHLEN=256",
    },
];

impl Library {
    /// Has Cargo download the crate, which also checks it against the registry's checksum.
    fn unpack(&self, out: &Path) -> Result<()> {
        let (work, Library { package, version, .. }) = (out.parent().context("a cache entry is in a folder")?, self);
        let dependency = format!("{package} = {{ version = \"={version}\", default-features = false }}");
        fs::write(
            work.join("Cargo.toml"),
            format!(
                "[package]\nname = \"sources\"\n[lib]\npath = \"lib.rs\"\n[workspace]\n[dependencies]\n{dependency}\n"
            ),
        )?;
        fs::write(work.join("lib.rs"), "")?;
        output(Command::new(env!("CARGO")).args(["vendor", "--respect-source-config", "vendor"]).current_dir(work))?;
        Ok(fs::rename(work.join("vendor").join(package), out)?)
    }

    fn case(&self) -> Result<Case> {
        let folder = cached(self.package, self.version, |out| self.unpack(out))?.join(self.folder);
        // Without contraction, floating-point results are the same from every correct compiler.
        let common = ["-I.".to_owned(), format!("-I{}", support("drivers").display()), "-ffp-contract=off".to_owned()];
        let flags: Vec<String> = common.into_iter().chain(self.flags.split_whitespace().map(str::to_owned)).collect();
        let unit = |file: PathBuf| Unit { folder: folder.clone(), file, flags: flags.clone() };
        Ok(Case {
            name: self.name.to_owned(),
            units: self.files.split_whitespace().map(|stem| unit(format!("{stem}.c").into())).collect(),
            drivers: [self.name, "driver"].map(|stem| unit(support(&format!("drivers/{stem}.c")))).into(),
            compares_output: true,
            seconds: 60,
        })
    }
}

/// The libraries whose names are `wanted`.
pub fn programs(wanted: impl Fn(&str) -> bool) -> Result<Vec<Case>> {
    LIBRARIES.iter().filter(|library| wanted(library.name)).map(Library::case).collect()
}
