//! Times the library on one small function, from text in memory to the bytes of an object. Run it with `--release`.

use std::time::Instant;

use tinsmith::{Compiler, Context, Diagnostic, FileType, Options, TargetMachine, Triple};

const TEXT: &str = "
define i32 @sum(ptr %values, i32 %count) {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %before = phi i32 [ 0, %entry ], [ %total, %loop ]
  %address = getelementptr inbounds i32, ptr %values, i32 %index
  %value = load i32, ptr %address
  %total = add i32 %before, %value
  %next = add nuw i32 %index, 1
  %is_done = icmp eq i32 %next, %count
  br i1 %is_done, label %exit, label %loop
exit:
  ret i32 %total
}";

fn measure(runs: u32) -> Result<(), Diagnostic> {
    let start = Instant::now();
    let machine = TargetMachine::new(tinsmith::TARGETS, Triple::new("thumbv7m-none-eabi"), Options::default())?;
    let (compiler, context) = (Compiler::new(machine), Context::new());
    let compile = || compiler.compile(&mut tinsmith::read("sum.ll", TEXT)?, FileType::Object, &context).map(drop);
    compile()?;
    println!("the first module, with setting up: {:.0?}", start.elapsed());

    let start = Instant::now();
    (0..runs).try_for_each(|_| compile())?;
    println!("each further one: {:.0?}", start.elapsed() / runs);
    Ok(())
}

fn main() -> Result<(), Diagnostic> {
    measure(10_000)
}

#[test]
fn runs() -> Result<(), Diagnostic> {
    measure(1)
}
