//! `file.patch`, through the host's GNU patch.

use std::fs::File;

use camino::{Utf8Path, Utf8PathBuf};

use super::source::{OnDisk, Request};
use super::{not_found, path, report};
use crate::arguments::{Checksums, Engine, NonEmpty, Source, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Error, Result, error};
use crate::system::Reader;
use crate::system::files::Permissions;
use crate::system::process::{Command, Output};
use crate::value::{Map, Value};

/// Options that would take the decision, or the writing, out of this state's hands.
const RESERVED: [&str; 8] = ["-N", "--forward", "-r", "--reject-file", "-o", "--output", "-i", "--input"];

arguments! {
    /// Applies a patch to a file or a directory, unless it has been applied.
    pub(super) struct Patch {
        /// The absolute path of the file or directory.
        name: String,
        /// The patch: a `salt://` URL, a path on the host or an HTTP(S) URL; of a list, the first that exists.
        source: Source<Vec<Value>>,
        /// For a download: `sha256=DIGEST`, a bare digest, or the location of a file of checksums.
        source_hash: Checksums<Option<String>>,
        /// The name to look for in that file of checksums.
        source_hash_name: Option<String>,
        /// Download without a `source_hash`.
        skip_verify: bool = false,
        /// Render the patch with this engine, such as `jinja`.
        template: Engine,
        /// Variables for the template, which override `defaults`.
        _context: Option<Value>,
        /// Variables for the template.
        _defaults: Option<Value>,
        /// More options for patch.
        options: String = "",
        /// If the patch does not fit, the absolute path at which to save the parts that do not.
        reject_file: NonEmpty<String>,
        /// For a directory: how many leading parts each name in the patch loses.
        strip: Option<u32>,
        /// The environment.
        _saltenv: Option<String>,
    }
}

pub(super) struct Work {
    target: Utf8PathBuf,
    patch: OnDisk,
    /// Why it does not fit, and where its rejects are to go.
    misfit: Option<(Error, Utf8PathBuf)>,
}

impl Patch {
    /// `--force` keeps it from asking questions, and from guessing that the patch is reversed.
    fn command(&self, host: &Reader, work: &Work, more: &[&str]) -> Result<Command> {
        let options = shlex::split(&self.options)
            .ok_or_else(|| error!("`options` has an open quote").hint("close it"))?;
        if let Some(option) =
            options.iter().find(|option| RESERVED.iter().any(|start| option.starts_with(start)))
        {
            return Err(error!("`options` cannot hold {option}").hint("remove it"));
        }
        let patch = Command::new("patch").args(["--force", "--no-backup-if-mismatch", "--reject-file=-"]);
        let patch = patch.args(self.strip.map(|count| format!("-p{count}"))).args(options).args(more);
        let patch = patch.args(["--input", work.patch.path.as_str()]);
        Ok(patch.args(host.is_directory(&work.target).then_some("--directory")).arg(&work.target))
    }

    /// Runs patch with all that it writes in a private directory, and gives one of those files.
    fn aside(&self, host: &Reader, work: &Work, wanted: &str) -> Result<(Output, Option<File>)> {
        // patch would give its output the original's mode.
        let scratch = host.scratch_directory()?;
        let folder = Utf8Path::from_path(scratch.path()).ok_or_else(|| error!("bad temporary directory"))?;
        let [patched, rejects] = ["patched", "rejects"].map(|name| folder.join(name));
        let more = ["--output", patched.as_str(), "--reject-file", rejects.as_str()];
        let output = host.query(&self.command(host, work, &more)?)?;
        let wanted = folder.join(wanted);
        Ok((output, host.is_file(&wanted).then(|| host.open(wanted)).transpose()?))
    }

    fn awaited(&self, on: &Inspect, name: &Utf8Path, request: &Request) -> Result<Option<String>> {
        if on.host.which("patch").is_none() {
            let lack = || error!("the host has no `patch`").hint("install it in an earlier state");
            return on.host.is_pending(&Creation::Unknown).then(|| Some("patch".to_owned())).ok_or_else(lack);
        }
        if on.host.followed(name)?.is_none() {
            return path::may_appear(on.host, name)
                .then(|| Some(name.to_string()))
                .ok_or_else(|| not_found(name));
        }
        Ok(request.awaited(on.host, on.run)?.map(Into::into))
    }

