//! `run`: executes programs in the guest, since the verifier also accepts wrong code.
//!
//! Random programs must match native execution, the CO-RE program checks itself, and selftests must behave as LLVM's
//! objects do wherever two runs of those agree.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use object::{ObjectSymbol, SymbolKind};
use rayon::prelude::*;

use super::corpus::{Bench, Case, Source};
use super::elf::{CALL, Elf};
use super::guest::{Guest, Job, Outcome};
use super::{Tally, random, traffic};
use crate::shell::support;

const TAKES_PACKET: &str = "tc tcx classifier action xdp socket cgroup_skb lwt_in lwt_out lwt_xmit flow_dissector";
const TAKES_NOTHING: &str = "syscall raw_tp raw_tracepoint";
/// The helpers whose results vary between runs: clocks, randomness, process numbers, cookies, stack traces and timers.
const UNSTEADY_HELPERS: [i32; 14] = [5, 7, 14, 27, 35, 46, 67, 118, 125, 141, 158, 160, 171, 208];

type Observations = BTreeMap<String, String>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Group {
    Random,
    SelfChecking,
    Selftest,
}

/// Whether a program in `section` takes a packet; `None` if it cannot be run at all.
fn takes_packet(section: &str) -> Option<bool> {
    let kind = section.trim_start_matches('?').split(['/', '.', '"']).next()?;
    let is_among = |kinds: &str| kinds.split(' ').any(|known| known == kind);
    (is_among(TAKES_PACKET) || is_among(TAKES_NOTHING)).then(|| is_among(TAKES_PACKET))
}

fn may_be_runnable(source: &Source) -> bool {
    let has_program = source.text.split("SEC(\"").skip(1).any(|rest| takes_packet(rest).is_some());
    source.is_plain_c() && (has_program || source.text.contains(".c\""))
}

/// A case, and the programs of it to run, with whether each takes a packet.
struct Trial {
    case: Case,
    group: Group,
    programs: BTreeMap<String, bool>,
}

impl Trial {
    /// `None` if there is nothing to run, or the results depend on time or chance.
    fn new(case: Case, group: Group) -> Option<Trial> {
        let elf = Elf::parse(&case.llvm_object).ok()?;
        let functions = || elf.definitions(SymbolKind::Text);
        let programs: BTreeMap<_, _> =
            functions().filter_map(|it| Some((it.name.to_owned(), takes_packet(it.section_name)?))).collect();
        let is_unsteady = functions()
            .flat_map(|function| elf.instructions(function.bytes))
            .any(|it| (it.opcode, it.source) == (CALL, 0) && UNSTEADY_HELPERS.contains(&it.immediate));
        let is_useless = is_unsteady && group == Group::Selftest && traffic::map_rounds(&case.source.name).is_empty();
        (!programs.is_empty() && !is_useless).then_some(Trial { case, group, programs })
    }

    fn job<'a>(&self, object: &'a [u8]) -> Job<'a> {
        let packets = if self.group == Group::Random { random::packets() } else { traffic::packets() };
        let mut commands: String = self.programs.keys().map(|name| format!("only {name}\n")).collect();
        commands += "load\n";
        let mut rounds = traffic::map_rounds(&self.case.source.name);
        rounds.resize(rounds.len().max(1), String::new());
        for (round, updates) in rounds.iter().enumerate() {
            commands += updates;
            for (name, &takes_packet) in &self.programs {
                let inputs = if takes_packet { &*packets } else { &["-".to_owned()] };
                commands
                    .extend(inputs.iter().enumerate().map(|(at, data)| format!("run {name} {round}.{at:02} {data}\n")));
            }
        }
        commands += if self.group == Group::Selftest { "dump\n" } else { "" };
        Job { object, commands }
    }

    /// What our object must give, from two runs of LLVM's.
    fn expected(&self, first: &Outcome, second: &Outcome) -> Result<Observations> {
        Ok(match self.group {
            Group::Random => {
                let results = random::native_results(&self.case.source)?;
                results.lines().enumerate().map(|(at, line)| (format!("entry on 0.{at:02}"), line.to_owned())).collect()
            }
            Group::SelfChecking => {
                first.accepted.keys().map(|name| (format!("{name} on 0.00"), "returns 0, data ".to_owned())).collect()
            }
            Group::Selftest if first.saw.values().any(|value| value.starts_with("returns")) => {
                let [mut seen, again] = [first, second].map(|outcome| observe(&self.case.llvm_object, outcome));
                seen.retain(|what, value| again.get(what) == Some(value) && !holds_kernel_address(value));
                seen
            }
            Group::Selftest => Observations::new(),
        })
    }
}

