//! What becomes of each option that clang's driver hands to its optimiser and its back end.
//!
//! Any other option of a job acts on the front end alone, so its whole effect is in the IR, where the table of support
//! takes over. `cargo xtask names` finds the options that reach the back end in clang's source, and fails if one is not here.

use std::ffi::OsString;
use std::ops::Range;

use self::Fate::{Always, Hint, NeedsPasses, Refused, SkipsOptimizer, Translated, TranslatedNow, Unused};
use crate::cli::Result;

#[derive(Clone, Copy)]
enum Fate {
    /// It is this option of `compile`, followed by its value. With `-flto`, the IR or the link says the same.
    Translated(&'static str),
    /// Likewise, but it would not reach a link, so `-flto` cannot put off code generation.
    TranslatedNow(&'static str),
    /// It is met whether or not it is given, or the front end has put it in the IR.
    Always,
    /// It needs a pass of clang's, which therefore optimises.
    NeedsPasses,
    SkipsOptimizer,
    /// The program is right without it.
    Hint,
    /// It asks for a report that is not made, which is a warning.
    Unused,
    Refused(&'static str),
}

/// Spellings, separated by blanks. `_` at the end stands for a value in the next word, and `*` for the rest of the word.
/// An option of LLVM's own, which follows `-mllvm`, starts with `!`. The first row that matches counts.
#[rustfmt::skip]
const OPTIONS: &[(&str, Fate)] = &[
    ("-triple_", Translated("-mtriple=")),
    ("-target-cpu_", Translated("-mcpu=")),
    ("-target-feature_", Translated("-default-features=")),
    ("-mfloat-abi_", Translated("-float-abi=")),
    ("-target-abi_", Translated("-target-abi=")),
    ("-Ofast -O4 -O5 -O6 -O7 -O8 -O9", Translated("-O3")),
    ("-O*", Translated("-O")),
    ("-ffunction-sections", Translated("-function-sections")),
    ("-fdata-sections", Translated("-data-sections")),
    ("!-arm-global-merge=*", Translated("-arm-global-merge=")),
    ("-fstack-size-section", Translated("-stack-size-section")),
    ("-stack-usage-file_", Translated("-stack-usage-file=")),
    ("-I_", Translated("-I=")),
    ("-I*", Translated("-I=")),
    ("-vectorize-loops", Translated("-vectorize-loops")),
    ("-vectorize-slp", Translated("-vectorize-slp")),
    ("-Rpass=*", Translated("-pass-remarks=")),
    ("-Rpass-missed=*", Translated("-pass-remarks-missed=")),
    ("-Rpass-analysis=*", Translated("-pass-remarks-analysis=")),
    ("-Rpass", Translated("-pass-remarks=.*")),
    ("-Rpass-missed -Rpass-analysis", Translated("-pass-remarks-missed=.*")),
    ("-mrelocation-model_", TranslatedNow("-relocation-model=")),
    ("-meabi_", TranslatedNow("-meabi=")),
    ("-mthread-model_", TranslatedNow("-thread-model=")),
    ("-exception-model=*", TranslatedNow("-exception-model=")),
    ("-femulated-tls", TranslatedNow("-emulated-tls")),
    ("-fno-zero-initialized-in-bss", TranslatedNow("-nozero-initialized-in-bss")),
    ("-fno-unique-section-names", TranslatedNow("-unique-section-names=false")),
    ("-fseparate-named-sections", TranslatedNow("-separate-named-sections")),
    ("-llvm-verify-each", TranslatedNow("-verify-each")),
    ("-fdebug-pass-manager", TranslatedNow("-debug-pass-manager")),
    ("-mdebug-pass_", TranslatedNow("-debug-pass=")),
    ("-disable-llvm-passes -disable-llvm-optzns", SkipsOptimizer),

    // The values of these may look like options.
    ("-D_ -U_ -MT_ -main-file-name_ -dwarf-debug-flags_ -record-command-line_ -dumpdir_ -o_", Always),
    ("-mnoexecstack -no-integrated-as -fno-integrated-as -massembler-no-warn -massembler-fatal-warnings -disable-red-zone \
      -menable-no-nans -menable-no-infs -fembed-bitcode=* -fembed-offload-object=* -flto=* -fno-unroll-loops \
      -fno-emulated-tls -disable-free", Always),

    ("-fsanitize* -fno-sanitize* -fexperimental-sanitize-metadata* -fallow-runtime-check-skip-hot-cutoff=* \
      -fprofile-instrument* -fprofile-sample-use=* -fprofile-remapping-file=* -fprofile-filter-files=* \
      -fprofile-exclude-files=* -fprofile-update=* -fprofile-continuous -fprofile-arcs -ftest-coverage \
      -coverage-notes-file* -coverage-data-file* -coverage-version=* -fmemory-profile* -fpass-plugin=* -fobjc-arc \
      -mlink-builtin-bitcode-postopt -fverify-debuginfo-preserve* \
      !-asan-* !-hwasan-* !-msan-* !-tsan-* !-sanitizer-* !-pgo-* !-instrprof-* !-inline-threshold* !-unroll-* \
      !-instrument-cold-* !-enable-matrix",
     NeedsPasses),

    ("-funroll-loops -floop-interchange -fexperimental-loop-fusion -fveclib=* \
      -fmerge-functions -fdevirtualize-speculatively -ffp-contract=* -mlimit-float-precision_ -falign-loops=* \
      -fsplit-machine-functions -fpartition-static-data-sections -funique-basic-block-section-names -mcmodel=* \
      -mlarge-data-threshold=* -mtls-size=* -faddrsig -fbinutils-version=* -mrelax-all --crel -mmapsyms=implicit \
      -mincremental-linker-compatible -msave-temp-labels -fno-verbose-asm -fno-preserve-as-comments \
      -fno-dwarf-directory-asm --output-asm-variant=* -disable-llvm-verifier -emit-llvm-uselists -funified-lto \
      -ffat-lto-objects -fsplit-lto-unit -fdiagnostics-show-hotness -fdiagnostics-misexpect-tolerance=* \
      -compress-debug-sections* --compress-debug-sections* -debugger-tuning=* -gstrict-dwarf -gno-call-site-info \
      -fdebug-info-for-profiling -fexperimental-assignment-tracking=* -femit-dwarf-unwind=* -object-file-name=* \
      -save-temps=* -fno-xray-function-index \
      !-generate-arange-section !-generate-type-units !-arm-implicit-it* !-arm-default-it \
      !-arm-add-build-attributes !-treat-scalable-fixed-error-as-warning !-enable-machine-outliner !-global-isel*",
     Hint),

    ("-opt-record-file_ -opt-record-passes_ -opt-record-format_ -Wmisexpect", Unused),

    ("-split-dwarf-file_ -split-dwarf-output_", Refused("split DWARF is not written; use -gno-split-dwarf")),
    ("-gdwarf64", Refused("DWARF is written in its 32-bit format")),
    ("-fforce-dwarf-frame", Refused("call frames are described only with debug information; use -g1")),
    ("--gsframe", Refused("SFrame tables are not written")),
    ("-fno-use-init-array", Refused("constructors always go into .init_array")),
    ("-fbasic-block-sections=none", Always),
    ("-fbasic-block-sections=* -fbasic-block-address-map -fexperimental-call-graph-section -fpseudo-probe-for-profiling",
     Refused("blocks and calls are not described for profilers")),
    ("-fthinlto-index=* -fthin-link-bitcode=*", Refused("a link optimises the whole program at once")),
    ("-fjmc -fms-hotpatch -enable-tlsdesc -mabi=vec-extabi -mregnames -mrelax-relocations=no -as-secure-log-file_ \
      -femit-compact-unwind-non-canonical -fswift-async-fp=* -fcuda-is-device --hipstdpar* -mxcoff-roptr \
      -mignore-xcoff-visibility", Refused("it is for other targets")),
];

/// The values of [`Fate::TranslatedNow`] options that a link assumes, or finds in the IR.
const ASSUMED: [&str; 6] = [
    "-relocation-model=static",
    "-relocation-model=pic",
    "-meabi=default",
    "-thread-model=posix",
    "-exception-model=default",
    "-exception-model=arm",
];

/// What a job asks of the optimiser and the code generator.
#[derive(Debug, Default)]
pub struct Requests {
    /// Options of `compile`.
    pub options: Vec<OsString>,
    /// The words of the job that clang might not know, in order.
    pub ours_alone: Vec<Range<usize>>,
    pub warnings: Vec<String>,
    pub needs_clang_passes: bool,
    pub skips_optimizer: bool,
    /// Whether there is an option that bitcode would not carry to a link.
    pub must_compile_now: bool,
}

/// Where the value of an option is.
enum Value<'a> {
    Here(&'a str),
    InNextWord,
}

fn look_up(word: &str) -> Option<(Fate, Value<'_>)> {
    let mut rows =
        OPTIONS.iter().flat_map(|&(spellings, fate)| spellings.split(' ').map(move |spelling| (spelling, fate)));
    rows.find_map(|(spelling, fate)| match (spelling.strip_suffix('_'), spelling.strip_suffix('*')) {
        (Some(name), _) => (name == word).then_some((fate, Value::InNextWord)),
        (_, Some(start)) => word.strip_prefix(start).map(|rest| (fate, Value::Here(rest))),
        _ => (spelling == word).then_some((fate, Value::Here(""))),
    })
}

/// Reads the `words` of a job of the front end.
pub fn classify(words: &[OsString]) -> Result<Requests> {
    let (mut requests, mut words) = (Requests::default(), words.iter().enumerate());
    while let Some((at, word)) = words.next() {
        let mut name = word.to_string_lossy().into_owned();
        if let ("-mllvm", Some((_, option))) = (&*name, words.clone().next()) {
            words.next();
            name = format!("!-{}", option.to_string_lossy().trim_start_matches('-'));
            if look_up(&name).is_none() {
                // `compile` knows it or refuses it.
                requests.options.push(option.clone());
                requests.ours_alone.push(at..at + 2);
                requests.must_compile_now = true;
            }
        }
        let Some((fate, value)) = name.starts_with(['-', '!']).then(|| look_up(&name)).flatten() else { continue };
        let value = match value {
            Value::Here(rest) => rest.into(),
            Value::InNextWord => words.next().map(|(_, value)| value.clone()).unwrap_or_default(),
        };
        match fate {
            Translated(ours) | TranslatedNow(ours) => {
                let option = OsString::from_iter([ours.as_ref(), &*value]);
                requests.must_compile_now |=
                    matches!(fate, TranslatedNow(_)) && !ASSUMED.iter().any(|it| option == *it);
                // A value that is not Unicode has to be a word of its own.
                match (option.to_str(), ours.strip_suffix('=')) {
                    (None, Some(name)) => requests.options.extend([name.into(), value]),
                    _ => requests.options.push(option),
                }
            }
            Always | Hint => {}
            NeedsPasses => requests.needs_clang_passes = true,
            SkipsOptimizer => requests.skips_optimizer = true,
            Unused => requests.warnings.push(format!("clang's option '{name}' has no effect on Tinsmith's passes")),
            Refused(reason) => return Err(format!("clang's option '{name}' is not supported: {reason}").into()),
        }
    }
    Ok(requests)
}

/// One line for each option, in the columns of `-print-support`.
pub fn table() -> String {
    let mut text = "kind\tname\tsupport\tnote\n".to_owned();
    for &(spellings, fate) in OPTIONS {
        let (support, note) = match fate {
            Translated(ours) | TranslatedNow(ours) => ("honoured", ours),
            Always | SkipsOptimizer => ("honoured", ""),
            NeedsPasses => ("honoured", "clang optimises"),
            Hint => ("hint", ""),
            Unused => ("hint", "with a warning"),
            Refused(reason) => ("refused", reason),
        };
        for name in spellings.split(' ').map(|spelling| spelling.trim_end_matches('_').replace('!', "-mllvm ")) {
            text += &format!("clang option\t{name}\t{support}\t{note}\n");
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classified(line: &str) -> Result<Requests> {
        classify(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn values_are_not_taken_for_options() {
        let requests = classified("-cc1 -D -fdata-sections -target-feature -neon -Ofast -I inc -Ilib").unwrap();
        assert_eq!(requests.options, ["-default-features=-neon", "-O3", "-I=inc", "-I=lib"]);
        assert!(!requests.must_compile_now && !requests.needs_clang_passes);
    }

    #[test]
    fn what_a_link_would_lose_is_compiled_at_once() {
        assert!(classified("-mrelocation-model rwpi").unwrap().must_compile_now);
        assert!(!classified("-mrelocation-model pic -mllvm -arm-implicit-it=always").unwrap().must_compile_now);
        let requests = classified("-cc1 -mllvm -bpf-verify -mllvm -asan-stack=0").unwrap();
        assert_eq!((requests.options, requests.ours_alone.first()), (vec!["-bpf-verify".into()], Some(&(1..3))));
        assert!(requests.must_compile_now && requests.needs_clang_passes);
    }

    #[test]
    fn vectorisers_and_remarks_are_passed_on() {
        let requests = classified("-vectorize-slp -Rpass=slp -Rpass-missed").unwrap();
        assert_eq!(requests.options, ["-vectorize-slp", "-pass-remarks=slp", "-pass-remarks-missed=.*"]);
        assert!(requests.warnings.is_empty());
    }

    #[test]
    fn a_refusal_names_the_option() {
        assert!(classified("-fno-use-init-array").unwrap_err().to_string().contains("'-fno-use-init-array'"));
    }
}
