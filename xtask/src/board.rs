//! The emulated systems: how to compile for each, link with its C library, and run under QEMU.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::profile::{Counts, Run};
use crate::shell::{cached, host_tool, output, scratch, support};
use crate::toolchain::start_on_core;

const PICOLIBC: &str = "/usr/lib/picolibc/arm-none-eabi";

/// What a program runs on.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
enum System {
    /// A machine of `qemu-system-arm`, with picolibc in its flash and its RAM at these addresses.
    Board(&'static str, u32, u32),
    /// A core of `qemu-arm` with no operating system, and picolibc.
    Core(&'static str),
    /// A core of `qemu-arm`, with the glibc of a GNU triple.
    Linux(&'static str, &'static str),
}

/// A processor with a calling convention and a system.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub struct Config {
    pub name: &'static str,
    pub triple: &'static str,
    /// Understood by both clang and gcc.
    cpu_flags: &'static str,
    /// What clang is told after those.
    clang_flags: &'static str,
    system: System,
}

const ARMHF: &str = "arm-linux-gnueabihf";
const ARMEL: &str = "arm-linux-gnueabi";
const MICROBIT: System = System::Board(
    "microbit -global nrf51-soc.flash-size=0x400000 -global nrf51-soc.sram-size=0x1000000",
    0,
    0x2000_0000,
);
const AN505: System = System::Board("mps2-an505", 0x1000_0000, 0x8000_0000);
const AN547: System = System::Board("mps3-an547", 0, 0x6000_0000);
const ALL_OF_NEON: &str = "-march=armv8.6-a+crypto+fp16+bf16+i8mm";
const A9: &str = "cortex-a9,neon=off";

const fn config(name: &'static str, triple: &'static str, cpu_flags: &'static str, system: System) -> Config {
    Config { name, triple, cpu_flags, clang_flags: "", system }
}

/// Each emulated core traps the instructions that it lacks, but QEMU has no Cortex-M23, so `m23` runs on an M33.
#[rustfmt::skip]
const CONFIGS: [Config; 23] = [
    config("m0", "thumbv6m-none-eabi", "-mthumb -mcpu=cortex-m0 -mfloat-abi=soft", MICROBIT),
    config("m3", "thumbv7m-none-eabi", "-mthumb -mcpu=cortex-m3 -mfloat-abi=soft", System::Board("mps2-an385", 0, 0x2100_0000)),
    config("m4f", "thumbv7em-none-eabihf", "-mthumb -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard", System::Board("mps2-an386", 0, 0x2100_0000)),
    config("m7", "thumbv7em-none-eabihf", "-mthumb -mcpu=cortex-m7 -mfpu=fpv5-d16 -mfloat-abi=hard", System::Board("mps2-an500", 0, 0x6000_0000)),
    config("m23", "thumbv8m.base-none-eabi", "-mthumb -mcpu=cortex-m23 -mfloat-abi=soft", AN505),
    config("m33", "thumbv8m.main-none-eabihf", "-mthumb -mcpu=cortex-m33 -mfpu=fpv5-sp-d16 -mfloat-abi=hard", AN505),
    config("m55", "thumbv8.1m.main-none-eabihf", "-mthumb -mcpu=cortex-m55 -mfloat-abi=hard", AN547),
    config("m55-integer", "thumbv8.1m.main-none-eabi", "-mthumb -mcpu=cortex-m55 -mfloat-abi=softfp", AN547).with("-mcpu=cortex-m55+nofp"),
    config("m55-scalar", "thumbv8.1m.main-none-eabihf", "-mthumb -mcpu=cortex-m55+nomve -mfloat-abi=hard", AN547),
    config("r5", "armv7r-none-eabihf", "-marm -mcpu=cortex-r5 -mfpu=vfpv3-d16 -mfloat-abi=hard", System::Core("cortex-r5f")),
    config("v4t-arm", "armv4t-none-eabi", "-marm -march=armv4t -mfloat-abi=soft", System::Core("ti925t")),
    config("v4t-thumb", "armv4t-none-eabi", "-mthumb -march=armv4t -mfloat-abi=soft", System::Core("ti925t")),
    config("v5-arm", "armv5te-linux-gnueabi", "-marm -march=armv5te -mfloat-abi=soft", System::Linux("arm926", ARMEL)),
    config("v5-thumb", "armv5te-linux-gnueabi", "-mthumb -march=armv5te -mfloat-abi=soft", System::Linux("arm926", ARMEL)),
    config("v6-arm", "armv6-linux-gnueabi", "-marm -march=armv6 -mfpu=vfp -mfloat-abi=softfp", System::Linux("arm1176", ARMEL)),
    config("v6-thumb", "armv6-linux-gnueabi", "-mthumb -march=armv6 -mfloat-abi=soft", System::Linux("arm1176", ARMEL)),
    config("a7-arm", "armv7-linux-gnueabihf", "-marm -march=armv7-a -mfpu=vfpv3-d16 -mfloat-abi=hard", System::Linux(A9, ARMHF)),
    config("a7-thumb", "armv7-linux-gnueabihf", "-mthumb -march=armv7-a -mfpu=vfpv3-d16 -mfloat-abi=hard", System::Linux(A9, ARMHF)),
    config("a7-softfp", "armv7-linux-gnueabi", "-mthumb -march=armv7-a -mfpu=vfpv3-d16 -mfloat-abi=softfp", System::Linux(A9, ARMEL)),
    config("a7-neon", "armv7-linux-gnueabihf", "-mthumb -mcpu=cortex-a7 -mfpu=neon-vfpv4 -mfloat-abi=hard", System::Linux("cortex-a7", ARMHF)),
    config("v8-thumb", "armv8a-linux-gnueabihf", "-mthumb -march=armv8-a -mfpu=neon-fp-armv8 -mfloat-abi=hard", System::Linux("max", ARMHF)),
    config("v8.6-arm", "armv8.6a-linux-gnueabihf", "-marm -march=armv8-a+simd -mfloat-abi=hard", System::Linux("max", ARMHF)).with(ALL_OF_NEON),
    config("v8.6-thumb", "armv8.6a-linux-gnueabihf", "-mthumb -march=armv8-a+simd -mfloat-abi=hard", System::Linux("max", ARMHF)).with(ALL_OF_NEON),
];

impl clap::ValueEnum for Config {
    fn value_variants<'a>() -> &'a [Self] {
        &CONFIGS
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(self.name.into())
    }
}

/// The objects of a program, and how to link them.
pub struct Program<'a> {
    pub objects: &'a [PathBuf],
    /// The objects of a shared library that it uses.
    pub library: &'a [PathBuf],
    pub is_cxx: bool,
    pub uses_lld: bool,
}

