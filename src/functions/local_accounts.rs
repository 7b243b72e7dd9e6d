//! What the `user` and `group` states and functions do on Windows.

use super::plan::{Plan, old_and_new};
use crate::error::{Result, error};
use crate::system::accounts::local::{Field, LocalUser, same_account};
use crate::system::machine::meaningless;
use crate::system::{Creation, Reader};
use crate::value::{Map, Value, map};

/// Fails for the first of these arguments that was given.
pub(crate) fn refuse_unix_arguments(arguments: &[(&str, bool)]) -> Result<()> {
    arguments
        .iter()
        .find(|(_, given)| *given)
        .map_or(Ok(()), |(name, _)| Err(meaningless(&format!("`{name}`"))))
}

fn has(accounts: &[String], name: &str) -> bool {
    accounts.iter().any(|account| same_account(account, name))
}

pub(super) fn user_info(host: &Reader, name: &str) -> Result<Map> {
    let Some(LocalUser { name, texts, is_disabled, groups }) = host.local_user(name)? else {
        return Ok(Map::new());
    };
    let mut info = map! { "name" => name, "active" => !is_disabled, "account_disabled" => is_disabled };
    info.extend(
        Field::ALL.into_iter().zip(texts).map(|(field, text)| (Value::from(field.key()), Value::from(text))),
    );
    info.set("groups", groups);
    Ok(info)
}

pub(super) fn group_info(host: &Reader, name: &str) -> Result<Map> {
    let describe = |members| map! { "name" => name, "passwd" => (), "gid" => (), "members" => members };
    Ok(host.local_members(name)?.map(describe).unwrap_or_default())
}

/// How a user should be. What is `None` or not listed stays as it is.
#[derive(Default)]
pub(crate) struct WantedUser {
    pub name: String,
    pub password: Option<String>,
    /// Whether an existing user gets `password` too.
    pub enforce_password: bool,
    pub texts: Vec<(Field, String)>,
    pub groups: Vec<String>,
    /// Whether it leaves the groups that are not listed.
    pub only_these_groups: bool,
}

impl WantedUser {
    pub fn plan(self, host: &Reader) -> Result<Plan> {
        let Self { name, password, enforce_password, texts, groups, only_these_groups } = self;
        let user = host.local_user(&name)?;
        let mut plan = Plan::new(format!("User {name}"));
        let account = name.clone();
        if user.is_none() {
            plan.creates.push(Creation::User(name.clone()));
            let changes = map! { "name" => old_and_new((), &name) };
            plan =
                plan.step("created", changes, move |host| host.add_local_user(&account, password.as_deref()));
        } else if let Some(password) = password.filter(|_| enforce_password)
            && !host.is_local_password(&name, &password)?
        {
            let changes = map! { "passwd" => "XXX-REDACTED-XXX" };
            plan = plan.step("given its password", changes, move |host| {
                host.set_local_password(&account, &password)
            });
        }
        for (field, text) in texts {
            let (old, account) = (user.as_ref().map_or("", |user| &user.texts[field as usize]), name.clone());
            if old != text {
                let changes = map! { field.key() => old_and_new(old, &text) };
                let deed = format!("given its {}", field.key());
                plan = plan.step(deed, changes, move |host| host.set_local_text(&account, field, &text));
            }
        }
        let held = user.map(|user| user.groups).unwrap_or_default();
        let joined: Vec<_> = groups.iter().filter(|group| !has(&held, group)).cloned().collect();
        let (left, kept): (Vec<_>, Vec<_>) =
            held.iter().cloned().partition(|group| only_these_groups && !has(&groups, group));
        for group in &joined {
            if host.local_members(group)?.is_none() && !host.may_appear(&Creation::Group(group.clone())) {
                return Err(error!("there is no group {group}")
                    .hint("make it with `group.present`, and `require` that"));
            }
        }
        if joined.is_empty() && left.is_empty() {
            return Ok(plan);
        }
        let changes = map! { "groups" => old_and_new(held, [kept, joined.clone()].concat()) };
        Ok(plan.step("given its groups", changes, move |host| {
            joined.iter().try_for_each(|group| host.set_local_membership(group, &name, true))?;
            left.iter().try_for_each(|group| host.set_local_membership(group, &name, false))
        }))
    }
}

/// How a group should be.
#[derive(Default)]
pub(crate) struct WantedGroup {
    pub name: String,
    pub add: Vec<String>,
    pub remove: Vec<String>,
    /// Whether those who are not in `add` leave.
    pub only_these: bool,
}

impl WantedGroup {
    pub fn plan(self, host: &Reader) -> Result<Plan> {
        let Self { name, mut add, remove, only_these } = self;
        let (members, group) = (host.local_members(&name)?, name.clone());
        let mut plan = Plan::new(format!("Group {name}"));
        if members.is_none() {
            plan.creates.push(Creation::Group(name.clone()));
            plan = plan
                .step("created", map! { "name" => &name }, move |host| host.set_local_group(&group, true));
        }
        let members = members.unwrap_or_default();
        let leaves = |member: &&String| has(&remove, member) || (only_these && !has(&add, member));
        let leaving: Vec<_> = members.iter().filter(leaves).cloned().collect();
        add.retain(|account| !has(&members, account));
        for (accounts, joins) in
            [(add, true), (leaving, false)].into_iter().filter(|(them, _)| !them.is_empty())
        {
            let (key, deed) =
                if joins { ("addusers", "given members") } else { ("delusers", "rid of members") };
            let group = name.clone();
            plan = plan.step(deed, map! { key => accounts.clone() }, move |host| {
                accounts.iter().try_for_each(|account| host.set_local_membership(&group, account, joins))
            });
        }
        Ok(plan)
    }
}
