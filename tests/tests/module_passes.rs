//! Module-wide machine passes: when they run, what they are told, and what the tools see of them.

#[path = "../../crates/tinsmith/examples/module_pass.rs"]
mod example;

use std::sync::{Arc, Mutex};

use tinsmith::codegen::interprocedural::{CallGraph, FunctionRecord, MachineModule, ModulePass, NewFunction};
use tinsmith::codegen::{MachineUnit, ModuleAnalysis, symbol_name};
use tinsmith::ir::{Attr, CallingConvention};
use tinsmith::mir::{Operand, PhysReg, SymbolTarget, Units};
use tinsmith::pass::instrument::VerifyEach;
use tinsmith::pass::{BisectGate, FnPass, Pipeline, Predicate, Preserved};
use tinsmith::{Compiler, Context, Diagnostic, DiagnosticKind, FileType, Module, Options, TargetMachine, Triple};
use tinsmith_tests::machine::{CORES, Machine};
use tinsmith_tests::tinsmith;

const LOCAL_CALLEES: &str = include_str!("../run/local-callees.ll");
const OUTLINING: &str = include_str!("../run/outlining.ll");

type Shared<T> = Arc<Mutex<Vec<T>>>;

fn compiler_with(point: &str, passes: Pipeline<tinsmith::codegen::Machine>) -> Compiler {
    let machine = TargetMachine::new(tinsmith::TARGETS, Triple::new("thumbv7m-none-eabi"), Options::default());
    let mut compiler = Compiler::new(machine.unwrap());
    compiler.code_generator.insert_at(point, passes).unwrap();
    compiler
}

fn verifying() -> Context {
    let mut context = Context::new();
    context.add_observer(Arc::new(VerifyEach { ir: true, machine: true }));
    context
}

fn compile(compiler: &Compiler, text: &str, context: &Context) -> Result<Vec<u8>, Diagnostic> {
    compiler.compile(&mut tinsmith::read("test.ll", text).unwrap(), FileType::Object, context)
}

fn status(object: &[u8]) -> u32 {
    Machine::load(CORES[0], &[object]).unwrap().call("main", &[]).unwrap()
}

fn name_of(unit: &MachineUnit<'_>) -> String {
    symbol_name(unit.module, unit.symbol)
}

/// What `ask` makes of the call graph of `text`, for a pass at `point` that holds only `main`.
fn from_graph<T: Send + 'static>(point: &str, text: &str, ask: fn(&Module, &CallGraph<'_>) -> T) -> T {
    let answers = Shared::default();
    let sink = answers.clone();
    let pass = ModulePass::required(
        "ask",
        |unit| name_of(unit) == "main",
        move |unit, _| {
            sink.lock().unwrap().push(ask(unit.module, &unit.call_graph));
            Ok(Preserved::ALL)
        },
    );
    compile(&compiler_with(point, Pipeline::of(pass)), text, &verifying()).unwrap();
    answers.lock().unwrap().pop().unwrap()
}

fn record(module: &Module, graph: &CallGraph<'_>, name: &str) -> FunctionRecord {
    graph[graph.find(SymbolTarget::Global(module.find(name).unwrap())).unwrap()].clone()
}

#[test]
fn the_example_gives_a_working_program_at_every_bisect_limit() {
    let (compiler, mut sizes) = (example::compiler().unwrap(), Vec::new());
    for limit in 0.. {
        let (gate, mut context) = (Arc::new(BisectGate::with_limit(Some(limit))), verifying());
        context.set_gate(gate.clone());
        let object = compile(&compiler, example::MODULE, &context).unwrap();
        assert_eq!(status(&object), 0, "{limit}");
        sizes.push(object.len());
        if gate.count() <= limit {
            break;
        }
    }
    assert!(sizes.last() < sizes.first(), "{sizes:?}");
}

