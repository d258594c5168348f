//! `llc`, `opt` and `compile` for x86-64.

fn main() -> std::process::ExitCode {
    tinsmith::cli::main(&[&tinsmith_x86_64::TARGET])
}
