//! `model`: `-bpf-verify` must report no program that the kernel accepts, and should report most that it rejects.

use anyhow::{Result, anyhow};
use rayon::prelude::*;
use regex::Regex;

use super::Tally;
use super::corpus::Bench;
use super::guest::{Guest, Job};

/// What the kernel says about a null pointer, a bound, the stack or a loop, which are what the model looks for.
const MODELLED: &str = "_or_null|Possibly NULL|invalid mem access 'scalar'|unbounded|outside of|invalid access to|m(in|ax) value|\
                        out of bounds|zero-sized|stack size|call stack|(from|to) stack|infinite loop|too large|too complex";

/// How many programs the kernel accepts, how many in C it rejects for what is modelled, and how many of those are reported.
pub fn run(bench: &Bench<'_>, tally: &mut Tally) -> Result<[usize; 3]> {
    let (guest, cases) = (Guest::new(&bench.options.kernel)?, bench.cases(&bench.selftests(|_| true)?, "bpfel")?);
    let builds = cases.par_iter().map(|case| bench.build_with(case, &["-bpf-verify"])).collect::<Result<Vec<_>>>()?;
    let jobs: Vec<_> = builds.iter().map(|(object, _)| Job { object, commands: "load\n".into() }).collect();
    let modelled = Regex::new(MODELLED)?;
    let (mut accepted, mut rejected, mut found) = (0, 0, 0);
    for ((case, (_, said)), outcome) in cases.iter().zip(&builds).zip(guest.run(&jobs)?) {
        let complaint = |program: &String| said.lines().find(|line| line.contains(&format!("in program '{program}'")));
        let false_alarm = outcome.accepted.keys().find_map(complaint);
        tally.record(&case.source.name, false_alarm.map_or(Ok(()), |line| Err(anyhow!("it loads, but: {line}"))));
        accepted += outcome.accepted.len();
        for program in outcome
            .rejected
            .keys()
            .filter(|program| case.source.is_plain_c() && modelled.is_match(outcome.reason(program)))
        {
            rejected += 1;
            found += usize::from(complaint(program).is_some());
        }
    }
    println!(
        "{accepted} programs load. Of {rejected} in C that fail for a null pointer, a bound, the stack or a loop, {found} are reported."
    );
    Ok([accepted, rejected, found])
}