#[test]
fn only_admitted_and_wanted_functions_wait() {
    let text = "define void @first() { ret void }
                define void @unwanted() { ret void }
                define void @cold() cold { ret void }
                define void @lazy() noinline optnone { ret void }
                define void @last() { ret void }";
    let events = Shared::<String>::default();
    let (in_pass, after_pass) = (events.clone(), events.clone());
    let hold = ModulePass::optional(
        "hold",
        |unit| name_of(unit) != "unwanted",
        move |unit, _| {
            let names: Vec<_> = unit.functions.iter().map(|held| symbol_name(unit.module, held.symbol)).collect();
            in_pass.lock().unwrap().push(names.join("+"));
            Ok(Preserved::ALL)
        },
    );
    let mut passes = Pipeline::new();
    passes.add_if(Predicate::new("not-cold", |function| !function.has(Attr::Cold)), hold);
    passes.add(FnPass::required("note", move |unit: &mut MachineUnit<'_>, _| {
        after_pass.lock().unwrap().push(name_of(unit));
        Ok(Preserved::ALL)
    }));
    let compiler = compiler_with("post-regalloc", passes);
    compile(&compiler, text, &Context::new()).unwrap();
    assert_eq!(*events.lock().unwrap(), ["unwanted", "cold", "lazy", "first+last", "first", "last"]);
}

#[test]
fn holding_functions_changes_no_output_at_any_point_or_thread_count() {
    let many: String = (0..60)
        .map(|n| format!("define i32 @f{n}(i32 %x) minsize {{ %y = call i32 @busy(i32 %x, i32 {}) %z = mul i32 %y, %x ret i32 %z }}\n", n % 7))
        .collect();
    let text = format!("{LOCAL_CALLEES}{many}");
    let expected = compile(&compiler_with("pre-emit", Pipeline::new()), &text, &Context::new()).unwrap();
    assert_eq!(status(&expected), 0);
    for point in ["pre-isel", "pre-regalloc", "post-regalloc", "pre-emit"] {
        // Leaf functions that are held before `reg-usage-collector` would be too late for their callers.
        let is_wanted = |unit: &MachineUnit<'_>| name_of(unit).starts_with('f') && unit.number.is_multiple_of(3);
        let compiler =
            compiler_with(point, Pipeline::of(ModulePass::required("hold", is_wanted, |_, _| Ok(Preserved::NONE))));
        for threads in [1, 2, 5] {
            let mut context = verifying();
            context.set_threads(threads);
            assert!(compile(&compiler, &text, &context).unwrap() == expected, "{point} on {threads} threads");
        }
    }
}

#[test]
fn a_callee_that_is_held_before_its_frame_promises_its_callers_nothing() {
    let pass = ModulePass::required(
        "hold",
        |_| true,
        |unit, _| {
            assert!(unit.call_graph.functions().all(|(_, record)| record.abi.written.is_none()));
            Ok(Preserved::ALL)
        },
    );
    let object = compile(&compiler_with("post-regalloc", Pipeline::of(pass)), LOCAL_CALLEES, &verifying());
    assert_eq!(status(&object.unwrap()), 0);
}

#[test]
fn components_come_after_those_that_they_call() {
    let text = "define void @main() { call void @even() call void @self() call void @outside() ret void }
                define void @even() { call void @odd() call void @leaf() ret void }
                define void @odd() { call void @third() call void @even() ret void }
                define void @third() { call void @odd() ret void }
                define void @self() { call void @leaf() call void @self() ret void }
                define void @leaf() { ret void }
                define void @jumper() { tail call void @leaf() ret void }
                declare void @outside()";
    for point in ["pre-isel", "pre-emit"] {
        let components = from_graph(point, text, |module, graph| {
            let name = |&id: &_| symbol_name(module, graph[id].symbol);
            let leaf = graph.find(record(module, graph, "leaf").symbol).unwrap();
            assert_eq!(graph.callers(leaf).iter().map(name).collect::<Vec<_>>(), ["even", "self", "jumper"]);
            assert!(record(module, graph, "jumper").calls[0].is_tail);
            assert_eq!(record(module, graph, "even").frame_size, Some(8));
            let main = record(module, graph, "main");
            assert_eq!(main.external_calls, [SymbolTarget::Global(module.find("outside").unwrap())]);
            assert!(!main.has_indirect_calls && main.frame_size.is_none());
            let names = |functions: &[_]| functions.iter().map(name).collect::<Vec<_>>().join(" ");
            graph
                .sccs()
                .iter()
                .map(|scc| format!("{}: {}", names(&scc.functions), scc.is_recursive))
                .collect::<Vec<_>>()
        });
        assert_eq!(components, ["leaf: false", "even odd third: true", "self: true", "main: false", "jumper: false"]);
    }
}

