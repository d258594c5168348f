//! The reader, the verifier and the printer of machine IR.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    tinsmith_fuzz::run("llc -x mir -run-pass=none", input);
});
