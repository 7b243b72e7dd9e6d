//! Running a script by its `#!` line.

use std::os::unix::fs::{PermissionsExt, fchown};

use camino::Utf8Path;

use crate::error::{OrFail, Result, error};
use crate::system::Reader;
use crate::system::process::{Command, Output, Program, Script};

pub(super) fn run(script: &Script, host: &Reader, mut command: Command) -> Result<Output> {
    let temporary = || host.variable("TMPDIR").filter(|path| !path.is_empty()).unwrap_or("/tmp".into());
    let directory = command.cwd.clone().unwrap_or_else(|| temporary().into());
    let (file, path) = script.write_in(host, &directory)?;
    let failed = || format!("cannot write the script in {directory}");
    file.as_file().set_permissions(PermissionsExt::from_mode(0o500)).or_fail(failed)?;
    if let Some(user) = command.user.as_deref().map(|name| host.user(name)).transpose()?.flatten() {
        fchown(file.as_file(), Some(user.uid), None).or_fail(failed)?;
    }
    let mut file = file.into_temp_path();

    let shell = command.shell.clone().unwrap_or_else(|| host.default_shell());
    let mut argv = launcher(script, &path, shell)?;
    argv.push(path.to_string());
    if let Program::Argv(_, arguments) = &mut command.program {
        argv.append(arguments);
    }
    if command.background {
        // It outlives this call, so it has to remove itself.
        argv.splice(0..0, ["/bin/sh", "-c", r#""$@"; rm -f -- "$0""#, path.as_str()].map(String::from));
    }
    command.program = Program::Argv(argv.remove(0), argv);
    let output = super::run(host, &command)?;
    file.disable_cleanup(command.background);
    Ok(output)
}

/// What goes before the script's path. Naming the interpreter also works on a `noexec` mount.
fn launcher(script: &Script, path: &Utf8Path, shell: String) -> Result<Vec<String>> {
    if let Some(interpreter) = &script.interpreter {
        return Ok(vec![interpreter.to_owned()]);
    }
    if script.content.starts_with(b"\x7fELF") {
        if super::is_executable(path) {
            return Ok(Vec::new());
        }
        return Err(error!("{path} is a binary on a file system mounted noexec")
            .hint("set `cwd` to a directory that allows programs"));
    }
    let Some(rest) = script.content.strip_prefix(b"#!") else { return Ok(vec![shell]) };
    let line = String::from_utf8_lossy(rest.split(|byte| *byte == b'\n').next().unwrap_or_default());
    if line.ends_with('\r') {
        return Err(error!("the script has Windows line endings").hint("save it with LF line endings"));
    }
    // As the kernel does: everything after the interpreter is one argument.
    Ok(match line.trim().split_once([' ', '\t']) {
        Some((interpreter, argument)) => vec![interpreter.to_owned(), argument.trim().to_owned()],
        None if line.trim().is_empty() => vec![shell],
        None => vec![line.trim().to_owned()],
    })
}