#[test]
fn a_long_chain_of_calls_needs_no_deep_recursion() {
    const LENGTH: usize = 20_000;
    let link = |n| format!("define void @f{n}() {{ call void @f{}() ret void }}\n", (n + 1) % LENGTH);
    let text = format!("define void @main() {{ ret void }}\n{}", (0..LENGTH).map(link).collect::<String>());
    let sizes =
        from_graph("pre-emit", &text, |_, graph| Vec::from_iter(graph.sccs().iter().map(|scc| scc.functions.len())));
    assert_eq!(sizes, [1, LENGTH]);
}

#[test]
fn an_address_escapes_by_every_route_but_a_plain_call() {
    let escaping =
        ["stored", "passed", "offset", "in_data", "aliased", "mistyped", "in_assembly", "in_module", "memset"];
    let functions: String =
        escaping.iter().map(|name| format!("define internal void @{name}() {{ ret void }}\n")).collect();
    let text = format!(
        r#"module asm ".word in_module"
        {functions}
        @table = global ptr @in_data
        @other = alias void (), ptr @aliased
        define internal void @placed() section ".vectors" {{ ret void }}
        define internal void @called(ptr %p) {{ call void %p() ret void }}
        define internal void @unused() {{ ret void }}
        define void @main() {{
          store volatile ptr @stored, ptr @table
          store volatile ptr getelementptr (i8, ptr @offset, i32 2), ptr @table
          call void @called(ptr @passed)
          call void @mistyped(i32 1)
          call void asm sideeffect "bl in_assembly", "~{{lr}}"()
          ret void
        }}"#
    );
    for point in ["pre-isel", "pre-regalloc", "pre-emit"] {
        let private = from_graph(point, &text, |module, graph| {
            assert!(record(module, graph, "called").has_indirect_calls && record(module, graph, "main").has_assembly);
            let private = graph.functions().filter(|(_, record)| !record.address_escapes);
            private.map(|(_, record)| symbol_name(module, record.symbol)).collect::<Vec<_>>()
        });
        assert_eq!(private, ["called", "unused"], "{point}");
    }
}

#[test]
fn the_abi_says_where_values_are_passed() {
    let text = "define void @main() { ret void }
                define internal fastcc i64 @wide(i32 %a, i64 %b, i32 %c) minsize { ret i64 %b }
                define void @variadic(ptr %format, ...) { ret void }";
    let [wide, variadic] =
        from_graph("pre-emit", text, |module, graph| ["wide", "variadic"].map(|it| record(module, graph, it).abi));
    let units =
        |numbers: &[u8]| numbers.iter().fold(Units::NONE, |all, &it| all | tinsmith::arm::isa::ISA.units(PhysReg(it)));
    let locations = wide.locations.unwrap();
    assert_eq!((wide.convention, wide.is_variadic, variadic.is_variadic), (CallingConvention::FAST, false, true));
    assert_eq!((locations.arguments, locations.stack_bytes, locations.results), (units(&[0, 2, 3]), 4, units(&[0, 1])));
    assert_eq!(locations.clobbers & units(&[3, 4]), units(&[3]));
    assert_eq!(wide.written.unwrap() & units(&[0, 1, 2, 3]), units(&[0, 1]));
    assert_eq!((variadic.locations.unwrap().arguments, variadic.written), (units(&[0]), None));
}

