//! Compiles the bitcode that a link needs, and says how the command line changes to take the objects instead.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Instant;

use rustc_hash::FxHashMap;
use tinsmith_codegen::TargetInfo;
use tinsmith_ir::{Linkage, Module};
use tinsmith_mir::text::MirFile;
use tinsmith_opt::{LinkInput, LinkOptions};
use tinsmith_reader::{Bytes, ReadOptions};

use super::command_line::{CommandLine, Replacements};
use super::inputs::Inputs;
use super::resolution::{Resolution, Symbols, symbols_of_elf, symbols_of_module};
use super::roots::{Roots, Separation, pattern};
use super::{placement, settings};
use crate::cli::arguments::Arguments;
use crate::cli::bisect::Probe;
use crate::cli::job::Job;
use crate::cli::options::Tools;
use crate::cli::output::write_file;
use crate::cli::warnings::WarningOptions;
use crate::cli::{Afterwards, Result, Streams};

struct Generator<'a> {
    targets: &'a [&'a TargetInfo],
    line: &'a CommandLine<'a>,
    /// The options of `compile` that the command line asks for.
    options: Vec<OsString>,
    start: Instant,
}

/// The CPU and the features that most functions of `modules` have.
fn usual_subtarget<'a>(modules: impl Iterator<Item = &'a Module>) -> Option<[String; 2]> {
    let mut counts = FxHashMap::<[&str; 2], usize>::default();
    for function in modules.flat_map(|module| module.defined_functions().map(|id| module.function(id))) {
        let subtarget = ["target-cpu", "target-features"].map(|name| function.attributes.string(name).unwrap_or(""));
        *counts.entry(subtarget).or_default() += 1;
    }
    counts
        .into_iter()
        .max_by_key(|&(subtarget, count)| (count, subtarget))
        .map(|(subtarget, _)| subtarget.map(str::to_owned))
}

impl Generator<'_> {
    /// The object for `module`. Its assembly and attributes are for the subtarget of its functions, or else the `usual` one.
    fn compile(&self, module: Module, usual: &Option<[String; 2]>, streams: &mut Streams<'_>) -> Result<Bytes> {
        let [cpu, features] = usual_subtarget([&module].into_iter()).or_else(|| usual.clone()).unwrap_or_default();
        let mut words: Vec<OsString> =
            vec![format!("-mcpu={cpu}").into(), format!("-default-features={features}").into()];
        words.extend(self.options.iter().cloned().chain(["-filetype=obj".into(), "-o=-".into()]));
        let arguments = Arguments::parse(Tools::COMPILE, self.targets, &words)
            .map_err(|error| format!("an option for the bitcode is not supported: {error}"))?;
        let mut job = Job::with_files(self.targets, arguments, Vec::new(), Afterwards::GoesOn);
        let fatal = self.line.has("fatal-warnings").then_some("-Werror");
        job.warnings = WarningOptions::of(fatal.into_iter().chain(self.line.has("no-warnings").then_some("-w")));
        job.link_start = Some(self.start);
        job.probe = Probe::of(&module.name, self.line.output());
        let mut object = Vec::new();
        let captured = &mut Streams { input: &mut std::io::empty(), output: &mut object, log: streams.log.clone() };
        job.run_on(module, &MirFile::default(), captured, |_| {})?;
        Ok(object.into())
    }

    /// Links `merged` into one module that defines the `exports` and hides all else, and compiles that.
    fn compile_program(
        &self,
        merged: &mut [LinkInput],
        exports: &[String],
        streams: &mut Streams<'_>,
    ) -> Result<Bytes> {
        for LinkInput { module, .. } in &mut *merged {
            for id in exports.iter().filter_map(|name| module.find(name)).collect::<Vec<_>>() {
                module[id].linkage = match module[id].linkage {
                    Linkage::LinkOnce => Linkage::Weak,
                    Linkage::LinkOnceOdr => Linkage::WeakOdr,
                    linkage => linkage,
                };
            }
        }
        let name = self.line.output().display().to_string();
        let module =
            tinsmith_opt::link_with(&name, merged, LinkOptions { exports: Some(exports), keeps_runtime: true })?;
        self.compile(module, &None, streams)
    }
}

/// The module of each object that is bitcode, and the symbols of every object.
fn read_objects(inputs: &Inputs) -> Result<(Vec<Option<Module>>, Vec<Symbols>)> {
    let read = |(index, object): (usize, &super::inputs::Object)| -> Result<_> {
        let name = inputs.name_of(index);
        if !object.is_bitcode() {
            return Ok((None, symbols_of_elf(&object.contents).map_err(|error| format!("{name}: {error}"))?));
        }
        let module = tinsmith_reader::read(&name, object.contents.clone(), ReadOptions { discard_names: true })?;
        let symbols = symbols_of_module(&module, &object.indexed);
        Ok((Some(module), symbols))
    };
    inputs.objects.iter().enumerate().map(read).collect()
}

