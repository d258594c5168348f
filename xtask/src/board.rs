//! The emulated boards: how to compile for each, link with picolibc, and run under QEMU.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use object::{Object, ObjectSection};

use crate::shell::{host_tool, output, scratch, support};

const PICOLIBC: &str = "/usr/lib/picolibc/arm-none-eabi";

#[derive(Clone, Copy, Debug, Hash, clap::ValueEnum)]
pub enum Config {
    /// Cortex-M3, soft float
    M3,
    /// Cortex-M4, single-precision hard float
    M4f,
    /// Cortex-M33, single-precision hard float
    M33,
}

struct Board {
    triple: &'static str,
    /// Understood by both clang and gcc.
    cpu_flags: &'static str,
    machine: &'static str,
    flash: u32,
    ram: u32,
}

/// What a program did.
pub struct Outcome {
    pub printed: String,
    /// All that were executed, those of the C library too; 0 unless they were counted.
    pub instructions: u64,
}

impl Config {
    fn board(self) -> Board {
        let (triple, cpu_flags, machine, flash, ram) = match self {
            Config::M3 => ("thumbv7m-none-eabi", "-mcpu=cortex-m3 -mfloat-abi=soft", "mps2-an385", 0, 0x2100_0000),
            Config::M4f => (
                "thumbv7em-none-eabihf",
                "-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard",
                "mps2-an386",
                0,
                0x2100_0000,
            ),
            Config::M33 => (
                "thumbv8m.main-none-eabihf",
                "-mcpu=cortex-m33 -mfpu=fpv5-sp-d16 -mfloat-abi=hard",
                "mps2-an505",
                0x1000_0000,
                0x8000_0000,
            ),
        };
        Board { triple, cpu_flags, machine, flash, ram }
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn c_compiler(self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .arg("-mthumb")
            .args(self.board().cpu_flags.split(' '))
            .args(["-isystem", &format!("{PICOLIBC}/include")]);
        command.args(["-fno-short-enums", "-ftls-model=local-exec", "-ffunction-sections", "-fdata-sections"]);
        command
    }

    pub fn gcc(self) -> Command {
        self.c_compiler("arm-none-eabi-gcc")
    }

    pub fn clang(self) -> Command {
        let mut command = self.c_compiler("clang-22");
        command.args([
            &format!("--target={}", self.board().triple),
            "-fno-vectorize",
            "-fno-slp-vectorize",
            "-Wno-everything",
        ]);
        command
    }

    fn link(self, objects: &[PathBuf], uses_lld: bool, image: &Path) -> Result<()> {
        let (board, ask) =
            (self.board(), |question| output(self.gcc().arg(question)).map(|answer| answer.trim().to_owned()));
        // The release build has word-wise string functions, which keeps its share of a run small.
        let library = format!("{PICOLIBC}/lib/release/{}", ask("-print-multi-directory")?);
        let mut linker = Command::new(if uses_lld { "ld.lld-22" } else { "arm-none-eabi-ld" });
        linker.args(["-z", "noexecstack", "--gc-sections", "-T"]).arg(support("bare.ld"));
        linker.args([format!("--defsym=__flash={:#x}", board.flash), format!("--defsym=__ram={:#x}", board.ram)]);
        linker.arg(format!("{library}/crt0-semihost.o")).args(objects).arg(format!("-L{library}"));
        linker
            .args(["--start-group", &ask("-print-libgcc-file-name")?, "-lc", "-lsemihost", "--end-group", "-o"])
            .arg(image);
        output(&mut linker).map(drop)
    }

    /// Links and runs `objects` for at most `seconds` of processor time.
    pub fn execute(self, objects: &[PathBuf], uses_lld: bool, seconds: u32, counts: bool) -> Result<Outcome> {
        let work = scratch()?;
        let image = work.path().join("a.elf");
        self.link(objects, uses_lld, &image).context("linking")?;
        let mut qemu = Command::new("prlimit");
        qemu.args([&format!("--cpu={seconds}"), "qemu-system-arm", "-M", self.board().machine]).current_dir(&work);
        qemu.args(
            "-nic none -display none -monitor none -serial none -chardev file,id=out,path=/dev/stdout,append=on"
                .split(' '),
        );
        qemu.args(["-semihosting-config", "enable=on,target=native,chardev=out", "-kernel", "a.elf"]);
        if counts {
            let bytes = fs::read(&image)?;
            let file = object::File::parse(&*bytes)?;
            let text = file.section_by_name(".text").context("the image has no code")?;
            let plugin = host_tool("count.c", &["-shared", "-fPIC"])?;
            qemu.args([
                "-plugin",
                &format!("{},out=counts,base=absolute,start={},size={}", plugin.display(), text.address(), text.size()),
            ]);
        }
        // The drivers' report of their peak stack differs between compilers.
        let printed = output(&mut qemu)
            .context("running")?
            .split_inclusive('\n')
            .filter(|line| !line.starts_with("peak stack"))
            .collect();
        let counted = if counts { fs::read_to_string(work.path().join("counts"))? } else { "0".to_owned() };
        Ok(Outcome { printed, instructions: counted.split(' ').next().unwrap_or_default().parse()? })
    }
}
