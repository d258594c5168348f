//! The tests that are files; `tests/README.md` describes them.

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial};
use tinsmith::pass::instrument::diff;
use tinsmith_tests::interpreter::{Datum, Interpreter};
use tinsmith_tests::machine::{CORES, Core};
use tinsmith_tests::{bpf, run_main, tinsmith};

/// The ways in which a program that is run gets compiled.
const COMMANDS: [&str; 4] =
    ["llc -O0", "llc -O2", "llc -O2 -opt-bisect-limit=0 -opt-bisect-verbose=false", "compile -O2"];

#[derive(Clone)]
struct Case {
    path: PathBuf,
    text: String,
}

impl Case {
    /// The cases in `folder`, each with its name.
    fn all(folder: &str) -> Vec<(String, Case)> {
        let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).expect("the folder exists");
        let mut paths: Vec<PathBuf> = entries.map(|entry| entry.expect("the folder is readable").path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "ll" || extension == "mir"));
        paths.sort();
        let read = |path: PathBuf| {
            let name = format!("{folder}/{}", path.file_stem().unwrap_or_default().display());
            (name, Case { text: std::fs::read_to_string(&path).expect("the case is readable"), path })
        };
        paths.into_iter().map(read).collect()
    }

    /// The rest of the line that starts with `; key:`.
    fn directive(&self, key: &str) -> Option<&str> {
        self.text.lines().find_map(|line| line.strip_prefix("; ")?.strip_prefix(key)?.strip_prefix(':')).map(str::trim)
    }

    fn flags(&self) -> String {
        let language = if self.path.extension().is_some_and(|extension| extension == "mir") { "-x mir" } else { "" };
        format!("{language} {}", self.directive("flags").unwrap_or_default())
    }

    /// The cores that `; cores:` names, or else `default`.
    fn cores(&self, default: &[Core]) -> Vec<Core> {
        let find = |name| {
            *CORES
                .iter()
                .find(|core| core.name == name)
                .unwrap_or_else(|| panic!("{}: no core '{name}'", self.path.display()))
        };
        self.directive("cores").map_or(default.to_vec(), |names| names.split_whitespace().map(find).collect())
    }

    /// Compares `actual` with the file beside the case that has this extension, or with `BLESS=1` writes it.
    fn matches(&self, extension: &str, actual: &str) -> Result<(), Failed> {
        let path = self.path.with_extension(extension);
        if std::env::var_os("BLESS").is_some() {
            return Ok(std::fs::write(path, actual)?);
        }
        let expected = std::fs::read_to_string(&path).unwrap_or_default().replace("\r\n", "\n");
        if expected == actual {
            Ok(())
        } else {
            Err(format!("{} differs; BLESS=1 updates it\n{}", path.display(), diff(&expected, actual)).into())
        }
    }
}

fn execution(name: &str, case: &Case) -> Vec<Trial> {
    let trial = |core: Core| {
        let case = case.clone();
        Trial::test(format!("{name}::{}", core.name), move || {
            let run = |command| {
                run_main(&format!("{command} {}", case.flags()), core, &case.text)
                    .map_err(|error| format!("{command}: {error}"))
            };
            Ok(COMMANDS.into_iter().try_for_each(run)?)
        })
    };
    case.cores(&CORES).into_iter().map(trial).collect()
}

fn bpf_execution(name: &str, case: &Case) -> Vec<Trial> {
    let trial = |version: u8| {
        let case = case.clone();
        Trial::test(format!("{name}::v{version}"), move || {
            let run = |command| {
                bpf::run_main(&format!("{command} {}", case.flags()), version, &case.text)
                    .map_err(|error| format!("{command}: {error}"))
            };
            Ok(COMMANDS.into_iter().try_for_each(run)?)
        })
    };
    (1..=4).map(trial).collect()
}

fn golden(name: &str, case: &Case) -> Vec<Trial> {
    let trial = |core: Core| {
        let case = case.clone();
        Trial::test(format!("{name}::{}", core.name), move || {
            let command = format!("llc {}", case.flags());
            run_main(&command, core, &case.text)?;
            case.matches(
                &format!("{}.s", core.name),
                &tinsmith(&format!("{command} {}", core.flags.join(" ")), &case.text).text()?,
            )
        })
    };
    case.cores(&CORES[1..2]).into_iter().map(trial).collect()
}

fn interpret_main(text: &str) -> Result<(), String> {
    let module = tinsmith::read("<case>", text).map_err(|error| error.to_string())?;
    let result = Interpreter::new(&module)?.call("main", &[])?;
    if result == Datum::bits(0) { Ok(()) } else { Err(format!("main returned {result:?}")) }
}

fn optimisation(name: &str, case: &Case) -> Vec<Trial> {
    let case = case.clone();
    vec![Trial::test(name, move || {
        let passes = case.directive("passes").ok_or("the case needs a '; passes:' line")?;
        let command = format!("opt -mtriple=thumbv7m-none-eabi -verify-each -verify-cfg-preserved -passes={passes}");
        let optimised = tinsmith(&command, &case.text).text()?;
        interpret_main(&case.text).map_err(|error| format!("before: {error}"))?;
        interpret_main(&optimised).map_err(|error| format!("after: {error}"))?;
        // The expectation leaves out the heading, which is the same everywhere, and `main`, which only checks.
        let (before, main) = optimised.split_once("define i32 @main(").ok_or("the case needs a main")?;
        let shown = [
            before.split_once("\n\n").unwrap_or_default().1,
            main.split_once("\n}\n").unwrap_or_default().1.trim_start(),
        ];
        case.matches("out", &format!("{}\n", shown.concat().trim_end()))
    })]
}

fn rejection(name: &str, case: &Case) -> Vec<Trial> {
    let case = case.clone();
    vec![Trial::test(name, move || {
        let expected = case.directive("error").ok_or("the case needs an '; error:' line")?;
        let output =
            tinsmith(&format!("llc {} {}", case.cores(&CORES[1..2])[0].flags.join(" "), case.flags()), &case.text);
        let is_rejected = !output.success
            && output.stdout.is_empty()
            && output.stderr.lines().next().is_some_and(|line| line.contains(expected));
        if is_rejected {
            Ok(())
        } else {
            Err(format!("expected the error '{expected}', but got: {}", output.stderr).into())
        }
    })]
}

fn main() -> std::process::ExitCode {
    type Kind = fn(&str, &Case) -> Vec<Trial>;
    let kinds: [(&str, Kind); 5] =
        [("run", execution), ("bpf", bpf_execution), ("golden", golden), ("opt", optimisation), ("errors", rejection)];
    let trials = kinds
        .into_iter()
        .flat_map(|(folder, kind)| Case::all(folder).into_iter().flat_map(move |(name, case)| kind(&name, &case)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
