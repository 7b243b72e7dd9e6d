//! `user.present` and `user.absent` on Windows.

use super::absent::Absent;
use super::present::Present;
use crate::functions::Run;
use crate::functions::local_accounts::{WantedUser, refuse_unix_arguments};
use crate::functions::plan::{Attempt, Plan, Planner};
use crate::functions::user::split_names;
use crate::system::accounts::local::Field;
use crate::system::{Creation, Reader};
use crate::value::map;

impl Planner for Present {
    fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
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
        refuse_unix_arguments(&Vec::from_iter(others.into_iter().chain(gecos).chain(ageing)))?;

        let mut groups = split_names(self.groups.as_deref().unwrap_or_default());
        for group in split_names(&self.optional_groups) {
            let exists =
                host.local_members(&group)?.is_some() || host.foresees(&Creation::Group(group.clone()));
            groups.extend(exists.then_some(group));
        }
        let texts = [
            self.fullname.clone(),
            self.win_description.0.clone(),
            self.home.0.as_ref().map(ToString::to_string),
            self.win_homedrive.0.clone(),
            self.win_profile.0.clone(),
            self.win_logonscript.0.clone(),
        ];
        let wanted = WantedUser {
            name: self.name.clone(),
            password: if self.empty_password { Some(String::new()) } else { self.password.0.clone() },
            enforce_password: self.enforce_password,
            texts: Field::ALL
                .into_iter()
                .zip(texts)
                .filter_map(|(field, text)| Some((field, text?)))
                .collect(),
            only_these_groups: self.remove_groups && !(self.groups.is_none() && groups.is_empty()),
            groups,
        };
        Ok(wanted.plan(host)?)
    }
}

impl Planner for Absent {
    fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
        let (name, purge) = (self.name.clone(), self.purge);
        let plan = Plan::new(format!("User {name}"));
        if host.local_user(&name)?.is_none() && !host.foresees(&Creation::User(name.clone())) {
            return Ok(plan);
        }
        Ok(plan
            .step("removed", map! { &name => "removed" }, move |host| host.delete_local_user(&name, purge)))
    }
}
