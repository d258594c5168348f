//! Compiles, links and runs a case. Each step is kept, by the command and the program that did it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::{Case, Group};
use crate::cycles::labels;
use crate::profile::Run;
use crate::shell::{cached, identity, output, support};
use crate::sources::Unit;
use crate::toolchain::{Assembler, assemble, compile_c};

const CLANG: &str = "clang-22";
const MOST_SECONDS: u32 = 30;

#[derive(Clone, Copy)]
pub enum Compiler<'a> {
    Clang,
    /// At `-O2` and without LTO, whatever the group.
    Gcc,
    Tinsmith {
        tinsmith: &'a Path,
        after_clang: bool,
        /// Whether each block gets a [label](labels) with the compiler's estimate of its cycles.
        marks_blocks: bool,
    },
}

impl fmt::Display for Compiler<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Compiler::Clang => "clang",
            Compiler::Gcc => "gcc -O2",
            Compiler::Tinsmith { .. } => "tinsmith",
        })
    }
}

/// Adds what is usual in firmware to the options for the target.
fn as_firmware(mut compiler: Command, group: &Group) -> Command {
    compiler.arg(if group.config.is_linux() { "-fPIE" } else { "-fshort-enums" });
    compiler.args(["-ffunction-sections", "-fdata-sections", "-w"]);
    compiler
}

/// The linker scripts know a driver by the ending of its name.
fn driver_object(group: &Group, unit: &Unit) -> Result<PathBuf> {
    let mut clang = as_firmware(group.config.targeted(Command::new(CLANG)), group);
    clang.args(["-O1", "-c"]);
    compile_c(clang, unit, "driver.o")
}

fn link_options(group: &Group) -> Result<Vec<String>> {
    let options = if group.config.is_linux() {
        // Lazy binding would put the dynamic linker's work in the count.
        vec!["-pie".into(), "-Wl,-z,now".into(), format!("-T{}", support("firmware/linux.ld").display()), "-lm".into()]
    } else {
        let passed = group.config.bare_link_options()?.into_iter().flat_map(|option| ["-Xlinker".to_owned(), option]);
        passed.chain(["-nostdlib".to_owned()]).collect()
    };
    Ok([&["-fuse-ld=lld".to_owned(), "-Wl,--gc-sections".to_owned()], &options[..]].concat())
}

impl<'a> Compiler<'a> {
    pub fn cc(tinsmith: &'a Path, after_clang: bool) -> Self {
        Compiler::Tinsmith { tinsmith, after_clang, marks_blocks: false }
    }

    /// The same, if it can mark blocks.
    pub fn marking_blocks(mut self) -> Self {
        if let Compiler::Tinsmith { marks_blocks, .. } = &mut self {
            *marks_blocks = true;
        }
        self
    }

    /// The driver, with the options that compiles and links share.
    fn command(self, group: &Group) -> Command {
        let program = match self {
            Compiler::Clang => Command::new(CLANG),
            Compiler::Gcc => {
                let mut gcc = group.config.gcc();
                gcc.arg("-O2");
                return as_firmware(gcc, group);
            }
            Compiler::Tinsmith { tinsmith, after_clang, .. } => {
                let mut cc = Command::new(tinsmith);
                cc.env("TINSMITH_CLANG", CLANG).arg("cc").args(after_clang.then_some("--optimizer=clang"));
                cc
            }
        };
        let mut driver = as_firmware(group.config.targeted(program), group);
        driver.arg(format!("-{}", group.level)).args(group.is_lto.then_some("-flto"));
        driver
    }

    fn object(self, group: &Group, unit: &Unit) -> Result<PathBuf> {
        let mut command = self.command(group);
        let is_assembly = unit.file.extension().is_some_and(|extension| extension == "S");
        if !is_assembly && matches!(self, Compiler::Tinsmith { marks_blocks: true, .. }) {
            command.args(["-S", "-mllvm", "-print-cycles"]);
            let text = labels::insert(&fs::read_to_string(compile_c(command, unit, "s")?)?);
            return cached("labelled.o", (&text, group.config), |out| {
                fs::write(out.with_extension("s"), &text)?;
                let by = |assembler| assemble(assembler, group.config, &out.with_extension("s"), out);
                // LLVM's may widen more branches than it must, and so put the target of a `cbz` out of reach.
                by(Assembler::LlvmMc).or_else(|_| by(Assembler::Gnu))
            });
        }
        command.arg("-c");
        compile_c(command, unit, "o")
    }

    /// Compiles each file of the `cases` once.
    pub fn compile_all(self, group: &Group, cases: &[Case]) -> Result<()> {
        let units: HashSet<&Unit> = cases.iter().flat_map(|case| &case.units).collect();
        let drivers: HashSet<&Unit> = cases.iter().flat_map(|case| &case.drivers).collect();
        units.iter().par_bridge().try_for_each(|unit| self.object(group, unit).map(drop))?;
        drivers.par_iter().try_for_each(|unit| driver_object(group, unit).map(drop))
    }

    /// The link of `case`, without `-o`.
    fn linker(self, group: &Group, case: &Case) -> Result<Command> {
        // The measured objects come first, so that theirs are the copies of inline functions that the link keeps.
        let objects = case.units.iter().map(|unit| self.object(group, unit));
        let objects = objects.chain(case.drivers.iter().map(|unit| driver_object(group, unit)));
        let mut linker = if let Compiler::Gcc = self { Compiler::Clang } else { self }.command(group);
        linker.args(objects.collect::<Result<Vec<_>>>()?).args(&case.link_flag).args(link_options(group)?);
        Ok(linker)
    }

    pub fn run(self, group: &Group, case: &Case) -> Result<Run> {
        let mut linker = self.linker(group, case)?;
        let key = (identity(&linker), fs::read(support("bare.ld"))?, fs::read(support("firmware/linux.ld"))?);
        let file = cached(&format!("{}.elf", case.name), key, |out| output(linker.arg("-o").arg(out)).map(drop))?;
        Run::of(group.config, &file, MOST_SECONDS).with_context(|| format!("running {}", file.display()))
    }

    /// The commands that compile each file of `case` with more `options`, to be timed. They all write `out`.
    pub fn compiles(self, group: &Group, case: &Case, options: &[&str], out: &Path) -> Vec<Command> {
        let compile = |unit: &Unit| {
            let mut command = self.command(group);
            unit.give_to(command.args(options).args(["-c", "-o"]).arg(out));
            command
        };
        case.units.iter().map(compile).collect()
    }

    /// The same for the whole build. Its link reads the objects that are kept.
    pub fn whole_build(self, group: &Group, case: &Case, out: &Path) -> Result<Vec<Command>> {
        let mut linker = self.linker(group, case)?;
        linker.arg("-o").arg(out);
        Ok(self.compiles(group, case, &[], out).into_iter().chain([linker]).collect())
    }
}