/// Draws from the archives what the objects, the options and the scripts need.
fn resolve<'a>(line: &CommandLine<'_>, inputs: &Inputs, symbols: &'a [Symbols]) -> Resolution<'a> {
    let mut resolution = Resolution::new(symbols, line.texts(&["wrap"]));
    line.texts(&["undefined", "require-defined"]).for_each(|name| resolution.need(name));
    inputs.objects.iter().enumerate().for_each(|(index, object)| resolution.add(index, object.is_lazy));
    let entry = line.texts(&["entry"]).last().or((!line.is_shared() && !line.is_relocatable()).then_some("_start"));
    let referenced = inputs.scripts.referenced.iter().map(String::as_str);
    entry.into_iter().chain(referenced).for_each(|name| resolution.need(name));
    for wanted in line.texts(&["undefined-glob"]).map(pattern) {
        let defined =
            symbols.iter().flatten().filter(|(name, mention)| mention.is_definition() && wanted.matches(name));
        defined.for_each(|(name, _)| resolution.need(name));
    }
    let mut provided: Vec<_> = inputs.scripts.provided.iter().collect();
    while let Some(at) = provided.iter().position(|(name, _)| resolution.is_missing(name)) {
        provided.swap_remove(at).1.iter().for_each(|name| resolution.need(name));
    }
    resolution
}

fn exports_of(merged: &[LinkInput], roots: &Roots) -> Vec<String> {
    let modules = merged.iter().map(|input| &input.module);
    let kept = modules.flat_map(|module| module.globals().filter(|&(id, _)| roots.has(module, id)));
    kept.map(|(_, global)| global.name.clone()).collect()
}

/// Leaves the objects in `scratch`.
pub fn compile(
    targets: &[&TargetInfo],
    line: &CommandLine<'_>,
    inputs: &Inputs,
    scratch: &Path,
    streams: &mut Streams<'_>,
) -> Result<Replacements> {
    let generator =
        Generator { targets, line, options: settings::options(line, &inputs.scripts)?, start: Instant::now() };
    let log = streams.log.clone();
    let explain =
        |text: std::fmt::Arguments<'_>| line.has("verbose").then(|| log.line(format_args!("tinsmith: {text}")));
    let (mut modules, symbols) = read_objects(inputs)?;
    let (mut resolution, mut roots) = (resolve(line, inputs, &symbols), Roots::new(line, inputs)?);
    modules.iter().zip(&symbols).filter(|(module, _)| module.is_none()).for_each(|(_, symbols)| roots.add(symbols));
    if let Some(doubt) = &inputs.doubt {
        explain(format_args!("every symbol is kept, since {doubt} could not be read"));
    }

    let program_path = scratch.join("program.lto.o");
    let linked: Vec<usize> = (0..modules.len()).filter(|&object| resolution.is_linked[object]).collect();
    let mut separation =
        Separation::new(line, inputs, linked.iter().flat_map(|&object| &modules[object]), &program_path);
    let mut joining = Vec::new();
    for &object in &linked {
        match separation.next(object, &symbols[object], modules[object].as_ref())? {
            Some(reason) => drop(explain(format_args!("{} is compiled apart: {reason}", inputs.name_of(object)))),
            None => joining.push(object),
        }
    }
    let usual = usual_subtarget(linked.iter().flat_map(|&object| &modules[object]));
    let take = |object: usize| Some(LinkInput { module: modules[object].take()?, is_library: false });
    let mut merged: Vec<LinkInput> = joining.into_iter().filter_map(take).collect();

    // Code that is generated may call the run-time library, whose members may be bitcode and may call the program.
    let (mut apart, mut program) = (BTreeMap::<usize, Bytes>::new(), None::<(Vec<String>, Bytes)>);
    loop {
        let waiting = (0..modules.len()).filter(|&object| resolution.is_linked[object] && modules[object].is_some());
        let waiting: Vec<usize> = waiting.collect();
        for (&object, module) in waiting.iter().filter_map(|object| Some((object, modules[*object].take()?))) {
            let code = generator.compile(module, &usual, streams)?;
            let symbols = symbols_of_elf(&code)?;
            resolution.add_symbols(&symbols);
            roots.add(&symbols);
            apart.insert(object, code);
        }
        if !waiting.is_empty() {
            continue;
        }
        let mut exports = exports_of(&merged, &roots);
        // Nobody has said where the program starts.
        if exports.is_empty() && apart.is_empty() && linked.iter().all(|&object| inputs.objects[object].is_bitcode()) {
            roots.keeps_all = true;
            exports = exports_of(&merged, &roots);
        }
        if merged.is_empty() || program.as_ref().is_some_and(|(earlier, _)| *earlier == exports) {
            break;
        }
        let code = generator.compile_program(&mut merged, &exports, streams)?;
        resolution.add_symbols(&symbols_of_elf(&code)?);
        program = Some((exports, code));
    }

    if settings::saves_temporaries(line) {
        let numbered = apart.values().zip(1..).map(|(code, number)| (format!("lto.{number}.o"), code));
        for (extension, code) in program.iter().map(|(_, code)| ("lto.o".to_owned(), code)).chain(numbered) {
            write_file(&line.output().with_added_extension(extension), code)?;
        }
    }
    let program: Option<PathBuf> =
        program.map(|(_, code)| std::fs::write(&program_path, code).map(|()| program_path)).transpose()?;
    placement::replacements(inputs, &resolution.is_linked, program, &apart, scratch)
}
