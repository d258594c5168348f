//! One run of `llc`, `opt` or `compile`, from the input to the output file.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Instant;

use tinsmith_codegen::{SizeReport, TargetInfo, TargetMachine};
use tinsmith_ir::{Attr, Module, print, verify};
use tinsmith_mir::text::{MirFile, SEPARATOR};
use tinsmith_opt::LinkOptions;
use tinsmith_pass::ir::{ModuleLevel, PipelineBuilder};
use tinsmith_pass::{Context, Pipeline};
use tinsmith_reader::{Bytes, ReadOptions};

use super::arguments::{Arguments, read_text};
use super::bisect::Probe;
use super::instrumentation::Instrumentation;
use super::options::Tools;
use super::output::{remove_file, write_file};
use super::programs::Exit;
use super::warnings::WarningOptions;
use super::{Afterwards, Result, Streams, target};
use crate::compiler::{self, Compiler};

/// A command with its input read.
#[derive(Clone)]
pub struct Job<'a> {
    targets: &'a [&'a TargetInfo],
    arguments: Arguments,
    afterwards: Afterwards,
    /// The name and contents of each input.
    files: Vec<(String, Bytes)>,
    pub warnings: WarningOptions,
    /// Its part in a bisection of the whole build, if there is one.
    pub probe: Option<Probe>,
    /// When the link began that this job is a part of, if it is.
    pub link_start: Option<Instant>,
}

/// Whether the input itself is at fault, rather than something in it being unsupported.
fn is_malformed(module: &Module) -> bool {
    verify::verify_module(module).is_err()
}

