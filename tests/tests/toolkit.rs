//! The pass toolkit, through the library.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use tinsmith::arm::{Features, Subtarget};
use tinsmith::codegen::Machine;
use tinsmith::ir::{Body, Builder};
use tinsmith::pass::instrument::{CfgCheck, DumpOnCrash, Log, Trace, VerifyEach};
use tinsmith::pass::ir::{EachFunction, EachLoop, FunctionLevel, FunctionUnit, ModuleLevel};
use tinsmith::pass::{
    Analyses, Analysis, BisectGate, FnPass, Level, Observer, PassGate, Pipeline, PipelineError, Predicate, Preserved,
    SkipReason, Unit,
};
use tinsmith::{Compiler, Context, Diagnostic, FileType, OptLevel, Options, TargetMachine, Triple};
use tinsmith_tests::random::{Features as ProgramFeatures, program};

const MODULE: &str = r#"
define void @small() "target-cpu"="cortex-m3" { ret void }
define void @dsp() "target-cpu"="cortex-m4" { ret void }
define void @lazy() noinline optnone "target-cpu"="cortex-m4" { ret void }
"#;

const LOOPS: &str = "
define void @f(i1 %c) {
entry: br label %outer
outer: br label %inner
inner: br i1 %c, label %inner, label %latch
latch: br i1 %c, label %outer, label %exit
exit: ret void
}";

/// A list of events that passes, gates and observers add to.
#[derive(Clone, Default)]
struct Events(Arc<Mutex<Vec<String>>>);

