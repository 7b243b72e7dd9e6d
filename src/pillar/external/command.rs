//! `cmd_yaml` and `cmd_json`: what a command on the controller prints.

use super::{Compiler, Sourced, from_source};
use crate::arguments::{Arguments, Call, arguments};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::process::Command;
use crate::value::{Map, json};

arguments! {
    /// Pillar from the output of a command.
    struct Printed {
        /// `%s` stands for the host's id.
        command: String,
    }
}

pub(super) fn yaml(compiler: &mut Compiler, call: Call, _: &Map) -> Result<Sourced> {
    let line = Printed::bind(call)?.command;
    let id = compiler.host.id();
    // It cannot be quoted, since the line may have quotes of its own round the `%s`.
    if line.contains("%s") && !id.chars().all(|c| c.is_alphanumeric() || "._-+:@,=".contains(c)) {
        return Err(
            error!("the id '{id}' is not safe in a shell command").hint("rename the host, or use cmd_json")
        );
    }
    let printed = output(&Command::shell(line.replace("%s", id)).with_shell("/bin/sh"))?;
    from_source("cmd_yaml", crate::yaml::load(&printed, "the output of cmd_yaml")?.value)
}

/// As in Salt, this one has no shell.
pub(super) fn json(compiler: &mut Compiler, call: Call, _: &Map) -> Result<Sourced> {
    let words = shlex::split(&Printed::bind(call)?.command).unwrap_or_default();
    let mut words = words.iter().map(|word| word.replace("%s", compiler.host.id()));
    let program =
        words.next().ok_or_else(|| error!("the command is empty, or a quote in it is not closed"))?;
    from_source("cmd_json", json::loads(&output(&Command::new(program).args(words).written_in_tree())?)?)
}

fn output(command: &Command) -> Result<String> {
    let mut output = Reader::default().query(command)?.whole()?;
    // Taken out first, so that a failure cannot quote secrets from it.
    let printed = std::mem::take(&mut output.stdout);
    output.checked().map(|_| printed)
}
