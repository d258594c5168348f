//! The assemblers, through module assembly and an inline statement.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let escaped: String = input.iter().map(|byte| format!("\\{byte:02X}")).collect();
    let command = format!("llc -filetype=obj {}", tinsmith_fuzz::target_for(input));
    let statement = format!(r#"%r = call i32 asm sideeffect "{escaped}", "=r,r,i"(i64 %x, i32 4)"#);
    tinsmith_fuzz::run(&command, format!("module asm \"{escaped}\"").as_bytes());
    tinsmith_fuzz::run(&command, format!("define i32 @f(i64 %x) {{ {statement} ret i32 %r }}").as_bytes());
});