impl Events {
    fn push(&self, event: String) {
        self.0.lock().unwrap().push(event);
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl Observer for Events {
    fn before(&self, pass: &str, unit: &dyn Unit) {
        self.push(format!("{pass} {}", unit.describe()));
    }

    fn skipped(&self, pass: &str, unit: &dyn Unit, reason: SkipReason<'_>) {
        self.push(format!("{pass} {}: {reason:?}", unit.describe()));
    }
}

fn nothing<L: Level>(name: &'static str) -> FnPass<L> {
    FnPass::optional(name, |_, _| Ok(Preserved::ALL))
}

fn machine(opt_level: u8) -> TargetMachine {
    TargetMachine::new(
        tinsmith::TARGETS,
        Triple::new("thumbv7em-none-eabi"),
        Options { opt_level, ..Options::default() },
    )
    .unwrap()
}

fn observed(observer: impl Observer + 'static) -> Context {
    let mut context = Context::new();
    context.add_observer(Arc::new(observer));
    context
}

fn optimize(text: &str, pipeline: &Pipeline<ModuleLevel>, context: &Context) -> Result<(), Diagnostic> {
    tinsmith::optimize(&mut tinsmith::read("test.ll", text)?, pipeline, Some(&machine(2)), context)
}

fn on_functions(text: &str, passes: Pipeline<FunctionLevel>, context: &Context) -> Result<(), Diagnostic> {
    optimize(text, &Pipeline::of(EachFunction(passes)), context)
}

fn captured() -> (Log, impl Fn() -> String) {
    let bytes = Arc::new(Mutex::new(Vec::new()));
    (Log::shared(bytes.clone()), move || String::from_utf8(bytes.lock().unwrap().clone()).unwrap())
}

fn has_dsp() -> Predicate {
    Predicate::on_subtarget("has-dsp", |subtarget: &Subtarget| subtarget.features.contains(Features::DSP))
}

#[test]
fn the_predicate_comes_first_then_optnone_then_the_gate() {
    let events = Events::default();
    let (mut context, gate) = (observed(events.clone()), Arc::new(BisectGate::with_limit(Some(0))));
    context.set_gate(gate.clone());
    let mut passes = Pipeline::new();
    passes.add_if(has_dsp(), nothing("maybe")).add_if(has_dsp(), FnPass::required("must", |_, _| Ok(Preserved::ALL)));
    on_functions(MODULE, passes, &context).unwrap();
    let skipped = ["maybe small: Predicate(\"has-dsp\")", "must small: Predicate(\"has-dsp\")"];
    assert_eq!(
        events.take(),
        [&skipped[..], &["maybe dsp: Gate", "must dsp", "maybe lazy: OptNone", "must lazy"]].concat()
    );
    assert_eq!(gate.count(), 1);
}

#[test]
fn one_machine_pass_can_appear_under_two_predicates() {
    let (log, text) = captured();
    let mut compiler = Compiler::new(machine(2));
    let mut passes = Pipeline::<Machine>::new();
    passes
        .add_if(has_dsp(), nothing("twice"))
        .add_if(Predicate::new("is-small", |subject| subject.name() == "small"), nothing("twice"));
    compiler.code_generator.insert_at("pre-emit", passes).unwrap();
    compiler.compile(&mut tinsmith::read("test.ll", MODULE).unwrap(), FileType::Object, &observed(Trace(log))).unwrap();
    for line in [
        "Skipping pass twice on small due to predicate 'has-dsp'",
        "Running pass: twice on small",
        "Running pass: twice on dsp",
        "Skipping pass twice on dsp due to predicate 'is-small'",
        "Skipping pass twice on lazy due to optnone attribute",
    ] {
        assert!(text().contains(line), "{line}");
    }
}

#[test]
fn nothing_is_skipped_for_optnone_at_o0() {
    let events = Events::default();
    let mut builder = tinsmith::pipeline_builder(None);
    builder.scalar_optimizer_late.register(|passes, _| {
        passes.add(nothing("late"));
    });
    let compiler = Compiler { optimizer: builder.parse("default<O0>").unwrap(), ..Compiler::new(machine(0)) };
    compiler
        .compile(&mut tinsmith::read("test.ll", MODULE).unwrap(), FileType::Object, &observed(events.clone()))
        .unwrap();
    let events = events.take();
    assert!(
        events.contains(&"late lazy".to_owned()) && events.iter().all(|event| !event.ends_with("OptNone")),
        "{events:?}"
    );
}

#[test]
fn loops_are_visited_inside_out_under_the_same_gate() {
    let events = Events::default();
    let mut context = observed(events.clone());
    context.set_gate(Arc::new(BisectGate::with_limit(Some(1))));
    on_functions(LOOPS, Pipeline::of(EachLoop::new(Pipeline::of(nothing("visit")))), &context).unwrap();
    assert_eq!(events.take(), ["visit loop %inner in function f", "visit loop %outer in function f: Gate"]);
}

#[test]
fn analyses_last_as_long_as_passes_preserve_them() {
    static COMPUTED: AtomicUsize = AtomicUsize::new(0);
    struct Serial(usize);
    impl Analysis<Body> for Serial {
        const NAME: &'static str = "serial";

        fn compute(_: &Body, _: &mut Analyses) -> Serial {
            Serial(COMPUTED.fetch_add(1, Ordering::Relaxed))
        }
    }
    let (events, mut passes) = (Events::default(), Pipeline::new());
    for preserved in [Preserved::ALL, Preserved::NONE.and::<Serial>(), Preserved::CFG, Preserved::NONE, Preserved::ALL]
    {
        let events = events.clone();
        passes.add(FnPass::optional("ask", move |unit: &mut FunctionUnit<'_>, _| {
            let had_graph = unit.analyses.cached::<tinsmith::ir::graph::Cfg>().is_some();
            unit.analyses.cfg(unit.body);
            events.push(format!("{} {had_graph}", unit.analyses.get::<Serial, Body>(unit.body).0));
            Ok(preserved.clone())
        }));
    }
    on_functions(LOOPS, passes, &Context::new()).unwrap();
    assert_eq!(events.take(), ["0 false", "0 true", "0 false", "1 true", "2 false"]);
}

#[test]
fn one_compiler_serves_many_modules_on_many_threads() {
    let compiler = Compiler::new(machine(2)).with_optimizer(OptLevel::O2);
    let compile = |compiler: &Compiler, seed| {
        compiler
            .compile(
                &mut tinsmith::read("test.ll", program(seed, ProgramFeatures::ALL)).unwrap(),
                FileType::Object,
                &Context::new(),
            )
            .unwrap()
    };
    let expected: Vec<_> =
        (0..4).map(|seed| compile(&Compiler::new(machine(2)).with_optimizer(OptLevel::O2), seed)).collect();
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert!((0..4).map(|seed| compile(&compiler, seed)).eq(expected.iter().cloned())));
        }
    });
}

#[test]
fn two_contexts_bisect_independently() {
    let (compiler, text) = (Compiler::new(machine(2)).with_optimizer(OptLevel::O2), program(1, ProgramFeatures::ALL));
    let bisect = |limit| {
        let ((log, lines), mut context) = (captured(), Context::new());
        context.set_gate(Arc::new(BisectGate::with_limit(Some(limit)).logging_to(log)));
        (
            compiler.compile(&mut tinsmith::read("test.ll", &*text).unwrap(), FileType::Object, &context).unwrap(),
            lines(),
        )
    };
    let alone = [3, 40].map(bisect);
    assert_ne!(alone[0], alone[1]);
    assert_eq!(
        std::thread::scope(|scope| [3, 40]
            .map(|limit| scope.spawn(move || bisect(limit)))
            .map(|thread| thread.join().unwrap())),
        alone
    );
}