/// Sends the calls of the first function that it holds to a copy of that.
fn call_a_copy(unit: &mut MachineModule<'_>) -> Result<Preserved, Diagnostic> {
    let (function, origin) = (unit.functions[0].function.clone(), unit.functions[0].id);
    let entries = vec![function.entry()];
    let copy = unit.add_function(NewFunction {
        function,
        origin,
        position: tinsmith::mir::outline::Position::Anywhere,
        entries,
    })?;
    let caller = &mut unit.functions[1].function;
    let callee = Operand::Symbol(caller.intern_symbol(copy, 0));
    let operands = caller.blocks.values_mut().flat_map(|block| &mut block.insts).flat_map(|inst| &mut inst.operands);
    operands.filter(|operand| matches!(operand, Operand::Symbol(_))).for_each(|operand| *operand = callee);
    Ok(Preserved::CFG)
}

#[test]
fn an_added_function_goes_through_the_later_passes() {
    let text = "define i32 @triple(i32 %x) { %y = mul i32 %x, 3 ret i32 %y }
                define i32 @main() { %y = call i32 @triple(i32 5) %z = add i32 %y, 1 ret i32 %z }";
    let pass = ModulePass::required("copy", |_| true, |unit, _| call_a_copy(unit));
    let compiler = compiler_with("pre-regalloc", Pipeline::of(pass));
    assert_eq!(status(&compile(&compiler, text, &verifying()).unwrap()), 16);
    let output = |kind| compiler.compile(&mut tinsmith::read("test.ll", text).unwrap(), kind, &Context::new());
    assert!(String::from_utf8(output(FileType::Assembly).unwrap()).unwrap().contains("bl\toutlined.0"));
    assert!(output(FileType::MachineIr).unwrap_err().message().contains("cannot be written as machine IR"));
}

#[test]
fn an_alias_of_an_alias_names_the_first_function() {
    let text = "define i32 @a() { ret i32 7 } define i32 @b() { ret i32 8 } define i32 @main() { ret i32 9 }";
    let pass = ModulePass::after_emission(
        "alias",
        |_| true,
        |unit, _| {
            assert!(unit.make_alias(0, 1).is_err() && unit.make_alias(3, 1).is_err());
            unit.make_alias(2, 1).and_then(|()| unit.make_alias(1, 0)).map(|()| Preserved::NONE)
        },
    );
    assert_eq!(status(&compile(&compiler_with("pre-isel", Pipeline::of(pass)), text, &verifying()).unwrap()), 7);
}

#[test]
fn faults_of_a_pass_are_errors_that_name_it() {
    let error =
        |pass| compile(&compiler_with("pre-emit", Pipeline::of(pass)), example::MODULE, &verifying()).unwrap_err();
    let vandal = ModulePass::optional(
        "vandal",
        |_| true,
        |unit, _| {
            let function = &mut unit.functions[0].function;
            let entry = function.entry();
            function[entry].insts.pop();
            Ok(Preserved::NONE)
        },
    );
    let faults = [
        (vandal, "pass 'vandal' broke"),
        (ModulePass::optional("fragile", |_| true, |_, _| panic!("no luck")), "pass 'fragile' panicked"),
        (ModulePass::optional("picky", |_| panic!("no luck"), |_, _| Ok(Preserved::ALL)), "pass 'picky' panicked"),
    ];
    for (pass, words) in faults {
        let error = error(pass);
        assert!(error.kind() == DiagnosticKind::Internal && error.message().contains(words), "{error}");
    }
    let mut compiler = compiler_with("pre-emit", Pipeline::new());
    let early = ModulePass::optional("early", |_| true, |_, _| Ok(Preserved::ALL));
    compiler.code_generator.insert_after("legalize", Pipeline::of(early)).unwrap();
    let error = compile(&compiler, example::MODULE, &Context::new()).unwrap_err();
    assert!(error.message().contains("'early' cannot hold the low-level IR"), "{error}");
}

