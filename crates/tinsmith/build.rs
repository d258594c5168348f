//! Links the command at a fixed address on Linux, and with its own copy of the unwinder.
//!
//! Its instruction tables hold thousands of pointers. Relocating them takes a third of the time of a small compilation,
//! and loading one more shared library a tenth.

fn main() {
    let is = |setting: &str, value: &str| std::env::var(setting).is_ok_and(|actual| actual == value);
    let is_static = std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-arg-bins=-Wl,--whole-archive,-lgcc_eh,--no-whole-archive");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
