//! The steps of `file.managed`, which states written in Python call one by one.

use crate::arguments::{Checksums, Engine, NonEmpty, Source, arguments};
use crate::contract::{ActingRun, Apply, Inspect, Reply, Run, functions};
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::states::cp::place_in_cache;
use crate::states::file::checksum::Checksum;
use crate::states::file::source::{Payload, Request};
use crate::states::file::{foresee, manage, template_outside_tree};
use crate::system::files::Permissions;
use crate::system::places::Places;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

pub(in crate::states::file) const HIDES_DIFFS: &str = "obfuscate_templates";

arguments! {
    /// Who owns the file, and how it may be used.
    struct Ownership {
        /// The owner.
        user: NonEmpty<String>,
        /// The group.
        group: NonEmpty<String>,
        /// Octal permissions.
        mode: Option<Value>,
        /// The letters that `lsattr` is to show.
        attrs: NonEmpty<String>,
    }
}

arguments! {
    /// Where the content comes from.
    struct Origin {
        /// A `salt://` or web address, or a path on the host.
        source: Source<Option<String>>,
        /// For a download: its digest, or the location of a file of checksums.
        source_hash: Checksums<Option<String>>,
        /// The name to look for in that file.
        source_hash_name: NonEmpty<String>,
    }
}

arguments! {
    /// Content that `file.get_managed` has fetched.
    struct Fetched {
        /// A `salt://` or web address, or a path on the host, which is used if there is no `sfn`.
        source: Source<Option<String>>,
        /// Its `hsum` and `hash_type`.
        source_sum: Option<Value>,
    }
}

functions! {
    /// The `hsum` and `hash_type` that a source has, or that `source_hash` gives for it.
    "file.get_source_sum" GetSourceSum {
        /// The name to look for in a file of checksums, after the source's own.
        file_name: String = "",
        origin: ..Origin,
        /// The environment.
        _saltenv: Option<String>,
        /// Check the certificate of an HTTPS address.
        verify_ssl: bool = true,
    } lacks(source_hash_sig, signed_by_any, signed_by_all, keyring, gnupghome, sig_backend)
        => get_source_sum(given, host, run);

    /// Fetches or renders a source into the host's cache. Returns its path there, its digest and `''`.
    "file.get_managed" GetManaged {
        /// The file that it is for.
        name: String,
        /// Render it with this engine.
        template: Engine,
        origin: ..Origin,
        _ownership: ..Ownership,
        /// The environment.
        saltenv: NonEmpty<String>,
        /// Variables for the template, which override `defaults`.
        _context: Option<Value>,
        /// Variables for the template.
        _defaults: Option<Value>,
        /// Download without a `source_hash`.
        skip_verify: bool = false,
        /// Check the certificate of an HTTPS address.
        verify_ssl: bool = true,
        /// More variables for the template.
        .. _variables,
    } lacks(source_hash_sig, signed_by_any, signed_by_all, keyring, gnupghome, sig_backend)
        => get_managed(given, host, run);

    /// What `file.managed` would change.
    "file.check_managed_changes" CheckManaged {
        /// The file's absolute path.
        name: String,
        origin: ..Origin,
        ownership: ..Ownership,
        /// Render the source with this engine.
        template: Engine,
        /// Variables for the template, which override `defaults`.
        _context: Option<Value>,
        /// Variables for the template.
        _defaults: Option<Value>,
        /// The environment.
        _saltenv: Option<String>,
        /// The content itself.
        contents: Option<Value>,
        /// Download without a `source_hash`.
        skip_verify: bool = false,
        /// Check the certificate of an HTTPS address.
        verify_ssl: bool = true,
        /// More variables for the template.
        .. _variables,
    } lacks(keep_mode, seuser, serole, setype, serange, source_hash_sig) => check_managed_changes(given, host, run);

    /// As `file.check_managed_changes`. Returns True or, if something would change, None, and a comment.
    "file.check_managed" CheckManaged => check_managed(given, host, run);

    /// What `file.manage_file` would change.
    "file.check_file_meta" CheckMeta {
        /// The file's absolute path.
        name: String,
        /// What `file.get_managed` has returned first.
        sfn: NonEmpty<String>,
        fetched: ..Fetched,
        ownership: ..Ownership,
        /// The environment.
        _saltenv: Option<String>,
        /// The content itself.
        contents: Option<Value>,
        /// Check the certificate of an HTTPS address.
        verify_ssl: bool = true,
    } lacks(seuser, serole, setype, serange) => check_file_meta(given, host, run);

    /// Gives a file its content, owner and mode, and returns the result of a state.
    "file.manage_file" ManageFile {
        /// The file's absolute path.
        name: String,
        /// What `file.get_managed` has returned first.
        sfn: NonEmpty<String>,
        /// The result so far, which is added to.
        ret: Option<Value>,
        fetched: ..Fetched,
        ownership: ..Ownership,
        /// The environment.
        _saltenv: Option<String>,
        /// `minion` keeps the replaced file.
        backup: Option<Value>,
        /// Make missing parent directories.
        makedirs: bool = false,
        /// No effect: `file.get_managed` has rendered it.
        _template: Option<Value>,
        /// Report a diff.
        show_changes: bool = true,
        /// The content itself.
        contents: Option<Value>,
        /// The mode of new directories.
        dir_mode: Option<Value>,
        /// If `name` is a link, manage its target.
        follow_symlinks: bool = true,
        /// Download without a `source_sum`.
        skip_verify: bool = false,
        /// Check the certificate of an HTTPS address.
        verify_ssl: bool = true,
    } lacks(keep_mode, encoding, encoding_errors, seuser, serole, setype, serange, signature, source_hash_sig)
        => manage_file(given, host, run);
}

