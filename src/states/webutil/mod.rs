//! `webutil.*`: the users of a web server's password file.

mod functions;

use camino::Utf8PathBuf;

use crate::arguments::arguments;
use crate::contract::steps::Steps;
use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, undoable};
use crate::error::{Result, error};
use functions::{PROGRAM, WebUser};

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[functions::FUNCTIONS], ..Family::DEFAULT };

static STATES: &[StateEntry] =
    &[undoable::<Absent>("webutil.user_absent"), undoable::<Exists>("webutil.user_exists")];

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

impl State for Exists {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let user = WebUser::find(host, &self.htpasswd_file, &self.name)?;
        if user.exists() && !self.force && !self.update {
            return user.plan().verdict();
        }
        if host.which(PROGRAM).is_none() {
            let cause = error!("the host has no {PROGRAM}").hint("install apache2-utils or httpd-tools");
            return Err(cause.unanswered());
        }
        if !self.force && user.has_password(host, &self.password)? {
            return user.plan().verdict();
        }
        // htpasswd cannot verify a password that it stored as plain text.
        let repeats = self.force || self.options.contains('p');
        user.set_password(host, &self.password, &self.options, self.runas.clone())?
            .repeating(repeats)
            .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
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

impl State for Absent {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        WebUser::find(host, &self.htpasswd_file, &self.name)?.remove().verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
