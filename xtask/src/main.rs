//! `cargo xtask`: judges Tinsmith against LLVM 22 on programs written by other people.
//!
//! Sources, IR and LLVM's results are kept in `target/xtask`, or in `$TINSMITH_CACHE`, which is safe to delete.

mod benchmark;
mod board;
mod bpf;
mod builds;
mod comparison;
mod coverage;
mod cycles;
mod debugger;
mod disassembly;
mod figures;
mod firmware;
mod image;
mod judge;
mod llvm;
mod losses;
mod packages;
mod profile;
mod shell;
mod signatures;
mod sources;
mod stack;
mod statistics;
mod timing;
mod toolchain;
mod values;
mod vectors;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use clap::{Args, Parser};

use board::Config;
use shell::{output, root};
use timing::Effort;

/// The Debian packages that the suites use.
const PACKAGES: &str = "clang-22 llvm-22 lld-22 gcc libc6-dev gcc-arm-none-eabi picolibc-arm-none-eabi csmith libcsmith-dev \
                        gcc-12-source xz-utils qemu-system-arm qemu-user gdb-multiarch gcc-arm-linux-gnueabihf \
                        libstdc++-12-dev-armhf-cross gcc-arm-linux-gnueabi libstdc++-12-dev-armel-cross";

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Judges Tinsmith against LLVM 22 on programs written by other people")]
enum Task {
    /// Install the Debian packages that the other tasks need
    Setup,
    /// Run GCC's self-checking C tests
    Torture(Settings),
    /// Run GCC's self-checking C++ exception tests, on the Linux configurations
    Exceptions(Settings),
    /// Run GCC's self-checking tests of vectorised loops, and of NEON's intrinsics
    GccVectors(Settings),
    /// Run our own programs for what the others lack: assembly, intrinsics, interrupts, threads and shared libraries
    Checks(Settings),
    /// Call functions with random signatures in both directions, between our objects and those of gcc and LLVM
    Signatures {
        /// Use the seeds from 1 to this
        #[arg(long, default_value_t = 50)]
        seeds: u32,
        #[command(flatten)]
        settings: Settings,
    },
    /// Call every intrinsic of NEON or MVE on random and edge inputs, and compare with LLVM's code
    Intrinsics(Settings),
    /// Set breakpoints, print variables and walk the stack in gdb
    Debugger {
        /// Instead, compare every integer that gdb shows in real libraries with what it is at -O0
        #[arg(long)]
        values: bool,
        #[command(flatten)]
        settings: Settings,
    },
    /// Compare with clang in how much of their scopes variables have a location
    Coverage(Settings),
    /// Compare the bounds of `tinsmith stack` with what programs use, as three compilers build them
    Stack {
        #[arg(required = true)]
        suites: Vec<stack::Suite>,
        #[command(flatten)]
        settings: Settings,
    },
    /// Run real libraries, and compare code size, executed instructions and stack
    Programs(Settings),
    /// Run random C programs
    Csmith {
        #[command(flatten)]
        seeds: Seeds,
        #[command(flatten)]
        settings: Settings,
    },
    /// Run random vector IR, and compare with LLVM's code
    Vectors {
        #[command(flatten)]
        seeds: Seeds,
        #[command(flatten)]
        settings: Settings,
    },
    /// List the functions of the real libraries that are largest beside LLVM's
    Losses {
        /// How many to list
        #[arg(long, default_value_t = 30)]
        count: usize,
        /// Show this function side by side
        #[arg(long)]
        show: Option<String>,
        #[command(flatten)]
        settings: Settings,
    },
    /// Build firmware with `tinsmith cc` and with clang, and compare bytes, instructions and estimated cycles
    Firmware(firmware::Options),
    /// List the functions and blocks of firmware that lose most cycles to clang and to gcc -O2
    Cycles(cycles::Options),
    /// Compare processor time and peak memory, on one core
    CompileTime {
        /// Take the median of this many runs
        #[arg(long, default_value_t = 3)]
        runs: usize,
        /// Time text, bitcode, -g, assembly output, opt, compile and linking on one library
        #[arg(long)]
        features: bool,
        #[command(flatten)]
        settings: Settings,
    },
    /// Measure what docs/performance.md states, and rewrite its tables and charts
    Figures(figures::Options),
    /// Judge BPF code: on the kernel's selftests and on random programs, in a QEMU guest
    Bpf(bpf::Options),
    /// Build with `tinsmith cc` and `tinsmith ld`: options, links, bisection, and make, CMake, Meson, autoconf and ccache
    Builds {
        /// Run only the builds with these names, such as linux
        #[arg(long, num_args = 1..)]
        only: Vec<String>,
        /// The front end
        #[arg(long, default_value = "clang-22")]
        clang: PathBuf,
        /// The command to judge [default: a fresh release build]
        #[arg(long)]
        tinsmith: Option<PathBuf>,
    },
    /// Compile the inputs of LLVM's own tests for ARM, Thumb and BPF, with the verifiers on
    LlvmInputs {
        /// Compile only about this many, evenly spread
        #[arg(long)]
        sample: Option<usize>,
        /// Compile only those whose text matches this regular expression
        #[arg(long, default_value = "")]
        containing: regex::Regex,
        /// The command to judge [default: a fresh release build]
        #[arg(long)]
        tinsmith: Option<PathBuf>,
    },
    /// Check that every attribute, flag, feature and so on of LLVM 22, clang and rustc is classified
    Names {
        /// The command to judge [default: a fresh release build]
        #[arg(long)]
        tinsmith: Option<PathBuf>,
    },
}