#[test]
fn a_disabled_gate_is_never_asked() {
    struct Disabled;
    impl PassGate for Disabled {
        fn should_run(&self, _: &str, _: &str) -> bool {
            panic!("the gate was asked")
        }

        fn is_enabled(&self) -> bool {
            false
        }
    }
    let mut context = Context::new();
    context.set_gate(Arc::new(Disabled));
    assert!(!context.start().is_ordered());
    on_functions(MODULE, Pipeline::of(nothing("pass")), &context).unwrap();
}

#[test]
fn callbacks_reach_every_extension_point_with_the_level() {
    let (events, mut builder) = (Events::default(), tinsmith::pipeline_builder(None));
    let levels = events.clone();
    builder.pipeline_start.register(move |passes, level| {
        levels.push(level.to_string());
        passes.add(nothing("@start"));
    });
    builder.early_simplification.register(|passes, _| {
        passes.add(nothing("@early"));
    });
    builder.peephole.register(|passes, _| {
        passes.add(nothing("@peephole"));
    });
    builder.scalar_optimizer_late.register(|passes, _| {
        passes.add(nothing("@late"));
    });
    builder.optimizer_last.register(|passes, _| {
        passes.add(nothing("@last"));
    });
    for level in OptLevel::ALL {
        let names = builder.parse(&format!("default<{level}>")).unwrap().names();
        assert_eq!(events.take(), [level.to_string()]);
        assert!(names.array_windows().all(|[a, b]| (a == "instcombine") == (b == "@peephole")), "{names:?}");
        let mut points: Vec<_> = names.iter().filter(|name| name.starts_with('@') && *name != "@peephole").collect();
        // A function that the whole program changes is simplified again.
        points.dedup();
        assert_eq!(points, ["@start", "@early", "@late", "@last"]);
        assert_eq!((&*names[0], &*names[names.len() - 1]), ("@start", "@last"));
    }
}

#[test]
fn pipeline_text_keeps_predicates() {
    let mut builder = tinsmith::pipeline_builder(None);
    builder.register_predicate(has_dsp());
    builder.register_function_pass("mine", |_, _| Ok(Pipeline::of(nothing("mine"))));
    let text = "function(if<has-dsp>(mine),ignore-optnone(mine))";
    let (pipeline, events) = (builder.parse(text).unwrap(), Events::default());
    assert_eq!(pipeline.to_string(), text);
    optimize(MODULE, &pipeline, &observed(events.clone())).unwrap();
    assert_eq!(
        events.take(),
        ["mine small: Predicate(\"has-dsp\")", "mine small", "mine dsp", "mine dsp", "mine lazy: OptNone", "mine lazy"]
    );
}

#[test]
fn a_predicate_for_another_target_is_an_error() {
    let for_bpf = || Predicate::on_subtarget("for-bpf", |_: &tinsmith::bpf::Subtarget| true);
    let assert_refused = |error: Diagnostic| {
        let message = error.to_string();
        assert!(["for-bpf'", "tinsmith_bpf::", "'small'"].iter().all(|part| message.contains(part)), "{message}");
    };
    let only_if = |predicate| Pipeline::new().add_if(predicate, nothing("mine")).clone();
    assert_refused(on_functions(MODULE, only_if(for_bpf()), &Context::new()).unwrap_err());
    let both = Predicate::new("always", |_| true).and(for_bpf());
    assert_refused(on_functions(MODULE, only_if(both), &Context::new()).unwrap_err());

    let read = || tinsmith::read("test.ll", MODULE).unwrap();
    let mut compiler = Compiler::new(machine(2));
    compiler.code_generator.insert_at("pre-emit", Pipeline::new().add_if(for_bpf(), nothing("mine")).clone()).unwrap();
    assert_refused(compiler.compile(&mut read(), FileType::Object, &Context::new()).err().unwrap());

    // Without a target there is no subtarget to be wrong about.
    let events = Events::default();
    let pipeline = Pipeline::of(EachFunction(only_if(for_bpf())));
    tinsmith::optimize(&mut read(), &pipeline, None, &observed(events.clone())).unwrap();
    assert_eq!(events.take()[0], "mine small: Predicate(\"for-bpf\")");
}

