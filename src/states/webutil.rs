//! `webutil.*`: the users of a web server's password file.

use camino::Utf8PathBuf;

use super::planned::planned;
use super::{Effect, Entry};
use crate::arguments::arguments;
use crate::error::error;
use crate::functions::Run;
use crate::functions::plan::{Attempt, Obstacle, Plan, Planner};
use crate::functions::webutil::{PROGRAM, WebUser};
use crate::system::Reader;

pub(super) static STATES: &[Entry] = &[
    planned::<Absent>("webutil.user_absent").with(Effect::Recorded),
    planned::<Exists>("webutil.user_exists").with(Effect::Recorded),
];

arguments! {
    /// Ensures that a password file has a user.
    struct Exists {
        /// The user.
        name: String,
        /// Its password.
        password: String,
        /// The file.
        htpasswd_file: Utf8PathBuf,
        /// One of htpasswd's letters for a way to hash, such as `B` for bcrypt.
        options: String = "",
        /// Write the password on every run.
        force: bool = false,
        /// Who owns the file if it is new.
        runas: Option<String>,
        /// Change the password of an existing user if it is another.
        update: bool = false,
    }
}

impl Planner for Exists {
    fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
        let user = WebUser::find(host, &self.htpasswd_file, &self.name)?;
        if user.exists() && !self.force && !self.update {
            return Ok(user.plan());
        }
        if host.which(PROGRAM).is_none() {
            let cause = error!("the host has no {PROGRAM}").hint("install apache2-utils or httpd-tools");
            return Err(Obstacle::unanswered(cause));
        }
        if !self.force && user.has_password(host, &self.password)? {
            return Ok(user.plan());
        }
        // htpasswd cannot verify a password that it stored as plain text.
        let repeats = self.force || self.options.contains('p');
        Ok(user.set_password(host, &self.password, &self.options, self.runas.clone())?.repeating(repeats))
    }
}

arguments! {
    /// Removes a user from a password file.
    struct Absent {
        /// The user.
        name: String,
        /// The file.
        htpasswd_file: Utf8PathBuf,
        /// No effect: the file keeps its owner.
        _runas: Option<String>,
    }
}

impl Planner for Absent {
    fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
        Ok(WebUser::find(host, &self.htpasswd_file, &self.name)?.remove())
    }
}
