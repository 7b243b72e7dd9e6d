//! How a user of Unix differs from what `user.present` asks for.

use camino::Utf8PathBuf;

use super::password::PasswordEdits;
use super::present::Present;
use crate::contract::old_and_new;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::accounts::{NewUser, User, UserSettings};
use crate::value::{Map, Value};

const GECOS_ARGUMENTS: [&str; 5] = ["fullname", "roomnumber", "workphone", "homephone", "other"];

/// What differs.
#[derive(Default)]
pub(super) struct Edits {
    /// Set if the user is to be made.
    pub new: Option<NewUser>,
    pub settings: UserSettings,
    pub missing_home: Option<Utf8PathBuf>,
    pub password: PasswordEdits,
    pub described: Map,
}

impl Edits {
    pub fn note(&mut self, attribute: &str, old: impl Into<Value>, new: impl Into<Value>) {
        self.described.set(attribute, old_and_new(old, new));
    }
}

impl Present {
    pub(super) fn edits(&self, host: &Reader) -> Result<Edits> {
        let user = host.user(&self.name)?;
        let user = user.as_ref();
        let mut edits = Edits::default();
        self.compare_uid(host, user, &mut edits)?;
        let primary = self.compare_primary_group(host, user, &mut edits)?;
        self.compare_groups(host, user, primary, &mut edits)?;
        self.compare_home(host, user, &mut edits);
        self.compare_gecos(user, &mut edits)?;
        if let Some(shell) =
            self.shell.0.as_ref().filter(|shell| user.is_none_or(|user| user.shell != **shell))
        {
            edits.note("shell", user.map(|user| &user.shell), shell);
            edits.settings.shell = Some(shell.clone());
        }
        edits.password = self.password_edits(host)?;
        edits.described.extend(edits.password.describe(host, &self.name)?);
        if user.is_none() {
            edits.note("name", (), &self.name);
            edits.new = Some(NewUser {
                own_group: self.usergroup.filter(|_| edits.settings.primary_group.is_none()),
                create_home: self.createhome,
                system: self.system,
                no_log_init: self.nologinit,
                password: None,
            });
        }
        Ok(edits)
    }

    fn compare_uid(&self, host: &Reader, user: Option<&User>, edits: &mut Edits) -> Result<()> {
        let old = user.map(|user| user.uid);
        let Some(uid) = self.uid.0.filter(|uid| old != Some(*uid)) else { return Ok(()) };
        if let Some(old) = old.filter(|_| !self.allow_uid_change) {
            return Err(error!("user {} has uid {old}, not {uid}", self.name)
                .hint("set `allow_uid_change: True`; its files outside its home will keep the old uid"));
        }
        if let Some(owner) = host.user_by_id(uid)?.filter(|_| self.unique) {
            return Err(error!("uid {uid} belongs to the user {}", owner.name)
                .hint("choose another, or set `unique: False`"));
        }
        edits.note("uid", old, uid);
        edits.settings.uid = Some(uid);
        edits.settings.share_uid = !self.unique;
        Ok(())
    }

    fn compare_home(&self, host: &Reader, user: Option<&User>, edits: &mut Edits) {
        let old = user.map(|user| &user.home);
        if let Some(home) = self.home.0.as_ref().filter(|home| old != Some(*home)) {
            edits.note("home", old, home);
            edits.settings.home = Some(home.clone());
        }
        let home = self.home.0.as_ref().or(old).filter(|home| home.is_absolute() && self.createhome);
        edits.missing_home = home.filter(|home| !host.is_directory(home.as_path())).cloned();
        if let Some(home) = edits.missing_home.clone().filter(|_| edits.settings.home.is_none()) {
            edits.note("home", (), home);
        }
    }

    fn compare_gecos(&self, user: Option<&User>, edits: &mut Edits) -> Result<()> {
        let old = user.map(User::gecos_fields).unwrap_or_default();
        let mut new = old;
        let given = [&self.fullname, &self.roomnumber, &self.workphone, &self.homephone, &self.other];
        for ((argument, given), field) in GECOS_ARGUMENTS.into_iter().zip(given).zip(&mut new) {
            let Some(text) = given.as_deref().filter(|text| text != field) else { continue };
            if text.contains([':', '\n']) || (text.contains(',') && argument != "other") {
                return Err(error!("`{argument}` holds a comma, a colon or a line break")
                    .hint("remove it: /etc/passwd uses those as separators"));
            }
            edits.note(argument, *field, text);
            *field = text;
        }
        edits.settings.gecos = (new != old).then(|| new.join(",").trim_end_matches(',').to_owned());
        Ok(())
    }
}
