//! From C to IR with clang, and from IR to objects with LLVM or with Tinsmith.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::Settings;
use crate::board::Config;
use crate::shell::{cached, output};
use crate::sources::Unit;

const CODE_FLAGS: [&str; 4] = ["-O2", "-filetype=obj", "-function-sections", "-data-sections"];

fn compile_c(mut compiler: Command, unit: &Unit, extension: &str) -> Result<PathBuf> {
    compiler.args(&unit.flags).arg(&unit.file).current_dir(&unit.folder);
    let name = unit.file.with_extension(extension);
    let key = (format!("{compiler:?}"), fs::read(unit.folder.join(&unit.file))?);
    cached(&name.file_name().unwrap_or_default().to_string_lossy(), key, |out| {
        output(compiler.arg("-o").arg(out)).map(drop)
    })
}

pub fn emit_ir(unit: &Unit, config: Config, level: &str, settings: &Settings) -> Result<PathBuf> {
    let mut clang = config.clang();
    clang.args([&format!("-{level}"), "-emit-llvm", "-S"]);
    clang.args(["-g", "-fdebug-compilation-dir=."].into_iter().filter(|_| settings.debug));
    clang.args(["-Xclang", "-disable-llvm-passes"].into_iter().filter(|_| settings.optimize || settings.random_bisect));
    compile_c(clang, unit, "ll")
}

pub fn gcc_object(unit: &Unit, config: Config, level: &str) -> Result<PathBuf> {
    let mut gcc = config.gcc();
    gcc.args([level, "-w", "-c"]);
    compile_c(gcc, unit, "o")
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
    pub fn generator(self, tool: &str, ir: &Path, out: &Path) -> Command {
        let mut command = self.tool(tool);
        command.args(CODE_FLAGS).arg(ir).arg("-o").arg(out);
        command
    }

    /// Compiles `ir` to the object `out`.
    pub fn compile(self, ir: &Path, out: &Path, settings: &Settings) -> Result<()> {
        // LLVM optimises as far as any bisect limit could go, so that cases with undefined behaviour are left out.
        if settings.optimize || settings.random_bisect && matches!(self, Toolchain::Llvm) {
            output(&mut self.opt(ir, &out.with_extension("ll")))?;
            return output(&mut self.generator("llc", &out.with_extension("ll"), out)).map(drop);
        }
        if !settings.random_bisect {
            return output(&mut self.generator("llc", ir, out)).map(drop);
        }
        let log = self.generator("compile", ir, out).arg("-opt-bisect-limit=-1").output()?.stderr;
        let passes = String::from_utf8_lossy(&log).lines().filter(|line| line.starts_with("BISECT")).count();
        let limit = fastrand::Rng::with_seed(fs::metadata(ir)?.len()).usize(..=passes);
        output(
            self.generator("compile", ir, out)
                .args([&format!("-opt-bisect-limit={limit}"), "-opt-bisect-verbose=false"]),
        )
        .map(drop)
    }
}
