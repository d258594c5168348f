//! What a run executed, instruction by instruction, as `support/count.c` counts it under QEMU.
//!
//! If the program has `measure_start` and `measure_stop`, only the work between them counts.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::board::Config;
use crate::image::Image;
use crate::shell::host_tool;

/// All the runs of one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Executed {
    pub runs: u64,
    /// As many as the runs, on a core without a timing table.
    pub cycles: u64,
    /// The jumps to it, and from it.
    pub arrivals: u64,
    pub departures: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub instructions: u64,
    /// Those from the measured sources.
    pub own_instructions: u64,
    pub cycles: u64,
}

pub struct Profile {
    pub image: Image,
    /// By address.
    pub executed: BTreeMap<u32, Executed>,
}

pub struct Run {
    /// Where the linked program is.
    pub file: PathBuf,
    pub printed: String,
    pub profile: Profile,
}

impl Run {
    /// Runs the program in `file` for at most `seconds` of processor time.
    pub fn of(config: Config, file: &Path, seconds: u32) -> Result<Run> {
        let (image, plugin) = (Image::read(file)?, host_tool("count.c", &["-shared", "-fPIC"])?);
        let [from, to] = ["measure_start", "measure_stop"].map(|mark| image.address_of(mark).unwrap_or(0));
        let (timing, code) = (config.timing().unwrap_or("none"), if config.is_board() { 0 } else { image.base });
        let arguments = format!("out=counts,timing={timing},code={code},from={from},to={to}");
        let folder = config.run_once(file, seconds, &plugin, &arguments)?;
        let counts = fs::read_to_string(folder.join("counts")).context("the emulator did not count")?;
        let profile = Profile { image, executed: parse(&counts)? };
        ensure!(profile.counts().own_instructions > 0, "none of the measured code ran");
        Ok(Run { file: folder.join("a.elf"), printed: fs::read_to_string(folder.join("printed"))?, profile })
    }
}

/// QEMU's blocks overlap, so an instruction may have several lines.
pub fn parse(counts: &str) -> Result<BTreeMap<u32, Executed>> {
    let mut executed = BTreeMap::<u32, Executed>::new();
    for line in counts.lines() {
        let numbers = line.split(' ').map(str::parse).collect::<Result<Vec<u64>, _>>();
        let Ok(&[address, runs, cycles, arrivals, departures]) = numbers.as_deref() else {
            bail!("cannot read the count '{line}'")
        };
        let sum = executed.entry(address.try_into()?).or_default();
        sum.runs += runs;
        sum.cycles += cycles;
        sum.arrivals += arrivals;
        sum.departures += departures;
    }
    Ok(executed)
}

impl Profile {
    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        for (&address, executed) in &self.executed {
            counts.instructions += executed.runs;
            counts.own_instructions += if self.image.is_measured(address) { executed.runs } else { 0 };
            counts.cycles += executed.cycles;
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::shell::output;

    #[test]
    fn overlapping_blocks_add_up() -> Result<()> {
        let executed = parse("16 1 1 1 0\n18 1 3 0 1\n18 4 10 4 3\n")?;
        assert_eq!(executed[&18], Executed { runs: 5, cycles: 13, arrivals: 4, departures: 4 });
        assert!(parse("16 1 1\n").is_err() && parse("16 1 1 x 0\n").is_err());
        Ok(())
    }

    #[test]
    fn the_estimate_follows_the_timing_tables() -> Result<()> {
        let cases = [
            ("m0", "6808 6853 6008", "2 2 2", "ldr, ldr, str: nothing overlaps"),
            ("m0", "b570 c90c f000f800", "5 3 2", "push of four, ldm of two, bl before its refill"),
            ("m4", "6808 6853 6008", "2 1 1", "ldr, ldr, str: both overlap"),
            ("m4", "6808 6803", "2 2", "the second ldr takes its base from the first"),
            ("m4", "6808 f8523020", "2 2", "or its index"),
            ("m4", "6808 1c52 6853", "2 1 2", "an addition parts two loads"),
            ("m4", "6008 5088", "1 2", "str with an offset, and with an index"),
            ("m4", "2800 bf08 f1b00f01 bf08 bf00", "1 0 1 1 1", "it folds only onto a narrow instruction; nop"),
            ("m4", "e9d20100 e92d41f0 e8dff000", "3 7 2", "ldrd, push.w of six, tbb"),
            ("m4", "fb00f001 fb90f0f1 fbb0f0f1", "1 7 7", "mul, sdiv, udiv"),
            ("m4", "ed900a00 ed900b00 ec900a04 ec510b10", "2 3 5 2", "vldr of each width, vldm of four, vmov of two"),
            ("m4", "ee300a20 ee000a81 eea00a81 ee800a20 eeb10ac0", "1 3 3 14 14", "vadd, vmla, vfma, vdiv, vsqrt"),
        ];
        for (core, code, cycles, what) in cases {
            let found = output(Command::new(host_tool("cycles_probe.c", &[])?).arg(core).args(code.split(' ')))?;
            assert_eq!(found.trim(), cycles, "{core}: {what}");
        }
        Ok(())
    }
}
