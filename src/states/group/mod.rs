//! `group.*`

mod functions;

use std::collections::HashSet;

use crate::arguments::{NonEmpty, arguments, split_names};
use crate::contract::steps::Steps;
use crate::contract::{
    Apply, Family, Inspect, OnWindows, Platform, Risk, State, StateEntry, Verdict, undoable,
};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::accounts::{self, Group};
use crate::system::machine::refuse_unix_arguments;
use crate::system::{Reader, Writer};
use crate::value::{Map, map};
use functions::info;

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    platform: Platform::Both,
    risk: Risk::Login,
    keys_changes_by_name: true,
    journaled: &[&accounts::GROUP],
    #[cfg(feature = "controller")]
    claims: |step, result, _| {
        let claim =
            || crate::contract::Claim::new("group.absent", &step.name, result.changes.contains_key("name"));
        (step.function == "present").then(claim).into_iter().collect()
    },
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    undoable::<Absent>("group.absent").or_on_windows::<OnWindows<Absent>>(),
    undoable::<Present>("group.present").or_on_windows::<OnWindows<Present>>(),
];

arguments! {
    /// Ensures that a group exists, with the id and members given.
    struct Present {
        /// The group.
        name: String,
        /// Its id; by default a free one. Files keep the old number when this changes.
        gid: NonEmpty<u32>,
        /// Take a new group's id from the range for system accounts.
        system: bool = false,
        /// Users who must be members.
        addusers: Vec<String>,
        /// Users who must not be members.
        delusers: Vec<String>,
        /// Exactly who the members are. Not with `addusers` or `delusers`.
        members: Option<Vec<String>>,
        /// Allow a `gid` that another group has.
        non_unique: bool = false,
    }
    lacks: local
}

/// What a group lacks.
#[derive(Default)]
struct Edits {
    gid: Option<u32>,
    members: Option<Vec<String>>,
    add: Vec<String>,
    remove: Vec<String>,
}

impl Present {
    fn edits(&self, group: Option<&Group>) -> Edits {
        let now: HashSet<_> = group.iter().flat_map(|group| &group.members).collect();
        let members = self.members.as_deref().map(split_names);
        Edits {
            gid: self.gid.0.filter(|gid| group.is_none_or(|group| group.gid != *gid)),
            members: members.filter(|members| members.iter().collect::<HashSet<_>>() != now),
            add: split_names(&self.addusers).into_iter().filter(|user| !now.contains(user)).collect(),
            remove: split_names(&self.delusers).into_iter().filter(|user| now.contains(user)).collect(),
        }
    }

    fn validate(&self) -> Result<()> {
        if self.members.is_some() && !(self.addusers.is_empty() && self.delusers.is_empty()) {
            return Err(error!("`members` cannot be used with `addusers` or `delusers`").hint("keep one"));
        }
        let unwanted: HashSet<_> = split_names(&self.delusers).into_iter().collect();
        match split_names(&self.addusers).iter().find(|user| unwanted.contains(*user)) {
            Some(user) => Err(error!("{user} is in both `addusers` and `delusers`").hint("keep one")),
            None => Ok(()),
        }
    }

    fn outstanding(&self, host: &Reader) -> Result<Map> {
        let group = host.group(&self.name)?;
        Ok(self.edits(group.as_ref()).describe(group.as_ref()))
    }

    fn edit(&self, edits: Edits, host: &Writer) -> Result<()> {
        if let Some(gid) = edits.gid {
            host.renumber_group(&self.name, gid, self.non_unique)?;
        }
        if let Some(members) = edits.members {
            host.set_members(&self.name, &members)?;
        }
        // One missing user must not keep the others out.
        let memberships = edits.remove.iter().map(|user| (user, false));
        let memberships = memberships.chain(edits.add.iter().map(|user| (user, true)));
        memberships
            .map(|(user, member)| host.set_membership(&self.name, user, member))
            .reduce(Result::and)
            .unwrap_or(Ok(()))
    }
}

impl Edits {
    fn describe(&self, group: Option<&Group>) -> Map {
        let mut changes = Map::new();
        if let Some(gid) = self.gid {
            changes.set("gid", map! { "old" => group.map(|group| group.gid), "new" => gid });
        }
        if let Some(members) = &self.members {
            let old = group.map(|group| group.members.clone());
            changes.set("members", map! { "old" => old, "new" => members.clone() });
        }
        for (key, users) in [("addusers", &self.add), ("delusers", &self.remove)] {
            if !users.is_empty() {
                changes.set(key, users.clone());
            }
        }
        changes
    }
}

