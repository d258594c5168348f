//! Compiles a module: its functions in parallel, and then everything in source order into one object.
//!
//! A worker sees only the frozen module and the symbols declared beforehand. It reads its own body, runs the pipeline,
//! and hands back a fragment; the IR and machine IR are freed there. Only the functions that a module-wide pass wants
//! wait for others. Whatever gets a number is numbered in such a pass or in the serial merge, so
//! the output is the same at any thread count.

mod anchors;
pub(crate) mod clusters;
mod constants;
mod emission;
mod functions;
mod globals;
mod notes;
mod schedule;
mod sections;
mod symbols;

use tinsmith_ir::{Diagnostic, Module};
use tinsmith_mc::Object;
use tinsmith_mir::text::MirFile;
use tinsmith_pass::{Pipeline, Run, Unit};

pub(crate) use self::anchors::{Anchors, SectionAnchors};
use self::emission::{Finished, Kind, Output};
use self::functions::FunctionCompiler;
use self::globals::ObjectBuilder;
use self::schedule::{Addition, Scheduler};
pub use self::symbols::{Symbols, symbol_name};
use crate::module_analysis::ModuleAnalyses;
use crate::{Machine, MachineUnit, SizeReport, TargetMachine, call_signatures, dwarf};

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

impl TargetMachine {
    /// Runs `pipeline` on every function of `module`, whose data layout must be [`Self::data_layout`].
    pub fn compile(
        &self,
        module: &Module,
        pipeline: &Pipeline<Machine>,
        file_type: FileType,
        run: &Run,
    ) -> Result<Vec<u8>, Diagnostic> {
        tinsmith_ir::catch_panic("compiling", || {
            self.resume(module, &MirFile::default(), pipeline, file_type, None, run)
        })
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
        if let Some(adapted) = self.adapted_to(module)? {
            return adapted.resume(module, input, pipeline, file_type, sizes, run);
        }
        crate::requests::check_module(self, module, run)?;
        let analyses = &ModuleAnalyses::default();
        let compiler =
            FunctionCompiler { machine: self, module, input, definitions: None, analyses, advice: None, run };
        self.generate(compiler, pipeline, file_type, sizes)
    }

    /// Compiles the module, and does so again if the target has advice after the first time.
    fn generate(
        &self,
        base: FunctionCompiler<'_>,
        pipeline: &Pipeline<Machine>,
        file_type: FileType,
        mut sizes: Option<&mut SizeReport>,
    ) -> Result<Vec<u8>, Diagnostic> {
        let FunctionCompiler { module, run, .. } = base;
        let (assembly, definitions) = crate::inline_asm::assemble_module(self, module, run)?.unzip();
        let compiler = FunctionCompiler { definitions: definitions.as_ref(), ..base };
        if file_type == FileType::MachineIr {
            return print(&compiler, pipeline).map(String::into_bytes);
        }

        let clusters = base.analyses.get::<SectionAnchors>(self, module);
        let mut builder = ObjectBuilder::new(self, module, &clusters.clusters, Object::new(self.target().format()))?;
        assembly.map_or(Ok(()), |code| builder.add_assembly(code))?;
        let has_listing = file_type == FileType::Assembly;
        let output = Output { symbols: &builder.symbols(), has_listing, is_measured: sizes.is_some() };
        let (mut described, mut measured, mut signatures) = (Vec::new(), Vec::new(), Vec::new());
        let mut finished = emission::compile(&compiler, pipeline, output)?.into_iter().peekable();
        while let Some(Finished { kind, code, debug, size, signature, original }) = finished.next() {
            match (kind, original) {
                (Kind::Function(id), None) => builder.add_function(id, code)?,
                (Kind::Function(id), Some(original)) => builder.add_duplicate(id, original)?,
                (Kind::Outlined { number, position, entries }, _) => {
                    let next_align = finished.peek().map_or(1, |next| next.code.emitted.code.align);
                    builder.add_outlined(number, position, code, &entries, next_align)?
                }
            }
            described.extend(debug.filter(|_| original.is_none()).map(|debug| *debug));
            measured.extend(size);
            signatures.extend(signature);
        }
        if let Some(sizes) = &mut sizes {
            **sizes = SizeReport::new(module, measured);
        }
        builder.add_data()?;
        let takes_advice = base.advice.is_none() && self.options().opt_level > 0;
        if let Some(advice) = builder.check(run, sizes.as_deref_mut(), takes_advice)?.filter(|_| takes_advice) {
            drop((builder, described));
            return self.generate(FunctionCompiler { advice: Some(&advice), ..base }, pipeline, file_type, sizes);
        }
        let mut object = builder.finish()?;
        call_signatures::add(&mut object, &signatures).map_err(|error| Diagnostic::new(error.to_string(), None))?;
        dwarf::describe(&mut object, module, self.target(), described, file_type == FileType::Assembly)?;
        match file_type {
            FileType::Assembly => Ok(object.to_string().into_bytes()),
            _ => object.into_elf().map_err(|error| Diagnostic::new(error.to_string(), None)),
        }
    }
}

/// The machine IR of each function after `pipeline`, in source order.
fn print(compiler: &FunctionCompiler<'_>, pipeline: &Pipeline<Machine>) -> Result<String, Diagnostic> {
    let finish = |unit: &MachineUnit<'_>, _: Option<&Addition>| {
        Ok((unit.number, if unit.is_selected() { unit.print() } else { String::new() }))
    };
    let mut texts = Scheduler::new(compiler, pipeline, false, &finish).run()?.finished;
    texts.sort_unstable();
    Ok(texts.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join("\n"))
}
