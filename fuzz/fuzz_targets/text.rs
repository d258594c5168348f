//! The text reader, the verifier and the printer: what is accepted must read back.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Some(printed) = tinsmith_fuzz::run("opt", input) {
        assert!(tinsmith_fuzz::run("opt", &printed).is_some(), "{}", String::from_utf8_lossy(&printed));
    }
});
