//! Windows' own cmdlets, whose objects are the same in every language.

use super::process::{Command, Output};
use super::{Reader, Writer};
use crate::error::{Result, error};
use crate::value::json::{self, JsonOptions};
use crate::value::{Map, Value};

/// Stands before the result, since a cmdlet may print too.
const RESULT: &str = "brine-result:";

/// A script that has its arguments in `$a`. They come on standard input, so they are neither code nor in any argv.
pub(crate) struct Cmdlets {
    script: &'static str,
    arguments: Map,
    is_for_system: bool,
}

impl Cmdlets {
    pub fn new(script: &'static str, arguments: Map) -> Self {
        Self { script, arguments, is_for_system: false }
    }

    /// For what Windows refuses to a network logon.
    pub fn by_system(self) -> Self {
        Self { is_for_system: true, ..self }
    }

    fn command(&self, host: &Reader) -> Command {
        let line = format!(
            "$ErrorActionPreference = 'Stop'; $ProgressPreference = $WarningPreference = 'SilentlyContinue'; \
             try {{ $a = [Console]::In.ReadToEnd() | ConvertFrom-Json; \
             '{RESULT}' + (ConvertTo-Json -Compress -Depth 4 -InputObject @(& {{ {} }})) }} \
             catch {{ [Console]::Error.WriteLine($_.Exception.Message); exit 1 }}",
            self.script
        );
        Command::shell(line)
            .with_shell(host.powershell())
            .stdin(json::dumps(&self.arguments.clone().into(), &JsonOptions::default()))
            .maybe(self.is_for_system.then_some("SYSTEM"), Command::user)
    }
}

fn objects(output: Output) -> Result<Vec<Value>> {
    if !output.succeeded() && !output.stderr.trim().is_empty() {
        return Err(error!("PowerShell says: {}", output.stderr.trim()));
    }
    let output = output.checked()?;
    let result = output.stdout.lines().rev().find_map(|line| line.strip_prefix(RESULT));
    let result = result.ok_or_else(|| error!("PowerShell gave no result").hint("see whether it starts"))?;
    Ok(json::loads(result)?.one_or_many().to_vec())
}

/// A property of one of those objects, as text; empty if it has none.
pub(crate) fn property(object: &Value, name: &str) -> String {
    object.get(name).filter(|value| !value.is_none()).map(Value::to_string).unwrap_or_default()
}

/// A property that is a list, which PowerShell writes without brackets when it has one item.
pub(crate) fn properties(object: &Value, name: &str) -> Vec<String> {
    let items = object.get(name).map(Value::one_or_many).unwrap_or_default();
    items.iter().filter(|item| !item.is_none()).map(Value::to_string).collect()
}

impl Reader {
    /// Nano Server has only the newer one.
    pub fn powershell(&self) -> &'static str {
        if self.which("powershell").is_some() { "powershell" } else { "pwsh" }
    }

    /// The objects that a script which changes nothing puts out.
    pub fn query_cmdlets(&self, cmdlets: &Cmdlets) -> Result<Vec<Value>> {
        objects(Output::clone(
            &*self.remembered(format!("cmdlets {} {:?}", cmdlets.script, cmdlets.arguments), || {
                self.query(&cmdlets.command(self))
            })?,
        ))
    }
}

impl Writer {
    /// An object whose `restart` is true says that the change waits for a restart.
    pub fn run_cmdlets(&self, cmdlets: &Cmdlets) -> Result<Vec<Value>> {
        let objects = objects(self.execute(&cmdlets.command(self))?)?;
        if objects.iter().any(|object| object.get("restart").is_some_and(Value::is_truthy)) {
            self.note_reboot_is_due()?;
        }
        Ok(objects)
    }
}