impl Ownership {
    /// With the rest of the arguments of `file.managed`. The contents are written just as they are.
    fn with(self, contents: Option<Value>, mut rest: Map) -> Map {
        let mode = self.mode.filter(|mode| mode.as_str() != Some(""));
        let contents = contents.filter(|it| !it.is_none()).map(|it| match it {
            Value::Bytes(bytes) => Value::Bytes(bytes),
            other => Value::Bytes(other.to_string().into()),
        });
        rest.extend(
            map! { "user" => self.user.0, "group" => self.group.0, "mode" => mode, "attrs" => self.attrs.0 },
        );
        rest.set("contents", contents);
        rest
    }
}

impl Origin {
    fn payload(&self, host: &Reader, run: &dyn Run, name: &str, request: Request) -> Result<Payload> {
        let source = self.source.as_deref().filter(|source| !source.is_empty());
        let sources = [source.ok_or_else(|| error!("there is no `source`").hint("give one"))?.into()];
        let (hash, hash_name) = (self.source_hash.as_deref(), self.source_hash_name.0.as_deref());
        let target_name = name.rsplit(std::path::is_separator).next();
        Ok(Request { sources: &sources, hash, hash_name, target_name, ..request }.require(host, run)?.payload)
    }
}

impl Fetched {
    fn arguments(self, sfn: Option<String>) -> Map {
        let digest = self.source_sum.as_ref().and_then(|sum| sum.get("hsum")).filter(|_| sfn.is_none());
        map! { "source_hash" => digest, "source" => sfn.as_deref().or(self.source.as_deref()) }
    }
}

fn described(Checksum { algorithm, hex }: Checksum) -> Map {
    map! { "hash_type" => algorithm.name, "hsum" => hex }
}

fn get_source_sum(given: GetSourceSum, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    let request = Request { skip_certificate: !given.verify_ssl, ..Request::default() };
    given.origin.payload(host, run, &given.file_name, request)?.checksum(host, run).map(described)
}

