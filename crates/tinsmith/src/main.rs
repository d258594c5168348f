//! The `tinsmith` command.

#[cfg(target_os = "linux")]
mod heap;

#[cfg(target_os = "linux")]
#[global_allocator]
static HEAP: heap::Heap = heap::Heap::new();

fn main() -> std::process::ExitCode {
    tinsmith::cli::main(tinsmith::TARGETS)
}
