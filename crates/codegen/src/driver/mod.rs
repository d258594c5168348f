//! Compiles a module: its functions in parallel, and then everything in source order into one object.
//!
//! A worker sees only the frozen module and the symbols declared beforehand. It reads its own body, runs the pipeline,
//! and hands back a fragment; the IR and machine IR are freed there. Whatever gets a number is numbered in the serial
//! merge, so the output is the same at any thread count.

mod anchors;
mod constants;
mod globals;
mod outlining;
mod sections;
mod symbols;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tinsmith_ir::{Diagnostic, GlobalId, Module};
use tinsmith_mc::Object;
use tinsmith_mir::text::MirFile;
use tinsmith_mir::{Inst, MachineTarget};
use tinsmith_pass::{Pipeline, Run, Unit};

pub(crate) use self::anchors::Anchors;
use self::globals::ObjectBuilder;
use self::outlining::Waiting;
pub use self::symbols::Symbols;
pub use self::symbols::symbol_name;
use crate::dwarf::{self, FunctionDebug};
use crate::passes::OUTLINER;
use crate::size_report::Measured;
use crate::{EmittedFunction, Machine, MachineUnit, SizeReport, TargetMachine};

/// What to produce.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileType {
    /// An ELF relocatable object.
    Object,
    /// GNU assembly text.
    Assembly,
    /// The text form of each function's machine IR, wherever the pipeline ends.
    MachineIr,
}

type Job = (GlobalId, Arc<dyn MachineTarget>);

struct Finished {
    id: GlobalId,
    emitted: EmittedFunction,
    debug: Option<FunctionDebug>,
    size: Option<Measured>,
}

impl TargetMachine {
    /// Runs `pipeline` on every function of `module`, whose data layout must be [`Self::data_layout`].
    pub fn compile(
        &self,
        module: &Module,
        pipeline: &Pipeline<Machine>,
        file_type: FileType,
        run: &Run,
    ) -> Result<Vec<u8>, Diagnostic> {
        self.resume(module, &MirFile::default(), pipeline, file_type, None, run)
    }

    /// Like [`Self::compile`], but the functions that `input` has start from their machine IR there. The
    /// `sizes` are filled in if they are given.
    pub fn resume(
        &self,
        module: &Module,
        input: &MirFile<'_>,
        pipeline: &Pipeline<Machine>,
        file_type: FileType,
        sizes: Option<&mut SizeReport>,
        run: &Run,
    ) -> Result<Vec<u8>, Diagnostic> {
        let jobs = self.jobs(module)?;
        let (assembly, definitions) = crate::inline_asm::assemble_module(self, module)?.unzip();
        let anchors = anchors::find(self, module);
        let start = |(id, subtarget): Job, passes: &Pipeline<Machine>| {
            let mut unit = MachineUnit::new(self, module, id, subtarget)?;
            unit.assembly_definitions = definitions.as_ref();
            unit.anchors = Some(&anchors);
            if input.read(&mut unit.function, module, id)? {
                unit.verify()?;
            } else if self.options().verify_input {
                tinsmith_ir::verify::verify_body(module, id, &unit.body)?;
            }
            passes.run(&mut unit, run)?;
            Ok::<_, Diagnostic>(unit)
        };
        if file_type == FileType::MachineIr {
            let print = |unit: MachineUnit<'_>| if unit.is_selected() { unit.print() } else { String::new() };
            return Ok(run.map(jobs, || (), |(), job| start(job, pipeline).map(print))?.join("\n").into_bytes());
        }

        let mut builder = ObjectBuilder::new(self, module, Object::new(self.target().format()))?;
        assembly.map_or(Ok(()), |code| builder.add_assembly(code))?;
        let split = pipeline.position(OUTLINER).map_or(pipeline.len(), |outliner| outliner + 1);
        let (early, late, symbols) = (pipeline.slice(..split), pipeline.slice(split..), builder.symbols());
        let finish = |unit: MachineUnit<'_>| {
            let mut unit: MachineUnit<'_> = unit;
            unit.assembly_definitions = definitions.as_ref();
            late.run(&mut unit, run)?;
            let finished = self.emit(&unit, &symbols, file_type)?;
            Ok::<_, Diagnostic>(Finished {
                size: sizes.is_some().then(|| Measured::new(&unit, finished.emitted.code.size())),
                ..finished
            })
        };
        let advance = |(): &mut (), job| {
            let unit = start(job, &early)?;
            Ok::<_, Diagnostic>(if unit.awaits_outliner {
                Err(Box::new(Waiting::new(unit)))
            } else {
                Ok(finish(unit)?)
            })
        };
        let (mut functions, mut waiting) = (Vec::new(), Vec::new());
        for outcome in run.map(jobs, || (), advance)? {
            functions.push(outcome.map_err(|unit| waiting.push(*unit)).ok());
        }
        outlining::outline(module, &mut waiting);
        let mut resumed = run.map(waiting, || (), |(), unit| finish(unit.resume(self, module)))?.into_iter();