fn get_managed(given: GetManaged, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let Some(source) = given.origin.source.as_deref().filter(|source| !source.is_empty()) else {
        return Ok(vec![Value::from(""), Map::new().into(), "".into()]);
    };
    let (skip_verify, skip_certificate) = (given.skip_verify, !given.verify_ssl);
    let request = Request { skip_verify, skip_certificate, ..Request::default() };
    let mut payload = given.origin.payload(host, run, &given.name, request)?;
    if given.template.is_on() && !payload.is_from_tree() {
        return Err(template_outside_tree());
    }
    payload.fetch(host, run)?;
    // What a template gives depends on the file that it is for.
    let address =
        if given.template.is_on() { format!("for:{}/{source}", given.name) } else { source.to_owned() };
    let place = match &payload {
        Payload::Local(path, _) => path.clone(),
        _ => {
            let place = place_in_cache(&address, given.saltenv.0.as_deref())?;
            host.make_dirs(Places::cache()?, Permissions::mode(0o700))?;
            host.make_dirs(place.with_file_name(""), Permissions::KEEP)?;
            host.replace_file(&place, payload.open(host, run)?, Permissions::mode(0o600))?;
            place
        }
    };
    Ok(vec![place.into(), described(payload.checksum(host, run)?).into(), "".into()])
}

fn shows_diffs(run: &dyn Run) -> Result<bool> {
    Ok(!run.setting(HIDES_DIFFS)?.is_truthy())
}

fn foreseen(host: &Reader, run: &dyn Run, mut arguments: Map) -> Result<Map> {
    arguments.extend(map! { "makedirs" => true, "show_changes" => shows_diffs(run)? });
    Ok(foresee(&Inspect { host, run }, arguments)?.map(|(changes, _)| changes).unwrap_or_default())
}

fn check_managed_changes(given: CheckManaged, host: &Reader, run: &dyn Run) -> Result<Map> {
    let CheckManaged { name, origin, ownership, template, contents, skip_verify, verify_ssl, .. } = given;
    let rest = map! {
        "name" => name, "source" => origin.source.as_deref(), "source_hash" => origin.source_hash.as_deref(),
        "source_hash_name" => origin.source_hash_name.0, "template" => template.0, "skip_verify" => skip_verify,
        "verify_ssl" => verify_ssl,
    };
    foreseen(host, run, ownership.with(contents, rest))
}

fn check_managed(given: CheckManaged, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    let name = given.name.clone();
    let changes = check_managed_changes(given, host, run)?;
    Ok(match changes.is_empty() {
        true => vec![Value::from(true), format!("{name} needs no change").into()],
        false => vec![Value::None, format!("{name} would be changed: {}", Value::from(changes)).into()],
    })
}

fn check_file_meta(given: CheckMeta, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    let mut rest = given.fetched.arguments(given.sfn.0);
    rest.extend(map! { "name" => given.name, "verify_ssl" => given.verify_ssl });
    foreseen(host, run, given.ownership.with(given.contents, rest))
}

fn manage_file(given: ManageFile, host: &Writer, run: &dyn ActingRun) -> Result<impl Reply> {
    let mut rest = given.fetched.arguments(given.sfn.0);
    rest.extend(map! {
        "name" => &given.name, "backup" => given.backup.filter(Value::is_truthy), "makedirs" => given.makedirs,
        "show_changes" => given.show_changes && shows_diffs(run)?, "dir_mode" => given.dir_mode,
        "follow_symlinks" => given.follow_symlinks, "skip_verify" => given.skip_verify, "verify_ssl" => given.verify_ssl,
    });
    let mut on = Apply { host, run, changes: Map::new(), warnings: Vec::new() };
    let outcome = manage(&mut on, given.ownership.with(given.contents, rest));
    let mut result = given.ret.as_ref().and_then(Value::as_map).cloned().unwrap_or_default();
    let mut changes = result.get("changes").and_then(Value::as_map).cloned().unwrap_or_default();
    let comment = match &outcome {
        Err(cause) => cause.to_string(),
        Ok(()) if on.changes.is_empty() => format!("{} needs no change", given.name),
        Ok(()) => format!("{} was updated", given.name),
    };
    changes.extend(on.changes);
    let succeeded = outcome.is_ok() && result.get("result") != Some(&Value::Bool(false));
    result.entry("name".into()).or_insert(given.name.into());
    result.extend(map! { "changes" => changes, "comment" => comment, "result" => succeeded });
    Ok(Returned { value: result.into(), succeeded })
}
