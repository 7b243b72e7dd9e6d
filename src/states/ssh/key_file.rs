//! A file of keys, which often lies where its user can replace any part of the path with a link.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use crate::creation::Creation;
use crate::error::{Result, error};
use crate::states::file::path;
use crate::system::accounts::User;
use crate::system::files::{Location, Permissions};
use crate::system::text::{decode_losslessly, encode_losslessly};
use crate::system::{Reader, Writer};

pub(super) struct KeyFile {
    /// With no link in it.
    pub path: Utf8PathBuf,
    pub text: String,
    /// For the file and its directory, if they are new.
    file_permissions: Permissions,
    directory_permissions: Permissions,
}

/// Follows only the links that may be trusted.
fn resolve(host: &Reader, path: &Utf8Path) -> Result<Utf8PathBuf> {
    path.components().try_fold(Utf8PathBuf::new(), |real, part| match part {
        Utf8Component::ParentDir => Ok(real.parent().unwrap_or(&real).to_owned()),
        part => path::through_link(host, &real.join(part)),
    })
}

/// Fails, where the system would follow it, if a link has been put into the path since.
fn pinned(path: &Utf8Path) -> Location {
    let root = path.ancestors().last().unwrap_or(path);
    Location::from(root).child(path.strip_prefix(root).unwrap_or(path))
}

impl KeyFile {
    /// `config` is absolute, or relative to the user's home. A missing file is empty.
    pub fn load(host: &Reader, user: Option<&User>, config: &str) -> Result<Self> {
        let named = user.map_or_else(|| config.into(), |user| user.home.join(config));
        let path = resolve(host, &path::absolute(host, named.as_str())?)?;
        let text = match host.entry(pinned(&path))? {
            None => String::new(),
            Some(entry) if entry.is_file() => {
                decode_losslessly(&host.read(pinned(&path))?.unwrap_or_default())
            }
            Some(entry) => return Err(error!("{path} is {}, not a file", entry.noun()).hint("remove it")),
        };
        let owned = |mode| match user {
            Some(user) => Permissions { uid: Some(user.uid), gid: Some(user.gid), ..Permissions::mode(mode) },
            None => Permissions::mode(0o644),
        };
        // A directory such as /etc/ssh/keys is shared, so it does not go to whoever comes first.
        let is_own =
            |user: &User| named.starts_with(&user.home) || named.iter().rev().nth(1) == Some(&user.name);
        let directory_permissions =
            if user.is_some_and(is_own) { owned(0o700) } else { Permissions::mode(0o755) };
        Ok(Self { path, text, file_permissions: owned(0o600), directory_permissions })
    }

    /// For adding keys, which needs the user and its home. `None` if a dry run has yet to make the user.
    pub fn load_to_add(
        host: &Reader,
        name: &str,
        config: impl Fn(&User) -> Result<String>,
    ) -> Result<Option<Self>> {
        let Some(user) = host.user(name)? else {
            let missing = || error!("there is no user '{name}'").hint("make it first with user.present");
            return if host.may_appear(&Creation::User(name.into())) { Ok(None) } else { Err(missing()) };
        };
        let config = config(&user)?;
        let has_home =
            host.is_directory(&user.home) || host.may_appear(&Creation::Directory(user.home.clone()));
        if !has_home && user.home.join(&config).starts_with(&user.home) {
            return Err(error!("{name} has no home at {}", user.home).hint("make it first with user.present"));
        }
        Self::load(host, Some(&user), &config).map(Some)
    }

    pub fn save(&self, host: &Writer) -> Result<()> {
        let missing = self.path.ancestors().skip(1).take_while(|directory| !host.is_directory(*directory));
        for directory in missing.collect::<Vec<_>>().into_iter().rev() {
            let is_last = Some(directory) == self.path.parent();
            host.make_dir(
                pinned(directory),
                if is_last { self.directory_permissions } else { Permissions::KEEP },
            )?;
        }
        let at = pinned(&self.path);
        let permissions = if host.entry(&at)?.is_some() { Permissions::KEEP } else { self.file_permissions };
        host.replace_file(at, &encode_losslessly(&self.text)[..], permissions)
    }
}
