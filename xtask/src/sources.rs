//! The programs of each suite. Their sources come from Debian packages and pinned crates, and stay in the cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::board::Config;
use crate::packages::Package;
use crate::shell::{cached, headers, output, support};

/// One C file. It is compiled from `folder`, so that the IR holds no path of this machine.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub struct Unit {
    pub folder: PathBuf,
    pub file: PathBuf,
    pub flags: Vec<String>,
}

impl Unit {
    pub fn with_flag(&self, flag: &str) -> Unit {
        Unit { flags: self.flags.iter().cloned().chain([flag.to_owned()]).collect(), ..self.clone() }
    }

    pub fn give_to(&self, compiler: &mut Command) {
        compiler.args(&self.flags).arg(&self.file).current_dir(&self.folder);
    }

    /// Its text, and that of our own headers on its path. Those of a package are known by its version.
    pub fn contents(&self) -> Result<Vec<Vec<u8>>> {
        let included = self.flags.iter().filter_map(|flag| Some(self.folder.join(flag.strip_prefix("-I")?)));
        let own = included.filter(|folder| folder.starts_with(support(""))).map(|folder| headers(&folder));
        Ok([vec![fs::read(self.folder.join(&self.file))?], own.collect::<Result<Vec<_>>>()?.concat()].concat())
    }
}

/// What a case must do besides exiting with 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expectation {
    /// Nothing, whatever LLVM makes of it.
    IsRight,
    /// Nothing, if LLVM's build does so.
    Succeeds,
    /// Print what LLVM's build prints.
    PrintsTheSame,
    /// The same; and it is measured.
    Measured,
}

/// A program that exits with 0 if it was compiled correctly.
#[derive(Clone, Debug)]
pub struct Case {
    pub name: String,
    pub units: Vec<Unit>,
    /// How many of the last of them are a shared library.
    pub shared_units: usize,
    /// Parts from other compilers, so that calls in both directions test the ABI.
    pub by_gcc: Vec<Unit>,
    pub by_llvm: Vec<Unit>,
    pub expectation: Expectation,
    /// What it must print, if that is known beforehand.
    pub printed: Option<String>,
    /// The configurations that it is for: their names, `linux`, `bare` or `all`.
    pub configs: String,
    /// Whether it is a failure if LLVM's build fails.
    pub is_required: bool,
    /// How long LLVM's build may run.
    pub seconds: u32,
}

impl Case {
    pub fn new(name: String, units: Vec<Unit>, expectation: Expectation) -> Case {
        let (by_gcc, by_llvm, configs) = (Vec::new(), Vec::new(), "all".to_owned());
        Case {
            name,
            units,
            shared_units: 0,
            by_gcc,
            by_llvm,
            expectation,
            printed: None,
            configs,
            is_required: false,
            seconds: 10,
        }
    }

    pub fn is_cxx(&self) -> bool {
        self.units
            .iter()
            .any(|unit| unit.file.extension().is_some_and(|extension| extension == "C" || extension == "cpp"))
    }

    pub fn suits(&self, config: Config) -> bool {
        self.configs.split_whitespace().any(|word| config.is_among(word))
    }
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

/// The folder that holds these `folders` of GCC's test suite.
fn gcc_tests(folders: &[&str]) -> Result<PathBuf> {
    cached("gcc-tests", folders, |out| {
        let files =
            fs::read_dir("/usr/src/gcc-12").context("gcc-12-source is not installed; try 'cargo xtask setup'")?;
        let archive = files.flatten().find(|file| file.file_name().to_string_lossy().starts_with("gcc-12"));
        fs::create_dir(out)?;
        let mut tar = Command::new("tar");
        tar.arg("-xJf").arg(archive.context("gcc-12-source has no archive")?.path()).arg("-C").arg(out);
        tar.args(["--strip-components=3", "--wildcards"]);
        output(tar.args(folders.iter().map(|folder| format!("*/gcc/testsuite/{folder}/*")))).map(drop)
    })
}

/// The sources in the `subfolders` of `folder` that `make` gives a case for, in order of name. It is passed a plain case
/// and the text.
fn cases_in(folder: &Path, subfolders: &[&str], make: impl Fn(Case, &str) -> Option<Case>) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for subfolder in subfolders {
        for entry in fs::read_dir(folder.join(subfolder))? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| ["c", "C", "cpp"].iter().any(|known| extension == *known)) {
                let (file, text) =
                    (path.strip_prefix(folder)?.to_owned(), String::from_utf8_lossy(&fs::read(&path)?).into_owned());
                let name = file.with_extension("").display().to_string();
                let unit = Unit { folder: folder.to_owned(), file, flags: language_options(&text) };
                cases.extend(make(Case::new(name, vec![unit], Expectation::Succeeds), &text));
            }
        }
    }
    cases.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(cases)
}

/// One archive is read for both suites, since that takes most of a minute.
const GCC_FOLDERS: [&str; 3] = ["gcc.c-torture/execute", "g++.dg/eh", "g++.old-deja/g++.eh"];