#[derive(Args)]
struct Seeds {
    /// How many seeds to use
    #[arg(long, default_value_t = 200)]
    seeds: u32,
    /// The first of them
    #[arg(long, default_value_t = 1)]
    first: u32,
}

impl Seeds {
    fn all(&self) -> std::ops::RangeInclusive<u32> {
        self.first..=self.first + self.seeds - 1
    }
}

#[derive(Parser, Clone)]
struct Settings {
    /// The systems to compile for
    #[arg(long, num_args = 1.., default_value = "m4f")]
    config: Vec<Config>,
    /// The levels at which clang writes the IR; at O0 every function is optnone
    #[arg(long, num_args = 1.., default_value = "O2")]
    ir_opt: Vec<String>,
    /// Start from unoptimised IR: judge `tinsmith opt` too, against opt-22
    #[arg(long)]
    optimize: bool,
    /// Start from unoptimised IR, and run `tinsmith compile` with a random -opt-bisect-limit
    #[arg(long, conflicts_with = "optimize")]
    random_bisect: bool,
    /// The level of llc
    #[arg(long, default_value = "O2")]
    llc_opt: String,
    /// An option that only LLVM's llc is given
    #[arg(skip)]
    reference_flag: Option<&'static str>,
    /// The front end
    #[arg(long, default_value = "clang-22")]
    clang: PathBuf,
    /// Another option for it, such as -mexecute-only
    #[arg(long, allow_hyphen_values = true)]
    cflag: Vec<String>,
    /// Have clang write bitcode
    #[arg(long)]
    bitcode: bool,
    /// Have Tinsmith write assembly text, for this assembler
    #[arg(long)]
    assembler: Option<toolchain::Assembler>,
    /// Also compare code size with gcc -Os
    #[arg(long)]
    gcc: bool,
    /// Have clang write debug information, and llvm-dwarfdump verify ours
    #[arg(short = 'g')]
    debug: bool,
    /// Turn on Tinsmith's verifiers
    #[arg(long)]
    verify: bool,
    /// Link with lld instead of GNU ld
    #[arg(long)]
    lld: bool,
    /// Run only this many cases, evenly spread
    #[arg(long)]
    sample: Option<usize>,
    /// Run only the cases with these names
    #[arg(long, num_args = 1..)]
    only: Vec<String>,
    /// Leave out the cases with these names
    #[arg(long, num_args = 1..)]
    skip: Vec<String>,
    /// The command to judge [default: a fresh release build]
    #[arg(long)]
    tinsmith: Option<PathBuf>,
}

impl Settings {
    fn tinsmith(&self) -> Result<PathBuf> {
        tinsmith(self.tinsmith.as_deref())
    }

    /// The same, with the command built once and for all.
    fn built(&self) -> Result<Settings> {
        Ok(Settings { tinsmith: Some(self.tinsmith()?), ..self.clone() })
    }

    /// Each configuration at each level.
    fn variants(&self) -> impl Iterator<Item = (Config, &str)> {
        self.config.iter().flat_map(|&config| self.ir_opt.iter().map(move |level| (config, level.as_str())))
    }

    /// The front end, with the options for `config`.
    fn front_end(&self, config: Config) -> Command {
        let mut clang = config.clang(&self.clang);
        clang.args(&self.cflag);
        clang
    }

