//! The bitcode reader, and code generation from what it accepts.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if tinsmith::reader::is_bitcode(input) {
        tinsmith_fuzz::run("opt -disable-output", input);
        tinsmith_fuzz::run("llc -filetype=obj", input);
    }
});