pub fn torture() -> Result<Vec<Case>> {
    cases_in(&gcc_tests(&GCC_FOLDERS)?.join(GCC_FOLDERS[0]), &["", "ieee"], |case, _| Some(case))
}

pub fn exceptions() -> Result<Vec<Case>> {
    cases_in(&gcc_tests(&GCC_FOLDERS)?, &GCC_FOLDERS[1..], |mut case, text| {
        case.units[0].flags.insert(0, "-std=gnu++14".to_owned());
        text.contains("dg-do run").then(|| Case { configs: "linux".to_owned(), ..case })
    })
}

/// GCC's tests of loops that can be vectorised, and of NEON's intrinsics.
pub fn vector_tests() -> Result<Vec<Case>> {
    let folders = ["gcc.dg/vect", "gcc.target/aarch64/advsimd-intrinsics"];
    cases_in(&gcc_tests(&folders)?, &folders, |mut case, text| {
        let is_neon = case.name.starts_with(folders[1]);
        let is_elsewhere = ["dg-do compile", "dg-do assemble", "-if \"\" { arm", "{ aarch64*", "target aarch64"];
        let runs = is_elsewhere.iter().all(|sign| !text.contains(sign)) && (is_neon || text.contains("main"));
        // The loops' header would look for NEON, and pass a test without running it.
        let flags = if is_neon { &["-ffp-contract=off"][..] } else { &["-U__arm__", "-std=gnu11"] };
        case.units[0].flags.splice(..0, flags.iter().map(|&flag| flag.to_owned()));
        case.name = case.name.rsplit('/').next()?.to_owned();
        runs.then(|| Case {
            configs: if is_neon { "a7-neon v8-thumb v8.6-arm v8.6-thumb" } else { "all" }.to_owned(),
            ..case
        })
    })
}

/// The programs in `support/checks`. Their `// configs:` and `// flags:` lines say where they run and how they are
/// compiled. One with a `// library:` line is compiled again, with those flags, as a shared library for itself.
pub fn checks() -> Result<Vec<Case>> {
    cases_in(&support("checks"), &[""], |mut case, text| {
        let line =
            |key: &str| text.lines().find_map(|line| line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(':'));
        let with = |flags: &str| Unit {
            flags: flags.split_whitespace().map(str::to_owned).collect(),
            ..case.units[0].clone()
        };
        case.units = [line("flags").unwrap_or_default()].into_iter().chain(line("library")).map(with).collect();
        let (shared_units, configs) = (case.units.len() - 1, line("configs").unwrap_or("all").to_owned());
        Some(Case { shared_units, configs, expectation: Expectation::IsRight, ..case })
    })
}

pub fn csmith(seeds: std::ops::RangeInclusive<u32>) -> Result<Vec<Case>> {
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
        Ok(Case { seconds: 1, ..Case::new(seed.to_string(), vec![unit], Expectation::PrintsTheSame) })
    };
    seeds.into_par_iter().map(case).collect()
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
const LIBRARIES: [Library; 9] = [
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
        name: "bzip2", package: "bzip2-sys", version: "0.1.13", folder: "bzip2-1.0.8", flags: "-DBZ_NO_STDIO",
        files: "blocksort huffman crctable randtable compress decompress bzlib",
    },
    Library {
        name: "libdeflate", package: "libdeflate-sys", version: "1.27.1", folder: "libdeflate/lib", flags: "-I.. -U__arm__",
        files: "adler32 deflate_compress deflate_decompress utils zlib_compress zlib_decompress",
    },
    Library {
        name: "sqlite", package: "libsqlite3-sys", version: "0.41.0", folder: "sqlite3", files: "sqlite3",
        flags: "-DSQLITE_OS_OTHER=1 -DSQLITE_THREADSAFE=0 -DSQLITE_TEMP_STORE=3 -DSQLITE_OMIT_LOCALTIME \
                -DSQLITE_MAX_PATHLEN=256",
    },
];

impl Library {
    fn case(&self) -> Result<Case> {
        let folder = Package::Crate(self.package, self.version).unpacked()?.join(self.folder);
        // Without contraction, floating-point results are the same from every correct compiler.
        let common = ["-I.".to_owned(), format!("-I{}", support("drivers").display()), "-ffp-contract=off".to_owned()];
        let flags: Vec<String> = common.into_iter().chain(self.flags.split_whitespace().map(str::to_owned)).collect();
        let unit = |file: PathBuf| Unit { folder: folder.clone(), file, flags: flags.clone() };
        let units = self.files.split_whitespace().map(|stem| unit(format!("{stem}.c").into())).collect();
        Ok(Case {
            by_gcc: [self.name, "driver"].map(|stem| unit(support(&format!("drivers/{stem}.c")))).into(),
            seconds: 60,
            ..Case::new(self.name.to_owned(), units, Expectation::Measured)
        })
    }
}

/// The libraries whose names are `wanted`.
pub fn programs(wanted: impl Fn(&str) -> bool) -> Result<Vec<Case>> {
    LIBRARIES.iter().filter(|library| wanted(library.name)).map(Library::case).collect()
}
