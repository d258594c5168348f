//! Builds the pipelines once and compiles many modules with them, as a JIT or a build server would.

use tinsmith::{Compiler, Context, Diagnostic, FileType, OptLevel, Options, TargetMachine, Triple};

fn main() -> Result<(), Diagnostic> {
    let machine = TargetMachine::new(tinsmith::TARGETS, Triple::new("thumbv7m-none-eabi"), Options::default())?;
    let (compiler, context) = (Compiler::new(machine).with_optimizer(OptLevel::Oz), Context::new());
    for factor in [1, 2, 10, 1000, 123_456_789] {
        let text = format!("define i32 @scale(i32 %x) {{\n  %y = mul i32 %x, {factor}\n  ret i32 %y\n}}");
        let (object, sizes) =
            compiler.compile_with_sizes(&mut tinsmith::read("scale.ll", text)?, FileType::Object, &context)?;
        assert!(object.starts_with(b"\x7fELF") && sizes.0[0].stack == 0);
        println!("x * {factor}: {} bytes of code", sizes.0[0].code);
    }
    Ok(())
}

#[test]
fn runs() -> Result<(), Diagnostic> {
    main()
}
