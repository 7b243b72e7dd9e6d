//! `cmd.powershell`: a pipeline whose objects come back as data.

use super::options::{CommandOptions, Report};
use crate::arguments::arguments;
use crate::contract::{Run, functions};
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::system::Writer;
use crate::system::machine::is_windows;
use crate::system::process::Command;
use crate::value::{Map, Value, json, map};

arguments! {
    /// Runs a PowerShell pipeline and returns its objects; an empty dictionary if it gives none.
    pub(super) struct PowerShell {
        /// The pipeline.
        cmd: Vec<String>,
        options: ..CommandOptions,
        /// How many levels of each object to return.
        depth: Option<u32>,
        /// No effect: no other shell reads the pipeline on its way.
        _encode_cmd: bool = false,
        /// Give a list even for one object or none.
        force_list: bool = false,
    }
    lacks: template
}

functions! {
    "cmd.powershell" PowerShell => powershell(given, host, run).running("cmd");

    /// Runs a PowerShell pipeline and returns `pid`, `retcode`, `stderr`, and its objects as `result`.
    "cmd.powershell_all" PowerShell => powershell_all(given, host, run).running("cmd");
}

impl PowerShell {
    fn run(&mut self, host: &Writer, run: &dyn Run) -> Result<Report> {
        let shell = self.options.shell.take();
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
        self.options.call(command, host, run)
    }

    fn objects(&self, report: &Report) -> Option<Value> {
        let objects = match report.shown(&report.stdout).trim() {
            "" => None,
            printed => Some(json::loads(printed).unwrap_or_else(|_| printed.into())),
        };
        if self.force_list {
            Some(objects.unwrap_or_default().one_or_many().to_vec().into())
        } else {
            objects
        }
    }
}

fn powershell_all(mut given: PowerShell, host: &Writer, run: &dyn Run) -> Result<Returned> {
    let report = given.run(host, run)?;
    let mut all = report.to_map();
    all.take("stdout");
    all.extend(given.objects(&report).into_iter().flat_map(|objects| map! { "result" => objects }));
    Ok(report.returning(all))
}

fn powershell(mut given: PowerShell, host: &Writer, run: &dyn Run) -> Result<Returned> {
    let report = given.run(host, run)?;
    if report.fails_call() && !report.stderr.is_empty() {
        let failure = error!("the pipeline failed: {}", report.shown(&report.stderr));
        return Err(failure.hint("if that is expected, give ignore_retcode=True"));
    }
    Ok(report.returning(given.objects(&report).unwrap_or_else(|| Map::new().into())))
}
