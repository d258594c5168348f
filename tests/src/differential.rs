//! Compares what a [random program](crate::random) computes, before and after Tinsmith has been at it.

use crate::interpreter::Interpreter;
use crate::machine::{Core, Machine};
use crate::random::{Features, RESULTS, program};
use crate::{compile, tinsmith};

/// The contents of each of the [`RESULTS`].
pub type Results = Vec<Vec<u8>>;

/// What the interpreter makes of `text`.
pub fn interpret(text: &str) -> Result<Results, String> {
    let module = tinsmith::read("<program>", text).map_err(|error| error.to_string())?;
    let mut interpreter = Interpreter::new(&module)?;
    interpreter.call("main", &[])?;
    RESULTS.iter().map(|name| interpreter.variable(name)).collect()
}

fn compare(expected: &Results, actual: &Results) -> Result<(), String> {
    for ((name, expected), actual) in RESULTS.iter().zip(expected).zip(actual) {
        let words = |bytes: &[u8]| bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect::<Vec<_>>();
        if let Some((index, (right, wrong))) =
            words(expected).into_iter().zip(words(actual)).enumerate().find(|(_, (a, b))| a != b)
        {
            return Err(format!("{name}[{index}] is {wrong:#x} but should be {right:#x}"));
        }
    }
    Ok(())
}

/// Checks the code that `command`, which is `llc` or `compile` with options, generates for `core`.
pub fn check_code(text: &str, expected: &Results, command: &str, core: Core) -> Result<(), String> {
    let mut machine = Machine::load(core, &[&compile(command, core, text)?])?;
    machine.call("main", &[])?;
    let read = |(name, contents): (&&str, &Vec<u8>)| machine.read(machine.symbol(name)?, contents.len());
    compare(expected, &RESULTS.iter().zip(expected).map(read).collect::<Result<_, _>>()?)
}

/// As [`check_code`], for a version of BPF.
fn check_bpf(text: &str, expected: &Results, command: &str, version: u8) -> Result<(), String> {
    let mut machine = crate::bpf::compile(command, version, text)?;
    machine.call("main")?;
    let read = |(name, contents): (&&str, &Vec<u8>)| machine.variable(name, contents.len());
    compare(expected, &RESULTS.iter().zip(expected).map(read).collect::<Result<_, _>>()?)
}

/// Checks the IR that `opt` leaves with these options.
pub fn check_ir(text: &str, expected: &Results, options: &str) -> Result<(), String> {
    compare(
        expected,
        &interpret(&tinsmith(&format!("opt -verify-each -verify-cfg-preserved {options}"), text).text()?)?,
    )
}

/// The first optional pass at which `check`, given an option to add to its command, starts to fail.
pub fn blame(list_command: &str, text: &str, check: impl Fn(&str) -> Result<(), String>) -> String {
    let log = tinsmith(&format!("{list_command} -opt-bisect-limit=-1"), text).stderr;
    let passes: Vec<&str> = log.lines().filter_map(|line| line.strip_prefix("BISECT: running pass ")).collect();
    let limits: Vec<usize> = (0..=passes.len()).collect();
    match limits.partition_point(|limit| check(&format!("-opt-bisect-limit={limit} -opt-bisect-verbose=false")).is_ok())
    {
        0 => "a required pass".to_owned(),
        first_bad => passes.get(first_bad - 1).map_or("no pass".to_owned(), |pass| format!("pass {pass}")),
    }
}

/// Checks one seed with `command`, and on failure says which pass is to blame. The core follows from the seed.
pub fn check_seed(seed: u64, features: Features, command: &str) -> Result<(), String> {
    let (text, core) = (program(seed, features), crate::machine::CORES[seed as usize % crate::machine::CORES.len()]);
    let expected = interpret(&text).map_err(|error| format!("seed {seed}: the program itself is at fault: {error}"))?;
    let check = |extra: &str| match command.strip_prefix("opt") {
        Some(options) => check_ir(&text, &expected, &format!("{options} {extra}")),
        None => check_code(&text, &expected, &format!("{command} {extra}"), core),
    };
    let whole =
        if command.starts_with("opt") { command.to_owned() } else { format!("{command} {}", core.flags.join(" ")) };
    check("").map_err(|error| format!("seed {seed}, {whole}: {} [{}]", error.trim_end(), blame(&whole, &text, check)))
}

/// Drops the data layout and what BPF has no room for: wide signatures of exported functions, and over-aligned memory.
fn for_bpf(text: &str) -> String {
    let line = |line: &str| match line.strip_prefix("define ") {
        Some(rest) if !rest.contains("internal") && !rest.contains("@main(") => format!("define internal {rest}\n"),
        _ => format!("{}\n", line.replace("align 32", "align 8")),
    };
    text.lines().skip(1).map(line).collect()
}

/// As [`check_seed`], for the version of BPF that follows from the seed. `None` if the program's frame does not fit.
pub fn check_bpf_seed(seed: u64, size: usize, command: &str) -> Option<Result<(), String>> {
    let features = Features { floats: false, vectors: seed.is_multiple_of(7), size, ..Features::ALL };
    let (text, version) = (for_bpf(&program(seed, features)), 1 + (seed % 4) as u8);
    match interpret(&text).and_then(|expected| check_bpf(&text, &expected, command, version)) {
        Err(error) if error.contains("the stack frame needs") || error.contains("r10 is aligned") => None,
        outcome => Some(outcome.map_err(|error| {
            format!("seed {seed}, {command}, v{version}: {}", error.lines().next().unwrap_or_default())
        })),
    }
}
