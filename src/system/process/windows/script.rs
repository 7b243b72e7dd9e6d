//! Running a script by its extension.

use std::mem;

use camino::Utf8PathBuf;
use windows_sys::Win32::Globalization::GetOEMCP;

use super::shell::{POWERSHELL_OPTIONS, quote};
use crate::error::{OrFail, Result, error};
use crate::system::Reader;
use crate::system::process::{Command, Output, Program, Script, is_powershell, program_name};
use crate::system::text::{Encoding, Errors};

enum Runner {
    PowerShell(String),
    Cmd,
    Interpreter(String),
    Itself,
}

pub(super) fn run(script: &Script, host: &Reader, mut command: Command) -> Result<Output> {
    let runner = runner(script, command.shell.as_deref())?;
    let mut script = script.clone();
    let text =
        str::from_utf8(&script.content).ok().map(|text| text.trim_start_matches('\u{feff}').to_owned());
    // SAFETY: it takes nothing.
    let own_page = unsafe { GetOEMCP() };
    match (&runner, text) {
        // Without the mark, Windows PowerShell reads a file in the ANSI code page.
        (Runner::PowerShell(_), Some(text)) => script.content = format!("\u{feff}{text}").into(),
        // cmd takes the mark for a command, and loses its place among bare line feeds.
        (Runner::Cmd, Some(text)) => {
            let text = text.replace("\r\n", "\n").replace('\n', "\r\n");
            // cmd reads a file in its console's code page, and does so most reliably in the machine's own.
            let page = command.code_page.unwrap_or(own_page);
            let encoded =
                Encoding::named(&format!("cp{page}")).and_then(|it| it.encode(&text, Errors::Strict));
            let encoded = encoded.ok().filter(|_| !text.is_ascii());
            command.code_page = encoded.as_ref().map_or(command.code_page, |_| Some(page));
            script.content = encoded.unwrap_or_else(|| text.into());
        }
        (Runner::Cmd, None) => command.code_page = command.code_page.or(Some(own_page)),
        _ => {}
    }
    match runner {
        Runner::PowerShell(_) => script.extension = Some("ps1".into()),
        Runner::Cmd if !is_batch(&extension(&script)) => script.extension = Some("cmd".into()),
        _ => {}
    }

    let directory = Utf8PathBuf::try_from(std::env::temp_dir()).or_fail(|| "cannot find the TEMP folder")?;
    let (file, path) = script.write_in(host, &directory)?;
    let mut words = vec![path.into_string()];
    if let Program::Argv(_, arguments) = &mut command.program {
        words.extend(mem::take(arguments));
    }
    command.program = match runner {
        Runner::PowerShell(shell) => {
            let options = POWERSHELL_OPTIONS.into_iter().chain(["-File"]).map(String::from);
            Program::Argv(shell, options.chain(words).collect())
        }
        Runner::Cmd => {
            command.shell = Some("cmd".into());
            let mut words = words.iter().map(|word| quote(word)).collect::<Result<Vec<_>>>()?;
            words.append(&mut command.raw_arguments);
            Program::Line(words.join(" "))
        }
        Runner::Interpreter(program) => Program::Argv(program, words),
        Runner::Itself => Program::Argv(words.remove(0), words),
    };
    super::run_keeping(host, &command, file.into_temp_path())
}

fn extension(script: &Script) -> String {
    script.extension.as_deref().unwrap_or_default().to_lowercase()
}

fn is_batch(extension: &str) -> bool {
    ["bat", "cmd"].contains(&extension)
}

fn runner(script: &Script, shell: Option<&str>) -> Result<Runner> {
    let by_name = |name: &str| match name {
        _ if is_powershell(name) => Runner::PowerShell(name.into()),
        _ if program_name(name) == "cmd" => Runner::Cmd,
        _ => Runner::Interpreter(name.into()),
    };
    if let Some(interpreter) = &script.interpreter {
        return Ok(by_name(interpreter));
    }
    Ok(match extension(script).as_str() {
        "exe" | "com" => Runner::Itself,
        "ps1" => by_name(shell.filter(|shell| is_powershell(shell)).unwrap_or("powershell")),
        "py" => by_name("python"),
        other if is_batch(other) => Runner::Cmd,
        _ => by_name(shell.ok_or_else(|| {
            error!("Windows cannot tell what runs this script")
                .hint("end its name in .ps1, .cmd or .bat, or set `shell`")
        })?),
    })
}
