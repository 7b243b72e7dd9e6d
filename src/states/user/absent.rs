use crate::arguments::arguments;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::Result;
use crate::system::accounts::Group;
use crate::system::files::Location;
use crate::value::map;

arguments! {
    /// Ensures that a user does not exist.
    pub(super) struct Absent {
        /// The user.
        name: String,
        /// Remove its home directory and mail too.
        purge: bool = false,
        /// Go ahead even if it is logged in.
        force: bool = false,
    }
    lacks: local
}

impl State for Absent {
    /// The user's groups, of which its own may go with it.
    type Change = Vec<Group>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Vec<Group>>> {
        let name = &self.name;
        let user = on.host.user(name)?;
        let home = user.as_ref().filter(|_| self.purge).map(|user| Location::from(&user.home));
        on.host.refuse_mounts(&home)?;
        let groups = match user {
            Some(user) => on.host.groups_of(&user)?,
            None if on.host.is_pending(&Creation::User(name.clone())) => Vec::new(),
            None => return Ok(Verdict::in_place(format!("There is no user {name}"))),
        };
        Ok(Verdict::change(groups, format!("User {name} would be removed"), map! { name => "removed" })
            .lasting(self.purge)
            .staking(home))
    }

    fn apply(&self, groups: Vec<Group>, on: &mut Apply) -> Result<String> {
        // userdel may remove the account and then fail on its home.
        let outcome = on.host.delete_user(&self.name, self.purge, self.force);
        for group in groups {
            if on.host.group(&group.name)?.is_none() {
                on.changed(format!("{} group", group.name), "removed");
            }
        }
        if on.host.user(&self.name)?.is_none() {
            on.changed(&self.name, "removed");
        }
        outcome.map(|()| format!("User {} was removed", self.name))
    }
}
