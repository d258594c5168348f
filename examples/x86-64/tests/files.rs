//! Links this target's objects with `cc` and runs them, so it needs a machine that can.

use std::process::{Command, ExitCode};

use tinsmith_filetest::{Platform, Suite};

fn run(object: &[u8]) -> Result<i32, Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("program.o"), object)?;
    if !Command::new("cc").args(["program.o", "-o", "program"]).current_dir(&folder).status()?.success() {
        return Err("cc failed".into());
    }
    Ok(Command::new(folder.path().join("program")).output()?.status.code().ok_or("the program crashed")?)
}

fn main() -> ExitCode {
    if !cfg!(all(target_arch = "x86_64", target_os = "linux")) {
        eprintln!("These tests need x86-64 Linux, and did not run.");
        return ExitCode::SUCCESS;
    }
    let platform = |name, features| {
        let flags = format!("-mtriple=x86_64-linux-gnu -relocation-model=pic -mattr={features}");
        Platform::new(name, &[&tinsmith_x86_64::TARGET], &flags, |object| {
            run(object).map_err(|error| error.to_string())
        })
    };
    let platforms = vec![platform("plain", "-bmi2"), platform("bmi2", "+bmi2")];
    Suite::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests"), platforms)
        .run("run", "plain bmi2")
        .golden("golden", "plain bmi2")
        .main()
}