/// Two runs may share an address by chance.
fn holds_kernel_address(hex: &str) -> bool {
    let is_address = |word: &[u8]| matches!(word, [.., b'8' | b'9' | b'a'..=b'e', _, b'f', b'f', b'f', b'f']);
    !hex.starts_with("returns") && hex.as_bytes().chunks_exact(16).any(is_address)
}

/// The results of runs, the elements of maps, and global variables by name, wherever they were placed.
fn observe(object: &[u8], outcome: &Outcome) -> Observations {
    let (mut seen, elf) = (outcome.saw.clone(), Elf::parse(object));
    let variables = elf.iter().flat_map(|elf| elf.definitions(SymbolKind::Data)).filter(|it| !it.symbol.is_local());
    seen.extend(variables.filter_map(|it| {
        let (start, size) = (2 * it.symbol.address() as usize, 2 * it.symbol.size() as usize);
        Some((format!("variable {}", it.name), outcome.data.get(it.section_name)?.get(start..start + size)?.to_owned()))
    }));
    seen
}

fn compare(object: &[u8], outcome: &Outcome, expected: &Observations) -> Result<()> {
    if let Some(name) = outcome.rejected.keys().next() {
        bail!("{name} is not accepted: {}", outcome.reason(name));
    }
    ensure!(outcome.error.is_empty(), "the object does not load: {}", outcome.reason(""));
    let seen = observe(object, outcome);
    for (what, wanted) in expected {
        let got = seen.get(what).map_or("nothing", String::as_str);
        ensure!(got == wanted, "{what}:\n    expected {wanted:.300}\n    got      {got:.300}");
    }
    Ok(())
}

fn trials(bench: &Bench<'_>) -> Result<Vec<Trial>> {
    let randoms =
        (0..bench.options.seeds).map(|seed| random::source(seed, &bench.options.cpu)).collect::<Result<_>>()?;
    let mut trials = Vec::new();
    for (group, mut sources) in [
        (Group::Random, randoms),
        (Group::SelfChecking, vec![Source::read(support("bpf/core_task.c"))?]),
        (Group::Selftest, bench.selftests(may_be_runnable)?),
    ] {
        sources.retain(|source| bench.options.wants(&source.name));
        trials.extend(bench.cases(&sources, "bpfel")?.into_iter().filter_map(|case| Trial::new(case, group)));
    }
    Ok(trials)
}

pub fn run(bench: &Bench<'_>, tally: &mut Tally) -> Result<()> {
    let (guest, mut trials) = (Guest::new(&bench.options.kernel)?, trials(bench)?);
    let firsts = guest.run(&trials.iter().map(|trial| trial.job(&trial.case.llvm_object)).collect::<Vec<_>>())?;
    // The loader ignores a command that it does not know, but the job is then a new one.
    let again = |job: Job<'_>| job.commands + "again\n";
    let repeats = trials.iter().map(|trial| Job {
        object: if trial.group == Group::Selftest { &trial.case.llvm_object } else { &[] },
        commands: if trial.group == Group::Selftest { again(trial.job(&[])) } else { String::new() },
    });
    let seconds = guest.run(&repeats.collect::<Vec<_>>())?;
    for (trial, first) in trials.iter_mut().zip(&firsts).filter(|(trial, _)| trial.group != Group::Random) {
        trial.programs.retain(|name, _| first.accepted.contains_key(name));
    }
    let expected =
        (0..trials.len()).into_par_iter().map(|at| Ok((at, trials[at].expected(&firsts[at], &seconds[at])?)));
    let mut expected = expected.collect::<Result<Vec<_>>>()?;
    expected.retain(|(_, observations)| !observations.is_empty());

    let builds: Vec<_> = expected.par_iter().map(|&(at, _)| bench.build(&trials[at].case)).collect();
    let jobs =
        expected.iter().zip(&builds).map(|(&(at, _), build)| trials[at].job(build.as_deref().unwrap_or_default()));
    let outcomes = guest.run(&jobs.collect::<Vec<_>>())?;
    for (((at, observations), build), outcome) in expected.iter().zip(builds).zip(&outcomes) {
        let name = &trials[*at].case.source.name;
        match outcome.rejected.keys().next().filter(|_| firsts[*at].accepted.is_empty()) {
            Some(program) => println!("{name}: left out, as LLVM's is rejected too: {}", outcome.reason(program)),
            None => {
                tally.record(name, build.and_then(|object| compare(&object, outcome, observations)));
            }
        }
    }
    println!("Compared {} observations", expected.iter().map(|(_, observations)| observations.len()).sum::<usize>());
    Ok(())
}
