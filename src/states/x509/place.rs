//! The file that one of these states keeps, which `file.managed` writes.

use camino::Utf8PathBuf;

use super::bundle::{pem, pem_blocks};
use super::material::Material;
use crate::arguments::arguments;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::states::file::{self, path};
use crate::value::{Map, Value, map};

arguments! {
    /// The arguments that are those of `file.managed`.
    pub(super) struct Place {
        /// The file's absolute path.
        name: String,
        /// Its owner.
        user: Option<Value>,
        /// Its group.
        group: Option<Value>,
        /// Its octal permissions. Those of a private key are by default 0400.
        mode: Option<Value>,
        /// The letters that `lsattr` is to show.
        attrs: Option<Value>,
        /// Make missing parent directories.
        makedirs: bool = false,
        /// Their mode.
        dir_mode: Option<Value>,
        /// `minion` keeps each replaced file under /var/cache/salt/minion/file_backup.
        backup: Option<Value>,
        /// Make the file if it is missing.
        create: bool = true,
        /// If `name` is a link, manage its target; otherwise the link is replaced.
        follow_symlinks: bool = true,
        /// A command that is given the path of a trial copy, and must succeed.
        check_cmd: Option<Value>,
        /// Where that copy is made.
        tmp_dir: Option<Value>,
        /// What its name ends in.
        tmp_ext: Option<Value>,
    }
    lacks: selinux, file_encoding, win_owner, win_perms, win_deny_perms, win_inheritance, win_perms_reset
}

/// What differs in a file. With nothing here, only its owner or mode does.
pub(super) struct Renewal<T> {
    pub changes: Map,
    /// What the file holds, if only its encoding is to change.
    pub kept: Option<T>,
}

impl<T> Renewal<T> {
    /// `held` is kept if no more has changed than `wrapping` names.
    pub fn of(changes: Map, held: T, wrapping: &[&str]) -> Self {
        let is_kept = changes.keys().all(|key| key.as_str().is_some_and(|key| wrapping.contains(&key)));
        Self { changes, kept: is_kept.then_some(held) }
    }

    pub fn anew(why: &str, detail: impl Into<Value>) -> Self {
        Self { changes: map! { why => detail }, kept: None }
    }
}

pub(super) struct Kept<'a> {
    pub place: &'a Place,
    /// Such as `certificate`.
    pub noun: &'static str,
    pub is_private: bool,
}

impl Kept<'_> {
    fn arguments(&self, content: Option<Vec<u8>>) -> Map {
        let Place {
            name,
            user,
            group,
            mode,
            attrs,
            makedirs,
            dir_mode,
            backup,
            create,
            follow_symlinks,
            check_cmd,
            tmp_dir,
            tmp_ext,
        } = self.place;
        let mode = mode.clone().filter(Value::is_truthy).or(self.is_private.then(|| "0400".into()));
        // A folder that is made for a key must still take the next file.
        let dir_mode =
            dir_mode.clone().or((self.place.mode.is_none() && self.is_private).then(|| "0700".into()));
        map! {
            "name" => name, "user" => user.clone(), "group" => group.clone(), "mode" => mode, "attrs" => attrs.clone(),
            "makedirs" => *makedirs, "dir_mode" => dir_mode, "backup" => backup.clone(), "create" => *create,
            "follow_symlinks" => *follow_symlinks, "check_cmd" => check_cmd.clone(), "tmp_dir" => tmp_dir.clone(),
            "tmp_ext" => tmp_ext.clone(), "show_changes" => false, "contents" => content.map(Value::Bytes),
        }
    }

    /// `compare` is given what the file holds, if there is one.
    pub fn check<T>(
        &self,
        on: &Inspect,
        compare: impl FnOnce(&[u8]) -> Result<Renewal<T>>,
    ) -> Result<Verdict<Renewal<T>>> {
        let (name, noun): (Utf8PathBuf, _) = (path::absolute(on.host, &self.place.name)?, self.noun);
        let (access, mut creations) = match file::foresee(on, self.arguments(None))? {
            Some(foreseen) => foreseen,
            None if on.host.followed(&name)?.is_none() => {
                return Ok(Verdict::in_place(format!("{name} is missing, and `create` is off")));
            }
            None => Default::default(),
        };
        let is_link = on.host.entry(&name)?.is_some_and(|entry| entry.link_target().is_some());
        let renewal = match on.host.read(&name)? {
            _ if is_link && !self.place.follow_symlinks => Renewal::anew("replaced", &self.place.name),
            Some(held) => compare(&held)?,
            None => Renewal::anew("created", &self.place.name),
        };
        let changes = if renewal.changes.is_empty() { access.clone() } else { renewal.changes.clone() };
        if changes.is_empty() {
            return Ok(Verdict::in_place(format!("The {noun} is in the correct state")));
        }
        creations.push(Creation::File(name));
        let comment = format!("The {noun} would have been {}", renewal_verb(&renewal.changes));
        Ok(Verdict::change(renewal, comment, changes)
            .creating(creations)
            .noting(|notes| notes.file_changes = access))
    }

    /// `make` gives the new content, from what is kept.
    pub fn apply<T>(
        &self,
        renewal: Renewal<T>,
        on: &mut Apply,
        make: impl FnOnce(Option<T>, &Apply) -> Result<Vec<u8>>,
    ) -> Result<String> {
        let Renewal { changes, kept } = renewal;
        let content = (!changes.is_empty()).then(|| make(kept, on)).transpose()?;
        file::manage(on, self.arguments(content))?;
        let comment = format!("The {} has been {}", self.noun, renewal_verb(&changes));
        if !changes.is_empty() {
            on.changes = changes;
        }
        Ok(comment)
    }
}

fn renewal_verb(changes: &Map) -> &'static str {
    match () {
        () if changes.is_empty() => "given its owner and mode",
        () if changes.contains_key("created") => "created",
        () => "recreated",
    }
}

/// The blocks of a text, each written in the usual way.
pub(super) fn tidy(material: Material, given: &Value) -> Result<Vec<(String, String)>> {
    let blocks = pem_blocks(&material.bytes(given)?);
    if blocks.is_empty() {
        return Err(error!("the text is not PEM").hint("give it from -----BEGIN to the end of its last line"));
    }
    Ok(blocks.iter().map(|block| (block.tag().to_owned(), pem(block.tag(), block.contents()))).collect())
}

arguments! {
    /// Writes PEM to a file, whatever has become of its line breaks.
    pub(super) struct Pem {
        place: ..Place,
        /// The PEM, or the path of a file with it.
        text: Value,
    }
}

impl Pem {
    fn content(&self, on: &Inspect) -> Result<(Kept<'_>, Vec<u8>)> {
        let text: String = tidy(Material(on.host), &self.text)?.into_iter().map(|(_, block)| block).collect();
        Ok((Kept { place: &self.place, noun: "file", is_private: text.contains("PRIVATE KEY") }, text.into()))
    }
}

impl State for Pem {
    type Change = Renewal<()>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Renewal<()>>> {
        let (kept, content) = self.content(on)?;
        kept.check(on, |held| {
            Ok(if held == content {
                Renewal::of(Map::new(), (), &[])
            } else {
                Renewal::anew("replaced", &self.place.name)
            })
        })
    }

    fn apply(&self, renewal: Renewal<()>, on: &mut Apply) -> Result<String> {
        let (kept, content) = self.content(&on.inspect())?;
        kept.apply(renewal, on, |_, _| Ok(content))
    }
}
