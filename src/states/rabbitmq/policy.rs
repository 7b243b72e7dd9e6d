//! `rabbitmq_policy.*`

use super::broker::{self, Broker};
use super::require_vhost;
use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::Result;
use crate::value::{Map, Value, map};

arguments! {
    /// Ensures that a policy exists with this pattern, definition and priority.
    pub(super) struct Present {
        /// The policy.
        name: String,
        /// A regular expression for the names that it applies to.
        pattern: String,
        /// A dictionary, or JSON for one.
        definition: Value,
        /// The highest of the matching policies applies.
        priority: i64 = 0,
        /// The virtual host.
        vhost: String = "/",
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
        /// `queues`, `exchanges` or `all`. Left out, it stays as it is, or is `all` in a new policy.
        apply_to: NonEmpty<String>,
    }
}

fn subject(name: &str, vhost: &str) -> String {
    format!("RabbitMQ policy {name} of {vhost}")
}

impl State for Present {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let place = (self.vhost.as_str(), self.name.as_str());
        let mut wanted = broker::policy(place, &self.pattern, &self.definition, self.priority, "all")?;
        let broker = Broker::new(host, self.runas.as_deref())?;
        let definitions = broker.definitions(host)?;
        require_vhost(&self.vhost, &definitions, host)?;
        let current = definitions.policy(&self.vhost, &self.name);
        if let Some(scope) = self.apply_to.0.as_deref().or(current.and_then(|it| it.text("apply-to"))) {
            wanted.set("apply-to", scope);
        }
        let plan = Steps::new(subject(&self.name, &self.vhost));
        let import = broker.importing(map! { "policies" => vec![wanted.clone()] });
        let Some(current) = current else {
            return plan.step("created", old_and_new(Map::new(), &self.name), import).verdict();
        };
        let (mut old, mut new) = (Map::new(), Map::new());
        for (field, value) in wanted.iter().filter(|(field, value)| current.get(*field) != Some(*value)) {
            let argument = field.to_string().replace('-', "_");
            old.set(&argument, current.get(field));
            new.set(argument, value);
        }
        if new.is_empty() {
            return plan.verdict();
        }
        let fields = Vec::from_iter(new.keys().map(Value::to_string)).join(", ");
        plan.step(format!("given another {fields}"), old_and_new(old, new), import).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Removes a policy.
    pub(super) struct Absent {
        /// The policy.
        name: String,
        /// The virtual host.
        vhost: String = "/",
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    }
}

impl State for Absent {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let broker = Broker::new(host, self.runas.as_deref())?;
        let plan = Steps::new(subject(&self.name, &self.vhost));
        if broker.definitions(host)?.policy(&self.vhost, &self.name).is_none() {
            return plan.verdict();
        }
        let clear = broker.command(&["clear_policy", &format!("--vhost={}", self.vhost)], &[&self.name]);
        plan.running("removed", old_and_new(&self.name, ""), clear).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
