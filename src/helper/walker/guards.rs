//! `onlyif`, `unless`, `creates` and `check_cmd`: conditions that are asked of the machine.

use camino::Utf8Path;

use super::pending_reactions::key;
use super::slots;
use crate::arguments::Call;
use crate::contract::ActingRun;
use crate::error::{Result, error};
use crate::protocol::Step;
use crate::states;
use crate::system::Writer;
use crate::value::{Map, Value};

/// A state's arguments that also say how its guard commands run.
pub(super) const COMMAND_OPTIONS: &[&str] = &[
    "cwd",
    "root",
    "runas",
    "runas_password",
    "env",
    "prepend_path",
    "timeout",
    "success_retcodes",
    "shell",
];

pub(super) struct Guards<'a> {
    pub step: &'a Step,
    pub host: &'a Writer,
    pub run: &'a dyn ActingRun,
}

impl Guards<'_> {
    /// Why the state need not run, if a guard says so.
    pub fn reason_to_skip(&self, warnings: &mut Vec<String>) -> Result<Option<String>> {
        if self.all_hold("onlyif", warnings)? == Some(false) {
            return Ok(Some("Skipped: onlyif does not hold".into()));
        }
        let reason = self.sign_of_being_done(warnings)?;
        // What a state left half-way may be just what these two look for.
        Ok(if reason.is_some() && self.host.has_unfinished_work(&key(self.step))? { None } else { reason })
    }

    fn sign_of_being_done(&self, warnings: &mut Vec<String>) -> Result<Option<String>> {
        if self.all_hold("unless", warnings)? == Some(true) {
            return Ok(Some("Skipped: unless holds".into()));
        }
        let exists = |path: &Value| path.as_str().is_some_and(|path| Utf8Path::new(path).exists());
        Ok(match self.step.arguments.get("creates") {
            Some(Value::List(paths)) if paths.iter().all(exists) => {
                Some("Skipped: every path in creates exists".into())
            }
            Some(path) if exists(path) => Some(format!("Skipped: {path} exists")),
            _ => None,
        })
    }

    /// The directory that guard commands should run in, if it is not there.
    pub fn missing_directory(&self) -> Option<String> {
        self.command_options().text("cwd").filter(|cwd| !Utf8Path::new(cwd).is_dir()).map(str::to_owned)
    }

    /// Whether every command of `check_cmd` succeeds.
    pub fn confirm(&self, commands: &[String]) -> Result<bool> {
        let mut options = self.command_options();
        options.retain(|name, _| matches!(name.as_str(), Some("runas" | "runas_password")));
        for command in commands {
            if !self.succeeds(command, options.clone()).map_err(|cause| cause.during("`check_cmd`"))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Gives nothing if the guard has no say.
    fn all_hold(&self, guard: &str, warnings: &mut Vec<String>) -> Result<Option<bool>> {
        let conditions = self.step.arguments.get(guard).map_or(&[][..], Value::one_or_many);
        for condition in conditions {
            let holds = match condition {
                Value::Str(command) => self.succeeds(command, self.command_options()),
                Value::Map(call) if call.is_empty() => {
                    warnings.push(format!("`{guard}` is an empty dictionary, so it is ignored as in Salt"));
                    return Ok(None);
                }
                Value::Map(call) => self.function_holds(call.clone()),
                other => {
                    warnings.push(format!(
                        "`{guard}` is {}, not a command, so it is ignored as in Salt (quote it to run it)",
                        other.kind()
                    ));
                    return Ok(None);
                }
            };
            if !holds.map_err(|cause| cause.during(format_args!("`{guard}`")))? {
                return Ok(Some(false));
            }
        }
        Ok((!conditions.is_empty()).then_some(true))
    }

    fn command_options(&self) -> Map {
        let arguments = &self.step.arguments;
        let excluded = arguments.get("cmd_opts_exclude").map_or(&[][..], Value::one_or_many);
        let own = states::find(&self.step.full_function()).map_or(&[][..], |entry| entry.not_for_guards);
        COMMAND_OPTIONS
            .iter()
            .filter(|&&name| !excluded.contains(&name.into()))
            .filter(|name| !own.contains(name))
            .filter_map(|&name| Some((name, arguments.given(name)?)))
            .collect()
    }

    fn succeeds(&self, command: &str, mut options: Map) -> Result<bool> {
        options.set("python_shell", true);
        let call = Call { positional: vec![command.into()], named: options };
        Ok(self.run.call(&self.host.for_guard(), "cmd.retcode", call)?.value == Value::Int(0))
    }

    fn function_holds(&self, mut named: Map) -> Result<bool> {
        let Some(Value::Str(function)) = named.take("fun") else {
            return Err(error!("a dictionary here needs `fun`")
                .hint("name a function, or quote the command if it has a colon in it"));
        };
        let path = named.take("get_return").filter(Value::is_truthy);
        slots::fill(&mut named, self.host, self.run)?;
        let positional = named.take("args").unwrap_or_default().one_or_many().to_vec();
        let returned = self.run.call(self.host, &function, Call { positional, named })?;
        let value = match path {
            Some(path) => returned.value.traverse(&path.to_string(), ":"),
            None => Some(&returned.value),
        };
        Ok(returned.succeeded && value.is_some_and(Value::is_truthy))
    }
}
