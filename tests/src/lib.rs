//! What Tinsmith's tests share: emulated ARM cores, interpreters for BPF and for the IR, and random programs.

pub mod bpf;
pub mod differential;
pub mod interpreter;
pub mod machine;
pub mod random;
pub mod template;
pub mod trial;

pub use tinsmith_filetest::Output;

/// Runs the `tinsmith` command inside this process. `arguments` are split at white space.
pub fn tinsmith(arguments: &str, input: impl AsRef<[u8]>) -> Output {
    tinsmith_filetest::run_command(tinsmith::TARGETS, arguments, input)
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