    fn decide(&self, on: &Inspect, saves_rejects: bool) -> Result<Verdict<Option<Work>>> {
        let rejects = self.reject_file.0.as_deref().map(|file| path::absolute(on.host, file)).transpose()?;
        let name = path::absolute(on.host, &self.name)?;
        let request = Request {
            sources: &self.source,
            hash: self.source_hash.as_deref(),
            hash_name: self.source_hash_name.as_deref(),
            target_name: None,
            signing: None,
            skip_verify: self.skip_verify,
            skip_certificate: false,
        };
        let undecided = |awaited: &str| {
            Verdict::change(
                None,
                format!("Depends on {awaited}, which an earlier state may bring"),
                Map::new(),
            )
        };
        if let Some(awaited) = self.awaited(on, &name, &request)? {
            return Ok(undecided(&awaited));
        }
        let payload = request.require(on.host, on.run)?.payload;
        if self.template.0.is_some() && !payload.is_from_tree() {
            return Err(super::template_outside_tree());
        }
        let work = Work {
            target: path::through_link(on.host, &name)?,
            patch: payload.on_disk(on.host, on.run, "")?,
            misfit: None,
        };
        let trial =
            |more: &[&str]| on.host.query(&self.command(on.host, &work, &[&["--dry-run"], more].concat())?);
        let applied = Verdict::in_place("The patch has been applied");
        // A patch that only adds lines would often fit a second time, so an exact reversal is tried first.
        if trial(&["--reverse", "--fuzz=0"])?.succeeded() {
            return Ok(applied);
        }
        let (forward, fits_exactly) = (trial(&[])?, trial(&["--fuzz=0"])?.succeeded());
        match (forward.succeeded(), !fits_exactly && trial(&["--reverse"])?.succeeded()) {
            (true, false) => {
                let verdict =
                    Verdict::change(Some(work), format!("{name} would be patched"), report(&forward));
                let is_directory = on.host.is_directory(&name);
                Ok(verdict.creating(is_directory.then_some(Creation::Unknown)).lasting(is_directory))
            }
            (false, true) => Ok(applied),
            (true, true) => Err(error!("the patch fits {name} only loosely, and so does its reverse")
                .hint("make it again from the file as it is now")),
            _ if path::may_appear(on.host, &name) && !on.host.is_file(&name) => {
                Ok(undecided("what is to be patched"))
            }
            _ => {
                let cause = forward.failure().during(format_args!("the patch does not fit {name}"));
                let cause = cause.hint("check it, and `strip`");
                let Some(rejects) = rejects.filter(|_| saves_rejects) else { return Err(cause) };
                let work = Work { misfit: Some((cause, rejects)), ..work };
                Ok(Verdict::change(Some(work), "The patch does not fit", report(&forward)))
            }
        }
    }
}

impl State for Patch {
    /// `None` only in a dry run.
    type Change = Option<Work>;

    fn rehearse(&self, on: &Inspect) -> Result<Verdict<Option<Work>>> {
        self.decide(on, false)
    }

    fn check(&self, on: &Inspect) -> Result<Verdict<Option<Work>>> {
        self.decide(on, true)
    }

    fn apply(&self, work: Option<Work>, on: &mut Apply) -> Result<String> {
        let work = work.ok_or_else(|| error!("what the state depends on does not exist"))?;
        if let Some((cause, path)) = work.misfit.clone() {
            let Some(rejects) = self.aside(on.host, &work, "rejects")?.1 else { return Err(cause) };
            // They quote a file that may be private.
            on.host.replace_file(path::through_link(on.host, &path)?, rejects, Permissions::mode(0o600))?;
            return Err(cause.during(format_args!("saving rejects to {path}, and changing nothing else")));
        }
        let output = if on.host.is_directory(&work.target) {
            on.host.record_gap(format!("the journal does not keep what patch changes in {}", work.target));
            on.host.execute(&self.command(on.host, &work, &[])?)?
        } else {
            let (output, patched) = self.aside(on.host, &work, "patched")?;
            let output = output.checked()?;
            let patched = patched.ok_or_else(|| error!("patch wrote nothing").hint("check `options`"))?;
            on.host.replace_file(&work.target, patched, Permissions::KEEP)?;
            output
        };
        on.changes = report(&output);
        output.checked().map(|_| format!("{} was patched", self.name))
    }
}
