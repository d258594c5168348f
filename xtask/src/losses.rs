//! Lists the functions whose code is largest beside LLVM's, and shows one of them side by side.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use object::{Object, ObjectSymbol, SymbolKind};

use crate::Settings;
use crate::disassembly::{self, side_by_side};
use crate::shell::scratch;
use crate::sources::programs;
use crate::toolchain::{Toolchain, emit_ir, gcc_object};

fn function_sizes(object: &Path) -> Result<HashMap<String, i64>> {
    let bytes = std::fs::read(object)?;
    let file = object::File::parse(&*bytes)?;
    let functions = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
    functions.map(|symbol| Ok((symbol.name()?.to_owned(), symbol.size() as i64))).collect()
}

fn disassemble(object: &Path, function: &str) -> Result<Vec<String>> {
    let instructions = disassembly::of(object, &[format!("--disassemble-symbols={function}")])?;
    Ok(instructions.iter().map(|instruction| format!("{:x}: {}", instruction.address, instruction.text)).collect())
}

pub fn run(count: usize, shown: Option<&str>, settings: &Settings) -> Result<()> {
    let (tinsmith, work, config) = (settings.tinsmith()?, scratch()?, settings.config[0]);
    let (ours, mut rows) = (work.path().join("ours.o"), Vec::new());
    for unit in programs(|name| settings.wants(name))?.into_iter().flat_map(|case| case.units) {
        let ir = emit_ir(&unit, config, &settings.ir_opt[0], settings)?;
        let theirs = Toolchain::llvm_object(config, &ir, settings)?;
        Toolchain::Tinsmith(&tinsmith).compile(config, &ir, &ours, settings)?;
        let (llvm, gcc) = (function_sizes(&theirs)?, function_sizes(&gcc_object(&unit, config, "-Os")?)?);
        for (name, size) in function_sizes(&ours)? {
            if shown == Some(&name) {
                print!("{}", side_by_side(&[disassemble(&ours, &name)?, disassemble(&theirs, &name)?]));
            }
            rows.extend(llvm.get(&name).map(|&llvm| (llvm - size, size, llvm, gcc.get(&name).copied(), name)));
        }
    }
    rows.sort();
    println!("{:>8} {:>8} {:>8}  function", "tinsmith", "llc", "gcc -Os");
    for (_, size, llvm, gcc, name) in rows.into_iter().take(count) {
        println!("{size:>8} {llvm:>8} {:>8}  {name}", gcc.map_or("-".to_owned(), |gcc| gcc.to_string()));
    }
    Ok(())
}