impl<'a> Job<'a> {
    pub fn new(
        targets: &'a [&'a TargetInfo],
        arguments: Arguments,
        streams: &mut Streams<'_>,
        afterwards: Afterwards,
    ) -> Result<Self> {
        arguments.check_outputs(afterwards == Afterwards::Exits)?;
        let read = |path: &PathBuf| {
            let name = path.display().to_string();
            super::input::load(path).map_err(|error| format!("{name}: {error}")).map(|contents| (name, contents))
        };
        let mut files: Vec<_> = arguments.inputs.iter().map(read).collect::<Result<_, _>>()?;
        if files.is_empty() {
            let mut contents = Vec::new();
            // A pipeline depends on the module's triple, but nobody who asks for one at a terminal means to type a module.
            let is_typed = afterwards == Afterwards::Exits && std::io::stdin().is_terminal();
            if !(arguments.has("print-passes")
                || arguments.has("print-support")
                || (arguments.has("print-pipeline-passes") && is_typed))
            {
                streams.input.read_to_end(&mut contents).map_err(|error| format!("<stdin>: {error}"))?;
            }
            files.push(("<stdin>".to_owned(), contents.into()));
        }
        let probe = arguments.destination().and_then(|product| Probe::of(&files[0].0, &product));
        Ok(Job { probe, ..Job::with_files(targets, arguments, files, afterwards) })
    }

    /// A job whose input is `files`, whatever the arguments name.
    pub fn with_files(
        targets: &'a [&'a TargetInfo],
        arguments: Arguments,
        files: Vec<(String, Bytes)>,
        afterwards: Afterwards,
    ) -> Self {
        let is_link = files.len() > 1 || ["export", "export-symbols"].iter().any(|name| arguments.text(name).is_some());
        let (warnings, link_start) = (WarningOptions::default(), is_link.then(Instant::now));
        Job { targets, arguments, afterwards, files, warnings, probe: None, link_start }
    }

    /// Reads the input, and links it if there are several or if some symbols are to be hidden.
    fn module(&mut self) -> Result<Module> {
        let (arguments, options) = (&self.arguments, ReadOptions { discard_names: !self.shows_ir() });
        let listed = arguments.text("export-symbols").map(read_text).transpose()?;
        let exports = (listed.is_some() || arguments.text("export").is_some()).then(|| {
            listed
                .iter()
                .flat_map(|names| names.split_whitespace())
                .map(str::to_owned)
                .chain(arguments.list("export"))
                .collect::<Vec<_>>()
        });
        let (name, files) = (self.files[0].0.clone(), std::mem::take(&mut self.files));
        let mut inputs = Vec::new();
        for (name, contents) in files {
            inputs.extend(crate::read_link_inputs(&name, contents, options)?);
        }
        let mut module = match (inputs.pop_if(|only| !only.is_library), &exports) {
            (Some(only), None) if inputs.is_empty() => only.module,
            (None, None) if inputs.iter().all(|input| input.is_library) => {
                return Err(
                    format!("{name}: there is no module to compile; an archive needs 'compile -export='").into()
                );
            }
            (last, _) => {
                inputs.extend(last);
                let own = inputs
                    .iter()
                    .map(|input| &*input.module.triple)
                    .find(|triple| !triple.is_empty())
                    .unwrap_or_default();
                let machine =
                    TargetMachine::new(self.targets, target::triple(self.targets, arguments, own)?, Default::default());
                let keeps_runtime = machine.is_ok_and(|machine| machine.target().has_runtime_library());
                tinsmith_opt::link_with(&name, &inputs, LinkOptions { exports: exports.as_deref(), keeps_runtime })?
            }
        };
        for id in module.defined_functions().filter(|_| arguments.has("ignore-noinline")).collect::<Vec<_>>() {
            [Attr::NoInline, Attr::OptNone]
                .into_iter()
                .for_each(|attr| module.function_mut(id).attributes.remove(attr));
        }
        Ok(module)
    }

    /// Runs the command. `adjust` sees the context after the options have set it up.
    pub fn run(mut self, streams: &mut Streams<'_>, adjust: impl FnOnce(&mut Context)) -> Result<()> {
        let by_extension = || {
            self.arguments
                .inputs
                .first()
                .is_some_and(|path| path.extension().is_some_and(|extension| extension == "mir"))
        };
        let is_mir = self.arguments.text("x").map_or_else(by_extension, |language| language == "mir");
        let (name, contents) = &mut self.files[0];
        let (name, mir_text) =
            (name.clone(), if is_mir { String::from_utf8_lossy(contents).into_owned() } else { String::new() });
        let mir = MirFile::new(&name, &mir_text);
        if is_mir {
            *contents = mir.module().to_owned().into();
        }
        let module = self.module()?;
        self.run_on(module, &mir, streams, adjust)
    }

    /// Runs the command on a `module` that has been read already.
    pub fn run_on(
        &self,
        mut module: Module,
        mir: &MirFile<'_>,
        streams: &mut Streams<'_>,
        adjust: impl FnOnce(&mut Context),
    ) -> Result<()> {
        let machine = self.machine(&mut module, streams)?;
        if self.arguments.has("print-support") {
            let machine = machine.ok_or("-print-support needs a target; give one with -mtriple")?;
            return Ok(streams.output.write_all(super::support::table(self.targets, &machine).as_bytes())?);
        }
        let builder =
            (self.arguments.tool != Tools::LLC).then(|| self.arguments.builder(machine.as_ref())).transpose()?;
        let optimizer =
            builder.as_ref().map(|builder| self.arguments.optimizer(builder)).transpose()?.unwrap_or_default();
        let machine_passes = machine
            .as_ref()
            .filter(|_| self.arguments.tool != Tools::OPT)
            .map(TargetMachine::pipeline)
            .unwrap_or_default();
        if self.arguments.list_passes(builder.as_ref(), &optimizer, &machine_passes, streams)? {
            return Ok(());
        }
        let known = || {
            let registered =
                builder.iter().flat_map(PipelineBuilder::catalogue).flat_map(|(_, names)| names).map(str::to_owned);
            registered.chain(optimizer.names()).chain(machine_passes.names()).collect()
        };
        let mut instrumentation = Instrumentation::new(&self.arguments, &known, &streams.log)?;
        let (on_warning, has_fatal_warning) = self.warnings.handler(&streams.log);
        instrumentation.context.on_warning(on_warning);
        if let Some(start) = self.link_start {
            instrumentation.context.on_progress(super::progress::display(streams.log.clone(), start));
        }
        adjust(&mut instrumentation.context);
        let probed = self.probe.as_ref().map(|probe| (probe, probe.attach(&mut instrumentation.context)));

        let context = &instrumentation.context;
        let mut sizes = None;
        let output = match machine {
            Some(machine) if self.arguments.tool != Tools::OPT && !self.arguments.has("emit-llvm") => {
                let compiler =
                    Compiler { machine, optimizer, code_generator: self.arguments.chosen_passes(&machine_passes)? };
                self.checked(&mut module, "compile-twice", |module| {
                    self.generate(&compiler, module, mir, &mut sizes, context)
                })
            }
            machine => self.checked(&mut module, "run-twice", |module| {
                self.optimize(&optimizer, machine.as_ref(), module, context)
            }),
        };
        streams.log.status("");
        let output = if has_fatal_warning.load(Ordering::Relaxed) { output.and(Err(Exit(1).into())) } else { output };
        instrumentation.finish()?;
        probed.map(|(probe, recorder)| probe.finish(&recorder)).transpose()?;
        if let Some(sizes) = sizes {
            super::sizes::report(&self.arguments, &module, &sizes, streams)?;
        }
        let outcome = match (output, self.arguments.destination()) {
            (Ok(_), _) if !self.arguments.writes_code() => Ok(()),
            (Ok(output), Some(path)) => write_file(&path, &output),
            (Ok(output), None) => {
                Ok(streams.output.write_all(&output).map_err(|error| format!("<stdout>: {error}"))?)
            }
            (Err(error), destination) => {
                // As llc does, keep a build from going on with an old object.
                destination
                    .filter(|_| self.arguments.writes_code() && !is_malformed(&module))
                    .inspect(|path| remove_file(path));
                Err(error)
            }
        };
        if self.afterwards == Afterwards::Exits {
            std::mem::forget(module);
        }
        outcome
    }

    /// Whether local names may be seen, which makes them worth keeping.
    fn shows_ir(&self) -> bool {
        let options = [
            "print-before",
            "print-after",
            "print-before-all",
            "print-after-all",
            "print-changed",
            "print-on-crash",
            "dump-html",
        ];
        self.arguments.tool != Tools::LLC
            || self.arguments.writes_mir()
            || options.iter().any(|option| self.arguments.text(option).is_some())
    }

    /// `opt` works without a target, as long as the module says how large its types are.
    fn machine(&self, module: &mut Module, streams: &Streams<'_>) -> Result<Option<TargetMachine>> {
        let mut triple = target::triple(self.targets, &self.arguments, &module.triple)?;
        if self.arguments.has("print-passes") && triple.architecture.is_empty() {
            triple
                .architecture
                .extend(self.targets.first().and_then(|target| target.architectures.last()).map(|&(name, _)| name));
        }
        if self.arguments.tool != Tools::OPT {
            return target::machine(self.targets, triple, &self.arguments, &streams.log).map(Some);
        }
        module.triple = triple.to_string();
        let machine = match target::machine(self.targets, triple, &self.arguments, &streams.log) {
            Err(_) if self.arguments.text("mcpu").is_none() => return Ok(None),
            machine => machine?,
        };
        if module.types.data_layout().as_str().is_empty() {
            compiler::retarget(module, &machine)?;
        }
        Ok(Some(machine))
    }

    /// Runs `produce`, and with the switch `twice` also on a copy, to show that the pipeline keeps no state.
    fn checked(
        &self,
        module: &mut Module,
        twice: &str,
        mut produce: impl FnMut(&mut Module) -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let first = self.arguments.has(twice).then(|| produce(&mut module.clone())).transpose()?;
        let output = produce(module)?;
        if first.is_some_and(|first| first != output) {
            Err(format!("-{twice}: the second run gave different output").into())
        } else {
            Ok(output)
        }
    }

    fn generate(
        &self,
        compiler: &Compiler,
        module: &mut Module,
        mir: &MirFile<'_>,
        report: &mut Option<SizeReport>,
        context: &Context,
    ) -> Result<Vec<u8>> {
        let mut sizes = super::sizes::are_wanted(&self.arguments).then(SizeReport::default);
        let output = compiler.resume(module, mir, self.arguments.file_type(), sizes.as_mut(), context)?;
        *report = sizes;
        Ok(if self.arguments.writes_mir() {
            [format!("{}\n{SEPARATOR}\n", print::module(module)?).into_bytes(), output].concat()
        } else {
            output
        })
    }

    fn optimize(
        &self,
        passes: &Pipeline<ModuleLevel>,
        machine: Option<&TargetMachine>,
        module: &mut Module,
        context: &Context,
    ) -> Result<Vec<u8>> {
        if self.arguments.has("disable-verify") {
            compiler::run_optimizer(module, passes, machine, false, &context.start())?;
        } else {
            compiler::optimize(module, passes, machine, context)?;
            // The output is checked too, so that a faulty pass is not blamed on the next tool.
            if !passes.is_empty() {
                compiler::run_optimizer(module, &Pipeline::new(), None, true, &context.start())?;
            }
        }
        Ok(if self.arguments.has("disable-output") { Vec::new() } else { print::module(module)?.into_bytes() })
    }
}
