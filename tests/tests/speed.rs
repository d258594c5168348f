//! The passes that make code fast, on random instances of the [templates](tinsmith_tests::template) in `speed`.
//!
//! Each defines `i32 @f(i32 %a, i32 %b, i32 %c)`, and may use the 256 words of `@heap`. Wherever an instance is defined, it must
//! leave the same result and heap after its passes, after `-O3`, and as code on an emulated core. Comment lines say more:
//!
//! | Line | Meaning |
//! |---|---|
//! | `; passes: irce` | What to run alone. Without this line, `llc` compiles the instance rather than `compile` |
//! | `; reaches: a \| b` | Each text must turn up in the statistics, the IR or the assembly of some instance, and not be in its input |
//! | `; removes: a \| b` | The passes must take each text out of some instance |
//! | `; cores: m4f m7` | Where the code runs, in turn, instead of on each core |
//!
//! `SEEDS=2000` tries more instances.

use fastrand::Rng;
use rayon::prelude::*;
use tinsmith_tests::interpreter::{Datum, Interpreter};
use tinsmith_tests::machine::{CORES, Core, M7, Machine};
use tinsmith_tests::{compile, template, tinsmith};

const HEAP_WORDS: usize = 256;
/// A run that takes more instructions than this is left out.
const FUEL: u64 = 3000;
const RUNS: usize = 10;
const TARGET: &str = "-mtriple=thumbv7em-none-eabihf -mcpu=cortex-m4";
const LAYOUT: &str = "target datalayout = \"e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64\"";

type Outcome = (u32, Vec<u8>);

/// Mostly small numbers and the edges of ranges.
fn word(rng: &mut Rng) -> u32 {
    match rng.u8(..8) {
        0..=3 => rng.u32(..20),
        4 => rng.u32(..4).wrapping_neg(),
        5 => (1u32 << [7, 8, 15, 16, 30, 31][rng.usize(..6)]).wrapping_sub(rng.u32(..2)),
        _ => rng.u32(..),
    }
}

/// What each of `runs` gives, or why it gives nothing.
fn interpret(text: &str, runs: &[[u32; 3]], fuel: u64) -> Vec<Result<Outcome, String>> {
    let module = tinsmith::read("<instance>", text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let run = |arguments: &[u32; 3]| {
        let mut interpreter = Interpreter::new(&module)?.with_fuel(fuel);
        match interpreter.call("f", &arguments.map(|it| Datum::Bits(it.into())))? {
            Datum::Bits(result) => Ok((result as u32, interpreter.variable("heap")?)),
            other => Err(format!("it returns {other:?}")),
        }
    };
    runs.iter().map(run).collect()
}

fn setting<'a>(template: &'a str, name: &str) -> Option<&'a str> {
    template.lines().find_map(|line| line.strip_prefix("; ")?.strip_prefix(name)?.strip_prefix(": "))
}

/// Checks one instance that is defined for some run, and returns it, the IR after its passes, and all else that was written.
fn check_instance(template: &str, seed: u64, core: Core) -> Option<[String; 3]> {
    let mut rng = Rng::with_seed(seed);
    let heap: Vec<String> = (0..HEAP_WORDS).map(|_| format!("i32 {}", word(&mut rng))).collect();
    let code: Vec<&str> = template.lines().filter(|line| !line.starts_with(';')).collect();
    let instance = template::sample(&code.join("\n"), &mut rng);
    let text = format!("{LAYOUT}\n{instance}\n@heap = global [{HEAP_WORDS} x i32] [{}]", heap.join(", "));
    let tried: Vec<[u32; 3]> = (0..RUNS).map(|_| [(); 3].map(|()| word(&mut rng))).collect();
    let (runs, expected): (Vec<_>, Vec<_>) = tried
        .iter()
        .zip(interpret(&text, &tried, FUEL))
        .filter_map(|(&run, outcome)| Some((run, outcome.ok()?)))
        .unzip();
    runs.first()?;
    let compare = |what: &str, found: Vec<Result<Outcome, String>>| {
        for ((run, expected), found) in runs.iter().zip(&expected).zip(found) {
            let (right, wrong) = (expected.0, found.as_ref().map(|it| it.0));
            assert!(found.as_ref() == Ok(expected), "seed {seed}, {what}, {run:?}: {wrong:?} for {right}\n{instance}");
        }
    };
    let succeed = |command: &str| {
        let output = tinsmith(command, &text);
        let log = output.stderr.clone();
        (output.text().unwrap_or_else(|error| panic!("seed {seed}, {command}: {error}\n{instance}")), log)
    };
    let optimise = |options: &str| {
        let (optimised, log) = succeed(&format!("opt {TARGET} -verify-each -verify-cfg-preserved -stats {options}"));
        compare(options, interpret(&optimised, &runs, 10 * FUEL));
        (optimised, log)
    };
    let passes = setting(template, "passes");
    let (optimised, log) = passes.map(|passes| optimise(&format!("-passes={passes}"))).unwrap_or_default();
    optimise("-O3");

    let command = if passes.is_some() { "compile -O2" } else { "llc -O2" };
    let object =
        compile(command, core, &text).unwrap_or_else(|error| panic!("seed {seed}, {}: {error}\n{instance}", core.name));
    let mut machine = Machine::load(core, &[&object]).unwrap();
    let start = machine.symbol("heap").unwrap();
    let fresh = machine.read(start, 4 * HEAP_WORDS).unwrap();
    let run = |arguments: &[u32; 3]| {
        machine.write(start, &fresh)?;
        Ok((machine.call("f", arguments)?, machine.read(start, fresh.len())?))
    };
    compare(core.name, runs.iter().map(run).collect());
    let (assembly, statistics) = succeed(&format!("{command} {} -filetype=asm -stats", core.flags.join(" ")));
    Some([instance, optimised, [log, assembly, statistics].concat()])
}

fn check(template: &str) {
    let is_listed =
        |core: &Core| setting(template, "cores").is_none_or(|list| list.split(' ').any(|it| it == core.name));
    let cores: Vec<Core> = CORES.into_iter().chain([M7]).filter(is_listed).collect();
    let seeds = std::env::var("SEEDS").map_or(150, |count| count.parse().unwrap());
    let instance = |seed: usize| check_instance(template, seed as u64, cores[seed % cores.len()]);
    let results: Vec<[String; 3]> = (0..seeds).into_par_iter().filter_map(instance).collect();
    let texts = |name| setting(template, name).into_iter().flat_map(|list| list.split(" | "));
    let mut missed: Vec<&str> = texts("reaches")
        .filter(|text| {
            !results.iter().any(|[input, ir, rest]| (ir.contains(text) && !input.contains(text)) || rest.contains(text))
        })
        .collect();
    missed.extend(
        texts("removes")
            .filter(|text| !results.iter().any(|[input, ir, _]| input.contains(text) && !ir.contains(text))),
    );
    assert!(
        missed.is_empty() && results.len() * 2 > seeds,
        "{} instances ran, and none showed {missed:?}",
        results.len()
    );
}

macro_rules! templates {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check(include_str!(concat!("../speed/", stringify!($name), ".ll")));
        }
    )*};
}

templates! {
    bit_loops checksums constraints conversions exit_values fast_math float_tests limits long_products narrow_counters
    null_tests partial_redundancy products promotion range_checks saturation scheduling signs_and_bytes specialisation
    state_machines unrolling
}
