//! Archives and ELF files with embedded bitcode, through the linker.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    tinsmith_fuzz::run("compile -O0 -export=main -emit-llvm", input);
});
