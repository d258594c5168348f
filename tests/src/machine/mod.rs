//! Runs ARM objects on an emulated core.
//!
//! Undefined symbols are served by the host. The emulator is stricter than hardware: a host routine destroys every
//! register that the AAPCS lets it, and the stack's alignment and the callee-saved registers are checked.

mod classic;
mod halves;
mod link;
mod processor;
mod runtime;
mod unwinder;
mod v8_1m;

use std::sync::Arc;

use rsemu::core::space::{AddressSpace, RamStore, Region};
use rsemu::cpu::arm::{aprofile, v7m};
pub use v8_1m::custom_result;

use classic::Version;
use link::Image;
use processor::{Model, Processor};

/// Nothing is mapped below this, so a null pointer faults.
const MEMORY_START: u32 = 0x2000_0000;
const MEMORY_SIZE: u32 = 2 << 20;
const STACK_TOP: u32 = MEMORY_START + MEMORY_SIZE - 64;
/// Addresses after the vector table that are never executed: reaching one hands control to the host.
const FAULT: u32 = MEMORY_START + 0x40;
const RETURN: u32 = MEMORY_START + 0x44;
const FIRST_ROUTINE: u32 = MEMORY_START + 0x48;
const IMAGE_START: u32 = MEMORY_START + 0x1000;
/// How much of the stack is filled with `PAINT` before a run.
pub const PAINTED: u32 = 0x8000;
const PAINT: u8 = 0xa5;
const STEP_LIMIT: u64 = 20_000_000;
const BXNS_LR: u16 = 0x4774;
const SP: u8 = 13;
const LR: u8 = 14;

