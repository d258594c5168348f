//! Links the command at a fixed address on Linux.
//!
//! Its instruction tables hold thousands of pointers. Relocating them takes a third of the time of a small compilation.

fn main() {
    let is = |setting: &str, value: &str| std::env::var(setting).is_ok_and(|actual| actual == value);
    let is_static = std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
