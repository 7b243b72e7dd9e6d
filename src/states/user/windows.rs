//! `user.present` and `user.absent` on Windows.

use super::absent::Absent;
use super::password::REDACTED;
use super::present::Present;
use crate::arguments::split_names;
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, OnWindows, State, Verdict, old_and_new};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::accounts::local::{Field, LocalUser};
use crate::system::machine::refuse_unix_arguments;
use crate::value::map;

impl State for OnWindows<Present> {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let given = &self.0;
        given.refuse_unix_arguments()?;
        let user = host.local_user(&given.name)?;
        let plan = given.plan_account(host, user.is_some())?;
        let plan = given.plan_texts(user.as_ref(), plan);
        given.plan_groups(host, user.map(|user| user.groups).unwrap_or_default(), plan)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

impl Present {
    fn refuse_unix_arguments(&self) -> Result<()> {
        let gecos = [&self.roomnumber, &self.workphone, &self.homephone, &self.other];
        let gecos =
            ["roomnumber", "workphone", "homephone", "other"].into_iter().zip(gecos.map(Option::is_some));
        let others = [
            ("uid", self.uid.0.is_some()),
            ("gid", self.gid.0.is_some()),
            ("usergroup", self.usergroup == Some(true)),
            ("shell", self.shell.0.is_some()),
            ("system", self.system),
            ("persist_home", self.persist_home),
            ("hash_password", self.hash_password),
            ("password_lock", self.password_lock.is_some()),
        ];
        let ageing = self.ageing().map(|(argument, ..)| (argument, true));
        refuse_unix_arguments(&Vec::from_iter(others.into_iter().chain(gecos).chain(ageing)))
    }

    /// The account itself, and its password.
    fn plan_account(&self, host: &Reader, exists: bool) -> Result<Steps> {
        let name = self.name.clone();
        let password = if self.empty_password { Some(String::new()) } else { self.password.0.clone() };
        let mut plan = Steps::new(format!("User {name}"));
        if !exists {
            plan.creates.push(Creation::User(name.clone()));
            let changes = map! { "name" => old_and_new((), &name) };
            return Ok(
                plan.step("created", changes, move |host| host.add_local_user(&name, password.as_deref()))
            );
        }
        if let Some(password) = password.filter(|_| self.enforce_password)
            && !host.is_local_password(&name, &password)?
        {
            let changes = map! { "passwd" => REDACTED };
            plan = plan
                .step("given its password", changes, move |host| host.set_local_password(&name, &password));
        }
        Ok(plan)
    }

    fn plan_texts(&self, user: Option<&LocalUser>, mut plan: Steps) -> Steps {
        let texts = [
            (Field::FullName, self.fullname.clone()),
            (Field::Description, self.win_description.0.clone()),
            (Field::Home, self.home.0.as_ref().map(ToString::to_string)),
            (Field::HomeDrive, self.win_homedrive.0.clone()),
            (Field::Profile, self.win_profile.0.clone()),
            (Field::LogonScript, self.win_logonscript.0.clone()),
        ];
        for (field, text) in texts {
            let old = user.map_or("", |user| &user.texts[field as usize]);
            let Some(text) = text.filter(|text| text != old) else { continue };
            let (name, changes) = (self.name.clone(), map! { field.key() => old_and_new(old, &text) });
            let deed = format!("given its {}", field.key());
            plan = plan.step(deed, changes, move |host| host.set_local_text(&name, field, &text));
        }
        plan
    }

    fn plan_groups(&self, host: &Reader, held: Vec<String>, plan: Steps) -> Result<Steps> {
        let mut wanted = split_names(self.groups.as_deref().unwrap_or_default());
        for group in split_names(&self.optional_groups) {
            let exists =
                host.local_members(&group)?.is_some() || host.is_pending(&Creation::Group(group.clone()));
            wanted.extend(exists.then_some(group));
        }
        let joined = host.not_among(&wanted, &held);
        for group in &joined {
            if host.local_members(group)?.is_none() && !host.may_appear(&Creation::Group(group.clone())) {
                return Err(error!("there is no group {group}")
                    .hint("make it with `group.present`, and `require` that"));
            }
        }
        let is_exact = self.remove_groups && !(self.groups.is_none() && wanted.is_empty());
        let left = if is_exact { host.not_among(&held, &wanted) } else { Vec::new() };
        if joined.is_empty() && left.is_empty() {
            return Ok(plan);
        }
        let (name, new) = (self.name.clone(), [host.not_among(&held, &left), joined].concat());
        let changes = map! { "groups" => old_and_new(held, new) };
        Ok(plan.step("given its groups", changes, move |host| host.set_groups(&name, &wanted, !is_exact)))
    }
}

impl State for OnWindows<Absent> {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let given = &self.0;
        let (name, purge) = (given.name.clone(), given.purge);
        let plan = Steps::new(format!("User {name}"));
        if host.local_user(&name)?.is_none() && !host.is_pending(&Creation::User(name.clone())) {
            return plan.verdict();
        }
        plan.step("removed", map! { &name => "removed" }, move |host| host.delete_user(&name, purge, false))
            .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
