//! A systemd unit: which manager has it, and where its files may be.

use camino::{Utf8Path, Utf8PathBuf};

use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::accounts::User;
use crate::system::process::Command;

const UNIT_TYPES: [&str; 9] =
    ["service", "socket", "device", "mount", "automount", "swap", "target", "path", "timer"];

/// Each has the folders `system` and `user`.
const UNIT_ROOTS: [&str; 5] =
    ["/etc/systemd", "/run/systemd", "/usr/local/lib/systemd", "/usr/lib/systemd", "/lib/systemd"];

pub(super) struct Unit {
    /// With its suffix.
    pub name: String,
    /// Whose own manager has it, for a name such as `ann/syncthing`.
    owner: Option<User>,
}

/// For the system's manager.
pub(super) fn systemctl(verb: &str) -> Command {
    Command::new("systemctl").args(["--no-ask-password", "--no-pager", verb])
}

pub(super) fn has_unit_type(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, suffix)| UNIT_TYPES.contains(&suffix))
}

fn runtime_folder(user: &User) -> Utf8PathBuf {
    format!("/run/user/{}", user.uid).into()
}

impl Unit {
    pub fn named(host: &Reader, given: &str) -> Result<Self> {
        let (owner, name) = given.split_once('/').map_or((None, given), |(user, name)| (Some(user), name));
        // systemctl would act on every unit that a pattern matches.
        if name.is_empty() || owner == Some("") || name.contains(['*', '?', '[', '/']) {
            return Err(error!("'{given}' is not the name of a service")
                .hint("name one unit, with no wildcard, as UNIT or USER/UNIT"));
        }
        let find = |user: &str| {
            host.user(user)?.ok_or_else(|| {
                error!("there is no user {user}, whose unit '{given}' would be")
                    .hint("`require` the state that makes the user")
                    .lacking(Creation::User(user.into()))
            })
        };
        let name = if has_unit_type(name) { name.to_owned() } else { format!("{name}.service") };
        Ok(Self { name, owner: owner.map(find).transpose()? })
    }

    /// Also requires that its manager runs.
    pub fn reachable(host: &Reader, given: &str) -> Result<Self> {
        let unit = Self::named(host, given)?;
        match &unit.owner {
            Some(user) if !unit.has_manager(host)? => {
                Err(error!("systemd runs no manager for the user {}", user.name)
                    .hint(format!(
                        "run `loginctl enable-linger {}`, and `require` service.running of user@{}",
                        user.name, user.uid
                    ))
                    .unanswered())
            }
            _ => Ok(unit),
        }
    }

    pub fn has_manager(&self, host: &Reader) -> Result<bool> {
        let folder = self.owner.as_ref().map_or("/run".into(), runtime_folder);
        Ok(host.entry(folder.join("systemd/private"))?.is_some())
    }

    pub fn systemctl(&self, verb: &str) -> Command {
        systemctl(verb).maybe(self.owner.as_ref(), |command, user| {
            command.arg("--user").user(&user.name).cwd("/").env("XDG_RUNTIME_DIR", runtime_folder(user))
        })
    }

    /// The files that could define it, its template among them.
    pub fn files(&self) -> Vec<Utf8PathBuf> {
        let kind = if self.owner.is_some() { "user" } else { "system" };
        let own = self.owner.iter().flat_map(|user| {
            [".config/systemd/user", ".local/share/systemd/user"].map(|folder| user.home.join(folder))
        });
        let template = self.name.split_once('@').zip(self.name.rsplit_once('.'));
        let template = template.map(|((prefix, _), (_, suffix))| format!("{prefix}@.{suffix}"));
        let names = Vec::from_iter([&self.name].into_iter().chain(&template));
        let folders = own.chain(UNIT_ROOTS.map(|root| Utf8Path::new(root).join(kind)));
        folders.flat_map(|folder| names.iter().map(move |name| folder.join(name))).collect()
    }

    pub fn init_script(&self) -> Option<Utf8PathBuf> {
        self.owner
            .is_none()
            .then(|| Utf8Path::new("/etc/init.d").join(self.name.trim_end_matches(".service")))
    }

    pub fn is_on_disk(&self, host: &Reader) -> bool {
        let is_script = |path: Utf8PathBuf| {
            host.followed(path.as_path()).ok().flatten().is_some_and(|entry| entry.mode.0 & 0o100 != 0)
        };
        self.files().iter().any(|path| host.is_file(path.as_path()))
            || self.init_script().is_some_and(is_script)
    }

    /// Where the link that masks it would be.
    pub fn mask(&self, runtime: bool) -> Utf8PathBuf {
        let folder = match (&self.owner, runtime) {
            (None, false) => "/etc/systemd/system".into(),
            (None, true) => "/run/systemd/system".into(),
            (Some(user), false) => user.home.join(".config/systemd/user"),
            (Some(user), true) => runtime_folder(user).join("systemd/user"),
        };
        folder.join(&self.name)
    }

    /// What journalctl needs in order to show its lines alone.
    pub fn log_filter(&self) -> [String; 2] {
        match &self.owner {
            Some(user) => [format!("_UID={}", user.uid), format!("_SYSTEMD_USER_UNIT={}", self.name)],
            None => ["--unit".into(), self.name.clone()],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_unit() {
        let unit = |name| Unit::named(&Reader::default(), name);
        assert_eq!(unit("php8.2-fpm").unwrap().name, "php8.2-fpm.service");
        assert_eq!(unit("websocket").unwrap().name, "websocket.service");
        assert_eq!(unit("backup.timer").unwrap().name, "backup.timer");
        for name in ["ssh*", "/etc/systemd/system/ssh.service", "root/", "root/a/b"] {
            assert!(unit(name).is_err(), "{name}");
        }
        assert!(unit("pg@15.main").unwrap().files().contains(&"/etc/systemd/system/pg@.service".into()));
        assert!(unit("root/sync").unwrap().files().contains(&"/etc/systemd/user/sync.service".into()));
    }
}
