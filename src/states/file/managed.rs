//! `file.managed`.

use camino::{Utf8Path, Utf8PathBuf};

use super::access::{Access, Account};
use super::attributes::Attributes;
use super::change::{FileChange, Operation};
use super::label::Label;
use super::security::WindowsAccess;
use super::signing::Signing;
use super::source::{Found, Payload, Request};
use super::write::{FileMode, Manner, Write};
use super::{path, text};
use crate::arguments::{Arguments, Call};
use crate::arguments::{Checksums, Engine, InlineTemplate, PillarKey, Source, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::states::cp::place_in_cache;
use crate::system::files::{Location, Mode, Permissions, local_path};
use crate::system::machine::require_unix;
use crate::system::network::Url;
use crate::value::{Map, Value, map};

arguments! {
    /// Gives a file its content, owner and mode.
    pub(super) struct Managed {
        /// The file's absolute path.
        name: String,
        /// A `salt://` URL, a path on the host or an HTTP(S) URL; of a list, the first that exists.
        source: Source<Vec<Value>>,
        /// For a download: `sha256=DIGEST`, a bare digest, or the location of a file of checksums.
        source_hash: Checksums<Option<String>>,
        /// The name to look for in that file of checksums.
        source_hash_name: Option<String>,
        /// Download without a `source_hash`, on every run.
        skip_verify: bool = false,
        /// Check the certificate of an HTTPS source.
        verify_ssl: bool = true,
        /// `True` leaves a copy of what it writes where `cp.is_cached` finds it, and `False` removes such a copy.
        keep_source: Option<bool>,
        /// The environment of a `salt://` source.
        saltenv: Option<String>,
        /// The content itself: text, or a list of lines.
        contents: InlineTemplate<Option<Value>>,
        /// The pillar key that holds the content, or a list of keys.
        contents_pillar: PillarKey<Vec<String>>,
        /// The grain that holds the content, or a list of grains.
        contents_grains: Vec<String>,
        /// End those contents with a newline.
        contents_newline: bool = true,
        /// What separates the parts of those keys.
        contents_delimiter: String = ":",
        /// Accept empty contents.
        allow_empty: bool = true,
        /// Write those contents in this encoding, such as `utf-8-sig`, `utf-16` or `cp1251`.
        encoding: Option<String>,
        /// What becomes of a letter that it lacks: `strict`, `ignore` or `replace`.
        encoding_errors: String = "strict",
        /// Render the source or the contents with this engine, such as `jinja`.
        template: Engine,
        /// Variables for the template.
        _defaults: Option<Value>,
        /// Variables for the template, which override `defaults`.
        _context: Option<Value>,
        /// The owner, by name or number.
        user: Account,
        /// Another name for `user`.
        owner: Account,
        /// The group, by name or number.
        group: Account,
        /// Octal permissions, or `keep` for those of the source.
        mode: Option<FileMode>,
        /// All the letters that `lsattr` is to show, such as `i` for immutable.
        attrs: Option<Attributes>,
        /// Parts of its SELinux context: `seuser`, `serole`, `setype` and `serange`.
        selinux: Option<Label>,
        /// Make missing parent directories, with the same owner.
        makedirs: bool = false,
        /// Their mode; by default the file's, made searchable.
        dir_mode: Option<Mode>,
        /// Overwrite the content of a file that exists; owner and mode are set either way.
        replace: bool = true,
        /// Make the file if it is missing.
        create: bool = true,
        /// If `name` is a link, manage its target; otherwise the link is replaced.
        follow_symlinks: bool = true,
        /// `minion` keeps each replaced file under /var/cache/salt/minion/file_backup.
        backup: Option<String>,
        /// Report a diff.
        show_changes: bool = true,
        /// An older name for `show_changes`.
        show_diff: bool = true,
        /// Report a diff for a new file too.
        new_file_diff: bool = false,
        /// A command that is given the path of a trial copy, and must succeed for the file to be written.
        check_cmd: Vec<String>,
        /// Where that copy is made.
        tmp_dir: Option<Utf8PathBuf>,
        /// What its name ends in.
        tmp_ext: Option<String>,
        /// The same as `skip_verify`, where there is no `source_hash`.
        use_etag: bool = false,
        signing: ..Signing,
        windows: ..WindowsAccess,
        /// On Windows, remove every other entry that is not inherited.
        win_perms_reset: bool = false,
    }
    lacks: ignore_ordering, ignore_whitespace, ignore_comment_characters
}

impl State for Managed {
    type Change = FileChange;

    fn rehearse(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        super::rehearsal::rehearse(self.check(on), on)
    }

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        self.decide(on)
            .or_else(|cause| {
                let is_download =
                    self.sources().iter().any(|source| Url::parse(&source.to_string(), true).is_some());
                let awaits_curl =
                    is_download && on.host.is_pending(&Creation::Unknown) && !on.host.has_downloader();
                if awaits_curl { FileChange::awaiting(on.host, "curl".into()) } else { Err(cause) }
            })?
            .verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

/// For a state whose file this one keeps: what a dry run would report and create, unless nothing differs.
pub(crate) fn foresee(on: &Inspect, arguments: Map) -> Result<Option<(Map, Vec<Creation>)>> {
    Ok(match Managed::bind(Call::named(arguments))?.check(on)? {
        Verdict::Change(difference) => Some((difference.changes, difference.notes.creates)),
        _ => None,
    })
}

/// For such a state: makes the changes.
pub(crate) fn manage(on: &mut Apply, arguments: Map) -> Result<()> {
    Managed::bind(Call::named(arguments))?.decide(&on.inspect())?.apply(on).map(drop)
}

impl Managed {
    fn decide(&self, on: &Inspect) -> Result<FileChange> {
        let name = path::absolute(on.host, &self.name)?;
        if self.name.ends_with(std::path::is_separator) {
            return Err(error!("{} ends in a slash, so it names no file", self.name)
                .hint("look for an empty variable in the path"));
        }
        let inline = self.inline(on)?;
        let real = if self.follow_symlinks { path::through_link(on.host, &name)? } else { name.clone() };
        let (at, old) = (Location::from(&real), on.host.entry(&real)?);
        if old.is_none() && !self.create && !on.host.is_pending(&Creation::File(name.clone())) {
            return Ok(FileChange::idle(format!("{name} is missing, and `create` is off")));
        }
        if on.host.is_directory(&name) {
            return Err(error!("{name} is a directory").hint("remove it first, or use file.directory"));
        }
        let fixed_mode = self.mode.and_then(|mode| mode.given(None));
        self.dir_mode.map_or(Ok(()), |_| require_unix("`dir_mode`"))?;
        let asked = self.windows.asked(self.win_perms_reset);
        let access =
            Access::with_windows(on.host, (self.user.or(&self.owner), &self.group, fixed_mode), asked)?;
        let mut plan = FileChange::new(&name);
        let has_content = inline.is_some() || !self.sources().is_empty();
        if let Some(entry) = old.as_ref().filter(|_| !(self.replace && has_content)) {
            plan.ensure_access(on.host, &at, entry, &access)?;
            return self.with_attributes(on, plan, &real);
        }
        let found = match inline {
            Some(bytes) => Some(Found { payload: Payload::Bytes(bytes), mode: None }),
            None if has_content => match self.find_source(on, &name)? {
                Ok(found) => Some(found),
                Err(awaited) => {
                    plan = FileChange::awaiting(on.host, &awaited)?;
                    plan.creates(Creation::File, &name);
                    return Ok(plan);
                }
            },
            None => None,
        };
        let mode = self.mode.and_then(|mode| mode.given(found.as_ref().and_then(|found| found.mode)));
        let access = access.with_mode(mode);
        let directories = access.with_mode(self.dir_mode.or(mode.map(Mode::searchable))).permissions;
        plan.ensure_parent(on.host, &real, self.makedirs.then_some(directories))?;
        match found {
            Some(found) => self.manner().ensure(&mut plan, on, (&at, old), found.payload, &access)?,
            None => {
                let mut changes = map! { "new" => format!("file {name} created") };
                changes.extend(access.differences_from(on.host.own_ids(), Some(Mode(0o600))));
                plan.add_unforeseen(Write::create(&real, String::new(), access.permissions), changes);
                (plan.verb, plan.foreseen) = ("created", map! { "newfile" => &name });
                plan.secure_new(&real, &access.security);
                plan.creates(Creation::File, &name);
            }
        }
        self.mind_cache(on, &mut plan, &real)?;
        self.with_attributes(on, plan, &real)
    }

    /// Unlike Salt, it keeps no source unless it is told to, since a source may be large or secret.
    fn mind_cache(&self, on: &Inspect, plan: &mut FileChange, file: &Utf8Path) -> Result<()> {
        let ([Value::Str(source)], Some(keeps)) = (self.sources(), self.keep_source) else { return Ok(()) };
        if plan.is_empty() || self.template.is_on() || local_path(source).is_some() {
            return Ok(());
        }
        let place = place_in_cache(source, self.saltenv.as_deref())?;
        if on.host.entry(&place)?.is_some() {
            plan.add(Operation::Remove((&place).into()), map! {});
        }
        if keeps {
            let (folder, private) = (place.with_file_name(""), Permissions::mode(0o700));
            plan.add(Operation::MakeDirectories(folder, private), map! {});
            plan.add(
                Operation::Copy { from: file.into(), to: place.into(), owner: Permissions::mode(0o600) },
                map! {},
            );
        }
        Ok(())
    }

    /// They come last, since a rewritten file has none and an immutable one takes no other change.
    fn with_attributes(&self, on: &Inspect, mut plan: FileChange, file: &Utf8Path) -> Result<FileChange> {
        self.selinux.iter().try_for_each(|label| label.add_to(&mut plan, on.host, file))?;
        let Some(wanted) = &self.attrs else { return Ok(plan) };
        let old = match on.host.entry(file)? {
            Some(entry) if entry.is_file() => Attributes::of(on.host, file)?,
            Some(_) if plan.is_empty() => return Ok(plan),
            _ => Attributes::default(),
        };
        if !plan.is_empty() && old.unlocked() != old {
            plan.start_with(Operation::Unlock(file.to_owned(), old.clone()));
        }
        if old != *wanted || !plan.is_empty() {
            if !plan.foreseen.contains_key("newfile") {
                plan.foreseen.extend(wanted.changes_from(&old));
            }
            plan.add_unforeseen(Operation::SetAttributes(file.to_owned(), wanted.clone()), map! {});
        }
        Ok(plan)
    }

    /// Formulas pass an empty `source` for none.
    fn sources(&self) -> &[Value] {
        if self.source.iter().any(Value::is_truthy) { &self.source } else { &[] }
    }

    fn manner(&self) -> Manner {
        Manner {
            show_changes: self.show_changes && self.show_diff,
            new_file_diff: self.new_file_diff,
            backup: self.backup.clone(),
            check_commands: self.check_cmd.clone(),
            check_directory: self.tmp_dir.clone(),
            check_suffix: self.tmp_ext.clone(),
        }
    }

    /// The source, or else the path of one that an earlier state of this dry run may make.
    fn find_source(&self, on: &Inspect, name: &Utf8Path) -> Result<Result<Found, Utf8PathBuf>> {
        let request = Request {
            sources: self.sources(),
            hash: self.source_hash.as_deref(),
            hash_name: self.source_hash_name.as_deref(),
            target_name: name.file_name(),
            skip_verify: self.skip_verify || (self.use_etag && self.source_hash.is_none()),
            skip_certificate: !self.verify_ssl,
            signing: Some(&self.signing),
        };
        if let Some(awaited) = request.awaited(on.host, on.run)? {
            return Ok(Err(awaited));
        }
        let mut found = request.require(on.host, on.run)?;
        let is_in_place = |payload: &mut Payload| {
            Ok::<_, crate::error::Error>(
                on.host.is_file(name) && payload.is_at(on.host, on.run, &name.into())?,
            )
        };
        if self.signing.signature.is_some() && !is_in_place(&mut found.payload)? {
            self.signing.check_source((on.host, on.run), &mut found.payload, &request)?;
        }
        if self.template.is_on() && !found.payload.is_from_tree() {
            return Err(super::template_outside_tree());
        }
        Ok(Ok(found))
    }

    /// The content that `contents`, `contents_pillar` or `contents_grains` gives.
    fn inline(&self, on: &Inspect) -> Result<Option<Vec<u8>>> {
        let values = self.inline_values(on)?;
        let Some((last, earlier)) = values.split_last() else { return Ok(None) };
        if self.mode == Some(FileMode::Keep) {
            return Err(error!("`mode: keep` needs a `source`").hint("give the mode in digits"));
        }
        if earlier.is_empty() && !last.is_truthy() && (!self.allow_empty || last.as_list().is_some()) {
            return Err(
                error!("the contents are empty").hint("to allow that, give '' and leave `allow_empty` on")
            );
        }
        if let ([], Value::Bytes(bytes)) = (earlier, last) {
            return Ok(Some(bytes.clone()));
        }
        let mut joined = String::new();
        for value in earlier {
            joined += &(self.rendered(on, &value.to_string())? + "\n");
        }
        for part in last.one_or_many().iter().map(ToString::to_string).filter(|part| !part.is_empty()) {
            joined += &self.rendered(on, &part)?;
            joined += if part.ends_with('\n') { "" } else { "\n" };
        }
        let joined = text::with_native_endings(&joined);
        let whole = if self.contents_newline { &joined } else { joined.trim_end_matches(['\r', '\n']) };
        text::encode(whole, self.encoding.as_deref(), &self.encoding_errors).map(Some)
    }

    fn inline_values(&self, on: &Inspect) -> Result<Vec<Value>> {
        let (pillar, grains) = (&self.contents_pillar, &self.contents_grains);
        let given =
            [!self.sources().is_empty(), self.contents.is_some(), !pillar.is_empty(), !grains.is_empty()];
        if given.into_iter().filter(|given| *given).count() > 1 {
            return Err(error!(
                "`source`, `contents`, `contents_pillar` and `contents_grains` exclude each other"
            )
            .hint("keep one"));
        }
        let from_grains = grains.iter().map(|key| {
            let value = on.run.grains().traverse(key, &self.contents_delimiter).cloned();
            value.ok_or_else(|| error!("there is no grain '{key}'").hint("check `contents_grains`"))
        });
        let from_pillar = pillar.iter().map(|key| super::pillar_value(on, key).cloned());
        from_pillar.chain(from_grains).chain(self.contents.given.clone().map(Ok)).collect()
    }

    fn rendered(&self, on: &Inspect, part: &str) -> Result<String> {
        if !self.template.is_on() {
            return Ok(part.to_owned());
        }
        match on.run.supplies().inline.get(part) {
            Some(content) => Payload::Tree(on.run.resolve(content)?).text(on.host, on.run),
            None if super::has_markup(part) => Err(super::template_outside_tree()),
            None => Ok(part.to_owned()),
        }
    }
}