        let (mut described, mut measured) = (Vec::new(), Vec::new());
        for Finished { id, emitted, debug, size } in
            functions.into_iter().filter_map(|done| done.or_else(|| resumed.next()))
        {
            builder.add_function(id, emitted)?;
            described.extend(debug);
            measured.extend(size);
        }
        for (number, Finished { emitted, size, .. }) in (0..).zip(resumed) {
            builder.add_outlined(number, emitted)?;
            measured.extend(size);
        }
        if let Some(sizes) = sizes {
            *sizes = SizeReport::new(module, measured);
        }
        let mut object = builder.finish()?;
        dwarf::describe(&mut object, module, self.target(), described, file_type == FileType::Assembly)?;
        match file_type {
            FileType::Assembly => Ok(object.to_string().into_bytes()),
            _ => object.into_elf().map_err(|error| Diagnostic::new(error.to_string(), None)),
        }
    }

    fn emit(&self, unit: &MachineUnit<'_>, symbols: &Symbols<'_>, file_type: FileType) -> Result<Finished, Diagnostic> {
        if !unit.is_selected() {
            return Err(unit.error(Inst::NO_ORIGIN, "the pipeline selected no instructions"));
        } else if self.options().verify_machine_code {
            unit.verify()?;
        }
        let mut emitted = self.target().emit(unit, symbols, file_type == FileType::Assembly)?;
        symbols::define_lost_labels(unit, &mut emitted.code);
        let (offsets, is_outlined) = (std::mem::take(&mut emitted.offsets), unit.number != unit.id.as_u32());
        let debug = if is_outlined { None } else { FunctionDebug::of(unit, &offsets, &mut emitted.code)? };
        Ok(Finished { id: unit.id, emitted, debug, size: None })
    }

    /// Each function to compile, with its subtarget. Functions with the same attributes share one.
    fn jobs(&self, module: &Module) -> Result<Vec<Job>, Diagnostic> {
        let mut subtargets = FxHashMap::<_, Arc<dyn MachineTarget>>::default();
        let mut jobs = Vec::new();
        for id in module.defined_functions().filter(|&id| module[id].is_emitted()) {
            let attribute = |name| module.function(id).attributes.string(name).unwrap_or("");
            let key = (attribute("target-cpu"), attribute("target-features"), attribute("use-soft-float") == "true");
            if let Some(subtarget) = subtargets.get(&key) {
                jobs.push((id, subtarget.clone()));
                continue;
            }
            let features = [key.1, if key.2 { ",+soft-float" } else { "" }].concat();
            let subtarget = self.target().subtarget(key.0, &features).map_err(|message| {
                module.error(module[id].position, format!("in function '{}': {message}", module[id].name))
            })?;
            subtargets.insert(key, subtarget.clone());
            jobs.push((id, subtarget));
        }
        Ok(jobs)
    }
}
