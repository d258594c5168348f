//! What Tinsmith's tests share: an emulated Cortex-M, interpreters for BPF and for the IR, and random programs.

pub mod bpf;
pub mod differential;
pub mod interpreter;
pub mod machine;
pub mod random;

use std::ffi::OsString;
use std::sync::{Arc, Mutex};

use tinsmith::cli::{self, Streams};
use tinsmith::pass::instrument::Log;

/// What a command did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub success: bool,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Output {
    /// The standard output, or the standard error if the command failed.
    pub fn bytes(self) -> Result<Vec<u8>, String> {
        if self.success { Ok(self.stdout) } else { Err(self.stderr) }
    }

    /// As [`bytes`](Self::bytes), for text.
    pub fn text(self) -> Result<String, String> {
        String::from_utf8(self.bytes()?).map_err(|error| error.to_string())
    }
}

/// Runs the `tinsmith` command inside this process. `arguments` are split at white space.
pub fn tinsmith(arguments: &str, input: impl AsRef<[u8]>) -> Output {
    with_targets(tinsmith::TARGETS, arguments, input)
}

/// As [`tinsmith`](fn@tinsmith), for a command that has other `targets`.
pub fn with_targets(targets: &[&tinsmith::TargetInfo], arguments: &str, input: impl AsRef<[u8]>) -> Output {
    let words: Vec<OsString> = arguments.split_whitespace().map(OsString::from).collect();
    let (mut stdout, stderr) = (Vec::new(), Arc::new(Mutex::new(Vec::new())));
    let streams = Streams { input: &mut input.as_ref(), output: &mut stdout, log: Log::shared(stderr.clone()) };
    let success = cli::run(targets, &words, streams);
    let stderr = String::from_utf8_lossy(&stderr.lock().expect("no test panics while logging")).into_owned();
    Output { success, stdout, stderr }
}

/// Compiles `text` for `core` with every check on. `command` is `llc` or `compile`, with options.
pub fn compile(command: &str, core: machine::Core, text: &str) -> Result<Vec<u8>, String> {
    tinsmith(&format!("{command} {} -filetype=obj -verify-machineinstrs -verify-each", core.flags.join(" ")), text)
        .bytes()
}

/// Compiles `text` and runs its `main`, which must return 0.
pub fn run_main(command: &str, core: machine::Core, text: &str) -> Result<(), String> {
    match machine::Machine::load(core, &[&compile(command, core, text)?])?.call("main", &[])? {
        0 => Ok(()),
        status => Err(format!("main returned {}", status.cast_signed())),
    }
}
