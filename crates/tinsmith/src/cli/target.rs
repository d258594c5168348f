//! From options and a module's triple to a target machine.

use tinsmith_codegen::{FloatAbi, FramePointer, Options, RelocationModel, TargetInfo, TargetMachine, Triple};
use tinsmith_ir::support::Topic;
use tinsmith_pass::PipelineError;
use tinsmith_pass::instrument::Log;
use tinsmith_pass::ir::OptLevel;

use super::Result;
use super::arguments::Arguments;
use super::options::Tools;

/// The value of `-O`.
pub fn level(arguments: &Arguments) -> Result<Option<OptLevel>> {
    let level = arguments.text("O").map(|level| format!("O{level}").parse()).transpose()?;
    if arguments.tool == Tools::LLC && matches!(level, Some(OptLevel::Os | OptLevel::Oz)) {
        return Err("llc takes -O0 to -O3 and -Og; size is asked for by the optsize and minsize attributes".into());
    }
    Ok(level)
}

/// `-mtriple` or else the module's `own` triple, with the architecture of `-march`.
pub fn triple(targets: &[&TargetInfo], arguments: &Arguments, own: &str) -> Result<Triple> {
    let mut triple = Triple::new(arguments.text("mtriple").unwrap_or(own));
    if let Some(name) = arguments.text("march") {
        let known = || targets.iter().flat_map(|target| target.architectures).map(|&(name, _)| name);
        if known().all(|known| known != name) {
            return Err(PipelineError::unknown("architecture", name, known()).into());
        }
        // `-march=thumb` leaves the version in `thumbv7m` alone.
        if !triple.architecture.strip_prefix(name).is_some_and(|version| version.starts_with('v')) {
            triple.architecture = name.to_owned();
        }
    }
    Ok(triple)
}

pub fn machine(targets: &[&TargetInfo], triple: Triple, arguments: &Arguments, log: &Log) -> Result<TargetMachine> {
    if triple.architecture.is_empty() {
        return Err(
            "the module has no target triple; give one with -mtriple, such as -mtriple=thumbv7em-none-eabihf".into()
        );
    }

    let features = arguments.list("mattr").join(",");
    let target = targets.iter().find(|target| (target.accepts)(&triple.architecture));
    for feature in target.into_iter().flat_map(|target| (target.unknown_features)(&features)) {
        log.line(format_args!("'{feature}' is not a recognized feature for this target (ignoring feature)"));
    }
    let shared_flags = ["meabi", "exception-model"]
        .into_iter()
        .filter_map(|name| Some((name.to_owned(), arguments.text(name)?.to_owned())));
    let options = Options {
        opt_level: match level(arguments)?.unwrap_or_default() {
            OptLevel::O0 => 0,
            OptLevel::O1 | OptLevel::Og => 1,
            OptLevel::O2 | OptLevel::Os | OptLevel::Oz => 2,
            OptLevel::O3 => 3,
        },
        optimizes_for_debugging: level(arguments)? == Some(OptLevel::Og),
        cpu: arguments.text("mcpu").unwrap_or_default().to_owned(),
        features,
        default_features: arguments.list("default-features").join(","),
        float_abi: match arguments.text("float-abi") {
            Some("soft") => Some(FloatAbi::Soft),
            Some("hard") => Some(FloatAbi::Hard),
            _ => None,
        },
        relocation_model: arguments.text("relocation-model").and_then(RelocationModel::from_name).unwrap_or_default(),
        stack_size_section: arguments.has("stack-size-section"),
        guarantees_tail_calls: arguments.has("tailcallopt"),
        emulates_tls: arguments.switch("emulated-tls"),
        frame_pointer: arguments.text("frame-pointer").and_then(FramePointer::from_name).unwrap_or_default(),
        function_sections: arguments.has("function-sections"),
        data_sections: arguments.has("data-sections"),
        merge_variables: arguments.switch("arm-global-merge").unwrap_or(true),
        unique_section_names: arguments.switch("unique-section-names").unwrap_or(true),
        sections_by_heat: arguments.switch("profile-guided-section-prefix").unwrap_or(true),
        prints_cycles: arguments.has("print-cycles"),
        separate_named_sections: arguments.has("separate-named-sections"),
        zeros_in_bss: !arguments.has("nozero-initialized-in-bss"),
        include_paths: arguments.values("I").map(Into::into).collect(),
        is_single_threaded: arguments.text("thread-model") == Some("single"),
        trap_unreachable: arguments.has("trap-unreachable"),
        verify_input: !arguments.has("disable-verify"),
        verify_machine_code: arguments.has("verify-machineinstrs"),
        target_flags: arguments.target_flags.iter().cloned().chain(shared_flags).collect(),
    };
    let machine = TargetMachine::new(targets, triple, options)?;
    if arguments.has("tailcallopt") && machine.support(Topic::Option, "tailcallopt").is_none() {
        log.line(format_args!("tinsmith: warning: -tailcallopt has no effect on this target"));
    }
    Ok(machine)
}
