//! The `tinsmith` command, over any list of targets and any streams.

mod arguments;
mod bisect;
mod bpf_linker;
mod cc;
mod help;
mod input;
mod instrumentation;
mod job;
mod ld;
mod links;
mod options;
mod output;
mod passes;
mod programs;
mod progress;
mod sizes;
#[cfg(feature = "arm")]
mod stack;
mod support;
mod target;
mod warnings;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read, Write};
use std::process::ExitCode;

use tinsmith_codegen::TargetInfo;
use tinsmith_ir::{Diagnostic, DiagnosticKind, catch_panic};
use tinsmith_pass::PipelineError;
use tinsmith_pass::instrument::Log;

use arguments::Arguments;
use job::Job;
use options::Tools;
use programs::Exit;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// Where a command reads and writes.
pub struct Streams<'a> {
    /// Standard input.
    pub input: &'a mut dyn Read,
    /// Standard output.
    pub output: &'a mut dyn Write,
    /// Errors, warnings, traces and reports.
    pub log: Log,
}

/// Runs the command with the arguments and standard streams of this process.
///
/// A program whose file is called `llc`, `opt`, `bpf-linker`, `cc`, `c++` or `ld`, perhaps with a prefix or a version, is
/// that subcommand.
pub fn main(targets: &[&TargetInfo]) -> ExitCode {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let program = words.drain(..words.len().min(1)).next().unwrap_or_default();
    let stem = std::path::Path::new(&program).file_stem().unwrap_or_default().to_string_lossy();
    words.splice(
        ..0,
        ["bpf-linker", "llc", "opt", "cc", "c++", "ld"]
            .into_iter()
            .find(|tool| format!("-{stem}-").contains(&format!("-{tool}-")))
            .map(OsString::from),
    );
    let log = Log::new(io::stderr());
    let log = if io::stderr().is_terminal() { log.on_terminal() } else { log };
    let streams = Streams { input: &mut io::stdin(), output: &mut io::stdout(), log };
    run_then(targets, &words, streams, Afterwards::Exits)
        .map_or_else(|(_, Exit(code))| code.into(), |()| ExitCode::SUCCESS)
}

/// Runs the command whose arguments, without the program's name, are `words`. Returns whether it succeeded.
pub fn run(targets: &[&TargetInfo], words: &[OsString], streams: Streams<'_>) -> bool {
    try_run(targets, words, streams).is_ok()
}

/// As [`run`], but tells who is to blame for a failure. The message has gone to the log.
pub fn try_run(targets: &[&TargetInfo], words: &[OsString], streams: Streams<'_>) -> Result<(), DiagnosticKind> {
    run_then(targets, words, streams, Afterwards::GoesOn).map_err(|(kind, _)| kind)
}

/// What the process does when a command is done.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Afterwards {
    GoesOn,
    /// It would be a waste of time to free memory.
    Exits,
}

fn run_then(
    targets: &[&TargetInfo],
    words: &[OsString],
    mut streams: Streams<'_>,
    afterwards: Afterwards,
) -> Result<(), (DiagnosticKind, Exit)> {
    let outcome = catch_panic("running the command", || {
        Ok(dispatch(targets, words, &mut streams, afterwards).and_then(|()| Ok(streams.output.flush()?)))
    });
    outcome.unwrap_or_else(|panic| Err(panic.into())).map_err(|error| {
        report(&streams.log, &*error);
        let kind = error.downcast_ref().map_or(DiagnosticKind::Error, Diagnostic::kind);
        (kind, error.downcast_ref().copied().unwrap_or(Exit(1)))
    })
}

fn report(log: &Log, error: &(dyn std::error::Error + 'static)) {
    match error.downcast_ref::<Diagnostic>() {
        Some(diagnostic) if diagnostic.location().is_some() => log.line(format_args!("{diagnostic}")),
        Some(diagnostic) => log.line(format_args!("tinsmith: {diagnostic}")),
        None if error.is::<Exit>() => {}
        None => log.line(format_args!("tinsmith: error: {error}")),
    }
}

fn tool_named(name: &str) -> Result<Tools> {
    Tools::from_name(&name.to_uppercase()).ok_or_else(|| {
        PipelineError::unknown(
            "command",
            name,
            ["llc", "opt", "compile", "cc", "c++", "ld", "links", "stack", "bisect", "bpf-linker"],
        )
        .into()
    })
}

fn dispatch(
    targets: &[&TargetInfo],
    words: &[OsString],
    streams: &mut Streams<'_>,
    afterwards: Afterwards,
) -> Result<()> {
    let (command, rest) =
        words.split_first().ok_or(format!("no command was given\n\n{}", help::OVERVIEW.trim_end()))?;
    let tool = match &*command.to_string_lossy() {
        "help" | "--help" | "-help" | "-h" => return Ok(streams.output.write_all(help::OVERVIEW.as_bytes())?),
        "--version" | "-version" | "-V" => return Ok(streams.output.write_all(help::version(targets).as_bytes())?),
        #[cfg(feature = "arm")]
        "stack" => return stack::run(rest, streams),
        name @ ("cc" | "c++") => return cc::run(targets, name == "c++", rest, streams, afterwards),
        "ld" => return ld::run(targets, None, rest, streams),
        "links" => return links::run(rest, streams),
        "bisect" => return bisect::run(targets, rest, streams),
        "bpf-linker" => {
            return match bpf_linker::translate(rest, &streams.log)? {
                Some(words) => dispatch(targets, &[vec!["compile".into()], words].concat(), streams, afterwards),
                None => Ok(streams.output.write_all(bpf_linker::USAGE.as_bytes())?),
            };
        }
        name => tool_named(name)?,
    };
    let arguments = Arguments::parse(tool, targets, rest)?;
    if help::answer(targets, &arguments, streams)? {
        return Ok(());
    }
    Job::new(targets, arguments, streams, afterwards)?.run(streams, |_| {})
}
