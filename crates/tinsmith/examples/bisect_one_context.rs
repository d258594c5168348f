//! Compiles on two threads with one compiler. One thread's context skips every optional pass after the third.

use std::sync::Arc;

use tinsmith::pass::BisectGate;
use tinsmith::{Compiler, Context, Diagnostic, FileType, Options, TargetMachine, Triple};

const MODULE: &str = "
    define i32 @clamp(ptr %p, i32 %x) {
        %is_negative = icmp slt i32 %x, 0
        br i1 %is_negative, label %negative, label %done
    negative:
        store i32 %x, ptr %p
        br label %done
    done:
        ret i32 %x
    }
";

fn main() -> Result<(), Diagnostic> {
    let machine = TargetMachine::new(tinsmith::TARGETS, Triple::new("thumbv7m-none-eabi"), Options::default())?;
    let compiler = Compiler::new(machine);
    let compile = |context| compiler.compile(&mut tinsmith::read("clamp.ll", MODULE)?, FileType::Assembly, &context);

    let (gate, mut bisecting) = (Arc::new(BisectGate::with_limit(Some(3))), Context::new());
    bisecting.set_gate(gate.clone());
    let (limited, whole) = std::thread::scope(|scope| {
        let other = scope.spawn(|| compile(bisecting));
        let whole = compile(Context::new());
        (other.join().expect("the library does not panic"), whole)
    });
    let whole = whole?;
    assert_eq!(whole, compile(Context::new())?);
    assert_ne!(whole, limited?);
    println!("the gate was asked about {} passes, all on its own thread", gate.count());
    Ok(())
}

#[test]
fn runs() -> Result<(), Diagnostic> {
    main()
}
