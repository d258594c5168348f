//! Processor time and peak memory of whole processes, pinned to one core, alternating with LLVM.

use std::fmt;
use std::process::Command;

use anyhow::{Result, bail};

use crate::shell::{host_tool, output};
use crate::statistics::median;

/// What a job of several commands took: the sums of their seconds, and the most memory of any.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub wall: f64,
    pub processor: f64,
    pub mebibytes: f64,
}

/// One run may be a third off, on a shared machine.
const FEWEST_ROUNDS: usize = 3;

/// How often a job is repeated: `rounds` times, or from the third on until LLVM's runs have taken `seconds`.
#[derive(Clone, Copy)]
pub struct Effort {
    pub rounds: usize,
    pub seconds: f64,
}

/// The medians of the rounds.
#[derive(Clone, Copy)]
pub struct Timing {
    pub ours: Usage,
    pub theirs: Usage,
}

impl Usage {
    /// Adds the last line of what `measure.c` printed.
    fn add(self, report: &str) -> Result<Usage> {
        let figures: Result<Vec<f64>, _> = report.lines().last().unwrap_or("").split(' ').map(str::parse).collect();
        let Ok(&[wall, processor, kibibytes]) = figures.as_deref() else {
            bail!("cannot read the measurement '{report}'")
        };
        let mebibytes = self.mebibytes.max(kibibytes / 1024.0);
        Ok(Usage { wall: self.wall + wall, processor: self.processor + processor, mebibytes })
    }

    fn of(job: &[Command], launcher: &[&str]) -> Result<Usage> {
        let measure = host_tool("measure.c", &[])?;
        job.iter().try_fold(Usage::default(), |usage, tool| {
            let mut command = Command::new(launcher[0]);
            command.args(&launcher[1..]).arg(&measure).arg(tool.get_program()).args(tool.get_args());
            command.envs(tool.get_envs().filter_map(|(name, value)| Some((name, value?))));
            usage.add(&output(command.current_dir(tool.get_current_dir().unwrap_or(".".as_ref())))?)
        })
    }

    pub fn on_one_core(job: &[Command]) -> Result<Usage> {
        Usage::of(job, &["taskset", "-c", "0"])
    }

    pub fn on_two_cores(job: &[Command]) -> Result<Usage> {
        Usage::of(job, &["taskset", "-c", "0,1"])
    }

    pub fn median(samples: &[Usage]) -> Usage {
        let of = |figure: fn(&Usage) -> f64| median(samples.iter().map(figure));
        Usage { wall: of(|it| it.wall), processor: of(|it| it.processor), mebibytes: of(|it| it.mebibytes) }
    }
}

impl Effort {
    pub const fn rounds(rounds: usize) -> Effort {
        Effort { rounds, seconds: f64::INFINITY }
    }

    /// Runs our job and LLVM's by turns, at least once.
    pub fn alternate(self, [ours, theirs]: &[Vec<Command>; 2]) -> Result<Timing> {
        let (mut own, mut other) = (Vec::new(), Vec::new());
        loop {
            own.push(Usage::on_one_core(ours)?);
            other.push(Usage::on_one_core(theirs)?);
            let spent: f64 = other.iter().map(|usage| usage.processor).sum();
            if other.len() >= self.rounds || (other.len() >= FEWEST_ROUNDS && spent >= self.seconds) {
                return Ok(Timing { ours: Usage::median(&own), theirs: Usage::median(&other) });
            }
        }
    }
}

impl Timing {
    pub fn time(&self) -> f64 {
        self.ours.processor / self.theirs.processor
    }

    pub fn memory(&self) -> f64 {
        self.ours.mebibytes / self.theirs.mebibytes
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Timing { ours, theirs } = self;
        write!(f, "{:8.4} / {:8.4} s = {:.3}    ", ours.processor, theirs.processor, self.time())?;
        write!(f, "{:7.1} / {:7.1} MiB = {:.3}", ours.mebibytes, theirs.mebibytes, self.memory())
    }
}

#[test]
fn times_add_up_and_memory_does_not() -> Result<()> {
    let usage = Usage::default().add("7 8 9\n0.5 0.25 4096\n")?.add("\n1.0 1.0 1024\n")?;
    assert_eq!(usage, Usage { wall: 1.5, processor: 1.25, mebibytes: 4.0 });
    assert!(usage.add("").is_err() && usage.add("1 2\n").is_err());
    Ok(())
}
