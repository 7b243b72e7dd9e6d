//! The arguments of `archive.extracted`, and the decision.

use camino::{Utf8Component, Utf8Path};

use super::formats::{Archive, Listing, Shape, Target};
use super::functions::Trim;
use super::options::Options;
use super::receipt::Receipt;
use super::survey::{Survey, content_differs, misowned};
use super::work::{Opened, Unpacking, Work};
use crate::arguments::{Checksums, NonEmpty, Source, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::states::file::access::{Access, Account};
use crate::states::file::path;
use crate::states::file::signing::Signing;
use crate::states::file::source::{Payload, Request};
use crate::system::Reader;
use crate::system::files::{Entry, Location};
use crate::system::machine::require_unix;
use crate::value::{Map, Value, map};

arguments! {
    /// Unpacks a zip or tar archive into a directory, unless all that it holds is there.
    pub(super) struct Extracted {
        /// The directory's absolute path.
        name: String,
        /// A `salt://` URL, a path on the host or an HTTP(S) URL; of a list, the first that exists.
        source: Source<Vec<Value>>,
        /// For a download: `sha256=DIGEST`, a bare digest, or the location of a file of checksums.
        source_hash: Checksums<Option<String>>,
        /// The name to look for in that file of checksums.
        source_hash_name: Option<String>,
        /// Extract again when the archive is another than last time.
        source_hash_update: bool = false,
        /// Do not look for missing files while the archive is the one that was extracted.
        skip_files_list_verify: bool = false,
        /// Download without a `source_hash`, on every run.
        skip_verify: bool = false,
        /// The same as `skip_verify`, where there is no `source_hash`.
        use_etag: bool = false,
        /// Check the certificate of an HTTPS source.
        verify_ssl: bool = true,
        /// The password of a zip archive.
        password: NonEmpty<String>,
        /// Options of tar or unzip, such as `--strip-components=1`.
        options: NonEmpty<String>,
        /// Remove what is in the way: a file where the archive has a directory, and the like.
        force: bool = false,
        /// Extract on every run.
        overwrite: bool = false,
        /// Before extracting, remove each path that the archive has at its top.
        clean: bool = false,
        /// Before extracting, remove the whole directory.
        clean_parent: bool = false,
        /// The owner of the archive's top paths and all that they hold.
        user: Account,
        /// Their group.
        group: Account,
        /// Do nothing if this path exists.
        if_missing: NonEmpty<String>,
        /// Report only this many paths; `True` is 100.
        trim_output: Trim,
        /// Keep the modes that a zip archive has.
        extract_perms: bool = true,
        /// Refuse an archive that does not keep everything in one directory.
        enforce_toplevel: bool = true,
        /// The path, inside `name`, that `user` and `group` are for.
        enforce_ownership_on: NonEmpty<String>,
        /// `tar` or `zip`; the content tells which anyway.
        archive_format: NonEmpty<String>,
        /// Has no effect: the content tells the compression.
        _list_options: Option<Value>,
        /// Has no effect: brine unpacks by itself.
        _use_cmd_unzip: Option<Value>,
        /// Has no effect: the archive is never kept on the host, only a list of its paths.
        _keep_source: Option<Value>,
        /// Another name for `keep_source`.
        _keep: Option<Value>,
        signing: ..Signing,
    }
    lacks: excludes, runas
}

impl State for Extracted {
    /// `None` only in a dry run.
    type Change = Option<Work>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Option<Work>>> {
        let name = path::absolute(on.host, &self.name)?;
        self.validate()?;
        let is_unfinished = on.host.is_unfinished(&self.work(on).each_ref().map(String::as_str))?;
        if let Some(marker) = self.if_missing.0.as_ref().filter(|_| !is_unfinished)
            && on.host.followed(path::absolute(on.host, marker)?)?.is_some()
        {
            return Ok(Verdict::in_place(format!("{marker} exists")));
        }
        let request = Request {
            sources: &self.source,
            hash: self.source_hash.as_deref(),
            hash_name: self.source_hash_name.as_deref(),
            target_name: None,
            skip_verify: self.skip_verify || (self.use_etag && self.source_hash.is_none()),
            skip_certificate: !self.verify_ssl,
            signing: Some(&self.signing),
        };
        if let Some(awaited) = request.awaited(on.host, on.run)? {
            let comment = format!("Depends on {awaited}, which an earlier state may make");
            let changes = map! { "extracted_files" => "unknown until the archive exists" };
            return Ok(Verdict::change(None, comment, changes).creating([Creation::Unknown]));
        }
        let top = path::through_link(on.host, &name)?;
        if let Some(entry) = on.host.entry(&top)?.filter(|entry| !entry.is_directory()) {
            return Err(error!("{name} is {}, not a directory", entry.noun()).hint("remove it first"));
        }
        Ok(self
            .decide(on, (&name, &top), request.require(on.host, on.run)?.payload, is_unfinished)?
            .map(Some))
    }

    fn apply(&self, work: Option<Work>, on: &mut Apply) -> Result<String> {
        let (work, name) =
            (work.ok_or_else(|| error!("the archive does not exist"))?, self.work(&on.inspect()));
        let name = name.each_ref().map(String::as_str);
        on.host.begin_work(&name)?;
        let comment = work.perform(on)?;
        on.host.finish_work(&name).and(Ok(comment))
    }
}

impl Extracted {
    /// By which the host notes that unpacking has begun.
    fn work(&self, on: &Inspect) -> [String; 3] {
        ["archive".into(), on.run.state_id().into(), self.name.clone()]
    }

    fn validate(&self) -> Result<()> {
        if self.user.or(&self.group).is_given() {
            require_unix("`user` or `group` of an archive")?;
        }
        let format = self.archive_format.0.as_deref().unwrap_or("tar").to_lowercase();
        if !["tar", "zip"].contains(&&*format) {
            return Err(error!("brine cannot unpack the format '{format}'").hint("use tar or zip"));
        }
        if self.clean && self.clean_parent {
            return Err(error!("`clean` and `clean_parent` exclude each other").hint("keep one"));
        }
        if self.source.is_empty() {
            return Err(error!("`source` is required").hint("add it"));
        }
        Ok(())
    }

    fn option_text(&self) -> &str {
        self.options.0.as_deref().unwrap_or_default()
    }

    fn open(&self, on: &Inspect, mut payload: Payload) -> Result<(Opened, Options)> {
        let request = Request { skip_certificate: !self.verify_ssl, ..Request::default() };
        self.signing.check_source((on.host, on.run), &mut payload, &request)?;
        let file = payload.on_disk(on.host, on.run, "")?;
        let archive = Archive::open(on.host, &file.path, self.password.0.as_deref())?;
        if self.password.0.is_some() && !archive.is_zip {
            return Err(error!("only a zip archive has a `password`").hint("remove it"));
        }
        let mut options = Options::parse(self.option_text(), archive.is_zip)?;
        if archive.is_zip && !self.extract_perms {
            options.manner.mode_mask = None;
        }
        Ok((Opened { archive, _file: file }, options))
    }

    fn decide(
        &self,
        on: &Inspect,
        (name, top): (&Utf8Path, &Utf8Path),
        mut payload: Payload,
        is_unfinished: bool,
    ) -> Result<Verdict<Work>> {
        let place = Receipt::place(on.run.state_id(), name)?;
        let (receipt, checksum) = (Receipt::load(on.host, &place), payload.checksum(on.host, on.run)?);
        let digest = checksum.to_string();
        // Without a receipt, or with one that was made in another way, only the files can tell what is there.
        let last = receipt
            .as_ref()
            .filter(|last| last.options == self.option_text() && last.digest.len() == digest.len());
        let is_same = last.as_ref().map(|last| last.digest == digest);
        let mut work = Work {
            top: top.to_owned(),
            unpacking: None,
            owner: Access::new(on.host, &self.user, &self.group, None)?,
            owned: Vec::new(),
        };
        if let Some(last) = last.as_ref().filter(|_| is_same == Some(true) && !is_unfinished) {
            if self.skip_files_list_verify && last.is_vouched && on.host.is_directory(top) {
                return Ok(Verdict::in_place(
                    "This archive was unpacked before, and its files were not looked for",
                ));
            }
            let target = self.target(on.host, top, &last.listing, None)?;
            let survey = Survey::of(on.host, &target, &last.listing)?;
            if !self.overwrite && !survey.has_missing && survey.in_the_way.is_empty() {
                work.owned = self.owned(on.host, (name, &target), &last.listing)?;
                return only_owner(on.host, work);
            }
        }
        let (opened, options) = self.open(on, payload)?;
        let listing = opened.archive.list(&options.selection)?;
        self.require_one_top(&listing, opened.archive.is_zip)?;
        let target = self.target(on.host, top, &listing, receipt.as_ref())?;
        work.owned = self.owned(on.host, (name, &target), &listing)?;
        let survey = Survey::of(on.host, &target, &listing)?;
        let is_due = self.overwrite
            || is_unfinished
            || survey.has_missing
            || !survey.in_the_way.is_empty()
            || (self.source_hash_update
                && (is_same == Some(false)
                    || content_differs(on.host, &target, &opened.archive, &options.selection)?));
        if !is_due {
            return only_owner(on.host, work);
        }
        let removals = self.removals(on.host, top, &listing, survey)?;
        on.host.refuse_mounts(&removals)?;
        // The files that it may overwrite, and all that it removes.
        let files = listing.paths.iter().filter(|(_, shape)| **shape == Shape::File);
        let stakes = Vec::from_iter(files.map(|(path, _)| target.at(path)).chain(removals.clone()));
        let changes = self.forecast(on.host, &work, &listing, &removals);
        let creations = creations(name, &listing);
        let is_vouched = self.source_hash_update || self.skip_files_list_verify;
        let receipt = (Receipt::new(digest, self.option_text().to_owned(), listing, is_vouched), place);
        work.unpacking =
            Some(Unpacking { opened, options, target, removals, receipt, most_reported: self.trim_output.0 });
        Ok(Verdict::change(work, format!("The archive would be extracted to {name}"), changes)
            .creating(creations)
            .staking(stakes))
    }

    /// A link that the `last` archive brought is root's too, but must not lead this one astray.
    fn target(
        &self,
        host: &Reader,
        top: &Utf8Path,
        listing: &Listing,
        last: Option<&Receipt>,
    ) -> Result<Target> {
        let is_brought =
            |path: &str| last.is_some_and(|last| last.listing.paths.get(path) == Some(&Shape::Link));
        let is_replaced =
            |shape| self.clean || self.clean_parent || (self.force && shape == Shape::Directory);
        Target::new(top).following(host, listing, &|path, shape| !is_brought(path) && !is_replaced(shape))
    }

    fn require_one_top(&self, listing: &Listing, is_zip: bool) -> Result<()> {
        if listing.paths.is_empty() {
            return Err(error!("the archive has nothing to extract").hint("check `source` and `options`"));
        }
        // As in Salt, links do not count, and neither do directories that a tar archive only implies.
        let count =
            |counts: &dyn Fn(Shape) -> bool| listing.top_level().filter(|(_, shape)| counts(*shape)).count();
        let directories = count(&|shape| shape == Shape::Directory || (is_zip && shape == Shape::Parent));
        if self.enforce_toplevel
            && !listing.is_dotted
            && (directories > 1 || count(&|shape| shape == Shape::File) > 0)
        {
            return Err(error!("the archive does not keep everything in one directory")
                .hint("give `name` a directory of its own, and set `enforce_toplevel: False`"));
        }
        Ok(())
    }

    fn owned(
        &self,
        host: &Reader,
        (name, target): (&Utf8Path, &Target),
        listing: &Listing,
    ) -> Result<Vec<Location>> {
        let top = Location::from(&target.top);
        if !self.user.or(&self.group).is_given() {
            return Ok(Vec::new());
        }
        let Some(given) = &self.enforce_ownership_on.0 else {
            let members = listing.top_level().filter(|(path, _)| !target.is_detour(path));
            let members = members.map(|(path, _)| target.at(path));
            return Ok(if listing.is_dotted { vec![top.clone()] } else { members.collect() });
        };
        let given = path::absolute(host, given)?;
        let is_plain =
            |inside: &&Utf8Path| inside.components().all(|part| matches!(part, Utf8Component::Normal(_)));
        let inside = given.strip_prefix(name).ok().filter(is_plain).ok_or_else(|| {
            error!("`enforce_ownership_on` is not inside {name}").hint("name that directory, or a path in it")
        })?;
        let key = inside.iter().collect::<Vec<_>>().join("/");
        if !key.is_empty() && !listing.paths.contains_key(&key) && host.entry(top.child(inside))?.is_none() {
            return Err(error!("{given} is neither in the archive nor on the host")
                .hint("check `enforce_ownership_on`"));
        }
        Ok(vec![top.child(inside)])
    }

    fn removals(
        &self,
        host: &Reader,
        top: &Utf8Path,
        listing: &Listing,
        survey: Survey,
    ) -> Result<Vec<Location>> {
        let doomed = if self.clean_parent {
            vec![top.into()]
        } else if self.clean {
            listing.top_level().map(|(path, _)| Target::new(top).at(path)).collect()
        } else {
            // A link on the way to a member may be the system's own, as /lib is, so `force` does not reach it.
            let stays = |(_, entry, shape): &&(Location, Entry, Shape)| {
                !self.force || (*shape == Shape::Parent && entry.link_target().is_some())
            };
            if let Some((at, entry, _)) = survey.in_the_way.iter().find(stays) {
                let hint = if self.force { "remove it" } else { "remove it, or set `force: True`" };
                return Err(error!("{} is in the way of the archive at {at}", entry.noun()).hint(hint));
            }
            survey.in_the_way.into_iter().map(|(at, ..)| at).collect()
        };
        Ok(doomed.into_iter().filter(|at| host.entry(at) != Ok(None)).collect())
    }

    fn forecast(&self, host: &Reader, work: &Work, listing: &Listing, removals: &[Location]) -> Map {
        let mut changes = Map::new();
        if !removals.is_empty() {
            changes.set("removed", removals.iter().map(ToString::to_string).collect::<Value>());
        }
        if self.clean_parent || !host.is_directory(&work.top) {
            changes.set("directories_created", vec![work.top.join("")]);
        }
        let members = listing.paths.iter().filter(|(_, shape)| **shape != Shape::Parent);
        changes.set(
            "extracted_files",
            members.map(|(path, _)| path).take(self.trim_output.0).collect::<Value>(),
        );
        if work.gives_away(host.own_ids()) {
            changes.set("updated ownership", true);
        }
        changes
    }
}

fn only_owner(host: &Reader, work: Work) -> Result<Verdict<Work>> {
    if misowned(host, &work.owned, &work.owner)?.is_empty() {
        return Ok(Verdict::in_place("All files of the archive are present"));
    }
    let comment = format!("The owner of what is in {} would be set", work.top);
    Ok(Verdict::change(work, comment, map! { "updated ownership" => true }))
}

fn creations(name: &Utf8Path, listing: &Listing) -> Vec<Creation> {
    let members = listing.paths.iter().map(|(path, shape)| match shape {
        Shape::File | Shape::Node => Creation::File(name.join(path)),
        // Any path may exist below a link.
        Shape::Link => Creation::Unknown,
        Shape::Directory | Shape::Parent => Creation::Directory(name.join(path)),
    });
    name.ancestors().map(|directory| Creation::Directory(directory.to_owned())).chain(members).collect()
}
