//! One test for each file `tests/cases/AREA/NAME.txt`. `scripts/cases` plays them.

#[path = "suite/harness/program.rs"]
mod program;

use std::path::Path;
use std::process::Command;

use libtest_mimic::{Arguments, Failed, Trial};

fn main() {
    let cases = glob::glob("tests/cases/*/*.txt").unwrap().map(Result::unwrap);
    let trials: Vec<_> = cases
        .map(|path| {
            let name = path.strip_prefix("tests/cases").unwrap().with_extension("");
            Trial::test(name.display().to_string(), move || check(&path))
        })
        .collect();
    assert!(!trials.is_empty(), "no cases were found; run this from the project's root");
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check(case: &Path) -> Result<(), Failed> {
    let output = Command::new("scripts/cases").arg("check").arg(program::brine()).arg(case).output()?;
    if output.status.success() {
        return Ok(());
    }
    Err(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into())
}
