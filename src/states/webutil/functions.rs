//! `webutil.*`: files of web users' passwords. htpasswd only hashes and verifies; the file is written here.

use camino::{Utf8Path, Utf8PathBuf};

use crate::contract::steps::{Steps, require_folder_of};
use crate::contract::{Reply, functions};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::files::Permissions;
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::{Value, map};

pub(crate) const PROGRAM: &str = "htpasswd";
/// htpasswd's status for a wrong password.
const MISMATCH: i32 = 3;

functions! {
    /// Adds a user to a password file, or changes its password.
    "webutil.useradd" | "apache.useradd" Add {
        /// The file.
        pwfile: Utf8PathBuf,
        /// The user.
        user: String,
        /// Its password.
        password: String,
        /// One of htpasswd's letters for a way to hash, such as `B` for bcrypt.
        opts: String = "",
        /// Who owns the file if it is new.
        runas: Option<String>,
    } => useradd(given, host);

    /// Removes a user from a password file.
    "webutil.userdel" | "apache.userdel" Remove {
        /// The file.
        pwfile: Utf8PathBuf,
        /// The user.
        user: String,
        /// No effect: the file keeps its owner.
        _runas: Option<String>,
        /// Answer with `retcode` and `stderr`, rather than a list of lines.
        all_results: bool = false,
    } => userdel(given, host);

    /// Whether a password file has a user with this password.
    "webutil.verify" Verify {
        /// The file.
        pwfile: Utf8PathBuf,
        /// The user.
        user: String,
        /// Its password.
        password: String,
        /// No effect: the stored hash says how it was made.
        _opts: Option<String>,
        /// No effect.
        _runas: Option<String>,
    } => verify(given, host);
}

fn useradd(given: Add, host: &Writer) -> Result<impl Reply> {
    let account = WebUser::find(host, &given.pwfile, &given.user)?;
    account.set_password(host, &given.password, &given.opts, given.runas)?.perform(host)?;
    Ok(
        map! { "retcode" => 0, "stdout" => "", "stderr" => format!("Adding password for user {}", given.user) },
    )
}

fn userdel(given: Remove, host: &Writer) -> Result<impl Reply> {
    let said = match WebUser::find(host, &given.pwfile, &given.user)?.remove().perform(host)? {
        true => format!("Deleting password for user {}", given.user),
        false => format!("User {} not found", given.user),
    };
    let all = map! { "retcode" => 0, "stdout" => "", "stderr" => &said };
    Ok(if given.all_results { Value::from(all) } else { vec![said].into() })
}

fn verify(given: Verify, host: &Reader) -> Result<impl Reply> {
    WebUser::find(host, &given.pwfile, &given.user)?.has_password(host, &given.password)
}

/// One user of a password file, which need not have it yet.
pub(crate) struct WebUser {
    name: String,
    path: Utf8PathBuf,
    content: Option<Vec<u8>>,
}

fn with_password(htpasswd: Command, password: &str) -> Result<Command> {
    if password.contains(['\n', '\r', '\0']) {
        return Err(error!("the password has a line break or a NUL in it").hint("remove that"));
    }
    Ok(htpasswd.stdin(password))
}

impl WebUser {
    pub fn find(host: &Reader, file: &Utf8Path, name: &str) -> Result<Self> {
        if name.is_empty() || name.starts_with(['-', '#']) || name.contains([':', '\n', '\r']) {
            return Err(error!("'{name}' cannot be a user of a password file").hint("use letters and digits"));
        }
        if host.entry(file)?.is_some_and(|entry| entry.link_target().is_some() && !entry.is_trusted()) {
            return Err(error!("{file} is a link that another user made").hint("name the file itself"));
        }
        let path = host.real_path(file)?;
        Ok(Self { name: name.to_owned(), content: host.read(&path)?, path })
    }

    fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.content.as_deref().unwrap_or_default().split_inclusive(|byte| *byte == b'\n')
    }

    fn owns(&self, line: &[u8]) -> bool {
        line.strip_prefix(self.name.as_bytes()).is_some_and(|rest| rest.starts_with(b":"))
    }

    pub fn exists(&self) -> bool {
        self.lines().any(|line| self.owns(line))
    }

    pub fn has_password(&self, host: &Reader, password: &str) -> Result<bool> {
        if !self.exists() {
            return Ok(false);
        }
        let verify = Command::new(PROGRAM).args(["-vi", self.path.as_str(), &self.name]);
        let output = host.query(&with_password(verify, password)?)?;
        if output.code == MISMATCH { Ok(false) } else { output.checked().map(|_| true) }
    }

    /// The file with `entry` in place of the user's lines, or at the end.
    fn with_entry(&self, mut entry: &[u8]) -> Vec<u8> {
        let lines = self.lines().map(|line| if self.owns(line) { std::mem::take(&mut entry) } else { line });
        let mut content = Vec::from_iter(lines).concat();
        if !entry.is_empty() && content.last().is_some_and(|last| *last != b'\n') {
            content.push(b'\n');
        }
        [&content, entry].concat()
    }

    /// With no steps.
    pub fn plan(&self) -> Steps {
        Steps::new(format!("The user {} of {}", self.name, self.path))
    }

    pub fn set_password(
        self,
        host: &Reader,
        password: &str,
        options: &str,
        owner: Option<String>,
    ) -> Result<Steps> {
        // Trees also give the letters that Salt adds by itself.
        let letters = options.replace(['-', 'b', 'c'], "");
        if let Some(letter) = letters.chars().find(|letter| !"mBdsp25".contains(*letter)) {
            return Err(
                error!("'{letter}' is not a way for htpasswd to hash").hint("use B, m, s, 2, 5, d or p")
            );
        }
        let hash =
            with_password(Command::new(PROGRAM).args([&format!("-ni{letters}"), &self.name]), password)?;
        require_folder_of(&self.path, host)?;
        let mut plan = self.plan();
        plan.creates.push(Creation::File(self.path.clone()));
        let deed = if self.exists() { "given another password" } else { "added" };
        Ok(plan.step(deed, map! { &self.name => true }, move |host| {
            let entry = format!("{}\n", host.query(&hash)?.checked()?.stdout.trim_end_matches(['\r', '\n']));
            let mut permissions = Permissions::KEEP;
            if let Some(owner) = owner.filter(|_| self.content.is_none()) {
                let user = host
                    .user(&owner)?
                    .ok_or_else(|| error!("there is no user '{owner}'").hint("create it first"))?;
                (permissions.uid, permissions.gid) = (Some(user.uid), Some(user.gid));
            }
            host.replace_file(&self.path, self.with_entry(entry.as_bytes()).as_slice(), permissions)
        }))
    }

    pub fn remove(self) -> Steps {
        if !self.exists() {
            return self.plan();
        }
        self.plan().step("removed", map! { &self.name => true }, move |host| {
            host.replace_file(&self.path, self.with_entry(b"").as_slice(), Permissions::KEEP)
        })
    }
}