/// What a program did.
pub struct Outcome {
    pub printed: String,
    /// All 0 unless it was counted.
    pub counts: Counts,
    /// The high-water mark that a driver reported, or 0.
    pub stack_bytes: u64,
}

impl Config {
    const fn with(self, clang_flags: &'static str) -> Config {
        Config { clang_flags, ..self }
    }

    pub fn named(name: &str) -> Result<Config> {
        CONFIGS.into_iter().find(|config| config.name == name).with_context(|| format!("no configuration is '{name}'"))
    }

    /// The processor, if it has a name.
    pub fn cpu(self) -> Option<&'static str> {
        self.cpu_flags.split(' ').find_map(|flag| flag.strip_prefix("-mcpu="))
    }

    /// Which of the timing tables in `cycles.h` describes it.
    pub fn timing(self) -> Option<&'static str> {
        match self.name {
            "m0" => Some("m0"),
            "m3" | "m4f" => Some("m4"),
            _ => None,
        }
    }

    pub fn is_board(self) -> bool {
        matches!(self.system, System::Board(..))
    }

    pub fn is_linux(self) -> bool {
        matches!(self.system, System::Linux(..))
    }

    /// Whether it has NEON or MVE.
    pub fn has_vectors(self) -> bool {
        matches!(self.name, "m55" | "m55-integer" | "a7-neon") || self.name.starts_with("v8")
    }

    /// Whether `word` of a check's header stands for this configuration.
    pub fn is_among(self, word: &str) -> bool {
        word == self.name || word == "all" || word == if self.is_linux() { "linux" } else { "bare" }
    }

    /// One of the GNU tools for the system.
    pub fn gnu(self, tool: &str) -> Command {
        Command::new(format!(
            "{}-{tool}",
            if let System::Linux(_, triple) = self.system { triple } else { "arm-none-eabi" }
        ))
    }

    /// Where its shared libraries are, if it has any.
    pub fn system_root(self) -> String {
        if let System::Linux(_, triple) = self.system { format!("/usr/{triple}") } else { "/".to_owned() }
    }

    fn with_c_flags(self, mut compiler: Command) -> Command {
        compiler.args(self.cpu_flags.split(' '));
        if self.is_linux() {
            compiler.arg("-fPIC");
        } else {
            compiler.args(["-isystem", &format!("{PICOLIBC}/include")]);
            compiler.args(["-fno-short-enums", "-ftls-model=local-exec", "-ffunction-sections", "-fdata-sections"]);
        }
        compiler
    }

    pub fn gcc(self) -> Command {
        self.with_c_flags(self.gnu("gcc"))
    }

    /// Tells a `driver` that takes clang's options about the target.
    pub fn targeted(self, driver: Command) -> Command {
        let mut command = self.with_c_flags(driver);
        command
            .args([&format!("--target={}", self.triple), "-Wno-everything"])
            .args(self.clang_flags.split_whitespace());
        command
    }

    pub fn clang(self, program: &Path) -> Command {
        let mut command = self.targeted(Command::new(program));
        command.args(["-fno-vectorize", "-fno-slp-vectorize"].into_iter().filter(|_| !self.has_vectors()));
        command
    }

    /// The options of `llc` that leave no trace in the IR.
    pub fn code_flags(self) -> &'static [&'static str] {
        match self.system {
            System::Linux("max", _) => &["-relocation-model=pic", "-arm-restrict-it"],
            System::Linux(..) => &["-relocation-model=pic"],
            _ => &["-function-sections", "-data-sections"],
        }
    }

    /// What the linker is told after the objects of a program without an operating system.
    pub fn bare_link_options(self) -> Result<Vec<String>> {
        let (flash, ram) = match self.system {
            System::Board(_, flash, ram) => (flash, ram),
            _ => (0x10_0000, 0x100_0000),
        };
        let ask = |question| output(self.gcc().arg(question)).map(|answer| answer.trim().to_owned());
        // The release build has word-wise string functions, which keeps its share of a run small.
        let library = format!("{PICOLIBC}/lib/release/{}", ask("-print-multi-directory")?);
        let start = match self.system {
            System::Core(_) => vec!["--entry=start_on_core".into(), start_on_core(self)?.display().to_string()],
            _ => vec![format!("{library}/crt0-semihost.o")],
        };
        let layout = [
            format!("--defsym=__flash={flash:#x}"),
            format!("--defsym=__ram={ram:#x}"),
            format!("--script={}", support("bare.ld").display()),
            format!("-L{library}"),
        ];
        let libraries = ["--start-group", &ask("-print-libgcc-file-name")?, "-lc", "-lsemihost", "--end-group"];
        Ok([&layout[..], &start, &libraries.map(str::to_owned)].concat())
    }

    /// Links `a.elf` in `folder`.
    pub fn link(self, program: &Program<'_>, folder: &Path) -> Result<()> {
        if self.is_linux() {
            return self.link_with_glibc(program, folder);
        }
        let mut linker = if program.uses_lld { Command::new("ld.lld-22") } else { self.gnu("ld") };
        linker.args((!program.uses_lld).then_some("--no-enum-size-warning"));
        linker.args(["-z", "noexecstack", "--gc-sections"]).args(program.objects).args(self.bare_link_options()?);
        output(linker.args(["-o", "a.elf"]).current_dir(folder)).map(drop)
    }

    fn link_with_glibc(self, program: &Program<'_>, folder: &Path) -> Result<()> {
        let linker = || {
            let mut gcc = self.gnu("gcc");
            gcc.args(["-B/usr/lib/llvm-22/bin", "-fuse-ld=lld"].into_iter().filter(|_| program.uses_lld));
            gcc.args(["-Wl,-z,text,--as-needed"]).current_dir(folder);
            gcc
        };
        let mut main = linker();
        main.arg("-pie").args(program.objects);
        if !program.library.is_empty() {
            output(linker().arg("-shared").args(program.library).args(["-o", "libpart.so"]))?;
            main.args(["-L.", "-lpart", "-Wl,-rpath,$ORIGIN"]);
        }
        main.args(["-lstdc++", "-shared-libgcc"].into_iter().filter(|_| program.is_cxx));
        output(main.args(["-lm", "-latomic", "-o", "a.elf"])).map(drop)
    }

    /// The emulator that runs `a.elf` in `folder` for at most `seconds` of processor time, with more `options`.
    pub fn emulator(self, folder: &Path, seconds: u32, options: &[String]) -> Command {
        let mut qemu = Command::new("prlimit");
        qemu.arg(format!("--cpu={seconds}")).arg("--core=0").current_dir(folder);
        match self.system {
            System::Board(machine, ..) => {
                let quiet = "-nic none -display none -monitor none -serial none";
                qemu.args(["qemu-system-arm", "-M"]).args(machine.split(' ')).args(quiet.split(' '));
                qemu.args(["-chardev", "file,id=out,path=/dev/stdout,append=on"]);
                qemu.args(["-semihosting-config", "enable=on,target=native,chardev=out"]).args(options).arg("-kernel")
            }
            System::Core(cpu) => qemu.args(["qemu-arm", "-cpu", cpu]).args(options),
            System::Linux(cpu, _) => {
                // The environment is on the stack, and would change the counts.
                qemu.env_clear().env("PATH", "/usr/bin");
                qemu.args(["qemu-arm", "-cpu", cpu, "-seed", "1", "-L", &self.system_root()]).args(options)
            }
        }
        .arg("a.elf");
        qemu
    }

    /// The options that make the emulator wait for a debugger on the socket `path`.
    pub fn debugger_options(self, path: &str) -> Vec<String> {
        match self.system {
            System::Board(..) => vec!["-S".into(), "-gdb".into(), format!("unix:{path},server=on,wait=off")],
            _ => vec!["-g".into(), path.into()],
        }
    }

    /// The folder in which `image` has run as `a.elf` under a `plugin`, with what it `printed`.
    /// Emulation is deterministic, so the folder is kept.
    pub fn run_once(self, image: &Path, seconds: u32, plugin: &Path, arguments: &str) -> Result<PathBuf> {
        let options = ["-plugin".to_owned(), format!("{},{arguments}", plugin.display())];
        cached("run", (fs::read(image)?, self, &options), |out| {
            fs::create_dir(out)?;
            fs::copy(image, out.join("a.elf"))?;
            Ok(fs::write(out.join("printed"), output(&mut self.emulator(out, seconds, &options))?)?)
        })
    }

    /// Runs `image`, and returns the bytes from the top of its stack to the lowest that it stores to.
    pub fn stack_used(self, image: &Path, seconds: u32) -> Result<u64> {
        // `bare.ld` leaves the last 4 MiB of RAM to the stack. An emulated core gets one far above the program.
        let (start, top) = match self.system {
            System::Board(_, _, ram) => (u64::from(ram) + (12 << 20), Some(u64::from(ram) + (16 << 20))),
            _ => (0x1000_0000, None),
        };
        let plugin = host_tool("stack.c", &["-shared", "-fPIC"])?;
        let arguments = format!("out=stack,start={start},end={}", top.unwrap_or(1 << 32));
        let folder = self.run_once(image, seconds, &plugin, &arguments)?;
        let stores = fs::read_to_string(folder.join("stack"))?;
        let (lowest, highest) = stores.trim().split_once(' ').context("the emulator did not measure")?;
        top.unwrap_or(highest.parse::<u64>()? + 1).checked_sub(lowest.parse()?).context("the stack was not used")
    }

    /// Links and runs `program` for at most `seconds` of processor time.
    pub fn execute(self, program: &Program<'_>, seconds: u32, counts: bool) -> Result<Outcome> {
        let work = scratch()?;
        self.link(program, work.path()).context("linking")?;
        let (printed, counts) = if counts {
            let run = Run::of(self, &work.path().join("a.elf"), seconds).context("running")?;
            (run.printed, run.profile.counts())
        } else {
            (output(&mut self.emulator(work.path(), seconds, &[])).context("running")?, Counts::default())
        };
        let (printed, stack) = printed.rsplit_once("peak stack ").unwrap_or((&printed, "0"));
        Ok(Outcome { printed: printed.to_owned(), counts, stack_bytes: stack.trim().parse()? })
    }
}