#[test]
fn a_module_analysis_is_computed_once_for_each_module() {
    struct GlobalCount(usize);
    impl ModuleAnalysis for GlobalCount {
        fn compute(_: &TargetMachine, module: &Module) -> Self {
            GlobalCount(module.global_count())
        }
    }
    let results = Shared::default();
    let sink = results.clone();
    let ask = FnPass::required("ask", move |unit: &mut MachineUnit<'_>, _| {
        sink.lock().unwrap().push(unit.module_analysis::<GlobalCount>());
        Ok(Preserved::ALL)
    });
    let compiler = compiler_with("pre-emit", Pipeline::of(ask));
    for (text, count) in [(example::MODULE, 6), (LOCAL_CALLEES, 7)] {
        compile(&compiler, text, &Context::new()).unwrap();
        let results = std::mem::take(&mut *results.lock().unwrap());
        assert!(results.len() > 1 && results.iter().all(|it| Arc::ptr_eq(it, &results[0]) && it.0 == count));
    }
}

#[test]
fn the_built_in_passes_are_printed_and_timed() {
    let log = |options: &str, text| tinsmith(&format!("llc -mtriple=thumbv7m-none-eabi {options}"), text).stderr;
    let [before, after] = ["before", "after"].map(|when| log(&format!("-print-{when}=machine-outliner"), OUTLINING));
    assert_eq!((before.matches("IR Dump Before").count(), after.matches("IR Dump After").count()), (1, 1));
    assert!(!before.contains("outlined") && after.contains("; outlined.0, which comes from"), "{after}");
    let merged = log("-print-after=merge-functions -filter-print-funcs=twin", LOCAL_CALLEES);
    assert!(merged.contains("function @twin = @step") && !merged.contains("busy"), "{merged}");
    let reports = log("-stats -time-passes", LOCAL_CALLEES);
    for words in ["calls narrowed", "functions merged", "%)  reg-usage-propagation", "%)  merge-functions"] {
        assert!(reports.contains(words), "{reports}");
    }
}

#[test]
fn machine_ir_can_stop_on_either_side_of_each_built_in_pass() {
    for pass in ["reg-usage-propagation", "reg-usage-collector", "machine-outliner", "merge-functions"] {
        for (side, text) in ["before", "after"].into_iter().flat_map(|side| [(side, LOCAL_CALLEES), (side, OUTLINING)])
        {
            let stopped =
                tinsmith(&format!("llc {} -stop-{side}={pass}", CORES[0].flags.join(" ")), text).text().unwrap();
            let resumed = tinsmith_tests::run_main(&format!("llc -x mir -start-{side}={pass}"), CORES[0], &stopped);
            assert_eq!(resumed, Ok(()), "{side} {pass}");
        }
    }
}

#[cfg(unix)]
#[test]
fn bisection_shows_what_a_module_wide_pass_changed() {
    let folder = tempfile::tempdir().unwrap();
    let [input, output, test] = ["in.ll", "out.s", "test.sh"].map(|name| folder.path().join(name));
    std::fs::write(&input, OUTLINING).unwrap();
    std::fs::write(&test, format!("#!/bin/sh\n! grep -q outlined {}\n", output.display())).unwrap();
    std::fs::set_permissions(&test, std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
    let [input, output, test] = [&input, &output, &test].map(|path| path.display());
    let command = format!("bisect --test {test} -- llc -mtriple=thumbv7m-none-eabi {input} -o {output}");
    let report = tinsmith(&command, "").text().unwrap();
    assert!(report.lines().next().unwrap().contains(") machine-outliner on function ("), "{report}");
    assert!(report.contains("+; outlined.0, which comes from") && report.contains("\n-  "), "{report}");
}

#[test]
fn the_collector_promises_nothing_before_registers_are_final() {
    for point in ["pre-isel", "pre-regalloc"] {
        let mut compiler = compiler_with("pre-emit", Pipeline::new());
        compiler.code_generator.disable("reg-usage-collector").unwrap();
        let expected = compile(&compiler, LOCAL_CALLEES, &verifying()).unwrap();
        compiler.code_generator.insert_at(point, Pipeline::of(tinsmith::codegen::passes::collect_clobbers())).unwrap();
        let object = compile(&compiler, LOCAL_CALLEES, &verifying()).unwrap();
        assert!(status(&object) == 0 && object == expected, "{point}");
    }
}