impl State for Present {
    type Change = Option<Group>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Option<Group>>> {
        self.validate()?;
        let name = &self.name;
        let group = on.host.group(name)?;
        let edits = self.edits(group.as_ref());
        if let Some(gid) = edits.gid.filter(|_| !self.non_unique)
            && let Some(owner) = on.host.group_by_id(gid)?
        {
            return Err(error!("gid {gid} belongs to the group {}", owner.name)
                .hint("choose another, or set `non_unique: True`"));
        }
        let mut changes = edits.describe(group.as_ref());
        let comment = match group {
            Some(_) if changes.is_empty() => {
                return Ok(Verdict::in_place(format!("Group {name} is as wanted")));
            }
            Some(_) => format!("Group {name} would be changed"),
            None => {
                changes.set("name", name);
                format!("Group {name} would be created")
            }
        };
        let known_as = [Some(name.clone()), edits.gid.map(|gid| gid.to_string())];
        Ok(Verdict::change(group, comment, changes)
            .creating(known_as.into_iter().flatten().map(Creation::Group)))
    }

    fn apply(&self, group: Option<Group>, on: &mut Apply) -> Result<String> {
        let name = &self.name;
        let mut edits = self.edits(group.as_ref());
        let planned = edits.describe(group.as_ref());
        if group.is_none() {
            on.host.add_group(name, edits.gid.take(), self.system, self.non_unique)?;
        }
        let done = format!("Group {name} was {}", if group.is_none() { "created" } else { "changed" });
        let outcome = self.edit(edits, on.host);
        let outstanding = self.outstanding(on.host)?;
        if !outstanding.is_empty() {
            let partly = group.is_none() || outstanding != planned;
            on.changed("Failed", outstanding);
            let cause = outcome.err().unwrap_or_else(|| error!("group {name} still differs"));
            let cause = cause.hint("members must exist first: `require` their users");
            return Err(if partly { cause.during(format!("{done}, but only in part")) } else { cause });
        }
        on.changes = if group.is_none() {
            info(on.host, name)?
        } else {
            map! { "Final" => planned }
        };
        Ok(done)
    }
}

impl State for OnWindows<Present> {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let given = &self.0;
        given.validate()?;
        refuse_unix_arguments(&[
            ("gid", given.gid.0.is_some()),
            ("system", given.system),
            ("non_unique", given.non_unique),
        ])?;
        let (name, members) = (given.name.clone(), host.local_members(&given.name)?);
        let mut plan = Steps::new(format!("Group {name}"));
        if members.is_none() {
            plan.creates.push(Creation::Group(name.clone()));
            plan = plan.step("created", map! { "name" => &name }, move |host| {
                host.add_group(&name, None, false, false)
            });
        }
        let members = members.unwrap_or_default();
        let wanted = split_names(given.members.as_ref().unwrap_or(&given.addusers));
        let unwanted = split_names(&given.delusers);
        let leaving = match given.members {
            Some(_) => host.not_among(&members, &wanted),
            None => host.among(&members, &unwanted),
        };
        let moves = [
            ("addusers", "given members", host.not_among(&wanted, &members), true),
            ("delusers", "rid of members", leaving, false),
        ];
        for (key, deed, accounts, joins) in moves {
            if !accounts.is_empty() {
                let group = given.name.clone();
                plan = plan.step(deed, map! { key => accounts.clone() }, move |host| {
                    accounts.iter().try_for_each(|account| host.set_membership(&group, account, joins))
                });
            }
        }
        plan.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a group does not exist.
    struct Absent {
        /// The group.
        name: String,
    }
    lacks: local
}

impl State for Absent {
    type Change = ();

    fn check(&self, on: &Inspect) -> Result<Verdict<()>> {
        let name = &self.name;
        if on.host.group(name)?.is_none() && !on.host.is_pending(&Creation::Group(name.clone())) {
            return Ok(Verdict::in_place(format!("There is no group {name}")));
        }
        Ok(Verdict::change((), format!("Group {name} would be removed"), map! { name => "" }))
    }

    fn apply(&self, (): (), on: &mut Apply) -> Result<String> {
        on.host.delete_group(&self.name)?;
        on.changed(&self.name, "");
        Ok(format!("Group {} was removed", self.name))
    }
}

impl State for OnWindows<Absent> {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let given = &self.0;
        let name = given.name.clone();
        let plan = Steps::new(format!("Group {name}"));
        if host.local_members(&name)?.is_none() && !host.is_pending(&Creation::Group(name.clone())) {
            return plan.verdict();
        }
        plan.step("removed", map! { &name => "" }, move |host| host.delete_group(&name)).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
