//! Giving a line to cmd.exe or PowerShell.

use std::os::windows::process::CommandExt;
use std::process;

use crate::error::{Result, error};
use crate::system::machine::win32;
use crate::system::process::{is_powershell, program_name};

pub(super) const POWERSHELL_OPTIONS: [&str; 4] =
    ["-NonInteractive", "-NoProfile", "-ExecutionPolicy", "Bypass"];

pub(super) fn give_line(prepared: &mut process::Command, shell: &str, line: &str, page: u32) -> Result<()> {
    if is_powershell(shell) {
        // A locked-down PowerShell refuses this, and then writes in the console's own code page.
        let setup =
            format!("try {{ [Console]::OutputEncoding = [Text.Encoding]::GetEncoding({page}) }} catch {{}}");
        let start = line.trim_start().to_lowercase().replace(' ', "");
        let must_be_first = ["param(", "[cmdletbinding", "usingnamespace", "usingmodule", "usingassembly"];
        let line = match must_be_first.iter().any(|word| start.starts_with(word)) {
            true => line.to_owned(),
            false => format!("{setup}; {line}"),
        };
        prepared.args(POWERSHELL_OPTIONS).arg("-Command").arg(line);
    } else if program_name(shell) == "cmd" {
        // cmd would stop at the first line break; Salt makes each a space.
        let line = line.trim().replace("\r\n", " ").replace('\n', " ");
        let chcp = win32::windows_folder().join(r"System32\chcp.com");
        // With /s, it drops the outer quotes and reads the rest as if it were typed.
        prepared.raw_arg(format!(r#"/d /s /c ""{chcp}" {page} <nul >nul & {line}""#));
    } else {
        return Err(error!("brine cannot give a command to the shell {shell} on Windows")
            .hint("set `shell` to cmd, powershell or pwsh"));
    }
    Ok(())
}

/// One word of a line for cmd.exe, which has no way to fence a quote, a variable or a line break.
pub(super) fn quote(word: &str) -> Result<String> {
    if word.contains(['"', '\r', '\n']) {
        return Err(error!("an argument of a batch file holds a quote or a line break")
            .hint("pass it in `env` instead"));
    }
    let is_plain = |letter: char| letter.is_alphanumeric() || r"\/:.-_+@".contains(letter);
    Ok(if !word.is_empty() && word.chars().all(is_plain) { word.to_owned() } else { format!("\"{word}\"") })
}
