//! Builds a function without any text, and prints its Thumb-2 assembly.

use tinsmith::ir::{BinaryOp, Body, Builder, IntPredicate, Type};
use tinsmith::{Compiler, Context, Diagnostic, FileType, Module, Options, TargetMachine, Triple};

fn main() -> Result<(), Diagnostic> {
    let mut module = Module::new("distance");
    let params = [Type::I32, Type::I32];
    let function = module.declare_function("distance", module.types.function(Type::I32, &params, false));

    let mut body = Body::new(&params);
    let (entry, a, b) = (body.add_block(), body.argument(0), body.argument(1));
    let mut builder = Builder::at_end(&module, &mut body, entry);
    let (up, down) = (builder.binary(BinaryOp::Sub, b, a), builder.binary(BinaryOp::Sub, a, b));
    let is_below = builder.icmp(IntPredicate::Ult, a, b);
    let distance = builder.select(is_below, up, down);
    builder.ret(Some(distance));
    module.set_body(function, body);

    let machine = TargetMachine::new(tinsmith::TARGETS, Triple::new("thumbv7m-none-eabi"), Options::default())?;
    let assembly = Compiler::new(machine).compile(&mut module, FileType::Assembly, &Context::new())?;
    let assembly = String::from_utf8_lossy(&assembly);
    assert!(assembly.contains("distance:"));
    print!("{assembly}");
    Ok(())
}

#[test]
fn runs() -> Result<(), Diagnostic> {
    main()
}
