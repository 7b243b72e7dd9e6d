//! `cmd.powershell`: a pipeline whose objects come back as data.

use super::command_arguments;
use crate::error::{Result, error};
use crate::functions::{Function, Run};
use crate::protocol::Returned;
use crate::system::Writer;
use crate::system::machine::is_windows;
use crate::system::process::Command;
use crate::value::{Map, json};

command_arguments! {
    /// Runs a PowerShell pipeline and returns its objects; an empty dictionary if it gives none.
    pub(super) struct PowerShell {
        /// The pipeline.
        cmd: Vec<String>,
    } and {
        /// How many levels of each object to return.
        depth: Option<u32>,
        /// No effect: no other shell reads the pipeline on its way.
        _encode_cmd: bool = false,
    }
    lacks: template
}

impl Function for PowerShell {
    fn call(mut self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        let shell = self.shell.take();
        let program =
            shell.iter().map(String::as_str).chain(["powershell", "pwsh"]).find_map(|name| host.which(name));
        let program = program.ok_or_else(|| error!("the host has no PowerShell").hint("install pwsh"))?;
        let depth = self.depth.map(|depth| format!(" -Depth {depth}")).unwrap_or_default();
        let pipeline =
            format!("{} | ConvertTo-Json{depth} -WarningAction Ignore", self.cmd.join(" ").trim_end());
        let command = match is_windows() {
            true => Command::shell(pipeline).with_shell(program),
            false => Command::new(program).args(["-NonInteractive", "-NoProfile", "-Command", &pipeline]),
        };
        let command = command.env("NO_COLOR", "1");
        let report = self.report(host.execute(&self.configure(command)?)?.whole()?);
        let succeeded = report.succeeded() || self.ignore_retcode;
        if !succeeded && !report.stderr.is_empty() {
            let failure = error!("the pipeline failed: {}", report.shown(&report.stderr));
            return Err(failure.hint("if that is expected, give ignore_retcode=True"));
        }
        let value = match report.shown(&report.stdout).trim() {
            "" => Map::new().into(),
            printed => json::loads(printed).unwrap_or_else(|_| printed.into()),
        };
        Ok(Returned { value, succeeded })
    }
}
