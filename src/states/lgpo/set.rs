//! `lgpo.set`: policies by the names that the policy editor shows.

use super::pol::Class;
use super::security;
use super::template::{Goal, Policy};
use super::templates::Templates;
use crate::arguments::{FromValue, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, Reply, Run, State, Verdict, functions, old_and_new};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

arguments! {
    pub(super) struct Policies {
        /// The setting of each policy for the machine, by its name.
        computer_policy: Option<Map>,
        /// The same for all users.
        user_policy: Option<Map>,
        /// Give a user right to the accounts named, and take it from nobody.
        cumulative_rights_assignments: bool = true,
        /// The language in which the templates' policies are named.
        adml_language: String = "en-US",
    }
}

arguments! {
    /// Ensures settings of the local group policy: those of the host's templates, and the security settings.
    pub(super) struct Set {
        /// With `setting`, the policy: its id, its name, or the end of its path in the policy editor.
        name: String,
        /// `Enabled`, `Disabled`, `Not Configured`, all of the policy's options, or a security setting's value.
        setting: Value = (),
        /// With `setting`: `Machine`, `User` or `Both`.
        policy_class: Option<String>,
        policies: ..Policies,
        /// No effect: the templates are read again whenever one has changed.
        _refresh_cache: bool = false,
    }
}

functions! {
    /// Sets policies, as the state does.
    "lgpo.set" SetAll { policies: ..Policies, } => set(given, host, run);

    /// The setting of one policy.
    "lgpo.get_policy" Get {
        /// As for the state `lgpo.set`.
        policy_name: String,
        /// `Machine` or `User`.
        policy_class: Class,
        /// The language in which it is named.
        adml_language: String = "en-US",
    } lacks(return_value_only, return_full_policy_names, hierarchical_return) => get_policy(given, host);
}

fn set(given: SetAll, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let (name, policies) = (String::new(), given.policies);
    let state = Set { name, setting: Value::None, policy_class: None, policies, _refresh_cache: false };
    Steps::perform_checked(&state, host, run)
}

fn get_policy(given: Get, host: &Reader) -> Result<impl Reply> {
    let Get { policy_name, policy_class: class, adml_language } = given;
    match security::find(&policy_name).filter(|_| class == Class::Machine) {
        Some(setting) => setting.now(host),
        None => {
            Ok(Templates::of(host, &adml_language)?.find(class, &policy_name)?.setting(&class.read(host)?))
        }
    }
}

impl Set {
    /// For the machine, and for users.
    fn wanted(&self) -> Result<[Map; 2]> {
        let Policies { computer_policy, user_policy, .. } = &self.policies;
        let several = [computer_policy, user_policy].map(|given| given.clone().unwrap_or_default());
        let one = || map! { &self.name => &self.setting };
        match (&self.policy_class, self.setting.is_none(), several.iter().all(|given| given.is_empty())) {
            (None, true, false) => Ok(several),
            (Some(class), false, true) if class.eq_ignore_ascii_case("both") => Ok([one(), one()]),
            (Some(class), false, true) => Ok(match Class::from_value(class.into())? {
                Class::Machine => [one(), Map::new()],
                Class::User => [Map::new(), one()],
            }),
            _ => Err(error!("it is not clear which policies are meant")
                .hint("give either `setting` and `policy_class`, or `computer_policy` and `user_policy`")),
        }
    }

    fn plan(&self, host: &Reader, class: Class, wanted: &Map, plan: Steps) -> Result<Steps> {
        let (mut edits, mut goals) = (Vec::new(), Vec::<(Policy, Goal)>::new());
        let (mut old, mut new) = (Map::new(), Map::new());
        let entries = class.read(host)?;
        for (name, setting) in wanted {
            let name = name.to_string();
            let during = |cause: crate::error::Error| cause.during(format_args!("'{name}'"));
            if let Some(known) = security::find(&name).filter(|_| class == Class::Machine) {
                let adds = self.policies.cumulative_rights_assignments;
                let Some(edit) = known.edit(host, setting, adds).map_err(during)? else { continue };
                edits.push(edit);
                old.set(&name, known.now(host)?);
            } else {
                let templates = Templates::of(host, &self.policies.adml_language)?;
                let policy =
                    templates.find(class, &name).map_err(|cause| cause.lacking(Creation::Unknown))?;
                let goal = policy.goal(setting).map_err(during)?;
                if policy.is_met(&goal, &entries) {
                    continue;
                }
                old.set(&name, policy.setting(&entries));
                goals.push((policy.clone(), goal));
            }
            new.set(name, setting);
        }
        if new.is_empty() {
            return Ok(plan);
        }
        let heading = if class == Class::Machine { "Computer Configuration" } else { "User Configuration" };
        let mut changes = old_and_new(Map::new(), Map::new());
        changes.extend(plan.changes());
        for (side, settings) in changes.values_mut().zip([old, new]) {
            *side = side
                .as_map()
                .into_iter()
                .flatten()
                .chain(&map! { heading => settings })
                .collect::<Map>()
                .into();
        }
        Ok(plan.step(
            if class == Class::Machine { "set for the machine" } else { "set for users" },
            changes,
            move |host| {
                security::apply(host, edits)?;
                goals.iter().try_for_each(|(policy, goal)| {
                    class.edit(host, &|it| policy.replaces(goal, it), &goal.entries)
                })
            },
        ))
    }
}

impl State for Set {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        let [machine, user] = self.wanted()?;
        let plan = self.plan(on.host, Class::Machine, &machine, Steps::new("The local policy"))?;
        self.plan(on.host, Class::User, &user, plan)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
