//! `rabbitmq_user.*`

use std::collections::BTreeSet;

use super::broker::{self, Broker, RIGHTS};
use super::require_vhost;
use crate::arguments::{FromValue, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::{Result, error};
use crate::value::{Map, map};

arguments! {
    /// Ensures that a user exists, with a password, tags and permissions.
    pub(super) struct Present {
        /// The user.
        name: String,
        /// Its password. A new user without one cannot log in by password.
        password: Option<String>,
        /// Remove the password of an existing user if `password` is left out.
        force: bool = false,
        /// All of its tags, as a list or with spaces between.
        tags: Option<Vec<String>>,
        /// A list of `VHOST: [CONFIGURE, WRITE, READ]`. Other virtual hosts are left alone.
        perms: Vec<Map>,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    }
}

impl Present {
    fn permissions(&self) -> Result<Vec<(String, [String; 3])>> {
        let malformed = |vhost: &str| {
            error!("`perms` of {vhost} are not three patterns")
                .hint("list those for configure, write and read")
        };
        let entries = self.perms.iter().flatten().map(|(vhost, patterns)| {
            let (vhost, patterns) = (vhost.to_string(), Vec::<String>::from_value(patterns.clone()).ok());
            let patterns = patterns.and_then(|it| it.try_into().ok()).ok_or_else(|| malformed(&vhost))?;
            Ok((vhost, patterns))
        });
        entries.collect()
    }
}

impl State for Present {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (name, password) = (self.name.as_str(), self.password.as_deref());
        let wanted_permissions = self.permissions()?;
        let broker = Broker::new(host, self.runas.as_deref())?;
        let definitions = broker.definitions(host)?;
        let current = definitions.named("users", name);
        let mut user = current.cloned().unwrap_or_else(|| broker::new_user(name, password));
        let mut changes = Map::new();

        if current.is_none() {
            changes.set("user", old_and_new("", name));
        } else if (password.is_some() || self.force)
            && !broker::has_password(&user, password.unwrap_or_default())
        {
            user = broker::with_password(user, password);
            let (old, new) =
                if password.is_some() { ("", "Set password.") } else { ("Removed password.", "") };
            changes.set("password", old_and_new(old, new));
        }
        if let Some(tags) = self.tags.as_deref().map(broker::split_tags) {
            let old = broker::tags_of(&user);
            if BTreeSet::from_iter(&old) != BTreeSet::from_iter(&tags) {
                user.set("tags", tags.join(","));
                changes.set("tags", old_and_new(old, tags));
            }
        }
        let users = Vec::from_iter((!changes.is_empty()).then_some(user));

        let held = definitions.permissions("user", name, "vhost");
        let (mut old, mut new, mut permissions) = (Map::new(), Map::new(), Vec::new());
        for (vhost, patterns) in &wanted_permissions {
            require_vhost(vhost, &definitions, host)?;
            let (rights, had) = (RIGHTS.into_iter().zip(patterns).collect::<Map>(), held.get(vhost.as_str()));
            if had.and_then(|it| it.as_map()) != Some(&rights) {
                old.extend(had.map(|had| (vhost.into(), had.clone())));
                new.set(vhost, rights);
                permissions.push(broker::permission(vhost, name, patterns.each_ref().map(String::as_str)));
            }
        }
        if !new.is_empty() {
            changes.set("perms", old_and_new(old, new));
        }

        let plan = Steps::new(format!("RabbitMQ user {name}"));
        if changes.is_empty() {
            return plan.verdict();
        }
        let import = broker.importing(map! { "users" => users, "permissions" => permissions });
        plan.step(if current.is_some() { "updated" } else { "created" }, changes, import).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Removes a user.
    pub(super) struct Absent {
        /// The user.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    }
}

impl State for Absent {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let broker = Broker::new(host, self.runas.as_deref())?;
        let plan = Steps::new(format!("RabbitMQ user {}", self.name));
        if broker.definitions(host)?.named("users", &self.name).is_none() {
            return plan.verdict();
        }
        let changes = map! { "name" => old_and_new(&self.name, "") };
        plan.running("removed", changes, broker.command(&["delete_user"], &[&self.name])).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
