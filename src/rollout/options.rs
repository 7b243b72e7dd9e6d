//! Salt's settings for one host, which its grains and its pillar may give too.

use super::job::Task;
use super::view::Premise;
use crate::arguments::{Call, FromValue};
use crate::contract::FunctionEntry;
use crate::error::{Result, error};
use crate::pattern::wildcard;
use crate::protocol::Step;
use crate::states;
use crate::tree::ConfigKind;
use crate::value::{Map, Value};

impl Premise<'_> {
    /// From the roster and the configuration alone.
    fn configured(&self, name: &str) -> Option<&Value> {
        let config = &self.rollout.library.config;
        let of_hosts = [self.member.entry.settings.get("minion_opts"), config.get("ssh_minion_opts")];
        let is_own = config.kind() == ConfigKind::Minion && config.place(name).is_some();
        of_hosts.into_iter().flatten().find_map(|opts| opts.get(name)).or(config.get(name).filter(|_| is_own))
    }

    fn of_grains_or_pillar(&self, name: &str, pillar: &Map) -> Result<Option<Value>> {
        let of_pillar = || pillar.get(name).or_else(|| pillar.get("master")?.get(name)).cloned();
        Ok(self.member.grain(self.rollout, self.stored.as_ref(), name)?.or_else(of_pillar))
    }

    /// Salt's `config.option`.
    pub fn option(&self, name: &str, pillar: &Map) -> Result<Value> {
        match self.configured(name) {
            Some(value) => Ok(value.clone()),
            None => self.of_grains_or_pillar(name, pillar).map(Option::unwrap_or_default),
        }
    }

    pub fn failhard(&self) -> bool {
        self.configured("failhard").map_or(self.rollout.settings.failhard, Value::is_truthy)
    }

    /// Whether this host's own setting `test` makes the job a dry run. `test=` on the command line wins.
    pub fn asks_for_dry_run(&self, pillar: &Map) -> bool {
        let job = &self.rollout.job;
        let applies = job.applied_states().is_some() || matches!(job.task, Task::Rollback(_));
        applies
            && !job.is_test_given
            && (self.member.is_targeted() || self.member.is_controller)
            && (self.configured("test").is_some_and(Value::is_truthy)
                || self.of_grains_or_pillar("test", pillar) == Ok(Some(true.into())))
    }

    /// As [`Self::asks_for_dry_run`], and notes it for what follows the job.
    pub fn settles_on_dry_run(&self) -> bool {
        let is_asked = !self.rollout.job.render.test && self.asks_for_dry_run(&self.pillar().pillar.data);
        if is_asked && self.member.dry_run.set(()).is_ok() {
            let remark = error!("this is a dry run, because `test` is set for this host");
            self.member.warn(remark.hint("give test=False to make the changes"));
        }
        is_asked
    }

    pub fn fill_in_defaults(&self, steps: &mut [Step], pillar: &Map) -> Result<()> {
        for step in steps {
            for (argument, setting) in states::of_step(step).map_or(&[][..], |state| state.defaults) {
                if step.arguments.given(argument).is_none()
                    && let Some(value) = Some(self.option(setting, pillar)?).filter(Value::is_truthy)
                {
                    match states::of_step(step).is_some_and(|state| state.signature.takes(argument)) {
                        true => step.arguments.set(*argument, value),
                        false => {
                            step.refusal =
                                Some(error!("brine does not support '{setting}'").hint("remove it"))
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// `cmd_blacklist_glob` and `cmd_whitelist_glob`, which bind the commands of a command line.
    pub fn allow_command(&self, function: &str, call: &Call) -> Result<()> {
        let given = |entry: &FunctionEntry| entry.signature.by_name(call).take(entry.command?);
        let Some(command) = states::find_function(function).and_then(given) else { return Ok(()) };
        let command = Vec::from_iter(command.one_or_many().iter().map(Value::to_string)).join(" ");
        let config = &self.rollout.library.config;
        let patterns = |name: &str| {
            let found = self.configured(name).or(config.get(name)).cloned();
            // As with salt-ssh, a command over SSH needs no pillar.
            let of_pillar = || self.pillar().pillar.data.get(name).cloned();
            let found = found.or(self.member.bare_layers(self.rollout)?.get(name).cloned());
            let found = found.or_else(|| (config.kind() == ConfigKind::Minion).then(of_pillar).flatten());
            Vec::<String>::from_value(found.unwrap_or_default()).map_err(|error| error.during(name))
        };
        let matches = |pattern: &String| wildcard(pattern, &command);
        if let Some(pattern) = patterns("cmd_blacklist_glob")?.into_iter().find(matches) {
            return Err(error!("the command is not permitted: cmd_blacklist_glob has '{pattern}'")
                .hint("run another, or change that setting"));
        }
        match patterns("cmd_whitelist_glob")? {
            allowed if allowed.is_empty() || allowed.iter().any(matches) => Ok(()),
            _ => Err(error!("the command is not permitted: nothing in cmd_whitelist_glob matches it")
                .hint("run another, or change that setting")),
        }
    }
}
