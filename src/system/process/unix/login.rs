//! Who a command runs as, and the environment that a login would give them.

use std::time::Duration;

use camino::Utf8PathBuf;
use nix::unistd::{Gid, Uid};

use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::process::Command;
use crate::system::process::environment::Variables;

/// What changes when a command names a user or a group.
#[derive(Default)]
pub(super) struct Login {
    pub uid: Option<Uid>,
    pub gid: Option<Gid>,
    pub groups: Option<Vec<libc::gid_t>>,
    pub home: Option<Utf8PathBuf>,
    pub variables: Variables,
}

impl Login {
    pub fn of(host: &Reader, command: &Command, shell: &str) -> Result<Self> {
        let mut login = Self::default();
        let privileged = Uid::effective().is_root();
        if let Some(name) = &command.user {
            let missing = || error!("there is no user '{name}' to run as").hint("create the user first");
            let user = host.user(name)?.ok_or_else(missing)?;
            if privileged {
                let others =
                    host.groups_of(&user)?.into_iter().map(|group| group.gid).filter(|gid| *gid != user.gid);
                login.groups = Some([user.gid].into_iter().chain(others).collect());
                (login.uid, login.gid) = (Some(Uid::from_raw(user.uid)), Some(Gid::from_raw(user.gid)));
                login.variables = login_variables(host, name, shell);
            } else if user.uid != Uid::effective().as_raw() {
                return Err(error!("only root can run a command as '{name}'")
                    .hint("log in as root, or set `sudo: True` in the roster"));
            }
            let identity = [("USER", name.as_str()), ("LOGNAME", name), ("HOME", user.home.as_str())];
            login.variables.extend(identity.map(|(variable, value)| (variable.into(), value.into())));
            login.home = Some(user.home);
        }
        if let Some(name) = &command.group {
            let missing = || error!("there is no group '{name}' to run as").hint("create the group first");
            login.gid = Some(Gid::from_raw(host.group(name)?.ok_or_else(missing)?.gid));
        }
        Ok(login)
    }
}

/// Asks `su`, so that PAM and the user's profile have their say. As in Salt, a login that fails adds nothing.
fn login_variables(host: &Reader, user: &str, shell: &str) -> Variables {
    const MARK: &str = "BRINE_LOGIN_ENVIRONMENT";
    const PATIENCE: Duration = Duration::from_secs(10);
    // A profile may print anything, so the variables come between two marks.
    let print = if cfg!(target_os = "linux") { "cat /proc/self/environ" } else { "env -0" };
    let line = format!("printf {MARK}; {print}; printf {MARK}");
    let su = Command::new("su").args(["-s", shell, "-l", "-c", &line, "--", user]).keep_locale(true);
    let su = su.timeout(PATIENCE);
    let ask = || Ok(host.query(&su).map(|output| output.stdout).unwrap_or_default());
    let printed = host.remembered(format!("login {user} {shell}"), ask).unwrap_or_default();
    let pairs = printed.split(MARK).nth(1).unwrap_or_default().split('\0');
    let pairs =
        pairs.filter_map(|pair| pair.split_once('=')).filter(|(name, _)| !["_", "PWD"].contains(name));
    pairs.map(|(name, value)| (name.into(), value.into())).collect()
}