#[test]
fn every_target_names_the_four_points() {
    for info in tinsmith::TARGETS {
        for (&(architecture, _), opt_level) in info.architectures.iter().flat_map(|each| [(each, 0), (each, 2)]) {
            let options = Options { opt_level, ..Options::default() };
            let system = if architecture.starts_with("bpf") { "" } else { "v7-none-eabi" };
            let machine =
                TargetMachine::new(&[info], Triple::new(&format!("{architecture}{system}")), options).unwrap();
            // The target's own list, before the defaults hide what it lacks.
            let pipeline = machine.target().pipeline(machine.options());
            let (names, places): (Vec<_>, Vec<_>) = pipeline.points().iter().copied().unzip();
            assert_eq!(names, ["pre-isel", "pre-regalloc", "post-regalloc", "pre-emit"], "{architecture}");
            let [legalize, regalloc] = ["legalize", "regalloc"].map(|name| pipeline.find(name).unwrap());
            assert!((places[0]..places[1]).contains(&legalize), "{architecture}");
            assert!((places[1]..places[2]).contains(&regalloc), "{architecture}");
        }
    }
}

#[test]
fn the_machine_pipeline_can_be_edited_by_name() {
    let mut pipeline = machine(2).pipeline();
    for point in ["pre-emit", "pre-isel", "post-regalloc", "pre-regalloc"] {
        pipeline.insert_at(point, Pipeline::of(nothing(point))).unwrap();
    }
    // An anchor may itself have been inserted.
    pipeline.insert_after("pre-regalloc", Pipeline::of(nothing("second"))).unwrap();
    pipeline.insert_after("second", Pipeline::of(nothing("third"))).unwrap();
    pipeline.replace("second", Pipeline::of(nothing("other"))).unwrap();
    pipeline.disable("third").unwrap();
    pipeline.disable("if-converter").unwrap();
    let watched = [
        "pre-isel",
        "pre-regalloc",
        "second",
        "other",
        "third",
        "regalloc",
        "post-regalloc",
        "if-converter",
        "pre-emit",
    ];
    let names: Vec<String> = pipeline.names().into_iter().filter(|name| watched.contains(&&**name)).collect();
    assert_eq!(names, ["pre-isel", "pre-regalloc", "other", "regalloc", "post-regalloc", "pre-emit"]);
    assert_eq!(pipeline.disable("regalloc"), Err(PipelineError::Required("regalloc".into())));
    assert_eq!(
        pipeline.disable("regaloc").unwrap_err().to_string(),
        "unknown pass name 'regaloc'; did you mean 'regalloc'?"
    );
}

#[test]
fn a_false_claim_to_preserve_the_graph_is_caught() {
    let liar = FnPass::optional("liar", |unit: &mut FunctionUnit<'_>, _| {
        let tail = unit.body.split_block(unit.body.terminator(unit.body.entry()));
        let entry = unit.body.entry();
        Builder::at_end(unit.module, unit.body, entry).jump(tail);
        Ok(Preserved::CFG)
    });
    let error = on_functions(LOOPS, Pipeline::of(liar), &observed(CfgCheck::default())).unwrap_err();
    assert_eq!(error.message(), "pass 'liar' changed the control-flow graph of 'f' but claims to preserve it");
}

#[test]
fn verifying_after_each_pass_names_the_culprit() {
    let vandal = FnPass::optional("vandal", |unit: &mut FunctionUnit<'_>, _| {
        unit.body.remove(unit.body.terminator(unit.body.entry()));
        Ok(Preserved::NONE)
    });
    let error =
        on_functions(LOOPS, Pipeline::of(vandal), &observed(VerifyEach { ir: true, machine: false })).unwrap_err();
    assert!(error.message().starts_with("pass 'vandal' broke 'f': "), "{error}");
}

#[test]
fn a_crash_names_the_pass_and_shows_its_input() {
    let (log, text) = captured();
    let crash = FnPass::optional("fragile", |_, _| panic!("no such luck"));
    let error = on_functions(LOOPS, Pipeline::of(crash), &observed(DumpOnCrash::new(log))).unwrap_err();
    assert_eq!(error.message(), "pass 'fragile' panicked on function 'f': no such luck");
    assert!(
        text().starts_with("; *** Dump of IR Before Last Pass fragile Started on f ***\ndefine void @f("),
        "{}",
        text()
    );
}
