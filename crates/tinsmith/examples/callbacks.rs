//! Registers passes at the start of the default pipelines, and after each of their `instcombine`s.

use std::error::Error;

use tinsmith::ir::Linkage;
use tinsmith::pass::ir::{FunctionUnit, ModuleUnit};
use tinsmith::pass::{FnPass, Preserved};
use tinsmith::{Context, OptLevel};

const MODULE: &str = "
    define i32 @helper() { ret i32 21 }
    define i32 @main() {
        %half = call i32 @helper()
        %whole = add i32 %half, %half
        ret i32 %whole
    }
";

fn main() -> Result<(), Box<dyn Error>> {
    let mut builder = tinsmith::pipeline_builder(None);
    builder.pipeline_start.register(|passes, level| {
        let hide = FnPass::optional("keep-only-main", |unit: &mut ModuleUnit<'_>, _| {
            let others: Vec<_> = unit.module.defined_functions().filter(|&id| unit.module[id].name != "main").collect();
            others.into_iter().for_each(|id| unit.module[id].linkage = Linkage::Internal);
            Ok(Preserved::NONE)
        });
        if level != OptLevel::O0 {
            passes.add(hide);
        }
    });
    builder.peephole.register(|passes, _| {
        passes.add(FnPass::optional("count-instructions", |unit: &mut FunctionUnit<'_>, run| {
            run.count("count-instructions", "instructions seen", unit.body.all_insts().count());
            Ok(Preserved::ALL)
        }));
    });

    let mut module = tinsmith::read("answer.ll", MODULE)?;
    tinsmith::optimize(&mut module, &builder.parse("default<O2>")?, None, &Context::new())?;
    let text = tinsmith::ir::print::module(&module)?;
    assert!(text.contains("ret i32 42") && !text.contains("@helper"));
    print!("{text}");
    Ok(())
}

#[test]
fn runs() -> Result<(), Box<dyn Error>> {
    main()
}
