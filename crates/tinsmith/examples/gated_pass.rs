//! Adds a machine pass that runs only on functions whose own subtarget has the DSP instructions.

use std::error::Error;
use std::sync::mpsc;

use tinsmith::codegen::MachineUnit;
use tinsmith::pass::{FnPass, Pipeline, Predicate, Preserved};
use tinsmith::{Compiler, Context, FileType, Options, TargetMachine, Triple, arm};

const MODULE: &str = r#"
    define void @plain() "target-cpu"="cortex-m3" { ret void }
    define void @filter() "target-cpu"="cortex-m4" { ret void }
"#;

fn main() -> Result<(), Box<dyn Error>> {
    let (sender, seen) = mpsc::channel();
    let count = FnPass::optional("count-instructions", move |unit: &mut MachineUnit<'_>, _| {
        sender.send((unit.module[unit.id].name.clone(), unit.function.insts().count())).ok();
        Ok(Preserved::ALL)
    });
    let has_dsp = Predicate::on_subtarget("has-dsp", |cpu: &arm::Subtarget| cpu.features.contains(arm::Features::DSP));
    let mut passes = Pipeline::new();
    passes.add_if(has_dsp, count);

    let machine = TargetMachine::new(tinsmith::TARGETS, Triple::new("thumbv7m-none-eabi"), Options::default())?;
    let mut compiler = Compiler::new(machine);
    compiler.code_generator.insert_at("pre-emit", passes)?;
    compiler.compile(&mut tinsmith::read("mixed.ll", MODULE)?, FileType::Object, &Context::new())?;

    let seen: Vec<_> = seen.try_iter().collect();
    assert_eq!(seen, [("filter".to_owned(), 1)]);
    println!("{seen:?}");
    Ok(())
}

#[test]
fn runs() -> Result<(), Box<dyn Error>> {
    main()
}