/// A processor and calling convention to compile for and to emulate.
#[derive(Clone, Copy, Debug)]
pub struct Core {
    /// What tests call it.
    pub name: &'static str,
    /// The flags of `llc` that select it.
    pub flags: [&'static str; 2],
    hard_float: bool,
    model: Model,
}

const fn core(name: &'static str, triple: &'static str, cpu: &'static str, hard_float: bool, model: Model) -> Core {
    Core { name, flags: [triple, cpu], hard_float, model }
}

/// The cores that every execution test runs on.
#[rustfmt::skip]
pub const CORES: [Core; 11] = [
    core("m3", "-mtriple=thumbv7m-none-eabi", "-mcpu=cortex-m3", false, Model::Micro(v7m::Config::CORTEX_M3)),
    core("m4f", "-mtriple=thumbv7em-none-eabihf", "-mcpu=cortex-m4", true, Model::Micro(v7m::Config::CORTEX_M4F)),
    core("m4-softfp", "-mtriple=thumbv7em-none-eabi", "-mcpu=cortex-m4", false, Model::Micro(v7m::Config::CORTEX_M4F)),
    core("m33", "-mtriple=thumbv8m.main-none-eabihf", "-mcpu=cortex-m33", true, Model::Micro(v7m::Config::CORTEX_M33F)),
    core("m0", "-mtriple=thumbv6m-none-eabi", "-mcpu=cortex-m0", false, Model::Baseline),
    core("a9", "-mtriple=armv7a-none-eabihf", "-mcpu=cortex-a9 -mattr=-neon", true, Model::Application(aprofile::Config::CORTEX_A9)),
    core("arm926", "-mtriple=armv5te-none-eabi", "-mcpu=arm926ej-s", false, Model::Classic(Version::V5TE)),
    core("arm926-thumb", "-mtriple=thumbv5te-none-eabi", "-mcpu=arm926ej-s", false, Model::Classic(Version::V5TE)),
    core("arm7", "-mtriple=armv4t-none-eabi", "-mcpu=arm7tdmi", false, Model::Classic(Version::V4T)),
    core("arm7-thumb", "-mtriple=thumbv4t-none-eabi", "-mcpu=arm7tdmi", false, Model::Classic(Version::V4T)),
    core("m55", "-mtriple=thumbv8.1m.main-none-eabihf", "-mcpu=cortex-m55 -mattr=-fp64,-mve", true, Model::Extended),
];

/// The code of a core that issues in pairs, on an emulator that knows only single precision.
pub const M7: Core = core(
    "m7",
    "-mtriple=thumbv7em-none-eabihf",
    "-mcpu=cortex-m7 -mattr=-fp64,-fp-armv8d16sp",
    true,
    Model::Micro(v7m::Config::CORTEX_M4F),
);

/// Armv8.1-M with pointer authentication and the shifts of MVE. No vector instruction runs, so it has tests of its own.
pub const M85: Core =
    core("m85", "-mtriple=thumbv8.1m.main-none-eabihf", "-mcpu=cortex-m85 -mattr=-fp64", true, Model::Extended);

/// A Cortex-A9 that passes vectors as NEON does. No instruction of that runs, so it has tests of its own.
pub const A9_NEON: Core = core(
    "a9-neon",
    "-mtriple=armv7a-none-eabihf",
    "-mcpu=cortex-a9",
    true,
    Model::Application(aprofile::Config::CORTEX_A9),
);

/// Armv4, which differs from Armv4T only in lacking `bx`, and so has tests of its own.
pub const STRONGARM: Core =
    core("strongarm", "-mtriple=armv4-none-eabi", "-mcpu=strongarm", false, Model::Classic(Version::V4));

/// `mcr p15, #0, r0, c1, c0, #2; bx lr` in A32, which sets the access to coprocessors.
const SET_COPROCESSOR_ACCESS: [u32; 2] = [0xee01_0f50, 0xe12f_ff1e];

/// What a register holds when the host calls a function. For r9 that is also the static base.
fn marker(register: u8) -> u32 {
    0xc0de_0000 + u32::from(register) * 0x101
}

/// A core with a program loaded.
pub struct Machine {
    cpu: Processor,
    memory: Arc<RamStore>,
    core: Core,
    image: Image,
    /// The clean-ups that are running, the innermost last.
    cleanups: Vec<unwinder::Cleanup>,
    /// The instructions executed so far.
    pub steps: u64,
    /// On Armv8.1-M, whether a call or a jump through a register must land on a `bti`.
    pub enforces_branch_targets: bool,
}

impl Machine {
    /// Links `objects` and runs their constructors.
    pub fn load(core: Core, objects: &[&[u8]]) -> Result<Machine, String> {
        let image = link::link(objects)?;
        let memory = Arc::new(RamStore::new(MEMORY_SIZE.into()));
        let space = AddressSpace::new("cpu", 32);
        space
            .topology()
            .map(Region::ram("ram", memory.clone()), MEMORY_START.into())
            .map_err(|error| format!("{error:?}"))?;
        let vectors = [STACK_TOP, RETURN | 1].into_iter().chain([FAULT | 1; 14]);
        memory
            .write_at(0, &vectors.flat_map(u32::to_le_bytes).collect::<Vec<_>>())
            .map_err(|error| format!("{error:?}"))?;

        let mut machine = Machine {
            cpu: Processor::start(core.model, Arc::new(space)),
            memory,
            core,
            image,
            cleanups: Vec::new(),
            steps: 0,
            enforces_branch_targets: false,
        };
        if matches!(core.model, Model::Application(_)) && core.hard_float {
            machine.write(IMAGE_START, SET_COPROCESSOR_ACCESS.map(u32::to_le_bytes).as_flattened())?;
            machine.call_address(IMAGE_START, &[0xf << 20])?;
        }
        machine.write(IMAGE_START, &machine.image.bytes)?;
        machine.check_index()?;
        // Code that reads stack which it never wrote must not be saved by zeros.
        machine.write(STACK_TOP - PAINTED, &[PAINT; PAINTED as usize])?;
        for entry in machine.image.constructors.clone() {
            machine.call_address(machine.word(entry)?, &[])?;
        }
        Ok(machine)
    }

    /// The program as an ELF file that starts at `entry`, with its symbols or stripped.
    pub fn elf(&self, entry: &str, has_symbols: bool) -> Vec<u8> {
        self.image.to_elf(entry, has_symbols)
    }

    /// How far below its top the stack has been written, up to the [`PAINTED`] bytes.
    pub fn stack_used(&self) -> Result<u32, String> {
        let stack = self.read(STACK_TOP - PAINTED, PAINTED as usize)?;
        Ok(PAINTED - stack.iter().take_while(|&&byte| byte == PAINT).count() as u32)
    }

    /// The address of a symbol.
    pub fn symbol(&self, name: &str) -> Result<u32, String> {
        self.image.symbols.get(name).copied().ok_or_else(|| format!("'{name}' is not defined"))
    }