    /// The `cases` that are asked for, and that suit `config`.
    fn choose<'a>(&self, cases: &'a [sources::Case], config: Config) -> Vec<&'a sources::Case> {
        let chosen: Vec<_> = cases.iter().filter(|case| self.wants(&case.name) && case.suits(config)).collect();
        let count = self.sample.map_or(chosen.len(), |count| count.min(chosen.len()));
        (0..count).map(|index| chosen[index * chosen.len() / count]).collect()
    }

    /// The cases that `make` gives for each configuration.
    fn for_each_config(
        &self,
        make: impl Fn(Config, &Self) -> Result<Vec<sources::Case>>,
    ) -> Result<Vec<sources::Case>> {
        Ok(self.config.iter().map(|&config| make(config, self)).collect::<Result<Vec<_>>>()?.concat())
    }

    fn wants(&self, name: &str) -> bool {
        (self.only.is_empty() || self.only.iter().any(|only| only == name))
            && self.skip.iter().all(|skipped| skipped != name)
    }
}

/// The command to judge: the `given` one, or a fresh release build.
fn tinsmith(given: Option<&Path>) -> Result<PathBuf> {
    if let Some(path) = given {
        return Ok(path.canonicalize()?);
    }
    eprintln!("Building tinsmith");
    output(Command::new(env!("CARGO")).args(["build", "--release", "--package", "tinsmith"]).current_dir(root()))?;
    Ok(std::env::var_os("CARGO_TARGET_DIR")
        .map_or(root().join("target"), PathBuf::from)
        .join("release/tinsmith")
        .canonicalize()?)
}

fn setup() -> Result<()> {
    let is_installed = |package: &&str| {
        output(Command::new("dpkg-query").args(["-W", "-f=${db:Status-Status}", package]))
            .is_ok_and(|status| status == "installed")
    };
    let missing: Vec<&str> = [PACKAGES, bpf::PACKAGES, builds::PACKAGES, firmware::PACKAGES]
        .into_iter()
        .flat_map(str::split_whitespace)
        .filter(|package| !is_installed(package))
        .chain(packages::missing_clients())
        .collect();
    if !missing.is_empty() {
        eprintln!("Installing {}", missing.join(" "));
        let launcher = if output(Command::new("id").arg("-u"))?.trim() == "0" { "env" } else { "sudo" };
        let apt = |arguments: &[&str]| {
            output(Command::new(launcher).args(["DEBIAN_FRONTEND=noninteractive", "apt-get"]).args(arguments))
        };
        apt(&["update"])?;
        apt(&[&["install", "--yes", "--no-install-recommends"], &*missing].concat())?;
    }
    Ok(())
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Setup => setup(),
        Task::Bpf(options) => bpf::run(&options),
        Task::Figures(options) => figures::run(&options),
        Task::Firmware(options) => firmware::run(&options),
        Task::Cycles(options) => cycles::run(&options),
        Task::Builds { only, clang, tinsmith: given } => builds::run(&tinsmith(given.as_deref())?, &clang, &only),
        Task::LlvmInputs { sample, containing, tinsmith: given } => {
            llvm::inputs::run(&tinsmith(given.as_deref())?, sample, &containing)
        }
        Task::Names { tinsmith: given } => llvm::names::run(&tinsmith(given.as_deref())?),
        Task::Torture(settings) => judge::run(sources::torture()?, &settings),
        Task::Programs(settings) => judge::run(sources::programs(|name| settings.wants(name))?, &settings),
        Task::Exceptions(settings) => judge::run(sources::exceptions()?, &settings),
        Task::GccVectors(settings) => judge::run(sources::vector_tests()?, &settings),
        Task::Checks(settings) => judge::run(sources::checks()?, &settings),
        Task::Signatures { seeds, settings } => judge::run(signatures::cases(seeds)?, &settings),
        Task::Intrinsics(settings) => {
            // LLVM has the processor mask an operation even if its lanes are wider than those that the loop counts.
            let settings = Settings { reference_flag: Some("-arm-loloops-disable-tailpred"), ..settings };
            judge::run(settings.for_each_config(vectors::intrinsics::cases)?, &settings)
        }
        Task::Stack { suites, settings } => stack::run(&suites, &settings).map(drop),
        Task::Coverage(settings) => coverage::run(&settings),
        Task::Debugger { values: true, settings } => values::run(&settings),
        Task::Debugger { settings, .. } => debugger::run(&settings),
        Task::Csmith { seeds, settings } => judge::run(sources::csmith(seeds.all())?, &settings),
        Task::Vectors { seeds, settings } => judge::run(
            settings.for_each_config(|config, _| vectors::programs::cases(seeds.all(), config, &settings))?,
            &settings,
        ),
        Task::Losses { count, show, settings } => losses::run(count, show.as_deref(), &settings),
        Task::CompileTime { runs, features: true, settings } => {
            benchmark::features(Effort::rounds(runs), &settings).map(drop)
        }
        Task::CompileTime { runs, settings, .. } => benchmark::run(Effort::rounds(runs), &settings),
    }
}
