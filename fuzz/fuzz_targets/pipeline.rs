//! The parser of pass pipelines: what it accepts must print as text that means the same.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let builder = tinsmith::pipeline_builder(None);
    if let Ok(printed) = builder.parse(text).map(|pipeline| pipeline.to_string()) {
        assert_eq!(builder.parse(&printed).map(|pipeline| pipeline.to_string()).ok(), Some(printed));
    }
});