    /// Calls a function with up to four words, and returns its `r0`.
    pub fn call(&mut self, name: &str, arguments: &[u32]) -> Result<u32, String> {
        self.call_address(self.symbol(name)?, arguments)
    }

    /// `length` bytes of memory.
    pub fn read(&self, address: u32, length: usize) -> Result<Vec<u8>, String> {
        let mut bytes = vec![0; length.min(MEMORY_SIZE as usize + 1)];
        let offset = address.wrapping_sub(MEMORY_START).into();
        self.memory.read_at(offset, &mut bytes).map_err(|_| format!("cannot read {length} bytes at {address:#x}"))?;
        Ok(bytes)
    }

    /// Puts `bytes` in memory.
    pub fn write(&self, address: u32, bytes: &[u8]) -> Result<(), String> {
        let offset = address.wrapping_sub(MEMORY_START).into();
        self.memory.write_at(offset, bytes).map_err(|_| format!("cannot write {} bytes at {address:#x}", bytes.len()))
    }

    fn word(&self, address: u32) -> Result<u32, String> {
        Ok(u32::from_le_bytes(self.read(address, 4)?.try_into().expect("four bytes")))
    }

    fn call_address(&mut self, address: u32, arguments: &[u32]) -> Result<u32, String> {
        (0..13).for_each(|register| {
            self.cpu.set_reg(register, *arguments.get(usize::from(register)).unwrap_or(&marker(register)))
        });
        (0..32).for_each(|register| self.cpu.set_single(register, marker(register)));
        self.cpu.set_reg(LR, RETURN | u32::from(!matches!(self.core.model, Model::Classic(Version::V4))));
        self.cpu.set_reg(SP, STACK_TOP);
        self.cpu.jump(address);
        self.run()?;
        let core =
            (4..12).find(|&register| self.cpu.reg(register) != marker(register)).map(|register| format!("r{register}"));
        let float = (16..32)
            .find(|&register| self.cpu.single(register).is_some_and(|bits| bits != marker(register)))
            .map(|register| format!("s{register}"));
        match core.or(float).or((self.cpu.reg(SP) != STACK_TOP).then(|| "sp".to_owned())) {
            Some(register) => Err(format!("{} does not preserve {register}", self.image.describe(address))),
            None => Ok(self.cpu.reg(0)),
        }
    }

    fn run(&mut self) -> Result<(), String> {
        let mut previous = 0;
        for _ in 0..STEP_LIMIT {
            match self.cpu.pc() {
                RETURN => return Ok(()),
                FAULT => return Err(format!("fault at {} ({})", self.image.describe(previous), self.cpu.fault())),
                pc @ FIRST_ROUTINE..IMAGE_START => {
                    let name = self.image.imports.get((pc - FIRST_ROUTINE) as usize / 4).cloned();
                    let name = name.as_deref().unwrap_or("nowhere");
                    self.unwind(name)
                        .and_then(|has_unwound| if has_unwound { Ok(()) } else { runtime::call(self, name) })
                        .map_err(|error| format!("{name}, called at {}: {error}", self.image.describe(previous)))?;
                }
                // The emulator has no security extension, and this is an ordinary return to a secure caller.
                pc if matches!(self.core.name, "m33" | "m55" | "m85")
                    && self.word(pc).is_ok_and(|word| word as u16 == BXNS_LR) =>
                {
                    self.cpu.jump(self.cpu.reg(LR))
                }
                pc if matches!(self.core.model, Model::Baseline)
                    && !self.word(pc).is_ok_and(processor::is_in_baseline) =>
                {
                    return Err(format!("Armv6-M does not have the instruction at {}", self.image.describe(pc)));
                }
                pc => {
                    previous = pc;
                    self.steps += 1;
                    match self.core.model {
                        Model::Classic(version) => classic::step(self, version, pc)
                            .map_err(|fault| format!("at {}: {fault}", self.image.describe(pc)))?,
                        Model::Extended => {
                            v8_1m::step(self, pc).map_err(|fault| format!("at {}: {fault}", self.image.describe(pc)))?
                        }
                        _ => self.cpu.step(),
                    }
                }
            }
        }
        Err(format!("still running at {} after {STEP_LIMIT} instructions", self.image.describe(previous)))
    }
}
