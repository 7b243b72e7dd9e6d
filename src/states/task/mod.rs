//! `task.*`: the Task Scheduler of Windows.

mod definition;

use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::{Steps, by_steps};
use crate::contract::{Family, Platform, Reply, StateEntry, functions, old_and_new, windows_state};
use crate::error::{Result, error};
use crate::system::powershell::Cmdlets;
use crate::system::{Reader, Writer};
use crate::value::{Map, map};
use definition::Definition;

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[FUNCTIONS], platform: Platform::Windows, ..Family::DEFAULT };

static STATES: &[StateEntry] =
    &[windows_state::<Absent>("task.absent"), windows_state::<Present>("task.present")];

/// The cmdlets would read a name as a pattern.
macro_rules! on_task {
    ($script:literal) => {
        concat!(
            "Get-ScheduledTask | Where-Object { $_.TaskName -eq $a.name -and $_.TaskPath -eq $a.path } | ",
            $script
        )
    };
}

const REGISTER: &str = "$o = @{}; if ($a.password) { $o.User = $a.user; $o.Password = $a.password }; \
    $null = Register-ScheduledTask -TaskName $a.name -TaskPath $a.path -Xml $a.xml -Force @o";

arguments! {
    /// Ensures that there is no such scheduled task.
    struct Absent {
        /// The task.
        name: String,
        /// Its folder in the Task Scheduler.
        location: String = "\\",
    }
}

functions! {
    /// Starts a scheduled task, and does not wait for it.
    "task.run" Absent => run(given, host);
}

fn run(given: Absent, host: &Writer) -> Result<impl Reply> {
    let script = on_task!("ForEach-Object { $_ | Start-ScheduledTask; $true }");
    match host.run_cmdlets(&Cmdlets::new(script, given.identity()))?.is_empty() {
        true => Err(error!("there is no task '{}'", given.name).hint("check its name and `location`")),
        false => Ok(true),
    }
}

impl Absent {
    fn identity(&self) -> Map {
        let path = format!("\\{}\\", self.location.trim_matches('\\')).replace("\\\\", "\\");
        map! { "name" => &self.name, "path" => path }
    }

    fn xml(&self, host: &Reader) -> Result<Option<String>> {
        let found = host.query_cmdlets(&Cmdlets::new(on_task!("Export-ScheduledTask"), self.identity()))?;
        Ok(found.first().map(ToString::to_string))
    }

    fn steps(&self, host: &Reader) -> Result<Steps> {
        let plan = Steps::new(format!("The task {}", self.name));
        let removal = Cmdlets::new(on_task!("Unregister-ScheduledTask -Confirm:$false"), self.identity());
        Ok(match self.xml(host)? {
            Some(_) => plan.with_cmdlets("removed", old_and_new(&self.name, ()), removal),
            None => plan,
        })
    }
}

arguments! {
    /// Ensures a scheduled task with one trigger and one program.
    struct Present {
        task: ..Absent,
        /// Whom it runs as.
        user_name: String = "System",
        /// That user's password. Without it, the task runs only while the user is logged on.
        password: NonEmpty<String>,
        /// Replace a task of this name that differs.
        force: bool = false,
        definition: ..Definition,
    }
    lacks: network_id, network_name, delete_after, idle_stop_on_end, idle_restart
}

impl Present {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        let wanted = self.definition.settings(&self.user_name, self.password.0.is_some())?;
        let plan = Steps::new(format!("The task {}", self.task.name));
        let (words, changes) = match self.task.xml(host)? {
            None => ("created", old_and_new((), &self.task.name)),
            Some(xml) => ("replaced", wanted.differences(host, &xml)?),
        };
        if changes.is_empty() {
            return Ok(plan);
        }
        if words == "replaced" && !self.force {
            let differing = Vec::from_iter(changes.keys().map(ToString::to_string)).join(", ");
            return Err(
                error!("a task of this name exists, and differs in {differing}").hint("add `force: True`")
            );
        }
        let mut arguments = self.task.identity();
        arguments.extend(
            map! { "xml" => wanted.xml(), "user" => &self.user_name, "password" => self.password.0.clone() },
        );
        Ok(plan.with_cmdlets(words, changes, Cmdlets::new(REGISTER, arguments)))
    }
}

by_steps!(Absent, Present);
