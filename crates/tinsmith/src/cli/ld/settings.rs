//! From a linker's options for bitcode to those of `compile`.

use std::ffi::OsString;

use super::command_line::CommandLine;
use super::roots::pattern;
use super::script::Scripts;
use crate::cli::Result;

/// The starts of the options that only tune how LLVM would have gone about it.
const HINTS: &str = "thinlto lto= lto-partitions lto-CGO new-pass-manager lto-whole-program-visibility cache- \
                     -debugger-tune -generate-arange-section -generate-type-units -enable-machine-outliner= -crel \
                     -split-machine-functions -vector-library -align-loops -import-instr-limit -pass-through \
                     fat-lto-objects unifiedlto save-temps -enable-loopinterchange";

/// What an option for bitcode asks for, in the spelling of `-plugin-opt`.
fn requests<'a>(line: &'a CommandLine<'_>) -> impl Iterator<Item = String> + 'a {
    line.for_bitcode().filter(|(_, argument)| argument.name != "plugin").map(|(_, argument)| {
        match (argument.name, argument.value.to_string_lossy()) {
            ("plugin-opt" | "mllvm", value) => value.into_owned(),
            (name, _) if let Some(level) = name.strip_prefix("lto-O") => format!("O{level}"),
            (name, value) => format!("{name}={value}"),
        }
    })
}

pub fn saves_temporaries(line: &CommandLine<'_>) -> bool {
    requests(line).any(|request| request.starts_with("save-temps"))
}

pub fn options(line: &CommandLine<'_>, scripts: &Scripts) -> Result<Vec<OsString>> {
    // A section for each symbol leaves the linker free to drop and to place it, unless a script would then miss it.
    let is_placed = |name: &str| scripts.section_patterns.iter().any(|(text, _)| pattern(text).matches(name));
    let may_split = |families: &[&str]| families.iter().all(|it| !is_placed(it) || is_placed(&format!("{it}.\u{1}")));
    // A script that places `.text.NAME` would not find it under another prefix.
    let names_function = scripts.section_patterns.iter().any(|(text, _)| {
        text.strip_prefix(".text.").is_some_and(|name| {
            !["*", "hot", "unlikely", "startup", "exit", "sorted"].iter().any(|it| name.starts_with(it))
                && !name.contains('*')
        })
    });
    let mut options = vec![
        format!("-function-sections={}", may_split(&[".text"])),
        format!("-profile-guided-section-prefix={}", may_split(&[".text"]) && !names_function),
        format!("-data-sections={}", may_split(&[".data", ".bss", ".rodata"])),
    ];
    let names_variable = |text: &str| {
        let name = [".data.", ".bss."].iter().find_map(|family| text.strip_prefix(family));
        name.is_some_and(|name| name != "*" && !name.starts_with("rel."))
    };
    if scripts.section_patterns.iter().any(|(text, _)| names_variable(text)) {
        options.push("-arm-global-merge=false".to_owned());
    }
    if line.is_shared() || (line.has("pie") || line.has("pic-executable")) && !line.has("no-pie") {
        options.push("-relocation-model=pic".to_owned());
    }
    // Debug information that will be stripped need not be made.
    if ["s", "S", "strip-all", "strip-debug"].iter().any(|name| line.has(name)) {
        options.push("-strip-debug".to_owned());
    }
    for request in requests(line) {
        match request.split_once('=').unwrap_or((&request, "")) {
            ("mcpu", "generic") | ("jobs", "all") => {}
            ("mcpu", cpu) => options.push(format!("-mcpu={cpu}")),
            ("jobs", count) => options.push(format!("-threads={count}")),
            ("disable-verify" | "O0" | "O1" | "O2" | "O3" | "Os" | "Oz", _) => options.push(format!("-{request}")),
            _ if HINTS.split_whitespace().any(|start| request.starts_with(start)) => {}
            _ if request.starts_with('-') => options.push(request),
            _ => {
                return Err(
                    format!("the option '{}' for bitcode is not supported", request.trim_end_matches('=')).into()
                );
            }
        }
    }
    Ok(options.into_iter().map(OsString::from).collect())
}
