//! From C to IR with clang, and from IR to objects with LLVM or with Tinsmith.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::Settings;
use crate::board::Config;
use crate::shell::{cached, identity, output, support};
use crate::sources::Unit;

/// Who turns Tinsmith's assembly text into an object.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Assembler {
    Gnu,
    LlvmMc,
}

/// What `compiler` makes of `unit`, which is kept.
pub fn compile_c(mut compiler: Command, unit: &Unit, extension: &str) -> Result<PathBuf> {
    unit.give_to(&mut compiler);
    let name = unit.file.with_extension(extension);
    let key = (identity(&compiler), unit.contents()?);
    cached(&name.file_name().unwrap_or_default().to_string_lossy(), key, |out| {
        output(compiler.arg("-o").arg(out)).map(drop)
    })
}

pub fn emit_ir(unit: &Unit, config: Config, level: &str, settings: &Settings) -> Result<PathBuf> {
    let mut clang = settings.front_end(config);
    clang.arg(format!("-{level}")).args(["-emit-llvm", if settings.bitcode { "-c" } else { "-S" }]);
    clang.args(["-g", "-fdebug-compilation-dir=."].into_iter().filter(|_| settings.debug));
    clang.args(["-Xclang", "-disable-llvm-passes"].into_iter().filter(|_| settings.optimize || settings.random_bisect));
    compile_c(clang, unit, if settings.bitcode { "bc" } else { "ll" })
}

fn object_of(mut compiler: Command, unit: &Unit, level: &str) -> Result<PathBuf> {
    compiler.args([level, "-w", "-c"]);
    compile_c(compiler, unit, "o")
}

pub fn gcc_object(unit: &Unit, config: Config, level: &str) -> Result<PathBuf> {
    object_of(config.gcc(), unit, level)
}

/// clang's own object, with debug information.
pub fn clang_object(unit: &Unit, config: Config, level: &str, settings: &Settings) -> Result<PathBuf> {
    object_of(settings.front_end(config), &unit.with_flag("-g"), &format!("-{level}"))
}

/// What starts a program on a core without an operating system.
pub fn start_on_core(config: Config) -> Result<PathBuf> {
    gcc_object(&Unit { folder: support(""), file: "start_on_core.c".into(), flags: Vec::new() }, config, "-O2")
}

/// Who provides `llc` and `opt`.
#[derive(Clone, Copy, Debug)]
pub enum Toolchain<'a> {
    Llvm,
    Tinsmith(&'a Path),
}

impl Toolchain<'_> {
    fn tool(self, name: &str) -> Command {
        let Toolchain::Tinsmith(path) = self else { return Command::new(format!("{name}-22")) };
        let mut command = Command::new(path);
        command.arg(name);
        command
    }

    pub fn opt(self, ir: &Path, out: &Path) -> Command {
        let mut command = self.tool("opt");
        command.args(["-passes=default<O2>", "-S"]).arg(ir).arg("-o").arg(out);
        command
    }

    /// `tool` is `llc` or `compile`.
    pub fn generator(self, tool: &str, config: Config, level: &str, ir: &Path, out: &Path) -> Command {
        let mut command = self.tool(tool);
        command.args([&format!("-{level}"), "-filetype=obj"]).args(config.code_flags()).arg(ir).arg("-o").arg(out);
        command
    }

    /// Runs `llc` or `compile` on `ir` as clang's `level` asks. For `llc`, size is in the IR's attributes.
    pub fn at_level(self, tool: &str, config: Config, level: &str, ir: &Path, out: &Path) -> Result<()> {
        let level = if tool == "llc" && matches!(level, "Os" | "Oz") { "O2" } else { level };
        output(&mut self.generator(tool, config, level, ir, out)).map(drop)
    }

    /// Compiles `ir` to the object `out`.
    pub fn compile(self, config: Config, ir: &Path, out: &Path, settings: &Settings) -> Result<()> {
        let (is_ours, optimised) = (matches!(self, Toolchain::Tinsmith(_)), out.with_extension("ll"));
        let generator = |tool, ir| self.generator(tool, config, &settings.llc_opt, ir, out);
        // LLVM optimises as far as any bisect limit could go, so that cases with undefined behaviour are left out.
        let mut command = if settings.optimize || settings.random_bisect && !is_ours {
            output(&mut self.opt(ir, &optimised))?;
            generator("llc", &optimised)
        } else if settings.random_bisect {
            let log = generator("compile", ir).arg("-opt-bisect-limit=-1").output()?.stderr;
            let passes = String::from_utf8_lossy(&log).lines().filter(|line| line.starts_with("BISECT")).count();
            let limit = fastrand::Rng::with_seed(fs::metadata(ir)?.len()).usize(..=passes);
            let mut command = generator("compile", ir);
            command.args([&format!("-opt-bisect-limit={limit}"), "-opt-bisect-verbose=false"]);
            command
        } else {
            generator("llc", ir)
        };
        command.args(["-verify-each", "-verify-machineinstrs"].into_iter().filter(|_| is_ours && settings.verify));
        command.args(settings.reference_flag.filter(|_| !is_ours));
        match settings.assembler.filter(|_| is_ours) {
            None => output(&mut command).map(drop),
            Some(assembler) => {
                let text = out.with_extension("s");
                output(command.args(["-filetype=asm", "-o"]).arg(&text))?;
                assemble(assembler, config, &text, out).context("assembling")
            }
        }
    }

    /// LLVM's object for `ir`, which is kept.
    pub fn llvm_object(config: Config, ir: &Path, settings: &Settings) -> Result<PathBuf> {
        let key = (ir, config.code_flags(), &settings.llc_opt, settings.optimize || settings.random_bisect);
        cached(&format!("llvm{}.o", settings.reference_flag.unwrap_or("")), key, |out| {
            Toolchain::Llvm.compile(config, ir, out, settings)
        })
    }
}

/// A warning counts as a failure.
pub fn assemble(assembler: Assembler, config: Config, text: &Path, out: &Path) -> Result<()> {
    let mut command = match assembler {
        Assembler::Gnu => config.gnu("as"),
        Assembler::LlvmMc => Command::new("llvm-mc-22"),
    };
    match assembler {
        Assembler::Gnu => command.arg("-mimplicit-it=thumb"),
        Assembler::LlvmMc => command.args([&format!("-triple={}", config.triple), "-filetype=obj"]),
    };
    output(command.arg("--fatal-warnings").arg(text).arg("-o").arg(out)).map(drop)
}

/// Checks the debug information of `object`.
pub fn verify_dwarf(object: &Path) -> Result<()> {
    let report = output(Command::new("llvm-dwarfdump-22").arg("--verify").arg(object))?;
    ensure!(report.contains(".debug_info") && !report.contains("warning"), "{report}");
    Ok(())
}
